import { Compactor } from "../keyspace/compactor.ts";
import { ExpirySweep } from "../keyspace/expiry-sweep.ts";
import { Keyspace, KeyspaceStats } from "../keyspace/keyspace.ts";
import { RegionPool } from "../memory/region-pool.ts";
import type { Done } from "../platform/files.ts";
import { type Platform, randomId } from "../platform/platform.ts";
import { createStorage } from "../structures/storage.ts";
import { AccessControl } from "./acl/access-control.ts";
import { Blocking } from "./blocking.ts";
import { Clients } from "./clients.ts";
import type { ClusterHooks } from "./cluster.ts";
import { type CommandFamily, CommandStats } from "./command.ts";
import { CommandTable } from "./command-table.ts";
import { CommitGate } from "./commit/commit-gate.ts";
import type { Config } from "./config/config.ts";
import { DELETION_OPTIONS } from "./config/freeing-options.ts";
import { LatencyMonitor } from "./diagnostics/latency-monitor.ts";
import { Monitors } from "./diagnostics/monitors.ts";
import { Rates } from "./diagnostics/rates.ts";
import { SlowLog } from "./diagnostics/slow-log.ts";
import { Timing } from "./diagnostics/timing.ts";
import { Dispatcher } from "./dispatcher.ts";
import { EffectLog } from "./effect-log.ts";
import type { Log } from "./log.ts";
import { MemoryGuard } from "./memory-guard.ts";
import type { ModuleHooks } from "./modules.ts";
import { Notifications } from "./notifications.ts";
import { Pause } from "./pause.ts";
import type { Persistence, ShutdownOptions } from "./persistence.ts";
import { Pipeline } from "./pipeline.ts";
import { PubSub } from "./pubsub.ts";
import type { ReplicationHooks } from "./replication.ts";
import { Restrictions } from "./restrictions.ts";
import type { Routing } from "./routing.ts";
import { Scheduler } from "./scheduler.ts";
import { Stats } from "./stats.ts";
import { Suspension } from "./suspension.ts";
import { Tracking } from "./tracking.ts";
import { Transactions } from "./transactions.ts";

export interface EngineParts {
  readonly platform: Platform;
  readonly config: Config;
  readonly log: Log;
  readonly families: readonly CommandFamily[];
  createPersistence(engine: Engine): Persistence;
  /** Asks whoever built the engine to stop it. `onFailure` hears, at once or later, if it goes on after all. */
  requestShutdown(options: ShutdownOptions, onFailure?: Done): void;
}

/** State that an instance needs only once some command uses it. */
export type Feature<T> = new (engine: Engine) => T;

/** One instance without its listeners: the data, the commands and the clients. */
export class Engine {
  readonly platform: Platform;
  readonly config: Config;
  readonly log: Log;
  readonly requestShutdown: EngineParts["requestShutdown"];
  /** Tells this run of the instance from any other. */
  readonly runId: string;
  /** By `platform.clock`. */
  readonly startedMs: number;
  readonly pool = new RegionPool();
  readonly scheduler = new Scheduler(this);
  readonly dispatcher = new Dispatcher(this);
  readonly pipeline = new Pipeline(this);
  readonly effects = new EffectLog(this.pool, () => this.scheduler.requestTurn());
  readonly gate = new CommitGate(this);
  readonly restrictions = new Restrictions();
  readonly commands: CommandTable;
  readonly keyspace: Keyspace;
  readonly expirySweep: ExpirySweep;
  readonly compactor: Compactor;
  readonly memory: MemoryGuard;
  readonly clients: Clients;
  readonly blocking: Blocking;
  readonly transactions: Transactions;
  readonly pubsub: PubSub;
  readonly tracking: Tracking;
  readonly pause: Pause;
  readonly access: AccessControl;
  readonly timing: Timing;
  readonly monitors: Monitors;
  readonly persistence: Persistence;
  readonly suspension = new Suspension(this);
  readonly rates = new Rates(this);
  readonly slowLog = new SlowLog();
  readonly latency = new LatencyMonitor(this);
  /** Undefined in an instance that can be neither a primary nor a replica. */
  replication: ReplicationHooks | undefined = undefined;
  /** Undefined unless `cluster-enabled` is on. */
  cluster: ClusterHooks | undefined = undefined;
  /** Undefined outside a cluster. */
  routing: Routing | undefined = undefined;
  /** Undefined in a Sentinel. */
  modules: ModuleHooks | undefined = undefined;
  stats = new Stats();
  isStopped = false;
  private readonly stopListeners: (() => void)[] = [];
  private readonly features = new Map<Feature<unknown>, unknown>();

  constructor({ platform, config, log, families, createPersistence, requestShutdown }: EngineParts) {
    this.platform = platform;
    this.config = config;
    this.log = log;
    this.requestShutdown = requestShutdown;
    this.runId = randomId(platform);
    this.startedMs = platform.clock.nowMs();
    this.commands = new CommandTable(families);
    const isCluster = config.values["cluster-enabled"];
    // Some clients ask for this setting to learn whether they may SELECT.
    if (isCluster) config.update({ databases: 1 });
    this.keyspace = new Keyspace(createStorage(platform.randomBytes), this.effects, config.values.databases, isCluster);
    for (const [cause, option] of Object.entries(DELETION_OPTIONS))
      config.watch(option, (isLazy) => Reflect.set(this.keyspace.deletions, cause, isLazy ? "UNLINK" : "DEL"));
    this.expirySweep = new ExpirySweep(this.keyspace);
    this.compactor = new Compactor(this.keyspace);
    this.clients = new Clients(this);
    this.memory = new MemoryGuard(this);
    this.timing = new Timing(this);
    this.blocking = new Blocking(this);
    this.transactions = new Transactions(this);
    this.pubsub = new PubSub(this);
    this.tracking = new Tracking(this);
    this.monitors = new Monitors(this);
    this.pause = new Pause(this);
    this.access = new AccessControl(this);
    this.feature(Notifications);
    this.updateTime();
    this.persistence = createPersistence(this);

    for (const job of [this.expirySweep, this.keyspace.reclaimer, this.memory, this.compactor])
      this.scheduler.addJob(job);
    this.scheduler.onTick(() => {
      this.memory.tick();
      this.expirySweep.tick();
    });
  }

  /** This instance's one object of a class, made on first use. */
  feature<T>(type: Feature<T>): T {
    let feature = this.features.get(type) as T | undefined;
    if (feature === undefined) {
      feature = new type(this);
      this.features.set(type, feature);
    }
    return feature;
  }

  /** Moves the data's time up to the present. Not to be called while a command runs. */
  updateTime(): void {
    const { dataClock } = this.platform;
    if (this.suspension.task === undefined) this.keyspace.setTime(dataClock.nowMs(), dataClock.isStill);
  }

  resetStats(): void {
    this.stats = new Stats();
    this.keyspace.stats = new KeyspaceStats();
    this.keyspace.reclaimer.freedCount = 0;
    this.memory.peakBytes = 0;
    this.access.resetCounters();
    this.rates.reset();
    for (const command of this.commands.all()) command.stats = new CommandStats();
  }

  start(): void {
    this.scheduler.start();
  }

  onStop(listener: () => void): void {
    this.stopListeners.push(listener);
  }

  /** Runs no further command. Replies to earlier ones still go out, until `stop`. */
  halt(): void {
    this.isStopped = true;
    // What has been saved must be the last that replicas hear of.
    this.keyspace.expiryPauses++;
    for (const { io } of this.clients.byId.values()) io.hold();
  }

  stop(): void {
    for (const listener of this.stopListeners) listener();
    this.scheduler.stop();
    this.pause.end();
    this.scheduler.flushEffects();
    this.clients.closeAll();
  }
}
