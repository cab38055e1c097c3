import { CommandError } from "../../../module-api/index.ts";
import type { Datum } from "./datum.ts";
import { FUNCTIONS } from "./functions.ts";

export const MAX_DEPTH = 1000;
export const MAX_TOKENS = 20_000;
const MAX_QUOTED_BYTES = 64;

const PRECEDENCE = {
  "||": 1,
  "&&": 2,
  "==": 4,
  "!=": 4,
  "<": 4,
  "<=": 4,
  ">": 4,
  ">=": 4,
  "+": 5,
  "-": 5,
  "*": 6,
  "/": 6,
  "%": 6,
  "^": 8,
};
const NOT_PRECEDENCE = 3;
const SIGN_PRECEDENCE = 7;

export type Operator = keyof typeof PRECEDENCE;

export type Expression = { readonly height: number; readonly operands: readonly Expression[] } & Form;

type Form =
  | { readonly kind: "literal"; readonly value: Datum }
  | { readonly kind: "property" | "call"; readonly name: string }
  | { readonly kind: "operator"; readonly operator: Operator }
  | { readonly kind: "not" };

const SPACE = /[\0- ]*/y;
const TOKEN = /\d+(?:\.\d+)?(?:e[+-]?\d+)?|\$?\w+|[=!<>]=|&&|\|\||./isy;
const NAME_CHARACTER = /[\w\x80-\xff]/;
const ESCAPE = /\\([^\dA-Za-z\x80-\xff])/g;

class Parser {
  /** Empty at the end. */
  private token = "";
  private offset = 0;
  private tokenCount = 0;
  private readonly text: string;
  private readonly parameters: ReadonlyMap<string, string> | undefined;

  constructor(text: string, parameters: ReadonlyMap<string, string> | undefined) {
    this.text = text;
    this.parameters = parameters;
    this.advance();
  }

  parseAll(): Expression {
    const expression = this.parse(0, 1);
    if (this.token !== "") throw this.error();
    return expression;
  }

  /** Takes the operators that bind tighter than `floor`. */
  private parse(floor: number, depth: number): Expression {
    this.checkDepth(depth);
    let left = this.parseOperand(depth);
    while (Object.hasOwn(PRECEDENCE, this.token) && PRECEDENCE[this.token as Operator] > floor) {
      const operator = this.advance() as Operator;
      const right = this.parse(operator === "^" ? SIGN_PRECEDENCE : PRECEDENCE[operator], depth + 1);
      left = this.node({ kind: "operator", operator }, [left, right]);
    }
    return left;
  }

  private parseOperand(depth: number): Expression {
    if (this.accept("!")) return this.node({ kind: "not" }, [this.parse(NOT_PRECEDENCE, depth + 1)]);
    if (this.token === "-" || this.token === "+") {
      const operator = this.advance() as Operator;
      return this.node({ kind: "operator", operator }, [this.literal(0), this.parse(SIGN_PRECEDENCE, depth + 1)]);
    }
    if (this.accept("(")) {
      const inner = this.parse(0, depth + 1);
      this.expect(")");
      return inner;
    }
    const { token } = this;
    if (/^\d/.test(token)) return this.literal(Number(this.advance()));
    if (/^["']/.test(token)) return this.literal(this.advance().slice(1, -1).replace(ESCAPE, "$1"));
    if (/^@./s.test(token)) return this.node({ kind: "property", name: this.advance().slice(1).replace(ESCAPE, "$1") });
    if (/^\$./.test(token)) return this.parseParameter();
    if (this.accept("inf")) return this.literal(Infinity);
    if (this.accept("NULL")) return this.literal(null);
    if (/^\w/.test(token)) return this.parseCall(depth);
    throw this.error();
  }

  private parseParameter(): Expression {
    const value = this.parameters?.get(this.token.slice(1));
    if (value === undefined) throw this.error("No such parameter");
    this.advance();
    return this.literal(value);
  }

  private parseCall(depth: number): Expression {
    const { token, offset } = this;
    const name = this.advance().toLowerCase();
    if (!this.accept("(")) throw syntaxError(offset, token, `Unknown symbol '${shortened(token)}'`);
    const arity = FUNCTIONS.get(name)?.arity;
    if (arity === undefined) throw syntaxError(offset, token, `Unknown function name '${shortened(token)}'`);
    const operands: Expression[] = [];
    while (!this.accept(")")) {
      if (operands.length > 0) this.expect(",");
      operands.push(this.parse(0, depth + 1));
    }
    if (operands.length < arity[0] || operands.length > arity[1]) {
      throw syntaxError(offset, token, `Invalid number of arguments for function '${name}'`);
    }
    return this.node({ kind: "call", name }, operands);
  }

  private literal(value: Datum): Expression {
    return this.node({ kind: "literal", value });
  }

  private node(form: Form, operands: readonly Expression[] = []): Expression {
    const height = 1 + operands.reduce((highest, operand) => Math.max(highest, operand.height), 0);
    this.checkDepth(height);
    return { ...form, operands, height };
  }

  private checkDepth(depth: number): void {
    if (depth > MAX_DEPTH) throw this.error(`An expression is limited to a depth of ${MAX_DEPTH}`);
  }

  private accept(token: string): boolean {
    const isThere = this.token === token;
    if (isThere) this.advance();
    return isThere;
  }

  private expect(token: string): void {
    if (!this.accept(token)) throw this.error(`Expected '${token}'`);
  }

  /** Returns the token that it leaves. */
  private advance(): string {
    const { token } = this;
    this.offset = this.endOf(SPACE, this.offset + token.length);
    this.token = this.text.slice(this.offset, this.tokenEnd());
    if (++this.tokenCount > MAX_TOKENS) throw this.error(`An expression is limited to ${MAX_TOKENS} tokens`);
    return token;
  }

  private tokenEnd(): number {
    const { text, offset } = this;
    const first = text[offset];
    if (first !== "@" && first !== '"' && first !== "'") return this.endOf(TOKEN, offset);
    let at = offset + 1;
    for (; at < text.length; at++) {
      if (text[at] === "\\") at++;
      else if (first === "@" ? !NAME_CHARACTER.test(text[at]) : text[at] === first) break;
    }
    if (first === "@") return at;
    if (at >= text.length) throw syntaxError(offset, text.slice(offset), "The string has no end");
    return at + 1;
  }

  private endOf(pattern: RegExp, start: number): number {
    pattern.lastIndex = start;
    return pattern.test(this.text) ? pattern.lastIndex : start;
  }

  private error(reason?: string): CommandError {
    return syntaxError(this.offset, this.token, reason);
  }
}

function shortened(text: string): string {
  return text.slice(0, MAX_QUOTED_BYTES);
}

function syntaxError(offset: number, token: string, reason: string | undefined): CommandError {
  return new CommandError(`Syntax error at offset ${offset} near '${shortened(token)}'${reason ? `: ${reason}` : ""}`);
}

export function parseExpression(text: string, parameters?: ReadonlyMap<string, string>): Expression {
  return new Parser(text, parameters).parseAll();
}
