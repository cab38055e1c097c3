import { describe, expect, test } from "vitest";
import { FIRST_SHARD, Member, ProcessCluster } from "./support/cluster.ts";
import { eventually } from "./support/deployment.ts";
import { RawClient } from "./support/raw-client.ts";
import { REDIS_SERVER, REDIS_VERSION, REDSHANK } from "./support/server-process.ts";

const REDIS = [REDIS_SERVER];
const { key: KEY, slot: SLOT } = FIRST_SHARD;

const tookOver = (member: Member) =>
  eventually("the replica takes over", async () => (await member.myself()).slots.length > 0);

async function withCluster(commands: string[][], use: (cluster: ProcessCluster) => Promise<void>) {
  const cluster = new ProcessCluster();
  try {
    await cluster.start(commands, 6000, [
      "--cluster-replica-validity-factor",
      "0",
      "--cluster-announce-hostname",
      "localhost",
    ]);
    await use(cluster);
  } catch (error) {
    for (const { process } of cluster.members) console.error(process.log);
    throw error;
  } finally {
    await cluster.stop();
  }
}

describe.skipIf(REDIS_VERSION === undefined).concurrent("a cluster of processes", { timeout: 120_000 }, () => {
  test.for([
    ["all ours", [REDSHANK, REDSHANK, REDSHANK, REDSHANK, REDSHANK, REDSHANK]],
    ["of our primaries and Redis's replicas", [REDSHANK, REDSHANK, REDSHANK, REDIS, REDIS, REDIS]],
    ["of Redis's primaries and our replicas", [REDIS, REDIS, REDIS, REDSHANK, REDSHANK, REDSHANK]],
  ] as [string, string[][]][])("%s passes redis-cli's check, carries messages and fails over", ([, commands]) =>
    withCluster(commands, async (cluster) => {
      const { members } = cluster;
      const report = await cluster.tool("check", members[0].address);
      expect(report).toContain("All nodes agree about slots configuration");
      expect(report).toContain("All 16384 slots covered");
      for (const member of members)
        await eventually("host names spread", async () =>
          (await member.nodes()).every(({ address }) => address.includes(",localhost")),
        );

      const [primary, replica] = await cluster.shardOf(SLOT);
      const guarantee = commands.includes(REDIS) ? "async" : "in-sync";
      for (const member of members.filter((_, index) => commands[index] !== REDIS))
        expect(await member.call("INFO", "replication")).toContain(`failover_guarantee:${guarantee}`);
      const listener = await RawClient.connect(replica.process.port);
      await listener.call("SUBSCRIBE", "news");
      await listener.call("SSUBSCRIBE", KEY);
      await members[1].call("PUBLISH", "news", "x".repeat(200_000));
      expect(await listener.next()).toEqual(["message", "news", "x".repeat(200_000)]);
      await primary.call("SPUBLISH", KEY, "local");
      expect(await listener.next()).toEqual(["smessage", KEY, "local"]);
      listener.socket.destroy();

      expect(await primary.call("SET", KEY, "kept")).toBe("OK");
      expect(await replica.call("CLUSTER", "FAILOVER")).toBe("OK");
      await tookOver(replica);
      await cluster.settle();
      expect(await replica.call("GET", KEY)).toBe("kept");
      expect((await primary.myself()).primaryId).toBe(replica.id);

      const [victim, heir] = await cluster.shardOf(16383);
      // Only now, so that a loaded machine causes no failover of its own in the steps above.
      for (const member of members) await member.call("CONFIG", "SET", "cluster-node-timeout", 1500);
      await victim.process.stop();
      await tookOver(heir);
      await cluster.settle(members.filter((member) => member !== victim));
    }),
  );

  test("falls back to Redis's guarantee while a Redis node is part of it, and that node can take over", () =>
    withCluster(Array(6).fill(REDSHANK), async (cluster) => {
      const ours = [...cluster.members];
      const [primary, replica] = await cluster.shardOf(SLOT);
      const allShow = (guarantee: string) =>
        eventually(`all are ${guarantee}`, async () => {
          const texts = await Promise.all(ours.map((member) => member.call("INFO", "replication")));
          return texts.every((text) => text.includes(`failover_guarantee:${guarantee}`));
        });
      await primary.call("SET", KEY, "kept");
      const redis = await Member.start(REDIS);
      cluster.members.push(redis);
      await cluster.tool(
        "add-node",
        redis.address,
        primary.address,
        "--cluster-slave",
        "--cluster-master-id",
        primary.id,
      );
      await allShow("async");
      for (const heir of [redis, replica]) {
        await cluster.settle();
        expect(await heir.call("CLUSTER", "FAILOVER")).toBe("OK");
        await tookOver(heir);
      }
      await cluster.settle();
      await cluster.tool("del-node", replica.address, redis.id);
      await allShow("in-sync");
      await cluster.settle(ours);
      expect(await replica.call("GET", KEY)).toBe("kept");
    }));
});
