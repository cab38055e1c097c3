/**
 * Dictionary maps terms to their posting lists (postings.ts), all outside the JavaScript heap.
 *
 *   entry  | count | lastId | records: handle | skips: handle | byteLength | note | slot | era: u8 | term: prefixed |
 *
 * A list of up to 8 bytes lies in the place of its two handles. `note` and `slot` are the owner's, and start as 0.
 *
 * Deleted documents stay in the lists until the index is renumbered. That starts a new era. A list of the old one is
 * rewritten when it is next found, or else by `sweep`, so everyone outside sees only new IDs.
 */
import {
  type Budget,
  copyBytes,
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
import { END, type Renumbering } from "./ids.ts";
import { Lexicon } from "./lexicon.ts";
import {
  NO_BYTES,
  type PostingList,
  PostingReader,
  recordBytes,
  SKIP_BYTES,
  SKIP_SHIFT,
  SLACK_BYTES,
  writeRecord,
} from "./postings.ts";
import { RecentTerms } from "./recent-terms.ts";

const COUNT = 0;
const LAST_ID = 4;
const RECORDS = 8;
const SKIPS = 12;
const BYTE_LENGTH = 16;
export const NOTE = 20;
export const SLOT = 24;
const ERA = 28;
const TERM = 29;
const INLINE_BYTES = 8;
const SWEEP_BATCH = 32;

const MIN_TERMS_FOR_RECENT = 16_384;
export const BATCH_SIZE = 64;

/** Scratch space of one call. */
const batch = new Int32Array(BATCH_SIZE);
const misses = new Int32Array(BATCH_SIZE);

/** What is allocated for so many bytes. It follows from them, so that an append need not ask the heap. */
function roomFor(bytes: number): number {
  const shift = Math.max(3, (bytes <= 1024 ? 30 : 29) - Math.clz32(bytes - 1));
  return (((bytes - 1) >> shift) + 1) << shift;
}

export interface DictionaryOptions {
  readonly hasPositions: boolean;
  /** Whether patterns can find the term. */
  isListed(term: Slice): boolean;
}

export class Dictionary {
  /** Those with a record. */
  termCount = 0;
  recordCount = 0;
  listBytes = 0;
  readonly lexicon: Lexicon;
  private readonly storage: Storage;
  private readonly heap: Heap;
  private readonly table: HashTable;
  private readonly options: DictionaryOptions;
  private readonly memory: Memory;
  private recent: RecentTerms | undefined = undefined;
  private entryBytes = 0;
  private era = 0;
  /** From the old era's IDs, while any list may have them. */
  private newIds: Renumbering | undefined = undefined;
  private sweptTo = 0;

  constructor(storage: Storage, memory: Memory, options: DictionaryOptions) {
    this.storage = storage;
    this.heap = storage.heap;
    this.table = new HashTable(storage, TERM);
    this.lexicon = new Lexicon(memory);
    this.memory = memory;
    this.options = options;
  }

  /** Without the lexicon, which is in the index's `Memory`. */
  get termBytes(): number {
    return this.table.bytes + this.entryBytes;
  }

  get isSweeping(): boolean {
    return this.newIds !== undefined;
  }

  listOf(term: Slice): PostingList | undefined {
    const entry = this.find(term);
    return entry === NONE || this.read(entry, COUNT) === 0 ? undefined : this.listIn(entry);
  }

  /** Finds or makes the term's entry, which is good until the next sweep or compaction. */
  obtain(term: Slice): Handle {
    const entry = this.find(term);
    return entry === NONE ? this.insert(term) : entry;
  }

  /** Like `obtain` for each of up to BATCH_SIZE terms, whose cache misses so overlap. */
  obtainAll(terms: readonly Slice[], count: number, entries: Int32Array): void {
    if (this.table.size > MIN_TERMS_FOR_RECENT) this.recent ??= new RecentTerms(this.memory);
    // A sweep changes and frees entries.
    const recent = this.isSweeping ? undefined : this.recent;
    for (let i = 0; i < count; i++) entries[i] = recent === undefined ? NONE : recent.get(terms[i]);
    let missCount = 0;
    for (let i = 0; i < count; i++) {
      if (entries[i] !== NONE) continue;
      terms[i].guess = missCount;
      misses[missCount] = i;
      batch[missCount++] = this.storage.hasher.of(terms[i]);
    }
    this.table.prefetch(batch, missCount);
    for (let miss = 0; miss < missCount; miss++) {
      const i = misses[miss];
      entries[i] = this.obtain(terms[i]);
      recent?.set(terms[i], entries[i]);
    }
  }

  /** Overlaps the cache misses of `append` for the entries from `first` up to `end`. */
  prefetchLists(entries: readonly Handle[], first: number, end: number): void {
    for (let i = first; i < end; i++) {
      const used = this.read(entries[i], BYTE_LENGTH);
      // A handle counts in units of 8 bytes, and reaches only the first 32 MiB of an allocation.
      batch[i - first] =
        used > INLINE_BYTES && used < 2 ** 24 ? this.read(entries[i], RECORDS) + (used >> 3) : entries[i];
    }
    touch(this.heap, batch, end - first, 0);
  }

  read(entry: Handle, field: number): number {
    return this.heap.region(entry).view.getInt32(offsetOf(entry) + field, true);
  }

  write(entry: Handle, field: number, value: number): void {
    this.heap.region(entry).view.setInt32(offsetOf(entry) + field, value, true);
  }

  /** Adds a record, unless the list already ends with one for this ID. */
  append(entry: Handle, id: number, form: number, body: Slice): void {
    const { heap } = this;
    const region = heap.region(entry);
    const { view } = region;
    const base = offsetOf(entry);
    const lastId = view.getInt32(base + LAST_ID, true);
    if (id === lastId) return;
    const count = view.getInt32(base + COUNT, true);
    const used = view.getInt32(base + BYTE_LENGTH, true);
    const byteLength = used + recordBytes(id - lastId, body);
    if (byteLength > INLINE_BYTES) {
      const isFull = used <= INLINE_BYTES || byteLength + SLACK_BYTES > roomFor(used + SLACK_BYTES);
      const records = isFull ? this.grow(entry, used, byteLength) : view.getInt32(base + RECORDS, true);
      writeRecord(id - lastId, form, body, heap.region(records), offsetOf(records) + used);
    } else {
      // Its slack is the length, which is written after it.
      writeRecord(id - lastId, form, body, region, base + RECORDS + used);
    }
    if (count === 0) this.termCount++;
    else if ((count & ((1 << SKIP_SHIFT) - 1)) === 0) this.addSkip(entry, (count >> SKIP_SHIFT) - 1, lastId, used);
    view.setInt32(base + COUNT, count + 1, true);
    view.setInt32(base + LAST_ID, id, true);
    view.setInt32(base + BYTE_LENGTH, byteLength, true);
    this.recordCount++;
  }

  /** Not while `isSweeping`. */
  renumber(newIds: Renumbering): void {
    this.recent?.clear();
    this.era ^= 1;
    this.newIds = newIds;
  }

  /** Rewrites lists of the old era, and forgets the terms that no document has any more. */
  sweep(budget: Budget): void {
    while (this.newIds !== undefined && !budget.isSpent) {
      const entries: Handle[] = [];
      this.sweptTo = this.table.scan(this.sweptTo, SWEEP_BATCH, entries);
      for (const entry of entries) {
        budget.spend(4 + this.read(entry, COUNT));
        this.bringUpToDate(entry, this.newIds);
        if (this.read(entry, COUNT) === 0) this.remove(entry);
      }
      if (this.sweptTo === 0) this.newIds = undefined;
    }
  }

  relocateEntries(cursor: number, budget: Budget): number {
    this.recent?.clear();
    return this.table.relocate(cursor, budget);
  }

  relocateLists(cursor: number, budget: Budget): number {
    const entries: Handle[] = [];
    const next = this.table.scan(cursor, 8 * SWEEP_BATCH, entries);
    for (const entry of entries) {
      for (const field of this.handleFieldsOf(entry)) {
        const handle = this.read(entry, field);
        const moved = this.heap.relocate(handle);
        this.write(entry, field, moved);
        if (moved !== handle) budget.spendBytes(this.heap.capacity(moved));
      }
    }
    budget.spend(2 * entries.length + 1);
    return next;
  }

  dismantle(budget: Budget): boolean {
    return this.table.dismantle(budget, (entry) => {
      for (const field of this.handleFieldsOf(entry)) this.heap.free(this.read(entry, field));
      this.heap.free(entry);
    });
  }

  private find(term: Slice): Handle {
    const entry = this.table.find(term);
    if (this.newIds !== undefined && entry !== NONE) this.bringUpToDate(entry, this.newIds);
    return entry;
  }

  private insert(term: Slice): Handle {
    const entry = this.heap.allocate(TERM + prefixedSize(term.length));
    const region = this.heap.region(entry);
    for (let field = 0; field < ERA; field += 4) this.write(entry, field, 0);
    region.bytes[offsetOf(entry) + ERA] = this.era;
    writePrefixed(term, region, offsetOf(entry) + TERM);
    this.table.insert(this.storage.hasher.of(term), entry);
    this.entryBytes += this.heap.capacity(entry);
    if (this.options.isListed(term)) this.lexicon.add(term);
    return entry;
  }

  private remove(entry: Handle): void {
    const term = this.table.keyOf(entry, new Slice());
    if (this.options.isListed(term)) this.lexicon.remove(term);
    this.table.remove(this.table.hashOf(entry), entry);
    this.entryBytes -= this.heap.capacity(entry);
    this.heap.free(entry);
  }

  private handleFieldsOf(entry: Handle): number[] {
    if (this.read(entry, BYTE_LENGTH) <= INLINE_BYTES) return [];
    return this.read(entry, COUNT) > 1 << SKIP_SHIFT ? [RECORDS, SKIPS] : [RECORDS];
  }

  private listIn(entry: Handle): PostingList {
    const count = this.read(entry, COUNT);
    const byteLength = this.read(entry, BYTE_LENGTH);
    const skipCount = (count - 1) >> SKIP_SHIFT;
    const isInline = byteLength <= INLINE_BYTES;
    return {
      count,
      hasPositions: this.options.hasPositions,
      records: this.sliceOf(isInline ? entry : this.read(entry, RECORDS), isInline ? RECORDS : 0, byteLength),
      skips: skipCount > 0 ? this.sliceOf(this.read(entry, SKIPS), 0, skipCount * SKIP_BYTES) : NO_BYTES,
    };
  }

  private sliceOf(handle: Handle, offset: number, length: number): Slice {
    const start = offsetOf(handle) + offset;
    return new Slice(this.heap.region(handle), start, start + length);
  }

  private copyInline(entry: Handle): Slice {
    return this.sliceOf(entry, RECORDS, INLINE_BYTES + SLACK_BYTES)
      .copy()
      .part(0, this.read(entry, BYTE_LENGTH));
  }

  private grow(entry: Handle, used: number, byteLength: number): Handle {
    const wasInline = used <= INLINE_BYTES;
    const old = wasInline ? entry : this.read(entry, RECORDS);
    const records = this.allocateFrom(old, wasInline ? RECORDS : 0, used, byteLength + SLACK_BYTES);
    if (!wasInline) this.free(old);
    this.write(entry, RECORDS, records);
    return records;
  }

  private addSkip(entry: Handle, index: number, previousId: number, offset: number): void {
    const used = index * SKIP_BYTES;
    let skips = this.read(entry, SKIPS);
    if (index === 0 || used === roomFor(used)) {
      const old = index === 0 ? entry : skips;
      skips = this.allocateFrom(old, 0, used, used + SKIP_BYTES);
      if (index > 0) this.free(old);
      this.write(entry, SKIPS, skips);
    }
    this.write(skips, used, previousId);
    this.write(skips, used + 4, offset);
  }

  private allocateFrom(source: Handle, offset: number, keptBytes: number, bytes: number): Handle {
    const { heap } = this;
    const handle = heap.allocate(roomFor(bytes));
    const start = offsetOf(source) + offset;
    copyBytes(heap.region(source), start, start + keptBytes, heap.region(handle), offsetOf(handle));
    this.listBytes += heap.capacity(handle);
    return handle;
  }

  private free(handle: Handle): void {
    this.listBytes -= this.heap.capacity(handle);
    this.heap.free(handle);
  }

  private bringUpToDate(entry: Handle, newIds: Renumbering): void {
    const { bytes } = this.heap.region(entry);
    if (bytes[offsetOf(entry) + ERA] === this.era) return;
    bytes[offsetOf(entry) + ERA] = this.era;
    const list = this.listIn(entry);
    if (list.count === 0) return;
    const oldHandles = this.handleFieldsOf(entry).map((field) => this.read(entry, field));
    const reader = new PostingReader(oldHandles.length === 0 ? { ...list, records: this.copyInline(entry) } : list);
    for (const field of [COUNT, LAST_ID, BYTE_LENGTH]) this.write(entry, field, 0);
    this.termCount--;
    this.recordCount -= list.count;
    const body = new Slice();
    for (let id = reader.seek(1); id !== END; id = reader.seek(id + 1)) {
      if (newIds[id] !== 0) this.append(entry, newIds[id], reader.form, reader.body(body));
    }
    for (const handle of oldHandles) this.free(handle);
  }
}
