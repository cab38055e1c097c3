import { CommandError, Slice } from "../../../module-api/index.ts";
import type { Contents } from "../contents.ts";
import type { FieldIndex } from "../fields/field.ts";
import { filterWithin, GeoField } from "../fields/geo.ts";
import { NumericField } from "../fields/numeric.ts";
import { TagField } from "../fields/tag.ts";
import { TextField } from "../fields/text.ts";
import { mapped } from "../mapped.ts";
import { Intersection, type Proximity } from "../matches/intersection.ts";
import { AllMatches, ListedMatches, NoMatches, NumberMatches } from "../matches/leaves.ts";
import type { Matches } from "../matches/matches.ts";
import { Meter } from "../matches/meter.ts";
import { Negation, Optional } from "../matches/negation.ts";
import { Phrase } from "../matches/phrase.ts";
import { Scorer } from "../matches/scorer.ts";
import { Union } from "../matches/union.ts";
import { OPTIONS } from "../options.ts";
import type { SearchIndex } from "../search-index.ts";
import type { Dictionary } from "../store/dictionary.ts";
import { ROW_WORDS } from "../store/document-table.ts";
import { END } from "../store/ids.ts";
import { nextDouble } from "../store/number-index.ts";
import { type FieldMask, type PostingList, PostingReader } from "../store/postings.ts";
import { foldCase } from "../text/letter-case.ts";
import { STEM_MARK } from "../text/text-index.ts";
import { shownTerm } from "./expand.ts";
import { narrow, type QueryNode, type Range, type TermNode } from "./nodes.ts";
import { findByPattern, findNear } from "./patterns.ts";
import type { Query } from "./query.ts";

const ONCE = [1];
/** About what it costs to open a term, in the steps of a `Meter`. */
const TERM_STEPS = 64;
const MAX_TERMS = 500_000;

/** Where terms are looked up. */
interface Vocabulary {
  readonly type: "TEXT" | "TAG";
  readonly dictionary: Dictionary;
  readonly mask?: FieldMask;
  normalize(text: string): string;
}

/** One run of a query on an index that is complete. It is good until the next write. */
export class Execution {
  readonly index: SearchIndex;
  readonly contents: Contents;
  readonly query: Query;
  readonly meter: Meter;
  readonly scorer: Scorer;
  /** Numbers that nodes give to their matches, such as distances, by name and then by ID. They are used as fields are. */
  readonly yields = new Map<string, ReadonlyMap<number, number>>();
  /** The terms of text that it looks for and the index has, also those from patterns. Stems keep their mark. */
  readonly terms: string[] = [];
  /** Set by a query for the `k` nearest vectors, whose distances are among the yields. */
  nearest: { readonly k: number; readonly distanceName: string } | undefined = undefined;
  readonly root: Matches;
  private termCount = 0;
  private readonly rows: Int32Array;
  private readonly hasDeleted: boolean;
  private readonly observe: (matches: Matches) => Matches;

  /** `observe` may put something in the place of each node's matches. */
  constructor(index: SearchIndex, query: Query, observe = (matches: Matches): Matches => matches) {
    this.index = index;
    this.contents = index.contents;
    this.query = query;
    this.observe = observe;
    this.rows = this.contents.documents.rows.int32;
    this.hasDeleted = this.contents.documents.deletedCount > 0;
    this.meter = new Meter(index.host, query.options.timeoutMs);
    this.scorer = new Scorer(
      query.options.scorer,
      this.contents.documents,
      (id) => this.similarityOf(id),
      query.statistics,
    );
    this.root = this.open(query.root, query.options.fields);
  }

  /** The first match after `id` that is not deleted, or END. A walk starts after 0. */
  next(id: number, matches = this.root): number {
    let next = id;
    do {
      this.meter.spend(1);
      next = matches.seek(next + 1);
    } while (next !== END && !this.has(next));
    return next;
  }

  /** Whether the document is not deleted. */
  has(id: number): boolean {
    return !this.hasDeleted || this.rows[id * ROW_WORDS] !== 0;
  }

  /** Of the match that `next` has just found. */
  scoreOf(id: number): number {
    return this.scorer.ofDocument(this.root, id);
  }

  payloadOf(id: number): Slice | string | undefined {
    const path = this.index.definition.payloadField;
    return path && this.index.open(id)?.textAt(path, 1);
  }

  /** The index of a field, if there is one and it is of this class. */
  indexOf<Index extends FieldIndex>(name: string, type: abstract new (...args: never[]) => Index): Index | undefined {
    const field = this.contents.field(name);
    return field?.index instanceof type && !field.spec.flags.has("NOINDEX") ? field.index : undefined;
  }

  /** Opens a part of the query anew, for a second pass over its matches. */
  open(node: QueryNode, outerScope: readonly string[] | undefined): Matches {
    const matches = this.openBare(node, narrow(outerScope, node.scope));
    matches.weight *= node.weight ?? 1;
    return this.observe(matches);
  }

  private openBare(node: QueryNode, scope: readonly string[] | undefined): Matches {
    const { documents } = this.contents;
    const parts = "children" in node ? mapped(node.children, (child) => this.open(child, scope)) : [];
    switch (node.kind) {
      case "word":
      case "pattern":
      case "fuzzy":
        return this.openText(node, scope);
      case "and":
        return this.intersect(parts, this.proximityOf(node));
      case "or":
        return this.unite(parts, false);
      case "not":
        return new Negation(parts[0], documents.lastId, this.meter);
      case "optional":
        return new Optional(parts[0], documents.lastId);
      case "tag":
        return this.openTags(node.field, node.tags);
      case "range":
        return this.openRange(node.field, node.range);
      case "circle": {
        const field = this.indexOf(node.field, GeoField);
        return field === undefined
          ? new NoMatches()
          : new NumberMatches(field.numbers, filterWithin(node.circle), this.meter);
      }
      case "missing":
        return this.openMissing(node.field);
      case "keys":
        return new ListedMatches(Int32Array.from(node.keys, (key) => documents.idOf(Slice.from(key))).sort());
      case "all":
        return new AllMatches(documents.lastId);
      case "none":
        return new NoMatches();
      case "custom":
        return node.open(this, parts);
    }
  }

  private proximityOf(node: QueryNode & { kind: "and" }): Proximity | undefined {
    const slop = node.slop ?? (node.isExact ? 0 : this.query.options.slop);
    const isInOrder = node.isInOrder ?? (node.isExact || this.query.options.isInOrder);
    if (slop < 0 && !isInOrder) return undefined;
    return { isExact: slop === 0 && isInOrder, slop: slop < 0 ? Infinity : slop, isInOrder };
  }

  private intersect(parts: readonly Matches[], proximity: Proximity | undefined): Matches {
    const words = parts.filter((part) => part instanceof PostingReader).filter(({ hasPositions }) => hasPositions);
    const isPhrase = proximity?.isExact && words.length === parts.length && words.length > 1;
    return isPhrase ? new Phrase(words, this.meter) : new Intersection(parts, proximity, this.meter);
  }

  private unite(all: readonly Matches[], isExpansion: boolean): Matches {
    const parts = all.filter(({ estimate }) => estimate > 0);
    if (parts.length === 0) return new NoMatches();
    return parts.length > 1 ? new Union(parts, isExpansion, this.meter) : parts[0];
  }

  private openText(node: TermNode, scope: readonly string[] | undefined): Matches {
    const { text, fields } = this.contents;
    let mask: FieldMask | undefined;
    if (scope !== undefined) {
      mask = new Uint8Array(Math.max(text.fields.length, 4));
      for (const name of scope) {
        const field = this.indexOf(name, TextField);
        if (field !== undefined) mask[field.number] = 1;
      }
      this.meter.spend(scope.length);
      if (!mask.includes(1)) return new NoMatches();
    }
    if (node.text === "" && scope !== undefined) {
      checkIndexesEmpty(fields.some(({ spec }) => spec.flags.has("INDEXEMPTY") && scope.includes(spec.name)));
    }
    const normalize = node.kind === "word" ? String : foldCase;
    return this.openTerms(node, { type: "TEXT", dictionary: text.dictionary, mask, normalize });
  }

  private openTags(name: string, tags: readonly TermNode[]): Matches {
    const field = this.indexOf(name, TagField);
    if (field === undefined) return new NoMatches();
    if (tags.some(({ text }) => text === ""))
      checkIndexesEmpty(this.contents.field(name)?.spec.flags.has("INDEXEMPTY"));
    const vocabulary: Vocabulary = {
      type: "TAG",
      dictionary: field.dictionary,
      normalize: (tag) => field.normalize(tag),
    };
    return this.unite(
      mapped(tags, (tag) => this.openTerms(tag, vocabulary)),
      false,
    );
  }

  private openTerms(node: TermNode, vocabulary: Vocabulary): Matches {
    const { dictionary } = vocabulary;
    const { host } = this.index;
    const text = vocabulary.normalize(node.text);
    if (node.kind === "word") return this.openList(text, dictionary.listOf(Slice.from(text)), vocabulary);
    if (node.kind === "pattern" && node.form !== "WILDCARD" && text.length < host.setting(OPTIONS.minprefix)) {
      return new NoMatches();
    }
    const limit = host.setting(OPTIONS.maxprefixexpansions);
    const parts: Matches[] = [];
    const add = (term: Slice): void => {
      const list = dictionary.listOf(term);
      if (!this.contents.isInUse(list)) return;
      if (parts.push(this.openList(term.toString(), list, vocabulary)) <= limit) return;
      throw new CommandError(`Max prefix expansions limit was reached: \`${text}\` matches more than ${limit} terms`);
    };
    if (node.kind === "fuzzy") findNear(dictionary.lexicon, text, node.distance, this.meter, add);
    else findByPattern(dictionary.lexicon, node.form, text, this.meter, add);
    return this.unite(parts, true);
  }

  private openList(
    term: string,
    list: PostingList | undefined,
    { type, mask, dictionary }: Omit<Vocabulary, "normalize">,
  ): Matches {
    this.meter.spend(TERM_STEPS);
    const ownCount = list?.count ?? 0;
    const count =
      this.query.statistics?.countOf(`${this.contents.dictionaries.indexOf(dictionary)}:${term}`, ownCount) ?? ownCount;
    // A term that only other shards have keeps its place in a union, whose shape bears on scores.
    if (list === undefined) return count === 0 ? new NoMatches() : new ListedMatches(Int32Array.of(END));
    if (++this.termCount > MAX_TERMS) throw new CommandError(`A query is limited to ${MAX_TERMS} terms`);
    const { stemFrequencies, wordFrequencies } = this.contents.text;
    const frequencies = type === "TAG" ? ONCE : term[0] === STEM_MARK ? stemFrequencies : wordFrequencies;
    if (type === "TEXT") this.terms.push(term);
    return new PostingReader(list, {
      text: shownTerm(term),
      type,
      idf: this.scorer.idfOf(count),
      mask,
      meter: this.meter,
      frequencies,
    });
  }

  private openRange(name: string, range: Range): Matches {
    const field = this.indexOf(name, NumericField);
    if (field === undefined) return new NoMatches();
    const min = range.excludesMin ? nextDouble(range.min, 1) : range.min;
    const max = range.excludesMax ? nextDouble(range.max, -1) : range.max;
    const label = `${range.min} - ${range.max}`;
    return new NumberMatches(field.numbers, { type: "NUMERIC", label, intervals: [{ min, max }] }, this.meter);
  }

  private openMissing(name: string): Matches {
    const { missing } = this.contents;
    if (!this.contents.field(name)?.spec.flags.has("INDEXMISSING")) {
      throw new CommandError(`'ismissing' requires field to be defined with 'INDEXMISSING', field: '${name}'`);
    }
    return this.openList(name, missing.listOf(Slice.from(name)), { type: "TAG", dictionary: missing });
  }

  /** By the number of bits in which the document's payload differs from the query's. */
  private similarityOf(id: number): number {
    const wanted = this.query.options.payload;
    const payload = this.has(id) ? this.payloadOf(id)?.toString() : undefined;
    if (wanted === "" || payload?.length !== wanted.length) return 0;
    this.meter.spend(TERM_STEPS + wanted.length);
    let bits = 0;
    for (let i = 0; i < wanted.length; i++) {
      for (let rest = wanted.charCodeAt(i) ^ payload.charCodeAt(i); rest !== 0; rest &= rest - 1) bits++;
    }
    return 1 / (bits + 1);
  }
}

function checkIndexesEmpty(isIndexed: boolean | undefined): void {
  if (!isIndexed)
    throw new CommandError("Use `INDEXEMPTY` in field creation in order to index and query for empty strings");
}
