import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { parseSyntax } from "../src/engine/syntax.ts";
import { FAMILIES } from "../src/server/families.ts";
import { RawClient } from "./support/raw-client.ts";
import { REDIS_VERSION, redisIsAtLeast, startRedis } from "./support/server-process.ts";
import { startServer } from "./support/test-server.ts";

const SPECS = FAMILIES.flatMap((family) => family.commands);

test("every command's syntax parses, and allows as few words as its arity", () => {
  const fewestWords = (node) => {
    if (node.optional) return 0;
    const counts = node.children?.map(fewestWords) ?? [node.type === "pure-token" ? 0 : 1];
    return (node.token ? 1 : 0) + (node.type === "oneof" ? Math.min(...counts) : counts.reduce((a, b) => a + b));
  };
  const tooShort = SPECS.filter(({ name, syntax = "", arity, run }) => {
    const words = name.split(" ").length + parseSyntax(syntax).reduce((sum, node) => sum + fewestWords(node), 0);
    return run !== undefined && (arity > 0 ? words !== arity : words < -arity);
  });
  expect(tooShort.map(({ name }) => name)).toEqual([]);
});

describe.skipIf(REDIS_VERSION === undefined)("beside Redis", () => {
  let redis;
  beforeAll(async () => {
    redis = await startRedis();
  });
  afterAll(() => redis.stop());

  /** Flags, tips and key specs were revised up to 7.4, so an older Redis can confirm only the rest. */
  function comparable([name, arity, flags, first, last, step, categories, tips, keySpecs]) {
    const withoutNotes = keySpecs.map((spec) => (spec[0] === "notes" ? spec.slice(2) : spec));
    const stable = { name, keys: [first, last, step], writes: flags.includes("write") };
    // Ours take FORCE too.
    const words = ["replicaof", "slaveof"].includes(name) ? Math.abs(arity) : arity;
    return redisIsAtLeast("7.4") ? { ...stable, words, flags, categories, tips, keySpecs: withoutNotes } : stable;
  }

  test("COMMAND INFO describes each command as Redis does", async () => {
    const [ours, theirs] = await Promise.all([(await startServer()).connect(), RawClient.connect(redis.port)]);
    const names = SPECS.filter(({ since, module }) => !module && redisIsAtLeast(since)).map(({ name }) =>
      name.replace(" ", "|"),
    );
    const [described, expected] = await Promise.all(
      [ours, theirs].map((each) => each.call("COMMAND", "INFO", ...names)),
    );
    for (const [i, name] of names.entries())
      expect.soft(comparable(described[i]), name).toEqual(comparable(expected[i]));
  });
});
