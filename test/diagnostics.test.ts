import { expect, test } from "vitest";
import { ManualClock } from "../src/testing/manual-clock.ts";
import { plain } from "./support/raw-client.ts";
import { startServer } from "./support/test-server.ts";

const run = async (client, ...lines) => (await client.pipeline(lines.map((line) => line.split(" ")))).map(plain);

/** A server on which every write takes `costs.writeMs`, and anything else no time at all. */
async function startTimed(config = {}) {
  const clock = new ManualClock();
  const costs = { writeMs: 0 };
  let spentMs = 0;
  const server = await startServer(config, { clock: { nowMs: () => spentMs, after: clock.after.bind(clock) } });
  server.engine.keyspace.observe({
    keyChanged() {
      spentMs += costs.writeMs;
    },
    tableReplaced() {},
  });
  return { ...server, costs, client: await server.connect() };
}

test("INFO counts what happened, and CONFIG RESETSTAT starts again", async () => {
  const client = await (await startServer()).connect();
  await run(
    client,
    "SET k v EX 100",
    "GET k",
    "GET none",
    "INCR k",
    "INCR",
    "LPUSH k x",
    "NOSUCH",
    "OBJECT ENCODING k",
  );
  expect(await client.info()).toMatchObject({
    redis_version: "7.4.0",
    redis_mode: "standalone",
    redshank_version: expect.stringMatching(/^\d+\.\d+\.\d+/),
    connected_clients: "1",
    total_commands_processed: "6",
    keyspace_hits: "2",
    keyspace_misses: "1",
    total_error_replies: "4",
    errorstat_ERR: "count=3",
    errorstat_WRONGTYPE: "count=1",
    cmdstat_incr: expect.stringMatching(/^calls=1,.*,rejected_calls=1,failed_calls=1$/),
    "cmdstat_object|encoding": expect.stringMatching(/^calls=1,/),
    db0: "keys=1,expires=1,avg_ttl=100000,subexpiry=0",
  });
  await client.call("CONFIG", "RESETSTAT");
  expect(await client.info()).toMatchObject({ keyspace_hits: "0", total_error_replies: "0" });
  expect(Object.keys(await client.info("commandstats"))).toEqual(["cmdstat_config|resetstat", "cmdstat_info"]);
});

test("INFO counts the hashes that have expiring fields, however they come and go", async () => {
  const { call } = await startServer({ "hash-max-listpack-entries": 2 });
  const counts: string[] = [];
  for (const line of [
    "HSET a f 1",
    "HEXPIRE a 100 FIELDS 1 f",
    "HSET a g 1 h 1",
    "COPY a b",
    "RENAME b c",
    "MOVE c 1",
    "SET a text",
  ]) {
    await call(...line.split(" "));
    counts.push((await call("INFO", "keyspace")).match(/(?<=subexpiry=)\d+/g).join("+"));
  }
  expect(counts).toEqual(["0", "1", "1", "2", "2", "1+1", "0+1"]);
});

test("SLOWLOG has a blocking command once, when it is served", async () => {
  const server = await startServer({ "slowlog-log-slower-than": 0 });
  const client = await server.connect();
  client.send("BLPOP", "queue", 0);
  await expect.poll(() => server.engine.blocking.waiterCount).toBe(1);
  await server.call("RPUSH", "queue", "a");
  expect(server.engine.slowLog.entries.map(({ words }) => words[0])).toEqual(["RPUSH", "BLPOP"]);
});

test("INFO gives the sections that are named, and the costly ones only on request", async () => {
  const { call } = await startServer();
  const titles = async (...sections) => (await call("INFO", ...sections)).match(/(?<=^# )\w+/gm) ?? [];
  expect([await titles("CPU", "server"), await titles("nosuch")]).toEqual([["Server", "CPU"], []]);
  expect(await titles()).not.toContain("Commandstats");
  expect(await titles("all")).toContain("Commandstats");
});

test("sampled durations add up to the time that was spent", async () => {
  const { client, costs } = await startTimed();
  costs.writeMs = 1 / 128;
  await client.pipeline(Array(20_000).fill(["SET", "k", "v"]));
  const { cmdstat_set, latency_percentiles_usec_set } = await client.info();
  expect(cmdstat_set).toMatch(/^calls=20000,usec=156\d{3},usec_per_call=7\.81,/);
  expect(latency_percentiles_usec_set).toBe("p50=8.192,p99=8.192,p99.9=8.192");
  const [, [, calls, , buckets]] = await client.call("LATENCY", "HISTOGRAM", "set", "nosuch");
  expect([calls > 19_950, buckets]).toEqual([true, [8, calls]]);
});

test("SLOWLOG keeps the latest slow commands, shortened, and a transaction's one by one", async () => {
  const { client, costs, clock } = await startTimed({ "slowlog-max-len": 2 });
  costs.writeMs = 10;
  await run(
    client,
    "CLIENT SETNAME tern",
    "SET old v",
    "GET old",
    "MULTI",
    `SET k ${"v".repeat(130)}`,
    "EXEC",
    `DEL k${" none".repeat(40)}`,
  );
  const who = [`127.0.0.1:${client.socket.localPort}`, "tern"];
  const now = Math.floor(clock.nowMs() / 1000);
  expect(await client.call("SLOWLOG", "GET")).toEqual([
    [2, now, 10_000, ["DEL", "k", ...Array(29).fill("none"), "... (11 more arguments)"], ...who],
    [1, now, 10_000, ["SET", "k", `${"v".repeat(128)}... (2 more bytes)`], ...who],
  ]);
  expect(await run(client, "SLOWLOG RESET", "SLOWLOG LEN")).toEqual(["OK", 0]);
});

test("with a low threshold, or a large request, no call escapes the slow log by sampling", async () => {
  const { client, costs } = await startTimed({ "slowlog-max-len": 1000 });
  await client.pipeline(Array(2000).fill(["SET", "k", "v"]));
  costs.writeMs = 10;
  for (let i = 0; i < 3; i++) await client.call("SET", "k", "v".repeat(200_000));
  await run(client, "CONFIG SET slowlog-log-slower-than 500", ...Array(100).fill("SET k v"));
  expect(await client.call("SLOWLOG", "LEN")).toBe(103);
});

test("LATENCY keeps each second's longest delay above the threshold", async () => {
  const { client, costs, clock } = await startTimed({ "latency-monitor-threshold": 20 });
  const start = Math.floor(clock.nowMs() / 1000);
  for (const [waitMs, writeMs] of [
    [0, 19],
    [0, 25],
    [0, 50],
    [1000, 30],
  ]) {
    clock.advance(waitMs);
    costs.writeMs = writeMs;
    await client.call("SET", "k", "v");
  }
  expect(await run(client, "LATENCY HISTORY command", "LATENCY LATEST")).toEqual([
    [
      [start, 50],
      [start + 1, 30],
    ],
    [["command", start + 1, 30, 50]],
  ]);
  expect(await client.call("LATENCY", "GRAPH", "command")).toContain("high 50 ms, low 30 ms");
  expect(await run(client, "LATENCY RESET", "LATENCY LATEST")).toEqual([1, []]);
});

test("MONITOR shows each command once, quoted, and leaves out administration", async () => {
  const server = await startServer();
  const [monitor, client] = [await server.connect(), await server.connect()];
  await monitor.call("MONITOR");
  client.send("BLPOP", "queue", 0);
  const lines = [await monitor.next()];
  await server.call("RPUSH", "queue", 1);
  await client.next();
  await client.pipeline([["CONFIG", "GET", "port"], ["MULTI"], ["SET", 'a"b', "\r\n\xff"], ["EXEC"]]);
  for (let i = 0; i < 4; i++) lines.push(await monitor.next());
  expect(lines[0]).toMatch(new RegExp(`^\\d+\\.\\d{6} \\[0 127.0.0.1:${client.socket.localPort}\\] `));
  expect(lines.map((line) => line.split("] ")[1])).toEqual([
    '"BLPOP" "queue" "0"',
    '"RPUSH" "queue" "1"',
    '"MULTI"',
    '"SET" "a\\"b" "\\r\\n\\xff"',
    '"EXEC"',
  ]);
});

test("MEMORY USAGE of all keys adds up to the memory in use", async () => {
  const { call, engine } = await startServer();
  await call("SET", "string", "x".repeat(100_000));
  await call("RPUSH", "list", ...Array.from({ length: 20_000 }, (_, i) => `element:${i}`));
  const usages = await Promise.all(["string", "list", "none"].map((key) => call("MEMORY", "USAGE", key)));
  expect(usages[2]).toBeNull();
  expect((usages[0] + usages[1]) / engine.keyspace.storage.heap.usedBytes).toBeCloseTo(1, 2);
  expect(await call("MEMORY", "STATS")).toEqual(expect.arrayContaining(["keys.count", 2]));
});

test("COMMAND finds a command's keys, and documents its arguments", async () => {
  const { call } = await startServer();
  expect(await call("COMMAND", "GETKEYS", "MSET", "a", 1, "b", 2)).toEqual(["a", "b"]);
  expect(await call("COMMAND", "GETKEYS", "LMPOP", 2, "a", "b", "LEFT")).toEqual(["a", "b"]);
  expect(await call("COMMAND", "GETKEYSANDFLAGS", "SET", "a", 1, "GET")).toEqual([["a", ["RW", "access", "update"]]]);
  await expect(call("COMMAND", "GETKEYS", "LMPOP", 9, "a", "LEFT")).rejects.toThrow("Invalid arguments");
  expect(await call("COMMAND", "LIST", "FILTERBY", "PATTERN", "slowlog|r*")).toEqual(["slowlog|reset"]);
  const [, docs] = await call("COMMAND", "DOCS", "SCAN");
  const flags = ["flags", ["optional"]];
  expect(docs.at(-1)[2]).toEqual([
    "name",
    "count",
    "type",
    "integer",
    "display_text",
    "count",
    "token",
    "COUNT",
    ...flags,
  ]);
});
