/**
 * A Layer is one plain Bloom filter. An item has two 64-bit hashes, a and b, and its bits are those at
 * (a + i * b) mod 2^64 mod the number of bits, for each i below `hashCount`. Bit n is bit n % 8 of byte n / 8.
 */
import { type Block, MAX_BLOCK_BYTES, type Word64 } from "../../../module-api/index.ts";
import { isIntegerIn } from "../blocks.ts";

/** Both are cut short as in RedisBloom, which refuses a layer whose numbers do not follow from them. */
// biome-ignore lint/suspicious/noApproximativeNumericConstant: the format prescribes these digits.
const LN2 = 0.693147180559945;
const LN2_SQUARED = 0.480453013918201;

/** The smallest double is 2^-1074, so no error rate needs more hashes, or can be halved more often. */
export const MAX_HALVINGS = 1075;
/** Keeps the sum over all layers exact. */
const MAX_CAPACITY = 2 ** 42;

export interface Shape {
  readonly capacity: number;
  readonly errorRate: number;
  readonly bitsPerItem: number;
  readonly hashCount: number;
  readonly bitCount: number;
  /** Early versions of RedisBloom used 2^exponent of the bits. 0 if all are used. */
  readonly exponent: number;
}

export function shapeFor(capacity: number, errorRate: number, isPowerOfTwo: boolean): Shape {
  const bitsPerItem = -Math.log(errorRate) / LN2_SQUARED;
  const needed = capacity * bitsPerItem;
  const exponent = isPowerOfTwo ? Math.floor(Math.log2(needed)) + 1 : 0;
  const usable = isPowerOfTwo ? 2 ** exponent : Math.max(1, Math.floor(needed));
  return {
    capacity: isPowerOfTwo ? capacity + Math.floor(Math.floor(usable - needed) / bitsPerItem) : capacity,
    errorRate,
    hashCount: Math.ceil(LN2 * bitsPerItem),
    bitsPerItem,
    bitCount: Math.ceil(usable / 64) * 64,
    exponent,
  };
}

export function isSound({ capacity, errorRate, bitsPerItem, hashCount, bitCount, exponent }: Shape): boolean {
  return (
    isIntegerIn(capacity, 1, MAX_CAPACITY) &&
    errorRate > 0 &&
    errorRate < 1 &&
    isIntegerIn(hashCount, 1, MAX_HALVINGS) &&
    hashCount === Math.ceil(LN2 * bitsPerItem) &&
    isIntegerIn(bitCount / 8, 1, MAX_BLOCK_BYTES) &&
    isIntegerIn(exponent, 0, Math.log2(bitCount))
  );
}

export class Layer {
  readonly shape: Shape;
  readonly bits: Block;
  /** The items that changed it. At most its capacity. */
  count: number;
  private readonly usedBytes: number;
  private readonly bitMask: number;
  private readonly reciprocal: number;

  constructor(shape: Shape, bits: Block, count: number) {
    const usedBits = shape.exponent > 0 ? 2 ** shape.exponent : shape.bitCount;
    this.shape = shape;
    this.bits = bits;
    this.count = count;
    this.usedBytes = Math.ceil(usedBits / 8) | 0;
    this.bitMask = (Math.min(usedBits, 8) - 1) | 0;
    this.reciprocal = 1 / this.usedBytes;
  }

  /** Whether all the item's bits are set. With `sets`, it sets them first. */
  probe(first: Word64, step: Word64, sets: boolean): boolean {
    const { region, start } = this.bits;
    const { view } = region;
    let { high, low } = first;
    for (let left = this.shape.hashCount; left > 0; left--) {
      const at = start + this.byteOf(high, low);
      const bit = 1 << (low & this.bitMask);
      if (sets) view.setUint8(at, view.getUint8(at) | bit);
      else if ((view.getUint8(at) & bit) === 0) return false;
      const sum = (low + step.low) | 0;
      const carry = ((low & step.low) | ((low | step.low) & ~sum)) >>> 31;
      high = (high + step.high + carry) | 0;
      low = sum;
    }
    return true;
  }

  /**
   * A 64-bit position, without its last three bits, modulo `usedBytes`. Doubles give the quotient nearly. What it
   * leaves over is then within about 2^10 of the right range, so 32-bit arithmetic gives that exactly.
   */
  private byteOf(high: number, low: number): number {
    const { usedBytes } = this;
    const quotient = ((high >>> 0) * 2 ** 29 + (low >>> 3)) * this.reciprocal;
    const rest = (((high << 29) | (low >>> 3)) - Math.imul(quotient, usedBytes)) | 0;
    return rest >= 0 && rest < usedBytes ? rest : ((((rest % usedBytes) | 0) + usedBytes) | 0) % usedBytes;
  }
}
