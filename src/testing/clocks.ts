/** The two clocks that an embedded server's data can go by. */
import type { Engine } from "../engine/engine.ts";
import { afterPendingIo, type Clock, type Timer, wallClock } from "../platform/clock.ts";
import { ManualClock } from "./manual-clock.ts";

export interface ClockOptions {
  /** A "manual" clock stands still until `clock.advance`. The "real" one is `Date`, which fake timers can replace. */
  clock?: "real" | "manual";
  /** Where a manual clock starts. By default, at the present. */
  now?: number | Date;
}

export interface ServerClock {
  /** The time that data sees, in milliseconds since 1970. */
  now(): number;
  /** Moves a manual clock on. Resolves once keys have expired, blocked commands have timed out, and clients have been told. */
  advance(ms: number): Promise<void>;
}

/** Replies leave at the end of a turn, and a client in this process reads them in the next. */
const TURNS_TO_SETTLE = 3;

/** Under fake timers `Date` jumps, so a timeout comes when either that or the real time says so. */
class HostClock implements Clock {
  private readonly pending = new Map<() => void, number>();

  /** Jest's and Vitest's fake timers both leave this mark. */
  get isStill(): boolean {
    return "isFake" in Date;
  }

  nowMs(): number {
    return Math.floor(wallClock.nowMs());
  }

  after(delayMs: number, callback: () => void): Timer {
    const cancel = (): void => {
      timer.cancel();
      this.pending.delete(ring);
    };
    const ring = (): void => {
      cancel();
      callback();
    };
    const timer = wallClock.after(delayMs, ring);
    this.pending.set(ring, this.nowMs() + delayMs);
    return { cancel };
  }

  followJumps(): void {
    if (this.isStill) for (const [ring, dueMs] of this.pending) if (dueMs <= this.nowMs()) ring();
  }
}

class StillClock extends ManualClock {
  readonly isStill = true;
}

/** The data's time for one server, or for all the nodes of a deployment. */
export class DataTime implements ServerClock {
  readonly source: HostClock | StillClock;
  private readonly engines = new Set<Engine>();

  constructor({ clock = "real", now }: ClockOptions) {
    if (clock !== "real" && clock !== "manual") throw new TypeError('clock must be "real" or "manual"');
    if (now !== undefined && clock !== "manual") throw new TypeError('now needs clock: "manual"');
    const startMs = Number(now ?? Date.now());
    if (!Number.isSafeInteger(startMs) || startMs < 0) throw new RangeError("now must be a time from 1970 on");
    this.source = clock === "manual" ? new StillClock(startMs) : new HostClock();
  }

  attach(engine: Engine): void {
    const { source } = this;
    this.engines.add(engine);
    engine.onStop(() => this.engines.delete(engine));
    if (source instanceof HostClock) engine.scheduler.onTick(() => source.followJumps());
  }

  now(): number {
    return this.source.nowMs();
  }

  async advance(ms: number): Promise<void> {
    const { source } = this;
    if (source instanceof HostClock) throw new Error('Only a manual clock can be advanced: pass clock: "manual"');
    if (!Number.isSafeInteger(ms) || ms < 0) throw new RangeError("A clock advances by whole milliseconds, from 0 up");
    // Commands that have been sent were meant for the earlier time.
    await this.settle();
    source.advance(ms);
    for (const engine of this.engines) {
      engine.updateTime();
      if (engine.suspension.task === undefined) engine.expirySweep.finish();
      engine.scheduler.requestTurn();
    }
    await this.settle();
  }

  /** For a snapshot's keys to be as old as they were. The real time stays, and so does one that other servers share. */
  returnTo(nowMs: number): void {
    if (this.source instanceof StillClock && this.engines.size === 1) this.source.jumpTo(nowMs);
  }

  private async settle(): Promise<void> {
    for (let turn = 0; turn < TURNS_TO_SETTLE; turn++) await new Promise<void>(afterPendingIo);
  }
}
