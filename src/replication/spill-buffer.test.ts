import { expect, test } from "vitest";
import { SimulatedDisk } from "../../test/simulation/disk.ts";
import { noise } from "../../test/support/specimens.ts";
import { Region } from "../memory/region.ts";
import { RegionPool } from "../memory/region-pool.ts";
import { Slice } from "../memory/slice.ts";
import { Random } from "../platform/random.ts";
import { ManualClock } from "../testing/manual-clock.ts";
import { SpillBuffer } from "./spill-buffer.ts";

const FIRST_OFFSET = 2 ** 40 + 5;

test.each([1, 2, 3])("it reads back what it was given, through spills that fail at times (seed %i)", (seed) => {
  const [random, pool, disk] = [new Random(seed), new RegionPool(), new SimulatedDisk(seed, new ManualClock())];
  const all = Slice.from(noise(4_000_000, seed));
  const buffer = new SpillBuffer(pool, FIRST_OFFSET, 100_000);
  let [fileCount, openCount] = [0, 0];
  const createFile = () => {
    const file = disk.open(`/${fileCount++}`, "create");
    openCount++;
    return { ...file, close: () => void openCount-- };
  };
  disk.beforeChange = () => random.below(5) === 0 && "ENOSPC";
  for (let given = 0; given < all.length; ) {
    const count = Math.min(random.below(2 ** random.below(19)), all.length - given);
    buffer.append(all.part(given, given + count));
    given += count;
    if (random.below(10) === 0) buffer.release(buffer.start + random.below(buffer.length + 1));
    try {
      if (random.below(3) === 0) buffer.spill(random.below(100_000), createFile);
    } catch (error) {
      expect(error.code).toBe("ENOSPC");
    }
    const from = buffer.start - FIRST_OFFSET + random.below(buffer.length + 1);
    const copy = Region.allocate(random.below(given - from + 1));
    buffer.read(FIRST_OFFSET + from, copy.length, copy);
    expect(new Slice(copy).equals(all.part(from, from + copy.length))).toBe(true);
  }
  buffer.close();
  expect([fileCount > 5, openCount, pool.lentBytes]).toEqual([true, 0, 0]);
});
