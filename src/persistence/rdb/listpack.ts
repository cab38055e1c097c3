/**
 * A listpack is how Redis 5 and later store a stream's nodes, and Redis 7 its other small collections.
 *
 *   listpack  | bytes: u32 | count: u16 | item | item | ... | 0xff |                          little-endian
 *   item      | head | text | the length of those two, 7 bits a byte, to be read backwards |
 *   head      0 + 7-bit integer;  10 + 6-bit length;  110 + 13-bit integer;  1110 + 12-bit length;
 *             0xf0 | length: u32;  0xf1 to 0xf4 | integer of 2, 3, 4 or 8 bytes
 */
import { copyBytes } from "../../memory/bytes.ts";
import type { Int64 } from "../../memory/int64.ts";
import { Region } from "../../memory/region.ts";
import { Slice } from "../../memory/slice.ts";
import { END_MARK, Items } from "./items.ts";

const HEADER_BYTES = 6;
/** Enough for a node of Redis's default size. */
const FIRST_BYTES = 4096;
const MANY = 0xffff;
const SHORT_TEXT = 0x80;
const INTEGER_13 = 0xc0;
const MEDIUM_TEXT = 0xe0;
const LONG_TEXT = 0xf0;
/** Of the integers whose heads follow LONG_TEXT. */
const WIDTHS = [2, 3, 4, 8];
/** The most that an item takes besides its text, with the end mark after it. */
const MAX_OVERHEAD_BYTES = 11;

/** The limits are Redis's, which are one short from the second on. */
function trailerBytes(length: number): number {
  if (length < 2 ** 14 - 1) return length < 2 ** 7 ? 1 : 2;
  return length < 2 ** 21 - 1 ? 3 : length < 2 ** 28 - 1 ? 4 : 5;
}

function trailerByte(length: number, index: number, count: number): number {
  return ((length >>> (7 * (count - 1 - index))) & 0x7f) | (index === 0 ? 0 : 0x80);
}

export class ListpackItems extends Items {
  constructor(bytes: Slice) {
    super("listpack", bytes);
    const header = this.skip(HEADER_BYTES);
    this.require(this.view.getUint32(header, true) === bytes.length);
    const count = this.view.getUint16(header + 4, true);
    if (count !== MANY) this.declaredCount = count;
    this.takeEndMark();
  }

  protected advance(): void {
    const start = this.at;
    const head = this.byte();
    if (head < SHORT_TEXT) this.value = head;
    else if (head < INTEGER_13) this.takeText(head & 0x3f);
    else if (head < MEDIUM_TEXT) this.value = (((head << 8) | this.byte()) << 19) >> 19;
    else if (head < LONG_TEXT) this.takeText(((head & 0xf) << 8) | this.byte());
    else if (head === LONG_TEXT) this.takeText(this.view.getUint32(this.skip(4), true));
    else if (head <= LONG_TEXT + WIDTHS.length) this.takeInteger(WIDTHS[head - LONG_TEXT - 1]);
    else this.require(false);
    const length = this.at - start;
    const count = trailerBytes(length);
    for (let i = 0; i < count; i++) this.require(this.byte() === trailerByte(length, i, count));
  }
}

/** Builds one listpack after another in the same memory. */
export class ListpackWriter {
  private region = Region.allocate(FIRST_BYTES);
  private at = HEADER_BYTES;
  private count = 0;

  integer(value: Int64): void {
    const { view } = this.reserve(0);
    const { at } = this;
    if (typeof value !== "number" || (value | 0) !== value) {
      view.setUint8(at, LONG_TEXT + WIDTHS.length);
      view.setBigInt64(at + 1, BigInt(value), true);
      this.endItem(9);
    } else if (value >= 0 && value < SHORT_TEXT) {
      view.setUint8(at, value);
      this.endItem(1);
    } else if ((value << 19) >> 19 === value) {
      view.setUint16(at, (INTEGER_13 << 8) | (value & 0x1fff));
      this.endItem(2);
    } else {
      const width = (value << 16) >> 16 === value ? 2 : (value << 8) >> 8 === value ? 3 : 4;
      view.setUint8(at, LONG_TEXT + width - 1);
      view.setInt32(at + 1, value, true);
      this.endItem(1 + width);
    }
  }

  text(bytes: Slice): void {
    const { length } = bytes;
    const region = this.reserve(length);
    const { at } = this;
    const headBytes = length < 2 ** 6 ? 1 : length < 2 ** 12 ? 2 : 5;
    if (headBytes === 1) {
      region.view.setUint8(at, SHORT_TEXT | length);
    } else if (headBytes === 2) {
      region.view.setUint16(at, (MEDIUM_TEXT << 8) | length);
    } else {
      region.view.setUint8(at, LONG_TEXT);
      region.view.setUint32(at + 1, length, true);
    }
    bytes.copyTo(region, at + headBytes);
    this.endItem(headBytes + length);
  }

  /** The listpack, which is good until the next item begins another. */
  finish(): Slice {
    const { region, at } = this;
    region.view.setUint32(0, at + 1, true);
    region.view.setUint16(4, Math.min(this.count, MANY), true);
    region.view.setUint8(at, END_MARK);
    this.at = HEADER_BYTES;
    this.count = 0;
    return new Slice(region, 0, at + 1);
  }

  private reserve(textBytes: number): Region {
    if (this.at + textBytes + MAX_OVERHEAD_BYTES > this.region.length) this.grow(textBytes);
    return this.region;
  }

  private grow(textBytes: number): void {
    const { region, at } = this;
    this.region = Region.allocate(at * 2 + textBytes + (textBytes >> 4) + MAX_OVERHEAD_BYTES);
    copyBytes(region, 0, at, this.region, 0);
  }

  private endItem(length: number): void {
    this.at += length;
    this.count++;
    if (length < 2 ** 7) this.region.view.setUint8(this.at++, length);
    else this.longTrailer(length);
  }

  private longTrailer(length: number): void {
    const count = trailerBytes(length);
    for (let i = 0; i < count; i++) this.region.view.setUint8(this.at++, trailerByte(length, i, count));
  }
}
