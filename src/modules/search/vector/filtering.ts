import { ListedMatches } from "../matches/leaves.ts";
import type { Matches } from "../matches/matches.ts";
import type { Occurrences } from "../matches/occurrences.ts";
import type { Scorer } from "../matches/scorer.ts";
import type { Execution } from "../query/execution.ts";
import { END } from "../store/ids.ts";
import type { Neighbour } from "./distance-heap.ts";
import type { Tuning } from "./tuning.ts";
import type { VectorSearch } from "./vector-search.ts";

/** How many times the neighbours are fetched that should hold enough which pass. */
const OVERSAMPLING = 2;
/** About how many of a filter's matches can be listed in the time that a walk takes for one more neighbour. */
const MATCHES_PER_NEIGHBOUR = 100;

/**
 * The `k` nearest documents that pass a filter. One that passes much is only asked about the nearest of all documents.
 * Otherwise, or if too few of those pass, its matches are listed. `reopen` gives `filter` again, from its start.
 */
export function nearestPassing(
  execution: Execution,
  search: VectorSearch,
  k: number,
  tuning: Tuning,
  filter: Matches,
  reopen: () => Matches,
): Neighbour[] {
  const { size } = execution.contents.documents;
  const estimate = Math.min(filter.estimate, size);
  const count = Math.ceil((OVERSAMPLING * search.efFor(k, tuning) * size) / estimate);
  let unread = filter;
  if (search.hasGraph && tuning.policy !== "ADHOC_BF" && count * MATCHES_PER_NEIGHBOUR < estimate) {
    const nearest = search.nearest(count);
    const ascending = nearest.map(({ id }) => id).sort((a, b) => a - b);
    const passing = new Set(ascending.filter((id) => execution.has(id) && filter.accepts(id)));
    if (passing.size >= k) return nearest.filter(({ id }) => passing.has(id)).slice(0, k);
    unread = reopen();
  }
  const among: number[] = [];
  for (let id = execution.next(0, unread); id !== END; id = execution.next(id, unread)) among.push(id);
  return search.nearest(k, { ...tuning, among });
}

/** Some of a filter's matches, with the scores that it gives them. */
export class FilteredMatches extends ListedMatches {
  private readonly filter: Matches;

  constructor(ids: Int32Array, filter: Matches) {
    super(ids, "VECTOR");
    this.filter = filter;
  }

  override get children(): readonly Matches[] {
    return [this.filter];
  }

  override seek(target: number): number {
    const id = super.seek(target);
    if (id !== END) this.filter.accepts(id);
    return id;
  }

  override score(scorer: Scorer, id = 0): number {
    return this.weight * this.filter.score(scorer, id);
  }

  override addOccurrences(out: Occurrences): void {
    this.filter.addOccurrences(out);
  }
}
