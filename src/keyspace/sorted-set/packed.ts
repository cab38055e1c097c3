/**
 * A small sorted set lies in its record as pairs in rank order. Numbers are little-endian.
 *
 *   value  | size: u16 | pair | pair | ... |
 *   pair   | member: prefixed | score |
 *   score  | 0 to 252: u8 |  or  | 0xfd | i16 |  or  | 0xfe | i32 |  or  | 0xff | f64 |
 *   {a: 1, b: 300} = 02 00  01 61 01  01 62 fd 2c 01
 *
 * A `Place` is the offset of a pair in the value.
 */
import { equalBytes, moveBytes } from "../../memory/bytes.ts";
import { prefixedEnd, prefixedSize, prefixedStart, readPrefixed, writePrefixed } from "../../memory/prefixed.ts";
import type { Region } from "../../memory/region.ts";
import { Slice } from "../../memory/slice.ts";
import { NameIndex } from "../../structures/name-index.ts";
import { ABSENT, type Place, type SortedSet } from "./sorted-set.ts";

export const HEADER_BYTES = 2;
/** Our own bounds, since every operation is a scan. The settings can raise only the one on members. */
export const MAX_PACKED_BYTES = 8192;
const MAX_MEMBERS = 128;

const INT16 = 0xfd;
const INT32 = 0xfe;
const FLOAT64 = 0xff;

const compared = new Slice();

export function fitsPacked(size: number, bytes: number, isListpack: boolean): boolean {
  return bytes <= MAX_PACKED_BYTES && (isListpack || size <= MAX_MEMBERS);
}

function tagOf(score: number): number {
  if (!Object.is(score | 0, score)) return FLOAT64;
  if (score >= 0 && score < INT16) return score | 0;
  return (score << 16) >> 16 === score ? INT16 : INT32;
}

function scoreBytes(tag: number): number {
  return tag < INT16 ? 1 : 1 + (2 << (tag - INT16));
}

export function readScore({ view }: Region, at: number): number {
  const tag = view.getUint8(at);
  if (tag < INT16) return tag;
  if (tag === FLOAT64) return view.getFloat64(at + 1, true);
  return tag === INT16 ? view.getInt16(at + 1, true) : view.getInt32(at + 1, true);
}

/** The offset after the score at `at`. */
function scoreEnd(region: Region, at: number): number {
  return at + scoreBytes(region.view.getUint8(at));
}

export function pairBytes(member: Slice, score: number): number {
  return prefixedSize(member.length) + scoreBytes(tagOf(score));
}

/** Returns the offset after the pair. */
export function writePair(member: Slice, score: number, region: Region, pairAt: number): number {
  return writeScore(score, region, writePrefixed(member, region, pairAt));
}

/** Returns the offset after the score. */
export function writeScore(score: number, { view }: Region, at: number): number {
  const tag = tagOf(score);
  view.setUint8(at, tag);
  if (tag === FLOAT64) view.setFloat64(at + 1, score, true);
  else if (tag === INT32) view.setInt32(at + 1, score, true);
  else if (tag === INT16) view.setInt16(at + 1, score, true);
  return at + scoreBytes(tag);
}

export function writeSize(value: Slice, size: number): void {
  value.region.view.setUint16(value.start, size, true);
}

/** A view of an inline value. It is good until the value's length changes. */
export class PackedSortedSet implements SortedSet {
  readonly size: number;
  readonly isListpack: boolean;
  private readonly region: Region;
  private readonly start: number;
  private readonly end: number;
  /** Where the pairs start in the region, for the first `indexedCount` ranks. */
  private offsets: number[] | undefined = undefined;
  private indexedCount = 0;
  private byMember: NameIndex | undefined = undefined;
  private scanCount = 0;

  constructor({ region, start, end }: Slice, isListpack: boolean) {
    this.size = region.view.getUint16(start, true);
    this.isListpack = isListpack;
    this.region = region;
    this.start = start;
    this.end = end;
  }

  get bytes(): number {
    return this.end - this.start;
  }

  find(member: Slice): Place {
    if (this.byMember === undefined && !NameIndex.isDue(this.scanCount++, this.size)) return this.scan(member);
    this.byMember ??= this.indexMembers();
    return this.byMember.find(this.region, this.start, member) || ABSENT;
  }

  scoreOf(place: Place): number {
    return readScore(this.region, prefixedEnd(this.region, this.start + place));
  }

  rankOf(place: Place): number {
    let rank = 0;
    for (let at = HEADER_BYTES; at < place; at = this.placeAfter(at)) rank++;
    return rank;
  }

  memberAt(rank: number, into: Slice): Slice {
    return readPrefixed(this.region, this.offsetAt(rank), into);
  }

  scoreAt(rank: number): number {
    return this.scoreOf(this.placeAt(rank));
  }

  countBelowScore(score: number, orEqual: boolean): number {
    let rank = 0;
    for (let place = HEADER_BYTES; rank < this.size; place = this.placeAfter(place), rank++) {
      const met = this.scoreOf(place);
      if (orEqual ? met > score : met >= score) break;
    }
    return rank;
  }

  countBelowMember(member: Slice, orEqual: boolean): number {
    let rank = 0;
    for (let place = HEADER_BYTES; rank < this.size; place = this.placeAfter(place), rank++) {
      const order = this.compareAt(place, member);
      if (orEqual ? order > 0 : order >= 0) break;
    }
    return rank;
  }

  /** Where a new pair belongs. */
  placeFor(member: Slice, score: number): Place {
    const { bytes } = this;
    let place = HEADER_BYTES;
    for (; place < bytes; place = this.placeAfter(place)) {
      const met = this.scoreOf(place);
      if (met > score || (met === score && this.compareAt(place, member) > 0)) break;
    }
    return place;
  }

  /** Moves only the pairs that the member passes. Returns false, with nothing done, if its pair would change size. */
  rescoreInPlace(place: Place, member: Slice, score: number): boolean {
    const { region, start } = this;
    const bytes = pairBytes(member, score);
    if (this.placeAfter(place) !== place + bytes) return false;
    const target = this.placeFor(member, score);
    if (target > place) moveBytes(region, start + place + bytes, start + target, start + place);
    else moveBytes(region, start + target, start + place, start + target + bytes);
    writePair(member, score, region, start + (target > place ? target - bytes : target));
    this.indexedCount = 0;
    this.byMember = undefined;
    this.scanCount = 0;
    return true;
  }

  placeAfter(place: Place): Place {
    return scoreEnd(this.region, prefixedEnd(this.region, this.start + place)) - this.start;
  }

  /** `rank` may be `size`, for the end. */
  placeAt(rank: number): Place {
    return this.offsetAt(rank) - this.start;
  }

  private scan(member: Slice): Place {
    const { region, end } = this;
    const { length } = member;
    for (let at = this.start + HEADER_BYTES; at < end; ) {
      const from = prefixedStart(region, at);
      const to = prefixedEnd(region, at);
      if (to - from === length && equalBytes(region, from, member.region, member.start, length)) return at - this.start;
      at = scoreEnd(region, to);
    }
    return ABSENT;
  }

  private indexMembers(): NameIndex {
    const index = new NameIndex(this.size);
    for (let place = HEADER_BYTES; place < this.bytes; place = this.placeAfter(place))
      index.add(this.region, this.start, place);
    return index;
  }

  private compareAt(place: Place, member: Slice): number {
    return readPrefixed(this.region, this.start + place, compared).compare(member);
  }

  private offsetAt(rank: number): number {
    if (rank >= this.indexedCount) this.indexUpTo(rank);
    return (this.offsets as number[])[rank];
  }

  private indexUpTo(rank: number): void {
    const { region } = this;
    this.offsets ??= new Array(this.size + 1);
    const { offsets } = this;
    offsets[0] = this.start + HEADER_BYTES;
    for (let next = Math.max(1, this.indexedCount); next <= rank; next++) {
      offsets[next] = scoreEnd(region, prefixedEnd(region, offsets[next - 1]));
    }
    this.indexedCount = rank + 1;
  }
}
