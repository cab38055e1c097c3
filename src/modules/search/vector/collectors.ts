import { rangeHolding } from "../store/blocks.ts";
import { DistanceHeap, type Neighbour } from "./distance-heap.ts";
import { NEXT_COPY, NO_NODE, NOBODY, type Nodes, OWNER, SIBLING } from "./nodes.ts";
import type { Probe } from "./probe.ts";
import type { Collector } from "./walker.ts";

/** What a collector needs of the field and its index. */
export interface Source {
  readonly nodes: Nodes;
  readonly probe: Probe;
  firstNodeOf(document: number): number;
  /** False for a document that the query must not see. */
  has(document: number): boolean;
}

/** Collects the `limit` nearest documents, each once, at the distance of its best vector. */
export class NearestDocuments implements Collector {
  bound = Infinity;
  private readonly heap = new DistanceHeap();
  private readonly source: Source;
  private readonly limit: number;
  private readonly among: readonly number[] | undefined;
  /** The documents with several vectors that were measured. */
  private readonly measured = new Set<number>();

  /** `among` ascends, and lists the only documents that count. */
  constructor(source: Source, limit: number, among?: readonly number[]) {
    this.source = source;
    this.limit = limit;
    this.among = among;
  }

  offer(node: number, distance: number): void {
    const { nodes, probe } = this.source;
    const { among } = this;
    const document = nodes.get(node, OWNER);
    if (document < 0 || document === NOBODY || !this.source.has(document)) return;
    if (among !== undefined && among[rangeHolding(among, document)] !== document) return;
    const first = this.source.firstNodeOf(document);
    if (nodes.get(first, SIBLING) === NO_NODE) return this.take(document, distance);
    if (this.measured.has(document)) return;
    this.measured.add(document);
    let best = distance;
    for (let other = first; other !== NO_NODE; other = nodes.get(other, SIBLING)) {
      best = Math.min(best, probe.distanceTo(nodes.handle(other), best));
    }
    this.take(document, best);
  }

  /** The nearest comes first. */
  finish(): Neighbour[] {
    return this.heap.drain();
  }

  protected take(document: number, distance: number): void {
    this.bound = this.heap.keepNearest(document, distance, this.limit);
  }
}

/** Collects all documents up to a distance. The nearest `limit` only lead a walk to them. */
export class DocumentsWithin extends NearestDocuments {
  private readonly found: Neighbour[] = [];
  private readonly reach: number;

  constructor(source: Source, limit: number, reach: number) {
    super(source, limit);
    this.reach = reach;
    if (limit === 0) this.bound = reach;
  }

  /** In no order. */
  override finish(): Neighbour[] {
    return this.found;
  }

  protected override take(document: number, distance: number): void {
    if (distance <= this.reach) this.found.push({ id: document, distance });
    if (this.bound === this.reach) return;
    super.take(document, distance);
    this.bound = Math.max(this.bound, this.reach);
  }
}

/** Offers another collector the copies of each node too, which no link leads to. */
export class WithCopies implements Collector {
  private readonly source: Source;
  private readonly inner: Collector;

  constructor(source: Source, inner: Collector) {
    this.source = source;
    this.inner = inner;
  }

  get bound(): number {
    return this.inner.bound;
  }

  offer(node: number, distance: number): void {
    const { inner } = this;
    let next = node;
    do {
      inner.offer(next, distance);
      next = this.source.nodes.get(next, NEXT_COPY);
    } while (next !== NO_NODE && distance < inner.bound);
  }
}
