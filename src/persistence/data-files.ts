import { ConfigError } from "../engine/config/option.ts";
import type { Settings } from "../engine/config/options.ts";
import type { Engine } from "../engine/engine.ts";
import type { Persistence, ShutdownOptions } from "../engine/persistence.ts";
import { encodeUtf8 } from "../memory/bytes.ts";
import type { Done } from "../platform/files.ts";
import { CommandError } from "../protocol/errors.ts";
import { Budget } from "../structures/storage.ts";
import { AppendOnlyLog } from "./aof/append-only-log.ts";
import { DataError, FileFault } from "./data-error.ts";
import { Loading } from "./loading.ts";
import { restoreAtStart, restoreFromLog } from "./restore.ts";
import { Saver } from "./saver.ts";
import { Snapshots } from "./snapshot/snapshots.ts";
import { findLog, findSnapshot } from "./sources.ts";
import { infoFields, promiseOf } from "./status.ts";
import { nextTurn, type Steps, Task } from "./steps.ts";

const NO_FOLDER = "this server was created without a dir, and keeps nothing on disk";
const ALREADY_SAVING = new CommandError("ERR Background save already in progress");
const ALREADY_REWRITING = new CommandError("ERR Background append only file rewriting already in progress");

/** An instance's snapshot file and append-only log, from loading them to closing them. */
export class DataFiles implements Persistence {
  readonly log: AppendOnlyLog;
  readonly saver: Saver;
  /** The last one, which may have ended. */
  loading: Loading | undefined = undefined;
  /** Loading, or turning the log on or off. There is one at a time, and nothing else starts meanwhile. */
  private operation: Task | undefined = undefined;
  private isRewriteScheduled = false;
  /** Without a folder, nothing touches the disk. */
  readonly hasFolder: boolean;
  private readonly engine: Engine;

  constructor(engine: Engine, hasFolder: boolean) {
    this.engine = engine;
    this.hasFolder = hasFolder;
    this.log = new AppendOnlyLog(engine);
    this.saver = new Saver(engine, this.log);
    this.checkChanges({ appendonly: engine.config.values.appendonly, save: engine.config.values.save });
    if (!hasFolder) return;
    // Before the first client can connect.
    this.loading = new Loading(engine, "start");
    engine.config.watch("appendonly", () => {
      if (this.isIdle) engine.scheduler.requestTurn();
      this.log.conditions.review();
    });
    engine.scheduler.afterEffects(() => this.follow());
    engine.scheduler.onTick(() => {
      if (!this.isIdle) return;
      this.saver.tick();
      this.log.tick();
    });
  }

  get isLoading(): boolean {
    return this.loading?.isRunning ?? false;
  }

  get lastSaveMs(): number {
    return this.saver.lastSaveMs;
  }

  get isIdle(): boolean {
    return this.operation === undefined && !this.isLoading && !this.engine.isStopped;
  }

  /** Loads the data. If that fails, clients go on getting LOADING, and the instance is to be stopped. */
  start(done: Done): void {
    const { engine, loading, log, saver } = this;
    if (loading === undefined) {
      engine.replication?.start(undefined);
      return done();
    }
    this.operate(restoreAtStart(engine, loading, log, saver), (error) => {
      if (error instanceof FileFault)
        error.message += `. The file is unchanged. Restore a backup, or keep what comes before with: redshank check --fix ${error.path}`;
      if (error !== undefined) return done(error);
      engine.replication?.start(loading.point);
      this.endLoading();
      saver.forgetChanges();
      engine.resetStats();
      engine.log.notice(`Durability: ${promiseOf(engine.config.values)}`);
      done();
    });
  }

  /** Saves the last snapshot, if one is called for. Returns why stopping now would lose data, if it would. */
  prepareShutdown({ save }: ShutdownOptions): Error | undefined {
    const { log, engine } = this;
    if (!this.hasFolder) return save ? new Error(NO_FOLDER) : undefined;
    const isLogged = log.isOn && log.writer !== undefined;
    const wantsSnapshot =
      save ?? (engine.config.values.save.length > 0 || (engine.config.values.appendonly && !isLogged));
    if (!wantsSnapshot || this.isLoading) return undefined;
    const error = engine.suspension.task === undefined ? this.saver.save() : new Error("a script is half done");
    return isLogged && !save ? undefined : error;
  }

  /** Syncs the log, so that the replies that wait for it can leave, and lets go of the files. */
  close(done: () => void): void {
    const { log, saver } = this;
    this.operation?.cancel();
    saver.cancel();
    this.operate(log.close(), () => {
      log.lock.release();
      saver.lock.release();
      done();
    });
  }

  info(): Record<string, string | number> {
    const isStarting = this.engine.config.values.appendonly && !this.log.isOn && !this.isLoading;
    return infoFields(this.engine, this, this.isRewriteScheduled || isStarting);
  }

  save(): void {
    this.requireFolder();
    if (this.saver.running !== undefined) throw ALREADY_SAVING;
    const error = this.saver.save();
    if (error !== undefined) throw new CommandError(`ERR Could not save: ${encodeUtf8(error.message)}`);
  }

  saveInBackground(standsAlone: boolean): "started" | "scheduled" {
    this.requireFolder();
    if (this.saver.running !== undefined) throw ALREADY_SAVING;
    this.saver.saveInBackground();
    if (!standsAlone || this.log.ticket?.state === "running") return "scheduled";
    // Its instant is now, and not after the rest of this client's pipeline.
    this.engine.feature(Snapshots).step(new Budget(0));
    return "started";
  }

  rewriteLog(standsAlone: boolean): "started" | "scheduled" {
    this.requireFolder();
    if (this.log.rewrite !== undefined) throw ALREADY_REWRITING;
    this.isRewriteScheduled = true;
    this.engine.scheduler.requestTurn();
    if (standsAlone) this.follow();
    return this.isRewriteScheduled || this.saver.running !== undefined ? "scheduled" : "started";
  }

  /** With save points, the flushed data must not come back from the snapshot file. */
  afterFlushAll(standsAlone: boolean): void {
    const { saver, engine } = this;
    if (engine.config.values.save.length === 0 || this.isLoading) return;
    saver.cancel();
    if (standsAlone && this.log.ticket?.state !== "running") saver.save();
    else saver.saveInBackground();
  }

  checkChanges({ appendonly, save, dir }: Partial<Settings>): void {
    if (!this.hasFolder && (appendonly || save?.length))
      throw new ConfigError(NO_FOLDER, appendonly ? "appendonly" : "save");
    const isInUse = this.log.isOn || this.log.rewrite !== undefined || this.operation !== undefined;
    if (dir !== undefined && dir !== this.engine.config.values.dir && isInUse)
      throw new ConfigError("the append-only log cannot move. Set appendonly no first", "dir");
  }

  whenLogging(done: Done): void {
    const { log, engine } = this;
    function* steps(): Steps {
      yield log.conditions.until(() => log.isOn || !engine.config.values.appendonly);
      yield* log.untilEstablished();
    }
    new Task(steps(), (error) => {
      if (error !== undefined) engine.config.update({ appendonly: false });
      done(error);
    }).start();
  }

  hasSynced(offset: number): boolean {
    return this.log.hasSynced(offset);
  }

  whenSynced(offset: number, hasLeft: () => boolean, done: () => void): void {
    const { log, engine } = this;
    log.hurry(offset);
    log.conditions.until(() => log.hasSynced(offset) || !engine.config.values.appendonly || hasLeft())(done);
  }

  reloadSnapshot(savesFirst: boolean, done: Done): void {
    const { log, saver } = this;
    this.requireIdle();
    saver.cancel();
    if (savesFirst) this.save();
    // What the file says of replication is true only with all of its keys.
    const keepsExpired = log.isOn || (findSnapshot(this.engine, saver.path)?.hasPoint ?? false);
    this.restart(function* (loading) {
      yield* loading.replaceBySnapshot(saver.path, { keepsExpired });
      if (log.isOn && !savesFirst) yield* log.restart();
      saver.forgetChanges();
    }, done);
  }

  reloadLog(done: Done): void {
    const { log, saver, engine } = this;
    this.requireIdle();
    if (log.isOn ? log.writer === undefined || log.failure : !findLog(engine, log.folder))
      throw new CommandError("ERR There is no append-only log that holds the data");
    saver.cancel();
    this.restart(function* (loading) {
      const { isOn } = log;
      yield* log.close();
      try {
        const stored = findLog(engine, log.folder);
        if (stored === undefined) throw new DataError("the log's files are gone");
        yield* restoreFromLog(engine, loading, log, stored, isOn);
      } catch (error) {
        // Only part of the data is in memory, and must not be served or saved.
        engine.requestShutdown({ save: false, now: true });
        throw error;
      }
    }, done);
  }

  /** Makes the files hold the data in memory, which has just been replaced without the effect log. */
  storeAfresh(): void {
    const { log, saver } = this;
    if (!this.hasFolder) return;
    saver.cancel();
    if (log.isOn) log.startOver();
    else if (this.engine.config.values.save.length > 0) this.save();
  }

  /** Runs the steps from the next turn on, while clients get LOADING. It must be idle. */
  reload(steps: (loading: Loading) => Steps, done: Done): void {
    const { engine } = this;
    const loading = new Loading(engine);
    this.loading = loading;
    function* afterCommand(): Steps {
      yield nextTurn(engine.platform);
      yield* steps(loading);
    }
    this.operate(afterCommand(), (error) => {
      if (error !== undefined) engine.log.warning(`Could not load the data again: ${error.message}`);
      this.endLoading();
      done(error);
    });
  }

  /** To replication, this is like a start from the files. */
  private restart(steps: (loading: Loading) => Steps, done: Done): void {
    const { replication } = this.engine;
    replication?.stop();
    this.reload(steps, (error) => {
      replication?.start(this.loading?.point);
      done(error);
    });
  }

  private endLoading(): void {
    this.loading?.end();
    this.engine.scheduler.requestTurn();
  }

  /** Brings the log into line with `appendonly`, and starts a rewrite that has had to wait. */
  private follow(): void {
    const { log, engine } = this;
    const { appendonly } = engine.config.values;
    if ((appendonly === log.isOn && !this.isRewriteScheduled) || !this.isIdle || engine.effects.hasOpenUnit) return;
    if (appendonly !== log.isOn) {
      engine.log.notice(
        `Durability${appendonly ? ", once the log is written" : ""}: ${promiseOf(engine.config.values)}`,
      );
      this.operate(appendonly ? log.turnOn() : log.turnOff(), () => engine.scheduler.requestTurn());
    } else {
      this.isRewriteScheduled = false;
      if (log.rewrite === undefined) log.startRewrite();
    }
  }

  private operate(steps: Steps, onEnd: Done): void {
    this.operation = new Task(steps, (error) => {
      this.operation = undefined;
      onEnd(error);
    });
    this.operation.start();
  }

  private requireFolder(): void {
    if (!this.hasFolder) throw new CommandError(`ERR ${NO_FOLDER}`);
  }

  private requireIdle(): void {
    this.requireFolder();
    if (!this.isIdle) throw new CommandError("ERR The data is being loaded, or the log is being turned on or off");
  }
}
