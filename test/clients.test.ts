import { expect, test } from "vitest";
import { ManualClock } from "../src/testing/manual-clock.ts";
import { encodeCommand, plain } from "./support/raw-client.ts";
import { startServer } from "./support/test-server.ts";

const MIB = 1024 * 1024;
const run = async (client, ...lines) => (await client.pipeline(lines.map((line) => line.split(" ")))).map(plain);

test("CLIENT LIST shows each connection's state, and filters by type and id", async () => {
  const server = await startServer();
  const [worker, listener] = [await server.connect(), await server.connect()];
  const [id] = await run(
    worker,
    "CLIENT ID",
    "CLIENT SETNAME worker",
    "CLIENT SETINFO lib-name tern",
    "SELECT 3",
    "WATCH k",
    "MULTI",
    "GET k",
  );
  await listener.call("SUBSCRIBE", "a");
  const line = await server.call("CLIENT", "LIST", "ID", id);
  expect(
    Object.fromEntries(
      line
        .trim()
        .split(" ")
        .map((field) => field.split("=")),
    ),
  ).toMatchObject({
    addr: `127.0.0.1:${worker.socket.localPort}`,
    laddr: `127.0.0.1:${server.port}`,
    name: "worker",
    flags: "x",
    db: "3",
    multi: "1",
    watch: "1",
    cmd: "get",
    user: "default",
    "lib-name": "tern",
  });
  expect(await server.call("CLIENT", "LIST", "TYPE", "pubsub")).toMatch(/^[^\n]* flags=P [^\n]*\n$/);
  expect((await listener.call("RESET")) && (await listener.call("CLIENT", "SETNAME", "a b")).error).toContain(
    "cannot contain spaces",
  );
});

test("CLIENT KILL closes what matches, and its caller only when asked to", async () => {
  const server = await startServer();
  const [killer, first, second] = [await server.connect(), await server.connect(), await server.connect()];
  await second.call("PING");
  expect(await killer.call("CLIENT", "KILL", `127.0.0.1:${first.socket.localPort}`)).toBe("OK");
  expect(
    await run(killer, "CLIENT KILL MAXAGE 1000", "CLIENT KILL TYPE normal", "CLIENT KILL USER default SKIPME no"),
  ).toEqual([0, 1, 1]);
  await Promise.all([killer.closed, first.closed, second.closed]);
  await expect(server.call("CLIENT", "KILL", "USER", "nobody")).rejects.toThrow("ERR No such user 'nobody'");
});

test("CLIENT REPLY silences replies and errors, but the commands run", async () => {
  const client = await (await startServer()).connect();
  client.write(
    "CLIENT REPLY SKIP\r\nINCR n\r\nINCR n\r\nCLIENT REPLY OFF\r\nINCR n\r\nNOSUCH\r\nCLIENT REPLY SKIP\r\nINCR n\r\nINCR n\r\nCLIENT REPLY ON\r\nGET n\r\n",
  );
  expect([await client.next(), await client.next(), await client.next()]).toEqual([2, "OK", "5"]);
});

test.each(["OFF", "SKIP"])("CLIENT REPLY %s silences a blocked command, however its wait ends", async (mode) => {
  const server = await startServer();
  const client = await server.connect();
  const id = await client.call("CLIENT", "ID");
  for (const endWait of [
    () => server.clock.advance(1000),
    () => server.call("RPUSH", "queue", "a"),
    () => server.call("CLIENT", "UNBLOCK", id, "ERROR"),
  ]) {
    client.write(`CLIENT REPLY ${mode}\r\nBLPOP queue 1\r\nCLIENT REPLY ON\r\n`);
    await expect.poll(() => server.engine.blocking.waiterCount).toBe(1);
    await endWait();
    expect(await client.next()).toBe("OK");
  }
});

test("CLIENT REPLY OFF lets through the invalidations that a client's own writes cause", async () => {
  const client = await (await startServer()).connect();
  await run(client, "HELLO 3", "CLIENT TRACKING ON", "GET k");
  client.write("CLIENT REPLY OFF\r\nSET k v\r\nCLIENT REPLY ON\r\n");
  expect([await client.next(), await client.next()]).toEqual([["invalidate", ["k"]], "OK"]);
});

test("a client's qbuf counts the command that is running", async () => {
  const client = await (await startServer()).connect();
  expect(await client.call("CLIENT", "INFO")).toContain(` qbuf=${encodeCommand(["CLIENT", "INFO"]).length} `);
});

test("a name has a limit", async () => {
  await expect((await startServer()).call("CLIENT", "SETNAME", "n".repeat(4097))).rejects.toThrow("4096 bytes");
});

test("CLIENT PAUSE WRITE holds writes and expiry, in order, until its time is up", async () => {
  const clock = new ManualClock();
  const server = await startServer({}, { clock });
  const writer = await server.connect();
  await server.call("SET", "fleeting", 1, "PX", 5);
  await server.call("CLIENT", "PAUSE", 1000, "WRITE");
  const replies = run(writer, "GET n", "INCR n", "GET n");
  await expect.poll(() => server.engine.pause.postponed.size).toBe(1);
  server.clock.advance(10);
  clock.advance(999);
  expect([await server.call("GET", "n"), await server.call("GET", "fleeting"), await server.call("DBSIZE")]).toEqual([
    null,
    null,
    1,
  ]);
  clock.advance(1);
  expect(await replies).toEqual([null, 1, "1"]);
});

test("CLIENT UNBLOCK ends a wait as a timeout or an error", async () => {
  const server = await startServer();
  const waiter = await server.connect();
  const id = await waiter.call("CLIENT", "ID");
  for (const [reason, reply] of [
    ["TIMEOUT", null],
    ["ERROR", { error: "UNBLOCKED client unblocked via CLIENT UNBLOCK" }],
  ]) {
    waiter.send("BLPOP", "queue", 0);
    await expect.poll(() => server.call("CLIENT", "UNBLOCK", id, reason)).toBe(1);
    expect(await waiter.next()).toEqual(reply);
  }
});

test("RESET undoes all that a connection has set up", async () => {
  const client = await (await startServer()).connect();
  await run(
    client,
    "HELLO 3 SETNAME old",
    "SELECT 2",
    "CLIENT TRACKING ON",
    "CLIENT NO-TOUCH ON",
    "SUBSCRIBE a",
    "WATCH k",
    "MULTI",
    "RESET",
  );
  expect(await client.call("CLIENT", "INFO")).toMatch(
    / name= .* flags=N db=0 sub=0 .* multi=-1 watch=0 .* redir=-1 resp=2 /,
  );
});

test("CLIENT NO-TOUCH leaves idle times alone, except for TOUCH", async () => {
  const server = await startServer();
  const client = await server.connect();
  await run(client, "SET k v", "CLIENT NO-TOUCH ON");
  server.clock.advance(5000);
  expect(await run(client, "GET k", "OBJECT IDLETIME k", "TOUCH k", "OBJECT IDLETIME k")).toEqual(["v", 5, 1, 0]);
});

test("past maxclients, a connection is told why and closed", async () => {
  const server = await startServer({ maxclients: 1 });
  const first = await server.connect();
  await first.call("PING");
  const second = await server.connect();
  expect(await second.next()).toEqual({ error: "ERR max number of clients reached" });
  await second.closed;
  expect((await first.info()).rejected_connections).toBe("1");
});

test("timeout closes idle clients, but not those that wait for something", async () => {
  const clock = new ManualClock();
  const server = await startServer({ timeout: 5 }, { clock });
  const [idle, listener, waiter] = [await server.connect(), await server.connect(), await server.connect()];
  await listener.call("SUBSCRIBE", "a");
  waiter.send("BLPOP", "queue", 0);
  await expect.poll(() => server.engine.blocking.waiterCount).toBe(1);
  clock.advance(4900);
  expect(server.engine.clients.byId.size).toBe(3);
  clock.advance(1200);
  await idle.closed;
  expect(server.engine.clients.byId.size).toBe(2);
  await server.call("RPUSH", "queue", "a");
  clock.advance(4900);
  expect(await server.call("CLIENT", "LIST")).toMatch(/ idle=4 .* cmd=blpop /);
  clock.advance(1200);
  await waiter.closed;
});

test("a soft output limit closes a client only once it has lasted", async () => {
  const clock = new ManualClock();
  const server = await startServer({ "client-output-buffer-limit": "pubsub 0 1mb 10" }, { clock });
  const slow = await server.connect();
  await slow.call("SUBSCRIBE", "a");
  slow.socket.pause();
  for (let i = 0; i < 25; i++) await server.call("PUBLISH", "a", "x".repeat(MIB));
  clock.advance(9000);
  expect(await server.call("PUBLISH", "a", "x")).toBe(1);
  clock.advance(2000);
  expect(await server.call("PUBLISH", "a", "x")).toBe(0);
});

test("messages that a client sends to itself count towards its output limit", async () => {
  const server = await startServer({ "client-output-buffer-limit": "pubsub 2mb 0 0" });
  const client = await server.connect();
  await run(client, "HELLO 3");
  for (let i = 1; i <= 200; i++) await client.call("PSUBSCRIBE", "*".repeat(i));
  let peakBytes = 0;
  const { pool } = server.engine;
  const take = pool.take.bind(pool);
  pool.take = (bytes) => {
    peakBytes = Math.max(peakBytes, pool.lentBytes);
    return take(bytes);
  };
  client.send("PUBLISH", "a", "x".repeat(MIB));
  await client.closed;
  expect(peakBytes).toBeLessThan(10 * MIB);
});

test("input past client-query-buffer-limit closes its client", async () => {
  const server = await startServer({ "client-query-buffer-limit": "1mb" });
  const client = await server.connect();
  client.send("SET", "k", "x".repeat(2 * MIB));
  await client.closed;
  expect(await server.call("EXISTS", "k")).toBe(0);
});

test.each([
  { limit: "maxmemory-clients", config: { "maxmemory-clients": "20mb" }, ceilingBytes: Infinity },
  { limit: "the process's memory", config: {}, ceilingBytes: 30 * MIB },
])("one reply that would pass $limit closes only its client", async ({ config, ceilingBytes }) => {
  let engine;
  const residentBytes = () => (engine ? engine.pool.lentBytes + engine.keyspace.storage.heap.touchedBytes : 0);
  const server = await startServer(config, { memory: { ceilingBytes, residentBytes } });
  engine = server.engine;
  const [greedy, modest] = [await server.connect(), await server.connect()];
  await modest.call("SET", "k", "x".repeat(MIB));
  greedy.send("MGET", ...Array(20_000).fill("k"));
  await greedy.closed;
  expect((await modest.info()).evicted_clients).toBe("1");
  await expect.poll(() => engine.pool.lentBytes).toBe(0);
});
