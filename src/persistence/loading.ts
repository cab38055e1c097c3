import type { Engine } from "../engine/engine.ts";
import type { HistoryPoint } from "../engine/replication.ts";
import type { Restriction } from "../engine/restrictions.ts";
import { Staging } from "../keyspace/staging.ts";
import { LOADING } from "../protocol/errors.ts";
import { FunctionRegistry } from "../scripting/function-registry.ts";
import { FileFault } from "./data-error.ts";
import { FileLoader, type Reading } from "./file-loader.ts";
import type { ReadOptions } from "./rdb/reader.ts";
import type { StoredLog } from "./sources.ts";
import type { Steps } from "./steps.ts";

const REPORT_EVERY_MS = 1000;
/** At the start, clients wait for this much rather than get LOADING. So a small server is ready once it listens. */
const PATIENCE_BYTES = 2 * 1024 * 1024;

const WHILE_LOADING: Restriction = {
  error: LOADING,
  refusesWrites: true,
  alsoRefuses: (command) => !command.has("loading"),
};

/** From its making until `end`, clients get LOADING and nothing expires or is evicted. Files load in slices meanwhile. */
export class Loading {
  /** By the data's clock. */
  readonly startedMs: number;
  isRunning = true;
  totalBytes = 0;
  loadedBytes = 0;
  /** Of the RDB data. */
  loadedKeys = 0;
  expiredKeys = 0;
  /** Where in the replication stream the loaded data is, if the files say so. */
  point: HistoryPoint | undefined = undefined;
  /** Whether the data is from a log of ours, and nothing of that has been dropped but what was never synced. */
  isWholeLog = false;
  private holdsClients = false;
  private reportedMs: number;
  private readonly engine: Engine;

  constructor(engine: Engine, occasion?: "start") {
    this.engine = engine;
    this.startedMs = this.reportedMs = engine.platform.dataClock.nowMs();
    this.holdsClients = occasion === "start";
    if (this.holdsClients) engine.pause.begin("all", Infinity);
    else engine.restrictions.set(this, WHILE_LOADING);
    engine.keyspace.expiryPauses++;
    // A waiter would be served from data that is only half there.
    for (const client of engine.clients.byId.values()) if (client.waiter) engine.blocking.timeOut(client, LOADING);
  }

  end(): void {
    this.isRunning = false;
    this.releaseClients();
    this.engine.restrictions.set(this, undefined);
    this.engine.keyspace.expiryPauses--;
  }

  /** Replaces all data and functions, unless it fails. Returns the length of the RDB data. */
  *replaceBySnapshot(path: string, options: ReadOptions): Steps<number> {
    const { engine } = this;
    const loader = new FileLoader(engine, path);
    const staging = new Staging(engine.keyspace);
    this.begin(path, engine.platform.files.stat(path).size);
    try {
      yield* this.follow(loader, loader.readSnapshot(staging.databases, options));
      loader.replaceLibraries();
      loader.informCluster();
      staging.commit();
      loader.informModules();
      this.point = loader.point;
    } finally {
      staging.discard();
    }
    this.conclude(path);
    return loader.snapshot?.offset ?? 0;
  }

  /** Replaces all data and functions. Returns the end of the last file that is to be dropped, if there is one. */
  *replaceByLog({ paths, manifest, bytes }: StoredLog): Steps<FileFault | undefined> {
    const { engine } = this;
    let tail: FileFault | undefined;
    engine.keyspace.flush(engine.keyspace.databases);
    engine.feature(FunctionRegistry).clear();
    engine.modules?.adopt(new Map());
    engine.cluster?.shardLog.restore(undefined);
    this.begin("the append-only log", bytes);
    for (const path of paths) {
      const loader = new FileLoader(engine, path);
      loader.point = this.point;
      try {
        yield* this.follow(loader, loader.readLog(manifest?.partner !== undefined));
      } catch (error) {
        if (!(error instanceof FileFault) || path !== paths.at(-1) || !this.mayDrop(error)) throw error;
        tail = error;
      }
      this.point = loader.point;
    }
    this.isWholeLog = manifest?.partner !== undefined && (tail === undefined || tail.kind === "tear");
    this.conclude("the append-only log");
    return tail;
  }

  private releaseClients(): void {
    if (!this.holdsClients) return;
    this.holdsClients = false;
    this.engine.restrictions.set(this, WHILE_LOADING);
    this.engine.pause.end();
  }

  private mayDrop({ kind, path, offset }: FileFault): boolean {
    const { config, platform } = this.engine;
    if (kind === "tear") return config.values["aof-load-truncated"];
    const isShort = platform.files.stat(path).size - offset <= config.values["aof-load-corrupt-tail-max-size"];
    return kind === "damage" && isShort;
  }

  private begin(what: string, bytes: number): void {
    this.totalBytes = bytes;
    if (bytes > 0) this.engine.log.notice(`Loading ${what}: ${bytes} bytes`);
  }

  private *follow(loader: FileLoader, reading: Reading): Steps {
    const { platform, log, keyspace } = this.engine;
    const before = this.loadedBytes;
    const { changeCount } = keyspace;
    for (const position of reading) {
      this.loadedBytes = before + position;
      if (this.loadedBytes > PATIENCE_BYTES || loader.delay.isOn) this.releaseClients();
      if (platform.dataClock.nowMs() - this.reportedMs >= REPORT_EVERY_MS) {
        this.reportedMs = platform.dataClock.nowMs();
        log.notice(`Loading: ${Math.floor((this.loadedBytes * 100) / this.totalBytes)}% done`);
      }
      // A log's commands count by the changes that they make.
      yield* loader.delay.giveWay((loader.snapshot?.loadedKeys ?? 0) + keyspace.changeCount - changeCount);
    }
    this.loadedKeys += loader.snapshot?.loadedKeys ?? 0;
    this.expiredKeys += loader.snapshot?.expiredKeys ?? 0;
  }

  private conclude(what: string): void {
    const { platform, log, keyspace } = this.engine;
    const seconds = (platform.dataClock.nowMs() - this.startedMs) / 1000;
    log.notice(`DB loaded from ${what}: ${keyspace.keyCount} keys in ${seconds.toFixed(3)} seconds`);
  }
}
