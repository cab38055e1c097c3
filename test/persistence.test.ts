/** What the commands and settings do to the files, on a simulated disk. */
import { describe, expect, test } from "vitest";
import { Config } from "../src/engine/config/config.ts";
import { Log } from "../src/engine/log.ts";
import type { LogWriter } from "../src/persistence/aof/log-writer.ts";
import type { DataFiles } from "../src/persistence/data-files.ts";
import { findSnapshot } from "../src/persistence/sources.ts";
import { Instance } from "../src/server/instance.ts";
import { restoreData, saveData } from "../src/testing/saved-data.ts";
import { crashAtEveryStep } from "./simulation/crashes.ts";
import type { Send } from "./simulation/ledger.ts";
import { Machine } from "./simulation/machine.ts";
import { simulatedPlatform } from "./simulation/platform.ts";

const LOG = "/data/appendonlydir";
const NO_LOG = { appendonly: false };
const MISCONF = { error: expect.stringMatching(/^MISCONF/) };

async function started(config = {}) {
  const machine = new Machine(1);
  return { machine, disk: machine.disk, call: await machine.start(config) };
}

async function info(call: Send): Promise<Record<string, string>> {
  return Object.fromEntries((await call("INFO", "persistence")).split("\r\n").map((line: string) => line.split(":")));
}

/** What the command gives after each of several power cuts now, which must all agree. */
async function afterPowerCut(machine: Machine, ...words: string[]) {
  const replies = new Set<string>();
  for (let seed = 0; seed < 6; seed++)
    replies.add(JSON.stringify(await (await machine.after("power cut", seed).start())(...words)));
  expect([...replies]).toHaveLength(1);
  return JSON.parse([...replies][0]);
}

describe("crashing at every step", () => {
  test.each([1, 2, 3])("loses no acknowledged write (seed %d)", async (seed) => {
    expect(await crashAtEveryStep({ seed, lives: 2, rounds: 6 })).toBeGreaterThan(50);
  });

  test("finds a loss if syncs do nothing", async () => {
    await expect(crashAtEveryStep({ seed: 1, lives: 1, rounds: 3, honoursSync: false })).rejects.toThrow(/^Seed 1/);
  });

  test("replays exactly from a seed", async () => {
    const run = () => crashAtEveryStep({ seed: 4, lives: 1, rounds: 3 });
    expect(await run()).toBe(await run());
  });
});

describe("the log", () => {
  test("writers share a sync, and are answered only after it", async () => {
    const { machine, disk } = await started();
    const steps: string[] = [];
    disk.beforeChange = (operation) => void steps.push(operation);
    const writes = Array.from({ length: 20 }, (_, i) =>
      machine
        .connect()("SET", i, 1)
        .then(() => steps.push("reply")),
    );
    await machine.run(Promise.all(writes));
    expect(steps).toEqual(["write", "sync", ...Array(20).fill("reply")]);
  });

  test.each([
    ["everysec", 1100],
    ["no", 31_100],
  ])("under %s, a write survives a kill at once and a power cut after %d ms or WAITAOF", async (appendfsync, ms) => {
    const { machine, call } = await started({ appendfsync });
    await call("SET", "k", 1);
    expect(await (await machine.after("kill").start())("GET", "k")).toBe("1");
    expect(await call("WAITAOF", 0, 0, 0)).toEqual([0, 0]);
    await machine.run(machine.sleep(ms));
    expect(await afterPowerCut(machine, "GET", "k")).toBe("1");
    await call("SET", "k", 2);
    expect(await call("WAITAOF", 1, 0, 100)).toEqual([1, 0]);
    expect(await afterPowerCut(machine, "GET", "k")).toBe("2");
    expect(await call("WAITAOF", 1, 1, 100)).toEqual([1, 0]);
  });

  test("nothing expires or is evicted in a replay, and nothing is logged again", async () => {
    const { machine, disk, call } = await started({ save: "" });
    await call("SET", "kept", "a", "PX", 1000);
    await call("APPEND", "kept", "b");
    await call("PERSIST", "kept");
    await call("SET", "gone", 1, "PX", 1000);
    await call("INCR", "gone");
    await call("HSET", "hash", "f", 1);
    await call("HPEXPIRE", "hash", 1000, "FIELDS", 1, "f");
    await call("HINCRBY", "hash", "f", 1);
    await call("HPERSIST", "hash", "FIELDS", 1, "f");
    await call("SETRANGE", "large", 2 ** 21, "x");
    await call("DEL", "large");
    await machine.stop();
    const before = disk.read(`${LOG}/appendonly.aof.1.incr.aof`);
    await machine.run(machine.sleep(5000));
    const again = await machine.start({ maxmemory: "1mb", "maxmemory-policy": "allkeys-random" });
    expect(disk.read(`${LOG}/appendonly.aof.1.incr.aof`)).toEqual(before);
    await again("CONFIG", "SET", "maxmemory", 0);
    expect([await again("MGET", "kept", "gone"), await again("HGET", "hash", "f")]).toEqual([["ab", null], "2"]);
  });

  test("it lets go of the buffers that a burst of writes took", async () => {
    const { machine, call } = await started();
    const { pool } = (machine.server.engine.persistence as DataFiles).log.writer as LogWriter;
    await call("SET", "k", "v".repeat(4_000_000));
    expect(pool.pooledBytes).toBeGreaterThan(4_000_000);
    await machine.run(machine.sleep(5000));
    expect(pool.pooledBytes).toBe(0);
  });

  test("it is rewritten when it has grown, and the old files go", async () => {
    const { machine, disk, call } = await started({ "auto-aof-rewrite-min-size": 1000 });
    for (let i = 0; i < 30; i++) await call("INCR", "n");
    await machine.run(machine.sleep(500));
    const names = disk.list(LOG).filter((name) => /base|incr/.test(name));
    const bytes = names.reduce((sum, name) => sum + disk.stat(`${LOG}/${name}`).size, 0);
    expect(names.sort()).toEqual(["appendonly.aof.1.base.rdb", "appendonly.aof.2.incr.aof"]);
    expect(await info(call)).toMatchObject({ aof_rewrites: "1", aof_current_size: `${bytes}` });
    expect(await afterPowerCut(machine, "GET", "n")).toBe("30");
  });

  test.each([
    ["write", "ENOSPC"],
    ["sync", "EIO"],
  ])("while a %s fails with %s, writes are refused, and afterwards all goes on", async (failing, code) => {
    const { machine, disk, call } = await started();
    await call("SET", "old", 1);
    disk.beforeChange = (operation) => operation === failing && code;
    await expect(call("SET", "new", 1)).rejects.toThrow("closed");
    const next = machine.connect();
    const again: Send = (...words) => machine.run(next(...words));
    await machine.run(machine.sleep(2000));
    expect(await again("SET", "k", 1)).toEqual({ error: expect.stringMatching(`^MISCONF .* ${code}`) });
    expect([await again("GET", "old"), await again("GET", "new")]).toEqual(["1", MISCONF]);
    expect(await info(again)).toMatchObject({ aof_last_write_status: "err" });
    disk.beforeChange = () => {};
    await machine.run(machine.sleep(5000));
    expect(await again("SET", "k", 2)).toBe("OK");
    expect(await afterPowerCut(machine, "MGET", "old", "new", "k")).toEqual(["1", "1", "2"]);
  });

  test("a WAITAOF that has timed out on a failed log leaves nothing behind", async () => {
    const { machine, disk, call } = await started({ appendfsync: "everysec" });
    disk.beforeChange = (operation) => operation === "sync" && "EIO";
    await call("SET", "k", 1);
    for (let i = 0; i < 20; i++) expect(await call("WAITAOF", 1, 0, 10)).toEqual([0, 0]);
    await machine.run(machine.sleep(5000));
    expect((machine.server.engine.persistence as DataFiles).log.conditions).toMatchObject({ waiters: { size: 0 } });
  });

  test("CONFIG SET appendonly yes replies once the data is safe, or leaves the log off", async () => {
    const { machine, disk, call } = await started(NO_LOG);
    await call("SET", "k", 1);
    expect(await call("WAITAOF", 1, 0, 0)).toEqual({ error: expect.stringContaining("appendonly is disabled") });
    disk.beforeChange = () => "ENOSPC";
    expect(await call("CONFIG", "SET", "appendonly", "yes")).toEqual({ error: expect.stringContaining("ENOSPC") });
    expect(await call("CONFIG", "GET", "appendonly")).toEqual(["appendonly", "no"]);
    disk.beforeChange = () => {};
    expect(await call("CONFIG", "SET", "appendonly", "yes")).toBe("OK");
    expect(await afterPowerCut(machine, "GET", "k")).toBe("1");
  });

  test("turning it off and on at any moment of a rewrite leaves it on", async () => {
    for (let delayMs = 0; delayMs < 20; delayMs++) {
      const { machine, call } = await started();
      await call("BGREWRITEAOF");
      await machine.run(machine.sleep(delayMs));
      for (const value of ["no", "yes"]) await call("CONFIG", "SET", "appendonly", value);
      await call("SET", "k", 1);
      expect(await (await machine.after("kill").start())("GET", "k")).toBe("1");
    }
  });

  test("a transaction that turns the log off or rewrites it is stored whole", async () => {
    for (const command of [["CONFIG", "SET", "appendonly", "no"], ["BGREWRITEAOF"], ["BGSAVE"]]) {
      const { machine, call } = await started();
      for (const words of [["MULTI"], ["INCR", "n"], command, ["INCR", "n"], ["EXEC"]]) await call(...words);
      await machine.run(machine.sleep(200));
      expect(await afterPowerCut(machine, "GET", "n")).toBe("2");
    }
  });

  test.each([
    [100, "1"],
    [3_000_000, { error: "LOADING Redis is loading the dataset in memory" }],
  ])("a client that connects to a start with %d bytes of log gets %j", async (bytes, expected) => {
    const { machine, disk, call } = await started();
    await call("SET", "large", "v".repeat(bytes));
    await call("SET", "k", 1);
    await machine.stop();
    const platform = simulatedPlatform(1, machine.clock, disk);
    const config = new Config();
    config.update({ dir: "/data" });
    const instance = await Instance.start({
      platform,
      config,
      log: new Log(config, machine.clock, () => {}),
      keepsFiles: true,
    });
    const [reply] = await machine.run(Promise.all([machine.connect(instance)("GET", "k"), instance.load()]));
    expect(reply).toEqual(expected);
  });

  test("clients get LOADING until all is loaded again", async () => {
    const { machine, call } = await started();
    await call("DEBUG", "POPULATE", 20_000);
    const other = machine.connect();
    const reloading = machine.connect()("DEBUG", "LOADAOF");
    expect(await machine.run(other("GET", "key:1"))).toEqual({ error: expect.stringMatching(/^LOADING/) });
    const shares = new Set<string>();
    for (let fields = await info(call); fields.loading === "1"; fields = await info(call))
      shares.add(fields.loading_loaded_perc);
    expect(shares.size).toBeGreaterThan(2);
    expect([await machine.run(reloading), await call("DBSIZE")]).toEqual(["OK", 20_000]);
  });
});

describe("older data never comes back over newer", () => {
  test("whichever way the log is turned between runs", async () => {
    const machine = new Machine(1);
    const runs = [{}, NO_LOG, {}, { save: "" }, NO_LOG, NO_LOG, { save: "" }, { save: "" }, NO_LOG, {}];
    for (const [i, config] of runs.entries()) {
      const call = await machine.start(config);
      expect(await call("INCR", "run")).toBe(i + 1);
      await machine.stop();
    }
  });

  test("even if the clock has gone back", async () => {
    const { machine, call } = await started();
    await call("SET", "k", "saved");
    await call("SAVE");
    const earlier = new Machine(1, machine.clock.nowMs() - 3_600_000, (clock) => machine.disk.afterKill(1, clock));
    await (await earlier.start())("SET", "k", "logged");
    expect(await afterPowerCut(earlier, "GET", "k")).toBe("logged");
  });

  test("a snapshot alone seeds the log, whose keys expire in it too", async () => {
    const { machine, disk, call } = await started(NO_LOG);
    await call("RPUSH", "list", "old");
    await call("PEXPIRE", "list", 1000);
    await call("SET", "k", 1);
    await machine.stop();
    await machine.run(machine.sleep(2000));
    await (await machine.start())("RPUSH", "list", "new");
    disk.remove("/data/dump.rdb");
    const next = await machine.after("kill").start();
    expect([await next("GET", "k"), await next("LRANGE", "list", 0, -1)]).toEqual(["1", ["new"]]);
  });

  test("even if the log was set aside by a save that then failed to sync that", async () => {
    const { machine, disk, call } = await started();
    await call("SET", "k", "logged");
    await call("CONFIG", "SET", "appendonly", "no");
    await call("SET", "k", "saved");
    let isRenamed = false;
    disk.beforeChange = (operation, path) => {
      isRenamed ||= operation === "rename" && path.endsWith(".manifest");
      return isRenamed && operation === "syncFolder" && "EIO";
    };
    expect(await call("SAVE")).toEqual({ error: expect.stringContaining("EIO") });
    disk.beforeChange = () => {};
    expect(await call("SAVE")).toBe("OK");
    expect(await afterPowerCut(machine, "GET", "k")).toBe("saved");
  });

  test("even if a rewrite fails during the save", async () => {
    const { machine, disk, call } = await started();
    await call("SET", "k", "logged");
    await call("CONFIG", "SET", "appendonly", "no", "rdb-key-save-delay", 500_000);
    await call("MSET", "k", "saved", "other", 1);
    await call("BGSAVE");
    await call("MSET", "a", 1, "b", 1);
    disk.beforeChange = (operation, path) => operation === "create" && path.startsWith(LOG) && "ENOSPC";
    await call("BGREWRITEAOF");
    disk.beforeChange = () => {};
    expect(await info(call)).toMatchObject({ aof_last_bgrewrite_status: "err", rdb_bgsave_in_progress: "1" });
    await machine.run(machine.sleep(5000));
    expect(await afterPowerCut(machine, "GET", "k")).toBe("saved");
  });

  const failSyncsAndRewrites = (operation: string, path: string) =>
    path.includes(operation === "sync" ? "incr" : "base") && "EIO";

  test("even if the log's sync fails during the save", async () => {
    const { machine, disk, call } = await started({ appendfsync: "everysec", "rdb-key-save-delay": 100_000 });
    await call("SET", "k", "logged");
    await call("WAITAOF", 1, 0, 0);
    await call("MSET", "k", "saved", "other", 1);
    await call("BGSAVE");
    await call("MSET", "a", 1, "b", 1);
    disk.beforeChange = failSyncsAndRewrites;
    await machine.run(machine.sleep(5000));
    expect(await info(call)).toMatchObject({ rdb_bgsave_in_progress: "0", rdb_last_bgsave_status: "ok" });
    expect(await afterPowerCut(machine, "GET", "k")).toBe("saved");
  });

  test("even if the log's next sync fails after the save", async () => {
    const { machine, disk, call } = await started({ appendfsync: "everysec" });
    await call("SET", "k", "logged");
    await call("WAITAOF", 1, 0, 0);
    await call("SET", "k", "saved");
    await call("SAVE");
    disk.beforeChange = failSyncsAndRewrites;
    await machine.run(machine.sleep(5000));
    expect(await (await machine.after("kill").start())("GET", "k")).toBe("saved");
  });

  test("even if a sync that was under way during the save fails", async () => {
    const { machine, disk, call } = await started({ appendfsync: "everysec" });
    await call("SET", "k", "logged");
    await call("WAITAOF", 1, 0, 0);
    await machine.run(machine.sleep(2000));
    await call("SET", "k", "saved");
    const files = machine.server.engine.persistence as DataFiles;
    expect(files.log.writer?.isSyncing).toBe(true);
    files.save();
    disk.beforeChange = failSyncsAndRewrites;
    await machine.run(machine.sleep(5000));
    expect(await afterPowerCut(machine, "GET", "k")).toBe("saved");
  });

  test("another server's log in the same folder is neither loaded nor set aside", async () => {
    const { machine, call } = await started();
    await call("SET", "k", 1);
    const other = await machine.start({ ...NO_LOG, dbfilename: "other.rdb" });
    expect([await other("INCR", "k"), await other("SAVE")]).toEqual([1, "OK"]);
    await call("SET", "k", 5);
    expect(await afterPowerCut(machine, "GET", "k")).toBe("5");
  });

  test.each(["building", "live", "named"])("data that a host restores while a rewrite is %s is kept", async (phase) => {
    const { machine, call } = await started();
    const { engine } = machine.server;
    const { log } = engine.persistence as DataFiles;
    await call("RPUSH", "k", "restored");
    const saved = saveData(engine);
    await call("SET", "k", "replaced");
    await call("BGREWRITEAOF");
    while (log.rewrite?.phase !== phase) await machine.run(machine.sleep(0.01));
    restoreData(engine, saved);
    expect(await call("RPUSH", "k", "later")).toBe(2);
    expect(await afterPowerCut(machine, "LRANGE", "k", 0, -1)).toEqual(["restored", "later"]);
  });

  test("a snapshot is known for our own however slowly it loads", async () => {
    const { machine, call } = await started();
    await call("SET", "k", 1);
    await call("SAVE");
    const { engine } = machine.server;
    engine.config.update({ "key-load-delay": 1000 });
    expect(findSnapshot(engine, "/data/dump.rdb")).toMatchObject({ isByRedshank: true });
  });

  test("DEBUG RELOAD NOSAVE starts the log anew", async () => {
    const { machine, call } = await started();
    for (const words of [["SET", "k", 1], ["SAVE"], ["SET", "k", 5], ["DEBUG", "RELOAD", "NOSAVE"], ["INCR", "k"]])
      await call(...words);
    expect(await afterPowerCut(machine, "GET", "k")).toBe("2");
  });
});

describe("snapshots", () => {
  test("a cache touches nothing", async () => {
    const { machine, disk, call } = await started({ ...NO_LOG, save: "" });
    await call("FLUSHALL");
    await machine.stop();
    expect([disk.list("/data"), machine.log]).toEqual([[], expect.stringContaining("Durability: none")]);
  });

  test("a save point needs both its time and its changes", async () => {
    const { machine, call } = await started({ ...NO_LOG, save: "10 2" });
    const startSeconds = await call("LASTSAVE");
    await call("INCR", "n");
    await machine.run(machine.sleep(11_000));
    expect(await info(call)).toMatchObject({ rdb_saves: "0", rdb_changes_since_last_save: "1" });
    for (let i = 0; i < 2; i++) {
      await call("INCRBY", "n", 1);
      await machine.run(machine.sleep(1000));
    }
    await call("INCR", "n");
    await machine.run(machine.sleep(1000));
    expect(await info(call)).toMatchObject({ rdb_saves: "1", rdb_changes_since_last_save: "2" });
    expect([await call("LASTSAVE"), await afterPowerCut(machine, "GET", "n")]).toEqual([startSeconds + 11, "2"]);
  });

  test.each([
    ["", "1"],
    ["60 1", null],
  ])("BGSAVE shows its own instant, and with save %j, a FLUSHALL after it leaves %j", async (save, expected) => {
    const { machine } = await started({ ...NO_LOG, save });
    const send = machine.connect();
    const pipeline = [["SET", "k", 1], ["BGSAVE"], ["BGSAVE"], ["SET", "k", 2], ["FLUSHALL"]];
    const replies = await machine.run(Promise.all(pipeline.map((words) => send(...words))));
    expect(replies.slice(1, 3)).toEqual(["Background saving started", { error: expect.stringContaining("already") }]);
    await machine.run(machine.sleep(100));
    expect(await afterPowerCut(machine, "GET", "k")).toBe(expected);
  });

  test("a failed background save stops writes, until one succeeds or the option is off", async () => {
    const { machine, disk, call } = await started({ save: "1 1" });
    disk.beforeChange = (_, path) => path.endsWith("dump.rdb") && "ENOSPC";
    await call("SET", "k", 1);
    await machine.run(machine.sleep(1500));
    expect([await call("SET", "k", 2), await call("PING"), await call("GET", "k")]).toEqual([MISCONF, MISCONF, "1"]);
    await call("CONFIG", "SET", "stop-writes-on-bgsave-error", "no");
    expect(await call("SET", "k", 2)).toBe("OK");
    await call("CONFIG", "SET", "stop-writes-on-bgsave-error", "yes");
    expect(await info(call)).toMatchObject({ rdb_last_bgsave_status: "err" });
    disk.beforeChange = () => {};
    await machine.run(machine.sleep(5500));
    expect([await call("PING"), disk.list("/data").sort()]).toEqual(["PONG", ["appendonlydir", "dump.rdb"]]);
  });

  test.each([
    ["60 1", [], "1"],
    ["60 1", ["NOSAVE"], null],
    ["", [], null],
    ["", ["SAVE", "NOW"], "1"],
  ])("with save %j, SHUTDOWN %j keeps %j", async (save, options, expected) => {
    const { machine, call } = await started({ ...NO_LOG, save });
    await call("SET", "k", 1);
    await expect(call("SHUTDOWN", ...options)).rejects.toThrow("closed");
    expect(await afterPowerCut(machine, "GET", "k")).toBe(expected);
  });

  test("if the last snapshot fails, only FORCE or a log lets the server stop", async () => {
    const [bare, logged] = [await started(NO_LOG), await started()];
    for (const { disk } of [bare, logged]) disk.beforeChange = () => "ENOSPC";
    expect(await bare.call("SHUTDOWN")).toEqual({ error: "ERR Errors trying to SHUTDOWN. Check logs." });
    await expect(bare.call("SHUTDOWN", "FORCE")).rejects.toThrow("closed");
    await expect(logged.call("SHUTDOWN")).rejects.toThrow("closed");
  });
});
