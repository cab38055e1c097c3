/**
 * A Distribution reads a digest as a curve from ranks to values. A centroid of one observation holds its whole unit of
 * rank, a heavier one lies at the middle of its weight, and straight lines join them.
 */
import { between, type Digest } from "./digest.ts";

export class Distribution {
  readonly total: number;
  readonly min: number;
  readonly max: number;
  private readonly digest: Digest;
  /** The weight before each centroid, and last the total. */
  private readonly before = [0];

  constructor(digest: Digest) {
    this.digest = digest;
    this.total = digest.total;
    this.min = digest.min;
    this.max = digest.max;
    for (let i = 0; i < digest.nodeCount; i++) this.before.push(this.before[i] + digest.weightAt(i));
  }

  /** The value that has this much weight below it. */
  valueAt(rank: number): number {
    const { digest } = this;
    const right = this.firstWhere((i) => this.endOf(i) > rank);
    if (right === 0) return this.min;
    if (right === digest.nodeCount) return this.max;
    const low = digest.meanAt(right - 1);
    const high = digest.meanAt(right);
    const past = rank - this.endOf(right - 1);
    const ahead = this.startOf(right) - rank;
    if (ahead <= 0) return high;
    const average = (low * ahead + high * past) / (ahead + past);
    const value = Number.isFinite(average) ? average : between(low, high, past / (ahead + past));
    return Math.max(low, Math.min(value, high));
  }

  /** The weight below a value, and half of that at it. */
  rankOf(value: number): number {
    const { digest, before } = this;
    const right = this.firstWhere((i) => digest.meanAt(i) >= value);
    if (right === digest.nodeCount) return this.total;
    const high = digest.meanAt(right);
    if (high === value) return (before[right] + before[this.firstWhere((i) => digest.meanAt(i) > value)]) / 2;
    if (right === 0) return 0;
    const low = digest.meanAt(right - 1);
    const from = this.endOf(right - 1);
    const span = this.startOf(right) - from;
    if (Number.isFinite(span * (high - low))) return from + (span * (value - low)) / (high - low);
    return from + span * ((value / 2 - low / 2) / (high / 2 - low / 2));
  }

  /** The mean of the observations between two quantiles. */
  trimmedMean(lowCut: number, highCut: number): number {
    const { digest, before, total } = this;
    const from = Math.floor(total * lowCut);
    const to = Math.max(Math.ceil(total * highCut), from + 1);
    let sum = 0;
    let sumOfShares = 0;
    for (let i = 0; i < digest.nodeCount; i++) {
      const weight = Math.max(0, Math.min(before[i + 1], to) - Math.max(before[i], from));
      sum += digest.meanAt(i) * weight;
      sumOfShares += digest.meanAt(i) * (weight / (to - from));
    }
    if (total === 0) return Number.NaN;
    return Number.isFinite(sum) ? sum / (to - from) : sumOfShares;
  }

  private startOf(index: number): number {
    const weight = this.digest.weightAt(index);
    return this.before[index] + (weight === 1 ? 0 : weight / 2);
  }

  private endOf(index: number): number {
    const weight = this.digest.weightAt(index);
    return this.before[index] + (weight === 1 ? 1 : weight / 2);
  }

  /** The first centroid that passes a test which all later ones pass too, or their count. */
  private firstWhere(passes: (index: number) => boolean): number {
    let low = 0;
    let high = this.digest.nodeCount;
    while (low < high) {
      const middle = (low + high) >> 1;
      if (passes(middle)) high = middle;
      else low = middle + 1;
    }
    return low;
  }
}
