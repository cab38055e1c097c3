/**
 * FieldList holds the fields of a module's value between the module, which is quick and cannot pause, and a file,
 * which is read and written in slices. A field is no object, so that their number costs the garbage collector nothing.
 *
 *   field  | kind: u8 | number: f64 |  or  | kind | length: f64 | bytes |  or  | kind + APART | 0 |
 *
 * An integer beyond 2^53 and a long string are kept `apart`, the string without being copied.
 */
import type { Int64 } from "../memory/int64.ts";
import { Slice } from "../memory/slice.ts";

/** These are their opcodes in an RDB file too. */
export enum FieldKind {
  End = 0,
  Integer = 2,
  Float = 3,
  Double = 4,
  Bytes = 5,
}

const APART = 0x80;
const HEAD_BYTES = 9;
export const MAX_COPIED_BYTES = 4096;
const MAX_LIST_BYTES = 2 ** 31 - 1;

/** It is filled, and then read once. */
export class FieldList {
  /** How many fields are still to be read. */
  remaining = 0;
  /** The memory that the fields take, those apart included. */
  byteLength = 0;
  private room = Slice.allocate(128);
  private written = 0;
  private read = 0;
  private readonly apart: (Slice | bigint)[] = [];
  private apartRead = 0;

  get nextKind(): FieldKind {
    return this.remaining === 0 ? FieldKind.End : this.room.byteAt(this.read) & ~APART;
  }

  addNumber(kind: FieldKind, value: Int64): void {
    if (typeof value === "number") this.addHead(kind, value, 0);
    else this.addApart(kind, value);
  }

  addBytes(bytes: Slice): void {
    if (bytes.length <= MAX_COPIED_BYTES) {
      this.addHead(FieldKind.Bytes, bytes.length, bytes.length);
      bytes.copyTo(this.room.region, this.room.start + this.written - bytes.length);
    } else {
      this.addApart(FieldKind.Bytes, bytes.part(0));
      this.byteLength += bytes.length;
    }
  }

  /** The next field must be of a kind that fits. */
  takeNumber(): Int64 {
    return this.takeHead() as Int64;
  }

  takeBytes(): Slice {
    const head = this.takeHead();
    if (typeof head !== "number") return head as Slice;
    this.read += head | 0;
    return this.room.part(this.read - (head | 0), this.read);
  }

  private addApart(kind: FieldKind, value: Slice | bigint): void {
    this.addHead(kind | APART, 0, 0);
    this.apart.push(value);
  }

  private addHead(tag: number, value: number, bodyBytes: number): void {
    const end = this.written + HEAD_BYTES + bodyBytes;
    if (end > this.room.length) this.grow(end);
    const { region, start } = this.room;
    region.view.setUint8(start + this.written, tag);
    region.view.setFloat64(start + this.written + 1, value, true);
    this.byteLength += end - this.written;
    this.written = end;
    this.remaining++;
  }

  private takeHead(): Slice | Int64 {
    const { view } = this.room.region;
    const at = this.room.start + this.read;
    this.read += HEAD_BYTES;
    this.remaining--;
    return view.getUint8(at) & APART ? this.apart[this.apartRead++] : view.getFloat64(at + 1, true);
  }

  private grow(neededBytes: number): void {
    if (neededBytes > MAX_LIST_BYTES) throw new RangeError("the short fields of one value take more than 2 GiB");
    const larger = Slice.allocate(Math.min(neededBytes * 2, MAX_LIST_BYTES));
    this.room.part(0, this.written).copyTo(larger.region, larger.start);
    this.room = larger;
  }
}
