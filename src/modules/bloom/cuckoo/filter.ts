/**
 * A CuckooFilter is a chain of tables, each `expansion` times as large as the one before.
 *
 * Two items that share a fingerprint and buckets in one table share them in all smaller ones. So a deletion takes
 * from the largest table first: if it takes another item's entry there, its own then stands in for that.
 */
import { type Block, type Memory, murmurHash64A, type Slice, Word64 } from "../../../module-api/index.ts";
import { tryAllocate } from "../blocks.ts";
import { Table } from "./table.ts";

export const MAX_BUCKET_SIZE = 255;
export const MAX_MOVES = 65535;
export const MAX_EXPANSION = 32768;
export const MAX_TABLES = 65535;
export const DEFAULTS = { bucketSize: 2, maxMoves: 20, expansion: 1 } as const;

/** Deletions start a compaction once they exceed this share of the items. */
const COMPACTION_SHARE = 0.1;

const SEED = new Word64();
/** That of the item at hand. */
const hash = new Word64();

export interface Shape {
  /** Of the first table. A power of two. */
  readonly bucketCount: number;
  readonly bucketSize: number;
  readonly maxMoves: number;
  /** A power of two, or 0 for a filter that does not grow. */
  readonly expansion: number;
}

export type Insertion = "inserted" | "full" | "no room";

/** Sets `hash`, and returns it modulo 255, plus 1. Its halves can be added, since 2^32 leaves 1. */
function fingerprintOf(item: Slice): number {
  const { high, low } = murmurHash64A(item, SEED, hash);
  return (((high >>> 16) + (high & 0xffff) + (low >>> 16) + (low & 0xffff)) % 255) + 1;
}

export function tableBytes({ bucketCount, bucketSize, expansion }: Shape, index: number): number {
  return bucketCount * bucketSize * expansion ** index;
}

export class CuckooFilter {
  readonly shape: Shape;
  readonly tables: Table[] = [];
  count: number;
  /** Since the last compaction. */
  deletions: number;
  private readonly memory: Memory;

  /** It needs a table before it can be used. */
  constructor(memory: Memory, shape: Shape, count = 0, deletions = 0) {
    this.memory = memory;
    this.shape = shape;
    this.count = count;
    this.deletions = deletions;
  }

  get blocks(): Block[] {
    return this.tables.map((table) => table.slots);
  }

  /** Adds an empty table, if there is room. */
  grow(): boolean {
    const slots = tryAllocate(this.memory, tableBytes(this.shape, this.tables.length));
    if (slots !== undefined) this.tables.push(new Table(slots, this.shape.bucketSize));
    return slots !== undefined;
  }

  has(item: Slice): boolean {
    const fingerprint = fingerprintOf(item);
    for (const table of this.tables) if (table.has(hash.low, fingerprint)) return true;
    return false;
  }

  countOf(item: Slice): number {
    const fingerprint = fingerprintOf(item);
    let count = 0;
    for (const table of this.tables) count += table.count(hash.low, fingerprint);
    return count;
  }

  insert(item: Slice, maxTables: number): Insertion {
    const { tables, shape } = this;
    const fingerprint = fingerprintOf(item);
    let index = tables.length - 1;
    while (index >= 0 && !tables[index].place(hash.low, fingerprint)) index--;
    if (index < 0 && !tables[tables.length - 1].force(hash.low, fingerprint, shape.maxMoves)) {
      if (shape.expansion === 0) return "full";
      if (tables.length >= maxTables || !this.grow()) return "no room";
      tables[tables.length - 1].place(hash.low, fingerprint);
    }
    // A loaded filter may claim any counts, and must still be saved with ones that load.
    if (this.count < Number.MAX_SAFE_INTEGER) this.count++;
    return "inserted";
  }

  delete(item: Slice): boolean {
    const { tables } = this;
    const fingerprint = fingerprintOf(item);
    let index = tables.length - 1;
    while (index >= 0 && !tables[index].remove(hash.low, fingerprint)) index--;
    if (index < 0) return false;
    if (this.count > 0) this.count--;
    if (this.deletions < Number.MAX_SAFE_INTEGER) this.deletions++;
    if (tables.length > 1 && this.deletions > this.count * COMPACTION_SHARE) this.compact(false);
    return true;
  }

  /** Drops tables from the end by moving their entries to older ones. Unless `isThorough`, it stops at one that stays. */
  compact(isThorough: boolean): void {
    const { tables } = this;
    const older = tables.slice();
    while (older.length > 1) {
      const table = older.pop() as Table;
      const isEmpty = table.drainInto(older);
      if (!isEmpty && !isThorough) break;
      if (!isEmpty || table !== tables.at(-1)) continue;
      tables.pop();
      this.memory.free(table.slots);
    }
    this.deletions = 0;
  }
}
