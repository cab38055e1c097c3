import type { Heap } from "../memory/heap.ts";
import { HASH_SPACE } from "../structures/directory.ts";

const KEYS_PER_RANGE = 32;
const MAX_DEPTH = 19;
const MAX_SEARCHED_DEPTH = 4;

/**
 * Deadlines finds expired keys with no index of them. It cuts the hash space into equal ranges of a few
 * dozen keys, and keeps for each a time before which nothing in it expires. That costs under a byte a key.
 * A bound may be too early, which wastes one visit, but never too late.
 */
export class Deadlines {
  /** No range's bound is earlier, except among those that a sweep under way has yet to pass. */
  earliestMs = Infinity;
  /** A cluster has thousands of short ones, and a typed array costs 200 bytes more. */
  private bounds = [Infinity];
  private depth = 0;
  private readonly heap: Heap;

  constructor(heap: Heap) {
    this.heap = heap;
  }

  get rangeCount(): number {
    return this.bounds.length;
  }

  get rangeWidth(): number {
    return HASH_SPACE / this.bounds.length;
  }

  /** No range's bound is later. It is worked out only where the ranges are few. */
  get latestMs(): number {
    if (this.depth > MAX_SEARCHED_DEPTH) return Infinity;
    let latestMs = this.bounds[0];
    for (let range = 1; range < this.bounds.length; range++) latestMs = Math.max(latestMs, this.bounds[range]);
    return latestMs;
  }

  rangeOf(hash: number): number {
    return (hash >>> 1) >>> (31 - this.depth);
  }

  boundOf(range: number): number {
    return this.bounds[range];
  }

  /** The first range with a bound, from that of this hash on and around. */
  nextInUse(hash: number): number | undefined {
    for (let step = 0; step < this.rangeCount; step++) {
      const range = (this.rangeOf(hash) + step) % this.rangeCount;
      if (this.bounds[range] !== Infinity) return range;
    }
    return undefined;
  }

  /** Something in this range is due at `atMs`. */
  note(range: number, atMs: number): void {
    if (atMs < this.bounds[range]) this.bounds[range] = atMs;
    if (atMs < this.earliestMs) this.earliestMs = atMs;
  }

  forget(range: number): void {
    this.bounds[range] = Infinity;
  }

  /** Keeps the ranges in proportion to the table. */
  fit(keyCount: number): void {
    const wanted = Math.min(32 - Math.clz32(keyCount / KEYS_PER_RANGE), MAX_DEPTH);
    if (wanted > this.depth || wanted < this.depth - 1 || (keyCount === 0 && this.depth > 0)) this.resize(wanted);
  }

  private resize(depth: number): void {
    const old = this.bounds;
    const bounds = new Array<number>(1 << depth).fill(Infinity);
    const finest = Math.max(depth, this.depth);
    for (let i = 0; i < 1 << finest; i++) {
      const range = i >> (finest - depth);
      bounds[range] = Math.min(bounds[range], old[i >> (finest - this.depth)]);
    }
    this.heap.externalBytes += (bounds.length - old.length) * Float64Array.BYTES_PER_ELEMENT;
    this.bounds = bounds;
    this.depth = depth;
  }
}
