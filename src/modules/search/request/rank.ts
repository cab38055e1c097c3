import { CommandError } from "../../../module-api/index.ts";
import { NumericField } from "../fields/numeric.ts";
import { compareSortKeys, rankOf, type SortKey, sortKeyOf } from "../fields/sort-key.ts";
import type { Explanation } from "../matches/scorer.ts";
import { Tally } from "../matches/tally.ts";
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

/** Shown each match in turn. */
interface Judge {
  /** False if it cannot be among the best, given the most that it scores. */
  mayWin(id: number, bound: number): boolean;
  /** The execution has just found it. */
  consider(id: number): void;
}

const NO_JUDGE: Judge = { mayWin: () => false, consider() {} };

/** Returns the number of matches. */
function judgeAll(execution: Execution, judge: Judge): number {
  const tally = Tally.of(execution.root, execution.scorer);
  let total = 0;
  if (tally === undefined) {
    for (let id = execution.next(0); id !== END; id = execution.next(id), total++) judge.consider(id);
    return total;
  }
  const { ids, totals } = tally;
  while (tally.hasMore) {
    const count = tally.step(execution.meter);
    if (judge instanceof ScoreJudge) execution.scorer.bound(ids, totals, count);
    for (let i = 0; i < count; i++) {
      if (!execution.has(ids[i])) continue;
      total++;
      if (judge.mayWin(ids[i], totals[i])) judge.consider(execution.root.seek(ids[i]));
    }
  }
  return total;
}

class ScoreJudge implements Judge {
  readonly best: Best<Hit>;
  private readonly execution: Execution;
  private readonly request: SearchRequest;
  private floor = -Infinity;

  constructor(execution: Execution, request: SearchRequest) {
    this.execution = execution;
    this.request = request;
    this.best = new Best<Hit>(request.offset + request.count, (a, b) => b.score - a.score || a.id - b.id);
  }

  mayWin(_id: number, bound: number): boolean {
    return bound > this.floor;
  }

  consider(id: number): void {
    const { execution, best } = this;
    const score = execution.scorer.ofDocument(execution.root, id, this.floor);
    if (score <= this.floor) return;
    best.offer(hitAt(execution, this.request, id, score, undefined));
    this.floor = best.worst?.score ?? -Infinity;
  }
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

class FieldJudge implements Judge {
  readonly best: Best<Hit>;
  private readonly execution: Execution;
  private readonly request: SearchRequest;
  private readonly keys: ReturnType<typeof sortKeysOf>;
  private readonly direction: number;
  private worstRank = 0;

  constructor(execution: Execution, request: SearchRequest, name: string) {
    const { isDescending } = request;
    this.execution = execution;
    this.request = request;
    this.keys = sortKeysOf(execution, name);
    this.direction = isDescending ? -1 : 1;
    this.best = new Best<Hit>(
      request.offset + request.count,
      (a, b) => compareSortKeys(a.sortKey, b.sortKey, isDescending) || this.direction * (a.id - b.id),
    );
  }

  mayWin(id: number): boolean {
    const { keys, direction, worstRank } = this;
    const { worst } = this.best;
    if (worst === undefined) return true;
    if (keys.ranks !== undefined && worstRank !== 0 && direction * (keys.ranks.get(id) - worstRank) > 0) return false;
    return (compareSortKeys(keys.keyOf(id), worst.sortKey, direction < 0) || direction) < 0;
  }

  consider(id: number): void {
    if (!this.mayWin(id)) return;
    const { execution, request, best } = this;
    const score = request.flags.has("WITHSCORES") ? execution.scoreOf(id) : 0;
    best.offer(hitAt(execution, request, id, score, this.keys.keyOf(id)));
    this.worstRank = rankOf(best.worst?.sortKey);
  }
}

/** Among equals, the document that was written first goes first, or last in a descending sort. */
export function rank(execution: Execution, request: SearchRequest): Ranking {
  const { count, sortBy } = request;
  if (count === 0) {
    const isAll = execution.query.root.kind === "all";
    return { total: isAll ? execution.contents.documents.size : judgeAll(execution, NO_JUDGE), hits: [] };
  }
  const judge = sortBy === undefined ? new ScoreJudge(execution, request) : new FieldJudge(execution, request, sortBy);
  return { total: judgeAll(execution, judge), hits: judge.best.finish() };
}
