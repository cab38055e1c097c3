import {
  Area,
  CommandError,
  coverOf,
  decodePosition,
  encodePosition,
  isOnMap,
  OUTSIDE,
  Position,
  parseDouble,
  Slice,
} from "../../../module-api/index.ts";
import type { Value } from "../documents/document.ts";
import type { NumberFilter } from "../matches/leaves.ts";
import { type FieldType, wrongType } from "./field.ts";
import { NumbersField } from "./numeric.ts";

const UNIT_METERS = new Map(Object.entries({ m: 1, km: 1000, ft: 0.3048, mi: 1609.34 }));
const MAX_POSITION_BYTES = 128;

export interface Circle {
  readonly center: Position;
  readonly radius: number;
  readonly unit: string;
}

/** Reads "longitude,latitude", or the two with a space between them. */
export function parsePosition(text: string): Position | undefined {
  const numbers = text.length > MAX_POSITION_BYTES ? [] : text.trim().split(/\s*[, ]\s*/);
  const [longitude, latitude] = numbers.map((number) => parseDouble(Slice.from(number)));
  const position = new Position(longitude, latitude);
  return numbers.length === 2 && !Number.isNaN(longitude + latitude) ? position : undefined;
}

export function toCircle(longitude: number, latitude: number, radius: number, unit: string): Circle {
  const center = new Position(longitude, latitude);
  if (!UNIT_METERS.has(unit.toLowerCase())) throw new CommandError("Invalid GeoFilter unit");
  if (!isOnMap(center)) throw new CommandError("Invalid GeoFilter lat/lon");
  if (!(radius > 0 && radius < Infinity)) throw new CommandError("Invalid GeoFilter radius");
  return { center, radius, unit: unit.toLowerCase() };
}

export function filterWithin({ center, radius, unit }: Circle): NumberFilter {
  const meters = radius * (UNIT_METERS.get(unit) as number);
  const area = new Area(center, { isBox: false, eastMeters: meters, northMeters: meters });
  const position = new Position();
  return {
    type: "GEO",
    label: `${center.longitude},${center.latitude} - ${radius} ${unit}`,
    intervals: coverOf(area).map(({ min, end }) => ({ min, max: end - 1 })),
    passes: (geohash) => area.metersTo(decodePosition(geohash, position)) !== OUTSIDE,
  };
}

/** Keeps each position as its geohash, as GEOADD does. */
export class GeoField extends NumbersField {
  protected toNumber(value: Value): number {
    if (!(value instanceof Slice)) throw wrongType(this.spec, "strings");
    const position = parsePosition(value.toString());
    if (position === undefined) throw new CommandError("Invalid geo string");
    if (!isOnMap(position)) throw new CommandError(`Invalid geo coordinates: ${value}`);
    return encodePosition(position);
  }
}

export const GEO_TYPE: FieldType = {
  name: "GEO",
  attributes: [],
  create: (spec, { memory }) => new GeoField(spec, memory),
};
