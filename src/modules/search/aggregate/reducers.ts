import { type Arguments, CommandError } from "../../../module-api/index.ts";
import { readDouble, readInteger } from "../arguments.ts";
import {
  type Accumulator,
  Deviation,
  DistinctList,
  First,
  type Input,
  type Ordering,
  Quantile,
  Sample,
} from "./accumulators.ts";
import { DistinctEstimate } from "./distinct-estimate.ts";
import { Accumulating, Count, DistinctCount, type Reducer, Summary } from "./reductions.ts";

const MAX_SAMPLE_SIZE = 1000;

export function withoutAt(word: string): string {
  return word.startsWith("@") ? word.slice(1) : word;
}

function readProperty(args: Arguments, kind: string): string {
  if (!args.hasNext) throw new CommandError(`Missing arguments for ${kind}`);
  return withoutAt(args.text());
}

function reducing(name: string, start: (input: Input) => Accumulator): Reducer {
  return (find, run) => {
    const input = { read: find(name).read, run };
    return new Accumulating(run, () => start(input));
  };
}

function parseQuantile(name: string, args: Arguments): Reducer {
  const share = readDouble(args, "QUANTILE");
  if (share < 0 || share > 1) throw new CommandError("Percentage must be between 0.0 and 1.0");
  // The result is exact, which satisfies any resolution.
  if (args.hasNext) readInteger(args, "<resolution>", 1);
  return reducing(name, (input) => new Quantile(input, share));
}

function parseSample(name: string, args: Arguments): Reducer {
  const size = readInteger(args, "<sample size>");
  if (size > MAX_SAMPLE_SIZE) throw new CommandError("Sample size too large");
  return reducing(name, (input) => new Sample(input, size));
}

function parseFirst(name: string, args: Arguments): Reducer {
  if (!args.accept("BY")) return reducing(name, (input) => new First(input, undefined));
  const by = readProperty(args, "FIRST_VALUE");
  const direction = args.acceptOneOf(["ASC", "DESC"]) === "DESC" ? -1 : 1;
  return (find, run) => {
    const ordering: Ordering = { read: find(by).read, direction };
    return reducing(name, (input) => new First(input, ordering))(find, run);
  };
}

/** Those of a property. Each reads the arguments after its name. */
const PARSERS: Readonly<Record<string, (name: string, args: Arguments) => Reducer>> = {
  SUM: (name) => (find) => new Summary(find(name), "SUM"),
  AVG: (name) => (find) => new Summary(find(name), "AVG"),
  MIN: (name) => (find) => new Summary(find(name), "MIN"),
  MAX: (name) => (find) => new Summary(find(name), "MAX"),
  STDDEV: (name) => reducing(name, (input) => new Deviation(input)),
  COUNT_DISTINCT: (name) => (find, run) => new DistinctCount(find(name), run),
  COUNT_DISTINCTISH: (name) => reducing(name, (input) => new DistinctEstimate(input)),
  TOLIST: (name) => reducing(name, (input) => new DistinctList(input)),
  QUANTILE: parseQuantile,
  RANDOM_SAMPLE: parseSample,
  FIRST_VALUE: parseFirst,
};

/** `args` are the reducer's own. */
export function parseReducer(word: string, args: Arguments): Reducer {
  const kind = word.toUpperCase();
  if (kind === "COUNT") {
    if (args.hasNext) throw new CommandError("Count accepts 0 values only");
    return () => new Count();
  }
  if (!Object.hasOwn(PARSERS, kind)) throw new CommandError(`No such reducer: ${word}`);
  const reducer = PARSERS[kind](readProperty(args, kind), args);
  const { position } = args;
  if (args.hasNext) throw new CommandError(`Unknown argument \`${args.text()}\` at position ${position} for ${kind}`);
  return reducer;
}
