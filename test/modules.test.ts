import { describe, expect, onTestFinished, test } from "vitest";
import { createServer } from "../src/index.ts";
import { defineModule, Slice } from "../src/module-api/index.ts";
import { relocateEverything } from "./support/audit.ts";
import { Desk, notes, tallyType } from "./support/notes-module.ts";
import { follow, untilCaughtUp } from "./support/replication.ts";
import { scratchFolder } from "./support/scratch.ts";
import { error, startSession } from "./support/session.ts";

const LONG = "0123456789".repeat(20_000);

async function start(config = {}) {
  const session = await startSession({ "enable-debug-command": "yes", ...config }, {}, [notes]);
  const host = (session.server.engine.modules as any).hosts.get(notes);
  return { ...session, port: session.server.port, host, desk: host.state(Desk) };
}

const fill = (call) =>
  Promise.all([
    call("NOTE.SET", "short", "hi"),
    call("NOTE.SET", "middling", LONG.slice(0, 5000)),
    call("NOTE.SET", "long", LONG),
    call("TALLY.ADD", "tally", 1.5, -2),
    call("MOTTO", "SET", "wade"),
  ]);
const contents = (call) =>
  Promise.all([
    ...["short", "middling", "long"].map((key) => call("NOTE.GET", key)),
    call("TALLY.GET", "tally"),
    call("MOTTO", "GET"),
  ]);
const FILLED = ["hi", LONG.slice(0, 5000), LONG, "1.5,-2", "wade"];

describe("a value", () => {
  test.each(["hi", LONG])("is a key like any other (%#)", async (text) => {
    const { server, client, run } = await start();
    await client.call("NOTE.SET", "a", text);
    expect([await run("TYPE a"), await run("OBJECT ENCODING a")]).toEqual(["test-note", "raw"]);
    expect([await run("GET a"), await run("TALLY.GET a"), await run("TALLY.ADD a 1")]).toEqual(
      Array(3).fill(error("WRONGTYPE")),
    );
    expect(await run("MEMORY USAGE a")).toBeGreaterThan(text.length);
    await run("EXPIRE a 100");
    await client.call("NOTE.SET", "a", `${text}!`);
    await run("COPY a b");
    await run("RENAME a c");
    await client.call("RESTORE", "d", 0, await run("DUMP c"));
    relocateEverything(server.engine);
    for (const key of "bcd") expect(await run(`NOTE.GET ${key}`)).toBe(`${text}!`);
    expect((await run("SCAN 0 TYPE TEST-NOTE"))[1].sort()).toEqual(["b", "c", "d"]);
    server.clock.advance(100_001);
    expect(await run("EXISTS b c d")).toBe(1);
  });

  test("that is plain JavaScript is counted as it grows", async () => {
    const { client, run } = await start();
    await client.pipeline(Array.from({ length: 5000 }, (_, i) => ["TALLY.ADD", "t", i]));
    expect(await run("MEMORY USAGE t")).toSatisfy((bytes) => bytes > 40_000 && bytes < 120_000);
  });

  test("grows with zeros, and is refused past a limit with nothing changed", async () => {
    const { client, run } = await start({ maxmemory: "20mb" });
    await client.call("NOTE.SET", "a", "x".repeat(200));
    await run("NOTE.RESIZE a 150");
    expect(await run("NOTE.RESIZE a 100000")).toBe(100_000);
    expect(await run("NOTE.RESIZE a 30000000")).toEqual(error("OOM"));
    expect(await run("NOTE.RESIZE a 99999999999")).toEqual(error("more than"));
    expect(await run("NOTE.GET a")).toBe("x".repeat(150).padEnd(100_000, "\0"));
  });

  test("survives a restart from the log, and from its rewrite", async () => {
    const { dir } = scratchFolder();
    let server = await createServer({ dir, modules: [notes] });
    onTestFinished(() => server.close());
    await fill(server.call);
    for (const step of [["PING"], ["BGREWRITEAOF"]]) {
      await server.call(...step);
      await expect.poll(() => server.call("INFO", "persistence")).toContain("aof_rewrite_in_progress:0");
      await server.close();
      server = await createServer({ dir, modules: [notes], config: { "notes.limit": 1 } });
      expect(await contents(server.call)).toEqual(FILLED);
    }
    await server.close();
    await expect(createServer({ dir })).rejects.toThrow("which no loaded module has");
  });

  test("reaches a replica by a full sync and by the stream, and a full sync replaces saved data", async () => {
    const [primary, replica, empty] = await Promise.all([start(), start(), start()]);
    await fill(primary.server.call);
    await follow(replica, primary);
    expect(await contents(replica.server.call)).toEqual(FILLED);
    await primary.run("TALLY.ADD tally 3");
    await primary.run("MOTTO SET probe");
    await untilCaughtUp(primary, replica);
    expect([await replica.run("TALLY.GET tally"), await replica.run("MOTTO GET")]).toEqual(["1.5,-2,3", "probe"]);
    await follow(replica, empty);
    expect(await replica.run("MOTTO GET")).toBe("none");
  });

  test("whose module leaves fields unread is refused", async () => {
    const { run } = await start();
    await run("TALLY.ADD t 1");
    const payload = await run("DUMP t");
    const later = await startSession({}, {}, [
      defineModule({ ...notes, types: [{ ...tallyType, version: 1, load: (input) => ({ items: [input.signed()] }) }] }),
    ]);
    expect(await later.client.call("RESTORE", "t", 0, payload)).toEqual(error("Bad data format"));
    expect(await later.run("EXISTS t")).toBe(0);
  });
});

describe("a command", () => {
  test("is logged and announced only if it changed something, and breaks WATCH", async () => {
    const { server, run } = await start({ "notify-keyspace-events": "Ed" });
    const [effects, listener, watcher] = [server.recordEffects(), await server.connect(), await server.connect()];
    await listener.call("PSUBSCRIBE", "__keyevent*");
    await watcher.call("WATCH", "t");
    for (const line of ["SET other 1", "TALLY.ADD t 1", "TALLY.ADD t", "TALLY.GET t", "TALLY.ADD other 1"])
      await run(line);
    expect(effects().slice(1)).toEqual([["TALLY.ADD", "t", "1"]]);
    expect((await listener.next()).slice(2)).toEqual(["__keyevent@0__:tally.add", "t"]);
    await watcher.call("MULTI");
    expect(await watcher.call("EXEC")).toBe(null);
  });

  test("runs in transactions and scripts, under ACLs", async () => {
    const { client, run } = await start();
    expect(await client.call("EVAL", "return redis.call('tally.add', KEYS[1], 1, 2)", 1, "a:1")).toBe(2);
    await run("ACL SETUSER ann on nopass ~a:* +@read +multi +exec +motto|set");
    await run("AUTH ann x");
    expect([await run("TALLY.ADD a:1 1"), await run("TALLY.GET b")]).toEqual([error("NOPERM"), error("NOPERM")]);
    for (const line of ["MULTI", "TALLY.GET a:1", "MOTTO SET x", "MAY.READ a:b", "MAY.READ a"]) await run(line);
    expect(await run("EXEC")).toEqual(["1,2", "OK", 1, 0]);
  });

  test("that throws halfway gives an error, and its replica has what it left", async () => {
    const [primary, replica] = await Promise.all([start(), start()]);
    await follow(replica, primary);
    await primary.run("TALLY.ADD t 1");
    await primary.run("EXPIRE t 100");
    expect(await primary.run("TALLY.ADD t 2 BOOM 3")).toEqual({ error: "ERR it went  wrong" });
    await untilCaughtUp(primary, replica);
    expect([await replica.run("TALLY.GET t"), await replica.run("TTL t")]).toEqual(["1,2", 100]);
  });

  test.each([
    ["BAD.EDIT t", 'without the flag "write"'],
    ["BAD.SILENT", "wrote no reply"],
    ["BAD.ASYNC", "cannot be async"],
  ])("%s is told its mistake", async (line, mistake) => {
    const { run } = await start();
    expect([await run(line), await run("PING")]).toEqual([error(mistake), "PONG"]);
  });

  test("that defers holds up its client alone, and what it then writes is logged", async () => {
    const { server, desk, block, run } = await start();
    const effects = server.recordEffects();
    const [waiter, leaver] = [await block("TALLY.LATER t", "PING"), await block("TALLY.LATER t")];
    await leaver.close();
    await expect.poll(() => desk.deferred.map(({ isOpen }) => isOpen)).toEqual([true, false]);
    for (const deferred of desk.deferred) {
      deferred.answer((call) => {
        call.set(Slice.from("t"), tallyType, { items: [4] });
        call.reply.status("done");
      });
    }
    expect([await waiter.next(), await waiter.next(), await run("TALLY.GET t")]).toEqual(["done", "PONG", "4"]);
    expect(effects().map(([name]) => name)).toEqual(["RESTORE"]);
    await run("MULTI");
    await run("TALLY.LATER t");
    expect(await run("EXEC")).toEqual([error("cannot wait")]);
  });
});

describe("a module", () => {
  test("hears of writes, expiry, swaps and flushes", async () => {
    const { server, desk, run } = await start();
    desk.heard.length = 0;
    for (const line of ["HSET h f v", "PEXPIRE h 5"]) await run(line);
    server.clock.advance(6);
    for (const line of ["EXISTS h", "SWAPDB 0 1", "FLUSHDB"]) await run(line);
    expect(desk.heard).toEqual([
      "hset h v",
      "expire h v",
      "expired h false",
      "replacement 0",
      "replacement 1",
      "flush 0",
    ]);
  });

  test("gets slices for its jobs, and its memory moves with compaction", async () => {
    const { server, host } = await start();
    const memory = host.newMemory();
    const block = memory.allocate(80);
    const fail = () => {
      throw new Error("a job that throws is dropped");
    };
    host.schedule({ hasWork: true, step: fail });
    host.schedule({
      get hasWork() {
        return block.float64[9] < 5;
      },
      step: () => block.float64[9]++,
    });
    await expect.poll(() => host.hasWork).toBe(false);
    relocateEverything(server.engine);
    expect(block.float64[9]).toBe(5);
    memory.release();
  });

  test("has options like any others, and is listed", async () => {
    const { run } = await start({ "notes.limit": 3 });
    expect(await run("NOTE.SET a four")).toEqual(error("too long"));
    expect(await run("CONFIG SET NOTES.LIMIT many")).toEqual(error("integer"));
    await run("CONFIG SET notes.limit 4");
    expect([await run("CONFIG GET notes.*"), await run("NOTE.SET a four")]).toEqual([["notes.limit", "4"], "OK"]);
    expect(await run("MODULE LIST")).toContainEqual(["name", "notes", "ver", 7, "path", "", "args", []]);
    expect(await run("INFO modules")).toContain("\r\nmodule:name=notes,ver=7,");
    expect(await run("COMMAND LIST FILTERBY MODULE notes")).toContain("motto|set");
    await expect(createServer({ config: { "notes.limit": 3 } })).rejects.toThrow('"notes.limit": unknown option');
  });

  const command = { name: "X", summary: "", arity: 1, run() {} };
  test.each([
    [{ commands: undefined }, "it is no module"],
    [{ commands: [{ ...command, name: "get" }] }, "exists already"],
    [{ commands: [{ ...command, name: "X Y" }] }, "needs a command X"],
    [{ commands: [{ ...command, run: undefined }] }, "needs run()"],
    [{ commands: [{ ...command, flags: ["writes"] }] }, "unknown flag"],
    [{ commands: [{ ...command, keys: [{ index: 1, flags: [] }] }] }, "beyond its arity"],
    [{ types: [{ ...tallyType, name: "short" }] }, "nine letters"],
    [{ types: [tallyType, tallyType] }, "exists already"],
    [{ [Symbol.for("redshank.copy")]: {} }, "another copy"],
    [{ start: () => JSON.parse("{") }, "bad does not start"],
  ])("that is malformed stops the start (%#)", async (parts, reason) => {
    await expect(createServer({ modules: [{ name: "bad", version: 1, commands: [], ...parts }] })).rejects.toThrow(
      reason,
    );
  });
});
