/** The string functions that take a pattern. */
import { type Args, intAt, longAt, stringAt } from "../runtime/arguments.ts";
import { ArgumentFault, Fault } from "../runtime/errors.ts";
import type { Machine } from "../runtime/machine.ts";
import { toText } from "../runtime/numbers.ts";
import { index } from "../runtime/operators.ts";
import { callBack, runSteps, type Steps } from "../runtime/steps.ts";
import { Table } from "../runtime/table.ts";
import {
  beforeZeroByte,
  firstOf,
  isTruthy,
  type LuaFunction,
  listOf,
  NO_VALUES,
  type Results,
  SUSPENDED,
  typeName,
  type Value,
} from "../runtime/values.ts";
import { Matcher } from "./matcher.ts";
import { cachingParser } from "./parsed-cache.ts";
import { parsePattern } from "./pattern.ts";
import { TextBuilder } from "./text-builder.ts";

/** What the items take at worst, for each character of a pattern. */
const PATTERN_BYTES_PER_CHAR = 200;
const SPECIAL = /^[^\0]*?[\^$*+?.([%-]/;

/** Gives the text that replaces a match, either at once or by calling a function with the captures. */
type Replacement = { readonly template: string } | { readonly table: Table } | { readonly lookUp: LuaFunction };

export function searchingFunctions(machine: Machine): Record<string, Value> {
  const patternOf = cachingParser((source) => {
    machine.allocate(source.length * PATTERN_BYTES_PER_CHAR);
    return parsePattern(beforeZeroByte(source));
  });
  const matcherOf = (text: string, source: string) => new Matcher(text, patternOf(source));

  function search(args: Args): Matcher | undefined {
    const text = stringAt(args, 1);
    const matcher = matcherOf(text, stringAt(args, 2));
    return matcher.find(startAt(args, text)) ? matcher : undefined;
  }

  function replacementAt(args: Args): Replacement {
    const { site } = machine;
    const given = args[2];
    if (typeof given === "function") return { lookUp: given };
    if (given instanceof Table && given.metatable === undefined) return { table: given };
    if (given instanceof Table) return { lookUp: (key) => index(machine, site, given, key) };
    const template = toText(given);
    if (template === undefined) throw new ArgumentFault(3, "string/function/table expected");
    return { template };
  }

  function* substitute(args: Args): Steps {
    const text = stringAt(args, 1);
    const matcher = matcherOf(text, stringAt(args, 2));
    const limit = Math.min(intAt(args, 4, text.length + 1), matcher.pattern.isAnchored ? 1 : Infinity);
    const replacement = replacementAt(args);
    const output = new TextBuilder(machine);
    let count = 0;
    let copiedTo = 0;
    for (let from = 0; count < limit && matcher.find(from); count++) {
      output.addRange(text, copiedTo, matcher.start);
      if ("template" in replacement) expand(replacement.template, matcher, output);
      else if ("table" in replacement) output.add(replacementText(replacement.table.get(matcher.capture(0)), matcher));
      else {
        const result = callBack(machine, replacement.lookUp, listOf(matcher.captures));
        output.add(replacementText(result === SUSPENDED ? yield : firstOf(result), matcher));
      }
      copiedTo = matcher.end;
      from = nextStart(matcher);
    }
    output.addRange(text, copiedTo, text.length);
    return [output.finish(), count];
  }

  function gmatch(...args: Value[]): LuaFunction {
    const text = stringAt(args, 1);
    const source = stringAt(args, 2);
    // Here a caret is an ordinary character.
    const matcher = matcherOf(text, source.startsWith("^") ? `%${source}` : source);
    let from = 0;
    return () => {
      if (!matcher.find(from)) return NO_VALUES;
      from = nextStart(matcher);
      return matcher.captures;
    };
  }

  return {
    find(...args): Results {
      const text = stringAt(args, 1);
      const pattern = stringAt(args, 2);
      if (isTruthy(args[3]) || !SPECIAL.test(pattern)) {
        const start = text.indexOf(pattern, startAt(args, text));
        return start < 0 ? undefined : [start + 1, start + pattern.length];
      }
      const matcher = search(args);
      return matcher?.addCaptures([matcher.start + 1, matcher.end]);
    },
    match: (...args) => search(args)?.captures,
    gmatch,
    gfind: gmatch,
    gsub: (...args) => runSteps(machine, substitute(args)),
  };
}

function startAt(args: Args, text: string): number {
  const position = longAt(args, 3, 1);
  return Math.max(0, Math.min(text.length, position < 0 ? position + text.length : position - 1));
}

function nextStart({ start, end }: Matcher): number {
  return end > start ? end : end + 1;
}

function expand(template: string, matcher: Matcher, output: TextBuilder): void {
  let from = 0;
  for (let mark = template.indexOf("%"); mark >= 0; mark = template.indexOf("%", from)) {
    const code = template[mark + 1] ?? "\0";
    output.addRange(template, from, mark);
    if (code < "0" || code > "9") output.add(code);
    else output.add(code === "0" ? matcher.matched : `${matcher.capture(Number(code) - 1)}`);
    from = mark + 2;
  }
  output.addRange(template, from, template.length);
}

function replacementText(value: Value, matcher: Matcher): string {
  const text = isTruthy(value) ? toText(value) : matcher.matched;
  if (text === undefined) throw new Fault(`invalid replacement value (a ${typeName(value)})`);
  return text;
}
