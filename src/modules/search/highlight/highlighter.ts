import { CommandError, decodeUtf8, encodeUtf8, Slice } from "../../../module-api/index.ts";
import type { Field } from "../contents.ts";
import { TextField } from "../fields/text.ts";
import type { Matches } from "../matches/matches.ts";
import type { Execution } from "../query/execution.ts";
import { shownTerm } from "../query/expand.ts";
import type { Text } from "../request/collect.ts";
import type { Hit } from "../request/rank.ts";
import type { SearchRequest } from "../request/request.ts";
import type { Language } from "../text/languages.ts";
import { soundOf } from "../text/phonetic.ts";
import { SOUND_MARK, STEM_MARK, type TextOptions } from "../text/text-index.ts";
import { Tokenizer } from "../text/tokenizer.ts";
import { MarkedText } from "./marked-text.ts";
import { settingsOf } from "./markup.ts";

/** Tags are repeated for every mark, so a short request could otherwise ask for a reply of any size. */
const MAX_ADDED_BYTES = 64 * 1024 * 1024;
/** In the steps of a `Meter`. */
const WORD_STEPS = 16;

/** The terms by which one document matched, as `shownTerm` spells them, with their weights. */
type Terms = Map<string, number>;

/** Applies HIGHLIGHT and SUMMARIZE to a page of results, by cutting their text into words again. */
export class Highlighter {
  private readonly execution: Execution;
  private readonly request: SearchRequest;
  private readonly termsById = new Map<number, Terms>();
  private readonly tokenizer = new Tokenizer();
  private addedBytes = 0;

  constructor(execution: Execution, request: SearchRequest, page: readonly Hit[]) {
    if (execution.index.definition.flags.has("NOHL")) {
      throw new CommandError("Cannot use highlight/summarize because NOOFSETS was specified at index level");
    }
    this.execution = execution;
    this.request = request;
    const root = execution.open(execution.query.root, execution.query.options.fields);
    for (const { id } of page.toSorted((a, b) => a.id - b.id))
      this.termsById.set(id, this.gatherTerms(root, id, new Map()));
  }

  /** `fields` are names and values in turn. Only those of TEXT fields change. */
  apply(id: number, fields: Text[]): Text[] {
    const { contents, index } = this.execution;
    const { markup, returned } = this.request;
    const document = index.open(id);
    if (document === undefined) return fields;
    const language = contents.languageOf(document);
    for (let i = 0; i < fields.length; i += 2) {
      const name = fields[i].toString();
      const field = this.fieldAt(returned?.find((each) => each.name === name)?.source ?? name);
      if (!(field?.index instanceof TextField)) continue;
      const options = contents.text.fields[field.index.number];
      const names = [name, field.spec.name];
      const [tags, summary] = [settingsOf(markup.tags, names), settingsOf(markup.summaries, names)];
      if (tags === undefined && summary === undefined) continue;
      const bytesPerMark = (tags ? tags.open.length + tags.close.length : 0) + (summary?.separator.length ?? 0);
      fields[i + 1] = this.rewrite(fields[i + 1].toString(), (text) => {
        const marked = this.mark(text, this.termsById.get(id) as Terms, language, options);
        this.addedBytes += marked.markCount * bytesPerMark;
        if (this.addedBytes > MAX_ADDED_BYTES) {
          throw new CommandError(`HIGHLIGHT and SUMMARIZE are limited to adding ${MAX_ADDED_BYTES} bytes`);
        }
        return summary === undefined ? marked.highlighted(tags) : marked.summarized(summary, tags);
      });
    }
    return fields;
  }

  private gatherTerms(matches: Matches, id: number, terms: Terms): Terms {
    this.execution.meter.spend(1);
    if (matches.type === "NOT" || !matches.accepts(id)) return terms;
    if (matches.type === "TEXT") {
      terms.set(matches.label as string, this.execution.scorer.idfOf(matches.estimate));
    }
    for (const child of matches.children) this.gatherTerms(child, id, terms);
    return terms;
  }

  private fieldAt(source: string): Field | undefined {
    const { contents } = this.execution;
    const isAtPath = ({ spec, index }: Field): boolean => index instanceof TextField && spec.path.text === source;
    const named = contents.field(source);
    return named?.index instanceof TextField ? named : contents.fields.find(isAtPath);
  }

  /** From dialect 3 on, the value of a JSON document's field is an array as JSON, which it must remain. */
  private rewrite(value: string, change: (text: string) => string): string {
    const { index, query } = this.execution;
    if (index.definition.source.name !== "JSON" || query.options.dialect < 3) return change(value);
    const changeText = (_: string, part: unknown): unknown =>
      typeof part === "string" ? decodeUtf8(change(encodeUtf8(part))) : part;
    return encodeUtf8(JSON.stringify(JSON.parse(decodeUtf8(value), changeText)));
  }

  private mark(text: string, terms: Terms, language: Language, options: TextOptions): MarkedText {
    const { meter, index } = this.execution;
    const marked = new MarkedText(text);
    const tokenizer = this.tokenizer.reset(Slice.from(text), language, true);
    const initials = new Set(Array.from(terms.keys(), (term) => term[0]));
    const triesStems = options.isStemmed && initials.has(shownTerm(STEM_MARK));
    const triesSounds = options.isPhonetic && initials.has(shownTerm(SOUND_MARK));
    for (let position = 0; tokenizer.next(); ) {
      meter.spend(WORD_STEPS);
      const { start, end, isInner } = tokenizer;
      const word = tokenizer.word.toString();
      if (!isInner) marked.addWord(start, end);
      if (index.definition.stopWords.has(word)) continue;
      let term = word;
      if (triesStems && !terms.has(term)) term = shownTerm(STEM_MARK + language.cachedStemOf(word));
      if (triesSounds && !terms.has(term)) term = shownTerm(SOUND_MARK + soundOf(word));
      const weight = terms.get(term);
      if (weight !== undefined) marked.addMark({ start, end, position, term, weight });
      if (!isInner) position++;
    }
    return marked;
  }
}
