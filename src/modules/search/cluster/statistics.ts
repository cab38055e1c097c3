/**
 * A score depends on how rare a term is. By each shard's own figures, a rare term's documents would rank by where they
 * happen to lie, so a query that needs scores first asks all shards for theirs.
 */
import type { Arguments, ModuleCall, Word } from "../../../module-api/index.ts";
import type { Then } from "../aggregate/answering.ts";
import { readList } from "../arguments.ts";
import type { Statistics } from "../matches/scorer.ts";
import { Execution } from "../query/execution.ts";
import type { QueryNode } from "../query/nodes.ts";
import { prepareQuery, type QueryOptions } from "../query/query.ts";
import type { SearchIndex } from "../search-index.ts";
import { inquire, type Question } from "./asking.ts";
import { counted } from "./wire.ts";

const WITHOUT_STATISTICS = ["DISMAX", "DOCSCORE", "HAMMING"];

type Figures = readonly [documentCount: number, totalLength: number, counts: readonly (readonly [string, number])[]];

/** What FT.SEARCH and FT.AGGREGATE have in common. */
export interface Request {
  readonly text: string;
  readonly options: QueryOptions;
}

export type RequestClass = new (host: SearchIndex["host"], args: Arguments) => Request;

function hasTerms(node: QueryNode): boolean {
  return (
    "text" in node ||
    node.kind === "tag" ||
    node.kind === "missing" ||
    ("children" in node && node.children.some(hasTerms))
  );
}

function needsStatistics(index: SearchIndex, { text, options }: Request): boolean {
  if (WITHOUT_STATISTICS.includes(options.scorer)) return false;
  return options.scorer.startsWith("BM25") || hasTerms(prepareQuery(index, text, options).root);
}

export function statisticsQuestion(name: string, Kind: RequestClass): Question<Figures> {
  return {
    name,
    answer(index, args, isSupplement) {
      if (isSupplement) return [0, 0, []];
      const { text, options } = new Kind(index.host, args);
      const { documents } = index.contents;
      const query = prepareQuery(index, text, options);
      const counts = new Map<string, number>();
      const countOf = (term: string, ownCount: number): number => {
        if (ownCount > 0) counts.set(term, ownCount);
        return ownCount;
      };
      // Opening the query is what meets its terms. A search among vectors has none but its filter's.
      const root = query.root.kind === "custom" ? (query.root.children[0] ?? { kind: "none" }) : query.root;
      new Execution(index, { ...query, root, statistics: { size: 1, totalLength: 1, countOf } });
      return [documents.size + documents.hiddenCount, documents.totalLength, [...counts]];
    },
  };
}

/** The words with which a shard gets the request. They settle what its own options would otherwise decide. */
export function settledWords(words: readonly string[], { options }: Request): Word[] {
  return [...words, "DIALECT", options.dialect, "TIMEOUT", options.timeoutMs];
}

export interface Scoring {
  readonly index: SearchIndex;
  readonly request: Request;
  readonly words: readonly Word[];
  /** Undefined if the request uses no scores. */
  readonly question: Question<Figures> | undefined;
}

/** Gives the words that `readStatistics` reads. */
export function gatherStatistics(
  call: ModuleCall,
  { index, request, words, question }: Scoring,
  then: Then<Word[]>,
): void {
  if (question === undefined || !needsStatistics(index, request)) return then(call, counted([]));
  inquire(call, { index, question, words, timeoutMs: request.options.timeoutMs }, (resumed, parts) => {
    const counts = new Map<string, number>();
    for (const [term, count] of parts.flatMap((part) => part[2])) counts.set(term, (counts.get(term) ?? 0) + count);
    const [size, totalLength] = ([0, 1] as const).map((i) => parts.reduce((sum, part) => sum + part[i], 0));
    then(resumed, counted([size, totalLength, ...[...counts].flat()]));
  });
}

/** Reads the statistics, if there are any. */
export function readStatistics(args: Arguments): Statistics | undefined {
  const words = readList(args, "QUERY");
  if (words.length === 0) return undefined;
  const counts = new Map<string, number>();
  for (let i = 2; i < words.length; i += 2) counts.set(words[i], Number(words[i + 1]));
  return {
    size: Number(words[0]),
    totalLength: Number(words[1]),
    countOf: (term, ownCount) => counts.get(term) ?? ownCount,
  };
}

export function executionOf(
  index: SearchIndex,
  { text, options }: Request,
  statistics: Statistics | undefined,
): Execution {
  return new Execution(index, { ...prepareQuery(index, text, options), statistics });
}
