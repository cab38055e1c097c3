import { defineType } from "../../../module-api/index.ts";
import { expectSound, isIntegerIn } from "../blocks.ts";
import { capacityFor, Digest, NODE_BYTES } from "./digest.ts";

/** RedisBloom's rounding can leave a mean just above the next one. */
const ORDER_TOLERANCE = 1e-9;

/** RedisBloom's form of a t-digest. It has fields for unmerged nodes, but no place for the nodes themselves. */
export const DIGEST = defineType<Digest>({
  name: "TDIS-TYPE",
  version: 0,

  save(digest, out) {
    const { compression, nodeCount, mergeCount, total } = digest;
    out.double(compression);
    out.double(nodeCount === 0 ? Number.MAX_VALUE : digest.min);
    out.double(nodeCount === 0 ? -Number.MAX_VALUE : digest.max);
    for (const field of [capacityFor(compression), nodeCount, 0, mergeCount]) out.signed(field);
    out.double(total);
    out.double(0);
    for (let i = 0; i < nodeCount; i++) out.double(digest.meanAt(i));
    for (let i = 0; i < nodeCount; i++) out.double(digest.weightAt(i));
  },

  load(input, memory) {
    const [compression, min, max] = [input.double(), input.double(), input.double()];
    const [capacity, nodeCount, unmergedCount, mergeCount] = Array.from({ length: 4 }, () => input.signed());
    const [weight, unmergedWeight] = [input.double(), input.double()];
    expectSound(isIntegerIn(compression, 1, Infinity) && capacity === capacityFor(compression), "compression");
    expectSound(isIntegerIn(nodeCount, 0, capacity) && isIntegerIn(unmergedCount, 0, 1), "number of nodes");
    expectSound(mergeCount >= 0 && weight >= 0 && unmergedWeight === unmergedCount, "count");
    const means: number[] = [];
    while (means.length < nodeCount) means.push(input.double());

    const digest = new Digest(compression, memory.allocate(capacity * NODE_BYTES));
    digest.mergeCount = mergeCount;
    // RedisBloom 2.8 never merges a lone observation, so only the extremes tell of it.
    if (unmergedCount === 1) {
      expectSound(nodeCount === 0 && min === max && Number.isFinite(min), "observation");
      digest.append(min, 1);
    }
    let previous = -Number.MAX_VALUE;
    for (const mean of means) {
      const nodeWeight = input.double();
      expectSound(isIntegerIn(nodeWeight, 0, Number.MAX_SAFE_INTEGER - digest.total), "weight");
      expectSound(Number.isFinite(mean) && previous - mean <= Math.abs(mean) * ORDER_TOLERANCE, "mean");
      previous = Math.max(previous, mean);
      // Such an observation has no weight once RedisBloom itself has loaded it.
      if (nodeWeight > 0) digest.append(previous, nodeWeight);
    }
    expectSound(digest.nodeCount === 0 || min <= max, "range");
    return digest;
  },

  sizeOf: () => 200,
});
