import { equalBytes, type Int64, type Region, readInt64, Slice } from "../../../module-api/index.ts";
import {
  ARRAY,
  DOUBLE,
  HEADER_BYTES,
  hasNames,
  INT16,
  INT32,
  INT64,
  isTable,
  KINDS,
  type Kind,
  NULL,
  OBJECT,
  SMALL_INTEGER,
  skip,
  TRUE,
  textStart,
} from "./packed.ts";
import { bucketCountOf, CAPACITY, COUNT, END, FIRST, firstBucketOf, nameHasher, SLOTS } from "./table.ts";

/** A value of a document: the offset of its tag in the document's region. Good until the document is changed. */
export type Node = number;
export const NO_NODE: Node = -1;

/** Reads a document, whether it is all packed or has tables. Each method expects a node of the right kind. */
export class Document {
  readonly region: Region;
  readonly root: Node;
  /** About how many bytes the document takes. */
  readonly size: number;
  /** Where refs count from. */
  readonly base: number;
  /** That of the entry which `member` or `element` last found. See `Entries`. */
  position = 0;

  constructor(region: Region, root: Node, size: number, base = 0) {
    this.region = region;
    this.root = root;
    this.size = size;
    this.base = base;
  }

  static over(packed: Slice): Document {
    return new Document(packed.region, packed.start, packed.length);
  }

  tag(node: Node): number {
    return this.region.view.getUint8(node);
  }

  kind(node: Node): Kind {
    return KINDS[this.tag(node)];
  }

  boolean(node: Node): boolean {
    return this.tag(node) === TRUE;
  }

  integer(node: Node): Int64 {
    const { view } = this.region;
    const tag = view.getUint8(node);
    if (tag < NULL) return tag - SMALL_INTEGER;
    if (tag === INT16) return view.getInt16(node + 1, true);
    if (tag === INT32) return view.getInt32(node + 1, true);
    return tag === INT64 ? readInt64(view, node + 1) : view.getBigUint64(node + 1, true);
  }

  /** An integer too, which is rounded beyond 2^53. */
  number(node: Node): number {
    return this.tag(node) === DOUBLE ? this.region.view.getFloat64(node + 1, true) : Number(this.integer(node));
  }

  /** The string's UTF-8, without quotes or escapes. */
  string(node: Node, into = new Slice()): Slice {
    const { region } = this;
    return into.set(region, textStart(region.view, node), skip(region.view, node));
  }

  /** The number of entries in an array or object. */
  count(container: Node): number {
    const { view } = this.region;
    const tag = view.getUint8(container);
    if (isTable(tag)) return view.getInt32(this.table(container) + COUNT, true);
    let count = 0;
    for (let at = container + HEADER_BYTES, end = skip(view, container); at < end; at = skip(view, at)) count++;
    return tag === OBJECT ? count >> 1 : count;
  }

  entries(container: Node): Entries {
    return new Entries(this, container);
  }

  /** The value of this name, or `NO_NODE`. */
  member(object: Node, name: Slice): Node {
    const { view } = this.region;
    if (view.getUint8(object) !== OBJECT) return this.memberOfTable(this.table(object), name);
    const end = skip(view, object);
    for (let at = object + HEADER_BYTES, position = 0; at < end; position++) {
      const value = skip(view, at);
      if (this.isNamed(at, value, name)) return this.found(value, position);
      at = skip(view, value);
    }
    return NO_NODE;
  }

  /** The value at this index, which is not negative, or `NO_NODE`. */
  element(array: Node, index: number): Node {
    const { view } = this.region;
    if (view.getUint8(array) !== ARRAY) {
      return index < this.count(array) ? this.found(this.entryAt(array, index), index) : NO_NODE;
    }
    const end = skip(view, array);
    let at = array + HEADER_BYTES;
    for (let i = 0; i < index && at < end; i++) at = skip(view, at);
    return at < end ? this.found(at, index) : NO_NODE;
  }

  /** Where the entry at this position starts. In a packed container, the position after the last gives its end. */
  entryAt(container: Node, position: number): number {
    const { view } = this.region;
    const tag = view.getUint8(container);
    if (isTable(tag)) return this.base + view.getInt32(this.slotAt(container, position), true);
    let at = container + HEADER_BYTES;
    for (let left = tag === OBJECT ? 2 * position : position; left > 0; left--) at = skip(view, at);
    return at;
  }

  /** Where the table of a container that has one starts. */
  table(container: Node): number {
    return this.base + this.region.view.getInt32(container + 1, true);
  }

  slotAt(container: Node, position: number): number {
    const table = this.table(container);
    return table + SLOTS + 4 * (this.region.view.getInt32(table + FIRST, true) + position);
  }

  private memberOfTable(table: number, name: Slice): Node {
    const { view } = this.region;
    const capacity = view.getInt32(table + CAPACITY, true);
    const bucketCount = bucketCountOf(capacity);
    for (let bucket = firstBucketOf(nameHasher().of(name), bucketCount); ; ) {
      const position = view.getInt32(table + SLOTS + 4 * (capacity + bucket), true) - 1;
      if (position < 0) return NO_NODE;
      const cell = view.getInt32(table + SLOTS + 4 * position, true);
      if (cell !== 0) {
        const value = skip(view, this.base + cell);
        if (this.isNamed(this.base + cell, value, name)) return this.found(value, position);
      }
      if (++bucket === bucketCount) bucket = 0;
    }
  }

  private isNamed(entry: number, value: Node, name: Slice): boolean {
    const start = textStart(this.region.view, entry);
    return value - start === name.length && equalBytes(this.region, start, name.region, name.start, value - start);
  }

  private found(node: Node, position: number): Node {
    this.position = position;
    return node;
  }
}

/** Walks an array or object: `for (const entries = document.entries(node); entries.next(); ) use(entries.value)`. */
export class Entries {
  /** Where the entry starts. In an object, that is the string node of its name. */
  start: Node = NO_NODE;
  value: Node = NO_NODE;
  /** In an array, the index. In an object, a number that finds the entry again until one is added or removed. */
  position = -1;
  private readonly view: DataView;
  private readonly base: number;
  private readonly hasNames: boolean;
  private readonly isTable: boolean;
  /** Over slots in a table, and otherwise over the entries themselves. */
  private cursor: number;
  private readonly end: number;

  constructor(document: Document, container: Node) {
    const { view } = document.region;
    const tag = view.getUint8(container);
    this.view = view;
    this.base = document.base;
    this.hasNames = hasNames(tag);
    this.isTable = isTable(tag);
    const table = this.isTable ? document.table(container) : 0;
    this.cursor = this.isTable ? document.slotAt(container, 0) : container + HEADER_BYTES;
    this.end = this.isTable ? table + SLOTS + 4 * view.getInt32(table + END, true) : skip(view, container);
  }

  /** Moves to the next entry, and returns whether there is one. */
  next(): boolean {
    const { view } = this;
    while (this.cursor < this.end) {
      this.position++;
      if (!this.isTable) {
        this.cursor = skip(view, this.enter(this.cursor));
        return true;
      }
      const cell = view.getInt32(this.cursor, true);
      this.cursor += 4;
      if (cell === 0) continue;
      this.enter(this.base + cell);
      return true;
    }
    return false;
  }

  /** Passes over `count` elements of an array, in constant time if it has a table. */
  pass(count: number): void {
    if (this.isTable) this.cursor = Math.min(this.end, this.cursor + 4 * count);
    else for (let i = 0; i < count && this.cursor < this.end; i++) this.cursor = skip(this.view, this.cursor);
    this.position += count;
  }

  private enter(start: number): Node {
    this.start = start;
    this.value = this.hasNames ? skip(this.view, start) : start;
    return this.value;
  }
}
