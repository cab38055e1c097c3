import type { Arguments, ModuleCall } from "../../../module-api/index.ts";
import type { Then } from "../aggregate/answering.ts";
import { remainingWords } from "../arguments.ts";
import { compareSortKeys, type SortKey } from "../fields/sort-key.ts";
import type { Explanation } from "../matches/scorer.ts";
import { collect, type Results } from "../request/collect.ts";
import { rank } from "../request/rank.ts";
import { SearchRequest } from "../request/request.ts";
import type { SearchIndex } from "../search-index.ts";
import { inquire, type Question } from "./asking.ts";
import { executionOf, gatherStatistics, readStatistics, settledWords, statisticsQuestion } from "./statistics.ts";

/** For a KNN query, the distance decides which of the shards' nearest are the cluster's. */
export type Candidate = readonly [distance: number | undefined, ...rest: unknown[]];

type Found = readonly [
  distance: number | undefined,
  score: number,
  sortKey: SortKey,
  key: string,
  fields: readonly string[],
  payload: string | undefined,
  explanation: Explanation | undefined,
];

/** `k` is undefined unless the query is for the nearest vectors. */
type Part = readonly [k: number | undefined, total: number, found: readonly Found[]];

export const SEARCH_STATISTICS = statisticsQuestion("SEARCHSTATS", SearchRequest);

export const SEARCH: Question<Part> = {
  name: "SEARCH",
  answer(index, args) {
    const statistics = readStatistics(args);
    const request = new SearchRequest(index.host, args);
    const execution = executionOf(index, request, statistics);
    const { nearest } = execution;
    const isByDistance = request.sortBy === nearest?.distanceName && !request.isDescending;
    if (request.count > 0) request.count = nearest && !isByDistance ? nearest.k || 1 : request.offset + request.count;
    request.offset = 0;
    const ranking = rank(execution, request);
    const distances = nearest && execution.yields.get(nearest.distanceName);
    const found = collect(execution, request, ranking).results.map(
      ({ score, sortKey, key, fields, payload, explanation }, i): Found => {
        const distance = distances?.get(ranking.hits[i].id);
        return [distance, score, sortKey, key.toString(), fields.map(String), payload?.toString(), explanation];
      },
    );
    return [nearest?.k, ranking.total, found];
  },
};

export function nearestOf<Item extends Candidate>(candidates: Item[], k: number): Item[] {
  return candidates.sort((a, b) => (a[0] as number) - (b[0] as number)).slice(0, k);
}

/** Equal results stay in the order of their shards, so that the pages of one query do not overlap. */
function merge({ sortBy, isDescending, offset, count }: SearchRequest, parts: readonly Part[]): Results {
  const [[k]] = parts;
  const all = parts.flatMap((part) => part[2]);
  const found = k === undefined ? all : nearestOf(all, k);
  found.sort((a, b) => (sortBy === undefined ? b[1] - a[1] : compareSortKeys(a[2], b[2], isDescending)));
  return {
    total: Math.min(
      k ?? Infinity,
      parts.reduce((sum, part) => sum + part[1], 0),
    ),
    results: found.slice(offset, offset + count).map(([, score, sortKey, key, fields, payload, explanation]) => ({
      key,
      score,
      sortKey,
      fields,
      payload,
      explanation,
    })),
  };
}

export function searchEverywhere(
  call: ModuleCall,
  args: Arguments,
  index: SearchIndex,
  then: Then<[SearchRequest, Results]>,
): void {
  const given = remainingWords(args);
  const request = new SearchRequest(call.host, args);
  const words = settledWords(given, request);
  const isScored = request.count > 0 && (request.sortBy === undefined || request.flags.has("WITHSCORES"));
  const scoring = { index, request, words, question: isScored ? SEARCH_STATISTICS : undefined };
  gatherStatistics(call, scoring, (resumed, statistics) => {
    const inquiry = { index, question: SEARCH, words: [...statistics, ...words], timeoutMs: request.options.timeoutMs };
    inquire(resumed, inquiry, (last, parts) => then(last, [request, merge(request, parts)]));
  });
}
