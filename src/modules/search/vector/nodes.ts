/**
 * Nodes keeps each vector in one allocation, with all that a search reads beside it. Nodes are numbered from 1, and
 * numbers are reused. A table gives each one's handle, so compaction moves a record without touching its links.
 *
 *   record  | owner | sibling | place | level | next copy | previous copy: all i32 | scale: f64 | vector | links |
 *   links   | count: i32 | node: i32 | ... | spare |           for each level: room for 2M on level 0, and M on the others
 *   table   | handle: i32 | mark: i32 |                        for a free number: NONE, and the next free one
 *
 * The vector is padded with zeros to a multiple of `STRIDE`. A FLAT field's records have no links.
 */
import { type Budget, type Heap, type Memory, NONE, offsetOf, Slice } from "../../../module-api/index.ts";
import { ELEMENT_TYPES, type ElementType } from "./elements.ts";
import { IntColumn } from "./int-column.ts";
import { STRIDE } from "./kernels.ts";
import { blobBytes, type VectorSpec } from "./spec.ts";

export const NO_NODE = 0;

/** The node's document. Once that is deleted, it is `NOBODY` while the node has copies, and then negative: see `Sweeper`. */
export const OWNER = 0;
/** The next node of the same document. */
export const SIBLING = 4;
/** Its index in the backlog, or `LINKED`, or `COPY`. */
export const PLACE = 8;
/** The highest level on which it has links. */
export const LEVEL = 12;
/** The list of nodes with the same vector, which starts at the one that is linked. */
export const NEXT_COPY = 16;
const PREVIOUS_COPY = 20;
/** For COSINE, one over the vector's length. Otherwise 1. */
export const SCALE = 24;
export const VECTOR = 32;

export const LINKED = -1;
export const COPY = -2;
export const NOBODY = 2 ** 31 - 1;

type Field = typeof OWNER | typeof SIBLING | typeof PLACE | typeof LEVEL | typeof NEXT_COPY | typeof PREVIOUS_COPY;

export class Nodes {
  readonly heap: Heap;
  readonly type: ElementType;
  readonly paddedDimensions: number;
  readonly table: IntColumn;
  /** All numbers in use are below this. */
  end = 1;
  count = 0;
  /** What the records take. */
  bytes = 0;
  private readonly m: number;
  private readonly blobBytes: number;
  private readonly linksStart: number;
  private readonly hasLinks: boolean;
  private firstFree = NO_NODE;

  constructor(spec: VectorSpec, heap: Heap, memory: Memory) {
    this.heap = heap;
    this.type = ELEMENT_TYPES[spec.type]();
    this.paddedDimensions = Math.ceil(spec.dimensions / STRIDE) * STRIDE;
    this.table = new IntColumn(memory);
    this.m = spec.m;
    this.blobBytes = blobBytes(spec);
    this.linksStart = VECTOR + this.paddedDimensions * this.type.bytes;
    this.hasLinks = spec.algorithm === "HNSW";
  }

  /** NONE for a free number. */
  handle(node: number): number {
    return this.table.values[2 * node];
  }

  get(node: number, field: Field): number {
    const handle = this.handle(node);
    return this.heap.region(handle).view.getInt32(offsetOf(handle) + field, true);
  }

  set(node: number, field: Field, value: number): void {
    const handle = this.handle(node);
    this.heap.region(handle).view.setInt32(offsetOf(handle) + field, value, true);
  }

  isDeleted(node: number): boolean {
    return this.get(node, OWNER) < 0;
  }

  blobOf(node: number): Slice {
    const handle = this.handle(node);
    const start = offsetOf(handle) + VECTOR;
    return new Slice(this.heap.region(handle), start, start + this.blobBytes);
  }

  addCopy(original: number, copy: number): void {
    this.set(copy, PLACE, COPY);
    this.chainCopies(copy, this.get(original, NEXT_COPY));
    this.chainCopies(original, copy);
  }

  /** Returns the node before it in the list. */
  removeCopy(copy: number): number {
    const previous = this.get(copy, PREVIOUS_COPY);
    this.chainCopies(previous, this.get(copy, NEXT_COPY));
    return previous;
  }

  /** The new node has no links, and its other fields are 0. */
  create(blob: Slice, scale: number, level: number): number {
    const node = this.firstFree === NO_NODE ? this.end : this.firstFree;
    const nextFree = this.table.get(2 * node + 1);
    this.table.set(2 * node + 1, 0);
    const bytes = this.hasLinks ? this.linksOffset(level + 1) : this.linksStart;
    const handle = this.heap.allocate(bytes);
    this.table.set(2 * node, handle);
    if (node === this.end) this.end++;
    else this.firstFree = nextFree;
    this.count++;
    this.bytes += this.heap.capacity(handle);

    const region = this.heap.region(handle);
    const start = offsetOf(handle);
    region.bytes.fill(0, start, start + bytes);
    region.view.setInt32(start + LEVEL, level, true);
    region.view.setFloat64(start + SCALE, scale, true);
    blob.copyTo(region, start + VECTOR);
    return node;
  }

  free(node: number): void {
    const handle = this.handle(node);
    this.bytes -= this.heap.capacity(handle);
    this.heap.free(handle);
    this.table.set(2 * node, NONE);
    this.table.set(2 * node + 1, this.firstFree);
    this.firstFree = node;
    if (--this.count > 0) return;
    this.table.clear();
    this.end = 1;
    this.firstFree = NO_NODE;
  }

  clearMarks(): void {
    for (let node = 1; node < this.end; node++) if (this.handle(node) !== NONE) this.table.set(2 * node + 1, 0);
  }

  maxLinks(level: number): number {
    return level === 0 ? 2 * this.m : this.m;
  }

  /** Where in a record the links of a level start. */
  linksOffset(level: number): number {
    return this.linksStart + (level === 0 ? 0 : 4 * ((level + 1) * this.m + level));
  }

  links(node: number, level: number): number[] {
    const handle = this.handle(node);
    const { view } = this.heap.region(handle);
    const start = offsetOf(handle) + this.linksOffset(level);
    const links: number[] = [];
    for (let i = 1, count = view.getInt32(start, true); i <= count; i++) links.push(view.getInt32(start + 4 * i, true));
    return links;
  }

  setLinks(node: number, level: number, links: readonly number[]): void {
    const handle = this.handle(node);
    const { view } = this.heap.region(handle);
    const start = offsetOf(handle) + this.linksOffset(level);
    view.setInt32(start, links.length, true);
    for (let i = 0; i < links.length; i++) view.setInt32(start + 4 + 4 * i, links[i], true);
  }

  /** Visits the nodes from `cursor` until the budget is spent. Returns the cursor to go on from, or 0 at the end. */
  visit(cursor: number, budget: Budget, visit: (node: number) => void): number {
    for (let node = Math.max(cursor, 1); node < this.end; node++) {
      if (budget.isSpent) return node;
      budget.spend(1);
      if (this.handle(node) !== NONE) visit(node);
    }
    return 0;
  }

  relocate(cursor: number, budget: Budget): number {
    return this.visit(cursor, budget, (node) => {
      const moved = this.heap.relocate(this.handle(node));
      if (moved !== this.handle(node)) budget.spendBytes(this.linksStart);
      this.table.set(2 * node, moved);
    });
  }

  private chainCopies(node: number, next: number): void {
    this.set(node, NEXT_COPY, next);
    if (next !== NO_NODE) this.set(next, PREVIOUS_COPY, node);
  }
}
