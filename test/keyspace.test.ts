import { describe, expect, test } from "vitest";
import { Snapshot } from "../src/keyspace/snapshot.ts";
import { Random } from "../src/platform/random.ts";
import { Budget } from "../src/structures/storage.ts";
import { recordCommands } from "./support/raw-client.ts";
import { startServer } from "./support/test-server.ts";

const MIB = 1024 * 1024;
const times = (count, call) => Promise.all(Array.from({ length: count }, (_, i) => call(i)));

describe("expiry", () => {
  test("a key lives through its last millisecond, and is then gone for every command", async () => {
    const { call, clock, engine } = await startServer();
    engine.expirySweep.isEnabled = false;
    await times(5, (i) => call("SET", `k${i}`, 7, "PX", 100));
    clock.advance(100);
    expect([await call("GET", "k0"), await call("PTTL", "k0")]).toEqual(["7", 0]);
    clock.advance(1);
    expect(await call("KEYS", "*")).toEqual([]);
    expect([
      await call("GET", "k0"),
      await call("TTL", "k1"),
      await call("INCR", "k2"),
      await call("DEL", "k3"),
    ]).toEqual([null, -2, 1, 0]);
    expect([await call("SCAN", 0), await call("RANDOMKEY"), await call("TTL", "k2")]).toEqual([
      ["0", ["k2"]],
      "k2",
      -1,
    ]);
  });

  test("keys that nobody asks for go when their time comes, and no others", async () => {
    const { call, clock, recordEvents } = await startServer();
    await times(30_000, (i) => call("SET", `key:${i}`, i, ...(i % 3 === 0 ? [] : ["EX", (i % 3) * 10])));
    await call("PERSIST", "key:1");
    await call("EXPIRE", "key:4", 1000);
    await call("SWAPDB", 0, 5);
    await call("SELECT", 5);
    const events = recordEvents();
    clock.advance(10_001);
    await expect.poll(() => call("DBSIZE")).toBe(20_002);
    expect(events().filter((event) => event.startsWith("expired"))).toHaveLength(9998);
    clock.advance(10_000);
    await expect.poll(() => call("INFO", "keyspace")).toContain("db5:keys=10002,expires=1,avg_ttl=979999");
  });

  test("one expiring key is found among many that were added after it", async () => {
    const { call, clock } = await startServer();
    await call("SET", "lone", 1, "EX", 5);
    await times(20_000, (i) => call("SET", `key:${i}`, i));
    clock.advance(6000);
    await expect.poll(() => call("DBSIZE")).toBe(20_000);
  });

  test("an expiry is exact to 64 bits, and follows its value through growth, RENAME and MOVE", async () => {
    const { call } = await startServer();
    const latest = 2n ** 63n - 1n;
    await call("SET", "a", "1", "PXAT", latest);
    for (const words of [
      ["INCR", "a"],
      ["APPEND", "a", "x".repeat(300)],
      ["SETRANGE", "a", 100_000, "y"],
      ["RENAME", "a", "b"],
      ["MOVE", "b", 1],
      ["SELECT", 1],
    ]) {
      await call(...words);
    }
    expect(await call("PEXPIRETIME", "b")).toBe(latest);
  });
});

describe("the effect log", () => {
  test("holds absolute times and outcomes, and nothing for a command that changed nothing", async () => {
    const { call, clock, recordEffects } = await startServer();
    const effects = recordEffects();
    const commands = [
      "SETEX a 10 1",
      "SET a 2 NX",
      "GET a",
      "INCRBYFLOAT a 0.5",
      "GETEX a PERSIST",
      "EXPIRE a 5",
      "DEL none",
      "GETSET b x",
      "EXPIRE b -1",
    ];
    for (const command of commands) await call(...command.split(" "));
    expect(effects().map((words) => words.join(" "))).toEqual([
      `SET a 1 PXAT ${clock.nowMs() + 10_000}`,
      "SET a 1.5 KEEPTTL",
      "PERSIST a",
      `PEXPIREAT a ${clock.nowMs() + 5000}`,
      "SET b x",
      "DEL b",
    ]);
  });

  test("has a SET as it came if that replays exactly", async () => {
    const { call, clock, recordEffects } = await startServer();
    const effects = recordEffects();
    const commands = [`set a 1 pxat ${clock.nowMs() + 5}`, "set a 2 keepttl", "set a 3"].map((line) => line.split(" "));
    for (const [name, ...words] of commands) await call(name, ...words);
    await call("set", "a", 4, "get");
    expect(effects()).toEqual([...commands, ["SET", "a", "4"]]);
  });

  test("has a transaction's first SELECT inside it", async () => {
    const { call, engine } = await startServer();
    const { feed, commands } = recordCommands();
    engine.effects.subscribe(feed);
    await call("EVAL", "redis.call('INCR', 'a') redis.call('INCR', 'b')", 0);
    expect(commands.map(([name]) => name)).toEqual(["MULTI", "SELECT", "INCR", "INCR", "EXEC"]);
  });

  test("makes one transaction of a write and the expiry that it met", async () => {
    const { call, clock, engine, recordEffects } = await startServer();
    engine.expirySweep.isEnabled = false;
    await call("SET", "n", 5, "PX", 1);
    const effects = recordEffects();
    clock.advance(2);
    await call("INCR", "n");
    expect(effects()).toEqual([["MULTI"], ["DEL", "n"], ["INCR", "n"], ["EXEC"]]);
  });
});

describe("a snapshot", () => {
  const stateOf = (records, index, record) =>
    `${index} ${records.key(record)} ${records.value(record)} ${records.expiry(record)}`;

  test.each([1, 2, 3])(
    "has every key once, as it was at the start, whatever is written meanwhile (seed %i)",
    async (seed) => {
      const { call, clock, engine } = await startServer();
      const { keyspace } = engine;
      const random = new Random(seed);
      const key = () => `key:${random.below(6000)}`;
      const writes = [
        () => ["SET", key(), random.int32()],
        () => ["SET", key(), random.int32(), "PX", 1 + random.below(50)],
        () => ["APPEND", key(), "x".repeat(random.below(200))],
        () => ["SETRANGE", key(), 1, "y"],
        () => ["DEL", key()],
        () => ["GETEX", key(), "EX", 100],
        () => ["RENAME", key(), key()],
        () => ["COPY", key(), key(), "REPLACE"],
        () => ["MOVE", key(), random.below(3)],
        () => (random.below(40) === 0 ? ["SWAPDB", random.below(3), random.below(3)] : ["SELECT", random.below(3)]),
      ];
      const write = (count) => times(count, () => call(...writes[random.below(writes.length)]()).catch(() => {}));
      for (const ending of ["finish", "cancel", "flush", "finish"]) {
        await write(8000);
        const expected = keyspace.databases.flatMap((db) =>
          db.table.entries.entries().map((each) => stateOf(db.records, db.index, each)),
        );
        const saved = [];
        const snapshot = new Snapshot(keyspace, (index, record) =>
          saved.push(stateOf(keyspace.records, index, record)),
        );
        for (let slice = 0; !snapshot.isDone; slice++) {
          await write(200);
          if (slice === 2 && ending === "cancel") snapshot.cancel();
          if (slice === 2 && ending === "flush") await call("FLUSHALL");
          clock.advance(5);
          snapshot.advance(new Budget(300));
        }
        if (ending !== "cancel") expect(saved.sort()).toEqual(expected.sort());
      }
    },
  );
});

describe("memory", () => {
  test("goes back after most keys are deleted, and the rest stay whole", async () => {
    let collections = 0;
    const memory = { ceilingBytes: Infinity, residentBytes: () => 0, collect: () => collections++ };
    const { call, engine } = await startServer({}, { memory });
    const { heap } = engine.keyspace.storage;
    const value = (i) => `${i}`.padEnd(2000, ".");
    await times(30_000, (i) => call("SET", `key:${i}`, value(i)));
    expect(heap.touchedBytes).toBeGreaterThan(55 * MIB);
    await times(30_000, (i) => i % 10 && call("DEL", `key:${i}`));
    await expect.poll(() => heap.touchedBytes).toBeLessThan(20 * MIB);
    await expect.poll(() => collections).toBeGreaterThan(0);
    expect(await times(3000, (i) => call("GET", `key:${i * 10}`))).toEqual(await times(3000, (i) => value(i * 10)));
  });

  test("runs out at 90% of what the process may have: writes are refused, and reads and deletes go on", async () => {
    const ceilingBytes = 100 * MIB;
    let heap;
    const memory = { ceilingBytes, residentBytes: () => 50 * MIB + (heap?.touchedBytes ?? 0) };
    const { call, engine, connect } = await startServer({}, { memory });
    heap = engine.keyspace.storage.heap;
    await expect(call("SETRANGE", "huge", 60 * MIB, "x")).rejects.toThrow("OOM");
    const greedy = await connect();
    greedy.send("SET", "huge", "x".repeat(40 * MIB));
    await greedy.closed;
    let stored = 0;
    await expect(async () => {
      for (; stored < 10_000; stored++) await call("SET", `key:${stored}`, "x".repeat(8000));
    }).rejects.toThrow("OOM command not allowed");
    expect(memory.residentBytes() / ceilingBytes).toBeCloseTo(0.9, 1);
    expect(await call("STRLEN", "key:0")).toBe(8000);
    await times(100, (i) => call("DEL", `key:${i}`));
    expect(await call("SET", "fits", "again")).toBe("OK");
  });
});
