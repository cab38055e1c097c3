import type { Slice } from "../memory/slice.ts";
import type { CommandError } from "../protocol/errors.ts";

/** The aux field in which an RDB file has `ShardLogHooks.snapshot`. */
export const SHARD_FIELD = "redshank-shard";

/** What a shard's log says of its slots is part of the data. Those that take text throw a `CommandError` if it is bad. */
export interface ShardLogHooks {
  readonly snapshot: string | undefined;
  /** To be called whenever all data is replaced. */
  restore(snapshot: string | undefined): void;
  replay(entry: string): void;
}

/** One MIGRATE out of a slot that a managed shard is migrating. Its methods come in the order of their use. */
export interface Shipment {
  /** Why it has to be given up, if it has. */
  refusal(): CommandError | undefined;
  mayMark(): boolean;
  mark(keys: readonly Slice[]): void;
  maySend(): boolean;
  /** For the copies of one round. */
  nextStamp(): string;
  /** To be logged in one unit with the keys' deletion. */
  unmark(keys: readonly Slice[]): void;
  close(): void;
}

export interface TransitHooks {
  /** Whether the key may leave only by a shipment. */
  isGuarded(key: Slice): boolean;
  /** Whether its slot's target may have a copy of it. */
  isMarked(key: Slice): boolean;
  ship(key: Slice, timeoutMs: number): Shipment;
  /** On the target. Throws a `CommandError` unless a copy with this stamp may be taken. */
  admit(key: Slice, stamp: string): void;
}

/** For tests of a cluster. */
export interface ClusterFaults {
  /** Ignores arriving packets of the type that has this number on the bus, and no others. */
  dropPackets(typeNumber: number): void;
  /** Those with one node, or with all. Throws a `CommandError` if the node is unknown. */
  closeLinks(direction: "TO" | "FROM" | "ALL", nodeId: string | undefined): void;
}

/** What the layers below ask of a cluster node. */
export interface ClusterHooks {
  /** How many connections the bus has. */
  readonly linkCount: number;
  /** What they have yet to send or to read. */
  readonly linkBytes: number;
  readonly shardLog: ShardLogHooks;
  readonly transit: TransitHooks;
  readonly faults: ClusterFaults;
  /** Sends a message to all other nodes, or to those of this shard. */
  publish(type: "publish" | "publishshard", channel: Slice, message: Slice): void;
}
