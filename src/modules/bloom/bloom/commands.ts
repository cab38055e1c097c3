import { type Arguments, CommandError, defineCommand, Slice, toInteger } from "../../../module-api/index.ts";
import { bytesAt, HEADER_CURSOR, replyChunk, replyChunkAt } from "../chunks.ts";
import {
  BAD_CAPACITY,
  CREATES,
  type Fact,
  FILTER_EXISTS,
  FILTER_NOT_FOUND,
  findKeyword,
  found,
  miscounted,
  more,
  nextOption,
  parseRateAndCapacity,
  READS_FAST,
  readIfOfType,
  replyFacts,
  replyFactValue,
  replyMemberships,
  UNKNOWN_ARGUMENT,
  UPDATES,
} from "../handlers.ts";
import { addMany, addOne, createFilter, defaultPlan } from "./adding.ts";
import type { BloomFilter, Plan } from "./filter.ts";
import { BLOOM, DEFAULT_EXPANSION, decodeHeader, encodeHeader, MAX_EXPANSION } from "./format.ts";

const UNREADABLE_EXPANSION = new CommandError("ERR bad expansion");
const BAD_ERROR_RATE = new CommandError("Bad error rate");
const BAD_EXPANSION = new CommandError("Bad expansion");
const BAD_DATA = new CommandError("ERR received bad data");

function parseGrowth(args: Arguments): Pick<Plan, "scales" | "expansion"> {
  const scales = findKeyword(args, "NONSCALING") < 0;
  const at = findKeyword(args, "EXPANSION");
  if (at < 0) return { scales, expansion: DEFAULT_EXPANSION };
  if (at === args.count - 1) throw new CommandError("ERR no expansion");
  if (!scales) throw new CommandError("Nonscaling filters cannot expand");
  const expansion = toInteger(args.at(at + 1), UNREADABLE_EXPANSION);
  if (expansion < 1) throw new CommandError("ERR expansion should be greater or equal to 1");
  if (expansion > MAX_EXPANSION) throw UNREADABLE_EXPANSION;
  return { scales, expansion };
}

/** Reads up to the first item, into `plan`. Returns whether a filter may be created. */
function parseInsertOptions(args: Arguments, plan: Plan): boolean {
  let mayCreate = true;
  for (let option = nextOption(args); option[0] !== "I"; option = nextOption(more(args))) {
    if (option.startsWith("ER")) plan.errorRate = more(args).double(BAD_ERROR_RATE);
    else if (option[0] === "E") plan.expansion = more(args).integer(BAD_EXPANSION);
    else if (option[0] === "C") plan.capacity = more(args).integer(BAD_CAPACITY);
    else if (option[0] !== "N") throw UNKNOWN_ARGUMENT;
    else if (option[2] === "C") mayCreate = false;
    else plan.scales = false;
  }
  more(args);
  const { errorRate, capacity, expansion } = plan;
  if (errorRate <= 0 || errorRate >= 1 || capacity < 1 || expansion < 1 || expansion > MAX_EXPANSION) {
    throw new CommandError("Bad argument received");
  }
  return mayCreate;
}

/** By the keyword that asks for each. The size counts the bits, and RedisBloom's allowance for the rest. */
function factsOf(filter: BloomFilter): Record<string, Fact> {
  return {
    CAPACITY: ["Capacity", filter.capacity],
    SIZE: ["Size", filter.blocks.reduce((sum, block) => sum + 64 + block.length, 32)],
    FILTERS: ["Number of filters", filter.layers.length],
    ITEMS: ["Number of items inserted", filter.count],
    EXPANSION: ["Expansion rate", filter.scales ? filter.expansion : null],
  };
}

export const BLOOM_COMMANDS = [
  defineCommand({
    name: "BF.RESERVE",
    summary: "Creates an empty Bloom filter.",
    syntax: "key error-rate:float capacity:int [EXPANSION expansion:int] [NONSCALING]",
    arity: -4,
    ...CREATES,
    run(call, args) {
      if (args.count > 7) throw miscounted(args);
      const key = args.next();
      const plan = { ...parseRateAndCapacity(args), ...parseGrowth(args) };
      if (call.read(key, BLOOM) !== undefined) throw FILTER_EXISTS;
      createFilter(call, key, plan);
      call.reply.ok();
    },
  }),
  defineCommand({
    name: "BF.ADD",
    summary: "Adds an item to a Bloom filter, and says whether it is new.",
    syntax: "key item",
    arity: 3,
    ...UPDATES,
    run: (call, args) => addOne(call, args.at(1), args.at(2)),
  }),
  defineCommand({
    name: "BF.MADD",
    summary: "Adds items to a Bloom filter, and says which are new.",
    syntax: "key item...",
    arity: -3,
    ...UPDATES,
    run: (call, args) => addMany(call, args.next(), args, defaultPlan),
  }),
  defineCommand({
    name: "BF.INSERT",
    summary: "Adds items to a Bloom filter, which it creates as described if there is none.",
    syntax:
      "key [CAPACITY capacity:int] [ERROR error-rate:float] [EXPANSION expansion:int] [NOCREATE] [NONSCALING] ITEMS item...",
    arity: -4,
    ...UPDATES,
    run(call, args) {
      const key = args.next();
      const plan = defaultPlan(call);
      if (!parseInsertOptions(args, plan)) found(call.read(key, BLOOM), FILTER_NOT_FOUND);
      addMany(call, key, args, () => plan);
    },
  }),
  defineCommand({
    name: "BF.EXISTS",
    summary: "Says whether a Bloom filter may have an item.",
    syntax: "key item",
    arity: 3,
    ...READS_FAST,
    run: (call, args) => call.reply.boolean(readIfOfType(call, args.at(1), BLOOM)?.has(args.at(2)) ?? false),
  }),
  defineCommand({
    name: "BF.MEXISTS",
    summary: "Says which items a Bloom filter may have.",
    syntax: "key item...",
    arity: -3,
    ...READS_FAST,
    run: (call, args) => replyMemberships(call.reply, args, readIfOfType(call, args.next(), BLOOM)),
  }),
  defineCommand({
    name: "BF.CARD",
    summary: "Counts the items that a Bloom filter took for new.",
    syntax: "key",
    since: "2.4.4",
    arity: 2,
    ...READS_FAST,
    run: (call, args) => call.reply.integer(call.read(args.next(), BLOOM)?.count ?? 0),
  }),
  defineCommand({
    name: "BF.INFO",
    summary: "Describes a Bloom filter.",
    syntax: "key [CAPACITY | SIZE | FILTERS | ITEMS | EXPANSION]",
    arity: -2,
    ...READS_FAST,
    run(call, args) {
      const { reply } = call;
      if (args.count > 3) throw miscounted(args);
      const facts = factsOf(found(call.read(args.next(), BLOOM), FILTER_NOT_FOUND));
      if (!args.hasNext) return replyFacts(reply, Object.values(facts));
      const keyword = args.acceptOneOf(Object.keys(facts));
      if (keyword === undefined) throw new CommandError("Invalid information value");
      if (reply.protocol === 3) return replyFacts(reply, [facts[keyword]]);
      reply.array(1);
      replyFactValue(reply, facts[keyword][1]);
    },
  }),
  defineCommand({
    name: "BF.SCANDUMP",
    summary: "Reads the next chunk of a Bloom filter, for BF.LOADCHUNK.",
    syntax: "key iterator:int",
    arity: 3,
    ...READS_FAST,
    run(call, args) {
      const filter = found(call.read(args.next(), BLOOM), FILTER_NOT_FOUND);
      const cursor = args.integer(new CommandError("Second argument must be numeric"));
      if (cursor === 0) replyChunk(call.reply, HEADER_CURSOR, encodeHeader(filter));
      else replyChunkAt(call.reply, filter.blocks, cursor, new Slice());
    },
  }),
  defineCommand({
    name: "BF.LOADCHUNK",
    summary: "Restores a chunk of a Bloom filter from BF.SCANDUMP.",
    syntax: "key iterator:int data",
    arity: 4,
    ...UPDATES,
    run(call, args) {
      const key = args.next();
      const cursor = args.integer(new CommandError("ERR Second argument must be numeric"));
      const chunk = args.next();
      const filter = call.read(key, BLOOM);
      if (filter === undefined && cursor === HEADER_CURSOR) {
        call.create(key, BLOOM, (memory) => found(decodeHeader(chunk, memory), BAD_DATA));
        return call.reply.ok();
      }
      const { blocks } = found(filter, FILTER_NOT_FOUND);
      if (cursor <= 0 || cursor < chunk.length) throw BAD_DATA;
      const target = bytesAt(blocks, cursor - chunk.length);
      if (target === undefined) throw new CommandError("ERR invalid offset - no link found");
      if (chunk.length > target.length) throw new CommandError("ERR invalid chunk - Too big for current filter");
      call.edit(key, BLOOM);
      chunk.copyTo(target.region, target.start);
      call.reply.ok();
    },
  }),
];
