/**
 * Deque is a large list: its entries in chunks of up to 4 KiB (see chunks.ts and entries.ts for the bytes).
 * The ends cost O(1), and an index costs one step for each chunk on its nearer side.
 *
 * Invariants, which `check()` asserts:
 * - No chunk is empty, and its `length` and `weight` are those of its run.
 * - A run longer than CHUNK_BYTES is a single entry, so no edit moves more than a few KiB of other elements.
 */
import assert from "node:assert";
import type { Heap } from "../../memory/heap.ts";
import type { Region } from "../../memory/region.ts";
import { Slice } from "../../memory/slice.ts";
import type { Budget } from "../../structures/storage.ts";
import type { BoxedValue } from "../values.ts";
import { Chunks } from "./chunks.ts";
import { ListCursor } from "./cursor.ts";
import { elementIn, entryAfter, entrySize, removeEqualEntries, type Side, seekEntry, writeEntry } from "./entries.ts";
import { weightOf, weightOfEntries } from "./weight.ts";

const CHUNK_BYTES = 4096;
const MIN_CHUNK_BYTES = 256;
/** Well below a full chunk, so that one edit cannot undo the split of the one before. */
const MAX_MERGED_BYTES = 3072;

/** An element's chunk, and its index there. */
interface Position {
  readonly chunk: number;
  readonly index: number;
}

export class Deque implements BoxedValue {
  /** Whether Redis would call it so. */
  isQuicklist = false;
  private readonly chunks: Chunks;

  constructor(heap: Heap) {
    this.chunks = new Chunks(heap);
  }

  get length(): number {
    return this.chunks.totalLength;
  }

  get weight(): number {
    return this.chunks.totalWeight;
  }

  /** What its entries would take as one run. */
  get runBytes(): number {
    return this.chunks.totalRunBytes;
  }

  get bytes(): number {
    return this.chunks.bytes;
  }

  get encoding(): string {
    return this.isQuicklist ? "quicklist" : "listpack";
  }

  /** The run of entries at one end. */
  endRun(side: Side): Slice {
    return this.chunks.run(this.endChunk(side));
  }

  cursor(listIndex: number, from: Side): ListCursor {
    const { chunks } = this;
    const { chunk, index } = this.locate(listIndex);
    return new ListCursor(chunks.run(chunk), chunks.length(chunk), index, from, chunks, chunk);
  }

  /** The element at an index, in place. */
  at(listIndex: number): Slice {
    const { chunk, index } = this.locate(listIndex);
    return elementIn(this.chunks.run(chunk), this.chunks.length(chunk), index);
  }

  /** Writes all entries as one run. */
  flattenTo(region: Region, start: number): void {
    const { chunks } = this;
    for (let chunk = 0, at = start; chunk < chunks.count; chunk++) at = chunks.run(chunk).copyTo(region, at);
  }

  /** Adds a copy of a run as the last chunk. */
  appendRun(run: Slice, length: number, weight: number): void {
    this.chunks.insert(this.chunks.count, run.length, "RIGHT");
    this.chunks.append(this.chunks.count - 1, run, length, weight);
  }

  push(side: Side, element: Slice): void {
    if (this.chunks.count === 0 || !this.chunks.tryPush(side, element, CHUNK_BYTES)) this.pushToNewChunk(side, element);
  }

  /** Removes `count` elements from one end. There must be that many. */
  drop(side: Side, count: number): void {
    if (count !== 1 || !this.chunks.tryPop(side)) this.dropAcrossChunks(side, count);
  }

  /** Puts `element` before the one at `listIndex`, or in its place. That one must exist. */
  put(listIndex: number, element: Slice, replaces: boolean): void {
    const { chunks } = this;
    const { chunk, index } = this.locate(listIndex);
    const run = chunks.run(chunk);
    const start = seekEntry(run, chunks.length(chunk), index);
    const removedBytes = replaces ? entryAfter(run.region, start) - start : 0;
    const removedWeight = weightOfEntries(run.region, start, start + removedBytes);
    const growth = entrySize(element.length) - removedBytes;
    if (run.length + growth > CHUNK_BYTES) return this.putInFull(chunk, index, element, removedBytes, removedWeight);
    this.write(chunk, start - run.start, element, removedBytes, removedWeight);
    if (growth < 0) this.tidy(chunk, chunk);
  }

  /** Removes up to `limit` elements equal to `element`, those nearest to `side`, and counts them. */
  removeEqual(element: Slice, limit: number, side: Side): number {
    const { chunks } = this;
    const weight = weightOf(element);
    const run = new Slice();
    let removed = 0;
    let firstChanged = chunks.count;
    let lastChanged = 0;
    for (let step = 0; step < chunks.count && removed < limit; step++) {
      const chunk = side === "LEFT" ? step : chunks.count - 1 - step;
      const count = removeEqualEntries(chunks.run(chunk, run), element, limit - removed, side);
      if (count === 0) continue;
      chunks.splice(chunk, run.length, chunks.runBytes(chunk) - run.length, 0);
      chunks.tally(chunk, -count, -count * weight);
      removed += count;
      firstChanged = Math.min(firstChanged, chunk);
      lastChanged = Math.max(lastChanged, chunk);
    }
    if (removed > 0) this.tidy(firstChanged, lastChanged);
    return removed;
  }

  copy(): Deque {
    const { chunks } = this;
    const copy = new Deque(chunks.heap);
    copy.isQuicklist = this.isQuicklist;
    for (let chunk = 0; chunk < chunks.count; chunk++) {
      copy.appendRun(chunks.run(chunk), chunks.length(chunk), chunks.weight(chunk));
    }
    return copy;
  }

  release(budget: Budget): boolean {
    return this.chunks.release(budget);
  }

  /** The walk keeps its own place, since a number would go stale as chunks come and go at the head. */
  relocate(cursor: number, budget: Budget): number {
    return this.chunks.relocate(cursor === 0, budget) ? 0 : 1;
  }

  check(): void {
    const { chunks } = this;
    const totals = { length: 0, weight: 0, runBytes: 0 };
    for (let chunk = 0; chunk < chunks.count; chunk++) {
      const { region, start, end } = chunks.run(chunk);
      const length = chunks.length(chunk);
      assert(length === 1 || (length > 1 && end - start <= CHUNK_BYTES));
      assert(chunks.room(chunk, "LEFT") >= 0 && chunks.room(chunk, "RIGHT") >= 0);
      let at = start;
      for (let i = 0; i < length; i++) at = entryAfter(region, at);
      assert.equal(at, end);
      assert.equal(chunks.weight(chunk), weightOfEntries(region, start, end));
      totals.length += length;
      totals.weight += chunks.weight(chunk);
      totals.runBytes += end - start;
    }
    assert.deepEqual(totals, { length: this.length, weight: this.weight, runBytes: this.runBytes });
  }

  private endChunk(side: Side): number {
    return side === "LEFT" ? 0 : this.chunks.count - 1;
  }

  private locate(listIndex: number): Position {
    const { chunks } = this;
    let chunk = 0;
    let index = listIndex;
    if (listIndex <= this.length >> 1) {
      while (index >= chunks.length(chunk)) index -= chunks.length(chunk++);
    } else {
      chunk = chunks.count;
      for (index -= this.length; index < 0; ) index += chunks.length(--chunk);
    }
    return { chunk, index };
  }

  /** Writes an entry at `offset` of a run, in the place of the one that has `removedBytes` if those are not 0. */
  private write(chunk: number, offset: number, element: Slice, removedBytes: number, removedWeight: number): void {
    const { chunks } = this;
    const at = chunks.splice(chunk, offset, removedBytes, entrySize(element.length));
    writeEntry(element, chunks.region(chunk), at);
    chunks.tally(chunk, removedBytes === 0 ? 1 : 0, weightOf(element) - removedWeight);
  }

  /** Like `write`, by index, for a chunk that has to be split first. */
  private putInFull(
    full: number,
    fullIndex: number,
    element: Slice,
    removedBytes: number,
    removedWeight: number,
  ): void {
    const { chunks } = this;
    const size = entrySize(element.length);
    const chunkCount = chunks.count;
    let chunk = full;
    let index = fullIndex;
    const isOverfull = (): boolean => chunks.runBytes(chunk) - removedBytes + size > CHUNK_BYTES;
    while (isOverfull() && chunks.length(chunk) > 1) {
      const leftLength = this.halve(chunk);
      if (index < leftLength) continue;
      index -= leftLength;
      chunk++;
    }
    if (removedBytes === 0 && isOverfull()) chunks.insert(chunk, size, "RIGHT");
    const run = chunks.run(chunk);
    this.write(chunk, seekEntry(run, chunks.length(chunk), index) - run.start, element, removedBytes, removedWeight);
    this.tidy(full, full + chunks.count - chunkCount);
  }

  /** The chunk's size is in proportion to the list, and a multiple of the entry's, since elements tend to be alike. */
  private pushToNewChunk(side: Side, element: Slice): void {
    const { chunks } = this;
    const size = entrySize(element.length);
    if (chunks.count > 0) this.trim(this.endChunk(side));
    const wantedBytes = Math.min(CHUNK_BYTES, Math.max(MIN_CHUNK_BYTES, this.runBytes / 4));
    chunks.insert(side === "LEFT" ? 0 : chunks.count, size * Math.max(1, (wantedBytes / size) | 0), side);
    this.write(this.endChunk(side), 0, element, 0, 0);
  }

  private dropAcrossChunks(side: Side, count: number): void {
    const { chunks } = this;
    let remaining = count;
    while (remaining > 0 && remaining >= chunks.length(this.endChunk(side))) {
      const chunk = this.endChunk(side);
      remaining -= chunks.length(chunk);
      chunks.remove(chunk, chunk + 1);
    }
    if (remaining < count) chunks.trimDirectory();
    if (remaining === 0) return;
    const chunk = this.endChunk(side);
    const run = chunks.run(chunk);
    const length = chunks.length(chunk);
    const start = side === "LEFT" ? run.start : seekEntry(run, length, length - remaining);
    const end = side === "LEFT" ? seekEntry(run, length, remaining) : run.end;
    chunks.tally(chunk, -remaining, -weightOfEntries(run.region, start, end));
    chunks.splice(chunk, start - run.start, end - start, 0);
  }

  /** Moves the second half of a chunk's elements to a new chunk, and returns how many stay. */
  private halve(chunk: number): number {
    const { chunks } = this;
    const run = chunks.run(chunk);
    const length = chunks.length(chunk);
    const leftLength = length >> 1;
    const right = new Slice(run.region, seekEntry(run, length, leftLength), run.end);
    const rightWeight = weightOfEntries(right.region, right.start, right.end);
    chunks.insert(chunk + 1, right.length, "RIGHT");
    chunks.append(chunk + 1, right, length - leftLength, rightWeight);
    chunks.splice(chunk, right.start - run.start, right.length, 0);
    chunks.tally(chunk, leftLength - length, -rightWeight);
    return leftLength;
  }

  /** After edits from chunk `first` to `last`: drops the empty, merges the small, and frees unused room. */
  private tidy(first: number, last: number): void {
    const { chunks } = this;
    const start = Math.max(0, first - 1);
    const end = Math.min(chunks.count, last + 2);
    // Chunks that stay are gathered before `kept`, so that the directory is shifted only once.
    let kept = start;
    for (let chunk = start; chunk < end; chunk++) {
      if (chunks.length(chunk) === 0) continue;
      if (kept > start && chunks.runBytes(kept - 1) + chunks.runBytes(chunk) <= MAX_MERGED_BYTES) {
        chunks.append(kept - 1, chunks.run(chunk), chunks.length(chunk), chunks.weight(chunk));
      } else {
        if (kept !== chunk) chunks.swap(kept, chunk);
        kept++;
      }
    }
    chunks.remove(kept, end);
    for (let chunk = start; chunk < kept; chunk++) {
      const awaitsPushes = (chunk === 0 || chunk === chunks.count - 1) && chunks.capacity(chunk) <= CHUNK_BYTES;
      if (!awaitsPushes) this.trim(chunk);
    }
    chunks.trimDirectory();
  }

  /** Frees a chunk's room if there is more of it than rounding to a size class explains. */
  private trim(chunk: number): void {
    const runBytes = this.chunks.runBytes(chunk);
    if (this.chunks.capacity(chunk) - runBytes > 16 + (runBytes >> 3)) this.chunks.reallocate(chunk, runBytes);
  }
}
