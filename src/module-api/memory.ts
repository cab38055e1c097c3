import type { Region } from "../memory/region.ts";
import type { Slice } from "../memory/slice.ts";

/** The largest block. */
export const MAX_BLOCK_BYTES = 2 ** 30 - 2 ** 16;

/**
 * Bytes outside the JavaScript heap: `length` of them from `start` in `region`, aligned to 8. A block may move between
 * two commands or slices, and when it is resized: keep the block, and never its region, start or views.
 */
export interface Block {
  readonly region: Region;
  readonly start: number;
  readonly length: number;
  slice(from?: number, to?: number): Slice;
  /** Views of the whole block, which are made once and kept until it moves. */
  readonly uint8: Uint8Array;
  readonly int32: Int32Array;
  readonly uint32: Uint32Array;
  readonly float32: Float32Array;
  readonly float64: Float64Array;
}

/** The blocks of one owner. They count toward `maxmemory`, and those of a value are freed with it. */
export interface Memory {
  /** All that its blocks take. */
  readonly bytes: number;
  /** Filled with zeros. Throws a `CommandError` if the size is too large for a block, `maxmemory` or the machine. */
  allocate(length: number): Block;
  /** Keeps the contents, and adds zeros. Growing throws as `allocate` does, and then leaves the block as it was. */
  resize(block: Block, length: number): void;
  free(block: Block): void;
  /** Frees all blocks. Only for memory from `host.newMemory`. */
  release(): void;
}
