import { type Block, CommandError, MAX_BLOCK_BYTES, type Memory, type Slice } from "../../module-api/index.ts";

/** Undefined if there is no room, for callers that have their own words for that. */
export function tryAllocate(memory: Memory, length: number): Block | undefined {
  if (!(length <= MAX_BLOCK_BYTES)) return undefined;
  try {
    return memory.allocate(length);
  } catch (error) {
    if (error instanceof CommandError) return undefined;
    throw error;
  }
}

export function allocate(memory: Memory, length: number, noRoom: CommandError): Block {
  const block = tryAllocate(memory, length);
  if (block === undefined) throw noRoom;
  return block;
}

/** A copy of saved bytes, which must have this length. */
export function loadBlock(memory: Memory, bytes: Slice, length: number): Block {
  expectSound(length > 0 && bytes.length === length, "size");
  const block = memory.allocate(length);
  bytes.copyTo(block.region, block.start);
  return block;
}

/** Refuses a saved value. */
export function expectSound(isSound: boolean, part: string): asserts isSound {
  if (!isSound) throw new Error(`A saved filter or sketch has an impossible ${part}`);
}

export function isIntegerIn(value: number, min: number, max: number): boolean {
  return Number.isInteger(value) && value >= min && value <= max;
}
