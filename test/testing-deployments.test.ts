import Redis from "ioredis";
import { createCluster as createClusterClient, createSentinel } from "redis";
import { expect, onTestFinished, test } from "vitest";
import { createCluster, createSentinelGroup } from "../src/index.ts";

const KEYS = Array.from({ length: 20 }, (_, i) => `key:${i}`);

test("a cluster serves at once, by one manual clock", async () => {
  const cluster = await createCluster({ clock: "manual" });
  onTestFinished(() => cluster.close());
  const client = await createClusterClient({ rootNodes: [{ url: cluster.nodes[0].url }] }).connect();
  await Promise.all(KEYS.map((key) => client.set(key, "v", { EX: 10 })));
  await client.close();
  const sizes = () => Promise.all(cluster.nodes.map((node) => node.call("DBSIZE")));
  expect(await sizes()).toEqual(Array(3).fill(expect.toSatisfy((size) => size > 0)));
  await cluster.clock.advance(10_000);
  expect(await sizes()).toEqual([0, 0, 0]);
  await expect(cluster.failover()).rejects.toThrow("needs a running replica");
});

test("a cluster fails over, in order or after a node has closed, and its nodes restart", async () => {
  const cluster = await createCluster({ shards: 3, replicas: 1, config: { requirepass: "sesame" } });
  const client = new Redis.Cluster([...cluster.nodes], { redisOptions: { password: "sesame" } }).on("error", () => {});
  onTestFinished(async () => {
    client.disconnect();
    await cluster.close();
  });
  const counts = () => Promise.all(KEYS.map((key) => client.incr(key)));
  await counts();
  expect(await cluster.failover(1)).toBe(cluster.nodes[4]);
  expect(await counts()).toEqual(KEYS.map(() => 2));
  await cluster.nodes[1].restart();
  await expect.poll(() => cluster.nodes[1].call("INFO", "replication")).toContain("master_link_status:up");
  await cluster.nodes[0].close();
  expect(await cluster.failover()).toBe(cluster.nodes[3]);
  expect([await counts(), await cluster.primary(2)]).toEqual([KEYS.map(() => 3), cluster.nodes[2]]);
});

test("a Sentinel's group fails over and back, and clients follow", async () => {
  const group = await createSentinelGroup({ name: "birds", config: { requirepass: "sesame" } });
  const client = new Redis({
    sentinels: group.sentinels.map(({ host, port }) => ({ host, port })),
    name: "birds",
    password: "sesame",
  }).on("error", () => {});
  onTestFinished(async () => {
    client.disconnect();
    await group.close();
  });
  await client.incr("n");
  expect([await group.failover(), await client.incr("n")]).toEqual([group.nodes[1], 2]);
  await group.nodes[0].restart();
  await group.sentinels[1].restart();
  expect([await group.failover(), await client.incr("n")]).toEqual([group.nodes[0], 3]);
  const other = await createSentinel({
    name: "birds",
    sentinelRootNodes: [...group.sentinels],
    nodeClientOptions: { password: "sesame" },
  }).connect();
  expect(await other.get("n")).toBe("3");
  await other.close();
});

test("a deployment that cannot start says why", async () => {
  await expect(createCluster({ shards: 0 })).rejects.toThrow("shards must be from 1");
  await expect(createCluster({ config: { maxmemory: "lots" } })).rejects.toThrow("must be a memory value");
  await expect(createSentinelGroup({ name: "my master" })).rejects.toThrow("name may have only");
});
