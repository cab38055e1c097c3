/**
 * A posting list says which documents have a term, and where. It is a run of records in the order of their IDs, which
 * a reader passes without a branch. `gap` is the distance from the ID before.
 *
 *   record  | head: u8 | gap: 1 to 4 bytes | body |
 *   head    | bodyLength: 4 bits | gap's bytes - 1: 2 bits | form: 2 bits |     a length of 15 means a u32 before the body
 *
 * Forms 0 to 2 are one occurrence in that field, and the body is its position, or nothing in a list without positions.
 * Form 3 is anything else. All numbers in a body are varints.
 *
 *   body    | frequency | step | step | ... |
 *   step    | positionGap * 2 + 1 | field |     or, in the same field,     | positionGap * 2 |
 *
 * A skip, | previousId: i32 | offset: i32 |, leads to every 16th record.
 */
import { type Region, Slice } from "../../../module-api/index.ts";
import { Matches } from "../matches/matches.ts";
import type { Meter } from "../matches/meter.ts";
import { FIELD_BITS, type Occurrences } from "../matches/occurrences.ts";
import type { Scorer } from "../matches/scorer.ts";
import { END } from "./ids.ts";

export const GENERAL = 3;
export const SKIP_SHIFT = 4;
export const SKIP_BYTES = 8;
export const MAX_VARINT_BYTES = 5;
/** A gap is read and written as four bytes, so a list is followed by this much room. */
export const SLACK_BYTES = 3;
export const NO_BYTES = new Slice();
const LONG_BODY = 15;

export function writeVarint(value: number, bytes: Uint8Array, start: number): number {
  let at = start;
  let rest = value;
  for (; rest > 0x7f; rest >>>= 7) bytes[at++] = rest | 0x80;
  bytes[at] = rest;
  return at + 1;
}

function extraBytesOf(gap: number): number {
  return (31 - Math.clz32(gap)) >> 3;
}

export function recordBytes(gap: number, body: Slice): number {
  return 2 + extraBytesOf(gap) + body.length + (body.length < LONG_BODY ? 0 : 4);
}

export function writeRecord(gap: number, form: number, body: Slice, region: Region, start: number): void {
  const { view } = region;
  const extraBytes = extraBytesOf(gap);
  const at = start + 2 + extraBytes;
  view.setUint8(start, (Math.min(body.length, LONG_BODY) << 4) | (extraBytes << 2) | form);
  view.setInt32(start + 1, gap, true);
  if (body.length >= LONG_BODY) view.setInt32(at, body.length, true);
  body.copyTo(region, body.length < LONG_BODY ? at : at + 4);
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

/** What a query knows of a term. */
export interface Term {
  readonly text: string;
  readonly type: "TEXT" | "TAG";
  readonly idf: number;
  readonly mask: FieldMask | undefined;
  /** Charged for each record that is checked against the mask. */
  readonly meter?: Meter;
  /** What one occurrence counts for in each text field. */
  readonly frequencies: readonly number[];
}

const ANY_TERM: Term = { text: "", type: "TAG", idf: 0, mask: undefined, frequencies: [] };

export class PostingReader extends Matches {
  readonly type: string;
  /** Of the present record: its field, or GENERAL. */
  form = 0;
  private readonly list: PostingList;
  private readonly term: Term;
  private readonly view: DataView;
  private readonly end: number;
  private readonly mask: FieldMask | undefined;
  /** Where the present record's body starts and ends. */
  private bodyAt = 0;
  private nextAt: number;
  /** For `varint`. */
  private at = 0;
  private skipAt: number;
  /** The `previousId` of the skip at `skipAt`. */
  private skipId = 0;

  constructor(list: PostingList, term = ANY_TERM) {
    super(list.count);
    this.type = term.type;
    this.term = term;
    this.list = list;
    this.view = list.records.region.view;
    this.end = list.records.end;
    this.nextAt = list.records.start;
    this.skipAt = list.skips.start;
    this.skipId = this.skipIdAt(this.skipAt);
    this.mask = term.mask;
  }

  get hasPositions(): boolean {
    return this.list.hasPositions;
  }

  override get label(): string {
    return this.term.text;
  }

  seek(target: number): number {
    if (this.id >= target) return this.id;
    if (target > this.skipId) this.skipToward(target);
    const { view, end, mask } = this;
    let { nextAt: at, id } = this;
    while (at < end) {
      const head = view.getUint8(at);
      const extraBytes = (head >> 2) & 3;
      id = (id + (view.getInt32(at + 1, true) & ((256 << (8 * extraBytes)) - 1))) | 0;
      let bodyAt = (at + 2 + extraBytes) | 0;
      at = (bodyAt + (head >> 4)) | 0;
      if (head >> 4 === LONG_BODY) {
        bodyAt += 4;
        at = (bodyAt + view.getInt32(bodyAt - 4, true)) | 0;
      }
      if (id < target) continue;
      this.form = head & 3;
      this.bodyAt = bodyAt;
      this.nextAt = at;
      if (mask !== undefined && !this.isInMask(mask)) continue;
      this.id = id;
      return id;
    }
    this.id = END;
    return END;
  }

  /** The same as its parent's, where the compiler knows which `seek` is meant. */
  override accepts(id: number): boolean {
    return this.seek(id) === id;
  }

  body(into: Slice): Slice {
    return into.set(this.list.records.region, this.bodyAt, this.nextAt);
  }

  /** In a list with positions. 0 if the record has another form. */
  onlyOccurrence(): number {
    return this.form === GENERAL ? 0 : (this.firstNumber() << FIELD_BITS) | this.form;
  }

  override addOccurrences(out: Occurrences): void {
    if (!this.list.hasPositions) return;
    const { form, mask } = this;
    const first = this.firstNumber();
    if (form !== GENERAL) return out.push((first << FIELD_BITS) | form);
    for (let position = 0, field = 0; this.at < this.nextAt; ) {
      const step = this.varint();
      position += step >>> 1;
      if (step & 1) field = this.view.getUint8(this.at++);
      if (mask === undefined || mask[field] === 1) out.push((position << FIELD_BITS) | field);
    }
  }

  score(scorer: Scorer, id: number): number {
    const { term, form } = this;
    return this.weight * scorer.ofTerm(term.idf, form === GENERAL ? this.firstNumber() : term.frequencies[form], id);
  }

  /** The same list from its start. */
  twin(weight: number): PostingReader {
    const twin = new PostingReader(this.list, this.term);
    twin.weight = weight;
    return twin;
  }

  private isInMask(mask: FieldMask): boolean {
    this.term.meter?.spend(1);
    if (this.form !== GENERAL) return mask[this.form] === 1;
    for (this.firstNumber(); this.at < this.nextAt; ) {
      if (this.varint() & 1 && mask[this.view.getUint8(this.at++)] === 1) return true;
    }
    return false;
  }

  private firstNumber(): number {
    this.at = this.bodyAt;
    return this.varint();
  }

  private varint(): number {
    const { view } = this;
    let byte = view.getUint8(this.at++);
    let value = byte & 0x7f;
    for (let shift = 7; byte > 0x7f; shift += 7) {
      byte = view.getUint8(this.at++);
      value |= (byte & 0x7f) << shift;
    }
    return value;
  }

  private skipIdAt(at: number): number {
    const { skips } = this.list;
    return at < skips.end ? skips.region.view.getInt32(at, true) : END;
  }

  /** Takes the last skip that is before the target, in strides that double and then halve. */
  private skipToward(target: number): void {
    const { skips, records } = this.list;
    let at = this.skipAt;
    let stride = SKIP_BYTES;
    for (; this.skipIdAt(at + stride) < target; stride *= 2) at += stride;
    for (stride >>= 1; stride >= SKIP_BYTES; stride >>= 1) if (this.skipIdAt(at + stride) < target) at += stride;
    const previousId = this.skipIdAt(at);
    if (previousId > this.id) {
      this.id = previousId;
      this.nextAt = records.start + skips.region.view.getInt32(at + 4, true);
    }
    this.skipAt = at + SKIP_BYTES;
    this.skipId = this.skipIdAt(this.skipAt);
  }
}
