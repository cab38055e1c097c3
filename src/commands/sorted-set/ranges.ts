import type { Arguments } from "../../engine/arguments.ts";
import { type CommandSpec, defineCommand, type Handler } from "../../engine/command.ts";
import { readSortedSet, storeRanks } from "../../keyspace/sorted-set/access.ts";
import { MEMBER_OVERHEAD_BYTES } from "../../keyspace/sorted-set/indexed.ts";
import type { SortedSet } from "../../keyspace/sorted-set/sorted-set.ts";
import { Slice } from "../../memory/slice.ts";
import { CommandError, SYNTAX_ERROR } from "../../protocol/errors.ts";
import type { IndexRange } from "../index-range.ts";
import { type Bounds, type BoundsKind, parseBounds } from "./bounds.ts";
import { replyPopularRange } from "./replies.ts";
import { DESTINATION_KEY, FAST_READ_TRAITS, READ_TRAITS, STORE_TRAITS } from "./traits.ts";

const LIMIT_BY_RANK = new CommandError(
  "ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX",
);
const SCORES_BY_LEX = new CommandError("ERR syntax error, WITHSCORES not supported in combination with BYLEX");

const LIMIT_SYNTAX = "[LIMIT offset:int count:int]";
const NO_LIMIT = -1;

/** What the name of an older command says in place of the options BYSCORE, BYLEX and REV. */
interface Order {
  readonly kind: BoundsKind;
  readonly isReversed: boolean;
}

/** The arguments of ZRANGE and its kin, from the bounds on. */
class RangeQuery {
  isReversed: boolean;
  withScores = false;
  private offset = 0;
  private limit = NO_LIMIT;
  private readonly bounds: Bounds;

  constructor(args: Arguments, order: Order | undefined, allowsScores: boolean) {
    const start = args.next();
    const stop = args.next();
    let kind = order?.kind;
    this.isReversed = order?.isReversed ?? false;
    while (args.hasNext) {
      if (allowsScores && args.accept("WITHSCORES")) {
        this.withScores = true;
      } else if (args.remaining >= 3 && args.accept("LIMIT")) {
        this.offset = args.integer();
        this.limit = args.integer();
      } else if (order === undefined && !this.isReversed && args.accept("REV")) {
        this.isReversed = true;
      } else if (kind === undefined) {
        kind = args.oneOf(["BYSCORE", "BYLEX"]);
      } else {
        throw SYNTAX_ERROR;
      }
    }
    kind ??= "BYRANK";
    if (kind === "BYLEX" && this.withScores) throw SCORES_BY_LEX;
    if (kind === "BYRANK") {
      if (this.limit !== NO_LIMIT) throw LIMIT_BY_RANK;
      this.offset = 0;
    }
    this.bounds = parseBounds(kind, start, stop, this.isReversed);
  }

  ranksIn(set: SortedSet): IndexRange {
    const { offset, limit } = this;
    const { first, count } = this.bounds.ranksIn(set);
    if (offset < 0 || offset >= count) return { first: 0, count: 0 };
    const taken = (limit < 0 ? count - offset : Math.min(limit, count - offset)) | 0;
    return { first: (first + (this.isReversed ? count - offset - taken : offset)) | 0, count: taken };
  }
}

function rangeHandler(order?: Order): Handler {
  return (call, args) => {
    const key = args.next();
    const query = new RangeQuery(args, order, true);
    const set = readSortedSet(call.db, key);
    replyPopularRange(call, set, query.ranksIn(set), query.isReversed, query.withScores);
  };
}

const zrange = defineCommand({
  name: "ZRANGE",
  summary: "Lists the members between two ranks, two scores or two names.",
  syntax: `key start stop [BYSCORE | BYLEX] [REV] ${LIMIT_SYNTAX} [WITHSCORES]`,
  since: "1.2.0",
  arity: -4,
  ...READ_TRAITS,
  run: rangeHandler(),
});

function olderRange(kind: BoundsKind, isReversed: boolean, since: string, syntax: string): CommandSpec {
  const ends = { BYRANK: "ranks", BYSCORE: "scores", BYLEX: "names" }[kind];
  const options = [...(kind === "BYRANK" ? [] : [kind]), ...(isReversed ? ["REV"] : [])];
  return defineCommand({
    name: `Z${isReversed ? "REV" : ""}RANGE${kind === "BYRANK" ? "" : kind}`,
    summary: `Lists the members between two ${ends}, ${isReversed ? "highest" : "lowest"} first.`,
    syntax,
    since,
    deprecated: { since: "6.2.0", use: `ZRANGE with ${options.join(" and ")}` },
    arity: -4,
    ...READ_TRAITS,
    run: rangeHandler({ kind, isReversed }),
  });
}

const zrangestore = defineCommand({
  name: "ZRANGESTORE",
  summary: "Stores the members that ZRANGE would list, with their scores.",
  syntax: `destination:key source:key start stop [BYSCORE | BYLEX] [REV] ${LIMIT_SYNTAX}`,
  since: "6.2.0",
  arity: -5,
  ...STORE_TRAITS,
  keys: [DESTINATION_KEY, { index: 2, flags: ["ro", "access"] }],
  run({ db, engine, config, reply }, args) {
    const destination = args.next();
    const key = args.next();
    const query = new RangeQuery(args, undefined, false);
    const source = readSortedSet(db, key);
    const { first, count } = query.ranksIn(source);
    const member = new Slice();
    let bytes = count * MEMBER_OVERHEAD_BYTES;
    for (let rank = first; rank < first + count; rank++) bytes += source.memberAt(rank, member).length;
    engine.memory.require(bytes);
    storeRanks(db, destination, source, first, count, config, "zrangestore");
    reply.integer(count);
  },
});

function counter(name: string, summary: string, since: string, syntax: string, kind: BoundsKind): CommandSpec {
  return defineCommand({
    name,
    summary,
    syntax,
    since,
    arity: 4,
    ...FAST_READ_TRAITS,
    run({ db, reply }, args) {
      const key = args.next();
      const bounds = parseBounds(kind, args.next(), args.next());
      reply.integer(bounds.ranksIn(readSortedSet(db, key)).count);
    },
  });
}

export const rangeCommands = [
  zrange,
  zrangestore,
  olderRange("BYRANK", true, "1.2.0", "key start:int stop:int [WITHSCORES]"),
  olderRange("BYSCORE", false, "1.0.5", `key min:float max:float [WITHSCORES] ${LIMIT_SYNTAX}`),
  olderRange("BYSCORE", true, "2.2.0", `key max:float min:float [WITHSCORES] ${LIMIT_SYNTAX}`),
  olderRange("BYLEX", false, "2.8.9", `key min max ${LIMIT_SYNTAX}`),
  olderRange("BYLEX", true, "2.8.9", `key max min ${LIMIT_SYNTAX}`),
  counter("ZCOUNT", "Counts the members between two scores.", "2.0.0", "key min:float max:float", "BYSCORE"),
  counter("ZLEXCOUNT", "Counts the members between two names.", "2.8.9", "key min max", "BYLEX"),
];
