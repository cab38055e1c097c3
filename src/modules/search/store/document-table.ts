/**
 * DocumentTable gives each indexed key an ID, and keeps what scoring needs to know of it.
 *
 *   row    | entry: handle | maxFrequency: i32 | length: i32 | score: f32 |      one for each ID; NONE once deleted
 *   entry  | id: i32 | key: prefixed |                                           in a hash table
 *   norm   | maxFrequency: u8 |      one for each ID; 0 unless it fits and the score is 1. Unlike rows, they stay in the cache
 */

import {
  type Block,
  type Budget,
  CommandError,
  type Handle,
  HashTable,
  type Heap,
  type Memory,
  NONE,
  offsetOf,
  prefixedSize,
  Slice,
  type Storage,
  touch,
  writePrefixed,
} from "../../../module-api/index.ts";
import { mapped } from "../mapped.ts";
import { FIRST_BLOCK_BYTES, reserve, trim } from "./blocks.ts";
import type { Renumbering } from "./ids.ts";

export const ROW_WORDS = 4;
export const MAX_FREQUENCY = 1;
export const LENGTH = 2;
export const SCORE = 3;
const KEY_OFFSET = 4;
/** What one block has rows for. */
const MAX_ID = 50_000_000;

/** Scratch space of one call. */
const batch = new Int32Array(64);

export class DocumentTable {
  lastId = 0;
  /** See `without`. */
  hiddenCount = 0;
  /** Of all documents that are not deleted. */
  totalLength = 0;
  /** Good until the next write, like any view of a block. */
  readonly rows: Block;
  readonly norms: Block;
  private readonly storage: Storage;
  private readonly heap: Heap;
  private readonly memory: Memory;
  private readonly table: HashTable;
  private entryBytes = 0;

  constructor(storage: Storage, memory: Memory) {
    this.storage = storage;
    this.heap = storage.heap;
    this.memory = memory;
    this.table = new HashTable(storage, KEY_OFFSET);
    this.rows = memory.allocate(FIRST_BLOCK_BYTES);
    this.norms = memory.allocate(FIRST_BLOCK_BYTES);
  }

  get size(): number {
    return this.table.size - this.hiddenCount;
  }

  get deletedCount(): number {
    return this.lastId - this.size;
  }

  get keyBytes(): number {
    return this.table.bytes + this.entryBytes;
  }

  has(id: number): boolean {
    return this.rows.int32[id * ROW_WORDS] !== NONE;
  }

  /** 0 for a key that is not indexed. */
  idOf(key: Slice): number {
    const entry = this.table.find(key);
    return entry === NONE ? 0 : this.idIn(entry);
  }

  /** Good until the next write. */
  keyOf(id: number, into = new Slice()): Slice {
    return this.table.keyOf(this.rows.int32[id * ROW_WORDS], into);
  }

  /** Like `keyOf`, with the cache misses overlapped. */
  keysOf(ids: readonly number[]): Slice[] {
    const rows = this.rows.int32;
    for (let i = 0; i < Math.min(ids.length, batch.length); i++) batch[i] = rows[ids[i] * ROW_WORDS];
    touch(this.heap, batch, Math.min(ids.length, batch.length), 0);
    return mapped(ids, (id) => this.keyOf(id));
  }

  add(key: Slice, score: number): number {
    if (this.lastId === MAX_ID) throw new CommandError(`An index is limited to ${MAX_ID} documents`);
    reserve(this.memory, this.rows, (this.lastId + 2) * ROW_WORDS * 4);
    reserve(this.memory, this.norms, this.lastId + 2);
    const entry = this.heap.allocate(KEY_OFFSET + prefixedSize(key.length));
    const id = ++this.lastId;
    this.entryBytes += this.heap.capacity(entry);
    this.setId(entry, id);
    writePrefixed(key, this.heap.region(entry), offsetOf(entry) + KEY_OFFSET);
    this.table.insert(this.storage.hasher.of(key), entry);
    this.rows.int32[id * ROW_WORDS] = entry;
    this.rows.float32[id * ROW_WORDS + SCORE] = score;
    return id;
  }

  setTextSize(id: number, maxFrequency: number, length: number): void {
    const rows = this.rows.int32;
    rows[id * ROW_WORDS + MAX_FREQUENCY] = maxFrequency;
    rows[id * ROW_WORDS + LENGTH] = length;
    this.totalLength += length;
    const isPlain = maxFrequency <= 0xff && this.rows.float32[id * ROW_WORDS + SCORE] === 1;
    this.norms.uint8[id] = isPlain ? maxFrequency : 0;
  }

  remove(id: number): void {
    const rows = this.rows.int32;
    const entry = rows[id * ROW_WORDS];
    this.table.remove(this.table.hashOf(entry), entry);
    this.entryBytes -= this.heap.capacity(entry);
    this.heap.free(entry);
    rows[id * ROW_WORDS] = NONE;
    this.totalLength -= rows[id * ROW_WORDS + LENGTH];
  }

  /** Runs something that only reads, to which these documents look deleted. */
  without<Result>(ids: readonly number[], read: () => Result): Result {
    const rows = this.rows.int32;
    const entries = ids.map((id) => rows[id * ROW_WORDS]);
    for (const id of ids) rows[id * ROW_WORDS] = NONE;
    this.hiddenCount = ids.length;
    try {
      return read();
    } finally {
      for (const [i, id] of ids.entries()) rows[id * ROW_WORDS] = entries[i];
      this.hiddenCount = 0;
    }
  }

  /** Closes the gaps that deleted documents left. */
  renumber(): Renumbering {
    const rows = this.rows.int32;
    const norms = this.norms.uint8;
    const newIds = new Int32Array(this.lastId + 1);
    this.lastId = 0;
    for (let id = 1; id < newIds.length; id++) {
      if (rows[id * ROW_WORDS] === NONE) continue;
      const newId = ++this.lastId;
      newIds[id] = newId;
      if (newId === id) continue;
      this.setId(rows[id * ROW_WORDS], newId);
      norms[newId] = norms[id];
      for (let i = 0; i < ROW_WORDS; i++) rows[newId * ROW_WORDS + i] = rows[id * ROW_WORDS + i];
    }
    rows.fill(0, (this.lastId + 1) * ROW_WORDS);
    trim(this.memory, this.rows, (this.lastId + 1) * ROW_WORDS * 4);
    trim(this.memory, this.norms, this.lastId + 1);
    return newIds;
  }

  relocate(cursor: number, budget: Budget): number {
    return this.table.relocate(cursor, budget, (_entry, moved) => {
      this.rows.int32[this.idIn(moved) * ROW_WORDS] = moved;
    });
  }

  dismantle(budget: Budget): boolean {
    return this.table.dismantle(budget, (entry) => this.heap.free(entry));
  }

  private idIn(entry: Handle): number {
    return this.heap.region(entry).view.getInt32(offsetOf(entry), true);
  }

  private setId(entry: Handle, id: number): void {
    this.heap.region(entry).view.setInt32(offsetOf(entry), id, true);
  }
}
