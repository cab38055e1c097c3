/**
 * RedisBloom's form of a Top-K: its shape, its cells, its heap as it lies in memory, and each item with a zero byte.
 *
 *   place  | fingerprint: u32 | item's length: u32 | address: u64 | count: u32 | padding: u32 |      little-endian
 *
 * The address means nothing to a reader. The first place's padding, which RedisBloom ignores, holds our seed.
 */
import { defineType, Slice } from "../../../module-api/index.ts";
import { expectSound, isIntegerIn, loadBlock } from "../blocks.ts";
import { Leaders, PLACE_BYTES } from "./leaders.ts";
import { CELL_BYTES, MAX_K, TopK } from "./sketch.ts";

const SAVED_PLACE_BYTES = 24;
const LENGTH_OFFSET = 4;
const COUNT_OFFSET = 16;
const SEED_OFFSET = 20;

export const TOP_K = defineType<TopK>({
  name: "TopK-TYPE",
  version: 0,

  save({ shape, cells, leaders, seed }, out) {
    for (const field of [leaders.size, shape.width, shape.depth]) out.unsigned(field);
    out.double(shape.decay);
    out.bytes(cells.slice());
    const heap = Buffer.alloc(leaders.size * SAVED_PLACE_BYTES);
    heap.writeInt32LE(seed, SEED_OFFSET);
    for (let place = 0, at = 0; place < leaders.size; place++, at += SAVED_PLACE_BYTES) {
      const leader = leaders.at(place);
      if (leader === undefined) continue;
      heap.writeInt32LE(leader.fingerprint, at);
      heap.writeUInt32LE(leader.item.length, at + LENGTH_OFFSET);
      heap.writeUInt32LE(leader.count, at + COUNT_OFFSET);
    }
    out.bytes(Slice.from(heap));
    for (let place = 0; place < leaders.size; place++) out.bytes(`${leaders.at(place)?.item ?? ""}\0`);
  },

  load(input, memory) {
    const size = input.unsigned();
    const shape = { width: input.unsigned(), depth: input.unsigned(), decay: input.double() };
    expectSound(isIntegerIn(size, 1, MAX_K) && shape.decay > 0 && shape.decay <= 1, "shape");
    const cells = loadBlock(memory, input.bytes(), shape.width * shape.depth * CELL_BYTES);
    const heap = input.bytes().toBuffer();
    expectSound(heap.length === size * SAVED_PLACE_BYTES, "heap");
    const leaders = new Leaders(memory.allocate(size * PLACE_BYTES));
    for (let place = 0, at = 0; place < size; place++, at += SAVED_PLACE_BYTES) {
      const text = input.bytes().toString();
      const item = text.slice(0, -1);
      const fingerprint = heap.readInt32LE(at);
      const count = heap.readUInt32LE(at + COUNT_OFFSET);
      // RedisBloom cuts an item short at its first zero byte.
      expectSound(text.endsWith("\0") && item.length <= heap.readUInt32LE(at + LENGTH_OFFSET), "item");
      if (item !== "" || fingerprint !== 0 || count > 0) leaders.seat(place, { item, fingerprint, count });
    }
    return new TopK(shape, cells, leaders, heap.readInt32LE(SEED_OFFSET));
  },

  sizeOf: ({ leaders }) => leaders.bytes,
});
