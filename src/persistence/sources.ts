/** Decides which files a server starts from. Whichever of the log and the snapshot file is newer wins. */

import { join } from "node:path";
import type { Engine } from "../engine/engine.ts";
import { Staging } from "../keyspace/staging.ts";
import type { LogFolder } from "./aof/log-folder.ts";
import type { Manifest } from "./aof/manifest.ts";
import { DataError, FileFault } from "./data-error.ts";
import { FileLoader } from "./file-loader.ts";
import { pointOf } from "./rdb/history-fields.ts";

export interface StoredLog {
  /** In the order of replay. */
  readonly paths: readonly string[];
  /** Undefined for a single file, as before Redis 7. */
  readonly manifest: Manifest | undefined;
  readonly bytes: number;
  readonly modifiedMs: number;
}

export interface StoredSnapshot {
  readonly path: string;
  /** When it was made, by its own account, or 0. */
  readonly seconds: number;
  readonly isByRedshank: boolean;
  /** Whether it says where in the replication stream it is. */
  readonly hasPoint: boolean;
}

export function describeLog({ platform: { files } }: Engine, paths: readonly string[], manifest?: Manifest): StoredLog {
  const missing = paths.find((path) => !files.exists(path));
  if (missing !== undefined) throw new DataError(`${missing} is in the log's manifest, but is not there`);
  const stats = paths.map((path) => files.stat(path));
  const bytes = stats.reduce((sum, { size }) => sum + size, 0);
  return { paths, manifest, bytes, modifiedMs: Math.max(...stats.map(({ modifiedMs }) => modifiedMs)) };
}

export function findLog(engine: Engine, folder: LogFolder): StoredLog | undefined {
  const { dir, appendfilename, appendonly, dbfilename } = engine.config.values;
  const manifest = folder.readManifest();
  const paths = manifest?.parts.map(({ name }) => folder.pathOf(name)) ?? [];
  // With the log off, one that is not known to be this server's may be that of another in the same folder.
  if (!appendonly && manifest?.partner?.name !== dbfilename) {
    if (paths.length > 0) engine.log.warning(`${folder.manifestPath} is not loaded, since appendonly is no`);
    return undefined;
  }
  if (paths.length > 0) return describeLog(engine, paths, manifest);
  const single = join(dir, appendfilename);
  return appendonly && engine.platform.files.exists(single) ? describeLog(engine, [single]) : undefined;
}

export function findSnapshot(engine: Engine, path: string): StoredSnapshot | undefined {
  if (!engine.platform.files.exists(path)) return undefined;
  const loader = new FileLoader(engine, path);
  const staging = new Staging(engine.keyspace);
  try {
    for (const _ of loader.readSnapshot(staging.databases, { keepsExpired: false }))
      if (loader.snapshot?.isPastHead) break;
  } catch (error) {
    // That matters only if it is chosen, and then loading finds it again.
    if (!(error instanceof FileFault)) throw error;
  } finally {
    staging.discard();
  }
  const aux = loader.snapshot?.aux ?? new Map<string, string>();
  const hasPoint = pointOf(aux) !== undefined;
  return { path, seconds: Number(aux.get("ctime")) || 0, isByRedshank: aux.has("redshank-ver"), hasPoint };
}

/**
 * We set our log aside whenever we save newer data, so a log that is still there is at least as new as a snapshot of
 * ours, whatever the clock has done. Only if Redis has written one of the two do their times decide.
 */
export function isSnapshotNewer(snapshot: StoredSnapshot, log: StoredLog, snapshotName: string): boolean {
  if (log.bytes === 0) return true;
  const partner = log.manifest?.partner;
  if (partner?.name === snapshotName && (snapshot.isByRedshank || snapshot.seconds === partner.outrankedSeconds))
    return false;
  return snapshot.seconds * 1000 > log.modifiedMs;
}
