import { type Arguments, defineCommand, type ModuleCall, type ModuleCommand } from "../../../module-api/index.ts";
import { found, READS, replyFacts } from "../handlers.ts";
import { capacityFor, type Digest } from "./digest.ts";
import { Distribution } from "./distribution.ts";
import { failure, MISSING } from "./errors.ts";
import { DIGEST } from "./format.ts";

const NOT_A_QUANTILE = failure("error parsing quantile");
const NOT_A_CDF_VALUE = failure("error parsing cdf");
const NOT_A_VALUE = failure("error parsing value");
const NOT_A_RANK = failure("error parsing rank");

function existing(call: ModuleCall, args: Arguments): Digest {
  return found(call.read(args.next(), DIGEST), MISSING);
}

/** A command that answers each of its arguments with a number. */
function defineQuery(
  description: Pick<ModuleCommand, "name" | "summary" | "syntax">,
  kind: "double" | "integer",
  answer: (distribution: Distribution, args: Arguments) => number,
): ModuleCommand {
  return defineCommand({
    ...description,
    arity: -3,
    ...READS,
    run(call, args) {
      const distribution = new Distribution(existing(call, args));
      call.reply.array(args.remaining);
      while (args.hasNext) call.reply[kind](answer(distribution, args));
    },
  });
}

function rank(distribution: Distribution, args: Arguments, isReversed: boolean): number {
  const { total, min, max } = distribution;
  const value = args.double(NOT_A_VALUE);
  if (total === 0) return -2;
  if (value < min) return isReversed ? total : -1;
  if (value > max) return isReversed ? -1 : total;
  const below = distribution.rankOf(value);
  // A half is rounded down, from whichever end.
  return Math.max(0, Math.ceil((isReversed ? total - below : below) - 0.5));
}

function valueOfRank(distribution: Distribution, args: Arguments, isReversed: boolean): number {
  const { total } = distribution;
  const wanted = args.integer(NOT_A_RANK);
  if (wanted < 0) throw failure("rank needs to be non negative");
  if (total === 0) return Number.NaN;
  if (wanted >= total) return isReversed ? -Infinity : Infinity;
  return distribution.valueAt(isReversed ? total - 1 - wanted : wanted);
}

export const DIGEST_QUERIES = [
  defineQuery(
    {
      name: "TDIGEST.QUANTILE",
      summary: "Estimates the values below which given shares of a t-digest's observations lie.",
      syntax: "key quantile:float...",
    },
    "double",
    (distribution, args) => {
      const quantile = args.double(NOT_A_QUANTILE);
      if (quantile < 0 || quantile > 1) throw failure("quantile should be in [0,1]");
      return distribution.valueAt(quantile * distribution.total);
    },
  ),
  defineQuery(
    {
      name: "TDIGEST.CDF",
      summary: "Estimates the shares of a t-digest's observations that lie below given values.",
      syntax: "key value:float...",
    },
    "double",
    (distribution, args) => distribution.rankOf(args.double(NOT_A_CDF_VALUE)) / distribution.total,
  ),
  defineQuery(
    {
      name: "TDIGEST.RANK",
      summary: "Estimates how many of a t-digest's observations lie below given values.",
      syntax: "key value:float...",
    },
    "integer",
    (distribution, args) => rank(distribution, args, false),
  ),
  defineQuery(
    {
      name: "TDIGEST.REVRANK",
      summary: "Estimates how many of a t-digest's observations lie above given values.",
      syntax: "key value:float...",
    },
    "integer",
    (distribution, args) => rank(distribution, args, true),
  ),
  defineQuery(
    {
      name: "TDIGEST.BYRANK",
      summary: "Estimates a t-digest's values at ranks, counted from the lowest.",
      syntax: "key rank:int...",
    },
    "double",
    (distribution, args) => valueOfRank(distribution, args, false),
  ),
  defineQuery(
    {
      name: "TDIGEST.BYREVRANK",
      summary: "Estimates a t-digest's values at ranks, counted from the highest.",
      syntax: "key rank:int...",
    },
    "double",
    (distribution, args) => valueOfRank(distribution, args, true),
  ),
  defineCommand({
    name: "TDIGEST.MIN",
    summary: "Gives a t-digest's lowest observation.",
    syntax: "key",
    arity: 2,
    ...READS,
    run: (call, args) => call.reply.double(existing(call, args).min),
  }),
  defineCommand({
    name: "TDIGEST.MAX",
    summary: "Gives a t-digest's highest observation.",
    syntax: "key",
    arity: 2,
    ...READS,
    run: (call, args) => call.reply.double(existing(call, args).max),
  }),
  defineCommand({
    name: "TDIGEST.TRIMMED_MEAN",
    summary: "Estimates the mean of a t-digest's observations between two quantiles.",
    syntax: "key low-cut:float high-cut:float",
    arity: 4,
    ...READS,
    run(call, args) {
      const digest = existing(call, args);
      const low = args.double(failure("error parsing low_cut_percentile"));
      const high = args.double(failure("error parsing high_cut_percentile"));
      if (Math.min(low, high) < 0 || Math.max(low, high) > 1) {
        throw failure("low_cut_percentile and high_cut_percentile should be in [0,1]");
      }
      if (low >= high) throw failure("low_cut_percentile should be lower than high_cut_percentile");
      call.reply.double(new Distribution(digest).trimmedMean(low, high));
    },
  }),
  defineCommand({
    name: "TDIGEST.INFO",
    summary: "Describes a t-digest.",
    syntax: "key",
    arity: 2,
    ...READS,
    run(call, args) {
      const { compression, nodes, nodeCount, total, mergeCount } = existing(call, args);
      replyFacts(call.reply, [
        ["Compression", compression],
        ["Capacity", capacityFor(compression)],
        ["Merged nodes", nodeCount],
        ["Unmerged nodes", 0],
        ["Merged weight", total],
        ["Unmerged weight", 0],
        ["Observations", total],
        ["Total compressions", mergeCount],
        // The nodes, and RedisBloom's allowance for the rest.
        ["Memory usage", nodes.length + 8],
      ]);
    },
  }),
];
