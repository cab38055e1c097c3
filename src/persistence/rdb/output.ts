import { type Int64, parseInt64, storeInt64 } from "../../memory/int64.ts";
import type { RegionPool } from "../../memory/region-pool.ts";
import { Slice } from "../../memory/slice.ts";
import { OutputBuffer } from "../../protocol/output-buffer.ts";
import { Budget } from "../../structures/storage.ts";
import { Lead, Opcode, PIECE_BYTES, runToEnd, type Sliced, unitsFor } from "./format.ts";
import { compress } from "./lzf.ts";

const MAX_LENGTH_BYTES = 9;
const MAX_INT32_CHARS = 11;
const NINE = 0x39;
/** Redis's limits too: shorter strings are not compressed, and neither are those that would gain less. */
const MAX_UNCOMPRESSED_BYTES = 20;
const MIN_GAIN_BYTES = 4;
const MAX_KEPT_BYTES = 4 * 1024 * 1024;

/** Encodes the parts of the format into a queue of chunks, which its owner takes out between steps. */
export class RdbOutput extends OutputBuffer {
  /** Until the owner gives it another, one that hardly runs out. Infinity would make every budget a double in V8. */
  budget = new Budget(2 ** 29);
  /** The database that the keys written here last belonged to. */
  databaseIndex: number | undefined = undefined;
  private readonly compresses: boolean;

  constructor(pool: RegionPool, compresses: boolean) {
    super(pool, () => {});
    this.compresses = compresses;
  }

  byte(value: number): void {
    this.reserve(1);
    this.region.view.setUint8(this.at++, value);
  }

  /** What the format calls a length. A negative one wraps round, as in C. */
  count(value: Int64): void {
    this.reserve(MAX_LENGTH_BYTES);
    const { view } = this.region;
    if (typeof value !== "number" || value < 0 || value >= 2 ** 32) {
      view.setUint8(this.at, Lead.Bits64);
      view.setBigInt64(this.advance(9) + 1, BigInt(value));
    } else if (value < 2 ** 6) {
      view.setUint8(this.at++, value);
    } else if (value < 2 ** 14) {
      view.setUint16(this.advance(2), (Lead.Bits14 << 8) | value);
    } else {
      view.setUint8(this.at, Lead.Bits32);
      view.setUint32(this.advance(5) + 1, value);
    }
  }

  int64(value: Int64): void {
    this.reserve(8);
    storeInt64(this.region.view, this.advance(8), value);
  }

  double(value: number): void {
    this.reserve(8);
    this.region.view.setFloat64(this.advance(8), value, true);
  }

  float(value: number): void {
    this.reserve(4);
    this.region.view.setFloat32(this.advance(4), value, true);
  }

  bigEndian32(value: number): void {
    this.reserve(4);
    this.region.view.setInt32(this.advance(4), value);
  }

  /** Writes a short string. For a long one it returns false, and `longString` has to follow. */
  string(bytes: Slice): boolean {
    const { length } = bytes;
    if (length > PIECE_BYTES) return false;
    this.budget.spend(unitsFor(length));
    if (length <= MAX_INT32_CHARS && this.asInteger(bytes)) return true;
    if (length <= MAX_UNCOMPRESSED_BYTES) this.tinyString(bytes);
    else this.compressibleString(bytes);
    return true;
  }

  /** The bytes must stay as they are until it ends. */
  *longString(bytes: Slice): Sliced {
    const kept: Slice[] = [];
    const storedBytes = this.compresses ? yield* this.measure(bytes, kept) : bytes.length;
    this.stringHead(storedBytes, bytes.length);
    for (let from = 0; from < bytes.length; from += PIECE_BYTES) {
      const piece = this.pieceOf(bytes, from);
      this.raw(storedBytes < bytes.length ? (kept[from / PIECE_BYTES] ?? compress(piece)) : piece);
      if (this.budget.isSpent) yield;
    }
  }

  /** A byte string of any length, in one go. */
  text(text: string): void {
    const bytes = Slice.from(text);
    if (!this.string(bytes)) runToEnd(this.longString(bytes));
  }

  aux(name: string, value: string): void {
    this.byte(Opcode.Aux);
    this.text(name);
    this.text(value);
  }

  library(source: string): void {
    this.byte(Opcode.Library);
    this.text(source);
  }

  /** Charges for work that wrote no string, and returns whether it is time to pause. */
  isDue(spentUnits: number): boolean {
    this.budget.spend(spentUnits);
    return this.budget.isSpent;
  }

  private advance(bytes: number): number {
    this.at += bytes;
    return this.at - bytes;
  }

  /** Its length takes one byte. */
  private tinyString(bytes: Slice): void {
    this.reserve(1 + MAX_UNCOMPRESSED_BYTES);
    this.region.view.setUint8(this.at, bytes.length);
    this.at = bytes.copyTo(this.region, this.at + 1);
  }

  private compressibleString(bytes: Slice): void {
    const packed = this.compresses ? compress(bytes) : bytes;
    const stored = packed.length + MIN_GAIN_BYTES <= bytes.length ? packed : bytes;
    this.stringHead(stored.length, bytes.length);
    this.raw(stored);
  }

  private stringHead(storedBytes: number, length: number): void {
    if (storedBytes < length) {
      this.byte(Lead.Lzf);
      this.count(storedBytes);
    }
    this.count(length);
  }

  private asInteger(bytes: Slice): boolean {
    const value = bytes.length > 0 && bytes.byteAt(0) <= NINE ? parseInt64(bytes) : undefined;
    if (typeof value !== "number" || (value | 0) !== value) return false;
    const lead = (value << 24) >> 24 === value ? Lead.Int8 : (value << 16) >> 16 === value ? Lead.Int16 : Lead.Int32;
    this.reserve(5);
    this.region.view.setUint8(this.at, lead);
    this.region.view.setInt32(this.advance(1 + (1 << (lead - Lead.Int8))) + 1, value, true);
    return true;
  }

  /**
   * How many bytes a long string is to be stored in, which has to be written before them. The first pieces are `kept`,
   * and the rest compressed again later rather than held. It gives up once an eighth has not been gained so far.
   */
  private *measure(bytes: Slice, kept: Slice[]): Sliced<number> {
    let storedBytes = 0;
    for (let from = 0; from < bytes.length; from += PIECE_BYTES) {
      const piece = this.pieceOf(bytes, from);
      const packed = compress(piece);
      storedBytes += packed.length;
      if (storedBytes > (from + piece.length) * (7 / 8)) return bytes.length;
      if (storedBytes <= MAX_KEPT_BYTES) kept.push(packed.copy());
      if (this.budget.isSpent) yield;
    }
    return storedBytes;
  }

  private pieceOf(bytes: Slice, from: number): Slice {
    this.budget.spend(unitsFor(PIECE_BYTES));
    return bytes.part(from, Math.min(from + PIECE_BYTES, bytes.length));
  }
}
