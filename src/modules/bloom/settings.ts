import { booleanOption, integerOption, type ModuleHost, numberOption, type Option } from "../../module-api/index.ts";

export const ERROR_RATE = numberOption({
  summary: "The false positive rate of a Bloom filter, plain or counting, that is created by adding to it.",
  initial: 0.01,
  min: 1e-30,
  max: 0.999999,
});

export const INITIAL_SIZE = integerOption({
  summary: "The capacity of a Bloom filter that is created by adding to it.",
  initial: 100,
  min: 1,
});

export const STRICT_ERROR_RATE = booleanOption({
  summary: "Makes new Bloom filters a little larger than RedisBloom's, which exceed their error rate when full.",
  initial: true,
});

export const COUNTING_INITIAL_SIZE = integerOption({
  summary: "The capacity of a counting Bloom filter that is created by adding to it.",
  initial: 10_000,
  min: 1,
});

export const CUCKOO_MAX_EXPANSIONS = integerOption({
  summary: "A cuckoo filter with this many sub-filters takes no more items.",
  initial: 32,
  min: 1,
});

export const OPTIONS = {
  "error-rate": ERROR_RATE,
  "initial-size": INITIAL_SIZE,
  "strict-error-rate": STRICT_ERROR_RATE,
  "cbf-initial-size": COUNTING_INITIAL_SIZE,
  "cf-max-expansions": CUCKOO_MAX_EXPANSIONS,
};

const LOAD_ARGUMENTS = new Map<string, Option<number>>([
  ["ERROR_RATE", ERROR_RATE],
  ["INITIAL_SIZE", INITIAL_SIZE],
  ["CF_MAX_EXPANSIONS", CUCKOO_MAX_EXPANSIONS],
]);

/** Takes the words after `loadmodule redisbloom.so`. */
export function applyLoadArguments(host: ModuleHost, args: readonly string[]): void {
  if (args.length === 1 && args[0] === "") return;
  for (let i = 0; i < args.length; i += 2) {
    const option = LOAD_ARGUMENTS.get(args[i].toUpperCase());
    if (option === undefined) throw new Error(`'${args[i]}' is none of ${[...LOAD_ARGUMENTS.keys()].join(", ")}`);
    if (i + 1 === args.length) throw new Error(`${args[i]} needs a value`);
    host.configure(option, args[i + 1]);
  }
}
