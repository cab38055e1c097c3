/** Single cases, with Redis's own periods and a failover timeout of three minutes. */
import { describe, expect, test } from "vitest";
import { fieldsOf } from "../support/deployment.ts";
import { LossChecker } from "./scenarios/loss-checker.ts";
import { GROUP, type GroupPlan, SentinelGroup } from "./scenarios/sentinel-group.ts";
import { CONFIG_FILE } from "./world/node.ts";
import { World } from "./world/world.ts";

function play(plan: GroupPlan, script: (parts: any) => Promise<void>, seed = 1): Promise<void> {
  return new World(seed).run(async (world) => {
    const group = await new SentinelGroup(world, plan).start();
    const { nodes, sentinels, admin } = group;
    const ask = (sentinel, ...words) => admin.call(sentinel, "SENTINEL", ...words);
    const count = (name: string) => group.eventsNamed(name).length;
    const untilEvent = async (name: string, withinMs: number) => {
      await world.until(name, withinMs, () => count(name) > 0);
      return group.eventsNamed(name)[0];
    };
    if (!plan.isAsync) await new LossChecker(world).untilInSync(admin, [nodes[0]], nodes.length, 1000);
    await admin.call(nodes[0], "SET", "bird", "redshank");
    await group.converge(1000);
    await script({ world, network: world.network, group, nodes, sentinels, admin, ask, count, untilEvent });
  });
}

function scene(name: string, plan: GroupPlan, script: Parameters<typeof play>[1]): void {
  test(name, () => play(plan, script));
}

describe("a failover", () => {
  scene("follows a primary's death by little more than down-after", {}, async ({ world, group, nodes, untilEvent }) => {
    const diedMs = world.nowMs;
    nodes[0].kill();
    const { by } = await untilEvent("+failover-end", 3000);
    const delays = group.eventsNamed("+switch-master").map(({ atMs }) => Math.floor((atMs - diedMs) / 100));
    expect(delays).toEqual([10, 10, 10]);
    const story = group.events.filter((event) => event.by === by && event.atMs > diedMs).map(({ name }) => name);
    expect(story.join(" ")).toBe(
      "+sdown +odown +new-epoch +try-failover +vote-for-leader +elected-leader +failover-state-select-slave " +
        "+selected-slave +failover-state-send-slaveof-noone +failover-state-wait-promotion +promoted-slave " +
        "+failover-state-reconf-slaves +switch-master +slave +slave +sdown " +
        "+slave-reconf-sent +slave-reconf-inprog +slave-reconf-done +failover-end",
    );
  });

  scene("does not follow a shorter silence", {}, async ({ world, nodes, count }) => {
    nodes[0].pause();
    await world.sleep(950);
    nodes[0].resume();
    await world.sleep(3000);
    expect(count("+sdown")).toBe(0);
  });

  scene("promotes the replica with the most data", {}, async ({ network, group, nodes, admin }) => {
    network.partition([nodes[0]], [nodes[1]]);
    await admin.call(nodes[0], "SET", "late", "write");
    await admin.call(nodes[0], "WAIT", 1, 0);
    nodes[0].cutPower();
    expect((await group.converge(5000)).name).toBe("node2");
    expect(await admin.call(nodes[1], "GET", "late")).toBe("write");
  });

  test.each([1, 2])("moves %i replicas at a time", (parallel) =>
    play({ replicaCount: 4, sentinelConfig: [`parallel-syncs ${GROUP} ${parallel}`] }, async (parts) => {
      parts.nodes[0].kill();
      await parts.untilEvent("+failover-end", 5000);
      let moving = 0;
      const steps = { "+slave-reconf-sent": 1, "+slave-reconf-done": -1 };
      expect(Math.max(...parts.group.events.map(({ name }) => (moving += steps[name] ?? 0)))).toBe(parallel);
    }),
  );

  scene("needs a majority, and comes once there is one", { quorum: 1 }, async (parts) => {
    const { world, network, group, nodes, sentinels, ask, count, untilEvent } = parts;
    network.partition([sentinels[0]], sentinels.slice(1));
    for (const sentinel of sentinels.slice(1)) sentinel.kill();
    nodes[0].kill();
    await untilEvent("-failover-abort-not-elected", 15_000);
    await world.sleep(20_000);
    expect([count("+try-failover"), count("+elected-leader")]).toEqual([1, 0]);
    expect((await ask(sentinels[0], "CKQUORUM", GROUP)).message).toMatch(/^NOQUORUM 1 usable.*majority/);
    network.mend();
    await sentinels[1].start();
    await group.converge(3000);
  });

  scene("waits for a replica, and comes once there is one", { replicaCount: 1 }, async (parts) => {
    const { group, nodes, untilEvent } = parts;
    for (const node of nodes) node.kill();
    await untilEvent("-failover-abort-no-good-slave", 3000);
    await nodes[1].start();
    expect((await group.converge(3000)).name).toBe("node1");
  });

  test("comes within seconds of a split vote", async () => {
    let splits = 0;
    const script = async ({ network, group, nodes, count }) => {
      // Slower than the turns that Sentinels give each other.
      network.maxDelayMs = 300;
      nodes[0].kill();
      await group.converge(15_000);
      splits += Number(count("-failover-abort-not-elected") > 1);
    };
    for (let seed = 1; seed <= 5; seed++) await play({ sentinelCount: 4, quorum: 1, downAfterMs: 2000 }, script, seed);
    expect(splits).toBeGreaterThan(0);
  });

  test.each(["crash-after-election", "crash-after-promotion"])("is finished by another after %s", (point) =>
    play({ failoverTimeoutMs: 2000 }, async ({ world, group, nodes, sentinels, ask, untilEvent }) => {
      for (const sentinel of sentinels) await ask(sentinel, "SIMULATE-FAILURE", point);
      nodes[0].kill();
      const { by } = await untilEvent("+elected-leader", 3000);
      await world.until("the leader has crashed", 100, () => by.engine === undefined);
      for (const sentinel of sentinels) await ask(sentinel, "SIMULATE-FAILURE", "help");
      await group.converge(10_000);
      expect(new Set(group.eventsNamed("+selected-slave").map(({ text }) => text)).size).toBe(1);
    }),
  );

  scene("on request demotes the old primary at once", {}, async ({ world, nodes, sentinels, admin, ask }) => {
    const replies = await Promise.all([1, 2].map(() => ask(sentinels[0], "FAILOVER", GROUP)));
    expect(replies).toEqual(["OK", { message: "INPROG Failover already in progress" }]);
    await world.sleep(50);
    expect((await admin.info(nodes[0], "replication")).role).toBe("slave");
  });

  scene("on request needs no other Sentinel", { isAsync: true }, async ({ group, sentinels, ask }) => {
    for (const sentinel of sentinels.slice(1)) sentinel.cutPower();
    await ask(sentinels[0], "FAILOVER", GROUP);
    await group.world.sleep(1500);
    expect((await group.converge(15_000)).name).not.toBe("node0");
  });

  scene("on request that shares its epoch with another still leaves one primary", { isAsync: true }, async (parts) => {
    const { world, network, group, nodes, sentinels, ask } = parts;
    network.partition([nodes[0], nodes[1], sentinels[0]], [nodes[2], ...sentinels.slice(1)]);
    await ask(sentinels[0], "FAILOVER", GROUP);
    await world.sleep(3000);
    const named = await Promise.all(sentinels.map(async (each) => (await group.primaryBy(each)).name));
    expect(named).toEqual(["node1", "node2", "node2"]);
    network.mend();
    await group.converge(20_000);
  });

  scene("replaces a primary that has been made a replica", {}, async ({ group, nodes, admin }) => {
    await admin.call(nodes[0], "REPLICAOF", nodes[1].ip, 6379);
    expect((await group.converge(40_000)).name).not.toBe("node0");
    expect(await admin.call(nodes[0], "GET", "bird")).toBe("redshank");
  });

  scene("of ten groups at once is as quick", {}, async ({ world, sentinels, admin, ask, count }) => {
    const primaries = Array.from({ length: 10 }, (_, i) => world.addNode(`primary${i}`));
    for (const primary of primaries) {
      await primary.start();
      await world.addNode(`${primary.name}r`, [`replicaof ${primary.ip} 6379`]).start();
      await admin.call(primary, "SET", "bird", "redshank");
      await admin.call(primary, "WAIT", 1, 0);
      for (const sentinel of sentinels) {
        await ask(sentinel, "MONITOR", primary.name, primary.ip, 6379, 2);
        await ask(sentinel, "SET", primary.name, "down-after-milliseconds", 1000);
      }
    }
    await world.sleep(100);
    expect(fieldsOf((await ask(sentinels[0], "SENTINELS", GROUP))[0])["link-refcount"]).toBe("11");
    for (const primary of primaries) primary.kill();
    await world.sleep(1200);
    expect(count("+switch-master")).toBe(30);
  });
});

describe("a Sentinel", () => {
  const CANDIDATE = "c".repeat(40);

  scene("remembers its vote and its group through a power cut", {}, async ({ group, nodes, sentinels, ask }) => {
    const vote = (id) => ask(sentinels[0], "IS-MASTER-DOWN-BY-ADDR", nodes[0].ip, 6379, 5, id);
    expect(await vote(CANDIDATE)).toEqual([0, CANDIDATE, 5]);
    for (const node of [...nodes, ...sentinels]) node.cutPower();
    await sentinels[0].start();
    await group.primaryBy(sentinels[0]);
    expect(await vote("d".repeat(40))).toEqual([0, "*", 5]);
    const known = { "num-slaves": "2", "num-other-sentinels": "2" };
    expect(fieldsOf(await ask(sentinels[0], "MASTER", GROUP))).toMatchObject(known);
  });

  scene("sends no vote or epoch that its disk has refused", {}, async ({ world, nodes, sentinels, ask, count }) => {
    const { disk } = sentinels[0];
    disk.beforeChange = () => "ENOSPC";
    expect(await ask(sentinels[0], "IS-MASTER-DOWN-BY-ADDR", nodes[0].ip, 6379, 5, CANDIDATE)).toEqual([0, "*", 0]);
    await world.sleep(5000);
    expect(count("+new-epoch")).toBe(1);
    disk.beforeChange = () => {};
    await world.until("the epoch spreads", 2000, () => count("+new-epoch") === 3);
    expect(`${disk.read(CONFIG_FILE)}`).toContain("current-epoch 5");
  });

  scene("that has stood still only listens for 30 seconds", { sentinelCount: 1 }, async (parts) => {
    const { world, nodes, sentinels, admin, untilEvent } = parts;
    sentinels[0].pause();
    nodes[0].kill();
    await world.sleep(2500);
    sentinels[0].resume();
    expect(await admin.info(sentinels[0], "sentinel")).toMatchObject({ sentinel_tilt: "1" });
    const [tilt, down] = [await untilEvent("+tilt", 100), await untilEvent("+sdown", 35_000)];
    expect(Math.floor((down.atMs - tilt.atMs) / 1000)).toBe(30);
    await untilEvent("+switch-master", 100);
  });

  scene(
    "fixes stray replicas only after news of a failover would have come",
    { failoverTimeoutMs: 20_000, isAsync: true },
    async (parts) => {
      const { world, group, nodes, admin, untilEvent } = parts;
      const startMs = world.nowMs;
      await admin.call(nodes[1], "REPLICAOF", "NO", "ONE");
      await admin.call(nodes[2], "REPLICAOF", nodes[1].ip, 6379);
      expect((await untilEvent("+convert-to-slave", 25_000)).atMs - startMs).toBeGreaterThan(8000);
      expect((await untilEvent("+fix-slave-config", 35_000)).atMs - startMs).toBeGreaterThan(20_000);
      expect((await group.converge(1000)).name).toBe("node0");
    },
  );

  scene("follows a name to its new address, and outlasts DNS", { usesNames: true }, async (parts) => {
    const { world, network, group, nodes, sentinels, ask } = parts;
    const moved = world.addNode("moved", ["replicaof node0 6379", "replica-announce-ip node2", "replica-priority 0"]);
    nodes[2].kill();
    network.names.set("node2", moved.ip);
    await moved.start();
    await world.sleep(3000);
    const replicas = (await ask(sentinels[0], "REPLICAS", GROUP)).map(fieldsOf);
    expect(replicas[1]).toMatchObject({ ip: "node2", flags: "slave", runid: moved.engine.runId });
    network.names.clear();
    nodes[0].kill();
    expect((await group.converge(3000)).name).toBe("node1");
  });

  scene("takes a new Sentinel at a known address for the old one's successor", {}, async (parts) => {
    const { world, sentinels, ask, untilEvent } = parts;
    sentinels[2].kill();
    const { disk } = sentinels[2];
    disk.replace(CONFIG_FILE, Buffer.from(`${disk.read(CONFIG_FILE)}`.replace(/sentinel myid .*/, "")));
    await sentinels[2].start();
    await untilEvent("+sentinel-invalid-addr", 3000);
    await world.sleep(100);
    const peers = (await ask(sentinels[0], "SENTINELS", GROUP)).map(fieldsOf);
    const ids = await Promise.all(sentinels.slice(1).map((sentinel) => ask(sentinel, "MYID")));
    expect(peers.map(({ runid }) => runid).sort()).toEqual(ids.sort());
  });

  scene("follows a Sentinel that moves, and on RESET forgets only the dead", {}, async (parts) => {
    const { world, nodes, sentinels, ask, untilEvent } = parts;
    for (const node of [nodes[2], ...sentinels.slice(1)]) node.kill();
    const moved = world.addNode("moved", `${sentinels[1].disk.read(CONFIG_FILE)}`.split("\n"), ["--sentinel"]);
    await moved.start();
    await untilEvent("+sentinel-address-switch", 1000);
    const listed = async (what) => (await ask(sentinels[0], what, GROUP)).map((each) => fieldsOf(each).ip).sort();
    expect(await listed("SENTINELS")).toEqual([sentinels[2].ip, moved.ip]);
    await ask(sentinels[0], "RESET", "*");
    await world.sleep(2500);
    expect([await listed("SENTINELS"), await listed("REPLICAS")]).toEqual([[moved.ip], [nodes[1].ip]]);
  });

  scene("counts no vote twice when a peer's old address leads to itself", { quorum: 1 }, async (parts) => {
    const { world, nodes, sentinels, count } = parts;
    for (const node of [...sentinels, nodes[0]]) node.kill();
    const [{ disk, ip }, other] = sentinels;
    disk.replace(CONFIG_FILE, Buffer.from(`${disk.read(CONFIG_FILE)}`.replace(other.ip, ip)));
    await sentinels[0].start();
    await world.sleep(5000);
    expect([count("+try-failover"), count("+elected-leader")]).toEqual([1, 0]);
  });
});

describe("the checkers fail", () => {
  test("when Sentinels that have forgotten each other both lead", async () => {
    const played = play({ quorum: 1 }, async ({ world, network, nodes, sentinels, ask }) => {
      network.partition([sentinels[0], nodes[1]], [...sentinels.slice(1), nodes[2]]);
      network.partition([sentinels[0]], [nodes[0]]);
      await ask(sentinels[0], "RESET", GROUP);
      nodes[0].kill();
      await world.sleep(3000);
    });
    await expect(played).rejects.toThrow("Epoch 1 of birds has two leaders");
  });

  test("when a disk loses a vote", async () => {
    const played = play({}, async ({ nodes, sentinels: [sentinel], ask }) => {
      const before = sentinel.disk.read(CONFIG_FILE);
      for (const letter of "cd") {
        await ask(sentinel, "IS-MASTER-DOWN-BY-ADDR", nodes[0].ip, 6379, 1, letter.repeat(40));
        sentinel.kill();
        sentinel.disk.replace(CONFIG_FILE, before);
        await sentinel.start();
        await ask(sentinel, "MYID");
      }
    });
    await expect(played).rejects.toThrow("voted again in epoch 1");
  });

  test("when a replica has data of its own", async () => {
    const played = play({ nodeConfig: () => ["replica-read-only no"] }, async ({ group, nodes, admin }) => {
      await admin.call(nodes[2], "SET", "bird", "curlew");
      await group.converge(2000);
    });
    await expect(played).rejects.toThrow("node2 has other data than node0");
  });

  test("when a second primary stays", async () => {
    const played = play(
      { sentinelConfig: [`rename-command ${GROUP} SLAVEOF nothing`], isAsync: true },
      async ({ group, nodes, admin }) => {
        await admin.call(nodes[1], "REPLICAOF", "NO", "ONE");
        await group.converge(30_000);
      },
    );
    await expect(played).rejects.toThrow('node1 says ["master"');
  });
});
