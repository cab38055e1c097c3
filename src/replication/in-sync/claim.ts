import type { Electorate } from "./electorate.ts";
import type { View } from "./manager.ts";
import type { Poll } from "./poll.ts";
import { type GroupRecord, hasLaterLife, isClosed, isMajority, nameOf, type Standing } from "./records.ts";

/** How long each round waits for answers. */
const PATIENCE_MS = { ordinary: 2000, beforeForce: 1000, forced: 500 };
/** So that no ordinary claim on the other side of a partition overtakes a forced one. */
const FORCED_EPOCH_STEP = 2 ** 32;

export type Manner = keyof typeof PATIENCE_MS;

export type Outcome =
  | { readonly type: "won"; readonly record: GroupRecord }
  | { readonly type: "refused" | "failed"; readonly reason: string };

/** The members of the first record of a node's epoch (rule 6). Undefined if it may not be the primary. */
export function membersAfter(
  record: GroupRecord | undefined,
  self: Standing,
  nodes: readonly Standing[],
): readonly string[] | undefined {
  if (!isClosed(record)) return [self.id];
  if (record.members.includes(self.id)) return record.members;
  const others = nodes.filter(({ id }) => nameOf(id) !== nameOf(self.id));
  const isGone = (member: string): boolean => hasLaterLife(member, [self, ...others]);
  const isOutranked = others.some(({ epoch, offset }) => (epoch - self.epoch || offset - self.offset) > 0);
  return record.members.every(isGone) && !isOutranked ? [self.id] : undefined;
}

export function refusalBy(record: GroupRecord | undefined): string {
  return `it may lack acknowledged writes. The members are ${record?.members?.join(" ")}`;
}

/** One attempt to become the primary: promises from the voters, and then the first record of a new epoch (rules 4-7). */
export class Claim {
  /** Defined once the promises are in. */
  proposal: GroupRecord | undefined = undefined;
  readonly manner: Manner;
  private poll: Poll | undefined = undefined;
  private epoch = 0;
  /** A first denial may only mean that an epoch had not been heard of. */
  private mayRetry = true;
  private readonly startedMs: number;
  /** Fixed now, since a voter that replaces one of them later may not know of a record that it had. */
  private readonly founders: readonly string[];
  private readonly newGroup: string;
  private readonly electorate: Electorate;

  constructor(electorate: Electorate, view: View, newGroup: string, manner: Manner) {
    this.electorate = electorate;
    this.manner = manner;
    this.newGroup = view.group ?? newGroup;
    this.founders = view.isComplete ? view.voters : [];
    this.startedMs = electorate.alarm.nowMs;
  }

  private get group(): string {
    return this.electorate.newest?.group ?? this.newGroup;
  }

  /** For use in a review. Undefined while it goes on. */
  review(view: View, self: Standing): Outcome | undefined {
    if (this.proposal !== undefined) return this.awaitChoice(view, this.proposal);
    return this.manner === "forced" ? this.gatherAny(view, self) : this.gatherMajority(view, self);
  }

  private gatherMajority(view: View, self: Standing): Outcome | undefined {
    const { newest, highestEpoch } = this.electorate;
    const isFounding = newest === undefined || newest.voters.length === 0;
    const voters = isFounding ? this.founders : newest.voters;
    const members = membersAfter(newest, self, view.nodes);
    // A node that cannot win asks for no promise, which would only disturb the primary.
    if (members === undefined) {
      const isCertain = isMajority(view.connected, voters) || this.isLate;
      return isCertain ? { type: "refused", reason: refusalBy(newest) } : undefined;
    }
    if (this.poll === undefined && !isMajority(view.connected, voters))
      return this.isLate ? shortOf(voters, view.connected, isFounding) : undefined;
    const poll = this.poll ?? this.askPromises(highestEpoch + 1);
    poll.ask(new Set([...voters, ...view.voters]), view);
    const isEnough = (ayes: ReadonlySet<string>): boolean =>
      isFounding ? voters.length > 0 && voters.every((id) => ayes.has(id)) : isMajority(ayes, voters);
    const isOvertaken = (newest?.epoch ?? 0) >= this.epoch;
    if (isEnough(poll.ayes) && !isOvertaken)
      return this.propose(view, isClosed(newest) ? members : firstMembers(self, view), voters);
    const isDenied = isOvertaken || (poll.noes.size > 0 && !isEnough(remainder(view, poll)));
    if (!isDenied) return this.isLate ? shortOf(voters, poll.ayes, isFounding) : undefined;
    if (!this.mayRetry) return { type: "failed", reason: "another node is claiming" };
    this.mayRetry = false;
    this.poll = undefined;
    return this.gatherMajority(view, self);
  }

  /** Rule 20. */
  private gatherAny(view: View, self: Standing): Outcome | undefined {
    const poll = this.poll ?? this.askPromises(this.electorate.highestEpoch + FORCED_EPOCH_STEP);
    poll.ask(view.connected, view);
    if (![...view.connected].every((voter) => poll.hasAnswered(voter)) && !this.isLate) return undefined;
    if (poll.ayes.size > 0) return this.propose(view, [self.id], [...poll.ayes]);
    return { type: "won", record: { group: this.group, epoch: this.epoch, version: 0, members: null, voters: [] } };
  }

  private askPromises(epoch: number): Poll {
    this.epoch = epoch;
    this.poll = this.electorate.put({ type: "promise", group: this.group, epoch });
    return this.poll;
  }

  private propose(view: View, members: GroupRecord["members"], voters: readonly string[]): Outcome | undefined {
    const record = { group: this.group, epoch: this.epoch, version: 0, members, voters };
    this.proposal = record;
    this.poll = this.electorate.put({ type: "store", record });
    return this.awaitChoice(view, record);
  }

  private awaitChoice(view: View, record: GroupRecord): Outcome | undefined {
    const poll = this.poll as Poll;
    poll.ask(record.voters, view);
    if (isMajority(poll.ayes, record.voters)) return { type: "won", record };
    if (poll.noes.size > 0 && !isMajority(remainder(view, poll), record.voters))
      return { type: "failed", reason: "another node is claiming" };
    return this.isLate ? shortOf(record.voters, poll.ayes, false) : undefined;
  }

  private get isLate(): boolean {
    return this.electorate.alarm.hasPassed((this.poll?.startedMs ?? this.startedMs) + PATIENCE_MS[this.manner]);
  }
}

/** Nothing has been promised yet, so any node may be a member, and the primary is never the only one without need. */
function firstMembers({ id }: Standing, { mixed, replicas = [] }: View): GroupRecord["members"] {
  return mixed === undefined ? [...new Set([id, ...replicas])] : null;
}

/** The voters that have said yes, or still may. */
function remainder({ connected }: View, { ayes, noes }: Poll): Set<string> {
  return new Set([...ayes, ...connected].filter((voter) => !noes.has(voter)));
}

function shortOf(voters: readonly string[], ayes: ReadonlySet<string>, needsAll: boolean): Outcome {
  const count = `${voters.filter((voter) => ayes.has(voter)).length} of ${voters.length} have answered`;
  return {
    type: "failed",
    reason: needsAll ? `a first record needs every voter: ${count}` : `no majority of voters: ${count}`,
  };
}
