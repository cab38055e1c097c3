/** What the commands of all six types share. */
import {
  type Arguments,
  CommandError,
  type DataType,
  type Int64,
  type ModuleCall,
  type ModuleCommand,
  type Reply,
  type Slice,
  WRONG_TYPE,
  wrongArity,
} from "../../module-api/index.ts";

type Traits = Required<Pick<ModuleCommand, "flags" | "keys">>;

export const READS: Traits = { flags: ["readonly"], keys: [{ index: 1, flags: ["ro", "access"] }] };
export const READS_FAST: Traits = { ...READS, flags: ["readonly", "fast"] };
export const CREATES: Traits = { flags: ["write", "denyoom"], keys: [{ index: 1, flags: ["rw", "insert"] }] };
export const UPDATES: Traits = { ...CREATES, keys: [{ index: 1, flags: ["rw", "access", "update"] }] };
export const REMOVES: Traits = { flags: ["write", "fast"], keys: [{ index: 1, flags: ["rw", "access", "delete"] }] };
export const MERGES: Traits = {
  ...CREATES,
  keys: [
    { index: 1, flags: ["rw", "update"] },
    { index: 2, counted: true, flags: ["ro", "access"] },
  ],
};

export const FILTER_NOT_FOUND = new CommandError("ERR not found");
export const FILTER_EXISTS = new CommandError("ERR item exists");
export const NO_ROOM_FOR_FILTER = new CommandError("ERR Insufficient memory to create filter");
export const UNKNOWN_ARGUMENT = new CommandError("Unknown argument received");
export const BAD_CAPACITY = new CommandError("Bad capacity");
const UNREADABLE_RATE = new CommandError("ERR bad error rate");
const RATE_OUT_OF_RANGE = new CommandError("ERR (0 < error rate range < 1) ");
const UNREADABLE_CAPACITY = new CommandError("ERR bad capacity");
const CAPACITY_TOO_LOW = new CommandError("ERR (capacity should be larger than 0)");

export function found<Value>(value: Value | undefined, missing: CommandError): Value {
  if (value === undefined) throw missing;
  return value;
}

/** RedisBloom's tests of membership take a key of another type for an empty filter. */
export function readIfOfType<Value>(call: ModuleCall, key: Slice, type: DataType<Value>): Value | undefined {
  try {
    return call.read(key, type);
  } catch (error) {
    if (error === WRONG_TYPE) return undefined;
    throw error;
  }
}

/** For a count of words that `arity` cannot rule out. */
export function miscounted(args: Arguments): CommandError {
  return wrongArity(args.at(0).toString().toLowerCase());
}

/** The index of the first such keyword among the arguments still to be read, or -1. */
export function findKeyword(args: Arguments, keyword: string): number {
  for (let i = args.position; i < args.count; i++) if (args.at(i).is(keyword)) return i;
  return -1;
}

/** The next argument in upper case, for BF.INSERT and CF.INSERT, which know an option by its first letters. */
export function nextOption(args: Arguments): string {
  const word = args.next();
  return word.part(0, Math.min(word.length, 3)).toString().toUpperCase();
}

/** Throws unless an argument follows. */
export function more(args: Arguments): Arguments {
  if (!args.hasNext) throw miscounted(args);
  return args;
}

export function parseRateAndCapacity(args: Arguments): { errorRate: number; capacity: number } {
  const errorRate = args.double(UNREADABLE_RATE);
  if (errorRate <= 0 || errorRate >= 1) throw RATE_OUT_OF_RANGE;
  const capacity = args.integer(UNREADABLE_CAPACITY);
  if (capacity <= 0) throw CAPACITY_TOO_LOW;
  return { errorRate, capacity };
}

export type Fact = readonly [name: string, value: Int64 | null | { double: number }];

export function replyFactValue(reply: Reply, value: Fact[1]): void {
  if (value === null) reply.null();
  else if (typeof value === "object") reply.double(value.double);
  else reply.integer(value);
}

export function replyFacts(reply: Reply, facts: readonly Fact[]): void {
  reply.map(facts.length);
  for (const [name, value] of facts) {
    reply.status(name);
    replyFactValue(reply, value);
  }
}

/** Replies, for each remaining argument, whether the value has it. */
export function replyMemberships(reply: Reply, args: Arguments, value?: { has(item: Slice): boolean }): void {
  reply.array(args.remaining);
  while (args.hasNext) {
    const item = args.next();
    reply.boolean(value?.has(item) ?? false);
  }
}

export function replyCounts(reply: Reply, args: Arguments, value: { countOf(item: Slice): number }): void {
  reply.array(args.remaining);
  while (args.hasNext) reply.integer(value.countOf(args.next()));
}
