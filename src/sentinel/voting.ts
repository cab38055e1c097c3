import { membersAfter } from "../replication/in-sync/claim.ts";
import { type Answer, isRequest } from "../replication/in-sync/messages.ts";
import { type GroupRecord, hasLaterLife, isClosed, type Standing } from "../replication/in-sync/records.ts";
import { type SentinelHello, wrap } from "../replication/in-sync/sentinel-hello.ts";
import type { Voter } from "../replication/in-sync/voter.ts";
import type { DataNode } from "./data-node.ts";
import type { Group } from "./group.ts";
import type { Member } from "./member.ts";
import type { Role } from "./report.ts";
import { REGISTER } from "./state/voter-file.ts";

function idIfFollowing({ isLinked, followsPrimary, report }: DataNode): string[] {
  const id = report?.inSync?.standing?.id;
  return id !== undefined && isLinked && followsPrimary && report?.isLinkUp ? [id] : [];
}

/** A Sentinel's part in one group's in-sync set: it keeps a register for the nodes, and tells them what it sees. */
export class Voting {
  /** Its hello to each kind of node, as of the last review. */
  texts: Record<Role, string> | undefined = undefined;
  /** Undefined until a node that can use it has been met. */
  private voter: Voter | undefined;
  private readonly group: Group;

  constructor(group: Group) {
    this.group = group;
    this.voter = group.sentinel.voterFile.voterOf(group.name);
  }

  get record(): GroupRecord | undefined {
    return this.voter?.registerOf(REGISTER).record;
  }

  /** Whether only a node that wins a claim may be promoted. Our record alone could be from before the group opened. */
  get isManaged(): boolean {
    const { primary, replicas } = this.group;
    return isClosed(this.record) && (primary.isManaged || replicas.some((each) => each.isLinked && each.isManaged));
  }

  /** A node has reported that it speaks the protocol, and of which in-sync group it is, if of any. */
  meet(inSyncGroup: string | undefined): void {
    const { sentinel, name } = this.group;
    if (this.record === undefined && sentinel.voterFile.appoint(name, inSyncGroup))
      this.voter = sentinel.voterFile.voterOf(name);
  }

  answer(request: object): Answer | undefined {
    this.group.alarm.soon();
    return isRequest(request) ? this.voter?.answer(request, REGISTER) : undefined;
  }

  /** By our own record, which may be behind. The node's claim has the last word. */
  couldWin({ report }: DataNode): boolean {
    const standing = report?.inSync?.standing;
    return standing !== undefined && membersAfter(this.record, standing, this.standings) !== undefined;
  }

  /** For use in a review, before the nodes are greeted. */
  review(): void {
    const { hello } = this;
    const slave = hello && wrap(hello);
    if (slave !== undefined && slave !== this.texts?.slave)
      this.texts = { slave, master: wrap({ ...hello, isPrimary: true }) };
  }

  private get hello(): SentinelHello | undefined {
    const { group, voter } = this;
    const { sentinel, name, peers, primary, settings, configEpoch } = group;
    if (voter === undefined) return undefined;
    const isUnknown = (member: Member): boolean => !member.isDown && member.isWilling === undefined;
    const awaitsId = group.replicas.some(({ isLinked, lacksId }) => isLinked && lacksId);
    return {
      type: "hello",
      voter: voter.id,
      ...voter.registerOf(REGISTER),
      sentinel: sentinel.id,
      name,
      peers: peers.map(({ id }) => id),
      quorum: settings.quorum,
      configEpoch,
      isPrimary: false,
      isSettled: !primary.isDown && group.failover === undefined && !group.members.some(isUnknown) && !awaitsId,
      mixed: this.mixed,
      replicas: isClosed(this.record) ? [] : [...new Set(group.replicas.flatMap(idIfFollowing))],
      nodes: this.standings,
    };
  }

  private get mixed(): string | undefined {
    const { sentinel, primary, replicas, peers } = this.group;
    if (sentinel.engine.config.values["in-sync-failover"] === "no")
      return `Sentinel ${sentinel.id} has in-sync-failover no`;
    const members = [primary, ...replicas.filter(({ priority }) => priority > 0), ...peers];
    const odd = members.find(({ isWilling, isReachable }) => isWilling === false && isReachable);
    return odd && `${odd.kind} ${odd.host} port ${odd.address.port} is Redis, or has in-sync-failover no`;
  }

  /** They matter only once a member has lost data, and would otherwise change with every report. */
  private get standings(): Standing[] {
    const { record, group } = this;
    const standings = [group.primary, ...group.replicas].flatMap(({ isLinked, report }) =>
      isLinked && report?.inSync?.group === record?.group ? (report?.inSync?.standing ?? []) : [],
    );
    return record?.members?.some((member) => hasLaterLife(member, standings)) ? standings : [];
  }
}
