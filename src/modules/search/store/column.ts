import type { Block, Memory } from "../../../module-api/index.ts";
import { FIRST_BLOCK_BYTES, reserve, trim } from "./blocks.ts";
import type { Renumbering } from "./ids.ts";

/** A number for each document. It is 0 until it is set, and takes no memory until then. */
export class Column {
  private readonly memory: Memory;
  private readonly block: Block;

  constructor(memory: Memory) {
    this.memory = memory;
    this.block = memory.allocate(FIRST_BLOCK_BYTES);
  }

  get bytes(): number {
    return this.block.length;
  }

  get(id: number): number {
    const { block } = this;
    return id * 8 < block.length ? block.region.view.getFloat64(block.start + id * 8, true) : 0;
  }

  set(id: number, value: number): void {
    const { block } = this;
    if (value === 0 && id * 8 >= block.length) return;
    reserve(this.memory, block, id * 8 + 8);
    block.region.view.setFloat64(block.start + id * 8, value, true);
  }

  renumber(newIds: Renumbering): void {
    const values = this.block.float64;
    let last = 0;
    for (let id = 1; id < Math.min(values.length, newIds.length); id++) {
      if (newIds[id] === 0) continue;
      last = newIds[id];
      values[last] = values[id];
    }
    values.fill(0, last + 1);
    trim(this.memory, this.block, last * 8 + 8);
  }
}
