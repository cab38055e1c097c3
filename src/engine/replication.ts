import type { Slice } from "../memory/slice.ts";
import { CommandError } from "../protocol/errors.ts";
import type { Arguments } from "./arguments.ts";
import type { Client } from "./client.ts";

export const MASTER_DOWN = new CommandError(
  "MASTERDOWN Link with MASTER is down and replica-serve-stale-data is set to 'no'.",
);

export const HELLO_CHANNEL = "__sentinel__:hello";

export function isHelloChannel(channel: Slice): boolean {
  return channel.length === HELLO_CHANNEL.length && channel.toString() === HELLO_CHANNEL;
}

/** The state of the data after so many bytes of the replication stream that has this ID. */
export interface HistoryPoint {
  readonly id: string;
  readonly offset: number;
  /** The database that the stream has selected there. */
  readonly databaseIndex: number;
}

/** From the texts that a file has for it. Undefined unless they are all there and sound. */
export function parsePoint(id = "", offset = "", databaseIndex = ""): HistoryPoint | undefined {
  const isSound = /^[0-9a-f]{40}$/i.test(id) && /^\d{1,15}$/.test(offset) && /^\d{1,9}$/.test(databaseIndex);
  return isSound ? { id: id.toLowerCase(), offset: Number(offset), databaseIndex: Number(databaseIndex) } : undefined;
}

/** The other end of a replication link, as one of this instance's clients. */
export interface Peer {
  /** What it is to us, as CLIENT LIST names that. */
  readonly type: "master" | "slave";
  /** What it has yet to be sent. That memory is shared, and not the client's. */
  readonly owedBytes: number;
  /** With this, the client is sent no replies, but these bytes, in regions of the engine's pool. */
  nextOutput?(): Slice | undefined;
}

/** What commands and the files on disk ask of replication. */
export interface ReplicationHooks {
  /** What the data is, once the effect log has been flushed. Undefined if no other node could go on from it. */
  readonly point: HistoryPoint | undefined;
  /** Whether reads are refused, because the link to the primary is down. */
  readonly refusesStaleData: boolean;
  /** To be called once the data has been loaded, before anything changes it. */
  start(point: HistoryPoint | undefined): void;
  /** Ends all links and forgets the history, until the next `start`. */
  stop(): void;
  /** Sends the replicas a command that is no write, and so is not in the effect log. */
  broadcast(args: Arguments): void;
  /** Takes a message on the Sentinels' channel. Returns whether it was for this server alone. */
  hearSentinel(client: Client, message: string): boolean;
  /** Makes the next resync of each replica a full one. */
  changeId(): void;
  /** Returns whether a shutdown was waiting for the replicas. */
  abortShutdown(): boolean;
  info(section: "replication" | "memory" | "persistence" | "stats"): Record<string, string | number>;
}
