import type { Handle } from "../memory/heap.ts";
import { Region } from "../memory/region.ts";
import { Slice } from "../memory/slice.ts";
import { HASH_SPACE } from "../structures/directory.ts";
import { Budget, type Job } from "../structures/storage.ts";
import type { Database } from "./database.ts";
import type { Deadlines } from "./deadlines.ts";
import { Hash } from "./hash/hash.ts";
import type { Keyspace } from "./keyspace.ts";

/** The sweep rests for a tick for each so many keys that it visited in vain, which bounds its CPU share. */
const MISSES_PER_TICK = 100_000;
const MAX_RESTING_TICKS = 50;
const SKIPPED_RANGES_PER_UNIT = 16;
const UNITS_PER_EXPIRY = 4;
const FITTED_PARTS_PER_TICK = 64;

/** Removes expired keys and hash fields that nobody asks for. One pass visits each range of keys whose deadline has passed. */
export class ExpirySweep implements Job {
  /** DEBUG SET-ACTIVE-EXPIRE turns this off. */
  isEnabled = true;
  /** The databases that the present pass has yet to finish. */
  private readonly due: Database[] = [];
  private misses = 0;
  private fittedParts = 0;
  private restingTicks = 0;
  private readonly keyRoom = Region.allocate(256);
  private readonly keyspace: Keyspace;

  constructor(keyspace: Keyspace) {
    this.keyspace = keyspace;
  }

  get hasWork(): boolean {
    return this.due.length > 0 && this.isEnabled && !this.keyspace.isExpiryPaused;
  }

  /** Starts a pass if one is called for. */
  tick(): void {
    if (this.due.length > 0 || this.restingTicks-- > 0) return;
    this.restingTicks = 0;
    for (const db of this.keyspace.databases) {
      const { table } = db;
      const { length } = table.deadlines;
      for (let i = 0; i < Math.min(length, FITTED_PARTS_PER_TICK); i++) table.fitDeadlines(this.fittedParts++ % length);
      if (table.earliestMs < this.keyspace.presentHorizonMs || table.sweptPart > 0 || table.sweptTo > 0)
        this.due.push(db);
    }
  }

  step(budget: Budget): void {
    while (this.hasWork && !budget.isSpent) {
      if (this.sweep(this.due[this.due.length - 1], budget)) this.due.pop();
    }
    if (this.due.length > 0) return;
    this.restingTicks = Math.min(Math.floor(this.misses / MISSES_PER_TICK), MAX_RESTING_TICKS);
    this.misses = 0;
  }

  /** Removes all that is due, at once. The pass that is under way has been over some keys before their time. */
  finish(): void {
    for (let pass = 0; pass < 2; pass++) {
      this.restingTicks = 0;
      this.tick();
      while (this.hasWork) this.step(new Budget(2 ** 20));
    }
  }

  /** Returns true at the end of the table. */
  private sweep(db: Database, budget: Budget): boolean {
    const { table } = db;
    if (table.sweptPart === 0 && table.sweptTo === 0) table.earliestMs = Infinity;
    for (; table.sweptPart < table.deadlines.length; table.sweptPart++) {
      const deadlines = table.deadlines[table.sweptPart];
      if (deadlines === undefined) continue;
      if (budget.isSpent) return false;
      const isDue = table.sweptTo > 0 || deadlines.earliestMs < this.keyspace.presentHorizonMs;
      const isDone = !isDue || this.sweepPart(db, deadlines, budget);
      table.earliestMs = Math.min(table.earliestMs, deadlines.earliestMs);
      if (!isDone) return false;
      budget.spend(1);
    }
    table.sweptPart = 0;
    return true;
  }

  /** Returns true at the end of the part. */
  private sweepPart(db: Database, deadlines: Deadlines, budget: Budget): boolean {
    const { table } = db;
    deadlines.fit(table.tableOf(table.sweptPart).size);
    if (table.sweptTo === 0) deadlines.earliestMs = Infinity;
    const { rangeCount, rangeWidth } = deadlines;
    let range = deadlines.rangeOf(table.sweptTo);
    for (; range < rangeCount && !budget.isSpent; range++) {
      const boundMs = deadlines.boundOf(range);
      if (boundMs >= this.keyspace.presentHorizonMs) deadlines.note(range, boundMs);
      else if (!this.visit(db, deadlines, range, budget)) break;
      if (range % SKIPPED_RANGES_PER_UNIT === 0) budget.spend(1);
    }
    table.sweptTo = (range * rangeWidth) % HASH_SPACE;
    return range === rangeCount;
  }

  /** Returns false if the budget ran out while fields in the range were still due. */
  private visit(db: Database, deadlines: Deadlines, range: number, budget: Budget): boolean {
    const entries = db.table.tableOf(db.table.sweptPart);
    const { records } = db;
    const found: Handle[] = [];
    entries.collect(range * deadlines.rangeWidth, (range + 1) * deadlines.rangeWidth, found);
    db.table.forgetRange(db.table.sweptPart, range);
    budget.spend(found.length);
    for (const record of found) {
      if (db.isExpired(record)) {
        db.expire(this.copyKey(record), record);
        budget.spend(UNITS_PER_EXPIRY);
      } else {
        if (records.expires(record)) deadlines.note(range, records.expiry(record));
        if (records.hasTimedParts(record)) deadlines.note(range, this.expireFields(db, record, budget));
        else this.misses++;
      }
    }
    return deadlines.boundOf(range) >= this.keyspace.presentHorizonMs;
  }

  /** Returns when the hash is next due. */
  private expireFields(db: Database, record: Handle, budget: Budget): number {
    const hash = new Hash(db, this.copyKey(record), record);
    if (!hash.mayExpire) {
      this.misses++;
      return Math.max(hash.nextExpiryMs, Math.ceil(this.keyspace.presentHorizonMs));
    }
    hash.expireDue(budget);
    return hash.nextExpiryMs;
  }

  /** Observers are told the key after its record is gone. */
  private copyKey(record: Handle): Slice {
    const key = this.keyspace.records.key(record);
    return key.length > this.keyRoom.length ? key.copy() : new Slice(this.keyRoom, 0, key.copyTo(this.keyRoom, 0));
  }
}
