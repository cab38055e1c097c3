import {
  type Arguments,
  CommandError,
  defineCommand,
  INT64_MAX,
  type ModuleCall,
  type Slice,
  toInt64,
} from "../../../module-api/index.ts";
import { allocate } from "../blocks.ts";
import {
  CREATES,
  findKeyword,
  found,
  MERGES,
  miscounted,
  READS,
  replyCounts,
  replyFacts,
  UPDATES,
} from "../handlers.ts";
import { COUNT_MIN, COUNTER_BYTES, CountMinSketch, MAX_COUNT, type Source } from "./sketch.ts";

const failure = (text: string): CommandError => new CommandError(`CMS: ${text}`);
const MISSING = failure("key does not exist");
const NOT_A_NUMBER = failure("Cannot parse number");

function create(call: ModuleCall, args: Arguments, parseSize: () => [width: number, depth: number]): void {
  const key = args.next();
  if (call.db.has(key)) throw failure("key already exists");
  const [width, depth] = parseSize();
  if (depth < 1 || width * depth > INT64_MAX) throw failure("invalid init arguments");
  call.create(key, COUNT_MIN, (memory) => {
    const noRoom = failure("Insufficient memory to create the key");
    return new CountMinSketch(width, depth, allocate(memory, width * depth * COUNTER_BYTES, noRoom), 0);
  });
  call.reply.ok();
}

function parseShare(args: Arguments, error: CommandError): number {
  const share = args.double(error);
  if (share <= 0 || share >= 1) throw error;
  return share;
}

/** Each row halves the chance of a large error. RedisBloom works that out in single precision. */
function depthFor(probability: number): number {
  const { fround, log10 } = Math;
  return Math.ceil(fround(fround(log10(fround(probability))) / fround(log10(0.5))));
}

function existing(call: ModuleCall, key: Slice): CountMinSketch {
  return found(call.read(key, COUNT_MIN), MISSING);
}

/** It looks at no key until their number is sound, since ACLs cannot tell which they are until then. */
function merge(call: ModuleCall, args: Arguments): void {
  const destination = args.next();
  const count = args.integer(failure("invalid numkeys"));
  if (count <= 0) throw failure("Number of keys must be positive");
  const isWeighted = args.remaining !== count && findKeyword(args, "WEIGHTS") >= 0;
  if (!isWeighted && args.remaining !== count) throw failure("wrong number of keys");
  if (isWeighted && (args.remaining !== 2 * count + 1 || !args.at(args.position + count).is("WEIGHTS"))) {
    throw failure("wrong number of keys/weights");
  }
  const target = found(call.edit(destination, COUNT_MIN), MISSING);
  const sources = args.take(count).map((key, i): Source => {
    const weight = isWeighted ? toInt64(args.at(args.position + 1 + i), failure("invalid weight value")) : 1;
    const sketch = existing(call, key);
    if (sketch.width !== target.width || sketch.depth !== target.depth) throw failure("width/depth is not equal");
    return { sketch, weight };
  });
  if (!target.merge(sources)) throw failure("MERGE overflow");
  call.reply.ok();
}

export const COUNT_MIN_COMMANDS = [
  defineCommand({
    name: "CMS.INITBYDIM",
    summary: "Creates a count-min sketch of a width and depth.",
    syntax: "key width:int depth:int",
    arity: 4,
    ...CREATES,
    run: (call, args) =>
      create(call, args, () => [
        args.integerIn(1, Infinity, failure("invalid width")),
        args.integerIn(1, Infinity, failure("invalid depth")),
      ]),
  }),
  defineCommand({
    name: "CMS.INITBYPROB",
    summary: "Creates a count-min sketch that exceeds an error only with a probability.",
    syntax: "key error:float probability:float",
    arity: 4,
    ...CREATES,
    run: (call, args) =>
      create(call, args, () => [
        Math.ceil(2 / parseShare(args, failure("invalid overestimation value"))),
        depthFor(parseShare(args, failure("invalid prob value"))),
      ]),
  }),
  defineCommand({
    name: "CMS.INCRBY",
    summary: "Raises the counts of items in a count-min sketch.",
    syntax: "key (item increment:int)...",
    arity: -4,
    ...UPDATES,
    run(call, args) {
      const { reply } = call;
      if (args.count % 2 === 1) throw miscounted(args);
      const sketch = found(call.edit(args.next(), COUNT_MIN), MISSING);
      for (let i = args.position + 1; i < args.count; i += 2) {
        if (toInt64(args.at(i), NOT_A_NUMBER) < 0) throw failure("Number cannot be negative");
      }
      reply.array(args.remaining / 2);
      while (args.hasNext) {
        const count = sketch.increase(args.next(), args.int64());
        if (count === MAX_COUNT) reply.error("CMS: INCRBY overflow");
        else reply.integer(count);
      }
    },
  }),
  defineCommand({
    name: "CMS.QUERY",
    summary: "Estimates the counts of items in a count-min sketch, never too low.",
    syntax: "key item...",
    arity: -3,
    ...READS,
    run: (call, args) => replyCounts(call.reply, args, existing(call, args.next())),
  }),
  defineCommand({
    name: "CMS.MERGE",
    summary: "Makes a count-min sketch the weighted sum of others of its size.",
    syntax: "destination:key numkeys:int source:key... [WEIGHTS weight:int...]",
    arity: -4,
    ...MERGES,
    run: merge,
  }),
  defineCommand({
    name: "CMS.INFO",
    summary: "Describes a count-min sketch.",
    syntax: "key",
    arity: 2,
    ...READS,
    run(call, args) {
      const { width, depth, total } = existing(call, args.next());
      replyFacts(call.reply, [
        ["width", width],
        ["depth", depth],
        ["count", total],
      ]);
    },
  }),
];
