/** Prints numbers of ordinary size by integer arithmetic, which is several times as quick as `toFixed`. */
import { productError } from "../../memory/double-digits.ts";
import { writeInt64 } from "../../memory/int64.ts";
import { Region } from "../../memory/region.ts";
import { textOf } from "../byte-strings.ts";

const ZERO = 0x30;
const POINT = 0x2e;
/** All the powers of ten that are exact. */
const TENS = Float64Array.from({ length: 23 }, (_, exponent) => Number(`1e${exponent}`));
/** Below this, a double can tell a half from its neighbours. */
const MAX_UNITS = 1e15;
/** Leaves room for the zeros before the digits, and for the point. */
const DIGITS_START = TENS.length + 2;

const scratch = Region.allocate(2 * DIGITS_START);

/** `value` in units of its last decimal, rounded as C does. NaN if that cannot be done exactly. */
function unitsOf(value: number, decimals: number): number {
  if (decimals < 0 || decimals >= TENS.length) return Number.NaN;
  const scaled = value * TENS[decimals];
  if (!(scaled < MAX_UNITS)) return Number.NaN;
  const below = Math.floor(scaled);
  const excess = scaled - below - 0.5 || productError(value, TENS[decimals], scaled);
  return excess > 0 || (excess === 0 && below % 2 === 1) ? below + 1 : below;
}

function print(units: number, decimals: number, keepsZeros: boolean): string {
  const { bytes } = scratch;
  let end = writeInt64(units, scratch, DIGITS_START);
  const point = end - decimals - 1;
  let start = DIGITS_START;
  while (start > point) bytes[--start] = ZERO;
  for (let at = start; at <= point; at++) bytes[at - 1] = bytes[at];
  bytes[point] = POINT;
  if (!keepsZeros) while (bytes[end - 1] === ZERO) end--;
  return textOf(scratch, start - 1, end - 1 === point ? point : end);
}

/** "%f" of a number that is not negative, unless it has too many digits. */
export function quickFixed(value: number, decimals: number): string | undefined {
  const units = unitsOf(value, decimals);
  return Number.isNaN(units) ? undefined : print(units, decimals, true);
}

/** "%g" of such a number, unless it has too many digits or needs an exponent. */
export function quickGeneral(value: number, precision: number): string | undefined {
  let decimals = precision + 3;
  if (value < 1e-4 || decimals >= TENS.length) return undefined;
  while (decimals >= 0 && value * TENS[decimals] >= TENS[precision]) decimals--;
  const units = unitsOf(value, decimals);
  return units < TENS[precision] ? print(units, decimals, false) : undefined;
}
