import { createRequire } from "node:module";
import { decodeUtf8, encodeUtf8 } from "../../../module-api/index.ts";

const STEMMED =
  "arabic armenian basque catalan danish dutch english finnish french german hungarian irish italian norwegian " +
  "portuguese romanian russian spanish swedish tamil turkish";
const UNSTEMMED = "chinese greek hindi indonesian lithuanian nepali serbian yiddish";
/** No language has longer words, and stemming is slow. */
export const MAX_STEMMED_BYTES = 96;
const MAX_CACHED_STEMS = 20_000;

interface Stemmer {
  stem(word: string): string;
}

function loadStemmer(language: string): Stemmer {
  const require = createRequire(import.meta.url);
  // The same algorithm as Snowball's English, and many times as fast.
  return language === "english" ? require("porter2") : require("snowball-stemmers").newStemmer(language);
}

/** Keeps only what follows from its name, so all instances share it. Words are byte strings in lower case. */
export class Language {
  readonly name: string;
  readonly hasStems: boolean;
  private stemmer: Stemmer | undefined = undefined;
  private readonly stems = new Map<string, string>();

  constructor(name: string, hasStems: boolean) {
    this.name = name;
    this.hasStems = hasStems;
  }

  stemOf(word: string): string {
    if (!this.hasStems || word.length > MAX_STEMMED_BYTES) return word;
    this.stemmer ??= loadStemmer(this.name);
    return /[\x80-\xff]/.test(word) ? encodeUtf8(this.stemmer.stem(decodeUtf8(word))) : this.stemmer.stem(word);
  }

  cachedStemOf(word: string): string {
    let stem = this.stems.get(word);
    if (stem !== undefined) return stem;
    stem = this.stemOf(word);
    if (this.stems.size === MAX_CACHED_STEMS) this.stems.clear();
    if (word.length <= MAX_STEMMED_BYTES) this.stems.set(word, stem);
    return stem;
  }
}

const LANGUAGES = new Map([
  ...STEMMED.split(" ").map((name) => [name, new Language(name, true)] as const),
  ...UNSTEMMED.split(" ").map((name) => [name, new Language(name, false)] as const),
]);

export function languageNamed(name: string): Language | undefined {
  return LANGUAGES.get(name.toLowerCase());
}

export const ENGLISH = languageNamed("english") as Language;
export const CHINESE = languageNamed("chinese") as Language;

export const DEFAULT_STOP_WORDS: ReadonlySet<string> = new Set(
  (
    "a an and are as at be but by for if in into is it no not of on or such that the their then there these they " +
    "this to was will with"
  ).split(" "),
);
