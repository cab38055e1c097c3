/**
 * A CountingFilter is a Bloom filter with a byte in place of each bit, so that an item can be taken out again
 * (Fan and others, "Summary Cache", 2000). It does not scale, since a deletion could not tell which layer is meant.
 *
 * A counter that reaches 255 has lost count, so it stays there: lowering it could make another item vanish.
 *
 * Where an item's counters lie, and how many a filter gets, are part of the stored format and of the log.
 */
import { type Block, defineType, type Memory, murmurHash64A, type Slice, Word64 } from "../../../module-api/index.ts";
import { allocate, expectSound, isIntegerIn, loadBlock } from "../blocks.ts";
import { MAX_HALVINGS } from "../bloom/layer.ts";
import { NO_ROOM_FOR_FILTER } from "../handlers.ts";
import { GOLDEN_STEP, scramble } from "../scramble.ts";

const SATURATED = 255;
/** A filter is sized for this share of its rate, and takes new items beyond its capacity up to the second share. */
const SHARE_AT_CAPACITY = 0.9;
const SHARE_WHEN_FULL = 0.95;

const SEED = new Word64();
/** That of the item at hand. */
const hash = new Word64();

export interface Shape {
  readonly capacity: number;
  readonly errorRate: number;
  readonly hashCount: number;
}

export class CountingFilter {
  readonly shape: Shape;
  readonly counters: Block;
  /** Additions less deletions. */
  count: number;
  /** How many counters are at 255. */
  saturated = 0;
  /** How many are not 0. */
  private occupied = 0;
  private readonly maxOccupied: number;

  constructor(shape: Shape, counters: Block, count: number) {
    this.shape = shape;
    this.counters = counters;
    this.count = count;
    this.maxOccupied = Math.floor(counters.length * (shape.errorRate * SHARE_WHEN_FULL) ** (1 / shape.hashCount));
  }

  static create(memory: Memory, capacity: number, errorRate: number): CountingFilter {
    const target = errorRate * SHARE_AT_CAPACITY;
    const hashCount = Math.max(1, Math.round(-Math.log2(target)));
    const needed = (-hashCount * capacity) / Math.log1p(-(target ** (1 / hashCount)));
    // The fill of a small filter strays from its mean, which the square root allows for.
    const counters = allocate(memory, Math.ceil(needed + 2 * Math.sqrt(needed)), NO_ROOM_FOR_FILTER);
    return new CountingFilter({ capacity, errorRate, hashCount }, counters, 0);
  }

  /** Takes note of counters that were loaded. */
  survey(): this {
    const { region, start, length } = this.counters;
    const { bytes } = region;
    for (let at = start; at < start + length; at++) {
      this.occupied += (bytes[at] + SATURATED) >> 8;
      this.saturated += (bytes[at] + 1) >> 8;
    }
    return this;
  }

  has(item: Slice): boolean {
    return this.countOf(item) > 0;
  }

  /** Never too low, up to 255. */
  countOf(item: Slice): number {
    const { view } = this.counters.region;
    murmurHash64A(item, SEED, hash);
    let least = SATURATED;
    for (let i = 0; i < this.shape.hashCount && least > 0; i++) least = Math.min(least, view.getUint8(this.offset(i)));
    return least;
  }

  add(item: Slice): "added" | "present" | "full" {
    const { capacity, hashCount } = this.shape;
    const isNew = !this.has(item);
    if (isNew && this.count >= capacity && this.occupied + hashCount > this.maxOccupied) return "full";
    const { view } = this.counters.region;
    for (let i = 0; i < hashCount; i++) {
      const at = this.offset(i);
      const counter = view.getUint8(at);
      if (counter === SATURATED) continue;
      view.setUint8(at, counter + 1);
      if (counter === 0) this.occupied++;
      else if (counter + 1 === SATURATED) this.saturated++;
    }
    if (this.count < Number.MAX_SAFE_INTEGER) this.count++;
    return isNew ? "added" : "present";
  }

  delete(item: Slice): boolean {
    if (!this.has(item)) return false;
    const { view } = this.counters.region;
    for (let i = 0; i < this.shape.hashCount; i++) {
      const at = this.offset(i);
      const counter = view.getUint8(at);
      // An item that was never added can meet one counter twice.
      if (counter === SATURATED || counter === 0) continue;
      view.setUint8(at, counter - 1);
      if (counter === 1) this.occupied--;
    }
    if (this.count > 0) this.count--;
    return true;
  }

  /** Each is scrambled anew, because counters at even steps give a small filter many more false positives. */
  private offset(index: number): number {
    const fine = scramble((hash.low + Math.imul(index, GOLDEN_STEP)) | 0);
    const fraction = (scramble(fine ^ hash.high) >>> 0) / 2 ** 32 + (fine >>> 16) / 2 ** 48;
    return this.counters.start + ((fraction * this.counters.length) | 0);
  }
}

export const COUNTING = defineType<CountingFilter>({
  name: "RSbloomCB",
  version: 0,

  save({ shape, count, counters }, out) {
    out.unsigned(shape.capacity);
    out.double(shape.errorRate);
    for (const field of [shape.hashCount, count, counters.length]) out.unsigned(field);
    out.bytes(counters.slice());
  },

  load(input, memory) {
    const shape = { capacity: input.unsigned(), errorRate: input.double(), hashCount: input.unsigned() };
    const { capacity, errorRate, hashCount } = shape;
    expectSound(capacity > 0 && errorRate > 0 && errorRate < 1 && isIntegerIn(hashCount, 1, MAX_HALVINGS), "shape");
    const count = input.unsigned();
    const length = input.unsigned();
    return new CountingFilter(shape, loadBlock(memory, input.bytes(), length), count).survey();
  },

  sizeOf: () => 150,
});
