import { once } from "node:events";
import Redis from "ioredis";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { createServer, type ServerOptions } from "../src/index.ts";
import { RawClient } from "./support/raw-client.ts";
import { scratchFolder } from "./support/scratch.ts";
import { REDIS_VERSION, startRedis } from "./support/server-process.ts";
import { error } from "./support/session.ts";

async function start(options?: ServerOptions) {
  const server = await createServer(options);
  onTestFinished(() => server.close());
  return { server, client: await RawClient.connect(server.port) };
}

const LIBRARY = "#!lua name=lib\nredis.register_function('one', function() return 1 end)";

describe("a manual clock", () => {
  test("starts at the present, or where it is told to", async () => {
    const before = Date.now();
    expect((await start({ clock: "manual" })).server.clock.now()).toSatisfy((ms) => ms >= before && ms <= Date.now());
    const { server } = await start({ clock: "manual", now: new Date("2030-01-01") });
    await server.clock.advance(1500);
    expect(await server.call("TIME")).toEqual(["1893456001", "500000"]);
    expect(await server.call("XADD", "s", "*", "a", 1)).toBe("1893456001500-0");
  });

  test("expires keys and fields on their very millisecond, with their events", async () => {
    const { server, client } = await start({ clock: "manual", config: { "notify-keyspace-events": "Exh" } });
    await server.call("SET", "k", "v", "PX", 1);
    await server.call("HSET", "h", "a", 1, "b", 2);
    await server.call("HPEXPIRE", "h", 60_000, "FIELDS", 1, "a");
    await client.call("PSUBSCRIBE", "__keyevent*");
    expect(await server.call("PTTL", "k")).toBe(1);
    await server.clock.advance(1);
    expect([await server.call("DBSIZE"), (await client.next()).slice(2)]).toEqual([1, ["__keyevent@0__:expired", "k"]]);
    await server.clock.advance(59_998);
    expect(await server.call("HLEN", "h")).toBe(2);
    await server.clock.advance(1);
    expect((await client.next()).slice(2)).toEqual(["__keyevent@0__:hexpired", "h"]);
  });

  test("times out a command that was sent just before", async () => {
    const { server, client } = await start({ clock: "manual" });
    await client.call("PING");
    const replies: unknown[] = [];
    client.call("BLPOP", "queue", 30).then((reply) => replies.push(reply));
    await server.clock.advance(29_999);
    expect(replies).toEqual([]);
    await server.clock.advance(1);
    expect(replies).toEqual([null]);
  });
});

test("under fake timers, the server answers, and expiry and timeouts follow the faked time", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "setImmediate", "Date", "hrtime", "performance", "queueMicrotask"] });
  onTestFinished(() => void vi.useRealTimers());
  const { server, client } = await start();
  await client.call("SET", "k", "v", "EX", 60);
  const blocked = server.call("BLPOP", "queue", 60);
  vi.advanceTimersByTime(59_999);
  expect(await client.call("GET", "k")).toBe("v");
  vi.advanceTimersByTime(1);
  expect([await client.call("GET", "k"), await blocked]).toEqual([null, null]);
});

describe("a snapshot", () => {
  test("brings back keys, functions and the time, as often as it is asked to", async () => {
    const { server, client } = await start({ clock: "manual" });
    await client.pipeline([
      ["SET", "k", "v", "EX", 10],
      ["FUNCTION", "LOAD", LIBRARY],
      ["SELECT", 3],
      ["RPUSH", "l", "a"],
      ["SELECT", 0],
    ]);
    const saved = await server.snapshot();
    for (let round = 0; round < 2; round++) {
      await client.pipeline([["FLUSHALL"], ["FUNCTION", "FLUSH"], ["SET", "later", 1], ["WATCH", "later"]]);
      await server.clock.advance(3_600_000);
      await server.restore(saved);
      expect([
        await client.call("KEYS", "*"),
        await client.call("TTL", "k"),
        await client.call("FCALL", "one", 0),
      ]).toEqual([["k"], 10, 1]);
      await client.call("MULTI");
      expect(await client.call("EXEC")).toBe(null);
    }
    expect(await (await start({ fixture: saved })).server.call("INFO", "keyspace")).toMatch(/db0:keys=1.*db3:keys=1/s);
  });

  test("that is damaged is refused, and the data stays", async () => {
    const { server } = await start();
    await server.call("SET", "k", "v");
    const saved = await server.snapshot();
    await server.call("SET", "k", "later");
    await expect(server.restore(saved.subarray(0, -3))).rejects.toThrow("ends too soon");
    await expect(server.restore(Buffer.from("SET k v\r\n"))).rejects.toThrow("does not start as an RDB file does");
    await expect(server.restore("/nonexistent.rdb")).rejects.toThrow("ENOENT");
    expect(await server.call("GET", "k")).toBe("later");
  });

  test("is on disk once it is restored, and reaches replicas", async () => {
    const { dir } = scratchFolder();
    const { server } = await start({ dir });
    const replica = (await start({ config: { replicaof: `127.0.0.1 ${server.port}` } })).server;
    await server.call("SET", "k", "v");
    const saved = await server.snapshot();
    await server.call("MSET", "k", "later", "other", 1);
    await expect.poll(() => replica.call("GET", "k")).toBe("later");
    await server.restore(saved);
    await expect.poll(() => replica.call("MGET", "k", "other")).toEqual(["v", null]);
    await expect(replica.restore(saved)).rejects.toThrow("A replica");
    await server.call("SET", "after", 1);
    await server.restart();
    expect(await server.call("MGET", "k", "other", "after")).toEqual(["v", null, "1"]);
  });

  test.skipIf(REDIS_VERSION === undefined)("can be a file that Redis saved", async () => {
    const redis = await startRedis();
    onTestFinished(() => redis.stop());
    await (await RawClient.connect(redis.port)).pipeline([
      ["ZADD", "z", 1, "a"],
      ["SET", "brief", 1, "EX", 100],
      ["SAVE"],
    ]);
    const { server } = await start({ fixture: `${redis.dir}/dump.rdb`, clock: "manual", now: Date.now() + 200_000 });
    expect([await server.call("ZSCORE", "z", "a"), await server.call("DBSIZE")]).toEqual(["1", 1]);
  });
});

describe("a fault", () => {
  test.each(["OOM", "READONLY", "LOADING"] as const)(
    "%s fails one command, and not a client's handshake",
    async (code) => {
      const { server } = await start();
      server.faults.failNext(code);
      const client = new Redis(server.url);
      onTestFinished(() => client.disconnect());
      await expect(client.incr("n")).rejects.toThrow(new RegExp(`^${code} `));
      expect(await client.incr("n")).toBe(1);
    },
  );

  test("can wait for one command, repeat, and be cleared", async () => {
    const { server, client } = await start();
    server.faults.failNext("OOM", { command: "set", times: 2 });
    const set = () => client.call("SET", "k", "v");
    expect([await client.call("GET", "k"), await set(), await set(), await set()]).toEqual([
      null,
      error("OOM"),
      error("OOM"),
      "OK",
    ]);
    server.faults.failNext("READONLY", { times: Infinity });
    expect(await set()).toEqual(error("READONLY"));
    server.faults.clear();
    expect(await set()).toBe("OK");
  });

  test("delays a socket's commands, and keeps their order", async () => {
    const { server, client } = await start();
    await client.call("PING");
    server.faults.setLatency(80);
    const startMs = performance.now();
    const first = client.call("INCR", "n");
    await expect.poll(() => client.socket.writableLength).toBe(0);
    await server.call("PING");
    await server.call("PING");
    server.faults.setLatency(0);
    expect(await Promise.all([first, client.call("INCR", "n")])).toEqual([1, 2]);
    expect(performance.now() - startMs).toBeGreaterThanOrEqual(80);
  });

  test("drops connections, or restarts with the data, and a client comes back", async () => {
    const { server } = await start({ clock: "manual" });
    const client = new Redis(server.url, { retryStrategy: () => 5 }).on("error", () => {});
    onTestFinished(() => client.disconnect());
    await client.set("k", "v", "EX", 10);
    const runId = async () => /run_id:(\w+)/.exec(await client.info("server"))?.[1];
    const before = await runId();
    await Promise.all([once(client, "close"), server.faults.dropConnections()]);
    expect(await runId()).toBe(before);
    await server.clock.advance(4000);
    const [, meanwhile] = await Promise.all([server.restart(), server.call("GET", "k")]);
    expect([meanwhile, await client.ttl("k"), (await runId()) === before]).toEqual(["v", 6, false]);
  });
});

test("close returns while a script loops, a client reads nothing and data is on its way", async () => {
  const { server, client } = await start({ config: { "busy-reply-threshold": 1 } });
  await server.call("SET", "big", Buffer.alloc(8_000_000));
  client.socket.pause();
  for (let i = 0; i < 5; i++) client.send("GET", "big");
  const other = await RawClient.connect(server.port);
  const looping = server.call("EVAL", "while true do end", 0).catch((thrown) => thrown.message);
  await expect.poll(() => other.call("PING")).toEqual(error("BUSY"));
  server.faults.setLatency(60_000);
  other.send("PING");
  await server[Symbol.asyncDispose]();
  expect(await looping).toContain("closed");
  await expect(server.restart()).rejects.toThrow("The server is closed");
});

test.each([
  [{ clok: "manual" }, "There is no option clok"],
  [{ clock: "fake" }, '"real" or "manual"'],
  [{ now: 5 }, 'needs clock: "manual"'],
  [{ fixture: Buffer.from("x") }, "cannot be restored"],
  [{ fixture: "a.rdb", dir: "data" }, "would replace the data"],
])("%j is refused", async (options, reason) => {
  await expect(createServer(options as ServerOptions)).rejects.toThrow(reason);
});
