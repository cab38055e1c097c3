import { CommandError } from "../../../module-api/index.ts";
import { NumericField } from "../fields/numeric.ts";
import { compareSortKeys, rankOf, type SortKey, sortKeyOf } from "../fields/sort-key.ts";
import type { Explanation } from "../matches/scorer.ts";
import type { Execution } from "../query/execution.ts";
import type { Column } from "../store/column.ts";
import { END } from "../store/ids.ts";
import { Best } from "./best.ts";
import type { SearchRequest } from "./request.ts";

/** What it costs to read a document, in the steps of a `Meter`. */
export const LOAD_STEPS = 32;

export interface Hit {
  readonly id: number;
  readonly score: number;
  readonly sortKey: SortKey;
  readonly explanation: Explanation | undefined;
}

export interface Ranking {
  readonly total: number;
  /** The first `offset + count`, in order. */
  readonly hits: readonly Hit[];
}

function hitAt(execution: Execution, request: SearchRequest, id: number, score: number, sortKey: SortKey): Hit {
  const explanation = request.flags.has("EXPLAINSCORE") ? execution.scorer.explain(execution.root, id) : undefined;
  return { id, score, sortKey, explanation };
}

function countMatches(execution: Execution): number {
  if (execution.query.root.kind === "all") return execution.contents.documents.size;
  let total = 0;
  for (let id = execution.next(0); id !== END; id = execution.next(id)) total++;
  return total;
}

function rankByScore(execution: Execution, request: SearchRequest, limit: number): Ranking {
  const { scorer, root } = execution;
  const best = new Best<Hit>(limit, (a, b) => b.score - a.score || a.id - b.id);
  let floor = -Infinity;
  let total = 0;
  for (let id = execution.next(0); id !== END; id = execution.next(id)) {
    total++;
    const score = scorer.ofDocument(root, id, floor);
    if (score <= floor) continue;
    best.offer(hitAt(execution, request, id, score, undefined));
    floor = best.worst?.score ?? floor;
  }
  return { total, hits: best.finish() };
}

function sortKeysOf(execution: Execution, name: string): { keyOf(id: number): SortKey; ranks?: Column } {
  const yielded = execution.yields.get(name);
  if (yielded !== undefined) return { keyOf: (id) => yielded.get(id) };
  const field = execution.contents.field(name);
  if (field === undefined) throw new CommandError(`Property \`${name}\` not loaded nor in schema`);
  const { index, spec, ranks } = field;
  if (index instanceof NumericField) return { keyOf: (id) => index.numbers.firstOf(id) };
  const keyOf = (id: number): SortKey => {
    execution.meter.spend(LOAD_STEPS);
    return sortKeyOf(spec, execution.index.open(id)?.valuesAt(spec.path) ?? []);
  };
  return { keyOf, ranks };
}

function rankByField(execution: Execution, request: SearchRequest, limit: number, name: string): Ranking {
  const { isDescending } = request;
  const direction = isDescending ? -1 : 1;
  const { keyOf, ranks } = sortKeysOf(execution, name);
  const isScored = request.flags.has("WITHSCORES");
  const best = new Best<Hit>(
    limit,
    (a, b) => compareSortKeys(a.sortKey, b.sortKey, isDescending) || direction * (a.id - b.id),
  );
  let worst: Hit | undefined;
  let worstRank = 0;
  let total = 0;
  for (let id = execution.next(0); id !== END; id = execution.next(id)) {
    total++;
    if (ranks !== undefined && worstRank !== 0 && direction * (ranks.get(id) - worstRank) > 0) continue;
    const sortKey = keyOf(id);
    if (worst !== undefined && (compareSortKeys(sortKey, worst.sortKey, isDescending) || direction) > 0) continue;
    best.offer(hitAt(execution, request, id, isScored ? execution.scoreOf(id) : 0, sortKey));
    worst = best.worst;
    worstRank = rankOf(worst?.sortKey);
  }
  return { total, hits: best.finish() };
}

/** Among equals, the document that was written first goes first, or last in a descending sort. */
export function rank(execution: Execution, request: SearchRequest): Ranking {
  const { offset, count, sortBy } = request;
  if (count === 0) return { total: countMatches(execution), hits: [] };
  if (sortBy === undefined) return rankByScore(execution, request, offset + count);
  return rankByField(execution, request, offset + count, sortBy);
}
