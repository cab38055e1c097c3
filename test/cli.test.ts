import { spawn } from "node:child_process";
import { once } from "node:events";
import { buffer, text } from "node:stream/consumers";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { makeCertificates } from "./support/certificates.ts";
import { startPeer } from "./support/fake-peer.ts";
import { encodeCommand, RawClient } from "./support/raw-client.ts";
import { scratchFolder } from "./support/scratch.ts";
import { freePort, REDIS_VERSION, REDSHANK_CLI, type ServerProcess, startRedis } from "./support/server-process.ts";
import { startServer } from "./support/test-server.ts";

type Arg = string | number;

function start(args: Arg[], { client = REDSHANK_CLI, password = "" } = {}) {
  const env = { PATH: process.env.PATH, ...(password && { REDISCLI_AUTH: password }) };
  const child = spawn(client[0], [...client.slice(1), ...args.map(String)], { env });
  child.stdin.on("error", () => {});
  onTestFinished(() => void child.kill());
  return child;
}

/** The input and the standard output are byte strings. */
async function run(args: Arg[], { input = "", ...options }: Parameters<typeof start>[1] & { input?: string } = {}) {
  const child = start(args, options);
  child.stdin.end(input, "latin1");
  const [out, err, [status]] = await Promise.all([buffer(child.stdout), text(child.stderr), once(child, "close")]);
  return { out: out.toString("latin1"), err, status };
}

/** A client whose input stays open. */
function converse(args: Arg[]) {
  const child = start(args);
  const seen = { out: "", err: "" };
  child.stdout.on("data", (chunk) => (seen.out += chunk));
  child.stderr.on("data", (chunk) => (seen.err += chunk));
  return { child, seen, closed: once(child, "close"), hears: (out: string) => expect.poll(() => seen.out).toBe(out) };
}

describe.skipIf(REDIS_VERSION === undefined)("beside redis-cli, on real Redis", () => {
  let redis: ServerProcess;
  beforeAll(async () => {
    redis = await startRedis(["--enable-debug-command", "yes"]);
  });
  afterAll(() => redis.stop());

  async function expectSame(args: Arg[], input = ""): Promise<string> {
    const admin = await RawClient.connect(redis.port);
    const results = [];
    for (const client of [REDSHANK_CLI, ["redis-cli"]]) {
      await admin.pipeline([["FLUSHALL"], ["SET", "a key", "a value"]]);
      results.push(await run(["-p", redis.port, ...args], { client, input }));
    }
    await admin.close();
    expect(results[0]).toEqual(results[1]);
    return results[0].out;
  }

  const COMMANDS = String.raw`
    SET k "quote\" slash\\ \n\t\x00\x1b\xff"
    GET k
    GET missing
    RPUSH list a b c d e f g h i j k
    LRANGE list 0 -1
    LRANGE missing 0 -1
    INCR list
    HSET h f 'it\'s' g ""
    HGETALL h
    HGETALL missing
    SMEMBERS missing
    ZADD z 1.5 a 2 b
    ZRANGE z 0 -1 WITHSCORES
    XADD s 1-1 f v
    XREAD STREAMS s 0
    2 INCRBY n 4611686018427387903
    GET "unclosed
    MULTI
    GET missing
    INCR list
    LRANGE list 0 9
    EXEC
    SELECT 2
    DBSIZE
    INFO cluster
    DEBUG PROTOCOL set
    DEBUG PROTOCOL map
    DEBUG PROTOCOL verbatim
    EVAL "return {map={a={1,{2,{}}}}}" 0
    EVAL "return {map={a={map={b={1}}}}}" 0
    QUIT
    PING`;

  test.each(
    ["--no-raw", "--raw", "--csv", "--json"].flatMap((format) => [
      [format, "-2"],
      [format, "-3"],
    ]),
  )("%s %s prints the same bytes", async (...flags) =>
    expect(await expectSame(flags, COMMANDS)).toContain("9223372036854775806"),
  );

  test.each([
    { args: ["INCRBY", "n", "-5"], has: "-5" },
    { args: ["-r", 3, "-i", 0.01, "INCR", "n"], has: "1\n2\n3\n" },
    { args: ["NOPE"], has: "ERR unknown" },
    { args: ["-e", "NOPE"], has: "" },
    { args: ["-x", "ECHO"], input: "\xff\x00\r\n", has: "\xff\x00\r\n\n" },
    { args: ["--quoted-input", "ECHO", '"\\xff é"'], has: "\xff \xc3\xa9" },
    { args: ["--scan", "--pattern", "a*"], has: "a key" },
    {
      args: ["--pipe"],
      input: `${encodeCommand(["SET", "a", 1])}INCR a\r\nNOPE\r\nGET a`,
      has: "errors: 1, replies: 4",
    },
  ])("$args gives the same output and status", async ({ args, input, has }) => {
    expect(await expectSame(args, input)).toContain(has);
  });

  test("--eval parts keys from arguments", async () => {
    const file = scratchFolder({ "s.lua": "return {#KEYS, KEYS[2], ARGV[1], ARGV[2]}" }).path("s.lua");
    expect(await expectSame(["--eval", file, "a", "b", ",", "c", ","])).toBe("2\nb\nc\n,\n");
  });
});

test("a mistake in the arguments is named, and nothing is sent", async () => {
  let connections = 0;
  const port = await startPeer(() => connections++);
  const mistakes: [string[], string][] = [
    [["--bigkeys"], "Unknown option --bigkeys"],
    [["-asecret", "PING"], "Put a space after -a"],
    [["-n", "one", "PING"], '"one" is not a database'],
    [["-u", "http://:secret@127.0.0.1"], "-u takes redis://"],
    [["--scan", "--pipe"], "--pipe does not go with --scan"],
    [["SET", "k", "\ufffd"], "not UTF-8"],
    [["--eval", "/no/such.lua"], "ENOENT"],
  ];
  for (const [args, message] of mistakes) {
    const { err, status } = await run(["-p", port, ...args]);
    expect([err, status]).toEqual([expect.stringContaining(message), 1]);
    expect(err).not.toMatch(/secret|\n +at /);
  }
  expect(connections).toBe(0);
});

test("it logs in by URL or environment, and runs nothing after a failed login or SELECT", async () => {
  const server = await startServer();
  const { port } = server;
  await server.call("ACL", "SETUSER", "app", "on", ">p@ß", "~*", "+@all");
  const byUrl = await run(["-u", `redis://app:p%40ß@127.0.0.1:${port}/3`, "CLIENT", "INFO"]);
  expect(byUrl).toMatchObject({
    out: expect.stringMatching(/db=3 .*user=app/),
    err: expect.stringMatching(/^Warning/),
  });
  const asApp = ["-p", port, "--user", "app"];
  expect(await run([...asApp, "ACL", "WHOAMI"], { password: "p@ß" })).toEqual({ out: "app\n", err: "", status: 0 });
  expect(await run([...asApp, "SET", "k", 1], { password: "wrong" })).toMatchObject({ out: "", status: 1 });
  expect(await run(["-p", port, "-n", 99, "SET", "k", 1])).toMatchObject({ out: "", status: 1 });
  expect(await server.call("DBSIZE")).toBe(0);
});

test("a new connection gets the login, protocol and database back, but never half a transaction", async () => {
  const server = await startServer();
  await server.call("ACL", "SETUSER", "app", "on", ">secret", "~*", "+@all");
  const { child, seen, closed, hears } = converse(["-p", server.port]);
  const cutOff = async () => {
    await server.call("CLIENT", "KILL", "USER", "app");
    await expect.poll(() => server.call("CLIENT", "LIST")).not.toContain("user=app");
    // A line that needs no server, so that the client has seen the close before the next command.
    const before = seen.out;
    child.stdin.write('"\n');
    await hears(`${before}Invalid argument(s)\n`);
  };
  child.stdin.write("HELLO 3 SETNAME auth AUTH app secret\nMULTI\nSELECT 5\nEXEC\n");
  await expect.poll(() => seen.out).toMatch(/QUEUED\nOK\n$/);
  await cutOff();
  child.stdin.write("CLIENT INFO\nMULTI\n");
  await expect.poll(() => seen.out).toMatch(/db=5 .*user=app .*resp=3.*\nOK\n$/);
  await cutOff();
  child.stdin.write("SET k 1\n");
  expect(await closed).toEqual([1, null]);
  expect(seen.err).toContain("the transaction with it");
  expect(await server.call("INFO", "keyspace")).not.toContain("keys=");
});

test("-c follows MOVED and ASK, but not for ever, and not in a transaction", async () => {
  const node = async (answer: (request: string) => string) =>
    startPeer((socket) => socket.on("data", (chunk) => socket.write(`${answer(`${chunk}`)}\r\n`)));
  const requests: string[] = [];
  const third = await node((request) => `:${requests.push(request)}`);
  const second = await node(() => `-ASK 7 :${third}`);
  const first = await node((request) => (request.includes("MULTI") ? "+OK" : `-MOVED 7 127.0.0.1:${second}`));
  expect((await run(["-p", first, "GET", "k"])).out).toContain("MOVED 7");
  expect((await run(["-c", "-p", first], { input: "MULTI\nGET k\n" })).out).toContain("MOVED 7");
  const notices = [second, third].map((port) => `-> Redirected to slot [7] located at 127.0.0.1:${port}\n`);
  expect((await run(["-c", "-p", first], { input: "GET k\n" })).out).toBe(`${notices.join("")}2\n`);
  expect(requests).toEqual([encodeCommand(["ASKING"]), encodeCommand(["GET", "k"])]);
  const circle: number = await node(() => `-MOVED 7 127.0.0.1:${circle}`);
  expect(await run(["-c", "-e", "-p", circle, "GET", "k"])).toMatchObject({ status: 1 });
});

test("a transaction is over once its EXEC has been redirected", async () => {
  const other = await startServer();
  await other.call("SET", "k", "found");
  const moved = `-MOVED 7 127.0.0.1:${other.port}`;
  const port = await startPeer((socket) =>
    socket.on("data", (chunk) => socket.write(`${chunk.includes("MULTI") ? "+OK" : moved}\r\n`)),
  );
  expect((await run(["-c", "-p", port], { input: "MULTI\nEXEC\nGET k\n" })).out).toMatch(/found\n$/);
});

test("TLS checks the server's certificate unless told not to", async () => {
  const { dir, path } = scratchFolder();
  makeCertificates(dir);
  const port = await freePort();
  const files = { "tls-cert-file": "server.crt", "tls-key-file": "server.key", "tls-ca-cert-file": "ca.crt" };
  await startServer({ dir, appendonly: false, save: "", "tls-port": port, ...files });
  const ping = (...flags: string[]) =>
    run(["-p", port, "--tls", "--cert", path("client.crt"), "--key", path("client.key"), ...flags, "PING"]);
  expect((await ping("--cacert", path("ca.crt"))).out).toBe("PONG\n");
  expect((await ping("--insecure")).out).toBe("PONG\n");
  for (const flags of [[], ["--cacert", path("ca.crt"), "--sni", "other.example"]])
    expect(await ping(...flags)).toMatchObject({ err: expect.stringMatching(/^Could not connect.*cert/), status: 1 });
});

test("SUBSCRIBE and MONITOR print what comes, until the server goes", async () => {
  const server = await startServer();
  const subscriber = converse(["-p", server.port, "--json", "SUBSCRIBE", "news"]);
  await subscriber.hears('["subscribe","news",1]\n');
  const monitor = converse(["-p", server.port, "MONITOR"]);
  await monitor.hears("OK\n");
  await server.call("PUBLISH", "news", "été\u009b");
  await subscriber.hears('["subscribe","news",1]\n["message","news","été\\u009b"]\n');
  await expect.poll(() => monitor.seen.out).toContain('"PUBLISH" "news"');
  await server.close();
  expect([await subscriber.closed, subscriber.seen.err]).toEqual([[1, null], "Error: Server closed the connection\n"]);
});

test("files may have a byte order mark and CRLF, and --scan lists what --pipe stored", async () => {
  const { port } = await startServer();
  const keys = Array.from({ length: 20_000 }, (_, index) => `key:${index}`);
  const input = `\xef\xbb\xbf${keys.map((key) => `SET ${key} 1\r\n`).join("")}`;
  expect((await run(["-p", port, "--pipe"], { input })).out).toContain("errors: 0, replies: 20000");
  expect((await run(["-p", port, "--scan"])).out.trim().split("\n").sort()).toEqual(keys.sort());
  const lines = "\xef\xbb\xbfDBSIZE\r\n\r\nUNSUBSCRIBE a b\r\nECHO \xff\r\nSHUTDOWN NOSAVE\r\n";
  const out = "20000\nunsubscribe\na\n0\nunsubscribe\nb\n0\n\xff\n";
  expect(await run(["-p", port], { input: lines })).toEqual({ out, err: "", status: 0 });
});

test("a server that is absent, silent or not Redis ends the client with status 1", async () => {
  const silent = await startPeer(() => {});
  const web = await startPeer((socket) => socket.resume().end("HTTP/1.1 400 Bad Request\r\n"));
  const cases: [Arg[], RegExp][] = [
    [["-s", scratchFolder().path("none"), "PING"], /Could not connect to .*none: No such file/],
    [["-p", silent, "--tls", "-t", 0.05, "PING"], /timed out/],
    [["-p", silent, "--pipe", "--pipe-timeout", 0.05], /No reply for 0.05 seconds/],
    [["-p", web, "PING"], /Protocol error/],
  ];
  for (const [args, message] of cases)
    expect(await run(args)).toMatchObject({ err: expect.stringMatching(message), status: 1 });
});
