import { Arguments, CommandError, type ModuleHost } from "../../../module-api/index.ts";
import { readInteger, readList, readSlices, readText, remainingWords } from "../arguments.ts";
import { type Expression, parseExpression } from "../expression/parser.ts";
import { QueryOptions } from "../query/query.ts";
import { type Returned, readFormat, readPage } from "../request/request.ts";
import { lowerCase } from "../text/letter-case.ts";
import { AGGREGATE_OPTIONS } from "./options.ts";
import { parseReducer, withoutAt } from "./reducers.ts";
import type { Reducer } from "./reductions.ts";

const MAX_STEPS = 256;
const MAX_PROPERTIES = 1024;
const MAX_EXPRESSION_BYTES = 1024 * 1024;
const DEFAULT_BATCH_SIZE = 1000;
const KEYWORDS = ["LOAD", "APPLY", "FILTER", "GROUPBY", "SORTBY", "LIMIT", "WITHCURSOR", "FORMAT"] as const;

export interface GroupStep {
  readonly kind: "group";
  readonly keys: readonly string[];
  readonly reducers: readonly { readonly name: string; readonly reducer: Reducer }[];
}

/** SORTBY, LIMIT, or both at once. */
export interface ArrangeStep {
  readonly kind: "arrange";
  readonly keys: readonly { readonly name: string; isDescending: boolean }[];
  offset: number;
  count: number;
}

/** The expression is read after all arguments, since PARAMS may follow. */
interface ExpressionStep {
  readonly kind: "apply" | "filter";
  readonly name: string;
  readonly text: string;
  expression?: Expression;
}

export type Step =
  GroupStep | ArrangeStep | ExpressionStep | { readonly kind: "load"; readonly fields: readonly Returned[] | "*" };

/** The arguments of FT.AGGREGATE after the index. */
export class AggregateRequest {
  readonly words: readonly string[];
  readonly text: string;
  readonly options: QueryOptions;
  readonly steps: Step[] = [];
  addsScores = false;
  /** The rows after a LIMIT are counted too. */
  countsAll = false;
  cursor: { batchSize: number; maxIdleMs: number } | undefined = undefined;

  constructor(host: ModuleHost, args: Arguments) {
    if (!args.hasNext) throw new CommandError("No query string provided");
    this.words = remainingWords(args);
    this.text = args.text();
    this.options = new QueryOptions(host);
    const first = args.position;
    while (args.hasNext) {
      if (args.accept("ADDSCORES")) this.addsScores = true;
      else if (args.accept("WITHCOUNT")) this.countsAll = true;
      else if (args.accept("WITHOUTCOUNT")) this.countsAll = false;
      else if (!this.accept(host, args) && !this.options.accept(args)) {
        const position = args.position - first + 1;
        throw new CommandError(`Unknown argument \`${args.text()}\` at position ${position} for <main>`);
      }
      checkCount(this.steps.length, MAX_STEPS, "steps");
    }
    const expressions = this.steps.filter((step) => "text" in step);
    const bytes = expressions.reduce((sum, { text }) => sum + text.length, 0);
    checkCount(bytes, MAX_EXPRESSION_BYTES, "bytes of expressions");
    for (const step of expressions) step.expression = parseExpression(step.text, this.options.parameters);
  }

  private accept(host: ModuleHost, args: Arguments): boolean {
    const keyword = args.acceptOneOf(KEYWORDS);
    if (keyword === "LOAD") this.readLoad(args);
    else if (keyword === "APPLY" || keyword === "FILTER") this.readExpression(args, keyword);
    else if (keyword === "GROUPBY") this.readGroup(args);
    else if (keyword === "SORTBY") this.readSort(args);
    else if (keyword === "LIMIT") this.readLimit(args, host.setting(AGGREGATE_OPTIONS.maxaggregateresults));
    else if (keyword === "WITHCURSOR") this.readCursor(args, host.setting(AGGREGATE_OPTIONS.cursor_max_idle));
    else if (keyword === "FORMAT") readFormat(args);
    return keyword !== undefined;
  }

  private readLoad(args: Arguments): void {
    if (this.steps.some(({ kind }) => kind === "group")) {
      throw new CommandError("LOAD cannot be applied after projectors or reducers");
    }
    this.steps.push({ kind: "load", fields: args.accept("*") ? "*" : toLoaded(readList(args, "LOAD")) });
  }

  private readExpression(args: Arguments, keyword: "APPLY" | "FILTER"): void {
    const text = readText(args, "APPLY/FILTER");
    const name = keyword === "APPLY" && args.accept("AS") ? readText(args, "AS") : text;
    this.steps.push({ kind: keyword === "APPLY" ? "apply" : "filter", name, text });
  }

  private readGroup(args: Arguments): void {
    const keys = readList(args, "GROUPBY").map((word) => {
      if (word.startsWith("@")) return word.slice(1);
      throw new CommandError(`Bad arguments for GROUPBY: Unknown property \`${word}\`. Did you mean \`@${word}\`?`);
    });
    checkCount(keys.length, MAX_PROPERTIES, "properties in a step");
    const reducers = [];
    while (args.accept("REDUCE")) {
      const kind = readText(args, "REDUCE");
      const slices = readSlices(args, kind);
      const reducerArgs = new Arguments(slices);
      reducerArgs.position = 0;
      const generated = `__generated_alias${kind}${slices.map((slice) => withoutAt(slice.toString()))}`;
      const name = args.accept("AS") ? readText(args, "AS") : lowerCase(generated);
      reducers.push({ name, reducer: parseReducer(kind, reducerArgs) });
      checkCount(keys.length + reducers.length, MAX_PROPERTIES, "properties in a step");
    }
    this.steps.push({ kind: "group", keys, reducers });
  }

  /** A LIMIT just before it is taken to be for the sorted rows, as RediSearch takes it. */
  private readSort(args: Arguments): void {
    const keys: ArrangeStep["keys"][number][] = [];
    for (const word of readList(args, "SORTBY")) {
      if (word.startsWith("@")) keys.push({ name: word.slice(1), isDescending: false });
      else if (/^(asc|desc)$/i.test(word) && keys.length > 0) keys[keys.length - 1].isDescending = word.length === 4;
      else throw new CommandError(`MISSING ASC or DESC after sort field (${word})`);
    }
    checkCount(keys.length, MAX_PROPERTIES, "properties in a step");
    const earlier = this.openArrangement();
    const page = earlier?.keys.length === 0 ? this.steps.splice(this.steps.indexOf(earlier), 1)[0] : undefined;
    const step: ArrangeStep = { offset: 0, count: Infinity, ...page, kind: "arrange", keys };
    if (args.accept("MAX")) step.count = readInteger(args, "MAX") || step.count;
    this.steps.push(step);
  }

  private readLimit(args: Arguments, max: number): void {
    const page = readPage(args, max);
    const step = this.openArrangement();
    if (step === undefined) this.steps.push({ kind: "arrange", keys: [], ...page });
    else Object.assign(step, page);
  }

  /** The last SORTBY or LIMIT, if no step since has changed which rows there are. */
  private openArrangement(): ArrangeStep | undefined {
    const step = this.steps.findLast(({ kind }) => kind !== "apply" && kind !== "load");
    return step?.kind === "arrange" ? step : undefined;
  }

  private readCursor(args: Arguments, maxIdleMs: number): void {
    this.cursor = { batchSize: DEFAULT_BATCH_SIZE, maxIdleMs };
    for (;;) {
      if (args.accept("COUNT")) this.cursor.batchSize = readInteger(args, "COUNT", 1);
      else if (args.accept("MAXIDLE")) this.cursor.maxIdleMs = Math.min(maxIdleMs, readInteger(args, "MAXIDLE", 1));
      else return;
    }
  }
}

function checkCount(count: number, max: number, what: string): void {
  if (count > max) throw new CommandError(`An aggregation is limited to ${max} ${what}`);
}

function toLoaded(words: readonly string[]): Returned[] {
  const fields: Returned[] = [];
  for (let i = 0; i < words.length; i++) {
    const source = withoutAt(words[i]);
    const isRenamed = words[i + 1]?.toUpperCase() === "AS";
    if (isRenamed) i += 2;
    if (i >= words.length) throw new CommandError("LOAD path AS name - must be accompanied with NAME");
    checkCount(fields.push({ source, name: isRenamed ? words[i] : source }), MAX_PROPERTIES, "properties in a step");
  }
  return fields;
}
