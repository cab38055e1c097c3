import { type Handle, type Heap, NONE, offsetOf } from "../../memory/heap.ts";
import { prefixedEnd, prefixedStart, readPrefixed } from "../../memory/prefixed.ts";
import { EMPTY_REGION, type Region } from "../../memory/region.ts";
import type { Slice } from "../../memory/slice.ts";
import { BlockField, blockField, bodyAt, entryEnd, isDeleted, NAMES_AT, OWN_NAMES, readEntryId } from "./block.ts";
import { StreamId } from "./id.ts";
import { handleIn, type IdTree } from "./id-tree.ts";
import type { Row } from "./tree-node.ts";

/**
 * Stands on one entry of a stream, and is good until the entries next change. Each move returns whether it
 * found a live entry; after one that did not, the cursor stands nowhere.
 */
export class EntryCursor {
  /** Changes with each move. */
  readonly id = new StreamId();
  block: Handle = NONE;
  /** Where the entry starts in the block's region. */
  at = 0;
  private readonly base = new StreamId();
  private readonly heap: Heap;
  private readonly blocks: IdTree;
  private region: Region = EMPTY_REGION;
  private blockEnd = 0;
  private nameAt = 0;
  private valueAt = 0;
  /** The live entries of the block before this one, once `previous` has needed them. */
  private earlier: number[] | undefined = undefined;

  constructor(heap: Heap, blocks: IdTree) {
    this.heap = heap;
    this.blocks = blocks;
  }

  /** Goes to the entry at `at`, even if that is deleted. */
  place(block: Handle, at: number): this {
    this.enter(block);
    this.land(at);
    return this;
  }

  /** Goes to the first entry in the block of `row` or a later one. */
  enterFirst(row: Row): boolean {
    const { heap, blocks } = this;
    for (let each = row; each !== NONE; each = blocks.next(each)) {
      const block = handleIn(heap, each);
      if (blockField(heap, block, BlockField.LiveCount) === 0) continue;
      this.place(block, offsetOf(block) + blockField(heap, block, BlockField.FirstLiveAt));
      return true;
    }
    return false;
  }

  /** Goes to the last entry up to `id` in the block of `row` or an earlier one. */
  enterLast(row: Row, id: StreamId): boolean {
    if (row === NONE) return false;
    const block = handleIn(this.heap, row);
    this.place(block, offsetOf(block) + blockField(this.heap, block, BlockField.LastAt));
    let isFound = !isDeleted(this.region, this.at) || this.previous();
    while (isFound && this.id.compare(id) > 0) isFound = this.previous();
    return isFound;
  }

  /** Stays, or goes on to the first entry from `id` on. */
  advanceTo(id: StreamId): boolean {
    let isFound = !isDeleted(this.region, this.at) || this.next();
    while (isFound && this.id.compare(id) < 0) isFound = this.next();
    return isFound;
  }

  next(): boolean {
    const { region, blockEnd } = this;
    let at = entryEnd(region, this.at);
    while (at < blockEnd && isDeleted(region, at)) at = entryEnd(region, at);
    if (at === blockEnd) return this.enterFirst(this.blocks.after(this.base));
    this.earlier = undefined;
    this.land(at);
    return true;
  }

  previous(): boolean {
    for (;;) {
      this.earlier ??= this.liveEntriesBefore(this.at);
      const at = this.earlier.pop();
      if (at !== undefined) {
        this.land(at);
        return true;
      }
      const row = this.blocks.before(this.base);
      if (row === NONE) return false;
      this.enter(handleIn(this.heap, row));
      this.at = this.blockEnd;
    }
  }

  /** How many entries there are from this one up to `end`, but at most `limit`. The cursor stays. */
  countTo(end: StreamId, limit: number): number {
    const { block, at } = this;
    let count = 0;
    while (count < limit && this.id.compare(end) <= 0) if (++count === limit || !this.next()) break;
    if (this.at !== at || this.block !== block) this.place(block, at);
    return count;
  }

  /** Otherwise the entry has the field names that its block holds for all. */
  get hasOwnNames(): boolean {
    return (this.region.view.getUint8(this.at) & OWN_NAMES) !== 0;
  }

  /** Returns how many fields the entry has. `nextName` and `nextValue` then give them in turn. */
  openFields(): number {
    const { region } = this;
    const body = prefixedStart(region, bodyAt(region.view, this.at));
    const { hasOwnNames } = this;
    const countAt = prefixedStart(region, hasOwnNames ? body : offsetOf(this.block) + NAMES_AT);
    this.nameAt = prefixedStart(region, countAt);
    this.valueAt = hasOwnNames ? prefixedEnd(region, body) : body;
    return prefixedEnd(region, countAt) - this.nameAt;
  }

  nextName(into: Slice): Slice {
    this.nameAt = readPrefixed(this.region, this.nameAt, into).end;
    return into;
  }

  nextValue(into: Slice): Slice {
    this.valueAt = readPrefixed(this.region, this.valueAt, into).end;
    return into;
  }

  private enter(block: Handle): void {
    this.block = block;
    this.region = this.heap.region(block);
    this.blockEnd = offsetOf(block) + blockField(this.heap, block, BlockField.UsedBytes);
    this.base.read(this.region.view, offsetOf(block));
    this.earlier = undefined;
  }

  private land(at: number): void {
    this.at = at;
    readEntryId(this.region.view, at, this.base, this.id);
  }

  private liveEntriesBefore(end: number): number[] {
    const { region, block } = this;
    const entries: number[] = [];
    const first = offsetOf(block) + blockField(this.heap, block, BlockField.FirstLiveAt);
    for (let at = first; at < end; at = entryEnd(region, at)) if (!isDeleted(region, at)) entries.push(at);
    return entries;
  }
}
