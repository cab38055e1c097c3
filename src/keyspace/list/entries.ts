/**
 * An entry is one element of a list, with its length on both sides so that a walk can go either way.
 *
 *   under 255 bytes  | length: u8 | bytes | length: u8 |
 *   otherwise        | 0xff | length: u32 | bytes | length: u32 | 0xff |          little-endian
 *
 * A run is a slice of whole entries: an inline list has one, and so has each chunk of a deque.
 */
import { equalBytes, moveBytes } from "../../memory/bytes.ts";
import { prefixedEnd, prefixedStart, readPrefixed, writePrefixed } from "../../memory/prefixed.ts";
import type { Region } from "../../memory/region.ts";
import type { Slice } from "../../memory/slice.ts";

/** The head of a list is on the left. */
export type Side = "LEFT" | "RIGHT";

/** Stands for a length of this or more, which is then given in full. */
const LONG = 0xff;

export function entrySize(elementLength: number): number {
  return elementLength + (elementLength < LONG ? 2 : 10);
}

export function writeEntry(element: Slice, region: Region, at: number): void {
  const { length } = element;
  const end = writePrefixed(element, region, at);
  if (length < LONG) {
    region.view.setUint8(end, length);
  } else {
    region.view.setInt32(end, length, true);
    region.view.setUint8(end + 4, LONG);
  }
}

/** The end of the entry that starts at `at`. */
export function entryAfter(region: Region, at: number): number {
  const length = region.view.getUint8(at);
  return at + (length < LONG ? length + 2 : entrySize(region.view.getInt32(at + 1, true)));
}

/** The start of the entry that ends at `at`. */
export function entryBefore(region: Region, at: number): number {
  const length = region.view.getUint8(at - 1);
  return at - (length < LONG ? length + 2 : entrySize(region.view.getInt32(at - 5, true)));
}

/** Where entry `index` starts in a run of `count`, walking from the nearer end. Index `count` is the run's end. */
export function seekEntry(run: Slice, count: number, index: number): number {
  const { region } = run;
  const isNearStart = index <= count >> 1;
  let at = isNearStart ? run.start : run.end;
  if (isNearStart) for (let i = 0; i < index; i++) at = entryAfter(region, at);
  else for (let i = count; i > index; i--) at = entryBefore(region, at);
  return at;
}

/** Narrows a run of `count` entries to the element of one. */
export function elementIn(run: Slice, count: number, index: number): Slice {
  return readPrefixed(run.region, seekEntry(run, count, index), run);
}

/** Removes up to `limit` entries equal to `element`, those nearest to `side`. Shortens `run`, and counts them. */
export function removeEqualEntries(run: Slice, element: Slice, limit: number, side: Side): number {
  const { region, end } = run;
  const size = entrySize(element.length);
  let removed = 0;
  let at = side === "LEFT" ? run.start : startOfLastMatches(run, element, limit);
  let unmovedStart = at;
  while (at < end && removed < limit) {
    const next = entryAfter(region, at);
    if (holds(region, at, element)) {
      moveBytes(region, unmovedStart, at, unmovedStart - removed * size);
      unmovedStart = next;
      removed++;
    }
    at = next;
  }
  moveBytes(region, unmovedStart, end, unmovedStart - removed * size);
  run.end = end - removed * size;
  return removed;
}

/** Where the earliest of the last `limit` matches starts, or the run's end if there is none. */
function startOfLastMatches(run: Slice, element: Slice, limit: number): number {
  let start = run.end;
  for (let at = run.end, found = 0; at > run.start && found < limit; ) {
    at = entryBefore(run.region, at);
    if (!holds(run.region, at, element)) continue;
    start = at;
    found++;
  }
  return start;
}

function holds(region: Region, at: number, element: Slice): boolean {
  const start = prefixedStart(region, at);
  const { length } = element;
  return prefixedEnd(region, at) - start === length && equalBytes(region, start, element.region, element.start, length);
}
