/** The clauses that name one field which is not text. Each starts after the field's name, or its colon. */
import { toCircle } from "../fields/geo.ts";
import { acceptVectorRange } from "../vector/clauses.ts";
import type { QueryNode, TermNode } from "./nodes.ts";
import { rangeBetween, type ValueTokens, withoutNeededEscapes } from "./values.ts";

export const COMPARISONS = ["==", "!=", "<", "<=", ">", ">="];
const LOWEST = { value: -Infinity, isExcluded: false };
const HIGHEST = { value: Infinity, isExcluded: false };

export function parseComparison(tokens: ValueTokens, field: string): QueryNode {
  const sign = tokens.next().kind;
  const bound = { value: tokens.bound().value, isExcluded: sign.length === 1 };
  const range = rangeBetween(sign[0] === "<" ? LOWEST : bound, sign[0] === ">" ? HIGHEST : bound);
  const node: QueryNode = { kind: "range", field, range };
  return sign === "!=" ? { kind: "not", children: [node] } : node;
}

/** `[min max]`, `[value]` or `[longitude latitude radius unit]`. */
export function parseBrackets(tokens: ValueTokens, field: string, dialect: number): QueryNode {
  tokens.expect("[");
  const ofVectors = dialect > 1 ? acceptVectorRange(tokens, field) : undefined;
  if (ofVectors !== undefined) return ofVectors;
  const first = tokens.bound();
  const second = dialect > 1 && !first.isExcluded && tokens.peek().kind === "]" ? first : tokens.bound();
  if (tokens.accept("]")) return { kind: "range", field, range: rangeBetween(first, second) };
  const radius = tokens.bound().value;
  const unit = tokens.text();
  tokens.expect("]");
  return { kind: "circle", field, circle: toCircle(first.value, second.value, radius, unit) };
}

function parseTag(tokens: ValueTokens): TermNode {
  if (tokens.peek().kind === "pattern") return tokens.pattern();
  if (tokens.peek().kind === "quoted") return { kind: "word", text: withoutNeededEscapes(tokens.next().text) };
  let text = tokens.term();
  while (tokens.isAtText) text += ` ${tokens.term()}`;
  return { kind: "word", text };
}

export function parseTags(tokens: ValueTokens, field: string): QueryNode {
  tokens.expect("{");
  const tags = [parseTag(tokens)];
  while (tokens.accept("|")) tags.push(parseTag(tokens));
  tokens.expect("}");
  return { kind: "tag", field, tags };
}
