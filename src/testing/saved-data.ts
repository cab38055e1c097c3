/** All of a server's data as RDB bytes, and back. Both run in one step, so no command sees a part. */

import type { Engine } from "../engine/engine.ts";
import { Staging } from "../keyspace/staging.ts";
import { Region } from "../memory/region.ts";
import type { DataFiles } from "../persistence/data-files.ts";
import { RdbReader } from "../persistence/rdb/reader.ts";
import { Snapshots } from "../persistence/snapshot/snapshots.ts";
import { CommandError } from "../protocol/errors.ts";
import type { Replication } from "../replication/replication.ts";
import { FunctionRegistry } from "../scripting/function-registry.ts";
import { Budget } from "../structures/storage.ts";
import type { DataTime } from "./clocks.ts";

/** A field of the file, which Redis skips. */
const SAVED_AT = "redshank-saved-ms";
const STEP_UNITS = 2 ** 20;

function requireCalm({ suspension, persistence }: Engine): void {
  if (suspension.task !== undefined) throw new Error("A script is running, and its data is half done");
  if (persistence.isLoading) throw new Error("The server is loading its data");
}

export function saveData(engine: Engine): Buffer {
  requireCalm(engine);
  engine.updateTime();
  const chunks: Buffer[] = [];
  let failure: Error | undefined;
  const ticket = engine.feature(Snapshots).request({
    sink: { write: (bytes) => chunks.push(Buffer.from(bytes.toBuffer())) > 0, catchUp() {} },
    onBegin: () => ({ [SAVED_AT]: engine.keyspace.nowMs }),
    onEnd(error) {
      failure = error;
    },
  });
  ticket.finish();
  if (failure !== undefined) throw failure;
  return Buffer.concat(chunks);
}

/** If the bytes do not load, nothing changes. With `time`, a manual clock goes back to when they were saved. */
export function restoreData(engine: Engine, bytes: Uint8Array, time?: DataTime): void {
  requireCalm(engine);
  const { keyspace, config, replication } = engine;
  if (config.values.replicaof !== undefined) throw new Error("A replica has its primary's data: restore there");
  if ((replication as Replication | undefined)?.inSync.isManaged)
    throw new Error("A failover could undo it: write to a node of a cluster or a Sentinel's group with commands");
  const staging = new Staging(keyspace);
  // Which keys have expired is known only once the clock has been set.
  const reader = new RdbReader(staging.databases, config.values, { keepsExpired: true });
  try {
    reader.push(Region.over(bytes), 0, bytes.length);
    reader.end();
    while (reader.step(new Budget(STEP_UNITS)) !== "done");
    engine.feature(FunctionRegistry).restore(reader.libraries, "FLUSH");
    replication?.stop();
    staging.commit();
  } catch (error) {
    const reason =
      error instanceof CommandError ? error.message : (error as Error).message || "it does not fit in memory";
    throw new Error(`The snapshot cannot be restored: ${reason}`, { cause: error });
  } finally {
    staging.discard();
  }
  const savedMs = Number(reader.aux.get(SAVED_AT));
  if (Number.isSafeInteger(savedMs)) time?.returnTo(savedMs);
  engine.updateTime();
  engine.modules?.adopt(reader.moduleData);
  (engine.persistence as DataFiles).storeAfresh();
  replication?.start(undefined);
  engine.expirySweep.finish();
  engine.blocking.serve();
  engine.scheduler.requestTurn();
}
