import { describe, expect, test, vi } from "vitest";
import { Migrations } from "../src/persistence/migration/migrations.ts";
import { CommandError } from "../src/protocol/errors.ts";
import { ManualClock } from "../src/testing/manual-clock.ts";
import { makeCertificates } from "./support/certificates.ts";
import { startPeer, startValve } from "./support/fake-peer.ts";
import { plain, type Word } from "./support/raw-client.ts";
import { scratchFolder } from "./support/scratch.ts";
import { freePort } from "./support/server-process.ts";
import { noise, runAll, times } from "./support/specimens.ts";
import { startServer } from "./support/test-server.ts";

const PATIENT_MS = 60_000;
const to = (port: number, key: string, ...options: Word[]) => [
  "MIGRATE",
  "127.0.0.1",
  port,
  key,
  0,
  PATIENT_MS,
  ...options,
];

async function start({ sourceConfig = {}, targetConfig = {}, platform = {} } = {}) {
  const [source, target] = [await startServer(sourceConfig, platform), await startServer(targetConfig)];
  const client = await source.connect();
  return { source, target, client, call: client.call.bind(client) };
}

/** A MIGRATE of the list `key` that the target has carried out, and whose answer is held. */
async function startHeld(around = (command: Word[]) => [command]) {
  const { source, target, client } = await start();
  const valve = await startValve(target.port);
  await source.call("RPUSH", "key", "a");
  const replies = client.pipeline(around(to(valve.port, "key"))).then((all) => plain(all[all.length - 1]));
  await expect.poll(() => target.call("EXISTS", "key")).toBe(1);
  const finish = () => {
    valve.open();
    return replies;
  };
  return { source, target, client, valve, finish };
}

test("keys move with their expiries, and are logged as one DEL", async () => {
  const { source, target, client, call } = await start();
  await runAll(client, [
    ["SET", "a", 1, "PX", 5000],
    ["SADD", "b", 1],
    ["SET", "c", 3],
  ]);
  const [effects, events] = [source.recordEffects(), source.recordEvents()];
  expect(await call("MIGRATE", "127.0.0.1", target.port, "", 3, PATIENT_MS, "KEYS", "a", "b", "a", "none")).toBe("OK");
  expect([await call(...to(target.port, "c", "COPY")), await call(...to(target.port, "a"))]).toEqual(["OK", "NOKEY"]);
  expect([await call("KEYS", "*"), await target.call("KEYS", "*")]).toEqual([["c"], ["c"]]);
  await target.call("SELECT", 3);
  expect([await target.call("PTTL", "a"), await target.call("SMEMBERS", "b")]).toEqual([5000, ["1"]]);
  expect([effects(), events().filter((each) => each.startsWith("del"))]).toEqual([
    [["DEL", "a", "b"]],
    ["del a", "del b"],
  ]);
});

test("only the keys that the target takes are deleted", async () => {
  const { target, call } = await start();
  await Promise.all([call("MSET", "a", "new", "b", "new"), target.call("SET", "a", "old")]);
  const refusal = (message: string) => ({ error: `ERR Target instance replied with error: ${message}` });
  expect(await call("MIGRATE", "127.0.0.1", target.port, "b", 99, PATIENT_MS)).toEqual(
    refusal("ERR DB index is out of range"),
  );
  expect(await target.call("DBSIZE")).toBe(1);
  expect(await call(...to(target.port, "", "KEYS", "a", "b"))).toEqual(
    refusal("BUSYKEY Target key name already exists."),
  );
  expect([await call("KEYS", "*"), await target.call("MGET", "a", "b")]).toEqual([["a"], ["old", "new"]]);
  expect([await call(...to(target.port, "a", "REPLACE")), await target.call("GET", "a")]).toEqual(["OK", "new"]);
});

test("it logs in each time, lends no one its login, and hides the password", async () => {
  const { target, call } = await start({
    sourceConfig: { "slowlog-log-slower-than": 0 },
    targetConfig: { requirepass: "KEYS" },
  });
  await call("SET", "a", 1);
  const copy = (...options: Word[]) => call(...to(target.port, "a", "COPY", "REPLACE", ...options));
  expect([await copy("AUTH", "KEYS"), await copy("AUTH2", "default", "KEYS")]).toEqual(["OK", "OK"]);
  expect((await call("SLOWLOG", "GET", 1))[0][3].slice(-3)).toEqual(["AUTH2", "(redacted)", "(redacted)"]);
  expect((await copy()).error).toContain("NOAUTH");
  target.engine.config.update({ requirepass: "other" });
  expect((await copy("AUTH", "KEYS")).error).toContain("WRONGPASS");
  expect(await call("COMMAND", "GETKEYS", ...to(1, "", "AUTH", "KEYS", "KEYS", "x", "y"))).toEqual(["x", "y"]);
});

describe("its connection", () => {
  test("is used again, and closed after ten idle seconds", async () => {
    const clock = new ManualClock();
    const { target, client, call } = await start({ platform: { clock } });
    await runAll(client, [["MSET", "a", 1, "b", 2], to(target.port, "a"), to(target.port, "b")]);
    expect([target.engine.stats.connectionsReceived, (await client.info()).migrate_cached_sockets]).toEqual([1, "1"]);
    clock.advance(10_200);
    expect(await call("INFO", "stats")).toContain("migrate_cached_sockets:0");
    await expect.poll(() => target.engine.clients.byId.size).toBe(0);
  });

  test("is made anew, once, if a cached one turns out to be dead", async () => {
    const { client, call } = await start();
    const port = await startPeer((socket) =>
      socket.once("data", () => socket.once("data", () => socket.destroy()).write("+OK\r\n")),
    );
    await runAll(client, [["MSET", "a", 1, "b", 2], to(port, "a"), to(port, "b")]);
    expect(await call("DBSIZE")).toBe(0);
  });

  test.each([
    ["closes", (socket) => socket.once("data", () => socket.destroy()), /^IOERR error or timeout reading to target/],
    ["speaks HTTP", (socket) => socket.once("data", () => socket.write("HTTP/1.1 400 Bad\r\n")), /^IOERR/],
    ["says something else", (socket) => socket.once("data", () => socket.write("+QUEUED\r\n")), /other than OK/],
  ])("to a target that %s costs no key", async (_, behave, message) => {
    const { call } = await start();
    await call("SET", "a", 1);
    expect((await call(...to(await startPeer(behave), "a"))).error).toMatch(message);
    expect([await call("INCR", "a"), await call("INFO", "commandstats")]).toEqual([
      2,
      expect.stringMatching(/migrate:calls=1.*failed_calls=1/),
    ]);
  });

  test("that cannot be made, or stays silent, is an error", async () => {
    const { call } = await start();
    await call("SET", "a", 1);
    const cannotConnect = { error: "IOERR error or timeout connecting to the client" };
    for (const port of [70_000, "port"])
      expect(await call("MIGRATE", "127.0.0.1", port, "a", 0, 0)).toEqual(cannotConnect);
    const silent = await startPeer(() => {});
    expect(await call("MIGRATE", "", silent, "a", 0, 0)).toEqual(cannotConnect);
    expect((await call("MIGRATE", "127.0.0.1", silent, "a", 0, 20)).error).toMatch(/^IOERR/);
    expect(await call("GET", "a")).toBe("1");
  });

  test("uses TLS under tls-cluster, and only with a target that the authority vouches for", async () => {
    const { dir } = scratchFolder();
    makeCertificates(dir);
    const keys = (name: string, prefix = "tls") => ({
      [`${prefix}-cert-file`]: `${dir}/${name}.crt`,
      [`${prefix}-key-file`]: `${dir}/${name}.key`,
      "tls-ca-cert-file": `${dir}/ca.crt`,
    });
    const port = await freePort();
    const { target, call } = await start({
      sourceConfig: { "tls-cluster": true, ...keys("client", "tls-client") },
      targetConfig: { "tls-port": port, ...keys("stranger") },
    });
    await call("SET", "a", noise(600_000));
    expect((await call(...to(port, "a"))).error).toMatch(/^IOERR .* connecting/);
    await target.call("CONFIG", "SET", ...Object.entries(keys("server")).flat());
    expect([await call(...to(port, "a")), await target.call("STRLEN", "a")]).toEqual(["OK", 600_000]);
  });
});

describe("while it waits", () => {
  test("writes to its keys wait too, and all else is served", async () => {
    const { source, target, finish } = await startHeld();
    const writes = [
      [["RPUSH", "key", "b"]],
      [["MULTI"], ["RPUSH", "key", "b"], ["EXEC"]],
      [["SET", "key", 1, "NX"]],
      [["SWAPDB", 1, 2]],
    ];
    const replies = writes.map(async (commands) => (await source.connect()).pipeline(commands));
    await expect.poll(() => source.engine.pause.postponed.size).toBe(writes.length);
    expect([await source.call("LRANGE", "key", 0, -1), await source.call("SUNIONSTORE", "other", "none")]).toEqual([
      ["a"],
      0,
    ]);
    expect(await finish()).toBe("OK");
    await Promise.all(replies);
    expect([await source.call("LRANGE", "key", 0, -1), await target.call("LRANGE", "key", 0, -1)]).toEqual([
      ["b", "b"],
      ["a"],
    ]);
  });

  test.each([
    { script: "redis.call('RPUSH', 'key', 'b')", reply: "OK", list: ["a", "b"], ttl: -1 },
    { script: "redis.call('DEL', 'key') redis.call('RPUSH', 'key', 'c')", reply: "OK", list: ["c"], ttl: -1 },
    { script: "redis.call('PEXPIRE', 'key', 900)", reply: "OK", list: ["a"], ttl: 900 },
    { script: "redis.call('LPOP', 'key')", reply: "NOKEY", list: [], ttl: -2 },
  ])("a script that gets past with $script is not lost", async ({ script, reply, list, ttl }) => {
    const { source, target, finish } = await startHeld();
    await source.call("EVAL", script, 0);
    expect([await finish(), await source.call("DBSIZE")]).toEqual([reply, 0]);
    expect([await target.call("LRANGE", "key", 0, -1), await target.call("PTTL", "key")]).toEqual([list, ttl]);
  });

  test("a script that never stops writing a huge key cannot keep it from moving, and loses nothing", async () => {
    const { source, target, client, call } = await start();
    await runAll(client, [["RPUSH", "key", ...times(60_000, String)]]);
    let reply: unknown;
    call(...to(target.port, "key")).then((answer) => {
      reply = answer;
    });
    let pushes = 0;
    for (; reply === undefined; pushes++) await source.call("EVAL", "redis.call('RPUSH', 'key', 'more')", 0);
    const [left, moved] = [await source.call("LLEN", "key"), await target.call("LLEN", "key")] as number[];
    expect([reply, left + moved, moved > 60_000]).toEqual(["OK", 60_000 + pushes, true]);
  });

  test("a huge key is encoded over many turns", async () => {
    const { source, target, client, call } = await start();
    await runAll(client, [["SET", "key", noise(6_000_000)]]);
    const step = vi.spyOn(source.engine.feature(Migrations), "step");
    expect([await call(...to(target.port, "key")), await target.call("STRLEN", "key")]).toEqual(["OK", 6_000_000]);
    expect(step.mock.calls.length).toBeGreaterThan(40);
  });

  test("its client may leave, and the key still ends up in one place", async () => {
    const { source, client, finish } = await startHeld();
    await source.call("CLIENT", "KILL", "TYPE", "normal");
    await Promise.all([client.closed, finish().catch(() => {})]);
    await expect.poll(() => source.call("DBSIZE")).toBe(0);
  });

  test("a pause of writes puts off the deletion", async () => {
    const { source, finish } = await startHeld();
    await source.call("CLIENT", "PAUSE", PATIENT_MS, "WRITE");
    const replied = finish();
    for (let turn = 0; turn < 50; turn++) expect(await source.call("DBSIZE")).toBe(1);
    await source.call("CLIENT", "UNPAUSE");
    expect([await replied, await source.call("DBSIZE")]).toEqual(["OK", 0]);
  });

  test("a server that stops taking writes keeps the key", async () => {
    const { source, finish } = await startHeld();
    source.engine.restrictions.set(source, { error: new CommandError("READONLY replica"), refusesWrites: true });
    expect([await finish(), await source.call("LLEN", "key")]).toEqual([{ error: "READONLY replica" }, 1]);
  });

  test("the server can stop", async () => {
    const { source, finish } = await startHeld();
    await Promise.all([source.close(), expect(finish()).rejects.toThrow("closed")]);
  });
});

describe("as part of", () => {
  test("a transaction, it keeps that one step by making everybody wait", async () => {
    const { source, finish } = await startHeld((command) => [
      ["MULTI"],
      ["INCR", "n"],
      command,
      ["INCR", "n"],
      ["EXEC"],
    ]);
    const seen = source.call("GET", "n");
    expect(source.engine.pause.postponed.size).toBe(1);
    expect([await finish(), await seen, await source.call("KEYS", "*")]).toEqual([[1, "OK", 2], "2", ["n"]]);
  });

  test("a transaction, its failure is one reply and its effect lies within the unit", async () => {
    const { source, target, client } = await start();
    await source.call("SET", "a", 1);
    const effects = source.recordEffects();
    const replies = await client.pipeline([["MULTI"], to(70_000, "a"), to(target.port, "a"), ["INCR", "a"], ["EXEC"]]);
    expect(plain(replies[4])).toEqual([{ error: expect.stringMatching(/^IOERR/) }, "OK", 1]);
    expect(effects()).toEqual([["MULTI"], ["DEL", "a"], ["INCR", "a"], ["EXEC"]]);
  });

  test("a transaction, it does not take a key that is already moving", async () => {
    const { source, target, finish } = await startHeld();
    const commands = [["SELECT", 1], ["MULTI"], ["SELECT", 0], to(target.port, "key", "REPLACE"), ["EXEC"]];
    expect(plain((await (await source.connect()).pipeline(commands))[4])[1].error).toMatch(/^TRYAGAIN/);
    expect([await finish(), await target.call("LLEN", "key")]).toEqual(["OK", 1]);
  });

  test("a script, it is refused", async () => {
    const { target, call } = await start();
    await call("SET", "a", 1);
    expect((await call("EVAL", "return redis.call(unpack(ARGV))", 0, ...to(target.port, "a"))).error).toContain(
      "a script cannot",
    );
    expect(await call("GET", "a")).toBe("1");
  });
});

test("a key that is migrated onto itself is not lost", async () => {
  const { source, call } = await start();
  await call("SET", "a", 1);
  expect((await call("MIGRATE", "127.0.0.1", source.port, "a", 0, 30, "REPLACE")).error).toMatch(/^IOERR/);
  expect(await call("GET", "a")).toBe("1");
});
