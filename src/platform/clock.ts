import { performance } from "node:perf_hooks";
import timers from "node:timers";

// Captured now, so that fake timers installed later by a host's tests cannot freeze a flush.
const { setTimeout, clearTimeout, setImmediate } = timers;
/** Fake timers replace the global `performance` and `process.hrtime`, but not this. */
const monotonicMs = (): number => performance.now();

const MAX_TIMER_MS = 2 ** 31 - 1;

export interface Timer {
  cancel(): void;
}

export interface Clock {
  /** It moves only when a test says so. */
  readonly isStill?: boolean;
  nowMs(): number;
  /** Calls back once, no sooner than `delayMs` from now. */
  after(delayMs: number, callback: () => void): Timer;
}

function after(delayMs: number, callback: () => void): Timer {
  const dueMs = monotonicMs() + delayMs;
  // Node's timers can fire a millisecond early, and overflow after 24 days.
  const arm = (): NodeJS.Timeout => setTimeout(fire, Math.min(Math.ceil(dueMs - monotonicMs()), MAX_TIMER_MS));
  const fire = (): void => {
    if (monotonicMs() >= dueMs) callback();
    else timeout = arm();
  };
  let timeout = arm();
  return { cancel: () => clearTimeout(timeout) };
}

/** Whole milliseconds since 1970. */
export const wallClock: Clock = { nowMs: () => Date.now(), after };

/** Fractional milliseconds that never run backwards. */
export const monotonicClock: Clock = { nowMs: monotonicMs, after };

export function afterPendingIo(callback: () => void): void {
  setImmediate(callback);
}
