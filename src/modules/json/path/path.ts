import type { Slice } from "../../../module-api/index.ts";
import type { Document } from "../storage/document.ts";

export const OPERATORS = [">=", ">", "<=", "<", "==", "!=", "=~"] as const;
export type Operator = (typeof OPERATORS)[number];

export type Operand =
  | { readonly kind: "literal"; readonly value: Document }
  /** From `@`. */
  | { readonly kind: "relative"; readonly first: Step | undefined }
  /** From `$`: an index in the path's `absolutes`. */
  | { readonly kind: "absolute"; readonly index: number };

export type Filter =
  | { readonly kind: "all" | "any"; readonly parts: readonly Filter[] }
  | { readonly kind: "exists"; readonly operand: Operand }
  | { readonly kind: "comparison"; readonly operator: Operator; readonly left: Operand; readonly right: Operand };

const NONE: readonly never[] = [];

/** One selector of a path. All kinds have one shape, which keeps their evaluation quick. */
export class Step {
  readonly kind: "names" | "indexes" | "range" | "children" | "filter" | "descendants";
  names: readonly Slice[] = NONE;
  /** For a range: its start, end and stride. */
  indexes: readonly number[] = NONE;
  filter: Filter | undefined = undefined;
  next: Step | undefined = undefined;

  constructor(kind: Step["kind"]) {
    this.kind = kind;
  }
}

export class Path {
  /** Undefined for the root. */
  first: Step | undefined = undefined;
  last: Step | undefined = undefined;
  /** The paths from `$` in its filters, each after those that it uses. */
  absolutes: readonly (Step | undefined)[] = NONE;
  /** It does not start with `$`. */
  isLegacy = false;
  /** Each step is one name or one index, so it finds one value at most. */
  isDefinite = true;
  /** It may find a value more than once. */
  mayRepeat = false;
}
