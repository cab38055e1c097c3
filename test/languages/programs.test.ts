/**
 * Runs programs that use other languages' clients. Each takes a mode, a password and ports. It prints "failover" or
 * "crash" to have that happen, and reads the new primary's port. Its last line is "done".
 *
 * Jedis runs when JEDIS_CLASSPATH names Jedis 5.2 and its dependencies. StackExchange.Redis runs when
 * STACKEXCHANGE_DLL names its version 1.2, and Mono is installed.
 */
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { createCluster, createSentinelGroup, createServer, type RedshankServer } from "../../src/index.ts";
import { scratchFolder } from "../support/scratch.ts";

interface Group {
  primary(): Promise<RedshankServer>;
  failover(): Promise<RedshankServer>;
}

const PYTHON = "/usr/bin/python3";
const { JEDIS_CLASSPATH, STACKEXCHANGE_DLL } = process.env;
const config = { requirepass: "sesame" };

function compileForMono(): string[] {
  const { dir } = scratchFolder();
  const [library, program] = [join(dir, "StackExchange.Redis.dll"), join(dir, "program.exe")];
  copyFileSync(`${STACKEXCHANGE_DLL}`, library);
  execFileSync("mcs", [`-r:${library}`, `-out:${program}`, join(import.meta.dirname, "StackExchangeProgram.cs")]);
  return ["mono", program];
}

describe.for([
  {
    client: "redis-py",
    isInstalled: spawnSync(PYTHON, ["-c", "import redis"]).status === 0,
    command: () => [PYTHON, join(import.meta.dirname, "redis_py.py")],
  },
  {
    client: "Jedis",
    isInstalled: JEDIS_CLASSPATH !== undefined,
    command: () => [
      "java",
      "-XX:TieredStopAtLevel=1",
      "-cp",
      `${JEDIS_CLASSPATH}`,
      join(import.meta.dirname, "JedisProgram.java"),
    ],
  },
  { client: "StackExchange.Redis", isInstalled: STACKEXCHANGE_DLL !== undefined, command: compileForMono },
])("$client", ({ isInstalled, command }) => {
  async function run(mode: string, servers: readonly RedshankServer[], group?: Group): Promise<void> {
    const [program, ...args] = command();
    const child = spawn(program, [...args, mode, config.requirepass, ...servers.map(({ port }) => `${port}`)]);
    onTestFinished(() => void child.kill());
    const errors = text(child.stderr);
    const lines: string[] = [];
    for await (const line of createInterface(child.stdout)) {
      lines.push(line);
      if (group === undefined || line === "done") continue;
      if (line === "crash") await (await group.primary()).close();
      child.stdin.write(`${(await group.failover()).port}\n`);
    }
    expect(lines, await errors).toEqual(group ? ["failover", "crash", "done"] : ["done"]);
  }

  test.runIf(isInstalled)("works with one server", async () => {
    const server = await createServer({ config });
    onTestFinished(() => server.close());
    await run("standalone", [server]);
  });

  test.runIf(isInstalled)("follows the Sentinels through a failover and a crash", async () => {
    const group = await createSentinelGroup({ replicas: 2, config });
    onTestFinished(() => group.close());
    await run("sentinel", group.sentinels, group);
  });

  test.runIf(isInstalled)("follows a cluster through a failover and a crash", async () => {
    const cluster = await createCluster({ shards: 3, replicas: 1, config });
    onTestFinished(() => cluster.close());
    await run("cluster", cluster.nodes, cluster);
  });
});
