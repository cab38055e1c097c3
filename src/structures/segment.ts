/**
 * A segment is one allocation of up to 64 buckets (buckets.ts), which holds the entries whose hashes share their top
 * `depth` bits. An entry lies in its home bucket or in the first after it, cyclically, that had room. Each bucket counts
 * the entries that have passed it, so a search ends at the first that none has.
 */
import assert from "node:assert";
import { equalBytes } from "../memory/bytes.ts";
import { type Handle, type Heap, NONE, offsetOf } from "../memory/heap.ts";
import { prefixedEnd, prefixedStart } from "../memory/prefixed.ts";
import type { Slice } from "../memory/slice.ts";
import {
  addOverflow,
  BUCKET_BYTES,
  firstSlot,
  handleIn,
  homeBucket,
  occupiedSlots,
  overflowOf,
  setSlot,
  slotsTagged,
  tagOf,
} from "./buckets.ts";

export const MAX_BUCKETS = 64;
/** Entries per bucket. */
const FULL_LOAD = 10.5;

/** Whether a segment with so many entries takes another. */
export function hasRoom(count: number, bucketCount: number): boolean {
  return count + 1 <= bucketCount * FULL_LOAD;
}

export function hasKey(heap: Heap, entry: Handle, key: Slice, keyOffset: number): boolean {
  const region = heap.region(entry);
  const at = offsetOf(entry) + keyOffset;
  const start = prefixedStart(region, at);
  const { length } = key;
  return prefixedEnd(region, at) - start === length && equalBytes(region, start, key.region, key.start, length);
}

export function findEntry(
  heap: Heap,
  segment: Handle,
  depth: number,
  bucketCount: number,
  hash: number,
  key: Slice,
  keyOffset: number,
): Handle {
  const { view } = heap.region(segment);
  let index = homeBucket(hash, depth, bucketCount);
  for (let probes = 0; probes < bucketCount; probes++) {
    const bucket = offsetOf(segment) + index * BUCKET_BYTES;
    for (let slots = slotsTagged(view, bucket, tagOf(hash)); slots !== 0; slots &= slots - 1) {
      const entry = handleIn(view, bucket, firstSlot(slots));
      if (hasKey(heap, entry, key, keyOffset)) return entry;
    }
    if (overflowOf(view, bucket) === 0) break;
    if (++index === bucketCount) index = 0;
  }
  return NONE;
}

/** The segment must have room, and its table must be told. */
export function placeEntry(
  heap: Heap,
  segment: Handle,
  depth: number,
  bucketCount: number,
  hash: number,
  entry: Handle,
): void {
  const { view } = heap.region(segment);
  for (let index = homeBucket(hash, depth, bucketCount); ; index = index + 1 === bucketCount ? 0 : index + 1) {
    const bucket = offsetOf(segment) + index * BUCKET_BYTES;
    const vacant = slotsTagged(view, bucket, 0);
    if (vacant !== 0) return setSlot(view, bucket, firstSlot(vacant), tagOf(hash), entry);
    addOverflow(view, bucket, 1);
  }
}

/** Puts `successor` in the slot of `entry`, or empties the slot if that is NONE. */
export function rewriteEntry(
  heap: Heap,
  segment: Handle,
  depth: number,
  bucketCount: number,
  hash: number,
  entry: Handle,
  successor: Handle,
): void {
  const { view } = heap.region(segment);
  let index = homeBucket(hash, depth, bucketCount);
  for (let probes = 0; probes < bucketCount; probes++) {
    const bucket = offsetOf(segment) + index * BUCKET_BYTES;
    for (let slots = slotsTagged(view, bucket, tagOf(hash)); slots !== 0; slots &= slots - 1) {
      const slot = firstSlot(slots);
      if (handleIn(view, bucket, slot) !== entry) continue;
      return setSlot(view, bucket, slot, successor === NONE ? 0 : tagOf(hash), successor);
    }
    if (successor === NONE) addOverflow(view, bucket, -1);
    if (++index === bucketCount) index = 0;
  }
  assert.fail("The entry is not in the table");
}

/** Writes a bucket's entries to `out` from index `count` on, and returns the new count. */
export function gatherBucket(heap: Heap, segment: Handle, index: number, out: Int32Array, count: number): number {
  const { view } = heap.region(segment);
  const bucket = offsetOf(segment) + index * BUCKET_BYTES;
  let next = count;
  for (let slots = occupiedSlots(view, bucket); slots !== 0; slots &= slots - 1) {
    out[next++] = handleIn(view, bucket, firstSlot(slots));
  }
  return next;
}

/** Writes to `out` every entry whose home is a bucket from `first` to `last`, and some others. Returns how many. */
export function gatherHomed(
  heap: Heap,
  segment: Handle,
  bucketCount: number,
  first: number,
  last: number,
  out: Int32Array,
): number {
  const { view } = heap.region(segment);
  let count = 0;
  for (let step = first; step < first + bucketCount; step++) {
    const index = step % bucketCount;
    count = gatherBucket(heap, segment, index, out, count);
    if (step >= last && overflowOf(view, offsetOf(segment) + index * BUCKET_BYTES) === 0) break;
  }
  return count;
}
