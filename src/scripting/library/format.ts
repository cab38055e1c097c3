/** `string.format`, which is C's `printf` with "%q" added. */
import { type Args, longAt, numberAt, stringAt } from "../runtime/arguments.ts";
import { ArgumentFault, Fault } from "../runtime/errors.ts";
import type { Machine } from "../runtime/machine.ts";
import {
  formatFixed,
  formatGeneral,
  formatScientific,
  isNegative,
  nonFiniteName,
  toUnsignedLong,
} from "../runtime/numbers.ts";
import { beforeZeroByte, type LuaFunction } from "../runtime/values.ts";
import { cachingParser } from "./parsed-cache.ts";
import { TextBuilder } from "./text-builder.ts";

const DIRECTIVE = /%(?:(%)|([-+ #0]*)(\d{0,2})(?:\.(\d{0,2}))?(.?))/gs;
const DIRECTIVE_BYTES = 200;
const MAX_FLAGS = 5;
/** Lua adds a string this long as it is, where a shorter one passes through C and ends at a zero byte. */
const VERBATIM_CHARS = 100;
const QUOTED: Record<string, string> = { '"': '\\"', "\\": "\\\\", "\n": "\\\n", "\r": "\\r", "\0": "\\000" };
const ESCAPES = Array.from({ length: 256 }, (_, byte): string | undefined => QUOTED[String.fromCharCode(byte)]);

interface Directive {
  /** The text between the previous directive and this one. */
  readonly before: string;
  readonly flags: string;
  readonly width: number;
  readonly precision: number | undefined;
  readonly letter: string;
  /** What its flags ask for. */
  readonly padding: "after" | "zeros" | "before";
  readonly plus: string;
  readonly isAlternative: boolean;
}

function parseTemplate(machine: Machine, template: string): { directives: Directive[]; end: string } {
  const directives: Directive[] = [];
  let before = "";
  let from = 0;
  for (const { 0: whole, 1: percent, 2: flags, 3: width, 4: precision, 5: letter, index } of template.matchAll(
    DIRECTIVE,
  )) {
    machine.allocate(DIRECTIVE_BYTES);
    before += template.slice(from, index) + (percent ?? "");
    from = index + whole.length;
    if (percent !== undefined) continue;
    directives.push({
      before,
      flags,
      width: Number(width),
      precision: precision === undefined ? undefined : Number(precision),
      letter,
      padding: flags.includes("-") ? "after" : flags.includes("0") ? "zeros" : "before",
      plus: flags.includes("+") ? "+" : flags.includes(" ") ? " " : "",
      isAlternative: flags.includes("#"),
    });
    before = "";
  }
  return { directives, end: before + template.slice(from) };
}

export function formatFunction(machine: Machine): LuaFunction {
  const templateOf = cachingParser((template) => parseTemplate(machine, template));
  return (...args) => {
    const { directives, end } = templateOf(stringAt(args, 1));
    let text = "";
    let position = 1;
    for (const directive of directives) {
      if (++position > args.length) throw new ArgumentFault(position, "no value");
      if (directive.flags.length > MAX_FLAGS) throw new Fault("invalid format (repeated flags)");
      text += directive.before;
      text += directive.letter === "q" ? quoted(machine, stringAt(args, position)) : convert(directive, args, position);
    }
    return machine.joined(text + end);
  };
}

function quoted(machine: Machine, text: string): string {
  const output = new TextBuilder(machine);
  output.addQuoted(text, ESCAPES);
  return output.finish();
}

function convert(directive: Directive, args: Args, position: number): string {
  const { letter, precision } = directive;
  switch (letter) {
    case "s": {
      const text = stringAt(args, position);
      if (precision !== undefined) return pad(directive, "", beforeZeroByte(text.slice(0, precision)), false);
      return text.length >= VERBATIM_CHARS ? text : pad(directive, "", beforeZeroByte(text), false);
    }
    case "c":
      return beforeZeroByte(pad(directive, "", String.fromCharCode(longAt(args, position) & 0xff), false));
    case "d":
    case "i": {
      const value = longAt(args, position);
      const magnitude = Math.abs(value);
      const digits = Number.isSafeInteger(value) ? `${magnitude}` : BigInt(magnitude).toString();
      return padInteger(directive, value < 0 ? "-" : directive.plus, digits);
    }
    case "o":
    case "u":
    case "x":
    case "X":
      return formatUnsigned(directive, toUnsignedLong(numberAt(args, position)));
    case "e":
    case "E":
    case "f":
    case "g":
    case "G":
      return formatFloat(directive, numberAt(args, position));
    default:
      if (letter >= "0" && letter <= "9") throw new Fault("invalid format (width or precision too long)");
      throw new Fault(`invalid option '%${letter}' to 'format'`);
  }
}

function pad({ padding, width }: Directive, prefix: string, body: string, allowsZeros: boolean): string {
  if (prefix.length + body.length >= width) return prefix + body;
  if (padding === "after") return (prefix + body).padEnd(width);
  if (padding === "zeros" && allowsZeros) return prefix + body.padStart(width - prefix.length, "0");
  return (prefix + body).padStart(width);
}

function padInteger(directive: Directive, prefix: string, digits: string): string {
  const { precision } = directive;
  let body = digits;
  if (precision !== undefined) body = precision === 0 && digits === "0" ? "" : digits.padStart(precision, "0");
  if (directive.isAlternative && directive.letter === "o" && !body.startsWith("0")) body = `0${body}`;
  return pad(directive, prefix, body, precision === undefined);
}

/** Of the lowest 64 bits of a whole number. */
function formatUnsigned(directive: Directive, whole: number): string {
  const { letter, isAlternative } = directive;
  const value = whole >= 0 && Number.isSafeInteger(whole) ? whole : BigInt.asUintN(64, BigInt(whole));
  if (letter === "o" || letter === "u") return padInteger(directive, "", value.toString(letter === "o" ? 8 : 10));
  const text = padInteger(directive, isAlternative && value > 0 ? "0x" : "", value.toString(16));
  return letter === "X" ? text.toUpperCase() : text;
}

function formatFloat(directive: Directive, value: number): string {
  const { letter, isAlternative, precision = 6 } = directive;
  const magnitude = Math.abs(value);
  let body = nonFiniteName(value);
  if (body === undefined) {
    if (letter === "f") body = formatFixed(magnitude, precision);
    else if (letter === "e" || letter === "E") body = formatScientific(magnitude, precision);
    else body = formatGeneral(magnitude, Math.max(1, precision), isAlternative);
    if (isAlternative && !body.includes(".")) body = body.replace(/e|$/, ".$&");
  }
  const text = pad(directive, isNegative(value) ? "-" : directive.plus, body, Number.isFinite(value));
  return letter === "E" || letter === "G" ? text.toUpperCase() : text;
}
