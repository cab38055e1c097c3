import type { Engine } from "../../engine/engine.ts";
import type { Handle } from "../../memory/heap.ts";
import { Budget, type Job } from "../../structures/storage.ts";
import type { Cluster } from "../cluster.ts";
import type { NodesFile } from "../nodes-file.ts";
import type { Topology } from "../topology.ts";

const KEYS_PER_STEP = 128;
const UNITS_PER_KEY = 8;

/** Deletes the keys of slots that another node has taken, a slice at a time, and logs a DEL for each. */
export class LostSlots implements Job {
  /** The slots that still have such keys, each with the cursor to go on from. */
  private readonly cursors = new Map<number, number>();
  private readonly engine: Engine;
  private readonly topology: Topology;
  private readonly file: NodesFile;

  constructor({ engine, topology, file }: Cluster) {
    this.engine = engine;
    this.topology = topology;
    this.file = file;
    topology.onSlotsLost((slots) => this.begin(slots));
    // A replica's data is its primary's business.
    topology.onChange(() => topology.myself.isReplica && this.cursors.clear());
  }

  get hasWork(): boolean {
    return this.cursors.size > 0 && !this.engine.keyspace.isExpiryPaused && !this.engine.isStopped;
  }

  /** For when the data has been loaded: a crash may have cut a deletion short, or undone it. */
  resume(): void {
    const slots = [...this.topology.forfeited];
    this.topology.forfeited.clear();
    this.cursors.clear();
    if (slots.length > 0) this.begin(slots);
  }

  /** Without those that are about to be deleted. */
  countKeysIn(slot: number): number {
    return this.cursors.has(slot) ? 0 : this.engine.keyspace.databases[0].table.tableOf(slot).size;
  }

  /** Likewise, and at most `limit`. */
  keysIn(slot: number, limit: number): Handle[] {
    const found: Handle[] = [];
    if (!this.cursors.has(slot)) this.engine.keyspace.databases[0].table.tableOf(slot).scan(0, limit, found);
    return found.slice(0, limit);
  }

  step(budget: Budget): void {
    for (const slot of this.cursors.keys()) if (!this.empty(slot, budget)) return;
  }

  /** For a slot that is served here again, where old keys must neither show nor take new ones with them. */
  finish(slot: number): void {
    const { topology, engine } = this;
    if (!topology.forfeited.has(slot)) return;
    if (this.cursors.has(slot)) this.empty(slot, new Budget(Infinity));
    // Once the deletions are safe, and before a new key is acknowledged.
    engine.gate.afterCommit(() => {
      if (this.cursors.has(slot) || !topology.forfeited.delete(slot)) return;
      topology.changed("commitment");
      this.file.secure();
    });
  }

  private begin(slots: readonly number[]): void {
    for (const slot of slots) {
      if (this.countKeysIn(slot) === 0) continue;
      this.cursors.set(slot, 0);
      this.topology.forfeited.add(slot);
    }
    this.topology.changed("commitment");
    this.engine.scheduler.requestTurn();
  }

  /** Returns whether it got to the end. */
  private empty(slot: number, budget: Budget): boolean {
    const [db] = this.engine.keyspace.databases;
    while (!budget.isSpent) {
      const found: Handle[] = [];
      const cursor = db.table.tableOf(slot).scan(this.cursors.get(slot) as number, KEYS_PER_STEP, found);
      for (const record of found) {
        const key = db.records.key(record).copy();
        db.remove(key, record);
        db.keyspace.effects.add(db.index, db.keyspace.deletions.sideEffect, key);
        db.commit(key);
      }
      budget.spend(1 + found.length * UNITS_PER_KEY);
      if (cursor === 0) return this.cursors.delete(slot);
      this.cursors.set(slot, cursor);
    }
    return false;
  }
}
