import { CommandError, type ModuleHost } from "../../../module-api/index.ts";
import type { SearchIndex } from "../search-index.ts";
import { AGGREGATE_OPTIONS } from "./options.ts";
import type { Table } from "./pipeline.ts";
import type { AggregateRequest } from "./request.ts";

export interface Cursor {
  readonly id: number;
  readonly index: SearchIndex;
  readonly user: string;
  readonly request: AggregateRequest;
  readonly table: Table;
  readonly bytes: number;
  readonly maxIdleMs: number;
  batchSize: number;
  /** The first row that has not been read. */
  position: number;
  lastUsedMs: number;
}

/** One server's open cursors. */
export class Cursors {
  private readonly host: ModuleHost;
  private readonly byId = new Map<number, Cursor>();
  private bytes = 0;

  constructor(host: ModuleHost) {
    this.host = host;
    host.onTick(() => this.sweep());
  }

  /** For FT.INFO. A cursor is idle whenever it is here. */
  reportOn(index: SearchIndex): Record<string, bigint> {
    this.sweep();
    return {
      global_idle: BigInt(this.byId.size),
      global_total: BigInt(this.byId.size),
      index_capacity: BigInt(this.host.setting(AGGREGATE_OPTIONS.index_cursor_limit)),
      index_total: BigInt(this.countOf(index)),
    };
  }

  /** Random, so that a restart or another node of a cluster does not give the same. It is exact as a double. */
  newId(): number {
    return 1 + Math.floor(this.host.storage.random.fraction() * 2 ** 52);
  }

  /** Throws if one more of this size would be too much. */
  checkRoom(index: SearchIndex, bytes: number): void {
    this.sweep();
    const limit = this.host.setting(AGGREGATE_OPTIONS.index_cursor_limit);
    if (this.countOf(index) >= limit) {
      throw new CommandError(`INDEX_CURSOR_LIMIT of ${limit} has been reached for an index`);
    }
    const maxBytes = this.host.setting(AGGREGATE_OPTIONS.cursor_max_memory);
    if (this.bytes + bytes > maxBytes)
      throw new CommandError(`CURSOR_MAX_MEMORY of ${maxBytes} bytes has been reached`);
  }

  put(cursor: Cursor): void {
    cursor.lastUsedMs = this.host.nowMs;
    this.byId.set(cursor.id, cursor);
    this.bytes += cursor.bytes;
  }

  /** Removes it. Another user's cursor is as good as none. A `count` other than 0 is its batch size from now on. */
  take(id: number, index: SearchIndex, user: string, count = 0): Cursor | undefined {
    const cursor = this.byId.get(id);
    if (cursor?.index !== index || cursor.user !== user) return undefined;
    this.remove(cursor);
    cursor.batchSize = count || cursor.batchSize;
    return this.isOver(cursor) ? undefined : cursor;
  }

  /** Deletes those that are idle for too long or have lost their index, and counts them. */
  sweep(): number {
    const { size } = this.byId;
    for (const cursor of this.byId.values()) if (this.isOver(cursor)) this.remove(cursor);
    return size - this.byId.size;
  }

  private countOf(index: SearchIndex): number {
    return [...this.byId.values()].filter((cursor) => cursor.index === index).length;
  }

  private isOver({ index, lastUsedMs, maxIdleMs }: Cursor): boolean {
    return index.isDropped || this.host.nowMs > lastUsedMs + maxIdleMs;
  }

  private remove(cursor: Cursor): void {
    this.byId.delete(cursor.id);
    this.bytes -= cursor.bytes;
  }
}
