import type { DatabaseView, Slice } from "../../../module-api/index.ts";

export const OBJECT = Symbol("a JSON object");

/** A hash has only strings. */
export type Value = Slice | number | boolean | null | typeof OBJECT | readonly Value[];

/** The name of a hash's field, or a JSONPath, made ready for its kind of document. */
export interface Path {
  readonly text: string;
}

/** One key's value. It and all that it gives are good until the next write. */
export interface Document {
  /** When the next of its fields expires, or Infinity. */
  readonly nextExpiryMs: number;
  /** All that the path finds, which for a hash is one value or none. */
  valuesAt(path: Path): readonly Value[];
  /** As a reply shows it: the first value, or from dialect 3 on a JSON array of all. */
  textAt(path: Path, dialect: number): Slice | string | undefined;
  /** Visits each field of a hash, or the whole of a JSON document as `$`. */
  each(dialect: number, visit: (name: Slice | string, value: Slice | string) => void): void;
}

/** What an index is made of. */
export interface Source {
  readonly name: "HASH" | "JSON";
  /** Throws a `CommandError` if it is malformed. */
  compile(path: string): Path;
  /** Undefined for a key that is gone, or of another type. */
  open(db: DatabaseView, key: Slice): Document | undefined;
}
