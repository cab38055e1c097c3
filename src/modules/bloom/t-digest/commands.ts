import { type Arguments, type CommandError, defineCommand, type Memory, toInteger } from "../../../module-api/index.ts";
import { allocate } from "../blocks.ts";
import { CREATES, findKeyword, found, MERGES, miscounted, UPDATES } from "../handlers.ts";
import { capacityFor, Digest, NODE_BYTES } from "./digest.ts";
import { failure, MISSING } from "./errors.ts";
import { DIGEST } from "./format.ts";

const DEFAULT_COMPRESSION = 100;
const WRONG_KEYWORD = failure("wrong keyword");
const NOT_A_VALUE = failure("error parsing val parameter");
const OVERFLOW = failure("overflow detected");

function newDigest(memory: Memory, compression: number, noRoom: CommandError): Digest {
  return new Digest(compression, allocate(memory, capacityFor(compression) * NODE_BYTES, noRoom));
}

/** Finds COMPRESSION among the remaining arguments. */
function parseCompression(args: Arguments): number | undefined {
  const at = findKeyword(args, "COMPRESSION");
  if (at < 0) return undefined;
  if (at === args.count - 1) throw miscounted(args);
  const compression = toInteger(args.at(at + 1), failure("error parsing compression parameter"));
  if (compression <= 0) throw failure("compression parameter needs to be a positive integer");
  return compression;
}

export const DIGEST_COMMANDS = [
  defineCommand({
    name: "TDIGEST.CREATE",
    summary: "Creates an empty t-digest.",
    syntax: "key [COMPRESSION compression:int]",
    arity: -2,
    ...CREATES,
    run(call, args) {
      if (args.count !== 2 && args.count !== 4) throw miscounted(args);
      const key = args.next();
      if (call.read(key, DIGEST) !== undefined) throw failure("key already exists");
      const compression = args.hasNext ? found(parseCompression(args), WRONG_KEYWORD) : DEFAULT_COMPRESSION;
      call.create(key, DIGEST, (memory) => newDigest(memory, compression, failure("allocation failed")));
      call.reply.ok();
    },
  }),
  defineCommand({
    name: "TDIGEST.RESET",
    summary: "Empties a t-digest.",
    syntax: "key",
    arity: 2,
    ...UPDATES,
    run(call, args) {
      found(call.edit(args.next(), DIGEST), MISSING).reset();
      call.reply.ok();
    },
  }),
  defineCommand({
    name: "TDIGEST.ADD",
    summary: "Adds observations to a t-digest.",
    syntax: "key value:float...",
    arity: -3,
    ...UPDATES,
    run(call, args) {
      const digest = found(call.edit(args.next(), DIGEST), MISSING);
      const values: number[] = [];
      while (args.hasNext) {
        const value = args.double(NOT_A_VALUE);
        if (!Number.isFinite(value)) throw failure("val parameter needs to be a finite number");
        values.push(value);
      }
      if (!Number.isSafeInteger(digest.total + values.length)) throw OVERFLOW;
      digest.addValues(values);
      call.reply.ok();
    },
  }),
  defineCommand({
    name: "TDIGEST.MERGE",
    summary: "Adds the observations of t-digests to another, which it creates if there is none.",
    syntax: "destination:key numkeys:int source:key... [COMPRESSION compression:int] [OVERRIDE]",
    arity: -4,
    ...MERGES,
    run(call, args) {
      const key = args.next();
      const count = args.integer(failure("error parsing numkeys"));
      if (count <= 0) throw failure("numkeys needs to be a positive integer");
      if (count > args.remaining) throw miscounted(args);
      const sourceKeys = args.take(count);
      const previous = call.read(key, DIGEST);
      const asked = parseCompression(args);
      const overrides = findKeyword(args, "OVERRIDE") >= 0;
      if (args.hasNext && asked === undefined && !overrides) throw WRONG_KEYWORD;

      const sources = sourceKeys.map((source) => found(call.read(source, DIGEST), MISSING));
      const kept = overrides ? undefined : previous;
      const compression =
        asked ?? kept?.compression ?? sources.reduce((max, each) => Math.max(max, each.compression), 0);
      if (kept !== undefined) sources.unshift(kept);
      if (!Number.isSafeInteger(sources.reduce((sum, source) => sum + source.total, 0))) throw OVERFLOW;
      call.create(key, DIGEST, (memory) => {
        const digest = newDigest(memory, compression, failure("allocation of destination digest failed"));
        for (const source of sources) digest.addDigest(source);
        return digest;
      });
      // In RedisBloom the result is a new key.
      call.persist(key);
      call.reply.ok();
    },
  }),
];
