import { createHash } from "node:crypto";
import { statSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { Region } from "../src/memory/region.ts";
import { Slice } from "../src/memory/slice.ts";
import type { Connection, ConnectionEvents } from "../src/platform/network.ts";
import { encodeCommand, plain } from "./support/raw-client.ts";
import { scratchFolder } from "./support/scratch.ts";
import { startServer, type TestServer } from "./support/test-server.ts";

const error = (start: string) => ({ error: expect.stringContaining(start) });
const sha256 = (text: string) => createHash("sha256").update(text).digest("hex");
const fieldsOf = (flat: any[]) => Object.fromEntries(flat.flatMap((name, i) => (i % 2 ? [] : [[name, flat[i + 1]]])));

async function clientWith(server: TestServer, rules: string, name = "ann") {
  await server.call("ACL", "SETUSER", name, "on", ">secret", ...rules.split(" "));
  const client = await server.connect();
  expect(await client.call("AUTH", name, "secret")).toBe("OK");
  return client;
}

/** Sends one command over a connection that has no socket and claims this address, and returns the raw reply. */
function askFrom({ engine }: TestServer, remoteAddress: string, ...words: string[]): Promise<string> {
  return new Promise((resolve) => {
    let events: ConnectionEvents;
    const connection: Connection = {
      remoteAddress,
      localAddress: "192.0.2.1:6379",
      kind: "tcp",
      descriptor: -1,
      start(given) {
        events = given;
      },
      send(region, start, end) {
        resolve(new Slice(region, start, end).toString());
        return true;
      },
      pauseReading() {},
      resumeReading() {},
      close: () => queueMicrotask(() => events.onClose()),
    };
    const request = Region.over(Buffer.from(encodeCommand(words)));
    engine.clients.accept(connection).io.onData(request, request.length);
  });
}

describe("passwords", () => {
  test("requirepass holds back every client but the host", async () => {
    const server = await startServer({ requirepass: "sesame" });
    const client = await server.connect();
    expect(await client.call("GET", "k")).toEqual({ error: "NOAUTH Authentication required." });
    expect(await client.call("HELLO", 3)).toEqual(error("NOAUTH HELLO must be called"));
    expect(await client.call("AUTH", "wrong")).toEqual(error("WRONGPASS"));
    expect(await client.call("AUTH", "nobody", "sesame")).toEqual(error("WRONGPASS"));
    expect(await server.call("SET", "k", "v")).toBe("OK");
    expect(await client.call("AUTH", "sesame")).toBe("OK");
    expect(await client.call("AUTH", "wrong")).toEqual(error("WRONGPASS"));
    expect(await client.call("GET", "k")).toBe("v");
    expect(await client.call("RESET")).toBe("RESET");
    expect(await client.call("GET", "k")).toEqual(error("NOAUTH"));
  });

  test("a HELLO that fails changes neither protocol nor name", async () => {
    const client = await (await startServer({ requirepass: "sesame" })).connect();
    expect(await client.call("HELLO", 3, "AUTH", "default", "no", "SETNAME", "a")).toEqual(error("WRONGPASS"));
    expect(fieldsOf(await client.call("HELLO", 2, "AUTH", "default", "sesame")).proto).toBe(2);
    expect(await client.call("CLIENT", "GETNAME")).toBeNull();
  });

  test("a new password spares those who are in, and its removal lets the others in", async () => {
    const server = await startServer();
    const early = await server.connect();
    expect(await early.call("AUTH", "x")).toEqual(error("ERR AUTH <password> called without any password"));
    await early.call("CONFIG", "SET", "requirepass", "\xff\x00 any bytes");
    const [late, later] = [await server.connect(), await server.connect()];
    expect([await early.call("PING"), await late.call("PING")]).toEqual(["PONG", error("NOAUTH")]);
    expect(await later.call("AUTH", "\xff\x00 any bytes")).toBe("OK");
    await early.call("CONFIG", "SET", "requirepass", "");
    expect(await late.call("SET", "k", "v".repeat(20_000))).toBe("OK");
  });

  test("the host keeps all rights when the default user has none", async () => {
    const server = await startServer();
    await server.call("ACL", "SETUSER", "default", "reset");
    expect(await server.call("SET", "k", "v")).toBe("OK");
    expect(await (await server.connect()).call("PING")).toEqual(error("NOAUTH"));
  });

  test.each([
    ["*11\r\n", "unauthenticated multibulk length"],
    ["*1\r\n$16385\r\n", "unauthenticated bulk length"],
  ])("a stranger who declares %j is dropped", async (frame, reason) => {
    const client = await (await startServer({ requirepass: "sesame" })).connect();
    client.write(frame);
    expect(await client.next()).toEqual({ error: `ERR Protocol error: ${reason}` });
    await client.closed;
  });

  test("a stranger who sends without reading is dropped before much has piled up", async () => {
    const server = await startServer({ requirepass: "sesame" });
    const client = await server.connect();
    client.socket.pause();
    client.write("PING\r\n".repeat(1_000_000));
    // Which of its buffers fills first depends on how much the kernel hands over at once.
    const { stats } = server.engine;
    await expect.poll(() => stats.outputBufferDisconnections + stats.queryBufferDisconnections).toBe(1);
    await client.close();
  });

  test("setting the same password again closes a default user that was opened meanwhile", async () => {
    const server = await startServer({ requirepass: "sesame" });
    await server.call("ACL", "SETUSER", "default", "nopass");
    await server.call("CONFIG", "SET", "requirepass", "sesame");
    expect(await (await server.connect()).call("PING")).toEqual(error("NOAUTH"));
  });

  test("a large command may follow AUTH in the same packet", async () => {
    const client = await (await startServer({ requirepass: "sesame" })).connect();
    const commands = [
      ["AUTH", "sesame"],
      ["DEL", ..."abcdefghijkl"],
      ["SET", "k", "v".repeat(20_000)],
    ];
    expect((await client.pipeline(commands)).map(plain)).toEqual(["OK", 0, "OK"]);
  });

  test("MONITOR and SLOWLOG show no password", async () => {
    const server = await startServer({ "slowlog-log-slower-than": 0 });
    const [monitor, client] = [await server.connect(), await server.connect()];
    await monitor.call("MONITOR");
    await client.pipeline([
      ["ACL", "SETUSER", "ann", "on", ">sesame", "+@all"],
      ["CONFIG", "SET", "masterauth", "sesame", "requirepass", "sesame"],
      ["CONFIG", "SET", "requirepas", "sesame"],
      ["CONFIG", "SET", "hz", "requirepass", "sesame"],
      ["ACL", "DRYRUN", "ann", "AUTH", "sesame"],
      ["AUTH", "sesame"],
      ["AUTH", "ann", "sesame"],
      ["HELLO", 2, "SETNAME", "n", "AUTH", "ann", "sesame"],
      ["ECHO", "end"],
    ]);
    const seen: string[] = [];
    while (!seen.at(-1)?.includes('"end"')) seen.push(await monitor.next());
    const slow = JSON.stringify(await server.call("SLOWLOG", "GET", -1));
    expect(slow).toContain("requirepass");
    expect(seen.join()).toContain("(redacted)");
    expect(slow + seen.join()).not.toContain("sesame");
  });
});

describe("protection", () => {
  test("other machines are turned away until there is a password, or the mode is off", async () => {
    const server = await startServer();
    expect(await askFrom(server, "192.0.2.7:1000", "SET", "k", "v")).toMatch(/^-DENIED .*\r\n$/);
    expect(await server.call("EXISTS", "k")).toBe(0);
    for (const address of ["127.0.0.2:1000", "[::1]:1000"])
      expect(await askFrom(server, address, "PING")).toBe("+PONG\r\n");
    await server.call("CONFIG", "SET", "requirepass", "sesame");
    expect(await askFrom(server, "192.0.2.7:1000", "AUTH", "sesame")).toBe("+OK\r\n");
    await server.call("CONFIG", "SET", "requirepass", "", "protected-mode", "no");
    expect(await askFrom(server, "192.0.2.7:1000", "PING")).toBe("+PONG\r\n");
  });

  test.each([
    { setting: "no", allowed: [false, false] },
    { setting: "local", allowed: [true, false] },
    { setting: "yes", allowed: [true, true] },
  ])("DEBUG and dir with $setting", async ({ setting, allowed }) => {
    const server = await startServer({
      "protected-mode": "no",
      "enable-debug-command": setting,
      "enable-protected-configs": setting,
    });
    for (const [i, address] of ["127.0.0.1:1000", "192.0.2.7:1000"].entries()) {
      expect(await askFrom(server, address, "DEBUG", "SLEEP", "0")).toMatch(
        allowed[i] ? "+OK" : "DEBUG command not allowed",
      );
      expect(await askFrom(server, address, "CONFIG", "SET", "dir", ".")).toMatch(
        allowed[i] ? "+OK" : "can't set protected",
      );
    }
  });
});

describe("permissions", () => {
  test.each([
    ["+get ~*", "GET k", "OK"],
    ["+get ~*", "SET k v", "run the 'set' command"],
    ["+@all -@write +set ~*", "SET k v", "OK"],
    ["+set -@write ~*", "SET k v", "run the 'set' command"],
    ["+config -config|set", "CONFIG GET x", "OK"],
    ["+config -config|set", "CONFIG SET x y", "run the 'config|set' command"],
    ["+select|0", "SELECT 0", "OK"],
    ["+select|0", "SELECT 1", "run the 'select' command"],
    ["+select|0 -@connection", "SELECT 0", "run the 'select' command"],
    ["-@all", "HELLO", "OK"],
    ["+@all ~app:*", "MSET app:1 v other v", "access the 'other' key"],
    ["+@all ~app:*", "GET app", "access the 'app' key"],
    ["+@all ~a?[0-9]", "GET ab7", "OK"],
    ["+@all %W~*", "SET k v", "OK"],
    ["+@all %W~*", "SET k v GET", "access the 'k' key"],
    ["+@all %W~*", "STRLEN k", "OK"],
    ["+@all %R~from %W~to", "COPY from to", "OK"],
    ["+@all %R~from %W~to", "COPY to from", "access the 'to' key"],
    ["+@all %R~k* %W~*k", "INCR k", "access the 'k' key"],
    ["+@all &news.*", "PUBLISH news.1 m", "OK"],
    ["+@all &news.*", "SPUBLISH news.1 m", "OK"],
    ["+@all &news.*", "SUBSCRIBE news.1 other", "access the 'other' channel"],
    ["+@all &news.*", "PSUBSCRIBE news.*", "OK"],
    ["+@all &news.*", "PSUBSCRIBE news.1*", "access the 'news.1*' channel"],
    ["+@all", "UNSUBSCRIBE other", "OK"],
    ["+get ~a (+set ~b)", "SET b v", "OK"],
    ["+get ~a (+set ~b)", "SET a v", "access the 'a' key"],
    ["+mget ~a (+mget ~b)", "MGET a b", "access the 'b' key"],
  ])("%s: %s", async (rules, command, verdict) => {
    const server = await startServer();
    await server.call("ACL", "SETUSER", "ann", ...rules.split(" "));
    expect(await server.call("ACL", "DRYRUN", "ann", ...command.split(" "))).toContain(verdict);
  });

  test("a change reaches connected clients, and a wrong one changes nothing", async () => {
    const server = await startServer();
    const client = await clientWith(server, "+@all ~* &*");
    await expect(server.call("ACL", "SETUSER", "ann", "-get", "+nosuch")).rejects.toThrow(
      "ERR Error in ACL SETUSER modifier '+nosuch': Unknown command or category name in ACL",
    );
    expect(await client.call("GET", "k")).toBeNull();
    await server.call("ACL", "SETUSER", "ann", "-get", "off");
    expect(await client.call("GET", "k")).toEqual({
      error: "NOPERM User ann has no permissions to run the 'get' command",
    });
    expect(await client.call("ACL", "WHOAMI")).toBe("ann");
    expect(await client.call("AUTH", "ann", "secret")).toEqual(error("WRONGPASS"));
  });

  test("rules may name Redis's commands that this version lacks", async () => {
    const server = await startServer();
    await server.call("ACL", "SETUSER", "ann", "+psync", "-module|load");
    expect(await server.call("ACL", "LIST")).toContainEqual(expect.stringMatching(/-@all \+psync -module\|load$/));
  });

  test("EXEC checks again what was queued", async () => {
    const server = await startServer();
    const client = await clientWith(server, "+@all ~*");
    await client.pipeline([["MULTI"], ["SET", "a", 1], ["SET", "b", 1]]);
    await server.call("ACL", "SETUSER", "ann", "resetkeys", "~a");
    expect(await client.call("EXEC")).toEqual(["OK", error("no permission to touch the specified keys")]);
  });

  test("a removed user's clients are dropped, and its own transaction gets no further", async () => {
    const server = await startServer();
    const [idle, busy] = [await clientWith(server, "+@all ~*"), await clientWith(server, "+@all")];
    await busy.pipeline([["MULTI"], ["ACL", "DELUSER", "ann", "nobody"], ["SET", "k", "v"]]);
    expect(await busy.call("EXEC")).toEqual([1, error("NOPERM")]);
    await Promise.all([idle.closed, busy.closed]);
    await expect(server.call("ACL", "DELUSER", "default")).rejects.toThrow("cannot be removed");
  });

  test("only the subscribers who lose a channel are dropped", async () => {
    const server = await startServer();
    const subscribe = async (...words: string[]) => {
      const client = await clientWith(server, "+@all allchannels");
      await client.call(...words);
      return client;
    };
    const kept = await subscribe("SUBSCRIBE", "a1");
    const lost = [
      await subscribe("SUBSCRIBE", "b"),
      await subscribe("SSUBSCRIBE", "b"),
      await subscribe("PSUBSCRIBE", "a1*"),
    ];
    await server.call("ACL", "SETUSER", "ann", "resetchannels", "&a*");
    await Promise.all(lost.map((client) => client.closed));
    expect(await server.call("PUBLISH", "a1", "m")).toBe(1);
    expect(await kept.next()).toEqual(["message", "a1", "m"]);
  });
});

test("ACL LOG groups like refusals for a minute, and keeps the latest", async () => {
  const server = await startServer({ "acllog-max-len": 3 });
  const client = await clientWith(server, "+get +multi ~a");
  const log = async () => ((await server.call("ACL", "LOG")) as any[]).map(fieldsOf);
  await client.pipeline([
    ["GET", "b"],
    ["AUTH", "bob", "x"],
    ["GET", "b"],
  ]);
  expect(await log()).toMatchObject([
    { count: 2, reason: "key", object: "b", username: "ann", context: "toplevel", "entry-id": 0 },
    {
      count: 1,
      reason: "auth",
      object: "AUTH",
      username: "bob",
      "client-info": expect.stringMatching(/^id=.*user=ann/),
    },
  ]);
  server.clock.advance(60_001);
  await client.pipeline([["GET", "b"], ["MULTI"], ["PING"]]);
  expect(await log()).toMatchObject([{ object: "ping", context: "multi" }, { count: 1 }, { "age-seconds": "60.001" }]);
  expect(await server.call("INFO", "stats")).toContain("acl_access_denied_key:3");
  await server.call("ACL", "LOG", "RESET");
  expect(await log()).toEqual([]);
});

test("ACL GENPASS rounds up to whole digits", async () => {
  const server = await startServer();
  expect(await server.call("ACL", "GENPASS")).toMatch(/^[0-9a-f]{64}$/);
  expect(await server.call("ACL", "GENPASS", 9)).toMatch(/^[0-9a-f]{3}$/);
  await expect(server.call("ACL", "GENPASS", 4097)).rejects.toThrow("up to 4096");
});

describe("the ACL file", () => {
  async function serverWith(text: string, config = {}) {
    const folder = scratchFolder({ "users.acl": text });
    return { ...folder, server: await startServer({ dir: folder.dir, aclfile: "users.acl", ...config }) };
  }

  test("may have a byte order mark, CRLF, comments, tabs and quotes in a password", async () => {
    const { server } = await serverWith('\xef\xbb\xbf# Staff\r\n\r\n USER\tann  on >it"s (+get ~a) \r\n');
    const client = await server.connect();
    expect(await client.call("AUTH", "ann", 'it"s')).toBe("OK");
    expect(await client.call("GET", "a")).toBeNull();
  });

  test("leaves requirepass in force unless it declares the default user", async () => {
    const { server } = await serverWith("user ann on\n", { requirepass: "sesame" });
    expect(await (await server.connect()).call("PING")).toEqual(error("NOAUTH"));
  });

  test("is saved with hashes and its old mode, and a load drops the clients of users who have gone", async () => {
    const { server, read, write, path } = await serverWith("");
    const { mode } = statSync(path("users.acl"));
    const [ann, bob] = [await clientWith(server, "+ping"), await clientWith(server, "+ping", "bob")];
    await server.call("ACL", "SAVE");
    expect(read("users.acl")).toContain(
      `user ann on sanitize-payload #${sha256("secret")} resetchannels -@all +ping\n`,
    );
    expect(statSync(path("users.acl")).mode).toBe(mode);
    write("users.acl", "user ann on +echo\n");
    await server.call("ACL", "LOAD");
    await bob.closed;
    expect([await ann.call("ECHO", "x"), await ann.call("PING")]).toEqual(["x", error("NOPERM")]);
  });

  test.each([
    ["user bob on +nosuch", "line 2: \"user\": Error in applying operation '+nosuch'"],
    ["user bob on sesame", 'line 2: "user": rule 2: Syntax error'],
    ["user bob <sesame", "does not exist"],
    ["user bob (>sesame", "Unmatched parenthesis"],
    ["user ann", "Duplicate user 'ann'"],
    ["sesame", "line 2: should start with user keyword"],
  ])("with %j is refused whole, without showing a password", async (line, reason) => {
    const { server, write } = await serverWith("user old\n");
    write("users.acl", `user ann\n${line}\n`);
    const { message } = await server.call("ACL", "LOAD").catch((thrown) => thrown);
    expect(message).toContain(reason);
    expect(message).not.toContain("sesame");
    expect(await server.call("ACL", "USERS")).toEqual(["default", "old"]);
    await expect(serverWith(`user ann\n${line}\n`)).rejects.toThrow(reason);
  });
});
