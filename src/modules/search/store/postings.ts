/**
 * A posting list says which documents have a term, and where. It is a run of records in the order of their IDs. Every
 * number is a varint, and `gap` is the distance from the ID before.
 *
 *   one occurrence, in one of the first three fields   | gap * 4 + field | position |
 *   otherwise                                          | gap * 4 + 3 | frequency | byteLength | step | step | ... |
 *   step                                               | positionGap * 2 + 1 | field |   or, in the same field,   | positionGap * 2 |
 *
 * A list without positions, such as a tag's, leaves `position` out of the first form, and so takes about a byte a
 * document. A skip, | previousId: i32 | offset: i32 |, leads to every 64th record.
 */
import { type Region, Slice } from "../../../module-api/index.ts";
import { Matches } from "../matches/matches.ts";
import { FIELD_BITS, type Occurrences } from "../matches/occurrences.ts";
import { END } from "./ids.ts";

export const GENERAL = 3;
export const SKIP_SHIFT = 6;
export const SKIP_BYTES = 8;
export const MAX_VARINT_BYTES = 5;

export function writeVarint(value: number, bytes: Uint8Array, start: number): number {
  let at = start;
  let rest = value;
  for (; rest > 0x7f; rest >>>= 7) bytes[at++] = rest | 0x80;
  bytes[at] = rest;
  return at + 1;
}

/** Where a list lies. Good until the next write. */
export interface PostingList {
  readonly count: number;
  readonly hasPositions: boolean;
  readonly records: Slice;
  readonly skips: Slice;
}

/** A byte for each text field, which is 1 if the field is searched. */
export type FieldMask = Uint8Array;

export abstract class PostingReader extends Matches {
  /** Of the present record: its field, or GENERAL. */
  form = 0;
  /** Only of a general record. */
  protected frequency = 0;
  private readonly region: Region;
  private readonly bytes: Uint8Array;
  private readonly start: number;
  private readonly end: number;
  private readonly hasPositions: boolean;
  private readonly skips: Slice;
  private readonly mask: FieldMask | undefined;
  private at: number;
  /** What follows the present record's first number, and where its steps start. */
  private bodyAt = 0;
  private stepsAt = 0;
  private skipAt: number;
  /** The `previousId` of the skip at `skipAt`. */
  private skipId = 0;

  constructor(list: PostingList, mask: FieldMask | undefined) {
    super(list.count);
    this.region = list.records.region;
    this.bytes = this.region.bytes;
    this.start = list.records.start;
    this.end = list.records.end;
    this.at = this.start;
    this.hasPositions = list.hasPositions;
    this.skips = list.skips;
    this.skipAt = list.skips.start;
    this.skipId = this.skipIdAt(this.skipAt);
    this.mask = mask;
  }

  seek(target: number): number {
    if (this.id >= target) return this.id;
    if (target > this.skipId) this.skipToward(target);
    const { bytes, end, hasPositions } = this;
    let { at, id } = this;
    while (at < end) {
      let head = bytes[at++];
      if (head > 0x7f) {
        this.at = at - 1;
        head = this.varint();
        at = this.at;
      }
      id += head >>> 2;
      const form = head & 3;
      const bodyAt = at;
      if (form === GENERAL) at = this.passGeneral(at);
      else if (hasPositions) while (bytes[at++] > 0x7f);
      if (id < target || (this.mask !== undefined && !this.isInMask(this.mask, form, at))) continue;
      this.form = form;
      this.bodyAt = bodyAt;
      this.at = at;
      this.id = id;
      return id;
    }
    this.id = END;
    return END;
  }

  /** The present record without its first number. */
  body(into: Slice): Slice {
    return into.set(this.region, this.bodyAt, this.at);
  }

  override addOccurrences(out: Occurrences): void {
    if (!this.hasPositions) return;
    const { at: end, form, mask } = this;
    this.at = form === GENERAL ? this.stepsAt : this.bodyAt;
    if (form !== GENERAL) return out.push((this.varint() << FIELD_BITS) | form);
    for (let position = 0, field = 0; this.at < end; ) {
      const step = this.varint();
      position += step >>> 1;
      if (step & 1) field = this.bytes[this.at++];
      if (mask === undefined || mask[field] === 1) out.push((position << FIELD_BITS) | field);
    }
  }

  private passGeneral(at: number): number {
    this.at = at;
    this.frequency = this.varint();
    const byteLength = this.varint();
    this.stepsAt = this.at;
    return this.at + byteLength;
  }

  private isInMask(mask: FieldMask, form: number, end: number): boolean {
    if (form !== GENERAL) return mask[form] === 1;
    for (this.at = this.stepsAt; this.at < end; ) {
      if (this.varint() & 1 && mask[this.bytes[this.at++]] === 1) return true;
    }
    return false;
  }

  private varint(): number {
    const { bytes } = this;
    let byte = bytes[this.at++];
    let value = byte & 0x7f;
    for (let shift = 7; byte > 0x7f; shift += 7) {
      byte = bytes[this.at++];
      value |= (byte & 0x7f) << shift;
    }
    return value;
  }

  private skipIdAt(at: number): number {
    return at < this.skips.end ? this.skips.region.view.getInt32(at, true) : END;
  }

  /** Takes the last skip that is before the target, in strides that double and then halve. */
  private skipToward(target: number): void {
    let at = this.skipAt;
    let stride = SKIP_BYTES;
    for (; this.skipIdAt(at + stride) < target; stride *= 2) at += stride;
    for (stride >>= 1; stride >= SKIP_BYTES; stride >>= 1) if (this.skipIdAt(at + stride) < target) at += stride;
    const previousId = this.skipIdAt(at);
    if (previousId > this.id) {
      this.id = previousId;
      this.at = this.start + this.skips.region.view.getInt32(at + 4, true);
    }
    this.skipAt = at + SKIP_BYTES;
    this.skipId = this.skipIdAt(this.skipAt);
  }
}

/** Reads a list for something other than a query. */
export class PlainReader extends PostingReader {
  readonly type = "POSTINGS";

  constructor(list: PostingList) {
    super(list, undefined);
  }

  score(): number {
    return 0;
  }
}

export const NO_BYTES = new Slice();
