import { type Budget, CommandError, type Memory, type ModuleHost } from "../../../module-api/index.ts";
import type { Path, Value } from "../documents/document.ts";
import type { Dictionary, DictionaryOptions } from "../store/dictionary.ts";
import type { Renumbering } from "../store/ids.ts";
import type { TextIndex } from "../text/text-index.ts";

export const FIELD_FLAGS = [
  "CASESENSITIVE",
  "SORTABLE",
  "UNF",
  "NOSTEM",
  "NOINDEX",
  "WITHSUFFIXTRIE",
  "INDEXEMPTY",
  "INDEXMISSING",
] as const;
export type FieldFlag = (typeof FIELD_FLAGS)[number];

/** What a schema says of one field. */
export interface FieldSpec {
  readonly path: Path;
  /** What queries call it. */
  readonly name: string;
  readonly flags: ReadonlySet<FieldFlag>;
  readonly type: FieldType;
}

/** A kind of field, with the options that a schema gave it. */
export interface FieldType {
  readonly name: string;
  /** For FT.INFO. A bigint is shown as an integer. */
  readonly attributes: readonly (readonly [name: string, value: string | number | bigint])[];
  create(spec: FieldSpec, context: FieldContext): FieldIndex;
}

export interface FieldContext {
  readonly host: ModuleHost;
  /** Released with the index. */
  readonly memory: Memory;
  readonly text: TextIndex;
  /** The index renumbers, compacts and frees it. */
  newDictionary(options: DictionaryOptions): Dictionary;
}

/** What one field of one index knows of the documents. */
export interface FieldIndex {
  /**
   * Takes what the field's path found, which is something. Each ID is above all before it: a document that changes is
   * removed, and added under a new one. A `CommandError` keeps the whole document out of the index.
   */
  add(id: number, values: readonly Value[]): void;
  /** Also called for a document that was not added. Optional, since queries leave deleted documents out anyway. */
  remove?(id: number): void;
  /** Once there are many deleted documents, the others get new IDs. */
  renumber?(newIds: Renumbering): void;
  /** Frees what it holds outside the context, until the budget is spent. Returns true when nothing is left. */
  dismantle?(budget: Budget): boolean;
}

/** Visits the values and the elements of those that are arrays, except for nulls. */
export function eachScalar(values: readonly Value[], visit: (value: Value) => void): void {
  for (const value of values) {
    if (!Array.isArray(value)) {
      if (value !== null) visit(value);
    } else {
      for (const element of value) if (element !== null) visit(element);
    }
  }
}

export function wrongType(spec: FieldSpec, expected: string): CommandError {
  return new CommandError(`Invalid JSON type: ${spec.type.name} fields can only contain ${expected} or nulls`);
}
