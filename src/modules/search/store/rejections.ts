/** Keys that an index has left out, but may take once one of their fields has expired. */
export class Rejections {
  private readonly timesMs = new Map<string, number>();
  private earliestMs = Infinity;

  get isEmpty(): boolean {
    return this.timesMs.size === 0;
  }

  /** Infinity forgets the key. */
  set(key: string, timeMs: number): void {
    if (timeMs === Infinity) this.timesMs.delete(key);
    else this.timesMs.set(key, timeMs);
    this.earliestMs = Math.min(this.earliestMs, timeMs);
  }

  /** Forgets and returns those whose time is before `nowMs`. */
  takeDue(nowMs: number): string[] {
    const due: string[] = [];
    if (this.earliestMs >= nowMs) return due;
    this.earliestMs = Infinity;
    for (const [key, timeMs] of this.timesMs) {
      if (timeMs < nowMs) due.push(key);
      this.set(key, timeMs < nowMs ? Infinity : timeMs);
    }
    return due;
  }
}
