import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { RawClient } from "./support/raw-client.ts";
import { loadRdb, saveRdb } from "./support/rdb.ts";
import { payload } from "./support/rdb-bytes.ts";
import { ENCODINGS } from "./support/rdb-values.ts";
import { REDIS_SERVER, REDIS_VERSION, redisIsAtLeast, startRedis } from "./support/server-process.ts";
import { contentsOf, EXPIRING_FIELDS, runAll, SPECIMENS } from "./support/specimens.ts";
import { startServer } from "./support/test-server.ts";

const HAS_FIELD_EXPIRY = redisIsAtLeast("7.4");
const COMMANDS = [...SPECIMENS, ...(HAS_FIELD_EXPIRY ? EXPIRING_FIELDS : [])];
const LIBRARY = "#!lua name=birds\nredis.register_function('call', function() return 'tew-hoo' end)";
const contents = (client) => contentsOf(client, HAS_FIELD_EXPIRY);

async function startBoth(config = {}) {
  const settings = Object.entries(config).flatMap(([name, value]) => [`--${name}`, `${value}`]);
  const redis = await startRedis(["--enable-debug-command", "yes", "--sanitize-dump-payload", "yes", ...settings]);
  onTestFinished(() => redis.stop());
  const server = await startServer(config);
  const [ours, theirs] = await Promise.all([server.connect(), RawClient.connect(redis.port)]);
  return { ...server, redis, ours, theirs, file: join(redis.dir, "dump.rdb") };
}

test.skipIf(REDIS_VERSION === undefined)(
  "DEBUG DIGEST is the same as Redis's, for all data and for a key",
  async () => {
    const { ours, theirs } = await startBoth({ "enable-debug-command": "yes" });
    const expectSame = async (...words) =>
      expect(await ours.call("DEBUG", ...words)).toEqual(await theirs.call("DEBUG", ...words));
    await expectSame("DIGEST");
    // Before 7.2, Redis printed scores with other digits.
    const commands = COMMANDS.filter(([name]) => redisIsAtLeast("7.2") || name !== "ZADD");
    const more = [
      ["ZADD", "whole", 1, "a", -2.5, "b"],
      ["SELECT", 3],
      ["SET", "elsewhere", 1],
      ["SELECT", 0],
    ];
    for (const client of [ours, theirs]) await runAll(client, [...commands, ...more]);
    await expectSame("DIGEST-VALUE", "missing", ...(await ours.call("KEYS", "*")));
    await expectSame("DIGEST");
  },
);

/** Redis 7.0 has no small form for lists, nor for sets of strings. */
async function encodingsOf(client) {
  const keys = (await client.call("KEYS", HAS_FIELD_EXPIRY ? "*:*" : "[hz]*:*")).sort();
  return Promise.all(keys.map(async (key) => `${key} ${await client.call("OBJECT", "ENCODING", key)}`));
}

describe.skipIf(REDIS_VERSION === undefined)("with Redis", () => {
  test.each([
    { rdbcompression: "yes", "maxmemory-policy": "allkeys-lru" },
    { rdbcompression: "no", "maxmemory-policy": "allkeys-lfu", rdbchecksum: "no" },
  ])("its snapshot loads here, and ours there (%o)", async (config) => {
    const { engine, ours, theirs, file } = await startBoth(config);
    await runAll(theirs, [...COMMANDS, ["FUNCTION", "LOAD", LIBRARY], ["DEBUG", "RELOAD"]]);
    const [expected, encodings] = [await contents(theirs), await encodingsOf(theirs)];
    const reader = loadRdb(engine, readFileSync(file), { chunkBytes: 1021, units: 300 });
    expect(await contents(ours)).toEqual(expected);
    expect(await encodingsOf(ours)).toEqual(encodings);
    expect(reader).toMatchObject({ libraries: [LIBRARY], isVerified: config.rdbchecksum !== "no" });
    expect(reader.aux.get("redis-ver")).toBe(REDIS_VERSION);

    await runAll(ours, [["FLUSHALL"], ...COMMANDS, ["FUNCTION", "LOAD", LIBRARY]]);
    writeFileSync(file, saveRdb(engine));
    await runAll(theirs, [
      ["FUNCTION", "FLUSH"],
      ["DEBUG", "RELOAD", "NOSAVE"],
    ]);
    expect(await contents(theirs)).toEqual(await contents(ours));
    expect(await encodingsOf(theirs)).toEqual(encodings);
    expect(await theirs.call("FCALL", "call", 0)).toBe("tew-hoo");
    // Redis picks its tool by the name that it is run under.
    const check = spawnSync(REDIS_SERVER, [file], { argv0: "redis-check-rdb", encoding: "utf8" });
    expect(check.stdout).toContain("RDB looks OK");
  });

  test("each restores what the other dumps, and takes what the other migrates", async () => {
    const { ours, theirs, port, redis } = await startBoth();
    const commands = COMMANDS.filter((command) => !command.includes("expiring:latest") && command[0] !== "SELECT");
    for (const [from, to, toPort] of [
      [ours, theirs, redis.port],
      [theirs, ours, port],
    ] as const) {
      await runAll(to, [["FLUSHALL"]]);
      await runAll(from, [["FLUSHALL"], ...commands, ["FUNCTION", "LOAD", "REPLACE", LIBRARY]]);
      const expected = await contents(from);
      const keys = await from.call("KEYS", "*");
      expect(await from.call("MIGRATE", "127.0.0.1", toPort, "", 9, 60_000, "COPY", "KEYS", ...keys)).toBe("OK");
      for (const key of keys) {
        const [dumped, expiry] = await Promise.all([from.call("DUMP", key), from.call("PEXPIRETIME", key)]);
        await runAll(to, [["RESTORE", key, Math.max(expiry, 0), dumped, "ABSTTL"]]);
      }
      expect(await to.info("keyspace")).toMatchObject({
        db9: expect.stringContaining(`keys=${keys.length},expires=2`),
      });
      await runAll(to, [
        ["SELECT", 9],
        ["FLUSHDB"],
        ["FUNCTION", "RESTORE", await from.call("FUNCTION", "DUMP"), "FLUSH"],
      ]);
      expect(await contents(to)).toEqual(expected);
      expect(await to.call("FCALL", "call", 0)).toBe("tew-hoo");
    }
  });

  test("it reads the values that our tests build byte by byte as we do", async () => {
    const { theirs } = await startBoth();
    for (const { name, value, read, reply, since = "7.0" } of ENCODINGS) {
      if (!redisIsAtLeast(since)) continue;
      expect(await theirs.call("RESTORE", name, 0, payload(value)), name).toBe("OK");
      expect(await theirs.call(read[0], name, ...read.slice(1)), name).toEqual(reply);
    }
  });
});
