import { CommandError } from "../../../module-api/index.ts";
import type { Circle } from "../fields/geo.ts";
import type { Matches } from "../matches/matches.ts";
import { MAX_TEXT_FIELDS } from "../matches/occurrences.ts";
import type { Execution } from "./execution.ts";

/** What `=>{...}` and `@field:` say of a node. */
export interface Attributes {
  weight?: number;
  slop?: number;
  isInOrder?: boolean;
  isPhonetic?: boolean;
  /** The text fields to which it and all under it are limited. */
  scope?: readonly string[];
}

export type PatternForm = "PREFIX" | "SUFFIX" | "INFIX" | "WILDCARD";

/** A term as a dictionary has it, or many. */
export type TermNode =
  | { readonly kind: "word"; readonly text: string; readonly isVerbatim?: boolean; readonly isExpanded?: boolean }
  | { readonly kind: "pattern"; readonly form: PatternForm; readonly text: string }
  | { readonly kind: "fuzzy"; readonly text: string; readonly distance: number };

export interface Range {
  readonly min: number;
  readonly max: number;
  readonly excludesMin: boolean;
  readonly excludesMax: boolean;
}

/** A node that brings its own meaning, such as a search among vectors. */
export interface CustomNode {
  readonly kind: "custom";
  readonly children: readonly QueryNode[];
  /** `children` stand for its own, which have been expanded since. */
  open(execution: Execution, children: readonly Matches[]): Matches;
  /** For FT.EXPLAIN. `children` are their lines, and `indent` goes before each further one of its own. */
  describe(children: string, indent: string): string;
  /** Takes an attribute that only it knows, and returns whether it did. */
  setAttribute?(name: string, value: string): boolean;
}

export type QueryNode = Attributes &
  (
    | TermNode
    | { readonly kind: "all" | "none" }
    | { readonly kind: "and"; readonly children: readonly QueryNode[]; readonly isExact?: boolean }
    | { readonly kind: "or" | "not" | "optional"; readonly children: readonly QueryNode[] }
    | { readonly kind: "tag"; readonly field: string; readonly tags: readonly TermNode[] }
    | { readonly kind: "range"; readonly field: string; readonly range: Range }
    | { readonly kind: "circle"; readonly field: string; readonly circle: Circle }
    | { readonly kind: "missing"; readonly field: string }
    | { readonly kind: "keys"; readonly keys: readonly string[] }
    | CustomNode
  );

/** Refuses more names than an index can have text fields. */
export function toScope(names: readonly string[]): readonly string[] {
  const scope = [...new Set(names)];
  if (scope.length > MAX_TEXT_FIELDS) throw new CommandError(`A scope is limited to ${MAX_TEXT_FIELDS} fields`);
  return scope;
}

/** The fields that are in both. Undefined is all. */
export function narrow(
  outer: readonly string[] | undefined,
  inner: readonly string[] | undefined,
): readonly string[] | undefined {
  return outer === undefined || inner === undefined ? (outer ?? inner) : inner.filter((name) => outer.includes(name));
}
