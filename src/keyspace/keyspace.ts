import type { Int64 } from "../memory/int64.ts";
import type { Slice } from "../memory/slice.ts";
import type { Storage } from "../structures/storage.ts";
import { AccessTracker } from "./access.ts";
import { Database } from "./database.ts";
import type { KeyEvent, KeyObserver } from "./events.ts";
import { KeyTable, NOT_IN_SNAPSHOT } from "./key-table.ts";
import { Loans } from "./loans.ts";
import { ModuleFormats } from "./module-formats.ts";
import { Reclaimer } from "./reclaimer.ts";
import { Records } from "./records.ts";
import type { Snapshot } from "./snapshot.ts";

/** One word of a command. A string is a byte string, and a number an integer. */
export type Word = Slice | string | Int64;

/** Where the keyspace reports the writes that it makes of its own accord. */
export interface EffectSink {
  add(databaseIndex: number, ...words: Word[]): void;
}

export class KeyspaceStats {
  hits = 0;
  misses = 0;
  expired = 0;
  expiredFields = 0;
  evicted = 0;
}

/** All the data of one instance. */
export class Keyspace {
  readonly storage: Storage;
  readonly effects: EffectSink;
  readonly records: Records;
  readonly access: AccessTracker;
  readonly reclaimer = new Reclaimer();
  readonly modules = new ModuleFormats();
  readonly databases: Database[];
  /** Keys are kept by slot, as a cluster needs them. */
  readonly hasSlots: boolean;
  stats = new KeyspaceStats();
  /** The data's time. It stands still during a command, so a key cannot expire halfway through one. */
  nowMs = 0;
  /** Counts commits, so that the dispatcher can tell whether a command changed anything. */
  changeCount = 0;
  /** What expires before this time is gone. It is `presentHorizonMs`, except during a replay. */
  expiryHorizonMs = 0;
  /** `nowMs`, or just after it. */
  presentHorizonMs = 0;
  /** How many reasons there are to evict nothing and to remove nothing that has expired. */
  expiryPauses = 0;
  /** The running command comes from a log. It has succeeded before, so neither time nor `maxmemory` may change it. */
  isReplaying = false;
  /** The primary says when a key has expired. Only a write that needs the key out of its way removes it sooner. */
  isReplica = false;
  /** The running command is a write. */
  isWriting = false;
  /** How the effect log says that a key is gone, by the cause. */
  readonly deletions = { expiry: "DEL", eviction: "DEL", sideEffect: "DEL" };
  snapshot: Snapshot | undefined = undefined;
  readonly loans = new Loans(this);
  /** How many keep handles from one turn to the next. Compaction waits until none does. */
  pinCount = 0;
  /** Replaced rather than changed, so that an observer may leave while it is being called. */
  private observers: readonly KeyObserver[] = [];

  constructor(storage: Storage, effects: EffectSink, databaseCount: number, hasSlots = false) {
    this.hasSlots = hasSlots;
    this.storage = storage;
    this.effects = effects;
    this.records = new Records(storage.heap);
    this.access = new AccessTracker(this.records, storage.random);
    this.databases = Array.from({ length: databaseCount }, (_, index) => new Database(this, index));
  }

  get keyCount(): number {
    return this.databases.reduce((sum, db) => sum + db.size, 0);
  }

  /** Meanwhile what has expired is hidden but not removed. */
  get isExpiryPaused(): boolean {
    return this.expiryPauses > 0 || (this.isReplica && !this.isWriting);
  }

  /** A key lasts through its last millisecond. On a clock that `isStill` that would never end, so there it does not. */
  setTime(nowMs: number, isStill = false): void {
    const horizonMs = isStill ? nowMs + 0.5 : nowMs;
    if (horizonMs === this.presentHorizonMs) return;
    this.nowMs = nowMs;
    this.expiryHorizonMs = this.presentHorizonMs = horizonMs;
    this.access.setTime(nowMs);
  }

  setReplaying(isReplaying: boolean): void {
    this.isReplaying = isReplaying;
    this.expiryHorizonMs = isReplaying ? 0 : this.presentHorizonMs;
  }

  observe(observer: KeyObserver): void {
    if (!this.observers.includes(observer)) this.observers = [...this.observers, observer];
  }

  unobserve(observer: KeyObserver): void {
    this.observers = this.observers.filter((each) => each !== observer);
  }

  publishKey(db: Database, key: Slice, event: KeyEvent | undefined): void {
    const { observers } = this;
    for (let i = 0; i < observers.length; i++) observers[i].keyChanged(db, key, event);
  }

  publishQuietly(key: Slice): void {
    const { observers } = this;
    for (let i = 0; i < observers.length; i++) observers[i].keyChangedQuietly?.(key);
  }

  /** Counts a change to something that is stored and replicated, but is no key. */
  commitKeyless(): void {
    this.changeCount++;
  }

  noteKey(db: Database, key: Slice, event: KeyEvent): void {
    const { observers } = this;
    for (let i = 0; i < observers.length; i++) observers[i].keyNoted?.(db, key, event);
  }

  /** Empties databases at once, or gives them other tables. Unless it is little, their memory is freed in the background. */
  flush(databases: readonly Database[], successorOf?: (db: Database) => KeyTable): void {
    for (const table of this.replaceTables(databases, successorOf)) this.reclaimer.dispose(table);
  }

  /** Like `flush`, but returns the old tables for the caller to free. One that a snapshot needs is left to that. */
  replaceTables(databases: readonly Database[], successorOf?: (db: Database) => KeyTable): KeyTable[] {
    const garbage: KeyTable[] = [];
    for (const db of databases) {
      const previous = db.table;
      db.table = successorOf?.(db) ?? new KeyTable(this);
      this.changeCount += previous.entries.size + 1;
      for (const observer of this.observers)
        observer.tableReplaced(db, previous, db === databases.at(-1), successorOf === undefined);
      previous.isDiscarded = true;
      if (previous.snapshotIndex === NOT_IN_SNAPSHOT) garbage.push(previous);
    }
    return garbage;
  }

  swap(a: Database, b: Database): void {
    [a.table, b.table] = [b.table, a.table];
    this.changeCount++;
    for (const observer of this.observers) {
      observer.tableReplaced(a, b.table, false, false);
      observer.tableReplaced(b, a.table, true, false);
    }
  }
}
