import type { Committer } from "../../engine/commit/commit-gate.ts";
import type { Engine } from "../../engine/engine.ts";
import type { Alarm } from "../../platform/alarm.ts";
import { CommandError } from "../../protocol/errors.ts";
import type { Replicas } from "../primary/replicas.ts";
import { Lag } from "./lag.ts";

/** In `in-sync-timeout`s: how long a write waits before its connection is closed. */
const PATIENCE = 5;
const STUCK = new CommandError(
  "NOREPLICAS This primary reaches neither its in-sync replicas nor a majority of voters.",
);

/**
 * A primary's place at the commit gate (rule 9). It outlasts a claim, so that held writes stay held. A primary that is
 * the only member needs none, and then writes cost what they do without replication.
 */
export class Hold {
  /** A replica that has this much of the effect log has all that a reply may have revealed. */
  revealedOffset = 0;
  private committedOffset = 0;
  private hasFailed = false;
  private committer: Committer | undefined = undefined;
  private lag = new Lag();
  private readonly engine: Engine;
  private readonly replicas: Replicas;

  constructor(engine: Engine, replicas: Replicas) {
    this.engine = engine;
    this.replicas = replicas;
  }

  get isOn(): boolean {
    return this.committer !== undefined;
  }

  get isClear(): boolean {
    return !this.isOn || this.committedOffset >= this.engine.effects.offset;
  }

  /** With `doubtsAll`, every key counts as just written. Not to be called inside a command, nor are the others. */
  begin(doubtsAll: boolean): void {
    const { gate, effects } = this.engine;
    if (this.isOn && !doubtsAll) return;
    if (!this.isOn) {
      this.replicas.ensureHistory();
      this.committer = gate.join();
      this.committedOffset = effects.offset;
      effects.logsIdleWrites = true;
    }
    if (doubtsAll) gate.markAllWritten();
    effects.addPing();
    this.revealedOffset = effects.offset;
  }

  /** Every member has the effect log up to here. To be called in each turn. */
  advance(offset: number, nowMs: number): void {
    if (this.committer === undefined) return;
    if (offset > this.committedOffset) {
      this.committedOffset = offset;
      this.revealedOffset = Math.max(this.revealedOffset, offset);
      this.hasFailed = false;
      this.committer.advance(offset);
    }
    this.lag.note(this.committedOffset, this.engine.effects.offset, nowMs);
  }

  /** For use in a review. */
  review(alarm: Alarm): void {
    const { config, log } = this.engine;
    if (this.hasFailed || !alarm.hasPassed(this.lag.sinceMs + PATIENCE * config.values["in-sync-timeout"])) return;
    log.warning("Writes cannot be made safe. The connections that wait are closed, and writes are refused");
    this.hasFailed = true;
    this.committer?.fail(STUCK);
  }

  /** What is held goes out. */
  release(): void {
    this.committer?.leave();
    this.committer = undefined;
    this.engine.effects.logsIdleWrites = this.hasFailed = false;
    this.lag = new Lag();
  }

  /** What is held never goes out: the connections that wait are closed. */
  abandon(): void {
    if (!this.isOn) return;
    this.engine.scheduler.flushEffects();
    this.committer?.fail(STUCK);
    this.release();
  }
}
