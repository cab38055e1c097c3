/**
 * Austin Appleby's MurmurHash2, and MurmurHash64A in 32-bit halves. Anyone can make them collide, so they are only for
 * stored formats that prescribe them, and never for a table.
 */
import type { Slice } from "../memory/slice.ts";

const MULTIPLIER_HIGH = 0xc6a4a793 | 0;
const MULTIPLIER_LOW = 0x5bd1e995;
/** A shift by 47 moves the high half into the low one, shifted by this. */
const FOLD_SHIFT = 47 - 32;

/** 64 bits as two signed 32-bit integers. */
export class Word64 {
  high: number;
  low: number;

  constructor(high = 0, low = 0) {
    this.high = high | 0;
    this.low = low | 0;
  }
}

/** The high half of a 64-bit value times the multiplier. The carry out of the low half is summed in 16-bit parts. */
function productHigh(high: number, low: number): number {
  const bottom = low & 0xffff;
  const top = low >>> 16;
  const lower = (Math.imul(top, MULTIPLIER_LOW & 0xffff) + (Math.imul(bottom, MULTIPLIER_LOW & 0xffff) >>> 16)) | 0;
  const middle = (Math.imul(bottom, MULTIPLIER_LOW >>> 16) + (lower & 0xffff)) | 0;
  const carry = (Math.imul(top, MULTIPLIER_LOW >>> 16) + (lower >>> 16) + (middle >>> 16)) | 0;
  return (carry + Math.imul(high, MULTIPLIER_LOW) + Math.imul(low, MULTIPLIER_HIGH)) | 0;
}

function productLow(low: number): number {
  return Math.imul(low, MULTIPLIER_LOW);
}

/** Up to four bytes, little-endian. */
function partialWord(view: DataView, start: number, end: number): number {
  if (end - start >= 4) return view.getInt32(start, true);
  let word = 0;
  for (let at = end - 1; at >= start; at--) word = (word << 8) | view.getUint8(at);
  return word;
}

/** Leaves the hash in `into`, which may be `seed` itself, and returns it. */
export function murmurHash64A(bytes: Slice, seed: Word64, into: Word64): Word64 {
  const { view } = bytes.region;
  const { end, length } = bytes;
  let high = seed.high ^ productHigh(0, length);
  let low = seed.low ^ productLow(length);
  let at = bytes.start;
  for (; at + 8 <= end; at += 8) {
    const wordLow = view.getInt32(at, true);
    const mixedHigh = productHigh(view.getInt32(at + 4, true), wordLow);
    const mixedLow = productLow(wordLow) ^ (mixedHigh >>> FOLD_SHIFT);
    low ^= productLow(mixedLow);
    high = productHigh(high ^ productHigh(mixedHigh, mixedLow), low);
    low = productLow(low);
  }
  if (at < end) {
    low ^= partialWord(view, at, end);
    high = productHigh(high ^ partialWord(view, at + 4, end), low);
    low = productLow(low);
  }
  low ^= high >>> FOLD_SHIFT;
  into.high = productHigh(high, low);
  into.low = productLow(low) ^ (into.high >>> FOLD_SHIFT);
  return into;
}

/** The 32-bit MurmurHash2, as a signed integer. */
export function murmurHash2(bytes: Slice, seed: number): number {
  const { view } = bytes.region;
  const { end } = bytes;
  let hash = seed ^ bytes.length;
  let at = bytes.start;
  for (; at + 4 <= end; at += 4) {
    const word = productLow(view.getInt32(at, true));
    hash = productLow(hash) ^ productLow(word ^ (word >>> 24));
  }
  if (at < end) hash = productLow(hash ^ partialWord(view, at, end));
  hash = productLow(hash ^ (hash >>> 13));
  return hash ^ (hash >>> 15);
}
