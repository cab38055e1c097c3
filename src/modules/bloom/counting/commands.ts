import { type Arguments, defineCommand, type ModuleCall, type Slice } from "../../../module-api/index.ts";
import {
  CREATES,
  FILTER_EXISTS,
  FILTER_NOT_FOUND,
  found,
  parseRateAndCapacity,
  READS_FAST,
  REMOVES,
  replyFacts,
  replyMemberships,
  UPDATES,
} from "../handlers.ts";
import { COUNTING_INITIAL_SIZE, ERROR_RATE } from "../settings.ts";
import { COUNTING, CountingFilter } from "./filter.ts";

/** The log gets the settings that the filter is made with, and then the items. */
function createForItems(call: ModuleCall, key: Slice, args: Arguments): CountingFilter {
  const errorRate = call.host.setting(ERROR_RATE);
  const capacity = call.host.setting(COUNTING_INITIAL_SIZE);
  const filter = call.create(key, COUNTING, (memory) => CountingFilter.create(memory, capacity, errorRate));
  call.propagate(["CBF.RESERVE", key, String(errorRate), capacity]);
  call.propagate(["CBF.MADD", key, ...Array.from({ length: args.remaining }, (_, i) => args.at(args.position + i))]);
  return filter;
}

function add(call: ModuleCall, args: Arguments, repliesWithArray: boolean): void {
  const { reply } = call;
  const key = args.next();
  const filter = call.edit(key, COUNTING) ?? createForItems(call, key, args);
  let isChanged = false;
  if (repliesWithArray) reply.array(args.remaining);
  while (args.hasNext) {
    const addition = filter.add(args.next());
    isChanged ||= addition !== "full";
    if (addition === "full") reply.error("ERR counting filter is full");
    else reply.boolean(addition === "added");
  }
  if (!isChanged) call.unchanged(key);
}

export const COUNTING_COMMANDS = [
  defineCommand({
    name: "CBF.RESERVE",
    summary: "Creates an empty counting Bloom filter.",
    syntax: "key error-rate:float capacity:int",
    arity: 4,
    ...CREATES,
    run(call, args) {
      const key = args.next();
      const { errorRate, capacity } = parseRateAndCapacity(args);
      if (call.read(key, COUNTING) !== undefined) throw FILTER_EXISTS;
      call.create(key, COUNTING, (memory) => CountingFilter.create(memory, capacity, errorRate));
      call.reply.ok();
    },
  }),
  defineCommand({
    name: "CBF.ADD",
    summary: "Adds one occurrence of an item to a counting Bloom filter, and says whether it is the first.",
    syntax: "key item",
    arity: 3,
    ...UPDATES,
    run: (call, args) => add(call, args, false),
  }),
  defineCommand({
    name: "CBF.MADD",
    summary: "Adds one occurrence of each item to a counting Bloom filter, and says which are the first.",
    syntax: "key item...",
    arity: -3,
    ...UPDATES,
    run: (call, args) => add(call, args, true),
  }),
  defineCommand({
    name: "CBF.EXISTS",
    summary: "Says whether a counting Bloom filter may have an item.",
    syntax: "key item",
    arity: 3,
    ...READS_FAST,
    run: (call, args) => call.reply.boolean(call.read(args.at(1), COUNTING)?.has(args.at(2)) ?? false),
  }),
  defineCommand({
    name: "CBF.MEXISTS",
    summary: "Says which items a counting Bloom filter may have.",
    syntax: "key item...",
    arity: -3,
    ...READS_FAST,
    run: (call, args) => replyMemberships(call.reply, args, call.read(args.next(), COUNTING)),
  }),
  defineCommand({
    name: "CBF.COUNT",
    summary: "Estimates how often a counting Bloom filter has an item, up to 255.",
    syntax: "key item",
    arity: 3,
    ...READS_FAST,
    run: (call, args) => call.reply.integer(call.read(args.at(1), COUNTING)?.countOf(args.at(2)) ?? 0),
  }),
  defineCommand({
    name: "CBF.DEL",
    summary: "Removes one occurrence of an item from a counting Bloom filter.",
    syntax: "key item",
    arity: 3,
    ...REMOVES,
    run(call, args) {
      const key = args.next();
      const filter = call.edit(key, COUNTING);
      const isDeleted = filter?.delete(args.next()) ?? false;
      if (filter !== undefined && !isDeleted) call.unchanged(key);
      call.reply.boolean(isDeleted);
    },
  }),
  defineCommand({
    name: "CBF.INFO",
    summary: "Describes a counting Bloom filter.",
    syntax: "key",
    arity: 2,
    ...READS_FAST,
    run(call, args) {
      const { shape, counters, count, saturated } = found(call.read(args.next(), COUNTING), FILTER_NOT_FOUND);
      replyFacts(call.reply, [
        ["Capacity", shape.capacity],
        ["Error rate", { double: shape.errorRate }],
        ["Size", counters.length],
        ["Number of hashes", shape.hashCount],
        ["Number of items", count],
        ["Number of saturated counters", saturated],
      ]);
    },
  }),
];
