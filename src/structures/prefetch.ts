/** Fetches the buckets and entries of many hashes at once, so that the processor waits for them together. */
import { type Handle, type Heap, NONE, offsetOf } from "../memory/heap.ts";
import { touch } from "../memory/touch.ts";
import { BUCKET_BYTES, firstSlot, handleIn, homeBucket, overflowOf, slotsTagged, tagOf } from "./buckets.ts";

/** Scratch space of one batch, with room for several times the hashes of any. */
const homes = new Int32Array(1536);
const bucketsAfter = new Uint8Array(homes.length);
const candidates = new Int32Array(homes.length);

/** Notes the home bucket of a batch's hash number `i`. */
export function aimAt(i: number, hash: number, segment: Handle, depth: number, bucketCount: number): void {
  const index = homeBucket(hash, depth, bucketCount);
  // A handle counts in units of 8 bytes, so this one names the bucket itself.
  homes[i] = segment + index * (BUCKET_BYTES / 8);
  bucketsAfter[i] = bucketCount - index - 1;
}

/** Touches the buckets and then their candidates, once `aimAt` has been called for each hash, in one table or in many. */
export function guessEntries(heap: Heap, hashes: Int32Array, count: number, guesses: Int32Array): void {
  touch(heap, homes, count, 0);
  let found = 0;
  for (let i = 0; i < count; i++) {
    const tag = tagOf(hashes[i]);
    const { view } = heap.region(homes[i]);
    let bucket = offsetOf(homes[i]);
    let slots = slotsTagged(view, bucket, tag);
    for (let left = bucketsAfter[i]; slots === 0 && left > 0 && overflowOf(view, bucket) > 0; left--) {
      bucket += BUCKET_BYTES;
      slots = slotsTagged(view, bucket, tag);
    }
    let entry = NONE;
    for (; slots !== 0 && found < candidates.length; slots &= slots - 1) {
      entry = handleIn(view, bucket, firstSlot(slots));
      candidates[found++] = entry;
    }
    guesses[i] = entry;
  }
  touch(heap, candidates, found, 0);
  touch(heap, candidates, found, BUCKET_BYTES - 16);
}
