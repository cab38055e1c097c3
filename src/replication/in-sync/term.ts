import type { Engine } from "../../engine/engine.ts";
import type { Replica } from "../primary/replica.ts";
import type { Replicas } from "../primary/replicas.ts";
import type { Electorate } from "./electorate.ts";
import type { Hold } from "./hold.ts";
import { Lag } from "./lag.ts";
import type { View } from "./manager.ts";
import type { Poll } from "./poll.ts";
import { type ClosedRecord, type GroupRecord, isClosed, isMajority } from "./records.ts";

/** A member whose link has broken is given this long to come back. */
const RELINK_MS = 100;
const RETRY_MS = 1000;

/** A member, or a replica that could become one. */
class Follower {
  link: Replica | undefined = undefined;
  /** How much of the effect log it has acknowledged in this epoch, on any link. */
  offset = -1;
  /** Replies wait for it. */
  isAwaited = false;
  /** Without a link, it is dropped from then on. */
  relinkByMs: number;
  readonly lag = new Lag();

  constructor(relinkByMs: number) {
    this.relinkByMs = relinkByMs;
  }
}

/** The voters one step nearer to the manager's list, if a majority of those is connected (rule 13). */
function nextVoters(present: readonly string[], { voters, connected }: View): readonly string[] | undefined {
  const additions = voters.filter((id) => !present.includes(id) && connected.has(id)).map((id) => [...present, id]);
  const removals = present.filter((id) => !voters.includes(id)).map((id) => present.filter((other) => other !== id));
  return voters.length === 0 ? undefined : [...additions, ...removals].find((list) => isMajority(connected, list));
}

export interface TermParts {
  readonly engine: Engine;
  readonly replicas: Replicas;
  readonly electorate: Electorate;
  readonly hold: Hold;
}

/** A primary's time in the epoch that it has won: whom it waits for, and its changes to the record (rules 9-13). */
export class Term {
  record: ClosedRecord;
  private proposal: { readonly record: GroupRecord; readonly poll: Poll } | undefined = undefined;
  /** The request to store `record`, which goes on for the voters that have missed it. */
  private spreading: Poll;
  /** The highest epoch that had been heard of when that began. */
  private checkedEpoch = 0;
  private readonly followers = new Map<string, Follower>();
  private readonly id: string;
  private readonly parts: TermParts;

  /** With `hadLinks`, the members were there until this node closed their links, and get the whole timeout. */
  constructor(parts: TermParts, id: string, record: ClosedRecord, hadLinks: boolean) {
    const relinkMs = hadLinks ? parts.engine.config.values["in-sync-timeout"] : RELINK_MS;
    this.parts = parts;
    this.id = id;
    this.record = record;
    this.spreading = this.spread();
    for (const member of record.members) if (member !== id) this.followerOf(member, relinkMs).isAwaited = true;
    if (this.followers.size > 0) parts.hold.begin(true);
    else parts.hold.release();
  }

  /** Those that are not being dropped. */
  get members(): readonly string[] {
    const next = this.proposal?.record.members;
    return this.record.members.filter((id) => next?.includes(id) ?? true);
  }

  /**
   * Whether a voter has turned to a higher epoch. It counts only once a majority has answered, since a claim that cannot
   * be won would stop a primary that still has its members.
   */
  get isContested(): boolean {
    const { poll, record } = this.proposal ?? { poll: this.spreading, record: this.record };
    return poll.noes.size > 0 && isMajority(new Set([...poll.ayes, ...poll.noes]), record.voters);
  }

  /** A replica that was shown this epoch's record has asked for the stream. */
  link(id: string, replica: Replica): void {
    const follower = this.followerOf(id);
    const old = follower.link;
    follower.link = replica;
    old?.drop("it has connected again");
  }

  unlink(id: string, replica: Replica): void {
    const follower = this.followers.get(id);
    if (follower?.link !== replica) return;
    follower.link = undefined;
    follower.relinkByMs = this.parts.electorate.alarm.nowMs + RELINK_MS;
  }

  /** Takes in the turn's acknowledgements. Returns how much of the effect log all who are awaited have. */
  collect(nowMs: number): number {
    const { engine, replicas, electorate } = this.parts;
    const { offset } = engine.effects;
    let safeOffset = offset;
    for (const follower of this.followers.values()) {
      const keptOffset = follower.link?.keptOffset ?? -1;
      const before = follower.offset;
      if (keptOffset >= 0) follower.offset = Math.max(before, replicas.recorder.effectsAt(keptOffset));
      follower.lag.note(follower.offset, offset, nowMs);
      if (follower.isAwaited) safeOffset = Math.min(safeOffset, follower.offset);
      if (follower.offset > before && !this.isListed(follower.link?.offer.nodeId)) electorate.alarm.soon();
    }
    return safeOffset;
  }

  /** For use in a review. Returns false once the group is open. */
  review(view: View): boolean {
    const { electorate, engine, hold } = this.parts;
    if (this.proposal !== undefined && isMajority(this.proposal.poll.ayes, this.proposal.record.voters)) {
      const { record } = this.proposal;
      if (!electorate.adopt(record)) return !electorate.alarm.hasPassed(electorate.alarm.nowMs + RETRY_MS);
      if (!isClosed(record)) return false;
      const voters = record.voters.length === this.record.voters.length ? "" : `, with ${record.voters.length} voters`;
      engine.log.notice(`The in-sync set is ${record.members.join(" ")}${voters}`);
      this.record = record;
      this.spreading = this.proposal.poll;
      this.proposal = undefined;
    }
    this.reviewOutsiders();
    this.proposal ??= this.propose(view);
    if (this.proposal === undefined && electorate.highestEpoch > this.checkedEpoch) this.spreading = this.spread();
    (this.proposal?.poll ?? this.spreading).ask((this.proposal?.record ?? this.record).voters, view);
    if (![...this.followers.values()].some(({ isAwaited }) => isAwaited)) hold.release();
    engine.scheduler.requestTurn();
    return true;
  }

  private spread(): Poll {
    const { electorate } = this.parts;
    this.checkedEpoch = electorate.highestEpoch;
    return electorate.put({ type: "store", record: this.record });
  }

  private followerOf(id: string, relinkMs = 0): Follower {
    const follower = this.followers.get(id) ?? new Follower(this.parts.electorate.alarm.nowMs + relinkMs);
    this.followers.set(id, follower);
    return follower;
  }

  /** By the record or by the proposal, so that it must be waited for (rule 10). */
  private isListed(id = ""): boolean {
    return this.record.members.includes(id) || (this.proposal?.record.members?.includes(id) ?? false);
  }

  private isLost({ link, relinkByMs, lag }: Follower): boolean {
    const { engine, electorate } = this.parts;
    const { alarm } = electorate;
    if (link === undefined && alarm.hasPassed(relinkByMs)) return true;
    return alarm.hasPassed(lag.sinceMs + engine.config.values["in-sync-timeout"]);
  }

  /** A replica that keeps up is waited for, since it could never be level with a busy primary otherwise (rule 12). */
  private reviewOutsiders(): void {
    const { engine, hold } = this.parts;
    const promptMs = engine.config.values["in-sync-timeout"] / 2;
    for (const [id, follower] of this.followers) {
      const { link, lag } = follower;
      if (this.isListed(id)) continue;
      if (link === undefined) this.followers.delete(id);
      else if (this.isLost(follower)) follower.isAwaited = false;
      else follower.isAwaited ||= link.keptOffset >= 0 && lag.lastMs < promptMs;
      if (link !== undefined && follower.isAwaited) hold.begin(false);
    }
  }

  private propose(view: View): Term["proposal"] {
    const change = this.nextChange(view);
    if (change === undefined) return undefined;
    const record = { ...this.record, ...change, version: this.record.version + 1 };
    return { record, poll: this.parts.electorate.put({ type: "store", record }) };
  }

  private nextChange(view: View): Partial<GroupRecord> | undefined {
    const { record, followers } = this;
    const { revealedOffset } = this.parts.hold;
    // A record that only a minority holds could keep a member from taking over.
    if (isMajority(view.connected, record.voters)) {
      if (view.mixed !== undefined) return { members: null };
      const fit = [...followers].filter(
        ([id, each]) => each.isAwaited && !this.isLost(each) && (this.isListed(id) || each.offset >= revealedOffset),
      );
      const members = [this.id, ...fit.map(([id]) => id)];
      if (members.length !== record.members.length || !members.every((id) => this.isListed(id))) return { members };
    }
    const voters = nextVoters(record.voters, view);
    return voters && { voters };
  }
}
