import type { MemoryGuard } from "../engine/memory-guard.ts";
import { Account } from "../memory/account.ts";
import { copyBytes } from "../memory/bytes.ts";
import { type Handle, type Heap, NONE, offsetOf } from "../memory/heap.ts";
import { EMPTY_REGION, type Region } from "../memory/region.ts";
import { Slice } from "../memory/slice.ts";
import { type Block, MAX_BLOCK_BYTES, type Memory } from "../module-api/memory.ts";
import { CommandError, OUT_OF_MEMORY } from "../protocol/errors.ts";
import type { Budget } from "../structures/storage.ts";

/** What a block's objects take on the JavaScript heap, roughly. */
const BLOCK_OVERHEAD_BYTES = 128;
const TOO_LARGE = new CommandError(`ERR a value cannot have a part of more than ${MAX_BLOCK_BYTES} bytes`);

type ViewType<View> = {
  BYTES_PER_ELEMENT: number;
  new (buffer: ArrayBufferLike, offset: number, length: number): View;
};

class HeapBlock implements Block {
  handle: Handle = NONE;
  region: Region = EMPTY_REGION;
  start = 0;
  length = 0;
  /** Its place among its owner's blocks. */
  index = 0;
  private uint8View: Uint8Array | undefined = undefined;
  private int32View: Int32Array | undefined = undefined;
  private uint32View: Uint32Array | undefined = undefined;
  private float32View: Float32Array | undefined = undefined;
  private float64View: Float64Array | undefined = undefined;

  get uint8(): Uint8Array {
    this.uint8View ??= this.viewAs<Uint8Array>(Uint8Array);
    return this.uint8View;
  }

  get int32(): Int32Array {
    this.int32View ??= this.viewAs<Int32Array>(Int32Array);
    return this.int32View;
  }

  get uint32(): Uint32Array {
    this.uint32View ??= this.viewAs<Uint32Array>(Uint32Array);
    return this.uint32View;
  }

  get float32(): Float32Array {
    this.float32View ??= this.viewAs<Float32Array>(Float32Array);
    return this.float32View;
  }

  get float64(): Float64Array {
    this.float64View ??= this.viewAs<Float64Array>(Float64Array);
    return this.float64View;
  }

  slice(from = 0, to: number = this.length): Slice {
    return new Slice(this.region, this.start + from, this.start + to);
  }

  /** With NONE it is empty, so that a use after it is freed reaches nobody else's bytes. */
  place(heap: Heap, handle: Handle, length: number): void {
    this.handle = handle;
    this.region = heap.region(handle);
    this.start = offsetOf(handle);
    this.length = length;
    this.uint8View = this.int32View = this.uint32View = this.float32View = this.float64View = undefined;
  }

  private viewAs<View>(type: ViewType<View>): View {
    const { buffer, byteOffset } = this.region;
    return new type(buffer, byteOffset + this.start, Math.floor(this.length / type.BYTES_PER_ELEMENT));
  }
}

/** Says whether blocks may grow. */
export interface Allowance {
  readonly heap: Heap;
  readonly guard: MemoryGuard;
  /** Only a client's command can be refused for `maxmemory`. A load and a listener have to go on. */
  readonly obeysMaxmemory: boolean;
}

/** Knows its blocks, and so can count, move and free them for their owner. */
export class Blocks implements Memory {
  private readonly blocks: HeapBlock[] = [];
  private readonly account: Account;
  private readonly allowance: Allowance;

  constructor(allowance: Allowance) {
    this.allowance = allowance;
    this.account = new Account(allowance.heap);
  }

  get bytes(): number {
    return this.account.bytes;
  }

  allocate(length: number): Block {
    const block = new HeapBlock();
    this.moveTo(block, length);
    block.index = this.blocks.push(block) - 1;
    this.account.addExternal(BLOCK_OVERHEAD_BYTES);
    return block;
  }

  resize(block: Block, length: number): void {
    const own = this.own(block);
    const { heap } = this.account;
    const { handle, length: oldLength } = own;
    if (!Number.isInteger(length) || length < 0) return this.moveTo(own, length);
    // Owners shrink a block after they have changed it, when it is too late to be refused.
    const mustStay = length <= oldLength && !this.allowance.guard.isSafe(length);
    if (!mustStay && !heap.fits(handle, length)) return this.moveTo(own, length);
    own.place(heap, handle, length | 0);
    if (length > oldLength) own.region.bytes.fill(0, own.start + oldLength, own.start + length);
  }

  free(block: Block): void {
    const own = this.own(block);
    const last = this.blocks.pop() as HeapBlock;
    if (last !== own) this.blocks[own.index] = last;
    last.index = own.index;
    this.account.free(own.handle);
    this.account.addExternal(-BLOCK_OVERHEAD_BYTES);
    own.place(this.account.heap, NONE, 0);
  }

  /** With a budget, as `Releasable` has it. */
  release(budget?: Budget): boolean {
    const { blocks } = this;
    for (; blocks.length > 0 && !budget?.isSpent; budget?.spend(2)) this.free(blocks[blocks.length - 1]);
    return blocks.length === 0;
  }

  relocate(cursor: number, budget: Budget): number {
    const { heap } = this.account;
    for (let index = cursor; index < this.blocks.length; index++) {
      const block = this.blocks[index];
      const handle = heap.relocate(block.handle);
      if (handle !== block.handle) {
        block.place(heap, handle, block.length);
        budget.spendBytes(block.length);
      }
      budget.spend(1);
      if (budget.isSpent) return index + 1;
    }
    return 0;
  }

  private own(block: Block): HeapBlock {
    if (this.blocks[(block as HeapBlock).index] !== block) throw new Error("the block is freed, or of another Memory");
    return block as HeapBlock;
  }

  private moveTo(block: HeapBlock, length: number): void {
    const { account } = this;
    const { guard, obeysMaxmemory } = this.allowance;
    if (length > MAX_BLOCK_BYTES) throw TOO_LARGE;
    if (!Number.isInteger(length) || length < 0) throw new RangeError(`a block cannot have ${length} bytes`);
    if (obeysMaxmemory && length > block.length) guard.require(length - block.length, this.bytes);
    if (!guard.isSafe(length)) throw OUT_OF_MEMORY;
    const { handle, region, start } = block;
    const keptBytes = Math.min(block.length, length | 0);
    block.place(account.heap, account.allocate(Math.max(length | 0, 1)), length | 0);
    block.region.bytes.fill(0, block.start + keptBytes, block.start + length);
    if (handle === NONE) return;
    copyBytes(region, start, start + keptBytes, block.region, block.start);
    account.free(handle);
  }
}
