import { Digits, type Region, writeDigits, writeInt64 } from "../../../module-api/index.ts";
import { LOWER_E, MINUS, POINT, ZERO } from "./characters.ts";

/** The room that `writeDouble` needs. The text is at most 24 bytes, but what follows it may be overwritten. */
export const DOUBLE_ROOM_BYTES = 32;

const MIN_PLAIN_EXPONENT = -5;
const MAX_PLAIN_EXPONENT = 15;
const FOUR_ZEROS = 0x30303030;

const digits = new Digits();

/**
 * Writes a finite double as RedisJSON does: with the fewest digits that read back as it, and always with a point or
 * an exponent, as in `1.0`, `0.00001` and `1e16`. Returns the offset after it.
 */
export function writeDouble(value: number, target: Region, start: number): number {
  const { view } = target;
  let at = start;
  if (value < 0 || Object.is(value, -0)) view.setUint8(at++, MINUS);
  if (value === 0) {
    view.setInt32(at, FOUR_ZEROS, true);
    view.setUint8(at + 1, POINT);
    return at + 3;
  }
  digits.findShortest(Math.abs(value));
  const { exponent } = digits;
  if (exponent < 0 && exponent >= MIN_PLAIN_EXPONENT) {
    view.setInt32(at, FOUR_ZEROS, true);
    view.setInt32(at + 4, FOUR_ZEROS, true);
    view.setUint8(at + 1, POINT);
    return at + 1 - exponent + writeDigits(digits, view, at + 1 - exponent);
  }
  // The digits go one place too far, and those before the point then move back.
  const count = writeDigits(digits, view, at + 1);
  const isPlain = exponent >= 0 && exponent <= MAX_PLAIN_EXPONENT;
  const wholeCount = isPlain ? exponent + 1 : 1;
  for (let i = 0; i < wholeCount; i++) view.setUint8(at + i, i < count ? view.getUint8(at + i + 1) : ZERO);
  view.setUint8(at + wholeCount, POINT);
  if (isPlain) {
    if (count > wholeCount) return at + count + 1;
    view.setUint8(at + wholeCount + 1, ZERO);
    return at + wholeCount + 2;
  }
  const end = count > 1 ? at + count + 1 : at + 1;
  view.setUint8(end, LOWER_E);
  return writeInt64(exponent, target, end + 1);
}
