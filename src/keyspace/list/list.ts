/**
 * Reads a list in either of its forms. A large one is a `Deque`, and a small one lies in its record:
 *
 *   | length: u16 | weight: u16 | run of entries |          little-endian; see entries.ts and weight.ts
 *
 * The variant bit of such a record says that Redis would call it a quicklist. No stored list is empty.
 */
import type { Handle } from "../../memory/heap.ts";
import type { Slice } from "../../memory/slice.ts";
import type { Records } from "../records.ts";
import { ListCursor } from "./cursor.ts";
import type { Deque } from "./deque.ts";
import { elementIn, type Side } from "./entries.ts";

export const INLINE_WEIGHT_OFFSET = 2;
export const INLINE_HEADER_BYTES = 4;
/** An edit of an inline list may move all its bytes, which beyond this costs more than a deque's objects. */
export const MAX_INLINE_RUN_BYTES = 2048;

export function writeInlineHeader({ region, start }: Slice, length: number, weight: number): void {
  region.view.setUint16(start, length, true);
  region.view.setUint16(start + INLINE_WEIGHT_OFFSET, weight, true);
}

export function dequeOf(records: Records, record: Handle): Deque | undefined {
  return records.isBoxed(record) ? (records.boxed(record) as Deque) : undefined;
}

export function inlineRun(records: Records, record: Handle): Slice {
  const run = records.value(record);
  run.start += INLINE_HEADER_BYTES;
  return run;
}

export function listLength(records: Records, record: Handle): number {
  const deque = dequeOf(records, record);
  if (deque !== undefined) return deque.length;
  const { region, start } = records.value(record);
  return region.view.getUint16(start, true);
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
