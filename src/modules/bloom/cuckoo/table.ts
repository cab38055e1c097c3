/**
 * A Table is one plain cuckoo filter (Fan and others, 2014): a power of two of buckets, each of `bucketSize` bytes.
 * A byte is 0 or an item's fingerprint, which lies in the bucket that the item's hash names or in that one's partner.
 */
import type { Block } from "../../../module-api/index.ts";

const VACANT = 0;
const NOWHERE = -1;

/** Leads from either of a fingerprint's buckets to the other, in a table of any size. */
function partnerOf(hash: number, fingerprint: number): number {
  return hash ^ Math.imul(fingerprint, 0x5bd1e995);
}

export class Table {
  readonly slots: Block;
  readonly bucketCount: number;
  private readonly bucketSize: number;

  constructor(slots: Block, bucketSize: number) {
    this.slots = slots;
    this.bucketSize = bucketSize;
    this.bucketCount = (slots.length / bucketSize) | 0;
  }

  has(hash: number, fingerprint: number): boolean {
    return this.findInEither(hash, fingerprint, fingerprint) !== NOWHERE;
  }

  count(hash: number, fingerprint: number): number {
    return this.countIn(hash, fingerprint) + this.countIn(partnerOf(hash, fingerprint), fingerprint);
  }

  /** Stores the fingerprint if one of its buckets has room. */
  place(hash: number, fingerprint: number): boolean {
    return this.write(this.findInEither(hash, fingerprint, VACANT), fingerprint);
  }

  remove(hash: number, fingerprint: number): boolean {
    return this.write(this.findInEither(hash, fingerprint, fingerprint), VACANT);
  }

  /**
   * Makes room by sending others to their partner buckets. The victims are each slot in turn, with no chance involved,
   * so a replay gives the same table and a failure can be walked back.
   */
  force(hash: number, fingerprint: number, maxMoves: number): boolean {
    let bucket = hash;
    let homeless = fingerprint;
    for (let move = 0; move < maxMoves; move++) {
      homeless = this.exchange(bucket, move, homeless);
      bucket = partnerOf(bucket, homeless);
      if (this.write(this.find(bucket, VACANT), homeless)) return true;
    }
    for (let move = maxMoves - 1; move >= 0; move--) {
      bucket = partnerOf(bucket, homeless);
      homeless = this.exchange(bucket, move, homeless);
    }
    return false;
  }

  /** Moves what fits into `older` tables, which are no larger. Returns whether that emptied this one. */
  drainInto(older: readonly Table[]): boolean {
    const { region, start, length } = this.slots;
    let isEmpty = true;
    for (let slot = 0; slot < length; slot++) {
      const fingerprint = region.bytes[start + slot];
      if (fingerprint === VACANT) continue;
      const bucket = (slot / this.bucketSize) | 0;
      if (older.some((table) => table.place(bucket, fingerprint))) region.bytes[start + slot] = VACANT;
      else isEmpty = false;
    }
    return isEmpty;
  }

  private startOf(hash: number): number {
    return this.slots.start + (hash & (this.bucketCount - 1)) * this.bucketSize;
  }

  private find(hash: number, wanted: number): number {
    const { view } = this.slots.region;
    const start = this.startOf(hash);
    for (let at = start; at < start + this.bucketSize; at++) if (view.getUint8(at) === wanted) return at;
    return NOWHERE;
  }

  private findInEither(hash: number, fingerprint: number, wanted: number): number {
    const at = this.find(hash, wanted);
    return at !== NOWHERE ? at : this.find(partnerOf(hash, fingerprint), wanted);
  }

  private countIn(hash: number, fingerprint: number): number {
    const { view } = this.slots.region;
    const start = this.startOf(hash);
    let count = 0;
    for (let at = start; at < start + this.bucketSize; at++) if (view.getUint8(at) === fingerprint) count++;
    return count;
  }

  private write(at: number, value: number): boolean {
    if (at !== NOWHERE) this.slots.region.view.setUint8(at, value);
    return at !== NOWHERE;
  }

  private exchange(hash: number, move: number, fingerprint: number): number {
    const at = this.startOf(hash) + (move % this.bucketSize);
    const victim = this.slots.region.view.getUint8(at);
    this.write(at, fingerprint);
    return victim;
  }
}
