/**
 * The two dialects differ in what binds tighter:
 *
 *   dialect 1   a run of plain words, then `|`, then `@field:`, then a space; `-` and `~` take all that follows
 *   dialect 2   `@field:`, `-` and `~`, then a space, then `|`
 */
import { CommandError } from "../../../module-api/index.ts";
import type { Language } from "../text/languages.ts";
import { foldCase } from "../text/letter-case.ts";
import { withoutEscapes, wordsOf } from "../text/tokenizer.ts";
import { parseNearest } from "../vector/clauses.ts";
import { COMPARISONS, parseBrackets, parseComparison, parseTags } from "./field-clauses.ts";
import { narrow, type QueryNode, toScope } from "./nodes.ts";
import { ValueTokens } from "./values.ts";

const MAX_DEPTH = 128;
const MAX_FUZZY_DISTANCE = 3;
const CLOSERS = [")", "|", "=>", "end"];

export interface ParseOptions {
  readonly dialect: number;
  readonly parameters: ReadonlyMap<string, string>;
  readonly language: Language;
  readonly stopWords: ReadonlySet<string>;
}

/** Undefined stands for what has only stop words. */
type Parsed = QueryNode | undefined;

function join(kind: "and" | "or", parts: readonly Parsed[]): Parsed {
  const children = parts.filter((part) => part !== undefined);
  if (children.length < 2) return children[0];
  const [first, ...rest] = children;
  const isPlain = first.kind === kind && Object.keys(first).length === 2;
  return { kind, children: isPlain ? [...first.children, ...rest] : children };
}

class Parser {
  private readonly tokens: ValueTokens;
  private readonly options: ParseOptions;
  private readonly isModern: boolean;
  private depth = 0;

  constructor(query: string, options: ParseOptions) {
    this.tokens = new ValueTokens(query, options.dialect, options.parameters);
    this.options = options;
    this.isModern = options.dialect > 1;
  }

  query(): QueryNode {
    const { tokens } = this;
    if (tokens.accept("end")) return { kind: "none" };
    const filter = this.expression() ?? { kind: "none" };
    const root = this.isModern && tokens.accept("=>") ? parseNearest(tokens, filter) : filter;
    tokens.expect("end");
    return root;
  }

  private expression(): Parsed {
    return this.isModern ? this.alternatives(() => this.sequence()) : this.sequence();
  }

  private alternatives(parsePart: () => Parsed): Parsed {
    const parts = [parsePart()];
    while (this.tokens.accept("|")) parts.push(parsePart());
    return join("or", parts);
  }

  private sequence(stops: readonly string[] = []): Parsed {
    const parts: Parsed[] = [];
    do parts.push(this.operand());
    while (!CLOSERS.includes(this.tokens.peek().kind) && !stops.includes(this.tokens.peek().kind));
    return join("and", parts);
  }

  private operand(): Parsed {
    return this.isModern ? this.unit() : this.alternatives(() => this.unit());
  }

  private unit(): Parsed {
    const { tokens } = this;
    if (++this.depth > MAX_DEPTH) {
      throw new CommandError(
        `Syntax error at offset ${tokens.peek().offset}: a query is limited to ${MAX_DEPTH} levels`,
      );
    }
    const node = this.bareUnit();
    while (tokens.peek().kind === "=>" && tokens.peek(1).kind !== "[") {
      tokens.next();
      tokens.attributes(node);
    }
    this.depth--;
    return node;
  }

  private bareUnit(): Parsed {
    const { tokens } = this;
    switch (tokens.peek().kind) {
      case "(":
        return this.group();
      case "-":
        return this.modified("not", ["-", "~", '"']);
      case "~":
        return this.modified("optional", ["~"]);
      case "field":
        return this.fieldClause();
      case "quoted":
      case '"':
        return this.phrase();
      case "%":
        return this.fuzzy();
      case "pattern":
        return tokens.pattern();
      case "*":
        tokens.next();
        if (!CLOSERS.includes(tokens.peek().kind)) throw tokens.error();
        return { kind: "all" };
      default:
        return this.missing() ?? this.words();
    }
  }

  private group(): Parsed {
    this.tokens.next();
    const node = this.expression();
    this.tokens.expect(")");
    return node;
  }

  private modified(kind: "not" | "optional", stops: readonly string[]): Parsed {
    this.tokens.next();
    const child = this.isModern ? this.unit() : this.sequence(stops);
    return child && { kind, children: [child] };
  }

  private missing(): Parsed {
    const { tokens } = this;
    if (!this.isModern || tokens.peek(1).kind !== "(" || !/^ismissing$/i.test(tokens.peek().text)) return undefined;
    tokens.next();
    tokens.next();
    const field = withoutEscapes(tokens.expect("field").text);
    tokens.expect(")");
    return { kind: "missing", field };
  }

  private word(): Parsed {
    const text = foldCase(this.tokens.term());
    return this.options.stopWords.has(text) ? undefined : { kind: "word", text };
  }

  private words(): Parsed {
    const words = [this.word()];
    while (!this.isModern && this.tokens.isAtText) words.push(this.word());
    return join("and", words);
  }

  private phrase(): Parsed {
    const { tokens } = this;
    const { language, stopWords } = this.options;
    const opening = tokens.next();
    let { text } = opening;
    if (opening.kind === '"') {
      text = tokens.expect("term", "number").text;
      while (!tokens.accept('"')) text += ` ${tokens.expect("term", "number", "-").text}`;
    }
    const words = text === "" ? [""] : wordsOf(text, language).filter((word) => !stopWords.has(word));
    const children = words.map((word): QueryNode => ({ kind: "word", text: word, isVerbatim: true }));
    return children.length < 2 ? children[0] : { kind: "and", children, isExact: true };
  }

  private fuzzy(): QueryNode {
    const { tokens } = this;
    let distance = 0;
    while (distance < MAX_FUZZY_DISTANCE && tokens.accept("%")) distance++;
    const text = tokens.text();
    for (let i = 0; i < distance; i++) tokens.expect("%");
    return { kind: "fuzzy", text, distance };
  }

  private fieldClause(): Parsed {
    const { tokens } = this;
    const field = withoutEscapes(tokens.next().text);
    if (COMPARISONS.includes(tokens.peek().kind)) return parseComparison(tokens, field);
    const scope = [field];
    while (tokens.accept("|")) scope.push(withoutEscapes(tokens.expect("term", "number", "field").text));
    tokens.expect(":");
    if (scope.length === 1 && tokens.peek().kind === "{") return parseTags(tokens, field);
    if (scope.length === 1 && tokens.peek().kind === "[") return parseBrackets(tokens, field, this.options.dialect);
    if (tokens.peek().kind === "*") throw tokens.error();
    const node = this.operand();
    if (node !== undefined) node.scope = narrow(toScope(scope), node.scope);
    return node;
  }
}

/** Parameters are replaced by their values, and stop words left out. */
export function parseQuery(query: string, options: ParseOptions): QueryNode {
  return new Parser(query, options).query();
}
