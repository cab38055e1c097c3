import { type Handle, NONE } from "../../memory/heap.ts";
import { Region } from "../../memory/region.ts";
import { Slice } from "../../memory/slice.ts";
import type { Database } from "../database.ts";
import type { KeyEvent } from "../events.ts";
import type { Records } from "../records.ts";
import { ValueType } from "../values.ts";
import { IndexedSortedSet } from "./indexed.ts";
import {
  fitsPacked,
  HEADER_BYTES,
  MAX_PACKED_BYTES,
  PackedSortedSet,
  pairBytes,
  writePair,
  writeSize,
} from "./packed.ts";
import { fitsListpack, type ListpackLimits, type SortedSet, storedScore } from "./sorted-set.ts";

/** What a missing key reads as. */
export const EMPTY_SORTED_SET = new PackedSortedSet(new Slice(new Region(new ArrayBuffer(HEADER_BYTES))), true);

/** Scratch space of one `storeRanks`, whose source may be the value that it replaces. */
const packed = Region.allocate(MAX_PACKED_BYTES);

export function sortedSetOf(records: Records, record: Handle): PackedSortedSet | IndexedSortedSet {
  if (record === NONE) return EMPTY_SORTED_SET;
  if (records.isBoxed(record)) return records.boxed(record) as IndexedSortedSet;
  return new PackedSortedSet(records.value(record), !records.isVariant(record));
}

/** Its size is 0 if, and only if, the key is missing. Throws WRONGTYPE. */
export function readSortedSet(db: Database, key: Slice): SortedSet {
  return sortedSetOf(db.records, db.read(key, ValueType.SortedSet));
}

/**
 * The whole of storing a result in place of whatever the key held; an empty one deletes the key. `result` is
 * made with `new IndexedSortedSet` and `insert`, and is no longer the caller's afterwards.
 */
export function storeSortedSet(
  db: Database,
  key: Slice,
  result: IndexedSortedSet,
  limits: ListpackLimits,
  event: KeyEvent,
): void {
  const isKept = store(db, key, result, 0, result.size, limits, event, () => result);
  if (!isKept) db.keyspace.reclaimer.dispose(result);
}

/** Like `storeSortedSet`, for a copy of `count` members from rank `first` on. */
export function storeRanks(
  db: Database,
  key: Slice,
  source: SortedSet,
  first: number,
  count: number,
  limits: ListpackLimits,
  event: KeyEvent,
): void {
  store(db, key, source, first, count, limits, event, () => IndexedSortedSet.copyOf(source, db.storage, first, count));
}

/** Returns whether the members were too many to pack, so that the key now owns what `toIndexed` gave. */
function store(
  db: Database,
  key: Slice,
  source: SortedSet,
  first: number,
  count: number,
  limits: ListpackLimits,
  event: KeyEvent,
  toIndexed: () => IndexedSortedSet,
): boolean {
  if (count === 0) {
    db.delete(key);
    return false;
  }
  const member = new Slice();
  let isListpack = fitsListpack(limits, count, 0);
  for (let rank = first; rank < first + count && isListpack; rank++) {
    isListpack = fitsListpack(limits, count, source.memberAt(rank, member).length);
  }
  const value = tryToPack(source, first, count, isListpack);
  if (value === undefined) {
    const set = toIndexed();
    set.isListpack = isListpack;
    db.createBoxed(key, db.edit(key), ValueType.SortedSet, set);
  } else {
    db.records.setVariant(db.createInline(key, db.edit(key), ValueType.SortedSet, value), !isListpack);
  }
  db.commit(key, event);
  return value === undefined;
}

function tryToPack(source: SortedSet, first: number, count: number, isListpack: boolean): Slice | undefined {
  const member = new Slice();
  const value = new Slice(packed, 0, HEADER_BYTES);
  for (let rank = first; rank < first + count; rank++) {
    const score = storedScore(source.scoreAt(rank), isListpack);
    if (!fitsPacked(count, value.end + pairBytes(source.memberAt(rank, member), score), isListpack)) return undefined;
    value.end = writePair(member, score, packed, value.end);
  }
  writeSize(value, count);
  return value;
}
