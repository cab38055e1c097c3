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
    this.convert = require("opencc-js/t2cn").Converter({ from: "tw", to: "cn" });
  }

  /** The dictionary has only simplified characters, so a traditional text is cut where its simplified form is. */
  cut(run: string, offset: number, withInner: boolean, out: Segment[]): void {
    let start = offset;
    for (const word of this.jieba.cut(Array.from(run, (character) => this.simplify(character)).join(""), true)) {
      if (withInner && word.length > 2) {
        for (const inner of this.jieba.cut_for_search(word, false)) {
          const at = start + word.indexOf(inner);
          if (inner.length > 1 && inner !== word) out.push({ start: at, end: at + inner.length, isInner: true });
        }
      }
      out.push({ start, end: start + word.length, isInner: false });
      start += word.length;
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
      segments.push({ start: index, end: index + run.length, isInner: false });
    } else {
      segmenter ??= new Segmenter();
      segmenter.cut(run, index, withInner, segments);
    }
  }
  return segments;
}
