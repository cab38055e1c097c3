/**
 * An arena is one block with an allocator of its own, so that a large document is a few objects to the garbage
 * collector however many values it has.
 *
 *   block  | root slot | head of a free list for each size class | allocations, up to `top` | spare |
 *
 * An allocation has no header: its owner knows its size. A free one starts with the ref of the next.
 *
 * Between `begin` and `end`, each overwrite is noted in a journal, from which `rollBack` restores the block. That is
 * what lets a command fail halfway and change nothing.
 */
import {
  type Block,
  copyBytes,
  MAX_BLOCK_BYTES,
  type Memory,
  moveBytes,
  type Region,
} from "../../../module-api/index.ts";
import { TOO_LARGE } from "../errors.ts";
import type { Scratch } from "./scratch.ts";

export type Ref = number;

/** Sizes step by 4 bytes up to 128, and by an eighth of each power of two from there on. */
export function roundedSize(bytes: number): number {
  const step = bytes <= 128 ? 4 : 1 << (28 - Math.clz32(bytes - 1));
  return (bytes + step - 1) & -step;
}

function freeListOf(size: number): Ref {
  if (size <= 128) return size;
  const shift = 28 - Math.clz32(size - 1);
  return 4 * (8 * (shift - 1) + (size >> shift));
}

export const ROOT_SLOT: Ref = 0;
export const ARENA_HEADER_BYTES = freeListOf(2 ** 30) + 4;

export class Arena {
  readonly block: Block;
  private readonly memory: Memory;
  private top = ARENA_HEADER_BYTES;
  private freeBytes = 0;
  /** Holds for each overwrite the old bytes, their ref and their length. */
  private journal: Scratch | undefined = undefined;
  private topAtBegin = 0;
  private freeBytesAtBegin = 0;

  constructor(memory: Memory, bytes: number) {
    if (bytes > MAX_BLOCK_BYTES) throw TOO_LARGE;
    this.memory = memory;
    this.block = memory.allocate(bytes);
  }

  get liveBytes(): number {
    return this.top - this.freeBytes;
  }

  /** May move the block. */
  allocate(bytes: number): Ref {
    if (bytes > MAX_BLOCK_BYTES) throw TOO_LARGE;
    const size = roundedSize(bytes);
    const list = freeListOf(size);
    const reused = this.word(list);
    if (reused !== 0) {
      this.setWord(list, this.word(reused));
      this.freeBytes -= size;
      return reused;
    }
    if (this.top + size > this.block.length) this.grow(this.top + size);
    this.top += size;
    return this.top - size;
  }

  free(ref: Ref, bytes: number): void {
    const size = roundedSize(bytes);
    const list = freeListOf(size);
    this.setWord(ref, this.word(list));
    this.setWord(list, ref);
    this.freeBytes += size;
  }

  word(ref: Ref): number {
    const { block } = this;
    return block.region.view.getInt32(block.start + ref, true);
  }

  setWord(ref: Ref, value: number): void {
    const at = this.open(ref, 4);
    this.block.region.view.setInt32(at, value, true);
  }

  write(ref: Ref, source: Region, start: number, end: number): void {
    copyBytes(source, start, end, this.block.region, this.open(ref, end - start));
  }

  move(start: Ref, end: Ref, to: Ref): void {
    const { block } = this;
    moveBytes(block.region, block.start + start, block.start + end, this.open(to, end - start));
  }

  /** Allows these bytes to be overwritten, and returns where they are in the block's region. */
  open(ref: Ref, length: number): number {
    const { journal, block } = this;
    const at = block.start + ref;
    if (journal !== undefined && ref < this.topAtBegin) {
      journal.reserve(length + 8);
      journal.range(block.region, at, at + length);
      journal.region.view.setInt32(journal.length, ref, true);
      journal.region.view.setInt32(journal.length + 4, length, true);
      journal.length += 8;
    }
    return at;
  }

  begin(journal: Scratch): void {
    this.journal = journal.clear();
    this.topAtBegin = this.top;
    this.freeBytesAtBegin = this.freeBytes;
  }

  end(): void {
    this.journal?.clear();
    this.journal = undefined;
  }

  rollBack(): void {
    const { region, length } = this.journal as Scratch;
    for (let end = length - 8; end >= 0; ) {
      const start = end - region.view.getInt32(end + 4, true);
      copyBytes(region, start, end, this.block.region, this.block.start + region.view.getInt32(end, true));
      end = start - 8;
    }
    this.top = this.topAtBegin;
    this.freeBytes = this.freeBytesAtBegin;
  }

  private grow(bytes: number): void {
    if (bytes > MAX_BLOCK_BYTES) throw TOO_LARGE;
    this.memory.resize(this.block, Math.min(bytes + (bytes >> 3), MAX_BLOCK_BYTES));
  }
}
