import { offsetOf, touch } from "../../../module-api/index.ts";
import { DistanceHeap } from "./distance-heap.ts";
import { LEVEL, type Nodes } from "./nodes.ts";
import type { Probe } from "./probe.ts";

/** Takes what a walk finds. */
export interface Collector {
  /** Nodes beyond this are neither offered nor followed. */
  readonly bound: number;
  /** The node may be a deleted one. */
  offer(node: number, distance: number): void;
}

const MAX_MARK = 2 ** 31 - 1;

/** Searches one level of the graph, always going on from the nearest node whose links it has not yet followed. */
export class Walker {
  private readonly nodes: Nodes;
  private readonly probe: Probe;
  /** Distances are negated, so that the nearest is on top. */
  private readonly frontier = new DistanceHeap();
  private readonly freshNodes: Int32Array;
  private readonly freshHandles: Int32Array;
  /** What the table holds for the nodes that this walk has seen. */
  private mark = 0;

  constructor(nodes: Nodes, probe: Probe) {
    this.nodes = nodes;
    this.probe = probe;
    this.freshNodes = new Int32Array(nodes.maxLinks(0));
    this.freshHandles = new Int32Array(nodes.maxLinks(0));
  }

  /** Goes down from `entry` to `level`, on each level above it moving to a nearer node for as long as there is one. */
  descend(entry: number, level: number): number {
    const { nodes, probe, freshNodes, freshHandles } = this;
    let nearest = entry;
    let bound = probe.distanceTo(nodes.handle(entry), Infinity);
    this.forgetSeen();
    for (let at = nodes.get(entry, LEVEL); at > level; ) {
      const from = nearest;
      for (let i = 0, count = this.gatherFresh(from, at); i < count; i++) {
        const distance = probe.distanceTo(freshHandles[i], bound);
        if (distance >= bound || nodes.isDeleted(freshNodes[i])) continue;
        nearest = freshNodes[i];
        bound = distance;
      }
      if (nearest === from) at--;
    }
    return nearest;
  }

  begin(starts: readonly number[], collector: Collector): void {
    this.forgetSeen();
    this.frontier.size = 0;
    for (const node of new Set(starts)) {
      this.nodes.table.values[2 * node + 1] = this.mark;
      this.consider(node, this.nodes.handle(node), collector);
    }
  }

  /** Goes on for about `work` distances. Returns whether the walk is over. */
  advance(level: number, collector: Collector, work: number): boolean {
    const { frontier, probe, freshNodes, freshHandles } = this;
    const workLimit = probe.work + work;
    while (frontier.size > 0 && -frontier.topDistance <= collector.bound) {
      if (probe.work >= workLimit) return false;
      const count = this.gatherFresh(frontier.topId, level);
      frontier.pop();
      for (let i = 0; i < count; i++) this.consider(freshNodes[i], freshHandles[i], collector);
    }
    return true;
  }

  private consider(node: number, handle: number, collector: Collector): void {
    const { bound } = collector;
    const distance = this.probe.distanceTo(handle, bound);
    if (distance > bound) return;
    collector.offer(node, distance);
    // Following ties would visit every copy of a vector that many documents share.
    if (distance < bound || bound === Infinity) this.frontier.push(node, -distance);
  }

  /** Lists the neighbours that were not seen before, and starts to fetch them all at once. */
  private gatherFresh(node: number, level: number): number {
    const { nodes, mark, freshNodes, freshHandles } = this;
    const table = nodes.table.values;
    const handle = table[2 * node];
    const { view } = nodes.heap.region(handle);
    const start = offsetOf(handle) + nodes.linksOffset(level);
    const end = start + 4 * view.getInt32(start, true);
    let count = 0;
    for (let at = start + 4; at <= end; at += 4) {
      const next = view.getInt32(at, true);
      if (table[2 * next + 1] === mark) continue;
      table[2 * next + 1] = mark;
      freshNodes[count] = next;
      freshHandles[count++] = table[2 * next];
    }
    touch(nodes.heap, freshHandles, count, 0);
    return count;
  }

  private forgetSeen(): void {
    if (this.mark === MAX_MARK) {
      this.nodes.clearMarks();
      this.mark = 0;
    }
    this.mark++;
  }
}
