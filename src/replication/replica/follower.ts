import type { Engine } from "../../engine/engine.ts";
import type { AppendOnlyLog } from "../../persistence/aof/append-only-log.ts";
import { Applier, ReplayError } from "../../persistence/applier.ts";
import type { History } from "../history.ts";
import type { Life } from "../in-sync/life.ts";
import { Acknowledger } from "./acknowledger.ts";
import type { Wire } from "./wire.ts";

/** With this much not yet written to the log, the stream waits at the primary. */
const MAX_UNWRITTEN_BYTES = 32 * 1024 * 1024;
const STAR = 0x2a;

/** Whether the data may be changed now, which it may not in the middle of a script or under CLIENT PAUSE. */
export function isCalm({ suspension, pause, isStopped }: Engine): boolean {
  return suspension.task === undefined && pause.mode === undefined && !isStopped;
}

/**
 * Applies the primary's stream, and adds it to the history unchanged. A transaction counts once it has run: until then
 * its bytes stay in the wire's input, and are neither acknowledged nor relayed.
 */
export class Follower {
  readonly acknowledger: Acknowledger;
  /** What keeps it from applying the stream, if that is a fault. */
  trouble: string | undefined = undefined;
  /** How much of the input the applier has queued. */
  private queuedBytes = 0;
  private isHeld = true;
  private isResuming = false;
  private readonly applier: Applier;
  private readonly engine: Engine;
  private readonly log: AppendOnlyLog;
  private readonly history: History;
  private readonly wire: Wire;

  /** It begins after the end of this turn. */
  constructor(engine: Engine, log: AppendOnlyLog, history: History, wire: Wire, life: Life) {
    this.engine = engine;
    this.log = log;
    this.history = history;
    this.wire = wire;
    this.applier = new Applier(engine, wire.client);
    this.applier.call.db = engine.keyspace.databases[history.databaseIndex];
    this.acknowledger = new Acknowledger(engine, history, wire, life);
    wire.consumer = () => this.apply();
    engine.scheduler.requestTurn();
  }

  endTurn(): void {
    this.acknowledger.endTurn();
    this.resumeSoon();
  }

  tick(): void {
    this.acknowledger.tick();
    this.resumeSoon();
  }

  private resumeSoon(): void {
    if (!this.isHeld || this.isResuming || !this.mayApply()) return;
    this.isResuming = true;
    this.engine.platform.afterPendingIo(() => {
      this.isResuming = false;
      if (this.wire.failure === undefined) this.apply();
    });
  }

  private mayApply(): boolean {
    const { engine } = this;
    const { failure, writer } = this.log;
    let trouble = engine.memory.headroomBytes < 0 ? "memory is short" : undefined;
    if (failure !== undefined && !engine.config.values["replica-ignore-disk-write-errors"])
      trouble = "the append-only log has failed";
    if (trouble !== this.trouble)
      engine.log.warning(trouble ? `The primary's writes have to wait: ${trouble}` : "The primary's writes go on");
    this.trouble = trouble;
    const isDiskBehind = failure === undefined && (writer?.bufferedBytes ?? 0) > MAX_UNWRITTEN_BYTES;
    return trouble === undefined && !isDiskBehind && isCalm(engine);
  }

  private apply(): void {
    const { applier, history, wire, engine } = this;
    this.isHeld = !this.mayApply();
    if (this.isHeld) {
      wire.hungryMs = undefined;
      return;
    }
    wire.wantMore();
    const fresh = wire.bytes.part(this.queuedBytes);
    const position = history.offset + this.queuedBytes;
    try {
      const count = applier.apply(fresh, position);
      const settled = applier.transactionPosition ?? position + count;
      if (count < fresh.length && fresh.byteAt(count) !== STAR)
        throw new ReplayError("no command starts here", settled);
      this.queuedBytes = position + count - settled;
      this.settle(settled);
    } catch (error) {
      if (!(error instanceof ReplayError)) throw error;
      this.settle(error.position);
      history.deviation = "broken";
      wire.fail(error);
    }
    if (engine.blocking.hasReadyKeys) engine.blocking.serve();
    engine.scheduler.requestTurn();
  }

  private settle(offset: number): void {
    const { history, wire } = this;
    const { db } = this.applier.call;
    const count = (offset - history.offset) | 0;
    history.append(wire.bytes.part(0, count));
    history.databaseIndex = db.index;
    wire.client.call.db = db;
    wire.consume(count);
  }
}
