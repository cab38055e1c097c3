/**
 * SlotTables keeps a hash table for each slot that has keys, so that a slot can be counted, listed and dropped
 * without a look at any other. A cursor is `slot * 2^32 + position in the slot's table`, which is below 2^46.
 *
 * Invariants:
 * - A slot has a table exactly while it has a key.
 * - `onlySegments` and `bucketCounts` are what the tables say, and NONE where there is none.
 * - `counts` are the tables' sizes, `groupCounts` their sums by 128 slots, and `size` the sum of all.
 */
import { type Handle, NONE } from "../memory/heap.ts";
import type { Slice } from "../memory/slice.ts";
import { HASH_SPACE } from "../structures/directory.ts";
import { HashTable } from "../structures/hash-table.ts";
import { aimAt, guessEntries } from "../structures/prefetch.ts";
import { findEntry, hasKey, hasRoom, placeEntry, rewriteEntry } from "../structures/segment.ts";
import { Budget, type Storage } from "../structures/storage.ts";
import type { KeyIndex } from "./key-index.ts";
import { KEY_OFFSET } from "./records.ts";
import { NO_SLOT, SLOT_COUNT, slotOf } from "./slots.ts";

const GROUP_SLOTS = 128;
/** What a table's objects take on the JavaScript heap. */
const TABLE_OBJECT_BYTES = 368;

export class SlotTables implements KeyIndex {
  size = 0;
  bytes = 0;
  private readonly storage: Storage;
  private readonly tables: (HashTable | undefined)[] = new Array(SLOT_COUNT).fill(undefined);
  private readonly counts = new Int32Array(SLOT_COUNT);
  private readonly groupCounts = new Int32Array(SLOT_COUNT / GROUP_SLOTS);
  /** Copied from the tables, so that a lookup need not wait for four of a table's objects in turn. */
  private readonly onlySegments = new Int32Array(SLOT_COUNT);
  private readonly bucketCounts = new Uint8Array(SLOT_COUNT);
  /** How many entries have been put straight into each only segment, which its table has yet to be told. */
  private readonly untold = new Uint16Array(SLOT_COUNT);
  /** Empty. It stands in for the slots that have no table, and becomes the next that is needed. */
  private spare: HashTable;
  private expectedPerSlot = 0;
  /** As in `HashTable`, but for all slots together. */
  private guesses = new Int32Array(0);
  private guessCount = 0;

  constructor(storage: Storage) {
    this.storage = storage;
    this.spare = new HashTable(storage, KEY_OFFSET);
  }

  /** For reading only. */
  tableOf(slot: number): HashTable {
    const table = this.tables[slot] ?? this.spare;
    if (this.untold[slot] > 0) table.countPlaced(this.untold[slot]);
    this.untold[slot] = 0;
    return table;
  }

  countOf(slot: number): number {
    return this.counts[slot];
  }

  /** The slots that have keys and are not in the bitmap. */
  filledBesides(bitmap: Uint8Array): number[] {
    const slots: number[] = [];
    for (let slot = 0; slot < SLOT_COUNT; slot++) {
      if (this.groupCounts[(slot / GROUP_SLOTS) | 0] === 0) slot += GROUP_SLOTS - 1;
      else if ((bitmap[slot >> 3] & (1 << (slot & 7))) === 0 && this.counts[slot] > 0) slots.push(slot);
    }
    return slots;
  }

  find(key: Slice): Handle {
    const guess = key.guess < this.guessCount ? this.guesses[key.guess] : NONE;
    return guess !== NONE && hasKey(this.storage.heap, guess, key, KEY_OFFSET) ? guess : this.search(key);
  }

  expect(size: number): void {
    this.expectedPerSlot = size / SLOT_COUNT;
    for (const table of this.tables) table?.expect(this.expectedPerSlot);
  }

  insert(hash: number, record: Handle, slot: number): void {
    const segment = this.onlySegments[slot];
    if (segment !== NONE && hasRoom(this.counts[slot], this.bucketCounts[slot])) {
      placeEntry(this.storage.heap, segment, 0, this.bucketCounts[slot], hash, record);
      this.untold[slot]++;
      return this.count(slot, 1);
    }
    const table = this.tableOf(slot);
    const { bytes } = table;
    table.insert(hash, record);
    this.bytes += table.bytes - bytes;
    if (table === this.spare) this.open(slot);
    this.update(slot, 1);
  }

  replace(hash: number, record: Handle, moved: Handle, slot: number): void {
    this.guessCount = 0;
    const segment = this.onlySegments[slot];
    if (segment === NONE) this.tableOf(slot).replace(hash, record, moved);
    else rewriteEntry(this.storage.heap, segment, 0, this.bucketCounts[slot], hash, record, moved);
  }

  remove(hash: number, record: Handle, slot: number): void {
    this.guessCount = 0;
    const table = this.tableOf(slot);
    const { bytes } = table;
    table.remove(hash, record);
    this.bytes += table.bytes - bytes;
    this.update(slot, -1);
    if (this.counts[slot] === 0) this.close(slot, new Budget(Infinity), () => {});
  }

  prefetch(hashes: Int32Array, count: number, slots: Uint16Array): void {
    if (this.size === 0) return;
    if (this.guesses.length < count) this.guesses = new Int32Array(hashes.length);
    // A key of an empty slot may as well be guessed from another's table.
    let standIn = NO_SLOT;
    for (let i = 0; i < count; i++) {
      let slot = slots[i];
      if (this.onlySegments[slot] === NONE && this.counts[slot] === 0) {
        if (standIn === NO_SLOT) standIn = this.nextSlot(0);
        slot = standIn;
      }
      const segment = this.onlySegments[slot];
      if (segment !== NONE) aimAt(i, hashes[i], segment, 0, this.bucketCounts[slot]);
      else this.tableOf(slot).aim(i, hashes[i]);
    }
    guessEntries(this.storage.heap, hashes, count, this.guesses);
    this.guessCount = count;
  }

  scan(cursor: number, count: number, out: Handle[]): number {
    const goal = out.length + count;
    let next = cursor;
    do next = this.step(next, (table, position) => table.scan(position, goal - out.length, out));
    while (next !== 0 && out.length < goal);
    return next;
  }

  /** Like `scan`, but passes over all other slots. */
  scanSlot(slot: number, cursor: number, count: number, out: Handle[]): number {
    const start = slot * HASH_SPACE;
    const position = this.tableOf(slot).scan(Math.max(cursor - start, 0), count, out);
    return position === 0 ? 0 : start + position;
  }

  scanSegment(cursor: number, out: Handle[]): number {
    return this.step(cursor, (table, position) => table.scanSegment(position, out));
  }

  entries(): Handle[] {
    return this.tables.flatMap((table, slot) => (table ? this.tableOf(slot).entries() : []));
  }

  randomEntry(): Handle {
    return this.tableOf(this.randomSlot()).randomEntry();
  }

  sample(out: Handle[]): void {
    this.tableOf(this.randomSlot()).sample(out);
  }

  relocate(cursor: number, budget: Budget): number {
    this.guessCount = 0;
    return this.step(cursor, (table, position, slot) => {
      const next = table.relocate(position, budget);
      this.update(slot, 0);
      return next;
    });
  }

  dismantle(budget: Budget, release: (record: Handle) => void): boolean {
    this.guessCount = 0;
    for (let slot = this.nextSlot(0); slot < SLOT_COUNT; slot = this.nextSlot(slot)) {
      if (!this.close(slot, budget, release)) return false;
    }
    return true;
  }

  private search(key: Slice): Handle {
    const slot = slotOf(key);
    const segment = this.onlySegments[slot];
    if (segment === NONE) return this.tableOf(slot).find(key);
    const { heap, hasher } = this.storage;
    return findEntry(heap, segment, 0, this.bucketCounts[slot], hasher.of(key), key, KEY_OFFSET);
  }

  /** Walks on in the first table at or after the cursor, and returns the next cursor. */
  private step(cursor: number, walk: (table: HashTable, position: number, slot: number) => number): number {
    const slot = this.nextSlot(Math.floor(cursor / HASH_SPACE));
    if (slot === SLOT_COUNT) return 0;
    const position = walk(this.tableOf(slot), Math.max(cursor - slot * HASH_SPACE, 0), slot);
    return position === 0 ? (this.nextSlot(slot + 1) % SLOT_COUNT) * HASH_SPACE : slot * HASH_SPACE + position;
  }

  /** The first slot with keys from this one on, or SLOT_COUNT. */
  private nextSlot(from: number): number {
    let slot = Math.min(from, SLOT_COUNT);
    while (slot < SLOT_COUNT && this.counts[slot] === 0) {
      slot += this.groupCounts[(slot / GROUP_SLOTS) | 0] === 0 ? GROUP_SLOTS - (slot % GROUP_SLOTS) : 1;
    }
    return slot;
  }

  /** In proportion to their keys. */
  randomSlot(): number {
    const { counts, groupCounts } = this;
    if (this.size === 0) return 0;
    let rest = this.storage.random.below(this.size);
    let group = 0;
    while (rest >= groupCounts[group]) rest -= groupCounts[group++];
    let slot = group * GROUP_SLOTS;
    while (rest >= counts[slot]) rest -= counts[slot++];
    return slot;
  }

  /** To be called after any change to a slot's table, with the change in its size. */
  private update(slot: number, change: number): void {
    const table = this.tableOf(slot);
    this.onlySegments[slot] = table.onlySegment;
    this.bucketCounts[slot] = table.firstBucketCount;
    this.count(slot, change);
  }

  private count(slot: number, change: number): void {
    this.size += change;
    this.counts[slot] += change;
    this.groupCounts[(slot / GROUP_SLOTS) | 0] += change;
  }

  private open(slot: number): void {
    this.spare.expect(this.expectedPerSlot);
    this.tables[slot] = this.spare;
    this.spare = new HashTable(this.storage, KEY_OFFSET);
    this.bytes += TABLE_OBJECT_BYTES;
    this.storage.heap.externalBytes += TABLE_OBJECT_BYTES;
  }

  /** Returns true once the slot's table is gone. */
  private close(slot: number, budget: Budget, release: (record: Handle) => void): boolean {
    const table = this.tableOf(slot);
    const { bytes } = table;
    const isDone = table.dismantle(budget, release);
    this.bytes += table.bytes - bytes;
    if (!isDone) return false;
    this.bytes -= TABLE_OBJECT_BYTES;
    this.update(slot, -this.counts[slot]);
    this.tables[slot] = undefined;
    this.storage.heap.externalBytes -= TABLE_OBJECT_BYTES;
    return true;
  }
}
