import { type Arguments, CommandError, defineCommand, type ModuleHost, Slice } from "../../../module-api/index.ts";
import { readingIndex, UNKNOWN_INDEX } from "../access.ts";
import { unknownArgument } from "../arguments.ts";
import { EditDistance } from "../query/edit-distance.ts";
import { Execution } from "../query/execution.ts";
import { narrow, type QueryNode } from "../query/nodes.ts";
import { findNear } from "../query/patterns.ts";
import { prepareQuery, QueryOptions } from "../query/query.ts";
import type { SearchIndex } from "../search-index.ts";
import { END } from "../store/ids.ts";
import { Spelling } from "../suggest/entries.ts";
import type { WordTree } from "../suggest/word-tree.ts";
import { withFinalSigmas } from "../text/letter-case.ts";
import { Dictionaries, GROUP } from "./dictionaries.ts";
import { type Findings, writeFindings } from "./findings.ts";

const MAX_DISTANCE = 4;
const BAD_DISTANCE = new CommandError(
  `bad distance given, distance must be a natural number between 1 to ${MAX_DISTANCE}`,
);

type Scope = readonly string[] | undefined;

export class SpellcheckRequest {
  readonly text: string;
  readonly options: QueryOptions;
  readonly included: WordTree[] = [];
  readonly excluded: WordTree[] = [];
  distance = 1;

  constructor(host: ModuleHost, args: Arguments) {
    this.text = args.text();
    this.options = new QueryOptions(host);
    while (args.hasNext) {
      if (args.accept("DISTANCE")) this.readDistance(args);
      else if (args.accept("TERMS")) this.readTerms(args, host.state(Dictionaries));
      else if (!this.options.accept(args)) throw unknownArgument(args);
    }
    this.options.isVerbatim = true;
  }

  private readDistance(args: Arguments): void {
    if (!args.hasNext) throw new CommandError("DISTANCE arg is given but no DISTANCE comes after");
    this.distance = args.integerIn(1, MAX_DISTANCE, BAD_DISTANCE);
  }

  private readTerms(args: Arguments, dictionaries: Dictionaries): void {
    if (args.remaining < 2) throw new CommandError("TERM arg is given but no TERM params comes after");
    const operation = args.acceptOneOf(["INCLUDE", "EXCLUDE"]);
    if (operation === undefined) throw new CommandError("bad format, exlude/include operation was not given");
    const name = args.text();
    const words = dictionaries.get(name);
    if (words === undefined) throw new CommandError(`Dict does not exist: ${name}`);
    (operation === "INCLUDE" ? this.included : this.excluded).push(words);
  }
}

function* wordsIn(node: QueryNode, outerScope: Scope): Generator<{ word: string; scope: Scope }> {
  const scope = narrow(outerScope, node.scope);
  if (node.kind === "word" && node.text !== "") yield { word: node.text, scope };
  if ("children" in node) for (const child of node.children) yield* wordsIn(child, scope);
}

export class Checker {
  private readonly request: SpellcheckRequest;
  private readonly execution: Execution;
  private readonly root: QueryNode;

  constructor(index: SearchIndex, request: SpellcheckRequest) {
    const query = prepareQuery(index, request.text, request.options);
    this.request = request;
    this.root = query.root;
    this.execution = new Execution(index, { ...query, root: { kind: "none" } });
  }

  findings(): Findings {
    const { contents } = this.execution;
    const terms: Findings["terms"] = [];
    for (const { word, scope } of wordsIn(this.root, this.request.options.fields)) {
      const isKnown =
        contents.isInUse(contents.text.dictionary.listOf(Slice.from(word))) ||
        this.request.excluded.some((words) => this.near(words, word, 0).length > 0);
      terms.push({ word: withFinalSigmas(word), counts: isKnown ? undefined : this.suggestionsFor(word, scope) });
    }
    return { documentCount: contents.documents.size, terms };
  }

  private suggestionsFor(word: string, scope: Scope): Map<string, number> {
    const { contents, meter } = this.execution;
    const { distance, included } = this.request;
    const counts = new Map<string, number>();
    findNear(contents.text.dictionary.lexicon, word, distance, meter, (term) => {
      const text = term.toString();
      const count = this.countDocuments(text, scope);
      if (count > 0) counts.set(withFinalSigmas(text), count);
    });
    for (const text of included.flatMap((words) => this.near(words, word, distance))) {
      if (!counts.has(text)) counts.set(text, 0);
    }
    return counts;
  }

  private countDocuments(text: string, scope: Scope): number {
    const { execution } = this;
    const { documents, text: index } = execution.contents;
    if (scope === undefined && documents.deletedCount === 0)
      return index.dictionary.listOf(Slice.from(text))?.count ?? 0;
    const matches = execution.open({ kind: "word", text }, scope);
    let count = 0;
    for (let id = execution.next(0, matches); id !== END; id = execution.next(id, matches)) count++;
    return count;
  }

  private near(words: WordTree, word: string, limit: number): string[] {
    const { meter } = this.execution;
    const distance = new EditDistance(new Spelling(word).folded, limit);
    const found: string[] = [];
    const folded = new Slice();
    words.each(
      (entry) => {
        meter.spend(word.length);
        if (distance.to(entry.folded(folded)) <= limit) found.push(entry.text);
      },
      ({ low, high }) => distance.mayLieBetween(low, high, false),
    );
    return found;
  }
}

export const spellcheck = defineCommand({
  name: "FT.SPELLCHECK",
  summary: "Suggests other spellings for the words of a query that the index does not have.",
  syntax: "index query [DISTANCE distance] [TERMS INCLUDE | EXCLUDE dictionary ...] [DIALECT dialect]",
  group: GROUP,
  since: "1.4.0",
  arity: -3,
  flags: ["readonly"],
  run: readingIndex((call, args, index) => {
    writeFindings(call.reply, new Checker(index, new SpellcheckRequest(call.host, args)).findings());
  }, UNKNOWN_INDEX),
});
