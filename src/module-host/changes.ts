import type { Call } from "../engine/call.ts";
import type { Database } from "../keyspace/database.ts";
import type { KeyEvent } from "../keyspace/events.ts";
import { ValueType } from "../keyspace/values.ts";
import { type Handle, NONE } from "../memory/heap.ts";
import type { Slice } from "../memory/slice.ts";
import { withPayload } from "../persistence/commands/payloads.ts";
import { writePayload } from "../persistence/rdb/payload.ts";
import { writerOf } from "../persistence/rdb/value-writer.ts";
import type { Box } from "./values.ts";

/** The keys that the running command of a module has written to. */
export class Changes {
  /** Something has changed for certain, and not only been opened for a change. */
  areCertain = false;
  /** Nearly every command has one key, which so needs no set. */
  private first: Slice | undefined = undefined;
  private firstRecord: Handle = NONE;
  private readonly others = new Set<Slice>();
  private readonly deleted: { db: Database; key: Slice }[] = [];

  get isEmpty(): boolean {
    return this.first === undefined && this.others.size === 0 && !this.areCertain;
  }

  add(key: Slice, record: Handle): void {
    if (this.first === undefined || this.first === key) {
      this.first = key;
      this.firstRecord = record;
    } else {
      this.others.add(key);
    }
  }

  remove(key: Slice): void {
    if (this.first === key) this.first = undefined;
    else this.others.delete(key);
  }

  /** The deletion has been committed. */
  addDeleted(call: Call, db: Database, key: Slice): void {
    this.areCertain = true;
    if (db === call.db) this.remove(key);
    if (call.isLogged) this.deleted.push({ db, key: key.copy() });
  }

  commit(db: Database, event: KeyEvent): void {
    if (this.first !== undefined) commitKey(db, this.first, this.areCertain ? NONE : this.firstRecord, event);
    if (this.others.size > 0) for (const key of this.others) commitKey(db, key, NONE, event);
  }

  /** Logs what the keys hold now, for a command that a replay would not repeat. */
  logOutcome(call: Call): void {
    const { engine, db } = call;
    call.hasPropagated = true;
    if (!call.isLogged) return;
    for (const each of this.deleted) engine.effects.add(each.db.index, "DEL", each.key);
    for (const key of [...(this.first === undefined ? [] : [this.first]), ...this.others]) {
      const record = db.table.entries.find(key);
      if (record === NONE) continue;
      withPayload(
        engine,
        (out) => writePayload(out, writerOf(db, record)),
        (payload) => call.propagate("RESTORE", key, db.records.exactExpiry(record), payload, "REPLACE", "ABSTTL"),
      );
    }
  }

  clear(): void {
    this.areCertain = false;
    this.first = undefined;
    if (this.others.size > 0) this.others.clear();
    if (this.deleted.length > 0) this.deleted.length = 0;
  }
}

/** `known` spares a lookup where no record can have moved. */
function commitKey(db: Database, key: Slice, known: Handle, event: KeyEvent): void {
  const { records } = db;
  const record = known === NONE ? db.table.entries.find(key) : known;
  db.commit(key, event);
  if (record !== NONE && records.isBoxed(record) && records.type(record) === ValueType.Module)
    (records.boxed(record) as Box).measure();
}
