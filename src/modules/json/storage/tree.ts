/**
 * A tree is the form of a large document. Each container of more than `MAX_CELL_BYTES` is a table (see table.ts), and
 * all else is packed into cells. So a change rewrites one small cell, or a few slots.
 *
 * The bytes that its methods take in lie outside the tree, since any allocation may move its block.
 */
import type { Memory, Region, Slice } from "../../../module-api/index.ts";
import { TOO_LARGE } from "../errors.ts";
import { ARENA_HEADER_BYTES, Arena, type Ref, ROOT_SLOT, roundedSize } from "./arena.ts";
import { Document, type Node } from "./document.ts";
import {
  ARRAY,
  ARRAY_TABLE,
  HEADER_BYTES,
  hasNames,
  isTable,
  OBJECT,
  OBJECT_TABLE,
  putHeader,
  skip,
  textStart,
} from "./packed.ts";
import { bucketCountOf, CAPACITY, COUNT, END, FIRST, firstBucketOf, nameHasher, SLOTS, tableBytesOf } from "./table.ts";

const MAX_CELL_BYTES = 512;

function needsTable(view: DataView, value: Node): boolean {
  return view.getUint8(value) >= ARRAY && skip(view, value) - value > MAX_CELL_BYTES;
}

/** What a packed entry takes in a tree. */
function bytesInTree(view: DataView, start: number, value: Node): number {
  const end = skip(view, value);
  if (!needsTable(view, value)) return roundedSize(end - start);
  const isObject = view.getUint8(value) === OBJECT;
  let bytes = roundedSize(value - start + HEADER_BYTES);
  let count = 0;
  for (let entry = value + HEADER_BYTES; entry < end; count++) {
    const child = isObject ? skip(view, entry) : entry;
    bytes += bytesInTree(view, entry, child);
    entry = skip(view, child);
  }
  return bytes + roundedSize(tableBytesOf(count, isObject));
}

export function treeBytesOf({ region, start }: Slice): number {
  return ARENA_HEADER_BYTES + bytesInTree(region.view, start, start);
}

export class Tree extends Arena {
  constructor(memory: Memory, packed: Slice, maxBytes = Infinity) {
    const bytes = treeBytesOf(packed);
    if (bytes > maxBytes) throw TOO_LARGE;
    super(memory, bytes);
    this.setWord(ROOT_SLOT, this.newCell(packed.region, packed.start, packed.start));
  }

  /** Good until the next change. */
  read(): Document {
    const { region, start } = this.block;
    return new Document(region, start + this.word(ROOT_SLOT), this.liveBytes, start);
  }

  /** Puts a packed entry in the place of the one that a slot holds. */
  replace(slot: Ref, isMember: boolean, entry: Slice): void {
    const { region, start } = entry;
    this.freeCell(this.word(slot), isMember);
    this.setWord(slot, this.newCell(region, start, isMember ? skip(region.view, start) : start));
  }

  /** Appends to the long string that ends a cell, if the cell has the room. */
  extendString(cell: Ref, string: Ref, text: Slice): boolean {
    const length = this.word(string + 1);
    const end = string + HEADER_BYTES + length;
    if (end - cell + text.length > roundedSize(end - cell)) return false;
    this.write(end, text.region, text.start, text.end);
    this.setWord(string + 1, length + text.length);
    return true;
  }

  /** `array` is the ref of a node with a table, as `object` is below. `values` are `count` packed ones. */
  insert(array: Ref, index: number, values: Slice, count: number): void {
    const table = this.withRoom(array, count, false);
    const end = this.word(table + END);
    const gap = table + SLOTS + 4 * (this.word(table + FIRST) + index);
    this.move(gap, table + SLOTS + 4 * end, gap + 4 * count);
    for (let i = 0, at = values.start; i < count; i++, at = skip(values.region.view, at)) {
      this.setWord(gap + 4 * i, this.newCell(values.region, at, at));
    }
    this.setWord(table + END, end + count);
    this.setWord(table + COUNT, this.word(table + COUNT) + count);
  }

  /** The name is new to the object. */
  addMember(object: Ref, { region, start }: Slice): void {
    const table = this.withRoom(object, 1, true);
    this.push(table, this.newCell(region, start, skip(region.view, start)), true);
  }

  /** `runs` holds the first position of each run of entries and the one after its last, in ascending order. */
  remove(container: Ref, isObject: boolean, runs: readonly number[]): void {
    const table = this.word(container + 1);
    const slots = table + SLOTS + 4 * this.word(table + FIRST);
    let count = this.word(table + COUNT);
    for (let run = 0; run < runs.length; run += 2) {
      for (let slot = slots + 4 * runs[run]; slot < slots + 4 * runs[run + 1]; slot += 4, count--) {
        this.freeCell(this.word(slot), isObject);
        if (isObject) this.setWord(slot, 0);
      }
    }
    if (!isObject) this.closeGaps(table, runs);
    this.setWord(table + COUNT, count);
    if (count < this.word(table + CAPACITY) >> 2) this.rebuild(container, 2 * count, isObject);
  }

  /** The longest stretch of slots that stays does not move, so that both ends of an array are cheap. */
  private closeGaps(table: Ref, runs: readonly number[]): void {
    const first = this.word(table + FIRST);
    const slots = table + SLOTS + 4 * first;
    // Each pair is now a stretch that stays.
    const kept = [0, ...runs, this.word(table + COUNT)];
    let anchor = 0;
    for (let i = 2; i < kept.length; i += 2) if (kept[i + 1] - kept[i] > kept[anchor + 1] - kept[anchor]) anchor = i;
    let start = kept[anchor];
    let end = kept[anchor + 1];
    for (let i = anchor - 2; i >= 0; i -= 2) {
      start -= kept[i + 1] - kept[i];
      this.move(slots + 4 * kept[i], slots + 4 * kept[i + 1], slots + 4 * start);
    }
    for (let i = anchor + 2; i < kept.length; i += 2) {
      this.move(slots + 4 * kept[i], slots + 4 * kept[i + 1], slots + 4 * end);
      end += kept[i + 1] - kept[i];
    }
    this.setWord(table + FIRST, first + start);
    this.setWord(table + END, first + end);
  }

  /** The container's table, with `extra` free slots at its end. */
  private withRoom(container: Ref, extra: number, isObject: boolean): Ref {
    const table = this.word(container + 1);
    if (this.word(table + END) + extra <= this.word(table + CAPACITY)) return table;
    const count = this.word(table + COUNT);
    return this.rebuild(container, count + (count >> 1) + extra, isObject);
  }

  private rebuild(container: Ref, capacity: number, isObject: boolean): Ref {
    const old = this.word(container + 1);
    const table = this.newTable(capacity, isObject);
    for (let i = this.word(old + FIRST), end = this.word(old + END); i < end; i++) {
      const cell = this.word(old + SLOTS + 4 * i);
      if (cell !== 0) this.push(table, cell, isObject);
    }
    this.free(old, tableBytesOf(this.word(old + CAPACITY), isObject));
    this.setWord(container + 1, table);
    return table;
  }

  private newTable(capacity: number, isObject: boolean): Ref {
    const bytes = tableBytesOf(capacity, isObject);
    const table = this.allocate(bytes);
    const at = this.open(table, bytes);
    this.block.region.bytes.fill(0, at, at + bytes);
    this.setWord(table + CAPACITY, capacity);
    return table;
  }

  private push(table: Ref, cell: Ref, isObject: boolean): void {
    const position = this.word(table + END);
    this.setWord(table + SLOTS + 4 * position, cell);
    this.setWord(table + END, position + 1);
    this.setWord(table + COUNT, this.word(table + COUNT) + 1);
    if (!isObject) return;
    const { region, start } = this.block;
    const hash = nameHasher().ofRange(region, textStart(region.view, start + cell), skip(region.view, start + cell));
    const capacity = this.word(table + CAPACITY);
    const buckets = table + SLOTS + 4 * capacity;
    const bucketCount = bucketCountOf(capacity);
    let bucket = firstBucketOf(hash, bucketCount);
    while (this.word(buckets + 4 * bucket) !== 0) if (++bucket === bucketCount) bucket = 0;
    this.setWord(buckets + 4 * bucket, position + 1);
  }

  private newCell(source: Region, start: number, value: Node): Ref {
    const { view } = source;
    const end = skip(view, value);
    if (!needsTable(view, value)) {
      const cell = this.allocate(end - start);
      this.write(cell, source, start, end);
      return cell;
    }
    const isObject = view.getUint8(value) === OBJECT;
    const cell = this.allocate(value - start + HEADER_BYTES);
    const table = this.newTable(new Document(source, value, 0).count(value), isObject);
    this.write(cell, source, start, value);
    const at = this.open(cell + value - start, HEADER_BYTES);
    putHeader(this.block.region.view, at, isObject ? OBJECT_TABLE : ARRAY_TABLE, table);
    for (let entry = value + HEADER_BYTES; entry < end; ) {
      const child = isObject ? skip(view, entry) : entry;
      this.push(table, this.newCell(source, entry, child), isObject);
      entry = skip(view, child);
    }
    return cell;
  }

  private freeCell(cell: Ref, isMember: boolean): void {
    const { region, start } = this.block;
    const { view } = region;
    const value = isMember ? skip(view, start + cell) : start + cell;
    const tag = view.getUint8(value);
    if (isTable(tag)) {
      const table = view.getInt32(value + 1, true);
      for (let i = this.word(table + FIRST), end = this.word(table + END); i < end; i++) {
        const child = this.word(table + SLOTS + 4 * i);
        if (child !== 0) this.freeCell(child, hasNames(tag));
      }
      this.free(table, tableBytesOf(this.word(table + CAPACITY), hasNames(tag)));
    }
    this.free(cell, skip(view, value) - start - cell);
  }
}
