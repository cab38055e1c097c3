import type { Datum } from "../expression/datum.ts";
import type { ArrangeStep } from "./request.ts";
import type { Scope } from "./scope.ts";
import type { FirstRows, Gatherer, Row, Run, Stage } from "./stage.ts";

/** A LIMIT without SORTBY. It hands on each row of its page at once, except on a shard, where nothing follows it. */
export class Paging implements Gatherer {
  next!: Stage;
  private readonly scope: Scope;
  private readonly run: Run;
  private readonly start: number;
  private readonly end: number;
  /** How many rows it needs to see. */
  private readonly wanted: number;
  private readonly kept: Datum[][] = [];
  private count = 0;

  constructor({ offset, count }: ArrangeStep, scope: Scope, run: Run, countsAll: boolean) {
    this.scope = scope;
    this.run = run;
    this.start = offset;
    this.end = count === 0 ? 0 : offset + count;
    // Groups cost nothing more to count.
    this.wanted = count > 0 && !countsAll && scope.identifiers.length === 0 ? this.end : Infinity;
  }

  push(row: Row): boolean {
    const place = this.count++;
    if (place < this.end) {
      if (this.next === undefined) this.kept.push(this.run.kept(this.scope.detach(row)));
      else if (place >= this.start) this.next.push(row);
    }
    return this.count < this.wanted;
  }

  finish(): void {
    this.run.total = Math.min(this.count, this.wanted);
    this.next.finish();
  }

  exportPart(): FirstRows {
    return [this.count - this.kept.length, this.kept];
  }

  absorbPart([leftOut, rows]: FirstRows): void {
    for (const values of rows) this.push({ id: 0, values });
    this.count += leftOut;
  }
}
