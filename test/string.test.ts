import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { RawClient } from "./support/raw-client.ts";
import { REDIS_VERSION, startRedis } from "./support/server-process.ts";
import { startServer } from "./support/test-server.ts";

test("DIGEST is XXH3, as in Redis's documentation", async () => {
  const { call } = await startServer();
  await call("SET", "greeting", "Hello world");
  expect([await call("DIGEST", "greeting"), await call("DIGEST", "none")]).toEqual(["b6acb9d84a38ff74", null]);
});

test.each([
  { condition: ["IFEQ", "Hello world"], holds: true, createsMissing: false },
  { condition: ["IFEQ", "other"], holds: false, createsMissing: false },
  { condition: ["IFNE", "Hello world"], holds: false, createsMissing: true },
  { condition: ["IFNE", "other"], holds: true, createsMissing: true },
  { condition: ["IFDEQ", "B6ACB9D84A38FF74"], holds: true, createsMissing: false },
  { condition: ["IFDNE", "b6acb9d84a38ff74"], holds: false, createsMissing: true },
  { condition: ["ifdne", "0000000000000000"], holds: true, createsMissing: true },
])("SET and DELEX obey $condition", async ({ condition, holds, createsMissing }) => {
  const { call } = await startServer();
  await call("MSET", "a", "Hello world", "b", "Hello world");
  await call("RPUSH", "list", 1);
  expect(await call("SET", "a", "new", ...condition)).toBe(holds ? "OK" : null);
  expect(await call("DELEX", "b", ...condition)).toBe(holds ? 1 : 0);
  expect(await call("MGET", "a", "b")).toEqual(holds ? ["new", null] : ["Hello world", "Hello world"]);
  expect(await call("SET", "none", "new", ...condition)).toBe(createsMissing ? "OK" : null);
  await expect(call("SET", "list", "new", ...condition)).rejects.toThrow("WRONGTYPE");
  await expect(call("DELEX", "list", ...condition)).rejects.toThrow("string type");
  expect(await call("DELEX", "list")).toBe(1);
});

test("MSETEX stores all or none, and is logged in commands that older servers know", async () => {
  const { call, clock, recordEffects } = await startServer();
  const effects = recordEffects();
  const at = String(clock.nowMs() + 10_000);
  expect(await call("MSETEX", 2, "a", 1, "b", 2, "NX", "EX", 10)).toBe(1);
  expect(await call("MSETEX", 2, "a", 3, "c", 4, "NX")).toBe(0);
  expect(await call("MSETEX", 2, "a", 3, "c", 4, "XX")).toBe(0);
  expect(await call("MSETEX", 1, "a", 5, "XX", "KEEPTTL")).toBe(1);
  expect(effects().map((words) => words.join(" "))).toEqual([
    "MULTI",
    `SET a 1 PXAT ${at}`,
    `SET b 2 PXAT ${at}`,
    "EXEC",
    `SET a 5 PXAT ${at}`,
  ]);
  for (const words of [
    [0, "a", 1],
    [2, "a", 1],
    [1, "a", 1, "GET"],
    [1, "a", 1, "EX", 0],
    [1, "a", 1, "NX", "XX"],
  ]) {
    await expect(call("MSETEX", ...words)).rejects.toThrow("ERR");
  }
  expect(effects()).toEqual([]);
});

test("a string's encoding has Redis's names", async () => {
  const { call } = await startServer();
  await call("MSET", "int", -12, "embstr", "x".repeat(44), "raw", "x".repeat(45), "appended", 1);
  await call("APPEND", "appended", 2);
  const encodings = await Promise.all(
    ["int", "embstr", "raw", "appended"].map((key) => call("OBJECT", "ENCODING", key)),
  );
  expect(encodings).toEqual(["int", "embstr", "raw", "raw"]);
  await call("INCR", "appended");
  expect(await call("OBJECT", "ENCODING", "appended")).toBe("int");
});

test("SETRANGE pads with zeros, never with what the memory held before", async () => {
  const { call } = await startServer();
  await call("SET", "secret", "s".repeat(5000));
  await call("DEL", "secret");
  await call("SETRANGE", "padded", 4999, "x");
  expect(await call("GET", "padded")).toBe(`${"\0".repeat(4999)}x`);
});

test("a string cannot grow past proto-max-bulk-len, and is left as it was", async () => {
  const { call } = await startServer({ "proto-max-bulk-len": "1mb" });
  expect(await call("SETRANGE", "k", 2 ** 20 - 1, "x")).toBe(2 ** 20);
  await expect(call("APPEND", "k", "x")).rejects.toThrow("string exceeds maximum allowed size");
  expect(await call("STRLEN", "k")).toBe(2 ** 20);
});

test("appending to a long string moves it only now and then", async () => {
  const { call, engine } = await startServer();
  const places = [];
  for (let i = 0; i < 1000; i++) {
    await call("APPEND", "log", "x".repeat(10_000));
    places.push(engine.keyspace.databases[0].table.entries.randomEntry());
  }
  expect(places.filter((place, i) => place !== places[i - 1]).length).toBeLessThan(60);
});

test.skipIf(REDIS_VERSION === undefined)(
  "LCS finds the runs that Redis does, in strings of several words",
  async () => {
    const redis = await startRedis();
    onTestFinished(() => redis.stop());
    const clients = await Promise.all([(await startServer()).connect(), RawClient.connect(redis.port)]);
    const text = fc.stringMatching(/^[abc]{0,130}$/, { size: "max" });
    const pairs = fc.sample(fc.tuple(text, text), { seed: 3, numRuns: 300 });
    const commands = pairs.flatMap(([a, b]) => [
      ["MSET", "a", a, "b", b],
      ["LCS", "a", "b", "IDX"],
    ]);
    const [ours, theirs] = await Promise.all(clients.map((client) => client.pipeline(commands)));
    expect(ours).toEqual(theirs);
  },
);
