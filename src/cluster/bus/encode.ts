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
  MARK,
  numberOfType,
  type Packet,
  RUMOUR_AT,
  RUMOUR_BYTES,
  type Rumour,
  SIGNATURE,
  STANCE,
  VERSION,
} from "./packet.ts";

function writeU64(bytes: Buffer, value: number, at: number): void {
  bytes.writeUInt32BE(Math.floor(value / 2 ** 32), at);
  bytes.writeUInt32BE(value >>> 0, at + 4);
}

/** All zeros, with room for a header. */
function blank(bodyBytes: number): Buffer {
  return Buffer.allocUnsafe(HEADER_BYTES + bodyBytes).fill(0);
}

function writeRumour(bytes: Buffer, { id, address, flags, pingedSeconds, pongSeconds }: Rumour, at: number): void {
  bytes.write(id, at, "latin1");
  bytes.writeUInt32BE(pingedSeconds >>> 0, at + RUMOUR_AT.pinged);
  bytes.writeUInt32BE(pongSeconds >>> 0, at + RUMOUR_AT.pong);
  bytes.write(address.ip, at + RUMOUR_AT.ip, "latin1");
  bytes.writeUInt16BE(address.port, at + RUMOUR_AT.port);
  bytes.writeUInt16BE(address.busPort, at + RUMOUR_AT.busPort);
  bytes.writeUInt16BE(flags, at + RUMOUR_AT.flags);
  bytes.writeUInt16BE(address.otherPort, at + RUMOUR_AT.otherPort);
}

/** Each is a text and perhaps a number, which follows it. */
function extensionsOf({ hostname, humanName, forgotten, shardId }: Heartbeat) {
  const all: { type: number; text: string; number?: number }[] = [];
  if (hostname !== "") all.push({ type: EXTENSION.hostname, text: `${hostname}\0` });
  if (humanName !== "") all.push({ type: EXTENSION.humanName, text: `${humanName}\0` });
  for (const { id, ttlSeconds } of forgotten) all.push({ type: EXTENSION.forgotten, text: id, number: ttlSeconds });
  if (shardId !== undefined) all.push({ type: EXTENSION.shardId, text: shardId });
  return all.map(({ type, text, number }) => {
    const length = EXTENSION_HEAD_BYTES + Math.ceil(text.length / 8) * 8 + (number === undefined ? 0 : 8);
    return { type, text, number, length };
  });
}

function encodeHeartbeat(heartbeat: Heartbeat): Buffer {
  const { rumours } = heartbeat;
  const extensions = extensionsOf(heartbeat);
  const bytes = blank(extensions.reduce((sum, { length }) => sum + length, rumours.length * RUMOUR_BYTES));
  bytes.writeUInt16BE(rumours.length, AT.rumourCount);
  bytes.writeUInt16BE(extensions.length, AT.extensionCount);
  if (extensions.length > 0) bytes[AT.marks] = MARK.extended;
  let at = HEADER_BYTES;
  for (const rumour of rumours) {
    writeRumour(bytes, rumour, at);
    at += RUMOUR_BYTES;
  }
  for (const { type, text, number, length } of extensions) {
    bytes.writeUInt32BE(length, at);
    bytes.writeUInt16BE(type, at + 4);
    bytes.write(text, at + EXTENSION_HEAD_BYTES, "latin1");
    at += length;
    if (number !== undefined) writeU64(bytes, number, at - 8);
  }
  return bytes;
}

function encodeBody(body: Body): Buffer {
  switch (body.type) {
    case "ping":
    case "pong":
    case "meet":
      return encodeHeartbeat(body);
    case "fail": {
      const bytes = blank(ID_BYTES);
      bytes.write(body.id, HEADER_BYTES, "latin1");
      return bytes;
    }
    case "update": {
      const bytes = blank(8 + ID_BYTES + BITMAP_BYTES);
      writeU64(bytes, body.configEpoch, HEADER_BYTES);
      bytes.write(body.id, HEADER_BYTES + 8, "latin1");
      bytes.set(body.slots, HEADER_BYTES + 8 + ID_BYTES);
      return bytes;
    }
    case "publish":
    case "publishshard": {
      const { channel, message } = body;
      const bytes = blank(8 + channel.length + message.length);
      bytes.writeUInt32BE(channel.length, HEADER_BYTES);
      bytes.writeUInt32BE(message.length, HEADER_BYTES + 4);
      channel.region.bytes.copy(bytes, HEADER_BYTES + 8, channel.start, channel.end);
      message.region.bytes.copy(bytes, HEADER_BYTES + 8 + channel.length, message.start, message.end);
      return bytes;
    }
    case "in-sync":
      return Buffer.concat([blank(0), Buffer.from(JSON.stringify(body.message), "latin1")]);
    default: {
      const bytes = blank(0);
      if (body.type === "auth-req" && body.isForced) bytes[AT.marks] = MARK.forced;
      return bytes;
    }
  }
}

function writeHeader(bytes: Buffer, header: Header): void {
  const { address, stance } = header;
  bytes.writeUInt32BE(SIGNATURE, 0);
  bytes.writeUInt32BE(bytes.length, AT.length);
  bytes.writeUInt16BE(VERSION, AT.version);
  bytes.writeUInt16BE(address.port, AT.port);
  writeU64(bytes, header.currentEpoch, AT.currentEpoch);
  writeU64(bytes, header.configEpoch, AT.configEpoch);
  writeU64(bytes, header.offset, AT.offset);
  bytes.write(header.senderId, AT.senderId, "latin1");
  bytes.set(header.slots, AT.slots);
  if (header.primaryId !== undefined) bytes.write(header.primaryId, AT.primaryId, "latin1");
  if (address.ip !== "") bytes.write(address.ip, AT.ip, "latin1");
  bytes.writeUInt16BE(address.otherPort, AT.otherPort);
  bytes.writeUInt16BE(address.busPort, AT.busPort);
  bytes.writeUInt16BE(header.flags, AT.flags);
  bytes[AT.isDown] = Number(header.isDown);
  if (header.isPaused) bytes[AT.marks] |= MARK.paused;
  bytes[AT.stance] =
    (stance.speaksInSync ? STANCE.speaks : 0) |
    (stance.isWilling ? STANCE.willing : 0) |
    (stance.isManaged ? STANCE.managed : 0) |
    (stance.isRefused ? STANCE.refused : 0);
}

export function encodePacket({ header, body }: Packet): Buffer {
  const bytes = encodeBody(body);
  writeHeader(bytes, header);
  bytes.writeUInt16BE(numberOfType(body.type), AT.type);
  return bytes;
}
