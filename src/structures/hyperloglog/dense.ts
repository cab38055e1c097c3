/**
 * The dense form packs six bits for each register, from the least significant bit of each byte upwards.
 *
 *   | 11000000 | 22221111 | 33333322 | ...        the digits name the register that owns the bit
 *
 * Every function takes a whole sketch of DENSE_BYTES. Loops go by groups of 12 bytes, which are 16 registers.
 */
import type { Slice } from "../../memory/slice.ts";
import { DENSE_BYTES, HEADER_BYTES, REGISTER_BITS } from "./format.ts";

const RANK_MASK = (1 << REGISTER_BITS) - 1;
const GROUP_BYTES = 12;
const GROUP_REGISTERS = 16;
const PAIR_BITS = 2 * REGISTER_BITS;
const PAIR_MASK = (1 << PAIR_BITS) - 1;
/** The first and third of four registers, and the bit above each. */
const LANES = RANK_MASK | (RANK_MASK << PAIR_BITS);
const LANE_GUARDS = (RANK_MASK + 1) | ((RANK_MASK + 1) << PAIR_BITS);

/** Where two bytes start that hold the register. Those of the last one end with the sketch. */
function windowOf(index: number): number {
  return Math.min(HEADER_BYTES + ((index * REGISTER_BITS) >> 3), DENSE_BYTES - 2);
}

function shiftOf(index: number, window: number): number {
  return index * REGISTER_BITS - (window - HEADER_BYTES) * 8;
}

export function denseRank({ region, start }: Slice, index: number): number {
  const window = windowOf(index);
  return (region.view.getUint16(start + window, true) >> shiftOf(index, window)) & RANK_MASK;
}

/** Visits the registers that are not 0, in order. */
export function eachRaised(sketch: Slice, visit: (index: number, rank: number) => void): void {
  const { view } = sketch.region;
  for (let at = sketch.start + HEADER_BYTES, first = 0; at < sketch.end; at += GROUP_BYTES, first += GROUP_REGISTERS) {
    if ((view.getInt32(at, true) | view.getInt32(at + 4, true) | view.getInt32(at + 8, true)) === 0) continue;
    for (let index = first; index < first + GROUP_REGISTERS; index++) {
      const rank = denseRank(sketch, index);
      if (rank > 0) visit(index, rank);
    }
  }
}

/** Returns whether the register was lower. */
export function raiseDense({ region, start }: Slice, index: number, rank: number): boolean {
  const window = windowOf(index);
  const shift = shiftOf(index, window);
  const bits = region.view.getUint16(start + window, true);
  const oldRank = (bits >> shift) & RANK_MASK;
  if (oldRank >= rank) return false;
  region.view.setUint16(start + window, bits + ((rank - oldRank) << shift), true);
  return true;
}

/** Raises every register of `target` to that of `source`. */
export function mergeDense(source: Slice, target: Slice): void {
  const from = source.region.view;
  const to = target.region.view;
  for (let offset = HEADER_BYTES; offset < DENSE_BYTES; offset += GROUP_BYTES) {
    const at = target.start + offset;
    const a0 = to.getInt32(at, true);
    const a1 = to.getInt32(at + 4, true);
    const a2 = to.getInt32(at + 8, true);
    const b0 = from.getInt32(source.start + offset, true);
    const b1 = from.getInt32(source.start + offset + 4, true);
    const b2 = from.getInt32(source.start + offset + 8, true);
    const first = maxOfFour(a0, b0);
    const second = maxOfFour((a0 >>> 24) | (a1 << 8), (b0 >>> 24) | (b1 << 8));
    const third = maxOfFour((a1 >>> 16) | (a2 << 16), (b1 >>> 16) | (b2 << 16));
    const fourth = maxOfFour(a2 >>> 8, b2 >>> 8);
    to.setInt32(at, first | (second << 24), true);
    to.setInt32(at + 4, (second >>> 8) | (third << 16), true);
    to.setInt32(at + 8, (third >>> 16) | (fourth << 8), true);
  }
}

/** The higher of each of the four registers in the low 24 bits. */
function maxOfFour(a: number, b: number): number {
  const odd = maxOfLanes((a >>> REGISTER_BITS) & LANES, (b >>> REGISTER_BITS) & LANES);
  return maxOfLanes(a & LANES, b & LANES) | (odd << REGISTER_BITS);
}

function maxOfLanes(a: number, b: number): number {
  // A lane's guard bit survives the subtraction exactly where `a` is not the lower.
  const guards = ((a | LANE_GUARDS) - b) & LANE_GUARDS;
  return b ^ ((a ^ b) & (guards - (guards >>> REGISTER_BITS)));
}

/**
 * By the bits of two neighbouring registers, and all zero between calls. Pairs take turns at the two tables, so
 * that in a stretch of equal ones each count need not wait for the one before.
 */
const evenPairCounts = new Uint16Array(1 << PAIR_BITS);
const oddPairCounts = new Uint16Array(1 << PAIR_BITS);

/** Adds to `histogram` how many registers have each rank. Counting them in pairs halves the work. */
export function tallyDense({ region: { view }, start, end }: Slice, histogram: Int32Array): void {
  let seenBits = 0;
  for (let at = start + HEADER_BYTES; at < end; at += GROUP_BYTES) {
    const a = view.getInt32(at, true);
    const b = view.getInt32(at + 4, true);
    const c = view.getInt32(at + 8, true);
    if ((a | b | c) === 0) {
      histogram[0] += GROUP_REGISTERS;
      continue;
    }
    seenBits |=
      tallyFour(a) | tallyFour((a >>> 24) | (b << 8)) | tallyFour((b >>> 16) | (c << 16)) | tallyFour(c >>> 8);
  }
  const rankBound = (seenBits | (seenBits >>> REGISTER_BITS)) & RANK_MASK;
  for (let upper = 0; upper <= rankBound; upper++) {
    let rowCount = 0;
    for (let lower = 0; lower <= rankBound; lower++) {
      const pair = (upper << REGISTER_BITS) | lower;
      const count = evenPairCounts[pair] + oddPairCounts[pair];
      rowCount += count;
      histogram[lower] += count;
      evenPairCounts[pair] = 0;
      oddPairCounts[pair] = 0;
    }
    histogram[upper] += rowCount;
  }
}

/** Returns the bits that either pair has. */
function tallyFour(registers: number): number {
  const first = registers & PAIR_MASK;
  const second = (registers >>> PAIR_BITS) & PAIR_MASK;
  evenPairCounts[first]++;
  oddPairCounts[second]++;
  return first | second;
}
