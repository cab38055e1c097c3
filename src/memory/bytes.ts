import { Region } from "./region.ts";

/** Below this, a loop beats the fixed cost of a call into Node (about 90 ns). */
const NATIVE_MIN_BYTES = 320;
/** The same for `copyWithin`, which is part of V8 and cheaper to call. */
const NATIVE_MOVE_MIN_BYTES = 128;
/** From this length on, two native copies beat a loop. */
const DETOUR_MIN_BYTES = 640;

/** Scratch space of one move. */
const detour = Region.allocate(16 * 1024);

/** Copies `[start, end)` of `source` to `at` in `target`. For ranges that overlap, see `moveBytes`. */
export function copyBytes(source: Region, start: number, end: number, target: Region, at: number): void {
  const length = end - start;
  if (length < 8) copyShort(source.view, start, length, target.view, at);
  else if (length < NATIVE_MIN_BYTES) copyWords(source.view, start, length, target.view, at);
  else copyLong(source, start, length, target, at);
}

function copyShort(from: DataView, start: number, length: number, to: DataView, at: number): void {
  for (let i = 0; i < length; i++) to.setUint8(at + i, from.getUint8(start + i));
}

/** Eight bytes a step. The last step may overlap the one before, which spares a loop over the odd bytes. */
function copyWords(from: DataView, start: number, length: number, to: DataView, at: number): void {
  const last = length - 8;
  copyEight(from, start + last, to, at + last);
  for (let i = 0; i < last; i += 8) copyEight(from, start + i, to, at + i);
}

/** A double is the widest thing that V8 moves without a box. Only a NaN might not keep its bits. */
export function copyEight(from: DataView, start: number, to: DataView, at: number): void {
  const word = from.getFloat64(start, true);
  if (!Number.isNaN(word)) return to.setFloat64(at, word, true);
  const high = from.getInt32(start + 4, true);
  to.setInt32(at, from.getInt32(start, true), true);
  to.setInt32(at + 4, high, true);
}

function copyLong(source: Region, start: number, length: number, target: Region, at: number): void {
  // On shared memory, `copy` and `set` go byte by byte unless both offsets are aligned alike.
  target.bytes.fill(new Uint8Array(source.buffer, source.byteOffset + start, length), at, at + length);
}

/** Moves `[start, end)` to `at` within one region. The two ranges may overlap. */
export function moveBytes(region: Region, start: number, end: number, at: number): void {
  if (at === start || start >= end) return;
  const length = end - start;
  if (length < 8 || (length >= NATIVE_MOVE_MIN_BYTES && !isSlowToMove(region, at - start))) {
    region.bytes.copyWithin(at, start, end);
  } else if (length < DETOUR_MIN_BYTES) moveWords(region.view, start, length, at);
  else moveByDetour(region, start, end, at);
}

/** Starts at the end that would otherwise be overwritten. The word at the other end is read first and written last. */
function moveWords(view: DataView, start: number, length: number, at: number): void {
  const last = length - 8;
  const edge = at < start ? last : 0;
  const low = view.getInt32(start + edge, true);
  const high = view.getInt32(start + edge + 4, true);
  if (at < start) for (let i = 0; i < last; i += 8) copyEight(view, start + i, view, at + i);
  else for (let i = last; i > 0; i -= 8) copyEight(view, start + i, view, at + i);
  view.setInt32(at + edge, low, true);
  view.setInt32(at + edge + 4, high, true);
}

/** Within shared memory, `copyWithin` goes byte by byte unless the distance is whole words. */
function isSlowToMove(region: Region, distance: number): boolean {
  return (distance & 7) !== 0 && region.buffer instanceof SharedArrayBuffer;
}

/** In pieces, starting with the one that the others would overwrite. */
function moveByDetour(region: Region, start: number, end: number, at: number): void {
  for (let left = end - start; left > 0; left -= detour.length) {
    const length = Math.min(left, detour.length);
    const from = at < start ? end - left : start + left - length;
    copyLong(region, from, length, detour, 0);
    region.bytes.fill(detour.bytes, from + at - start, from + at - start + length);
  }
}

export function equalBytes(a: Region, aStart: number, b: Region, bStart: number, length: number): boolean {
  if (length < 4 || length >= NATIVE_MIN_BYTES) {
    return compareBytes(a, aStart, aStart + length, b, bStart, bStart + length) === 0;
  }
  const left = a.view;
  const right = b.view;
  const last = length - 4;
  // Keys tend to share a prefix, so their ends tell them apart soonest.
  if (left.getInt32(aStart + last, true) !== right.getInt32(bStart + last, true)) return false;
  for (let i = 0; i < last; i += 4) {
    if (left.getInt32(aStart + i, true) !== right.getInt32(bStart + i, true)) return false;
  }
  return true;
}

/** Orders two ranges as unsigned bytes, a prefix first. Only the sign of the result has a meaning. */
export function compareBytes(a: Region, aStart: number, aEnd: number, b: Region, bStart: number, bEnd: number): number {
  const shared = Math.min(aEnd - aStart, bEnd - bStart);
  if (shared >= NATIVE_MIN_BYTES) return a.bytes.compare(b.bytes, bStart, bEnd, aStart, aEnd);
  let i = 0;
  while (i + 4 <= shared && a.view.getInt32(aStart + i, true) === b.view.getInt32(bStart + i, true)) i += 4;
  for (; i < shared; i++) {
    const difference = a.bytes[aStart + i] - b.bytes[bStart + i];
    if (difference !== 0) return difference;
  }
  return aEnd - aStart - (bEnd - bStart);
}

/** V8 has many kinds of string. Where `text.charCodeAt` has met more than four, it looks the method up each time. */
export function byteOfText(text: string, index: number): number {
  return String.prototype.charCodeAt.call(text, index);
}

/** Writes a byte string (see `Slice.toString`) and returns the offset after it. */
export function writeText(text: string, target: Region, at: number): number {
  const { length } = text;
  if (length > 32) return at + target.bytes.write(text, at, length, "latin1");
  const { bytes } = target;
  for (let i = 0; i < length; i++) bytes[at + i] = byteOfText(text, i);
  return at + length;
}

/** The byte string that holds the UTF-8 form of `text`. */
export function encodeUtf8(text: string): string {
  return Buffer.from(text).toString("latin1");
}

export function decodeUtf8(byteString: string): string {
  return Buffer.from(byteString, "latin1").toString();
}
