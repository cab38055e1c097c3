import type { Shipment } from "../../engine/cluster.ts";
import { ConfigError } from "../../engine/config/option.ts";
import type { Engine } from "../../engine/engine.ts";
import type { Database } from "../../keyspace/database.ts";
import { NO_EXPIRY } from "../../keyspace/records.ts";
import { addInt64, type Int64 } from "../../memory/int64.ts";
import { Slice } from "../../memory/slice.ts";
import { CommandError } from "../../protocol/errors.ts";
import type { LinkFailure, LinkOwner, LinkReply, LinkWord } from "../../protocol/link.ts";
import type { Budget } from "../../structures/storage.ts";
import type { Sliced } from "../rdb/format.ts";
import { RdbOutput } from "../rdb/output.ts";
import { writePayload } from "../rdb/payload.ts";
import { stringWriter } from "../rdb/value-writer.ts";
import type { LinkCache, Target, TargetLink } from "./link-cache.ts";
import { Parcel } from "./parcel.ts";

export interface MigrationRequest {
  readonly target: Target;
  readonly databaseIndex: Int64;
  readonly timeoutMs: number;
  readonly keys: readonly Slice[];
  readonly isCopy: boolean;
  readonly replaces: boolean;
}

/** A status, or an error. */
export type Outcome = "OK" | "NOKEY" | CommandError;

/** No further key is encoded while so much waits to be sent. */
const MAX_UNSENT_BYTES = 1024 * 1024;
const UNITS_PER_KEY = 32;

const CANNOT_CONNECT = new CommandError("IOERR error or timeout connecting to the client");

function errorOf({ during }: LinkFailure): CommandError {
  return during === "connecting"
    ? CANNOT_CONNECT
    : new CommandError(`IOERR error or timeout ${during} to target instance`);
}

/**
 * One MIGRATE. It sends its keys, and deletes each once the target has accepted exactly what the key holds.
 *
 * A write that does not declare the key can get past the loan: from a script, say, or a blocked move. The key is
 * then sent again as it now is, or removed from the target if it is gone, and this time all writes wait.
 */
export class Migration implements LinkOwner {
  private parcels: Parcel[];
  private connection: TargetLink | undefined = undefined;
  private failure: LinkFailure | undefined = undefined;
  private unanswered = 0;
  private hasHeard = false;
  private movedCount = 0;
  private error: CommandError | undefined = undefined;
  private isHalting = false;
  /** What it waits for, if anything. */
  private condition: (() => boolean) | undefined = undefined;
  private readonly steps = this.run();
  private readonly out: RdbOutput;
  private readonly engine: Engine;
  private readonly db: Database;
  private readonly links: LinkCache;
  private readonly request: MigrationRequest;
  private readonly wake: () => void;
  private readonly shipment: Shipment | undefined;

  /** `wake` is called whenever `hasWork` may have become true. */
  constructor(
    engine: Engine,
    db: Database,
    links: LinkCache,
    request: MigrationRequest,
    wake: () => void,
    shipment?: Shipment,
  ) {
    this.engine = engine;
    this.db = db;
    this.links = links;
    this.request = request;
    this.wake = wake;
    this.shipment = shipment;
    this.out = new RdbOutput(links.pool, engine.config.values.rdbcompression);
    // A key that was named twice would seem to be gone the second time, and be removed from the target.
    this.parcels = [...new Map(request.keys.map((key) => [key.toString(), key])).values()].map(
      (key) => new Parcel(db, key),
    );
    for (const parcel of this.parcels) parcel.pack();
  }

  get hasWork(): boolean {
    return this.condition?.() ?? true;
  }

  names(key: Slice): boolean {
    return this.parcels.some((parcel) => parcel.key.equals(key));
  }

  /** Returns the outcome once there is one. */
  step(budget: Budget): Outcome | undefined {
    this.out.budget = budget;
    try {
      if (!this.steps.next().done) return undefined;
    } catch (error) {
      this.error = this.engine.dispatcher.asCommandError(error, "migrate");
    }
    this.close();
    return this.error ?? (this.movedCount > 0 ? "OK" : "NOKEY");
  }

  /** Keys that are not yet deleted stay. */
  close(): void {
    const { engine } = this;
    this.connection?.link.close();
    this.shipment?.close();
    this.out.truncate(0);
    for (const parcel of this.parcels) parcel.release();
    if (this.isHalting) engine.keyspace.loans.haltCount--;
    this.isHalting = false;
    engine.pause.retry();
  }

  onFailure(failure: LinkFailure): void {
    this.failure = failure;
    this.wake();
  }

  onSent(): void {
    this.wake();
  }

  private *run(): Sliced {
    const { engine, request } = this;
    if (this.shipment !== undefined) yield* this.mark(this.shipment);
    let connection = this.connect();
    let isReady = yield* this.logIn(connection);
    for (;;) {
      if (isReady) yield* this.sendParcels(connection);
      // The target may have closed a link just as it was taken from the cache.
      if (connection.idleSinceMs !== undefined && !this.hasHeard && this.failure?.isTimeout === false) {
        for (const parcel of this.parcels) parcel.pack();
        connection = this.connect();
        isReady = yield* this.logIn(connection);
        continue;
      }
      // Nothing may be deleted while writes are paused, unless this is part of a transaction that is under way.
      yield* this.until(() => engine.pause.mode === undefined || engine.suspension.task !== undefined);
      this.settle();
      if (!isReady || this.failure !== undefined || this.parcels.length === 0) break;
      if (!this.isHalting) engine.keyspace.loans.haltCount++;
      this.isHalting = true;
      for (const parcel of this.parcels) parcel.pack();
    }
    if (this.failure === undefined) {
      this.links.give(request.target, connection);
      this.connection = undefined;
    } else if (this.parcels.length > 0) {
      engine.log.verbose(`MIGRATE failed while ${this.failure.during}: ${this.failure.reason}`);
      this.error ??= errorOf(this.failure);
    }
  }

  /** No copy leaves before whoever may take this server's place knows of it. */
  private *mark(shipment: Shipment): Sliced {
    yield* this.untilAllowed(shipment, shipment.mayMark);
    for (const parcel of this.parcels) parcel.isAtTarget = this.engine.cluster?.transit.isMarked(parcel.key) ?? false;
    shipment.mark(this.parcels.filter(({ hasNews }) => hasNews).map(({ key }) => key));
    yield* this.untilAllowed(shipment, shipment.maySend);
  }

  private *untilAllowed(shipment: Shipment, isAllowed: () => boolean): Sliced {
    yield* this.until(() => isAllowed() || shipment.refusal() !== undefined);
    const refusal = shipment.refusal();
    if (refusal !== undefined) throw refusal;
  }

  private connect(): TargetLink {
    const { target, timeoutMs } = this.request;
    this.failure = undefined;
    this.unanswered = 0;
    try {
      this.connection = this.links.take(target, timeoutMs, this);
      return this.connection;
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
      this.engine.log.warning(`MIGRATE cannot use TLS: ${error.message}`);
      throw CANNOT_CONNECT;
    }
  }

  /** Returns whether keys may follow. They are not sent ahead, or a refused SELECT would leave them in another database. */
  private *logIn(connection: TargetLink): Sliced<boolean> {
    const { target, databaseIndex } = this.request;
    if (target.credentials.length > 0) this.ask(connection, ["AUTH", ...target.credentials], () => {});
    if (connection.databaseIndex !== databaseIndex) {
      this.ask(connection, ["SELECT", databaseIndex], (isAccepted) => {
        if (isAccepted) connection.databaseIndex = databaseIndex;
      });
    }
    yield* this.untilAnswered();
    return this.failure === undefined && this.error === undefined;
  }

  private *sendParcels(connection: TargetLink): Sliced {
    const { out, shipment } = this;
    const stamp = shipment === undefined ? [] : ["STAMP", shipment.nextStamp()];
    for (const parcel of this.parcels) {
      yield* this.until(() => connection.link.unsentBytes < MAX_UNSENT_BYTES || this.failure !== undefined);
      if (!parcel.hasNews) continue;
      const steps = writePayload(out, parcel.value ?? stringWriter(new Slice()));
      while (!parcel.isRecalled && this.failure === undefined && !steps.next().done) yield;
      if (this.failure !== undefined) return;
      if (parcel.isRecalled) {
        out.truncate(0);
        continue;
      }
      this.ask(connection, [...this.commandFor(parcel), ...stamp], (isAccepted) => {
        parcel.outcome = isAccepted ? "accepted" : "refused";
        parcel.isAtTarget ||= isAccepted;
      });
      if (out.isDue(UNITS_PER_KEY)) yield;
    }
    yield* this.untilAnswered();
  }

  /** A key that is gone is removed by a value that has long expired, which needs no other right than RESTORE does. */
  private commandFor({ key, value, expiry, isAtTarget }: Parcel): LinkWord[] {
    const { config, keyspace } = this.engine;
    const name = config.values["cluster-enabled"] ? "RESTORE-ASKING" : "RESTORE";
    if (value === undefined) return [name, key, 1, this.out, "REPLACE", "ABSTTL"];
    const ttl = expiry === NO_EXPIRY ? 0 : expiry > keyspace.nowMs ? (addInt64(expiry, -keyspace.nowMs) as Int64) : 1;
    return [name, key, ttl, this.out, ...(this.request.replaces || isAtTarget ? ["REPLACE"] : [])];
  }

  /** Deletes the keys that have moved, and keeps the parcels that have to go again. */
  private settle(): void {
    const { db, engine, request, shipment } = this;
    // The server may have stopped taking writes meanwhile. A transaction that is under way is finished all the same.
    const isFree = request.isCopy || engine.suspension.task !== undefined;
    const refusal = shipment?.refusal() ?? (isFree ? undefined : engine.restrictions.refusalOfWrites());
    const deletes = !request.isCopy && refusal === undefined;
    this.error ??= refusal;
    const deleted: Slice[] = [];
    const settled: Slice[] = [];
    if (shipment !== undefined) engine.effects.beginUnit();
    this.parcels = this.parcels.filter((parcel) => {
      if (parcel.outcome === "none" && parcel.hasNews) return true;
      if (parcel.outcome === "accepted" && parcel.value !== undefined) {
        if (deletes && !parcel.isCurrent) return true;
        if (deletes && db.delete(parcel.key)) deleted.push(parcel.key);
        this.movedCount++;
      }
      if (parcel.outcome === "accepted" && deletes) settled.push(parcel.key);
      parcel.release();
      return false;
    });
    if (deleted.length > 0) engine.effects.addAll(db.index, ["DEL", ...deleted]);
    shipment?.unmark(settled);
    if (shipment !== undefined) engine.effects.endUnit();
  }

  private ask({ link }: TargetLink, words: LinkWord[], onAnswer: (isAccepted: boolean) => void): void {
    this.unanswered++;
    link.send(words, (reply: LinkReply) => {
      this.unanswered--;
      this.hasHeard = true;
      // Only OK counts: a key is deleted on this word.
      const reason = reply instanceof CommandError ? reply.message : "an answer other than OK";
      if (reply !== "OK") this.error ??= new CommandError(`ERR Target instance replied with error: ${reason}`);
      onAnswer(reply === "OK");
      this.wake();
    });
  }

  private untilAnswered(): Sliced {
    return this.until(() => this.unanswered === 0 || this.failure !== undefined);
  }

  private *until(condition: () => boolean): Sliced {
    this.condition = condition;
    while (!condition()) yield;
    this.condition = undefined;
  }
}
