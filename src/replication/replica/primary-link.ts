import { SHARD_FIELD } from "../../engine/cluster.ts";
import type { Engine } from "../../engine/engine.ts";
import { type HistoryPoint, parsePoint } from "../../engine/replication.ts";
import { ReplayError } from "../../persistence/applier.ts";
import { Arrival } from "../../persistence/arrival.ts";
import type { DataFiles } from "../../persistence/data-files.ts";
import { type Steps, Task, waiting } from "../../persistence/steps.ts";
import type { Timer } from "../../platform/clock.ts";
import type { Address } from "../../platform/network.ts";
import { FunctionRegistry } from "../../scripting/function-registry.ts";
import { ScriptCache } from "../../scripting/script-cache.ts";
import type { History } from "../history.ts";
import type { InSync } from "../in-sync/in-sync.ts";
import type { Replicas } from "../primary/replicas.ts";
import { Download, NeedsDisk } from "./download.ts";
import { Follower, isCalm } from "./follower.ts";
import { Refusal, shakeHands } from "./handshake.ts";
import { LinkError, type Wire } from "./wire.ts";

/** The wait before the second try in a row, which doubles: after a lost connection, and after a wasted full sync. */
const BACKOFF_MS = { cheap: { first: 25, most: 1000 }, costly: { first: 1000, most: 60_000 } };
const KEEP_ALIVE_MS = 1000;

/** As ROLE names it. */
export type LinkState = "connect" | "connecting" | "handshake" | "sync" | "connected";

export interface LinkContext {
  readonly engine: Engine;
  readonly files: DataFiles;
  readonly history: History;
  readonly replicas: Replicas;
  readonly inSync: Pick<InSync, "handshake" | "life" | "isManaged">;
  /** The link has gone up or down. */
  onLinkChange(): void;
}

/** For a primary that hands its role to the one that it now follows. One of the two is called, once. */
export interface Handover {
  onAccepted(): void;
  onRefused(reason: string): void;
}

/** A replica's link to one primary. It connects, syncs and follows, and starts again after any failure. */
export class PrimaryLink {
  readonly address: Address;
  state: LinkState = "connect";
  /** When it was last up, by `platform.clock`. Undefined while it is, and if it never was. */
  downMs: number | undefined = undefined;
  /** Why it last failed, until it is up again. */
  failure: string | undefined = undefined;
  wire: Wire | undefined = undefined;
  download: Download | undefined = undefined;
  follower: Follower | undefined = undefined;
  private handover: Handover | undefined;
  private needsDisk = false;
  private isSuspended = false;
  private readonly failuresInRow = { cheap: 0, costly: 0 };
  private upMs = 0;
  private keptAliveMs = 0;
  private task: Task | undefined = undefined;
  private timer: Timer | undefined = undefined;
  private readonly context: LinkContext;

  constructor(context: LinkContext, address: Address, handover?: Handover) {
    this.context = context;
    this.address = address;
    this.handover = handover;
    context.engine.log.notice(`Connecting to the primary ${this.name}`);
    this.connect();
  }

  private get name(): string {
    return `${this.address.host}:${this.address.port}`;
  }

  close(): void {
    this.timer?.cancel();
    this.task?.cancel();
  }

  /** Takes nothing from the primary until `resume`. */
  suspend(): void {
    const wasUp = this.state === "connected";
    this.close();
    this.isSuspended = true;
    this.state = "connect";
    if (!wasUp) return;
    this.downMs = this.context.engine.platform.clock.nowMs();
    this.context.onLinkChange();
  }

  resume(): void {
    if (this.isSuspended) this.connect();
    this.isSuspended = false;
  }

  endTurn(): void {
    this.follower?.endTurn();
  }

  tick(): void {
    const { wire, follower } = this;
    const { config, platform } = this.context.engine;
    const nowMs = platform.clock.nowMs();
    if (wire === undefined) return;
    if (nowMs - (wire.hungryMs ?? nowMs) > config.values["repl-timeout"] * 1000)
      return wire.fail(new LinkError("it timed out"));
    if (follower !== undefined) return follower.tick();
    if (nowMs >= this.keptAliveMs + KEEP_ALIVE_MS && this.state === "sync") {
      this.keptAliveMs = nowMs;
      wire.keepAlive();
    }
    wire.conditions.review();
  }

  private connect(): void {
    this.task = new Task(this.session(), (error) => this.retry(error as Error));
    this.task.start();
  }

  /** Ends only by throwing. */
  private *session(): Steps {
    const { engine, files, history, inSync, onLinkChange } = this.context;
    this.state = "connecting";
    // In a managed group, the successor must have won before anything is taken from it.
    const handedOverId = this.handover !== undefined && inSync.isManaged ? history.id : undefined;
    const wire = yield* shakeHands(engine, this.address, { handedOverId, handshake: inSync.handshake }, () => {
      this.state = "handshake";
    });
    if (handedOverId !== undefined) this.acceptHandover();
    this.wire = wire;
    try {
      yield* this.synchronize(wire);
      if (history.databaseIndex >= engine.keyspace.databases.length)
        throw new Error(`the primary writes to database ${history.databaseIndex}, and "databases" is too small`);
      this.follower = new Follower(engine, files.log, history, wire, inSync.life);
      this.state = "connected";
      this.upMs = engine.platform.clock.nowMs();
      this.downMs = this.failure = undefined;
      onLinkChange();
      yield* wire.until(() => false);
    } finally {
      this.follower?.acknowledger.close();
      this.wire = this.follower = undefined;
      wire.close();
    }
  }

  private acceptHandover(): void {
    this.handover?.onAccepted();
    this.handover = undefined;
  }

  private *synchronize(wire: Wire): Steps {
    const { engine, files, history, replicas } = this.context;
    // The history must stand still from here on: its last own writes are in, and no snapshot is being loaded.
    yield* wire.until(() => !replicas.recorder.isOn && !files.loading?.isRunning);
    history.undoUnusedBranch();
    const canResume = history.backlog !== undefined && history.deviation !== "broken";
    const position = canResume ? [history.id, history.offset + 1] : ["?", -1];
    wire.send(["PSYNC", ...position, ...(this.handover === undefined ? [] : ["FAILOVER"])]);
    const reply = yield* wire.line();
    const [verdict, id, offset] = reply.split(" ");
    const point = verdict === "+FULLRESYNC" ? parsePoint(id, offset, "0") : undefined;
    if (point === undefined && !(verdict === "+CONTINUE" && canResume)) throw new Refusal("PSYNC", reply.slice(1));
    this.acceptHandover();
    if (point !== undefined) return yield* this.syncFully(wire, point);
    engine.log.notice(`Partial resync with the primary ${this.name}, from offset ${history.offset}`);
    const newId = parsePoint(id, "0", "0")?.id ?? history.id;
    if (newId === history.id) return;
    history.branch(newId);
    replicas.dropAll();
  }

  private *syncFully(wire: Wire, point: HistoryPoint): Steps {
    const { engine, files, history, replicas } = this.context;
    const startedMs = engine.platform.clock.nowMs();
    engine.log.notice(`Full sync with the primary ${this.name}, at ${point.id}:${point.offset}`);
    this.state = "sync";
    const arrival = new Arrival(engine, files, this.needsDisk);
    const download = new Download(engine, wire, arrival);
    this.download = download;
    try {
      yield* download.run();
      yield* wire.until(() => isCalm(engine) && arrival.mayReplace);
      const { reader, staging } = download;
      const databaseIndex = Math.max(Number.parseInt(reader.aux.get("repl-stream-db") ?? "", 10) || 0, 0);
      const adopt = (): void => history.begin({ ...point, databaseIndex });
      for (const source of reader.scripts) engine.feature(ScriptCache).add(source, false);
      replicas.dropAll();
      if (staging === undefined) {
        yield waiting((done) => arrival.load(adopt, done));
      } else {
        engine.feature(FunctionRegistry).restore(reader.libraries, "FLUSH");
        engine.cluster?.shardLog.restore(reader.aux.get(SHARD_FIELD));
        staging.commit();
        engine.modules?.adopt(reader.moduleData);
        adopt();
        arrival.store();
      }
      const seconds = ((engine.platform.clock.nowMs() - startedMs) / 1000).toFixed(3);
      engine.log.notice(`Full sync finished: ${reader.loadedKeys} keys, ${reader.offset} bytes, ${seconds} seconds`);
    } finally {
      this.download = undefined;
      download.discard();
      arrival.discard();
    }
  }

  private retry(error: Error): void {
    const { engine, onLinkChange } = this.context;
    const { clock } = engine.platform;
    const wasUp = this.state === "connected";
    const isCostly = !(error instanceof LinkError) && (wasUp || this.state === "sync");
    const kind = isCostly ? "costly" : "cheap";
    for (const each of ["cheap", "costly"] as const)
      if (wasUp && clock.nowMs() - this.upMs >= BACKOFF_MS[each].most) this.failuresInRow[each] = 0;
    const count = this.failuresInRow[kind]++;
    const { first, most } = BACKOFF_MS[kind];
    this.timer = clock.after(count === 0 ? 0 : Math.min(first * 2 ** (count - 1), most), () => this.connect());
    this.needsDisk ||= error instanceof NeedsDisk;
    this.state = "connect";
    this.report(error, isCostly);
    if (wasUp) this.downMs = clock.nowMs();
    if (wasUp) onLinkChange();
    if (error instanceof Refusal) this.handover?.onRefused(error.message);
  }

  private report(error: Error, isCostly: boolean): void {
    const { engine } = this.context;
    const isUnapplied = error instanceof ReplayError;
    const failure = isUnapplied
      ? `cannot apply the stream at offset ${error.position}: ${error.message}`
      : error.message;
    if (isCostly || failure !== this.failure) engine.log.warning(`No link to the primary ${this.name}: ${failure}`);
    this.failure = failure;
    if (!isUnapplied) return;
    engine.stats.applyFailures++;
    const stops = engine.config.values["propagation-error-behavior"] !== "ignore";
    engine.log.warning(
      `== CRITICAL == This replica differs from its primary, and ${stops ? "stops" : "asks for a full sync"}`,
    );
    if (stops) engine.requestShutdown({ save: false, now: true });
  }
}
