import { Matches } from "./matches.ts";
import type { Meter } from "./meter.ts";
import type { Occurrences } from "./occurrences.ts";
import type { Scorer } from "./scorer.ts";

/** Keeps its parts in a heap, with the one that is furthest behind on top. */
export class Union extends Matches {
  readonly type = "UNION";
  private readonly parts: readonly Matches[];
  /** Its parts are the spellings of one pattern, so only the best of them counts. */
  private readonly isExpansion: boolean;
  private readonly meter: Meter;
  private readonly heap: Matches[];
  /** Where each part of the heap stands. */
  private readonly ids: number[];
  private readonly present: Matches[] = [];

  constructor(parts: readonly Matches[], isExpansion: boolean, meter: Meter) {
    super(parts.reduce((sum, { estimate }) => sum + estimate, 0));
    this.parts = parts;
    this.isExpansion = isExpansion;
    this.meter = meter;
    this.heap = parts.slice();
    this.ids = parts.map(() => 0);
  }

  override get children(): readonly Matches[] {
    return this.parts;
  }

  seek(target: number): number {
    const { heap, ids } = this;
    while (ids[0] < target) {
      const part = heap[0];
      const id = part.seek(target);
      let at = 0;
      for (let child = 1; child < ids.length; child = 2 * at + 1) {
        if (child + 1 < ids.length && ids[child + 1] < ids[child]) child++;
        if (ids[child] >= id) break;
        ids[at] = ids[child];
        heap[at] = heap[child];
        at = child;
      }
      ids[at] = id;
      heap[at] = part;
      this.meter.spend(1);
    }
    this.id = ids[0];
    return ids[0];
  }

  score(scorer: Scorer, id: number): number {
    const count = this.gather(0, 0);
    const takesBest = this.isExpansion || scorer.takesBestOfUnion;
    let total = 0;
    for (let i = 0; i < count; i++) {
      const score = this.present[i].score(scorer, id);
      total = takesBest ? Math.max(total, score) : total + score;
    }
    return this.weight * total;
  }

  override addOccurrences(out: Occurrences): void {
    const start = out.length;
    const count = this.gather(0, 0);
    for (let i = 0; i < count; i++) this.present[i].addOccurrences(out);
    if (count > 1) out.sortFrom(start);
  }

  override partsAt(): readonly Matches[] {
    const count = this.gather(0, 0);
    return this.present.slice(0, this.isExpansion ? 1 : count);
  }

  /** Puts the parts at and under this place of the heap that have the present document in `present`. */
  private gather(at: number, start: number): number {
    const { ids } = this;
    let count = start;
    this.present[count++] = this.heap[at];
    const child = 2 * at + 1;
    if (child < ids.length && ids[child] === this.id) count = this.gather(child, count);
    if (child + 1 < ids.length && ids[child + 1] === this.id) count = this.gather(child + 1, count);
    return count;
  }
}
