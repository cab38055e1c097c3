import type { Block, Memory } from "../../../module-api/index.ts";

export const FIRST_BLOCK_BYTES = 32;

/** Grows a block to at least `bytes`, with room to spare. */
export function reserve(memory: Memory, block: Block, bytes: number): void {
  if (bytes > block.length) memory.resize(block, withSpare(bytes));
}

/** Gives back what a block has well beyond `bytes`. */
export function trim(memory: Memory, block: Block, bytes: number): void {
  if (block.length > 2 * withSpare(bytes)) memory.resize(block, withSpare(bytes));
}

export function withSpare(bytes: number): number {
  return Math.ceil((bytes * 1.25 + FIRST_BLOCK_BYTES) / 8) * 8;
}

/** The last of some ascending bounds that is not above `value`. The first must not be. */
export function rangeHolding<Bound>(bounds: readonly Bound[], value: Bound): number {
  let low = 0;
  for (let high = bounds.length - 1; low < high; ) {
    const middle = (low + high + 1) >> 1;
    if (bounds[middle] <= value) low = middle;
    else high = middle - 1;
  }
  return low;
}
