import { CommandError } from "../../../module-api/index.ts";
import type { PatternForm } from "./nodes.ts";

const MAX_TOKENS = 100_000;
const MAX_QUERY_BYTES = 1024 * 1024;
const MAX_SHOWN_BYTES = 64;

export interface Token {
  /** A sign, such as `(` or `=>`, is its own kind. */
  readonly kind: "term" | "number" | "field" | "parameter" | "quoted" | "pattern" | "end" | (string & {});
  /** Without its `@`, `$`, quotes or stars, but with its escapes. */
  readonly text: string;
  readonly offset: number;
  readonly form?: PatternForm;
  /** The text of a pattern is the name of a parameter. */
  readonly isParameter?: boolean;
}

const TERM = /(?:[\w\x80-\xff]|\\[\t-\r -/:-@[-`{-~])+/y;
const NUMBER = /[+-]?(?:\d+(?:\.\d+)?(?:e[+-]?\d+)?|inf(?![\w\x80-\xff]))/iy;
const DOUBLE_QUOTED = /"(?:[^"\\]|\\.)*"/sy;
const SINGLE_QUOTED = /'(?:[^'\\]|\\.)*'/sy;
const COMPARISON = /\s*([!=]=|[<>]=?)/y;
const SIGNS = '|(){}[]:;-~*%"';

export function syntaxError({ offset, text }: Token, what = "Syntax error"): CommandError {
  return new CommandError(`${what} at offset ${offset} near ${text.slice(0, MAX_SHOWN_BYTES)}`);
}

class Lexer {
  readonly tokens: Token[] = [];
  private readonly query: string;
  private readonly isModern: boolean;
  private at = 0;

  constructor(query: string, dialect: number) {
    this.query = query;
    this.isModern = dialect > 1;
    if (query.length > MAX_QUERY_BYTES) throw new CommandError(`A query is limited to ${MAX_QUERY_BYTES} bytes`);
    while (this.at < query.length) {
      if (!(this.readField() || this.readWildcard() || this.readWord() || this.readSign())) this.at++;
      if (this.tokens.length > MAX_TOKENS) throw new CommandError(`A query is limited to ${MAX_TOKENS} tokens`);
    }
  }

  private endOf(pattern: RegExp, start: number): number {
    pattern.lastIndex = start;
    return pattern.test(this.query) ? pattern.lastIndex : start;
  }

  private push(token: Token, end: number): true {
    this.tokens.push(token);
    this.at = end;
    return true;
  }

  private readField(): boolean {
    const { query, at } = this;
    const end = query[at] === "@" ? this.endOf(TERM, at + 1) : 0;
    if (end <= at + 1) return false;
    this.push({ kind: "field", text: query.slice(at + 1, end), offset: at }, end);
    const after = this.isModern ? this.endOf(COMPARISON, end) : end;
    const sign = query.slice(end, after).trimStart();
    return sign === "" || this.push({ kind: sign, text: sign, offset: after - sign.length }, after);
  }

  private readWildcard(): boolean {
    const { query, at } = this;
    const end = this.isModern && query[at] === "w" ? this.endOf(SINGLE_QUOTED, at + 1) : 0;
    if (end <= at + 3) return false;
    const isParameter = query[at + 2] === "$";
    const text = query.slice(at + (isParameter ? 3 : 2), end - 1);
    return this.push({ kind: "pattern", form: "WILDCARD", text, offset: at, isParameter }, end);
  }

  /** A term, number, parameter or quoted text, and any stars that make a pattern of it. */
  private readWord(): boolean {
    const { query, at: offset } = this;
    const hasStarBefore = query[offset] === "*";
    const start = hasStarBefore ? offset + 1 : offset;
    const first = query[start];
    const isQuoted = this.isModern && (first === '"' || query.startsWith("''", start));
    const textStart = isQuoted || first === "$" ? start + 1 : start;
    const termEnd = isQuoted
      ? this.endOf(first === '"' ? DOUBLE_QUOTED : SINGLE_QUOTED, start)
      : this.endOf(TERM, textStart);
    const numberEnd = textStart === start ? this.endOf(NUMBER, start) : start;
    const end = Math.max(termEnd, numberEnd);
    if (end <= textStart) return false;
    const text = query.slice(textStart, isQuoted ? end - 1 : end);
    const hasStarAfter = query[end] === "*";
    if (hasStarBefore || hasStarAfter) {
      const form = hasStarBefore ? (hasStarAfter ? "INFIX" : "SUFFIX") : "PREFIX";
      return this.push(
        { kind: "pattern", form, text, offset, isParameter: first === "$" },
        hasStarAfter ? end + 1 : end,
      );
    }
    if (textStart > start) return this.push({ kind: isQuoted ? "quoted" : "parameter", text, offset }, end);
    return this.push({ kind: numberEnd === end ? "number" : "term", text, offset }, end);
  }

  private readSign(): boolean {
    const { query, at } = this;
    const sign = query.startsWith("=>", at) ? "=>" : query[at];
    return (
      (sign === "=>" || SIGNS.includes(sign)) && this.push({ kind: sign, text: sign, offset: at }, at + sign.length)
    );
  }
}

/** The tokens of a query, with a cursor. Other punctuation only parts them. */
export class Tokens {
  private readonly tokens: readonly Token[];
  private readonly end: Token;
  private at = 0;

  constructor(query: string, dialect: number) {
    this.tokens = new Lexer(query, dialect).tokens;
    const last = this.tokens.at(-1);
    this.end = { kind: "end", text: last?.text ?? "", offset: last?.offset ?? 0 };
  }

  peek(ahead = 0): Token {
    return this.at + ahead < this.tokens.length ? this.tokens[this.at + ahead] : this.end;
  }

  next(): Token {
    const token = this.peek();
    this.at++;
    return token;
  }

  accept(kind: Token["kind"]): boolean {
    if (this.peek().kind !== kind) return false;
    this.at++;
    return true;
  }

  expect(...kinds: Token["kind"][]): Token {
    if (!kinds.includes(this.peek().kind)) throw this.error();
    return this.next();
  }

  error(): CommandError {
    return syntaxError(this.peek());
  }
}
