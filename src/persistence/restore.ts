/** Brings the data into memory from the files, and the files into line with the settings. */
import type { Engine } from "../engine/engine.ts";
import type { AppendOnlyLog } from "./aof/append-only-log.ts";
import type { Base } from "./aof/rewrite.ts";
import type { FileFault } from "./data-error.ts";
import type { Loading } from "./loading.ts";
import { copyInto, removeTemporaries } from "./replace-file.ts";
import type { Saver } from "./saver.ts";
import { findLog, findSnapshot, isSnapshotNewer, type StoredLog } from "./sources.ts";
import type { Steps } from "./steps.ts";

export function* restoreAtStart(engine: Engine, loading: Loading, log: AppendOnlyLog, saver: Saver): Steps {
  const { appendonly, save, dir, dbfilename } = engine.config.values;
  const { folder } = log;
  if (appendonly || save.length > 0) {
    saver.lock.take(saver.path);
    removeTemporaries(engine.platform.files, dir, (name) => name === dbfilename);
  }
  if (appendonly) {
    folder.lock(log.lock);
    folder.removeTemporaries();
    folder.refuseOrphans();
  }
  const stored = findLog(engine, folder);
  const snapshot = findSnapshot(engine, saver.path);
  log.outrankedSeconds = snapshot?.isByRedshank === false ? snapshot.seconds : 0;
  if (stored !== undefined && (snapshot === undefined || !isSnapshotNewer(snapshot, stored, dbfilename))) {
    if (snapshot !== undefined)
      engine.log.notice(`The log takes precedence over ${dbfilename}. To start from that, move ${folder.path} away`);
    return yield* restoreFromLog(engine, loading, log, stored, appendonly);
  }
  if (snapshot === undefined) return appendonly ? yield* log.restart("none") : undefined;
  const length = yield* loading.replaceBySnapshot(snapshot.path, { keepsExpired: appendonly || snapshot.hasPoint });
  if (!appendonly) return;
  if (stored !== undefined && stored.bytes > 0) {
    yield* folder.setAside(log.partner, stored.paths);
    engine.log.warning(`${dbfilename} is newer than the append-only log, which has been moved to ${folder.asidePath}`);
  }
  yield* log.restart(copyOf(engine, snapshot.path, length, "rdb"));
}

/** With `goesOn`, the log is appended to afterwards. Otherwise no file is changed. */
export function* restoreFromLog(
  engine: Engine,
  loading: Loading,
  log: AppendOnlyLog,
  stored: StoredLog,
  goesOn: boolean,
): Steps {
  const tail = yield* loading.replaceByLog(stored);
  if (tail !== undefined) reportTail(engine, tail);
  log.endChangeCount = engine.keyspace.changeCount;
  if (!goesOn) return;
  if (stored.manifest !== undefined) {
    if (tail !== undefined) yield* cut(engine, tail);
    return yield* log.resume(stored.manifest);
  }
  yield* log.restart(copyOf(engine, stored.paths[0], tail?.offset ?? stored.bytes, "aof"));
  log.folder.moveAside(stored.paths);
  engine.log.notice(`The log is now in ${log.folder.path}. Its single file has been moved to ${log.folder.asidePath}`);
}

/** The start of a file that the data has just been loaded from, as the base of a log. */
export function copyOf({ platform }: Engine, path: string, length: number, format: Base["format"]): Base {
  return {
    format,
    write(file, onInstant) {
      onInstant();
      return copyInto(file, platform.files, path, length);
    },
  };
}

export function* cut({ platform }: Engine, { path, offset }: FileFault): Steps {
  const file = platform.files.open(path, "write");
  try {
    file.truncate(offset);
    yield (done) => file.sync(done);
  } finally {
    file.close();
  }
}

function reportTail({ log, platform }: Engine, { path, offset, reason }: FileFault): void {
  const bytes = platform.files.stat(path).size - offset;
  log.warning(`Truncating ${path} at offset ${offset}, which drops its last ${bytes} bytes: ${reason}`);
}
