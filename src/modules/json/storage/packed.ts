/**
 * The packed form of a JSON value: a tag, and what the tag calls for. Integers are little-endian.
 *
 *   00-7f   a string of that many bytes, which follow as UTF-8 without escapes
 *   80-ef   the integer `tag - 0x80`
 *   f0-f2   null, false, true
 *   f3-f7   a number: i16, i32, i64, u64 or f64
 *   f8, f9  an array or object that is kept in a table: u32, where the table is (see table.ts)
 *   fa-fc   a longer string, an array or an object: u32, the length of the contents, which follow
 *
 * An array's contents are its values. An object's are its members in order, each a string and a value. Together,
 * those are a container's *entries*.
 *
 *   {"a":[1]} = fc 08 00 00 00  01 61  fb 01 00 00 00  81
 *
 * Invariants: a value has its shortest form, no name appears twice in an object, and a packed container holds no
 * table. The form is never written to a file.
 */

export const SMALL_INTEGER = 0x80;
export const NULL = 0xf0;
export const FALSE = 0xf1;
export const TRUE = 0xf2;
export const INT16 = 0xf3;
export const INT32 = 0xf4;
export const INT64 = 0xf5;
export const UINT64 = 0xf6;
export const DOUBLE = 0xf7;
export const ARRAY_TABLE = 0xf8;
export const OBJECT_TABLE = 0xf9;
export const LONG_STRING = 0xfa;
export const ARRAY = 0xfb;
export const OBJECT = 0xfc;

/** A tag and a u32. */
export const HEADER_BYTES = 5;
export const MAX_NUMBER_BYTES = 9;

/** As JSON.TYPE names them. A "number" was written with a fraction or an exponent, or is beyond 64 bits. */
export type Kind = "null" | "boolean" | "integer" | "number" | "string" | "array" | "object";

function describe(tag: number): [Kind, bytes: number] {
  if (tag < SMALL_INTEGER) return ["string", 1 + tag];
  if (tag < NULL) return ["integer", 1];
  if (tag <= TRUE) return [tag === NULL ? "null" : "boolean", 1];
  if (tag <= INT32) return ["integer", tag === INT16 ? 3 : 5];
  if (tag <= DOUBLE) return [tag === DOUBLE ? "number" : "integer", MAX_NUMBER_BYTES];
  if (tag === LONG_STRING) return ["string", HEADER_BYTES];
  return [tag === ARRAY || tag === ARRAY_TABLE ? "array" : "object", HEADER_BYTES];
}

export const KINDS: readonly Kind[] = Array.from({ length: 256 }, (_, tag) => describe(tag)[0]);
const FIXED_BYTES = Uint8Array.from({ length: 256 }, (_, tag) => describe(tag)[1]);

/** The offset after the value at `at`. */
export function skip(view: DataView, at: number): number {
  const tag = view.getUint8(at);
  return tag < LONG_STRING ? at + FIXED_BYTES[tag] : at + HEADER_BYTES + view.getInt32(at + 1, true);
}

/** Where the bytes of the string at `at` start. */
export function textStart(view: DataView, at: number): number {
  return view.getUint8(at) < SMALL_INTEGER ? at + 1 : at + HEADER_BYTES;
}

export function isTable(tag: number): boolean {
  return tag === ARRAY_TABLE || tag === OBJECT_TABLE;
}

export function isContainer(tag: number): boolean {
  return tag >= ARRAY_TABLE && tag !== LONG_STRING;
}

export function hasNames(tag: number): boolean {
  return tag === OBJECT || tag === OBJECT_TABLE;
}

export function isNumeric(kind: Kind): boolean {
  return kind === "integer" || kind === "number";
}

export function putHeader(view: DataView, at: number, tag: number, word: number): void {
  view.setUint8(at, tag);
  view.setInt32(at + 1, word, true);
}
