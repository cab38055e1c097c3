import { SLOT_COUNT } from "../cluster/slot-bitmap.ts";
import {
  areInSync,
  checkCount,
  type Deployment,
  type DeploymentOptions,
  fieldsOf,
  holdsForAll,
  runningOf,
  Site,
  until,
} from "./deployment.ts";
import { checkNames, type RedshankServer } from "./embedded-server.ts";

export interface ClusterOptions extends DeploymentOptions {
  /** 3 by default. */
  shards?: number;
  /** For each shard. 0 by default. */
  replicas?: number;
}

export interface RedshankCluster extends Deployment {
  /** The present primary of a shard. Shards count from 0, in the order of their slots. */
  primary(shard?: number): Promise<RedshankServer>;
  /** Has a replica take over from a shard's primary, and resolves with it once all nodes agree. */
  failover(shard?: number): Promise<RedshankServer>;
}

const MAX_NODES = 200;
/** Short, so that a test in which a node is closed need not wait long. */
const NODE_TIMEOUT_MS = 2000;

type SlotsReply = [first: number, last: number, ...nodes: [host: string, port: number][]][];

async function slotsOf(node: RedshankServer): Promise<SlotsReply> {
  return (await node.call("CLUSTER", "SLOTS")) as SlotsReply;
}

/** Whether the running nodes all serve, and all name the same primaries with all of their replicas. */
async function isSettled(nodes: readonly RedshankServer[]): Promise<boolean> {
  const running = await runningOf(nodes);
  const views = (await Promise.all(running.map(slotsOf))).map((ranges) =>
    ranges.map(([, , primary, ...replicas]) => [primary[1], ...replicas.map(([, port]) => port).sort()]),
  );
  const isAgreed =
    views.every((view) => `${view}` === `${views[0]}`) && running.every(({ port }) => views[0].flat().includes(port));
  const isUp = async (node: RedshankServer) => (await fieldsOf(node, "CLUSTER", "INFO")).cluster_state === "ok";
  return isAgreed && (await holdsForAll(running, isUp)) && areInSync(running);
}

async function form(site: Site, shards: number, nodeCount: number): Promise<RedshankServer[]> {
  const busPorts: number[] = [];
  const nodes = await Promise.all(
    Array.from({ length: nodeCount }, (_, index) =>
      site.addNode(() => ({
        "cluster-enabled": true,
        "cluster-port": busPorts[index] ?? 0,
        "cluster-node-timeout": NODE_TIMEOUT_MS,
      })),
    ),
  );
  const ids: string[] = [];
  for (const [index, node] of nodes.entries()) {
    const [, id, busPort] = /^(\w+) \S*@(\d+)/.exec(String(await node.call("CLUSTER", "NODES"))) as string[];
    [ids[index], busPorts[index]] = [id, Number(busPort)];
    await node.call("CLUSTER", "SET-CONFIG-EPOCH", index + 1);
    const firstSlotOf = (shard: number): number => Math.round((shard * SLOT_COUNT) / shards);
    if (index < shards) await node.call("CLUSTER", "ADDSLOTSRANGE", firstSlotOf(index), firstSlotOf(index + 1) - 1);
    // Gossip would find the others too, but only after seconds.
    for (const [at, other] of nodes.slice(0, index).entries())
      await node.call("CLUSTER", "MEET", other.host, other.port, busPorts[at]);
  }
  for (const [index, node] of nodes.entries()) {
    if (index < shards) continue;
    const primaryId = ids[index % shards];
    await until("a replica knows its primary", async () =>
      String(await node.call("CLUSTER", "NODES")).includes(primaryId),
    );
    await node.call("CLUSTER", "REPLICATE", primaryId);
  }
  await until("the replicas have their links", () => areInSync(nodes));
  // Clients are not told of a replica whose offset is 0, and the first heartbeat is ten seconds away.
  const write = (primary: RedshankServer) => primary.call("FLUSHDB").then(Boolean, () => false);
  if (nodeCount > shards) await until("the primaries take writes", () => holdsForAll(nodes.slice(0, shards), write));
  await until("the cluster has formed", () => isSettled(nodes));
  return nodes;
}

/** Starts a whole cluster inside this process, and resolves once it serves. */
export async function createCluster(options: ClusterOptions = {}): Promise<RedshankCluster> {
  checkNames(options, ["shards", "replicas", "config", "modules", "clock", "now"]);
  const { shards = 3, replicas = 0 } = options;
  checkCount("shards", shards, 1, MAX_NODES);
  checkCount("replicas", replicas, 0, Math.floor(MAX_NODES / shards) - 1);
  return Site.build(options, async (site) => {
    const nodes = await form(site, shards, shards * (1 + replicas));

    /** The shard's primary, and then those of its replicas that run. */
    async function membersOf(shard: number): Promise<RedshankServer[]> {
      const running = await runningOf(nodes);
      if (running.length === 0) throw new Error("The cluster is closed");
      const ranges = await slotsOf(running[0]);
      const firstRanges = ranges.filter(([, , [, port]], at) => ranges.findIndex((each) => each[2][1] === port) === at);
      checkCount("shard", shard, 0, firstRanges.length - 1);
      const [, , ...members] = firstRanges[shard];
      const [primary, ...others] = members.map(
        ([, port]) => nodes.find((node) => node.port === port) as RedshankServer,
      );
      return [primary, ...others.filter((node) => running.includes(node))];
    }

    async function failover(shard = 0): Promise<RedshankServer> {
      const [primary, successor] = await membersOf(shard);
      if (successor === undefined) throw new Error("A failover needs a running replica: pass replicas: 1");
      await successor.call("CLUSTER", "FAILOVER", ...((await runningOf([primary])).length === 0 ? ["FORCE"] : []));
      await until("the failover has ended", async () => (await membersOf(shard))[0] !== primary && isSettled(nodes));
      return (await membersOf(shard))[0];
    }

    return { nodes, primary: async (shard = 0) => (await membersOf(shard))[0], failover };
  });
}
