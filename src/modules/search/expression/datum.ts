import { parseDouble, Slice } from "../../../module-api/index.ts";
import type { Document, Path } from "../documents/document.ts";

/** What expressions and reducers work with. A string is a byte string, and undefined a property that is missing. */
export type Datum = string | number | null | undefined | readonly Datum[];

const SHOWN_DIGITS = 12;
const OVERHEAD_BYTES = 16;

export function isList(datum: Datum): datum is readonly Datum[] {
  return Array.isArray(datum);
}

/** The first value that the path finds. A JSON array or object is its text, and a boolean 1 or 0. */
export function datumAt(document: Document, path: Path): Datum {
  const [first] = document.valuesAt(path);
  if (first === undefined || first === null || typeof first === "number") return first;
  if (typeof first === "boolean") return Number(first);
  return (first instanceof Slice ? first : document.textAt(path, 1))?.toString();
}

/** Undefined for what is no number and spells none. */
export function toNumber(datum: Datum): number | undefined {
  if (typeof datum === "number") return datum;
  const number = typeof datum === "string" ? parseDouble(Slice.from(datum)) : Number.NaN;
  return Number.isNaN(number) ? undefined : number;
}

/** A whole number in full, and any other as C's `%.12g` prints it. */
export function formatNumber(number: number): string {
  if (Number.isSafeInteger(number)) return String(number);
  if (!Number.isFinite(number)) return Number.isNaN(number) ? "nan" : number > 0 ? "inf" : "-inf";
  if (Number.isInteger(number) && Math.abs(number) < 2 ** 63) return String(BigInt(number));
  const rounded = String(number).length > SHOWN_DIGITS ? Number(number.toPrecision(SHOWN_DIGITS)) : number;
  if (Math.abs(rounded) >= 1e-4 && Math.abs(rounded) < 10 ** SHOWN_DIGITS) return String(rounded);
  return rounded.toExponential().replace(/(?<=e.)\d$/, "0$&");
}

export function toText(datum: Datum): string {
  return typeof datum === "string" ? datum : typeof datum === "number" ? formatNumber(datum) : "";
}

export function isTrue(datum: Datum): boolean {
  return typeof datum === "number" ? datum !== 0 : datum !== null && datum !== undefined && datum.length > 0;
}

function rankOfKind(datum: Datum): number {
  if (typeof datum === "number") return Number.isNaN(datum) ? 1 : 2;
  return typeof datum === "string" ? 3 : isList(datum) ? 4 : 0;
}

/** A total order: null, nan, numbers, strings by their bytes, and lists by their first elements. */
export function compareData(a: Datum, b: Datum): number {
  if (a === b) return 0;
  const kind = rankOfKind(a);
  const difference = kind - rankOfKind(b);
  if (difference !== 0 || kind < 2) return difference;
  if (isList(a) && isList(b)) return compareData(a[0], b[0]);
  return (a as string) < (b as string) ? -1 : 1;
}

/** About the bytes that it takes on the heap. */
export function sizeOf(datum: Datum): number {
  if (typeof datum === "string") return 2 * OVERHEAD_BYTES + datum.length;
  if (!isList(datum)) return OVERHEAD_BYTES;
  let bytes = 3 * OVERHEAD_BYTES;
  for (const element of datum) bytes += sizeOf(element);
  return bytes;
}
