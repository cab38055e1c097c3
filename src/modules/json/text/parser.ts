/** Turns JSON text straight into the packed form. Its errors read as RedisJSON's do. */
import { isUtf8 } from "node:buffer";
import { CommandError, moveBytes, parseDouble, Slice } from "../../../module-api/index.ts";
import { NOT_UTF8 } from "../errors.ts";
import {
  ARRAY,
  FALSE,
  HEADER_BYTES,
  LONG_STRING,
  NULL,
  OBJECT,
  putHeader,
  SMALL_INTEGER,
  TRUE,
} from "../storage/packed.ts";
import type { Packer } from "../storage/scratch.ts";
import {
  areAllPlain,
  BACKSLASH,
  CLOSE_BRACE,
  CLOSE_BRACKET,
  COLON,
  COMMA,
  ESCAPE_LETTERS,
  ESCAPED,
  isDigit,
  isPlain,
  LINE_FEED,
  LOWER_E,
  LOWER_U,
  MINUS,
  OPEN_BRACE,
  OPEN_BRACKET,
  PLUS,
  POINT,
  QUOTE,
  RETURN,
  SPACE,
  TAB,
  ZERO,
} from "./characters.ts";
import { dropRepeatedNames, fingerprintOf } from "./repeated-names.ts";

const EOF = -1;
const SLASH = 0x2f;
const MAX_EXACT_DIGITS = 15;
const MAX_INTEGER_DIGITS = 20;
const POWERS_OF_TEN = Float64Array.from({ length: MAX_EXACT_DIGITS + 1 }, (_, power) => Number(`1e${power}`));

/** Appends the value to `out`, and returns how deeply its containers are nested. */
export function parse(text: Slice, out: Packer, maxDepth: number): number {
  return new Parser(text, out, maxDepth).document();
}

export function requireUtf8(text: Slice): void {
  if (!isUtf8(text.toBuffer())) throw NOT_UTF8;
}

class Parser {
  private readonly text: Slice;
  private readonly view: DataView;
  private readonly end: number;
  private readonly out: Packer;
  private readonly maxDepth: number;
  private at: number;
  private deepest = 0;
  /** All the bytes of strings, ORed together: only if a top bit is set need the UTF-8 be checked. */
  private stringBits = 0;

  constructor(text: Slice, out: Packer, maxDepth: number) {
    this.text = text;
    this.view = text.region.view;
    this.end = text.end;
    this.out = out;
    this.maxDepth = maxDepth;
    this.at = text.start;
  }

  document(): number {
    this.value(this.token(), 0);
    if (this.token() !== EOF) throw this.error("trailing characters");
    if ((this.stringBits & 0x80808080) !== 0) requireUtf8(this.text);
    return this.deepest;
  }

  private byteAt(at: number): number {
    return at < this.end ? this.view.getUint8(at) : EOF;
  }

  /** Moves to the next byte that is not white space, and returns it. */
  private token(): number {
    for (; ; this.at++) {
      const byte = this.byteAt(this.at);
      if (byte > SPACE || (byte !== SPACE && byte !== LINE_FEED && byte !== RETURN && byte !== TAB)) return byte;
    }
  }

  private value(first: number, depth: number): void {
    if (first === QUOTE) this.string();
    else if (isDigit(first) || first === MINUS) this.number();
    else if (first === OPEN_BRACE) this.object(depth + 1);
    else if (first === OPEN_BRACKET) this.array(depth + 1);
    else if (first === 0x74) this.keyword("true", TRUE);
    else if (first === 0x66) this.keyword("false", FALSE);
    else if (first === 0x6e) this.keyword("null", NULL);
    else throw this.unexpected("expected value", "a value");
  }

  private keyword(word: string, tag: number): void {
    for (let i = 0; i < word.length; i++, this.at++) {
      if (this.byteAt(this.at) !== word.charCodeAt(i)) throw this.unexpected("expected ident", "a value");
    }
    this.out.byte(tag);
  }

  private open(tag: number, depth: number): number {
    if (depth > this.maxDepth) throw this.error("recursion limit exceeded");
    if (depth > this.deepest) this.deepest = depth;
    this.at++;
    return this.out.header(tag);
  }

  /** Moves past the comma after an entry, and returns the next token. */
  private afterEntry(closer: number, container: string): number {
    const separator = this.token();
    if (separator === closer) return closer;
    if (separator !== COMMA) throw this.unexpected(`expected \`,\` or \`${String.fromCharCode(closer)}\``, container);
    this.at++;
    const next = this.token();
    if (next === closer || next === EOF) throw this.unexpected("trailing comma", "a value");
    return next;
  }

  private array(depth: number): void {
    const start = this.open(ARRAY, depth);
    for (let next = this.token(); next !== CLOSE_BRACKET; next = this.afterEntry(CLOSE_BRACKET, "a list")) {
      if (next === EOF) throw this.error("EOF while parsing a list");
      this.value(next, depth);
    }
    this.at++;
    this.out.close(start);
  }

  private object(depth: number): void {
    const { out } = this;
    const start = this.open(OBJECT, depth);
    let count = 0;
    // A bit for each name. While no two have the same, none is repeated.
    let seen = 0;
    let clashes = 0;
    for (let next = this.token(); next !== CLOSE_BRACE; next = this.afterEntry(CLOSE_BRACE, "an object"), count++) {
      if (next !== QUOTE) throw this.unexpected("key must be a string", "an object");
      const name = out.length;
      this.string();
      const bit = 1 << (fingerprintOf(out.region.view, name, out.length) & 31);
      clashes |= seen & bit;
      seen |= bit;
      if (this.token() !== COLON) throw this.unexpected("expected `:`", "an object");
      this.at++;
      this.value(this.token(), depth);
    }
    this.at++;
    out.close(start);
    if (clashes !== 0) dropRepeatedNames(out, start, count);
  }

  private string(): void {
    const { out, view, end } = this;
    out.reserve(end - this.at + HEADER_BYTES);
    const target = out.region.view;
    const start = out.length;
    let to = start + 1;
    let at = this.at + 1;
    let bits = 0;
    for (;;) {
      for (; at + 4 <= end; at += 4, to += 4) {
        const word = view.getInt32(at, true);
        if (!areAllPlain(word)) break;
        target.setInt32(to, word, true);
        bits |= word;
      }
      let byte = this.byteAt(at);
      for (; isPlain(byte); byte = this.byteAt(++at)) {
        target.setUint8(to++, byte);
        bits |= byte;
      }
      this.at = at;
      if (byte === QUOTE) break;
      to = this.escape(to);
      at = this.at;
    }
    this.at++;
    this.stringBits |= bits;
    const length = to - start - 1;
    if (length < SMALL_INTEGER) {
      target.setUint8(start, length);
      out.length = to;
    } else {
      moveBytes(out.region, start + 1, to, start + HEADER_BYTES);
      putHeader(target, start, LONG_STRING, length);
      out.length = start + HEADER_BYTES + length;
    }
  }

  /** Writes what the escape stands for at `to`, and returns the offset after it. */
  private escape(to: number): number {
    if (this.byteAt(this.at) !== BACKSLASH) {
      throw this.unexpected("control character (\\u0000-\\u001F) found while parsing a string", "a string");
    }
    const { bytes } = this.out.region;
    const letter = this.byteAt(++this.at);
    if (letter === LOWER_U) return writeUtf8(this.codePoint(), bytes, to);
    const index = ESCAPE_LETTERS.indexOf(String.fromCharCode(letter));
    if (index < 0 && letter !== SLASH) throw this.unexpected("invalid escape", "a string");
    bytes[to] = index < 0 ? SLASH : ESCAPED.charCodeAt(index);
    this.at++;
    return to + 1;
  }

  private codePoint(): number {
    const lone = "lone leading surrogate in hex escape";
    const first = this.codeUnit();
    if (first >> 11 !== 0xd800 >> 11) return first;
    if (first >= 0xdc00) throw this.error(lone, this.at - 1);
    if (this.byteAt(this.at) !== BACKSLASH || this.byteAt(++this.at) !== LOWER_U) {
      throw this.unexpected("unexpected end of hex escape", "a string");
    }
    const second = this.codeUnit();
    if (second >> 10 !== 0xdc00 >> 10) throw this.error(lone, this.at - 1);
    return 0x10000 + ((first - 0xd800) << 10) + second - 0xdc00;
  }

  /** Reads a "u" and four hexadecimal digits. */
  private codeUnit(): number {
    let unit = 0;
    for (let i = 0; i < 4; i++) unit = (unit << 4) | hexValueOf(this.byteAt(++this.at));
    if (unit < 0) throw this.unexpected("invalid escape", "a string");
    this.at++;
    return unit;
  }

  private number(): void {
    const start = this.at;
    const isNegative = this.byteAt(start) === MINUS;
    if (isNegative) this.at++;
    const first = this.at;
    if (this.byteAt(first) === ZERO && isDigit(this.byteAt(first + 1))) throw this.error("invalid number", first + 1);
    let digits = this.digits(0);
    const wholeCount = this.at - first;
    let places = 0;
    if (this.byteAt(this.at) === POINT) {
      const fraction = ++this.at;
      digits = this.digits(digits);
      places = this.at - fraction;
    }
    const hasExponent = (this.byteAt(this.at) | 0x20) === LOWER_E;
    if (hasExponent) {
      const sign = this.byteAt(++this.at);
      if (sign === PLUS || sign === MINUS) this.at++;
      this.digits(0);
    }
    if (hasExponent || wholeCount + places > MAX_EXACT_DIGITS) {
      return this.longNumber(start, !hasExponent && places === 0 && wholeCount <= MAX_INTEGER_DIGITS);
    }
    const signed = isNegative ? -digits : digits;
    // Both operands are exact, so the quotient is rounded correctly. No integer can hold -0.
    if (places > 0 || (isNegative && digits === 0)) this.out.double(signed / POWERS_OF_TEN[places]);
    else this.out.integer(signed);
  }

  /** Reads at least one digit, and appends them to `before`. */
  private digits(before: number): number {
    let { at } = this;
    let value = before;
    for (let byte = this.byteAt(at); isDigit(byte); byte = this.byteAt(++at)) value = value * 10 + (byte - ZERO);
    if (at === this.at) throw this.unexpected("invalid number", "a value");
    this.at = at;
    return value;
  }

  private longNumber(start: number, mayBeInteger: boolean): void {
    const text = new Slice(this.text.region, start, this.at);
    const integer = mayBeInteger ? BigInt(text.toString()) : undefined;
    if (integer !== undefined && integer >= -(2n ** 63n) && integer < 2n ** 64n) {
      this.out.integer(integer);
      return;
    }
    let value = parseDouble(text);
    if (Number.isNaN(value)) value = Number(text.toString());
    if (!Number.isFinite(value)) throw this.error("number out of range", this.at - 1);
    this.out.double(value);
  }

  private unexpected(problem: string, unfinished: string): CommandError {
    return this.error(this.at < this.end ? problem : `EOF while parsing ${unfinished}`);
  }

  private error(problem: string, at = this.at): CommandError {
    requireUtf8(this.text);
    let line = 1;
    let column = 0;
    for (let i = this.text.start; i <= at && i < this.end; i++) {
      column++;
      if (this.byteAt(i) !== LINE_FEED) continue;
      line++;
      column = 0;
    }
    return new CommandError(`${problem} at line ${line} column ${column}`);
  }
}

/** -1 for a byte that is no hexadecimal digit. */
function hexValueOf(byte: number): number {
  if (isDigit(byte)) return byte - ZERO;
  const letter = (byte | 0x20) - 0x61;
  return letter >= 0 && letter < 6 ? 10 + letter : -1;
}

function writeUtf8(codePoint: number, bytes: Buffer, at: number): number {
  const length = codePoint < 0x80 ? 1 : codePoint < 0x800 ? 2 : codePoint < 0x10000 ? 3 : 4;
  bytes[at] = length === 1 ? codePoint : (0xf00 >> length) | (codePoint >> (6 * (length - 1)));
  for (let i = 1; i < length; i++) bytes[at + i] = 0x80 | ((codePoint >> (6 * (length - 1 - i))) & 0x3f);
  return at + length;
}
