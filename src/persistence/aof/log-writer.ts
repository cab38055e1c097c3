import { crc32 } from "node:zlib";
import type { Settings } from "../../engine/config/options.ts";
import type { Engine } from "../../engine/engine.ts";
import type { HistoryPoint } from "../../engine/replication.ts";
import { RegionPool } from "../../memory/region-pool.ts";
import type { Slice } from "../../memory/slice.ts";
import type { Timer } from "../../platform/clock.ts";
import type { OpenFile } from "../../platform/files.ts";
import { RespWriter } from "../../protocol/resp-writer.ts";
import { formatHeader } from "./batch-header.ts";

export type SyncPolicy = Settings["appendfsync"];

/** Even "no" syncs as often as Linux would, which bounds the stretch in which a hole can pass for a crash's work. */
const SYNC_INTERVAL_MS = { always: 0, everysec: 1000, no: 30_000 };
/** Under "everysec", a sync that takes longer holds up replies, so that what a crash can lose stays bounded. */
const MAX_SYNC_DELAY_MS = 2000;
/** A sync costs as much as many commands, so one waits this long at most while writes keep arriving. */
const MAX_GATHERING_MS = 1;
const RETRY_MS = 250;
const POINT_INTERVAL_MS = 1000;

export interface WriterOwner {
  policyOf(writer: LogWriter): SyncPolicy;
  /** Between two calls of `flush`, an offset has moved or a failure has begun or ended. */
  onProgress(): void;
}

interface Batch {
  readonly buffers: Buffer[];
  readonly chunks: Slice[];
  readonly bytes: number;
  /** Where it ends in the effect log. */
  readonly offset: number;
}

/**
 * Appends the effect log, from its making on, to one file. A turn's effects are one batch and one write, into the
 * kernel's cache. One sync runs at a time, off the main thread; under "always", the next batch gathers meanwhile.
 */
export class LogWriter {
  /** The bytes of whole batches in the file. */
  size: number;
  /** Offsets in the effect log: what is on disk, and what may be acknowledged under the policy. */
  syncedOffset: number;
  safeOffset: number;
  /** Why the last write failed. It is tried again, with the same bytes. */
  writeError: Error | undefined = undefined;
  /** Why a sync failed. The kernel may have dropped those pages and will not say so again, so the file is spoilt. */
  syncError: Error | undefined = undefined;
  isSyncing = false;
  delayedSyncCount = 0;
  private receivedOffset: number;
  private writtenOffset: number;
  /** What is to be synced without waiting for the policy's interval. */
  private urgentOffset = 0;
  private syncedSize: number;
  /** What `syncNow` has synced, and how much of that no other sync can still call into doubt. */
  private forcedSize = 0;
  private confirmedSize = 0;
  private syncStartedMs: number;
  private expectsMore = false;
  private gatheringSinceMs = Infinity;
  private stampedSeconds = 0;
  private failedBatch: Batch | undefined = undefined;
  private timer: Timer | undefined = undefined;
  private isClosed = false;
  private isAttached = true;
  /** Where in the replication stream the received effects end, and where the file says that it ends. */
  private point: HistoryPoint | undefined = undefined;
  private notedPoint: HistoryPoint | undefined = undefined;
  private notedMs = 0;
  /** A pool of its own, since counting these bytes towards `maxmemory` would evict keys, which logs yet more. */
  readonly pool = new RegionPool();
  private readonly pending = new RespWriter(this.pool, () => {});
  private readonly engine: Engine;
  private readonly file: OpenFile;
  private readonly owner: WriterOwner;

  /** The file's first `size` bytes must be synced. The writer closes it. */
  constructor(engine: Engine, file: OpenFile, size: number, owner: WriterOwner) {
    this.engine = engine;
    this.file = file;
    this.owner = owner;
    this.size = this.syncedSize = size;
    this.syncStartedMs = engine.platform.clock.nowMs();
    engine.effects.subscribe(this.receive);
    this.receivedOffset = this.writtenOffset = this.syncedOffset = this.safeOffset = engine.effects.offset;
  }

  get failure(): Error | undefined {
    return this.syncError ?? this.writeError;
  }

  /** It has failed, and has synced all that it can for now. */
  get isStuck(): boolean {
    return this.syncError !== undefined || (this.writeError !== undefined && this.syncedOffset === this.writtenOffset);
  }

  get bufferedBytes(): number {
    return this.receivedOffset - this.writtenOffset;
  }

  /** Syncs the effect log up to `offset` as soon as it can, whatever the policy. */
  hurry(offset: number): void {
    this.urgentOffset = Math.max(this.urgentOffset, offset);
    this.engine.scheduler.requestTurn();
  }

  /** Takes no more effects. Returns the offset at which the file will end. */
  detach(): number {
    this.engine.effects.unsubscribe(this.receive);
    this.updatePoint();
    this.isAttached = false;
    return this.receivedOffset;
  }

  /** Drops what is not yet written. */
  close(): void {
    this.detach();
    this.isClosed = true;
    this.timer?.cancel();
    this.file.close();
  }

  /** To be called once a turn, after the effect log has been flushed. */
  flush(): void {
    if (this.receivedOffset === this.syncedOffset || this.isClosed || this.syncError !== undefined) return;
    const policy = this.owner.policyOf(this);
    if (policy !== "always" || !(this.isSyncing || this.gathers())) this.writePending();
    const sinceSyncMs = this.engine.platform.clock.nowMs() - this.syncStartedMs;
    const isLagging = policy === "everysec" && this.isSyncing && sinceSyncMs > MAX_SYNC_DELAY_MS;
    if (!this.isSyncing && this.writtenOffset > this.syncedOffset) {
      const delayMs = this.urgentOffset > this.syncedOffset ? 0 : SYNC_INTERVAL_MS[policy] - sinceSyncMs;
      if (delayMs <= 0) this.sync();
      else this.timer ??= this.wakeAfter(Math.min(delayMs, SYNC_INTERVAL_MS.everysec));
    }
    if (policy !== "always" && !isLagging) this.safeOffset = this.writtenOffset;
  }

  /** Blocks. It moves no offset, since a sync that is under way may be the one that gets to hear of an error. */
  syncNow(): void {
    if (this.receivedOffset === this.syncedOffset) return;
    this.writePending();
    try {
      this.file.sync();
      this.forcedSize = this.size;
      if (!this.isSyncing) this.confirmedSize = this.size;
    } catch (error) {
      this.noteSpoilt(error as Error);
    }
    this.owner.onProgress();
  }

  /** Whether to let another turn add to the batch, because the last one did or has sent writers their replies. */
  private gathers(): boolean {
    const { platform, scheduler } = this.engine;
    const nowMs = platform.clock.nowMs();
    this.gatheringSinceMs = Math.min(this.gatheringSinceMs, nowMs);
    const gathers = this.expectsMore && nowMs - this.gatheringSinceMs < MAX_GATHERING_MS;
    this.expectsMore = false;
    if (gathers) scheduler.requestTurn();
    else this.gatheringSinceMs = Infinity;
    return gathers;
  }

  /** Pings and messages move the replication offset and log nothing. A batch without commands keeps up with them. */
  notePoint(isLast: boolean): void {
    const isDue = isLast || this.engine.platform.clock.nowMs() >= this.notedMs + POINT_INTERVAL_MS;
    if (!isDue || this.bufferedBytes > 0 || this.failure !== undefined) return;
    this.updatePoint();
    const { point, notedPoint } = this;
    if (point && (point.offset !== notedPoint?.offset || point.id !== notedPoint.id)) this.write(this.takeBatch());
  }

  private updatePoint(): void {
    const { effects, replication } = this.engine;
    if (this.isAttached) this.point = effects.offset === this.receivedOffset ? replication?.point : undefined;
  }

  private writePending(): void {
    if (this.pending.length > 0 && this.failure === undefined) this.write(this.takeBatch());
  }

  private readonly receive = (bytes: Slice): void => {
    this.pending.raw(bytes);
    this.receivedOffset += bytes.length;
    this.expectsMore = true;
  };

  private takeBatch(): Batch {
    const { pending } = this;
    const { length } = pending;
    const chunks: Slice[] = [];
    for (let chunk = pending.shift(); chunk !== undefined; chunk = pending.shift()) chunks.push(chunk);
    const buffers = chunks.map((chunk) => chunk.toBuffer());
    const crc = buffers.reduce((soFar, buffer) => crc32(buffer, soFar), 0);
    const stamp = this.timestamp();
    const unsyncedBytes = this.size + stamp.length - this.syncedSize;
    this.updatePoint();
    this.notedPoint = this.point;
    this.notedMs = this.engine.platform.clock.nowMs();
    const head = stamp + formatHeader({ length, unsyncedBytes, crc, point: this.point });
    buffers.unshift(Buffer.from(head, "latin1"));
    return { buffers, chunks, bytes: head.length + length, offset: this.receivedOffset };
  }

  private timestamp(): string {
    const seconds = Math.floor(this.engine.keyspace.nowMs / 1000);
    if (!this.engine.config.values["aof-timestamp-enabled"] || seconds <= this.stampedSeconds) return "";
    this.stampedSeconds = seconds;
    return `#TS:${seconds}\r\n`;
  }

  private write(batch: Batch): void {
    try {
      this.file.write(batch.buffers, this.size);
    } catch (error) {
      this.writeError = error as Error;
      this.failedBatch = batch;
      this.cutBackTo(this.size);
      this.timer?.cancel();
      this.timer = this.wakeAfter(RETRY_MS);
      return;
    }
    this.writeError = this.failedBatch = undefined;
    this.size += batch.bytes;
    this.writtenOffset = batch.offset;
    for (const { region } of batch.chunks) this.pool.give(region);
  }

  private wakeAfter(delayMs: number): Timer {
    return this.engine.platform.clock.after(delayMs, () => {
      this.timer = undefined;
      if (this.failedBatch !== undefined) this.write(this.failedBatch);
      this.engine.scheduler.requestTurn();
      this.owner.onProgress();
    });
  }

  private sync(): void {
    const { size, writtenOffset, engine } = this;
    const { clock } = engine.platform;
    this.isSyncing = true;
    this.syncStartedMs = clock.nowMs();
    this.file.sync((error) => {
      if (this.isClosed) return;
      this.isSyncing = false;
      this.expectsMore = true;
      const durationMs = clock.nowMs() - this.syncStartedMs;
      if (durationMs > MAX_SYNC_DELAY_MS) this.delayedSyncCount++;
      if (this.owner.policyOf(this) === "always") engine.latency.note("aof-fsync-always", durationMs);
      if (error !== undefined) this.noteSpoilt(error);
      else if (this.syncError === undefined) this.noteSynced(size, writtenOffset);
      engine.scheduler.requestTurn();
      this.owner.onProgress();
    });
  }

  private noteSynced(size: number, offset: number): void {
    this.syncedSize = size;
    this.confirmedSize = this.forcedSize;
    this.syncedOffset = offset;
    this.safeOffset = Math.max(this.safeOffset, offset);
  }

  private noteSpoilt(error: Error): void {
    this.syncError = error;
    // A restart would read these bytes from the kernel's cache, and build on what the disk does not have.
    this.cutBackTo(Math.max(this.syncedSize, this.confirmedSize));
  }

  private cutBackTo(size: number): void {
    try {
      this.file.truncate(size);
    } catch {
      // What stays is a torn tail, which loading cuts.
    }
  }
}
