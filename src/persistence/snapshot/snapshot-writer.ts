import { SHARD_FIELD } from "../../engine/cluster.ts";
import type { Engine } from "../../engine/engine.ts";
import { REDIS_VERSION, REDSHANK_VERSION } from "../../engine/version.ts";
import type { Keyspace } from "../../keyspace/keyspace.ts";
import type { Borrower, Loan } from "../../keyspace/loans.ts";
import { Snapshot } from "../../keyspace/snapshot.ts";
import { ValueType } from "../../keyspace/values.ts";
import type { Handle } from "../../memory/heap.ts";
import { Slice } from "../../memory/slice.ts";
import { FunctionRegistry } from "../../scripting/function-registry.ts";
import { Budget } from "../../structures/storage.ts";
import { KeyDelay } from "../key-delay.ts";
import { MAGIC, PIECE_BYTES, RdbType, runToEnd, type Sliced, Version } from "../rdb/format.ts";
import { writeKeylessData } from "../rdb/modules.ts";
import type { RdbOutput } from "../rdb/output.ts";
import { type ValueWriter, writerOf, writeString } from "../rdb/value-writer.ts";
import { KeyHead, KeyHeads } from "./key-heads.ts";
import { type SnapshotSink, Spool } from "./spool.ts";

/** Names and values, as byte strings. */
export type AuxFields = Readonly<Record<string, string | number>>;

/**
 * A key that takes more memory than this is borrowed rather than written on the spot. Once writes have forced out
 * so much in one turn, a far smaller key is too, so that many middling ones cannot add up to a stall.
 */
const MAX_SPOT_BYTES = PIECE_BYTES;
const MAX_TURN_BYTES = 256 * 1024;
const MAX_SPOT_BYTES_WHEN_BUSY = 2048;
/**
 * Past this much in the spool, each byte that a write forces out pays for moving 32 or more towards the sink. So the
 * spool holds no more than this and a thirty-second of the value that is under way.
 */
const MAX_IDLE_BYTES = 2 * 1024 * 1024;
const UNITS_PER_HELD_BYTE = 5;
/** Where nothing else can run anyway, work still comes in slices, between which the spool is emptied. */
const SLICE_UNITS = 16_384;

/** A key whose value is borrowed until it is written. */
interface Deferred extends Borrower {
  readonly head: KeyHead;
  readonly key: Slice;
  readonly value: ValueWriter;
  readonly bytes: number;
  readonly loan: Loan;
  state: "waiting" | "writing" | "written";
  isWanted: boolean;
}

/** One snapshot, from the instant at which it is made to its last byte. */
export class SnapshotWriter {
  savedKeys = 0;
  readonly totalKeys: number;
  readonly spool: Spool;
  /** Once it has ended, nothing more goes to the sink. The keyspace's walk may still have to be finished. */
  hasEnded = false;
  failure: Error | undefined = undefined;
  /** The keys that are deferred, and those among them that commands wait for. Some may have been written since. */
  private readonly deferred: Deferred[] = [];
  private readonly wanted: Deferred[] = [];
  private current: Deferred | undefined = undefined;
  private turnBytes = 0;
  /** That of the step under way. Keys that writes force out are charged to one that is long spent. */
  private budget = new Budget(0);
  /** Work that writes have paid for and that is not yet done. */
  private readonly credit = new Budget(0);
  private readonly head = new KeyHead();
  private readonly bytes = new Slice();
  private readonly delay: KeyDelay;
  private readonly heads: KeyHeads;
  private readonly snapshot: Snapshot;
  private readonly keyspace: Keyspace;
  private readonly engine: Engine;

  constructor(engine: Engine, sink: SnapshotSink, aux: AuxFields) {
    const { keyspace, config } = engine;
    this.engine = engine;
    this.keyspace = keyspace;
    this.totalKeys = keyspace.keyCount;
    this.spool = new Spool(sink, config.values.rdbcompression, config.values.rdbchecksum);
    this.delay = new KeyDelay(engine, "rdb-key-save-delay");
    this.heads = new KeyHeads(keyspace, config.values);
    writeHeader(engine, this.spool.output, aux, true);
    writeKeylessData(this.spool.output, keyspace);
    this.snapshot = new Snapshot(keyspace, (databaseIndex, record) => this.save(databaseIndex, record));
  }

  /** Whether another snapshot can begin. */
  get isOver(): boolean {
    return this.hasEnded && this.snapshot.isDone;
  }

  /** Commands do not wait for a sink. */
  get hasWork(): boolean {
    if (this.hasEnded || this.wanted.length > 0) return true;
    return !this.spool.isPaused && this.delay.restMs(this.savedKeys) === 0;
  }

  /** With `isBlocking`, it goes on even though the sink has paused, and without delay. */
  step(slice: Budget, isBlocking: boolean): void {
    const budget = isBlocking || this.hasEnded || this.wanted.length > 0 ? slice : this.delay.limit(slice);
    this.turnBytes = 0;
    this.budget = budget;
    try {
      while (!this.hasEnded && !budget.isSpent && (isBlocking || this.hasWork)) this.advance(budget);
    } catch (error) {
      this.abandon(error as Error);
    }
    if (this.hasEnded) this.snapshot.advance(budget);
    this.budget = new Budget(0);
    this.turnBytes = 0;
  }

  abandon(failure?: Error): void {
    if (this.hasEnded) return;
    this.hasEnded = true;
    this.failure = failure;
    this.snapshot.cancel();
    this.spool.close();
    for (const key of [...this.deferred, this.current])
      if (key !== undefined) this.keyspace.loans.giveBack(key.loan, key);
    this.engine.scheduler.requestTurn();
  }

  private advance(budget: Budget): void {
    const { spool, wanted } = this;
    if (wanted[0]?.state === "written") return void wanted.shift();
    if (spool.hasWork) return spool.advance(budget);
    const next = wanted[0] ?? this.deferred.pop();
    if (next !== undefined) return this.begin(next);
    if (!this.snapshot.isDone) return this.snapshot.advance(budget);
    spool.end();
    this.hasEnded = true;
  }

  /** Called inside commands too, which must not be troubled by what goes wrong here. */
  private save(databaseIndex: number, record: Handle): void {
    try {
      const { records } = this.keyspace;
      // Asking the allocator would be a cache miss for each key.
      const bytes = records.isBoxed(record) ? records.bytes(record) : records.size(record);
      if (bytes > (this.turnBytes > MAX_TURN_BYTES ? MAX_SPOT_BYTES_WHEN_BUSY : MAX_SPOT_BYTES)) {
        this.defer(databaseIndex, record, bytes);
      } else {
        this.turnBytes += bytes;
        this.writeRecord(databaseIndex, record);
        this.makeRoom(bytes);
      }
    } catch (error) {
      this.abandon(error as Error);
    }
  }

  private writeRecord(databaseIndex: number, record: Handle): void {
    const { records, databases } = this.keyspace;
    const out = this.spool.output;
    out.budget = this.budget;
    const value = records.type(record) === ValueType.String ? undefined : writerOf(databases[databaseIndex], record);
    this.heads.write(out, this.heads.read(databaseIndex, record, this.head), value?.type ?? RdbType.String);
    out.string(records.key(record, this.bytes));
    if (value === undefined) out.string(records.value(record, this.bytes));
    else runToEnd(value.write(out));
    this.savedKeys++;
  }

  private makeRoom(addedBytes: number): void {
    const { spool, credit } = this;
    if (spool.heldBytes <= MAX_IDLE_BYTES) return;
    credit.spend(-addedBytes * UNITS_PER_HELD_BYTE);
    while (!credit.isSpent && spool.hasWork) spool.advance(credit);
  }

  private defer(databaseIndex: number, record: Handle, bytes: number): void {
    const { records, databases, loans } = this.keyspace;
    const key: Omit<Deferred, "loan"> = {
      head: this.heads.read(databaseIndex, record, new KeyHead()),
      key: records.key(record).copy(),
      value: writerOf(databases[databaseIndex], record),
      bytes,
      state: "waiting",
      isWanted: false,
      isExclusive: false,
      hurry: () => this.hurry(deferred),
      recall: () => this.recall(deferred),
    };
    const deferred: Deferred = Object.assign(key, { loan: loans.lend(record, key) });
    this.deferred.push(deferred);
    // It is written before the walk goes on, so that few values are borrowed at a time.
    this.budget.spend(Math.min(bytes >> 4, SLICE_UNITS));
  }

  private hurry(key: Deferred): void {
    if (!key.isWanted) this.wanted.push(key);
    key.isWanted = true;
    this.engine.scheduler.requestTurn();
  }

  private recall(key: Deferred): void {
    const { spool } = this;
    try {
      if (key.state === "waiting" && key.bytes <= MAX_IDLE_BYTES) {
        runToEnd(this.write(key, spool.output));
        return this.makeRoom(key.bytes);
      }
      while (key.state !== "written" && !this.hasEnded) {
        if (spool.isInValue) spool.advance(new Budget(SLICE_UNITS));
        else this.begin(key);
      }
    } catch (error) {
      this.abandon(error as Error);
    }
  }

  private begin(key: Deferred): void {
    if (key.state !== "waiting") return;
    key.state = "writing";
    this.current = key;
    this.spool.beginValue(this.write(key, this.spool.output));
  }

  private *write(key: Deferred, out: RdbOutput): Sliced {
    this.heads.write(out, key.head, key.value.type);
    yield* writeString(out, key.key);
    yield* key.value.write(out);
    key.state = "written";
    this.savedKeys++;
    this.keyspace.loans.giveBack(key.loan, key);
  }
}

/** An RDB file without keys, all at once. */
export function writeKeyless(engine: Engine, sink: SnapshotSink, hasLibraries: boolean): void {
  const spool = new Spool(sink, engine.config.values.rdbcompression, engine.config.values.rdbchecksum);
  writeHeader(engine, spool.output, {}, hasLibraries);
  spool.end();
}

function writeHeader(engine: Engine, out: RdbOutput, extraFields: AuxFields, hasLibraries: boolean): void {
  const { records, databases, nowMs } = engine.keyspace;
  const libraries = hasLibraries ? engine.feature(FunctionRegistry).libraries : [];
  let version = libraries.length > 0 || records.streamCount > 0 ? Version.Functions : Version.Plain;
  if (databases.some(({ table }) => table.expiringHashCount > 0)) version = Version.FieldExpiry;
  out.rawText(MAGIC + String(version).padStart(4, "0"));
  const shard = engine.cluster?.shardLog.snapshot;
  const fields = {
    "redis-ver": REDIS_VERSION,
    "redshank-ver": REDSHANK_VERSION,
    "redis-bits": 64,
    ctime: Math.floor(nowMs / 1000),
    "used-mem": engine.memory.usedBytes,
    ...(shard !== undefined && { [SHARD_FIELD]: shard }),
    ...extraFields,
  };
  for (const [name, value] of Object.entries(fields)) out.aux(name, String(value));
  for (const { source } of libraries) out.library(source);
}
