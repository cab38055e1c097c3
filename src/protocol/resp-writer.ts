import { copyBytes, copyEight, writeText } from "../memory/bytes.ts";
import { DOUBLE_ROOM_BYTES, writeDouble } from "../memory/double-text.ts";
import { type Int64, int64Slice, MAX_INT64_CHARS, writeInt64 } from "../memory/int64.ts";
import { shiftPrefixed } from "../memory/prefixed.ts";
import type { Region } from "../memory/region.ts";
import { Slice } from "../memory/slice.ts";
import { CHUNK_BYTES, OutputBuffer } from "./output-buffer.ts";
import type { Reply } from "./reply.ts";

const CR = 0x0d;
const LF = 0x0a;
const SPACE = 0x20;
const CRLF = 0x0a0d;
/** "+OK\r", little-endian. */
const OK_START = 0x0d4b4f2b;
const ZERO = 0x30;
const STATUS = 0x2b;
const ERROR = 0x2d;
const BIG_NUMBER = 0x28;
const BULK = 0x24;
const INTEGER = 0x3a;
const ARRAY = 0x2a;
const SET = 0x7e;
const MAP = 0x25;
const PUSH = 0x3e;
const DOUBLE = 0x2c;
/** A type byte, a number and CRLF. */
const MAX_HEADER_BYTES = MAX_INT64_CHARS + 3;
/** As in "$9\r\n". */
const SHORT_BULK_HEADER_BYTES = 4;
/** What `shortBulks` may write for one string. */
const MAX_SHORT_BULK_BYTES = 112;
const RESP3_HEADERS = { array: "*", set: "~", map: "%" };

/** A line break in a status or error would let a user's text pass for a further reply. */
function keepOnOneLine(view: DataView, start: number, end: number): void {
  for (let at = start; at < end; at++)
    if (view.getUint8(at) === CR || view.getUint8(at) === LF) view.setUint8(at, SPACE);
}

/** Encodes replies as RESP2 or RESP3, straight into the output. */
export class RespWriter extends OutputBuffer implements Reply {
  protocol: 2 | 3 = 2;

  ok(): void {
    this.reserve(5);
    this.region.view.setInt32(this.at, OK_START, true);
    this.region.view.setUint8(this.at + 4, 0x0a);
    this.at += 5;
  }

  status(text: string): void {
    this.textLine(STATUS, text);
  }

  error(text: string): void {
    this.textLine(ERROR, text);
  }

  integer(value: Int64): void {
    this.numberLine(INTEGER, value);
  }

  double(value: number): void {
    this.reserve(DOUBLE_ROOM_BYTES + MAX_HEADER_BYTES);
    const { region, at } = this;
    const { view } = region;
    const start = at + (this.protocol === 3 ? 1 : SHORT_BULK_HEADER_BYTES);
    let end = writeDouble(value, region, start);
    if (this.protocol === 3) {
      view.setUint8(at, DOUBLE);
    } else {
      const length = end - start;
      // The header was taken to be short. For a length of two digits, the text moves up by one.
      if (length >= 10) {
        for (let word = start + ((length - 1) & ~3); word >= start; word -= 4) {
          view.setInt32(word + 1, view.getInt32(word, true), true);
        }
        end++;
      }
      this.writeLine(BULK, length);
    }
    this.endLine(end);
  }

  boolean(value: boolean): void {
    if (this.protocol === 3) this.rawText(value ? "#t\r\n" : "#f\r\n");
    else this.integer(value ? 1 : 0);
  }

  bigNumber(text: string): void {
    if (this.protocol === 3) this.textLine(BIG_NUMBER, text);
    else this.bulkText(text.replace(/[\r\n]/g, " "));
  }

  bulk(bytes: Slice): void {
    this.bulkRange(bytes.region, bytes.start, bytes.end);
  }

  bulkRange(source: Region, start: number, end: number): void {
    const length = end - start;
    if (length > CHUNK_BYTES) return this.longBulk(new Slice(source, start, end));
    const at = this.openBulk(length);
    copyBytes(source, start, end, this.region, at);
    this.endLine(at + length);
  }

  bulkRun(run: Slice, isMirrored: boolean, limit: number): number {
    for (let count = 0; ; count++) {
      count += this.shortBulks(run, isMirrored ? 2 : 1, limit - count);
      if (count === limit || run.length === 0) return count;
      this.bulk(shiftPrefixed(run, isMirrored, new Slice()));
    }
  }

  bulkText(text: string): void {
    const at = this.openBulk(text.length);
    this.endLine(writeText(text, this.region, at));
  }

  bulkInteger(value: Int64): void {
    this.bulk(int64Slice(value));
  }

  /** One word of a command. */
  word(word: Slice | string | Int64): void {
    if (typeof word === "object") this.bulk(word);
    else if (typeof word === "string") this.bulkText(word);
    else this.bulkInteger(word);
  }

  /** A bulk of all that `source` holds, as for `rawFrom`. */
  bulkFrom(source: OutputBuffer): void {
    this.numberLine(BULK, source.length);
    this.rawFrom(source);
    this.rawText("\r\n");
  }

  verbatim(text: string, format = "txt"): void {
    if (this.protocol === 3) this.rawText(`=${text.length + 4}\r\n${format}:${text}\r\n`);
    else this.bulkText(text);
  }

  null(): void {
    this.rawText(this.protocol === 3 ? "_\r\n" : "$-1\r\n");
  }

  nullArray(): void {
    this.rawText(this.protocol === 3 ? "_\r\n" : "*-1\r\n");
  }

  array(count: number): void {
    this.numberLine(ARRAY, count);
  }

  set(count: number): void {
    this.numberLine(this.protocol === 3 ? SET : ARRAY, count);
  }

  map(pairCount: number): void {
    if (this.protocol === 3) this.numberLine(MAP, pairCount);
    else this.array(pairCount * 2);
  }

  push(count: number): void {
    this.numberLine(this.protocol === 3 ? PUSH : ARRAY, count);
  }

  headerAt(mark: number, kind: "array" | "set" | "map", count: number): void {
    const header = this.protocol === 3 ? `${RESP3_HEADERS[kind]}${count}` : `*${kind === "map" ? count * 2 : count}`;
    this.insertAt(mark, `${header}\r\n`);
  }

  private textLine(type: number, text: string): void {
    this.reserve(text.length + 3);
    const { region, at } = this;
    region.view.setUint8(at, type);
    const end = writeText(text, region, at + 1);
    keepOnOneLine(region.view, at + 1, end);
    this.endLine(end);
  }

  /**
   * Most of `bulkRun`, with its state in locals: goes on while strings are under 100 bytes and the chunk has room.
   * It copies whole words, so it reads and writes a little past each string.
   */
  private shortBulks(run: Slice, framingBytes: number, limit: number): number {
    const source = run.region.view;
    const { view } = this.region;
    const lastAt = this.region.length - MAX_SHORT_BULK_BYTES;
    let { at } = this;
    let { start } = run;
    let count = 0;
    for (const { end } = run; count < limit && start < end && at <= lastAt; count++) {
      const length = source.getUint8(start);
      if (length >= 100) break;
      if (length < 10) {
        view.setInt32(at, BULK | ((ZERO + length) << 8) | (CRLF << 16), true);
        at += SHORT_BULK_HEADER_BYTES;
      } else {
        const tens = (length / 10) | 0;
        view.setInt32(at, BULK | ((ZERO + tens) << 8) | ((ZERO + length - tens * 10) << 16), true);
        view.setUint16(at + 3, CRLF, true);
        at += SHORT_BULK_HEADER_BYTES + 1;
      }
      for (let i = 0; i < length; i += 8) copyEight(source, start + 1 + i, view, at + i);
      view.setUint16(at + length, CRLF, true);
      at += length + 2;
      start += length + framingBytes;
    }
    this.at = at;
    run.start = start;
    return count;
  }

  private longBulk(bytes: Slice): void {
    this.numberLine(BULK, bytes.length);
    this.raw(bytes);
    this.rawText("\r\n");
  }

  private numberLine(type: number, value: Int64): void {
    this.reserve(MAX_HEADER_BYTES);
    this.at = this.writeLine(type, value);
  }

  /** Writes a bulk's header, with room reserved for the rest. Returns where its bytes belong. */
  private openBulk(length: number): number {
    this.reserve(length + MAX_HEADER_BYTES);
    return this.writeLine(BULK, length);
  }

  /** Writes a type byte, a number and CRLF into reserved room, and returns the offset after them. */
  private writeLine(type: number, value: Int64): number {
    const { at } = this;
    const { view } = this.region;
    let end = at + 2;
    if (typeof value !== "number" || value >= 100 || value < 0) {
      view.setUint8(at, type);
      end = writeInt64(value, this.region, at + 1);
    } else if (value < 10) {
      view.setUint16(at, type | ((ZERO + value) << 8), true);
    } else {
      const tens = (value / 10) | 0;
      view.setInt32(at, type | ((ZERO + tens) << 8) | ((ZERO + value - tens * 10) << 16), true);
      end++;
    }
    view.setUint16(end, CRLF, true);
    return end + 2;
  }

  private endLine(at: number): void {
    this.region.view.setUint16(at, CRLF, true);
    this.at = at + 2;
  }
}
