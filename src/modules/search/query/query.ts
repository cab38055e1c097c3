import { type Arguments, CommandError, type ModuleHost } from "../../../module-api/index.ts";
import { readDouble, readInteger, readList, readText } from "../arguments.ts";
import { toCircle } from "../fields/geo.ts";
import { SCORER_NAMES, type ScorerName, type Statistics } from "../matches/scorer.ts";
import { MAX_DIALECT, OPTIONS } from "../options.ts";
import type { SearchIndex } from "../search-index.ts";
import { type Language, languageNamed } from "../text/languages.ts";
import { EXPANDER_NAMES, Expander, type ExpanderName } from "./expand.ts";
import { type QueryNode, toScope } from "./nodes.ts";
import { parseQuery } from "./parser.ts";
import { parseBound, rangeBetween } from "./values.ts";

const NO_PARAMETERS: ReadonlyMap<string, string> = new Map();
const NO_STOP_WORDS: ReadonlySet<string> = new Set();
const KEYWORDS = [
  "DIALECT",
  "PARAMS",
  "TIMEOUT",
  "VERBATIM",
  "NOSTOPWORDS",
  "LANGUAGE",
  "SCORER",
  "EXPANDER",
  "PAYLOAD",
  "SLOP",
  "INORDER",
  "INFIELDS",
  "INKEYS",
] as const;

/** The options that decide what a query matches and how it scores, for any command that runs one. */
export class QueryOptions {
  dialect: number;
  timeoutMs: number;
  parameters = NO_PARAMETERS;
  isVerbatim = false;
  keepsStopWords = false;
  language: Language | undefined = undefined;
  scorer: ScorerName = "TFIDF";
  expander: ExpanderName = "DEFAULT";
  payload = "";
  slop = -1;
  isInOrder = false;
  fields: readonly string[] | undefined = undefined;
  /** What a match must also match. */
  readonly filters: QueryNode[] = [];

  constructor(host: ModuleHost) {
    this.dialect = host.setting(OPTIONS.default_dialect);
    this.timeoutMs = host.setting(OPTIONS.timeout);
  }

  /** Reads the next option if it is one of these. */
  accept(args: Arguments): boolean {
    const keyword = args.acceptOneOf(KEYWORDS);
    if (keyword === "DIALECT") this.dialect = readDialect(args);
    else if (keyword === "PARAMS") this.readParameters(args);
    else if (keyword === "TIMEOUT") this.timeoutMs = readInteger(args, keyword);
    else if (keyword === "VERBATIM") this.isVerbatim = true;
    else if (keyword === "NOSTOPWORDS") this.keepsStopWords = true;
    else if (keyword === "LANGUAGE") this.language = languageNamed(readText(args, keyword)) ?? fail("No such language");
    else if (keyword === "SCORER")
      this.scorer = args.acceptOneOf(SCORER_NAMES) ?? fail(`No such scorer ${readText(args, keyword)}`);
    else if (keyword === "EXPANDER")
      this.expander = args.acceptOneOf(EXPANDER_NAMES) ?? fail(`No such expander ${readText(args, keyword)}`);
    else if (keyword === "PAYLOAD") this.payload = readText(args, keyword);
    else if (keyword === "SLOP") this.slop = readInteger(args, keyword, -1);
    else if (keyword === "INORDER") this.isInOrder = true;
    else if (keyword === "INFIELDS") this.readFields(args);
    else if (keyword === "INKEYS") this.filters.push({ kind: "keys", keys: readList(args, keyword), weight: 0 });
    return keyword !== undefined;
  }

  /** The same for FILTER and GEOFILTER, as FT.SEARCH has them. */
  acceptFilter(args: Arguments): boolean {
    if (args.accept("FILTER")) {
      if (args.remaining < 3) fail("FILTER requires 3 arguments");
      const field = args.text();
      const [min, max] = ["lower", "upper"].map((side) => {
        const text = args.text();
        const bound = parseBound(text);
        return Number.isNaN(bound.value) ? fail(`Bad ${side} range: ${text}`) : bound;
      });
      this.filters.push({ kind: "range", field, range: rangeBetween(min, max) });
      return true;
    }
    if (!args.accept("GEOFILTER")) return false;
    if (args.remaining < 5) fail("GEOFILTER requires 5 arguments");
    const field = args.text();
    const circle = toCircle(
      readDouble(args, "<lon>"),
      readDouble(args, "<lat>"),
      readDouble(args, "<radius>"),
      args.text(),
    );
    this.filters.push({ kind: "circle", field, circle });
    return true;
  }

  private readFields(args: Arguments): void {
    const fields = readList(args, "INFIELDS");
    this.fields = fields.length === 0 ? undefined : toScope(fields);
  }

  private readParameters(args: Arguments): void {
    if (this.parameters !== NO_PARAMETERS) fail("Multiple PARAMS are not allowed. Parameters can be defined only once");
    const words = readList(args, "PARAMS");
    if (words.length === 0 || words.length % 2 !== 0) fail("Parameters must be specified in PARAM VALUE pairs");
    const parameters = new Map<string, string>();
    for (let i = 0; i < words.length; i += 2) {
      if (parameters.has(words[i])) fail(`Duplicate parameter \`${words[i]}\``);
      parameters.set(words[i], words[i + 1]);
    }
    this.parameters = parameters;
  }
}

function fail(message: string): never {
  throw new CommandError(message);
}

function readDialect(args: Arguments): number {
  if (!args.hasNext) fail("Need an argument for DIALECT");
  const bad = new CommandError(`DIALECT requires a non negative integer >=1 and <= ${MAX_DIALECT}`);
  return args.integerIn(1, MAX_DIALECT, bad);
}

/** A query that is parsed and expanded for one index. */
export interface Query {
  readonly root: QueryNode;
  readonly options: QueryOptions;
  readonly language: Language;
  readonly statistics?: Statistics;
}

function withFilters(root: QueryNode, filters: readonly QueryNode[]): QueryNode {
  if (filters.length === 0) return root;
  // The nearest vectors are chosen among what passes the filters.
  if (root.kind === "custom" && root.children.length === 1)
    return { ...root, children: [withFilters(root.children[0], filters)] };
  return { kind: "and", children: [root, ...filters], slop: -1, isInOrder: false };
}

export function prepareQuery(index: SearchIndex, text: string, options: QueryOptions): Query {
  const { dialect, parameters } = options;
  const language = options.language ?? index.definition.language;
  const stopWords = options.keepsStopWords ? NO_STOP_WORDS : index.definition.stopWords;
  const parsed = parseQuery(text, { dialect, parameters, language, stopWords });
  const root = options.isVerbatim
    ? parsed
    : new Expander(index, language, options.expander).expand(parsed, options.fields);
  index.usedDialects.add(dialect);
  return { root: withFilters(root, options.filters), options, language };
}
