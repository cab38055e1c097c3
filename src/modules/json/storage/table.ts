/**
 * In a large document, each large array or object is a table of *cells*. A cell is an allocation that holds one
 * packed entry. A *ref* is an offset from the start of the document's block.
 *
 *   table  | count | first | end | capacity | slot ... | bucket ... |       each a u32
 *
 * The slots from `first` up to `end` hold the refs of the cells, in order. In an object, that of a removed member is
 * 0, and `first` stays 0. Only an object has buckets, which are probed linearly and hold a slot's number plus one.
 */
import { Hasher } from "../../../module-api/index.ts";

export const COUNT = 0;
export const FIRST = 4;
export const END = 8;
export const CAPACITY = 12;
export const SLOTS = 16;

export function bucketCountOf(capacity: number): number {
  return capacity + (capacity >> 1) + 1;
}

export function tableBytesOf(capacity: number, hasNames: boolean): number {
  return SLOTS + 4 * (hasNames ? capacity + bucketCountOf(capacity) : capacity);
}

export function firstBucketOf(hash: number, bucketCount: number): number {
  return (hash >>> 1) % bucketCount;
}

let hasher: Hasher | undefined;

/** Hashes members' names. Its secret shows in no order or size, so one serves all the servers of a process. */
export function nameHasher(): Hasher {
  hasher ??= new Hasher(crypto.getRandomValues(Buffer.alloc(8)));
  return hasher;
}
