import { describe, expect, test } from "vitest";
import { Staging } from "../src/keyspace/staging.ts";
import { Region } from "../src/memory/region.ts";
import { RdbError, RdbReader } from "../src/persistence/rdb/reader.ts";
import { Snapshots } from "../src/persistence/snapshot/snapshots.ts";
import { Random } from "../src/platform/random.ts";
import { Budget } from "../src/structures/storage.ts";
import { checkValues, relocateEverything } from "./support/audit.ts";
import { loadRdb, requestSnapshot, saveRdb } from "./support/rdb.ts";
import { counted, entry, file, id, le, length, listpack, payload, rawId, string } from "./support/rdb-bytes.ts";
import { DAMAGED, EMPTY, ENCODINGS, MODULE_ID } from "./support/rdb-values.ts";
import { contentsOf, EXPIRING_FIELDS, FAR_MS, noise, runAll, SPECIMENS, times } from "./support/specimens.ts";
import { startServer } from "./support/test-server.ts";

const text = (key: string, value = "v") => entry(key, `\x00${string(value)}`);

async function start(config = {}) {
  const server = await startServer(config);
  return { ...server, client: await server.connect() };
}

function errorOf(load: () => unknown): RdbError {
  try {
    load();
  } catch (error) {
    if (error instanceof RdbError) return error;
    throw error;
  }
  throw new Error("It was loaded");
}

describe("a file", () => {
  test.each([1, 7, 65_536])("in every encoding loads from chunks of %i bytes", async (chunkBytes) => {
    const { engine, client } = await start();
    loadRdb(engine, file(12, ...ENCODINGS.map(({ name, value }) => entry(name, value))), { chunkBytes, units: 3 });
    for (const { name, read, reply } of ENCODINGS) {
      expect(await client.call(read[0], name, ...read.slice(1)), name).toEqual(reply);
    }
    const groupOf = async (key) => (await client.call("XINFO", "STREAM", key, "FULL")).at(-1)[0];
    const [oldest, newest] = [await groupOf("stream 1"), await groupOf("stream 3")];
    expect([oldest[5], oldest[11], oldest[13][0][5]]).toEqual([1, [["5-1", "ann", 1000, 4]], 2000]);
    expect(newest[13][0].slice(0, 6)).toEqual(["name", "ann", "seen-time", 2000, "active-time", 1500]);
  });

  test.each(times(12, (i) => i + 1))("of version %i loads, and says where it ended", async (version) => {
    const { engine, client } = await start();
    const rdb = file(version, text("a"));
    const reader = loadRdb(engine, Buffer.concat([rdb, Buffer.from("*1\r\n")]));
    expect([reader.version, reader.offset, `${reader.rest}`]).toEqual([version, rdb.length, "*1\r\n"]);
    expect([await client.call("GET", "a"), reader.isVerified]).toEqual(["v", version >= 5]);
  });

  test.each([true, false])("gives expiries, databases and aux fields (keepsExpired: %s)", async (keepsExpired) => {
    const { engine, client } = await start();
    engine.expirySweep.isEnabled = false;
    const items = [
      `\xfa${string("repl-offset")}\xc1${le(2, 999)}\xf5${string("source")}`,
      `\xfe\x03\xfb${length(2 ** 40)}\x01\xf4${length(16_383)}\x01\x00`,
      `\xfd${le(4, 2_100_000_000)}${text("seconds")}\xfc${le(8, FAR_MS)}\xf8${length(500)}${text("idle")}`,
      `${text("plain")}\xfc${le(8, -1)}${text("never")}`,
      ...[0, 1000].map(
        (ms) => `\xfc${le(8, ms)}${entry(`past ${ms}`, `\x02${counted(...times(300, (i) => string(`m${i}`)))}`)}`,
      ),
      ...EMPTY.map((value, i) => `\xfc${le(8, 5)}${entry(`empty ${i}`, value)}`),
    ];
    const reader = loadRdb(engine, file(12, ...items), { keepsExpired });
    const expiredKeys = keepsExpired ? 0 : 2;
    expect(reader).toMatchObject({ loadedKeys: 6 - expiredKeys, expiredKeys, emptyKeys: EMPTY.length });
    expect([[...reader.aux], reader.libraries]).toEqual([[["repl-offset", "999"]], ["source"]]);
    await client.call("SELECT", 3);
    expect([await client.call("DBSIZE"), await client.call("OBJECT", "IDLETIME", "idle")]).toEqual([
      6 - expiredKeys,
      500,
    ]);
    const expiries = ["seconds", "idle", "plain", "never", "past 0"].map((key) => client.call("PEXPIRETIME", key));
    expect(await Promise.all(expiries)).toEqual([2_100_000_000_000, FAR_MS, -1, -1, -2]);
  });

  test("that we wrote gives back the same data, whose keys and fields then expire unasked", async () => {
    const { engine, client, clock } = await start({ "maxmemory-policy": "allkeys-lfu", "lfu-log-factor": 0 });
    await runAll(client, [...SPECIMENS, ...EXPIRING_FIELDS]);
    clock.advance(50);
    await client.call("XREADGROUP", "GROUP", "late", "waiter", "STREAMS", "stream", ">");
    const before = [await contentsOf(client, true), await client.call("XINFO", "CONSUMERS", "stream", "late")];
    const frequency = await client.call("OBJECT", "FREQ", "stream");
    loadRdb(engine, saveRdb(engine), { chunkBytes: 4099, units: 200 });
    checkValues(engine);
    relocateEverything(engine);
    expect(await client.call("OBJECT", "FREQ", "stream")).toBe(frequency);
    expect([await contentsOf(client, true), await client.call("XINFO", "CONSUMERS", "stream", "late")]).toEqual(before);
    clock.advance(FAR_MS + 10 - clock.nowMs());
    await expect.poll(() => client.info("stats")).toMatchObject({ expired_keys: "2", expired_subkeys: "6" });
  });
});

describe("loading", () => {
  function begin(engine, bytes: Buffer) {
    const staging = new Staging(engine.keyspace);
    const reader = new RdbReader(staging.databases, engine.config.values, { keepsExpired: true });
    reader.push(Region.over(bytes), 0, bytes.length);
    return { staging, reader };
  }

  test.each([
    ["string", `\x00${string(noise(3_000_000))}`],
    ["list", `\x01${counted(...times(50_000, (i) => string(`${i}`)))}`],
    ["hash", `\x04${counted(...times(20_000, (i) => string(`${i}`).repeat(2)))}`],
  ])("of one huge %s takes many slices, and leaves nothing if it is given up", async (_, value) => {
    const { engine } = await start();
    const { keyspace } = engine;
    const rdb = Buffer.from(`REDIS0004${text("small")}${entry("huge", value)}\xff`, "latin1");
    const whole = begin(engine, rdb);
    let slices = 1;
    while (whole.reader.step(new Budget(2000)) === "paused") slices++;
    expect(slices).toBeGreaterThan(20);
    whole.staging.discard();
    const { staging, reader } = begin(engine, rdb);
    for (let i = 0; i < slices / 2; i++) reader.step(new Budget(2000));
    reader.abort();
    staging.discard();
    keyspace.reclaimer.finish();
    expect(keyspace.storage.heap.usedBytes).toBe(0);
  });

  test("leaves the old data in use until the swap, which a snapshot and WATCH both take for a flush", async () => {
    const { engine, client, call } = await start();
    await runAll(client, [
      ["SET", "old", 1],
      ["WATCH", "new 1"],
    ]);
    const { staging, reader } = begin(engine, file(9, ...times(2000, (i) => text(`new ${i}`))));
    reader.step(new Budget(1000));
    const { ticket, sink, ended } = requestSnapshot(engine);
    sink.isSlow = true;
    engine.feature(Snapshots).step(new Budget(1));
    reader.step(new Budget(Infinity));
    expect(engine.keyspace.databases[0].size).toBe(1);
    staging.commit();
    const [deleted] = await Promise.all([call("DEL", "new 0", "new 1999"), ticket.finish()]);
    await runAll(client, [["MULTI"], ["PING"]]);
    expect([deleted, await client.call("EXEC")]).toEqual([2, null]);
    expect(loadRdb(engine, saveRdb(engine)).loadedKeys).toBe(1998);
    loadRdb(engine, await ended);
    expect(await call("KEYS", "*")).toEqual(["old"]);
  });

  test("of a stream stores long field names once, even after an entry that has others", async () => {
    const { engine, call } = await start();
    const sharing = times(1000, (i) => [2, 0, i + 1, "v", 4]).flat();
    const node = listpack(1001, 0, 1, "n".repeat(4000), 0, ...[0, 0, 0, 1, "other", "v", 6], ...sharing);
    const stream = `\x0f${counted(string(rawId(1, 0)) + string(node))}${length(1001)}${id(1, 1000)}\x00`;
    loadRdb(engine, file(9, entry("s", stream)));
    expect(await call("XREVRANGE", "s", "+", "-", "COUNT", 1)).toEqual([["1-1000", ["n".repeat(4000), "v"]]]);
    expect(engine.keyspace.storage.heap.usedBytes).toBeLessThan(30_000);
  });

  test.each([10, 30_000, 2 ** 32])(
    "of 30,000 keys under a hint of %i makes a sound table of a fair size",
    async (hint) => {
      const { engine } = await start();
      const keys = times(30_000, (i) => text(`${i}`)).join("");
      loadRdb(engine, Buffer.from(`REDIS0004\xfb${length(hint)}\x00${keys}\xff`, "latin1"));
      const { entries } = engine.keyspace.databases[0].table;
      entries.check();
      expect(entries.bytes / entries.size).toBeLessThan(hint > 30_000 ? 120 : 10);
    },
  );
});

describe("damage", () => {
  test.each(DAMAGED)("such as %s is named, and costs no data and little memory", async (_, value, reason) => {
    const { engine, client } = await start();
    await client.call("SET", "kept", 1);
    for (const chunkBytes of [1, 65_536]) {
      const error = errorOf(() => loadRdb(engine, file(12, text("first"), entry("bad", value)), { chunkBytes }));
      expect(error.message).toMatch(new RegExp(`(${reason}).*, at offset \\d+ in the key "bad"$`));
    }
    expect(await client.call("RESTORE", "kept", 0, payload(value), "REPLACE")).toEqual({
      error: "ERR Bad data format",
    });
    expect([await client.call("KEYS", "*"), await client.call("GET", "kept")]).toEqual([["kept"], "1"]);
    expect(engine.keyspace.storage.heap.touchedBytes).toBeLessThan(2 * 1024 * 1024);
  });

  test.each([
    [Buffer.from("*1\r\n$4\r\nPING\r\n"), "does not start as an RDB file does, at offset 0"],
    [file(13), "version is 13, and Redshank reads 1 to 12, at offset 0"],
    [file(9, "\xfe\x10"), 'database 16, and "databases" is only 16, at offset 11'],
    [file(9, text("a"), text("b"), text("a")), 'same key twice, at offset 19 in the key "a"'],
    [
      file(9, `\xf7${MODULE_ID}\x02\x02\x02\x07\x00`),
      "module type NBbloom--, which no loaded module has, at offset 24",
    ],
    [file(10, "\xf6"), "release candidates of Redis 7.0 did it, at offset 10"],
    [file(9, text("a")).fill("w", 13, 14), "checksum does not match the data before it, at offset 15"],
  ])("outside values is named with its offset (%#)", async (bytes, message) => {
    const { engine } = await start();
    expect(errorOf(() => loadRdb(engine, bytes))).toMatchObject({
      message: expect.stringContaining(message),
      isTruncation: false,
    });
  });

  test("that cuts a file anywhere is told from any other", async () => {
    const { engine } = await start();
    const rdb = file(
      12,
      ...ENCODINGS.filter(({ value }) => value.length < 300).map(({ name, value }) => entry(name, value)),
    );
    for (let end = 0; end < rdb.length; end += 3) {
      expect(errorOf(() => loadRdb(engine, rdb.subarray(0, end))).isTruncation).toBe(true);
    }
  });

  test("at random is refused, or gives a sound value that can be dumped again", async () => {
    const { engine, client } = await start({ "hash-max-listpack-entries": 3, "set-max-listpack-entries": 3 });
    const random = new Random(Number(process.env.SEED ?? 1));
    await runAll(client, [
      ["SADD", "set", ...times(140, (i) => `m${i}`)],
      ["ZADD", "zset", ...times(140, (i) => [i, i]).flat()],
      ["HSET", "hash", ...times(40, (i) => [i, "ab".repeat(i)]).flat()],
      ["HEXPIRE", "hash", 1000, "FIELDS", 3, 1, 2, 3],
    ]);
    const dumps = await Promise.all(["set", "zset", "hash"].map((key) => client.call("DUMP", key)));
    const values = [...ENCODINGS.map(({ value }) => value), ...dumps.map((each) => each.slice(0, -10))];
    const seeds = values.filter((value) => value.length < 2000);
    const mutate = (value: string): string => {
      const at = random.below(value.length);
      const byte = value.charCodeAt(at);
      const edits = [byte + 1, byte - 1, byte ^ (1 << random.below(8)), random.int32(), 0, 0x7f, 0x80, 0xff];
      const inserted =
        random.below(8) === 0
          ? value.substr(random.below(value.length), random.below(9))
          : le(1, edits[random.below(8)]);
      return value.slice(0, at) + inserted + value.slice(at + (random.below(8) === 0 ? random.below(4) : 1));
    };
    const outcomes = new Map<string, number>();
    for (let round = 0; round < Number(process.env.ROUNDS ?? 40); round++) {
      const damaged = times(200, () =>
        times(1 + random.below(2), () => 0).reduce(mutate, seeds[random.below(seeds.length)]),
      );
      const replies = await client.pipeline(damaged.map((value, i) => ["RESTORE", i, 0, payload(value), "REPLACE"]));
      for (const { value } of replies) outcomes.set(`${value}`, (outcomes.get(`${value}`) ?? 0) + 1);
      checkValues(engine);
      loadRdb(engine, saveRdb(engine));
    }
    expect([...outcomes.keys()].sort()).toEqual(["ERR Bad data format", "OK"]);
    expect(Math.min(...outcomes.values())).toBeGreaterThan(1000);
  });
});
