/** Failover without lost writes in a cluster, on the simulator's network and clock. */
import { cpSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import type { Cluster } from "../src/cluster/cluster.ts";
import { ShardLog } from "../src/cluster/in-sync/shard-log.ts";
import { decodeEntry } from "../src/cluster/in-sync/shard-state.ts";
import { CommandError } from "../src/protocol/errors.ts";
import { runSeed } from "./simulation/run-seed.ts";
import { clusterOf, SimulatedCluster } from "./simulation/scenarios/cluster.ts";
import { LOSS } from "./simulation/scenarios/loss-checker.ts";
import type { Node } from "./simulation/world/node.ts";
import { World } from "./simulation/world/world.ts";
import { Member } from "./support/cluster.ts";
import { scratchFolder } from "./support/scratch.ts";
import { REDIS_SERVER, REDIS_VERSION } from "./support/server-process.ts";
import { startServer } from "./support/test-server.ts";

const TIMEOUT_MS = 1000;
/** Of the keys with the tag {b}. It is the first primary's. */
const SLOT = 3300;

const selfOf = (node: Node) => clusterOf(node).topology.myself;
const inSyncOf = (node: Node) => clusterOf(node).replication.inSync;

class Scene extends SimulatedCluster {
  private clientCount = 0;

  /** On a new connection. An error comes as its text. */
  async ask(node: Node, line: string, isAsking = false) {
    const client = this.world.addClient(`client${this.clientCount++}`);
    client.timeoutMs = 10_000;
    if (isAsking) client.call(node, "ASKING");
    const answer = await client.call(node, ...line.split(" "));
    return answer instanceof CommandError ? answer.message : answer;
  }

  async openSlot(source: Node, target: Node): Promise<void> {
    expect(await this.tell(target, "SETSLOT", SLOT, "IMPORTING", this.idOf(source))).toBe(true);
    expect(await this.tell(source, "SETSLOT", SLOT, "MIGRATING", this.idOf(target))).toBe(true);
  }

  migrate(source: Node, target: Node, key: string) {
    return this.ask(source, `MIGRATE ${target.ip} ${target.port} ${key} 0 200`);
  }

  async replace(primary: Node, heir: Node): Promise<void> {
    primary.cutPower();
    await this.world.until("the heir serves", 3 * TIMEOUT_MS, () => inSyncOf(heir).term !== undefined);
    await this.world.sleep(200);
  }

  settle(nodes = this.nodes): Promise<void> {
    const isSettled = () => this.disagreement(nodes) ?? nodes.every((node) => this.hasAllMembers(node));
    return this.world.until("all are in sync", 20_000, isSettled);
  }
}

/** The primaries come first, and the replicas follow them in turn. */
function scene(name: string, play: (scene: Scene, nodes: Node[]) => Promise<void>, config: string[] = [], shards = 3) {
  test(name, () =>
    new World(1).run(async (world) => {
      const cluster = new Scene(world, [`cluster-node-timeout ${TIMEOUT_MS}`, ...config]);
      await cluster.create(shards, 3);
      await play(cluster, [...cluster.nodes]);
    }),
  );
}

describe("a shard", () => {
  scene("waits for a member rather than promote a replica that has been dropped", async (s, [a, , , a2]) => {
    s.world.network.partition([a], [a2]);
    expect(await s.ask(a, "SET b 1")).toBe("OK");
    a.cutPower();
    await s.ask(a2, "CLUSTER FAILOVER FORCE");
    await s.world.sleep(6 * TIMEOUT_MS);
    expect([selfOf(a2).isReplica, inSyncOf(a2).state]).toEqual([true, expect.stringMatching(/refused|claiming/)]);
    expect(await s.ask(a2, "CLUSTER FAILOVER TAKEOVER")).toBe("OK");
    expect([selfOf(a2).isVoter, await s.ask(a2, "DBSIZE")]).toEqual([true, 0]);
    s.world.network.mend();
    await a.start();
    await s.settle();
    expect(selfOf(a).isReplica).toBe(true);
  });

  scene(
    "is not wiped by a primary that comes back empty",
    async (s, [a, , , a2]) => {
      await s.ask(a, "SET b 1");
      a.kill();
      await a.start();
      expect(await s.ask(a, `CLUSTER GETKEYSINSLOT ${SLOT} 1`)).toMatch(/^CLUSTERDOWN/);
      await s.settle();
      expect([selfOf(a2).isVoter, await s.ask(a2, "GET b"), await s.ask(a, "DBSIZE")]).toEqual([true, "1", 1]);
    },
    ["appendonly no", 'save ""'],
  );

  scene(
    "whose members all come back with old snapshots does not claim the slots that it had then",
    async (s, [a, b, , a2]) => {
      for (const node of [a, a2]) await s.ask(node, "SAVE");
      await s.moveSlot(SLOT, a, b);
      await s.ask(b, "SET b 1");
      for (const node of [a, a2]) node.kill();
      await Promise.all([a.start(), a2.start()]);
      await s.settle();
      expect([s.claimants(SLOT), await s.ask(b, "GET b")]).toEqual([[b], "1"]);
    },
    ["appendonly no"],
  );

  test.each([1, 2, 3])("outlives one primary after another, each killed soon after it took over (seed %i)", (seed) =>
    new World(seed).run(async (world) => {
      const s = new Scene(world, [`cluster-node-timeout ${TIMEOUT_MS}`, "cluster-allow-replica-migration no"]);
      await s.create(3, 7);
      let shard = s.nodes.filter((_, i) => i % 3 === 0);
      const primary = () => shard.find((node) => inSyncOf(node).term !== undefined) as Node;
      for (let count = 1; shard.length > 1; count++) {
        const old = primary();
        await world.until("it counts", 5000, async () => (await s.ask(old, "INCR b")) === count);
        old.kill();
        shard = shard.filter((node) => node !== old);
        await world.until("a replica takes over", 5 * TIMEOUT_MS, () => primary() !== undefined);
      }
    }),
  );

  scene("gets new voters from TAKEOVER on its primary", async (s, [a, b, c, a2, b2, c2]) => {
    await s.ask(a, "SET b 1");
    for (const node of [b, c, a2, b2, c2]) node.kill();
    a.kill();
    await a.start();
    expect(await s.ask(a, "CLUSTER DELSLOTS 16383")).toMatch(/^CLUSTERDOWN/);
    expect(await s.ask(a, "CLUSTER FAILOVER TAKEOVER")).toBe("OK");
    for (const node of [b, c, a2, b2, c2]) await s.ask(a, `CLUSTER FORGET ${s.idOf(node)}`);
    expect(await s.ask(a, "CLUSTER ADDSLOTSRANGE 5461 16383")).toBe("OK");
    await s.world.until("it serves", 10_000, async () => (await s.ask(a, "INCR b")) === 2);
  });

  scene("whose primary refuses writes can be taken apart", async (s, [a, ...others]) => {
    await s.ask(a, "CONFIG SET cluster-node-timeout 60000");
    for (const node of others) node.kill();
    await s.ask(a, "SET b 1");
    expect(await s.ask(a, "FLUSHALL")).toMatch(/^NOREPLICAS/);
    expect(await s.ask(a, "CLUSTER RESET")).toMatch(/containing keys/);
    for (const line of ["CLUSTER FAILOVER TAKEOVER", "FLUSHALL", "CLUSTER RESET HARD"])
      expect(await s.ask(a, line)).toBe("OK");
  });

  scene(
    "has nine voters in a larger cluster, and finds them after a restart",
    async (s, nodes) => {
      const [a, heir] = [nodes[0], nodes[12]];
      expect(inSyncOf(a).record?.voters).toHaveLength(9);
      await s.replace(a, heir);
      heir.kill();
      await Promise.all([heir.start(), a.start()]);
      await s.settle();
      expect(inSyncOf(heir).term?.record.voters).toHaveLength(9);
    },
    [],
    12,
  );

  scene("that has ended while its old primary was away takes that along", async (s, [a, b, , a2]) => {
    await s.ask(a, "SET b stale");
    await s.replace(a, a2);
    for (const node of [a2, b]) await s.ask(node, "CLUSTER DELSLOTSRANGE 0 5460");
    await s.ask(b, "CLUSTER ADDSLOTSRANGE 0 5460");
    await s.ask(a2, "FLUSHALL");
    expect(await s.ask(a2, `CLUSTER REPLICATE ${s.idOf(b)}`)).toBe("OK");
    await a.start();
    await s.settle();
    expect([selfOf(a).primary?.id, await s.ask(b, "GET b")]).toEqual([s.idOf(b), null]);
  });

  scene("is asynchronous while any node does not take part", async (s, nodes) => {
    const guarantees = () => [...new Set(nodes.map((node) => inSyncOf(node).isGuaranteed))];
    await s.ask(nodes[5], "CONFIG SET in-sync-failover no");
    await s.world.sleep(500);
    expect(guarantees()).toEqual([false]);
    expect(nodes.map((node) => clusterOf(node).shardLog.state.isKept)).not.toContain(true);
    await s.moveSlot(SLOT, nodes[0], nodes[1]);
    await s.ask(nodes[5], "CONFIG SET in-sync-failover yes");
    await s.settle();
    await s.replace(nodes[1], nodes[4]);
    expect(s.claimants(SLOT)).toEqual([nodes[4]]);
  });

  test("is asynchronous in a cluster without replicas", () =>
    new World(1).run(async (world) => {
      const cluster = new Scene(world, []);
      await cluster.create(3, 0);
      await world.sleep(2000);
      expect(await cluster.ask(cluster.nodes[0], "INFO replication")).toContain("the cluster has no replica");
    }));
});

describe("a slot on the move", () => {
  scene("stays so through a failover on both sides", async (s, [a, b, , a2, b2]) => {
    await s.ask(a, "MSET {b}1 one {b}2 two");
    await s.openSlot(a, b);
    expect(await s.migrate(a, b, "{b}1")).toBe("OK");
    await s.replace(a, a2);
    await s.replace(b, b2);
    await s.world.until("the source serves", 5000, async () => (await s.ask(a2, "GET {b}2")) === "two");
    expect(await s.ask(a2, "GET {b}1")).toBe(`ASK ${SLOT} ${b2.ip}:${b2.port}`);
    expect(await s.ask(b2, "GET {b}1", true)).toBe("one");
    expect(await s.migrate(a2, b2, "{b}2")).toBe("OK");
    await s.tell(b2, "SETSLOT", SLOT, "NODE", s.idOf(b2));
    await s.world.sleep(100);
    expect([s.claimants(SLOT), await s.ask(b2, "MGET {b}1 {b}2")]).toEqual([[b2], ["one", "two"]]);
  });

  scene("does not bring back a key that was deleted after a MIGRATE had timed out", async (s, [a, b, , a2]) => {
    await s.ask(a, "SET {b}\xff old");
    await s.openSlot(a, b);
    b.pause();
    expect(await s.migrate(a, b, "{b}\xff")).toMatch(/^IOERR/);
    b.resume();
    expect(await s.ask(a, "DEL {b}\xff")).toBe(1);
    await s.ask(a2, "BGREWRITEAOF");
    await s.world.sleep(500);
    a2.kill();
    await a2.start();
    await s.settle();
    await s.replace(a, a2);
    await s.ask(b, "SET {b}\xff old", true);
    expect([await s.ask(a2, "GET {b}\xff"), await s.ask(a2, `CLUSTER GETKEYSINSLOT ${SLOT} 9`)]).toEqual([
      null,
      ["{b}\xff"],
    ]);
    expect(await s.ask(a2, `CLUSTER SETSLOT ${SLOT} NODE ${s.idOf(b)}`)).toMatch(/still hold keys/);
    expect(await s.migrate(a2, b, "{b}\xff")).toBe("NOKEY");
    expect([await s.ask(a2, `CLUSTER COUNTKEYSINSLOT ${SLOT}`), await s.ask(b, "DBSIZE")]).toEqual([0, 0]);
  });

  scene("takes no copy that a later one has overtaken, nor one from another shard", async (s, [a, b, c]) => {
    await s.ask(a, "SET b 1");
    await s.openSlot(a, b);
    await s.migrate(a, b, "b");
    const remove = (stamp: string) => s.ask(b, `RESTORE-ASKING b 1 junk REPLACE ABSTTL STAMP ${stamp}`);
    expect(await remove(`${selfOf(a).shardId}:1:0`)).toMatch(/overtaken/);
    expect(await remove(`${selfOf(c).shardId}:9:9`)).toMatch(/not importing/);
    expect(await remove("x")).toMatch(/Invalid stamp/);
    await s.tell(b, "SETSLOT", SLOT, "STABLE");
    await s.openSlot(a, b);
    expect(await remove(`${selfOf(a).shardId}:1:0`)).toMatch(/overtaken/);
  });

  scene("lets several MIGRATEs run at once, but none in a transaction", async (s, [a, b]) => {
    const keys = Array.from({ length: 8 }, (_, i) => `{b}${i}`);
    for (const key of [...keys, "b"]) await s.ask(a, `SET ${key} 1`);
    await s.openSlot(a, b);
    expect(new Set(await Promise.all(keys.map((key) => s.migrate(a, b, key))))).toEqual(new Set(["OK"]));
    s.operator.call(a, "MULTI");
    s.operator.call(a, "MIGRATE", b.ip, b.port, "b", 0, 200);
    expect(JSON.stringify(await s.operator.call(a, "EXEC"))).toMatch(/Use it alone/);
  });

  scene(
    "that was given away by hand while its shard was down stays with its new owner",
    async (s, [a, b, , a2]) => {
      await s.ask(a, "SET b stale");
      for (const node of [a, a2]) node.kill();
      for (const line of [`DELSLOTS ${SLOT}`, "BUMPEPOCH", `ADDSLOTS ${SLOT}`]) await s.ask(b, `CLUSTER ${line}`);
      expect(await s.ask(b, "SET b new")).toBe("OK");
      await a2.start();
      await s.world.until("the replica takes over", 5000, () => selfOf(a2).isVoter);
      await a.start();
      await s.settle();
      expect([s.claimants(SLOT), await s.ask(b, "GET b"), await s.ask(a2, "DBSIZE")]).toEqual([[b], "new", 0]);
    },
    ["cluster-require-full-coverage no"],
  );
});

describe("the checker finds a loss", () => {
  const runSeeds = async (scenario: string) => {
    for (let seed = 1; seed <= 60; seed++)
      await runSeed(scenario, seed).catch((error) => error.message.includes(LOSS) && Promise.reject(error));
  };

  test("with asynchronous replication", () => expect(runSeeds("async-cluster")).rejects.toThrow(LOSS));

  test("if a new primary does not take its slots from the log", async () => {
    const spy = vi.spyOn(ShardLog.prototype, "replay").mockImplementation(() => {});
    onTestFinished(() => spy.mockRestore());
    await expect(runSeeds("in-sync-cluster")).rejects.toThrow(LOSS);
  });
});

describe("a shard's stored slots", () => {
  const copyOfFixture = () => {
    const { dir } = scratchFolder();
    cpSync(fileURLToPath(new URL("fixtures/shard", import.meta.url)), dir, { recursive: true });
    return dir;
  };

  test("of format 1 open, from a log's base and from its entries", async () => {
    const server = await startServer({ "cluster-enabled": true, dir: copyOfFixture() });
    const { owned, notes, marks } = (server.engine.cluster as Cluster).shardLog.state;
    expect([owned[0], notes.get(SLOT)?.[0], marks.get(SLOT)]).toEqual([0xff, "migrating", new Set(["{b}\xff"])]);
  });

  test.skipIf(REDIS_VERSION === undefined)("do not keep Redis from loading the log", async () => {
    const redis = await Member.start(
      [REDIS_SERVER],
      ["--dir", copyOfFixture(), "--appendonly", "yes", "--cluster-config-file", "redis-nodes.conf"],
    );
    onTestFinished(() => redis.process.stop());
    await expect.poll(() => redis.call("DBSIZE")).toBe(2);
  });

  test.each([
    '{"format":2,"changes":[]}',
    '{"format":1,"changes":[["own",0,16384]]}',
    '{"format":1,"changes":[["toString"]]}',
    "[",
    '{"format":1,"changes":[[["own"],1,2]]}',
    '{"format":1,"changes":[[{"toString":0}]]}',
  ])("are refused as %s", (entry) => expect(() => decodeEntry(entry)).toThrow("damaged"));
});
