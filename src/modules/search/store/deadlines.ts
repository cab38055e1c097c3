import type { Memory } from "../../../module-api/index.ts";
import { Column } from "./column.ts";
import type { Renumbering } from "./ids.ts";

const GROUP_SHIFT = 8;

/**
 * When each document, or one of its fields, next expires. A query first deals with those that are due, so it need not
 * check each match. Every 256 documents share a time before which none of them is due.
 */
export class Deadlines {
  private readonly times: Column;
  private groupTimes: number[] = [];
  private earliestMs = Infinity;

  constructor(memory: Memory) {
    this.times = new Column(memory);
  }

  /** Infinity is for never. */
  set(id: number, timeMs: number): void {
    this.times.set(id, timeMs === Infinity ? 0 : Math.max(timeMs, 1));
    if (timeMs === Infinity) return;
    const group = id >> GROUP_SHIFT;
    while (this.groupTimes.length <= group) this.groupTimes.push(Infinity);
    this.groupTimes[group] = Math.min(this.groupTimes[group], timeMs);
    this.earliestMs = Math.min(this.earliestMs, timeMs);
  }

  isDue(id: number, nowMs: number): boolean {
    return (this.times.get(id) || Infinity) < nowMs;
  }

  /** Forgets and returns the documents whose time is before `nowMs`. */
  takeDue(nowMs: number): number[] {
    const due: number[] = [];
    if (this.earliestMs >= nowMs) return due;
    this.earliestMs = Infinity;
    for (let group = 0; group < this.groupTimes.length; group++) {
      if (this.groupTimes[group] < nowMs) this.review(group, nowMs, due);
      this.earliestMs = Math.min(this.earliestMs, this.groupTimes[group]);
    }
    return due;
  }

  renumber(newIds: Renumbering): void {
    this.times.renumber(newIds);
    // Documents move only to earlier groups. Each is reviewed when the first is due.
    this.groupTimes = this.groupTimes.slice(0, (newIds.length >> GROUP_SHIFT) + 1).fill(this.earliestMs);
  }

  private review(group: number, nowMs: number, due: number[]): void {
    this.groupTimes[group] = Infinity;
    for (let id = group << GROUP_SHIFT; id < (group + 1) << GROUP_SHIFT; id++) {
      const timeMs = this.times.get(id);
      if (timeMs === 0) continue;
      if (timeMs < nowMs) due.push(id);
      this.set(id, timeMs < nowMs ? Infinity : timeMs);
    }
  }
}
