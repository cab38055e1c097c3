/** Numbers as text and as integers, the way that Lua gets them from C. */
import { parseHexFloat } from "../../memory/double.ts";
import { quickFixed, quickGeneral } from "./fixed-point.ts";
import { beforeZeroByte, type Value } from "./values.ts";

const NUMERAL =
  /[+-]?(?:(0x(?:[\da-f]+\.?[\da-f]*|\.[\da-f]+)(?:p[+-]?\d+)?)|(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|(inf(?:inity)?)|(nan))/iy;
const BLANK = /^[ \t-\r]*$/;
const MINUS = 0x2d;
const POINT = 0x2e;
const ZERO = 0x30;
const LETTER_E = 0x65;
const LETTER_X = 0x78;
const EXACT_DIGITS = 15;
/** What JavaScript's `toFixed` and `toExponential` can do. */
const MAX_NATIVE_DIGITS = 100;
export const DEFAULT_PRECISION = 14;

type Scanned = { value: number; end: number };

/** The longest number that starts at `start`, as `strtod` reads it, and where it ends. */
export function scanNumber(text: string, start: number): Scanned | undefined {
  const first = text.length > start && text.charCodeAt(start) === MINUS ? start + 1 : start;
  let digits = 0;
  let scale = 0;
  let end = first;
  for (; end < text.length; end++) {
    const code = text.charCodeAt(end);
    if (code >= ZERO && code <= ZERO + 9) {
      digits = digits * 10 + (code - ZERO);
      scale *= 10;
    } else if (code === POINT && scale === 0 && end > first) scale = 1;
    else if ((code | 0x20) === LETTER_E || (code | 0x20) === LETTER_X) return scanUncommon(text, start);
    else break;
  }
  if (end === first) return scanUncommon(text, start);
  if (end - first > EXACT_DIGITS) return { value: Number(text.slice(start, end)), end };
  // Both operands are exact, so their quotient is rounded correctly.
  const magnitude = scale === 0 ? digits : digits / scale;
  return { value: first > start ? -magnitude : magnitude, end };
}

function scanUncommon(text: string, start: number): Scanned | undefined {
  NUMERAL.lastIndex = start;
  const match = NUMERAL.exec(text);
  if (match === null) return undefined;
  const [numeral, hexadecimal, infinity] = match;
  const end = start + numeral.length;
  if (infinity !== undefined) return { value: numeral.startsWith("-") ? -Infinity : Infinity, end };
  const hex = hexadecimal === undefined ? undefined : parseHexFloat(numeral);
  return { value: hex === undefined ? Number(numeral) : Number(hex.mantissa) * 2 ** hex.exponent, end };
}

export function parseNumber(text: string): number | undefined {
  const number = scanNumber(text, 0);
  return number?.end === text.length ? number.value : parsePadded(text);
}

function parsePadded(whole: string): number | undefined {
  const text = beforeZeroByte(whole);
  const start = text.search(/[^ \t-\r]/);
  const number = start < 0 ? undefined : scanNumber(text, start);
  return number !== undefined && (number.end === text.length || BLANK.test(text.slice(number.end)))
    ? number.value
    : undefined;
}

/** A number, or a string that spells one. */
export function toNumber(value: Value): number | undefined {
  if (typeof value === "number") return value;
  return typeof value === "string" ? parseNumber(value) : undefined;
}

/** A string, or a number as one. */
export function toText(value: Value): string | undefined {
  if (typeof value === "string") return value;
  return typeof value === "number" ? formatNumber(value) : undefined;
}

/** C's cast to a 64-bit integer on x86, where whatever does not fit becomes the least one. */
export function toLong(value: number): number {
  return Math.abs(value) < 2 ** 63 ? Math.trunc(value) + 0 : -(2 ** 63);
}

/** A whole number whose lowest 64 bits are those of C's cast to an unsigned integer on x86. */
export function toUnsignedLong(value: number): number {
  if (value >= 2 ** 64) return 0;
  return value >= 2 ** 63 ? value : toLong(value);
}

export function isNegative(value: number): boolean {
  // JavaScript hides the sign of a NaN. On x86, those that arithmetic makes are negative.
  return value < 0 || Object.is(value, -0) || Number.isNaN(value);
}

/** C's "%.14g", or another precision. */
export function formatNumber(value: number, precision = DEFAULT_PRECISION): string {
  const magnitude = Math.abs(value);
  const isPlainInteger = Number.isInteger(value) && magnitude < 1e14 && !Object.is(value, -0);
  if (isPlainInteger && precision === DEFAULT_PRECISION) return `${value}`;
  return (isNegative(value) ? "-" : "") + (nonFiniteName(value) ?? formatGeneral(magnitude, precision, false));
}

export function nonFiniteName(value: number): string | undefined {
  if (Number.isFinite(value)) return undefined;
  return Number.isNaN(value) ? "nan" : "inf";
}

/** "%g" of a finite number that is not negative, as are the arguments below. */
export function formatGeneral(value: number, precision: number, keepsZeros: boolean): string {
  const quick = keepsZeros ? undefined : quickGeneral(value, precision);
  if (quick !== undefined) return quick;
  const scientific = formatScientific(value, precision - 1);
  const exponent = exponentOf(scientific);
  const text = exponent < -4 || exponent >= precision ? scientific : formatFixed(value, precision - 1 - exponent);
  return keepsZeros || !text.includes(".") ? text : text.replace(/\.?0*(?=e|$)/, "");
}

/** "%e". */
export function formatScientific(value: number, decimals: number): string {
  let text = value.toExponential(decimals);
  if (isHalfway(value, decimals - exponentOf(text))) {
    const exact = value.toExponential(decimals + 1);
    text = roundedDownIfEven(exact.slice(0, exact.indexOf("e")))?.concat(exact.slice(exact.indexOf("e"))) ?? text;
  }
  return text.replace(/(?<=e[+-])(?=\d$)/, "0");
}

/** "%f". */
export function formatFixed(value: number, decimals: number): string {
  const quick = quickFixed(value, decimals);
  if (quick !== undefined) return quick;
  const shown = Math.min(decimals, MAX_NATIVE_DIGITS - 1);
  if (value >= 1e21) return BigInt(value) + (0).toFixed(shown).slice(1);
  return (isHalfway(value, shown) && roundedDownIfEven(value.toFixed(shown + 1))) || value.toFixed(shown);
}

function exponentOf(scientific: string): number {
  return Number(scientific.slice(scientific.indexOf("e") + 1));
}

/** Whether rounding to so many decimals is a tie, which JavaScript settles upwards and C towards the even digit. */
function isHalfway(value: number, decimals: number): boolean {
  if (decimals >= 0) return (value * 2 ** (decimals + 1)) % 2 === 1;
  return Number.isInteger(value) && BigInt(value) % 10n ** BigInt(-decimals) === 5n * 10n ** BigInt(-decimals - 1);
}

function roundedDownIfEven(endingInFive: string): string | undefined {
  const kept = endingInFive.replace(/\.?5$/, "");
  return Number(kept.at(-1)) % 2 === 0 ? kept : undefined;
}
