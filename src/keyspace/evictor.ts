import { type Handle, NONE } from "../memory/heap.ts";
import { MAX_FREQUENCY } from "./access.ts";
import type { Database } from "./database.ts";
import type { Keyspace } from "./keyspace.ts";

export const EVICTION_POLICIES = [
  "volatile-lru",
  "volatile-lfu",
  "volatile-random",
  "volatile-ttl",
  "allkeys-lru",
  "allkeys-lfu",
  "allkeys-random",
  "noeviction",
] as const;
export type EvictionPolicy = (typeof EVICTION_POLICIES)[number];

/** A bucket's keys are fetched together, so comparing more than Redis does costs little. */
const KEYS_PER_SAMPLE = 3;

/** Removes the key that a policy values least among a random few. */
export class Evictor {
  samples = 5;
  private criterion = "none";
  private isVolatileOnly = false;
  private readonly keyspace: Keyspace;

  constructor(keyspace: Keyspace) {
    this.keyspace = keyspace;
  }

  setPolicy(policy: EvictionPolicy): void {
    this.criterion = (["lru", "lfu", "ttl", "random"] as const).find((each) => policy.endsWith(each)) ?? "none";
    this.isVolatileOnly = policy.startsWith("volatile");
    this.keyspace.access.countsFrequency = this.criterion === "lfu";
  }

  get hasCandidates(): boolean {
    return this.totalCandidates() > 0;
  }

  /** Returns false if the policy allows no key to go. */
  evictOne(): boolean {
    const { keyspace } = this;
    const total = this.totalCandidates();
    if (total === 0) return false;

    const wanted = this.criterion === "random" ? 1 : Math.min(this.samples * KEYS_PER_SAMPLE, total * 2);
    let victim = NONE;
    let victimDb = keyspace.databases[0];
    let worst = -Infinity;
    for (let seen = 0; seen < wanted; ) {
      const db = this.drawDatabase(total);
      for (const record of this.drawRecords(db)) {
        const score = this.dispensability(record);
        seen++;
        if (score <= worst) continue;
        worst = score;
        victim = record;
        victimDb = db;
      }
    }
    const key = keyspace.records.key(victim).copy();
    victimDb.remove(key, victim);
    keyspace.stats.evicted++;
    keyspace.effects.add(victimDb.index, keyspace.deletions.eviction, key);
    keyspace.publishKey(victimDb, key, "evicted");
    return true;
  }

  private totalCandidates(): number {
    if (this.criterion === "none" || this.keyspace.expiryPauses > 0) return 0;
    let total = 0;
    for (const db of this.keyspace.databases) total += this.candidateCount(db);
    return total;
  }

  private candidateCount(db: Database): number {
    return this.isVolatileOnly ? db.table.volatileCount : db.size;
  }

  private drawDatabase(total: number): Database {
    const { databases, storage } = this.keyspace;
    let rest = storage.random.below(total);
    let index = 0;
    for (; rest >= this.candidateCount(databases[index]); index++) rest -= this.candidateCount(databases[index]);
    return databases[index];
  }

  /** A few candidates, or now and then none. */
  private drawRecords(db: Database): Handle[] {
    const { entries, volatileCount } = db.table;
    const found: Handle[] = [];
    if (this.isVolatileOnly && volatileCount * 32 < db.size) this.drawByDeadline(db, found);
    else entries.sample(found);
    return this.isVolatileOnly ? found.filter((record) => db.records.expires(record)) : found;
  }

  /** Where keys with an expiry are rare, the deadlines say where to look for them. */
  private drawByDeadline({ table, records, storage }: Database, found: Handle[]): void {
    let part = table.slots?.randomSlot() ?? 0;
    while (table.deadlines[part] === undefined) part = (part + 1) % table.deadlines.length;
    const deadlines = table.fitDeadlines(part);
    const range = deadlines?.nextInUse(storage.random.int32());
    if (deadlines === undefined || range === undefined) return table.dropDeadlines(part);
    table.tableOf(part).collect(range * deadlines.rangeWidth, (range + 1) * deadlines.rangeWidth, found);
    // Otherwise a range whose keys have been evicted would be searched again and again.
    if (!found.some((record) => records.expires(record) || records.hasTimedParts(record)))
      table.forgetRange(part, range);
  }

  private dispensability(record: Handle): number {
    const { access, records, storage } = this.keyspace;
    if (this.criterion === "lru") return access.idleSeconds(record);
    if (this.criterion === "lfu") return MAX_FREQUENCY - access.frequency(record);
    return this.criterion === "ttl" ? -records.expiry(record) : storage.random.int32();
  }
}
