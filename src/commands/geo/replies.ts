import { withoutZerosAtEnd } from "../../memory/double.ts";
import { MAX_INT64_CHARS, writeInt64 } from "../../memory/int64.ts";
import { Region } from "../../memory/region.ts";
import type { Reply } from "../../protocol/reply.ts";
import { RespWriter } from "../../protocol/resp-writer.ts";
import type { Position } from "../../structures/geo/geohash.ts";

const DISTANCE_DECIMALS = 4;
const DISTANCE_SCALE = 10 ** DISTANCE_DECIMALS;
const COORDINATE_DECIMALS = 17;
const POINT = 0x2e;

const digits = Region.allocate(MAX_INT64_CHARS + 1 + DISTANCE_DECIMALS);

export function replyDistance(reply: Reply, distance: number): void {
  const scaled = distance * DISTANCE_SCALE;
  let rounded = Math.round(scaled);
  // A half goes to the even neighbour.
  if (rounded - scaled === 0.5) rounded -= rounded % 2;
  const whole = Math.floor(rounded / DISTANCE_SCALE) | 0;
  const fraction = (rounded - whole * DISTANCE_SCALE) | 0;
  const pointAt = writeInt64(whole, digits, 0);
  // The scale pads the fraction with zeros, and its own leading 1 gives way to the point.
  const end = writeInt64(DISTANCE_SCALE + fraction, digits, pointAt);
  digits.view.setUint8(pointAt, POINT);
  reply.bulkRange(digits, 0, end);
}

export function replyPosition(reply: Reply, { longitude, latitude }: Position): void {
  reply.array(2);
  replyCoordinate(reply, longitude);
  replyCoordinate(reply, latitude);
}

/** A double, but with more digits than `reply.double` would write. */
function replyCoordinate(reply: Reply, degrees: number): void {
  const text = withoutZerosAtEnd(degrees.toFixed(COORDINATE_DECIMALS));
  if (reply.protocol === 2) reply.bulkText(text);
  else if (reply instanceof RespWriter) reply.rawText(`,${text}\r\n`);
  else reply.double(Number(text));
}
