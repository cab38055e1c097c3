import fc from "fast-check";
import { expect, test } from "vitest";
import { Slice } from "../memory/slice.ts";
import { murmurHash2, murmurHash64A, Word64 } from "./murmur-hash.ts";

function hashWithBigints(bytes: Uint8Array, seed: bigint): bigint {
  const multiply = (value: bigint) => BigInt.asUintN(64, value * 0xc6a4a7935bd1e995n);
  const fold = (value: bigint) => value ^ (value >> 47n);
  let hash = seed ^ multiply(BigInt(bytes.length));
  for (let at = 0; at < bytes.length; at += 8) {
    const word = bytes.subarray(at, at + 8).reduceRight((sum, byte) => (sum << 8n) | BigInt(byte), 0n);
    hash = multiply(hash ^ (at + 8 <= bytes.length ? multiply(fold(multiply(word))) : word));
  }
  return fold(multiply(fold(hash)));
}

function hash(bytes: Uint8Array, seed: bigint): bigint {
  const word = new Word64(Number(seed >> 32n), Number(BigInt.asUintN(32, seed)));
  const { high, low } = murmurHash64A(Slice.from(bytes), word, word);
  return (BigInt(high >>> 0) << 32n) | BigInt(low >>> 0);
}

test("the halves give what 64-bit arithmetic gives, for any length and seed", () => {
  const inputs = [fc.uint8Array({ maxLength: 70, size: "max" }), fc.bigInt(0n, 2n ** 64n - 1n)] as const;
  fc.assert(
    fc.property(...inputs, (bytes, seed) => hash(bytes, seed) === hashWithBigints(bytes, seed)),
    { seed: 1, numRuns: 2000 },
  );
});

test("it gives SMHasher's verification value", () => {
  const counting = Uint8Array.from({ length: 256 }, (_, i) => i);
  const hashes = Buffer.alloc(256 * 8);
  for (let i = 0; i < 256; i++) hashes.writeBigUInt64LE(hash(counting.subarray(0, i), BigInt(256 - i)), i * 8);
  expect(BigInt.asUintN(32, hash(hashes, 0n))).toBe(0x1f0d3804n);
});

test("the 32-bit hash gives SMHasher's verification value", () => {
  const counting = Slice.from(Uint8Array.from({ length: 256 }, (_, i) => i));
  const hashes = Buffer.alloc(256 * 4);
  for (let i = 0; i < 256; i++) hashes.writeInt32LE(murmurHash2(counting.part(0, i), 256 - i), i * 4);
  expect(murmurHash2(Slice.from(hashes), 0)).toBe(0x27864c1e);
});
