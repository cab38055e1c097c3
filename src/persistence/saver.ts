import { dirname, join } from "node:path";
import type { Engine } from "../engine/engine.ts";
import type { Restriction } from "../engine/restrictions.ts";
import { CommandError } from "../protocol/errors.ts";
import type { AppendOnlyLog } from "./aof/append-only-log.ts";
import { FileLock } from "./file-lock.ts";
import { replaceFile } from "./replace-file.ts";
import type { SnapshotTicket } from "./snapshot/snapshots.ts";
import { writeSnapshot } from "./snapshot-file.ts";
import { runBlocking, type Steps, Task } from "./steps.ts";

const RETRY_MS = 5000;

const CANNOT_SAVE: Restriction = {
  error: new CommandError(
    "MISCONF Redis is configured to save RDB snapshots, but it's currently unable to persist to disk. " +
      "Commands that may modify the data set are disabled, because this instance is configured to report errors " +
      "during writes if RDB snapshotting fails (stop-writes-on-bgsave-error option). " +
      "Please check the Redis logs for details about the RDB error.",
  ),
  refusesWrites: true,
  // That is how monitors learn of it.
  alsoRefuses: (command) => command.name === "ping",
};

/** Writes the snapshot file: when asked to, and at the save points. */
export class Saver {
  readonly lock: FileLock;
  /** The background save, and its snapshot once that has begun. `startedMs` is by `platform.clock`. */
  running: { task: Task; startedMs: number; ticket?: SnapshotTicket } | undefined = undefined;
  /** By the data's clock. */
  lastSaveMs: number;
  lastDurationMs: number | undefined = undefined;
  hasFailed = false;
  private lastFailureMs = 0;
  private savedChangeCount = 0;
  private readonly engine: Engine;
  private readonly log: AppendOnlyLog;

  constructor(engine: Engine, log: AppendOnlyLog) {
    this.engine = engine;
    this.log = log;
    this.lock = new FileLock(engine.platform.files);
    this.lastSaveMs = engine.keyspace.nowMs;
    for (const name of ["save", "stop-writes-on-bgsave-error"] as const)
      engine.config.watch(name, () => this.restrict());
  }

  get path(): string {
    const { dir, dbfilename } = this.engine.config.values;
    return join(dir, dbfilename);
  }

  get unsavedChanges(): number {
    return this.engine.keyspace.changeCount - this.savedChangeCount;
  }

  /** The data has just been loaded. */
  forgetChanges(): void {
    this.savedChangeCount = this.engine.keyspace.changeCount;
  }

  /** Blocks. Any background save must be older, and is cancelled. Returns the error that it has logged, if any. */
  save(): Error | undefined {
    this.cancel();
    try {
      runBlocking(this.write());
      return undefined;
    } catch (error) {
      this.engine.log.warning(`Could not save ${this.path}: ${(error as Error).message}`);
      return error as Error;
    }
  }

  /** `readyPath` is a synced file beside the snapshot file that has the data as it is now. It is moved at once. */
  saveInBackground(readyPath?: string): void {
    const { log, platform } = this.engine;
    const startedMs = platform.clock.nowMs();
    const task = new Task(this.write(readyPath), (error) => {
      this.end();
      this.lastDurationMs = platform.clock.nowMs() - startedMs;
      if (error === undefined) return log.notice("Background saving terminated with success");
      log.warning(`Background saving error: ${error.message}`);
      this.hasFailed = true;
      this.lastFailureMs = platform.clock.nowMs();
      this.restrict();
    });
    log.notice("Background saving started");
    this.running = { task, startedMs };
    this.log.isSaving = true;
    task.start();
  }

  cancel(): void {
    if (this.running === undefined) return;
    this.running.task.cancel();
    this.end();
    this.engine.log.notice("Background saving cancelled");
  }

  tick(): void {
    const { config, keyspace, platform, log } = this.engine;
    if (this.running !== undefined || (this.hasFailed && platform.clock.nowMs() < this.lastFailureMs + RETRY_MS))
      return;
    const point = config.values.save.find(
      ({ seconds, changes }) => this.unsavedChanges >= changes && keyspace.nowMs - this.lastSaveMs > seconds * 1000,
    );
    if (point === undefined) return;
    log.notice(`${point.changes} changes in ${point.seconds} seconds. Saving...`);
    this.saveInBackground();
  }

  private *write(readyPath?: string): Steps {
    const { engine, path } = this;
    const { dbfilename } = engine.config.values;
    let { changeCount } = engine.keyspace;
    let { offset } = engine.effects;
    engine.stats.saves++;
    this.lock.take(path);
    if (readyPath !== undefined) {
      engine.platform.files.rename(readyPath, path);
      yield (done) => engine.platform.files.syncFolder(dirname(path), done);
    } else {
      yield* replaceFile(engine.platform, path, (file) =>
        writeSnapshot(engine, file, "dump", (ticket) => {
          changeCount = engine.keyspace.changeCount;
          offset = engine.effects.offset;
          if (this.running !== undefined) this.running.ticket = ticket;
        }),
      );
    }
    // A start prefers the log, so the save is done only once that has caught up or has been set aside.
    yield this.log.syncing(offset);
    if (path === this.path) this.log.yieldTo(changeCount, offset, dbfilename);
    this.savedChangeCount = changeCount;
    this.lastSaveMs = engine.platform.dataClock.nowMs();
    this.hasFailed = false;
    this.restrict();
    engine.log.notice("DB saved on disk");
  }

  private end(): void {
    this.running = undefined;
    this.log.isSaving = false;
  }

  private restrict(): void {
    const { config, restrictions } = this.engine;
    const stopsWrites = this.hasFailed && config.values["stop-writes-on-bgsave-error"] && config.values.save.length > 0;
    restrictions.set(this, stopsWrites ? CANNOT_SAVE : undefined);
  }
}
