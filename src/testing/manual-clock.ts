import type { Clock, Timer } from "../platform/clock.ts";

class Alarm implements Timer {
  dueMs: number;
  callback: (() => void) | undefined;
  private readonly order: number;

  constructor(dueMs: number, order: number, callback: () => void) {
    this.dueMs = dueMs;
    this.order = order;
    this.callback = callback;
  }

  cancel(): void {
    this.callback = undefined;
  }

  precedes(other: Alarm): boolean {
    return this.dueMs < other.dueMs || (this.dueMs === other.dueMs && this.order < other.order);
  }
}

/** A clock that moves only when told to. Alarms that are due together ring in the order in which they were set. */
export class ManualClock implements Clock {
  /** A binary heap. A cancelled alarm stays until it comes first. */
  private readonly alarms: Alarm[] = [];
  private setCount = 0;
  private timeMs: number;

  constructor(timeMs: number = Date.now()) {
    this.timeMs = timeMs;
  }

  nowMs(): number {
    return this.timeMs;
  }

  after(delayMs: number, callback: () => void): Timer {
    const { alarms } = this;
    const alarm = new Alarm(this.timeMs + delayMs, this.setCount++, callback);
    let at = alarms.length;
    for (; at > 0 && alarm.precedes(alarms[(at - 1) >> 1]); at = (at - 1) >> 1) alarms[at] = alarms[(at - 1) >> 1];
    alarms[at] = alarm;
    return alarm;
  }

  /** Calls only the earliest alarm, so that promises can settle before the next. False if there is none. */
  advanceToNextAlarm(): boolean {
    const next = this.earliest();
    if (next === undefined) return false;
    this.timeMs = Math.max(this.timeMs, next.dueMs);
    this.removeFirst();
    next.callback?.();
    return true;
  }

  advance(ms: number): void {
    const endMs = this.timeMs + ms;
    while ((this.earliest()?.dueMs ?? Infinity) <= endMs) this.advanceToNextAlarm();
    this.timeMs = endMs;
  }

  /** Each alarm keeps the time that it has left. */
  jumpTo(timeMs: number): void {
    for (const alarm of this.alarms) alarm.dueMs += timeMs - this.timeMs;
    this.timeMs = timeMs;
  }

  private earliest(): Alarm | undefined {
    while (this.alarms.length > 0 && this.alarms[0].callback === undefined) this.removeFirst();
    return this.alarms[0];
  }

  private removeFirst(): void {
    const { alarms } = this;
    const last = alarms.pop() as Alarm;
    if (alarms.length === 0) return;
    let at = 0;
    for (let child = 1; child < alarms.length; at = child, child = child * 2 + 1) {
      if (child + 1 < alarms.length && alarms[child + 1].precedes(alarms[child])) child++;
      if (last.precedes(alarms[child])) break;
      alarms[at] = alarms[child];
    }
    alarms[at] = last;
  }
}
