import type { LinkReply } from "../protocol/link.ts";
import type { Address } from "./address.ts";
import type { Ballot, Vote } from "./election.ts";
import type { Group } from "./group.ts";
import { Member } from "./member.ts";
import { Watch } from "./watch.ts";

const MIN_ASK_GAP_MS = 20;
/** An answer counts for this many `ask-period`s. */
const ANSWER_LIFE = 5;

/** What a peer has been asked, and has answered, since the primary went down or the last election began. */
interface Inquiry {
  /** The election in which its vote is sought, if any. */
  readonly epoch: number | undefined;
  readonly startedMs: number;
  askedMs: number;
  answer: Vote | undefined;
}

/** Another Sentinel of a group. */
export class Peer extends Member {
  readonly id: string;
  helloHeardMs: number;
  /** From its last hello. */
  configEpoch: number | undefined = undefined;
  /** The last of which it has told us. */
  vote: Vote = { epoch: 0, leader: undefined };
  /** Until when it counts as finding the primary down. */
  agreesUntilMs = -Infinity;
  private inquiry: Inquiry | undefined = undefined;

  constructor(group: Group, id: string, address: Address) {
    const { sentinel } = group;
    const twin = sentinel.peersOfAllGroups().find((peer) => peer.id === id && peer.isAt(address));
    super(group, twin?.watch ?? new Watch(sentinel, address));
    this.id = id;
    this.helloHeardMs = group.alarm.nowMs;
  }

  get kind(): "sentinel" {
    return "sentinel";
  }

  get name(): string {
    return this.id;
  }

  get credentials(): string[] {
    const { settings, engine } = this.group.sentinel;
    const { "sentinel-user": user, "sentinel-pass": password } = settings;
    return (password === "" ? [engine.config.values.requirepass] : [user, password]).filter((word) => word !== "");
  }

  get isWilling(): boolean | undefined {
    return this.watch.isWilling;
  }

  ballotIn(epoch: number): Ballot {
    const answer = this.inquiry?.epoch === epoch ? this.inquiry.answer : undefined;
    return answer ?? (this.isReachable ? "awaited" : "unreachable");
  }

  /** For use in a review. Asks whether it finds the primary down and, given an epoch, for its vote. */
  inquire(epoch: number | undefined): void {
    const { alarm, sentinel, primary } = this.group;
    const { nowMs } = alarm;
    if (this.inquiry === undefined || (epoch !== undefined && epoch !== this.inquiry.epoch))
      this.inquiry = { epoch, startedMs: nowMs, askedMs: -Infinity, answer: undefined };
    const { inquiry } = this;
    const periodMs = sentinel.timings["ask-period"];
    // One that still finds the primary up is likely to change its mind in a moment, and less so the longer it has not.
    const eagerGapMs = Math.min(Math.max((inquiry.askedMs - inquiry.startedMs) / 4, MIN_ASK_GAP_MS), periodMs);
    const gapMs = this.agreesUntilMs > nowMs || this.isDown ? periodMs : eagerGapMs;
    if (!this.watch.hasRoom || !alarm.isDue(inquiry.askedMs, gapMs)) return;
    inquiry.askedMs = nowMs;
    const bid = epoch === undefined ? [sentinel.stateFile.savedEpoch, "*"] : [epoch, sentinel.id];
    this.send("SENTINEL", ["is-master-down-by-addr", primary.host, primary.address.port, ...bid], (reply) => {
      if (this.inquiry === inquiry) this.hearAnswer(inquiry, reply);
    });
  }

  /** What it has said no longer counts, nor does an answer that is on its way. */
  endInquiry(): void {
    this.inquiry = undefined;
    this.agreesUntilMs = -Infinity;
  }

  override onOpen(): void {
    const { watch } = this;
    if (this.inquiry !== undefined) this.inquiry.askedMs = -Infinity;
    super.onOpen();
    if (watch.members[0] !== this) return;
    // After addresses have been reused, two of our entries could lead to one Sentinel, which would then vote twice.
    this.send("SENTINEL", ["myid"], (id) => {
      if (typeof id !== "string" || id === this.id) return;
      watch.complain(`is no longer Sentinel ${this.id}`);
      watch.hangUp();
    });
    // One that may not be asked gets the benefit of the doubt: no group turns in-sync without its own hellos.
    this.send("INFO", ["failover"], (info) => {
      watch.isWilling = typeof info !== "string" || /\nin_sync_failover:(yes|required)/.test(info);
      for (const { group } of watch.members) group.alarm.soon();
    });
  }

  override dismiss(): void {
    this.endInquiry();
    super.dismiss();
  }

  private hearAnswer(inquiry: Inquiry, reply: LinkReply): void {
    const { alarm, sentinel } = this.group;
    const [isDown, leader, epoch] = Array.isArray(reply) ? reply : [];
    if (typeof leader !== "string" || typeof epoch !== "number") return;
    this.agreesUntilMs = isDown === 1 ? alarm.nowMs + ANSWER_LIFE * sentinel.timings["ask-period"] : -Infinity;
    inquiry.answer ??= { epoch, leader: leader === "*" ? undefined : leader };
    if (leader !== "*") {
      if (epoch !== this.vote.epoch) sentinel.engine.log.notice(`${this.id} voted for ${leader} ${epoch}`);
      this.vote = { epoch, leader };
    }
    sentinel.raiseEpoch(epoch, this.group);
    alarm.soon();
  }
}
