import { once } from "node:events";
import { chmodSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { configFrom, readSetup } from "../src/cli/server-arguments.ts";
import { Log } from "../src/engine/log.ts";
import { NodeNetwork } from "../src/platform/node-network.ts";
import { nodePlatform } from "../src/platform/platform.ts";
import { Instance } from "../src/server/instance.ts";
import { makeCertificates } from "./support/certificates.ts";
import { fieldsOf } from "./support/deployment.ts";
import { startPeer } from "./support/fake-peer.ts";
import { RawClient, type Resp } from "./support/raw-client.ts";
import { scratchFolder } from "./support/scratch.ts";
import { freePort, REDIS_SERVER, REDIS_VERSION, redisIsAtLeast, ServerProcess } from "./support/server-process.ts";
import { error, words } from "./support/session.ts";
import { startServer } from "./support/test-server.ts";

const [ID, OTHER_ID] = ["a", "b"].map((letter) => letter.repeat(40));

/** A Sentinel in this process, from the file s.conf of a folder. */
async function startIn(folder, ...args: string[]) {
  const common = ["--sentinel", "--port", "0", "--bind", "127.0.0.1", "--dir", folder.dir];
  const config = configFrom(readSetup([folder.path("s.conf"), ...common, ...args]));
  const platform = nodePlatform();
  const lines: string[] = [];
  const log = new Log(config, platform.dataClock, (line) => lines.push(line));
  const instance = await Instance.start({ platform, config, log, keepsFiles: true, usesFreePort: true });
  onTestFinished(() => instance.stop());
  const { port } = config.values;
  const client = await RawClient.connect(port);
  const run = (line: string, ...more) => client.call("SENTINEL", ...words(line), ...more);
  const describeGroup = async (name = "m") => fieldsOf(await run(`MASTER ${name}`));
  return { folder, port, client, run, describeGroup, log: () => lines.join(""), stop: () => instance.stop() };
}

/** A node, and a Sentinel that monitors it as "m". */
async function startPair(lines: string[] = [], nodeConfig = {}, folder = scratchFolder()) {
  const node = await startServer(nodeConfig);
  folder.write("s.conf", [`sentinel monitor m 127.0.0.1 ${node.port} 2`, ...lines, ""].join("\n"));
  return { node, ...(await startIn(folder)) };
}

async function startRedisSentinel(config: string) {
  const redis = await ServerProcess.start([REDIS_SERVER], ["--sentinel"], config);
  onTestFinished(() => redis.stop());
  return { redis, client: await RawClient.connect(redis.port) };
}

describe.skipIf(REDIS_VERSION === undefined)("beside Redis's Sentinel", () => {
  /** Keeps the types and the field names, and hides what depends on time. */
  function steady(reply: Resp): Resp {
    if (!Array.isArray(reply.value)) return reply;
    const names = reply.value.map(({ value }) => String(value));
    const varies = (i: number) =>
      /^(last-.*|.*-time|info-refresh|link-pending-commands|id|version)$/.test(names[i - 1]);
    return { ...reply, value: reply.value.map((part, i) => (varies(i) ? { ...part, value: "" } : steady(part))) };
  }

  test.each([2, 3])("replies are the same in RESP%i", async (protocol) => {
    const ours = await startPair([`sentinel myid ${ID}`]);
    const { client: theirs } = await startRedisSentinel(ours.folder.read("s.conf"));
    const { port } = ours.node;
    for (const client of [ours.client, theirs])
      await expect.poll(async () => fieldsOf(await client.call("SENTINEL", "MASTER", "m")).runid).not.toBe("");
    const down = `IS-MASTER-DOWN-BY-ADDR 127.0.0.1 ${port}`;
    const subcommands = `MYID; MASTERS; MASTER m; MASTER x; MASTER; REPLICAS m; SLAVES m; SENTINELS m; SENTINELS x
      GET-MASTER-ADDR-BY-NAME m; GET-MASTER-ADDR-BY-NAME x; CKQUORUM m; FAILOVER m; FAILOVER x; PENDING-SCRIPTS; NOPE
      ${down} 0 *; ${down} x *; ${down} 0 ${OTHER_ID}; ${down} 5 ${OTHER_ID}; ${down} 5 ${ID}; ${down} 4 ${ID}
      ${down} 9 *; ${down} 6 ${ID}; IS-MASTER-DOWN-BY-ADDR 127.0.0.1 1 7 ${ID}; INFO-CACHE x; FLUSHCONFIG
      SET m quorum 1 parallel-syncs 3 FAILOVER-TIMEOUT 77 down-after-milliseconds 55555; CKQUORUM m; MASTER m
      SET m quorum 0; SET m quorum x; SET m nope 1; SET x quorum 1; SET m quorum 1 quorum; SET m rename-command a
      SET m rename-command a b; SET m notification-script x; SET m master-reboot-down-after-period -1
      MONITOR m 127.0.0.1 ${port} 1; MONITOR n 127.0.0.1 ${port} 0; MONITOR n 127.0.0.1 x 1; MONITOR n 127.0.0.1 70000 1
      MONITOR n 127.0.0.1 ${port} x; MONITOR n localhost ${port} 1; MONITOR n 127.0.0.1 ${port} 1; RESET n*; RESET x
      REMOVE n; REMOVE n; DEBUG; DEBUG tilt-period 123; DEBUG tilt-period 0; DEBUG tilt-period; DEBUG nope 1; DEBUG
      SIMULATE-FAILURE help; SIMULATE-FAILURE nope; SIMULATE-FAILURE crash-after-promotion
      CONFIG SET announce-port 99; CONFIG SET announce-port x; CONFIG SET nope 1; CONFIG GET announce-*; CONFIG GET nope`;
    const since74 = `CONFIG GET * *; CONFIG GET loglevel SENTINEL-*; CONFIG SET loglevel verbose announce-port 0; CONFIG SET x
      CONFIG SET loglevel notice loglevel debug; CONFIG SET announce-port 1 loglevel; CONFIG SET loglevel x; CONFIG X y`;
    const lines = `${subcommands}${redisIsAtLeast("7.4") ? `;${since74}` : ""}`.split(/\s*[;\n]\s*/);
    const commands = [
      ["HELLO", protocol],
      ...["ROLE", "PING", "GET k", "PUBLISH news x", "PUBLISH __sentinel__:hello x", "INFO keyspace"].map(words),
      ...lines.map((line) => ["SENTINEL", ...words(line)]),
      ["INFO", "sentinel"],
    ];
    const [actual, expected] = await Promise.all([ours.client, theirs].map((client) => client.pipeline(commands)));
    for (const [i, command] of commands.entries())
      expect.soft(steady(actual[i]), command.join(" ")).toEqual(steady(expected[i]));
  });

  test("it has the same commands, and describes the same peer alike", async () => {
    const ours = await startPair();
    const { redis, client: theirs } = await startRedisSentinel(`sentinel monitor m 127.0.0.1 ${ours.node.port} 2\n`);
    const clients = [ours.client, theirs];
    const [names, expected] = await Promise.all(
      clients.map(async (each) => (await each.call("COMMAND", "LIST")).sort()),
    );
    expect(names).toEqual(redisIsAtLeast("7.4") ? expected : expect.arrayContaining(expected));
    const info = ["COMMAND", "INFO", ...expected.filter((name) => name.startsWith("sentinel|"))];
    if (redisIsAtLeast("7.4")) expect(await ours.client.call(...info)).toEqual(await theirs.call(...info));

    await expect.poll(async () => (await theirs.call("SENTINEL", "SENTINELS", "m")).length).toBe(1);
    await expect.poll(async () => (await ours.run("SENTINELS m")).length).toBe(1);
    const [seen, seenByThem] = await Promise.all(
      clients.map(async (each) => fieldsOf((await each.call("SENTINEL", "SENTINELS", "m"))[0])),
    );
    expect(Object.keys(seen)).toEqual(Object.keys(seenByThem));
    expect([seen.port, seenByThem.port]).toEqual([`${redis.port}`, `${ours.port}`]);
  });

  test("each starts from the file that the other has written", async () => {
    const ours = await startPair([], { requirepass: "pw" });
    const vote = ["SENTINEL", "IS-MASTER-DOWN-BY-ADDR", "127.0.0.1", ours.node.port];
    await ours.run("SET m auth-pass pw quorum 3");
    await ours.client.call(...vote, 4, ID);
    const id = await ours.run("MYID");
    await ours.stop();

    const { redis, client } = await startRedisSentinel(ours.folder.read("s.conf"));
    expect(await client.call(...vote, 4, OTHER_ID)).toEqual([0, "*", 4]);
    await client.call(...vote, 6, OTHER_ID);
    const again = await startIn(scratchFolder({ "s.conf": readFileSync(redis.configFile, "latin1") }));
    expect(await again.run("MYID")).toBe(id);
    expect(await again.client.call(...vote, 6, ID)).toEqual([0, "*", 6]);
    await expect.poll(again.describeGroup).toMatchObject({ quorum: "3", runid: ours.node.engine.runId });
  });
});

describe("the config file", () => {
  test("keeps its comments, order, spelling and line ends, and gains only the state", async () => {
    const { port } = await startServer();
    const lines = ["\xef\xbb\xbf# mine", "SENTINEL Parallel-Syncs m 1", "", `sentinel monitor m 127.0.0.1 ${port} 2`];
    const folder = scratchFolder({ "s.conf": [...lines, "appendonly yes", "save 1 1", ""].join("\r\n") });
    const { run, stop } = await startIn(folder);
    await run("SET m quorum 3 auth-pass", 'a "b"\n');
    const id = await run("MYID");
    await stop();
    expect(folder.read("s.conf").split("\r\n")).toEqual([
      ...lines.with(3, `sentinel monitor m 127.0.0.1 ${port} 3`),
      ...["appendonly yes", "save 1 1", "# Generated by CONFIG REWRITE", `sentinel myid ${id}`],
      ...["sentinel current-epoch 0", "sentinel config-epoch m 0", "sentinel leader-epoch m 0"],
      ...['sentinel auth-pass m "a \\"b\\"\\n"', ""],
    ]);
    expect(nodePlatform().files.list(folder.dir)).toEqual(["s.conf"]);
  });

  test("what it includes stays there, until it is overridden", async () => {
    const { port } = await startServer();
    const more = `sentinel monitor m 127.0.0.1 ${port} 2\nsentinel auth-pass m hush\nsentinel parallel-syncs m 4\n`;
    const folder = scratchFolder({ "more.conf": more });
    folder.write("s.conf", `include ${folder.path("more.conf")}\n`);
    const first = await startIn(folder);
    await first.run("SET m parallel-syncs 1 quorum 5");
    expect(await first.run("REMOVE m")).toEqual(error("included files are not rewritten"));
    await first.stop();
    expect(folder.read("s.conf")).not.toContain("hush");
    expect(await (await startIn(folder)).describeGroup()).toMatchObject({ "parallel-syncs": "1", quorum: "5" });
  });

  test("a vote is stored even if the file has been broken or removed, and FLUSHCONFIG stores users", async () => {
    const { node, folder, run, client } = await startPair(["maxclients 77"]);
    const vote = (epoch) => run(`IS-MASTER-DOWN-BY-ADDR 127.0.0.1 ${node.port} ${epoch} ${ID}`);
    rmSync(folder.path("s.conf"));
    expect(await vote(1)).toEqual([0, ID, 1]);
    await client.call("ACL", "SETUSER", "app", "+sentinel|master");
    expect(await run("FLUSHCONFIG")).toBe("OK");
    expect(folder.read("s.conf")).toMatch(/maxclients 77.*leader-epoch m 1.*user app/s);
    folder.write("s.conf", `logfile "unclosed\n${folder.read("s.conf")}`);
    expect(await vote(2)).toEqual([0, ID, 2]);
    expect(folder.read("s.conf")).toMatch(/unclosed.*leader-epoch m 2/s);
    expect(await run("FLUSHCONFIG")).toEqual(error("Failed to save"));
  });

  test.each([
    ["sentinel auth-pass x hush", "No such master"],
    ["sentinel auth-pass m hush hush", "wrong number of arguments"],
    ["sentinel hush", "Unrecognized"],
    ["sentinel monitor m 127.0.0.1 1 1", "Duplicate master name"],
    ["sentinel monitor a,b 127.0.0.1 1 1", "no comma"],
    ["sentinel monitor n 127.0.0.1 0 1", "Invalid port"],
    ["sentinel monitor n 127.0.0.1 1 0", "between 1 and"],
    ["sentinel monitor n localhost 1 1", "resolve-hostnames yes"],
    ["sentinel down-after-milliseconds m 5s", "integer"],
    ["sentinel notification-script m missing.sh", "non executable"],
    ["sentinel myid short", "40 letters"],
    ["sentinel current-epoch -1", "whole number"],
  ])("%s stops the start", async (line, reason) => {
    const folder = scratchFolder({ "s.conf": `sentinel monitor m 127.0.0.1 1 1\n${line}\n` });
    const { message } = await startIn(folder).catch((error) => error);
    expect(message).toMatch(new RegExp(`s.conf, line 2: .*${reason}`));
    expect(message).not.toContain("hush");
  });

  test("resolve-hostnames stays on until each name can be written as an IP address", async () => {
    const { port } = await startServer();
    let ip: string | undefined;
    const lookups = vi.spyOn(NodeNetwork.prototype, "resolve");
    lookups.mockImplementation((_name, done) => void setImmediate(done, ip));
    onTestFinished(() => lookups.mockRestore());
    const folder = scratchFolder({ "s.conf": `sentinel resolve-hostnames yes\nsentinel monitor m node ${port} 2\n` });
    const { run, stop } = await startIn(folder);
    expect(await run("CONFIG SET resolve-hostnames no")).toEqual(error("'node' has no IP address"));
    ip = "127.0.0.1";
    await expect.poll(() => run("CONFIG SET resolve-hostnames no"), { timeout: 10_000 }).toBe("OK");
    await stop();
    expect(await (await startIn(folder)).describeGroup()).toMatchObject({ ip });
  });

  test("it is needed, serves one process, and is refused by a data node", async () => {
    const { folder } = await startPair();
    await expect(startIn(folder)).rejects.toThrow("another Sentinel is using");
    expect(() => configFrom(readSetup([folder.path("s.conf")]))).toThrow("add --sentinel");
    const [config, platform] = [configFrom(readSetup(["--sentinel"])), nodePlatform()];
    const log = new Log(config, platform.dataClock, () => {});
    expect(config.values.port).toBe(26379);
    await expect(Instance.start({ platform, config, log, keepsFiles: true })).rejects.toThrow("needs a config file");
  });
});

test("a refused SET changes nothing, and no secret reaches the log or a subscriber", async () => {
  const { run, describeGroup, log, port } = await startPair(["loglevel debug", "sentinel rename-command m ping hush1"]);
  const listener = await RawClient.connect(port);
  await listener.call("SUBSCRIBE", "+set");
  expect(await run("SET m quorum 9 parallel-syncs 0")).toEqual(error("Invalid argument '0'"));
  expect(await describeGroup()).toMatchObject({ quorum: "2" });
  await run("CONFIG SET sentinel-pass hush2");
  await run("SET m auth-pass hush3 rename-command config hush4");
  expect((await listener.next())[2]).toMatch(/^master m 127.0.0.1 \d+ auth-pass \*+$/);
  await expect.poll(log).toContain("answers PING with ERR");
  expect(log()).not.toContain("hush");
});

test("malformed hellos change nothing", async () => {
  const { node, client, describeGroup } = await startPair();
  const good = ["127.0.0.1", node.port, ID, 3, "m", "127.0.0.1", node.port, 3];
  const flaws = [
    [0, "a b"],
    [0, "localhost"],
    [1, 0],
    [2, "short"],
    [3, -1],
    [4, "x"],
    [6, 70000],
    [7, 2 ** 53],
    [7, "1,1"],
  ];
  for (const [at, value] of flaws) await client.call("PUBLISH", "__sentinel__:hello", good.with(at, value).join());
  expect(await describeGroup()).toMatchObject({ "num-other-sentinels": "0", "config-epoch": "0" });
  await client.call("PUBLISH", "__sentinel__:hello", good.join());
  expect(await describeGroup()).toMatchObject({ "num-other-sentinels": "1", "config-epoch": "3" });
});

test("after the last epoch it does not stand, and can still read its file", async () => {
  const port = await startPeer(() => {});
  const lines = [`monitor m 127.0.0.1 ${port} 1`, "down-after-milliseconds m 20", `current-epoch ${2 ** 53 - 1}`];
  const folder = scratchFolder({ "s.conf": lines.map((line) => `sentinel ${line}\n`).join("") });
  const { log, stop } = await startIn(folder);
  await expect.poll(log).toContain("-failover-abort");
  await stop();
  expect(await (await startIn(folder)).describeGroup()).toMatchObject({ name: "m" });
});

test("it kills a script that keeps a node down", async () => {
  const { node } = await startPair(["sentinel down-after-milliseconds m 100"], { "busy-reply-threshold": 10 });
  expect(await (await node.connect()).call("EVAL", "while true do end", 0)).toEqual(error("killed"));
});

test("a primary that restarts and loads for too long is down, although it answers", async () => {
  let [runId, pong] = [ID, "+PONG"];
  const server = createServer(async (socket) => {
    const connection = new RawClient(socket);
    const next = () => connection.next().catch(() => undefined);
    for (let command = await next(); command !== undefined; command = await next()) {
      const info = `# Server\r\nrun_id:${runId}\r\nrole:master\r\n`;
      connection.write(`${{ PING: pong, INFO: `$${info.length}\r\n${info}` }[command[0]] ?? "+OK"}\r\n`);
    }
  });
  const port = await freePort();
  await once(server.listen(port, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const config = `sentinel monitor m 127.0.0.1 ${port} 2\nsentinel master-reboot-down-after-period m 50`;
  const { run, describeGroup } = await startIn(scratchFolder({ "s.conf": config }));
  await run("DEBUG ping-period 10 info-period 10");
  await expect.poll(describeGroup).toMatchObject({ runid: ID });
  [runId, pong] = [OTHER_ID, "-LOADING"];
  await expect.poll(describeGroup).toMatchObject({ flags: "s_down,master,master_reboot" });
  pong = "+PONG";
  await expect.poll(describeGroup).toMatchObject({ flags: "master" });
});

test("it logs in to nodes and to other Sentinels as users with few rights", async () => {
  const node = await startServer({ requirepass: "other" });
  const rights = "on >pw &__sentinel__:hello +ping +info +publish +subscribe +client|setname";
  await node.call("ACL", "SETUSER", "watcher", ...words(rights));
  const config = `sentinel monitor m 127.0.0.1 ${node.port} 2
    sentinel auth-user m watcher\n sentinel auth-pass m pw\n sentinel sentinel-user peer\n sentinel sentinel-pass pw2
    user peer on >pw2 allchannels +@all\n user default on nopass +sentinel|sentinels`;
  const pair = await Promise.all([1, 2].map(() => startIn(scratchFolder({ "s.conf": config }))));
  for (const { run, port } of pair) {
    const admin = await RawClient.connect(port);
    await admin.call("AUTH", "peer", "pw2");
    await expect.poll(() => admin.call("CLIENT", "LIST")).toMatch(/name=sentinel-\w{8}-cmd .*user=peer/);
    expect(await run("SENTINELS m")).toHaveLength(1);
    expect(await run("MASTERS")).toEqual(error("NOPERM"));
  }
  expect(await node.call("ACL", "LOG")).toEqual([]);
});

test("with tls-replication, it speaks TLS to nodes and peers, by name", async () => {
  const { dir, path } = scratchFolder();
  makeCertificates(dir);
  const keys = {
    "tls-cert-file": path("server.crt"),
    "tls-key-file": path("server.key"),
    "tls-ca-cert-file": path("ca.crt"),
  };
  const tlsPort = await freePort();
  const node = await startServer({ ...keys, "tls-port": tlsPort });
  const config = `${Object.entries(keys)
    .map((entry) => `${entry.join(" ")}\n`)
    .join("")}tls-replication yes
    sentinel monitor m localhost ${tlsPort} 2\n sentinel resolve-hostnames yes\n sentinel announce-hostnames yes\n`;
  const ports = [await freePort(), await freePort()];
  const [first] = await Promise.all(
    ports.map((port) => startIn(scratchFolder({ "s.conf": config }), "--tls-port", `${port}`)),
  );
  await expect.poll(first.describeGroup).toMatchObject({ ip: "localhost", runid: node.engine.runId });
  await expect
    .poll(async () => (await first.run("SENTINELS m")).map(fieldsOf))
    .toMatchObject([{ port: `${ports[1]}`, flags: "sentinel" }]);
  await first.run("CONFIG SET announce-hostnames no");
  expect(await first.run("GET-MASTER-ADDR-BY-NAME m")).toEqual(["127.0.0.1", `${tlsPort}`]);
  await expect(startIn(scratchFolder({ "s.conf": "tls-replication yes" }))).rejects.toThrow("needs tls-cert-file");
});

describe.skipIf(process.platform === "win32")("scripts", () => {
  async function startWithScript(body: string, option = "notification-script") {
    const pair = await startPair(["sentinel deny-scripts-reconfig no"]);
    writeFileSync(pair.folder.path("my script"), `#!/bin/sh\n${body}\n`);
    chmodSync(pair.folder.path("my script"), 0o755);
    const output = () => (existsSync(pair.folder.path("out")) ? pair.folder.read("out") : "");
    return { ...pair, output, enable: () => pair.run(`SET m ${option}`, "my script") };
  }

  test("get an event as two plain arguments", async () => {
    const { node, run, enable, output } = await startWithScript('printf "%s|" "$#" "$@" >> out');
    await enable();
    await run("SET m auth-user", "$(a); 'b'");
    await expect.poll(output).toContain(`2|+set|master m 127.0.0.1 ${node.port} auth-user $(a); 'b'|`);
  });

  test("hear of a new primary", async () => {
    const { node, client, enable, output } = await startWithScript('echo "$@" >> out', "client-reconfig-script");
    const { port } = await startServer();
    await enable();
    await client.call("PUBLISH", "__sentinel__:hello", `127.0.0.1,${port},${ID},1,m,127.0.0.1,${port},1`);
    await expect.poll(output).toBe(`m observer start 127.0.0.1 ${node.port} 127.0.0.1 ${port}\n`);
  });

  test.each([
    { status: 1, runs: 10 },
    { status: 2, runs: 1 },
  ])("that end with $status run $runs times", async ({ status, runs }) => {
    const { run, enable, output, log } = await startWithScript(`printf x >> out; exit ${status}`);
    await run("DEBUG script-retry-delay 1");
    await enable();
    await expect.poll(log).toContain(`-script-error my script 0 ${status}`);
    expect(output()).toHaveLength(runs);
  });

  test("are bounded in number and in time", async () => {
    const { run, client, enable, log } = await startWithScript("exec sleep 20");
    await enable();
    await run(`SET m${" quorum 2".repeat(300)}`);
    const counts = { sentinel_running_scripts: "16", sentinel_scripts_queue_length: "256" };
    await expect.poll(() => client.info("sentinel")).toMatchObject(counts);
    const jobs = (await run("PENDING-SCRIPTS")).map(fieldsOf);
    expect(jobs[0]).toMatchObject({
      argv: ["my script", "+set", expect.any(String)],
      flags: "running",
      "retry-num": "1",
    });
    expect(jobs[255]).toMatchObject({ flags: "scheduled", pid: "0", "run-delay": "0" });
    await run("DEBUG script-max-runtime 1");
    await expect.poll(() => client.info("sentinel")).toMatchObject({ ...counts, sentinel_running_scripts: "0" });
    expect(log()).toContain(`-script-timeout my script ${jobs[0].pid}`);
  });

  test("that cannot start are reported", async () => {
    const { folder, run, enable, log } = await startWithScript("true");
    await enable();
    await run("SET m auth-user", "a\0b");
    await expect.poll(() => log().split("-script-error my script 0 2").length).toBe(2);
    rmSync(folder.path("my script"));
    await run("SET m quorum 1");
    await expect.poll(() => log().split("-script-error my script 0 2").length).toBeGreaterThan(2);
  });
});

test("a server that wants a password stays disconnected while the next try is unanswered", async () => {
  let tries = 0;
  const port = await startPeer((socket) =>
    socket.on("data", (chunk) => {
      const commandCount = String(chunk).match(/^\*/gm)?.length ?? 0;
      if (tries === 0) socket.write("-NOAUTH Authentication required.\r\n".repeat(commandCount));
      if (chunk.includes("PING")) tries++;
    }),
  );
  const { describeGroup } = await startIn(scratchFolder({ "s.conf": `sentinel monitor m 127.0.0.1 ${port} 2\n` }));
  await expect.poll(() => tries).toBe(2);
  expect((await describeGroup()).flags).toBe("master,disconnected");
});
