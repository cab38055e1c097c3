import {
  type Arguments,
  CommandError,
  defineCommand,
  type ModuleCall,
  parseInt64,
  type Reply,
  type Slice,
} from "../../../module-api/index.ts";
import { allocate } from "../blocks.ts";
import { CREATES, found, miscounted, READS, replyCounts, replyFacts, replyMemberships, UPDATES } from "../handlers.ts";
import { TOP_K } from "./format.ts";
import { Leaders, PLACE_BYTES } from "./leaders.ts";
import { CELL_BYTES, MAX_K, type Shape, TopK } from "./sketch.ts";

const DEFAULT_SHAPE: Shape = { width: 8, depth: 7, decay: 0.9 };
const MAX_INCREMENT = 100_000;
const MISSING = new CommandError("TopK: key does not exist");
const NO_ROOM = new CommandError("ERR Insufficient memory to create topk data structure");
const BAD_DECAY = new CommandError("TopK: invalid decay value. must be '<= 1' & '> 0'");
const BAD_INCREMENT = new CommandError(
  `TopK: increment must be an integer greater or equal to 0${" ".repeat(28)}and smaller or equal to 100,000`,
);

function parseSize(args: Arguments, name: string): number {
  return args.integerIn(1, 2 ** 32 - 1, new CommandError(`TopK: invalid ${name}`));
}

function parseShape(args: Arguments): Shape {
  const shape = { width: parseSize(args, "width"), depth: parseSize(args, "depth"), decay: args.double(BAD_DECAY) };
  if (shape.decay <= 0 || shape.decay > 1) throw BAD_DECAY;
  return shape;
}

function existing(call: ModuleCall, key: Slice): TopK {
  return found(call.read(key, TOP_K), MISSING);
}

/** How many of the remaining pairs come before the first with a bad increment. */
function countSoundPairs(args: Arguments): number {
  let count = 0;
  for (let i = args.position + 1; i < args.count; i += 2, count++) {
    const increment = parseInt64(args.at(i));
    if (increment === undefined || increment < 0 || increment > MAX_INCREMENT) break;
  }
  return count;
}

function replyExpelled(reply: Reply, item: string | undefined): void {
  if (item === undefined) reply.null();
  else reply.bulkText(item);
}

export const TOP_K_COMMANDS = [
  defineCommand({
    name: "TOPK.RESERVE",
    summary: "Creates a sketch of the most frequent items.",
    syntax: "key topk:int [width:int depth:int decay:float]",
    arity: -3,
    ...CREATES,
    run(call, args) {
      if (args.count !== 3 && args.count !== 6) throw miscounted(args);
      const key = args.next();
      if (call.db.has(key)) throw new CommandError("TopK: key already exists");
      const k = parseSize(args, "k");
      const shape = args.hasNext ? parseShape(args) : DEFAULT_SHAPE;
      if (k > MAX_K) throw NO_ROOM;
      call.create(key, TOP_K, (memory) => {
        const cells = allocate(memory, shape.width * shape.depth * CELL_BYTES, NO_ROOM);
        return new TopK(shape, cells, new Leaders(allocate(memory, k * PLACE_BYTES, NO_ROOM)), 0);
      });
      call.reply.ok();
    },
  }),
  defineCommand({
    name: "TOPK.ADD",
    summary: "Counts items in a Top-K, and names those that they expel from its list.",
    syntax: "key item...",
    arity: -3,
    ...UPDATES,
    run(call, args) {
      const sketch = found(call.edit(args.next(), TOP_K), MISSING);
      call.reply.array(args.remaining);
      while (args.hasNext) replyExpelled(call.reply, sketch.increase(args.next(), 1));
    },
  }),
  defineCommand({
    name: "TOPK.INCRBY",
    summary: "Raises the counts of items in a Top-K, and names those that they expel from its list.",
    syntax: "key (item increment:int)...",
    arity: -4,
    ...UPDATES,
    run(call, args) {
      if (args.count % 2 === 1) throw miscounted(args);
      const sketch = found(call.edit(args.next(), TOP_K), MISSING);
      const count = countSoundPairs(args);
      // RedisBloom applies the pairs before a bad one, and logs them all.
      if (2 * count < args.remaining && !call.isReplay) throw BAD_INCREMENT;
      call.reply.array(count);
      for (let i = 0; i < count; i++) replyExpelled(call.reply, sketch.increase(args.next(), args.integer()));
    },
  }),
  defineCommand({
    name: "TOPK.QUERY",
    summary: "Says which items are on a Top-K's list.",
    syntax: "key item...",
    arity: -3,
    ...READS,
    run: (call, args) => replyMemberships(call.reply, args, existing(call, args.next())),
  }),
  defineCommand({
    name: "TOPK.COUNT",
    summary: "Estimates the counts of items in a Top-K, usually too low.",
    syntax: "key item...",
    arity: -3,
    ...READS,
    run: (call, args) => replyCounts(call.reply, args, existing(call, args.next())),
  }),
  defineCommand({
    name: "TOPK.LIST",
    summary: "Lists a Top-K's items, the most frequent first.",
    syntax: "key [WITHCOUNT]",
    arity: -2,
    ...READS,
    run(call, args) {
      const { reply } = call;
      if (args.count > 3) throw miscounted(args);
      const key = args.next();
      const withCounts = args.hasNext;
      if (withCounts && !"WITHCOUNT".startsWith(args.text().toUpperCase())) {
        throw new CommandError("WITHCOUNT keyword expected");
      }
      const ranking = existing(call, key).leaders.ranking();
      reply.array(ranking.length * (withCounts ? 2 : 1));
      for (const { item, count } of ranking) {
        reply.bulkText(item);
        if (withCounts) reply.integer(count);
      }
    },
  }),
  defineCommand({
    name: "TOPK.INFO",
    summary: "Describes a Top-K.",
    syntax: "key",
    arity: 2,
    ...READS,
    run(call, args) {
      const { leaders, shape } = existing(call, args.next());
      replyFacts(call.reply, [
        ["k", leaders.size],
        ["width", shape.width],
        ["depth", shape.depth],
        ["decay", { double: shape.decay }],
      ]);
    },
  }),
];
