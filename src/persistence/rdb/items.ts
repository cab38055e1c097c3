import { type Int64, MAX_INT64_CHARS, parseInt64, readInt64, writeInt64 } from "../../memory/int64.ts";
import type { Region } from "../../memory/region.ts";
import { Slice } from "../../memory/slice.ts";
import { Damage } from "./format.ts";

/** Ends a listpack, a ziplist and a zipmap. */
export const END_MARK = 0xff;
const UNCOUNTED = -1;

/** Reads the items of one of Redis's compact encodings in turn, and checks each against the bounds. */
export abstract class Items {
  protected readonly region: Region;
  protected readonly view: DataView;
  protected at: number;
  /** Where the items end. */
  protected end: number;
  /** As the header has it, or UNCOUNTED. */
  protected declaredCount = UNCOUNTED;
  /** The item that `advance` passed: this integer or, if there is none, the bytes from `textStart` to `textEnd`. */
  protected value: Int64 | undefined = undefined;
  protected textStart = 0;
  protected textEnd = 0;
  private count = 0;
  private readonly name: string;

  constructor(name: string, { region, start, end }: Slice) {
    this.name = name;
    this.region = region;
    this.view = region.view;
    this.at = start;
    this.end = end;
  }

  get hasNext(): boolean {
    if (this.at < this.end) return true;
    this.require(this.declaredCount === UNCOUNTED || this.declaredCount === this.count);
    return false;
  }

  /** Points `into` at the next item as text, which stays good for as long as the encoded bytes do. */
  text(into: Slice): Slice {
    const value = this.next();
    if (value === undefined) return this.lastText(into);
    const { region, start } = Slice.allocate(MAX_INT64_CHARS);
    return into.set(region, start, writeInt64(value, region, start));
  }

  integer(): Int64 {
    const value = this.next() ?? parseInt64(this.lastText(new Slice()));
    if (value === undefined) throw new Damage(`a ${this.name} has text where an integer belongs`);
    return value;
  }

  /** The next item if that is stored as an integer. Otherwise `lastText` gives it. */
  next(): Int64 | undefined {
    if (this.at >= this.end) throw new Damage(`a ${this.name} has too few items`);
    this.value = undefined;
    this.advance();
    this.count++;
    return this.value;
  }

  lastText(into: Slice): Slice {
    return into.set(this.region, this.textStart, this.textEnd);
  }

  protected abstract advance(): void;

  protected require(isSound: boolean): void {
    if (!isSound) throw new Damage(`a ${this.name} is malformed`);
  }

  /** Moves past so many bytes, and returns where they start. */
  protected skip(bytes: number): number {
    const { at } = this;
    this.require(bytes <= this.end - at);
    this.at = (at + bytes) | 0;
    return at;
  }

  protected byte(): number {
    return this.view.getUint8(this.skip(1));
  }

  protected takeText(length: number): void {
    this.textStart = this.skip(length);
    this.textEnd = this.at;
  }

  /** Takes a signed little-endian integer of 1, 2, 3, 4 or 8 bytes. */
  protected takeInteger(width: number): void {
    const { view } = this;
    const at = this.skip(width);
    if (width === 1) this.value = view.getInt8(at);
    else if (width === 2) this.value = view.getInt16(at, true);
    else if (width === 3) this.value = (view.getInt8(at + 2) << 16) | view.getUint16(at, true);
    else this.value = width === 4 ? view.getInt32(at, true) : readInt64(view, at);
  }

  protected takeEndMark(): void {
    this.require(this.at < this.end && this.view.getUint8(--this.end) === END_MARK);
  }
}
