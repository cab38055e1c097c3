import { offsetOf, type Slice } from "../../../module-api/index.ts";
import { dotProduct, squaredDistance } from "./kernels.ts";
import { type Nodes, SCALE, VECTOR } from "./nodes.ts";
import type { VectorSpec } from "./spec.ts";

/** One vector, unpacked so that many nodes can be measured against it. */
export class Probe {
  /** How many distances it has measured since this was last reset. */
  work = 0;
  private readonly nodes: Nodes;
  private readonly metric: VectorSpec["metric"];
  private readonly dimensions: number;
  private readonly values: Float64Array;

  constructor(spec: VectorSpec, nodes: Nodes) {
    this.nodes = nodes;
    this.metric = spec.metric;
    this.dimensions = spec.dimensions;
    this.values = new Float64Array(nodes.paddedDimensions);
  }

  /** Returns the blob's `SCALE`. */
  load(blob: Slice): number {
    this.unpack(blob.region.view, blob.start, 1);
    if (this.metric !== "COSINE") return 1;
    const scale = inverseLength(this.values);
    this.unpack(blob.region.view, blob.start, scale);
    return scale;
  }

  loadNode(node: number): void {
    const handle = this.nodes.handle(node);
    const { view } = this.nodes.heap.region(handle);
    this.unpack(view, offsetOf(handle) + VECTOR, view.getFloat64(offsetOf(handle) + SCALE, true));
  }

  /** A distance above `bound` may come out too small, but still above it. Never NaN. */
  distanceTo(handle: number, bound: number): number {
    const { heap, type } = this.nodes;
    const { view } = heap.region(handle);
    const start = offsetOf(handle);
    this.work++;
    if (this.metric === "L2") return squaredDistance(this.values, type, view, start + VECTOR, bound);
    const product = dotProduct(this.values, type, view, start + VECTOR) * view.getFloat64(start + SCALE, true);
    return Number.isNaN(product) ? Infinity : 1 - product;
  }

  private unpack(view: DataView, start: number, scale: number): void {
    const { values, dimensions } = this;
    const { type } = this.nodes;
    for (let i = 0; i < dimensions; i++) values[i] = type.read(view, start + i * type.bytes) * scale;
  }
}

/** 0 for a vector with no direction, which so is at distance 1 from all. */
function inverseLength(values: Float64Array): number {
  // Dividing by the largest first keeps the squares of doubles from overflowing.
  let largest = 0;
  for (const value of values) largest = Math.max(largest, Math.abs(value));
  let sum = 0;
  for (const value of values) sum += (value / largest) ** 2;
  const inverse = 1 / largest / Math.sqrt(sum);
  return Number.isFinite(inverse) ? inverse : 0;
}
