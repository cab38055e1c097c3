import type { Arguments } from "../engine/arguments.ts";
import type { Client } from "../engine/client.ts";
import type { Engine } from "../engine/engine.ts";
import { type HistoryPoint, MASTER_DOWN, type ReplicationHooks } from "../engine/replication.ts";
import type { Restriction } from "../engine/restrictions.ts";
import type { DataFiles } from "../persistence/data-files.ts";
import type { Address } from "../platform/network.ts";
import { CommandError, READ_ONLY } from "../protocol/errors.ts";
import { Failover } from "./failover.ts";
import { History } from "./history.ts";
import { InSync } from "./in-sync/in-sync.ts";
import { Sentinels } from "./in-sync/sentinels.ts";
import { Replicas } from "./primary/replicas.ts";
import { ShutdownWait } from "./primary/shutdown-wait.ts";
import { LocalWrites } from "./replica/local-writes.ts";
import { type Handover, PrimaryLink } from "./replica/primary-link.ts";
import { LinkError } from "./replica/wire.ts";
import { INFO_PARTS } from "./status.ts";

const WHILE_REPLICA: Restriction = {
  error: READ_ONLY,
  refusesWrites: true,
};
const STALE: Restriction = {
  error: MASTER_DOWN,
  refusesWrites: true,
  alsoRefuses: (command) => !command.has("stale"),
};
const ROLE_CHANGED = new CommandError(
  "UNBLOCKED force unblock from blocking operation, instance state changed (master -> replica?)",
);

/**
 * An instance's part in replication. `follow` and `promote` are the only ways in which its role changes, and the
 * `replicaof` setting always says which it has. Either may be called inside a command, but not while data is loaded.
 */
export class Replication implements ReplicationHooks {
  readonly engine: Engine;
  readonly files: DataFiles;
  readonly history: History;
  readonly replicas: Replicas;
  readonly localWrites: LocalWrites;
  readonly inSync: InSync;
  readonly failover: Failover;
  readonly shutdownWait: ShutdownWait;
  /** A replica has one, except while its data is loaded from its files. */
  link: PrimaryLink | undefined = undefined;
  refusesStaleData = false;
  /** False while the data is loaded from its files. */
  isStarted = false;
  private readonly sentinels: Sentinels;
  private readonly listeners: (() => void)[] = [];

  constructor(engine: Engine, files: DataFiles) {
    const { scheduler, config, clients } = engine;
    this.engine = engine;
    this.files = files;
    this.history = new History(engine.platform);
    this.replicas = new Replicas(engine, this.history, files.hasFolder);
    this.localWrites = new LocalWrites(engine, this.history);
    this.inSync = new InSync(this);
    this.sentinels = new Sentinels(engine, this.inSync);
    this.failover = new Failover(engine, this.replicas, this);
    this.shutdownWait = new ShutdownWait(engine, this.replicas);
    scheduler.afterEffects(() => this.endTurn());
    scheduler.onTick(() => this.tick());
    for (const name of ["replicaof", "replica-read-only", "replica-serve-stale-data"] as const)
      config.watch(name, () => this.applyRole());
    clients.onDetach((client) => {
      const wire = this.link?.wire;
      if (client === wire?.client) wire.fail(new LinkError("the connection was closed"));
    });
    engine.onStop(() => this.link?.close());
  }

  /** Undefined for a primary. */
  get primary(): Address | undefined {
    return this.engine.config.values.replicaof;
  }

  get isLinkUp(): boolean {
    return this.link?.state === "connected";
  }

  /** How long ago the primary was last heard from on a link that was up. Infinity if it never was. */
  get dataAgeMs(): number {
    const { link } = this;
    const heardMs = this.isLinkUp ? link?.wire?.client.lastActiveMs : link?.downMs;
    return this.engine.platform.clock.nowMs() - (heardMs ?? -Infinity);
  }

  get point(): HistoryPoint | undefined {
    return this.history.point;
  }

  /** The listener is called, outside any command, after the role has changed or the link has gone up or down. */
  onChange(listener: () => void): void {
    this.listeners.push(listener);
  }

  /** Becomes a replica of this primary. The data stays as it is until that has sent its own. */
  follow(address: Address, handover?: Handover): void {
    const { clients, blocking } = this.engine;
    this.link?.close();
    this.link = new PrimaryLink(this, address, handover);
    // What they wait for will not happen here, or is not theirs to take any more.
    for (const client of clients.byId.values()) {
      if (client.waiter === undefined) continue;
      blocking.timeOut(client, ROLE_CHANGED);
      client.io.closeAfterReply();
    }
    this.setRole(address);
  }

  /** Becomes a primary, whose history goes on from the one that it has followed. */
  promote(): void {
    const { history, replicas, engine } = this;
    if (this.primary === undefined) return;
    this.link?.close();
    this.link = undefined;
    replicas.dropAll();
    // A transaction that has already written cannot be recorded from its middle.
    if (replicas.recorder.isOn || (history.point !== undefined && !engine.effects.hasOpenUnit)) this.branch();
    else history.forget();
    this.setRole(undefined);
  }

  start(point: HistoryPoint | undefined): void {
    const { primary } = this;
    if (this.engine.isStopped) return;
    this.isStarted = true;
    if (point !== undefined) this.history.begin(point);
    this.link?.close();
    if (primary !== undefined) this.link = new PrimaryLink(this, primary);
    // Replicas may have been sent more than was kept, so the same offsets must never stand for other writes.
    else if (point !== undefined) this.branch();
    this.inSync.start(point);
  }

  stop(): void {
    this.isStarted = false;
    this.failover.abort("the data is being loaded again");
    this.inSync.stop();
    this.link?.close();
    this.link = undefined;
    this.replicas.dropAll();
    this.replicas.recorder.stop();
    this.history.forget();
    this.onLinkChange();
  }

  broadcast(args: Arguments): void {
    this.replicas.recorder.addAside(args);
  }

  hearSentinel(client: Client, message: string): boolean {
    return this.engine.cluster === undefined && this.sentinels.hear(client, message);
  }

  changeId(): void {
    this.history.changeId();
  }

  abortShutdown(): boolean {
    return this.shutdownWait.abort();
  }

  info(section: keyof typeof INFO_PARTS): Record<string, string | number> {
    return INFO_PARTS[section](this);
  }

  readonly onLinkChange = (): void => {
    this.applyRole();
    for (const listener of this.listeners) this.engine.platform.afterPendingIo(listener);
  };

  private branch(): void {
    this.history.deviation = undefined;
    this.history.branch();
    this.replicas.record();
  }

  private setRole(primary: Address | undefined): void {
    this.engine.config.update({ replicaof: primary });
    this.inSync.onRoleChange();
    this.engine.scheduler.requestTurn();
    this.onLinkChange();
  }

  private applyRole(): void {
    const { config, keyspace, restrictions } = this.engine;
    const isReplica = this.primary !== undefined;
    keyspace.isReplica = isReplica;
    this.localWrites.setWatching(isReplica);
    this.refusesStaleData = isReplica && !this.isLinkUp && !config.values["replica-serve-stale-data"];
    restrictions.set(WHILE_REPLICA, isReplica && config.values["replica-read-only"] ? WHILE_REPLICA : undefined);
    restrictions.set(STALE, this.refusesStaleData ? STALE : undefined);
  }

  private endTurn(): void {
    const { replicas, link } = this;
    replicas.endTurn();
    if (link === undefined) return;
    // Only now, since the transaction that made it a replica may have gone on writing.
    if (!this.engine.effects.hasOpenUnit) replicas.recorder.stop();
    link.endTurn();
  }

  private tick(): void {
    if (this.engine.isStopped) return;
    this.replicas.tick();
    if (this.link === undefined) return;
    this.link.tick();
    this.localWrites.tick();
  }
}
