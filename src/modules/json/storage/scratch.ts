import { copyBytes, type Int64, Region, Slice, storeInt64 } from "../../../module-api/index.ts";
import { TOO_LARGE } from "../errors.ts";
import type { Document, Node } from "./document.ts";
import {
  ARRAY,
  DOUBLE,
  HEADER_BYTES,
  hasNames,
  INT16,
  INT32,
  INT64,
  isTable,
  LONG_STRING,
  MAX_NUMBER_BYTES,
  NULL,
  OBJECT,
  putHeader,
  SMALL_INTEGER,
  skip,
  UINT64,
} from "./packed.ts";

const MAX_SCRATCH_BYTES = 2 ** 31 - 1;
const KEPT_BYTES = 256 * 1024;
const NOTHING = Region.allocate(0);

/** Bytes that are written in order, in memory that is used again and again. */
export class Scratch {
  region = NOTHING;
  length = 0;

  /** Empties it, and lets go of its memory if that is large. */
  clear(): this {
    if (this.region.length > KEPT_BYTES) this.region = NOTHING;
    this.length = 0;
    return this;
  }

  /** Makes room for `bytes` more, which may replace the region. */
  reserve(bytes: number): void {
    if (bytes > this.region.length - this.length) this.grow(this.length + bytes);
  }

  /** Good until it is cleared. */
  slice(start = 0): Slice {
    return new Slice(this.region, start, this.length);
  }

  byte(value: number): void {
    this.reserve(1);
    this.region.view.setUint8(this.length++, value);
  }

  range(source: Region, start: number, end: number): void {
    this.reserve(end - start);
    copyBytes(source, start, end, this.region, this.length);
    this.length += end - start;
  }

  bytes(source: Slice): void {
    this.range(source.region, source.start, source.end);
  }

  private grow(bytes: number): void {
    if (bytes > MAX_SCRATCH_BYTES) throw TOO_LARGE;
    const larger = Region.allocate(Math.min(Math.max(bytes, 2 * this.region.length, 256), MAX_SCRATCH_BYTES));
    copyBytes(this.region, 0, this.length, larger, 0);
    this.region = larger;
  }
}

/** Writes values in the packed form. */
export class Packer extends Scratch {
  /** Any integer that fits in 64 bits, signed or not. */
  integer(value: Int64): this {
    this.reserve(MAX_NUMBER_BYTES);
    if (typeof value === "number" && (value | 0) === value) return this.int32(value | 0);
    const { view } = this.region;
    view.setUint8(this.length, value >= 2n ** 63n ? UINT64 : INT64);
    storeInt64(view, this.length + 1, value);
    this.length += MAX_NUMBER_BYTES;
    return this;
  }

  double(value: number): this {
    this.reserve(MAX_NUMBER_BYTES);
    this.region.view.setUint8(this.length, DOUBLE);
    this.region.view.setFloat64(this.length + 1, value, true);
    this.length += MAX_NUMBER_BYTES;
    return this;
  }

  /** To be followed by the string's bytes. */
  stringHeader(length: number): void {
    if (length < SMALL_INTEGER) this.byte(length);
    else this.header(LONG_STRING, length);
  }

  string(text: Slice): this {
    this.stringHeader(text.length);
    this.bytes(text);
    return this;
  }

  /** Returns where it starts, for `close`. */
  header(tag: number, contentBytes = 0): number {
    this.reserve(HEADER_BYTES);
    putHeader(this.region.view, this.length, tag, contentBytes);
    this.length += HEADER_BYTES;
    return this.length - HEADER_BYTES;
  }

  /** Makes all that was written since a container's header its contents. */
  close(start: number): void {
    this.region.view.setInt32(start + 1, this.length - start - HEADER_BYTES, true);
  }

  /** A copy of a value, in which its tables are packed. */
  value(document: Document, node: Node): this {
    const { region } = document;
    const tag = document.tag(node);
    if (!isTable(tag)) {
      this.range(region, node, skip(region.view, node));
      return this;
    }
    const start = this.header(hasNames(tag) ? OBJECT : ARRAY);
    for (const entries = document.entries(node); entries.next(); ) {
      this.range(region, entries.start, entries.value);
      this.value(document, entries.value);
    }
    this.close(start);
    return this;
  }

  private int32(value: number): this {
    const { view } = this.region;
    const at = this.length;
    if (value >= 0 && value < NULL - SMALL_INTEGER) {
      view.setUint8(at, SMALL_INTEGER + value);
      this.length += 1;
    } else {
      const isShort = (value << 16) >> 16 === value;
      putHeader(view, at, isShort ? INT16 : INT32, value);
      this.length += isShort ? 3 : 5;
    }
    return this;
  }
}

export const EMPTY_ARRAY = Slice.from(Uint8Array.of(ARRAY, 0, 0, 0, 0));
export const EMPTY_OBJECT = Slice.from(Uint8Array.of(OBJECT, 0, 0, 0, 0));
