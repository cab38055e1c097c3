import type { Client } from "../../engine/client.ts";
import type { Engine } from "../../engine/engine.ts";
import type { Restriction } from "../../engine/restrictions.ts";
import { Conditions } from "../../persistence/steps.ts";
import { randomId } from "../../platform/platform.ts";
import { CommandError } from "../../protocol/errors.ts";
import type { History } from "../history.ts";
import { FullSync } from "./full-sync.ts";
import { Recorder } from "./recorder.ts";
import { Offer, Replica } from "./replica.ts";
import { Spooler } from "./spooler.ts";

const KEEP_ALIVE_MS = 1000;

const TOO_FEW: Restriction = {
  error: new CommandError("NOREPLICAS Not enough good replicas to write."),
  refusesWrites: true,
};

/** What a replica has, by its PSYNC. */
export interface Position {
  readonly id: string;
  readonly offset: number;
}

/** The replicas of this instance, which is their primary or relays its own primary's stream. */
export class Replicas {
  /** In the order in which they came. */
  readonly byClient = new Map<Client, Replica>();
  readonly recorder: Recorder;
  /** Reviewed whenever a replica acknowledges, comes or goes, and in each tick. */
  readonly conditions = new Conditions();
  onDetach: (replica: Replica) => void = () => {};
  private readonly offers = new WeakMap<Client, Offer>();
  private isRefusingWrites = false;
  /** All by `platform.clock`. */
  private pingedMs = 0;
  private keptAliveMs = 0;
  private accompaniedMs = 0;
  private readonly spooler: Spooler;
  private readonly engine: Engine;
  private readonly history: History;

  constructor(engine: Engine, history: History, hasFolder: boolean) {
    this.engine = engine;
    this.history = history;
    this.recorder = new Recorder(engine, history);
    this.spooler = new Spooler(engine, hasFolder);
    engine.clients.onDetach((client) => this.detach(client));
    for (const name of ["replicaof", "min-replicas-to-write", "min-replicas-max-lag"] as const)
      engine.config.watch(name, () => this.restrict());
  }

  get all(): Replica[] {
    return [...this.byClient.values()];
  }

  get syncs(): FullSync[] {
    return [...new Set(this.all.flatMap(({ sync }) => sync ?? []))];
  }

  /** How many count towards `min-replicas-to-write`. Undefined if that is off. */
  get goodCount(): number | undefined {
    const { "min-replicas-to-write": wanted, "min-replicas-max-lag": maxLag } = this.engine.config.values;
    if (wanted === 0 || maxLag === 0) return undefined;
    return this.all.filter((replica) => replica.acknowledgedOffset >= 0 && replica.lagSeconds <= maxLag).length;
  }

  /** How many have applied the effect log up to this offset, or have it on disk. */
  countWith(effectOffset: number, what: "acknowledgedOffset" | "durableOffset"): number {
    return this.all.filter((each) => each[what] >= 0 && this.recorder.effectsAt(each[what]) >= effectOffset).length;
  }

  /** Calls back, outside any command, once something holds of a stream that has all of the writes so far. */
  whenSettled(isMet: () => boolean, done: () => void): void {
    const { platform, scheduler, suspension, isStopped } = this.engine;
    if (isStopped) return;
    this.conditions.until(() => suspension.task === undefined && isMet())(() =>
      platform.afterPendingIo(() => {
        scheduler.flushEffects();
        if (suspension.task === undefined && isMet()) done();
        else this.whenSettled(isMet, done);
      }),
    );
  }

  offerOf(client: Client): Offer {
    const offer = this.offers.get(client) ?? new Offer();
    this.offers.set(client, offer);
    return offer;
  }

  /** Makes the history go on with this instance's writes. */
  record(): void {
    this.accompaniedMs = this.engine.platform.clock.nowMs();
    this.recorder.start();
  }

  /** A primary keeps none until somebody needs it. */
  ensureHistory(): void {
    if (this.history.backlog !== undefined) return;
    this.history.begin();
    this.record();
  }

  /** For PSYNC and, without a position, SYNC. */
  attach(client: Client, position: Position | undefined): Replica {
    const { engine, history } = this;
    const { stats, log, config } = engine;
    const replica = new Replica(engine, history, client, { ...this.offerOf(client) }, position !== undefined);
    const isResuming = position !== undefined && position.id !== "?" && replica.offer.wantsStream;
    const gap = isResuming ? history.gapTo(position.id, position.offset) : "it has asked for one";
    if (replica.offer.wantsStream) this.ensureHistory();
    history.isIdShared = true;
    if (this.byClient.size === 0) this.pingedMs = engine.platform.clock.nowMs();
    if (config.values["repl-disable-tcp-nodelay"]) client.connection.allowDelay?.();
    client.peer = replica;
    this.byClient.set(client, replica);
    if (isResuming && gap === undefined) {
      stats.partialSyncs++;
      replica.continueFrom(position.offset);
      log.notice(`Replica ${replica.name} goes on by partial resync, with ${replica.owedBytes} bytes of the backlog`);
    } else {
      if (isResuming) stats.refusedPartialSyncs++;
      stats.fullSyncs++;
      log.notice(`Replica ${replica.name} gets a full sync: ${gap}`);
      this.sendSnapshot(replica);
    }
    this.review();
    return replica;
  }

  acknowledge(client: Client, offset: number, durableOffset: number): void {
    const replica = this.byClient.get(client);
    replica?.acknowledge(offset, durableOffset);
    // Replies may be waiting for it.
    if (replica?.offer.nodeId !== undefined) this.engine.scheduler.requestTurn();
    this.review();
  }

  /** They reconnect by themselves, and so learn of a new ID or new data. */
  dropAll(): void {
    for (const { io } of this.byClient.keys()) io.close();
  }

  endTurn(): void {
    if (this.history.backlog === undefined) return;
    this.recorder.endTurn();
    this.trim();
    for (const replica of this.byClient.values()) if (replica.owedBytes > 0) replica.wake();
  }

  tick(): void {
    const { config, platform } = this.engine;
    const nowMs = platform.clock.nowMs();
    this.history.pool.trim();
    this.trim();
    this.review();
    if (this.byClient.size === 0) return this.expireBacklog(nowMs);
    this.accompaniedMs = nowMs;
    // A replica that is to take over waits for an offset, which must stand still.
    const mayPing = config.values.replicaof === undefined && !this.engine.pause.isHeld;
    if (mayPing && nowMs >= this.pingedMs + config.values["repl-ping-replica-period"] * 1000) {
      this.pingedMs = nowMs;
      this.recorder.ping();
    }
    for (const sync of this.syncs) this.advance(sync);
    if (nowMs < this.keptAliveMs + KEEP_ALIVE_MS) return;
    this.keptAliveMs = nowMs;
    for (const replica of this.all) {
      const silentMs = nowMs - Math.max(replica.client.lastActiveMs, replica.movedMs);
      const isExpected = replica.state === "send_bulk" || (replica.state === "online" && replica.speaksPsync);
      if (isExpected && silentMs > config.values["repl-timeout"] * 1000) replica.drop("it has timed out");
      else replica.keepAlive();
    }
  }

  private sendSnapshot(replica: Replica): void {
    const { engine, history, spooler } = this;
    const { contents, takesEndMark } = replica.offer;
    const shared = contents === "everything" ? this.syncs.find(({ hasBegun }) => !hasBegun) : undefined;
    const sync = shared ?? new FullSync(engine, history, spooler);
    if (takesEndMark && engine.config.values["repl-diskless-sync"]) replica.endMark = randomId(engine.platform);
    replica.sync = sync;
    sync.recipients.add(replica);
    if (contents === "everything") this.advance(sync);
    else sync.writeKeyless(contents === "functions");
  }

  private advance(sync: FullSync): void {
    const { config, platform } = this.engine;
    const { "repl-diskless-sync-delay": delaySeconds, "repl-diskless-sync-max-replicas": enough } = config.values;
    if (sync.hasBegun) return sync.review();
    const recipients = [...sync.recipients];
    const waitsForMore = recipients.every(({ endMark }) => endMark) && recipients.length < (enough || Infinity);
    if (!waitsForMore || platform.clock.nowMs() >= sync.createdMs + delaySeconds * 1000) sync.request();
  }

  /** Keeps what replicas are owed and the backlog's own share, and no more of that in memory than is allowed. */
  private trim(): void {
    const { spooler, history, engine } = this;
    const { backlog } = history;
    if (backlog === undefined) return;
    let neededBytes = engine.config.values["repl-backlog-size"];
    for (const replica of this.byClient.values()) {
      const { owedBytes } = replica;
      if (owedBytes <= neededBytes) continue;
      if (owedBytes <= spooler.maxOwedBytes) {
        neededBytes = owedBytes;
      } else {
        engine.stats.outputBufferDisconnections++;
        const limit = spooler.hasDisk ? "repl-spool-max-size" : "client-output-buffer-limit";
        replica.drop(`it is ${owedBytes} bytes behind, which is past ${limit}`);
      }
    }
    backlog.release(history.offset - neededBytes);
    spooler.spill(backlog, spooler.memoryBytes);
  }

  private expireBacklog(nowMs: number): void {
    const { config, log, effects } = this.engine;
    // While replies wait for replicas, writes must be logged even if none is there.
    const seconds = effects.logsIdleWrites ? 0 : config.values["repl-backlog-ttl"];
    if (!this.recorder.isOn || seconds === 0 || nowMs <= this.accompaniedMs + seconds * 1000) return;
    this.recorder.stop();
    this.history.forget();
    log.notice(`The replication backlog has been freed, after ${seconds} seconds without replicas`);
  }

  private detach(client: Client): void {
    const replica = this.byClient.get(client);
    if (replica === undefined) return;
    this.byClient.delete(client);
    replica.sync?.remove(replica);
    this.onDetach(replica);
    if (replica.offer.wantsStream) this.engine.log.notice(`Connection with replica ${replica.name} lost`);
    this.review();
  }

  private review(): void {
    this.restrict();
    this.conditions.review();
  }

  private restrict(): void {
    const { config, restrictions } = this.engine;
    const refusesWrites =
      config.values.replicaof === undefined && (this.goodCount ?? Infinity) < config.values["min-replicas-to-write"];
    if (refusesWrites !== this.isRefusingWrites) restrictions.set(this, refusesWrites ? TOO_FEW : undefined);
    this.isRefusingWrites = refusesWrites;
  }
}
