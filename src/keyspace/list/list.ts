/**
 * Reads a list in either of its forms. A large one is a `Deque`, and a small one lies in its record:
 *
 *   | header: i32 little-endian | gap | run of entries |          see entries.ts and weight.ts
 *   header = | bytes in the gap: 9 bits | weight: 12 bits | length: 11 bits |
 *
 * The gap lets the head come and go without a move of the rest. It takes only room that the record has to spare.
 * The variant bit of such a record says that Redis would call it a quicklist. No stored list is empty.
 */
import type { Handle } from "../../memory/heap.ts";
import type { Slice } from "../../memory/slice.ts";
import type { Records } from "../records.ts";
import { ListCursor } from "./cursor.ts";
import type { Deque } from "./deque.ts";
import { elementIn, type Side } from "./entries.ts";

export const INLINE_HEADER_BYTES = 4;
/** An edit of an inline list may move all its bytes, which beyond this costs more than a deque's objects. */
export const MAX_INLINE_RUN_BYTES = 2048;
export const MAX_GAP_BYTES = 511;
const WEIGHT_SHIFT = 11;
const GAP_SHIFT = 23;

export function writeInlineHeader({ region, start }: Slice, length: number, weight: number, gapBytes = 0): void {
  region.view.setInt32(start, length | (weight << WEIGHT_SHIFT) | (gapBytes << GAP_SHIFT), true);
}

export function inlineHeader({ region, start }: Slice): number {
  return region.view.getInt32(start, true);
}

export function lengthIn(header: number): number {
  return header & ((1 << WEIGHT_SHIFT) - 1);
}

export function weightIn(header: number): number {
  return (header & ((1 << GAP_SHIFT) - 1)) >> WEIGHT_SHIFT;
}

export function gapIn(header: number): number {
  return header >>> GAP_SHIFT;
}

export function dequeOf(records: Records, record: Handle): Deque | undefined {
  return records.isBoxed(record) ? (records.boxed(record) as Deque) : undefined;
}

function inlineRun(records: Records, record: Handle): Slice {
  const run = records.value(record);
  run.start += INLINE_HEADER_BYTES + gapIn(inlineHeader(run));
  return run;
}

export function listLength(records: Records, record: Handle): number {
  const deque = dequeOf(records, record);
  return deque === undefined ? lengthIn(inlineHeader(records.value(record))) : deque.length;
}

/** The element at `index`, which must exist, in place. */
export function listElement(records: Records, record: Handle, index: number): Slice {
  const deque = dequeOf(records, record);
  return deque === undefined
    ? elementIn(inlineRun(records, record), listLength(records, record), index)
    : deque.at(index);
}

/** Reads from the element at `index`, which must exist, moving away from the side `from`. */
export function listCursor(records: Records, record: Handle, index: number, from: Side): ListCursor {
  const deque = dequeOf(records, record);
  if (deque !== undefined) return deque.cursor(index, from);
  return new ListCursor(inlineRun(records, record), listLength(records, record), index, from, undefined, 0);
}

/** Reads the whole list, starting at one side. */
export function listCursorFrom(records: Records, record: Handle, side: Side): ListCursor {
  return listCursor(records, record, side === "LEFT" ? 0 : listLength(records, record) - 1, side);
}
