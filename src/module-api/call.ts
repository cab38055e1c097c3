import type { Word } from "../keyspace/keyspace.ts";
import type { Slice } from "../memory/slice.ts";
import type { LinkReply } from "../protocol/link.ts";
import type { Reply } from "../protocol/reply.ts";
import type { DataType } from "./data-type.ts";
import type { DatabaseView, ModuleHost } from "./host.ts";
import type { Memory } from "./memory.ts";

/** A reply that is still to be written. Its client runs nothing else meanwhile. */
export interface Deferred {
  /** False once it is answered, or its client has gone or been unblocked. */
  readonly isOpen: boolean;
  /** Runs `finish` as the rest of the command, soon and between other commands, unless it is no longer open. */
  answer(finish: (call: ModuleCall) => void): void;
}

/** A shard's reply in RESP2. A string is a byte string, and an error a `CommandError`. */
export type ShardReply = LinkReply;

/**
 * What a handler works with. Each key that it gets from `edit`, or gives to `create`, `set` or `delete`, counts as
 * changed when it returns: WATCH, clients' caches and subscribers hear of it, and the command goes to the log and to
 * replicas as it came. Only a command with the flag "write" may change anything.
 *
 * Lookups throw WRONGTYPE for a key of another type. A value is good until the command returns; one that is a
 * `Slice`, only until its key is next written. A key is told from others by its `Slice`, which must stay as it is.
 */
export interface ModuleCall {
  readonly host: ModuleHost;
  readonly reply: Reply;
  /** The selected database. */
  readonly db: DatabaseView;
  /** The command comes from the log or from a primary, where it has succeeded: no limit or setting may refuse it. */
  readonly isReplay: boolean;
  /** False in a transaction, a script or a replay. */
  readonly mayDefer: boolean;

  read<Value>(key: Slice, type: DataType<Value>): Value | undefined;
  /** Like `read`, for a value that may then be changed in place. */
  edit<Value>(key: Slice, type: DataType<Value>): Value | undefined;
  /** Gives the key a new value, and keeps its expiry. If `build` throws, nothing changes and `memory` is freed. */
  create<Value>(key: Slice, type: DataType<Value>, build: (memory: Memory) => Value): Value;
  /** Like `create`, for a value that needs no `Memory`. A slice is copied. */
  set<Value>(key: Slice, type: DataType<Value>, value: Value): void;
  /** Takes away the expiry of a key of any type. */
  persist(key: Slice): void;
  /** Deletes a key of any type, also in another database. Returns whether it was there. Its event is "del" by default. */
  delete(key: Slice, db?: DatabaseView, event?: string): boolean;
  /** Says that a key from `edit` was left as it was, which spares the log. */
  unchanged(key: Slice): void;
  /** Says that the module's `savedData` changed, so that the command is logged. */
  changedSavedData(): void;
  /** Names the keyspace event of this command's changes, which by default is the command's name. */
  setEvent(event: string): void;
  /**
   * Logs these words instead of the command. Needed wherever a replay could turn out differently: after the use of
   * time, chance or a setting. May be called several times.
   */
  propagate(words: readonly Word[]): void;

  /**
   * Whether the client's ACL user may read, or write, every key that starts with this byte string: with this command,
   * or with the one that is named, which must take no keys.
   */
  mayAccessPrefix(prefix: string, access: "read" | "write", commandName?: string): boolean;
  /** The ACL user's name. */
  readonly user: string;

  /** For a handler that returns without a reply. Throws unless `mayDefer`. */
  defer(): Deferred;
  /**
   * Defers the reply, sends a command to the primary of every shard of the cluster, this node's too, and calls `finish`
   * with their replies. A shard that cannot be reached or does not answer in time gives an error.
   */
  askShards(words: readonly Word[], timeoutMs: number, finish: (call: ModuleCall, replies: ShardReply[]) => void): void;
}
