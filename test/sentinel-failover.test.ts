/** Real processes on loopback. They mostly wait, so the tests run together. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Redis } from "ioredis";
import { createSentinel } from "redis";
import { expect, test } from "vitest";
import { cutOffPrimary } from "./support/cut-off-primary.ts";
import {
  askNode,
  askSentinel,
  callOnce,
  Deployment,
  eventually,
  fieldsOf,
  GROUP,
  NODE_PASSWORD,
  type Plan,
  SENTINEL_PASSWORD,
} from "./support/deployment.ts";
import { freePort, REDIS_SERVER, REDIS_VERSION, REDSHANK, ServerProcess } from "./support/server-process.ts";

const REDIS = [REDIS_SERVER];
const OURS = [REDSHANK[0], REDSHANK[1].replace("redshank.cjs", "redshank-sentinel.cjs")];

function deployed(
  name: string,
  plan: Plan & { needsRedis?: boolean },
  play: (deployment: Deployment) => Promise<void>,
): void {
  const needsRedis = plan.needsRedis ?? [...plan.nodes, ...plan.sentinels].includes(REDIS);
  test.skipIf(needsRedis && REDIS_VERSION === undefined).concurrent(name, async () => {
    const deployment = new Deployment();
    try {
      // Long enough that a loaded machine brings no failover of its own.
      await deployment.start({ downAfterMs: 3000, ...plan });
      await play(deployment);
    } catch (error) {
      console.error(deployment.logs);
      throw error;
    } finally {
      await deployment.stop();
    }
  });
}

/** Freezes the primary, and sees it replaced and, once it is back, made a replica. */
async function failOver(deployment: Deployment): Promise<void> {
  const { nodes, sentinels } = deployment;
  const [old] = nodes;
  await askNode(old, "SET", "before", 1);
  for (const node of nodes) await eventually("the write has spread", () => askNode(node, "GET", "before"));
  old.child.kill("SIGSTOP");
  const primary = await deployment.successorOf(old);
  expect(await eventually("a write is taken", () => askNode(primary, "INCR", "before"))).toBeGreaterThan(1);
  await deployment.untilAllFollow(primary, nodes.slice(1));

  const epochs = sentinels.flatMap(
    ({ log }) => log.match(/(?<=\+vote-for-leader \w+ )\d+(?=[^+]*\+elected-leader)/g) ?? [],
  );
  expect(epochs.length).toBeGreaterThan(0);
  expect(new Set(epochs).size).toBe(epochs.length);

  old.child.kill("SIGCONT");
  // Redis's Sentinels take four of these periods to act.
  for (const sentinel of sentinels) await askSentinel(sentinel, "DEBUG", "publish-period", 200, "info-period", 200);
  await deployment.untilAllFollow(primary, nodes);
  expect(await askNode(old, "GET", "before")).toBe(await askNode(primary, "GET", "before"));
}

deployed(
  "our Sentinels fail over Redis, whose commands are renamed",
  {
    nodes: [REDIS, REDIS, REDIS],
    sentinels: [OURS, OURS, OURS],
    nodeConfig: ["rename-command SLAVEOF follow", "rename-command CONFIG settings"],
    sentinelConfig: [
      `sentinel rename-command ${GROUP} slaveof follow`,
      `sentinel rename-command ${GROUP} config settings`,
    ],
  },
  failOver,
);

deployed(
  "Redis's Sentinels fail over ours",
  { nodes: [REDSHANK, REDSHANK, REDSHANK], sentinels: [REDIS, REDIS, REDIS] },
  failOver,
);

// With a quorum of three, each kind needs a vote from the other.
deployed(
  "a mixed set elects one leader",
  { nodes: [REDSHANK, REDIS, REDSHANK], sentinels: [OURS, OURS, REDIS, REDIS] },
  async (deployment) => {
    const described = deployment.sentinels.map(async (each) =>
      fieldsOf((await askSentinel(each, "REPLICAS", GROUP))[0]),
    );
    expect(new Set((await Promise.all(described)).map((fields) => Object.keys(fields).join())).size).toBe(1);
    await failOver(deployment);
  },
);

deployed(
  "ioredis and node-redis follow a failover",
  { nodes: [REDSHANK, REDSHANK, REDSHANK], sentinels: [OURS, OURS, OURS] },
  async (deployment) => {
    const sentinels = deployment.sentinels.map(({ port }) => ({ host: "127.0.0.1", port }));
    const io = new Redis({ sentinels, name: GROUP, password: NODE_PASSWORD, sentinelPassword: SENTINEL_PASSWORD });
    const nodeRedis = createSentinel({
      name: GROUP,
      sentinelRootNodes: sentinels,
      nodeClientOptions: { password: NODE_PASSWORD },
      sentinelClientOptions: { password: SENTINEL_PASSWORD },
    });
    for (const client of [io, nodeRedis]) client.on("error", () => {});
    try {
      await nodeRedis.connect();
      const writeBoth = (value: string) =>
        Promise.all(
          [io, nodeRedis].map((client, i) => eventually("a client writes", () => client.set(`k${i}`, value))),
        );
      await writeBoth("before");
      const [old] = deployment.nodes;
      await old.stop();
      await writeBoth("after");
      expect(await askNode(await deployment.successorOf(old), "MGET", "k0", "k1")).toEqual(["after", "after"]);
    } finally {
      io.disconnect();
      await nodeRedis.destroy();
    }
  },
);

test.concurrent("a client that still reaches a cut-off primary loses no acknowledged write", async () => {
  expect(await cutOffPrimary(REDSHANK, true, 2000)).toMatchObject({ after: 20, lost: 0 });
});

deployed(
  "a group that is in sync opens when Redis joins it, and can be handed to Redis",
  { nodes: [REDSHANK, REDSHANK], sentinels: [OURS], needsRedis: true },
  async (deployment) => {
    const { nodes, sentinels } = deployment;
    await deployment.untilInSync(nodes[0]);
    await askNode(nodes[0], "SET", "bird", "redshank");
    await askSentinel(sentinels[0], "DEBUG", "info-period", 200);
    const passwords = ["--requirepass", NODE_PASSWORD, "--masterauth", NODE_PASSWORD];
    const role = ["--replicaof", "127.0.0.1", `${nodes[0].port}`, "--replica-priority", "1"];
    const redis = await ServerProcess.start(REDIS, [...passwords, ...role, "--repl-diskless-sync-delay", "0"]);
    nodes.push(redis);
    for (const node of nodes.slice(0, 2))
      await eventually("it is open", async () => (await askNode(node, "INFO")).includes("in_sync_state:off"));
    await deployment.untilAllFollow(nodes[0], nodes);
    await eventually(
      "Redis is promoted",
      async () => {
        if ((await deployment.primaryBy(sentinels[0])) === redis) return true;
        await askSentinel(sentinels[0], "FAILOVER", GROUP);
      },
      500,
    );
    await deployment.untilAllFollow(redis, nodes);
    expect(await askNode(nodes[1], "GET", "bird")).toBe("redshank");
  },
);

test.concurrent("the example survives the loss of its primary", async ({ onTestFinished }) => {
  const dir = mkdtempSync(join(tmpdir(), "redshank-"));
  const ports = await Promise.all(Array.from({ length: 6 }, freePort));
  const script = fileURLToPath(new URL("../examples/sentinel/start.mjs", import.meta.url));
  const example = spawn(process.execPath, [script, "--dir", dir, "--ports", ports.join()]);
  const closed = once(example, "close");
  onTestFinished(async () => {
    example.kill();
    await closed;
    rmSync(dir, { recursive: true });
  });
  let output = "";
  example.stdout.on("data", (chunk) => {
    output += chunk;
  });
  const asker =
    (kind: string) =>
    (port: number, ...words) =>
      callOnce(port, readFileSync(join(dir, `${kind}-password`), "utf8"), words);
  const [node, sentinel] = [asker("node"), asker("sentinel")];
  for (const port of ports.slice(3))
    await eventually("all are known", async () => /slaves=2,sentinels=3/.test(await sentinel(port, "INFO")));
  await node(ports[0], "SET", "bird", "redshank");
  for (const port of ports.slice(1, 3))
    await eventually("the write has spread", async () => (await node(port, "GET", "bird")) === "redshank");

  process.kill(Number(/node1: .* process (\d+)/.exec(output)?.[1]), "SIGKILL");
  const successor = await eventually("there is a new primary", async () => {
    const [, port] = await sentinel(ports[3], "SENTINEL", "GET-MASTER-ADDR-BY-NAME", "main");
    return Number(port) !== ports[0] && Number(port);
  });
  expect(await eventually("it takes a write", () => node(successor, "APPEND", "bird", "!"))).toBe(9);
});
