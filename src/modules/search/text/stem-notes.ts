/**
 * A word's entry in the dictionary has a note, so that it is checked against the stop words, and stemmed, only once.
 * It is 0 at first, and then one of the constants here, or says how to make the stem:
 *
 *   | up to 3 bytes to append | bytes to cut off: 5 bits | 100 |
 */
import type { Region, Slice } from "../../../module-api/index.ts";

export const STOP_WORD = 1;
export const NOT_STEMMED_YET = 2;
/** Its stem differs from it by more than a note can say. */
export const IRREGULAR = 3;
export const OWN_STEM = 4;
const MAX_CUT_BYTES = 31;
const MAX_TAIL_BYTES = 3;

export function noteFor(word: string, stem: string): number {
  let kept = 0;
  while (kept < stem.length && stem[kept] === word[kept]) kept++;
  if (word.length - kept > MAX_CUT_BYTES || stem.length - kept > MAX_TAIL_BYTES) return IRREGULAR;
  let note = OWN_STEM | ((word.length - kept) << 3);
  for (let i = kept; i < stem.length; i++) note |= stem.charCodeAt(i) << (8 * (i - kept + 1));
  return note;
}

/** Returns where it ends. */
export function writeStem(word: Slice, note: number, { bytes }: Region, start: number): number {
  const source = word.region.bytes;
  let end = start;
  for (let at = word.start, last = word.end - ((note >> 3) & MAX_CUT_BYTES); at < last; at++) bytes[end++] = source[at];
  for (let tail = note >>> 8; tail !== 0; tail >>>= 8) bytes[end++] = tail;
  return end;
}
