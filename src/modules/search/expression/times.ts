/** POSIX's `strftime` and `strptime`, in UTC and the C locale. */

export const ISO_FORMAT = "%FT%TZ";

const DAY_MS = 86_400_000;
const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");
const MONTHS = "January February March April May June July August September October November December".split(" ");

/** The conversions that stand for several others. */
const SHORTHANDS: Readonly<Record<string, string>> = {
  c: "%a %b %e %H:%M:%S %Y",
  D: "%m/%d/%y",
  F: "%Y-%m-%d",
  h: "%b",
  n: "\n",
  r: "%I:%M:%S %p",
  R: "%H:%M",
  t: "\t",
  T: "%H:%M:%S",
  x: "%m/%d/%y",
  X: "%H:%M:%S",
};
/** One conversion, with the flag that changes its padding and its letter, or one character that stands for itself. */
const CONVERSION = /%([-_0]?)[EO]?(.)|./gs;
const OF_THE_CLOCK = [..."HIklMsSpP"];
const MAX_REMEMBERED_FORMAT = 32;
const MAX_REMEMBERED_DAYS = 1024;

/** Undefined beyond what a date can hold. */
export function toDate(seconds: number): Date | undefined {
  const date = new Date(Math.trunc(seconds) * 1000);
  return Number.isNaN(date.getTime()) ? undefined : date;
}

/** From 0. */
export function dayOfYear(date: Date): number {
  return Math.round((date.getTime() - new Date(date).setUTCMonth(0, 1)) / DAY_MS);
}

function daysSinceMonday(date: Date): number {
  return (date.getUTCDay() + 6) % 7;
}

/** An ISO week belongs to the year of its Thursday. */
function thursdayOf(date: Date): Date {
  return new Date(date.getTime() + (3 - daysSinceMonday(date)) * DAY_MS);
}

function twelveHour(date: Date): number {
  return date.getUTCHours() % 12 || 12;
}

const NUMBERS: Readonly<Record<string, readonly [of: (date: Date) => number, width: number, padding?: string]>> = {
  C: [(date) => Math.floor(date.getUTCFullYear() / 100), 2],
  d: [(date) => date.getUTCDate(), 2],
  e: [(date) => date.getUTCDate(), 2, " "],
  G: [(date) => thursdayOf(date).getUTCFullYear(), 1],
  g: [(date) => thursdayOf(date).getUTCFullYear() % 100, 2],
  H: [(date) => date.getUTCHours(), 2],
  I: [twelveHour, 2],
  j: [(date) => dayOfYear(date) + 1, 3],
  k: [(date) => date.getUTCHours(), 2, " "],
  l: [twelveHour, 2, " "],
  m: [(date) => date.getUTCMonth() + 1, 2],
  M: [(date) => date.getUTCMinutes(), 2],
  s: [(date) => date.getTime() / 1000, 1],
  S: [(date) => date.getUTCSeconds(), 2],
  u: [(date) => daysSinceMonday(date) + 1, 1],
  U: [(date) => Math.floor((dayOfYear(date) + 7 - date.getUTCDay()) / 7), 2],
  V: [(date) => Math.floor(dayOfYear(thursdayOf(date)) / 7) + 1, 2],
  w: [(date) => date.getUTCDay(), 1],
  W: [(date) => Math.floor((dayOfYear(date) + 7 - daysSinceMonday(date)) / 7), 2],
  y: [(date) => date.getUTCFullYear() % 100, 2],
  Y: [(date) => date.getUTCFullYear(), 1],
};

const WORDS: Readonly<Record<string, (date: Date) => string>> = {
  a: (date) => WEEKDAYS[date.getUTCDay()].slice(0, 3),
  A: (date) => WEEKDAYS[date.getUTCDay()],
  b: (date) => MONTHS[date.getUTCMonth()].slice(0, 3),
  B: (date) => MONTHS[date.getUTCMonth()],
  p: (date) => (date.getUTCHours() < 12 ? "AM" : "PM"),
  P: (date) => (date.getUTCHours() < 12 ? "am" : "pm"),
  z: () => "+0000",
  Z: () => "GMT",
  "%": () => "%",
};

type Piece = (date: Date) => string;

/** An unknown conversion stays as it is. */
function pieceOf([text, flag, letter]: RegExpMatchArray): Piece {
  if (!(letter in NUMBERS)) return WORDS[letter] ?? (() => text);
  const [numberOf, width, padding = "0"] = NUMBERS[letter];
  return (date) => String(numberOf(date)).padStart(flag === "-" ? 0 : width, flag === "_" ? " " : flag || padding);
}

function conversionsIn(format: string): RegExpMatchArray[] {
  const found = [...format.matchAll(CONVERSION)];
  return found.flatMap((each) => (each[2] in SHORTHANDS ? conversionsIn(SHORTHANDS[each[2]]) : [each]));
}

export class TimeFormatter {
  readonly format: string;
  private readonly pieces: readonly Piece[];
  /** For a short format that names no time of day. */
  private readonly byDay: Map<number, string | undefined> | undefined;

  constructor(format: string) {
    const conversions = conversionsIn(format);
    const isByDay =
      format.length <= MAX_REMEMBERED_FORMAT && conversions.every(([, , letter]) => !OF_THE_CLOCK.includes(letter));
    this.format = format;
    this.pieces = conversions.map(pieceOf);
    this.byDay = isByDay ? new Map() : undefined;
  }

  of(seconds: number): string | undefined {
    const { byDay } = this;
    const day = Math.floor((Math.trunc(seconds) * 1000) / DAY_MS) + 0;
    const known = byDay?.get(day);
    if (known !== undefined) return known;
    const date = toDate(seconds);
    const text = date && this.pieces.reduce((start, piece) => start + piece(date), "");
    if (byDay !== undefined && byDay.size < MAX_REMEMBERED_DAYS) byDay.set(day, text);
    return text;
  }
}

/** The least and the greatest value of each number that can be read. */
const RANGES: Readonly<Record<string, readonly [number, number]>> = {
  C: [0, 99],
  d: [1, 31],
  H: [0, 23],
  I: [1, 12],
  j: [1, 366],
  m: [1, 12],
  M: [0, 59],
  s: [0, 999_999_999_999],
  S: [0, 61],
  u: [1, 7],
  U: [0, 53],
  V: [0, 53],
  w: [0, 6],
  W: [0, 53],
  y: [0, 99],
  Y: [0, 9999],
};
const SAME_WHEN_READ: Readonly<Record<string, string>> = { e: "d", k: "H", l: "I", A: "a", B: "b", P: "p" };
const NAMES: Readonly<Record<string, readonly string[]>> = { a: WEEKDAYS, b: MONTHS, p: ["AM", "PM"] };

type Parts = Partial<Record<string, number>>;

/** Reads one conversion from the start of `text` into `parts`, and returns the rest. */
function readConversion(text: string, letter: string, parts: Parts): string | undefined {
  if (letter === "%") return text[0] === "%" ? text.slice(1) : undefined;
  const rest = text.trimStart();
  if (letter === "Z") return rest.replace(/^\S*/, "");
  if (letter === "z") {
    const [zone, sign, hours = 0, minutes = 0] = /^(?:Z|([+-])(\d\d)(?::?([0-5]\d))?)/.exec(rest) ?? [];
    parts.z = (sign === "-" ? -60 : 60) * (60 * Number(hours) + Number(minutes));
    return zone && rest.slice(zone.length);
  }
  if (letter in NAMES) {
    const isNext = (name: string): boolean => rest.slice(0, name.length).toLowerCase() === name.toLowerCase();
    const index = NAMES[letter].findIndex((name) => isNext(name.slice(0, 3)));
    parts[letter] = index;
    return index < 0 ? undefined : rest.slice(isNext(NAMES[letter][index]) ? NAMES[letter][index].length : 3);
  }
  if (!(letter in RANGES)) return undefined;
  const [min, max] = RANGES[letter];
  const digits = /^\d+/.exec(rest.slice(0, String(max).length))?.[0];
  parts[letter] = Number(digits);
  return Number(digits) >= min && Number(digits) <= max ? rest.slice(digits?.length) : undefined;
}

function readFormat(text: string, format: string, parts: Parts): string | undefined {
  let rest: string | undefined = text;
  for (const [piece, , letter] of conversionsIn(format)) {
    if (letter !== undefined) rest = readConversion(rest, SAME_WHEN_READ[letter] ?? letter, parts);
    else if (piece.trim() === "") rest = rest.trimStart();
    else rest = rest[0] === piece ? rest.slice(1) : undefined;
    if (rest === undefined) break;
  }
  return rest;
}

/** The day of the year, from 1, that a week's number and a weekday name. */
function dayInWeek({ U, W, a, w, u }: Parts, newYear: Date): number | undefined {
  const week = U ?? W;
  const weekday = a ?? w ?? u;
  if (week === undefined || weekday === undefined) return undefined;
  const first = U === undefined ? 1 : 0;
  return ((7 + first - newYear.getUTCDay()) % 7) + 7 * (week - 1) + ((7 + weekday - first) % 7) + 1;
}

/** In seconds, or undefined if the text does not start as the format says. What it leaves out is of 1 January 1900. */
export function parseTime(text: string, format: string): number | undefined {
  const parts: Parts = {};
  if (readFormat(text, format, parts) === undefined) return undefined;
  const { s, Y, C, y, m, b = 0, d, j, H = 0, I, p = 0, M = 0, S = 0, z = 0 } = parts;
  if (s !== undefined) return s;
  const date = new Date(0);
  date.setUTCFullYear(Y ?? 100 * (C ?? (y !== undefined && y < 69 ? 20 : 19)) + (y ?? 0));
  date.setUTCMonth(m === undefined ? b : m - 1, d ?? j ?? dayInWeek(parts, date) ?? 1);
  return date.setUTCHours(I === undefined ? H : (I % 12) + 12 * p, M, S) / 1000 - z;
}
