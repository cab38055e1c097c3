import { join } from "node:path";
import type { Committer } from "../../engine/commit/commit-gate.ts";
import type { Engine } from "../../engine/engine.ts";
import { encodeUtf8 } from "../../memory/bytes.ts";
import { CommandError } from "../../protocol/errors.ts";
import { FileLock } from "../file-lock.ts";
import type { SnapshotTicket } from "../snapshot/snapshots.ts";
import { writeSnapshot } from "../snapshot-file.ts";
import { Conditions, runBlocking, type Step, type Steps, Task } from "../steps.ts";
import { LogFolder } from "./log-folder.ts";
import { LogWriter, type SyncPolicy } from "./log-writer.ts";
import type { Manifest, Partner } from "./manifest.ts";
import { type Base, Rewrite, type RewriteOwner } from "./rewrite.ts";

/** The first wait after a failed rewrite, which doubles: if there is no log without one, and if it only saves room. */
const BACKOFF_MS = { needed: { first: 250, most: 30_000 }, automatic: { first: 30_000, most: 3_600_000 } };
const CANCELLED = new Error("the rewrite was cancelled");

/** Without any reader, writes do not move the effect log's offset, and so their replies would pass the gate. */
function ignoreEffects(): void {}

/**
 * The append-only log while the server runs: its writer, its rewrites, and its promise at the commit gate.
 *
 * While `isOn`, it either has a writer or works towards one by a rewrite. A log that has just been turned on promises
 * nothing until then. One that has lost its writer, to a failed sync or to new data, acknowledges nothing until then.
 */
export class AppendOnlyLog implements RewriteOwner {
  readonly conditions = new Conditions();
  readonly lock: FileLock;
  isOn = false;
  writer: LogWriter | undefined = undefined;
  rewrite: Rewrite | undefined = undefined;
  /** The rewrite's snapshot, once that has begun. */
  ticket: SnapshotTicket | undefined = undefined;
  /** Why there is no writer although there is a promise. */
  private loss: Error | undefined = undefined;
  failedRewrites = 0;
  lastRewriteMs: number | undefined = undefined;
  /** The size of the files before the writer's, and of the base among them. */
  sealedBytes = 0;
  baseBytes = 0;
  /** The keyspace's `changeCount` at which the files end, while there is no writer. */
  endChangeCount = -1;
  /** The effect log's offset at which the files end, if a failed sync has cut them short. */
  private cutOffset = Infinity;
  outrankedSeconds = 0;
  /** Whether a snapshot file is being written, for `no-appendfsync-on-rewrite`. */
  isSaving = false;
  /** Whether a promise of `appendfsync always` has yet to be taken back, so that it holds whatever the settings say. */
  mustSync = (): boolean => false;
  private committer: Committer | undefined = undefined;
  /** The effect log's offset when the promise began. */
  private promisedOffset = 0;
  private reportedFailure: Error | undefined = undefined;
  private rewriteTask: Task | undefined = undefined;
  private rewriteError: Error | undefined = undefined;
  private lastFailureMs = 0;
  private readonly engine: Engine;

  constructor(engine: Engine) {
    this.engine = engine;
    this.lock = new FileLock(engine.platform.files);
    engine.scheduler.afterEffects(() => {
      if (this.writer === undefined && this.rewrite === undefined) return;
      this.writer?.flush();
      this.rewrite?.writer?.flush();
      this.onProgress();
    });
  }

  get folder(): LogFolder {
    const { dir, appenddirname, appendfilename } = this.engine.config.values;
    return new LogFolder(this.engine.platform, join(dir, appenddirname), appendfilename);
  }

  get partner(): Partner {
    return { name: this.engine.config.values.dbfilename, outrankedSeconds: this.outrankedSeconds };
  }

  get failure(): Error | undefined {
    return this.loss ?? this.writer?.writeError;
  }

  get bytes(): number {
    return this.sealedBytes + (this.writer?.size ?? 0);
  }

  /** Whether the effect log is on disk up to `offset`, and all the data from before it too. */
  hasSynced(offset: number): boolean {
    const wanted = Math.max(offset, this.promisedOffset);
    return this.writer !== undefined && this.liveWriters().every((writer) => writer.syncedOffset >= wanted);
  }

  /** Syncs the effect log up to `offset` now, whatever the policy. */
  hurry(offset: number): void {
    for (const writer of this.liveWriters()) writer.hurry(offset);
  }

  /** Ends once the log, if it works, is on disk up to `offset`. */
  syncing(offset: number): Step {
    return (done) => {
      if (done === undefined) return this.liveWriters().forEach((writer) => void writer.syncNow());
      this.hurry(offset);
      this.conditions.until(() => this.liveWriters().every((each) => each.syncedOffset >= offset || each.isStuck))(
        done,
      );
    };
  }

  /** Goes on with the files that the data has just been loaded from. The last must not have a torn tail. */
  *resume({ parts }: Manifest): Steps {
    const { folder, engine } = this;
    const isNew = parts.at(-1)?.type !== "incr";
    const all = isNew ? [...parts, folder.nextPart("incr", "aof")] : parts;
    const { name } = all[all.length - 1];
    const file = engine.platform.files.open(folder.pathOf(name), isNew ? "create" : "write");
    try {
      // What a killed process wrote may be only in the kernel's cache, and is about to be revealed.
      yield (done) => file.sync(done);
      const stored = folder.readManifest();
      if (!isNew && JSON.stringify(stored?.partner) === JSON.stringify(this.partner)) yield folder.syncNames;
      else yield* folder.writeManifest({ parts: all, partner: this.partner });
      this.sealedBytes = all.slice(0, -1).reduce((sum, part) => sum + folder.sizeOf(part.name), 0);
      this.baseBytes = parts[0].type === "base" ? folder.sizeOf(parts[0].name) : 0;
      this.isOn = true;
      this.adopt(new LogWriter(engine, file, folder.sizeOf(name), this));
    } finally {
      if (this.writer === undefined) file.close();
    }
  }

  /** Starts the log anew, and does not wait for that. While it fails, snapshots are tried. */
  *turnOn(base?: Base | "none"): Steps {
    yield* this.endRewrite();
    this.dropWriter();
    this.isOn = true;
    // The rewrite has no writer until its snapshot's turn comes.
    if (this.committer !== undefined) this.engine.effects.subscribe(ignoreEffects);
    this.startRewrite(base);
    this.conditions.review();
  }

  /** Like `turnOn`, for data that has just been replaced. Neither log goes on, so even a live rewrite can be cut short. */
  startOver(): void {
    this.dropWriter();
    if (this.rewrite !== undefined) this.cancelRewrite();
    runBlocking(this.turnOn());
  }

  /** Waits until the log holds all the data, or throws why it does not. */
  *untilEstablished(): Steps {
    const hasGivenUp = (): boolean => this.rewrite === undefined && (this.writer === undefined || !!this.failure);
    yield this.conditions.until(() => this.hasSynced(0) || hasGivenUp());
    if (!this.hasSynced(0)) throw this.failure ?? this.rewriteError ?? CANCELLED;
  }

  /**
   * For data that has been replaced behind the effect log's back. `base` holds that data, and is a snapshot if it is
   * left out. No write may run until this has ended.
   */
  *restart(base?: Base | "none"): Steps {
    yield* this.turnOn(base);
    yield* this.untilEstablished();
  }

  /** The data at the instant when the snapshot's turn comes. */
  private snapshotBase(): Base {
    return {
      format: "rdb",
      write: (file, onInstant) =>
        writeSnapshot(this.engine, file, "base", (ticket) => {
          this.ticket = ticket;
          onInstant();
        }),
    };
  }

  startRewrite(base: Base | "none" = this.snapshotBase()): void {
    const { folder, lock, engine } = this;
    const rewrite = new Rewrite(engine, folder, this.isOn, this);
    function* steps(): Steps {
      folder.lock(lock);
      yield* rewrite.run(base === "none" ? undefined : base);
    }
    if (base !== "none") engine.stats.logRewrites++;
    this.rewrite = rewrite;
    this.rewriteTask = new Task(steps(), (error) => this.concludeRewrite(rewrite, error));
    this.rewriteTask.start();
  }

  /** Starts a rewrite if the log needs one, or has grown enough. */
  tick(): void {
    if (!this.isOn || this.rewrite !== undefined) return;
    this.writer?.notePoint(false);
    this.writer?.pool.trim();
    const { config, platform } = this.engine;
    const { "auto-aof-rewrite-percentage": percentage, "auto-aof-rewrite-min-size": minBytes } = config.values;
    const hasGrown = percentage > 0 && this.bytes > minBytes && this.bytes >= this.baseBytes * (1 + percentage / 100);
    const { first, most } = BACKOFF_MS[this.writer === undefined ? "needed" : "automatic"];
    const waitMs = this.failedRewrites === 0 ? 0 : Math.min(first * 2 ** (this.failedRewrites - 1), most);
    if ((this.writer === undefined || hasGrown) && platform.clock.nowMs() >= this.lastFailureMs + waitMs)
      this.startRewrite();
  }

  /** Syncs what it can and closes the files. Replies that still wait go on waiting. */
  *close(): Steps {
    this.isOn = false;
    yield* this.endRewrite();
    const { writer, engine } = this;
    if (writer !== undefined) {
      const offset = writer.detach();
      writer.notePoint(true);
      this.endChangeCount = engine.keyspace.changeCount;
      writer.hurry(offset);
      yield this.conditions.until(() => writer.syncedOffset >= offset || writer.isStuck);
      if (writer.syncedOffset < offset) this.endChangeCount = -1;
      this.writer?.close();
      this.writer = undefined;
    }
    this.conditions.review();
  }

  *turnOff(): Steps {
    yield* this.close();
    this.committer?.leave();
    this.committer = this.loss = this.reportedFailure = undefined;
  }

  /** A snapshot file with the data as of `changeCount` and `offset` is stored. An older log must never be loaded. */
  yieldTo(changeCount: number, offset: number, snapshotName: string): void {
    const { folder, rewrite, engine } = this;
    if (rewrite !== undefined && !rewrite.records && rewrite.changeCount < changeCount) this.cancelRewrite();
    if (this.endChangeCount >= changeCount && this.cutOffset >= offset)
      return this.ifSyncFails(offset, () => this.yieldTo(changeCount, offset, snapshotName));
    // A newer log has just taken the old one's place, which a crash must not undo now.
    if (this.rewrite?.phase === "named") return folder.syncNames();
    const { parts = [], partner } = folder.readManifest() ?? {};
    if (partner?.name !== snapshotName) return;
    // The save that set the log aside may have failed before that was on disk.
    if (parts.length === 0) return folder.syncNames();
    folder.lock(this.lock);
    // In one go, so that no rewrite can end in between.
    runBlocking(folder.setAside(partner));
    engine.log.notice(
      `The append-only log is older than ${snapshotName} now, and has been moved to ${folder.asidePath}`,
    );
  }

  /** A blocking save cannot wait for a sync that is under way, whose failure would cut the log short after all. */
  private ifSyncFails(offset: number, yieldAgain: () => void): void {
    const { writer, conditions, engine } = this;
    if (!writer?.isSyncing || writer.syncedOffset >= offset) return;
    conditions.until(() => !writer.isSyncing || writer !== this.writer)(() => {
      try {
        if (writer.syncError !== undefined) yieldAgain();
      } catch (error) {
        engine.log.warning(`The append-only log was not set aside for a newer snapshot: ${(error as Error).message}`);
      }
    });
  }

  policyOf(writer: LogWriter): SyncPolicy {
    const { appendfsync, "no-appendfsync-on-rewrite": pausesSyncs } = this.engine.config.values;
    if (writer !== this.writer && this.rewrite?.phase === "building") return "everysec";
    if (this.mustSync()) return "always";
    return pausesSyncs && (this.isSaving || this.rewrite !== undefined) ? "no" : appendfsync;
  }

  onProgress(): void {
    const { writer, rewrite } = this;
    if (writer?.syncError !== undefined) {
      this.cutOffset = writer.syncedOffset;
      this.dropWriter(writer.syncError);
    }
    if (rewrite?.writer?.failure !== undefined && rewrite.phase === "building")
      this.cancelRewrite(rewrite.writer.failure);
    this.report();
    this.conditions.review();
  }

  private liveWriters(): LogWriter[] {
    const { writer, rewrite } = this;
    return [writer, rewrite?.phase === "building" ? undefined : rewrite?.writer].filter((each) => each !== undefined);
  }

  private report(): void {
    const { failure, committer, engine } = this;
    if (failure?.message !== this.reportedFailure?.message) {
      if (failure === undefined) engine.log.notice("The append-only log works again, and writes are accepted");
      else engine.log.warning(`The append-only log has failed, and writes are refused: ${failure.message}`);
      if (failure !== undefined)
        committer?.fail(new CommandError(`MISCONF Errors writing to the AOF file: ${encodeUtf8(failure.message)}`));
    }
    this.reportedFailure = failure;
    if (failure !== undefined || this.writer === undefined) return;
    committer?.advance(Math.min(...this.liveWriters().map((writer) => writer.safeOffset)));
  }

  private adopt(writer: LogWriter): void {
    this.writer?.close();
    this.writer = writer;
    this.loss = undefined;
    this.endChangeCount = this.cutOffset = Infinity;
    if (this.committer !== undefined) return;
    this.committer = this.engine.gate.join();
    this.promisedOffset = this.engine.effects.offset;
    writer.hurry(this.promisedOffset);
  }

  private dropWriter(loss?: Error): void {
    this.writer?.close();
    this.writer = undefined;
    // Files that had no writer end where they did.
    this.endChangeCount = Math.min(this.endChangeCount, this.engine.keyspace.changeCount - 1);
    if (this.committer !== undefined) this.loss ??= loss;
  }

  *endRewrite(): Steps {
    if (this.rewrite?.phase === "building") this.cancelRewrite();
    else if (this.rewrite !== undefined) yield this.conditions.until(() => this.rewrite === undefined);
  }

  private cancelRewrite(failure?: Error): void {
    const rewrite = this.rewrite as Rewrite;
    this.rewriteTask?.cancel();
    this.concludeRewrite(rewrite, failure ?? CANCELLED);
  }

  private concludeRewrite(rewrite: Rewrite, error: Error | undefined): void {
    const { log, platform, effects } = this.engine;
    effects.unsubscribe(ignoreEffects);
    this.rewrite = this.rewriteTask = this.ticket = undefined;
    this.rewriteError = error;
    if (error === undefined) {
      this.failedRewrites = 0;
      this.sealedBytes = rewrite.baseBytes;
      this.baseBytes = rewrite.baseBytes;
      this.endChangeCount = rewrite.changeCount;
      this.cutOffset = Infinity;
      if (rewrite.writer !== undefined) this.adopt(rewrite.writer);
      if (rewrite.baseBytes > 0) this.lastRewriteMs = platform.clock.nowMs() - rewrite.startedMs;
      if (rewrite.baseBytes > 0) log.notice(`The append-only log has a new base of ${rewrite.baseBytes} bytes`);
    } else {
      rewrite.writer?.close();
      log.warning(`The append-only log was not rewritten: ${error.message}`);
      if (error !== CANCELLED) this.noteFailure(rewrite, error);
    }
    this.onProgress();
  }

  private noteFailure(rewrite: Rewrite, error: Error): void {
    this.failedRewrites++;
    this.lastFailureMs = this.engine.platform.clock.nowMs();
    // If it is not known which manifest a crash would leave, neither log can go on alone.
    if (rewrite.phase === "named" || this.writer === undefined) this.dropWriter(error);
  }
}
