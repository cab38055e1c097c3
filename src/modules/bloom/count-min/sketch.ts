/**
 * A CountMinSketch (Cormode and Muthukrishnan, 2005) is `depth` rows of `width` counters, each a little-endian u32.
 * An item has a counter in each row, chosen by MurmurHash2 with the row as its seed, and the least is its estimate.
 */
import {
  addInt64,
  type Block,
  defineType,
  INT64_MAX,
  type Int64,
  multiplyInt64,
  murmurHash2,
  type Slice,
} from "../../../module-api/index.ts";
import { loadBlock } from "../blocks.ts";

export const COUNTER_BYTES = 4;
/** A counter stops here. */
export const MAX_COUNT = 2 ** 32 - 1;

export interface Source {
  readonly sketch: CountMinSketch;
  readonly weight: Int64;
}

/** The index of an item's cell in a grid that is stored row by row. */
export function cellOf(item: Slice, row: number, width: number): number {
  return (row * width + ((murmurHash2(item, row) >>> 0) % (width >>> 0))) | 0;
}

/** Of the counters at an offset, or else of the totals. -1 if that leaves 64 bits. */
function weightedSum(sources: readonly Source[], offset?: number): Int64 {
  let sum: Int64 | undefined = 0;
  for (const { sketch, weight } of sources) {
    const { region, start } = sketch.counters;
    const term = multiplyInt64(
      offset === undefined ? sketch.total : region.view.getUint32(start + offset, true),
      weight,
    );
    sum = term === undefined ? undefined : addInt64(sum, term);
    if (sum === undefined) return -1;
  }
  return sum;
}

export class CountMinSketch {
  readonly width: number;
  readonly depth: number;
  readonly counters: Block;
  /** The sum of all increments. */
  total: Int64;

  constructor(width: number, depth: number, counters: Block, total: Int64) {
    this.width = width;
    this.depth = depth;
    this.counters = counters;
    this.total = total;
  }

  countOf(item: Slice): number {
    const { view } = this.counters.region;
    let least = MAX_COUNT;
    for (let row = 0; row < this.depth; row++) least = Math.min(least, view.getUint32(this.offset(item, row), true));
    return least;
  }

  /** Returns the new estimate. */
  increase(item: Slice, amount: Int64): number {
    const { view } = this.counters.region;
    const rounded = Number(amount);
    let least = MAX_COUNT;
    for (let row = 0; row < this.depth; row++) {
      const at = this.offset(item, row);
      const count = Math.min(view.getUint32(at, true) + rounded, MAX_COUNT);
      view.setUint32(at, count, true);
      least = Math.min(least, count);
    }
    this.total = addInt64(this.total, amount) ?? INT64_MAX;
    return least;
  }

  /** Becomes the weighted sum of sketches of its size, itself perhaps among them, unless a counter cannot hold that. */
  merge(sources: readonly Source[]): boolean {
    const { region, start, length } = this.counters;
    const total = weightedSum(sources);
    if (total < 0) return false;
    for (let offset = 0; offset < length; offset += COUNTER_BYTES) {
      const sum = weightedSum(sources, offset);
      if (sum < 0 || sum > MAX_COUNT) return false;
    }
    for (let offset = 0; offset < length; offset += COUNTER_BYTES) {
      region.view.setUint32(start + offset, Number(weightedSum(sources, offset)), true);
    }
    this.total = total;
    return true;
  }

  private offset(item: Slice, row: number): number {
    return this.counters.start + cellOf(item, row, this.width) * COUNTER_BYTES;
  }
}

export const COUNT_MIN = defineType<CountMinSketch>({
  name: "CMSk-TYPE",
  version: 0,

  save({ width, depth, total, counters }, out) {
    for (const field of [width, depth, total]) out.unsigned(field);
    out.bytes(counters.slice());
  },

  load(input, memory) {
    const width = input.unsigned();
    const depth = input.unsigned();
    const total = addInt64(0, input.bigUnsigned()) ?? INT64_MAX;
    return new CountMinSketch(width, depth, loadBlock(memory, input.bytes(), width * depth * COUNTER_BYTES), total);
  },

  sizeOf: () => 60,
});
