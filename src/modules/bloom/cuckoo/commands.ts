import {
  type Arguments,
  CommandError,
  defineCommand,
  type ModuleCall,
  type Slice,
  toInteger,
} from "../../../module-api/index.ts";
import { bytesAt, HEADER_CURSOR, replyChunk, replyChunkAt } from "../chunks.ts";
import {
  BAD_CAPACITY,
  CREATES,
  FILTER_EXISTS,
  FILTER_NOT_FOUND,
  findKeyword,
  found,
  miscounted,
  READS_FAST,
  REMOVES,
  readIfOfType,
  replyFacts,
  replyMemberships,
  UPDATES,
} from "../handlers.ts";
import { addMany, addOne, CAPACITY_TOO_LOW, createFilter } from "./adding.ts";
import { type CuckooFilter, DEFAULTS, MAX_BUCKET_SIZE, MAX_EXPANSION, MAX_MOVES } from "./filter.ts";
import { CUCKOO, decodeHeader, encodeHeader, HEADER_BYTES } from "./format.ts";

const NOT_FOUND = new CommandError("Not found");
const INVALID_POSITION = new CommandError("Invalid position");
const INSERT_SYNTAX = "key [CAPACITY capacity:int] [NOCREATE] ITEMS item...";

function parseOption(args: Arguments, keyword: string, min: number, max: number): number | undefined {
  const at = findKeyword(args, keyword);
  if (at < 0) return undefined;
  const unreadable = new CommandError(`Couldn't parse ${keyword}`);
  if (at === args.count - 1) throw unreadable;
  const value = toInteger(args.at(at + 1), unreadable);
  if (value >= min && value <= max) return value;
  throw new CommandError(`${keyword}: value must be an integer between ${min} and ${max}, inclusive.`);
}

/** Takes a key of another type for a missing one. */
function editExisting(call: ModuleCall, key: Slice, missing: CommandError): CuckooFilter {
  return found(readIfOfType(call, key, CUCKOO) && call.edit(key, CUCKOO), missing);
}

export const CUCKOO_COMMANDS = [
  defineCommand({
    name: "CF.RESERVE",
    summary: "Creates an empty cuckoo filter.",
    syntax: "key capacity:int [BUCKETSIZE size:int] [MAXITERATIONS iterations:int] [EXPANSION expansion:int]",
    arity: -3,
    ...CREATES,
    run(call, args) {
      if (args.count % 2 === 0) throw miscounted(args);
      const key = args.next();
      const capacity = args.integer(BAD_CAPACITY);
      const maxMoves = parseOption(args, "MAXITERATIONS", 1, MAX_MOVES) ?? DEFAULTS.maxMoves;
      const bucketSize = parseOption(args, "BUCKETSIZE", 1, MAX_BUCKET_SIZE) ?? DEFAULTS.bucketSize;
      const expansion = parseOption(args, "EXPANSION", 0, MAX_EXPANSION) ?? DEFAULTS.expansion;
      if (capacity < 2 * bucketSize) throw CAPACITY_TOO_LOW;
      if (call.read(key, CUCKOO) !== undefined) throw FILTER_EXISTS;
      createFilter(call, key, capacity, { bucketSize, maxMoves, expansion });
      call.reply.ok();
    },
  }),
  defineCommand({
    name: "CF.ADD",
    summary: "Adds an item to a cuckoo filter, even if it is there already.",
    syntax: "key item",
    arity: 3,
    ...UPDATES,
    run: (call, args) => addOne(call, args, false),
  }),
  defineCommand({
    name: "CF.ADDNX",
    summary: "Adds an item to a cuckoo filter, unless it seems to be there.",
    syntax: "key item",
    arity: 3,
    ...UPDATES,
    run: (call, args) => addOne(call, args, true),
  }),
  defineCommand({
    name: "CF.INSERT",
    summary: "Adds items to a cuckoo filter, even those that are there already.",
    syntax: INSERT_SYNTAX,
    arity: -4,
    ...UPDATES,
    run: (call, args) => addMany(call, args, false),
  }),
  defineCommand({
    name: "CF.INSERTNX",
    summary: "Adds to a cuckoo filter those items that do not seem to be there.",
    syntax: INSERT_SYNTAX,
    arity: -4,
    ...UPDATES,
    run: (call, args) => addMany(call, args, true),
  }),
  defineCommand({
    name: "CF.EXISTS",
    summary: "Says whether a cuckoo filter may have an item.",
    syntax: "key item",
    arity: 3,
    ...READS_FAST,
    run: (call, args) => call.reply.boolean(readIfOfType(call, args.at(1), CUCKOO)?.has(args.at(2)) ?? false),
  }),
  defineCommand({
    name: "CF.MEXISTS",
    summary: "Says which items a cuckoo filter may have.",
    syntax: "key item...",
    arity: -3,
    ...READS_FAST,
    run: (call, args) => replyMemberships(call.reply, args, readIfOfType(call, args.next(), CUCKOO)),
  }),
  defineCommand({
    name: "CF.COUNT",
    summary: "Estimates how often a cuckoo filter has an item, never too low.",
    syntax: "key item",
    arity: 3,
    ...READS_FAST,
    run: (call, args) => call.reply.integer(readIfOfType(call, args.at(1), CUCKOO)?.countOf(args.at(2)) ?? 0),
  }),
  defineCommand({
    name: "CF.DEL",
    summary: "Removes one occurrence of an item from a cuckoo filter.",
    syntax: "key item",
    arity: 3,
    ...REMOVES,
    run(call, args) {
      const key = args.next();
      const isDeleted = editExisting(call, key, NOT_FOUND).delete(args.next());
      if (!isDeleted) call.unchanged(key);
      call.reply.boolean(isDeleted);
    },
  }),
  defineCommand({
    name: "CF.COMPACT",
    summary: "Moves a cuckoo filter's items into its older sub-filters, and frees those that it empties.",
    syntax: "key",
    arity: 2,
    ...UPDATES,
    flags: ["write"],
    run(call, args) {
      editExisting(call, args.next(), new CommandError("Cuckoo filter was not found")).compact(true);
      call.reply.ok();
    },
  }),
  defineCommand({
    name: "CF.INFO",
    summary: "Describes a cuckoo filter.",
    syntax: "key",
    arity: 2,
    ...READS_FAST,
    run(call, args) {
      const { blocks, shape, count, deletions } = found(call.read(args.next(), CUCKOO), FILTER_NOT_FOUND);
      replyFacts(call.reply, [
        // The slots, and RedisBloom's allowance for the rest.
        ["Size", blocks.reduce((sum, block) => sum + 16 + block.length, 40)],
        ["Number of buckets", shape.bucketCount],
        ["Number of filters", blocks.length],
        ["Number of items inserted", count],
        ["Number of items deleted", deletions],
        ["Bucket size", shape.bucketSize],
        ["Expansion rate", shape.expansion],
        ["Max iterations", shape.maxMoves],
      ]);
    },
  }),
  defineCommand({
    name: "CF.SCANDUMP",
    summary: "Reads the next chunk of a cuckoo filter, for CF.LOADCHUNK.",
    syntax: "key iterator:int",
    arity: 3,
    ...READS_FAST,
    run(call, args) {
      const key = args.next();
      const cursor = args.nonNegative(INVALID_POSITION);
      const filter = found(call.read(key, CUCKOO), FILTER_NOT_FOUND);
      if (filter.count === 0) replyChunk(call.reply, 0, undefined);
      else if (cursor === 0) replyChunk(call.reply, HEADER_CURSOR, encodeHeader(filter));
      else replyChunkAt(call.reply, filter.blocks, cursor);
    },
  }),
  defineCommand({
    name: "CF.LOADCHUNK",
    summary: "Restores a chunk of a cuckoo filter from CF.SCANDUMP.",
    syntax: "key iterator:int data",
    arity: 4,
    ...UPDATES,
    run(call, args) {
      const key = args.next();
      const cursor = args.integer(INVALID_POSITION);
      const chunk = args.next();
      if (cursor === 0) throw INVALID_POSITION;
      const filter = call.read(key, CUCKOO);
      if (cursor === HEADER_CURSOR) {
        if (filter !== undefined) throw FILTER_EXISTS;
        if (chunk.length !== HEADER_BYTES) throw new CommandError("Invalid header");
        const failure = new CommandError("Couldn't create filter!");
        call.create(key, CUCKOO, (memory) => found(decodeHeader(chunk, memory), failure));
        return call.reply.ok();
      }
      const target = bytesAt(found(filter, FILTER_NOT_FOUND).blocks, cursor - chunk.length);
      if (target === undefined || chunk.length === 0 || chunk.length > target.length) {
        throw new CommandError("Couldn't load chunk!");
      }
      call.edit(key, CUCKOO);
      chunk.copyTo(target.region, target.start);
      call.reply.ok();
    },
  }),
];
