import { expect, test } from "vitest";
import { moveBytes } from "./bytes.ts";
import { Region } from "./region.ts";

const START = 20_001;
const cases = [0, 7, 8, 9, 21, 127, 128, 639, 640, 16_384, 16_385, 40_000].flatMap((length) =>
  [-20_001, -8, -3, 1, 16, 20_003].map((distance) => ({ length, distance })),
);

test.each([-5, -1, 1, 5])("bytes that spell a NaN keep their bits when they move by %i", (distance) => {
  const expected = Buffer.from(Uint8Array.from({ length: 64 }, (_, i) => (i % 8 >= 6 ? 0xff : i)));
  const region = Region.over(Uint8Array.from(expected));
  moveBytes(region, 8, 48, 8 + distance);
  expect(region.bytes).toEqual(expected.copyWithin(8 + distance, 8, 48));
});

test.each(cases)("$length bytes of shared memory move by $distance, and no others change", ({ length, distance }) => {
  const expected = Buffer.from(Uint8Array.from({ length: 90_000 }, (_, i) => i % 251));
  const region = new Region(new SharedArrayBuffer(expected.length + 8), 8);
  region.bytes.set(expected);
  moveBytes(region, START, START + length, START + distance);
  expected.copyWithin(START + distance, START, START + length);
  expect(region.bytes.equals(expected)).toBe(true);
});
