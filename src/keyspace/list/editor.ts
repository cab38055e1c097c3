import { type Handle, NONE } from "../../memory/heap.ts";
import { readPrefixed } from "../../memory/prefixed.ts";
import { Slice } from "../../memory/slice.ts";
import type { Database } from "../database.ts";
import type { KeyEvent } from "../events.ts";
import { NO_EXPIRY } from "../records.ts";
import { ValueType } from "../values.ts";
import { Deque } from "./deque.ts";
import { entryAfter, entryBefore, entrySize, removeEqualEntries, type Side, seekEntry, writeEntry } from "./entries.ts";
import {
  dequeOf,
  gapIn,
  INLINE_HEADER_BYTES,
  inlineHeader,
  lengthIn,
  MAX_GAP_BYTES,
  MAX_INLINE_RUN_BYTES,
  weightIn,
  writeInlineHeader,
} from "./list.ts";
import { outgrowsListpack, returnsToListpack, weightOf, weightOfEntries } from "./weight.ts";

/** A shorter value is quick to move, and a gap could lengthen the prefix that its record gives it. */
const MIN_GAPPED_BYTES = 256;

/**
 * Every change to a list goes through an editor, which serves one command and picks the list's form. Elements
 * handed to it must not lie in the same list. Once it is emptied, only `commit` may follow.
 */
export class ListEditor {
  length = 0;
  private weight = 0;
  private gapBytes = 0;
  private isQuicklist = false;
  private hasShrunk = false;
  private record: Handle;
  private deque: Deque | undefined;
  private readonly db: Database;
  private readonly key: Slice;
  private readonly listpackSetting: number;

  /**
   * `record` is what `edit` returned for the key. If that is NONE, the first push creates the list.
   * `listpackSetting` is `list-max-listpack-size`.
   */
  constructor(db: Database, key: Slice, record: Handle, listpackSetting: number) {
    this.db = db;
    this.key = key;
    this.record = record;
    this.listpackSetting = listpackSetting;
    this.deque = record === NONE ? undefined : dequeOf(db.records, record);
    if (this.deque !== undefined) {
      this.length = this.deque.length;
      this.isQuicklist = this.deque.isQuicklist;
    } else if (record !== NONE) {
      const header = inlineHeader(db.records.value(record));
      this.length = lengthIn(header);
      this.weight = weightIn(header);
      this.gapBytes = gapIn(header);
      this.isQuicklist = db.records.isVariant(record);
    }
  }

  /** The element at one end, in place. */
  peek(side: Side): Slice {
    const run = this.deque === undefined ? this.run() : this.deque.endRun(side);
    return readPrefixed(run.region, side === "LEFT" ? run.start : entryBefore(run.region, run.end), run);
  }

  /** Announces what a command will add. Redis picks the encoding beforehand, by the bare bytes of all of it. */
  expect(count: number, bytes: number): void {
    if (this.isQuicklist) return;
    const weight = this.deque?.weight ?? this.weight;
    this.isQuicklist = outgrowsListpack(this.listpackSetting, this.length + count, weight + bytes);
  }

  push(side: Side, element: Slice): void {
    const deque = this.deque ?? this.boxIfOutgrown(element);
    if (deque === undefined) this.putInline(side === "LEFT" ? 0 : this.length, element, false);
    else deque.push(side, element);
    this.length++;
  }

  /** Afterwards `element` has this index, which may be up to `length`. */
  insert(index: number, element: Slice): void {
    if (index === 0 || index === this.length) return this.push(index === 0 ? "LEFT" : "RIGHT", element);
    this.put(index, element, false);
    this.length++;
  }

  replace(index: number, element: Slice): void {
    this.put(index, element, true);
    this.hasShrunk = true;
  }

  /** Removes `count` elements from one end. There must be that many. */
  drop(side: Side, count: number): void {
    // An emptied list is deleted whole, which frees a large one in the background.
    if (count > 0 && count < this.length) {
      if (this.deque === undefined) this.dropInline(side, count);
      else this.deque.drop(side, count);
    }
    this.length -= count;
    this.hasShrunk = true;
  }

  /** Removes up to `limit` elements equal to `element`, those nearest to `side`, and counts them. */
  removeEqual(element: Slice, limit: number, side: Side): number {
    const removed = this.deque?.removeEqual(element, limit, side) ?? this.removeEqualInline(element, limit, side);
    this.length -= removed;
    this.hasShrunk = true;
    return removed;
  }

  /** Completes and publishes the changes so far. A list that is empty now is deleted. */
  commit(event: KeyEvent): void {
    if (this.length > 0) this.settle();
    this.db.commit(this.key, event);
    if (this.length === 0) this.db.delete(this.key);
  }

  private settle(): void {
    if (this.hasShrunk) this.shrink();
    if (this.deque === undefined) {
      const { records } = this.db;
      writeInlineHeader(records.value(this.record), this.length, this.weight, this.gapBytes);
      records.setVariant(this.record, this.isQuicklist);
    } else {
      this.deque.isQuicklist = this.isQuicklist;
    }
  }

  private run(): Slice {
    const run = new Slice();
    if (this.record !== NONE) this.db.records.value(this.record, run).start += INLINE_HEADER_BYTES + this.gapBytes;
    return run;
  }

  private put(index: number, element: Slice, replaces: boolean): void {
    const deque = this.deque ?? this.boxIfOutgrown(element);
    if (deque === undefined) this.putInline(index, element, replaces);
    else deque.put(index, element, replaces);
  }

  private putInline(index: number, element: Slice, replaces: boolean): void {
    const run = this.run();
    const start = seekEntry(run, this.length, index);
    const end = replaces ? entryAfter(run.region, start) : start;
    const offset = start - run.start;
    this.weight += weightOf(element) - weightOfEntries(run.region, start, end);
    this.spliceInline(offset, end - start, entrySize(element.length));
    const target = this.run();
    writeEntry(element, target.region, target.start + offset);
  }

  private dropInline(side: Side, count: number): void {
    const { length } = this;
    const run = this.run();
    const start = side === "LEFT" ? run.start : seekEntry(run, length, length - count);
    const end = side === "LEFT" ? seekEntry(run, length, count) : run.end;
    this.weight -= weightOfEntries(run.region, start, end);
    this.spliceInline(start - run.start, end - start, 0);
  }

  private removeEqualInline(element: Slice, limit: number, side: Side): number {
    const run = this.run();
    const runBytes = run.length;
    const removed = removeEqualEntries(run, element, limit, side);
    if (removed > 0) this.spliceInline(run.length, runBytes - run.length, 0);
    this.weight -= removed * weightOf(element);
    return removed;
  }

  private spliceInline(offset: number, removed: number, inserted: number): void {
    if (this.record === NONE) {
      this.record = this.db.create(this.key, NONE, ValueType.List, INLINE_HEADER_BYTES + inserted);
    } else if (removed !== inserted) {
      if (offset === 0) this.spliceHead(removed, inserted);
      else this.spliceBehindHead(offset, removed, inserted);
    }
  }

  /** Uses the gap if it can. A head that outgrows it is given all of the record's spare room as the next. */
  private spliceHead(removed: number, inserted: number): void {
    const { record } = this;
    const { records, storage } = this.db;
    const growth = inserted - removed;
    const neededBytes = records.size(record) - this.gapBytes + growth;
    let gapBytes = this.gapBytes - growth;
    if (gapBytes < 0 || gapBytes > MAX_GAP_BYTES || !storage.heap.fits(record, neededBytes)) {
      const wantsGap = growth > 0 && records.value(record).length >= MIN_GAPPED_BYTES;
      gapBytes = wantsGap ? Math.min(Math.max(storage.heap.capacity(record) - neededBytes, 0), MAX_GAP_BYTES) : 0;
      this.spliceAfterHeader(0, this.gapBytes + removed, gapBytes + inserted);
    }
    this.gapBytes = gapBytes;
  }

  /** Closes the gap first if that would make the record grow, or keep it from shrinking. */
  private spliceBehindHead(offset: number, removed: number, inserted: number): void {
    const { record, gapBytes } = this;
    const { heap } = this.db.storage;
    const bytes = this.db.records.size(record) + inserted - removed;
    if (gapBytes > 0 && !(heap.fits(record, bytes) && heap.fits(record, bytes - gapBytes))) {
      this.spliceAfterHeader(0, gapBytes, 0);
      this.gapBytes = 0;
    }
    this.spliceAfterHeader(this.gapBytes + offset, removed, inserted);
  }

  private spliceAfterHeader(offset: number, removed: number, inserted: number): void {
    this.record = this.db.splice(this.key, this.record, INLINE_HEADER_BYTES + offset, removed, inserted);
  }

  private boxIfOutgrown(element: Slice): Deque | undefined {
    return this.run().length + entrySize(element.length) > MAX_INLINE_RUN_BYTES ? this.box() : undefined;
  }

  private box(): Deque {
    const { db, record } = this;
    const deque = new Deque(db.storage.heap);
    if (this.length > 0) deque.appendRun(this.run(), this.length, this.weight);
    const expiry = record === NONE ? NO_EXPIRY : db.records.exactExpiry(record);
    this.record = db.createBoxed(this.key, record, ValueType.List, deque, expiry);
    this.deque = deque;
    this.gapBytes = 0;
    return deque;
  }

  private shrink(): void {
    const { deque } = this;
    if (deque !== undefined && deque.runBytes <= MAX_INLINE_RUN_BYTES / 2) this.unbox(deque);
    const weight = this.deque?.weight ?? this.weight;
    if (this.isQuicklist) this.isQuicklist = !returnsToListpack(this.listpackSetting, this.length, weight);
  }

  private unbox(deque: Deque): void {
    const { db, record } = this;
    // Taken out first, or replacing the record would free what is still to be copied.
    db.records.unbox(record);
    const valueBytes = (INLINE_HEADER_BYTES + deque.runBytes) | 0;
    this.record = db.create(this.key, record, ValueType.List, valueBytes, db.records.exactExpiry(record));
    const { region, start } = this.run();
    deque.flattenTo(region, start);
    this.weight = deque.weight;
    this.deque = undefined;
    db.keyspace.reclaimer.dispose(deque);
  }
}
