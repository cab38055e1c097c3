import type { Database } from "../keyspace/database.ts";
import { Hash } from "../keyspace/hash/hash.ts";
import { NO_EXPIRY } from "../keyspace/records.ts";
import { slotOf } from "../keyspace/slots.ts";
import { ValueType } from "../keyspace/values.ts";
import { type Handle, NONE } from "../memory/heap.ts";
import { Slice } from "../memory/slice.ts";
import type { DataType } from "../module-api/data-type.ts";
import type { DatabaseView, HashView } from "../module-api/host.ts";
import { typedValue } from "./values.ts";

/** The last value of `nowMs` at which something that expires at `atMs` is still there. */
function lastMsOf({ keyspace }: Database, atMs: number): number {
  return keyspace.presentHorizonMs > keyspace.nowMs ? atMs - 1 : atMs;
}

/** Scratch space of one call. */
const hashes = new Int32Array(64);
const slots = new Uint16Array(hashes.length);

class FieldsView implements HashView {
  private readonly hash: Hash;
  private readonly db: Database;

  constructor(db: Database, key: Slice, record: Handle) {
    this.db = db;
    this.hash = new Hash(db, key, record);
  }

  get nextExpiryMs(): number {
    const { hash } = this;
    if (!hash.hasExpiredFields) return lastMsOf(this.db, hash.nextExpiryMs);
    let earliestMs = Infinity;
    hash.forEach((pair, fields) => {
      if (fields.expiry(pair) !== NO_EXPIRY) earliestMs = Math.min(earliestMs, fields.expiry(pair));
    });
    return lastMsOf(this.db, earliestMs);
  }

  get(field: Slice): Slice | undefined {
    return this.hash.get(field);
  }

  each(visit: (field: Slice, value: Slice) => void): void {
    const field = new Slice();
    const value = new Slice();
    this.hash.forEach((pair, fields) => {
      visit(fields.field(pair, field), fields.value(pair, value));
    });
  }
}

export class View implements DatabaseView {
  readonly index: number;
  readonly db: Database;

  constructor(db: Database) {
    this.db = db;
    this.index = db.index;
  }

  get size(): number {
    return this.db.size;
  }

  has(key: Slice): boolean {
    return this.find(key) !== NONE;
  }

  prefetch(keys: readonly Slice[]): void {
    const count = Math.min(keys.length, hashes.length);
    for (let i = 0; i < count; i++) {
      keys[i].guess = i;
      hashes[i] = this.db.keyspace.storage.hasher.of(keys[i]);
      if (this.db.table.slots !== undefined) slots[i] = slotOf(keys[i]);
    }
    this.db.table.entries.prefetch(hashes, count, slots);
  }

  value<Value>(key: Slice, type: DataType<Value>): Value | undefined {
    const record = this.find(key);
    return record === NONE ? undefined : typedValue(this.db.keyspace, record, type);
  }

  string(key: Slice): Slice | undefined {
    const record = this.find(key, ValueType.String);
    return record === NONE ? undefined : this.db.records.value(record);
  }

  hash(key: Slice): HashView | undefined {
    const record = this.find(key, ValueType.Hash);
    return record === NONE ? undefined : new FieldsView(this.db, key, record);
  }

  expiryOf(key: Slice): number {
    const record = this.db.table.entries.find(key);
    const atMs = record === NONE ? NO_EXPIRY : this.db.records.expiry(record);
    return atMs === NO_EXPIRY ? Infinity : lastMsOf(this.db, atMs);
  }

  scan(cursor: number, count: number, visit: (key: Slice) => void): number {
    const { db } = this;
    const found: Handle[] = [];
    const next = db.table.entries.scan(cursor, count, found);
    // Copies, so that a command may delete the keys that it visits.
    for (const key of found.filter((record) => !db.isExpired(record)).map((record) => db.records.key(record).copy()))
      visit(key);
    return next;
  }

  keysInSlot(slot: number): Slice[] {
    const found: Handle[] = [];
    this.db.table.tableOf(slot).scan(0, Infinity, found);
    return found.map((record) => this.db.records.key(record));
  }

  private find(key: Slice, type?: ValueType): Handle {
    const { db } = this;
    const record = db.table.entries.find(key);
    const isHidden =
      record === NONE || db.isExpired(record) || (type !== undefined && db.records.type(record) !== type);
    return isHidden ? NONE : record;
  }
}
