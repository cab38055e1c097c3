import type { Engine } from "../engine/engine.ts";
import { TICK_MS } from "../engine/scheduler.ts";
import { Budget } from "../structures/storage.ts";
import { nextTurn, type Steps, waiting } from "./steps.ts";

/** Slows one save or load down to so many microseconds a key, so that a test can act while it runs. */
export class KeyDelay {
  private dueMs: number;
  private countedKeys = 0;
  private readonly engine: Engine;
  private readonly option: "key-load-delay" | "rdb-key-save-delay";

  constructor(engine: Engine, option: KeyDelay["option"]) {
    this.engine = engine;
    this.option = option;
    this.dueMs = engine.platform.clock.nowMs();
  }

  get isOn(): boolean {
    return this.engine.config.values[this.option] > 0;
  }

  /** While it is on, a slice is one key. */
  limit(budget: Budget): Budget {
    return this.isOn ? new Budget(1) : budget;
  }

  /** How long the work must rest, now that it has done this many keys in all. */
  restMs(keyCount: number): number {
    const { config, platform } = this.engine;
    const newKeys = keyCount - this.countedKeys;
    this.countedKeys = keyCount;
    if (!this.isOn) return 0;
    const nowMs = platform.clock.nowMs();
    // It makes up for a late timer, but not for a long standstill.
    this.dueMs = Math.max(this.dueMs, nowMs - TICK_MS) + (newKeys * config.values[this.option]) / 1000;
    return Math.max(0, this.dueMs - nowMs);
  }

  /** Gives way to other work, and rests. A change of the option is noticed within a tick. */
  *giveWay(keyCount: number): Steps {
    const { platform } = this.engine;
    yield nextTurn(platform);
    for (let restMs = this.restMs(keyCount); restMs > 0; restMs = this.restMs(keyCount))
      yield waiting((done) => platform.clock.after(Math.min(restMs, TICK_MS), () => done()));
  }
}
