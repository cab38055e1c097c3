import type { Occurrences } from "./occurrences.ts";
import type { Scorer } from "./scorer.ts";

/**
 * The documents that match one node of a query, in the order of their IDs. Deleted ones may be among them, and are left
 * out at the root. It only moves forward, and is good until the next write.
 */
export abstract class Matches {
  /** As FT.PROFILE prints it. */
  abstract readonly type: string;
  /** What `seek` last found: 0 at first, and END at last. */
  id = 0;
  weight = 1;
  /** About how many there are. The rarest part leads an intersection. */
  readonly estimate: number;

  constructor(estimate: number) {
    this.estimate = estimate;
  }

  /** Moves to the first match that is not below `target`, and returns it. */
  abstract seek(target: number): number;

  /** Whether this document matches, which may be cheaper to tell than what the next match is. */
  accepts(id: number): boolean {
    return this.seek(id) === id;
  }

  /** For the document that it has just found or accepted, as are the next two. */
  abstract score(scorer: Scorer, id: number): number;

  /** Adds where its words stand, in order. */
  addOccurrences(_out: Occurrences): void {}

  /** Those of its `children` that have a part in the match. */
  partsAt(_id: number): readonly Matches[] {
    return this.children;
  }

  get children(): readonly Matches[] {
    return NO_CHILDREN;
  }

  /** What it looks for, for people to read. */
  get label(): string | undefined {
    return undefined;
  }
}

const NO_CHILDREN: readonly Matches[] = [];
