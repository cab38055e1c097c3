import { CommandError, metersBetween, Position, Slice } from "../../../module-api/index.ts";
import { parsePosition } from "../fields/geo.ts";
import { lowerCase, upperCase } from "../text/letter-case.ts";
import { type Datum, isList, toNumber, toText } from "./datum.ts";
import { dayOfYear, ISO_FORMAT, parseTime, TimeFormatter, toDate } from "./times.ts";

export const MAX_TEXT_BYTES = 4 * 1024 * 1024;
export const MAX_LIST_LENGTH = 65_536;
const MAX_TIME_FORMAT_BYTES = 1024;
const MAX_UNSEEN_BYTES = 128;

/** Is told of work, in the steps of a `Meter`, and throws when there has been too much. */
export interface Work {
  spend(steps: number): void;
}

type Values = readonly Datum[];

export type Run = (values: Values, work: Work) => Datum;

/** It has one of the three ways to run, or none if it needs more than the values of its arguments. */
export interface Builtin {
  /** The fewest and the most arguments. */
  readonly arity: readonly [number, number];
  readonly run?: Run;
  readonly ofOne?: (value: Datum) => Datum;
  /** Called for each place where it is used, which can then remember things from row to row. */
  readonly start?: () => Run;
}

function invalidType(name: string, index: number, expected: string): CommandError {
  return new CommandError(`Invalid type for argument ${index} in function '${name}': expected a ${expected}`);
}

function textAt(values: Values, index: number, name: string): string {
  const value = values[index];
  if (typeof value !== "string") throw invalidType(name, index, "string");
  return value;
}

function integerAt(values: Values, index: number, name: string): number {
  const value = toNumber(values[index]);
  if (value === undefined) throw invalidType(name, index, "number");
  return Math.trunc(value) || 0;
}

function timeFormatIn(values: Values, name: string, work: Work): string {
  const format = values.length > 1 ? textAt(values, 1, name) : ISO_FORMAT;
  work.spend(16 * format.length);
  if (format.length <= MAX_TIME_FORMAT_BYTES) return format;
  throw new CommandError(`A time format is limited to ${MAX_TIME_FORMAT_BYTES} bytes`);
}

function unary(run: (value: Datum) => Datum): Builtin {
  return { arity: [1, 1], ofOne: run };
}

function ofNumber(run: (number: number) => number): Builtin {
  return unary((value) => run(toNumber(value) ?? Number.NaN));
}

function ofText(run: (text: string) => string): Builtin {
  return unary((value) => (typeof value === "string" ? run(value) : null));
}

/** Null for what is no time from 1970 on. */
function ofSeconds(run: (seconds: number) => number | undefined): Builtin {
  return unary((value) => {
    const seconds = toNumber(value) ?? -1;
    return (seconds >= 0 && seconds < Infinity ? run(Math.floor(seconds)) : undefined) ?? null;
  });
}

function ofDate(run: (date: Date) => number): Builtin {
  return ofSeconds((seconds) => {
    const date = toDate(seconds);
    return date && run(date);
  });
}

function roundingDownTo(unit: number): Builtin {
  return ofSeconds((seconds) => seconds - (seconds % unit));
}

/** V8 keeps the whole alive for a part of it, which the bounds on memory would not see. */
function detached(part: string, whole: string): string {
  return whole.length > part.length + MAX_UNSEEN_BYTES ? Slice.from(part).toString() : part;
}

function substring(values: Values): string {
  const text = textAt(values, 0, "substr");
  const rest = text.slice(integerAt(values, 1, "substr"));
  return detached(rest.slice(0, integerAt(values, 2, "substr")), text);
}

function countOccurrences(values: Values, work: Work): number {
  const text = textAt(values, 0, "contains");
  const part = textAt(values, 1, "contains");
  if (part === "") return text.length + 1;
  let count = 0;
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + 1)) {
    work.spend(1 + (part.length >> 4));
    count++;
  }
  return count;
}

function format(values: Values, work: Work): string {
  const template = textAt(values, 0, "format");
  let text = "";
  let next = 1;
  let start = 0;
  for (let at = template.indexOf("%"); at >= 0; at = template.indexOf("%", start)) {
    const specifier = template[at + 1];
    if (specifier === undefined) throw new CommandError("Bad format string!");
    if (specifier !== "s" && specifier !== "%") throw new CommandError("Unknown format specifier passed");
    const value = specifier === "%" ? "%" : values[next++];
    if (value === undefined) throw new CommandError("Not enough arguments for format");
    text = bounded(text, template.slice(start, at) + (value === null ? "(null)" : toText(value)));
    start = at + 2;
  }
  work.spend(template.length + (text.length >> 4));
  return bounded(text, template.slice(start));
}

function bounded(text: string, more: string): string {
  if (text.length + more.length <= MAX_TEXT_BYTES) return text + more;
  throw new CommandError(`The result of format is limited to ${MAX_TEXT_BYTES} bytes`);
}

function split(values: Values, work: Work): string[] {
  const text = textAt(values, 0, "split");
  const separators = values.length > 1 ? textAt(values, 1, "split") : ",";
  const stripped = values.length > 2 ? textAt(values, 2, "split") : " ";
  work.spend(text.length * (1 + ((separators.length + stripped.length) >> 6)));
  const parts: string[] = [];
  for (let next = 0; next < text.length; next++) {
    let start = next;
    while (next < text.length && !separators.includes(text[next])) next++;
    let end = next;
    while (start < end && stripped.includes(text[start])) start++;
    while (start < end && stripped.includes(text[end - 1])) end--;
    if (start < end && parts.push(detached(text.slice(start, end), text)) > MAX_LIST_LENGTH) {
      throw new CommandError(`The result of split is limited to ${MAX_LIST_LENGTH} elements`);
    }
  }
  return parts;
}

function startFormattingTimes(): Run {
  let formatter = new TimeFormatter(ISO_FORMAT);
  return (values, work) => {
    const format = timeFormatIn(values, "timefmt", work);
    if (format !== formatter.format) formatter = new TimeFormatter(format);
    return formatter.of(toNumber(values[0]) ?? Number.NaN) || null;
  };
}

function strictNumber(value: Datum): number {
  const number = toNumber(value);
  if (number !== undefined) return number;
  throw new CommandError(`to_number: cannot convert string '${isList(value) ? "" : toText(value).slice(0, 64)}'`);
}

/** Each of the two places is one string, or a longitude and a latitude. To the centimetre. */
function geoDistance(values: Values, work: Work): number {
  const places: (Position | undefined)[] = [];
  work.spend(64);
  for (let i = 0; i < values.length; i++) {
    const longitude = toNumber(values[i]);
    if (longitude === undefined) places.push(parsePosition(toText(values[i])));
    else places.push(new Position(longitude, toNumber(values[++i]) ?? Number.NaN));
  }
  const [from, to] = places;
  if (places.length !== 2 || from === undefined || to === undefined) return Number.NaN;
  if (!Number.isFinite(from.longitude + from.latitude + to.longitude + to.latitude)) return Number.NaN;
  return Math.round(metersBetween(from, to) * 100) / 100;
}

export const FUNCTIONS: ReadonlyMap<string, Builtin> = new Map(
  Object.entries<Builtin>({
    exists: unary(() => 1),
    case: { arity: [3, 3] },
    matched_terms: { arity: [0, 1] },
    to_number: unary(strictNumber),
    to_str: unary(toText),

    abs: ofNumber(Math.abs),
    ceil: ofNumber(Math.ceil),
    floor: ofNumber(Math.floor),
    exp: ofNumber(Math.exp),
    log: ofNumber(Math.log),
    log2: ofNumber(Math.log2),
    sqrt: ofNumber(Math.sqrt),

    lower: ofText(lowerCase),
    upper: ofText(upperCase),
    strlen: { arity: [1, 1], run: (values) => textAt(values, 0, "strlen").length },
    startswith: {
      arity: [2, 2],
      run: (values) => Number(textAt(values, 0, "startswith").startsWith(textAt(values, 1, "startswith"))),
    },
    contains: { arity: [2, 2], run: countOccurrences },
    substr: { arity: [3, 3], run: substring },
    format: { arity: [1, Infinity], run: format },
    split: { arity: [1, 3], run: split },

    timefmt: { arity: [1, 2], start: startFormattingTimes },
    parsetime: {
      arity: [1, 2],
      run: (values, work) => parseTime(textAt(values, 0, "parsetime"), timeFormatIn(values, "parsetime", work)) ?? null,
    },
    minute: roundingDownTo(60),
    hour: roundingDownTo(3600),
    day: roundingDownTo(86_400),
    month: ofDate((date) => Date.UTC(date.getUTCFullYear(), date.getUTCMonth()) / 1000),
    year: ofDate((date) => date.getUTCFullYear()),
    monthofyear: ofDate((date) => date.getUTCMonth()),
    dayofyear: ofDate(dayOfYear),
    dayofmonth: ofDate((date) => date.getUTCDate()),
    dayofweek: ofDate((date) => date.getUTCDay()),

    geodistance: { arity: [2, 4], run: geoDistance },
  }),
);
