/**
 * VectorIndex holds the vectors of one field, by document.
 *
 * Linking a vector into an HNSW graph costs a hundred times what the rest of a write does, so a new one joins a
 * backlog, which background slices work off. Searches measure the whole backlog, so they see every write at once.
 */
import type { Budget, Job, Memory, Slice, Storage } from "../../../module-api/index.ts";
import type { Renumbering } from "../store/ids.ts";
import { Graph } from "./graph.ts";
import { IntColumn } from "./int-column.ts";
import { COPY, LINKED, NEXT_COPY, NO_NODE, NOBODY, Nodes, OWNER, PLACE, SIBLING } from "./nodes.ts";
import { Probe } from "./probe.ts";
import type { VectorSpec } from "./spec.ts";
import { Sweeper } from "./sweeper.ts";

const DIMENSIONS_PER_UNIT = 64;

export class VectorIndex implements Job {
  readonly spec: VectorSpec;
  readonly nodes: Nodes;
  readonly probe: Probe;
  /** A FLAT field's stays empty. */
  readonly graph: Graph;
  readonly backlog: IntColumn;
  backlogSize = 0;
  /** How many vectors the documents have. */
  size = 0;
  private readonly sweeper: Sweeper;
  private readonly random: Storage["random"];
  private readonly firstNodes: IntColumn;
  /** The linked nodes of the document that was just removed. If it comes back with the same vectors, they still serve. */
  private justBuried: number[] = [];
  private isSweepersTurn = false;
  /** How far `dismantle` has come, or -1. */
  private dismantled = -1;

  constructor(spec: VectorSpec, storage: Storage, memory: Memory) {
    this.spec = spec;
    this.nodes = new Nodes(spec, storage.heap, memory);
    this.probe = new Probe(spec, this.nodes);
    this.graph = new Graph(spec, this.nodes, this.probe);
    this.backlog = new IntColumn(memory);
    this.sweeper = new Sweeper(this.nodes, this.graph);
    this.random = storage.random;
    this.firstNodes = new IntColumn(memory);
  }

  /** Of vectors whose memory is not yet free. */
  get deletedCount(): number {
    return this.sweeper.deletedCount;
  }

  get hasWork(): boolean {
    return this.dismantled < 0 && (this.backlogSize > 0 || this.sweeper.hasWork);
  }

  firstNodeOf(document: number): number {
    return this.firstNodes.get(document);
  }

  /** Gives the document one more vector, which must be of the right size and finite. */
  add(document: number, blob: Slice): void {
    const node = this.reviveEqual(blob) ?? this.createNode(blob);
    this.nodes.set(node, OWNER, document);
    this.nodes.set(node, SIBLING, this.firstNodeOf(document));
    this.firstNodes.set(document, node);
    this.size++;
  }

  remove(document: number): void {
    const { nodes } = this;
    let next = this.firstNodeOf(document);
    if (next === NO_NODE) return;
    this.firstNodes.set(document, NO_NODE);
    this.justBuried = [];
    while (next !== NO_NODE) {
      const node = next;
      next = nodes.get(node, SIBLING);
      this.size--;
      if (this.spec.algorithm === "FLAT") nodes.free(node);
      else this.removeFromGraph(node);
    }
  }

  renumber(newIds: Renumbering): void {
    const { nodes } = this;
    const firstNodes = this.firstNodes.values.slice(0, newIds.length);
    this.firstNodes.clear();
    for (const [old, first] of firstNodes.entries()) {
      if (first !== NO_NODE) this.firstNodes.set(newIds[old], first);
      for (let node = first; node !== NO_NODE; node = nodes.get(node, SIBLING)) nodes.set(node, OWNER, newIds[old]);
    }
  }

  step(budget: Budget): void {
    const { probe, sweeper } = this;
    const charge = (): void => {
      budget.spend(probe.work * Math.ceil(this.spec.dimensions / DIMENSIONS_PER_UNIT));
      probe.work = 0;
    };
    probe.work = 0;
    this.justBuried = [];
    // They take turns, so that neither waits for ever under constant writes.
    this.isSweepersTurn = !this.isSweepersTurn;
    if (sweeper.hasWork && (this.isSweepersTurn || this.backlogSize === 0)) return sweeper.step(budget, charge);
    while (this.backlogSize > 0 && !budget.isSpent) {
      const node = this.backlog.get(this.backlogSize - 1);
      this.leaveBacklog(node);
      this.graph.insert(node);
      charge();
    }
  }

  /** Frees the records until the budget is spent, and returns true when none is left. The columns go with their `Memory`. */
  dismantle(budget: Budget): boolean {
    this.dismantled = this.nodes.visit(Math.max(this.dismantled, 0), budget, (node) => this.nodes.free(node));
    return this.nodes.count === 0;
  }

  private removeFromGraph(node: number): void {
    const { nodes } = this;
    const place = nodes.get(node, PLACE);
    if (place === LINKED) {
      nodes.set(node, OWNER, NOBODY);
      return this.buryIfUnused(node);
    }
    if (place === COPY) this.buryIfUnused(nodes.removeCopy(node));
    else this.leaveBacklog(node);
    nodes.free(node);
  }

  private buryIfUnused(node: number): void {
    if (this.nodes.get(node, OWNER) !== NOBODY || this.nodes.get(node, NEXT_COPY) !== NO_NODE) return;
    this.sweeper.bury(node);
    this.justBuried.push(node);
  }

  private reviveEqual(blob: Slice): number | undefined {
    const node = this.justBuried.pop();
    if (node === undefined || !this.nodes.blobOf(node).equals(blob)) return undefined;
    this.sweeper.revive(node);
    return node;
  }

  private createNode(blob: Slice): number {
    const scale = this.spec.metric === "COSINE" ? this.probe.load(blob) : 1;
    if (this.spec.algorithm === "FLAT") return this.nodes.create(blob, scale, 0);
    let level = 0;
    while (this.random.below(this.spec.m) === 0) level++;
    const node = this.nodes.create(blob, scale, level);
    this.nodes.set(node, PLACE, this.backlogSize);
    this.backlog.set(this.backlogSize++, node);
    return node;
  }

  private leaveBacklog(node: number): void {
    const place = this.nodes.get(node, PLACE);
    const last = this.backlog.get(--this.backlogSize);
    this.backlog.set(place, last);
    this.nodes.set(last, PLACE, place);
    this.nodes.set(node, PLACE, LINKED);
    if (this.backlogSize === 0) this.backlog.clear();
  }
}
