import type { Database } from "../../keyspace/database.ts";
import { type Handle, NONE } from "../../memory/heap.ts";
import { Slice } from "../../memory/slice.ts";
import { Damage } from "./format.ts";

const BATCH_KEYS = 128;

export class DuplicateKey extends Damage {
  readonly key: Slice;
  readonly offset: number;

  constructor(key: Slice, offset: number) {
    super("a database has the same key twice");
    this.key = key;
    this.offset = offset;
  }
}

/** Records on their way into one database. They enter together, so that the cache misses of their buckets overlap. */
export class KeyBatch {
  private count = 0;
  private entered = 0;
  private readonly records = new Int32Array(BATCH_KEYS);
  private readonly hashes = new Int32Array(BATCH_KEYS);
  private readonly parts = new Uint16Array(BATCH_KEYS);
  /** Where each starts in the input. */
  private readonly offsets = new Float64Array(BATCH_KEYS);
  private readonly key = new Slice();

  add(db: Database, key: Slice, record: Handle, offset: number): void {
    this.records[this.count] = record;
    this.hashes[this.count] = db.storage.hasher.of(key);
    this.parts[this.count] = db.table.partOf(key);
    this.offsets[this.count] = offset;
    if (++this.count === BATCH_KEYS) this.flush(db);
  }

  flush(db: Database): void {
    const { records, hashes, parts, key, count } = this;
    const { entries } = db.table;
    entries.prefetch(hashes, count, parts);
    for (let i = 0; i < count; i++) {
      this.entered = i;
      db.records.key(records[i], key).hash = hashes[i];
      if (db.table.slots !== undefined) key.slot = parts[i];
      if (entries.find(key) !== NONE) throw new DuplicateKey(key, this.offsets[i]);
      db.insert(key, records[i]);
    }
    this.count = 0;
    this.entered = 0;
  }

  /** Frees those that have not entered. */
  discard(db: Database): void {
    while (this.count > this.entered) db.discard(this.records[--this.count]);
  }
}
