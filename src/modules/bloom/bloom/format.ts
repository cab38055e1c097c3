/**
 * RedisBloom's two forms of a Bloom filter: the fields of a snapshot, and the header that SCANDUMP starts with.
 *
 *   header  | count: u64 | layers: u32 | flags: u32 | expansion: u32 | layer | layer | ...        little-endian
 *   layer   | bytes: u64 | bits: u64 | count: u64 | errorRate: f64 | bitsPerItem: f64 | hashes: u32 |
 *           | capacity: u64 | exponent: u8 |
 */
import { defineType, type Memory, Slice } from "../../../module-api/index.ts";
import { expectSound, isIntegerIn, loadBlock, tryAllocate } from "../blocks.ts";
import { readUint64 } from "../chunks.ts";
import { BloomFilter, EXACT_SIZE, NON_SCALING, WIDE_HASHES } from "./filter.ts";
import { isSound, Layer, MAX_HALVINGS, type Shape } from "./layer.ts";

export const DEFAULT_EXPANSION = 2;
export const MAX_EXPANSION = 2 ** 32 - 1;
const FIRST_VERSION_WITH_FLAGS = 2;
const FIRST_VERSION_WITH_EXPANSION = 4;
const HEAD_BYTES = 20;
const LAYER_BYTES = 53;

type Outline = { readonly shape: Shape; readonly count: number };

function isSoundChain(count: number, flags: number, expansion: number, layers: readonly Outline[]): boolean {
  const knownFlags = EXACT_SIZE | WIDE_HASHES | NON_SCALING;
  return (
    flags === (flags & knownFlags) &&
    isIntegerIn(expansion, flags & NON_SCALING ? 0 : 1, MAX_EXPANSION) &&
    layers.every((layer) => isSound(layer.shape) && layer.count <= layer.shape.capacity) &&
    count === layers.reduce((sum, layer) => sum + layer.count, 0)
  );
}

export const BLOOM = defineType<BloomFilter>({
  name: "MBbloom--",
  version: 4,

  save(filter, out) {
    for (const field of [filter.count, filter.layers.length, filter.flags, filter.expansion]) out.unsigned(field);
    for (const { shape, bits, count } of filter.layers) {
      out.unsigned(shape.capacity);
      out.double(shape.errorRate);
      out.unsigned(shape.hashCount);
      out.double(shape.bitsPerItem);
      out.unsigned(shape.bitCount);
      out.unsigned(shape.exponent);
      out.bytes(bits.slice());
      out.unsigned(count);
    }
  },

  load(input, memory) {
    const count = input.unsigned();
    const layerCount = input.unsigned();
    const flags = input.version >= FIRST_VERSION_WITH_FLAGS ? input.unsigned() : 0;
    const expansion = input.version >= FIRST_VERSION_WITH_EXPANSION ? input.unsigned() : DEFAULT_EXPANSION;
    expectSound(isIntegerIn(layerCount, 1, MAX_HALVINGS), "number of layers");
    const layers = Array.from({ length: layerCount }, () => {
      const shape: Shape = {
        capacity: input.unsigned(),
        errorRate: input.double(),
        hashCount: input.unsigned(),
        bitsPerItem: input.double(),
        bitCount: input.unsigned(),
        exponent: input.unsigned(),
      };
      return new Layer(shape, loadBlock(memory, input.bytes(), shape.bitCount / 8), input.unsigned());
    });
    expectSound(isSoundChain(count, flags, expansion, layers), "shape");
    return new BloomFilter(memory, flags, expansion, layers);
  },

  sizeOf: (filter) => 100 + 250 * filter.layers.length,
});

export function encodeHeader({ count, layers, flags, expansion }: BloomFilter): Slice {
  const header = Buffer.alloc(HEAD_BYTES + LAYER_BYTES * layers.length);
  let at = header.writeBigUInt64LE(BigInt(count));
  for (const field of [layers.length, flags, expansion]) at = header.writeUInt32LE(field, at);
  for (const { shape, bits, count } of layers) {
    for (const field of [bits.length, shape.bitCount, count]) at = header.writeBigUInt64LE(BigInt(field), at);
    at = header.writeDoubleLE(shape.errorRate, at);
    at = header.writeDoubleLE(shape.bitsPerItem, at);
    at = header.writeUInt32LE(shape.hashCount, at);
    at = header.writeBigUInt64LE(BigInt(shape.capacity), at);
    at = header.writeUInt8(shape.exponent, at);
  }
  return Slice.from(header);
}

function decodeLayer(fields: Buffer): Outline & { byteCount: number } {
  const shape: Shape = {
    capacity: readUint64(fields, 44),
    errorRate: fields.readDoubleLE(24),
    hashCount: fields.readUInt32LE(40),
    bitsPerItem: fields.readDoubleLE(32),
    bitCount: readUint64(fields, 8),
    exponent: fields.readUInt8(52),
  };
  return { shape, count: readUint64(fields, 16), byteCount: readUint64(fields, 0) };
}

/** A filter with no bit set. Undefined if the header is damaged, or there is no room. */
export function decodeHeader(bytes: Slice, memory: Memory): BloomFilter | undefined {
  const header = bytes.toBuffer();
  const layerCount = (header.length - HEAD_BYTES) / LAYER_BYTES;
  if (!isIntegerIn(layerCount, 1, MAX_HALVINGS) || header.readUInt32LE(8) !== layerCount) return undefined;
  const flags = header.readUInt32LE(12);
  const expansion = header.readUInt32LE(16);
  const outlines = Array.from({ length: layerCount }, (_, i) =>
    decodeLayer(header.subarray(HEAD_BYTES + i * LAYER_BYTES)),
  );
  if (outlines.some(({ shape, byteCount }) => byteCount * 8 !== shape.bitCount)) return undefined;
  if (!isSoundChain(readUint64(header, 0), flags, expansion, outlines)) return undefined;
  const layers: Layer[] = [];
  for (const { shape, count, byteCount } of outlines) {
    const bits = tryAllocate(memory, byteCount);
    if (bits === undefined) return undefined;
    layers.push(new Layer(shape, bits, count));
  }
  return new BloomFilter(memory, flags, expansion, layers);
}
