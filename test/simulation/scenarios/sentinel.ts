import assert from "node:assert";
import type { LinkWord } from "../../../src/protocol/link.ts";
import { injectFaults } from "../world/faults.ts";
import type { Node } from "../world/node.ts";
import type { World } from "../world/world.ts";
import { GROUP, SentinelGroup } from "./sentinel-group.ts";

/** Shorter than Redis's, so that less time is spent idle. */
export const TIMINGS = {
  "info-period": 1500,
  "ping-period": 400,
  "ask-period": 200,
  "publish-period": 600,
  "tilt-trigger": 400,
  "tilt-period": 1000,
  "slave-reconf-timeout": 1000,
  "min-link-reconnect-period": 1500,
  "election-timeout": 800,
};
const CONVERGENCE_MS = 30_000;
const COUNTED = /^(.(elected-leader|promoted-slave|tilt|convert-to-slave|fix-slave-config)|-failover-abort.*)$/;

function someWrite(world: World): LinkWord[] {
  const number = world.random.below(8);
  return world.pick([
    ["INCR", `count${number}`],
    ["RPUSH", "list", number],
    ["SADD", "set", number],
    ["SPOP", "set"],
    ["HSET", "hash", number, Math.floor(world.nowMs)],
    ["SET", `brief${number}`, number, "PX", 100],
    ["DEL", `count${number}`],
  ]);
}

/** Like a real client, it stays with a primary for as long as that takes its writes. */
async function write(world: World, group: SentinelGroup, name: string, goesOn: () => boolean): Promise<void> {
  const client = world.addClient(name);
  client.timeoutMs = 300;
  let primary: Node | undefined;
  while (goesOn()) {
    primary ??= await group.primaryBy(world.pick(group.sentinels), client);
    const reply = primary && (await client.call(primary, ...someWrite(world)));
    if (reply === undefined || reply instanceof Object) primary = undefined;
    else world.count("acknowledged writes");
    await world.sleep(world.between(0, 300));
  }
}

/** What an operator might do at a bad moment. */
async function meddle(world: World, { admin, sentinels }: SentinelGroup): Promise<void> {
  await world.sleep(world.between(0, 2000));
  const command = world.pick([
    ["FAILOVER", GROUP],
    ["SIMULATE-FAILURE", world.pick(["crash-after-election", "crash-after-promotion"])],
  ]);
  world.trace.note("admin", command.join(" "));
  const targets = sentinels.filter(() => world.chance(0.5));
  await Promise.all(targets.map((sentinel) => admin.call(sentinel, "SENTINEL", ...command)));
}

/** No epoch has two leaders, and once the faults end, all agree on one primary and have its data. */
export async function sentinel(world: World): Promise<void> {
  const sentinelCount = world.pick([3, 3, 3, 3, 3, 3, 4, 5]);
  const group = new SentinelGroup(world, {
    sentinelCount,
    quorum: 1 + world.random.below(sentinelCount - 1),
    replicaCount: world.pick([1, 2, 2, 2, 3]),
    downAfterMs: 400,
    failoverTimeoutMs: 1000,
    timings: TIMINGS,
    usesNames: world.chance(0.2),
    isAsync: world.chance(0.5),
    nodeConfig: () => [
      "repl-timeout 3",
      "repl-ping-replica-period 1",
      `appendfsync ${world.pick(["always", "always", "everysec"])}`,
      `replica-priority ${world.pick([100, 100, 100, 50])}`,
    ],
  });
  world.network.maxDelayMs = world.pick([1, 1, 10, 60]);
  await group.start();
  const { admin, nodes } = group;
  const witness = world.addClient("witness");
  witness.call(nodes[0], "SET", "bird", "redshank");
  const syncCounts = witness.call(nodes[0], "WAITAOF", 1, nodes.length - 1, 900);

  let isTroubled = true;
  const others = [write(world, group, "writer0", () => isTroubled), write(world, group, "writer1", () => isTroubled)];
  if (world.chance(0.3)) others.push(meddle(world, group));
  const primaries = () => group.nodes.filter(({ engine }) => engine && engine.config.values.replicaof === undefined);
  const victim = () => (world.chance(0.4) && world.pick(primaries())) || world.pick(world.nodes);
  await injectFaults(world, { victim, count: 2 + world.random.below(6), maxMs: 1600 });
  isTroubled = false;
  await Promise.all(others);
  for (const node of group.sentinels) {
    await admin.call(node, "SENTINEL", "SIMULATE-FAILURE", "help");
    if (node.process.state === "dead") await node.start();
  }

  const primary = await group.converge(CONVERGENCE_MS);
  if (`${await syncCounts}` === `1,${nodes.length - 1}`) {
    world.count("writes that were on every disk");
    assert((await admin.call(primary, "GET", "bird")) === "redshank", "A write that was on every disk has been lost");
  }
  // What the faults have left behind must not stand in the way of the next failover.
  if (world.chance(0.25)) {
    primary.cutPower();
    await group.converge(CONVERGENCE_MS);
  }
  for (const { name } of group.events) if (COUNTED.test(name)) world.count(name);
}
