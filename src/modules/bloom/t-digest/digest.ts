/**
 * A Digest is a merging t-digest (Dunning and Ertl, 2019): centroids in the order of their means, which hold fewer
 * observations the nearer they are to either end. The two outermost are never merged, so they are the extremes.
 *
 *   nodes  | mean: f64 | weight: f64 | mean | weight | ...
 *
 * Each write ends by merging what it added. RedisBloom leaves that to the next read or snapshot, so its estimates
 * depend on when those came; here a replica, a log's replay and a loaded copy all go on alike.
 */
import type { Block } from "../../../module-api/index.ts";

export const NODE_BYTES = 16;

/** How many nodes a digest has room for. Merging leaves about a tenth as many. */
export function capacityFor(compression: number): number {
  return 6 * compression + 10;
}

/** The point that is `share` of the way from `low` to `high`, even where their difference overflows. */
export function between(low: number, high: number, share: number): number {
  return low * (1 - share) + high * share;
}

export class Digest {
  readonly compression: number;
  readonly nodes: Block;
  nodeCount = 0;
  /** The sum of the weights: a safe integer, which callers keep it. */
  total = 0;
  mergeCount = 0;

  constructor(compression: number, nodes: Block) {
    this.compression = compression;
    this.nodes = nodes;
  }

  get min(): number {
    return this.nodeCount === 0 ? Number.NaN : this.meanAt(0);
  }

  get max(): number {
    return this.nodeCount === 0 ? Number.NaN : this.meanAt(this.nodeCount - 1);
  }

  meanAt(index: number): number {
    return this.nodes.float64[2 * index];
  }

  weightAt(index: number): number {
    return this.nodes.float64[2 * index + 1];
  }

  reset(): void {
    this.nodeCount = this.total = this.mergeCount = 0;
  }

  /** Adds a node at the end, unmerged. */
  append(mean: number, weight: number): void {
    const nodes = this.nodes.float64;
    nodes[2 * this.nodeCount] = mean;
    nodes[2 * this.nodeCount++ + 1] = weight;
    this.total += weight;
  }

  addValues(values: readonly number[]): void {
    for (let from = 0; from < values.length; ) {
      const count = Math.min(this.makeRoom(), values.length - from);
      const batch = values.length === 1 ? values : new Float64Array(values.slice(from, from + count)).sort();
      this.absorb(count, batch, undefined);
      from += count;
    }
  }

  /** `source` is another digest. */
  addDigest(source: Digest): void {
    for (let from = 0; from < source.nodeCount; ) {
      const count = Math.min(this.makeRoom(), source.nodeCount - from);
      const means = Float64Array.from({ length: count }, (_, i) => source.meanAt(from + i));
      const weights = means.map((_, i) => source.weightAt(from + i));
      this.absorb(count, means, weights);
      from += count;
    }
  }

  /** How many nodes it takes before it must merge. Only a digest that was loaded can be full. */
  private makeRoom(): number {
    const limit = capacityFor(this.compression) - 1;
    if (this.nodeCount >= limit) this.mergeNeighbours();
    return limit - this.nodeCount;
  }

  /** Takes in sorted nodes, whose weights are 1 unless given. */
  private absorb(count: number, means: ArrayLike<number>, weights: Float64Array | undefined): void {
    const nodes = this.nodes.float64;
    let old = this.nodeCount - 1;
    for (let fresh = count - 1; fresh >= 0; fresh--) {
      const mean = means[fresh];
      const weight = weights === undefined ? 1 : weights[fresh];
      for (; old >= 0 && nodes[2 * old] > mean; old--) {
        nodes[2 * (old + fresh + 1)] = nodes[2 * old];
        nodes[2 * (old + fresh + 1) + 1] = nodes[2 * old + 1];
      }
      nodes[2 * (old + fresh + 1)] = mean;
      nodes[2 * (old + fresh + 1) + 1] = weight;
      this.total += weight;
    }
    this.nodeCount += count;
    this.mergeNeighbours();
  }

  /** A centroid that starts or ends at quantile q may weigh up to q(1 - q) * 2 pi n ln n / compression. */
  private mergeNeighbours(): void {
    const { total } = this;
    const nodes = this.nodes.float64;
    const scale = this.compression / (2 * Math.PI * total * Math.log(total));
    const end = 2 * this.nodeCount;
    let last = 0;
    let before = 0;
    let roomAtStart = 0;
    for (let at = 2; at < end; at += 2) {
      const mean = nodes[at];
      const weight = nodes[at + 1];
      const joint = nodes[last + 1] + weight;
      const size = joint * scale;
      if (size <= roomAtStart && size <= roomAt((before + joint) / total)) {
        const moved = nodes[last] + ((mean - nodes[last]) * weight) / joint;
        const merged = Number.isFinite(moved) ? moved : between(nodes[last], mean, weight / joint);
        nodes[last] = Math.max(nodes[last], Math.min(merged, mean));
        nodes[last + 1] = joint;
      } else {
        before += nodes[last + 1];
        roomAtStart = roomAt(before / total);
        last += 2;
        nodes[last] = mean;
        nodes[last + 1] = weight;
      }
    }
    this.nodeCount = (last >> 1) + 1;
    if (this.mergeCount < Number.MAX_SAFE_INTEGER) this.mergeCount++;
  }
}

function roomAt(quantile: number): number {
  return quantile * (1 - quantile);
}
