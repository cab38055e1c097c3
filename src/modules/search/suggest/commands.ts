import {
  type Arguments,
  CommandError,
  defineCommand,
  defineType,
  type KeySpec,
  type Slice,
  toDouble,
} from "../../../module-api/index.ts";
import { type Completion, complete } from "./completion.ts";
import { Spelling } from "./entries.ts";
import { loadEntries, saveEntries } from "./format.ts";
import { NO_PAYLOAD, WordTree } from "./word-tree.ts";

const GROUP = "Suggestions";
const DEFAULT_COUNT = 5;
/** RediSearch's limit. */
const MAX_PREFIX_BYTES = 199;
/** TRIM drops what scores this many times less than the best. */
const TRIM_FACTOR = 10;
const INVALID_SCORE = new CommandError("ERR invalid score");

const READ_KEY: KeySpec[] = [{ index: 1, flags: ["ro", "access"] }];

export const suggestionsType = defineType<WordTree>({
  name: "trietype0",
  version: 1,
  save: (tree, out) => saveEntries(tree, out, true),
  load(input, memory) {
    const tree = new WordTree(memory);
    loadEntries(input, input.version > 0, (spelling, score, payload) => tree.put(spelling, score, payload));
    return tree;
  },
  sizeOf: (tree) => tree.objectBytes,
});

const sugadd = defineCommand({
  name: "FT.SUGADD",
  summary: "Adds a text to a dictionary of completions, or changes its score.",
  syntax: "key string score [INCR] [PAYLOAD payload]",
  group: GROUP,
  since: "1.0.0",
  arity: -4,
  flags: ["write", "denyoom"],
  keys: [{ index: 1, flags: ["rw", "update"] }],
  run(call, args) {
    const [key, text, scoreText] = args.take(3);
    let isIncrement = false;
    let payload = NO_PAYLOAD;
    while (args.hasNext) {
      if (args.accept("INCR")) isIncrement = true;
      else if (!args.accept("PAYLOAD")) throw new CommandError(`Unknown argument \`${args.text()}\``);
      else if (args.hasNext) payload = args.next();
      else throw new CommandError("Invalid payload: Expected an argument, but none provided");
    }
    const existing = call.read(key, suggestionsType);
    const given = Math.fround(toDouble(scoreText, INVALID_SCORE));
    const spelling = Spelling.ofEntry(text);
    // RediSearch passes over these too, and programs that load whole tables count on it.
    if (spelling === undefined || given === 0) return call.reply.integer(existing?.size ?? 0);
    const score = given + ((isIncrement && existing?.find(spelling)?.score) || 0);
    if (Number.isNaN(score)) throw INVALID_SCORE;
    const tree =
      call.edit(key, suggestionsType)?.put(spelling, score, payload) ??
      call.create(key, suggestionsType, (memory) => new WordTree(memory).put(spelling, score, payload));
    call.reply.integer(tree.size);
  },
});

const sugdel = defineCommand({
  name: "FT.SUGDEL",
  summary: "Removes a text from a dictionary of completions.",
  syntax: "key string",
  group: GROUP,
  since: "1.0.0",
  arity: 3,
  flags: ["write"],
  keys: [{ index: 1, flags: ["rw", "delete"] }],
  run(call, args) {
    const [key, text] = args.take();
    const tree = call.edit(key, suggestionsType);
    const spelling = Spelling.ofEntry(text);
    const wasThere = spelling !== undefined && tree?.delete(spelling) === true;
    if (!wasThere) call.unchanged(key);
    call.reply.integer(Number(wasThere));
  },
});

const suglen = defineCommand({
  name: "FT.SUGLEN",
  summary: "Counts the texts in a dictionary of completions.",
  syntax: "key",
  group: GROUP,
  since: "1.0.0",
  arity: 2,
  flags: ["readonly"],
  keys: READ_KEY,
  run: (call, args) => call.reply.integer(call.read(args.next(), suggestionsType)?.size ?? 0),
});

const sugget = defineCommand({
  name: "FT.SUGGET",
  summary: "Replies with the best completions of a prefix.",
  syntax: "key prefix [FUZZY] [WITHSCORES] [WITHPAYLOADS] [TRIM] [MAX count]",
  group: GROUP,
  since: "1.0.0",
  arity: -3,
  flags: ["readonly"],
  keys: READ_KEY,
  run(call, args) {
    const { reply } = call;
    const key = args.next();
    const prefix = parsePrefix(args.next());
    const { flags, count } = parseOptions(args);
    const tree = call.read(key, suggestionsType);
    if (tree === undefined) return reply.null();
    const found = complete(tree, prefix, count, flags.has("FUZZY"));
    const completions = flags.has("TRIM") ? trimmed(found) : found;
    reply.array(completions.length * (1 + Number(flags.has("WITHSCORES")) + Number(flags.has("WITHPAYLOADS"))));
    for (const { entry, score } of completions) {
      reply.bulkText(entry.text);
      if (flags.has("WITHSCORES")) reply.double(score);
      if (!flags.has("WITHPAYLOADS")) continue;
      const payload = tree.payloadOf(entry);
      if (payload.length > 0) reply.bulk(payload);
      else reply.null();
    }
  },
});

function parsePrefix(prefix: Slice): Spelling {
  if (prefix.length > MAX_PREFIX_BYTES) throw new CommandError("Invalid query length");
  return new Spelling(prefix.toString());
}

const FLAGS = ["FUZZY", "WITHSCORES", "WITHPAYLOADS", "TRIM", "OPTIMIZE"] as const;
const BAD_MAX = new CommandError("MAX: Could not convert argument to expected type");

function parseOptions(args: Arguments): { flags: Set<(typeof FLAGS)[number]>; count: number } {
  const flags = new Set<(typeof FLAGS)[number]>();
  let count = DEFAULT_COUNT;
  while (args.hasNext) {
    const flag = args.acceptOneOf(FLAGS);
    if (flag !== undefined) flags.add(flag);
    else if (!args.accept("MAX")) throw new CommandError(`Unrecognized argument: ${args.text()}`);
    else if (args.hasNext) count = Math.trunc(args.double(BAD_MAX));
    else throw new CommandError("MAX: Expected an argument, but none provided");
  }
  if (count < 1) throw new CommandError("MAX: Value is outside acceptable bounds");
  return { flags, count };
}

function trimmed(completions: Completion[]): Completion[] {
  const best = completions.at(0)?.score ?? 0;
  return best > 0 ? completions.filter(({ score }) => score >= best / TRIM_FACTOR) : completions;
}

export const SUGGESTION_COMMANDS = [sugadd, sugdel, sugget, suglen];
