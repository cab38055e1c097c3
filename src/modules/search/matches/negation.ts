import { END } from "../store/ids.ts";
import { Matches } from "./matches.ts";
import type { Meter } from "./meter.ts";
import type { Occurrences } from "./occurrences.ts";
import type { Scorer } from "./scorer.ts";

/** Goes through all documents, and so never leads beside a part that does not. */
abstract class Modifier extends Matches {
  protected readonly child: Matches;
  protected readonly lastId: number;

  constructor(child: Matches, lastId: number) {
    super(END);
    this.child = child;
    this.lastId = lastId;
  }

  override get children(): readonly Matches[] {
    return [this.child];
  }
}

export class Negation extends Modifier {
  readonly type = "NOT";
  private readonly meter: Meter;

  constructor(child: Matches, lastId: number, meter: Meter) {
    super(child, lastId);
    this.meter = meter;
  }

  seek(target: number): number {
    if (this.id >= target) return this.id;
    let id = target;
    for (; id <= this.lastId && this.child.accepts(id); id++) this.meter.spend(1);
    this.id = id > this.lastId ? END : id;
    return this.id;
  }

  override accepts(id: number): boolean {
    return this.id >= id ? this.id === id : !this.child.accepts(id);
  }

  score(): number {
    return 0;
  }

  override partsAt(): readonly Matches[] {
    return [];
  }
}

/** Matches everything, and scores what its child matches. */
export class Optional extends Modifier {
  readonly type = "OPTIONAL";
  private hasMatch = false;

  seek(target: number): number {
    if (this.id >= target) return this.id;
    this.id = target > this.lastId ? END : target;
    this.hasMatch = this.id !== END && this.child.accepts(target);
    return this.id;
  }

  score(scorer: Scorer, id: number): number {
    return this.hasMatch ? this.weight * this.child.score(scorer, id) : 0;
  }

  override addOccurrences(out: Occurrences): void {
    if (this.hasMatch) this.child.addOccurrences(out);
  }

  override partsAt(): readonly Matches[] {
    return this.hasMatch ? [this.child] : [];
  }
}
