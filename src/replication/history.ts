import type { HistoryPoint } from "../engine/replication.ts";
import { RegionPool } from "../memory/region-pool.ts";
import type { Slice } from "../memory/slice.ts";
import { type Platform, randomId } from "../platform/platform.ts";
import { SpillBuffer } from "./spill-buffer.ts";

const NO_ID = "0".repeat(40);

/**
 * The replication stream that has led to this instance's data. An ID and an offset name one state of the data on every
 * node, because only one run of one primary ever adds to an ID: whoever begins to write takes a new one first.
 *
 *   formerId | ......................... | formerEnd
 *   id       | ......................... ............ | offset
 *                                  | backlog          |
 *
 * Offsets count the bytes so far. PSYNC and INFO name the next byte instead, which is one more.
 */
export class History {
  id: string;
  formerId = NO_ID;
  formerEnd = -1;
  offset = 0;
  databaseIndex = 0;
  /** How the data differs from what the stream gives: by local writes, or by a command that failed. */
  deviation: "edited" | "broken" | undefined = undefined;
  /** The last bytes, for replicas that are behind or may come back. Without it, `offset` says nothing of the data. */
  backlog: SpillBuffer | undefined = undefined;
  /** Whether another node may know `id`. */
  isIdShared = true;
  /** Not the instance's, whose loans count towards `maxmemory`: evicting keys would only add to the stream. */
  readonly pool = new RegionPool();
  private readonly platform: Platform;

  constructor(platform: Platform) {
    this.platform = platform;
    this.id = randomId(this.platform);
  }

  get position(): HistoryPoint {
    return { id: this.id, offset: this.offset, databaseIndex: this.databaseIndex };
  }

  /** Like `position`, under the ID that most others know. Undefined unless the data is exactly that. */
  get point(): HistoryPoint | undefined {
    if (this.backlog === undefined || this.deviation !== undefined) return undefined;
    return this.isBranchUnused ? { ...this.position, id: this.formerId } : this.position;
  }

  private get isBranchUnused(): boolean {
    return !this.isIdShared && this.offset === this.formerEnd;
  }

  /** The data has been replaced by that of a point or, without one, is the start of a history of its own. */
  begin(point?: HistoryPoint): void {
    this.forget();
    this.id = point?.id ?? this.id;
    this.offset = point?.offset ?? this.offset;
    this.databaseIndex = point?.databaseIndex ?? 0;
    this.backlog = new SpillBuffer(this.pool, this.offset);
  }

  forget(): void {
    this.backlog?.close();
    this.backlog = this.deviation = undefined;
    this.changeId();
  }

  changeId(): void {
    this.id = randomId(this.platform);
    this.formerId = NO_ID;
    this.formerEnd = -1;
  }

  /** Goes on under the ID of a new primary or, as that primary, under a new one. */
  branch(id?: string): void {
    this.undoUnusedBranch();
    this.formerId = this.id;
    this.formerEnd = this.offset;
    this.id = id ?? randomId(this.platform);
    this.isIdShared = id !== undefined;
  }

  /** A primary that is made a replica before it has done anything can go on as if it had never been one. */
  undoUnusedBranch(): void {
    if (!this.isBranchUnused) return;
    this.id = this.formerId;
    this.formerId = NO_ID;
    this.formerEnd = -1;
  }

  append(bytes: Slice): void {
    this.backlog?.append(bytes);
    this.offset += bytes.length;
  }

  /** Why a replica whose data is at this ID and offset cannot go on from the backlog, if it cannot. */
  gapTo(id: string, offset: number): string | undefined {
    const { backlog } = this;
    const end = id === this.id ? this.offset : id === this.formerId ? this.formerEnd : -1;
    if (backlog === undefined || end < 0) return "its replication ID is not one of this server's";
    if (offset > end) return `it has ${offset - end} bytes that this server does not`;
    return offset < backlog.start ? `the backlog is ${backlog.start - offset} bytes too short` : undefined;
  }
}
