import { END } from "../store/ids.ts";
import { Matches } from "./matches.ts";
import type { Meter } from "./meter.ts";
import { areAdjacent, areNear, areNearInOrder, Occurrences } from "./occurrences.ts";
import type { Scorer } from "./scorer.ts";

/** How the words of an intersection must stand. Parts without words, such as ranges, are not asked. */
export interface Proximity {
  readonly isExact: boolean;
  readonly slop: number;
  readonly isInOrder: boolean;
}

export class Intersection extends Matches {
  readonly type = "INTERSECT";
  private readonly parts: readonly Matches[];
  protected readonly rarestFirst: readonly Matches[];
  private readonly proximity: Proximity | undefined;
  private readonly lists: readonly Occurrences[];
  protected readonly meter: Meter;

  constructor(parts: readonly Matches[], proximity: Proximity | undefined, meter: Meter) {
    const rarestFirst = parts.toSorted((a, b) => a.estimate - b.estimate);
    super(rarestFirst[0].estimate);
    this.rarestFirst = rarestFirst;
    this.parts = proximity?.isInOrder ? parts : rarestFirst;
    this.proximity = proximity;
    this.lists = proximity === undefined ? [] : parts.map(() => new Occurrences());
    this.meter = meter;
  }

  override get children(): readonly Matches[] {
    return this.parts;
  }

  seek(target: number): number {
    if (this.id >= target) return this.id;
    const leader = this.rarestFirst[0];
    let id = leader.seek(target);
    while (id !== END) {
      const next = this.check(id, 1);
      if (next === id) break;
      id = next === END ? END : leader.seek(next);
    }
    this.id = id;
    return id;
  }

  override accepts(id: number): boolean {
    return this.id >= id ? this.id === id : this.check(id, 0) === id;
  }

  score(scorer: Scorer, id: number): number {
    const { parts } = this;
    let sum = 0;
    for (let i = 0; i < parts.length; i++) sum += parts[i].score(scorer, id);
    return this.weight * sum;
  }

  override addOccurrences(out: Occurrences): void {
    const start = out.length;
    for (const part of this.parts) part.addOccurrences(out);
    out.sortFrom(start);
  }

  /** Returns `id` if the parts from `first` on accept it, and otherwise the next that they might. */
  private check(id: number, first: number): number {
    const { rarestFirst } = this;
    this.meter.spend(rarestFirst.length);
    for (let i = first; i < rarestFirst.length; i++) {
      const part = rarestFirst[i];
      if (!part.accepts(id)) return Math.max(id + 1, part.id);
    }
    return this.standsClose() ? id : id + 1;
  }

  protected standsClose(): boolean {
    if (this.proximity === undefined) return true;
    const { isExact, slop, isInOrder } = this.proximity;
    const { parts, lists } = this;
    let count = 0;
    for (let i = 0; i < parts.length; i++) {
      const list = lists[count].clear();
      parts[i].addOccurrences(list);
      this.meter.spend(list.length * parts.length);
      if (list.length > 0) count++;
    }
    if (count < 2) return true;
    if (isExact) return areAdjacent(lists, count);
    return isInOrder ? areNearInOrder(lists, count, slop) : areNear(lists, count, slop);
  }
}
