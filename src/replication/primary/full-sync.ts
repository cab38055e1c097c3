import type { Engine } from "../../engine/engine.ts";
import type { Slice } from "../../memory/slice.ts";
import { fieldsOf } from "../../persistence/rdb/history-fields.ts";
import { writeKeyless } from "../../persistence/snapshot/snapshot-writer.ts";
import {
  type AuxFields,
  type SnapshotSink,
  Snapshots,
  type SnapshotTicket,
} from "../../persistence/snapshot/snapshots.ts";
import type { History } from "../history.ts";
import { SpillBuffer } from "../spill-buffer.ts";
import type { Spooler } from "./spooler.ts";

/** How far the snapshot runs ahead of its slowest recipient, and how much of it stays in memory if it cannot wait. */
const LEAD_BYTES = 2 * 1024 * 1024;
const MEMORY_BYTES = 8 * 1024 * 1024;

export interface Recipient {
  /** How much of the snapshot it has been sent. */
  readonly snapshotOffset: number;
  /** Without one, it must be told the length first, and so can be sent nothing until the snapshot is whole. */
  readonly endMark: string | undefined;
  /** The snapshot shows the data as it is now. */
  onInstant(): void;
  /** There is more to send. */
  wake(): void;
  drop(reason: string): void;
}

/**
 * One snapshot on its way to the replicas that asked for one before it began. It is made at the pace of the slowest,
 * unless another snapshot waits for its turn: then it runs ahead, to disk.
 */
export class FullSync implements SnapshotSink {
  readonly bytes: SpillBuffer;
  readonly recipients = new Set<Recipient>();
  /** By `platform.clock`. */
  readonly createdMs: number;
  hasBegun = false;
  isWhole = false;
  private isPaused = false;
  private ticket: SnapshotTicket | undefined = undefined;
  private readonly engine: Engine;
  private readonly history: History;
  private readonly spooler: Spooler;

  constructor(engine: Engine, history: History, spooler: Spooler) {
    this.engine = engine;
    this.history = history;
    this.spooler = spooler;
    this.bytes = new SpillBuffer(history.pool);
    this.createdMs = engine.platform.clock.nowMs();
  }

  /** More recipients can be added until `hasBegun`. It does nothing the second time. */
  request(): void {
    this.ticket ??= this.engine.feature(Snapshots).request({
      sink: this,
      onBegin: () => this.begin(),
      onEnd: (error) => this.end(error),
    });
  }

  /** In place of `request`, for a snapshot without keys. */
  writeKeyless(hasLibraries: boolean): void {
    this.engine.effects.flush();
    this.begin();
    try {
      writeKeyless(this.engine, this, hasLibraries);
      this.end(undefined);
    } catch (error) {
      this.end(error as Error);
    }
  }

  remove(recipient: Recipient): void {
    this.recipients.delete(recipient);
    if (this.recipients.size > 0) return this.review();
    this.ticket?.cancel();
    this.bytes.close();
  }

  /** To be called when a recipient has moved on, and now and then. */
  review(): void {
    const offsets = Array.from(this.recipients, ({ snapshotOffset }) => snapshotOffset);
    if (offsets.length === 0) return;
    this.bytes.release(Math.min(...offsets));
    if (!this.isPaused || this.shouldPause()) return;
    this.isPaused = false;
    this.ticket?.resume();
  }

  write(bytes: Slice): boolean {
    const { spooler } = this;
    this.bytes.append(bytes);
    spooler.spill(this.bytes, MEMORY_BYTES);
    if (!spooler.hasDisk && this.bytes.memoryBytes > Math.max(spooler.maxOwedBytes, MEMORY_BYTES))
      throw new Error("it is over client-output-buffer-limit, and there is no disk for it to wait on");
    for (const recipient of this.recipients) recipient.wake();
    this.isPaused = this.shouldPause();
    return !this.isPaused;
  }

  /** What cannot wait for the recipients goes to disk. */
  catchUp(): void {}

  private shouldPause(): boolean {
    if (this.bytes.length < LEAD_BYTES) return false;
    if (this.spooler.hasDisk && this.engine.feature(Snapshots).hasQueue) return false;
    return [...this.recipients].every(({ endMark }) => endMark !== undefined);
  }

  private begin(): AuxFields {
    const { history } = this;
    this.hasBegun = true;
    this.engine.effects.reselect();
    for (const recipient of this.recipients) recipient.onInstant();
    // A replica needs to know the stream's database in any case.
    return { "repl-stream-db": history.databaseIndex, ...fieldsOf(history.point), "aof-base": 0 };
  }

  private end(error: Error | undefined): void {
    this.isWhole = error === undefined;
    for (const recipient of this.recipients) {
      if (error === undefined) recipient.wake();
      else recipient.drop(`its snapshot has failed: ${error.message}`);
    }
  }
}
