/** The regular expressions of filters. JavaScript's own can take exponential time, and RE2's cannot. */
import { createRequire } from "node:module";
import type * as Re2 from "re2js";
import { CommandError, type Slice } from "../../../module-api/index.ts";
import { MAX_PATTERN_BYTES } from "../limits.ts";
import type { Meter } from "./meter.ts";

const MAX_KEPT = 16;
/** Costs, in the steps of a path's evaluation. */
const STEPS_TO_COMPILE = 2000;
const STEPS_TO_COMPILE_AN_INSTRUCTION = 20;
const INSTRUCTIONS_PER_STEP = 8;

let library: typeof Re2 | undefined;
/** By source. Null for one that is not valid, which matches nothing. */
const compiled = new Map<string, Re2.RE2JS | null>();

function compile(source: string): Re2.RE2JS | null {
  library ??= createRequire(import.meta.url)("re2js") as typeof Re2;
  try {
    return library.RE2JS.compile(source);
  } catch (error) {
    if (error instanceof library.RE2JSException) return null;
    throw error;
  }
}

function decode({ region, start, end }: Slice): string {
  return region.bytes.toString("utf8", start, end);
}

/** Matches for one evaluation. What it charges does not depend on what earlier ones have left compiled. */
export class Patterns {
  private readonly used = new Map<string, Re2.RE2JS | null>();
  private readonly meter: Meter;

  constructor(meter: Meter) {
    this.meter = meter;
  }

  /** Whether the pattern is found anywhere in the text. */
  isFound(pattern: Slice, text: Slice): boolean {
    if (pattern.length > MAX_PATTERN_BYTES) {
      throw new CommandError(`ERR a regular expression may have at most ${MAX_PATTERN_BYTES} bytes`);
    }
    const source = decode(pattern);
    const expression = this.used.has(source) ? this.used.get(source) : this.prepare(source);
    if (!expression) return false;
    this.meter.spend((text.length + 1) * Math.ceil(expression.programSize() / INSTRUCTIONS_PER_STEP));
    return expression.test(decode(text));
  }

  private prepare(source: string): Re2.RE2JS | null {
    const expression = compiled.get(source) ?? compile(source);
    this.meter.spend(STEPS_TO_COMPILE + STEPS_TO_COMPILE_AN_INSTRUCTION * (expression?.programSize() ?? source.length));
    for (const cache of [compiled, this.used]) {
      if (cache.size === MAX_KEPT) cache.clear();
      cache.set(source, expression);
    }
    return expression;
  }
}
