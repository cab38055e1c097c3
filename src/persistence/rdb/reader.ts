import assert from "node:assert";
import type { Settings } from "../../engine/config/options.ts";
import { UNKNOWN_USE } from "../../keyspace/access.ts";
import type { Database } from "../../keyspace/database.ts";
import { Pack } from "../../keyspace/draft.ts";
import type { Keyspace } from "../../keyspace/keyspace.ts";
import { NO_EXPIRY } from "../../keyspace/records.ts";
import { ValueType } from "../../keyspace/values.ts";
import { type Handle, NONE } from "../../memory/heap.ts";
import type { Int64 } from "../../memory/int64.ts";
import type { Region } from "../../memory/region.ts";
import { Slice } from "../../memory/slice.ts";
import type { Budget } from "../../structures/storage.ts";
import { CHECKSUM_BYTES, Crc64 } from "./crc64.ts";
import { ACTIVE_TIMES, Damage, HEADER_BYTES, MAGIC, Opcode, RdbType, type Sliced, Version } from "./format.ts";
import { RdbInput, Truncation } from "./input.ts";
import { DuplicateKey, KeyBatch } from "./key-batch.ts";
import { readKeylessData } from "./modules.ts";
import { ValueReader } from "./value-reader.ts";

export interface ReadOptions {
  /** A log or a primary goes on from exactly the keys that were saved, and deletes the expired ones itself. */
  readonly keepsExpired: boolean;
}

/** Data that cannot be loaded. The message says why and where. */
export class RdbError extends Error {
  readonly offset: number;
  /** Nothing was wrong but that the input ended. */
  readonly isTruncation: boolean;

  constructor(damage: Damage, offset: number, key: string | undefined) {
    super(`${damage.message}, at offset ${offset}${key === undefined ? "" : ` in the key ${JSON.stringify(key)}`}`);
    this.offset = offset;
    this.isTruncation = damage instanceof Truncation;
  }
}

const MAX_QUOTED_BYTES = 100;
const UNITS_PER_KEY = 2;

/**
 * Loads an RDB file from chunks of any size. It does no I/O, trusts nothing, and tells no observer.
 *
 *   const staging = new Staging(keyspace);
 *   const reader = new RdbReader(staging.databases, config.values, { keepsExpired: false });
 *   // Until "done": after "starved", `push` a chunk or call `end`; after "paused", give way to other work.
 *   const state = reader.step(budget);
 *   engine.feature(FunctionRegistry).restore(reader.libraries, "FLUSH");
 *   staging.commit();
 *   engine.modules?.adopt(reader.moduleData);
 *
 * A reader that has neither finished nor thrown must be given `abort`. The keys that it loaded stay either way.
 */
export class RdbReader {
  version = 0;
  /** Names and values, and the source of each function library, as byte strings. */
  readonly aux = new Map<string, string>();
  readonly libraries: string[] = [];
  /** Before version 7, Redis sent replicas its cached scripts, which its stream may then call by their digests. */
  readonly scripts: string[] = [];
  /** For `ModuleHooks.adopt`. */
  readonly moduleData = new Map<string, unknown>();
  loadedKeys = 0;
  expiredKeys = 0;
  /** Old versions of Redis could save a collection with nothing in it. Like Redis, we leave such keys out. */
  emptyKeys = 0;
  /** Whether the file had a checksum and `rdbchecksum` let it be compared. */
  isVerified = false;
  /** Whether it has come to the first database, and so has read the fields that describe the file. */
  isPastHead = false;

  private db: Database;
  /** What opcodes have said about the next key. */
  private expiry: Int64 = NO_EXPIRY;
  private idleSeconds = UNKNOWN_USE;
  private frequency = UNKNOWN_USE;
  private isInValue = false;
  private isOpen = true;
  private readonly input = new RdbInput();
  private readonly steps = this.read();
  private readonly checksum: Crc64 | undefined;
  private readonly values: ValueReader;
  private readonly batch = new KeyBatch();
  private readonly keyspace: Keyspace;
  private readonly databases: readonly Database[];
  private readonly keepsExpired: boolean;

  constructor(databases: readonly Database[], settings: Readonly<Settings>, options: ReadOptions) {
    this.db = databases[0];
    this.keyspace = this.db.keyspace;
    this.databases = databases;
    this.keepsExpired = options.keepsExpired;
    this.checksum = settings.rdbchecksum ? new Crc64() : undefined;
    this.values = new ValueReader(this.keyspace, settings, this.input, new Pack(this.keyspace.storage.hasher));
    this.keyspace.pinCount++;
  }

  /** How many bytes it has read. Once it is done, that is the length of the RDB data. */
  get offset(): number {
    return this.input.offset;
  }

  /** The bytes that were pushed and not read. Once it is done, they are what follows the RDB data. */
  get rest(): Slice {
    const { region, at, end } = this.input;
    return new Slice(region, at, end);
  }

  /** Copies the bytes, and holds them until they are read. */
  push(region: Region, start: number, end: number): void {
    this.input.append(region, start, end);
  }

  /** Says that no more bytes will come. */
  end(): void {
    this.input.hasEnded = true;
  }

  /** Reads until the budget is spent. Throws an `RdbError`, or an `OutOfMemoryError`. */
  step(budget: Budget): "done" | "starved" | "paused" {
    const { input } = this;
    assert(this.isOpen, "The reader has ended");
    input.budget = budget;
    input.isStarved = false;
    try {
      const { done } = this.steps.next();
      input.sumInto(this.checksum);
      this.batch.flush(this.db);
      if (!done) return input.isStarved ? "starved" : "paused";
    } catch (error) {
      const described = error instanceof Damage ? this.describe(error) : error;
      this.abort();
      throw described;
    }
    this.abort();
    return "done";
  }

  /** Frees what is half read. It may be called at any time between steps, and again. */
  abort(): void {
    if (!this.isOpen) return;
    this.isOpen = false;
    this.steps.return();
    this.batch.discard(this.db);
    for (const { table } of this.databases) table.entries.expect(0);
    this.keyspace.pinCount--;
  }

  private *read(): Sliced {
    const { input } = this;
    const { records } = this.keyspace;
    yield* this.readHeader();
    for (;;) {
      if (input.budget.isSpent) yield;
      if (!input.has(1)) yield* input.wait(1);
      const code = input.byte();
      if (code === Opcode.End) break;
      if (code === Opcode.ExpiryMs) {
        if (!input.has(8)) yield* input.wait(8);
        this.setExpiry(input.int64());
      } else if (code >= Opcode.SlotInfo) {
        yield* this.readOperands(code);
      } else {
        const { offset } = input;
        const key = input.string(input.key) ?? (yield* input.awaitString(input.key));
        this.isInValue = true;
        // Most values are short strings, which need no generator.
        const short = code === RdbType.String ? input.string(input.first) : undefined;
        const record =
          short === undefined
            ? yield* this.values.read(code, key, this.expiry)
            : records.createInline(key, ValueType.String, short, this.expiry);
        this.isInValue = false;
        this.add(key, record, offset - 1);
      }
    }
    this.batch.flush(this.db);
    if (this.version >= Version.FirstWithChecksum) yield* this.readChecksum();
  }

  private *readHeader(): Sliced {
    const { input } = this;
    yield* input.wait(HEADER_BYTES);
    const header = input.region.bytes.toString("latin1", input.at, input.at + HEADER_BYTES);
    if (!new RegExp(`^${MAGIC}\\d+$`).test(header)) throw new Damage("the data does not start as an RDB file does");
    this.version = Number(header.slice(MAGIC.length));
    if (this.version < 1 || this.version > Version.FieldExpiry) {
      throw new Damage(`the RDB version is ${this.version}, and Redshank reads 1 to ${Version.FieldExpiry}`);
    }
    input.skip(HEADER_BYTES);
  }

  private *readOperands(code: Opcode): Sliced {
    const { input } = this;
    input.budget.spend(1);
    switch (code) {
      case Opcode.ExpirySeconds:
        yield* input.wait(4);
        return this.setExpiry(input.region.view.getInt32(input.skip(4), true) * 1000);
      case Opcode.Idle:
        this.idleSeconds = yield* input.awaitLength();
        return;
      case Opcode.Frequency:
        yield* input.wait(1);
        this.frequency = input.byte();
        return;
      case Opcode.Select:
        return this.select(yield* input.awaitLength());
      case Opcode.Sizes:
        this.db.table.entries.expect(yield* input.awaitLength());
        yield* input.awaitLength();
        return;
      case Opcode.SlotInfo:
        for (let i = 0; i < 3; i++) yield* input.awaitLength();
        return;
      case Opcode.Aux:
        return this.setAux((yield* input.awaitName()).toString(), (yield* input.awaitName()).toString());
      case Opcode.Library:
        this.libraries.push((yield* input.awaitName()).toString());
        return;
      case Opcode.ModuleAux:
        return yield* readKeylessData(input, this.keyspace, this.moduleData);
      default:
        throw new Damage("a function is stored as only the release candidates of Redis 7.0 did it");
    }
  }

  private *readChecksum(): Sliced {
    const { input, checksum } = this;
    input.sumInto(checksum);
    yield* input.wait(CHECKSUM_BYTES);
    const { region, at } = input;
    // A writer with checksums off leaves zeros.
    if (checksum !== undefined && region.view.getBigInt64(at) !== 0n) {
      if (!checksum.isAt(region, at)) throw new Damage("the checksum does not match the data before it");
      this.isVerified = true;
    }
    input.skip(CHECKSUM_BYTES);
  }

  /** To Redis, -1 is no expiry and 0 one that has long passed. */
  private setExpiry(atMs: Int64): void {
    this.expiry = atMs > 0 ? atMs : atMs === -1 ? NO_EXPIRY : 1;
  }

  private select(index: number): void {
    const { length } = this.databases;
    if (index >= length) throw new Damage(`there is a database ${index}, and "databases" is only ${length}`);
    this.batch.flush(this.db);
    this.db = this.databases[index];
    this.isPastHead = true;
  }

  private setAux(name: string, value: string): void {
    if (name === ACTIVE_TIMES) this.values.streams.setActiveTimes(value);
    else if (name === "lua") this.scripts.push(value);
    else this.aux.set(name, value);
  }

  private add(key: Slice, record: Handle, offset: number): void {
    const { db, expiry } = this;
    const { records, access, nowMs } = this.keyspace;
    const use = access.restored(this.idleSeconds, this.frequency);
    this.expiry = NO_EXPIRY;
    this.idleSeconds = UNKNOWN_USE;
    this.frequency = UNKNOWN_USE;
    this.input.budget.spend(UNITS_PER_KEY);
    if (record === NONE) {
      this.emptyKeys++;
    } else if (expiry !== NO_EXPIRY && expiry < nowMs && !this.keepsExpired) {
      this.expiredKeys++;
      db.discard(record);
    } else {
      this.loadedKeys++;
      records.setAccess(record, use);
      this.batch.add(db, key, record, offset);
    }
  }

  private describe(damage: Damage): RdbError {
    const quote = (key: Slice): string => key.part(0, Math.min(key.length, MAX_QUOTED_BYTES)).toString();
    if (damage instanceof DuplicateKey) return new RdbError(damage, damage.offset, quote(damage.key));
    return new RdbError(damage, this.offset, this.isInValue ? quote(this.input.key.bytes) : undefined);
  }
}
