/** Single cases of failover without lost writes, under Sentinel with Redis's own periods. */
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { runSeed } from "./run-seed.ts";
import { LOSS, LossChecker } from "./scenarios/loss-checker.ts";
import { GROUP, type GroupPlan, SentinelGroup } from "./scenarios/sentinel-group.ts";
import { CONFIG_FILE, type Node } from "./world/node.ts";
import { World } from "./world/world.ts";

const STATE_FILE = "/data/in-sync.json";
const CACHES = { nodeConfig: () => ["appendonly no", 'save ""'] };
const error = (start: string) => ({ message: expect.stringMatching(new RegExp(`^${start}`)) });

function scene(name: string, plan: GroupPlan, script: (parts: any) => Promise<void>): void {
  test(name, () =>
    new World(1).run(async (world) => {
      const group = await new SentinelGroup(world, plan).start();
      const { nodes, sentinels, admin } = group;
      const client = world.addClient("client");
      client.timeoutMs = 20_000;
      const checker = new LossChecker(world);
      // The first call after a restart only finds that the connection is gone.
      const info = (node) => admin.call(node, "PING").then(() => admin.info(node, "replication"));
      const read = (node) => admin.call(node, "PING").then(() => admin.call(node, "GET", "bird"));
      const untilInSync = (node, count = nodes.length) => checker.untilInSync(admin, [node], count, 20_000);
      const untilShown = (node, field: string, value: string) =>
        world.until(`${field}:${value}`, 20_000, async () => (await info(node))[field] === value);
      const call = (node, ...words) => client.call(node, ...words);
      await untilInSync(nodes[0]);
      await call(nodes[0], "SET", "bird", "redshank");
      await script({
        world,
        network: world.network,
        group,
        nodes,
        sentinels,
        admin,
        info,
        read,
        untilInSync,
        untilShown,
        call,
      });
    }),
  );
}

/** Leaves the first node as the only member, with a write that no other has. */
async function dropReplicas({ network, nodes, call }): Promise<void> {
  network.partition([nodes[0]], nodes.slice(1));
  expect(await call(nodes[0], "SET", "bird", "curlew")).toBe("OK");
}

test("the checker finds losses with in-sync-failover no", async () => {
  const runAll = async () => {
    for (let seed = 1; seed <= 20; seed++) await runSeed("async-sentinel", seed);
  };
  await expect(runAll()).rejects.toThrow(LOSS);
});

describe("a primary", () => {
  scene("shows its guarantee", {}, async ({ nodes, info }) => {
    const [primary, replica] = [await info(nodes[0]), await info(nodes[1])];
    expect(primary).toMatchObject({ failover_guarantee: "in-sync", in_sync_state: "serving", in_sync_voters: "3/3" });
    expect(replica).toMatchObject({ in_sync_state: "following", in_sync_epoch: primary.in_sync_epoch });
    expect(primary.in_sync_members).toContain(replica.in_sync_id);
  });

  scene("waits for a slow member until it has dropped it, and takes it back", {}, async (parts) => {
    const { world, nodes, call, untilInSync } = parts;
    nodes[1].pause();
    const startMs = world.nowMs;
    await call(nodes[0], "SET", "bird", "curlew");
    expect(Math.floor((world.nowMs - startMs) / 100)).toBe(10);
    await untilInSync(nodes[0], 2);
    nodes[1].resume();
    await untilInSync(nodes[0], 3);
  });

  scene("that is cut off acknowledges nothing, not even a write that changes nothing", {}, async (parts) => {
    const { world, network, group, nodes, sentinels, call } = parts;
    network.partition([nodes[0]], [...nodes.slice(1), ...sentinels]);
    expect(await call(nodes[0], "GET", "bird")).toBe("redshank");
    expect(await call(nodes[0], "SETNX", "bird", "curlew")).toBeUndefined();
    expect(await call(nodes[0], "SET", "bird", "curlew")).toEqual(error("NOREPLICAS"));
    await world.sleep(1000);
    network.mend();
    expect(await call(await group.converge(20_000), "GET", "bird")).toBe("redshank");
  });

  scene("replies only once each member has the write on disk", {}, async ({ nodes, call }) => {
    for (let count = 1; count <= 30; count++) {
      await call(nodes[0], "INCR", "count");
      for (const { engine } of nodes) expect(engine.persistence.hasSynced(engine.effects.offset)).toBe(true);
    }
  });

  scene("that has just won reveals nothing until its members have it all", {}, async ({ world, nodes, call }) => {
    nodes[0].pause();
    expect(await call(nodes[1], "REPLICAOF", "NO", "ONE")).toBe("OK");
    const wonMs = world.nowMs;
    expect(await call(nodes[1], "GET", "bird")).toBe("redshank");
    // The others never come, and are dropped after 100 ms.
    expect(world.nowMs - wonMs).toBeGreaterThan(90);
  });

  scene("that is demoted inside a transaction does not acknowledge it", {}, async ({ nodes, call }) => {
    const commands = [["MULTI"], ["SET", "bird", "curlew"], ["REPLICAOF", nodes[1].ip, 6379], ["EXEC"]];
    expect((await Promise.all(commands.map((words) => call(nodes[0], ...words)))).at(-1)).toBeUndefined();
  });

  scene("stays managed through a restart while it is cut off", {}, async ({ network, nodes, sentinels, call }) => {
    network.partition([nodes[0]], [...nodes.slice(1), ...sentinels]);
    nodes[0].cutPower();
    await nodes[0].start();
    await call(nodes[0], "PING");
    expect(await call(nodes[0], "SET", "bird", "curlew")).toEqual(error("MASTERDOWN"));
  });

  scene("that comes back empty is replaced, and wipes nobody", { ...CACHES, downAfterMs: 30_000 }, async (parts) => {
    const { group, nodes, call } = parts;
    nodes[0].kill();
    await nodes[0].start();
    const primary = await group.converge(3000);
    expect([primary === nodes[0], await call(primary, "GET", "bird")]).toEqual([false, "redshank"]);
  });

  scene("that has lost its folder wipes nobody either", {}, async ({ group, nodes, call }) => {
    nodes[0].kill();
    const { disk } = nodes[0];
    for (const name of disk.list("/data/appendonlydir")) disk.remove(`/data/appendonlydir/${name}`);
    disk.remove(STATE_FILE);
    await nodes[0].start();
    expect(await call(await group.converge(20_000), "GET", "bird")).toBe("redshank");
  });

  scene("changes places by FAILOVER", {}, async ({ group, nodes, call, untilInSync }) => {
    expect(await call(nodes[0], "FAILOVER", "TO", nodes[2].ip, 6379)).toBe("OK");
    await untilInSync(nodes[2], 2);
    expect(await call(nodes[2], "SET", "bird", "curlew")).toBe("OK");
    expect(await call(nodes[0], "GET", "bird")).toBe("curlew");
    expect(await group.converge(60_000)).toBe(nodes[2]);
  });

  scene("keeps its place through DEBUG RELOAD", { nodeConfig: () => ["enable-debug-command yes"] }, async (parts) => {
    const { nodes, call, info, untilInSync } = parts;
    const { in_sync_id: id } = await info(nodes[0]);
    expect(await call(nodes[0], "DEBUG", "RELOAD")).toBe("OK");
    await untilInSync(nodes[0]);
    expect((await info(nodes[0])).in_sync_id).toBe(id);
  });
});

describe("a failover", () => {
  scene(
    "passes over a better replica that is no member",
    { nodeConfig: (i) => [`replica-priority ${i + 1}`] },
    async (parts) => {
      const { network, group, nodes, call } = parts;
      network.partition([nodes[0]], [nodes[1]]);
      await call(nodes[0], "SET", "bird", "curlew");
      nodes[0].cutPower();
      expect(await group.converge(5000)).toBe(nodes[2]);
    },
  );

  scene("waits for the last member, and follows its return within seconds", { replicaCount: 1 }, async (parts) => {
    const { world, network, group, nodes, call } = parts;
    await dropReplicas(parts);
    nodes[0].cutPower();
    network.mend();
    await world.sleep(10_000);
    expect(await call(nodes[1], "REPLICAOF", "NO", "ONE")).toEqual(error("NOTINSYNC"));
    await nodes[0].start();
    expect(await parts.read(await group.converge(3000))).toBe("curlew");
  });

  scene("can be forced past the last member, which is logged", { replicaCount: 1 }, async (parts) => {
    const { network, group, nodes, sentinels, call, info } = parts;
    const { in_sync_id: id } = await info(nodes[0]);
    const log: string[] = [];
    nodes[1].onLog = (line) => log.push(line);
    await dropReplicas(parts);
    nodes[0].cutPower();
    network.mend();
    expect(await call(nodes[1], "REPLICAOF", "NO", "ONE", "FORCE")).toBe("OK");
    expect(log.find((line) => line.startsWith("Forcing"))).toContain(id);
    await call(sentinels[0], "SENTINEL", "FAILOVER", GROUP);
    await nodes[0].start();
    expect(await group.converge(20_000)).toBe(nodes[1]);
    expect(await parts.read(nodes[0])).toBe("redshank");
  });

  scene(
    "by hand is announced, even to a replica of priority 0",
    { nodeConfig: () => ["replica-priority 0"] },
    async (parts) => {
      const { world, group, nodes, call } = parts;
      expect(await call(nodes[1], "REPLICAOF", "NO", "ONE")).toBe("OK");
      await world.sleep(1500);
      expect(await group.converge(5000)).toBe(nodes[1]);
    },
  );

  scene("that found no member is tried again when one is back", {}, async ({ world, network, group, nodes, call }) => {
    network.partition([nodes[0]], [nodes[1]]);
    await call(nodes[0], "SET", "bird", "curlew");
    for (const node of [nodes[0], nodes[2]]) node.kill();
    await world.sleep(10_000);
    await nodes[2].start();
    expect(await group.converge(3000)).toBe(nodes[2]);
  });

  scene("on request needs a majority of Sentinels", {}, async ({ world, group, nodes, sentinels, call }) => {
    for (const sentinel of sentinels.slice(1)) sentinel.cutPower();
    await call(sentinels[0], "SENTINEL", "FAILOVER", GROUP);
    await world.sleep(8000);
    expect(await group.converge(15_000)).toBe(nodes[0]);
  });

  scene("goes on after all have restarted without their data", CACHES, async ({ group, nodes, untilInSync }) => {
    for (const node of nodes) node.cutPower();
    for (const node of nodes) await node.start();
    await untilInSync(await group.converge(20_000));
  });
});

describe("while its file cannot be written", () => {
  /** Returns what mends the disk. */
  function failWrites({ disk }: Node): () => void {
    disk.beforeChange = (_, path) => (path.endsWith("in-sync.json") ? "ENOSPC" : undefined);
    return () => {
      disk.beforeChange = () => {};
    };
  }

  scene(
    "the best replica does not take over, and another does",
    { nodeConfig: (i) => [`replica-priority ${i + 1}`] },
    async ({ world, group, nodes, call, info, untilShown, untilInSync }) => {
      const mend = failWrites(nodes[1]);
      nodes[0].cutPower();
      await untilShown(nodes[2], "in_sync_state", "serving");
      await world.sleep(2000);
      expect(await info(nodes[1])).toMatchObject({ role: "slave", master_link_error: expect.stringMatching(/json/) });
      mend();
      await untilInSync(nodes[2], 2);
      expect(await call(await group.converge(5000), "GET", "bird")).toBe("redshank");
    },
  );

  scene("a primary drops no member, and so acknowledges nothing without it", {}, async (parts) => {
    const { nodes, call, untilInSync } = parts;
    const mend = failWrites(nodes[0]);
    nodes[1].pause();
    expect(await call(nodes[0], "SET", "bird", "curlew")).toBeUndefined();
    mend();
    await parts.world.until("it writes", 5000, async () => (await call(nodes[0], "SET", "bird", "dunlin")) === "OK");
    await untilInSync(nodes[0], 2);
  });

  scene("a primary that is told to stop syncing acknowledges only what it has synced", {}, async (parts) => {
    const { world, nodes, call } = parts;
    const [{ engine }] = nodes;
    await dropReplicas(parts);
    await world.sleep(500);
    const mend = failWrites(nodes[0]);
    const written = call(nodes[0], "SET", "bird", "knot").then(() =>
      engine.persistence.hasSynced(engine.effects.offset),
    );
    call(nodes[0], "CONFIG", "SET", "appendfsync", "no");
    expect([await call(nodes[0], "SET", "bird", "ruff"), await written]).toEqual([error("MISCONF"), true]);
    mend();
    await world.sleep(500);
    expect(await call(nodes[0], "SET", "bird", "dunlin")).toBe("OK");
  });

  scene("a Sentinel does not vote on the in-sync set", {}, async ({ nodes, sentinels, call }) => {
    const mends = sentinels.slice(1).map(failWrites);
    expect(await call(nodes[1], "REPLICAOF", "NO", "ONE")).toEqual(error("NOTINSYNC"));
    for (const mend of mends) mend();
    expect(await call(nodes[1], "REPLICAOF", "NO", "ONE")).toBe("OK");
  });
});

describe("a node's ID", () => {
  const EVERYSEC = { nodeConfig: () => ["appendfsync everysec"] };
  const cases: [string, GroupPlan, (parts: any) => unknown, boolean][] = [
    ["a power cut under appendfsync always", {}, ({ nodes }) => nodes[1].cutPower(), true],
    ["a crash under everysec", EVERYSEC, ({ nodes }) => nodes[1].kill(), false],
    ["a shutdown under everysec", EVERYSEC, ({ nodes, call }) => call(nodes[1], "SHUTDOWN"), true],
    ["a shutdown that saves", CACHES, ({ nodes, call }) => call(nodes[1], "SHUTDOWN", "SAVE"), true],
    ["a shutdown that does not save", CACHES, ({ nodes, call }) => call(nodes[1], "SHUTDOWN"), false],
    [
      "a crash after a change to everysec",
      {},
      async ({ nodes, call }) => {
        await call(nodes[1], "CONFIG", "SET", "appendfsync", "everysec");
        nodes[1].kill();
      },
      false,
    ],
    [
      "the removal of its log",
      {},
      ({ nodes: [, node] }) => {
        node.kill();
        for (const name of node.disk.list("/data/appendonlydir")) node.disk.remove(`/data/appendonlydir/${name}`);
      },
      false,
    ],
  ];
  for (const [what, plan, stop, isKept] of cases) {
    scene(`${isKept ? "outlasts" : "ends with"} ${what}`, plan, async (parts) => {
      const { world, nodes, info, untilInSync } = parts;
      const { in_sync_id: id } = await info(nodes[1]);
      await world.sleep(200);
      await stop(parts);
      await world.sleep(200);
      await nodes[1].start();
      await untilInSync(nodes[0]);
      expect((await info(nodes[1])).in_sync_id === id).toBe(isKept);
    });
  }

  scene("is not shared with a copy of its folder", {}, async ({ world, nodes, untilInSync }) => {
    const copy = world.addNode("copy", [`replicaof ${nodes[0].ip} 6379`]);
    copy.disk.replace(STATE_FILE, nodes[1].disk.read(STATE_FILE));
    const { disk } = nodes[1];
    copy.disk.makeFolder("/data/appendonlydir");
    for (const path of disk.list("/data/appendonlydir").map((name) => `/data/appendonlydir/${name}`))
      copy.disk.replace(path, disk.read(path));
    await copy.start();
    await untilInSync(nodes[0], 4);
  });
});

describe("a group", () => {
  scene("turns asynchronous on request, and back", {}, async ({ nodes, call, info, untilShown, untilInSync }) => {
    await call(nodes[2], "CONFIG", "SET", "in-sync-failover", "no");
    await untilShown(nodes[0], "failover_guarantee", "async");
    expect((await info(nodes[0])).in_sync_reason).toContain(nodes[2].ip);
    await untilShown(nodes[1], "in_sync_state", "off");
    await call(nodes[2], "CONFIG", "SET", "in-sync-failover", "yes");
    await untilInSync(nodes[0]);
  });

  scene(
    "keeps a replica until it is forced away",
    {},
    async ({ world, nodes, call, info, untilInSync, untilShown }) => {
      const stranger = world.addNode("stranger");
      await stranger.start();
      await call(nodes[2], "REPLICAOF", stranger.ip, 6379);
      await untilInSync(nodes[0], 2);
      expect((await info(nodes[2])).master_link_error).toContain("FORCE");
      expect(await call(nodes[2], "GET", "bird")).toBe("redshank");
      await call(nodes[2], "REPLICAOF", stranger.ip, 6379, "FORCE");
      await untilShown(nodes[2], "master_link_status", "up");
      expect(await call(nodes[2], "GET", "bird")).toBeNull();
    },
  );

  scene(
    "outlives the loss of each Sentinel's files in turn",
    {},
    async ({ world, group, nodes, sentinels, untilShown }) => {
      for (const sentinel of sentinels) {
        sentinel.kill();
        sentinel.disk.remove(`${CONFIG_FILE}.in-sync.json`);
        await sentinel.start();
        await world.sleep(500);
        await untilShown(nodes[0], "in_sync_voters", "3/3");
      }
      nodes[0].cutPower();
      await group.converge(5000);
    },
  );

  scene("keeps its voters when all remove it and monitor it again", {}, async (parts) => {
    const { world, group, nodes, sentinels, call } = parts;
    for (const sentinel of sentinels) await call(sentinel, "SENTINEL", "REMOVE", GROUP);
    for (const sentinel of sentinels) {
      await call(sentinel, "SENTINEL", "MONITOR", GROUP, nodes[0].ip, 6379, 2);
      await call(sentinel, "SENTINEL", "SET", GROUP, "down-after-milliseconds", 1000);
    }
    await world.sleep(3000);
    nodes[0].cutPower();
    expect(await call(await group.converge(5000), "GET", "bird")).toBe("redshank");
  });

  scene("whose Sentinels are gone serves again once its primary is forced", {}, async (parts) => {
    const { world, nodes, sentinels, call, info } = parts;
    for (const node of [...sentinels, nodes[2]]) node.kill();
    await world.sleep(10);
    expect(await call(nodes[0], "SET", "bird", "curlew")).toBeUndefined();
    expect(await call(nodes[0], "REPLICAOF", "NO", "ONE", "FORCE")).toBe("OK");
    expect(await call(nodes[0], "SET", "bird", "dunlin")).toBe("OK");
    expect(await info(nodes[0])).toMatchObject({ failover_guarantee: "async" });
    await world.until("the replica follows", 5000, async () => (await call(nodes[1], "GET", "bird")) === "dunlin");
  });
});

describe("a server by itself", () => {
  const alone = (config: string[], script: (parts: any) => Promise<void>) => () =>
    new World(1).run(async (world) => {
      const [node, client] = [world.addNode("node", config), world.addClient("client")];
      await script({
        world,
        node,
        info: () => client.info(node, "replication"),
        call: (...words) => client.call(node, ...words),
      });
    });

  test(
    "is asynchronous, and makes no file",
    alone([], async ({ node, info }) => {
      await node.start();
      expect(await info()).toMatchObject({ failover_guarantee: "async", in_sync_reason: "no failover manager" });
      expect(node.disk.exists(STATE_FILE)).toBe(false);
    }),
  );

  test(
    "serves nothing if the guarantee is required",
    alone(["in-sync-failover required"], async ({ node, call }) => {
      await node.start();
      expect(await call("SET", "bird", "redshank")).toEqual(error("MASTERDOWN"));
      expect(await call("CONFIG", "SET", "in-sync-failover", "yes")).toBe("OK");
      expect(await call("SET", "bird", "redshank")).toBe("OK");
    }),
  );

  test(
    "takes no vote from a user who may only publish",
    alone(["user app on >pw allchannels +@pubsub +info"], async ({ node, call }) => {
      await node.start();
      await call("AUTH", "app", "pw");
      expect(await call("PUBLISH", "__sentinel__:hello", "in-sync {}")).toEqual(error("NOPERM"));
    }),
  );

  test(
    "ignores malformed messages",
    alone([], async ({ node, call, info }) => {
      await node.start();
      for (const text of ["", "null", "[", '{"type":"hello"}', '{"type":"answer","record":{"members":[]}}'])
        expect(await call("PUBLISH", "__sentinel__:hello", `in-sync ${text}`)).toBe(0);
      expect(await info()).toMatchObject({ in_sync_reason: "no failover manager" });
    }),
  );

  test("does not start with a damaged file", async () => {
    const started = alone([], async ({ node }) => {
      node.disk.replace(STATE_FILE, Buffer.from('{"format":1,"name":'));
      await node.start();
    });
    await expect(started()).rejects.toThrow("in-sync.json is damaged");
  });
});

test("the files of the first format open", () =>
  new World(1).run(async (world) => {
    const fixture = (name: string) => readFileSync(new URL(`../fixtures/in-sync/${name}`, import.meta.url));
    const lines = [`sentinel myid ${"a".repeat(40)}`, `sentinel monitor ${GROUP} 10.0.0.1 6379 1`];
    const [node, sentinel] = [world.addNode("node"), world.addNode("sentinel", lines, ["--sentinel"])];
    node.disk.replace(STATE_FILE, fixture("in-sync.json"));
    sentinel.disk.replace(`${CONFIG_FILE}.in-sync.json`, fixture("sentinel.conf.in-sync.json"));
    await Promise.all([node.start(), sentinel.start()]);
    const client = world.addClient("client");
    await new LossChecker(world).untilInSync(client, [node], 1, 5000);
    const shown = { in_sync_id: "1111111111111111.4", in_sync_group: "3333333333333333", in_sync_epoch: "10" };
    expect(await client.info(node, "replication")).toMatchObject(shown);
  }));
