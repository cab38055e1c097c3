import assert from "node:assert";
import type { Cluster } from "../../../src/cluster/cluster.ts";
import { hasSlot, SLOT_COUNT, slotsIn } from "../../../src/cluster/slot-bitmap.ts";
import type { LinkWord } from "../../../src/protocol/link.ts";
import type { Client } from "../world/client.ts";
import { injectFaults } from "../world/faults.ts";
import type { Node } from "../world/node.ts";
import type { World } from "../world/world.ts";

export function clusterOf(node: Node): Cluster {
  return node.engine?.cluster as Cluster;
}

/** Real nodes in the simulated world, and an operator who does to them what `redis-cli --cluster` would. */
export class SimulatedCluster {
  readonly nodes: Node[] = [];
  readonly operator: Client;
  private readonly ids = new Map<Node, string>();

  constructor(
    readonly world: World,
    private readonly config: readonly string[],
  ) {
    this.operator = world.addClient("operator");
  }

  async add(): Promise<Node> {
    const node = this.world.addNode(`node${this.nodes.length}`, [
      "cluster-enabled yes",
      "repl-diskless-sync-delay 0",
      ...this.config,
    ]);
    this.nodes.push(node);
    await node.start();
    this.ids.set(node, clusterOf(node).topology.myself.id);
    return node;
  }

  idOf(node: Node): string {
    return this.ids.get(node) as string;
  }

  /** What one node knows of another. */
  view(from: Node, of: Node) {
    return clusterOf(from).topology.nodes.get(this.idOf(of));
  }

  /** Returns whether the node said OK. */
  async tell(node: Node, ...words: LinkWord[]): Promise<boolean> {
    return (await this.operator.call(node, "CLUSTER", ...words)) === "OK";
  }

  /** The primaries come first in `nodes`, and the replicas are dealt round them. */
  async create(primaryCount: number, replicaCount: number): Promise<void> {
    const { nodes, world } = this;
    const all = (act: (node: Node, index: number) => Promise<unknown>) => Promise.all(nodes.map(act));
    await Promise.all(Array.from({ length: primaryCount + replicaCount }, () => this.add()));
    const edge = (index: number) => Math.floor((index * SLOT_COUNT) / primaryCount);
    await all(async (node, i) => i < primaryCount && this.tell(node, "ADDSLOTSRANGE", edge(i), edge(i + 1) - 1));
    await all((node, i) => this.tell(node, "SET-CONFIG-EPOCH", i + 1));
    for (const node of nodes.slice(1)) await this.tell(node, "MEET", nodes[0].ip, nodes[0].port);
    await this.converge();
    for (let i = primaryCount; i < nodes.length; i++)
      assert(await this.tell(nodes[i], "REPLICATE", this.idOf(nodes[i % primaryCount])));
    await this.converge();
    await world.until("the replicas have synced", 20_000, () =>
      nodes.slice(primaryCount).every((node) => clusterOf(node).replication.isLinkUp),
    );
    await world.until("the replicas are members", 20_000, () => nodes.every((node) => this.hasAllMembers(node)));
  }

  /** True also of a replica, and of a primary that is meant to be asynchronous. */
  hasAllMembers(node: Node): boolean {
    const { topology, replication } = clusterOf(node);
    const { term, view } = replication.inSync;
    const { isReplica, replicas } = topology.myself;
    return isReplica || view.mixed !== undefined || term?.record.members.length === 1 + replicas.length;
  }

  converge(nodes: readonly Node[] = this.nodes, withinMs = 60_000): Promise<void> {
    return this.world.until("the cluster converges", withinMs, () => this.disagreement(nodes) ?? true);
  }

  /** Undefined if these nodes are up, and each sees the others as they see themselves. */
  disagreement(nodes: readonly Node[], mustBeUp = true): string | undefined {
    const down = nodes.find((node) => clusterOf(node) === undefined || (mustBeUp && !clusterOf(node).topology.isUp));
    if (down !== undefined) return `${down.name} is down`;
    for (const of of nodes) {
      const { myself } = clusterOf(of).topology;
      if (myself.primary?.isReplica) return `${of.name} follows a replica`;
      for (const from of nodes) {
        const seen = this.view(from, of);
        const hasRole =
          seen?.health === "ok" && seen.isReplica === myself.isReplica && seen.primary?.id === myself.primary?.id;
        if (!hasRole) return `${from.name} is wrong about the role or the health of ${of.name}`;
        if (mustBeUp && myself.isVoter && (!seen.slots.equals(myself.slots) || seen.configEpoch !== myself.configEpoch))
          return `${from.name} is wrong about the slots of ${of.name}`;
      }
    }
    return undefined;
  }

  /** The running nodes that take a slot for their own, the one with the highest epoch first. */
  claimants(slot: number): Node[] {
    const selfOf = (node: Node) => clusterOf(node)?.topology.myself;
    const claimants = this.nodes.filter((node) => selfOf(node) !== undefined && hasSlot(selfOf(node).slots, slot));
    return claimants.sort((a, b) => selfOf(b).configEpoch - selfOf(a).configEpoch);
  }

  get primaries(): Node[] {
    return this.nodes.filter((node) => clusterOf(node)?.topology.myself.isVoter);
  }

  /** The running nodes that take themselves for a shard's primary. */
  primariesOf(shardId: string): Node[] {
    return this.nodes.filter((node) => {
      const myself = clusterOf(node)?.topology.myself;
      return myself?.shardId === shardId && !myself.isReplica;
    });
  }

  /** Stops at the first step that fails, and leaves the slot open. */
  async moveSlot(slot: number, source: Node, target: Node): Promise<boolean> {
    const steps: [Node, string, Node][] = [
      [target, "IMPORTING", source],
      [source, "MIGRATING", target],
      [target, "NODE", target],
      [source, "NODE", target],
    ];
    for (const [node, action, other] of steps) {
      if (!(await this.tell(node, "SETSLOT", slot, action, this.idOf(other)))) return false;
      await this.world.sleep(this.world.between(0, 40));
    }
    return true;
  }
}

/** Fails the seed when two nodes send a claim to a slot in one epoch, or one node votes twice in an epoch. */
export function watchEpochs({ nodes, world }: SimulatedCluster): void {
  const claims = new Map<number, Map<Node, Buffer>>();
  const votes = new Set<string>();
  for (const node of nodes) {
    node.onStart = () => {
      const { bus } = clusterOf(node);
      const deliver = bus.deliver.bind(bus);
      bus.deliver = (packet, link) => {
        const { senderId, primaryId, configEpoch, currentEpoch, slots } = packet.header;
        const sender = nodes.find(({ ip }) => ip === link.remoteIp) as Node;
        if (packet.body.type === "auth-ack") {
          const vote = `${senderId} in epoch ${currentEpoch}`;
          if (votes.has(vote)) world.fail(new Error(`two votes of ${vote}`));
          votes.add(vote);
        }
        const rivals = claims.get(configEpoch) ?? new Map<Node, Buffer>();
        if (primaryId === undefined && !rivals.get(sender)?.equals(slots)) {
          for (const [rival, held] of rivals) {
            const shared = rival === sender ? undefined : slotsIn(slots).find((slot) => hasSlot(held, slot));
            if (shared !== undefined)
              world.fail(new Error(`${sender.name} and ${rival.name} both own slot ${shared} in epoch ${configEpoch}`));
          }
          claims.set(configEpoch, rivals.set(sender, Buffer.from(slots)));
        }
        deliver(packet, link);
      };
    };
    node.onStart(node.engine as never);
    node.onLog = (line) => /^Failover \w+ won/.test(line) && world.count("failovers");
  }
}

/** Slots move and failovers are asked for while faults strike. Afterwards, all nodes must come to agree. */
export async function resharding(world: World): Promise<void> {
  const timeoutMs = 1000;
  // A replica that has restarted would not stand otherwise, and its shard would wait for the primary.
  const config = [`cluster-node-timeout ${timeoutMs}`, "cluster-replica-validity-factor 0", "appendonly no", 'save ""'];
  const cluster = new SimulatedCluster(world, [...config, `in-sync-failover ${world.pick(["yes", "no"])}`]);
  await cluster.create(3, world.pick([3, 3, 4]));
  watchEpochs(cluster);

  const moved = new Set<number>();
  let isTroubled = true;
  const operate = async () => {
    while (isTroubled) {
      const slot = world.pick([0, 1, 6000, 6001, 12000, 12001]);
      const [source, target] = [cluster.claimants(slot)[0], world.pick(cluster.primaries)];
      if (world.chance(0.1)) {
        const mode = world.pick([[], [], ["FORCE"], ["TAKEOVER"]]);
        if (await cluster.tell(world.pick(cluster.nodes), "FAILOVER", ...mode)) world.count("manual failovers begun");
      } else if (source !== undefined && target !== undefined && source !== target) {
        moved.add(slot);
        world.count((await cluster.moveSlot(slot, source, target)) ? "slots moved" : "moves broken off");
      }
      await world.sleep(world.between(0, 600));
    }
  };
  const operating = operate();
  await injectFaults(world, { count: 4, maxMs: 3 * timeoutMs });
  isTroubled = false;
  await operating;

  // A move that crosses a failover or another move can leave a slot that nobody claims. `--cluster fix` mends that.
  await world.until("the cluster converges", 60_000, async () => {
    const disagreement = cluster.disagreement(cluster.nodes);
    if (disagreement === undefined || cluster.disagreement(cluster.nodes, false) !== undefined)
      return disagreement ?? true;
    for (const slot of moved) {
      if (cluster.claimants(slot).length > 0) continue;
      const [adopter] = cluster.primaries;
      await cluster.tell(adopter, "DELSLOTS", slot);
      await cluster.tell(adopter, "ADDSLOTS", slot);
      await cluster.tell(adopter, "BUMPEPOCH");
      world.count("slots that needed an operator");
    }
    return disagreement;
  });
}

/** Reports how a cluster of NODES nodes, half of them replicas, forms, idles and fails over with default timeouts. */
export async function largeCluster(world: World): Promise<void> {
  const count = Number(process.env.NODES ?? 12);
  const cluster = new SimulatedCluster(world, ["appendonly no", 'save ""']);
  const { nodes } = cluster;
  await cluster.create(count >> 1, count - (count >> 1));
  world.count("ms to form, with replicas in sync", world.nowMs);

  const sentBytes = () => nodes.reduce((sum, node) => sum + node.sentBytes, 0);
  const [victim, ...others] = nodes;
  const diedMs = world.nowMs;
  victim.cutPower();
  // Nothing comes of that for a timeout. The first pings of new links are over after half of it.
  await world.sleep(8000);
  const bytesBefore = sentBytes();
  await world.sleep(7000);
  world.count("bytes a second that an idle node sends", (sentBytes() - bytesBefore) / 7 / count);
  const hasNewOwner = (node: Node) =>
    clusterOf(node).topology.isUp && clusterOf(node).topology.owners[0]?.id !== cluster.idOf(victim);
  while (!others.every(hasNewOwner)) await world.sleep(10);
  world.count("ms from a power cut until all know the successor", world.nowMs - diedMs);
}
