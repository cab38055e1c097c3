import { expect, test } from "vitest";
import { Random } from "../../platform/random.ts";
import { Area, OUTSIDE } from "./area.ts";
import { coverOf } from "./cover.ts";
import { decodePosition, encodePosition, geohashText, isOnMap, MAX_LATITUDE, Position } from "./geohash.ts";
import { EARTH_RADIUS_METERS, metersBetween } from "./sphere.ts";

function anywhere(random: Random): Position {
  return new Position((random.fraction() * 2 - 1) * 180, (random.fraction() * 2 - 1) * MAX_LATITUDE);
}

test("a score keeps a position to within 34 cm, and decoding loses no more", () => {
  const random = new Random(1);
  for (let round = 0; round < 2000; round++) {
    const position = anywhere(random);
    const score = encodePosition(position);
    expect(metersBetween(position, decodePosition(score))).toBeLessThan(0.34);
    expect(encodePosition(decodePosition(score))).toBe(score);
  }
});

test.each([-Infinity, -1, 0, 0.5, 2 ** 52, 2 ** 63, 1e300, Infinity])("score %d lies on the map", (score) => {
  expect(isOnMap(decodePosition(score))).toBe(true);
});

test("geohashes are the standard ones, to ten digits", () => {
  expect(geohashText(new Position(10.40744, 57.64911)).toString()).toBe("u4pruydqqv0");
});

test.each([
  { from: [0, 0], to: [90, 0], turns: 1 / 4 },
  { from: [7, -45], to: [7, 45], turns: 1 / 4 },
  { from: [179, 0], to: [-179, 0], turns: 2 / 360 },
  { from: [0, 85], to: [180, 85], turns: 10 / 360 },
  { from: [-100, 8], to: [80, -8], turns: 1 / 2 },
])("from $from to $to is $turns of a great circle", ({ from, to, turns }) => {
  const meters = metersBetween(new Position(...from), new Position(...to));
  expect(meters).toBeCloseTo(turns * 2 * Math.PI * EARTH_RADIUS_METERS, 0);
});

test.each([false, true])("up to 300 km, the cover holds each position of an area once (box: %s)", (isBox) => {
  const random = new Random(2);
  let insideCount = 0;
  for (let round = 0; round < 1500; round++) {
    const center = anywhere(random);
    if (round % 3 === 0) center.longitude = 179.99999;
    const northMeters = 300_000 ** random.fraction();
    const area = new Area(center, {
      isBox,
      northMeters,
      eastMeters: isBox ? random.fraction() * northMeters : northMeters,
    });
    const cover = coverOf(area);
    const near = (degrees: number, stretch: number) =>
      degrees + ((random.fraction() * 2 - 1) * stretch * northMeters) / 1e5;
    for (let probe = 0; probe < 40; probe++) {
      const longitude = near(center.longitude, 1 / Math.cos((center.latitude * Math.PI) / 180));
      const position = new Position(((longitude + 540) % 360) - 180, near(center.latitude, 1));
      const score = encodePosition(position);
      if (!isOnMap(position) || area.metersTo(decodePosition(score)) === OUTSIDE) continue;
      insideCount++;
      if (cover.filter(({ min, end }) => score >= min && score < end).length !== 1) {
        expect.fail(`${JSON.stringify(position)} in ${JSON.stringify(area)}`);
      }
    }
  }
  expect(insideCount).toBeGreaterThan(10_000);
});
