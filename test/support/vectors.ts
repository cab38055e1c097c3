import type { Random } from "../../src/platform/random.ts";

/** The spread of a cluster, where that of the centres is 1. */
const SPREAD = 0.6;

/** Draws from Gaussian clusters. The result takes a cluster's number, or picks one. */
export function clusteredVectors(random: Random, dimensions: number, clusters: number): (cluster?: number) => number[] {
  const gaussian = () => Math.sqrt(-2 * Math.log(1 - random.fraction())) * Math.cos(2 * Math.PI * random.fraction());
  const centres = Array.from({ length: clusters }, () => Array.from({ length: dimensions }, gaussian));
  return (cluster = random.below(clusters)) =>
    centres[cluster].map((value) => Math.fround(value + SPREAD * gaussian()));
}

/** The distance as the manual defines it. */
export function distanceBetween(metric: string, a: readonly number[], b: readonly number[]): number {
  const sum = (term: (i: number) => number) => a.reduce((total, _, i) => total + term(i), 0);
  if (metric === "L2") return sum((i) => (a[i] - b[i]) ** 2);
  const lengths = metric === "IP" ? 1 : Math.sqrt(sum((i) => a[i] ** 2) * sum((i) => b[i] ** 2));
  return 1 - sum((i) => a[i] * b[i]) / lengths;
}
