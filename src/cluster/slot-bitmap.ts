/** A set of slots as the bus carries it: slot n is bit `n & 7` of byte `n >> 3`. */
import { SLOT_COUNT } from "../keyspace/slots.ts";

export { SLOT_COUNT };
export const BITMAP_BYTES = SLOT_COUNT / 8;

/** Shared, and never written to. */
export const NO_SLOTS: Buffer = Buffer.alloc(BITMAP_BYTES);

/** Both ends are included. */
export type SlotRange = readonly [first: number, last: number];

export function isSlot(value: unknown): value is number {
  return Number.isInteger(value) && (value as number) >= 0 && (value as number) < SLOT_COUNT;
}

export function hasSlot(bitmap: Uint8Array, slot: number): boolean {
  return (bitmap[slot >> 3] & (1 << (slot & 7))) !== 0;
}

export function setSlot(bitmap: Uint8Array, slot: number, isSet: boolean): void {
  if (isSet) bitmap[slot >> 3] |= 1 << (slot & 7);
  else bitmap[slot >> 3] &= ~(1 << (slot & 7));
}

/** In order, and without those of `except`. */
export function slotsIn(bitmap: Uint8Array, except: Uint8Array = NO_SLOTS): number[] {
  const slots: number[] = [];
  for (let at = 0; at < BITMAP_BYTES; at++) {
    for (let bits = bitmap[at] & ~except[at], slot = at * 8; bits !== 0; bits >>= 1, slot++)
      if (bits & 1) slots.push(slot);
  }
  return slots;
}

/** Like `slotsIn`, with neighbours joined. */
export function rangesIn(slots: Uint8Array, except?: Uint8Array): SlotRange[] {
  const bitmap = except === undefined ? slots : new Uint8Array(slots).map((bits, at) => bits & ~except[at]);
  const ranges: SlotRange[] = [];
  let first = -1;
  for (let at = 0; at < BITMAP_BYTES; at++) {
    if (bitmap[at] === (first < 0 ? 0 : 0xff)) continue;
    for (let slot = at * 8; slot < at * 8 + 8; slot++) {
      if (hasSlot(bitmap, slot) === first >= 0) continue;
      if (first >= 0) ranges.push([first, slot - 1]);
      first = first < 0 ? slot : -1;
    }
  }
  if (first >= 0) ranges.push([first, SLOT_COUNT - 1]);
  return ranges;
}

export function slotsBetween(first: number, last: number): number[] {
  const slots: number[] = [];
  for (let slot = first; slot <= last; slot++) slots.push(slot);
  return slots;
}
