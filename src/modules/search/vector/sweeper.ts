import type { Budget } from "../../../module-api/index.ts";
import type { Graph } from "./graph.ts";
import { LEVEL, LINKED, type Nodes, OWNER, PLACE } from "./nodes.ts";

/** A sweep starts when more than one node in this many is deleted. */
const NODES_PER_DELETED = 10;

/**
 * Sweeper takes deleted nodes out of the graph. No node knows which others link to it, so a deleted one stays, and
 * searches still pass through it. A sweep mends the links of all nodes, and then frees those that were deleted before
 * it began. To tell which, a deleted node's owner is minus the number of the sweep that will free it.
 */
export class Sweeper {
  deletedCount = 0;
  private readonly nodes: Nodes;
  private readonly graph: Graph;
  private phase: "idle" | "mending" | "freeing" = "idle";
  private sweepNumber = 0;
  private cursor = 0;

  constructor(nodes: Nodes, graph: Graph) {
    this.nodes = nodes;
    this.graph = graph;
  }

  get hasWork(): boolean {
    return this.phase !== "idle" || this.deletedCount * NODES_PER_DELETED > this.nodes.count;
  }

  bury(node: number): void {
    this.nodes.set(node, OWNER, -(this.sweepNumber + 1));
    this.deletedCount++;
    if (node === this.graph.entry) this.graph.chooseEntry();
  }

  /** Takes back `bury`, if there has been no step since. The caller gives the node its owner. */
  revive(node: number): void {
    this.deletedCount--;
    this.graph.considerAsEntry(node);
  }

  /** `charge` is called after each piece of work that measures distances. */
  step(budget: Budget, charge: () => void): void {
    if (this.phase === "idle") {
      this.phase = "mending";
      this.sweepNumber++;
    }
    const isMending = this.phase === "mending";
    this.cursor = this.nodes.visit(this.cursor, budget, (node) => {
      if (isMending) {
        this.mend(node);
        budget.spend(this.nodes.maxLinks(0));
        charge();
      } else if (this.isDue(node)) {
        this.nodes.free(node);
        this.deletedCount--;
      }
    });
    if (this.cursor === 0) this.phase = isMending ? "freeing" : "idle";
  }

  private isDue(node: number): boolean {
    return this.nodes.get(node, OWNER) === -this.sweepNumber;
  }

  private mend(node: number): void {
    const { nodes } = this;
    if (this.isDue(node) || nodes.get(node, PLACE) !== LINKED) return;
    if (!nodes.isDeleted(node)) return this.graph.mend(node);
    for (let level = nodes.get(node, LEVEL); level >= 0; level--) {
      const lasting = nodes.links(node, level).filter((other) => !this.isDue(other));
      nodes.setLinks(node, level, lasting);
    }
  }
}
