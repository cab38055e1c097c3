import { Budget, type Job } from "../structures/storage.ts";
import type { Releasable } from "./values.ts";

/** What a command does itself before it leaves the rest to the background. */
const IMMEDIATE_UNITS = 256;

/** Frees large values and whole tables in slices, so that deleting one stalls nobody. The latest goes first. */
export class Reclaimer implements Job {
  /** How many values have been freed in the background, and how many wait for that. A table counts for its keys. */
  freedCount = 0;
  pendingCount = 0;
  private readonly pending: Releasable[] = [];

  get hasWork(): boolean {
    return this.pending.length > 0;
  }

  /** Frees something small now, and something large later. */
  dispose(garbage: Releasable): void {
    if (!garbage.release(new Budget(IMMEDIATE_UNITS))) this.add(garbage);
  }

  add(garbage: Releasable): void {
    this.pending.push(garbage);
    this.pendingCount += garbage.valueCount ?? 1;
  }

  /** Calls back once all that is added from now until the next slice has been freed. */
  afterNext(onFreed: () => void): void {
    this.add({
      valueCount: 0,
      release() {
        onFreed();
        return true;
      },
    });
  }

  step(budget: Budget): void {
    const { pendingCount } = this;
    while (this.hasWork && !budget.isSpent) {
      // A table adds its boxed values while it is released, so it must be off the stack meanwhile.
      const garbage = this.pending.pop() as Releasable;
      this.pendingCount -= garbage.valueCount ?? 1;
      if (!garbage.release(budget)) this.add(garbage);
      budget.spend(1);
    }
    this.freedCount += pendingCount - this.pendingCount;
  }

  finish(): void {
    this.step(new Budget(Infinity));
  }
}
