import { readPrefixed } from "../memory/prefixed.ts";
import type { Region } from "../memory/region.ts";
import { Slice } from "../memory/slice.ts";

export const NOT_INDEXED = 0;

/** Building an index costs about as much as this many scans, and a short pack is scanned as quickly as it is probed. */
const SCANS_PER_BUILD = 4;
const MIN_INDEXED_SIZE = 16;
const GOLDEN_RATIO = 0x9e3779b1 | 0;

/** Needs no secret: names that collide only bring back the scan of a pack, whose size is bounded. */
function hashOf({ region: { view }, start, end }: Slice): number {
  let hash = end - start;
  if (end - start < 4) {
    for (let at = start; at < end; at++) hash = mix(hash, view.getUint8(at));
    return hash;
  }
  for (let at = start; at < end - 4; at += 4) hash = mix(hash, view.getInt32(at, true));
  return mix(hash, view.getInt32(end - 4));
}

function mix(hash: number, word: number): number {
  return Math.imul(hash ^ (hash >>> 15) ^ word, GOLDEN_RATIO);
}

/**
 * Finds the entries of a packed collection, for a command that searches it again and again. Each entry starts with a
 * distinct prefixed name, at an offset above 0 from `base`. The pack may move and grow, but its entries must not shift.
 */
export class NameIndex {
  /** How many more entries it takes. */
  room: number;
  private readonly shift: number;
  /** An open hash table of offsets, at most half full. */
  private readonly slots: number[];

  constructor(size: number) {
    this.shift = Math.clz32(size) - 1;
    this.slots = new Array(1 << (32 - this.shift)).fill(NOT_INDEXED);
    this.room = this.slots.length >> 1;
  }

  /** Whether to build one for a pack of `size` entries that has been scanned so often. */
  static isDue(scanCount: number, size: number): boolean {
    return scanCount >= SCANS_PER_BUILD && size >= MIN_INDEXED_SIZE;
  }

  add(region: Region, base: number, offset: number): void {
    const { slots } = this;
    let slot = hashOf(readPrefixed(region, base + offset, new Slice())) >>> this.shift;
    while (slots[slot] !== NOT_INDEXED) slot = (slot + 1) & (slots.length - 1);
    slots[slot] = offset;
    this.room--;
  }

  /** The entry's offset, or NOT_INDEXED. */
  find(region: Region, base: number, name: Slice): number {
    const { slots } = this;
    for (let slot = hashOf(name) >>> this.shift; ; slot = (slot + 1) & (slots.length - 1)) {
      const offset = slots[slot];
      if (offset === NOT_INDEXED || readPrefixed(region, base + offset, new Slice()).equals(name)) return offset;
    }
  }
}
