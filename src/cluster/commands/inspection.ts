import { replyTree, type Tree } from "../../commands/replies.ts";
import { CommandError } from "../../protocol/errors.ts";
import type { Cluster } from "../cluster.ts";
import type { ClusterNode } from "../node.ts";
import { nodeLine, nodeLines } from "../node-lines.ts";
import { defineSubcommand, readNode, UNSTABLE_OUTPUT as tips } from "./subcommand.ts";

const info = defineSubcommand({
  name: "INFO",
  summary: "Reports on the cluster as this node sees it.",
  arity: 2,
  tips,
  run({ topology, bus }, { reply }) {
    const slots = { ok: 0, suspected: 0, failed: 0 };
    for (const node of topology.voters) slots[node.health] += node.slotCount;
    const fields = {
      cluster_state: topology.isUp ? "ok" : "fail",
      cluster_slots_assigned: slots.ok + slots.suspected + slots.failed,
      cluster_slots_ok: slots.ok,
      cluster_slots_pfail: slots.suspected,
      cluster_slots_fail: slots.failed,
      cluster_known_nodes: topology.nodes.size,
      cluster_size: topology.voters.size,
      cluster_current_epoch: topology.currentEpoch,
      cluster_my_epoch: topology.myself.shardPrimary.configEpoch,
      ...bus.statistics(),
    };
    const lines = Object.entries(fields).map(([name, value]) => `${name}:${value}\r\n`);
    reply.verbatim(lines.join(""));
  },
});

const myid = defineSubcommand({
  name: "MYID",
  summary: "Tells this node's ID.",
  arity: 2,
  run: ({ topology }, { reply }) => reply.bulkText(topology.myself.id),
});

const myshardid = defineSubcommand({
  name: "MYSHARDID",
  summary: "Tells the ID of this node's shard.",
  since: "7.2.0",
  arity: 2,
  tips,
  run: ({ topology }, { reply }) => reply.bulkText(topology.myself.shardId),
});

const nodes = defineSubcommand({
  name: "NODES",
  summary: "Describes each node on a line.",
  arity: 2,
  tips,
  run(cluster, { client, reply }) {
    reply.verbatim(nodeLines(cluster.topology, cluster.file.lineStyle(cluster.usesTls(client))));
  },
});

const replicas = defineSubcommand({
  name: "REPLICAS",
  summary: "Describes a primary's replicas, as NODES does.",
  syntax: "node-id",
  since: "5.0.0",
  arity: 3,
  flags: ["admin", "stale"],
  tips,
  run(cluster, { client, reply }, args) {
    const node = readNode(cluster, args);
    if (node.isReplica) throw new CommandError("ERR The specified node is not a master");
    const style = cluster.file.lineStyle(cluster.usesTls(client));
    reply.array(node.replicas.length);
    for (const replica of node.replicas) reply.bulkText(nodeLine(cluster.topology, replica, style));
  },
});

const slaves = {
  ...replicas,
  name: "CLUSTER SLAVES",
  since: "3.0.0",
  deprecated: { since: "5.0.0", use: "CLUSTER REPLICAS" },
};

/** A replica that has had nothing from its primary is not worth a client's visit. */
function statusOf(cluster: Cluster, node: ClusterNode): "fail" | "loading" | "online" {
  return node.health === "failed" ? "fail" : node.isReplica && cluster.offsetOf(node) === 0 ? "loading" : "online";
}

const slots = defineSubcommand({
  name: "SLOTS",
  summary: "Lists the ranges of slots, each with the nodes that serve it.",
  deprecated: { since: "7.0.0", use: "CLUSTER SHARDS" },
  arity: 2,
  flags: ["loading", "stale"],
  tips,
  run(cluster, { client, config, reply }) {
    const type = config["cluster-preferred-endpoint-type"];
    const describe = (node: ClusterNode): Tree => [
      type === "unknown-endpoint" ? null : cluster.hostOf(node),
      node.port(cluster.usesTls(client)),
      node.id,
      {
        ip: type === "ip" ? undefined : node.address.ip,
        hostname: type === "hostname" ? undefined : node.hostname || undefined,
      },
    ];
    const rows = [...cluster.topology.voters].flatMap((owner) => {
      const online = owner.replicas.filter((node) => statusOf(cluster, node) === "online");
      // Clients compare the nodes' replies, so the order must not be that in which this node heard of them.
      const servers = [owner, ...online.sort((a, b) => (a.id < b.id ? -1 : 1))].map(describe);
      return owner.ranges.map((range) => ({ range, servers }));
    });
    rows.sort((a, b) => a.range[0] - b.range[0]);
    reply.array(rows.length);
    for (const { range, servers } of rows) replyTree(reply, [...range, ...servers]);
  },
});

const shards = defineSubcommand({
  name: "SHARDS",
  summary: "Lists the shards, each with its slots and its nodes.",
  since: "7.0.0",
  arity: 2,
  flags: ["loading", "stale"],
  tips,
  run(cluster, { reply }) {
    const describe = (node: ClusterNode): Tree => ({
      id: node.id,
      port: node.address.tcpPort || undefined,
      "tls-port": node.address.tlsPort || undefined,
      ip: node.address.ip,
      endpoint: cluster.hostOf(node),
      hostname: node.hostname || undefined,
      role: node.isReplica ? "replica" : "master",
      "replication-offset": cluster.offsetOf(node),
      health: statusOf(cluster, node),
    });
    const byId = new Map<string, ClusterNode[]>();
    for (const node of cluster.topology.nodes.values()) {
      const { shardId } = node.shardPrimary;
      if (!node.isInHandshake) byId.set(shardId, [...(byId.get(shardId) ?? []), node]);
    }
    reply.array(byId.size);
    for (const members of byId.values()) {
      members.sort((a, b) => b.slotCount - a.slotCount);
      replyTree(reply, { slots: members.flatMap((node) => node.ranges.flat()), nodes: members.map(describe) });
    }
  },
});

export const inspectionCommands = [info, myid, myshardid, nodes, replicas, slaves, slots, shards];
