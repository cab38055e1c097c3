/**
 * StringPack is a small set of any members, inline in its record. Lookup is a scan, until a command has made several.
 *
 *   | 0: u8 | count: u16 | member: prefixed | member: prefixed | ... |
 *
 * No member appears twice. They stay in the order in which they were added, which clients see.
 */
import { equalBytes } from "../../memory/bytes.ts";
import { prefixedEnd, prefixedSize, readPrefixed, writePrefixed } from "../../memory/prefixed.ts";
import { Slice } from "../../memory/slice.ts";
import { NameIndex, NOT_INDEXED } from "../../structures/name-index.ts";
import type { Members, PackOwner } from "./members.ts";

const COUNT = 1;
const HEADER_BYTES = 3;
const NOT_FOUND = NOT_INDEXED;

export class StringPack implements Members {
  static readonly EMPTY = Slice.from(new Uint8Array(HEADER_BYTES));
  readonly bytes: Slice;
  /** Of the first members, as far as `offsetAt` has walked. */
  private offsets: number[] | undefined = undefined;
  private index: NameIndex | undefined = undefined;
  private scanCount = 0;

  constructor(bytes: Slice) {
    this.bytes = bytes;
  }

  get size(): number {
    return this.bytes.region.view.getUint16(this.bytes.start + COUNT, true);
  }

  /** The members, as a run for `Reply.bulkRun`. */
  get run(): Slice {
    return this.bytes.part(HEADER_BYTES);
  }

  has(member: Slice): boolean {
    return this.find(member) !== NOT_FOUND;
  }

  each(visit: (member: Slice) => unknown): void {
    const { region, start, end } = this.bytes;
    const member = new Slice();
    for (let at = start + HEADER_BYTES; at < end; at = member.end) {
      if (visit(readPrefixed(region, at, member)) === true) return;
    }
  }

  memberAt(index: number): Slice {
    return readPrefixed(this.bytes.region, this.bytes.start + this.offsetAt(index), new Slice());
  }

  wordAt(index: number): Slice {
    return this.memberAt(index);
  }

  /** How long the pack would be with one more member. */
  lengthWith(member: Slice): number {
    return this.bytes.length + prefixedSize(member.length);
  }

  /** The member must be new. */
  append(member: Slice, owner: PackOwner): void {
    const { bytes } = this;
    const offset = bytes.length;
    owner.splice(offset, 0, prefixedSize(member.length));
    writePrefixed(member, bytes.region, bytes.start + offset);
    this.addCount(1);
    if (this.index?.room === 0) this.index = undefined;
    this.index?.add(bytes.region, bytes.start, offset);
  }

  remove(member: Slice, owner: PackOwner): boolean {
    const offset = this.find(member);
    if (offset === NOT_FOUND) return false;
    this.offsets = undefined;
    this.cut(offset, owner);
    return true;
  }

  /** Removing an index leaves the lower ones good. */
  removeAt(index: number, owner: PackOwner): void {
    this.cut(this.offsetAt(index), owner);
    this.offsets?.splice(index + 1);
  }

  /** The member's offset in the pack, or NOT_FOUND. */
  private find(member: Slice): number {
    if (this.index === undefined && !NameIndex.isDue(this.scanCount++, this.size)) return this.scan(member);
    this.index ??= this.buildIndex();
    return this.index.find(this.bytes.region, this.bytes.start, member);
  }

  private buildIndex(): NameIndex {
    const { region, start, end } = this.bytes;
    const index = new NameIndex(this.size);
    for (let at = start + HEADER_BYTES; at < end; at = prefixedEnd(region, at)) index.add(region, start, at - start);
    return index;
  }

  private scan(member: Slice): number {
    const { region, start, end } = this.bytes;
    const { length } = member;
    const wantedBytes = prefixedSize(length);
    for (let at = start + HEADER_BYTES; at < end; ) {
      const next = prefixedEnd(region, at);
      if (next - at === wantedBytes && equalBytes(region, next - length, member.region, member.start, length)) {
        return at - start;
      }
      at = next;
    }
    return NOT_FOUND;
  }

  private offsetAt(index: number): number {
    const { region, start } = this.bytes;
    this.offsets ??= [HEADER_BYTES];
    const { offsets } = this;
    while (offsets.length <= index) offsets.push(prefixedEnd(region, start + offsets[offsets.length - 1]) - start);
    return offsets[index];
  }

  private cut(offset: number, owner: PackOwner): void {
    const at = this.bytes.start + offset;
    owner.splice(offset, prefixedEnd(this.bytes.region, at) - at, 0);
    this.addCount(-1);
    this.index = undefined;
    this.scanCount = 0;
  }

  private addCount(change: number): void {
    this.bytes.region.view.setUint16(this.bytes.start + COUNT, this.size + change, true);
  }
}
