/**
 * The packets of Redis's cluster bus. Integers are big-endian, an ID is 40 characters, and an IP address is text that
 * is padded with zeros to 46 bytes.
 *
 *   packet     | header: 2256 bytes, laid out as `AT` says | body |
 *   heartbeat  | rumour: 104 bytes, as `RUMOUR_AT` says | ... | extension | ... |      ping, pong and meet
 *   extension  | length: u32 | type: u16 | 0: u16 | data, padded to a multiple of 8 |
 *   fail       | id |
 *   update     | configEpoch: u64 | id | slots: 2048 bytes |
 *   publish    | channelLength: u32 | messageLength: u32 | channel | message |         and publishshard
 *   in-sync    | JSON |                                                                ours alone
 *   module     | moduleId: u64 | length: u32 | type: u8 | data |
 */
import type { Slice } from "../../memory/slice.ts";
import type { Message } from "../in-sync/messages.ts";
import type { Stance } from "../node.ts";

/** In the order of their numbers, but for the last, and as CLUSTER INFO names them. */
export const PACKET_TYPES = [
  "ping",
  "pong",
  "meet",
  "fail",
  "publish",
  "auth-req",
  "auth-ack",
  "update",
  "mfstart",
  "module",
  "publishshard",
  "in-sync",
] as const;
/** Far from those that Redis may add. */
const IN_SYNC_TYPE = 0x5253; // "RS"

export function numberOfType(type: Body["type"]): number {
  return type === "in-sync" ? IN_SYNC_TYPE : PACKET_TYPES.indexOf(type);
}

export function typeOfNumber(number: number): Body["type"] | undefined {
  if (number === IN_SYNC_TYPE) return "in-sync";
  return number < PACKET_TYPES.length - 1 ? PACKET_TYPES[number] : undefined;
}

export const SIGNATURE = 0x52436d62; // "RCmb"
export const VERSION = 1;
export const ID_BYTES = 40;
export const IP_BYTES = 46;
export const HEADER_BYTES = 2256;
export const RUMOUR_BYTES = 104;
export const EXTENSION_HEAD_BYTES = 8;

export const AT = {
  length: 4,
  version: 8,
  port: 10,
  type: 12,
  rumourCount: 14,
  currentEpoch: 16,
  configEpoch: 24,
  offset: 32,
  senderId: 40,
  slots: 80,
  primaryId: 2128,
  ip: 2168,
  extensionCount: 2214,
  otherPort: 2246,
  busPort: 2248,
  flags: 2250,
  isDown: 2252,
  marks: 2253,
  stance: 2255,
} as const;

export const RUMOUR_AT = { pinged: 40, pong: 44, ip: 48, port: 94, busPort: 96, flags: 98, otherPort: 100 } as const;

/** The bits of a node's `flags`. */
export const FLAG = { primary: 1, replica: 2, suspected: 4, failed: 8, myself: 16, noAddress: 64, noFailover: 512 };
/** The bits of a header's `marks`. */
export const MARK = { paused: 1, forced: 2, extended: 4 };
/** The bits of a header's `stance`, a byte that Redis neither sets nor reads. */
export const STANCE = { speaks: 0x80, willing: 0x40, managed: 0x20, refused: 0x10 };
export const EXTENSION = { hostname: 0, humanName: 1, forgotten: 2, shardId: 3 };

export interface WireAddress {
  /** In a header, empty unless it is announced. */
  readonly ip: string;
  /** For TLS if the bus uses TLS. `otherPort` is then the plain one, and the other way round. */
  readonly port: number;
  readonly otherPort: number;
  readonly busPort: number;
}

/** What every packet says of its sender. */
export interface Header {
  readonly senderId: string;
  readonly address: WireAddress;
  readonly flags: number;
  readonly primaryId: string | undefined;
  readonly currentEpoch: number;
  /** A replica gives its primary's epoch and slots. */
  readonly configEpoch: number;
  readonly slots: Buffer;
  readonly offset: number;
  readonly isDown: boolean;
  /** It holds back writes for a manual failover, so its offset is final. */
  readonly isPaused: boolean;
  readonly stance: Stance;
}

/** What the sender knows of a third node. Times are since 1970, and 0 for never. */
export interface Rumour {
  readonly id: string;
  readonly address: WireAddress;
  readonly flags: number;
  readonly pingedSeconds: number;
  readonly pongSeconds: number;
}

export interface Heartbeat {
  readonly type: "ping" | "pong" | "meet";
  readonly rumours: readonly Rumour[];
  readonly hostname: string;
  readonly humanName: string;
  /** Redis has these two from 7.2 on. */
  readonly shardId: string | undefined;
  readonly forgotten: readonly { readonly id: string; readonly ttlSeconds: number }[];
}

export type Body =
  | Heartbeat
  | { readonly type: "fail"; readonly id: string }
  | { readonly type: "update"; readonly id: string; readonly configEpoch: number; readonly slots: Buffer }
  | { readonly type: "publish" | "publishshard"; readonly channel: Slice; readonly message: Slice }
  | { readonly type: "in-sync"; readonly message: Message }
  | { readonly type: "auth-req"; readonly isForced: boolean }
  | { readonly type: "auth-ack" | "mfstart" | "module" };

/** One that has been decoded borrows its buffers and slices from the input. */
export interface Packet {
  readonly header: Header;
  readonly body: Body;
}

export function isHeartbeat(body: Body): body is Heartbeat {
  return "rumours" in body;
}
