/**
 * RedisBloom's two forms of a cuckoo filter: the fields of a snapshot, and the header that SCANDUMP starts with.
 *
 *   | count: u64 | buckets: u64 | deletions: u64 | tables: u64 | bucketSize: u16 | maxMoves: u16 | expansion: u16 |
 */
import { defineType, MAX_BLOCK_BYTES, type Memory, Slice } from "../../../module-api/index.ts";
import { expectSound, isIntegerIn, loadBlock } from "../blocks.ts";
import { readUint64 } from "../chunks.ts";
import {
  CuckooFilter,
  DEFAULTS,
  MAX_BUCKET_SIZE,
  MAX_EXPANSION,
  MAX_MOVES,
  MAX_TABLES,
  type Shape,
  tableBytes,
} from "./filter.ts";
import { Table } from "./table.ts";

export const HEADER_BYTES = 38;
const FIRST_VERSION_WITH_SHAPE = 4;

function isPowerOfTwo(value: number, max: number): boolean {
  return isIntegerIn(value, 1, max) && (value & (value - 1)) === 0;
}

function isSound(shape: Shape, tableCount: number): boolean {
  return (
    isPowerOfTwo(shape.bucketCount, MAX_BLOCK_BYTES) &&
    isIntegerIn(shape.bucketSize, 1, MAX_BUCKET_SIZE) &&
    isIntegerIn(shape.maxMoves, 1, MAX_MOVES) &&
    (shape.expansion === 0 || isPowerOfTwo(shape.expansion, MAX_EXPANSION)) &&
    isIntegerIn(tableCount, 1, MAX_TABLES) &&
    isIntegerIn(tableBytes(shape, tableCount - 1), 1, MAX_BLOCK_BYTES)
  );
}

export const CUCKOO = defineType<CuckooFilter>({
  name: "MBbloomCF",
  version: 4,

  save({ tables, shape, count, deletions }, out) {
    for (const field of [tables.length, shape.bucketCount, count, deletions]) out.unsigned(field);
    for (const field of [shape.bucketSize, shape.maxMoves, shape.expansion]) out.unsigned(field);
    for (const table of tables) {
      out.unsigned(table.bucketCount);
      out.bytes(table.slots.slice());
    }
  },

  load(input, memory) {
    const hasShape = input.version >= FIRST_VERSION_WITH_SHAPE;
    const tableCount = input.unsigned();
    const bucketCount = input.unsigned();
    const count = input.unsigned();
    const deletions = hasShape ? input.unsigned() : 0;
    const shape: Shape = hasShape
      ? { bucketCount, bucketSize: input.unsigned(), maxMoves: input.unsigned(), expansion: input.unsigned() }
      : { bucketCount, ...DEFAULTS };
    expectSound(isSound(shape, tableCount), "shape");
    const filter = new CuckooFilter(memory, shape, count, deletions);
    for (let index = 0; index < tableCount; index++) {
      const length = tableBytes(shape, index);
      if (hasShape) expectSound(input.unsigned() * shape.bucketSize === length, "number of buckets");
      filter.tables.push(new Table(loadBlock(memory, input.bytes(), length), shape.bucketSize));
    }
    return filter;
  },

  sizeOf: (filter) => 150 + 60 * filter.tables.length,
});

export function encodeHeader({ tables, shape, count, deletions }: CuckooFilter): Slice {
  const header = Buffer.alloc(HEADER_BYTES);
  let at = 0;
  for (const field of [count, shape.bucketCount, deletions, tables.length]) {
    at = header.writeBigUInt64LE(BigInt(field), at);
  }
  for (const field of [shape.bucketSize, shape.maxMoves, shape.expansion]) at = header.writeUInt16LE(field, at);
  return Slice.from(header);
}

/** A filter with empty tables. Undefined if the header is damaged, or there is no room. */
export function decodeHeader(bytes: Slice, memory: Memory): CuckooFilter | undefined {
  const header = bytes.toBuffer();
  const [count, bucketCount, deletions, tableCount] = [0, 8, 16, 24].map((at) => readUint64(header, at));
  const [bucketSize, maxMoves, expansion] = [32, 34, 36].map((at) => header.readUInt16LE(at));
  const shape = { bucketCount, bucketSize, maxMoves, expansion };
  if (!isSound(shape, tableCount) || !Number.isSafeInteger(Math.max(count, deletions))) return undefined;
  const filter = new CuckooFilter(memory, shape, count, deletions);
  while (filter.tables.length < tableCount) if (!filter.grow()) return undefined;
  return filter;
}
