/** Creating a cuckoo filter and adding to it, so that a replay depends on neither settings nor free memory. */
import { type Arguments, CommandError, type ModuleCall, type Slice, type Word } from "../../../module-api/index.ts";
import {
  BAD_CAPACITY,
  FILTER_NOT_FOUND,
  found,
  more,
  NO_ROOM_FOR_FILTER,
  nextOption,
  UNKNOWN_ARGUMENT,
} from "../handlers.ts";
import { CUCKOO_MAX_EXPANSIONS } from "../settings.ts";
import { CuckooFilter, DEFAULTS, MAX_TABLES, type Shape } from "./filter.ts";
import { CUCKOO } from "./format.ts";

export const CAPACITY_TOO_LOW = new CommandError("Capacity must be at least (BucketSize * 2)");
const TOO_MANY_TABLES = new CommandError("Maximum expansions reached");
const DEFAULT_CAPACITY = 1024;

/** RedisBloom checks its limit only as a command starts. Each table slows every item, so there is one within, too. */
const TABLES_WITHIN_COMMAND = 1024;

function roundUpToPowerOfTwo(value: number): number {
  let power = Math.min(value, 1);
  while (power < value) power *= 2;
  return power;
}

export function createFilter(
  call: ModuleCall,
  key: Slice,
  capacity: number,
  { bucketSize, maxMoves, expansion }: Omit<Shape, "bucketCount">,
): CuckooFilter {
  const bucketCount = roundUpToPowerOfTwo(Math.floor(capacity / bucketSize));
  const shape = { bucketCount, bucketSize, maxMoves, expansion: roundUpToPowerOfTwo(expansion) };
  return call.create(key, CUCKOO, (memory) => {
    const filter = new CuckooFilter(memory, shape);
    if (!filter.grow()) throw NO_ROOM_FOR_FILTER;
    return filter;
  });
}

/** How many tables this command may leave the filter with. Throws if it may not add at all. */
function tableLimit(call: ModuleCall, filter: CuckooFilter | undefined): number {
  if (call.isReplay) return MAX_TABLES;
  const limit = call.host.setting(CUCKOO_MAX_EXPANSIONS);
  if ((filter?.tables.length ?? 1) >= limit) throw TOO_MANY_TABLES;
  return Math.min(Math.max(limit, TABLES_WITHIN_COMMAND), MAX_TABLES);
}

export function addOne(call: ModuleCall, args: Arguments, onlyIfNew: boolean): void {
  const key = args.next();
  const item = args.next();
  const existing = call.edit(key, CUCKOO);
  const maxTables = tableLimit(call, existing);
  const filter = existing ?? createFilter(call, key, DEFAULT_CAPACITY, DEFAULTS);
  const insertion = onlyIfNew && filter.has(item) ? "present" : filter.insert(item, maxTables);
  if (insertion === "inserted") return call.reply.boolean(true);
  call.unchanged(key);
  if (insertion === "present") call.reply.boolean(false);
  else call.reply.error(insertion === "full" ? "Filter is full" : "ERR Insufficient memory");
}

/** Reads up to the first item. */
function parseInsertOptions(args: Arguments): { capacity: number; mayCreate: boolean } {
  const options = { capacity: DEFAULT_CAPACITY, mayCreate: true };
  for (let option = nextOption(args); option[0] !== "I"; option = nextOption(more(args))) {
    if (option[0] === "C") options.capacity = more(args).integer(BAD_CAPACITY);
    else if (option[0] === "N") options.mayCreate = false;
    else throw UNKNOWN_ARGUMENT;
    if (options.capacity < 2 * DEFAULTS.bucketSize) throw CAPACITY_TOO_LOW;
  }
  more(args);
  return options;
}

export function addMany(call: ModuleCall, args: Arguments, onlyIfNew: boolean): void {
  const { reply } = call;
  const key = args.next();
  const { capacity, mayCreate } = parseInsertOptions(args);
  const existing = call.edit(key, CUCKOO);
  if (!mayCreate) found(existing, FILTER_NOT_FOUND);
  const maxTables = tableLimit(call, existing);
  const filter = existing ?? createFilter(call, key, capacity, DEFAULTS);
  const inserted: Word[] = [];
  reply.array(args.remaining);
  while (args.hasNext) {
    const item = args.next();
    const insertion = onlyIfNew && filter.has(item) ? "present" : filter.insert(item, maxTables);
    if (insertion === "inserted") inserted.push(item);
    if (reply.protocol === 3 && !onlyIfNew) reply.boolean(insertion === "inserted");
    else if (insertion === "present") reply.integer(0);
    else reply.integer(insertion === "inserted" ? 1 : -1);
  }
  if (inserted.length === 0) call.unchanged(key);
  else call.propagate(["CF.INSERT", key, ...(existing ? [] : ["CAPACITY", capacity]), "ITEMS", ...inserted]);
}
