/**
 * HashTable finds entries by key. An entry is any allocation with its key, as prefixed bytes, at
 * `keyOffset`. The owner allocates and frees entries; the table keeps their handles.
 *
 * A directory maps the top bits of a hash to a segment (segment.ts). A segment
 * that is 7/8 full is rebuilt larger or split in two, and one under 1/4 full is rebuilt smaller or
 * merged, so no write rehashes more than about 700 entries. A growing table costs 6 to 9 bytes an entry.
 *
 * Invariants, which `check()` asserts:
 * - Every entry is in the segment that its hash names, and a search from its home bucket reaches it.
 * - The segments' counts are true and add up to `size`.
 */
import assert from "node:assert";
import { type Handle, type Heap, NONE, offsetOf } from "../memory/heap.ts";
import { prefixedEnd, prefixedStart, readPrefixed } from "../memory/prefixed.ts";
import { sizeClassOf, slotBytesOf } from "../memory/size-classes.ts";
import { Slice } from "../memory/slice.ts";
import { touch } from "../memory/touch.ts";
import {
  BUCKET_BYTES,
  BUCKET_SLOTS,
  firstSlot,
  handleIn,
  homeBucket,
  isOccupied,
  occupiedSlots,
  setHandle,
} from "./buckets.ts";
import { Directory, HASH_SPACE } from "./directory.ts";
import type { Hasher } from "./hasher.ts";
import { aimAt, guessEntries } from "./prefetch.ts";
import {
  findEntry,
  gatherBucket,
  gatherHomed,
  hasKey,
  hasRoom,
  MAX_BUCKETS,
  placeEntry,
  rewriteEntry,
} from "./segment.ts";
import type { Budget, Storage } from "./storage.ts";

/** Entries per bucket at which a segment is built, and shrinks. */
const FRESH_LOAD = 7.5;
const SPARSE_LOAD = 3;
const MAX_FRESH_ENTRIES = MAX_BUCKETS * FRESH_LOAD;
/** While an expected size is being approached: the load that segments end up with, and how many ways one may split. */
const EXPECTED_LOAD = 8.75;
const MAX_SPLIT_BITS = 4;

/** Scratch space of one rebuild or walk, which never outlives the call that fills it. */
const gathered = new Int32Array(2 * MAX_BUCKETS * BUCKET_SLOTS);
const gatheredHashes = new Int32Array(gathered.length);
const NO_GUESSES = new Int32Array(0);

export class HashTable {
  size = 0;
  private readonly storage: Storage;
  private readonly heap: Heap;
  private readonly hasher: Hasher;
  private readonly keyOffset: number;
  private readonly directory: Directory;
  private segmentBytes = 0;
  private expectedSize = 0;
  /** Where `dismantle` goes on. */
  private dismantledTo = 0;
  /** The first `guessCount` are NONE or entries of this table. Whatever frees or moves an entry resets the count. */
  private guesses = NO_GUESSES;
  private guessCount = 0;

  constructor(storage: Storage, keyOffset: number) {
    this.storage = storage;
    this.heap = storage.heap;
    this.hasher = storage.hasher;
    this.keyOffset = keyOffset;
    this.directory = new Directory(storage.heap);
  }

  /** The table's own memory, without its entries. */
  get bytes(): number {
    return this.segmentBytes + this.directory.bytes;
  }

  keyOf(entry: Handle, into: Slice): Slice {
    return readPrefixed(this.heap.region(entry), offsetOf(entry) + this.keyOffset, into);
  }

  hashOf(entry: Handle): number {
    const region = this.heap.region(entry);
    const at = offsetOf(entry) + this.keyOffset;
    return this.hasher.ofRange(region, prefixedStart(region, at), prefixedEnd(region, at));
  }

  find(key: Slice): Handle {
    const guess = key.guess < this.guessCount ? this.guesses[key.guess] : NONE;
    return guess !== NONE && hasKey(this.heap, guess, key, this.keyOffset) ? guess : this.search(key);
  }

  /**
   * Says how many entries there will be, so that they are rehashed less on the way; 0 takes that back. The number
   * need not be trusted: memory is taken only as entries come, and at most 16 times what they need.
   */
  expect(size: number): void {
    this.expectedSize = Math.min(size, HASH_SPACE);
  }

  /** Adds an entry whose key, with this hash, is not in the table. */
  insert(hash: number, entry: Handle): void {
    const { directory } = this;
    let row = directory.rowOf(hash);
    while (!hasRoom(directory.countAt(row), directory.bucketCountAt(row))) {
      this.grow(hash);
      row = directory.rowOf(hash);
    }
    placeEntry(this.heap, directory.segmentAt(row), directory.depthAt(row), directory.bucketCountAt(row), hash, entry);
    directory.addCount(row, 1);
    this.size++;
  }

  /** So many entries have been put in its only segment by `placeEntry`. */
  countPlaced(count: number): void {
    this.directory.addCount(0, count);
    this.size += count;
  }

  /** Fills a new table with what `clone` makes of the entries of another, which has the same hasher. Hashes nothing. */
  cloneFrom(source: HashTable, clone: (entry: Handle) => Handle): void {
    const { heap } = this;
    const { directory } = source;
    for (let row = 0; source.size > 0 && row < directory.rowCount; row += directory.rowSpan(row)) {
      const bucketCount = directory.bucketCountAt(row);
      const segment = heap.clone(directory.segmentAt(row), bucketCount * BUCKET_BYTES);
      const { view } = heap.region(segment);
      for (let index = 0; index < bucketCount; index++) {
        const bucket = offsetOf(segment) + index * BUCKET_BYTES;
        for (let slots = occupiedSlots(view, bucket); slots !== 0; slots &= slots - 1) {
          setHandle(view, bucket, firstSlot(slots), clone(handleIn(view, bucket, firstSlot(slots))));
        }
      }
      this.directory.assign(
        directory.startOf(row) | 0,
        directory.depthAt(row),
        segment,
        bucketCount,
        directory.countAt(row),
      );
      this.segmentBytes += bucketCount * BUCKET_BYTES;
    }
    this.size = source.size;
  }

  /** Follows an entry that has moved. The old one may already have been freed. */
  replace(hash: number, entry: Handle, moved: Handle): void {
    this.rewrite(hash, entry, moved);
  }

  /** Forgets an entry, which may already have been freed. */
  remove(hash: number, entry: Handle): void {
    const { directory } = this;
    this.rewrite(hash, entry, NONE);
    this.size--;
    const row = directory.rowOf(hash);
    if (directory.addCount(row, -1) < directory.bucketCountAt(row) * SPARSE_LOAD) this.shrink(hash);
  }

  /**
   * Pulls the buckets and entries for these hashes into the cache, and notes for each the entry that is most
   * likely its own. A key whose `guess` is the index of its hash here is then found without a search.
   */
  prefetch(hashes: Int32Array, count: number): void {
    if (this.size === 0) return;
    if (this.guesses.length < count) this.guesses = new Int32Array(hashes.length);
    for (let i = 0; i < count; i++) this.aim(i, hashes[i]);
    guessEntries(this.heap, hashes, count, this.guesses);
    this.guessCount = count;
  }

  /** Notes the home bucket of a batch's hash number `i`, for `guessEntries`. The table must not be empty. */
  aim(i: number, hash: number): void {
    const { directory } = this;
    const row = directory.rowOf(hash);
    aimAt(i, hash, directory.segmentAt(row), directory.depthAt(row), directory.bucketCountAt(row));
  }

  /** For `aimAt`, while the table is one segment, and otherwise NONE. Any change to the table may change them. */
  get onlySegment(): Handle {
    return this.directory.depth === 0 ? this.directory.segmentAt(0) : NONE;
  }

  get firstBucketCount(): number {
    return this.directory.bucketCountAt(0);
  }

  /** Appends the entries whose hashes lie from position `from` up to, but not including, `to`. */
  collect(from: number, to: number, out: Handle[]): void {
    if (this.size === 0) return;
    const { directory } = this;
    for (let position = from; position < to; ) {
      const row = directory.rowOf(position);
      const end = Math.min(to, directory.endOf(row));
      const isWhole = position === directory.startOf(row) && end === directory.endOf(row);
      const count = isWhole ? this.gatherSegment(row, 0) : this.gatherRange(row, position, end);
      touch(this.heap, gathered, count, 0);
      for (let i = 0; i < count; i++) {
        const hash = isWhole ? position : this.hashOf(gathered[i]) >>> 0;
        if (hash >= position && hash < end) out.push(gathered[i]);
      }
      position = end;
    }
  }

  /**
   * Appends about `count` entries and returns the cursor to go on from. A walk starts and ends at 0.
   * Cursors are positions, so an entry that stays is returned exactly once, however the table changes.
   */
  scan(cursor: number, count: number, out: Handle[]): number {
    const { directory } = this;
    const goal = out.length + count;
    let position = this.size === 0 ? HASH_SPACE : cursor;
    while (position < HASH_SPACE && out.length < goal) {
      const row = directory.rowOf(position);
      const positionsPerEntry = (directory.endOf(row) - directory.startOf(row)) / directory.countAt(row);
      const end = Math.min(directory.endOf(row), position + Math.ceil(positionsPerEntry * (goal - out.length + 1)));
      this.collect(position, end, out);
      position = end;
    }
    return position < HASH_SPACE ? position : 0;
  }

  /** Like `scan`, to the end of a segment, which spares it hashing any key. */
  scanSegment(cursor: number, out: Handle[]): number {
    const end = this.directory.endOf(this.directory.rowOf(cursor));
    this.collect(cursor, end, out);
    return end % HASH_SPACE;
  }

  /** Every entry. The result may be as long as the table, so background work uses `scan`. */
  entries(): Handle[] {
    const entries: Handle[] = [];
    this.collect(0, HASH_SPACE, entries);
    return entries;
  }

  /** Each entry is equally likely. NONE if there is none. */
  randomEntry(): Handle {
    if (this.size === 0) return NONE;
    const { directory } = this;
    const { random } = this.storage;
    // Draws among all the slots that the table could have, until it meets an entry.
    const slotLimit = (directory.depth === 0 ? directory.bucketCountAt(0) : MAX_BUCKETS) * BUCKET_SLOTS;
    for (;;) {
      const row = directory.rowOf(random.int32());
      const drawn = random.below(slotLimit);
      const index = (drawn / BUCKET_SLOTS) | 0;
      if (index >= directory.bucketCountAt(row) || row !== directory.firstRow(row)) continue;
      const segment = directory.segmentAt(row);
      const { view } = this.heap.region(segment);
      const bucket = offsetOf(segment) + index * BUCKET_BYTES;
      if (isOccupied(view, bucket, drawn % BUCKET_SLOTS)) return handleIn(view, bucket, drawn % BUCKET_SLOTS);
    }
  }

  /** Appends the entries of one random bucket, which may be none. Much cheaper than `randomEntry`, but not uniform. */
  sample(out: Handle[]): void {
    const { directory } = this;
    const hash = this.storage.random.int32();
    const row = directory.rowOf(hash);
    const index = homeBucket(hash, directory.depthAt(row), directory.bucketCountAt(row));
    const count = this.size === 0 ? 0 : gatherBucket(this.heap, directory.segmentAt(row), index, gathered, 0);
    touch(this.heap, gathered, count, 0);
    for (let i = 0; i < count; i++) out.push(gathered[i]);
  }

  /**
   * Moves segments and entries out of arenas that are being evacuated, from `cursor` until the budget
   * is spent. Returns the cursor to go on from; a walk starts and ends at 0.
   */
  relocate(cursor: number, budget: Budget, onMoved?: (entry: Handle, moved: Handle) => void): number {
    const { directory, heap } = this;
    this.guessCount = 0;
    let position = directory.segmentAt(0) === NONE ? HASH_SPACE : cursor;
    while (position < HASH_SPACE) {
      const row = directory.rowOf(position);
      const segment = heap.relocate(directory.segmentAt(row));
      directory.repoint(row, segment);
      const { view } = heap.region(segment);
      for (let index = 0; index < directory.bucketCountAt(row); index++) {
        const bucket = offsetOf(segment) + index * BUCKET_BYTES;
        for (let slots = occupiedSlots(view, bucket); slots !== 0; slots &= slots - 1) {
          const entry = handleIn(view, bucket, firstSlot(slots));
          const moved = heap.relocate(entry);
          if (moved === entry) continue;
          setHandle(view, bucket, firstSlot(slots), moved);
          onMoved?.(entry, moved);
          budget.spend(4);
          budget.spendBytes(heap.capacity(moved));
          // Large entries can spend a slice within one segment. Position 1 is in the same one as 0.
          if (budget.isSpent) return Math.max(position, 1);
        }
      }
      budget.spend(directory.bucketCountAt(row) * 2);
      position = directory.endOf(row);
      if (budget.isSpent) break;
    }
    return position < HASH_SPACE ? position : 0;
  }

  /**
   * Takes the table apart until the budget is spent, passing each entry to `release`. Returns true when
   * nothing is left. From the first call until then, the table is good for nothing else.
   */
  dismantle(budget: Budget, release: (entry: Handle) => void): boolean {
    const { directory } = this;
    this.guessCount = 0;
    while (this.dismantledTo < HASH_SPACE && directory.segmentAt(0) !== NONE) {
      if (budget.isSpent) return false;
      const row = directory.rowOf(this.dismantledTo);
      // `release` may use other tables, and with them the scratch space.
      const entries = gathered.slice(0, this.gatherSegment(row, 0));
      touch(this.heap, gathered, entries.length, 0);
      this.dismantledTo = directory.endOf(row);
      this.freeSegment(row);
      for (const entry of entries) release(entry);
      budget.spend(entries.length + 1);
    }
    directory.clear();
    this.size = 0;
    this.dismantledTo = 0;
    return true;
  }

  check(): void {
    const { directory } = this;
    const key = new Slice();
    let total = 0;
    for (let row = 0; row < directory.rowCount; row += directory.rowSpan(row)) {
      const count = this.gatherSegment(row, 0);
      assert.equal(count, directory.countAt(row));
      for (const entry of gathered.subarray(0, count)) assert.equal(this.find(this.keyOf(entry, key)), entry);
      total += count;
    }
    assert.equal(total, this.size);
  }

  private search(key: Slice): Handle {
    if (this.size === 0) return NONE;
    const { directory } = this;
    const hash = this.hasher.of(key);
    const row = directory.rowOf(hash);
    const segment = directory.segmentAt(row);
    return findEntry(
      this.heap,
      segment,
      directory.depthAt(row),
      directory.bucketCountAt(row),
      hash,
      key,
      this.keyOffset,
    );
  }

  private rewrite(hash: number, entry: Handle, successor: Handle): void {
    const { directory } = this;
    this.guessCount = 0;
    const row = directory.rowOf(hash);
    const segment = directory.segmentAt(row);
    rewriteEntry(this.heap, segment, directory.depthAt(row), directory.bucketCountAt(row), hash, entry, successor);
  }

  private grow(hash: number): void {
    const row = this.directory.rowOf(hash);
    const depth = this.directory.depthAt(row);
    const count = this.gatherSegment(row, 0);
    this.hashGathered(count);
    this.freeSegment(row);
    const expectedHere = this.expectedSize / 2 ** depth;
    let bits = count <= MAX_FRESH_ENTRIES ? 0 : 1;
    let minBuckets = 0;
    if (expectedHere > count) {
      // The last split is the widest, since it is the one that rehashes the most.
      const missingBits = Math.ceil(Math.log2(expectedHere / (MAX_BUCKETS * EXPECTED_LOAD)));
      if (bits > 0 && missingBits > 0) bits = ((missingBits - 1) % MAX_SPLIT_BITS) + 1;
      minBuckets = Math.ceil(Math.min(expectedHere / 2 ** bits / EXPECTED_LOAD, MAX_BUCKETS));
    }
    for (let part = 0; part < 1 << bits; part++) {
      this.build(hash ^ (part << (32 - depth - bits)), depth + bits, count, minBuckets);
    }
  }

  private shrink(hash: number): void {
    const { directory } = this;
    for (;;) {
      const row = directory.rowOf(hash);
      const depth = directory.depthAt(row);
      const buddy = row ^ directory.rowSpan(row);
      const merges =
        depth > 0 &&
        directory.depthAt(buddy) === depth &&
        directory.countAt(row) + directory.countAt(buddy) <= MAX_FRESH_ENTRIES;
      const bucketCount = directory.bucketCountAt(row);
      if (!merges && (bucketCount === 1 || directory.countAt(row) >= bucketCount * SPARSE_LOAD)) return;
      let count = this.gatherSegment(row, 0);
      if (merges) count = this.gatherSegment(buddy, count);
      this.hashGathered(count);
      this.freeSegment(row);
      if (merges) this.freeSegment(buddy);
      this.build(hash, merges ? depth - 1 : depth, count);
      directory.shrink();
    }
  }

  /** Makes the segment for the top `depth` bits of `prefix`, from those of the gathered entries that have them. */
  private build(prefix: number, depth: number, gatheredCount: number, minBuckets = 0): void {
    const mask = ~(-1 >>> depth);
    let count = 0;
    for (let i = 0; i < gatheredCount; i++) if (((gatheredHashes[i] ^ prefix) & mask) === 0) count++;
    const wanted = Math.min(Math.max(Math.ceil((count + 1) / FRESH_LOAD), minBuckets), MAX_BUCKETS);
    const bytes = slotBytesOf(sizeClassOf(wanted * BUCKET_BYTES));
    const bucketCount = (bytes / BUCKET_BYTES) | 0;
    const segment = this.heap.allocate(bytes);
    this.segmentBytes += bytes;
    this.heap.region(segment).bytes.fill(0, offsetOf(segment), offsetOf(segment) + bytes);
    for (let i = 0; i < gatheredCount; i++) {
      const hash = gatheredHashes[i];
      if (((hash ^ prefix) & mask) === 0) placeEntry(this.heap, segment, depth, bucketCount, hash, gathered[i]);
    }
    this.directory.assign(prefix, depth, segment, bucketCount, count);
  }

  private freeSegment(row: number): void {
    const segment = this.directory.segmentAt(row);
    if (segment === NONE) return;
    this.directory.vacate(row);
    this.segmentBytes -= this.directory.bucketCountAt(row) * BUCKET_BYTES;
    this.heap.free(segment);
  }

  /** Gathers a segment's entries in the scratch space from index `count` on, and returns the new count. */
  private gatherSegment(row: number, count: number): number {
    const segment = this.directory.segmentAt(row);
    const bucketCount = this.directory.bucketCountAt(row);
    let next = count;
    for (let index = 0; index < bucketCount; index++) next = gatherBucket(this.heap, segment, index, gathered, next);
    return next;
  }

  /** Gathers every entry of one segment that may have a hash in `[from, to)`, and some that do not. */
  private gatherRange(row: number, from: number, to: number): number {
    const bucketCount = this.directory.bucketCountAt(row);
    const depth = this.directory.depthAt(row);
    const first = homeBucket(from, depth, bucketCount);
    const last = homeBucket(to - 1, depth, bucketCount);
    return gatherHomed(this.heap, this.directory.segmentAt(row), bucketCount, first, last, gathered);
  }

  private hashGathered(count: number): void {
    touch(this.heap, gathered, count, 0);
    for (let i = 0; i < count; i++) gatheredHashes[i] = this.hashOf(gathered[i]);
  }
}
