import { writeText } from "./bytes.ts";
import { Digits } from "./double-digits.ts";
import { writeInt64 } from "./int64.ts";
import type { Region } from "./region.ts";

/** The room that `writeDouble` needs. The text is at most 25 bytes, but what follows it may be overwritten. */
export const DOUBLE_ROOM_BYTES = 32;

/** Up to here, Redis prints every digit of a whole number. */
const MAX_WHOLE = 2 ** 62;
const ZERO = 0x30;
const POINT = 0x2e;
const MINUS = 0x2d;
const FOUR_ZEROS = 0x30303030;

/** The four characters of each number below 10,000, as a little-endian word. */
const QUADS = tabulateQuads();

function tabulateQuads(): Int32Array {
  const pairs = Int32Array.from({ length: 100 }, (_, n) => (n / 10) | ((n % 10) << 8));
  const quads = new Int32Array(10_000);
  for (let high = 0, n = 0; high < 100; high++) {
    for (let low = 0; low < 100; low++) quads[n++] = FOUR_ZEROS | pairs[high] | (pairs[low] << 16);
  }
  return quads;
}

const digits = new Digits();

/** Writes a double as Redis 7.4 prints it, and returns the offset after it. */
export function writeDouble(value: number, target: Region, start: number): number {
  const { view } = target;
  let at = start;
  if (value < 0 || Object.is(value, -0)) view.setUint8(at++, MINUS);
  const magnitude = Math.abs(value);
  if (magnitude < 1e8 && (magnitude | 0) === magnitude) return writeSmallWhole(magnitude | 0, view, at);
  if (magnitude <= MAX_WHOLE && Math.floor(magnitude) === magnitude) {
    return writeInt64(Number.isSafeInteger(magnitude) ? magnitude : BigInt(magnitude), target, at);
  }
  if (!Number.isFinite(magnitude)) return writeText(Number.isNaN(magnitude) ? "nan" : "inf", target, at);
  digits.find(magnitude);
  return writeNotation(target, at);
}

function writeSmallWhole(value: number, view: DataView, at: number): number {
  const upper = (value / 10_000) | 0;
  const first = upper > 0 ? upper : value;
  const length = first < 100 ? (first < 10 ? 1 : 2) : first < 1000 ? 3 : 4;
  view.setInt32(at, QUADS[first] >> (32 - 8 * length), true);
  if (upper === 0) return at + length;
  view.setInt32(at + length, QUADS[value - upper * 10_000], true);
  return at + length + 4;
}

/** Lays out `digits`, with an exponent or without. */
function writeNotation(target: Region, at: number): number {
  const { view } = target;
  const { exponent } = digits;
  if (exponent < 0) {
    if (exponent < -3 && exponent - (writeDigits(digits, view, at) - 1) <= -7) return writeScientific(target, at);
    view.setInt32(at, FOUR_ZEROS, true);
    view.setInt32(at + 4, FOUR_ZEROS, true);
    view.setUint8(at + 1, POINT);
    return at + 1 - exponent + writeDigits(digits, view, at + 1 - exponent);
  }
  // The digits go one place too far, and those before the point then move back.
  const count = writeDigits(digits, view, at + 1);
  const places = count - 1 - exponent;
  if (places < -7 || (places >= 7 && exponent >= 4)) return writeScientific(target, at);
  for (let i = 0; i <= exponent; i++) view.setUint8(at + i, i < count ? view.getUint8(at + i + 1) : ZERO);
  if (places <= 0) return at + exponent + 1;
  view.setUint8(at + exponent + 1, POINT);
  return at + count + 1;
}

function writeScientific(target: Region, at: number): number {
  const { view } = target;
  const { exponent } = digits;
  const count = writeDigits(digits, view, at + 1);
  view.setUint8(at, view.getUint8(at + 1));
  view.setUint8(at + 1, POINT);
  const end = writeText(exponent < 0 ? "e-" : "e+", target, count > 1 ? at + count + 1 : at + 1);
  return writeSmallWhole(Math.abs(exponent), view, end);
}

/** Writes the digits, and returns how many there are without the zeros at their end. */
export function writeDigits({ high, low }: Digits, view: DataView, at: number): number {
  const first = (high / 100_000_000) | 0;
  view.setUint8(at, ZERO + first);
  const middleCount = writeEight(high - first * 100_000_000, view, at + 1);
  return low === 0 ? 1 + middleCount : 9 + writeEight(low, view, at + 9);
}

function writeEight(value: number, view: DataView, at: number): number {
  const upper = (value / 10_000) | 0;
  const left = QUADS[upper];
  const right = QUADS[value - upper * 10_000];
  view.setInt32(at, left, true);
  view.setInt32(at + 4, right, true);
  return right === FOUR_ZEROS ? 4 - zerosAtEnd(left) : 8 - zerosAtEnd(right);
}

function zerosAtEnd(quad: number): number {
  return Math.clz32(quad ^ FOUR_ZEROS) >> 3;
}
