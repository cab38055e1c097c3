import { FAULTS, type FaultKind, injectFaults } from "../world/faults.ts";
import { CONFIG_FILE, type Node } from "../world/node.ts";
import type { World } from "../world/world.ts";
import { LossChecker } from "./loss-checker.ts";
import { TIMINGS } from "./sentinel.ts";
import { GROUP, SentinelGroup } from "./sentinel-group.ts";

const CONVERGENCE_MS = 30_000;
const KEYS = ["curlew", "dunlin"];
const CRASHES = /^(kill|power cut)/;

/** A stubborn client stays with its primary through timeouts, and so goes on writing to one that is cut off. */
async function write(world: World, group: SentinelGroup, checker: LossChecker, name: string, goesOn: () => boolean) {
  const client = world.addClient(name);
  const isStubborn = name === "stubborn";
  client.timeoutMs = isStubborn ? 600 : 300;
  let primary: Node | undefined;
  while (goesOn()) {
    primary ??= await group.primaryBy(world.pick(group.sentinels), client);
    const answer = primary && (await checker.exercise(client, primary, world.pick(KEYS)));
    const hasFailed = answer === undefined || answer instanceof Object;
    if (hasFailed && (!isStubborn || world.chance(0.3))) primary = undefined;
    await world.sleep(world.between(0, 140));
  }
}

/** Orders that an operator or a stale Sentinel might give at a bad moment. None of them may lose a write. */
async function meddle(world: World, { nodes, sentinels }: SentinelGroup, name: string): Promise<void> {
  const operator = world.addClient(name);
  await world.sleep(world.between(0, 1500));
  const [node, other, sentinel] = [world.pick(nodes), world.pick(nodes), world.pick(sentinels)];
  const [target, ...words] = world.pick([
    [sentinel, "SENTINEL", "FAILOVER", GROUP],
    [sentinel, "SENTINEL", "SIMULATE-FAILURE", world.pick(["crash-after-election", "crash-after-promotion"])],
    [node, "REPLICAOF", "NO", "ONE"],
    [node, "REPLICAOF", other.ip, 6379],
    [node, "FAILOVER", "TIMEOUT", 500],
    [node, "BGREWRITEAOF"],
  ] as const);
  world.trace.note(name, `${target.name}: ${words.join(" ")}`);
  await operator.call(target, ...words);
}

async function loseVotes(world: World, sentinel: Node): Promise<void> {
  await world.sleep(world.between(0, 1500));
  sentinel.kill();
  sentinel.disk.remove(`${CONFIG_FILE}.in-sync.json`);
  sentinel.note("has lost its votes");
  sentinel.start();
}

/** No acknowledged write is lost, and once the faults end, all nodes are in sync again. */
export async function inSyncSentinel(world: World, option: "yes" | "no" = "yes"): Promise<void> {
  const sentinelCount = world.pick([3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 4, 5]);
  const replicaCount = world.pick([1, 1, 1, 2, 2, 2, 2, 3]);
  // A node that does not sync what it acknowledges loses it in a crash, so only one crashes, while all are members.
  const isLogged = world.chance(0.85);
  const group = new SentinelGroup(world, {
    sentinelCount,
    quorum: 1 + world.random.below(sentinelCount - 1),
    replicaCount,
    downAfterMs: 400,
    failoverTimeoutMs: 1000,
    timings: { ...TIMINGS, "publish-period": 1000 },
    nodeConfig: () => [
      `in-sync-failover ${option}`,
      `in-sync-timeout ${world.pick([150, 300, 1000])}`,
      "repl-timeout 3",
      "repl-ping-replica-period 1",
      `repl-backlog-size ${world.pick([64, 1_000_000])}`,
      `appendonly ${isLogged ? "yes" : "no"}`,
    ],
  });
  const { admin, nodes, sentinels } = group;
  const checker = new LossChecker(world, option === "no");
  world.network.maxDelayMs = world.pick([1, 1, 10, 40]);
  await group.start();
  // In the others, faults strike while the first record is made.
  if (option === "yes" && (!isLogged || world.chance(0.75)))
    await checker.untilInSync(admin, [nodes[0]], nodes.length, CONVERGENCE_MS);

  let isTroubled = true;
  const others = ["stubborn", "writer"].map((name) => write(world, group, checker, name, () => isTroubled));
  while (world.chance(0.35)) others.push(meddle(world, group, `operator${others.length}`));
  const primaries = () => nodes.filter(({ engine }) => engine && engine.config.values.replicaof === undefined);
  const victim = () => (world.chance(0.5) && world.pick(primaries())) || world.pick(world.nodes);
  const kinds = (Object.keys(FAULTS) as FaultKind[]).filter((kind) => isLogged || !CRASHES.test(kind));
  if (!isLogged) await injectFaults(world, { victim, kinds: ["kill", "power cut"], count: 1, maxMs: 600 });
  else if (world.chance(0.15)) others.push(loseVotes(world, world.pick(sentinels)));
  await injectFaults(world, { victim, kinds, count: 2 + world.random.below(4), maxMs: 1300 });
  isTroubled = false;
  await Promise.all(others);
  for (const node of sentinels) {
    await admin.call(node, "SENTINEL", "SIMULATE-FAILURE", "help");
    if (node.process.state === "dead") await node.start();
  }

  const settle = async (memberCount: number) => {
    let primary = await group.converge(CONVERGENCE_MS);
    await world.until("the primary is in sync with all", CONVERGENCE_MS, async () => {
      const verdict = option === "no" || (await checker.isInSync(admin, primary, memberCount));
      if (verdict === true && typeof (await checker.exercise(admin, primary, KEYS[0])) === "number") return true;
      primary = await group.converge(CONVERGENCE_MS);
      return verdict !== true && verdict;
    });
    await checker.verify((key) => admin.call(primary, "GET", key));
    return primary;
  };
  const primary = await settle(nodes.length);
  // What the faults have left behind must not stand in the way of the next failover.
  if (world.chance(0.15)) {
    primary.cutPower();
    await settle(nodes.length - 1);
  }
  for (const name of ["+promoted-slave", "-slave-not-in-sync"]) world.count(name, group.eventsNamed(name).length);
}
