import { mapped } from "../mapped.ts";
import { Matches } from "./matches.ts";
import type { Meter } from "./meter.ts";
import type { Occurrences } from "./occurrences.ts";
import type { Scorer } from "./scorer.ts";

export class Union extends Matches {
  readonly type = "UNION";
  private readonly parts: readonly Matches[];
  /** Its parts are the spellings of one pattern, so only the best of them counts. */
  private readonly isExpansion: boolean;
  private readonly meter: Meter;
  /** The numbers of the parts, with the one that is furthest behind on top, and where each of them stands. */
  private readonly heap: number[];
  private readonly ids: number[];
  /** The numbers of the parts that have the present document, in order, so that no score depends on the heap's. */
  private readonly present: number[] = [];

  constructor(parts: readonly Matches[], isExpansion: boolean, meter: Meter) {
    super(parts.reduce((sum, { estimate }) => sum + estimate, 0));
    this.parts = parts;
    this.isExpansion = isExpansion;
    this.meter = meter;
    this.heap = mapped(parts, (_, i) => i);
    this.ids = mapped(parts, () => 0);
  }

  override get children(): readonly Matches[] {
    return this.parts;
  }

  seek(target: number): number {
    const { heap, ids } = this;
    while (ids[0] < target) {
      const part = heap[0];
      const id = this.parts[part].seek(target);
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
    const length = this.gather(0, 0);
    const takesBest = this.isExpansion || scorer.takesBestOfUnion;
    let total = 0;
    for (let i = 0; i < length; i++) {
      const score = this.parts[this.present[i]].score(scorer, id);
      total = takesBest ? Math.max(total, score) : total + score;
    }
    return this.weight * total;
  }

  override addOccurrences(out: Occurrences): void {
    const start = out.length;
    const length = this.gather(0, 0);
    for (let i = 0; i < length; i++) this.parts[this.present[i]].addOccurrences(out);
    if (length > 1) out.sortFrom(start);
  }

  override partsAt(): readonly Matches[] {
    const length = this.gather(0, 0);
    const parts: Matches[] = [];
    for (let i = 0; i < (this.isExpansion ? 1 : length); i++) parts.push(this.parts[this.present[i]]);
    return parts;
  }

  /** Adds those at and under this place of the heap to the first `count` of `present`. Returns the new count. */
  private gather(at: number, count: number): number {
    const { ids, present } = this;
    const part = this.heap[at];
    let place = count;
    for (; !this.isExpansion && place > 0 && present[place - 1] > part; place--) present[place] = present[place - 1];
    present[place] = part;
    this.meter.spend(count - place);
    let total = count + 1;
    for (let child = 2 * at + 1; child <= 2 * at + 2 && child < ids.length; child++) {
      if (ids[child] === this.id) total = this.gather(child, total);
    }
    return total;
  }
}
