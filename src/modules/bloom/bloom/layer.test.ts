import fc from "fast-check";
import { expect, test } from "vitest";
import { type Block, MAX_BLOCK_BYTES, Word64 } from "../../../module-api/index.ts";
import { Layer, shapeFor } from "./layer.ts";

const wordOf = (value: bigint) => new Word64(Number(value >> 32n), Number(BigInt.asUintN(32, value)));

test("an item's bits are those that 64-bit arithmetic gives, in a layer of any size", () => {
  const hash = fc.bigInt(0n, 2n ** 64n - 1n);
  const size = fc.oneof(fc.integer({ min: 1, max: 2000 }), fc.integer({ min: 1, max: MAX_BLOCK_BYTES }));
  const property = fc.property(hash, hash, size, (first, step, byteCount) => {
    const touched: number[] = [];
    const view = { getUint8: () => 0, setUint8: (at: number, bit: number) => touched.push(at * 8 + Math.log2(bit)) };
    const shape = { ...shapeFor(1, 0.01, false), bitCount: byteCount * 8 };
    new Layer(shape, { region: { view }, start: 0 } as unknown as Block, 0).probe(wordOf(first), wordOf(step), true);
    const positionOf = (i: number) => Number(BigInt.asUintN(64, first + BigInt(i) * step) % BigInt(shape.bitCount));
    expect(touched).toEqual([0, 1, 2, 3, 4, 5, 6].map(positionOf));
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
});
