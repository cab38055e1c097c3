import { CommandError } from "../../../module-api/index.ts";
import type { Contents } from "../contents.ts";
import { TextField } from "../fields/text.ts";
import { mapped } from "../mapped.ts";
import type { SearchIndex } from "../search-index.ts";
import { CHINESE, type Language } from "../text/languages.ts";
import { soundOf } from "../text/phonetic.ts";
import { SOUND_MARK, STEM_MARK, type TextOptions } from "../text/text-index.ts";
import { wordsOf } from "../text/tokenizer.ts";
import { narrow, type QueryNode } from "./nodes.ts";

const MAX_EXPANDED_WORDS = 200_000;

/** All but the default give one kind of alternative. */
export const EXPANDER_NAMES = ["DEFAULT", "SYNONYM", "PHONETIC", "SBSTEM"] as const;
export type ExpanderName = (typeof EXPANDER_NAMES)[number];

type Scope = readonly string[] | undefined;

/** The names of the text fields in scope that have a trait, or undefined if all have it. */
function fieldsWith(contents: Contents, scope: Scope, hasTrait: (options: TextOptions) => boolean): Scope {
  const { fields } = contents.text;
  if (fields.every(hasTrait)) return undefined;
  if (!fields.some(hasTrait)) return [];
  const having = contents.fields.filter(({ index }) => index instanceof TextField && hasTrait(fields[index.number]));
  return narrow(
    scope,
    having.map(({ spec }) => spec.name),
  );
}

function expandedWord(text: string, scope?: Scope): QueryNode {
  return { kind: "word", text, isExpanded: true, scope };
}

/** Gives each word of a query its alternatives: synonyms, its sound, its stem, or the Chinese words that it is made of. */
export class Expander {
  private readonly index: SearchIndex;
  private readonly language: Language;
  private readonly name: ExpanderName;
  private wordCount = 0;

  constructor(index: SearchIndex, language: Language, name: ExpanderName) {
    this.name = name;
    this.index = index;
    this.language = language;
  }

  expand(node: QueryNode, outerScope?: Scope, outerIsPhonetic?: boolean): QueryNode {
    const scope = narrow(outerScope, node.scope);
    const isPhonetic = node.isPhonetic ?? outerIsPhonetic;
    if ("children" in node)
      return { ...node, children: mapped(node.children, (child) => this.expand(child, scope, isPhonetic)) };
    if (node.kind !== "word" || node.isVerbatim || node.text === "") return node;
    const { text, weight } = node;
    const others = [
      ...(this.gives("SYNONYM") ? mapped(this.index.synonyms.of(text), (synonym) => expandedWord(synonym)) : []),
      ...(this.gives("PHONETIC") ? this.sounds(text, scope, isPhonetic) : []),
      ...(this.gives("SBSTEM") ? this.stems(text, scope) : []),
    ];
    this.wordCount += others.length;
    if (this.wordCount > MAX_EXPANDED_WORDS)
      throw new CommandError(`A query is limited to ${MAX_EXPANDED_WORDS} terms`);
    return others.length === 0
      ? node
      : { kind: "or", children: [{ kind: "word", text }, ...others], scope: node.scope, weight };
  }

  private gives(kind: ExpanderName): boolean {
    return this.name === "DEFAULT" || this.name === kind;
  }

  private sounds(word: string, scope: Scope, isWanted: boolean | undefined): QueryNode[] {
    const hasField = fieldsWith(this.index.contents, scope, ({ isPhonetic }) => isPhonetic)?.length !== 0;
    if (!hasField && isWanted !== undefined) throw new CommandError("field does not support phonetics");
    const sound = hasField && isWanted !== false && this.index.contents.text.fields.length > 0 ? soundOf(word) : "";
    return sound === "" ? [] : [expandedWord(SOUND_MARK + sound)];
  }

  private stems(word: string, scope: Scope): QueryNode[] {
    if (this.language === CHINESE) return this.segments(word);
    const stemmed = fieldsWith(this.index.contents, scope, ({ isStemmed }) => isStemmed);
    if (!this.language.hasStems || stemmed?.length === 0) return [];
    const stem = this.language.cachedStemOf(word);
    const marked = expandedWord(STEM_MARK + stem);
    return stem === word ? [marked] : [marked, expandedWord(stem, stemmed)];
  }

  private segments(word: string): QueryNode[] {
    const words = wordsOf(word, CHINESE).filter((each) => !this.index.definition.stopWords.has(each));
    if (words.length === 0 || words[0] === word) return [];
    this.wordCount += words.length;
    return [{ kind: "and", children: words.map((each) => expandedWord(each)) }];
  }
}

/** As FT.EXPLAIN shows a term. */
export function shownTerm(term: string): string {
  if (term[0] === STEM_MARK) return `+${term.slice(1)}`;
  return term[0] === SOUND_MARK ? `<${term.slice(1)}` : term;
}
