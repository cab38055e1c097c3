import { CommandError, parseDouble, Slice } from "../../../module-api/index.ts";
import { withoutEscapes } from "../text/tokenizer.ts";
import { syntaxError, type Token, Tokens } from "./lexer.ts";
import type { QueryNode, Range, TermNode } from "./nodes.ts";

const MAX_SUBSTITUTED_BYTES = 16 * 1024 * 1024;

/** One end of a range as text, such as `(5` or `-inf`. NaN if it is none. */
export function parseBound(text: string): { value: number; isExcluded: boolean } {
  const isExcluded = text.startsWith("(");
  return { value: parseDouble(Slice.from(isExcluded ? text.slice(1) : text)), isExcluded };
}

export function rangeBetween(min: ReturnType<typeof parseBound>, max: ReturnType<typeof parseBound>): Range {
  return { min: min.value, max: max.value, excludesMin: min.isExcluded, excludesMax: max.isExcluded };
}

/** In a parameter or a quoted tag, a backslash is itself unless punctuation or a space follows. */
export function withoutNeededEscapes(text: string): string {
  return text.replace(/\\([^a-zA-Z0-9\x80-\xff])/g, "$1");
}

/** Reads the values in a query, for any of which a parameter may stand. */
export class ValueTokens extends Tokens {
  private readonly parameters: ReadonlyMap<string, string> | undefined;

  private substitutedBytes = 0;

  constructor(query: string, dialect: number, parameters: ReadonlyMap<string, string>) {
    super(query, dialect);
    this.parameters = dialect > 1 ? parameters : undefined;
  }

  parameter(token: Token): string {
    if (this.parameters === undefined) throw syntaxError(token);
    const value = this.parameters.get(token.text);
    if (value === undefined) throw new CommandError(`No such parameter \`${token.text}\``);
    this.substitutedBytes += value.length;
    if (this.substitutedBytes > MAX_SUBSTITUTED_BYTES)
      throw new CommandError(`A query is limited to ${MAX_SUBSTITUTED_BYTES} bytes of parameters`);
    return value;
  }

  get isAtText(): boolean {
    const { kind } = this.peek();
    return kind === "term" || kind === "number" || kind === "parameter";
  }

  /** In its own letter case, without escapes. */
  text(): string {
    const token = this.expect("term", "number", "parameter");
    return token.kind === "parameter" ? this.parameter(token) : withoutEscapes(token.text);
  }

  /** A word or tag. Clients escape the value of a parameter, as they would in the query itself. */
  term(): string {
    return this.peek().kind === "parameter" ? withoutNeededEscapes(this.text()) : this.text();
  }

  /** A wildcard keeps its escapes, which tell its `*` and `?` from those in a term. */
  pattern(): TermNode {
    const token = this.expect("pattern");
    const form = token.form ?? "PREFIX";
    if (token.isParameter) return { kind: "pattern", form, text: this.parameter(token) };
    return { kind: "pattern", form, text: form === "WILDCARD" ? token.text : withoutEscapes(token.text) };
  }

  bound(): ReturnType<typeof parseBound> {
    const isExcluded = this.accept("(");
    let sign = 1;
    while (this.accept("-")) sign = -sign;
    const token = this.expect("number", "parameter");
    if (token.kind === "number") return { value: sign * Number(token.text.replace(/inf/i, "Infinity")), isExcluded };
    const text = this.parameter(token);
    const bound = parseBound(text);
    if (Number.isNaN(bound.value))
      throw new CommandError(`Invalid numeric value (${text}) for parameter \`${token.text}\``);
    return { value: sign * bound.value, isExcluded: isExcluded || bound.isExcluded };
  }

  /** Reads `{$name: value; ...}` into the node. */
  attributes(node: QueryNode | undefined): void {
    this.expect("{");
    while (!this.accept("}")) {
      const name = this.expect("parameter").text;
      this.expect(":");
      setAttribute(node ?? { kind: "none" }, name, this.text());
      if (this.peek().kind !== "}") this.expect(";");
    }
  }
}

function setAttribute(node: QueryNode, name: string, value: string): void {
  const valid = <Value>(parsed: Value, isValid: boolean): Value => {
    if (!isValid) throw new CommandError(`Invalid value (${value}) for \`${name}\``);
    return parsed;
  };
  const number = parseDouble(Slice.from(value));
  const truth = (): boolean => valid(/^(true|1)$/i.test(value), /^(true|false|1|0)$/i.test(value));
  const key = name.toLowerCase();
  if (key === "weight") node.weight = valid(number, number >= 0 && number < Infinity);
  else if (key === "slop") node.slop = valid(number, Number.isInteger(number) && number >= -1);
  else if (key === "inorder") node.isInOrder = truth();
  else if (key === "phonetic") node.isPhonetic = truth();
  else if (!(node.kind === "custom" && node.setAttribute?.(key, value)))
    throw new CommandError(`Invalid attribute ${name}`);
}
