import { Slice } from "../../../module-api/index.ts";
import type { Value } from "../documents/document.ts";
import { lowerCase } from "../text/letter-case.ts";
import type { FieldSpec } from "./field.ts";

/** What documents are sorted by. Undefined goes last in either direction. */
export type SortKey = string | number | undefined;

const RANKED_BYTES = 6;

/** Of the first value that a field's path found. */
export function sortKeyOf({ flags }: FieldSpec, values: readonly Value[]): SortKey {
  const first: Value | undefined = Array.isArray(values[0]) ? values[0][0] : values[0];
  if (typeof first === "number") return first;
  if (!(first instanceof Slice || typeof first === "boolean")) return undefined;
  return flags.has("SORTABLE") && !flags.has("UNF") ? lowerCase(first.toString()) : first.toString();
}

/** A number that orders texts by their first bytes, and so settles most comparisons without them. 0 for no text. */
export function rankOf(key: SortKey): number {
  if (typeof key !== "string") return 0;
  let rank = 0;
  for (let i = 0; i < RANKED_BYTES; i++) rank = rank * 256 + (i < key.length ? key.charCodeAt(i) : 0);
  return rank + 1;
}

/** Negative if `a` goes first. */
export function compareSortKeys(a: SortKey, b: SortKey, isDescending: boolean): number {
  if (a === b) return 0;
  if (a === undefined || b === undefined) return a === undefined ? 1 : -1;
  const isLess = typeof a === typeof b ? a < b : typeof a === "number";
  return isLess === isDescending ? 1 : -1;
}
