import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { Cluster as IoCluster } from "ioredis";
import { createCluster } from "redis";
import { describe, type TestContext, test } from "vitest";
import { slotOf } from "../src/keyspace/slots.ts";
import { Slice } from "../src/memory/slice.ts";
import { makeCertificates } from "./support/certificates.ts";
import { Member, ProcessCluster, parseNodes } from "./support/cluster.ts";
import { eventually } from "./support/deployment.ts";
import { RawClient } from "./support/raw-client.ts";
import { scratchFolder } from "./support/scratch.ts";
import { freePort, REDIS_SERVER, REDIS_VERSION, REDSHANK, ServerProcess } from "./support/server-process.ts";

const REDIS = [REDIS_SERVER];
const KEYS = Array.from({ length: 60 }, (_, i) => `key:${i}`);

function redshank(...args: string[]): Promise<{ status: number; text: string }> {
  return new Promise((resolve) => {
    execFile(REDSHANK[0], [REDSHANK[1], ...args], (error, stdout, stderr) =>
      resolve({ status: Number(error?.code ?? 0), text: stdout + stderr }),
    );
  });
}

/** Both cluster clients count up keys of their own, in all slots and in the lowest, until they are stopped. */
async function startLoad({ onTestFinished }: TestContext, port: number) {
  const io = new IoCluster([{ host: "127.0.0.1", port }], { slotsRefreshTimeout: 20_000, maxRedirections: 200 }).on(
    "error",
    () => {},
  );
  const node = createCluster({
    rootNodes: [{ url: `redis://127.0.0.1:${port}` }],
    maxCommandRedirections: 200,
    commandOptions: { timeout: 20_000 },
  }).on("error", () => {});
  let isRunning = true;
  onTestFinished(() => {
    isRunning = false;
    io.disconnect();
    node.destroy();
  });
  await node.connect();
  const failures: string[] = [];
  const rounds = [0, 0];
  const clients = [io, node].map(async (client, index) => {
    const counts = new Map<string, number>();
    for (; isRunning; rounds[index]++) {
      const count = async (name: string) => {
        const [key, before] = [`${index}${name}`, counts.get(name) ?? 0];
        const value = await client.incr(key).catch((error) => void failures.push(`${key}: ${error.message}`));
        if (value !== undefined && value !== before + 1) failures.push(`${key} went from ${before} to ${value}`);
        if (value !== undefined) counts.set(name, value);
      };
      await Promise.all(KEYS.flatMap((name, i) => [count(name), count(`{${LOW_TAG}}${i}`)]));
      await sleep(40);
    }
  });
  return {
    failures,
    async runOn(): Promise<void> {
      const before = [...rounds];
      await eventually("both clients have done more", () => rounds.every((count, index) => count > before[index] + 1));
    },
    stop(): Promise<unknown> {
      isRunning = false;
      return Promise.all(clients);
    },
  };
}

/** Its slot is 0. */
const LOW_TAG = "06S";

describe.skipIf(REDIS_VERSION === undefined).concurrent("under load", () => {
  test.for([
    { who: "all ours", commands: Array(6).fill(REDSHANK) },
    { who: "half Redis", commands: [REDSHANK, REDIS, REDSHANK, REDIS, REDSHANK, REDIS] },
  ])(
    "redis-cli reshards, rebalances and removes nodes, $who, and clients follow a failover",
    async ({ commands }, context) => {
      const { expect, onTestFinished } = context;
      const cluster = new ProcessCluster();
      onTestFinished(() => cluster.stop());
      await cluster.start(commands, 15_000);
      const [first, second, third] = cluster.members;
      expect(await first.call("CLUSTER", "KEYSLOT", LOW_TAG)).toBe(0);
      const load = await startLoad(context, first.process.port);
      await load.runOn();
      await cluster.tool(
        "reshard",
        first.address,
        "--cluster-from",
        first.id,
        "--cluster-to",
        second.id,
        "--cluster-slots",
        "40",
        "--cluster-yes",
      );
      expect(await second.call("CLUSTER", "COUNTKEYSINSLOT", 0)).toBe(120);
      await cluster.settle();
      await cluster.tool("rebalance", first.address, "--cluster-threshold", "0.1");
      expect(await first.call("CLUSTER", "COUNTKEYSINSLOT", 0)).toBe(120);
      await cluster.settle();

      const [, heir] = await cluster.shardOf(0);
      await heir.call("CLUSTER", "FAILOVER");
      await eventually("the replica has taken over", async () => (await heir.myself()).flags.includes("master"));
      await load.runOn();

      // Last, since ioredis drops all its connections if it asks a node that has been reset for the slots.
      const [, leaver] = await cluster.shardOf(16383);
      await cluster.settle();
      await cluster.tool("del-node", first.address, leaver.id);
      expect(await third.nodes()).toHaveLength(5);
      await load.runOn();
      await load.stop();
      expect(load.failures).toEqual([]);
      await cluster.settle(cluster.members.filter((member) => member !== leaver));
      expect(await cluster.tool("check", first.address)).toContain("All 16384 slots covered");
    },
  );

  test("clients follow a crash, and redis-cli empties and removes a primary", async (context) => {
    const { expect, onTestFinished } = context;
    const cluster = new ProcessCluster();
    onTestFinished(() => cluster.stop());
    await cluster.start(Array(6).fill(REDSHANK), 15_000);
    const [first, second, third] = cluster.members;
    const [, heir] = await cluster.shardOf(0);
    const load = await startLoad(context, second.process.port);
    await load.runOn();
    const setTimeoutMs = (members: Member[], ms: number) =>
      Promise.all(members.map((member) => member.call("CONFIG", "SET", "cluster-node-timeout", ms)));
    await setTimeoutMs(cluster.members, 1500);
    first.process.child.kill("SIGKILL");
    const survivors = cluster.members.slice(1);
    await eventually("the replica has taken over", async () => (await heir.myself()).flags.includes("master"));
    await setTimeoutMs(survivors, 15_000);
    await cluster.settle(survivors);
    await eventually("both clients write without a failure", async () => {
      const before = load.failures.length;
      await load.runOn();
      return load.failures.length === before;
    });
    await load.stop();

    for (const member of survivors) await member.call("CLUSTER", "FORGET", first.id);
    const [leaver, spare] = await cluster.shardOf(16383, second);
    const keeper = [heir, second, third].find((member) => member !== leaver) as Member;
    await expect(cluster.tool("del-node", keeper.address, leaver.id)).rejects.toThrow();
    await leaver.call("FLUSHALL");
    await leaver.call("CONFIG", "SET", "cluster-allow-replica-migration", "no");
    await spare.call("CONFIG", "SET", "cluster-allow-replica-migration", "no");
    await leaver.call("CLUSTER", "FLUSHSLOTS");
    await keeper.call("CLUSTER", "DELSLOTSRANGE", 10923, 16383);
    await keeper.call("CLUSTER", "ADDSLOTSRANGE", 10923, 16383);
    await keeper.call("CLUSTER", "BUMPEPOCH");
    await cluster.settle(survivors);
    await cluster.tool("del-node", keeper.address, leaver.id);
    await cluster.settle(survivors.filter((member) => member !== leaver));
    expect([(await leaver.nodes()).length, (await spare.nodes()).length]).toEqual([1, 4]);
    expect(await cluster.tool("check", keeper.address)).toContain("All 16384 slots covered");
  });

  test("our tools form and change a mixed cluster, and finish a move that was interrupted", async (context) => {
    const { expect, onTestFinished } = context;
    const cluster = new ProcessCluster();
    onTestFinished(() => cluster.stop());
    const starts = [REDSHANK, REDIS, REDIS, REDSHANK].map((command) =>
      Member.start(command, ["--repl-diskless-sync-delay", "0"]),
    );
    cluster.members.push(...(await Promise.all(starts)));
    const [first, second, third, fourth] = cluster.members;
    const tool = async (...args: string[]) => {
      const { status, text } = await redshank("cluster", ...args);
      expect(status, text).toBe(0);
      return text;
    };
    await tool("create", first.address, second.address);
    expect(await redshank("cluster", "create", second.address, third.address)).toEqual({
      status: 1,
      text: expect.stringContaining("part of another cluster"),
    });
    await first.call("FUNCTION", "LOAD", "#!lua name=lib\nredis.register_function('one', function() return 1 end)");
    const load = await startLoad(context, first.process.port);
    await load.runOn();
    await tool("add-node", third.address, first.address);
    expect(await third.call("FCALL", "one", 0)).toBe(1);
    await tool("add-node", fourth.address, first.address, "--replica-of", third.address);

    // node-redis follows ASK only to a node that already has a slot.
    await tool("rebalance", first.address, "--weight", `${third.address}=0.001`);

    // One key has moved, and another has been copied but not deleted.
    await third.call("CLUSTER", "SETSLOT", 0, "IMPORTING", first.id);
    await first.call("CLUSTER", "SETSLOT", 0, "MIGRATING", third.id);
    for (const tail of [
      ["KEYS", `0{${LOW_TAG}}1`],
      ["COPY", "KEYS", `0{${LOW_TAG}}2`],
    ])
      expect(await first.call("MIGRATE", "127.0.0.1", third.process.port, "", 0, 20_000, ...tail)).toBe("OK");
    expect(await redshank("cluster", "check", second.address)).toEqual({
      status: 1,
      text: expect.stringContaining("slots 0 are half moved"),
    });
    const text = await tool("rebalance", second.address, "--weight", `${third.id.slice(0, 12)}=0.008`);
    expect(text).toMatch(/Finishing the move of slot 0.*Moved 5\d slots/s);
    expect(await third.call("CLUSTER", "COUNTKEYSINSLOT", 0)).toBe(120);
    await load.runOn();
    await load.stop();
    expect(load.failures).toEqual([]);
    await tool("del-node", first.address, third.address);
    expect((await first.call("DBSIZE")) + (await second.call("DBSIZE"))).toBe(KEYS.length * 4);
    expect((await tool("check", fourth.address)).match(/8192 slots|replica of/g)?.sort()).toEqual([
      "8192 slots",
      "8192 slots",
      "replica of",
    ]);
  });
});

/** The first of so many ports in a row that are free, below those that the system hands out. */
async function freePorts(count: number): Promise<number> {
  const first = 10_000 + ((await freePort()) % 1000) * 16;
  const probes = Array.from({ length: count }, (_, index) => createServer().listen(first + index, "127.0.0.1"));
  const outcomes = await Promise.allSettled(probes.map((probe) => once(probe, "listening")));
  await Promise.all(probes.map((probe) => new Promise((closed) => probe.close(closed))));
  return outcomes.every(({ status }) => status === "fulfilled") ? first : freePorts(count);
}

test.concurrent("--shards restarts a node, keeps its data, and leaves no orphan", async ({
  expect,
  onTestFinished,
}) => {
  const { dir } = scratchFolder({}, onTestFinished);
  const port = await freePorts(8);
  const args = [
    "--port",
    `${port}`,
    "--cluster-port",
    `${port + 4}`,
    "--bind",
    "127.0.0.1",
    "--dir",
    dir,
    "--requirepass",
    "pä ss",
    "--replicas",
    "1",
  ];
  const start = async () => {
    const child = spawn(REDSHANK[0], [REDSHANK[1], ...args, "--shards", "2"]);
    let log = "";
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (log += chunk));
    // The nodes hold the same pipes, so these close only when all have ended.
    const closed = once(child, "close");
    onTestFinished(() => void child.kill("SIGKILL"));
    await eventually(
      "the cluster is ready",
      () => log.includes("The cluster is ready") || Promise.reject(new Error(log)),
    );
    return { child, closed };
  };
  const call = async (...words: string[]) => {
    const client = await RawClient.connect(port);
    await client.call("AUTH", Buffer.from("pä ss").toString("latin1"));
    return client.call(...words).finally(() => client.close());
  };
  const first = await start();
  expect(parseNodes(await call("CLUSTER", "NODES")).filter(({ flags }) => flags.includes("slave"))).toHaveLength(2);
  expect(await call("SET", LOW_TAG, "kept")).toBe("OK");
  process.kill(Number(/process_id:(\d+)/.exec(await call("INFO", "server"))?.[1]), "SIGKILL");
  await eventually("the node is back", async () => (await call("GET", LOW_TAG)) === "kept");
  first.child.kill("SIGKILL");
  await first.closed;

  expect(await redshank(...args, "--shards", "1")).toEqual({
    status: 1,
    text: expect.stringContaining("made with --shards 2 --replicas 1"),
  });
  const second = await start();
  expect(await call("GET", LOW_TAG)).toBe("kept");
  second.child.kill("SIGTERM");
  expect(await second.closed).toEqual([0, null]);
});

test.concurrent("the tools log in and use TLS, also for the keys that they move", async ({
  expect,
  onTestFinished,
}) => {
  const { dir, path } = scratchFolder({}, onTestFinished);
  makeCertificates(dir);
  const files = [
    "--tls-cert-file",
    path("server.crt"),
    "--tls-key-file",
    path("server.key"),
    "--tls-ca-cert-file",
    path("ca.crt"),
  ];
  const users = ["--user", "default off", "--user", "admin on >secret ~* &* +@all"].flatMap((word) => word.split(" "));
  const nodes = await Promise.all(
    [0, 1].map(async () => {
      const [port, busPort] = [await freePort(), await freePort()];
      const cluster = [
        "--cluster-enabled",
        "yes",
        "--cluster-port",
        `${busPort}`,
        "--tls-cluster",
        "yes",
        "--tls-port",
        `${port}`,
      ];
      const server = await ServerProcess.start(REDSHANK, [...cluster, ...files, ...users]);
      onTestFinished(() => server.stop());
      const client = await RawClient.connect(server.port);
      await client.call("AUTH", "admin", "secret");
      return { client, address: `127.0.0.1:${port}` };
    }),
  );
  const [first, second] = nodes.map(({ address }) => address);
  const tls = ["--cacert", path("ca.crt"), "--cert", path("client.crt"), "--key", path("client.key")];
  const tool = (...args: string[]) => redshank("cluster", ...args, "--user", "admin", "-a", "secret", ...tls);
  expect(await redshank("cluster", "check", first, ...tls)).toEqual({
    status: 1,
    text: expect.stringContaining("NOAUTH"),
  });
  expect(await tool("create", first, second)).toMatchObject({ status: 0 });
  // Its slot is the last of the first node's.
  const key = Array.from({ length: 100_000 }, (_, i) => `${i}`).find(
    (each) => slotOf(Slice.from(each)) === 8191,
  ) as string;
  expect(await nodes[0].client.call("SET", key, "moved")).toBe("OK");
  expect(await tool("rebalance", first, "--weight", `${second}=1.001`)).toEqual({
    status: 0,
    text: expect.stringContaining("and 1 keys"),
  });
  expect(await nodes[1].client.call("GET", key)).toBe("moved");
});
