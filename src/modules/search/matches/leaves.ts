import { END } from "../store/ids.ts";
import type { Interval, NumberIndex } from "../store/number-index.ts";
import { Matches } from "./matches.ts";
import type { Meter } from "./meter.ts";
import type { Scorer } from "./scorer.ts";

export class NoMatches extends Matches {
  readonly type = "EMPTY";

  constructor() {
    super(0);
  }

  seek(): number {
    return END;
  }

  score(): number {
    return 0;
  }
}

export class AllMatches extends Matches {
  readonly type = "WILDCARD";

  /** `estimate` is the last ID. */
  seek(target: number): number {
    return target > this.estimate ? END : target;
  }

  score(scorer: Scorer, id: number): number {
    return this.weight * scorer.ofWildcard(id);
  }
}

/** Documents that were found in some other way. */
export class ListedMatches extends Matches {
  readonly type: string;
  private readonly ids: Int32Array;
  private at = 0;

  /** `ids` ascend, and may repeat. */
  constructor(ids: Int32Array, type = "ID-LIST") {
    super(ids.length);
    this.ids = ids;
    this.type = type;
  }

  seek(target: number): number {
    const { ids } = this;
    while (this.at < ids.length && ids[this.at] < target) this.at++;
    return this.at < ids.length ? ids[this.at] : END;
  }

  score(scorer: Scorer): number {
    return this.weight * scorer.ofFilter;
  }
}

/** The same as a bit for each document, which spares many IDs their sorting. */
class MarkedMatches extends Matches {
  readonly type = "ID-LIST";
  private readonly words: Int32Array;

  constructor(ids: Int32Array, lastId: number) {
    super(ids.length);
    const words = new Int32Array((lastId >> 5) + 1);
    for (let i = 0; i < ids.length; i++) words[ids[i] >> 5] |= 1 << (ids[i] & 31);
    this.words = words;
  }

  seek(target: number): number {
    if (this.id >= target) return this.id;
    const { words } = this;
    let index = target >> 5;
    let word = index < words.length ? words[index] & (-1 << (target & 31)) : 0;
    while (word === 0 && ++index < words.length) word = words[index];
    this.id = word === 0 ? END : (index << 5) + 31 - Math.clz32(word & -word);
    return this.id;
  }

  score(): number {
    return 0;
  }
}

export interface NumberFilter {
  readonly type: "NUMERIC" | "GEO";
  readonly label: string;
  /** They hold every value that passes. */
  readonly intervals: readonly Interval[];
  /** Without it, there is one interval, and all of it passes. */
  readonly passes?: (value: number) => boolean;
}

/** Looks at the buckets only if it has to lead. Beside a rarer part, it tests that one's documents. */
export class NumberMatches extends Matches {
  readonly type: string;
  private readonly numbers: NumberIndex;
  private readonly filter: NumberFilter;
  private readonly meter: Meter;
  private readonly ends: Int32Array;
  private readonly values: Float64Array;
  private candidates: Matches | undefined = undefined;

  constructor(numbers: NumberIndex, filter: NumberFilter, meter: Meter) {
    super(filter.intervals.reduce((sum, interval) => sum + numbers.estimate(interval), 0));
    this.type = filter.type;
    this.numbers = numbers;
    this.filter = filter;
    this.meter = meter;
    this.ends = numbers.ends.int32;
    this.values = numbers.values.float64;
  }

  override get label(): string {
    return this.filter.label;
  }

  override accepts(id: number): boolean {
    if (id > this.numbers.lastId) return false;
    const { passes, intervals } = this.filter;
    for (let i = this.ends[id - 1], end = this.ends[id]; i < end; i++) {
      const value = this.values[i];
      if (passes === undefined ? value >= intervals[0].min && value <= intervals[0].max : passes(value)) return true;
    }
    return false;
  }

  seek(target: number): number {
    if (this.id >= target) return this.id;
    this.candidates ??= this.findCandidates();
    let id = this.candidates.seek(target);
    if (this.filter.passes !== undefined) while (id !== END && !this.accepts(id)) id = this.candidates.seek(id + 1);
    this.id = id;
    return id;
  }

  score(scorer: Scorer): number {
    return this.weight * scorer.ofFilter;
  }

  private findCandidates(): Matches {
    const { numbers } = this;
    this.meter.spend(this.estimate);
    const room = new Int32Array(this.estimate);
    const count = this.filter.intervals.reduce((end, interval) => numbers.collect(interval, room, end), 0);
    const ids = room.subarray(0, count);
    return count * 512 < numbers.lastId ? new ListedMatches(ids.sort()) : new MarkedMatches(ids, numbers.lastId);
  }
}
