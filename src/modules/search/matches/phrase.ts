import { END } from "../store/ids.ts";
import type { PostingReader } from "../store/postings.ts";
import { Intersection } from "./intersection.ts";
import type { Meter } from "./meter.ts";
import { NEXT_POSITION } from "./occurrences.ts";
import type { Scorer } from "./scorer.ts";

/** An exact phrase of plain words, which it reads without going through the interface of all matches. */
export class Phrase extends Intersection {
  private readonly words: readonly PostingReader[];
  private readonly rarestWordsFirst: readonly PostingReader[];

  /** Their lists have positions. */
  constructor(words: readonly PostingReader[], meter: Meter) {
    super(words, { isExact: true, isInOrder: true, slop: 0 }, meter);
    this.words = words;
    this.rarestWordsFirst = this.rarestFirst as readonly PostingReader[];
  }

  override seek(target: number): number {
    if (this.id >= target) return this.id;
    const words = this.rarestWordsFirst;
    let id = target;
    for (let i = 0; id !== END; ) {
      const found = words[i].seek(id);
      i = found === id || i === 0 ? i + 1 : 0;
      id = found;
      this.meter.spend(1);
      if (i < words.length) continue;
      if (id === END || this.followEachOther()) break;
      i = 0;
      id++;
    }
    this.id = id;
    return id;
  }

  override score(scorer: Scorer, id: number): number {
    const { words } = this;
    let sum = 0;
    for (let i = 0; i < words.length; i++) sum += words[i].score(scorer, id);
    return this.weight * sum;
  }

  /** Most words stand only once in a document, and then need no list. */
  private followEachOther(): boolean {
    const { words } = this;
    const first = words[0].onlyOccurrence();
    for (let i = 1; i < words.length; i++) {
      const occurrence = words[i].onlyOccurrence();
      if (first === 0 || occurrence === 0) return this.standsClose();
      if (occurrence !== first + i * NEXT_POSITION) return false;
    }
    return true;
  }
}
