/**
 * Finds the best completions by branch and bound. A completion's score is its entry's, divided by the square root of
 * one more than the characters that are still to be typed, and by e^2 if the prefix has a typing error.
 */
import { Slice } from "../../../module-api/index.ts";
import { EditDistance } from "../query/edit-distance.ts";
import { Best } from "../request/best.ts";
import { Entry, Spelling } from "./entries.ts";
import { headOf, type KeyRange, Leaf, type TreeNode } from "./tree-nodes.ts";
import type { WordTree } from "./word-tree.ts";

/** Stands in for the score of the entry that is the prefix itself. */
const EXACT_SCORE = 2 ** 31;
const TYPO_FACTOR = Math.exp(-2);
/** Covers the rounding of scores to single precision. */
const MARGIN = 1.000001;

export interface Completion {
  readonly entry: Entry;
  readonly score: number;
}

function scoreOf(stored: number, edits: number, lengthDifference: number): number {
  return Math.fround((edits === 0 ? stored : Math.fround(stored * TYPO_FACTOR)) / Math.sqrt(1 + lengthDifference));
}

class Completer {
  readonly best: Best<Completion>;
  private readonly prefix: Spelling;
  private readonly prefixBytes: Slice;
  /** Above all keys that start with the prefix, since UTF-8 has no such byte. */
  private readonly beyond: string;
  private readonly beyondHead: number;
  private readonly typos: EditDistance | undefined;
  private readonly exact: Entry | undefined;

  constructor(tree: WordTree, prefix: Spelling, count: number, isFuzzy: boolean) {
    this.best = new Best(count, (a, b) => b.score - a.score || a.entry.key().compare(b.entry.key()));
    this.prefix = prefix;
    this.prefixBytes = Slice.from(prefix.folded);
    this.beyond = `${prefix.folded}\xff`;
    this.beyondHead = headOf(Slice.from(this.beyond));
    this.typos = isFuzzy ? new EditDistance(prefix.folded, 1) : undefined;
    this.exact = tree.find(new Spelling(prefix.folded));
    if (this.exact !== undefined) this.best.offer({ entry: this.exact, score: EXACT_SCORE });
  }

  /** `mayBeExact` says whether keys in the range may start with the prefix as it is typed. */
  visit(range: KeyRange, mayBeExact: boolean): void {
    const { node } = range;
    if (node instanceof Leaf) return this.scan(node);
    const first = mayBeExact ? node.placeOf(this.prefix.folded, headOf(this.prefixBytes)) : 0;
    const last = mayBeExact ? node.placeOf(this.beyond, this.beyondHead) : -1;
    const candidates = [];
    // In the order of the keys, in which `typos` can use its last table again.
    for (let place = 0; place < node.children.length; place++) {
      const isExact = place >= first && place <= last;
      if (!isExact && this.typos === undefined) continue;
      const part = node.partOf(range, place);
      if (isExact || this.typos?.mayLieBetween(part.low, part.high, true))
        candidates.push({ part, isExact, maxScore: this.maxScoreIn(part.node, isExact ? 0 : 1) });
    }
    if (candidates.length > 1) candidates.sort((a, b) => b.maxScore - a.maxScore);
    for (const { part, isExact, maxScore } of candidates) {
      if (this.isBeaten(maxScore, part.low)) return;
      this.visit(part, isExact);
    }
  }

  /** Whether there are enough that go before every key from `low` on with this score. */
  private isBeaten(score: number, low: string): boolean {
    const { worst } = this.best;
    return worst !== undefined && (worst.score === score ? worst.entry.key().toString() < low : worst.score > score);
  }

  private maxScoreIn({ maxScore, minCharacters, maxDensity }: TreeNode, edits: number): number {
    if (maxScore <= 0) return 0;
    const typed = this.prefix.characters;
    const shortest = Math.max(minCharacters, typed);
    // The best score and the shortest text may be of different entries. The density knows how they go together.
    const byDensity = maxDensity * Math.sqrt(typed === 0 ? shortest + 1 : shortest) * MARGIN;
    return scoreOf(Math.min(maxScore, byDensity), edits, shortest - typed);
  }

  private scan(leaf: Leaf): void {
    const { best, exact, prefix } = this;
    const folded = new Slice();
    for (const entry = leaf.first; entry.start < leaf.end; entry.advance()) {
      const edits = this.editsToStart(entry.folded(folded));
      if (edits > 1 || (entry.start === exact?.start && entry.region === exact.region)) continue;
      const score = scoreOf(entry.score, edits, Math.abs(entry.characters - prefix.characters));
      if (score >= (best.worst?.score ?? score)) best.offer({ entry: new Entry(entry.region, entry.start), score });
    }
  }

  private editsToStart(folded: Slice): number {
    const { prefixBytes, typos } = this;
    if (typos !== undefined) return typos.toStartOf(folded);
    return folded.length >= prefixBytes.length && prefixBytes.equals(folded.part(0, prefixBytes.length)) ? 0 : Infinity;
  }
}

/** The best first, and equals in alphabetical order. They are good until the tree is next written. */
export function complete(tree: WordTree, prefix: Spelling, count: number, isFuzzy: boolean): Completion[] {
  const completer = new Completer(tree, prefix, count, isFuzzy);
  completer.visit(tree.all, true);
  return completer.best.finish();
}
