/**
 * Graph is a hierarchical navigable small world (Malkov and Yashunin, 2016). Every node is on level 0, and each level
 * above holds one in M of the one below. A search crosses the sparse levels in long steps and ends on the lowest.
 *
 * Invariants:
 * - A link on a level leads to another linked node that is on that level, and no node has the same link twice.
 * - `entry` is a highest one of the linked nodes that are not deleted, or NO_NODE if there are none.
 * - A node whose vector is in the graph already becomes a copy, with no links: many equal nodes would trap a walk.
 * - New links never lead to a deleted node. Old ones do until the `Sweeper` has passed.
 */
import { NONE } from "../../../module-api/index.ts";
import { DistanceHeap, type Neighbour } from "./distance-heap.ts";
import { LEVEL, LINKED, NO_NODE, type Nodes, PLACE } from "./nodes.ts";
import type { Probe } from "./probe.ts";
import type { VectorSpec } from "./spec.ts";
import { type Collector, Walker } from "./walker.ts";

/** Collects the nodes that one might link to. */
class Candidates implements Collector {
  bound = Infinity;
  readonly heap = new DistanceHeap();
  private readonly nodes: Nodes;
  private limit = 0;
  private self = NO_NODE;

  constructor(nodes: Nodes) {
    this.nodes = nodes;
  }

  beginFor(node: number, limit: number): void {
    this.limit = limit;
    this.self = node;
    this.bound = Infinity;
  }

  offer(node: number, distance: number): void {
    if (node === this.self || this.nodes.isDeleted(node)) return;
    this.bound = this.heap.keepNearest(node, distance, this.limit);
  }
}

export class Graph {
  entry = NO_NODE;
  readonly walker: Walker;
  private readonly nodes: Nodes;
  private readonly probe: Probe;
  private readonly candidates: Candidates;
  private readonly m: number;
  private readonly efConstruction: number;

  constructor(spec: VectorSpec, nodes: Nodes, probe: Probe) {
    this.nodes = nodes;
    this.probe = probe;
    this.walker = new Walker(nodes, probe);
    this.candidates = new Candidates(nodes);
    this.m = spec.m;
    this.efConstruction = Math.max(spec.efConstruction, spec.m);
  }

  insert(node: number): void {
    const candidates = this.entry === NO_NODE ? [] : this.search(node);
    const original = candidates.length > 0 ? this.originalOf(node, candidates[0]) : undefined;
    if (original !== undefined) return this.nodes.addCopy(original, node);
    for (const [level, nearest] of candidates.entries()) this.renewLinks(node, level, nearest, this.m);
    this.considerAsEntry(node);
  }

  /** Replaces the node's links to deleted nodes. */
  mend(node: number): void {
    const { nodes } = this;
    const isLive = (other: number): boolean => !nodes.isDeleted(other);
    let searched: Neighbour[][] | undefined;
    for (let level = nodes.get(node, LEVEL); level >= 0; level--) {
      const links = nodes.links(node, level);
      const beyond = links.filter((other) => !isLive(other)).map((deleted) => nodes.links(deleted, level));
      if (beyond.length === 0) continue;
      const heirs = beyond.map((others) => others.filter(isLive));
      // A deleted node's neighbours can stand in for it, unless they have mostly gone too.
      if (heirs.every((live, i) => 2 * live.length > beyond[i].length)) {
        this.renewLinks(node, level, this.byDistance(node, new Set(heirs.flat())), links.length);
      } else {
        searched ??= this.search(node);
        this.renewLinks(node, level, searched[level], Math.max(links.length, this.m));
      }
    }
  }

  /** Where to start on level 0. Taking several from level 1 keeps a walk from ending in the wrong cluster. */
  startsNearProbe(count: number): number[] {
    if (this.nodes.get(this.entry, LEVEL) === 0) return [this.entry];
    return this.nearestOn(1, [this.walker.descend(this.entry, 1)], count, NO_NODE).map(({ id }) => id);
  }

  considerAsEntry(node: number): void {
    if (this.entry === NO_NODE || this.nodes.get(node, LEVEL) > this.nodes.get(this.entry, LEVEL)) this.entry = node;
  }

  /** Looks at every node, but only one deletion in as many takes the entry. */
  chooseEntry(): void {
    const { nodes } = this;
    this.entry = NO_NODE;
    for (let node = 1; node < nodes.end; node++) {
      if (nodes.handle(node) === NONE || nodes.isDeleted(node) || nodes.get(node, PLACE) !== LINKED) continue;
      this.considerAsEntry(node);
    }
  }

  /** For each level that the node shares with the graph, the nearest others. */
  private search(node: number): Neighbour[][] {
    const { nodes, walker } = this;
    const top = Math.min(nodes.get(node, LEVEL), nodes.get(this.entry, LEVEL));
    const found: Neighbour[][] = [];
    this.probe.loadNode(node);
    let start = walker.descend(this.entry, top);
    for (let level = top; level >= 0; level--) {
      found.unshift(this.nearestOn(level, [start, ...nodes.links(node, level)], this.efConstruction, node));
      start = found[0].at(0)?.id ?? start;
    }
    return found;
  }

  private nearestOn(level: number, starts: readonly number[], count: number, except: number): Neighbour[] {
    const { walker, candidates } = this;
    candidates.beginFor(except, count);
    walker.begin(starts, candidates);
    // Only a walk among mostly deleted nodes meets this limit.
    walker.advance(level, candidates, 4 * Math.max(count, this.m) * this.m);
    return candidates.heap.drain();
  }

  /** The probe holds the node. */
  private originalOf(node: number, candidates: readonly Neighbour[]): number | undefined {
    const { nodes } = this;
    const own = this.probe.distanceTo(nodes.handle(node), Infinity);
    return candidates.find(({ id, distance }) => distance === own && nodes.blobOf(id).equals(nodes.blobOf(node)))?.id;
  }

  /** Drops the links to deleted nodes, and adds some to candidates, which link back. */
  private renewLinks(node: number, level: number, candidates: readonly Neighbour[], limit: number): void {
    const { nodes } = this;
    const kept = nodes.links(node, level).filter((other) => !nodes.isDeleted(other));
    const fresh = candidates.filter(({ id }) => id !== node && !kept.includes(id));
    const links = this.spread([...kept], fresh, limit);
    nodes.setLinks(node, level, links);
    for (const neighbour of links.slice(kept.length)) this.addLink(neighbour, node, level);
  }

  private addLink(from: number, to: number, level: number): void {
    const { nodes } = this;
    const links = nodes.links(from, level);
    if (links.includes(to)) return;
    links.push(to);
    const limit = nodes.maxLinks(level);
    nodes.setLinks(from, level, links.length > limit ? this.spread([], this.byDistance(from, links), limit) : links);
  }

  private byDistance(node: number, others: Iterable<number>): Neighbour[] {
    const { nodes, probe } = this;
    const { heap } = this.candidates;
    probe.loadNode(node);
    for (const other of others) heap.push(other, probe.distanceTo(nodes.handle(other), Infinity));
    return heap.drain();
  }

  /**
   * Adds to `links`, nearest first, each candidate that none of them is nearer to than the node itself. So links go in
   * all directions, and some leave the node's cluster.
   */
  private spread(links: number[], candidates: readonly Neighbour[], limit: number): number[] {
    const { nodes, probe } = this;
    for (const { id, distance } of candidates) {
      if (links.length === limit) break;
      probe.loadNode(id);
      let ties = 0;
      let i = 0;
      for (; i < links.length; i++) {
        const between = probe.distanceTo(nodes.handle(links[i]), distance);
        // Vectors that the metric cannot tell apart would take all of each other's links.
        if (between < distance || (between === distance && ++ties > limit >> 1)) break;
      }
      if (i === links.length) links.push(id);
    }
    return links;
  }
}
