/**
 * RecentTerms remembers the entries of short terms, one in each slot. Most words of a text are common, and so are found
 * here without the keyed hash and the table. Terms that collide only miss.
 *
 *   slot  | term: 11 bytes, padded with zeros | length + 1: u8 | entry: handle |
 */
import { type Block, type Handle, type Memory, NONE, type Slice } from "../../../module-api/index.ts";

const SLOT_BITS = 14;
const SLOT_WORDS = 4;
const KEY_BYTES = 12;
const NO_SLOT = -1;
/** For each length, what to keep of the three words at a term's start. */
const MASKS = new Int32Array(
  Uint8Array.from({ length: KEY_BYTES * KEY_BYTES }, (_, i) => (i % KEY_BYTES < Math.floor(i / KEY_BYTES) ? 0xff : 0))
    .buffer,
);

/** Scratch space of one call. */
const key = new Int32Array(3);

/** Also fills `key`. */
function slotOf({ region, start, end }: Slice): number {
  const length = end - start;
  if (length >= KEY_BYTES || start + KEY_BYTES > region.length) return NO_SLOT;
  const { view } = region;
  key[0] = view.getInt32(start, true) & MASKS[3 * length];
  key[1] = view.getInt32(start + 4, true) & MASKS[3 * length + 1];
  key[2] = (view.getInt32(start + 8, true) & MASKS[3 * length + 2]) | ((length + 1) << 24);
  const hash = Math.imul(Math.imul(key[0], 0x9e3779b1) ^ Math.imul(key[1], 0x85ebca6b) ^ key[2], 0xc2b2ae35);
  return (hash >>> (32 - SLOT_BITS)) * SLOT_WORDS;
}

export class RecentTerms {
  private readonly block: Block;
  private isEmpty = true;

  constructor(memory: Memory) {
    this.block = memory.allocate((SLOT_WORDS * 4) << SLOT_BITS);
  }

  get(term: Slice): Handle {
    const slot = slotOf(term);
    if (slot === NO_SLOT) return NONE;
    const slots = this.block.int32;
    const difference = (slots[slot] ^ key[0]) | (slots[slot + 1] ^ key[1]) | (slots[slot + 2] ^ key[2]);
    // Without a branch, the misses of a batch of terms overlap.
    return slots[slot + 3] & ~((difference | -difference) >> 31);
  }

  set(term: Slice, entry: Handle): void {
    const slot = slotOf(term);
    if (slot === NO_SLOT) return;
    const slots = this.block.int32;
    for (let i = 0; i < key.length; i++) slots[slot + i] = key[i];
    slots[slot + 3] = entry;
    this.isEmpty = false;
  }

  clear(): void {
    if (!this.isEmpty) this.block.int32.fill(0);
    this.isEmpty = true;
  }
}
