import assert from "node:assert";
import type { Engine } from "../../src/engine/engine.ts";
import { Hash } from "../../src/keyspace/hash/hash.ts";
import { BoxedSet } from "../../src/keyspace/set/boxed-set.ts";
import type { Modules } from "../../src/module-host/modules.ts";
import { Budget } from "../../src/structures/storage.ts";

/** Moves every allocation to a new arena. Fails if something was left behind, which means a lost handle. */
export function relocateEverything(engine: Engine): void {
  const { compactor, keyspace } = engine;
  keyspace.reclaimer.finish();
  compactor.step(new Budget(Infinity));
  const arenas = keyspace.storage.heap.arenas();
  compactor.evacuate(arenas);
  // Tiny slices, so that every cursor has to resume.
  while (compactor.hasWork) compactor.step(new Budget(20));
  for (const arena of arenas) assert.equal(arena.usedBytes, 0, "an allocation that no key relocates");
}

/** Empties the instance, and fails unless it met no internal error and all its memory comes back. */
export function auditAndEmpty(engine: Engine): void {
  const { keyspace } = engine;
  const { heap } = keyspace.storage;
  assert.equal(engine.stats.internalErrors, 0, "a handler threw");
  keyspace.snapshot?.advance(new Budget(Infinity));
  heap.check();
  assert.equal(keyspace.pinCount, 0, "something still keeps compaction waiting");
  for (const db of keyspace.databases) {
    const timed = db.table.entries.entries().filter((record) => db.records.hasTimedParts(record));
    const expiring = timed.filter((record) => new Hash(db, db.records.key(record), record).isExpiring);
    assert.equal(db.table.expiringHashCount, expiring.length);
  }
  keyspace.flush(keyspace.databases);
  for (const host of (engine.modules as Modules | undefined)?.hosts.values() ?? [])
    while (host.hasWork) host.step(new Budget(Infinity));
  keyspace.reclaimer.finish();
  assert.deepEqual({ allocated: heap.allocatedBytes, external: heap.externalBytes }, { allocated: 0, external: 0 });
}

/** Asserts the invariants of every boxed value. */
export function checkValues({ keyspace }: Engine): void {
  keyspace.reclaimer.finish();
  for (const box of keyspace.records.boxes) ((box instanceof BoxedSet ? box.table : box) as any)?.check?.();
}
