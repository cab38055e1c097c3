import { NO_SLOT } from "../keyspace/slots.ts";
import type { Connection } from "../platform/network.ts";
import type { FrameLimits } from "../protocol/request-parser.ts";
import { RespWriter } from "../protocol/resp-writer.ts";
import { Identity } from "./acl/identity.ts";
import type { Waiter } from "./blocking.ts";
import { Call } from "./call.ts";
import { ClientIo } from "./client-io.ts";
import type { Command } from "./command.ts";
import type { Engine } from "./engine.ts";
import type { Subscriptions } from "./pubsub.ts";
import type { Peer } from "./replication.ts";
import type { ClientTracking } from "./tracking.ts";
import type { Transaction, WatchedKey } from "./transactions.ts";

/** How Redis's Sentinels and ours name their connections. */
const SENTINEL_NAME = /^sentinel-[\w-]{8}-(cmd|pubsub)$/;

/** Who is on a connection, and what their commands have set up. */
export class Client {
  readonly id: number;
  readonly connection: Connection;
  readonly io: ClientIo;
  readonly call: Call;
  readonly identity = new Identity();
  /** Both by `platform.clock`. */
  readonly createdMs: number;
  lastActiveMs: number;
  lastCommand: Command | undefined = undefined;
  frameLimits: FrameLimits;
  name = "";
  libraryName = "";
  libraryVersion = "";
  replyMode: "on" | "off" | "skip" = "on";
  isMonitor = false;
  isNoEvict = false;
  isNoTouch = false;
  /** In a cluster: after ASKING, after READONLY, and the slot of its last command's keys. */
  isAsking = false;
  readsFromReplica = false;
  slot = NO_SLOT;
  /** Set if it is a replica, or this instance's primary. */
  peer: Peer | undefined = undefined;
  /** Where its last write ends in the effect log. */
  writtenOffset = 0;
  /** Set while a blocking command waits. */
  waiter: Waiter | undefined = undefined;
  transaction: Transaction | undefined = undefined;
  readonly watchedKeys: WatchedKey[] = [];
  isWatchBroken = false;
  subscriptions: Subscriptions | undefined = undefined;
  tracking: ClientTracking | undefined = undefined;
  /** What its queued commands, watches and subscriptions take. */
  stateBytes = 0;
  /** Whether `finishCommand` has anything to do. */
  hasAftermath = false;
  /** Where the reply of the running command starts in the output, if CLIENT REPLY has silenced it. */
  private mutedMark: number | undefined = undefined;
  private deferredPushes: RespWriter | undefined = undefined;
  private readonly engine: Engine;

  constructor(engine: Engine, id: number, connection: Connection) {
    this.engine = engine;
    this.id = id;
    this.connection = connection;
    this.io = new ClientIo(engine, this);
    this.call = new Call(engine, this, this.io.output);
    this.createdMs = engine.platform.clock.nowMs();
    this.lastActiveMs = this.createdMs;
    this.frameLimits = engine.clients.frameLimits;
  }

  /** As CLIENT LIST and `client-output-buffer-limit` name it. */
  get type(): "normal" | "pubsub" | Peer["type"] {
    return this.peer?.type ?? (this.subscriptions === undefined ? "normal" : "pubsub");
  }

  get outputBytes(): number {
    return this.io.unsentBytes + (this.deferredPushes?.length ?? 0);
  }

  get bytes(): number {
    return this.io.input.region.length + this.outputBytes + this.stateBytes;
  }

  /** A command that replies later must remember this, and `mute` that reply too. */
  get isMuted(): boolean {
    return this.mutedMark !== undefined;
  }

  setName(name: string): void {
    this.name = name;
    this.io.skipsGate = SENTINEL_NAME.test(name);
  }

  /** Drops all that is replied from now until `finishCommand`. Pushes still get through. */
  mute(): void {
    this.mutedMark = this.io.output.mark();
    this.hasAftermath = true;
  }

  unmute(): void {
    this.mutedMark = undefined;
  }

  /** Counts memory that the client's state takes or, if negative, gives back. */
  charge(bytes: number): void {
    this.stateBytes += bytes;
    this.engine.clients.stateBytes += bytes;
    if (bytes > 0) this.engine.clients.limits.noteStateGrowth(this);
  }

  /**
   * Where to write a message that the client did not ask for. One that its own command causes follows that reply.
   * With `isCommitted`, it reveals no write that the commit gate has yet to make safe.
   */
  pushOutput(isCommitted = false): RespWriter {
    const { dispatcher, suspension, pool, clients, gate } = this.engine;
    const isBusy = dispatcher.currentClientId === this.id || suspension.client === this;
    if (!isBusy || this.io.state === "closed") {
      if (gate.isOn && !isCommitted) gate.holdFrom(this.io);
      return this.io.output;
    }
    this.deferredPushes ??= new RespWriter(pool, () => clients.limits.noteOutputGrowth(this));
    this.deferredPushes.protocol = this.io.output.protocol;
    this.hasAftermath = true;
    return this.deferredPushes;
  }

  /** Called after a command that the client sent, if `hasAftermath`. A second call does nothing. */
  finishCommand(): void {
    const { io, deferredPushes, tracking } = this;
    if (this.mutedMark !== undefined) io.output.truncate(this.mutedMark);
    this.unmute();
    if (this.engine.gate.isOn && deferredPushes?.length) this.engine.gate.holdFrom(io);
    for (let chunk = deferredPushes?.shift(); chunk !== undefined; chunk = deferredPushes?.shift()) {
      io.output.raw(chunk);
      this.engine.pool.give(chunk.region);
    }
    // CLIENT CACHING and ASKING hold for the next command to its end, or for the whole of a transaction.
    const goesOn = this.transaction !== undefined || this.waiter !== undefined;
    const name = this.lastCommand?.name;
    if (tracking !== undefined && !goesOn && name !== "client|caching") tracking.isException = false;
    if (!goesOn && name !== "asking") this.isAsking = false;
    this.hasAftermath = this.isAsking || (tracking?.isException ?? false);
  }
}
