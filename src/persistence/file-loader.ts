import { SHARD_FIELD } from "../engine/cluster.ts";
import type { Engine } from "../engine/engine.ts";
import type { HistoryPoint } from "../engine/replication.ts";
import type { Database } from "../keyspace/database.ts";
import { OutOfMemoryError } from "../memory/pages.ts";
import { CommandError } from "../protocol/errors.ts";
import { FunctionRegistry } from "../scripting/function-registry.ts";
import { Budget } from "../structures/storage.ts";
import { LogReader } from "./aof/log-reader.ts";
import { DataError, FileFault } from "./data-error.ts";
import { FileWindow } from "./file-window.ts";
import { KeyDelay } from "./key-delay.ts";
import { MAGIC } from "./rdb/format.ts";
import { pointOf } from "./rdb/history-fields.ts";
import { RdbError, RdbReader, type ReadOptions } from "./rdb/reader.ts";

const SLICE_UNITS = 32_768;

/** Yields the position in the file after each slice of work. */
export type Reading = Generator<number, void, void>;

/** Loads one file. What is wrong with it is thrown as a `FileFault`, and what came before that stays loaded. */
export class FileLoader {
  /** The reader of the file's RDB data, once it has begun. */
  snapshot: RdbReader | undefined = undefined;
  /** Where in the replication stream the data is. For a file that only adds to the data, set it first. */
  point: HistoryPoint | undefined = undefined;
  readonly delay: KeyDelay;
  private readonly engine: Engine;
  private readonly path: string;

  constructor(engine: Engine, path: string) {
    this.engine = engine;
    this.path = path;
    this.delay = new KeyDelay(engine, "key-load-delay");
  }

  /** Leaves the file's function libraries to the caller. */
  readSnapshot(databases: readonly Database[], options: ReadOptions): Reading {
    return this.through((window) => this.readRdb(window, databases, options));
  }

  /** A log's file has RDB data, or commands, or the first and then the second. */
  readLog(expectsBatches: boolean): Reading {
    return this.through((window) => this.readRdbAndCommands(window, expectsBatches));
  }

  informCluster(): void {
    try {
      this.engine.cluster?.shardLog.restore(this.snapshot?.aux.get(SHARD_FIELD));
    } catch (error) {
      throw error instanceof CommandError ? new FileFault(this.path, 0, error.message, "snapshot") : error;
    }
  }

  /** Replaces the server's function libraries by those of the RDB data, unless it fails. */
  replaceLibraries(): void {
    try {
      this.engine.feature(FunctionRegistry).restore(this.snapshot?.libraries ?? [], "FLUSH");
    } catch (error) {
      if (!(error instanceof CommandError)) throw error;
      throw new FileFault(this.path, 0, `a function library does not load: ${error.message}`, "snapshot");
    }
  }

  /** To be called once the keys of the RDB data are the server's. */
  informModules(): void {
    this.engine.modules?.adopt(this.snapshot?.moduleData ?? new Map());
  }

  private *through(read: (window: FileWindow) => Reading): Reading {
    const window = new FileWindow(this.engine.platform.files, this.path);
    try {
      for (const position of read(window)) {
        if (this.engine.memory.headroomBytes < 0) throw new OutOfMemoryError();
        yield position;
      }
    } catch (error) {
      throw error instanceof OutOfMemoryError ? new DataError(`${this.path} does not fit in memory`) : error;
    } finally {
      window.close();
    }
  }

  private *readRdbAndCommands(window: FileWindow, expectsBatches: boolean): Reading {
    if (window.at(0, MAGIC.length).equalsText(MAGIC)) {
      yield* this.readRdb(window, this.engine.keyspace.databases, { keepsExpired: true });
      this.replaceLibraries();
      this.informModules();
      this.informCluster();
    }
    const start = this.snapshot?.offset ?? 0;
    if (start === window.size) return;
    const reader = new LogReader(this.engine, window, start, expectsBatches);
    reader.point = this.point;
    try {
      while (!reader.advance()) yield reader.position;
      // The last slice is owed its delay too.
      if (this.delay.isOn) yield reader.position;
    } finally {
      this.point = reader.point;
    }
  }

  private *readRdb(window: FileWindow, databases: readonly Database[], options: ReadOptions): Reading {
    const reader = new RdbReader(databases, this.engine.config.values, options);
    this.snapshot = reader;
    try {
      let pushed = 0;
      for (;;) {
        const state = reader.step(this.delay.limit(new Budget(SLICE_UNITS)));
        if (state === "done") break;
        if (state === "starved") {
          const { region, start, end } = window.at(pushed);
          if (start === end) reader.end();
          else reader.push(region, start, end);
          pushed += end - start;
        }
        yield reader.offset;
      }
      this.point = pointOf(reader.aux);
    } catch (error) {
      throw error instanceof RdbError ? new FileFault(this.path, error.offset, error.message, "snapshot") : error;
    } finally {
      reader.abort();
    }
  }
}
