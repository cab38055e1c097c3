import fc from "fast-check";
import { expect, test } from "vitest";
import { quickFixed, quickGeneral } from "./fixed-point.ts";

test.each([
  [0.5, 0, "0"],
  [1.5, 0, "2"],
  [0.125, 2, "0.12"],
  [0.375, 2, "0.38"],
  [0.15, 1, "0.1"],
  [0.45, 1, "0.5"],
  [0, 3, "0.000"],
  [99.999, 2, "100.00"],
  [1e15, 0, undefined],
])("%d with %d decimals is %s, since only a true tie goes to the even digit", (value, decimals, text) => {
  expect(quickFixed(value, decimals)).toBe(text);
});

test("the digits are JavaScript's, except at a tie", () => {
  const values = fc.tuple(fc.integer({ min: 1e4, max: 1e15 }), fc.nat(8), fc.nat(12)).map(([digits, places, cut]) => {
    return Number(`${`${digits}`.slice(0, 16 - cut)}e-${places}`);
  });
  const property = fc.property(values, fc.integer({ min: 1, max: 15 }), (value, count) => {
    const isTie = (decimals: number) => /^50*$/.test(value.toFixed(80).slice(decimals - 80));
    const fixed = quickFixed(value, count);
    if (fixed !== undefined && !isTie(count)) expect(fixed).toBe(value.toFixed(count));
    const general = quickGeneral(value, count);
    const decimals = count - 1 - Number(value.toExponential().split("e")[1]);
    if (general !== undefined && !isTie(decimals)) expect(general).toBe(`${Number(value.toPrecision(count))}`);
  });
  fc.assert(property, { seed: 1, numRuns: 5000 });
});
