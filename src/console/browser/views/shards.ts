/** Who replicates whom, and who has which slots, as this server sees it. */
import { type Info, parseInfo, recordsOf } from "../../shared/info.ts";
import { formatBytes } from "../format.ts";
import { fieldsOf, type Reply } from "../resp.ts";
import type { Session } from "../session.ts";

export interface MapNode {
  address: string;
  role: "Primary" | "Replica";
  isSelf: boolean;
  isHealthy: boolean;
  detail: string;
  replicas: MapNode[];
}

export type SlotRange = [first: number, last: number];
export type Shard = { primary: MapNode; slots: SlotRange[]; moves: string[] };

function nodeOf(address: string, role: MapNode["role"], isHealthy: boolean, detail: string): MapNode {
  return { address, role, isHealthy, detail, isSelf: false, replicas: [] };
}

function fromReplication(info: Info): Shard[] {
  const offset = Number(info.master_repl_offset);
  const isReplica = info.role === "slave";
  const self = nodeOf(`Port ${info.tcp_port}`, isReplica ? "Replica" : "Primary", true, `offset ${offset}`);
  self.isSelf = true;
  self.replicas = recordsOf(info, /^slave(\d+)$/).map(([, replica]) => {
    const isOnline = replica.state === "online";
    const lag = `${formatBytes(Math.max(offset - Number(replica.offset), 0))} behind`;
    return nodeOf(`${replica.ip}:${replica.port}`, "Replica", isOnline, isOnline ? lag : "syncing");
  });
  const link = info.master_link_status;
  const above = nodeOf(`${info.master_host}:${info.master_port}`, "Primary", link === "up", `link ${link}`);
  return [{ primary: isReplica ? { ...above, replicas: [self] } : self, slots: [], moves: [] }];
}

function fromClusterNodes(text: string): Shard[] {
  const lines = text
    .trim()
    .split("\n")
    .map((line) => {
      const [id, endpoint, flagList, primaryId, , , epoch, link, ...slots] = line.trim().split(" ");
      const flags = flagList.split(",");
      const trouble =
        flags.find((flag) => /^(fail|handshake|noaddr)/.test(flag)) ?? (link === "connected" ? undefined : link);
      const role = flags.includes("slave") ? "Replica" : "Primary";
      const node = nodeOf(endpoint.split("@")[0], role, !trouble, `${id.slice(0, 8)} · ${trouble ?? `epoch ${epoch}`}`);
      return { id, primaryId, slots, node: { ...node, isSelf: flags.includes("myself") } };
    })
    .sort((a, b) => a.node.address.localeCompare(b.node.address));
  const byId = new Map(lines.map(({ id, node }) => [id, node]));
  for (const { primaryId, node } of lines) byId.get(primaryId)?.replicas.push(node);
  const shards = lines
    .filter(({ primaryId }) => !byId.has(primaryId))
    .map(({ node, slots }) => ({
      primary: node,
      slots: slots
        .filter((each) => !each.startsWith("["))
        .map((range): SlotRange => {
          const [first, last = first] = range.split("-").map(Number);
          return [first, last];
        }),
      moves: slots.flatMap((each) => {
        const [, slot, arrow, id] = /^\[(\d+)-([<>])-(\w+)\]$/.exec(each) ?? [];
        return slot
          ? [`Slot ${slot} is moving ${arrow === ">" ? "to" : "here from"} ${byId.get(id)?.address ?? id}`]
          : [];
      }),
    }));
  return shards.sort((a, b) => (a.slots[0]?.[0] ?? Infinity) - (b.slots[0]?.[0] ?? Infinity) || 0);
}

async function fromSentinel(session: Session): Promise<Shard[]> {
  const watched = (role: MapNode["role"], reply: Reply): MapNode => {
    const { ip, port, flags, name } = fieldsOf(reply);
    const isHealthy = !/down|disconnected/.test(String(flags));
    return nodeOf(`${ip}:${port}`, role, isHealthy, role === "Primary" ? `${name} · ${flags}` : String(flags));
  };
  const groups = await session.inspect<Reply[]>("SENTINEL", "MASTERS");
  return Promise.all(
    groups.map(async (group) => {
      const replicas = await session.inspect<Reply[]>("SENTINEL", "REPLICAS", String(fieldsOf(group).name));
      const primary = { ...watched("Primary", group), replicas: replicas.map((each) => watched("Replica", each)) };
      return { primary, slots: [], moves: [] };
    }),
  );
}

export async function readShards(session: Session): Promise<Shard[]> {
  if (session.mode === "sentinel") return fromSentinel(session);
  if (session.mode === "cluster") return fromClusterNodes(await session.inspect<string>("CLUSTER", "NODES"));
  return fromReplication(parseInfo(await session.inspect<string>("INFO", "server", "replication")));
}
