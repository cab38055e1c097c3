import { chmodSync, lstatSync, readdirSync, statSync, symlinkSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { configFrom, readSetup } from "../src/cli/server-arguments.ts";
import { Config } from "../src/engine/config/config.ts";
import { applyDirectives } from "../src/engine/config/directives.ts";
import { OPTIONS, type OptionName, optionOf } from "../src/engine/config/options.ts";
import { rewriteConfigFile } from "../src/engine/config/rewrite.ts";
import { Log } from "../src/engine/log.ts";
import { nodePlatform } from "../src/platform/platform.ts";
import { embed } from "../src/server/create-server.ts";
import { Instance } from "../src/server/instance.ts";
import { plain, RawClient } from "./support/raw-client.ts";
import { scratchFolder } from "./support/scratch.ts";
import { freePort, REDIS_VERSION, startRedis } from "./support/server-process.ts";
import { startServer } from "./support/test-server.ts";

const NAMES = Object.keys(OPTIONS) as OptionName[];

function load(text: string, ...args: string[]) {
  return configFrom(readSetup([scratchFolder({ "a.conf": text }).path("a.conf"), ...args])).values;
}

/** A server on a free port of loopback, whatever its file says. */
async function startFrom(file: string) {
  const inMemory = ["--save", "", "--appendonly", "no"];
  const config = configFrom(readSetup([file, "--bind", "127.0.0.1", "--port", "0", ...inMemory]));
  const platform = nodePlatform();
  const log = new Log(config, platform.dataClock, () => {});
  const server = embed(await Instance.start({ platform, config, log, keepsFiles: false, usesFreePort: true }));
  onTestFinished(server.close);
  return server;
}

describe("reading", () => {
  test.each([
    ["maxmemory 2GB", { maxmemory: 2 * 2 ** 30 }],
    ["maxmemory 5k", { maxmemory: 5000 }],
    ["\xef\xbb\xbfPORT 1\r\n\t LogLevel  WARNING \r\n  # port 2", { port: 1, loglevel: "warning" }],
    ["port 1\rport 2", { port: 2 }],
    ['requirepass "a b\\x00\\""', { requirepass: 'a b\0"' }],
    ["requirepass '#a\\'b'", { requirepass: "#a'b" }],
    ['logfile "caf\xc3\xa9.log"', { logfile: "café.log" }],
    ["hash-max-ziplist-entries 7\nslave-priority 3", { "hash-max-listpack-entries": 7, "replica-priority": 3 }],
    ["commandlog-slow-execution-max-len 9\nrdb-version-check strict", { "slowlog-max-len": 9 }],
    [
      "save 900 1\nsave 60 100",
      {
        save: [
          { seconds: 900, changes: 1 },
          { seconds: 60, changes: 100 },
        ],
      },
    ],
    ['save ""', { save: [], appendonly: true, appendfsync: "always" }],
    ["bind * -::*", { bind: ["*", "-::*"] }],
    ['save 900 1\nsave ""\nappendonly yes\nappendonly no\nslaveof NO ONE', { save: [], appendonly: false }],
  ])("%j", (text, expected) => {
    expect(load(text)).toMatchObject(expected);
  });

  test("the classes of client-output-buffer-limit add up", () => {
    const limits = load("client-output-buffer-limit normal 1 2 3\nclient-output-buffer-limit pubsub 4 5 6");
    expect(optionOf("client-output-buffer-limit").format(limits["client-output-buffer-limit"])).toMatch(
      /^normal 1 2 3 .* 4 5 6$/,
    );
  });

  test.each([
    ["maxmemroy 1gb", '"maxmemroy": unknown option'],
    ["maxmemory 1.5gb", '"maxmemory": argument must be a memory value'],
    ["port 70000", '"port": argument must be between 0 and 65535'],
    ["port 1 # the first", '"port": wrong number of arguments; a comment needs a line of its own'],
    ["bind 127.0.0.1 # here", '"bind": argument(s) must be addresses'],
    ["bind -", '"bind": argument(s) must be addresses'],
    ["save 900", '"save": Invalid save parameters'],
    ["save 0 1", '"save": Invalid save parameters'],
    ["dbfilename ../dump.rdb", '"dbfilename": dbfilename can\'t be a path'],
    ["shutdown-on-sigterm save nosave", '"shutdown-on-sigterm": shutdown options SAVE and NOSAVE'],
    ["slaveof primary", '"slaveof": expected a host and a port'],
    ["replicaof primary 65536", '"replicaof": Invalid master port'],
    ["syslog-enabled yes", '"syslog-enabled": the log goes only to'],
    ["include /nonexistent/a.conf", '"include": ENOENT'],
    ['requirepass "sesame', "unbalanced quotes"],
    ["requirepass open sesame", '"requirepass": wrong number of arguments'],
    ["requirepass=sesame", '"requirepass": unknown option; write "name value"'],
    ["sesame", "unknown option"],
  ])("%j is refused by its line, and shows no password", (line, reason) => {
    const attempt = () => load(`# First\n${line}\n`);
    expect(attempt).toThrow(`a.conf, line 2: ${reason}`);
    expect(attempt).not.toThrow("sesame");
  });

  test("UTF-16 is refused by name", () => {
    expect(() => load(Buffer.from("\ufeffport 1", "utf16le").toString("latin1"))).toThrow("save it as UTF-8");
  });

  test.each([
    [["--save", "", "--port", "2"], { save: [], port: 2 }],
    [["--save", "--port=2"], { save: [], port: 2 }],
    [['--save ""', "--requirepass", "--port"], { save: [], requirepass: "--port", port: 1 }],
    [["--save", "", "--bind", "a", "-b", "--requirepass=a b=c"], { bind: ["a", "-b"], requirepass: "a b=c" }],
  ])("the arguments %j override the file", (args, expected) => {
    expect(load("port 1\nsave 900 1\nsave 60 100", ...args)).toMatchObject(expected);
  });

  test("includes apply in place, in order, and relative to dir", () => {
    const { dir } = scratchFolder({
      "d/2.conf": "port 2",
      "d/1.conf": "port 1\nhz 1\ntimeout 1",
      "d/.3.conf": "bad",
      "d/x": "bad",
    });
    const text = `dir ${dir}\nhz 5\ninclude */*.conf\ninclude none/*.conf\ntimeout 5`;
    expect(load(text)).toMatchObject({ port: 2, hz: 1, timeout: 5 });
  });

  test("a cycle of includes is refused", () => {
    const { dir } = scratchFolder({ "b.conf": "include c.conf", "c.conf": "\ninclude b.conf" });
    expect(() => load(`dir ${dir}\ninclude b.conf`)).toThrow(/c\.conf, line 2: .*b\.conf includes itself/);
  });
});

describe("CONFIG GET and SET", () => {
  test("GET takes patterns, old names and any letter case", async () => {
    const server = await startServer({ hz: 20 });
    expect(await server.call("CONFIG", "GET", "HZ", "h[z]", "slave-pri*", "none")).toEqual([
      "HZ",
      "20",
      "slave-priority",
      "100",
    ]);
  });

  test("SET changes one class of client-output-buffer-limit and keeps the others", async () => {
    const server = await startServer({ "client-output-buffer-limit": "normal 1gb 0 0" });
    await server.call("CONFIG", "SET", "client-output-buffer-limit", "replica 4 5 6");
    expect((await server.call("CONFIG", "GET", "client-output-buffer-limit"))[1]).toBe(
      `normal ${2 ** 30} 0 0 slave 4 5 6 pubsub ${2 ** 25} ${2 ** 23} 60`,
    );
  });

  test("SET lets an immutable option be given the value that it has, and no other", async () => {
    const { call } = await startServer();
    expect(await call("CONFIG", "SET", "console-port", 0)).toBe("OK");
    await expect(call("CONFIG", "SET", "databases", 16, "console-port", 1)).rejects.toThrow("'console-port') - can't");
    await expect(call("CONFIG", "SET", "maxmemory-clients", "101%")).rejects.toThrow("percentage argument must be");
  });

  test("SET takes back whatever GET gives", async () => {
    const server = await startServer({ "enable-protected-configs": "yes" });
    const before = await server.call("CONFIG", "GET", "*");
    const pairs = NAMES.filter((name) => optionOf(name).scope !== "start").flatMap((name) => [
      name,
      server.engine.config.format(name),
    ]);
    expect(await server.call("CONFIG", "SET", ...pairs)).toBe("OK");
    expect(await server.call("CONFIG", "GET", "*")).toEqual(before);
  });

  test.each([
    [["timeout", "x"], "'timeout') - argument couldn't be parsed into an integer"],
    [["databases", "1"], "'databases') - can't set immutable config"],
    [["HZ", "1"], "'HZ') - duplicate parameter"],
    [["appendonly", "yes"], "'appendonly') - this server was created without a dir"],
    [["dir", "/nonexistent"], "'dir') - No such file or directory"],
    [["port", "0"], "not listen anywhere"],
    [["nosuch", "1"], "Unknown option or number of arguments for CONFIG SET - 'nosuch'"],
  ])("SET with %j changes nothing", async (pair, reason) => {
    const server = await startServer({ "enable-protected-configs": "yes" });
    await expect(server.call("CONFIG", "SET", "hz", "99", ...pair)).rejects.toThrow(reason);
    expect(server.engine.config.values.hz).toBe(10);
    expect(await (await server.connect()).call("PING")).toBe("PONG");
  });

  test("the port moves, and clients stay and get their replies in order", async () => {
    const server = await startServer();
    const [client, port] = [await server.connect(), await freePort()];
    const replies = await client.pipeline([
      ["CONFIG", "SET", "port", port],
      ["CONFIG", "GET", "port"],
    ]);
    expect(replies.map(plain)).toEqual(["OK", ["port", `${port}`]]);
    expect(await (await RawClient.connect(port)).call("PING")).toBe("PONG");
    await client.pipeline([["MULTI"], ["CONFIG", "SET", "port", server.port]]);
    expect(await client.call("EXEC")).toEqual([{ error: expect.stringContaining("inside a transaction") }]);
    expect(await client.call("CONFIG", "SET", "port", server.port)).toBe("OK");
  });

  test("a port that is taken leaves the server where it was", async () => {
    const [server, other] = [await startServer(), await startServer()];
    await expect(server.call("CONFIG", "SET", "hz", 99, "port", other.port)).rejects.toThrow(
      "'port') - Unable to listen",
    );
    expect(await (await server.connect()).call("CONFIG", "GET", "hz")).toEqual(["hz", "10"]);
  });

  test.skipIf(REDIS_VERSION === undefined)("every option of Redis is known", async () => {
    const redis = await startRedis();
    onTestFinished(() => redis.stop());
    const settings: string[] = await (await RawClient.connect(redis.port)).call("CONFIG", "GET", "*");
    const directives = settings.flatMap((name, i) =>
      i % 2 ? [] : [{ words: [name, settings[i + 1]], origin: "Redis" }],
    );
    expect(() => applyDirectives(new Config(), directives)).not.toThrow();
  });
});

describe("CONFIG REWRITE", () => {
  /** Without the lines that every test overrides. */
  const edited = (text: string) => text.replace(/^(port|bind|save|appendonly) .*\r?\n/gm, "");

  test("changes only the lines that are out of date, and is stable", async () => {
    const { path, read } = scratchFolder({
      "a.conf": "\xef\xbb\xbf# Mine\r\nMAXMEMORY 1gb\r\nhz 1\r\n\r\n# Rate\r\nhz 2",
    });
    const server = await startFrom(path("a.conf"));
    await server.call("CONFIG", "SET", "hz", 3, "requirepass", 'a "b"');
    await server.call("CONFIG", "REWRITE");
    const first = read("a.conf");
    expect(edited(first)).toBe(
      '\xef\xbb\xbf# Mine\r\nMAXMEMORY 1gb\r\n\r\n# Rate\r\nhz 3\r\n# Generated by CONFIG REWRITE\r\nrequirepass "a \\"b\\""\r\n',
    );
    await server.call("CONFIG", "REWRITE");
    expect(read("a.conf")).toBe(first);
  });

  test("a restart gives the same settings and users, whatever the included files say", async () => {
    const { path, write, dir } = scratchFolder({ "b.conf": "hz 7\nuser carl on\n", "data/keep": "" });
    write("a.conf", `dir ${dir}\nhz 1\nuser old\nuser ann >a\ninclude b.conf\nenable-protected-configs yes`);
    const server = await startFrom(path("a.conf"));
    await server.call("CONFIG", "SET", "hz", 10, "dir", "data", "client-output-buffer-limit", "pubsub 1 2 3");
    await server.call("ACL", "DELUSER", "old");
    await server.call("ACL", "SETUSER", "ann", "on", "~it's", "(+get ~a)");
    await server.call("ACL", "SETUSER", "default", "-flushall");
    await server.call("CONFIG", "REWRITE");
    const restarted = await startFrom(path("a.conf"));
    for (const query of [
      ["ACL", "LIST"],
      ["CONFIG", "GET", "[^p]*"],
    ])
      expect(await restarted.call(query[0], ...query.slice(1))).toEqual(await server.call(query[0], ...query.slice(1)));
    await server.call("ACL", "DELUSER", "carl");
    await expect(server.call("CONFIG", "REWRITE")).rejects.toThrow(/b\.conf, line 2 has changed/);
  });

  test("save points do not add up with those of an included file", () => {
    const { path, write } = scratchFolder({ "b.conf": "save 1 1" });
    write("a.conf", `save 2 2\ninclude ${path("b.conf")}`);
    const read = () => configFrom(readSetup([path("a.conf")]));
    const config = read();
    config.update({ save: [{ seconds: 3, changes: 3 }] });
    rewriteConfigFile(config, path("a.conf"), nodePlatform().files, undefined);
    expect(read().format("save")).toBe("3 3");
  });

  test("follows a link, keeps the mode and leaves nothing behind", async () => {
    const { path, read, dir } = scratchFolder({ "real.conf": "hz 1\n" });
    chmodSync(path("real.conf"), 0o640);
    symlinkSync("real.conf", path("link.conf"));
    const server = await startFrom(path("link.conf"));
    await server.call("CONFIG", "SET", "hz", 2);
    await server.call("CONFIG", "REWRITE");
    expect(read("real.conf")).toMatch(/^hz 2\n/);
    expect([lstatSync(path("link.conf")).isSymbolicLink(), statSync(path("real.conf")).mode & 0o777]).toEqual([
      true,
      0o640,
    ]);
    expect(readdirSync(dir).sort()).toEqual(["link.conf", "real.conf"]);
  });

  test("needs a file", async () => {
    await expect((await startServer()).call("CONFIG", "REWRITE")).rejects.toThrow("running without a config file");
  });
});

describe("statements", () => {
  const startWith = (text: string) => startFrom(scratchFolder({ "a.conf": text }).path("a.conf"));

  test("rename-command hides a command, and ACL rules keep its old name", async () => {
    const server = await startWith(
      'rename-command CONFIG b8_x\nrename-command flushall ""\nrename-command SLAVEOF ""\nuser ann +config|get',
    );
    for (const name of ["CONFIG", "FLUSHALL"]) await expect(server.call(name)).rejects.toThrow("unknown command");
    expect(await server.call("B8_X", "GET", "hz")).toEqual(["hz", "10"]);
    expect(await server.call("ACL", "DRYRUN", "ann", "b8_x", "GET", "hz")).toBe("OK");
    expect(JSON.stringify(await server.call("COMMAND", "LIST"))).not.toMatch(/b8_x/i);
  });

  test.each([
    ["rename-command flushal x", 'line 1: "rename-command": No such command'],
    ["rename-command get set", "Target command name already exists"],
    ["user ann\nuser ann", "line 2: \"user\": Duplicate user 'ann'"],
    ["user default\xc2\xa0off", "can't contain spaces or null characters (the line has a no-break space)"],
    ["aclfile a.acl\nuser ann", "not in both"],
    ["dir /nonexistent", "there is no folder /nonexistent"],
  ])("%j stops start-up", async (text, reason) => {
    await expect(startWith(text)).rejects.toThrow(reason);
  });
});
