import { rangeHolding } from "../store/blocks.ts";
import type { Summary, Tags } from "./markup.ts";

/** Context is measured in bytes, at RediSearch's rate. */
const BYTES_PER_WORD = 6;
/** Marks with more words than this between them are in different fragments. */
const MAX_GAP_WORDS = 7;
const SPACES = /[\t-\r ]+/g;
const NOT_SPACE = /[^\t-\r ]/;

/** A word that the query matched. */
export interface Mark {
  readonly start: number;
  readonly end: number;
  /** Its place among the words, without the stop words. */
  readonly position: number;
  readonly term: string;
  /** Higher for a rarer term. */
  readonly weight: number;
}

/** Marks that stand close together. */
type Fragment = Mark[];

function scoreOf(fragment: Fragment): number {
  let score = 0;
  for (const weight of new Map(fragment.map(({ term, weight }) => [term, weight])).values()) score += weight;
  return score;
}

function lastOf(fragment: Fragment): Mark {
  return fragment[fragment.length - 1];
}

/** A field's text, as a byte string, with where its words and marks are. */
export class MarkedText {
  private readonly text: string;
  /** Both have the text's own edges too. */
  private readonly wordStarts = [0];
  private readonly wordEnds = [0];
  private readonly marks: Mark[] = [];

  constructor(text: string) {
    this.text = text;
  }

  addWord(start: number, end: number): void {
    this.wordStarts.push(start);
    this.wordEnds.push(end);
  }

  /** Marks come in the order of their words. Those within one Chinese word may overlap, and are then joined. */
  addMark(mark: Mark): void {
    const { marks } = this;
    let { start, end } = mark;
    while (marks.length > 0 && lastOf(marks).end > start) {
      const overlapped = marks.pop() as Mark;
      start = Math.min(start, overlapped.start);
      end = Math.max(end, overlapped.end);
    }
    marks.push({ ...mark, start, end });
  }

  /** How many times a reply can repeat the tags and the separator. */
  get markCount(): number {
    return this.marks.length;
  }

  highlighted(tags: Tags | undefined): string {
    return this.tagged(0, this.text.length, this.marks, tags);
  }

  /** The fragments with the most and rarest terms, in the order of the text. Without a mark, it is the text's start. */
  summarized({ fragmentCount, contextWords, separator }: Summary, tags: Tags | undefined): string {
    if (this.marks.length === 0) {
      const end = this.lastEndUpTo((fragmentCount * contextWords + 1) * BYTES_PER_WORD);
      return this.text.slice(0, end).replace(SPACES, " ");
    }
    const ranked = this.fragments().map((marks) => ({ marks, score: scoreOf(marks) }));
    const best = ranked.sort((a, b) => b.score - a.score).slice(0, fragmentCount);
    const chosen = best.map(({ marks }) => marks).sort((a, b) => a[0].start - b[0].start);
    const parts = chosen.map((fragment, i) => {
      const [first, last] = [fragment[0], lastOf(fragment)];
      const wordsBetween = Math.max(0, last.position - first.position + 1 - fragment.length);
      const reach = Math.floor(Math.max(0, contextWords - wordsBetween) / 2) * BYTES_PER_WORD;
      const from = this.firstStartAfter(Math.max(first.start - reach, i > 0 ? lastOf(chosen[i - 1]).end : -1));
      const to = this.lastEndUpTo(Math.min(last.end + reach, chosen.at(i + 1)?.[0].start ?? Infinity));
      return this.tagged(Math.min(from, first.start), Math.max(to, last.end), fragment, tags, true) + separator;
    });
    return parts.join("");
  }

  private fragments(): Fragment[] {
    const fragments: Fragment[] = [];
    let lastPosition = -Infinity;
    for (const mark of this.marks) {
      if (mark.position - lastPosition - 1 > MAX_GAP_WORDS) fragments.push([]);
      fragments[fragments.length - 1].push(mark);
      lastPosition = mark.position;
    }
    return fragments;
  }

  private firstStartAfter(offset: number): number {
    return offset <= 0
      ? this.text.search(NOT_SPACE)
      : (this.wordStarts.at(rangeHolding(this.wordStarts, offset) + 1) ?? Infinity);
  }

  private lastEndUpTo(offset: number): number {
    return offset >= this.text.length ? this.text.length : this.wordEnds[rangeHolding(this.wordEnds, offset)];
  }

  private tagged(
    from: number,
    to: number,
    marks: readonly Mark[],
    tags: Tags | undefined,
    joinsSpaces = false,
  ): string {
    const plain = (start: number, end: number): string => {
      const part = this.text.slice(start, end);
      return joinsSpaces ? part.replace(SPACES, " ") : part;
    };
    if (tags === undefined) return plain(from, to);
    let result = "";
    let at = from;
    for (const { start, end } of marks) {
      result += plain(at, start) + tags.open + plain(start, end) + tags.close;
      at = end;
    }
    return result + plain(at, to);
  }
}
