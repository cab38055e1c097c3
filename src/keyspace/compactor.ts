import type { Heap } from "../memory/heap.ts";
import type { Arena } from "../memory/span.ts";
import type { Budget, Job } from "../structures/storage.ts";
import type { KeyTable } from "./key-table.ts";
import type { Keyspace } from "./keyspace.ts";
import type { BoxedValue } from "./values.ts";

/** Half-filled slabs alone can waste nearly this much. */
const MIN_WASTE_BYTES = 12 * 1024 * 1024;
const MAX_EVACUATED_OCCUPANCY = 0.9;
const RESTING_TICKS = 10;
const RESTING_TICKS_AFTER_FAILURE = 100;

function occupancy(arena: Arena): number {
  return arena.usedBytes / arena.touchedBytes;
}

/** As `BoxedValue.relocate`. */
export type Relocate = (cursor: number, budget: Budget) => number;

/**
 * Gives memory back after deletions. A pass picks the emptiest arenas, has every table and boxed value
 * move what it keeps in them, and drops them.
 */
export class Compactor implements Job {
  passCount = 0;
  /** Those who keep handles outside any key. */
  readonly others = new Set<Relocate>();
  private arenas: Arena[] = [];
  /** The tables, and the others, that this pass has still to visit. */
  private walks: Relocate[] = [];
  private boxIndex = 0;
  /** The boxed value that `cursor` belongs to, once the walks are done. */
  private box: BoxedValue | undefined = undefined;
  private cursor = 0;
  private restingTicks = 0;
  private readonly keyspace: Keyspace;
  private readonly heap: Heap;

  constructor(keyspace: Keyspace) {
    this.keyspace = keyspace;
    this.heap = keyspace.storage.heap;
  }

  get hasWork(): boolean {
    return this.isUnderWay && this.keyspace.pinCount === 0;
  }

  private get isUnderWay(): boolean {
    return this.arenas.length > 0;
  }

  /** Starts a pass if more than `toleratedBytes` are wasted. */
  tick(toleratedBytes: number, maxMovedBytes: number): void {
    if (this.isUnderWay || this.keyspace.reclaimer.hasWork || this.restingTicks-- > 0) return;
    this.restingTicks = 0;
    const { touchedBytes, allocatedBytes } = this.heap;
    if (touchedBytes - allocatedBytes > Math.max(MIN_WASTE_BYTES, toleratedBytes)) this.begin(maxMovedBytes);
  }

  /** Starts a pass over the emptiest arenas, unless one is under way. */
  begin(maxMovedBytes: number, maxOccupancy = MAX_EVACUATED_OCCUPANCY): void {
    if (this.isUnderWay) return;
    let movableBytes = Math.max(0, maxMovedBytes);
    const chosen: Arena[] = [];
    for (const arena of this.heap.arenas().sort((a, b) => occupancy(a) - occupancy(b))) {
      if (occupancy(arena) > maxOccupancy || arena.usedBytes > movableBytes) continue;
      movableBytes -= arena.usedBytes;
      chosen.push(arena);
    }
    this.evacuate(chosen);
  }

  /** Starts a pass over these arenas. None may be under way. */
  evacuate(arenas: Arena[]): void {
    for (const arena of arenas) this.heap.beginEvacuation(arena);
    this.arenas = arenas;
    this.walks = this.isUnderWay ? this.planWalks() : [];
    this.boxIndex = 0;
    this.cursor = 0;
    this.restingTicks = RESTING_TICKS;
  }

  step(budget: Budget): void {
    while (this.hasWork && !budget.isSpent) {
      if (this.walks.length > 0) this.stepWalk(budget);
      else if (this.boxIndex < this.keyspace.records.boxes.length) this.stepBox(budget);
      else this.end();
    }
  }

  private planWalks(): Relocate[] {
    const ofTable =
      (table: KeyTable): Relocate =>
      (cursor, budget) =>
        table.isDiscarded ? 0 : table.entries.relocate(cursor, budget);
    const ofOther =
      (relocate: Relocate): Relocate =>
      (cursor, budget) =>
        this.others.has(relocate) ? relocate(cursor, budget) : 0;
    return [...Array.from(this.others, ofOther), ...this.keyspace.databases.map(({ table }) => ofTable(table))];
  }

  private stepWalk(budget: Budget): void {
    this.cursor = this.walks[this.walks.length - 1](this.cursor, budget);
    if (this.cursor === 0) this.walks.pop();
  }

  private stepBox(budget: Budget): void {
    const box = this.keyspace.records.boxes[this.boxIndex];
    this.cursor = box?.relocate(box === this.box ? this.cursor : 0, budget) ?? 0;
    this.box = this.cursor === 0 ? undefined : box;
    if (this.cursor === 0) this.boxIndex++;
    budget.spend(1);
  }

  private end(): void {
    if (this.arenas.every((arena) => arena.usedBytes > 0)) this.restingTicks = RESTING_TICKS_AFTER_FAILURE;
    for (const arena of this.arenas) this.heap.endEvacuation(arena);
    this.arenas = [];
    this.passCount++;
  }
}
