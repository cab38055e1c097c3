import { resolve } from "node:path";
import { Cluster } from "../cluster/cluster.ts";
import { loadDigest } from "../commands/string/digest.ts";
import type { Config } from "../engine/config/config.ts";
import { ConfigError } from "../engine/config/option.ts";
import { Engine } from "../engine/engine.ts";
import type { Log } from "../engine/log.ts";
import type { ShutdownOptions } from "../engine/persistence.ts";
import type { Module } from "../module-api/module.ts";
import { Modules } from "../module-host/modules.ts";
import { BUILT_IN_MODULES } from "../modules/index.ts";
import { DataFiles } from "../persistence/data-files.ts";
import type { Done } from "../platform/files.ts";
import type { Platform } from "../platform/platform.ts";
import { Replication } from "../replication/replication.ts";
import { Sentinel } from "../sentinel/sentinel.ts";
import { FAMILIES, SENTINEL_FAMILIES } from "./families.ts";
import { Listeners } from "./listeners.ts";

export type OpenConsole = { close(): Promise<void> };
/** The console is a layer above, so whoever starts an instance brings it. */
export type ConsoleOpener = (engine: Engine) => Promise<OpenConsole>;

export interface InstanceParts {
  readonly platform: Platform;
  readonly config: Config;
  readonly log: Log;
  /** Whether `dir` is for data. If not, no data is loaded from it or saved to it. */
  readonly keepsFiles: boolean;
  /** Listen on a port that the system chooses, instead of the configured one. */
  readonly usesFreePort?: boolean;
  readonly openConsole?: ConsoleOpener;
  /** Besides the built-in ones and those that the settings name. */
  readonly modules?: readonly Module[];
}

/** A running server: an engine, its files, and the sockets that lead to it. */
export class Instance {
  readonly engine: Engine;
  /** A Sentinel has none. */
  readonly replication: Replication | undefined;
  /** Resolves once the instance has stopped, for whatever reason. */
  readonly stopped: Promise<void>;
  cluster: Cluster | undefined = undefined;
  private readonly files: DataFiles;
  private readonly listeners: Listeners;
  private console: Promise<OpenConsole> | undefined = undefined;
  private beginStop: () => void = () => {};

  private constructor({ platform, config, log, keepsFiles }: InstanceParts) {
    const isSentinel = config.mode === "sentinel";
    // A Sentinel has no data, whatever its file says.
    if (isSentinel) config.update({ appendonly: false, save: [] });
    this.engine = new Engine({
      platform,
      config,
      log,
      families: isSentinel ? SENTINEL_FAMILIES : FAMILIES,
      createPersistence: (engine) => new DataFiles(engine, keepsFiles && !isSentinel),
      requestShutdown: (options, onFailure) => this.requestShutdown(options, onFailure),
    });
    this.files = this.engine.persistence as DataFiles;
    this.replication = isSentinel ? undefined : new Replication(this.engine, this.files);
    this.engine.replication = this.replication;
    this.listeners = new Listeners(this.engine);
    // Stopping follows the request by a microtask, so it never happens inside a command.
    this.stopped = new Promise<void>((begin) => {
      this.beginStop = begin;
    }).then(async () => {
      await new Promise<void>((closed) => this.files.close(closed));
      this.engine.stop();
      await Promise.all([this.listeners.close(), this.console?.then((opened) => opened.close()).catch(() => {})]);
    });
  }

  /** Resolves once it listens. Until `load`, an instance that keeps files runs no command. */
  static async start(parts: InstanceParts): Promise<Instance> {
    await loadDigest();
    const { config, platform } = parts;
    const dir = resolve(config.values.dir);
    if (!platform.files.isFolder(dir)) throw new ConfigError(`"dir": there is no folder ${dir}`);
    config.update({ dir });
    const instance = new Instance(parts);
    try {
      if (config.mode !== "sentinel") new Modules(instance.engine).loadAtStart(BUILT_IN_MODULES, parts.modules ?? []);
      instance.engine.commands.rename(config.renames);
      instance.engine.access.users.loadAtStart();
      if (config.mode === "sentinel") instance.engine.feature(Sentinel);
      await instance.listeners.open(parts.usesFreePort ?? false);
      instance.replication?.inSync.open();
      if (config.shownMode === "cluster") await instance.joinCluster(parts);
      if (config.values["console-port"] !== 0) await instance.openConsole(parts);
    } catch (error) {
      await instance.stop();
      throw error;
    }
    instance.engine.start();
    return instance;
  }

  /** Resolves once the data is loaded, or the instance has stopped. If it cannot be loaded, stops and rejects. */
  async load(): Promise<void> {
    const loaded = new Promise<Error | undefined>((done) => this.files.start(done));
    const error = await Promise.race([loaded, this.stopped]);
    if (!error) return this.engine.isStopped ? undefined : this.cluster?.start();
    await this.stop();
    throw error;
  }

  /** Stops in any case, but then rejects if data was lost because it could not be saved. */
  async stop(): Promise<void> {
    const error = this.shutDown({ force: true });
    await this.stopped;
    if (error !== undefined) throw error;
  }

  private async openConsole({ openConsole }: InstanceParts): Promise<void> {
    if (openConsole === undefined) throw new ConfigError("this kind of server has no console", "console-port");
    if (!this.engine.isStopped) this.console = openConsole(this.engine);
    await this.console;
  }

  private async joinCluster({ keepsFiles, usesFreePort = false }: InstanceParts): Promise<void> {
    const cluster = new Cluster(this.engine, this.replication as Replication, keepsFiles);
    this.cluster = this.engine.cluster = cluster;
    cluster.prepare(await this.listeners.openBus(usesFreePort, (connection) => cluster.accept(connection)));
  }

  private requestShutdown(options: ShutdownOptions, onFailure?: Done): void {
    const proceed: Done = (abortion) => {
      const error = abortion ?? this.shutDown(options);
      if (!this.engine.isStopped) onFailure?.(error);
    };
    if (options.now || this.replication === undefined) proceed();
    else this.replication.shutdownWait.begin(proceed);
  }

  private shutDown(options: ShutdownOptions): Error | undefined {
    const { engine } = this;
    if (engine.isStopped) return undefined;
    const error = this.files.prepareShutdown(options);
    if (error !== undefined) {
      engine.log.warning(
        `Error trying to save the DB, ${options.force ? "exit anyway" : "can't exit"}: ${error.message}`,
      );
      if (!options.force) return error;
    }
    engine.halt();
    this.beginStop();
    return error;
  }
}
