/** What SENTINEL MASTER, REPLICAS and SENTINELS say of one server, in Redis's fields and order. */
import type { Tree } from "../../commands/replies.ts";
import type { DataNode } from "../data-node.ts";
import type { Member } from "../member.ts";
import type { Peer } from "../peer.ts";

type Fields = Record<string, string | number | undefined>;

export function ageOf({ group }: Member, sinceMs: number | undefined): number | undefined {
  return sinceMs === undefined || sinceMs === -Infinity ? undefined : Math.floor(group.alarm.nowMs - sinceMs);
}

function describe(member: Member, runId: string | undefined, moreFlags: unknown[], moreFields: Fields): Tree {
  const { group, watch, kind } = member;
  const { failover, downSinceMs } = kind === "master" ? group : { failover: undefined, downSinceMs: undefined };
  const flags = [
    member.isDown && "s_down",
    downSinceMs !== undefined && "o_down",
    kind,
    (!watch.isOpen || watch.isLockedOut) && "disconnected",
  ];
  const fields: Fields = {
    name: member.name,
    ip: member.host,
    port: member.address.port,
    runid: runId ?? "",
    flags: [...flags, ...moreFlags].filter(Boolean).join(","),
    "link-pending-commands": watch.pendingCount,
    "link-refcount": watch.members.length,
    "failover-state": failover?.stage,
    "last-ping-sent": ageOf(member, watch.silentSinceMs) ?? 0,
    "last-ok-ping-reply": ageOf(member, watch.lastSignOfLifeMs),
    "last-ping-reply": ageOf(member, watch.lastReplyMs),
    "s-down-time": ageOf(member, member.downSinceMs),
    "o-down-time": ageOf(member, downSinceMs),
    "down-after-milliseconds": group.downAfterMs,
    ...moreFields,
  };
  return Object.fromEntries(Object.entries(fields).map(([name, value]) => [name, value?.toString()]));
}

function describeNode(node: DataNode, flags: unknown[], fields: Fields): Tree {
  const lastFlags = [node.hasSentScriptKill && "script_kill_sent", node.rebootedMs !== undefined && "master_reboot"];
  return describe(node, node.report?.runId, [...flags, ...lastFlags], {
    "info-refresh": ageOf(node, node.reportAskedMs) ?? 0,
    "role-reported": node.role,
    "role-reported-time": ageOf(node, node.roleSinceMs),
    ...fields,
  });
}

export function describePrimary(primary: DataNode): Tree {
  const { failover, configEpoch, replicas, peers, settings } = primary.group;
  return describeNode(primary, [failover && "failover_in_progress", failover?.isForced && "force_failover"], {
    "config-epoch": configEpoch,
    "num-slaves": replicas.length,
    "num-other-sentinels": peers.length,
    quorum: settings.quorum,
    "failover-timeout": settings["failover-timeout"],
    "parallel-syncs": settings["parallel-syncs"],
    "notification-script": settings["notification-script"] || undefined,
    "client-reconfig-script": settings["client-reconfig-script"] || undefined,
  });
}

export function describeReplica(replica: DataNode): Tree {
  const { group, report } = replica;
  const state = group.repointing?.states.get(replica);
  return describeNode(replica, [group.failover?.chosen === replica && "promoted", state !== "waiting" && state], {
    "master-link-down-time": report?.linkDownMs ?? 0,
    "master-link-status": report?.isLinkUp ? "ok" : "err",
    "master-host": report?.following?.host ?? "?",
    "master-port": report?.following?.port ?? 0,
    "slave-priority": replica.priority,
    "slave-repl-offset": report?.role === "slave" ? report.offset : 0,
    "replica-announced": Number(report?.isAnnounced ?? true),
  });
}

export function describePeer(peer: Peer): Tree {
  return describe(peer, peer.id, [peer.agreesUntilMs > peer.group.alarm.nowMs && "master_down"], {
    "last-hello-message": ageOf(peer, peer.helloHeardMs),
    "voted-leader": peer.vote.leader ?? "?",
    "voted-leader-epoch": peer.vote.epoch,
  });
}
