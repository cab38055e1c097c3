import { decodeUtf8, encodeUtf8 } from "../../memory/bytes.ts";

/** A value that an option does not take. The message is in Redis's words where Redis has them. */
export class ConfigError extends Error {
  /** The option at fault, where several were changed together. */
  readonly option: string | undefined;

  constructor(message: string, option?: string) {
    super(message);
    this.option = option;
  }
}

interface OptionTraits {
  readonly summary: string;
  /** CONFIG SET cannot change a "start" option, nor a "protected" one unless `enable-protected-configs` allows it. */
  readonly scope?: "start" | "protected";
  /** Older names, and Valkey's. */
  readonly aliases?: readonly string[];
  /** Kept out of MONITOR and SLOWLOG. */
  readonly isSecret?: boolean;
  /** Meant for tests: CONFIG GET gives it by its name, but for no pattern. */
  readonly isHidden?: boolean;
  /** Accepted and reported, but without effect. The summary says what it does in Redis. */
  readonly isInert?: boolean;
}

/** One option, declared once for config files, arguments, CONFIG and the reference. Texts are byte strings. */
export interface Option<T> extends OptionTraits {
  readonly initial: T;
  /** Takes several words, which `parse` gets joined by spaces. */
  readonly isList?: boolean;
  /** Each directive adds its words to those of the earlier ones, and an empty one clears them. */
  readonly addsUp?: boolean;
  /** How a file says the value whose text is empty, which is the initial one, if not by "". */
  readonly blank?: readonly string[];
  /** `previous` is the value so far, for an option whose directives add up. It must not be changed. */
  parse(text: string, previous: T): T;
  format(value: T): string;
  /** Why a well-formed value cannot be honoured, if it cannot. Asked only of the value that wins. */
  objection?(value: T): string | undefined;
}

type Declared<T, Extra = unknown> = OptionTraits & { initial: T } & Extra;
type Range = { min?: number; max?: number };

export const INT_MAX = 2 ** 31 - 1;
export const PORT_MAX = 65535;

const UNIT_BYTES: Readonly<Record<string, number>> = {
  "": 1,
  b: 1,
  k: 1e3,
  kb: 2 ** 10,
  m: 1e6,
  mb: 2 ** 20,
  g: 1e9,
  gb: 2 ** 30,
};

function inRange(value: number, { min = 0, max = Number.MAX_SAFE_INTEGER }: Range): number {
  if (value < min || value > max) throw new ConfigError(`argument must be between ${min} and ${max} inclusive`);
  return value;
}

export function parseInteger(text: string, range: Range): number {
  if (!/^(0|-?[1-9]\d*)$/.test(text)) throw new ConfigError("argument couldn't be parsed into an integer");
  return inRange(Number(text), range);
}

/** Reads a size such as `100`, `64kb` or `2G`. */
export function parseBytes(text: string, range: Range): number {
  const match = /^(\d+)([kmg]?b?)$/.exec(text.toLowerCase());
  if (match === null) throw new ConfigError("argument must be a memory value");
  return inRange(Number(match[1]) * UNIT_BYTES[match[2]], range);
}

export function integerOption(declared: Declared<number, Range>): Option<number> {
  return { ...declared, parse: (text) => parseInteger(text, declared), format: String };
}

export function numberOption(declared: Declared<number, Range>): Option<number> {
  const parse = (text: string): number => {
    if (!/^-?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(text)) throw new ConfigError("argument must be a number");
    return inRange(Number(text), declared);
  };
  return { ...declared, parse, format: String };
}

export function bytesOption(declared: Declared<number, Range>): Option<number> {
  return { ...declared, parse: (text) => parseBytes(text, declared), format: String };
}

export function octalOption(declared: Declared<number, Range>): Option<number> {
  const parse = (text: string): number => {
    if (!/^[0-7]+$/.test(text)) throw new ConfigError("argument couldn't be parsed into an integer");
    return inRange(Number.parseInt(text, 8), declared);
  };
  return { ...declared, parse, format: (value) => value.toString(8) };
}

export function booleanOption(declared: Declared<boolean>): Option<boolean> {
  const parse = (text: string): boolean => {
    if (!/^(yes|no)$/i.test(text)) throw new ConfigError("argument must be 'yes' or 'no'");
    return text.toLowerCase() === "yes";
  };
  return { ...declared, parse, format: (value) => (value ? "yes" : "no") };
}

export function choiceOption<const T extends string>(
  declared: Declared<NoInfer<T>, { choices: readonly T[] }>,
): Option<T> {
  const parse = (text: string): T => {
    const choice = declared.choices.find((each) => each === text.toLowerCase());
    if (choice !== undefined) return choice;
    throw new ConfigError(`argument(s) must be one of the following: ${declared.choices.join(", ")}`);
  };
  return { ...declared, parse, format: String };
}

/** A file name or other text that Node is given, so decoded from UTF-8. */
export function textOption(declared: Declared<string>): Option<string> {
  return { ...declared, parse: decodeUtf8, format: encodeUtf8 };
}

/** A password: any bytes. */
export function secretOption(summary: string, aliases?: readonly string[]): Option<string> {
  return { summary, aliases, initial: "", isSecret: true, parse: (text) => text, format: String };
}

/** `check` throws a `ConfigError` at words that make no sense. */
export function wordsOption(
  declared: Declared<readonly string[], { check?(words: readonly string[]): void }>,
): Option<readonly string[]> {
  const parse = (text: string): string[] => {
    const words = text.split(" ").filter((word) => word !== "");
    declared.check?.(words);
    return words;
  };
  return { ...declared, isList: true, parse, format: (words) => words.join(" ") };
}

/** Narrows an option to the values that we can honour, so that no other is accepted in silence. */
export function restrict<T>(option: Option<T>, isHonoured: (value: T) => boolean, reason: string): Option<T> {
  return { ...option, objection: (value) => (isHonoured(value) ? undefined : reason) };
}
