/**
 * Chunks is the memory of a deque: a directory, with spare slots on both sides, and the chunks that it names.
 *
 *   directory  | spare | slot | slot | ... | spare |
 *   slot       | handle | capacity | start | end | length | weight |          i32 each, little-endian
 *   chunk      | room | run of entries, from `start` to `end` | room |
 *
 * Finding an index so reads a few dense cache lines rather than one for each chunk. A chunk is named by its
 * position among the used slots. The totals are always the sums over those slots.
 */
import { Account } from "../../memory/account.ts";
import { copyBytes, moveBytes } from "../../memory/bytes.ts";
import { type Handle, NONE, offsetOf } from "../../memory/heap.ts";
import { EMPTY_REGION, type Region } from "../../memory/region.ts";
import { Slice } from "../../memory/slice.ts";
import type { Budget } from "../../structures/storage.ts";
import { entryAfter, entryBefore, entrySize, type Side, writeEntry } from "./entries.ts";
import { weightOf, weightOfEntry } from "./weight.ts";

const HANDLE = 0;
const CAPACITY = 4;
const START = 8;
const END = 12;
const LENGTH = 16;
const WEIGHT = 20;
const SLOT_BYTES = 24;

export class Chunks extends Account {
  count = 0;
  totalLength = 0;
  totalWeight = 0;
  totalRunBytes = 0;
  private directory: Handle = NONE;
  private directoryRegion: Region = EMPTY_REGION;
  private slotCount = 0;
  /** Where chunk 0's slot is in `directoryRegion`. */
  private firstSlotAt = 0;
  /** How many chunks the present walk of `relocate` has passed. It follows them as slots come and go. */
  private relocatedCount = 0;

  /** How many elements the chunk holds. */
  length(chunk: number): number {
    return this.get(chunk, LENGTH);
  }

  weight(chunk: number): number {
    return this.get(chunk, WEIGHT);
  }

  capacity(chunk: number): number {
    return this.get(chunk, CAPACITY);
  }

  runBytes(chunk: number): number {
    return this.get(chunk, END) - this.get(chunk, START);
  }

  room(chunk: number, side: Side): number {
    return side === "LEFT" ? this.get(chunk, START) : this.get(chunk, CAPACITY) - this.get(chunk, END);
  }

  region(chunk: number): Region {
    return this.heap.region(this.get(chunk, HANDLE));
  }

  run(chunk: number, into = new Slice()): Slice {
    const { view } = this.directoryRegion;
    const slot = this.slotAt(chunk);
    const handle = view.getInt32(slot + HANDLE, true);
    const start = offsetOf(handle) + view.getInt32(slot + START, true);
    return into.set(this.heap.region(handle), start, offsetOf(handle) + view.getInt32(slot + END, true));
  }

  /** Adds an entry at one end of the deque, if the chunk there has room and its run stays within `maxRunBytes`. */
  tryPush(side: Side, element: Slice, maxRunBytes: number): boolean {
    const { view } = this.directoryRegion;
    const slot = side === "LEFT" ? this.firstSlotAt : this.slotAt(this.count - 1);
    const size = entrySize(element.length);
    const start = view.getInt32(slot + START, true);
    const end = view.getInt32(slot + END, true);
    const room = side === "LEFT" ? start : view.getInt32(slot + CAPACITY, true) - end;
    if (size > room || end - start + size > maxRunBytes) return false;
    const handle = view.getInt32(slot + HANDLE, true);
    writeEntry(element, this.heap.region(handle), offsetOf(handle) + (side === "LEFT" ? start - size : end));
    if (side === "LEFT") view.setInt32(slot + START, start - size, true);
    else view.setInt32(slot + END, end + size, true);
    this.totalRunBytes += size;
    this.tallySlot(slot, 1, weightOf(element));
    return true;
  }

  /** Removes the entry at one end of the deque, unless it is the last of its chunk. */
  tryPop(side: Side): boolean {
    const { view } = this.directoryRegion;
    const slot = side === "LEFT" ? this.firstSlotAt : this.slotAt(this.count - 1);
    if (view.getInt32(slot + LENGTH, true) === 1) return false;
    const handle = view.getInt32(slot + HANDLE, true);
    const region = this.heap.region(handle);
    const edgeAt = slot + (side === "LEFT" ? START : END);
    const edge = offsetOf(handle) + view.getInt32(edgeAt, true);
    const newEdge = side === "LEFT" ? entryAfter(region, edge) : entryBefore(region, edge);
    view.setInt32(edgeAt, newEdge - offsetOf(handle), true);
    this.totalRunBytes -= Math.abs(newEdge - edge);
    this.tallySlot(slot, -1, -weightOfEntry(region, Math.min(edge, newEdge)));
    return true;
  }

  /** Puts an empty chunk at this position, with all its room on one side. */
  insert(chunk: number, bytes: number, roomSide: Side): void {
    const movesLeft = chunk <= this.count >> 1;
    const spareOnLeft = ((this.firstSlotAt - offsetOf(this.directory)) / SLOT_BYTES) | 0;
    if ((movesLeft ? spareOnLeft : this.slotCount - this.count - spareOnLeft) === 0) this.rebuildDirectory();
    const handle = this.allocate(bytes);
    this.shiftSlots(chunk, 0, 1, movesLeft);
    const capacity = this.heap.capacity(handle);
    this.place(chunk, handle, roomSide === "LEFT" ? capacity : 0, 0);
    this.set(chunk, LENGTH, 0);
    this.set(chunk, WEIGHT, 0);
  }

  /** Frees the chunks from `first` up to, but not including, `end`. */
  remove(first: number, end: number): void {
    for (let chunk = first; chunk < end; chunk++) {
      this.tally(chunk, -this.length(chunk), -this.weight(chunk));
      this.totalRunBytes -= this.runBytes(chunk);
      this.free(this.get(chunk, HANDLE));
    }
    this.shiftSlots(first, end - first, 0, first < this.count - end);
  }

  /** Gives back the directory's memory if most of it is spare. */
  trimDirectory(): void {
    if (this.slotCount > 8 * (this.count + 2)) this.rebuildDirectory();
  }

  swap(a: number, b: number): void {
    for (let field = 0; field < SLOT_BYTES; field += 4) {
      const value = this.get(a, field);
      this.set(a, field, this.get(b, field));
      this.set(b, field, value);
    }
    this.relocatedCount = Math.min(this.relocatedCount, a, b);
  }

  /**
   * Replaces `removed` bytes at `offset` of a run with room for `inserted` others, and returns where that
   * room is in `region(chunk)`. The caller fills it, and reports the difference to `tally`.
   */
  splice(chunk: number, offset: number, removed: number, inserted: number): number {
    const growth = inserted - removed;
    const isHeadShorter = offset <= this.runBytes(chunk) - offset - removed;
    const movesStart = isHeadShorter && growth <= this.get(chunk, START);
    if (!movesStart && growth > this.room(chunk, "RIGHT")) this.reallocate(chunk, this.runBytes(chunk) + growth);
    this.totalRunBytes += growth;
    const base = offsetOf(this.get(chunk, HANDLE));
    const start = this.get(chunk, START);
    if (movesStart) {
      moveBytes(this.region(chunk), base + start, base + start + offset, base + start - growth);
      this.set(chunk, START, start - growth);
      return base + start - growth + offset;
    }
    const end = this.get(chunk, END);
    const at = base + start + offset;
    moveBytes(this.region(chunk), at + removed, base + end, at + inserted);
    this.set(chunk, END, end + growth);
    return at;
  }

  tally(chunk: number, addedLength: number, addedWeight: number): void {
    this.tallySlot(this.slotAt(chunk), addedLength, addedWeight);
  }

  /** Adds a copy of a run, which lies elsewhere, to the end of a chunk. */
  append(chunk: number, run: Slice, length: number, weight: number): void {
    const at = this.splice(chunk, this.runBytes(chunk), 0, run.length);
    run.copyTo(this.region(chunk), at);
    this.tally(chunk, length, weight);
  }

  /** Moves a chunk's run to the start of a new allocation of `bytes`. */
  reallocate(chunk: number, bytes: number): void {
    const run = this.run(chunk);
    const handle = this.allocate(bytes);
    run.copyTo(this.heap.region(handle), offsetOf(handle));
    this.free(this.get(chunk, HANDLE));
    this.place(chunk, handle, 0, run.length);
  }

  /** Returns true once all memory is free. */
  release(budget: Budget): boolean {
    for (; this.count > 0; budget.spend(2)) {
      if (budget.isSpent) return false;
      this.remove(this.count - 1, this.count);
    }
    if (this.directory !== NONE) this.free(this.directory);
    this.directory = NONE;
    return true;
  }

  /** Returns true once the walk has passed every allocation. */
  relocate(isNewWalk: boolean, budget: Budget): boolean {
    if (isNewWalk && this.directory !== NONE) {
      this.relocatedCount = 0;
      const firstSlotOffset = this.firstSlotAt - offsetOf(this.directory);
      this.useDirectory(this.heap.relocate(this.directory), firstSlotOffset);
    }
    while (this.relocatedCount < this.count && !budget.isSpent) {
      const chunk = this.relocatedCount++;
      const handle = this.heap.relocate(this.get(chunk, HANDLE));
      if (handle !== this.get(chunk, HANDLE)) budget.spendBytes(this.capacity(chunk));
      this.set(chunk, HANDLE, handle);
      budget.spend(1);
    }
    return this.relocatedCount >= this.count;
  }

  private slotAt(chunk: number): number {
    return this.firstSlotAt + chunk * SLOT_BYTES;
  }

  private get(chunk: number, field: number): number {
    return this.directoryRegion.view.getInt32(this.slotAt(chunk) + field, true);
  }

  private set(chunk: number, field: number, value: number): void {
    this.directoryRegion.view.setInt32(this.slotAt(chunk) + field, value, true);
  }

  private tallySlot(slot: number, addedLength: number, addedWeight: number): void {
    const { view } = this.directoryRegion;
    view.setInt32(slot + LENGTH, view.getInt32(slot + LENGTH, true) + addedLength, true);
    view.setInt32(slot + WEIGHT, view.getInt32(slot + WEIGHT, true) + addedWeight, true);
    this.totalLength += addedLength;
    this.totalWeight += addedWeight;
  }

  private place(chunk: number, handle: Handle, start: number, runBytes: number): void {
    this.set(chunk, HANDLE, handle);
    this.set(chunk, CAPACITY, this.heap.capacity(handle));
    this.set(chunk, START, start);
    this.set(chunk, END, start + runBytes);
  }

  /** Replaces `removed` slots at `chunk` with `inserted` blank ones, by moving those on one side of them. */
  private shiftSlots(chunk: number, removed: number, inserted: number, movesLeft: boolean): void {
    const { directoryRegion } = this;
    const growth = inserted - removed;
    if (movesLeft) {
      moveBytes(directoryRegion, this.firstSlotAt, this.slotAt(chunk), this.slotAt(-growth));
      this.firstSlotAt = this.slotAt(-growth);
    } else {
      moveBytes(directoryRegion, this.slotAt(chunk + removed), this.slotAt(this.count), this.slotAt(chunk + inserted));
    }
    this.count += growth;
    if (chunk < this.relocatedCount) this.relocatedCount = Math.max(chunk, this.relocatedCount + growth);
  }

  /** Leaves spare slots in proportion to the used ones, so that growth at either end is amortized O(1). */
  private rebuildDirectory(): void {
    const spareEachSide = 1 + (this.count >> 1);
    const slotCount = this.count + 2 * spareEachSide;
    const directory = this.allocate(slotCount * SLOT_BYTES);
    const firstSlotOffset = spareEachSide * SLOT_BYTES;
    const target = offsetOf(directory) + firstSlotOffset;
    copyBytes(this.directoryRegion, this.firstSlotAt, this.slotAt(this.count), this.heap.region(directory), target);
    if (this.directory !== NONE) this.free(this.directory);
    this.slotCount = slotCount;
    this.useDirectory(directory, firstSlotOffset);
  }

  private useDirectory(directory: Handle, firstSlotOffset: number): void {
    this.directory = directory;
    this.directoryRegion = this.heap.region(directory);
    this.firstSlotAt = offsetOf(directory) + firstSlotOffset;
  }
}
