/** The rules that need several nodes, on the simulator's network and clock. */
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Topology } from "../src/cluster/topology.ts";
import { runSeed } from "./simulation/run-seed.ts";
import { clusterOf, SimulatedCluster } from "./simulation/scenarios/cluster.ts";
import type { Node } from "./simulation/world/node.ts";
import { World } from "./simulation/world/world.ts";

const TIMEOUT_MS = 2000;
const ASYNC = "in-sync-failover no";
const FILE = "/data/nodes.conf";

const selfOf = (node: Node) => clusterOf(node).topology.myself;
const isUp = (node: Node) => clusterOf(node).topology.isUp;

/**
 * The first three nodes are primaries. The others follow the first, the second, the third, the first again.
 * It is played with and without in-sync sets, unless the config says which.
 */
function scene(
  name: string,
  replicaCount: number,
  play: (cluster: SimulatedCluster, world: World, nodes: Node[]) => Promise<void>,
  config: string[] = [],
) {
  const options = replicaCount === 0 || config.includes(ASYNC) ? ["no"] : ["no", "yes"];
  test.each(options)(`${name}, in-sync-failover %s`, (option) =>
    new World(1).run(async (world) => {
      const common = [`cluster-node-timeout ${TIMEOUT_MS}`, `in-sync-failover ${option}`];
      const cluster = new SimulatedCluster(world, [...common, ...config]);
      await cluster.create(3, replicaCount);
      await play(cluster, world, [...cluster.nodes]);
    }),
  );
}

const takesOver = (world: World, node: Node, withinMs: number) =>
  world.sleep(withinMs).then(() => expect(selfOf(node).isVoter).toBe(true));

scene("the time of a pong reads the same until the wall clock is set", 0, async (cluster, world, [a, b, c]) => {
  const pongTimes = async () =>
    `${await cluster.operator.call(a, "CLUSTER", "NODES")}`.match(/\b\d{13}(?= \d+ connected)/g)?.map(Number) ?? [];
  world.network.partition([a], [b, c]);
  await world.sleep(50);
  const first = await pongTimes();
  for (let round = 0; round < 20; round++) expect(await pongTimes()).toEqual(first);
  a.clockOffsetMs += 60_000;
  expect((await pongTimes()).map((ms, i) => Math.round((ms - first[i]) / 1000))).toEqual([60, 60]);
});

scene("a bystander of many slot moves saves them together", 0, async (cluster, world, [a, b, c]) => {
  await world.sleep(1000);
  let saves = 0;
  c.disk.beforeChange = (operation, path) => {
    if (operation === "create" && path === FILE) saves++;
  };
  for (let slot = 0; slot < 30; slot++) {
    await cluster.moveSlot(slot, a, b);
    await cluster.tell(c, "SETSLOT", slot, "NODE", cluster.idOf(b));
  }
  await world.sleep(1000);
  expect(saves).toBeLessThan(20);
  expect(c.disk.read(FILE).toString()).toContain(" 0-29 ");
});

scene("a node's new names do not wait for a ping", 0, async (cluster, world, [a, b, c]) => {
  for (const [option, field] of [
    ["hostname", "hostname"],
    ["human-nodename", "humanName"],
  ] as const) {
    await cluster.operator.call(a, "CONFIG", "SET", `cluster-announce-${option}`, "avocet");
    await world.sleep(20);
    expect([b, c].map((node) => cluster.view(node, a)?.[field])).toEqual(["avocet", "avocet"]);
  }
});

describe("aids for tests", () => {
  const DEBUG = ["enable-debug-command yes"];
  const linkOf = (from: Node, to: Node) =>
    [...clusterOf(from).peers.values()].find(({ node }) => node.id === selfOf(to).id)?.link;

  scene(
    "a node that drops pings answers none, until it stops",
    0,
    async (cluster, world, [a, b]) => {
      await cluster.operator.call(a, "DEBUG", "DROP-CLUSTER-PACKET-FILTER", 0);
      const newcomer = await cluster.add();
      await cluster.tell(newcomer, "MEET", b.ip, b.port);
      await world.sleep(TIMEOUT_MS / 2);
      expect(cluster.view(newcomer, a)?.pongMs ?? -Infinity).toBe(-Infinity);
      await cluster.operator.call(a, "DEBUG", "DROP-CLUSTER-PACKET-FILTER", -1);
      await world.sleep(4 * TIMEOUT_MS);
      expect(cluster.disagreement(cluster.nodes)).toBeUndefined();
    },
    DEBUG,
  );

  scene(
    "CLUSTERLINK KILL closes the links that it names, and they come back",
    0,
    async (cluster, world, [a, b, c]) => {
      const [toB, toC] = [linkOf(a, b), linkOf(a, c)];
      await cluster.operator.call(a, "DEBUG", "CLUSTERLINK", "KILL", "TO", cluster.idOf(b));
      await world.sleep(200);
      expect([toB?.isClosed, toC?.isClosed, linkOf(a, b)?.isOpen]).toEqual([true, false, true]);
    },
    DEBUG,
  );

  scene(
    "INFO shows what the links have yet to send",
    0,
    async (cluster, _, [a]) => {
      const script = "redis.call('PUBLISH', 'c', string.rep('x', 5000)) return redis.call('INFO', 'memory')";
      const info = String(await cluster.operator.call(a, "EVAL", script, 0));
      expect(Number(/mem_cluster_links:(\d+)/.exec(info)?.[1])).toBeGreaterThan(2 * 5000);
    },
    ["appendonly no"],
  );

  scene(
    "cluster-ping-interval keeps answers fresh",
    0,
    async (cluster, world, [a, b]) => {
      const pongs = new Set();
      for (let i = 0; i < 10; i++) pongs.add(await world.sleep(100).then(() => cluster.view(a, b)?.pongMs));
      expect(pongs.size).toBe(10);
    },
    ["cluster-ping-interval 50"],
  );
});

describe("membership", () => {
  scene(
    "a node that is met is soon known to all",
    0,
    async (cluster, world, [a]) => {
      const newcomer = await cluster.add();
      await cluster.tell(a, "MEET", newcomer.ip, newcomer.port);
      await world.sleep(200);
      expect(cluster.disagreement(cluster.nodes)).toBeUndefined();
    },
    ["cluster-node-timeout 60000"],
  );

  scene(
    "a MEET whose sender gives up too soon leaves no one-sided acquaintance",
    0,
    async (cluster, world, [a]) => {
      const newcomer = await cluster.add();
      const dropPongs = (type: number) => cluster.operator.call(newcomer, "DEBUG", "DROP-CLUSTER-PACKET-FILTER", type);
      await dropPongs(1);
      await cluster.tell(newcomer, "MEET", a.ip, a.port);
      await world.sleep(1.5 * TIMEOUT_MS);
      await dropPongs(-1);
      await world.sleep(3 * TIMEOUT_MS);
      expect(cluster.disagreement(cluster.nodes)).toBeUndefined();
    },
    ["enable-debug-command yes"],
  );

  test("a handshake outlasts a node timeout that is shorter than a round trip", () =>
    new World(1).run(async (world) => {
      const cluster = new SimulatedCluster(world, ["cluster-node-timeout 20"]);
      const [a, b] = [await cluster.add(), await cluster.add()];
      world.network.maxDelayMs = 150;
      await cluster.tell(a, "MEET", b.ip, b.port);
      await world.sleep(1000);
      expect(cluster.view(a, b)).toBeDefined();
    }));

  scene("CLUSTER SLOTS has the replicas in the order of their IDs", 9, async (cluster, world, nodes) => {
    for (const node of nodes.slice(0, 3)) await cluster.operator.call(node, "FLUSHALL");
    await world.sleep(2 * TIMEOUT_MS);
    const rows = (await cluster.operator.call(nodes[0], "CLUSTER", "SLOTS")) as string[][][];
    const ids = rows.map((row) => row.slice(3).map((replica) => replica[2]));
    expect(ids.flat()).toHaveLength(9);
    expect(ids).toEqual(ids.map((each) => each.toSorted()));
  });

  scene("a handshake with nobody, a known node or itself leaves nothing", 0, async (cluster, world, [a, b]) => {
    for (const ip of [cluster.operator.ip, b.ip, a.ip]) await cluster.tell(a, "MEET", ip, a.port);
    await world.sleep(100);
    expect(clusterOf(a).topology.nodes.size).toBe(4);
    await world.sleep(TIMEOUT_MS);
    expect(clusterOf(a).topology.nodes.size).toBe(3);
  });

  scene(
    "FORGET spreads, and gossip does not undo it",
    1,
    async (cluster, world, [a, b, c, d]) => {
      expect(await cluster.tell(b, "FORGET", cluster.idOf(d))).toBe(true);
      await world.sleep(3 * TIMEOUT_MS);
      expect([a, b, c].map((node) => cluster.view(node, d))).toEqual([undefined, undefined, undefined]);
      await world.sleep(2 * TIMEOUT_MS);
      await cluster.tell(b, "MEET", d.ip, d.port);
      await world.sleep(100);
      expect(cluster.view(b, d)?.isReplica).toBe(true);
    },
    ["cluster-blacklist-ttl 8"],
  );

  scene("a node that has another ID now is not taken for the old one", 1, async (cluster, world, [a, b, , d]) => {
    a.kill();
    a.disk.remove(FILE);
    await a.start();
    await takesOver(world, d, TIMEOUT_MS + 200);
    expect(cluster.view(b, a)?.address.ip).toBe("");
    expect(clusterOf(a).topology.nodes.size).toBe(1);
  });

  scene(
    "a new port and host name reach the others, and the replica follows",
    1,
    async (cluster, world, [a, b, , d]) => {
      await cluster.operator.call(a, "CONFIG", "SET", "port", 7000, "cluster-announce-hostname", "a.example");
      await world.sleep(100);
      expect(cluster.view(b, a)).toMatchObject({ hostname: "a.example", address: { tcpPort: 7000, busPort: 16379 } });
      expect(clusterOf(d).replication.primary).toEqual({ host: a.ip, port: 7000 });
    },
  );

  scene("RESET makes a replica an empty primary, for good", 1, async (cluster, world, [a, , , d]) => {
    await cluster.operator.call(a, "SET", "b", 1);
    await cluster.operator.call(a, "WAIT", 1, 500);
    expect(await cluster.operator.call(d, "DBSIZE")).toBe(1);
    expect(await cluster.tell(d, "RESET", "HARD")).toBe(true);
    d.cutPower();
    await d.start();
    const client = world.addClient("client");
    expect(await client.call(d, "CLUSTER", "NODES")).toMatch(/^\w+ \S+ myself,master - 0 0 0 connected\n$/);
    expect(selfOf(d).id).not.toBe(cluster.idOf(d));
    expect(await client.call(d, "DBSIZE")).toBe(0);
  });

  scene("a replica restarts as one, also after CONFIG REWRITE", 1, async (cluster, world, [a, , , d]) => {
    expect(await cluster.operator.call(d, "CONFIG", "REWRITE")).toBe("OK");
    d.kill();
    await d.start();
    await world.until("it has its link", 5000, () => clusterOf(d).replication.isLinkUp);
    expect(selfOf(d).primary?.id).toBe(cluster.idOf(a));
  });

  scene(
    "a link that cannot get rid of its packets is dropped at the limit",
    0,
    async (cluster, _, [a, b]) => {
      b.pause();
      for (let i = 0; i < 40; i++) await cluster.operator.call(a, "PUBLISH", "news", "x".repeat(100_000));
      expect(clusterOf(a).bus.overflowCount).toBeGreaterThan(0);
    },
    ["cluster-link-sendbuf-limit 500kb"],
  );
});

scene("a message waits until the writes before it are safe", 0, async (cluster, world, [a, b]) => {
  const { engine } = clusterOf(a);
  const received = () => clusterOf(b).bus.statistics().cluster_stats_messages_publish_received;
  const committer = engine.gate.join();
  cluster.operator.call(a, "SET", "b", 1);
  cluster.operator.call(a, "PUBLISH", "news", "b is set");
  await world.sleep(100);
  expect(received()).toBeUndefined();
  committer.advance(engine.effects.offset);
  await world.sleep(10);
  expect(received()).toBe(1);
});

describe("a lost slot", () => {
  scene("keeps the keys that had yet to move to the node that has taken it", 3, async (cluster, world, [a, b]) => {
    await cluster.operator.call(a, "SET", "{06S}left", "behind");
    await cluster.tell(b, "SETSLOT", 0, "IMPORTING", cluster.idOf(a));
    await cluster.tell(a, "SETSLOT", 0, "MIGRATING", cluster.idOf(b));
    await cluster.tell(b, "SETSLOT", 0, "NODE", cluster.idOf(b));
    await world.sleep(500);
    expect(cluster.claimants(0)).toEqual([b]);
    expect(await cluster.operator.call(a, "MIGRATE", b.ip, b.port, "{06S}left", 0, 500)).toBe("OK");
    expect(await cluster.operator.call(b, "GET", "{06S}left")).toBe("behind");
  });

  const KEY_COUNT = 3000;
  const loseSlot = async (cluster: SimulatedCluster, world: World, [a, b]: Node[]) => {
    const keys = Array.from({ length: KEY_COUNT }, (_, i) => [`{06S}${i}`, "stale"]);
    expect(await cluster.operator.call(a, "MSET", ...keys.flat())).toBe("OK");
    await cluster.tell(b, "SETSLOT", 0, "IMPORTING", cluster.idOf(a));
    world.spawn(() => cluster.tell(b, "SETSLOT", 0, "NODE", cluster.idOf(b)));
    while (a.engine?.keyspace.keyCount === KEY_COUNT) await world.sleep(0.05);
    expect(a.engine?.keyspace.keyCount).toBeGreaterThan(0);
  };
  const restart = async (cluster: SimulatedCluster, node: Node) => {
    node.cutPower();
    await node.start();
    await cluster.converge();
  };

  scene("has its deletion finished after a crash", 0, async (cluster, world, nodes) => {
    await loseSlot(cluster, world, nodes);
    await restart(cluster, nodes[0]);
    expect(clusterOf(nodes[0]).topology.importing.size).toBe(0);
    expect(await world.addClient("client").call(nodes[0], "DBSIZE")).toBe(0);
  });

  scene("keeps its new keys through a crash once it has come back", 0, async (cluster, world, [a, b]) => {
    await loseSlot(cluster, world, [a, b]);
    expect(await cluster.moveSlot(0, b, a)).toBe(true);
    expect(await cluster.operator.call(a, "SET", "{06S}new", "kept")).toBe("OK");
    await restart(cluster, a);
    expect(await world.addClient("client").call(a, "KEYS", "*")).toEqual(["{06S}new"]);
  });
});

describe("failure", () => {
  for (const fault of ["kill", "cutPower"] as const) {
    scene(
      `after a ${fault}, the replica serves within the timeout and a second, and no sooner than the timeout`,
      3,
      async (cluster, world, [a, , , d]) => {
        await world.sleep(20_000);
        a[fault]();
        await world.sleep(14_990);
        expect(selfOf(d).isVoter).toBe(false);
        await takesOver(world, d, 700);
        expect(cluster.disagreement(cluster.nodes.slice(1))).toBeUndefined();
        await a.start();
        await world.until(
          "the old primary follows",
          5000,
          () => !(isUp(a) && selfOf(a).isVoter) && selfOf(a).isReplica,
        );
      },
      ["cluster-node-timeout 15000"],
    );
  }

  scene("a stall that is shorter than the timeout has no effect", 3, async (cluster, world, [a]) => {
    a.pause();
    await world.sleep(TIMEOUT_MS - 50);
    a.resume();
    await world.sleep(2 * TIMEOUT_MS);
    expect(cluster.primaries).toContain(a);
  });

  scene(
    "one voter's suspicion is no verdict, whatever the replicas think",
    3,
    async (cluster, world, [a, b, c, ...replicas]) => {
      world.network.partition([a], [b, ...replicas]);
      await world.sleep(3 * TIMEOUT_MS);
      expect([b, c].map((node) => cluster.view(node, a)?.health)).toEqual(["suspected", "ok"]);
      expect(await cluster.operator.call(c, "CLUSTER", "COUNT-FAILURE-REPORTS", cluster.idOf(a))).toBe(1);
    },
  );

  scene(
    "a primary that is cut off stops serving about when it is replaced",
    3,
    async (cluster, world, [a, , , d]) => {
      world.network.partition([a]);
      await world.sleep(15_000 + 1000);
      expect([isUp(a), selfOf(d).isVoter]).toEqual([false, true]);
      world.network.mend();
      await cluster.converge();
    },
    ["cluster-node-timeout 15000"],
  );

  scene("a failed primary that nobody has replaced is taken back", 0, async (cluster, world, [a, b]) => {
    a.pause();
    await world.sleep(2 * TIMEOUT_MS);
    expect([cluster.view(b, a)?.health, isUp(b)]).toEqual(["failed", false]);
    a.resume();
    await cluster.converge(cluster.nodes, 4 * TIMEOUT_MS);
  });

  scene("UPDATE tells a primary of a successor that it cannot reach", 1, async (cluster, world, [a, , , d]) => {
    a.kill();
    await takesOver(world, d, TIMEOUT_MS + 200);
    world.network.partition([a], [d]);
    await a.start();
    await world.sleep(100);
    expect(selfOf(a).primary?.id).toBe(cluster.idOf(d));
  });
});

describe("elections", () => {
  for (const behind of [3, 6]) {
    scene(
      `the replica that has more of the stream wins, when node ${behind} is behind`,
      4,
      async (cluster, world, nodes) => {
        const [a] = nodes;
        world.network.partition([a], [nodes[behind]]);
        await cluster.operator.call(a, "SET", "b", 1);
        await cluster.operator.call(a, "WAIT", 1, 500);
        a.cutPower();
        await takesOver(world, nodes[9 - behind], TIMEOUT_MS + 700);
        expect(selfOf(nodes[behind]).primary?.id).toBe(cluster.idOf(nodes[9 - behind]));
      },
    );
  }

  test.each(["no", "yes"])(
    "shards that fail together are all replaced within a second, in-sync-failover %s",
    (option) =>
      new World(1).run(async (world) => {
        const cluster = new SimulatedCluster(world, [
          `cluster-node-timeout ${TIMEOUT_MS}`,
          `in-sync-failover ${option}`,
        ]);
        await cluster.create(7, 3);
        for (const node of cluster.nodes.slice(0, 3)) node.kill();
        await world.sleep(TIMEOUT_MS + 1000);
        expect(cluster.disagreement(cluster.nodes.slice(3))).toBeUndefined();
      }),
  );

  scene(
    "a replica that is told not to, or has no fresh data, does not stand",
    4,
    async (cluster, world, nodes) => {
      const [a, unwilling, restarted] = [nodes[0], nodes[3], nodes[6]];
      await cluster.operator.call(unwilling, "CONFIG", "SET", "cluster-replica-no-failover", "yes");
      for (const node of [a, restarted]) node.kill();
      await restarted.start();
      await world.sleep(4 * TIMEOUT_MS);
      expect(cluster.primaries).toHaveLength(2);
      await cluster.operator.call(restarted, "CONFIG", "SET", "cluster-replica-validity-factor", 0);
      await takesOver(world, restarted, 1500);
    },
    [ASYNC],
  );

  scene(
    "a vote is on disk before it is sent",
    1,
    async (_, world, [a, b, c, d]) => {
      const { bus } = clusterOf(d);
      const deliver = bus.deliver.bind(bus);
      const saved: boolean[] = [];
      bus.deliver = (packet, link) => {
        const voter = link.remoteIp === b.ip ? b : c;
        if (packet.body.type === "auth-ack")
          saved.push(
            `${voter.disk.afterPowerCut(1).read(FILE)}`.endsWith(`lastVoteEpoch ${packet.header.currentEpoch}\n`),
          );
        deliver(packet, link);
      };
      a.kill();
      await takesOver(world, d, TIMEOUT_MS + 200);
      expect(saved).toEqual([true, true]);
    },
    [ASYNC],
  );

  scene("a voter that cannot save does not vote", 1, async (_, world, [a, b, , d]) => {
    b.disk.beforeChange = () => {
      throw Object.assign(new Error("no space left on device"), { code: "ENOSPC" });
    };
    a.kill();
    await world.sleep(3 * TIMEOUT_MS);
    expect([selfOf(d).isVoter, isUp(b)]).toEqual([false, false]);
    b.disk.beforeChange = () => {};
    await takesOver(world, d, 6 * TIMEOUT_MS);
  });

  scene("a manual failover loses no write", 1, async (cluster, world, [a, , , d]) => {
    const writer = world.addClient("writer");
    let acknowledged = 0;
    world.spawn(async () => {
      while (typeof (await writer.call(a, "INCR", "b")) === "number") acknowledged++;
    });
    d.lagMs = 30;
    await world.sleep(200);
    expect(await cluster.tell(d, "FAILOVER")).toBe(true);
    await takesOver(world, d, 1000);
    expect(acknowledged).toBeGreaterThan(3);
    expect(await cluster.operator.call(d, "GET", "b")).toBe(`${acknowledged}`);
    expect(selfOf(a).isReplica).toBe(true);
  });

  scene("a replica that has not synced yet does not take over by hand", 0, async (cluster, world, [a]) => {
    await cluster.operator.call(a, "CONFIG", "SET", "requirepass", "secret");
    const newcomer = await cluster.add();
    await cluster.tell(newcomer, "MEET", a.ip, a.port);
    await cluster.converge();
    expect(await cluster.tell(newcomer, "REPLICATE", cluster.idOf(a))).toBe(true);
    await cluster.converge();
    expect(await cluster.tell(newcomer, "FAILOVER")).toBe(true);
    await world.sleep(7000);
    expect(cluster.primaries).not.toContain(newcomer);
  });

  scene("one that cannot get its votes lets the writes go on", 1, async (cluster, world, [a, b, c, d]) => {
    world.network.partition([d], [b, c]);
    await cluster.tell(d, "FAILOVER");
    await world.sleep(100);
    expect(a.engine?.pause.isHeld).toBe(true);
    await world.sleep(6000);
    expect(await cluster.operator.call(a, "SET", "b", 1)).toBe("OK");
  });

  scene("FORCE needs no primary, and TAKEOVER no majority", 2, async (cluster, world, [a, b, , d, e]) => {
    a.kill();
    await world.sleep(10);
    expect(await cluster.tell(d, "FAILOVER")).toBe(false);
    await cluster.tell(d, "FAILOVER", "FORCE");
    await takesOver(world, d, 100);
    world.network.partition([e], cluster.nodes);
    await cluster.tell(e, "FAILOVER", "TAKEOVER");
    world.network.mend();
    await world.until("its primary follows it", 5000, () => selfOf(b).primary?.id === cluster.idOf(e));
  });

  scene("a spare replica moves to a primary that has lost its own", 4, async (cluster, world, [, b, , , e]) => {
    e.kill();
    await world.sleep(TIMEOUT_MS + 8000);
    const followers = cluster.nodes.filter((node) => node !== e && selfOf(node).primary?.id === cluster.idOf(b));
    expect(followers.map((node) => clusterOf(node).replication.isLinkUp)).toEqual([true]);
  });
});

test("the simulator finds a slot with two owners when a new owner keeps an old epoch", async () => {
  const takeEpoch = vi.spyOn(Topology.prototype, "takeEpoch").mockImplementation(function (this: Topology) {
    return this.currentEpoch;
  });
  onTestFinished(() => takeEpoch.mockRestore());
  const runAll = async () => {
    for (let seed = 1; seed <= 20; seed++) await runSeed("cluster", seed);
  };
  await expect(runAll()).rejects.toThrow("both own slot");
});
