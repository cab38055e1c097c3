/**
 * FieldTable is a large hash: a `HashTable` with one allocation for each field, whose handle is its `Pair`.
 *
 *   entry  | field: prefixed | value: prefixed | its place in the `ExpiryQueue`, if it expires |
 *
 * Invariants, which `check()` asserts:
 * - Every queued entry is in the table.
 * - `entryBytes` is the sum of the entries' capacities.
 */
import assert from "node:assert";
import { type Handle, type Heap, offsetOf } from "../../memory/heap.ts";
import { prefixedEnd, prefixedSize, readPrefixed, writePrefixed } from "../../memory/prefixed.ts";
import { Slice } from "../../memory/slice.ts";
import { HashTable } from "../../structures/hash-table.ts";
import type { Budget, Storage } from "../../structures/storage.ts";
import { NO_EXPIRY } from "../records.ts";
import type { BoxedValue } from "../values.ts";
import { hashEncodingName } from "./encoding.ts";
import { ExpiryQueue, entryEnd, NOT_QUEUED, SLOT_INDEX_BYTES } from "./expiry-queue.ts";
import { type Fields, NO_PAIR, type Pair } from "./fields.ts";

const PAIRS_PER_STEP = 256;

export class FieldTable implements Fields, BoxedValue {
  readonly entries: HashTable;
  /** Redis would keep this hash in a table too. That is so unless its listpack limits are set very high. */
  isConverted = false;
  private queue: ExpiryQueue | undefined = undefined;
  private entryBytes = 0;
  private readonly storage: Storage;
  private readonly heap: Heap;

  constructor(storage: Storage) {
    this.storage = storage;
    this.heap = storage.heap;
    this.entries = new HashTable(storage, 0);
  }

  /** A table with the same fields, values and expiry times. */
  static from(storage: Storage, source: Fields, isConverted: boolean): FieldTable {
    const table = new FieldTable(storage);
    table.isConverted = isConverted;
    if (source.isTimed) table.allowExpiry();
    const field = new Slice();
    const value = new Slice();
    let cursor = 0;
    do {
      const pairs: Pair[] = [];
      cursor = source.scan(cursor, PAIRS_PER_STEP, pairs);
      for (const pair of pairs)
        table.addExpiring(source.field(pair, field), source.value(pair, value), source.expiry(pair));
    } while (cursor !== 0);
    return table;
  }

  get size(): number {
    return this.entries.size;
  }

  get isTimed(): boolean {
    return this.queue !== undefined;
  }

  get encoding(): string {
    return hashEncodingName(this.isConverted, this.isTimed);
  }

  get bytes(): number {
    return this.entries.bytes + this.entryBytes + (this.queue?.bytes ?? 0);
  }

  find(field: Slice): Pair {
    return this.entries.find(field);
  }

  field(entry: Pair, into: Slice): Slice {
    return this.entries.keyOf(entry, into);
  }

  value(entry: Pair, into: Slice): Slice {
    const region = this.heap.region(entry);
    return readPrefixed(region, prefixedEnd(region, offsetOf(entry)), into);
  }

  expiry(entry: Pair): number {
    const index = this.queueIndexOf(entry);
    return index === NOT_QUEUED ? NO_EXPIRY : (this.queue as ExpiryQueue).expiryAt(index);
  }

  firstToExpire(): Pair {
    const { queue } = this;
    return queue === undefined || queue.size === 0 ? NO_PAIR : queue.entryAt(0);
  }

  scan(cursor: number, count: number, out: Pair[]): number {
    return this.entries.scan(cursor, count, out);
  }

  allowExpiry(): void {
    this.queue = new ExpiryQueue(this.heap);
  }

  add(field: Slice, value: Slice): Pair {
    const { heap } = this;
    const entry = heap.allocate(prefixedSize(field.length) + prefixedSize(value.length));
    const region = heap.region(entry);
    writePrefixed(value, region, writePrefixed(field, region, offsetOf(entry)));
    this.entries.insert(this.storage.hasher.of(field), entry);
    this.entryBytes += heap.capacity(entry);
    return entry;
  }

  /** `atMs` is a time or NO_EXPIRY. */
  addExpiring(field: Slice, value: Slice, atMs: number): void {
    const entry = this.add(field, value);
    if (atMs !== NO_EXPIRY) this.setExpiry(entry, field, atMs);
  }

  setValue(entry: Pair, field: Slice, value: Slice): Pair {
    const { heap } = this;
    const fieldBytes = prefixedSize(field.length);
    const bytes = fieldBytes + prefixedSize(value.length);
    if (offsetOf(entry) + bytes === entryEnd(heap, entry)) {
      writePrefixed(value, heap.region(entry), offsetOf(entry) + fieldBytes);
      return entry;
    }
    const index = this.queueIndexOf(entry);
    const resized = this.resize(entry, field, index === NOT_QUEUED ? bytes : bytes + SLOT_INDEX_BYTES, fieldBytes);
    writePrefixed(value, heap.region(resized), offsetOf(resized) + fieldBytes);
    if (index !== NOT_QUEUED) this.queue?.repoint(index, resized);
    return resized;
  }

  setExpiry(entry: Pair, field: Slice, atMs: number): void {
    const queue = this.queue as ExpiryQueue;
    const index = queue.indexOf(entry);
    if (index !== NOT_QUEUED) {
      if (atMs === NO_EXPIRY) queue.remove(index);
      else queue.put(index, entry, atMs);
    } else if (atMs !== NO_EXPIRY) {
      const bytes = entryEnd(this.heap, entry) - offsetOf(entry);
      queue.add(this.resize(entry, field, bytes + SLOT_INDEX_BYTES, bytes), atMs);
    }
  }

  remove(entry: Pair, field: Slice): void {
    const index = this.queueIndexOf(entry);
    if (index !== NOT_QUEUED) this.queue?.remove(index);
    this.entries.remove(this.storage.hasher.of(field), entry);
    this.free(entry);
  }

  prefetch(hashes: Int32Array, count: number): void {
    this.entries.prefetch(hashes, count);
  }

  copy(): FieldTable {
    const { heap, storage } = this;
    if (this.isTimed) return FieldTable.from(storage, this, this.isConverted);
    const copy = new FieldTable(storage);
    copy.isConverted = this.isConverted;
    copy.entries.cloneFrom(this.entries, (entry) => {
      const clone = heap.clone(entry, entryEnd(heap, entry) - offsetOf(entry));
      copy.entryBytes += heap.capacity(clone);
      return clone;
    });
    return copy;
  }

  relocate(cursor: number, budget: Budget): number {
    const { queue } = this;
    queue?.relocate();
    return this.entries.relocate(cursor, budget, (entry, moved) => {
      const index = queue?.indexOf(moved, entry) ?? NOT_QUEUED;
      if (index !== NOT_QUEUED) queue?.repoint(index, moved);
    });
  }

  release(budget: Budget): boolean {
    this.queue?.clear();
    return this.entries.dismantle(budget, (entry) => this.free(entry));
  }

  check(): void {
    this.entries.check();
    this.queue?.check();
    const entries = this.entries.entries();
    assert.equal(entries.filter((entry) => this.queueIndexOf(entry) !== NOT_QUEUED).length, this.queue?.size ?? 0);
    const entryBytes = entries.reduce((sum, entry) => sum + this.heap.capacity(entry), 0);
    assert.equal(entryBytes, this.entryBytes);
  }

  private queueIndexOf(entry: Handle): number {
    return this.queue === undefined ? NOT_QUEUED : this.queue.indexOf(entry);
  }

  private resize(entry: Handle, field: Slice, bytes: number, keptBytes: number): Handle {
    const { heap } = this;
    const oldCapacity = heap.capacity(entry);
    const resized = heap.reallocate(entry, bytes, keptBytes);
    if (resized === entry) return entry;
    this.entries.replace(this.storage.hasher.of(field), entry, resized);
    this.entryBytes += heap.capacity(resized) - oldCapacity;
    return resized;
  }

  private free(entry: Handle): void {
    this.entryBytes -= this.heap.capacity(entry);
    this.heap.free(entry);
  }
}
