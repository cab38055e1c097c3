import { slotOf } from "../../../src/keyspace/slots.ts";
import { Slice } from "../../../src/memory/slice.ts";
import { CommandError } from "../../../src/protocol/errors.ts";
import type { LinkWord } from "../../../src/protocol/link.ts";
import type { Answer, Client, Target } from "../world/client.ts";
import { FAULTS, type FaultKind, injectFaults } from "../world/faults.ts";
import type { Node } from "../world/node.ts";
import type { World } from "../world/world.ts";
import { clusterOf, SimulatedCluster, watchEpochs } from "./cluster.ts";
import { LOSS, LossChecker } from "./loss-checker.ts";

const TIMEOUT_MS = 800;
const CONVERGENCE_MS = 40_000;
const CLIENT_TIMEOUT_MS = 400;
/** One in each of the three shards. */
const TAGS = ["b", "c", "a"];

type Send = (node: Target, before: LinkWord[] | undefined) => Promise<Answer>;

const isReply = (answer: Answer): boolean => answer !== undefined && !(answer instanceof CommandError);

/** Follows redirections. A stubborn one stays with a node through timeouts, and so writes to one that is cut off. */
class ClusterClient {
  readonly client: Client;
  private readonly owners = new Map<string, Target>();

  constructor(
    private readonly cluster: SimulatedCluster,
    name: string,
    private readonly isStubborn = false,
  ) {
    this.client = cluster.world.addClient(name);
    this.client.timeoutMs = CLIENT_TIMEOUT_MS;
  }

  async route(tag: string, send: Send): Promise<Answer> {
    const { world, nodes } = this.cluster;
    let node = this.owners.get(tag) ?? world.pick(nodes);
    let before: LinkWord[] | undefined;
    for (let hops = 0; hops < 4; hops++) {
      const answer = await send(node, before);
      const [, kind, ip] = (answer instanceof CommandError && /^(MOVED|ASK) \d+ (.+):/.exec(answer.message)) || [];
      if (kind === undefined) {
        if (!isReply(answer) && (!this.isStubborn || world.chance(0.3))) this.owners.delete(tag);
        else if (before === undefined) this.owners.set(tag, node);
        return answer;
      }
      node = { ip, port: nodes[0].port };
      before = kind === "ASK" ? ["ASKING"] : undefined;
      if (kind === "ASK") world.count("requests sent on by ASK");
    }
    return undefined;
  }

  call(tag: string, ...words: LinkWord[]): Promise<Answer> {
    return this.route(tag, (node, before) => {
      if (before !== undefined) this.client.call(node, ...before);
      return this.client.call(node, ...words);
    });
  }
}

/** Creates keys and deletes them again, since a move can also bring a deleted key back. Returns the check. */
async function churn(cluster: SimulatedCluster, goesOn: () => boolean) {
  const { world } = cluster;
  const client = new ClusterClient(cluster, "churner");
  const keys: { tag: string; name: string; state: "present" | "deleted" | "unknown" }[] = [];
  for (let count = 0; goesOn(); count++) {
    const present = keys.filter(({ state }) => state === "present");
    if (present.length < 6) {
      const tag = world.pick(TAGS);
      const name = `{${tag}}passing${count}`;
      if (isReply(await client.call(tag, "SET", name, "here"))) keys.push({ tag, name, state: "present" });
    } else {
      const key = world.pick(present);
      const answer = await client.call(key.tag, "DEL", key.name);
      if (answer === 0) world.fail(new Error(`${LOSS}: ${key.name} is missing`));
      key.state = answer === 1 ? "deleted" : "unknown";
    }
    await world.sleep(world.between(0, 150));
  }
  return async (read: (key: string) => Promise<Answer>) => {
    for (const { name, state } of keys)
      if (state !== "unknown" && ((await read(name)) === "here") !== (state === "present"))
        throw new Error(`${LOSS}: ${name} is not ${state}`);
  };
}

/** Moves one slot from shard to shard as the tools do. After a failure it begins again, with any node that seems fit. */
class Mover {
  private readonly client: Client;
  private readonly slot: number;

  constructor(
    private readonly cluster: SimulatedCluster,
    tag: string,
    private owner: string,
  ) {
    this.slot = slotOf(Slice.from(tag));
    this.client = cluster.world.addClient(`mover-${tag}`);
    // A command that it had given up on could still arrive after the next move, which no protocol could help.
    this.client.timeoutMs = CONVERGENCE_MS;
  }

  async moveTo(shardId: string): Promise<void> {
    const { world } = this.cluster;
    let isEmptied = false;
    if (shardId === this.owner) return;
    await world.until(`slot ${this.slot} has moved`, CONVERGENCE_MS, async () => {
      const [source, target] = [this.owner, shardId].map((id) => world.pick(this.cluster.primariesOf(id)));
      if (target === undefined) return "the target has no primary";
      isEmptied ||= source !== undefined && (await this.empty(source, target));
      if (!isEmptied || !(await this.setSlot(target, "NODE", target))) {
        world.count("moves broken off");
        return `from ${source?.name} to ${target.name}`;
      }
      // The source finds out by itself otherwise.
      if (source !== undefined && world.chance(0.7)) await this.setSlot(source, "NODE", target);
      return true;
    });
    this.owner = shardId;
    world.count("slots moved");
  }

  private async empty(source: Node, target: Node): Promise<boolean> {
    const { slot, cluster } = this;
    if (!(await this.setSlot(target, "IMPORTING", source)) || !(await this.setSlot(source, "MIGRATING", target)))
      return false;
    for (;;) {
      const keys = await this.call(source, "CLUSTER", "GETKEYSINSLOT", slot, 2);
      if (!Array.isArray(keys) || keys.length === 0) return Array.isArray(keys);
      const words = [target.ip, target.port, "", 0, cluster.world.pick([20, 300]), "KEYS", ...(keys as string[])];
      if (!isReply(await this.call(source, "MIGRATE", ...words))) return false;
      await cluster.world.sleep(cluster.world.between(0, 150));
    }
  }

  private async setSlot(node: Node, action: string, other: Node): Promise<boolean> {
    const { cluster, slot } = this;
    await cluster.world.sleep(cluster.world.between(0, 60));
    return (await this.call(node, "CLUSTER", "SETSLOT", slot, action, cluster.idOf(other))) === "OK";
  }

  /** The pings stand for TCP's keep-alive, which finds out that the host has lost power. */
  private async call(node: Node, ...words: LinkWord[]): Promise<Answer> {
    const call = this.client.call(node, ...words).then((answer) => ({ answer }));
    for (;;) {
      const outcome = await Promise.race([call, this.cluster.world.sleep(500)]);
      if (outcome) return outcome.answer;
      this.client.call(node, "PING");
    }
  }
}

/** Orders that an operator might give at a bad moment. None of them may lose a write. */
async function meddle(cluster: SimulatedCluster, name: string): Promise<void> {
  const { world } = cluster;
  await world.sleep(world.between(0, 3000));
  const node = world.pick(cluster.nodes);
  const words = world.pick(["CLUSTER FAILOVER", "CLUSTER FAILOVER FORCE", "BGREWRITEAOF"]);
  world.trace.note(name, `${node.name}: ${words}`);
  await world.addClient(name).call(node, ...words.split(" "));
}

/** A shard that has no slot until one is moved to it, and that joins another when the slot moves on. */
async function addSpareShard(cluster: SimulatedCluster): Promise<string> {
  const [primary, replica] = [await cluster.add(), await cluster.add()];
  for (const node of [primary, replica]) await cluster.tell(node, "MEET", cluster.nodes[0].ip, cluster.nodes[0].port);
  await cluster.converge();
  await cluster.tell(replica, "REPLICATE", cluster.idOf(primary));
  return clusterOf(primary).topology.myself.shardId;
}

/**
 * Slots move and faults strike. No acknowledged write is lost, no slot has two owners in one epoch, and in the end all
 * agree and are in sync. With the option off, no slot moves, so that what is lost is lost by failovers alone.
 */
export async function inSyncCluster(world: World, option: "yes" | "no" = "yes"): Promise<void> {
  // A node that does not sync what it acknowledges loses it in a crash, so none may crash then.
  const isLogged = world.chance(0.85);
  const kinds = (Object.keys(FAULTS) as FaultKind[]).filter((kind) => isLogged || !/^(kill|power cut)/.test(kind));
  const cluster = new SimulatedCluster(world, [
    `appendonly ${isLogged ? "yes" : "no"}`,
    `in-sync-failover ${option}`,
    `in-sync-timeout ${world.pick([150, 300, 1000])}`,
    `cluster-node-timeout ${TIMEOUT_MS}`,
    "cluster-replica-validity-factor 0",
    `cluster-require-full-coverage ${world.pick(["yes", "no"])}`,
    `repl-backlog-size ${world.pick([64, 1_000_000])}`,
    "repl-timeout 3",
    "repl-ping-replica-period 1",
  ]);
  const { nodes, operator } = cluster;
  const checker = new LossChecker(world, option === "no");
  world.network.maxDelayMs = world.pick([1, 1, 10, 30]);
  await cluster.create(3, world.pick([3, 3, 3, 4]));
  const shards = nodes.slice(0, 3).map((node) => clusterOf(node).topology.myself.shardId);
  const spare = world.chance(0.15) ? [await addSpareShard(cluster)] : [];
  const settle = () =>
    world.until("all agree and are in sync", CONVERGENCE_MS, async () => {
      const disagreement = cluster.disagreement(nodes);
      if (disagreement !== undefined || option === "no") return disagreement ?? true;
      for (const node of nodes) {
        const { myself, migrating, importing } = clusterOf(node).topology;
        if (migrating.size + importing.size > 0) return `${node.name} has an open slot`;
        const verdict = myself.isReplica || (await checker.isInSync(operator, node, 1 + myself.replicas.length));
        if (verdict !== true) return verdict;
      }
      return cluster.disagreement(nodes) ?? true;
    });
  await settle();
  watchEpochs(cluster);

  let isTroubled = true;
  const write = async (client: ClusterClient, goesOn: () => boolean) => {
    while (goesOn()) {
      const tag = world.pick(TAGS);
      const key = `{${tag}}${world.random.below(2)}`;
      await client.route(tag, (node, before) => checker.exercise(client.client, node, key, before));
      await world.sleep(world.between(0, 100));
    }
  };
  const move = async (tag: string, index: number) => {
    const mover = new Mover(cluster, tag, shards[index]);
    const firstTargets = index === 0 ? spare : [];
    while (isTroubled && option === "yes") {
      await mover.moveTo(firstTargets.pop() ?? world.pick(shards));
      // No client is still acting on an ASK of the last move when the next begins.
      await world.sleep(CLIENT_TIMEOUT_MS + world.between(0, 800));
    }
  };
  const stubborn = new ClusterClient(cluster, "stubborn", true);
  await write(stubborn, () => !world.counts.has("acknowledged writes"));
  const churning = churn(cluster, () => isTroubled);
  const others = [stubborn, new ClusterClient(cluster, "writer")].map((client) => write(client, () => isTroubled));
  others.push(...TAGS.map(move));
  while (world.chance(0.4)) others.push(meddle(cluster, `operator${others.length}`));
  for (const task of others) world.spawn(() => task);
  const victim = () => (world.chance(0.6) && world.pick(cluster.primaries)) || world.pick(nodes);
  await injectFaults(world, { victim, kinds, count: 2 + world.random.below(5), maxMs: 3 * TIMEOUT_MS });
  isTroubled = false;
  await Promise.all(others);
  const verifyChurn = await churning;

  await settle();
  const reader = new ClusterClient(cluster, "reader");
  const read = async (key: string) => {
    let answer: Answer;
    await world.until(`${key} can be read`, CONVERGENCE_MS, async () => {
      answer = await reader.call(key[1], "GET", key);
      return isReply(answer);
    });
    return answer;
  };
  await checker.verify(read);
  await verifyChurn(read);
  if (world.counts.has("replies without the guarantee")) throw new Error("The cluster has been asynchronous");
}
