/** Forming a cluster, and adding and removing its nodes. A run that was interrupted can be repeated. */
import type { ClusterNode } from "../../cluster/node.ts";
import { SLOT_COUNT } from "../../keyspace/slots.ts";
import type { Address } from "../../platform/network.ts";
import { CommandError } from "../../protocol/errors.ts";
import { Member, type Session, ToolError } from "./member.ts";
import { rebalance } from "./moving.ts";
import { memberFor, type Survey, until, untilAgreed } from "./survey.ts";

/** Throws if it has anything that joining these would destroy or drag in. */
async function requireUnattached(session: Session, member: Member, ids: readonly string[]): Promise<void> {
  const { nodes, myself } = member.view;
  if ([...nodes.keys()].some((id) => id !== myself.id && !ids.includes(id)))
    throw new ToolError(`${member.label} is part of another cluster`);
  // With `in-sync-failover required`, a node that has just started takes a moment.
  await until(session, `${member.label} to serve`, async () => {
    const reply = await member.attempt("DBSIZE");
    return !(member.isPrimary && reply instanceof CommandError && reply.message.startsWith("MASTERDOWN"));
  });
  if (member.isPrimary && !myself.isVoter && (await member.call<number>("DBSIZE")) > 0)
    throw new ToolError(`${member.label} has keys`);
}

/** Each meets all, which is much quicker than gossip. */
async function introduce(member: Member, others: readonly Member[]): Promise<void> {
  for (const { id, ip, address, view } of others) {
    if (!member.view.nodes.has(id)) await member.call("CLUSTER", "MEET", ip, address.port, view.myself.address.busPort);
  }
}

async function follow(session: Session, replica: Member, primary: Member): Promise<void> {
  session.report(`${replica.label} is a replica of ${primary.label}`);
  if (replica.view.myself.primary?.id !== primary.id) await replica.call("CLUSTER", "REPLICATE", primary.id);
}

/** One of each host in turn, so that the first few are as far apart as can be. */
function spreadOut(members: readonly Member[]): Member[] {
  const placeOf = (member: Member): number => members.filter(({ ip }) => ip === member.ip).indexOf(member);
  return members.toSorted((a, b) => placeOf(a) - placeOf(b));
}

/** Replicas are dealt round the primaries, from the one that puts the fewest on their primary's host. */
function bestShift(primaries: readonly Member[], replicas: readonly Member[]): number {
  const clashes = primaries.map(
    (_, shift) => replicas.filter(({ ip }, index) => ip === primaries[(index + shift) % primaries.length].ip).length,
  );
  return clashes.indexOf(Math.min(...clashes));
}

export async function create(session: Session, addresses: readonly Address[], replicaCount: number): Promise<void> {
  const shardCount = addresses.length / (replicaCount + 1);
  if (!Number.isInteger(shardCount))
    throw new ToolError(`${addresses.length} nodes do not make shards of a primary and ${replicaCount} replicas`);
  const members = spreadOut(await Promise.all(addresses.map((address) => Member.open(session, address))));
  const ids = members.map(({ id }) => id);
  if (new Set(ids).size < ids.length) throw new ToolError("a node is named twice");
  const primaries = members.slice(0, shardCount);
  const rangeOf = (shard: number): number[] =>
    [shard, shard + 1].map((each, end) => Math.round((each * SLOT_COUNT) / shardCount) - end);
  for (const [index, member] of members.entries()) {
    await requireUnattached(session, member, ids);
    const { isVoter, ranges } = member.view.myself;
    if ((isVoter && `${ranges}` !== `${rangeOf(index)}`) || (index < shardCount && !member.isPrimary))
      throw new ToolError(`${member.label} already has other slots or another role`);
  }

  for (const [index, member] of members.entries()) {
    const { nodes, myself } = member.view;
    if (nodes.size === 1 && myself.configEpoch === 0) await member.attempt("CLUSTER", "SET-CONFIG-EPOCH", index + 1);
    if (index >= shardCount) continue;
    session.report(`${member.label} is a primary, with slots ${rangeOf(index).join("-")}`);
    if (!myself.isVoter) await member.call("CLUSTER", "ADDSLOTSRANGE", ...rangeOf(index));
  }
  await Promise.all(members.map((member, index) => introduce(member, members.slice(0, index))));
  await untilAgreed(session, members);
  const replicas = members.slice(shardCount);
  const shift = bestShift(primaries, replicas);
  for (const [index, replica] of replicas.entries())
    await follow(session, replica, primaries[(index + shift) % shardCount]);
  await untilAgreed(session, members);
  // A replica that has never been in step cannot replace its primary.
  await until(session, "the replicas to be in step", async () => {
    const infos = await Promise.all(replicas.map((replica) => replica.call("INFO", "replication")));
    return infos.every((info) => info.includes("master_link_status:up"));
  });
  await untilUp(session, members);
  if (shardCount < 3 && replicaCount > 0)
    session.report("With fewer than 3 primaries, no majority is left to replace one that fails");
}

export function untilUp(session: Session, members: readonly Member[]): Promise<void> {
  return until(session, "the cluster to be up", async () =>
    (await Promise.all(members.map((member) => member.isUp()))).every(Boolean),
  );
}

function leastReplicated({ members }: Survey, except?: string): Member {
  const primaries = members.filter(({ id, view }) => view.myself.isVoter && id !== except);
  if (primaries.length === 0) throw new ToolError("no primary with slots can be reached");
  return primaries.sort((a, b) => a.view.myself.replicas.length - b.view.myself.replicas.length)[0];
}

/** `primary` is what it is to be a replica of, if anything. */
export async function addNode(
  session: Session,
  cluster: Survey,
  address: Address,
  primary?: ClusterNode | "any",
): Promise<void> {
  const newcomer = await Member.open(session, address);
  const members = cluster.members.filter(({ id }) => id !== newcomer.id);
  await requireUnattached(session, newcomer, [...cluster.members[0].view.nodes.keys()]);
  if (newcomer.view.myself.isVoter) throw new ToolError(`${newcomer.label} already has slots`);
  const model = typeof primary === "object" ? memberFor(cluster, primary) : leastReplicated(cluster);
  if (!model.isPrimary) throw new ToolError(`${model.label} is not a primary`);
  // Functions belong to no slot, so no move would bring them.
  if (primary === undefined)
    await newcomer.call("FUNCTION", "RESTORE", await model.call("FUNCTION", "DUMP"), "REPLACE");
  await introduce(newcomer, members);
  await untilAgreed(session, [...members, newcomer]);
  if (primary === undefined) session.report(`${newcomer.label} is a primary without slots; "rebalance" gives it some`);
  else await follow(session, newcomer, model);
  await untilAgreed(session, [...members, newcomer]);
  await untilUp(session, [newcomer]);
}

/** Its slots and its replicas go to the others first. */
export async function removeNode(session: Session, cluster: Survey, node: ClusterNode): Promise<void> {
  const leaver = cluster.members.find(({ id }) => id === node.id);
  const others = cluster.members.filter((member) => member !== leaver);
  if (node.isVoter || (leaver?.view.importing.size ?? 0) > 0) {
    const weightOf = (member: Member): number => Number(member !== leaver && member.view.myself.isVoter);
    await rebalance(session, cluster, weightOf, memberFor(cluster, node));
  }
  for (const member of others) {
    if (member.view.myself.primary?.id !== node.id) continue;
    await follow(session, member, leastReplicated(cluster, node.id));
    await untilAgreed(session, others);
  }
  for (const member of others) {
    const reply = await member.attempt("CLUSTER", "FORGET", node.id);
    // Since Redis 7.2, nodes tell each other what they forget.
    if (reply instanceof CommandError && !reply.message.includes("Unknown node"))
      throw new ToolError(`${member.label} refused CLUSTER FORGET: ${reply.message}`);
  }
  await leaver?.call("CLUSTER", "RESET", "SOFT");
  session.report(`${leaver?.label ?? node.id} has left the cluster`);
}
