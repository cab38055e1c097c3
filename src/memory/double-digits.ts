/**
 * Finds the decimal digits with which Redis prints a double. They are those of Grisu2 (Loitsch, "Printing
 * floating-point numbers quickly and accurately with integers", 2010): the fewest that read back as the value,
 * and the nearest to it among those, but worked out in 64 bits. For about one double in a thousand that gives
 * other digits than JavaScript's, which are exact.
 *
 * So there are two ways. Floating-point arithmetic finds the exact answer, and gives up on a close call.
 * Bigints then repeat Grisu2's roundings.
 */

const MAX_DIGITS = 17;
const FRACTION_BITS = 52;
const EXPONENT_BIAS = 1023;

/** The quick way needs a power of ten that is exact and makes an integer of 15 digits. */
const QUICK_MIN = 1e-7;
const QUICK_LIMIT = 1e15;
const QUICK_MIN_BINARY_EXPONENT = -24;
/** Grisu2 errs by less than this share of the distance to the halfway point between two doubles. */
const GRISU_ERROR = 1 / 250;

/** `TENS[TENS_ZERO + n]` is the double nearest to 10^n. */
const TENS_ZERO = 8;
const TENS = Float64Array.from({ length: TENS_ZERO + 23 }, (_, index) => Number(`1e${index - TENS_ZERO}`));
const HALF_GAPS = Float64Array.from({ length: 80 }, (_, index) => 2 ** (index + QUICK_MIN_BINARY_EXPONENT - 53));

const bits = new DataView(new ArrayBuffer(8));

/** The number `d.dddddddddddddddd * 10^exponent`, whose first digit is not 0. */
export class Digits {
  /** The first nine digits. */
  high = 0;
  /** The other eight. */
  low = 0;
  exponent = 0;

  /** `value` is positive and finite. */
  find(value: number): void {
    if (!this.findQuickly(value)) this.findAsGrisu(value);
  }

  /** Like `find`, but always the exact answer. */
  findShortest(value: number): void {
    if (this.findQuickly(value)) return;
    const [mantissa, exponent] = value.toExponential().split("e");
    this.setDigits(mantissa.replace(".", ""));
    this.exponent = Number(exponent) | 0;
  }

  private setDigits(text: string): void {
    const padded = text.padEnd(MAX_DIGITS, "0");
    this.high = Number(padded.slice(0, 9)) | 0;
    this.low = Number(padded.slice(9, MAX_DIGITS)) | 0;
  }

  private findQuickly(value: number): boolean {
    if (value < QUICK_MIN || value >= QUICK_LIMIT) return false;
    bits.setFloat64(0, value, true);
    const binaryExponent = (bits.getInt32(4, true) >> 20) - EXPONENT_BIAS;
    // 1233 / 4096 is log10(2).
    let exponent = (binaryExponent * 1233) >> 12;
    if (value >= TENS[TENS_ZERO + exponent + 1]) exponent++;
    const scale = TENS[TENS_ZERO + 14 - exponent];
    const scaled = value * scale;
    const leading = Math.floor(scaled + 0.5);
    // In units of the last digit so far: how far the digits are from the value, and how far they may be.
    let miss = scaled - leading + productError(value, scale, scaled);
    let reach = HALF_GAPS[binaryExponent - QUICK_MIN_BINARY_EXPONENT] * scale;
    let trailing = 0;
    for (let unit = 10; Math.abs(miss) >= reach * (1 - GRISU_ERROR); unit = 1) {
      if (Math.abs(miss) <= reach * (1 + GRISU_ERROR) || isPowerOfTwo()) return false;
      const digit = Math.floor(miss * 10 + 0.5);
      miss = miss * 10 - digit;
      reach *= 10;
      trailing += (digit | 0) * unit;
      if (reach > 0.49 && 0.5 - Math.abs(miss) < reach * GRISU_ERROR) return false;
    }
    const high = Math.floor(leading / 1e6) | 0;
    const low = ((leading - high * 1e6) | 0) * 100 + trailing;
    this.high = low < 0 ? high - 1 : high;
    this.low = low < 0 ? low + 1e8 : low;
    this.exponent = exponent;
    return true;
  }

  private findAsGrisu(value: number): void {
    const { lower, middle, upper, fractionBits, decimalExponent } = scaledInterval(value);
    // With this many more places, the interval is sure to hold an integer.
    const places = Math.ceil((fractionBits - Math.log2(Number(upper - lower))) * Math.log10(2)) + 1;
    const magnifier = powerOfTen(Math.max(0, places));
    const shift = BigInt(fractionBits);
    // Candidates lie above `lowest`. Redis admits the lower bound itself only if it has no fraction.
    const lowest = ((lower * magnifier) >> shift) - (BigInt.asUintN(fractionBits, lower) === 0n ? 1n : 0n);
    const highest = (upper * magnifier) >> shift;
    // The largest power of ten with a multiple in the interval, and then the nearest such multiple.
    let unit = 1n;
    for (let next = 10n; highest - (highest % next) > lowest; next *= 10n) unit = next;
    const nearest = (((middle * magnifier * 2n) >> shift) + unit) / (unit * 2n);
    let chosen = nearest * unit;
    if (chosen > highest) chosen -= unit;
    else if (chosen <= lowest) chosen += unit;

    const text = chosen.toString();
    this.setDigits(text);
    this.exponent = (text.length - 1 - Math.max(0, places) - decimalExponent) | 0;
  }
}

/** Of the value in `bits`. The double below a power of two is nearer than the one above. */
function isPowerOfTwo(): boolean {
  return bits.getInt32(0, true) === 0 && bits.getInt32(4, true) << 12 === 0;
}

/** The upper 26 bits of a double's mantissa. */
function upperHalf(value: number): number {
  const spread = value * (2 ** 27 + 1);
  return spread - (spread - value);
}

/** Exactly what was lost when `a * b` was rounded to `product` (Dekker, 1971). */
export function productError(a: number, b: number, product: number): number {
  const aHigh = upperHalf(a);
  const bHigh = upperHalf(b);
  const aLow = a - aHigh;
  const bLow = b - bHigh;
  return aHigh * bHigh - product + aHigh * bLow + aLow * bHigh + aLow * bLow;
}

const bigTens: bigint[] = [];

function powerOfTen(exponent: number): bigint {
  bigTens[exponent] ??= 10n ** BigInt(exponent);
  return bigTens[exponent];
}

function binaryExponentOfTen(decimalExponent: number): number {
  return Math.floor(decimalExponent * Math.log2(10)) - 63;
}

const roundedTens = new Map<number, bigint>();

/** The top 64 bits of a power of ten, rounded. */
function mantissaOfTen(exponent: number): bigint {
  let mantissa = roundedTens.get(exponent);
  if (mantissa === undefined) {
    const shift = BigInt(1 - binaryExponentOfTen(exponent));
    const doubled = exponent < 0 ? (1n << shift) / powerOfTen(-exponent) : powerOfTen(exponent) << shift;
    mantissa = (doubled + 1n) >> 1n;
    roundedTens.set(exponent, mantissa);
  }
  return mantissa;
}

/**
 * The value and the bounds within which a number surely reads back as it, each times `10^decimalExponent`, as
 * 64-bit integers with `fractionBits` after the point.
 */
function scaledInterval(value: number) {
  bits.setFloat64(0, value, true);
  const biased = bits.getInt32(4, true) >> 20;
  const fraction = BigInt.asUintN(FRACTION_BITS, bits.getBigUint64(0, true));
  const mantissa = biased > 0 ? fraction | (1n << 52n) : fraction;
  const spareBits = biased > 0 ? 11 : 64 - mantissa.toString(2).length;
  const exponent = Math.max(biased, 1) - EXPONENT_BIAS - FRACTION_BITS - spareBits;
  const normal = mantissa << BigInt(spareBits);
  const halfGap = 1n << BigInt(spareBits - 1);

  // Redis has every eighth power of ten at hand, and takes the first that leaves at most 60 bits of fraction.
  const fractionBitsAt = (decimalExponent: number): number => -(exponent + binaryExponentOfTen(decimalExponent) + 64);
  let decimalExponent = 8 * Math.floor(((-exponent - 64) * Math.log10(2)) / 8) - 4;
  while (fractionBitsAt(decimalExponent) > 60) decimalExponent += 8;
  const ten = mantissaOfTen(decimalExponent);
  const scale = (number: bigint): bigint => (number * ten + (1n << 63n)) >> 64n;
  return {
    lower: scale(normal - (fraction === 0n ? halfGap >> 1n : halfGap)) + 1n,
    middle: scale(normal),
    upper: scale(normal + halfGap) - 1n,
    fractionBits: fractionBitsAt(decimalExponent),
    decimalExponent,
  };
}
