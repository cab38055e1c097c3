/** `filter=>[KNN k @field $vector ...]` and `@field:[VECTOR_RANGE radius $vector]`. */
import { CommandError, formatDouble, Slice } from "../../../module-api/index.ts";
import { ListedMatches, NoMatches } from "../matches/leaves.ts";
import type { Matches } from "../matches/matches.ts";
import type { Execution } from "../query/execution.ts";
import { syntaxError } from "../query/lexer.ts";
import type { CustomNode, QueryNode } from "../query/nodes.ts";
import type { ValueTokens } from "../query/values.ts";
import { withoutEscapes } from "../text/tokenizer.ts";
import type { Neighbour } from "./distance-heap.ts";
import { FilteredMatches, nearestPassing } from "./filtering.ts";
import { blobBytes, isFiniteBlob } from "./spec.ts";
import { parseTuning, type QueryKind, type Tuning } from "./tuning.ts";
import { VectorField } from "./vector-field.ts";
import { VectorSearch } from "./vector-search.ts";

const TUNING_ATTRIBUTES = ["ef_runtime", "epsilon", "hybrid_policy", "batch_size"];

function badQuery(reason: string): CommandError {
  return new CommandError(`Error parsing vector similarity query: ${reason}`);
}

/** What both kinds of clause have. */
class VectorClause {
  readonly tuning: [name: string, value: string][] = [];
  readonly field: string;
  readonly parameter: string;
  /** What the distance is called among a result's fields. */
  distanceName: string | undefined;
  private readonly blob: Slice;
  private isNamed = false;
  /** A node can be opened more than once in a run, and must find the same each time. */
  private last: { readonly execution: Execution; readonly ids: Int32Array } | undefined = undefined;

  /** Reads the vector's parameter. */
  constructor(tokens: ValueTokens, field: string, distanceName?: string) {
    const token = tokens.expect("parameter");
    this.field = field;
    this.parameter = token.text;
    this.blob = Slice.from(tokens.parameter(token));
    this.distanceName = distanceName;
  }

  nameDistance(name: string): void {
    if (this.isNamed) {
      throw new CommandError(`Distance field was specified twice for vector query: ${this.distanceName} and ${name}`);
    }
    this.isNamed = true;
    this.distanceName = name;
  }

  readonly setAttribute = (name: string, value: string): boolean => {
    if (name === "yield_distance_as") this.nameDistance(value);
    else if (TUNING_ATTRIBUTES.includes(name)) this.tuning.push([name, value]);
    else return false;
    return true;
  };

  describe(): string {
    const tuning = this.tuning.map(([name, value]) => `, ${name} = ${value}`).join("");
    const yields = this.distanceName === undefined ? "" : `, yields distance as \`${this.distanceName}\``;
    return `\`$${this.parameter}\` in vector index associated with field @${this.field}${tuning}${yields}}`;
  }

  /** Returns the documents in ascending order. */
  run(execution: Execution, kind: QueryKind, find: (search: VectorSearch, tuning: Tuning) => Neighbour[]): Int32Array {
    if (this.last?.execution === execution) return this.last.ids;
    const vectors = execution.indexOf(this.field, VectorField)?.vectors;
    let found: Neighbour[] = [];
    if (vectors !== undefined) {
      const { blob } = this;
      const expected = blobBytes(vectors.spec);
      if (blob.length !== expected) {
        throw badQuery(`query vector blob size (${blob.length}) does not match index's expected size (${expected}).`);
      }
      if (!isFiniteBlob(vectors.spec, blob)) throw badQuery("query vector contains NaN or infinity");
      const search = new VectorSearch(vectors, blob, execution.meter, (id) => execution.contents.documents.has(id));
      found = find(search, parseTuning(this.tuning, vectors.spec, kind));
    }
    this.yieldDistances(execution, found);
    this.last = { execution, ids: new Int32Array(found.map(({ id }) => id)).sort() };
    return this.last.ids;
  }

  private yieldDistances({ yields, contents }: Execution, found: readonly Neighbour[]): void {
    const name = this.distanceName;
    if (name === undefined) return;
    if (contents.field(name) !== undefined) throw new CommandError(`Property \`${name}\` already exists in schema`);
    if (yields.has(name)) throw new CommandError(`Property \`${name}\` specified more than once`);
    const distances = new Map<number, number>();
    for (const { id, distance } of found) distances.set(id, distance);
    yields.set(name, distances);
  }
}

function acceptKeyword(tokens: ValueTokens, keyword: string): boolean {
  return tokens.peek().text.toUpperCase() === keyword && tokens.accept("term");
}

function parseCount(tokens: ValueTokens): number {
  const token = tokens.expect("number", "parameter");
  const text = token.kind === "number" ? token.text : tokens.parameter(token);
  if (/^\d+$/.test(text)) {
    if (Number.isSafeInteger(Number(text))) return Number(text);
    throw badQuery(`query KNN K parameter is too large, must not exceed ${Number.MAX_SAFE_INTEGER}`);
  }
  if (token.kind === "number") throw syntaxError(token);
  throw new CommandError(`Invalid numeric value (${text}) for parameter \`${token.text}\``);
}

/** Reads what follows the `=>` after a whole query. */
export function parseNearest(tokens: ValueTokens, filter: QueryNode): QueryNode {
  tokens.expect("[");
  if (!acceptKeyword(tokens, "KNN")) throw tokens.error();
  const k = parseCount(tokens);
  const field = withoutEscapes(tokens.expect("field").text);
  const clause = new VectorClause(tokens, field, `__${field}_score`);
  while (!tokens.accept("]")) {
    if (acceptKeyword(tokens, "AS")) clause.nameDistance(tokens.text());
    else clause.tuning.push([tokens.expect("term").text, tokens.text()]);
  }
  const node: CustomNode = {
    kind: "custom",
    children: [filter],
    setAttribute: clause.setAttribute,
    open: (execution, [passing]) => openNearest(execution, clause, k, passing),
    describe(children, indent) {
      const shownFilter = children.trim() === "<WILDCARD>" ? "" : `\n${children}${indent}} => {`;
      return `VECTOR {${shownFilter}K=${k} nearest vectors to ${clause.describe()}`;
    },
  };
  if (tokens.accept("=>")) tokens.attributes(node);
  return node;
}

function openNearest(execution: Execution, clause: VectorClause, k: number, passing: Matches): Matches {
  const { root, options } = execution.query;
  const [filter] = (root as CustomNode).children;
  execution.nearest = { k, distanceName: clause.distanceName as string };
  if (filter.kind === "all" && execution.contents.documents.hiddenCount === 0) {
    const ids = clause.run(execution, "knn", (search, tuning) => search.nearest(k, tuning));
    return new ListedMatches(ids, "VECTOR");
  }
  const reopen = (): Matches => execution.open(filter, options.fields);
  const ids = clause.run(execution, "filtered knn", (search, tuning) =>
    nearestPassing(execution, search, k, tuning, passing, reopen),
  );
  return ids.length === 0 ? new NoMatches() : new FilteredMatches(ids, reopen());
}

/** Reads what follows `@field:[`, if it is a range of vectors. */
export function acceptVectorRange(tokens: ValueTokens, field: string): QueryNode | undefined {
  if (!acceptKeyword(tokens, "VECTOR_RANGE")) return undefined;
  const { value: radius, isExcluded } = tokens.bound();
  if (isExcluded) throw tokens.error();
  const clause = new VectorClause(tokens, field);
  tokens.expect("]");
  if (radius < 0) throw badQuery(`negative radius (${formatDouble(radius)}) given in a range query`);
  const find = (search: VectorSearch, { epsilon }: Tuning): Neighbour[] => search.within(radius, epsilon);
  return {
    kind: "custom",
    children: [],
    setAttribute: clause.setAttribute,
    open: (execution) => new ListedMatches(clause.run(execution, "range", find), "METRIC - VECTOR DISTANCE"),
    describe: () => `VECTOR {Vectors that are within ${formatDouble(radius)} distance radius from ${clause.describe()}`,
  };
}
