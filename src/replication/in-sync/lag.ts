/** Times how long something takes to reach an offset of the effect log, one offset at a time. */
export class Lag {
  /** When the offset that it has yet to reach was logged, or later. Infinity if it has them all. */
  sinceMs = Infinity;
  /** How long the last one took. */
  lastMs = Infinity;
  private awaitedOffset = 0;

  note(reachedOffset: number, loggedOffset: number, nowMs: number): void {
    if (this.sinceMs !== Infinity && reachedOffset < this.awaitedOffset) return;
    if (this.sinceMs !== Infinity) this.lastMs = nowMs - this.sinceMs;
    if (reachedOffset >= loggedOffset) this.lastMs = 0;
    this.awaitedOffset = loggedOffset;
    this.sinceMs = reachedOffset >= loggedOffset ? Infinity : nowMs;
  }
}
