/**
 * TopK is a HeavyKeeper (Gong and others, 2018): `depth` rows of `width` cells, and the items that lead in them.
 *
 *   cell  | fingerprint: u32 | count: u32 |      little-endian
 *
 * An item counts in the cells that it owns. In another's cell, each occurrence lowers the count with a chance of
 * decay^count, and takes the cell once that is 0. Chance comes from `seed`, which is saved, so a replay is exact.
 */
import { type Block, murmurHash2, type Slice } from "../../../module-api/index.ts";
import { cellOf, MAX_COUNT } from "../count-min/sketch.ts";
import { GOLDEN_STEP, scramble } from "../scramble.ts";
import type { Leaders } from "./leaders.ts";

export const CELL_BYTES = 8;
export const MAX_K = 2 ** 22;
const COUNT_OFFSET = 4;
const FINGERPRINT_SEED = 1919;

export interface Shape {
  readonly width: number;
  readonly depth: number;
  readonly decay: number;
}

export class TopK {
  readonly shape: Shape;
  readonly cells: Block;
  readonly leaders: Leaders;
  seed: number;
  private readonly logDecay: number;

  constructor(shape: Shape, cells: Block, leaders: Leaders, seed: number) {
    this.shape = shape;
    this.cells = cells;
    this.leaders = leaders;
    this.seed = seed;
    this.logDecay = Math.log(shape.decay);
  }

  has(item: Slice): boolean {
    return this.leaders.find(item, murmurHash2(item, FINGERPRINT_SEED)) !== undefined;
  }

  countOf(item: Slice): number {
    const { view } = this.cells.region;
    const fingerprint = murmurHash2(item, FINGERPRINT_SEED);
    let highest = 0;
    for (let row = 0; row < this.shape.depth; row++) {
      const at = this.offset(item, row);
      if (view.getInt32(at, true) === fingerprint) highest = Math.max(highest, view.getUint32(at + COUNT_OFFSET, true));
    }
    return highest < this.leaders.lowestCount && this.has(item) ? 0 : highest;
  }

  /** Returns the item that this one expels from the leaders, if any. */
  increase(item: Slice, amount: number): string | undefined {
    const fingerprint = murmurHash2(item, FINGERPRINT_SEED);
    let highest = 0;
    for (let row = 0; row < this.shape.depth; row++) {
      highest = Math.max(highest, this.increaseCell(this.offset(item, row), fingerprint, amount));
    }
    return highest >= this.leaders.lowestCount ? this.leaders.update(item, fingerprint, highest) : undefined;
  }

  /** Returns what the cell then counts for this fingerprint. */
  private increaseCell(at: number, fingerprint: number, amount: number): number {
    const { view } = this.cells.region;
    let count = view.getUint32(at + COUNT_OFFSET, true);
    let left = amount;
    if (view.getInt32(at, true) !== fingerprint) {
      while (count > 0) {
        left -= this.missesBeforeDecay(count, left);
        if (left <= 0) {
          view.setUint32(at + COUNT_OFFSET, count, true);
          return 0;
        }
        // The occurrence that empties the cell is also the first of its new owner.
        if (--count > 0) left--;
      }
      view.setInt32(at, fingerprint, true);
    }
    count = Math.min(count + left, MAX_COUNT);
    view.setUint32(at + COUNT_OFFSET, count, true);
    return count;
  }

  /** How many of `tries` fail before one lowers this count. That is geometric, so one draw serves for them all. */
  private missesBeforeDecay(count: number, tries: number): number {
    const exponent = count * this.logDecay;
    // Such a chance, times the most tries that a command has, is less than any draw.
    if (tries === 0 || exponent < -40) return tries;
    this.seed = (this.seed + GOLDEN_STEP) | 0;
    const draw = ((scramble(this.seed) >>> 0) + 0.5) / 2 ** 32;
    const chance = Math.exp(exponent);
    if (draw < chance) return 0;
    return tries === 1 ? 1 : Math.min(tries, Math.floor(Math.log1p(-draw) / Math.log1p(-chance)));
  }

  private offset(item: Slice, row: number): number {
    return this.cells.start + cellOf(item, row, this.shape.width) * CELL_BYTES;
  }
}
