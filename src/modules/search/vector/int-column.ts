import type { Block, Memory } from "../../../module-api/index.ts";
import { FIRST_BLOCK_BYTES, reserve } from "../store/blocks.ts";

/** Integers by index, outside the JavaScript heap. One that was never set is 0. */
export class IntColumn {
  private readonly memory: Memory;
  private readonly block: Block;

  constructor(memory: Memory) {
    this.memory = memory;
    this.block = memory.allocate(FIRST_BLOCK_BYTES);
  }

  /** Good until the next `set`, or the end of the command or slice. */
  get values(): Int32Array {
    return this.block.int32;
  }

  get(index: number): number {
    const { values } = this;
    return index < values.length ? values[index] : 0;
  }

  set(index: number, value: number): void {
    reserve(this.memory, this.block, 4 * index + 4);
    this.values[index] = value;
  }

  /** Forgets all values, and gives their memory back. */
  clear(): void {
    this.memory.resize(this.block, FIRST_BLOCK_BYTES);
    this.values.fill(0);
  }
}
