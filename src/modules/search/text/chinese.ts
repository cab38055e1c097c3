import { createRequire } from "node:module";
import type * as Jieba from "jieba-wasm";

/** The segmenter's memory grows with its input, and never shrinks. */
const MAX_RUN_CHARS = 2000;
const RUNS = new RegExp(
  `(\\p{Script=Han}{1,${MAX_RUN_CHARS}})|(?:(?!\\p{Script=Han})[^\\p{P}\\p{Z}\\p{S}]|[!-~])+`,
  "gu",
);

/** A word of a text. Its offsets count UTF-16 units. */
export interface Segment {
  readonly word: string;
  readonly start: number;
  readonly end: number;
  /** It lies within the next segment that is not inner. */
  readonly isInner: boolean;
}

class Segmenter {
  private readonly jieba: typeof Jieba;
  private readonly convert: (text: string) => string;
  private readonly simplified = new Map<string, string>();

  constructor() {
    const require = createRequire(import.meta.url);
    this.jieba = require("jieba-wasm");
    // Taiwan's table would change characters that are simplified already.
    this.convert = require("opencc-js/t2cn").Converter({ from: "t", to: "cn" });
  }

  /** Words are simplified, as the dictionary's are. A traditional one is also an inner word, for patterns to find. */
  cut(run: string, offset: number, withInner: boolean, out: Segment[]): void {
    let start = offset;
    for (const word of this.jieba.cut(Array.from(run, (character) => this.simplify(character)).join(""), true)) {
      if (withInner && word.length > 2) {
        for (const inner of this.jieba.cut_for_search(word, false)) {
          const at = start + word.indexOf(inner);
          if (inner.length > 1 && inner !== word)
            out.push({ word: inner, start: at, end: at + inner.length, isInner: true });
        }
      }
      const end = start + word.length;
      const written = run.slice(start - offset, end - offset);
      if (withInner && written !== word) out.push({ word: written, start, end, isInner: true });
      out.push({ word, start, end, isInner: false });
      start = end;
    }
  }

  private simplify(character: string): string {
    let simple = this.simplified.get(character);
    if (simple === undefined) {
      simple = this.convert(character);
      if (simple.length !== character.length) simple = character;
      this.simplified.set(character, simple);
    }
    return simple;
  }
}

/** Takes about 90 MB, so it is made when Chinese is first met. It keeps nothing of a text, so all instances share it. */
let segmenter: Segmenter | undefined;

/** Cuts a text at its punctuation and between its Chinese words. `withInner` adds the words within longer ones. */
export function segment(text: string, withInner: boolean): Segment[] {
  const segments: Segment[] = [];
  for (const { 0: run, 1: chinese, index } of text.matchAll(RUNS)) {
    if (chinese === undefined) {
      segments.push({ word: run, start: index, end: index + run.length, isInner: false });
    } else {
      segmenter ??= new Segmenter();
      segmenter.cut(run, index, withInner, segments);
    }
  }
  return segments;
}
