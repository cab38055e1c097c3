/**
 * NumberIndex keeps documents' numbers twice: by document, to test or sort one, and by size, to find a range.
 *
 *   ends    the values of document `id` are those of `values` from `ends[id - 1]` up to `ends[id]`
 *   bucket  | value: f64 | id: i32 | ...      in the order of their IDs, from the bucket's bound up to the next one's
 */
import type { Block, Memory } from "../../../module-api/index.ts";
import { FIRST_BLOCK_BYTES, rangeHolding, reserve, trim } from "./blocks.ts";
import type { Renumbering } from "./ids.ts";

const PAIR_BYTES = 12;
const MAX_BUCKET_PAIRS = 1024;
const SAMPLE_SIZE = 31;

/** Both ends are part of it. */
export interface Interval {
  readonly min: number;
  readonly max: number;
}

interface Bucket {
  readonly block: Block;
  count: number;
  min: number;
  max: number;
}

/** The nearest double above or below. */
export function nextDouble(value: number, direction: 1 | -1): number {
  if (value === 0) return direction * Number.MIN_VALUE;
  if (value === direction * Infinity) return Number.NaN;
  const double = Float64Array.of(value);
  new BigInt64Array(double.buffer)[0] += BigInt(Math.sign(value) * direction);
  return double[0];
}

export class NumberIndex {
  readonly ends: Block;
  readonly values: Block;
  /** Later documents have no values. */
  lastId = 0;
  private valueCount = 0;
  private readonly memory: Memory;
  private bounds = [-Infinity];
  private buckets: Bucket[];

  constructor(memory: Memory) {
    this.memory = memory;
    this.ends = memory.allocate(FIRST_BLOCK_BYTES);
    this.values = memory.allocate(FIRST_BLOCK_BYTES);
    this.buckets = [this.newBucket()];
  }

  /** `id` is not below any before it. */
  add(id: number, value: number): void {
    reserve(this.memory, this.ends, (id + 1) * 4);
    reserve(this.memory, this.values, (this.valueCount + 1) * 8);
    const ends = this.ends.int32;
    while (this.lastId < id) ends[++this.lastId] = this.valueCount;
    this.values.float64[this.valueCount++] = value;
    ends[id] = this.valueCount;
    const index = rangeHolding(this.bounds, value);
    const bucket = this.buckets[index];
    this.put(bucket, value, id);
    if (bucket.count > MAX_BUCKET_PAIRS && bucket.min < bucket.max) this.split(index);
  }

  firstOf(id: number): number | undefined {
    const ends = this.ends.int32;
    return id > this.lastId || ends[id - 1] === ends[id] ? undefined : this.values.float64[ends[id - 1]];
  }

  /** No fewer than the values in the interval. */
  estimate(interval: Interval): number {
    return this.bucketsOf(interval).reduce((sum, { count }) => sum + count, 0);
  }

  /** Writes the ID of each value in the interval to `out` from `start` on, and returns where they end. */
  collect(interval: Interval, out: Int32Array, start: number): number {
    const { min, max } = interval;
    let end = start;
    for (const { block, count } of this.bucketsOf(interval)) {
      const { view } = block.region;
      for (let at = block.start, last = at + count * PAIR_BYTES; at < last; at += PAIR_BYTES) {
        const value = view.getFloat64(at, true);
        if (value >= min && value <= max) out[end++] = view.getInt32(at + 8, true);
      }
    }
    return end;
  }

  renumber(newIds: Renumbering): void {
    this.renumberValues(newIds);
    for (const bucket of this.buckets) {
      const { count } = bucket;
      Object.assign(bucket, { count: 0, min: Infinity, max: -Infinity });
      eachPair(bucket.block, count, (value, id) => newIds[id] !== 0 && this.put(bucket, value, newIds[id]));
      trim(this.memory, bucket.block, bucket.count * PAIR_BYTES);
    }
    const isKept = this.buckets.map((bucket, i) => i === 0 || bucket.count > 0);
    for (const [i, { block }] of this.buckets.entries()) if (!isKept[i]) this.memory.free(block);
    this.bounds = this.bounds.filter((_, i) => isKept[i]);
    this.buckets = this.buckets.filter((_, i) => isKept[i]);
  }

  private renumberValues(newIds: Renumbering): void {
    const ends = this.ends.int32;
    const values = this.values.float64;
    const oldLastId = this.lastId;
    this.lastId = 0;
    this.valueCount = 0;
    for (let id = 1, start = 0; id <= oldLastId; id++) {
      const end = ends[id];
      if (newIds[id] !== 0) {
        for (let i = start; i < end; i++) values[this.valueCount++] = values[i];
        this.lastId = newIds[id];
        ends[this.lastId] = this.valueCount;
      }
      start = end;
    }
    trim(this.memory, this.ends, (this.lastId + 1) * 4);
    trim(this.memory, this.values, this.valueCount * 8);
  }

  private bucketsOf({ min, max }: Interval): Bucket[] {
    if (!(min <= max)) return [];
    const buckets = this.buckets.slice(rangeHolding(this.bounds, min), rangeHolding(this.bounds, max) + 1);
    return buckets.filter((bucket) => bucket.max >= min && bucket.min <= max);
  }

  private newBucket(): Bucket {
    return { block: this.memory.allocate(FIRST_BLOCK_BYTES), count: 0, min: Infinity, max: -Infinity };
  }

  private put(bucket: Bucket, value: number, id: number): void {
    const { block } = bucket;
    reserve(this.memory, block, (bucket.count + 1) * PAIR_BYTES);
    const at = block.start + bucket.count++ * PAIR_BYTES;
    block.region.view.setFloat64(at, value, true);
    block.region.view.setInt32(at + 8, id, true);
    if (value < bucket.min) bucket.min = value;
    if (value > bucket.max) bucket.max = value;
  }

  private split(index: number): void {
    const { block, count, min } = this.buckets[index];
    const sample = Float64Array.from({ length: SAMPLE_SIZE }, (_, i) =>
      block.region.view.getFloat64(block.start + Math.floor((i * count) / SAMPLE_SIZE) * PAIR_BYTES, true),
    );
    const middle = sample.sort()[SAMPLE_SIZE >> 1];
    // A value that most documents share ends up with a bucket of its own, which never splits.
    const bound = middle > min ? middle : nextDouble(min, 1);
    const halves = [this.newBucket(), this.newBucket()];
    for (const half of halves) reserve(this.memory, half.block, (MAX_BUCKET_PAIRS / 2) * PAIR_BYTES);
    eachPair(block, count, (value, id) => this.put(halves[value < bound ? 0 : 1], value, id));
    this.memory.free(block);
    this.buckets.splice(index, 1, ...halves);
    this.bounds.splice(index + 1, 0, bound);
  }
}

function eachPair(block: Block, count: number, visit: (value: number, id: number) => void): void {
  const { view } = block.region;
  for (let at = block.start, end = at + count * PAIR_BYTES; at < end; at += PAIR_BYTES) {
    visit(view.getFloat64(at, true), view.getInt32(at + 8, true));
  }
}
