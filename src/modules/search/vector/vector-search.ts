import { NONE, type Slice } from "../../../module-api/index.ts";
import type { Meter } from "../matches/meter.ts";
import { DocumentsWithin, NearestDocuments, type Source, WithCopies } from "./collectors.ts";
import type { Neighbour } from "./distance-heap.ts";
import { NO_NODE, SIBLING } from "./nodes.ts";
import type { Tuning } from "./tuning.ts";
import type { VectorIndex } from "./vector-index.ts";
import type { Collector } from "./walker.ts";

export interface NearestOptions extends Tuning {
  /** The only documents that may be returned, in ascending order. */
  readonly among?: readonly number[];
}

/** The distances between two reports to the meter. */
const WORK_PER_REPORT = 256;
const DIMENSIONS_PER_STEP = 8;
const MAX_STARTS = 64;
/** How near a range search first gets before it trusts its radius. */
const MIN_RANGE_EF = 32;
/** Rounding can bring a distance within the radius by this fraction. */
const SINGLE_PRECISION = 2 ** -23;

/** One query against one field. */
export class VectorSearch {
  private readonly index: VectorIndex;
  private readonly meter: Pick<Meter, "spend">;
  private readonly source: Source;
  private readonly blob: Slice;
  private reportedWork = 0;

  /** `blob` must be of the right size and finite. */
  constructor(index: VectorIndex, blob: Slice, meter: Pick<Meter, "spend">, has: Source["has"]) {
    this.source = { nodes: index.nodes, probe: index.probe, firstNodeOf: (id) => index.firstNodeOf(id), has };
    this.index = index;
    this.meter = meter;
    this.blob = blob;
  }

  get hasGraph(): boolean {
    return this.index.graph.entry !== NO_NODE;
  }

  /** How many documents a walk for `k` keeps in view. */
  efFor(k: number, { efRuntime = this.index.spec.efRuntime }: Tuning): number {
    return Math.max(k, efRuntime);
  }

  /** Nearest first. There are fewer than `k` only if fewer documents qualify. */
  nearest(k: number, options: NearestOptions = {}): Neighbour[] {
    if (k === 0) return [];
    this.loadProbe();
    const walked = this.nearestByWalk(k, options);
    const found =
      walked !== undefined && walked.length >= k ? walked.slice(0, k) : this.nearestByScan(k, options.among);
    return found.map((neighbour) => this.rounded(neighbour));
  }

  /** In no order. `radius` is not negative. */
  within(radius: number, epsilon = this.index.spec.epsilon): Neighbour[] {
    const { index, hasGraph } = this;
    this.loadProbe();
    const reach = radius * (1 + (hasGraph ? epsilon : 0) + SINGLE_PRECISION) + SINGLE_PRECISION;
    const ef = hasGraph ? Math.max(index.spec.efRuntime, MIN_RANGE_EF) : 0;
    const collector = new DocumentsWithin(this.source, ef, reach);
    if (hasGraph) this.walk(collector, ef, Infinity);
    else this.scanAll(collector);
    const limit = index.spec.type === "FLOAT64" ? radius : Math.fround(radius);
    const found = collector.finish().map((neighbour) => this.rounded(neighbour));
    return found.filter(({ distance }) => distance <= limit);
  }

  /** Each search does this anew, since a filter may have searched the same field in between. */
  private loadProbe(): void {
    this.index.probe.load(this.blob);
    this.index.probe.work = 0;
    this.reportedWork = 0;
  }

  /** Undefined where measuring every candidate is cheaper, which is also exact. */
  private nearestByWalk(k: number, options: NearestOptions): Neighbour[] | undefined {
    const { among, policy } = options;
    const { index } = this;
    if (!this.hasGraph || policy === "ADHOC_BF") return undefined;
    const ef = this.efFor(k, options);
    const scanWork = Math.min(among?.length ?? Infinity, index.size);
    // To keep `ef` documents, a walk passes as many more as the filter refuses, and measures the links of each.
    const walkWork = (ef * index.spec.m * index.nodes.count) / scanWork + index.backlogSize;
    const isForced = policy === "BATCHES";
    if (walkWork >= scanWork && !isForced) return undefined;
    const collector = new NearestDocuments(this.source, ef, among);
    // What passes the filter may all lie far from the query, and then the estimate was wrong.
    return this.walk(collector, ef, isForced ? Infinity : scanWork) ? collector.finish() : undefined;
  }

  private nearestByScan(k: number, among: readonly number[] | undefined): Neighbour[] {
    const { index } = this;
    const collector = new NearestDocuments(this.source, k);
    if (among === undefined) this.scanAll(collector);
    for (const document of among ?? []) {
      for (let node = index.firstNodeOf(document); node !== NO_NODE; node = index.nodes.get(node, SIBLING)) {
        this.measure(node, index.nodes.handle(node), collector);
      }
    }
    return collector.finish();
  }

  /** Covers the graph and the backlog. Returns false if it gave up. */
  private walk(collector: Collector, ef: number, maxWork: number): boolean {
    const { graph, probe, nodes, backlog, backlogSize } = this.index;
    const withCopies = new WithCopies(this.source, collector);
    graph.walker.begin(graph.startsNearProbe(Math.min(ef >> 1, MAX_STARTS) || 1), withCopies);
    while (!graph.walker.advance(0, withCopies, Math.min(maxWork, WORK_PER_REPORT))) {
      if (probe.work >= maxWork) return false;
      this.reportWork();
    }
    const waiting = backlog.values;
    for (let i = 0; i < backlogSize; i++) this.measure(waiting[i], nodes.handle(waiting[i]), collector);
    return true;
  }

  private scanAll(collector: Collector): void {
    const { end, table } = this.index.nodes;
    const { values } = table;
    for (let node = 1; node < end; node++)
      if (values[2 * node] !== NONE) this.measure(node, values[2 * node], collector);
  }

  private measure(node: number, handle: number, collector: Collector): void {
    const { probe } = this.index;
    const distance = probe.distanceTo(handle, collector.bound);
    if (distance <= collector.bound) collector.offer(node, distance);
    if (probe.work - this.reportedWork >= WORK_PER_REPORT) this.reportWork();
  }

  private reportWork(): void {
    const { probe, spec } = this.index;
    this.meter.spend((probe.work - this.reportedWork) * Math.ceil(spec.dimensions / DIMENSIONS_PER_STEP));
    this.reportedWork = probe.work;
  }

  /** Sums are kept as doubles, but the digits beyond the field's precision are noise: a vector is at 0 from itself. */
  private rounded({ id, distance }: Neighbour): Neighbour {
    const { type, metric } = this.index.spec;
    if (type === "FLOAT64") return { id, distance };
    return { id, distance: Math.fround(metric === "L2" ? distance : 1 - Math.fround(1 - distance)) };
  }
}
