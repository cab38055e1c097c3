/** Gets a syntax tree from `luaparse`, and makes up for the places where that differs from Lua 5.1. */
import type * as Lua from "luaparse";
import parser from "luaparse";

/** A script that cannot be compiled. */
export class SyntaxFault {
  readonly line: number;
  readonly message: string;

  constructor(line: number, message: string) {
    this.line = line;
    this.message = message;
  }
}

interface Token {
  value: unknown;
  range: [number, number];
}

// Strings are left undecoded, because the parser takes one such as "end" for the keyword.
const OPTIONS = { luaVersion: "5.1", encodingMode: "none", comments: false, locations: true, ranges: true } as const;
const BLANKS_AND_COMMENTS = /(?:\s+|--\[(=*)\[[\s\S]*?\]\1\]|--[^\r\n]*)*/y;
const LINE_BREAK = /\r\n?|\n\r?/g;
const ESCAPE = /\\(\d{1,3}|\r\n?|\n\r?|[\s\S])/g;
const ESCAPED = new Map(Object.entries({ a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" }));

/** The parser's wordings, and Lua's for the same mistakes. */
const REWORDINGS: [RegExp, string][] = [
  [/^<expression> expected/, "unexpected symbol"],
  [/^<name> expected/, "'<name>' expected"],
  [/^unexpected \w+ '(end|else|elseif|until)' near .*/s, "'<eof>' expected near '$1'"],
  [/^unexpected \w+ '(.*?)' near .*/s, "unexpected symbol near '$1'"],
  [/ \(starting at line \d+\)/, ""],
  [/^decimal escape too large/, "escape sequence too large"],
];

/** `onNode` may throw, to stop a tree that grows too large. */
export function parse(text: string, onNode: () => void): Lua.Chunk {
  let latest: Lua.Node | undefined;
  try {
    const onCreateNode = (node: Lua.Node) => {
      latest = node;
      onNode();
    };
    return parser.parse(withoutSemicolonsAfterBreak(text), { ...OPTIONS, onCreateNode });
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    const { line } = error as SyntaxError & { line: number };
    throw new SyntaxFault(line, reword(error.message.replace(/^\[\d+:\d+\] /, ""), latest));
  }
}

/** `latest` is the last node that was completed. */
function reword(message: string, latest: Lua.Node | undefined): string {
  const unexpected = /^unexpected \w+ (?:near )?('.*?')(?: near |$)/s.exec(message);
  if (
    unexpected !== null &&
    latest !== undefined &&
    /^(Identifier|MemberExpression|IndexExpression)$/.test(latest.type)
  ) {
    return `'=' expected near ${unexpected[1]}`;
  }
  return REWORDINGS.reduce((text, [wording, replacement]) => text.replace(wording, replacement), message);
}

/** The parser refuses `break;`, so such a semicolon becomes a space. */
function withoutSemicolonsAfterBreak(text: string): string {
  if (!/break\s*(;|--)/.test(text)) return text;
  const lexer = parser.parse(text, { ...OPTIONS, wait: true });
  const bytes = Buffer.from(text, "latin1");
  for (let previous: unknown, token: Token; previous !== "<eof>"; previous = token.value) {
    token = lexer.lex() as unknown as Token;
    if (previous === "break" && token.value === ";") bytes.write(" ", token.range[0]);
  }
  return bytes.toString("latin1");
}

export function stringValue({ raw }: Lua.StringLiteral): string {
  if (raw.startsWith("[")) {
    const bracketLength = raw.indexOf("[", 1) + 1;
    return raw.slice(bracketLength, -bracketLength).replace(LINE_BREAK, "\n").replace(/^\n/, "");
  }
  return raw.slice(1, -1).replace(ESCAPE, (_, code: string) => {
    if (/\d/.test(code)) return String.fromCharCode(Number(code));
    return /[\r\n]/.test(code) ? "\n" : (ESCAPED.get(code) ?? code);
  });
}

export function firstLine(node: Lua.Node): number {
  return node.loc?.start.line ?? 0;
}

export function lastLine(node: Lua.Node): number {
  return node.loc?.end.line ?? 0;
}

export function textLength(node: Lua.Node): number {
  return endOf(node) - startOf(node);
}

export function startOf(node: Lua.Node): number {
  return (node as unknown as Token).range[0];
}

function endOf(node: Lua.Node): number {
  return (node as unknown as Token).range[1];
}

/** The tree has no parentheses, though they cut a call or `...` to one value. `call` is the call that `node` ends. */
export function isParenthesized(text: string, node: Lua.Node, call?: Lua.Node): boolean {
  BLANKS_AND_COMMENTS.lastIndex = endOf(node);
  BLANKS_AND_COMMENTS.test(text);
  const next = BLANKS_AND_COMMENTS.lastIndex;
  return text[next] === ")" && (call === undefined || next + 1 < endOf(call));
}

export type CallNode = Lua.CallExpression | Lua.TableCallExpression | Lua.StringCallExpression;

export function isCall(node: Lua.Node): node is CallNode {
  return node.type === "CallExpression" || node.type === "TableCallExpression" || node.type === "StringCallExpression";
}

export function argumentsOf(call: CallNode): Lua.Expression[] {
  if (call.type === "CallExpression") return call.arguments;
  return [call.type === "TableCallExpression" ? call.arguments : call.argument];
}
