import { isAnnouncedHost, isAnnouncedHostname, isHumanName } from "../../engine/config/cluster-options.ts";
import { Slice } from "../../memory/slice.ts";
import { parseFields } from "../../replication/in-sync/records.ts";
import { isMessage } from "../in-sync/messages.ts";
import { isNodeId } from "../node.ts";
import { BITMAP_BYTES } from "../slot-bitmap.ts";
import {
  AT,
  type Body,
  EXTENSION,
  EXTENSION_HEAD_BYTES,
  HEADER_BYTES,
  type Header,
  type Heartbeat,
  ID_BYTES,
  IP_BYTES,
  MARK,
  type Packet,
  RUMOUR_AT,
  RUMOUR_BYTES,
  type Rumour,
  SIGNATURE,
  STANCE,
  typeOfNumber,
  VERSION,
  type WireAddress,
} from "./packet.ts";

/** How much of a packet `packetLength` needs. */
export const PREFIX_BYTES = 14;
/** More than the longest heartbeat, with 65,535 rumours and as many forgotten nodes. */
const MAX_CONTROL_BYTES = 16 * 1024 * 1024;
/** Leaves room for epochs to go on rising without being rounded. */
const MAX_U64 = 2 ** 52;

export class MalformedPacket extends Error {}

function check(isSound: boolean, problem: string): void {
  if (!isSound) throw new MalformedPacket(problem);
}

/** Checks the start of a packet, so that what is no packet is refused before more of it is kept. */
export function packetLength(bytes: Buffer, at: number, maxMessageBytes: number): number {
  check(bytes.readUInt32BE(at) === SIGNATURE, "it lacks the signature");
  check(bytes.readUInt16BE(at + AT.version) === VERSION, "its version is unknown");
  const length = bytes.readUInt32BE(at + AT.length);
  const isPublished = typeOfNumber(bytes.readUInt16BE(at + AT.type))?.startsWith("publish");
  check(length >= HEADER_BYTES, "it is too short");
  check(length <= (isPublished ? maxMessageBytes : MAX_CONTROL_BYTES), "it is too long");
  return length;
}

function readU64(bytes: Buffer, at: number): number {
  const value = bytes.readUInt32BE(at) * 2 ** 32 + bytes.readUInt32BE(at + 4);
  check(value <= MAX_U64, "a number is too large");
  return value;
}

function readId(bytes: Buffer, at: number): string {
  const id = bytes.toString("latin1", at, at + ID_BYTES);
  check(isNodeId(id), "an ID is not one");
  return id;
}

/** Up to the first zero. */
function readText(bytes: Buffer, at: number, limit: number): string {
  let end = at;
  while (end < limit && bytes[end] !== 0) end++;
  return end === at ? "" : bytes.toString("latin1", at, end);
}

function readAddress(bytes: Buffer, base: number, at: Record<keyof WireAddress, number>): WireAddress {
  const ip = readText(bytes, base + at.ip, base + at.ip + IP_BYTES);
  check(isAnnouncedHost(ip), "an address is not one");
  return {
    ip,
    port: bytes.readUInt16BE(base + at.port),
    otherPort: bytes.readUInt16BE(base + at.otherPort),
    busPort: bytes.readUInt16BE(base + at.busPort),
  };
}

function readHeader(bytes: Buffer): Header {
  const senderId = readId(bytes, AT.senderId);
  const primaryId = bytes[AT.primaryId] === 0 ? undefined : readId(bytes, AT.primaryId);
  check(primaryId !== senderId, "its sender is its own replica");
  const stance = bytes[AT.stance] & STANCE.speaks ? bytes[AT.stance] : 0;
  return {
    senderId,
    address: readAddress(bytes, 0, AT),
    flags: bytes.readUInt16BE(AT.flags),
    primaryId,
    currentEpoch: readU64(bytes, AT.currentEpoch),
    configEpoch: readU64(bytes, AT.configEpoch),
    slots: bytes.subarray(AT.slots, AT.slots + BITMAP_BYTES),
    offset: readU64(bytes, AT.offset),
    isDown: bytes[AT.isDown] !== 0,
    isPaused: (bytes[AT.marks] & MARK.paused) !== 0,
    stance: {
      speaksInSync: stance !== 0,
      isWilling: (stance & STANCE.willing) !== 0,
      isManaged: (stance & STANCE.managed) !== 0,
      isRefused: (stance & STANCE.refused) !== 0,
    },
  };
}

function readHeartbeat(bytes: Buffer, type: Heartbeat["type"]): Heartbeat {
  const rumoursEnd = HEADER_BYTES + bytes.readUInt16BE(AT.rumourCount) * RUMOUR_BYTES;
  check(rumoursEnd <= bytes.length, "its gossip is cut short");
  const rumours: Rumour[] = [];
  let at = HEADER_BYTES;
  for (; at < rumoursEnd; at += RUMOUR_BYTES) {
    rumours.push({
      id: readId(bytes, at),
      address: readAddress(bytes, at, RUMOUR_AT),
      flags: bytes.readUInt16BE(at + RUMOUR_AT.flags),
      pingedSeconds: bytes.readUInt32BE(at + RUMOUR_AT.pinged),
      pongSeconds: bytes.readUInt32BE(at + RUMOUR_AT.pong),
    });
  }

  let [hostname, humanName] = ["", ""];
  let shardId: string | undefined;
  const forgotten = [];
  for (let left = bytes[AT.marks] & MARK.extended ? bytes.readUInt16BE(AT.extensionCount) : 0; left > 0; left--) {
    const start = at + EXTENSION_HEAD_BYTES;
    check(start <= bytes.length, "an extension is missing");
    const kind = bytes.readUInt16BE(at + 4);
    at += bytes.readUInt32BE(at);
    const neededBytes = kind === EXTENSION.forgotten ? ID_BYTES + 8 : kind === EXTENSION.shardId ? ID_BYTES : 0;
    check(at >= start + neededBytes && at <= bytes.length && at % 8 === 0, "an extension has the wrong length");
    if (kind === EXTENSION.hostname) hostname = readText(bytes, start, at);
    else if (kind === EXTENSION.humanName) humanName = readText(bytes, start, at);
    else if (kind === EXTENSION.shardId) shardId = readId(bytes, start);
    else if (kind === EXTENSION.forgotten)
      forgotten.push({ id: readId(bytes, start), ttlSeconds: readU64(bytes, start + ID_BYTES) });
  }
  check(at === bytes.length, "it is longer than its parts");
  // Another server may allow names that we could not store. That is no reason to lose the node.
  if (!isAnnouncedHostname(hostname)) hostname = "";
  if (!isHumanName(humanName)) humanName = "";
  return { type, rumours, hostname, humanName, shardId, forgotten };
}

function readBody(bytes: Buffer, type: Body["type"]): Body {
  const bodyBytes = bytes.length - HEADER_BYTES;
  const expect = (length: number): void => check(bodyBytes === length, "its length does not fit its type");
  const lengthAt = (at: number): number => (bodyBytes < at + 4 ? 0 : bytes.readUInt32BE(HEADER_BYTES + at));
  switch (type) {
    case "ping":
    case "pong":
    case "meet":
      return readHeartbeat(bytes, type);
    case "fail":
      expect(ID_BYTES);
      return { type, id: readId(bytes, HEADER_BYTES) };
    case "update": {
      expect(8 + ID_BYTES + BITMAP_BYTES);
      const slots = bytes.subarray(-BITMAP_BYTES);
      return { type, configEpoch: readU64(bytes, HEADER_BYTES), id: readId(bytes, HEADER_BYTES + 8), slots };
    }
    case "publish":
    case "publishshard": {
      expect(8 + lengthAt(0) + lengthAt(4));
      const both = Slice.from(bytes).part(HEADER_BYTES + 8);
      return { type, channel: both.part(0, lengthAt(0)), message: both.part(lengthAt(0)) };
    }
    case "in-sync": {
      const message = parseFields(bytes.toString("latin1", HEADER_BYTES));
      if (!isMessage(message)) throw new MalformedPacket("its message is not one");
      return { type, message };
    }
    case "auth-req":
      expect(0);
      return { type, isForced: (bytes[AT.marks] & MARK.forced) !== 0 };
    default:
      expect(type === "module" ? 13 + lengthAt(8) : 0);
      return { type };
  }
}

/** `bytes` are as many as `packetLength` gave. Undefined for a type that we do not know, which is no fault. */
export function decodePacket(bytes: Buffer): Packet | undefined {
  const type = typeOfNumber(bytes.readUInt16BE(AT.type));
  return type === undefined ? undefined : { header: readHeader(bytes), body: readBody(bytes, type) };
}
