/** How one number of a vector is stored. All types are little-endian. */
export interface ElementType {
  readonly bytes: number;
  read(view: DataView, at: number): number;
  /** Rounds to the nearest value. What is too large becomes infinite. */
  write(view: DataView, at: number, value: number): void;
}

class Float32 implements ElementType {
  readonly bytes = 4;

  read(view: DataView, at: number): number {
    return view.getFloat32(at, true);
  }

  write(view: DataView, at: number, value: number): void {
    view.setFloat32(at, value, true);
  }
}

class Float64 implements ElementType {
  readonly bytes = 8;

  read(view: DataView, at: number): number {
    return view.getFloat64(at, true);
  }

  write(view: DataView, at: number, value: number): void {
    view.setFloat64(at, value, true);
  }
}

const SIGN_BIT = 0x8000;

/** A float of 16 bits: a sign, an exponent and `fractionBits`. Node has no such type, so a table gives the values. */
class Half implements ElementType {
  readonly bytes = 2;
  private readonly values = new Float32Array(2 * SIGN_BIT);
  private readonly fractionBits: number;
  private readonly minExponent: number;
  private readonly infinityBits: number;

  constructor(fractionBits: number) {
    this.fractionBits = fractionBits;
    this.minExponent = 2 - 2 ** (14 - fractionBits);
    this.infinityBits = SIGN_BIT - 2 ** fractionBits;
    this.values.fill(NaN);
    for (let bits = 0; bits <= this.infinityBits; bits++) {
      const steps = Math.max((bits >> fractionBits) - 1, 0);
      const units = bits - (steps << fractionBits);
      const value = bits === this.infinityBits ? Infinity : units * 2 ** (this.minExponent + steps - fractionBits);
      this.values[bits] = value;
      this.values[bits | SIGN_BIT] = -value;
    }
  }

  read(view: DataView, at: number): number {
    return this.values[view.getUint16(at, true)];
  }

  write(view: DataView, at: number, value: number): void {
    const { fractionBits, minExponent, infinityBits } = this;
    const exponent = Math.max(Math.floor(Math.log2(Math.abs(value))), minExponent);
    const units = roundToEven(Math.abs(value) / 2 ** (exponent - fractionBits));
    const bits = Number.isFinite(value) ? (exponent - minExponent) * 2 ** fractionBits + units : infinityBits;
    view.setUint16(at, Math.min(bits, infinityBits) | (value < 0 ? SIGN_BIT : 0), true);
  }
}

function roundToEven(value: number): number {
  return value % 1 === 0.5 ? 2 * Math.round(value / 2) : Math.round(value);
}

function lazily(make: () => ElementType): () => ElementType {
  let type: ElementType | undefined;
  return () => (type ??= make());
}

export const ELEMENT_TYPES = {
  FLOAT32: lazily(() => new Float32()),
  FLOAT64: lazily(() => new Float64()),
  FLOAT16: lazily(() => new Half(10)),
  BFLOAT16: lazily(() => new Half(7)),
};

export type ElementTypeName = keyof typeof ELEMENT_TYPES;
