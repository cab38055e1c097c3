/** A step that visits every 32-bit integer, far from the last: 2^32 over the golden ratio. */
export const GOLDEN_STEP = 0x9e3779b9 | 0;

/** MurmurHash3's finalizer: a permutation of the 32-bit integers in which each bit affects all others. */
export function scramble(value: number): number {
  const first = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  const second = Math.imul(first ^ (first >>> 13), 0xc2b2ae35);
  return second ^ (second >>> 16);
}
