import type { SlotRange } from "../cluster/slot-bitmap.ts";
import type { Option } from "../engine/config/option.ts";
import type { Slice } from "../memory/slice.ts";
import type { Budget, Job, Storage } from "../structures/storage.ts";
import type { DataType } from "./data-type.ts";
import type { Memory } from "./memory.ts";

/** The fields of a hash that have not expired. */
export interface HashView {
  get(field: Slice): Slice | undefined;
  /** The slices are good during the visit. */
  each(visit: (field: Slice, value: Slice) => void): void;
  /** When the next of its fields expires, or Infinity. */
  readonly nextExpiryMs: number;
}

/**
 * Looks at a database and leaves no trace, so it is safe anywhere: in listeners and jobs too. A key that has expired
 * or is of another type gives undefined. What it returns is good until the next write.
 */
export interface DatabaseView {
  readonly index: number;
  readonly size: number;
  has(key: Slice): boolean;
  /** Speeds up the lookups of these keys that follow, by overlapping their cache misses. It heeds the first 64. */
  prefetch(keys: readonly Slice[]): void;
  value<Value>(key: Slice, type: DataType<Value>): Value | undefined;
  string(key: Slice): Slice | undefined;
  hash(key: Slice): HashView | undefined;
  /** The key is gone once `host.nowMs` is past this. Infinity if it does not expire. */
  expiryOf(key: Slice): number;
  /** Visits about `count` keys, and returns the cursor to go on from. A walk starts and ends at 0, and sees each key that stays. */
  scan(cursor: number, count: number, visit: (key: Slice) => void): number;
  /** Only in a cluster. Keys that have expired may be among them. */
  keysInSlot(slot: number): Slice[];
}

/** This node's part in a cluster's slots, at one moment. */
export interface Slots {
  /** None on a replica. */
  readonly owned: readonly SlotRange[];
  /** Those of them whose keys are being moved to another node. */
  readonly leaving: readonly number[];
  /** Not yet owned, and being moved here. */
  readonly arriving: readonly number[];
  /** Not owned, though keys of them are here: arriving ones, or ones that are left over. */
  readonly foreign: readonly number[];
}

/** Called in the middle of other commands, so it must not write. */
export interface KeyListener {
  /** The key's value or expiry changed, or it is gone. `key` is good during the call. */
  keyChanged(db: DatabaseView, key: Slice, event: string | undefined): void;
  /** All keys changed at once. After a "flush" there are none; a "replacement" is a swap or a load. */
  databaseReplaced(db: DatabaseView, cause: "flush" | "replacement"): void;
}

/** One server, as one module sees it. */
export interface ModuleHost {
  /** The data's time, which stands still during a command. */
  readonly nowMs: number;
  readonly databases: readonly DatabaseView[];
  readonly isCluster: boolean;
  readonly isReplica: boolean;
  /** While the server reads its files, or a primary's snapshot. */
  readonly isLoading: boolean;

  /** This server's one object of a class, made on first use. */
  state<State>(type: new (host: ModuleHost) => State): State;
  /** The present value of one of the module's `options`. */
  setting<Value>(option: Option<Value>): Value;
  /** As CONFIG SET does. Throws a `CommandError` for a bad value. */
  configure(option: Option<unknown>, text: string): void;
  log(level: "verbose" | "notice" | "warning", message: string): void;
  /** A running clock, for bounds on time. */
  clockMs(): number;
  /** Only in a cluster. */
  slots(): Slots;

  /** Returns the function that ends it. A listener costs every write something, so listen only while you need to. */
  listen(listener: KeyListener): () => void;
  /** Gives the job slices of time between commands for as long as it has work. Call it again when there is more. */
  schedule(job: Job): void;
  /** Calls the listener ten times a second. */
  onTick(listener: () => void): void;
  /** From `onTick`, runs a command as a client with all rights would, and drops its reply. Words are byte strings. */
  send(words: readonly string[]): void;

  /** Memory that belongs to no key, and lasts until it is released. */
  newMemory(): Memory;
  /**
   * The allocator beneath `Memory`, for many small allocations that should have no object each, and the keyed hash
   * and the randomness that go with it. Whoever keeps its handles frees them, and passes them on in `onCompaction`.
   */
  readonly storage: Storage;
  /**
   * `relocate` replaces each handle by `heap.relocate(handle)`, from `cursor` until the budget is spent, and returns
   * the cursor to go on from. A walk starts and ends at 0. Returns the function that ends it.
   */
  onCompaction(relocate: (cursor: number, budget: Budget) => number): () => void;
}
