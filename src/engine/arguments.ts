import { parseDouble } from "../memory/double.ts";
import { type Int64, parseInt64 } from "../memory/int64.ts";
import { Slice } from "../memory/slice.ts";
import { CommandError, NOT_A_FLOAT, NOT_AN_INTEGER, SYNTAX_ERROR } from "../protocol/errors.ts";

export const NOT_POSITIVE = new CommandError("ERR value is out of range, must be positive");

export function toInt64(text: Slice, error = NOT_AN_INTEGER): Int64 {
  const value = parseInt64(text);
  if (value === undefined) throw error;
  return value;
}

/** Any 64-bit integer, rounded beyond 2^53. That is exact enough for an index or a count. */
export function toInteger(text: Slice, error = NOT_AN_INTEGER): number {
  const value = toInt64(text, error);
  return typeof value === "number" ? value : Number(value);
}

/** `error`, if given, stands both for a malformed number and for one out of range. */
export function toIntegerIn(text: Slice, min: Int64, max: Int64, error?: CommandError): number {
  const value = toInt64(text, error);
  if (value >= min && value <= max) return Number(value);
  throw error ?? new CommandError(`ERR value is out of range, value must between ${min} and ${max}`);
}

/** Never NaN. */
export function toDouble(text: Slice, error = NOT_A_FLOAT): number {
  const value = parseDouble(text);
  if (Number.isNaN(value)) throw error;
  return value;
}

/**
 * The words of one command, with a cursor that starts after its name. Reading past the end is a syntax
 * error. Each slice is distinct, and good until the command returns.
 */
export class Arguments {
  /** With the command's name, which is at index 0. */
  count: number;
  /** The index that `next` reads. */
  position = 1;
  private readonly slices: Slice[];
  private first = 0;

  constructor(slices: Slice[]) {
    this.slices = slices;
    this.count = slices.length;
  }

  /** Narrows the words to `count` of the slices, from `first` on. */
  window(first: number, count: number): this {
    this.first = first;
    this.count = count;
    return this;
  }

  get remaining(): number {
    return this.count - this.position;
  }

  get hasNext(): boolean {
    return this.position < this.count;
  }

  /** `index` must be below `count`. */
  at(index: number): Slice {
    return this.slices[this.first + index];
  }

  next(): Slice {
    if (this.position >= this.count) throw SYNTAX_ERROR;
    return this.at(this.position++);
  }

  /** The next `count` arguments; by default, all the rest. */
  take(count: number = this.remaining): Slice[] {
    if (count > this.remaining) throw SYNTAX_ERROR;
    const start = this.first + this.position;
    this.position += count;
    return this.slices.slice(start, start + count);
  }

  /** Moves past the next argument if it is this keyword, which is given in upper case. */
  accept(keyword: string): boolean {
    if (!this.hasNext || !this.at(this.position).is(keyword)) return false;
    this.position++;
    return true;
  }

  acceptOneOf<Keyword extends string>(keywords: readonly Keyword[]): Keyword | undefined {
    for (let i = 0; i < keywords.length; i++) if (this.accept(keywords[i])) return keywords[i];
    return undefined;
  }

  oneOf<Keyword extends string>(keywords: readonly Keyword[]): Keyword {
    const keyword = this.acceptOneOf(keywords);
    if (keyword === undefined) throw SYNTAX_ERROR;
    return keyword;
  }

  /** A syntax error if anything is left. */
  end(): void {
    if (this.hasNext) throw SYNTAX_ERROR;
  }

  text(): string {
    return this.next().toString();
  }

  int64(error?: CommandError): Int64 {
    return toInt64(this.next(), error);
  }

  integer(error?: CommandError): number {
    return toInteger(this.next(), error);
  }

  integerIn(min: Int64, max: Int64, error?: CommandError): number {
    return toIntegerIn(this.next(), min, max, error);
  }

  nonNegative(error = NOT_POSITIVE): number {
    return this.integerIn(0, Infinity, error);
  }

  double(error?: CommandError): number {
    return toDouble(this.next(), error);
  }

  /** Changes a word, for a command that will be run again after it has blocked. */
  replace(index: number, text: string): void {
    const { region, start, end } = Slice.from(text);
    this.at(index).set(region, start, end);
  }

  get byteLength(): number {
    let total = 0;
    for (let i = 0; i < this.count; i++) total += this.at(i).length;
    return total;
  }

  /** The same words in memory of their own, for a command that outlives its input. */
  copy(): Arguments {
    const { region, start: first } = Slice.allocate(this.byteLength);
    const copies: Slice[] = [];
    for (let i = 0, at = first; i < this.count; i++) {
      const start = at;
      const original = this.at(i);
      at = original.copyTo(region, start);
      copies.push(new Slice(region, start, at));
      copies[i].hash = original.hash;
    }
    return new Arguments(copies);
  }
}
