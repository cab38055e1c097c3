import { mapped } from "../mapped.ts";
import { END } from "../store/ids.ts";
import { PostingReader } from "../store/postings.ts";
import type { Matches } from "./matches.ts";
import type { Meter } from "./meter.ts";
import type { Scorer } from "./scorer.ts";
import { Union } from "./union.ts";

const WINDOW = 4096;
/** Fewer matches are quicker taken one by one. */
const MIN_MATCHES = 128;

/** Scratch space of one step, which leaves it cleared. */
const sums = new Float64Array(WINDOW);
const marks = new Int32Array(WINDOW / 32);
const ids = new Int32Array(WINDOW);
const totals = new Float64Array(WINDOW);

/** A union that is nested or weighted adds its terms up in another way, which may round higher. */
const ROUNDING = 1 + 2 ** -32;

function gatherTerms(matches: Matches, weight: number, isRoot: boolean, out: PostingReader[]): boolean {
  if (matches instanceof PostingReader) return out.push(matches.twin(weight * matches.weight)) > 0;
  const inner = isRoot && matches.weight === 1 ? weight : weight * matches.weight * ROUNDING;
  return matches instanceof Union && matches.children.every((child) => gatherTerms(child, inner, false, out));
}

/**
 * Finds the matches of a union of terms, as a word with its stem or a prefix is, much faster than merging them: it adds
 * up one list after another, for a window of IDs at a time. No match's parts score more than its total here.
 */
export class Tally {
  /** The matches that `step` found, and their totals. */
  readonly ids = ids;
  readonly totals = totals;
  private readonly readers: readonly PostingReader[];
  /** Where each reader stands, so that a step touches only those with something in its window. */
  private readonly nextIds: number[];
  private readonly scorer: Scorer;
  private start = 1;

  private constructor(readers: readonly PostingReader[], scorer: Scorer) {
    this.readers = readers;
    this.nextIds = mapped(readers, () => 0);
    this.scorer = scorer;
  }

  /** Undefined for other kinds of matches. It leaves them where they are. */
  static of(matches: Matches, scorer: Scorer): Tally | undefined {
    const readers: PostingReader[] = [];
    return matches.estimate >= MIN_MATCHES && gatherTerms(matches, 1, true, readers)
      ? new Tally(readers, scorer)
      : undefined;
  }

  get hasMore(): boolean {
    return this.start !== END;
  }

  /** Returns how many it found. */
  step(meter: Meter): number {
    const { start } = this;
    this.start = END;
    const { readers, nextIds } = this;
    for (let i = 0; i < readers.length; i++) {
      if (nextIds[i] < start + WINDOW) nextIds[i] = this.add(readers[i], start, meter);
      this.start = Math.min(this.start, nextIds[i]);
    }
    let count = 0;
    for (let i = 0; i < marks.length; i++) {
      for (let word = marks[i]; word !== 0; word &= word - 1) {
        const place = (i << 5) + 31 - Math.clz32(word & -word);
        ids[count] = start + place;
        totals[count++] = sums[place];
        sums[place] = 0;
      }
      marks[i] = 0;
    }
    return count;
  }

  /** Returns the reader's first ID after the window. */
  private add(reader: PostingReader, start: number, meter: Meter): number {
    const end = Math.min(start + WINDOW, END);
    let id = reader.seek(start);
    let steps = 1;
    for (; id < end; id = reader.seek(id + 1), steps++) {
      const place = id - start;
      marks[place >> 5] |= 1 << (place & 31);
      sums[place] += reader.score(this.scorer, id);
    }
    meter.spend(steps);
    return id;
  }
}
