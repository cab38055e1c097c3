/**
 * A position is stored as a sorted set's score. The map is cut into 2^26 columns and as many rows, each about half
 * a metre, and the score interleaves the bits of the two numbers:
 *
 *   score = | column bit 25 | row bit 25 | ... | column bit 0 | row bit 0 |
 *
 * A grid of a lower `level` has 2^level columns and rows, and each of its cells is one range of scores. As in
 * Redis, the very edge of the map, at longitude 180 or the highest latitude, is a column or row of its own.
 */
import { Region } from "../../memory/region.ts";
import { Slice } from "../../memory/slice.ts";

const MAX_LONGITUDE = 180;
/** Where the square Web Mercator map ends. */
export const MAX_LATITUDE = 85.05112878;
export const FINEST_LEVEL = 26;

const WORD_SPAN = 2 ** 32;
/** The highest double that is a 64-bit integer. */
const MAX_SCORE = 2 ** 64 - 2 ** 11;
const BASE32_DIGITS = "0123456789bcdefghjkmnpqrstuvwxyz";

/** In degrees. */
export class Position {
  longitude: number;
  latitude: number;

  constructor(longitude = Number.NaN, latitude = Number.NaN) {
    this.longitude = longitude;
    this.latitude = latitude;
  }
}

/** A coordinate that runs from `-limit` to `limit`, cut into columns or rows. */
class Axis {
  private readonly limit: number;
  private readonly span: number;

  constructor(limit: number) {
    this.limit = limit;
    this.span = 2 * limit;
  }

  indexOf(degrees: number, level: number): number {
    return (((degrees + this.limit) / this.span) * (1 << level)) | 0;
  }

  /** The degrees at which a column or row begins. */
  edge(index: number, level: number): number {
    return (index / (1 << level)) * this.span - this.limit;
  }

  middle(index: number): number {
    return Math.min((this.edge(index, FINEST_LEVEL) + this.edge(index + 1, FINEST_LEVEL)) / 2, this.limit);
  }
}

export const COLUMNS = new Axis(MAX_LONGITUDE);
export const ROWS = new Axis(MAX_LATITUDE);
const POLE_TO_POLE_ROWS = new Axis(90);

/** Moves the low 16 bits to the even places. */
function spread(value: number): number {
  let bits = value & 0xffff;
  bits = (bits | (bits << 8)) & 0x00ff00ff;
  bits = (bits | (bits << 4)) & 0x0f0f0f0f;
  bits = (bits | (bits << 2)) & 0x33333333;
  return (bits | (bits << 1)) & 0x55555555;
}

/** The reverse of `spread`. */
function gather(word: number): number {
  let bits = word & 0x55555555;
  bits = (bits | (bits >>> 1)) & 0x33333333;
  bits = (bits | (bits >>> 2)) & 0x0f0f0f0f;
  bits = (bits | (bits >>> 4)) & 0x00ff00ff;
  return (bits | (bits >>> 8)) & 0xffff;
}

/** The number of a cell, in a grid of any level. */
export function interleave(column: number, row: number): number {
  const high = (spread(column >>> 16) << 1) | spread(row >>> 16);
  return high * WORD_SPAN + (((spread(column) << 1) | spread(row)) >>> 0);
}

export function isOnMap({ longitude, latitude }: Position): boolean {
  return Math.abs(longitude) <= MAX_LONGITUDE && Math.abs(latitude) <= MAX_LATITUDE;
}

export function encodePosition({ longitude, latitude }: Position): number {
  return interleave(COLUMNS.indexOf(longitude, FINEST_LEVEL), ROWS.indexOf(latitude, FINEST_LEVEL));
}

/** The middle of a score's cell. Any score gives a position on the map, even one that ZADD stored. */
export function decodePosition(score: number, into = new Position()): Position {
  const bits = Math.min(Math.max(score, 0), MAX_SCORE);
  const high = (bits / WORD_SPAN) | 0;
  const low = bits | 0;
  into.longitude = COLUMNS.middle(gather(high >>> 1) * 0x10000 + gather(low >>> 1));
  into.latitude = ROWS.middle(gather(high) * 0x10000 + gather(low));
  return into;
}

/** A score has bits for ten digits, so the eleventh stays 0. */
const text = Region.over(Buffer.alloc(11, "0"));

/** The standard geohash, whose rows reach the poles. The bytes are overwritten by the next call. */
export function geohashText({ longitude, latitude }: Position): Slice {
  const column = COLUMNS.indexOf(longitude, FINEST_LEVEL);
  const row = POLE_TO_POLE_ROWS.indexOf(latitude, FINEST_LEVEL);
  // Five bits of each axis make two digits.
  for (let shift = FINEST_LEVEL - 5, at = 0; shift >= 0; shift -= 5) {
    const pair = (spread((column >> shift) & 31) << 1) | spread((row >> shift) & 31);
    text.view.setUint8(at++, BASE32_DIGITS.charCodeAt(pair >> 5));
    text.view.setUint8(at++, BASE32_DIGITS.charCodeAt(pair & 31));
  }
  return new Slice(text);
}
