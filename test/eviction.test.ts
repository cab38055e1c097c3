import { expect, test } from "vitest";
import { EVICTION_POLICIES } from "../src/keyspace/evictor.ts";
import { ManualClock } from "../src/testing/manual-clock.ts";
import { startServer } from "./support/test-server.ts";

const LIMIT = 2 * 1024 * 1024;
const VALUE = "x".repeat(200);
const names = (prefix, count) => Array.from({ length: count }, (_, i) => `${prefix}:${i}`);

async function start(policy) {
  const server = await startServer({ maxmemory: LIMIT, "maxmemory-policy": policy });
  async function store(keys, ...options) {
    for (const key of keys) await server.call("SET", key, VALUE, ...options);
  }
  return { ...server, store, survivors: async (keys) => (await server.call("EXISTS", ...keys)) / keys.length };
}

test.each(EVICTION_POLICIES.filter((policy) => policy !== "noeviction"))(
  "%s keeps memory at the limit",
  async (policy) => {
    const { engine, store, survivors, recordEffects, recordEvents } = await start(policy);
    await store(names("lasting", 1000));
    const [effects, events] = [recordEffects(), recordEvents()];
    await store(names("fleeting", 15_000), "EX", 1000);
    expect(engine.keyspace.storage.heap.usedBytes / LIMIT).toBeLessThan(1.01);
    const evicted = events().filter((event) => event.startsWith("evicted"));
    expect(evicted.length).toBe(16_000 - engine.keyspace.databases[0].size);
    expect(effects().filter(([name]) => name === "DEL")).toEqual(evicted.map((event) => ["DEL", event.split(" ")[1]]));
    if (policy.startsWith("volatile")) expect(await survivors(names("lasting", 1000))).toBe(1);
  },
);

test.each(["noeviction", "volatile-lru"])(
  "with nothing to evict, %s refuses what needs memory and no more",
  async (policy) => {
    const { call, store, connect } = await start(policy);
    await expect(store(names("key", 20_000))).rejects.toThrow(
      "OOM command not allowed when used memory > 'maxmemory'.",
    );
    await call("CONFIG", "SET", "maxmemory", LIMIT / 2);
    expect([await call("GET", "key:0"), await call("DEL", "key:0"), await call("EXPIRE", "none", 1)]).toEqual([
      VALUE,
      1,
      0,
    ]);
    const replies = await (await connect()).pipeline([["MULTI"], ["SET", "k", "v"], ["EXEC"]]);
    expect(replies.map(({ value }) => value.split(" ")[0])).toEqual(["OK", "OOM", "EXECABORT"]);
  },
);

test.each(["allkeys-lru", "allkeys-lfu", "volatile-lru", "volatile-lfu"])(
  "%s keeps the keys that are used",
  async (policy) => {
    const { call, clock, store, survivors } = await start(policy);
    const hot = names("hot", 1000);
    await store(hot, "EX", 1000);
    for (let round = 0; round < 15; round++) {
      clock.advance(2000);
      await call("MGET", ...hot);
      await store(names(`cold${round}`, 1500), "EX", 1000);
    }
    expect(await survivors(hot)).toBeGreaterThan(0.95);
  },
);

test("volatile-ttl keeps the keys that have longest to live", async () => {
  const { store, survivors } = await start("volatile-ttl");
  await store(names("long", 2000), "EX", 9000);
  await store(names("short", 15_000), "EX", 1000);
  expect(await survivors(names("long", 2000))).toBeGreaterThan(0.95);
});

test("the few keys with an expiry are found among many without, in any database", async () => {
  const { call, store } = await start("volatile-random");
  await call("SELECT", 7);
  await store(names("fleeting", 20), "EX", 1000);
  await expect(store(names("lasting", 20_000))).rejects.toThrow("OOM");
  expect(await call("KEYS", "fleeting*")).toEqual([]);
});

test("lowering maxmemory evicts in the background, while writes go on", async () => {
  const { call, engine, store } = await start("allkeys-lru");
  await store(names("key", 8000));
  const replies = await Promise.all([
    call("CONFIG", "SET", "maxmemory", LIMIT / 8),
    call("SET", "k", "v"),
    call("DBSIZE"),
  ]);
  expect(replies[2]).toBeGreaterThan(7000);
  await expect.poll(() => engine.memory.usedBytes).toBeLessThanOrEqual(LIMIT / 8);
});

test("a value larger than maxmemory is refused, and evicts nothing", async () => {
  const { call, store } = await start("allkeys-lru");
  await store(names("key", 100));
  await expect(call("SETRANGE", "huge", LIMIT * 2, "x")).rejects.toThrow("OOM");
  await expect(call("SET", "huge", "x".repeat(LIMIT * 2))).rejects.toThrow("OOM");
  expect(await call("DBSIZE")).toBe(100);
});

test("a client that hoards memory is closed before it can evict more than half the keys", async () => {
  const { call, connect } = await startServer({ maxmemory: "64mb", "maxmemory-policy": "allkeys-lru" });
  for (const key of names("key", 600)) await call("SET", key, "x".repeat(100_000));
  const greedy = await connect();
  greedy.send("SET", "huge", "x".repeat(60_000_000));
  await greedy.closed;
  expect(await call("DBSIZE")).toBeGreaterThan(300);
});

test("writes pay for compaction once memory that no new value fits is far past the limit", async () => {
  const clock = new ManualClock();
  const { call, engine } = await startServer({ maxmemory: "96mb", "maxmemory-policy": "allkeys-random" }, { clock });
  const { heap } = engine.keyspace.storage;
  // The only tick, so nothing starts a compaction in the background.
  clock.advance(100);
  let peakBytes = 0;
  for (const bytes of [4000, 60_000]) {
    const value = Buffer.alloc(bytes);
    for (let batch = 0; batch < 100e6 / bytes / 50; batch++) {
      await Promise.all(names(`${bytes}:${batch}`, 50).map((key) => call("SET", key, value)));
      peakBytes = Math.max(peakBytes, heap.touchedBytes);
    }
  }
  expect([engine.compactor.passCount > 0, peakBytes < 150 * 2 ** 20]).toEqual([true, true]);
});

test("a use counter grows ever more slowly, and sinks with idle time", async () => {
  const { call, clock } = await start("allkeys-lfu");
  await call("SET", "k", "v");
  expect(await call("OBJECT", "FREQ", "k")).toBe(5);
  await call("MGET", ...Array(10_000).fill("k"));
  const frequency = await call("OBJECT", "FREQ", "k");
  expect(frequency > 25 && frequency < 80).toBe(true);
  clock.advance(10 * 60_000);
  expect(await call("OBJECT", "FREQ", "k")).toBe(frequency - 10);
  await expect(call("OBJECT", "IDLETIME", "k")).rejects.toThrow("LFU maxmemory policy is selected");
});
