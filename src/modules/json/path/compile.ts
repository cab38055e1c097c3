import { CommandError, type Region, Slice } from "../../../module-api/index.ts";
import { MAX_FILTER_DEPTH, MAX_PATH_BYTES } from "../limits.ts";
import { Document } from "../storage/document.ts";
import { Packer } from "../storage/scratch.ts";
import { BACKSLASH, isDigit, OPEN_BRACKET, POINT, QUOTE, SPACE, ZERO } from "../text/characters.ts";
import { parse, requireUtf8 } from "../text/parser.ts";
import { type Filter, OPERATORS, type Operand, Path, Step } from "./path.ts";

const DOLLAR = 0x24;
const APOSTROPHE = 0x27;
const NAME_BYTES = Uint8Array.from(
  { length: 256 },
  (_, byte) => +/[\w`~+#%$^/:\x80-\xff-]/.test(String.fromCharCode(byte)),
);
const LITERAL = /true|false|null|-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?/y;
const IN_BRACKETS =
  "'<string>[,<string>,...]', '<number>[,<number>,...]', ['start:end:steps'], '*', '[?(filter_expression)]'";

const MAX_CACHED_BYTES = 256;
const cache = new Array<{ text: Slice; path: Path } | undefined>(256).fill(undefined);

export function isLegacy(text: Slice): boolean {
  if (text.length === 0 || text.byteAt(0) !== DOLLAR) return true;
  return text.length > 1 && text.byteAt(1) !== POINT && text.byteAt(1) !== OPEN_BRACKET;
}

/** Reads a JSONPath or a legacy path, or throws a `CommandError`. The result keeps nothing of `text`. */
export function compilePath(text: Slice): Path {
  if (text.length > MAX_PATH_BYTES) throw new CommandError(`ERR a path may have at most ${MAX_PATH_BYTES} bytes`);
  if (text.length > MAX_CACHED_BYTES) return new PathParser(text.copy()).parse();
  const { view } = text.region;
  let hash = 0;
  for (let at = text.start; at < text.end; at++) hash = Math.imul(hash ^ view.getUint8(at), 0x9e3779b1);
  const cached = cache[hash >>> 24];
  if (cached?.text.equals(text)) return cached.path;
  const copy = text.copy();
  const path = new PathParser(copy).parse();
  cache[hash >>> 24] = { text: copy, path };
  return path;
}

class PathParser {
  private readonly path = new Path();
  private readonly text: Slice;
  private readonly region: Region;
  private at: number;
  private filterDepth = 0;
  private descentCount = 0;
  private absolutes: (Step | undefined)[] | undefined = undefined;
  /** All the bytes of names and strings, ORed together. */
  private bits = 0;
  /** The text as a byte string, once a filter has needed it. */
  private source: string | undefined = undefined;

  constructor(text: Slice) {
    this.text = text;
    this.region = text.region;
    this.at = text.start;
  }

  parse(): Path {
    const { path, text } = this;
    path.isLegacy = isLegacy(text);
    if (!path.isLegacy) this.at++;
    if (text.equalsText(".")) return path;
    path.first = this.steps();
    if (this.peek() !== -1 || (path.isLegacy && path.first === undefined)) {
      throw this.expected(path.first === undefined ? "<string>, '*'" : "EOI, '..'");
    }
    if (this.bits >= 0x80) requireUtf8(text);
    path.absolutes = this.absolutes ?? path.absolutes;
    for (let step = path.first; step !== undefined; step = step.next) {
      const choices = step.kind === "names" ? step.names.length : step.kind === "indexes" ? step.indexes.length : 0;
      if (choices !== 1) path.isDefinite = false;
      if (choices > 1 || (step.kind === "descendants" && ++this.descentCount > 1)) path.mayRepeat = true;
      path.last = step;
    }
    return path;
  }

  private byte(): number {
    return this.at < this.text.end ? this.region.bytes[this.at] : -1;
  }

  /** The next byte that is not a space. */
  private peek(): number {
    while (this.byte() === SPACE) this.at++;
    return this.byte();
  }

  /** `token` has one or two characters. */
  private accept(token: string): boolean {
    if (this.peek() !== token.charCodeAt(0)) return false;
    const end = this.at + token.length;
    if (end > this.text.end || this.region.bytes[end - 1] !== token.charCodeAt(token.length - 1)) return false;
    this.at = end;
    return true;
  }

  private require(token: string): void {
    if (!this.accept(token)) throw this.expected(`'${token}'`);
  }

  /** Returns the first. That one needs no dot. */
  private steps(): Step | undefined {
    const first = this.nameOrStar() ?? this.step();
    for (let last = first; last !== undefined; last = last.next) last.next ??= this.step();
    return first;
  }

  private step(): Step | undefined {
    const descent = this.accept("..") ? new Step("descendants") : undefined;
    if (descent === undefined && !this.accept(".")) return this.brackets();
    const step = this.nameOrStar() ?? this.brackets();
    if (step === undefined) throw this.expected("<string>, '*'");
    if (descent === undefined) return step;
    descent.next = step;
    return descent;
  }

  private nameOrStar(): Step | undefined {
    if (this.accept("*")) return new Step("children");
    const start = this.at;
    for (let byte = this.byte(); byte >= 0 && NAME_BYTES[byte] === 1; byte = this.byte()) {
      this.bits |= byte;
      this.at++;
    }
    if (this.at === start) return undefined;
    const step = new Step("names");
    step.names = [new Slice(this.region, start, this.at)];
    return step;
  }

  private brackets(): Step | undefined {
    if (!this.accept("[")) return undefined;
    const step = this.selector();
    this.require("]");
    return step;
  }

  private selector(): Step {
    if (this.accept("*")) return new Step("children");
    if (this.accept("?")) {
      const step = new Step("filter");
      step.filter = this.filter();
      return step;
    }
    const name = this.string();
    if (name !== undefined) {
      const step = new Step("names");
      step.names = this.list(name, () => this.string(), "<string>");
      return step;
    }
    const index = this.integer();
    if (this.accept(":")) return this.range(index ?? 0);
    if (index === undefined) throw this.expected(IN_BRACKETS);
    const step = new Step("indexes");
    step.indexes = this.list(index, () => this.integer(), "'<number>'");
    return step;
  }

  private list<Item>(first: Item, read: () => Item | undefined, name: string): Item[] {
    const items = [first];
    while (this.accept(",")) {
      const item = read();
      if (item === undefined) throw this.expected(name);
      items.push(item);
    }
    return items;
  }

  private range(start: number): Step {
    const end = this.integer() ?? Infinity;
    const stride = (this.accept(":") ? this.integer() : undefined) ?? 1;
    if (stride < 1) throw this.expected("pos_number");
    const step = new Step("range");
    step.indexes = [start, end, stride];
    return step;
  }

  private integer(): number | undefined {
    const isNegative = this.accept("-");
    if (!isDigit(this.byte())) {
      if (isNegative) throw this.expected("'<number>'");
      return undefined;
    }
    let value = this.region.bytes[this.at++] - ZERO;
    // No array is that long, so a larger index needs no exact value.
    for (; value > 0 && isDigit(this.byte()); this.at++) value = Math.min(value * 10 + this.byte() - ZERO, 2 ** 30);
    return isNegative ? 0 - value : value;
  }

  /** Only its own quote and a backslash can be escaped. */
  private string(): Slice | undefined {
    const quote = this.peek();
    if (quote !== QUOTE && quote !== APOSTROPHE) return undefined;
    const start = ++this.at;
    let hasEscapes = false;
    for (let byte = this.byte(); byte !== quote; this.at++, byte = this.byte()) {
      if (byte === -1) throw this.expected("the end of the string");
      this.bits |= byte;
      if (byte !== BACKSLASH) continue;
      this.at++;
      if (this.byte() !== quote && this.byte() !== BACKSLASH) throw this.expected("an escaped quote or backslash");
      hasEscapes = true;
    }
    const text = new Slice(this.region, start, this.at++);
    return hasEscapes ? Slice.from(text.toString().replace(/\\(.)/g, "$1")) : text;
  }

  private filter(): Filter {
    if (++this.filterDepth > MAX_FILTER_DEPTH) {
      throw new CommandError(`ERR filters may be nested at most ${MAX_FILTER_DEPTH} deep`);
    }
    const filter = this.joined("any", "||", () => this.joined("all", "&&", () => this.condition()));
    this.filterDepth--;
    return filter;
  }

  private joined(kind: "all" | "any", separator: string, read: () => Filter): Filter {
    const parts = [read()];
    while (this.accept(separator)) parts.push(read());
    return parts.length === 1 ? parts[0] : { kind, parts };
  }

  private condition(): Filter {
    if (this.accept("(")) {
      const inner = this.filter();
      this.require(")");
      return inner;
    }
    const left = this.operand();
    const operator = OPERATORS.find((token) => this.accept(token));
    if (operator === undefined) return { kind: "exists", operand: left };
    return { kind: "comparison", operator, left, right: this.operand() };
  }

  private operand(): Operand {
    if (this.accept("@")) return { kind: "relative", first: this.steps() };
    if (this.accept("$")) {
      const first = this.steps();
      this.absolutes ??= [];
      return { kind: "absolute", index: this.absolutes.push(first) - 1 };
    }
    const packer = literals.clear();
    const string = this.string();
    if (string !== undefined) packer.string(string);
    else parse(this.literal(), packer, 0);
    return { kind: "literal", value: Document.over(packer.slice().copy()) };
  }

  private literal(): Slice {
    this.source ??= this.text.toString();
    LITERAL.lastIndex = this.at - this.text.start;
    const length = LITERAL.exec(this.source)?.[0].length;
    if (length === undefined)
      throw this.expected("decimal, from_current, from_root, boolean_true, boolean_false, null");
    this.at += length;
    return new Slice(this.region, this.at - length, this.at);
  }

  private expected(choices: string): CommandError {
    const { text, path } = this;
    requireUtf8(text);
    // A legacy path is counted as if it had its "$" or "$.".
    const prefixLength = !path.isLegacy ? 0 : text.length > 0 && text.byteAt(0) === POINT ? 1 : 2;
    const position = this.at - text.start + prefixLength;
    return new CommandError(
      `Error occurred at position ${position}, Error at position ${position}: expected one of the following: ${choices}`,
    );
  }
}

const literals = new Packer();
