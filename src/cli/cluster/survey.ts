/** Finding a cluster's nodes, and what is wrong with it. */
import { setTimeout as sleep } from "node:timers/promises";
import type { ClusterNode } from "../../cluster/node.ts";
import { SLOT_COUNT } from "../../keyspace/slots.ts";
import type { Address } from "../../platform/network.ts";
import { labelOf } from "../dial.ts";
import { Member, type Session, ToolError } from "./member.ts";

const POLL_MS = 50;

export interface Survey {
  /** The node that the user named comes first. */
  readonly members: Member[];
  /** With the reason. */
  readonly unreachable: Map<ClusterNode, string>;
}

export function addressOf({ address }: ClusterNode): Address {
  return { host: address.ip, port: address.tlsPort || address.tcpPort };
}

export async function survey(session: Session, entry: Address): Promise<Survey> {
  const first = await Member.open(session, entry);
  const unreachable = new Map<ClusterNode, string>();
  const reach = async (node: ClusterNode): Promise<Member[]> => {
    try {
      if (node === first.view.myself) return [first];
      if (node.address.ip === "") throw new ToolError("its address is not known");
      const member = await Member.open(session, addressOf(node));
      if (member.id !== node.id) throw new ToolError(`${member.label} is another node now`);
      return [member];
    } catch (error) {
      if (!(error instanceof ToolError)) throw error;
      unreachable.set(node, error.message);
      return [];
    }
  };
  const members = (await Promise.all([...first.view.nodes.values()].map(reach))).flat();
  return { members: [first, ...members.filter((member) => member !== first)], unreachable };
}

/** By its ID, the start of that, or its address. */
export function findNode({ members }: Survey, name: string): ClusterNode {
  const matches = [...members[0].view.nodes.values()].filter(
    (node) =>
      (name !== "" && node.id.startsWith(name)) ||
      name === labelOf(addressOf(node)) ||
      name === members.find(({ id }) => id === node.id)?.label,
  );
  if (matches.length !== 1)
    throw new ToolError(`${matches.length === 0 ? "no" : "more than one"} node of the cluster is "${name}"`);
  return matches[0];
}

export function memberFor({ members }: Survey, { id }: ClusterNode): Member {
  const member = members.find((each) => each.id === id);
  if (member === undefined) throw new ToolError(`node ${id} is needed, and cannot be reached`);
  return member;
}

export function openSlots(members: readonly Member[]): number[] {
  return [...new Set(members.flatMap(({ view }) => [...view.migrating.keys(), ...view.importing.keys()]))];
}

/** Whether all give each of them the same role and the same slots. */
export function agree(members: readonly Member[]): boolean {
  const summaryOf = ({ view }: Member): string =>
    members
      .map(({ id }) => view.nodes.get(id))
      .map((node) => node && `${node.primary?.id}:${node.ranges.join(" ")}`)
      .join();
  return new Set(members.map(summaryOf)).size <= 1;
}

export async function until(session: Session, what: string, condition: () => Promise<boolean>): Promise<void> {
  const deadlineMs = performance.now() + session.timeoutMs;
  for (let polls = 0; !(await condition()); polls++) {
    if (polls === 0) session.report(`Waiting for ${what}`);
    if (performance.now() > deadlineMs) throw new ToolError(`gave up waiting for ${what}`);
    await sleep(POLL_MS);
  }
}

export function untilAgreed(session: Session, members: readonly Member[]): Promise<void> {
  return until(session, "the nodes to agree", async () => {
    await Promise.all(members.map((member) => member.look()));
    return agree(members);
  });
}

/** Lists the nodes, and returns the problems. */
export async function check(session: Session, { members, unreachable }: Survey): Promise<string[]> {
  const problems = Array.from(unreachable, ([{ id }, reason]) => `node ${id} cannot be reached: ${reason}`);
  const sortKey = ({ view: { myself } }: Member): number =>
    (myself.shardPrimary.ranges[0]?.[0] ?? SLOT_COUNT) * 2 + Number(myself.isReplica);
  for (const member of members.toSorted((a, b) => sortKey(a) - sortKey(b))) {
    const { slotCount, ranges, primary } = member.view.myself;
    const listed = ranges.map(([first, last]) => (first === last ? first : `${first}-${last}`));
    const role = member.isPrimary
      ? `primary, ${await member.call<number>("DBSIZE")} keys, ${slotCount} slots ${listed.join(",")}`
      : `replica of ${primary?.id}`;
    session.report(`${member.id} ${member.label} ${role}`.trim());
    if (!(await member.isUp())) problems.push(`${member.label} says that the cluster is down`);
  }
  if (!agree(members)) problems.push("the nodes do not agree on slots and roles");
  const unserved = members[0].view.owners.filter((owner) => owner === undefined).length;
  if (unserved > 0) problems.push(`${unserved} slots have no owner`);
  const open = openSlots(members);
  if (open.length > 0) problems.push(`slots ${open.join(",")} are half moved; --fix finishes that`);
  return problems;
}
