import type { Handle } from "../memory/heap.ts";
import type { Slice } from "../memory/slice.ts";
import { HashTable } from "../structures/hash-table.ts";
import type { Budget } from "../structures/storage.ts";
import { Deadlines } from "./deadlines.ts";
import type { KeyIndex } from "./key-index.ts";
import type { Keyspace } from "./keyspace.ts";
import { KEY_OFFSET } from "./records.ts";
import { SlotTables } from "./slot-tables.ts";
import { NO_SLOT, SLOT_COUNT, slotOf, slotOfPattern } from "./slots.ts";
import type { Releasable } from "./values.ts";

export const NOT_IN_SNAPSHOT = -1;

/** Expiry times count as no later than this in the average, and are summed in two halves, so that the sum is exact. */
const LATEST_AVERAGED_MS = 2 ** 44;
const HALF = 2 ** 22;

/** The contents of a database. A flush or a swap replaces a database's table in one step. */
export class KeyTable implements Releasable {
  readonly entries: KeyIndex;
  /** In a cluster, `entries` as what it is. */
  readonly slots: SlotTables | undefined;
  /** For each part in which something may expire. */
  readonly deadlines: (Deadlines | undefined)[];
  /** No part's deadline is earlier, except among those that a sweep under way has yet to pass. */
  earliestMs = Infinity;
  /** How many keys have an expiry. */
  volatileCount = 0;
  /** How many hashes have a field that expires. */
  expiringHashCount = 0;
  /** The mark of records that no snapshot needs. It flips when one begins. */
  snapshotMark = 0;
  /** While a snapshot still needs this table, the index that its database had when the snapshot began. */
  snapshotIndex = NOT_IN_SNAPSHOT;
  /** No database has this table any more. */
  isDiscarded = false;
  /** The part, and the position in it, at which the expiry sweep goes on. */
  sweptPart = 0;
  sweptTo = 0;
  /** For each part, a time that none of its bounds is later than. What expires from then on needs no look at them. */
  private readonly latestMs: Float64Array;
  /** How many keys are left, once `release` has begun. */
  private unreleasedCount: number | undefined = undefined;
  private expirySumHigh = 0;
  private expirySumLow = 0;
  private readonly keyspace: Keyspace;

  constructor(keyspace: Keyspace) {
    this.keyspace = keyspace;
    this.slots = keyspace.hasSlots ? new SlotTables(keyspace.storage) : undefined;
    this.entries = this.slots ?? new HashTable(keyspace.storage, KEY_OFFSET);
    this.deadlines = new Array(keyspace.hasSlots ? SLOT_COUNT : 1).fill(undefined);
    this.latestMs = new Float64Array(this.deadlines.length).fill(Infinity);
  }

  get averageExpiryMs(): number {
    return (this.expirySumHigh * HALF + this.expirySumLow) / this.volatileCount;
  }

  get valueCount(): number {
    return this.unreleasedCount ?? this.entries.size;
  }

  partOf(key: Slice): number {
    return this.slots === undefined ? 0 : slotOf(key);
  }

  tableOf(part: number): HashTable {
    return this.slots?.tableOf(part) ?? (this.entries as HashTable);
  }

  /** Like `entries.scan`, but may pass over keys that cannot match the pattern. */
  scan(cursor: number, count: number, pattern: Slice | undefined, out: Handle[]): number {
    const { slots } = this;
    const slot = slots === undefined || pattern === undefined ? NO_SLOT : slotOfPattern(pattern);
    return slots === undefined || slot === NO_SLOT
      ? this.entries.scan(cursor, count, out)
      : slots.scanSlot(slot, cursor, count, out);
  }

  /** Makes the expiry sweep visit the key once `atMs` has passed. */
  schedule(key: Slice, atMs: number): void {
    const { heap, hasher } = this.keyspace.storage;
    const part = this.partOf(key);
    if (atMs >= this.latestMs[part]) return;
    this.deadlines[part] ??= new Deadlines(heap);
    const deadlines = this.deadlines[part];
    deadlines.fit(this.slots === undefined ? this.entries.size : this.slots.countOf(part));
    deadlines.note(deadlines.rangeOf(hasher.of(key)), atMs);
    if (atMs < this.earliestMs) this.earliestMs = atMs;
    this.latestMs[part] = deadlines.latestMs;
  }

  /** For one who is about to note all that the range holds. */
  forgetRange(part: number, range: number): void {
    this.deadlines[part]?.forget(range);
    this.latestMs[part] = Infinity;
  }

  /** Keeps a part's deadlines in proportion to its keys, and drops them with the last. */
  fitDeadlines(part: number): Deadlines | undefined {
    if (this.deadlines[part] === undefined) return undefined;
    const { size } = this.tableOf(part);
    if (size === 0) this.dropDeadlines(part);
    else this.deadlines[part].fit(size);
    return this.deadlines[part];
  }

  dropDeadlines(part: number): void {
    this.deadlines[part]?.fit(0);
    this.deadlines[part] = undefined;
    this.latestMs[part] = Infinity;
    if (part === this.sweptPart) this.sweptTo = 0;
  }

  /** To be called for a record that has just been written, whether or not it expires. */
  addExpiry(key: Slice, record: Handle): void {
    const { records } = this.keyspace;
    if (!records.expires(record)) return;
    const atMs = records.expiry(record);
    this.countExpiry(atMs, 1);
    this.schedule(key, atMs);
  }

  /** To be called before a record is rewritten or removed. */
  removeExpiry(record: Handle): void {
    const { records } = this.keyspace;
    if (records.expires(record)) this.countExpiry(records.expiry(record), -1);
  }

  release(budget: Budget): boolean {
    const { records, reclaimer, loans, snapshot, storage } = this.keyspace;
    for (const deadlines of this.deadlines.splice(0)) deadlines?.fit(0);
    let left = this.valueCount;
    const isDone = this.entries.dismantle(budget, (record) => {
      left--;
      snapshot?.preserve(this, record);
      if (records.isBoxed(record)) {
        const value = records.unbox(record);
        if (!loans.inherit(value)) reclaimer.add(value);
      }
      if (!loans.inherit(record)) storage.heap.free(record);
    });
    this.unreleasedCount = isDone ? undefined : left;
    return isDone;
  }

  private countExpiry(atMs: number, sign: 1 | -1): void {
    const averagedMs = Math.min(atMs, LATEST_AVERAGED_MS);
    const high = Math.floor(averagedMs / HALF);
    this.volatileCount += sign;
    this.expirySumHigh += sign * high;
    this.expirySumLow += sign * (averagedMs - high * HALF);
  }
}
