import type { EffectSink, Word } from "../keyspace/keyspace.ts";
import type { RegionPool } from "../memory/region-pool.ts";
import type { Slice } from "../memory/slice.ts";
import { RespWriter } from "../protocol/resp-writer.ts";
import type { Arguments } from "./arguments.ts";

/** Gets the log's bytes in order. They are overwritten after the call. */
export type EffectReader = (bytes: Slice) => void;

const NO_DATABASE = -1;

/**
 * Turns writes into a stream of deterministic commands: replayed in order on the same data, they give the
 * same data. What one client command causes is a unit, and a unit of several commands is wrapped in MULTI
 * and EXEC. With no reader, nothing is encoded.
 */
export class EffectLog implements EffectSink {
  isOn = false;
  /** Whether a write that changes nothing must leave something in the log, so that its reply waits for a commit. */
  logsIdleWrites = false;
  /** The database of the last command, or -1 if the next will select its own anyway. */
  selectedIndex = NO_DATABASE;
  private readonly output: RespWriter;
  private readonly pool: RegionPool;
  private readers: readonly EffectReader[] = [];
  private deliveredBytes = 0;
  private isInUnit = false;
  private unitCommands = 0;
  private unitMark = 0;

  /** `requestFlush` is called when there is something for `flush` to do. */
  constructor(pool: RegionPool, requestFlush: () => void) {
    this.pool = pool;
    this.output = new RespWriter(pool, requestFlush);
  }

  /** How many bytes have ever been logged. */
  get offset(): number {
    return this.deliveredBytes + this.output.length;
  }

  /** Whether a unit has logged something and may log more. Between turns, only a suspended command's can. */
  get hasOpenUnit(): boolean {
    return this.unitCommands > 0;
  }

  /** The reader gets everything logged from now on. Not to be called inside a unit that has logged anything. */
  subscribe(reader: EffectReader): void {
    this.flush();
    this.readers = [...this.readers, reader];
    this.reselect();
    this.isOn = true;
  }

  /** Makes the next command say its database, for one who starts to read from here. */
  reselect(): void {
    this.selectedIndex = NO_DATABASE;
  }

  unsubscribe(reader: EffectReader): void {
    this.flush();
    this.readers = this.readers.filter((each) => each !== reader);
    this.isOn = this.readers.length > 0;
  }

  /** Outside a unit, each command stands alone. */
  beginUnit(): void {
    this.isInUnit = true;
  }

  /** Returns whether the unit logged anything. */
  endUnit(): boolean {
    this.isInUnit = false;
    if (this.unitCommands === 0) return false;
    if (this.unitCommands > 1) {
      this.output.insertAt(this.unitMark, "*1\r\n$5\r\nMULTI\r\n");
      this.output.rawText("*1\r\n$4\r\nEXEC\r\n");
    }
    this.unitCommands = 0;
    return true;
  }

  add(databaseIndex: number, ...words: Word[]): void {
    this.addAll(databaseIndex, words);
  }

  addAll(databaseIndex: number, words: readonly Word[]): void {
    if (!this.isOn) return;
    this.beginCommand(databaseIndex, words.length);
    for (const word of words) this.output.word(word);
  }

  /** Logs a command that does nothing. */
  addPing(): void {
    this.add(Math.max(this.selectedIndex, 0), "PING");
  }

  /** Anything that has not been flushed yet will do, since it is committed no sooner. */
  addIdleWrite(): void {
    if (this.output.length === 0) this.addPing();
  }

  addVerbatim(databaseIndex: number, args: Arguments): void {
    this.beginCommand(databaseIndex, args.count);
    for (let i = 0; i < args.count; i++) this.output.bulk(args.at(i));
  }

  /** Hands the readers all that is logged, unless a unit is still being written. */
  flush(): void {
    if (this.hasOpenUnit) return;
    for (let chunk = this.output.shift(); chunk !== undefined; chunk = this.output.shift()) {
      this.deliveredBytes += chunk.length;
      for (const reader of this.readers) reader(chunk);
      this.pool.give(chunk.region);
    }
  }

  private beginCommand(databaseIndex: number, wordCount: number): void {
    const { output } = this;
    if (this.isInUnit && this.unitCommands++ === 0) this.unitMark = output.mark();
    if (databaseIndex !== this.selectedIndex) {
      this.selectedIndex = databaseIndex;
      output.array(2);
      output.bulkText("SELECT");
      output.bulkInteger(databaseIndex);
    }
    output.array(wordCount);
  }
}
