import type { Engine } from "../../engine/engine.ts";
import { Staging } from "../../keyspace/staging.ts";
import type { Arrival } from "../../persistence/arrival.ts";
import { KeyDelay } from "../../persistence/key-delay.ts";
import { RdbReader } from "../../persistence/rdb/reader.ts";
import type { Steps } from "../../persistence/steps.ts";
import { Budget } from "../../structures/storage.ts";
import { LinkError, type Wire } from "./wire.ts";

const SLICE_UNITS = 16_384;
const FRAMING = /^\$(?:EOF:(.{40})|(\d{1,15}))$/s;

/** The old and the new data do not fit in memory together, and the snapshot is not being kept on disk. */
export class NeedsDisk extends Error {}

/**
 * A snapshot as it comes from the primary. It is loaded beside the data that clients still see, and copied to the
 * arrival's file if there is one. If memory runs short, the rest is only checked, to be loaded from that file later.
 */
export class Download {
  /** -1 if the snapshot ends in a mark instead. */
  totalBytes = -1;
  receivedBytes = 0;
  /** Undefined once the keys have been given up. */
  staging: Staging | undefined;
  readonly reader: RdbReader;
  /** What the new keys take, those that have been given up included. */
  private dataBytes = 0;
  private readonly delay: KeyDelay;
  private readonly scratch: Staging;
  private readonly engine: Engine;
  private readonly wire: Wire;
  private readonly arrival: Arrival;

  constructor(engine: Engine, wire: Wire, arrival: Arrival) {
    this.engine = engine;
    this.wire = wire;
    this.delay = new KeyDelay(engine, "key-load-delay");
    this.arrival = arrival;
    this.staging = this.scratch = new Staging(engine.keyspace);
    this.reader = new RdbReader(this.scratch.databases, engine.config.values, { keepsExpired: true });
  }

  /** Afterwards the wire's input starts with the stream. */
  *run(): Steps {
    const { wire, reader } = this;
    const line = yield* wire.line();
    const [, endMark, length] = FRAMING.exec(line) ?? [];
    if ((endMark ?? length) === undefined) throw new LinkError(`no snapshot came, but: ${line}`);
    this.totalBytes = Number(length ?? -1);
    yield* this.load();
    const surplusBytes = this.receivedBytes - reader.offset;
    if (endMark === undefined) {
      if (reader.offset !== this.totalBytes) throw new Error("the snapshot is shorter than the primary has said");
    } else {
      const begun = reader.rest.part(0, Math.min(surplusBytes, endMark.length + 1)).toString();
      const missing = Math.max(endMark.length - surplusBytes, 0);
      yield* wire.need(missing);
      if (begun + wire.bytes.part(0, missing).toString() !== endMark)
        throw new Error("the snapshot does not end in its mark");
      wire.consume(missing);
    }
    yield* this.arrival.seal(reader.offset);
  }

  /** Frees all that has not been committed. */
  discard(): void {
    this.reader.abort();
    this.scratch.discard();
    this.engine.scheduler.requestTurn();
  }

  private *load(): Steps {
    const { engine, reader } = this;
    const { heap } = engine.keyspace.storage;
    for (;;) {
      const usedBytes = heap.usedBytes;
      const state = reader.step(this.delay.limit(new Budget(SLICE_UNITS)));
      this.dataBytes += heap.usedBytes - usedBytes;
      yield* this.keepWithinMemory();
      if (state === "done") return;
      if (state === "starved" && this.receivedBytes === this.totalBytes) reader.end();
      else if (state === "starved") yield* this.feed();
      else yield* this.giveWay();
    }
  }

  private *feed(): Steps {
    const { wire } = this;
    yield* wire.need(1);
    yield* this.giveWay();
    const wanted = this.totalBytes < 0 ? Infinity : this.totalBytes - this.receivedBytes;
    const bytes = wire.bytes.part(0, Math.min(wire.input.length, wanted));
    this.reader.push(bytes.region, bytes.start, bytes.end);
    this.receivedBytes += bytes.length;
    const canGoOn = this.arrival.write(bytes);
    wire.consume(bytes.length);
    wire.readAhead();
    if (!canGoOn) yield this.arrival.drained();
  }

  private *giveWay(): Steps {
    yield* this.delay.giveWay(this.reader.loadedKeys);
    if (this.wire.failure !== undefined) throw this.wire.failure;
  }

  private *keepWithinMemory(): Steps {
    const { memory, keyspace, config, log, scheduler } = this.engine;
    const { arrival } = this;
    if (this.dataBytes > memory.safeDataBytes) throw new Error("the primary's data does not fit in memory");
    if (this.staging !== undefined) {
      const isOverLimit = arrival.canUseDisk && memory.usedBytes > (config.values.maxmemory || Infinity);
      if (memory.isSafe(0) && !(isOverLimit && keyspace.keyCount > 0)) return;
      const problem = "the old data and the new do not fit in memory together";
      if (!arrival.canUseDisk) throw new Error(`${problem}, and there is no dir. Empty this server first`);
      if (!arrival.hasFile) throw new NeedsDisk(`${problem}, so the next try goes through a file`);
      log.notice(`Full sync: ${problem}. The new is loaded once it has arrived whole`);
      this.staging = undefined;
    }
    this.scratch.clear();
    scheduler.requestTurn();
    while (keyspace.reclaimer.hasWork) yield* this.giveWay();
  }
}
