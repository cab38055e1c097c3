import type { Engine } from "../../engine/engine.ts";
import type { Timer } from "../../platform/clock.ts";
import type { History } from "../history.ts";
import type { Life } from "../in-sync/life.ts";
import type { Wire } from "./wire.ts";

/** Unasked, progress is reported at most this often, so that a busy link spends next to nothing on it. */
const MIN_INTERVAL_MS = 1;
const HEARTBEAT_MS = 1000;

/** So much of the stream is on disk once so much of the effect log is. */
interface Mark {
  readonly stream: number;
  readonly effects: number;
}

/** Tells the primary how much of the stream has been applied, and how much of that the append-only log has synced. */
export class Acknowledger {
  private isDue = true;
  private sentOffset = -1;
  /** -1 while unknown. */
  private durableOffset = -1;
  private sentDurableOffset = -1;
  private readonly unsynced: Mark[] = [];
  /** Both by `platform.clock`. */
  private sentMs = 0;
  private readonly startedMs: number;
  private timer: Timer | undefined = undefined;
  private readonly engine: Engine;
  private readonly history: History;
  private readonly wire: Wire;
  private readonly life: Life;

  constructor(engine: Engine, history: History, wire: Wire, life: Life) {
    this.life = life;
    this.engine = engine;
    this.history = history;
    this.wire = wire;
    this.startedMs = engine.platform.clock.nowMs();
  }

  /** A member whose ID outlasts a crash acknowledges only what would. */
  private get offset(): number {
    return this.wire.isInSync && this.life.syncsFirst ? this.durableOffset : this.history.offset;
  }

  /** Acknowledges at the end of this turn, whatever has changed. */
  request(): void {
    this.isDue = true;
    this.engine.scheduler.requestTurn();
  }

  tick(): void {
    const nowMs = this.engine.platform.clock.nowMs();
    // After a full sync, Redis starts the stream only on an acknowledgement that comes once its child has exited.
    if (nowMs >= this.sentMs + HEARTBEAT_MS || nowMs < this.startedMs + HEARTBEAT_MS) this.request();
  }

  endTurn(): void {
    const { clock } = this.engine.platform;
    const { isInSync } = this.wire;
    if (isInSync) this.mark();
    this.noteSynced();
    const hasNews = this.offset !== this.sentOffset || this.durableOffset !== this.sentDurableOffset;
    if (!(this.isDue || hasNews) || this.wire.client.io.unsentBytes > 0) return;
    const nowMs = clock.nowMs();
    const waitMs = this.sentMs + MIN_INTERVAL_MS - nowMs;
    if (this.isDue || isInSync || waitMs <= 0) return this.send(nowMs);
    this.timer ??= clock.after(waitMs, () => this.request());
  }

  close(): void {
    this.timer?.cancel();
  }

  private mark(): void {
    const { unsynced, history, engine } = this;
    const { offset } = history;
    if (!engine.config.values.appendonly) unsynced.length = 0;
    else if (offset > (unsynced.at(-1)?.stream ?? this.durableOffset))
      unsynced.push({ stream: offset, effects: engine.effects.offset });
  }

  private send(nowMs: number): void {
    this.mark();
    this.noteSynced();
    const { offset, durableOffset } = this;
    this.wire.send(["REPLCONF", "ACK", offset, ...(durableOffset < 0 ? [] : ["FACK", durableOffset])]);
    this.timer?.cancel();
    this.timer = undefined;
    this.isDue = false;
    this.sentMs = nowMs;
    this.sentOffset = offset;
    this.sentDurableOffset = durableOffset;
  }

  private noteSynced(): void {
    const { unsynced } = this;
    while (unsynced.length > 0 && this.engine.persistence.hasSynced(unsynced[0].effects))
      this.durableOffset = (unsynced.shift() as Mark).stream;
  }
}
