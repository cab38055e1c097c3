import { byteOfText, compareBytes, copyBytes, equalBytes, writeText } from "./bytes.ts";
import { EMPTY_REGION, Region } from "./region.ts";

const NO_GUESS = 2 ** 29;

/**
 * Borrowed bytes: `[start, end)` of a region. A slice owns nothing. One over an argument is good
 * until its command returns, and one over stored data until that data is next written. To keep the
 * bytes longer, `copy()` them or take `toString()`.
 */
export class Slice {
  region: Region;
  start: number;
  end: number;
  /** Where `Hasher` remembers its result; 0 until then. So a slice shared by instances is never a key. */
  hash = 0;
  /** Where `slotOf` remembers its result; -1 until then. */
  slot = -1;
  /** Its place among the keys that `HashTable.prefetch` last saw. A wrong one only costs a comparison. */
  guess = NO_GUESS;

  constructor(region: Region = EMPTY_REGION, start = 0, end: number = region.length) {
    this.region = region;
    this.start = start;
    this.end = end;
  }

  /** New memory with arbitrary contents. Small slices share a region, as Node's small buffers do. */
  static allocate(length: number): Slice {
    if (length > SHARED_BYTES / 4) return new Slice(Region.allocate(length));
    if (length > unclaimed.length) unclaimed.set(Region.allocate(SHARED_BYTES), 0, SHARED_BYTES);
    unclaimed.start += length;
    return new Slice(unclaimed.region, unclaimed.start - length, unclaimed.start);
  }

  /** A slice over `bytes`, or over a new copy of a byte string. */
  static from(bytes: Uint8Array | string): Slice {
    if (typeof bytes !== "string") return new Slice(Region.over(bytes));
    const slice = Slice.allocate(bytes.length);
    writeText(bytes, slice.region, slice.start);
    return slice;
  }

  get length(): number {
    return this.end - this.start;
  }

  /** Points this slice at other bytes, so that a loop needs only one. */
  set(region: Region, start: number, end: number): this {
    this.region = region;
    this.start = start;
    this.end = end;
    this.hash = 0;
    this.slot = -1;
    return this;
  }

  byteAt(index: number): number {
    return this.region.bytes[this.start + index];
  }

  /** The part from index `from` up to, but not including, `to`. */
  part(from: number, to: number = this.length): Slice {
    return new Slice(this.region, this.start + from, this.start + to);
  }

  equals(other: Slice): boolean {
    const { length } = this;
    return length === other.length && equalBytes(this.region, this.start, other.region, other.start, length);
  }

  equalsText(byteString: string): boolean {
    const { length } = this;
    if (length !== byteString.length) return false;
    for (let i = 0; i < length; i++) if (this.byteAt(i) !== byteOfText(byteString, i)) return false;
    return true;
  }

  compare(other: Slice): number {
    return compareBytes(this.region, this.start, this.end, other.region, other.start, other.end);
  }

  /** Whether these bytes spell `keyword`, which is given in upper case, in any letter case. */
  is(keyword: string): boolean {
    if (this.length !== keyword.length) return false;
    for (let i = 0; i < keyword.length; i++) {
      if (upperCase(this.byteAt(i)) !== keyword.charCodeAt(i)) return false;
    }
    return true;
  }

  /** Returns the offset after the copy. */
  copyTo(target: Region, at: number): number {
    copyBytes(this.region, this.start, this.end, target, at);
    return at + this.length;
  }

  /** The same bytes in memory of their own. */
  copy(): Slice {
    const copy = Slice.allocate(this.length);
    this.copyTo(copy.region, copy.start);
    return copy;
  }

  /** A view of the same memory, for Node's APIs. */
  toBuffer(): Buffer {
    return this.region.bytes.subarray(this.start, this.end);
  }

  /** A byte string: one character for each byte, so that any bytes survive the round trip. */
  toString(): string {
    return this.region.bytes.toString("latin1", this.start, this.end);
  }
}

const SHARED_BYTES = 8192;
const unclaimed = new Slice();

export function upperCase(byte: number): number {
  return byte >= 0x61 && byte <= 0x7a ? byte - 0x20 : byte;
}
