import { type Handle, NONE } from "../memory/heap.ts";
import type { Int64 } from "../memory/int64.ts";
import { Slice } from "../memory/slice.ts";
import { WRONG_TYPE } from "../protocol/errors.ts";
import type { Storage } from "../structures/storage.ts";
import type { KeyEvent } from "./events.ts";
import { Hash } from "./hash/hash.ts";
import { KeyTable } from "./key-table.ts";
import type { Keyspace } from "./keyspace.ts";
import type { Loan } from "./loans.ts";
import { BOX_BYTES, NO_EXPIRY, type Records } from "./records.ts";
import { type BoxedValue, ValueType } from "./values.ts";

/**
 * One numbered database, and the gate that every write passes. A write has three steps:
 *
 * 1. `edit` finds the record, and lets a running snapshot save it first. Only an `edit` that names the type
 *    allows the value to be changed in place; after any other, it may be replaced, moved or given an expiry.
 * 2. The value is changed, in place or by the methods here that take the record. They return the handle
 *    to use from then on, and slices of the old value are void.
 * 3. `commit` tells everyone who cares. It is left out if nothing changed after all.
 *
 * Lookups return NONE for a key that is missing or has expired. Given a type, they throw WRONGTYPE for
 * any other.
 */
export class Database {
  readonly index: number;
  readonly keyspace: Keyspace;
  readonly records: Records;
  readonly storage: Storage;
  table: KeyTable;

  constructor(keyspace: Keyspace, index: number) {
    this.index = index;
    this.keyspace = keyspace;
    this.records = keyspace.records;
    this.storage = keyspace.storage;
    this.table = new KeyTable(keyspace);
  }

  /** Includes keys that have expired and are not yet removed. */
  get size(): number {
    return this.table.entries.size;
  }

  /** A lookup that leaves no trace in the statistics or in the key's idle time. */
  find(key: Slice): Handle {
    const record = this.table.entries.find(key);
    if (record === NONE || !this.records.expires(record) || !this.isExpired(record)) return record;
    if (!this.keyspace.isExpiryPaused) this.expire(key, record);
    return NONE;
  }

  /** A lookup that counts as a hit or a miss, but not as a use of the key. */
  inspect(key: Slice): Handle {
    const record = this.find(key);
    if (record !== NONE) {
      this.keyspace.stats.hits++;
    } else {
      this.keyspace.stats.misses++;
      this.keyspace.noteKey(this, key, "keymiss");
    }
    return record;
  }

  read(key: Slice, type?: ValueType): Handle {
    const record = this.inspect(key);
    if (record !== NONE) this.use(record, type);
    return record;
  }

  edit(key: Slice, type?: ValueType): Handle {
    const record = this.find(key);
    if (record === NONE) return NONE;
    this.use(record, type);
    if (type === undefined) this.save(record);
    else this.preserve(record);
    return record;
  }

  /** Readies a record that was not found by `edit` for a change in place. */
  preserve(record: Handle): void {
    const { loans } = this.keyspace;
    this.save(record);
    if (loans.size > 0) loans.recall(record);
  }

  /** For one who is about to write and could wait: the loan that `preserve` would have to recall, if any. */
  loanOf(record: Handle): Loan | undefined {
    this.save(record);
    return this.keyspace.loans.of(record);
  }

  isExpired(record: Handle): boolean {
    const expiry = this.records.expiry(record);
    return expiry !== NO_EXPIRY && expiry < this.keyspace.expiryHorizonMs;
  }

  /**
   * Gives the key a new value of `valueLength` bytes, which the caller then writes. `old` is what `edit`
   * returned for the key. Its value and expiry are gone afterwards.
   */
  create(key: Slice, old: Handle, type: ValueType, valueLength: number, expiry: Int64 = NO_EXPIRY): Handle {
    const { keyspace, records, table } = this;
    const hash = this.storage.hasher.of(key);
    const spare = old !== NONE && this.vacate(old) ? old : NONE;
    const record = records.format(spare, key, type | table.snapshotMark, valueLength, expiry);
    if (old === NONE) {
      records.setAccess(record, keyspace.access.initial());
      table.entries.insert(hash, record, table.partOf(key));
      keyspace.noteKey(this, key, "new");
    } else if (record !== old) {
      records.setAccess(record, records.access(old));
      table.entries.replace(hash, old, record, table.partOf(key));
      if (spare !== NONE) this.storage.heap.free(old);
    }
    if (expiry !== NO_EXPIRY) table.addExpiry(key, record);
    return record;
  }

  /** Like `create`. To box a value that has outgrown its record, pass `records.exactExpiry(old)`. */
  createBoxed(key: Slice, old: Handle, type: ValueType, value: BoxedValue, expiry: Int64 = NO_EXPIRY): Handle {
    const record = this.create(key, old, type, BOX_BYTES, expiry);
    this.records.box(record, value);
    return record;
  }

  /** Like `create`, with the bytes given. They must not lie in `old`. */
  createInline(key: Slice, old: Handle, type: ValueType, value: Slice, expiry: Int64 = NO_EXPIRY): Handle {
    const record = this.create(key, old, type, value.length, expiry);
    this.records.write(record, 0, value);
    return record;
  }

  /** Adds a record that is in no table, and tells nobody. Its key must be missing. */
  insert(key: Slice, record: Handle): void {
    const { table, records } = this;
    records.setSnapshotMark(record, table.snapshotMark);
    table.entries.insert(this.storage.hasher.of(key), record, table.partOf(key));
    table.addExpiry(key, record);
    if (records.hasTimedParts(record)) this.addTimedParts(key, record);
  }

  /** Frees a record that is in no table. */
  discard(record: Handle): void {
    if (this.releaseValue(record)) this.storage.heap.free(record);
  }

  /** Replaces `removed` bytes at `offset` of an inline value with room for `inserted` others. */
  splice(key: Slice, record: Handle, offset: number, removed: number, inserted: number): Handle {
    return this.follow(key, record, this.records.splice(record, offset, removed, inserted));
  }

  setExpiry(key: Slice, record: Handle, expiry: Int64): Handle {
    // An inline value moves with its record.
    if (!this.records.isBoxed(record)) this.preserve(record);
    this.table.removeExpiry(record);
    const updated = this.follow(key, record, this.records.setExpiry(record, expiry));
    this.table.addExpiry(key, updated);
    return updated;
  }

  /** Takes a key out without `commit`. `key` must not lie in the record. */
  remove(key: Slice, record: Handle): void {
    this.save(record);
    this.table.entries.remove(this.storage.hasher.of(key), record, this.table.partOf(key));
    if (this.vacate(record)) this.storage.heap.free(record);
  }

  /** Publishes a change to the key. `event` is left out only where Redis names none. */
  commit(key: Slice, event?: KeyEvent): void {
    this.keyspace.changeCount++;
    this.keyspace.publishKey(this, key, event);
  }

  /** Like `commit`, for a change to be stored and replicated that does not concern WATCH or clients' caches. */
  commitQuietly(key: Slice, event?: KeyEvent): void {
    this.keyspace.changeCount++;
    this.keyspace.publishQuietly(key);
    if (event !== undefined) this.keyspace.noteKey(this, key, event);
  }

  /** The whole of a deletion. Returns whether the key was there. */
  delete(key: Slice, event: KeyEvent = "del"): boolean {
    const record = this.find(key);
    if (record === NONE) return false;
    this.remove(key, record);
    this.commit(key, event);
    return true;
  }

  /** Removes a key whose time has come. That is the keyspace's own doing, not the running command's. */
  expire(key: Slice, record: Handle): void {
    this.remove(key, record);
    this.keyspace.stats.expired++;
    this.keyspace.effects.add(this.index, this.keyspace.deletions.expiry, key);
    this.keyspace.publishKey(this, key, "expired");
  }

  /** Moves a record that came from `edit` to `newKey` in `target`, where that is missing. */
  move(key: Slice, record: Handle, target: Database, newKey: Slice): void {
    if (this.records.hasTimedParts(record)) this.countExpiringHash(record, -1);
    target.adopt(newKey, record, "move");
    this.records.setTimedParts(record, false);
    this.remove(key, record);
  }

  /** Creates `key`, which is missing, with the value and expiry of a record of another key or database. */
  adopt(key: Slice, source: Handle, mode: "copy" | "move"): Handle {
    const { records } = this;
    const type = records.type(source);
    const expiry = records.exactExpiry(source);
    const record = records.isBoxed(source)
      ? this.createBoxed(
          key,
          NONE,
          type,
          mode === "copy" ? records.boxed(source).copy() : records.unbox(source),
          expiry,
        )
      : this.createInline(key, NONE, type, records.value(source), expiry);
    records.setVariant(record, records.isVariant(source));
    if (records.hasTimedParts(source)) {
      records.setTimedParts(record, true);
      this.addTimedParts(key, record);
    }
    if (mode === "move") records.setAccess(record, records.access(source));
    return record;
  }

  /** The bytes of a string, in place, or undefined if the key is missing. */
  getString(key: Slice): Slice | undefined {
    const record = this.read(key, ValueType.String);
    return record === NONE ? undefined : this.records.value(record);
  }

  private use(record: Handle, type: ValueType | undefined): void {
    this.keyspace.access.touch(record);
    if (type !== undefined && this.records.type(record) !== type) throw WRONG_TYPE;
  }

  private save(record: Handle): void {
    this.keyspace.snapshot?.preserve(this.table, record);
  }

  private addTimedParts(key: Slice, record: Handle): void {
    // The sweep finds out on its first visit when the parts are really due.
    this.table.schedule(key, this.keyspace.nowMs);
    this.countExpiringHash(record, 1);
  }

  private countExpiringHash(record: Handle, sign: 1 | -1): void {
    if (new Hash(this, new Slice(), record).isExpiring) this.table.expiringHashCount += sign;
  }

  /** Gives up what a record holds besides its own memory. Returns whether that is the caller's to free or reuse. */
  private vacate(record: Handle): boolean {
    this.table.removeExpiry(record);
    if (this.records.hasTimedParts(record)) this.countExpiringHash(record, -1);
    return this.releaseValue(record);
  }

  private releaseValue(record: Handle): boolean {
    const { loans, reclaimer } = this.keyspace;
    if (!this.records.isBoxed(record)) return !loans.inherit(record);
    const value = this.records.unbox(record);
    if (!loans.inherit(value)) reclaimer.dispose(value);
    return true;
  }

  private follow(key: Slice, record: Handle, moved: Handle): Handle {
    const { table } = this;
    if (moved !== record) table.entries.replace(this.storage.hasher.of(key), record, moved, table.partOf(key));
    return moved;
  }
}
