import { isStanding, type Standing } from "../replication/in-sync/records.ts";
import { type Address, parseAddress } from "./address.ts";

export type Role = "master" | "slave";

/** What only Redshank says. */
export interface InSyncReport {
  readonly isWilling: boolean;
  readonly state: string;
  readonly group: string | undefined;
  readonly standing: Standing | undefined;
}

/** What a node's INFO says of its place in replication. */
export interface Report {
  readonly runId: string;
  readonly role: Role;
  readonly replicas: readonly Address[];
  /** The history that its data belongs to, and how much of that it has. */
  readonly historyId: string;
  readonly offset: number;
  /** The history that it left when it was promoted, and how much of that it had. */
  readonly formerHistoryId: string;
  readonly formerOffset: number;
  readonly inSync: InSyncReport | undefined;
  /** The rest is said only by a replica. */
  readonly following: Address | undefined;
  readonly isLinkUp: boolean;
  /** Negative if the link has not been up since the node started or became a replica. */
  readonly linkDownMs: number;
  readonly priority: number | undefined;
  readonly isAnnounced: boolean;
}

const FIELD = /\n(run_id|role|master_\w+|slave\w+|replica_announced|second_repl_offset|in_sync_\w+):(.*)/g;

function inSyncOf(fields: ReadonlyMap<string, string>): InSyncReport | undefined {
  const state = fields.get("in_sync_state");
  if (state === undefined) return undefined;
  const [epoch, offset] = fields.get("in_sync_standing")?.split("/").map(Number) ?? [];
  const standing = { id: fields.get("in_sync_id"), epoch, offset };
  const isWilling = fields.get("in_sync_failover") !== "no";
  return {
    isWilling,
    state,
    group: fields.get("in_sync_group"),
    standing: isStanding(standing) ? standing : undefined,
  };
}

/** Undefined if the text names no role, and so is not from a data node. */
export function parseReport(info: string): Report | undefined {
  const fields = new Map<string, string>();
  const replicas: Address[] = [];
  for (const [, name, value] of info.matchAll(FIELD)) {
    fields.set(name, value);
    const [, host, port] = (/^slave\d+$/.test(name) && /^ip=([^,]*),port=(\d+)/.exec(value)) || [];
    const address = host === undefined ? undefined : parseAddress(host, port);
    if (address !== undefined) replicas.push(address);
  }
  const role = fields.get("role");
  if (role !== "master" && role !== "slave") return undefined;
  const text = (name: string): string => fields.get(name) ?? "";
  const number = (name: string): number => Number(text(name)) || 0;
  return {
    runId: text("run_id"),
    role,
    replicas,
    historyId: text("master_replid"),
    offset: number(role === "slave" ? "slave_repl_offset" : "master_repl_offset"),
    formerHistoryId: text("master_replid2"),
    formerOffset: number("second_repl_offset") - 1,
    inSync: inSyncOf(fields),
    following: parseAddress(text("master_host"), text("master_port")),
    isLinkUp: text("master_link_status") === "up",
    linkDownMs: number("master_link_down_since_seconds") * 1000,
    priority: fields.has("slave_priority") ? number("slave_priority") : undefined,
    isAnnounced: text("replica_announced") !== "0",
  };
}
