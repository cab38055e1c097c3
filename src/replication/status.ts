/** What INFO says of replication. Sentinels and clients parse these lines, so Redis's keep its names and order. */
import type { Engine } from "../engine/engine.ts";
import type { Address } from "../platform/network.ts";
import type { History } from "./history.ts";
import type { InSync } from "./in-sync/in-sync.ts";
import { inSyncFields } from "./in-sync/status.ts";
import type { Replicas } from "./primary/replicas.ts";
import type { Download } from "./replica/download.ts";
import type { PrimaryLink } from "./replica/primary-link.ts";

type Fields = Record<string, string | number>;

const MAX_ERROR_CHARS = 300;

interface Subject {
  readonly engine: Engine;
  readonly history: History;
  readonly replicas: Replicas;
  readonly primary: Address | undefined;
  readonly link: PrimaryLink | undefined;
  readonly inSync: InSync;
  readonly failover: { readonly state: string };
  readonly localWrites: { readonly timedKeyCount: number };
}

function secondsSince({ platform }: Engine, ms: number | undefined): number {
  return ms === undefined ? -1 : Math.floor((platform.clock.nowMs() - ms) / 1000);
}

function downloadFields({ totalBytes, receivedBytes }: Download, idleSeconds: number): Fields {
  const knownBytes = Math.max(totalBytes, 0);
  return {
    master_sync_total_bytes: knownBytes,
    master_sync_read_bytes: receivedBytes,
    master_sync_left_bytes: Math.max(knownBytes - receivedBytes, 0),
    master_sync_perc: (knownBytes === 0 ? 0 : (receivedBytes * 100) / knownBytes).toFixed(2),
    master_sync_last_io_seconds_ago: idleSeconds,
  };
}

function linkFields({ engine, history, link }: Subject, primary: Address): Fields {
  const { values } = engine.config;
  const isUp = link?.state === "connected";
  const idleSeconds = secondsSince(engine, link?.wire?.client.lastActiveMs);
  const offset = history.backlog === undefined ? 0 : history.offset;
  const error = link?.failure ?? link?.follower?.trouble;
  return {
    master_host: primary.host,
    master_port: primary.port,
    master_link_status: isUp ? "up" : "down",
    master_last_io_seconds_ago: isUp ? idleSeconds : -1,
    master_sync_in_progress: Number(link?.state === "sync"),
    slave_read_repl_offset: offset + (isUp ? (link.wire?.input.length ?? 0) : 0),
    slave_repl_offset: offset,
    ...(link?.download && downloadFields(link.download, idleSeconds)),
    ...(isUp ? {} : { master_link_down_since_seconds: secondsSince(engine, link?.downMs) }),
    // Clients would take a value with an equal sign for a list of fields.
    ...(error === undefined ? {} : { master_link_error: error.slice(0, MAX_ERROR_CHARS).replace(/[^ -~]|=/g, "?") }),
    slave_priority: values["replica-priority"],
    slave_read_only: Number(values["replica-read-only"]),
    replica_announced: Number(values["replica-announced"]),
  };
}

function replication(subject: Subject): Fields {
  const { engine, history, replicas, primary } = subject;
  const { backlog } = history;
  const { all, goodCount } = replicas;
  const lines = all.map(({ host, offer, state, acknowledgedOffset, lagSeconds }, index) => [
    `slave${index}`,
    `ip=${host},port=${offer.port},state=${state},offset=${Math.max(acknowledgedOffset, 0)},lag=${lagSeconds}`,
  ]);
  return {
    role: primary === undefined ? "master" : "slave",
    ...(primary && linkFields(subject, primary)),
    connected_slaves: all.length,
    ...(goodCount === undefined ? {} : { min_slaves_good_slaves: goodCount }),
    ...Object.fromEntries(lines),
    master_failover_state: subject.failover.state,
    master_replid: history.id,
    master_replid2: history.formerId,
    master_repl_offset: replicas.recorder.offset,
    second_repl_offset: history.formerEnd < 0 ? -1 : history.formerEnd + 1,
    repl_backlog_active: Number(backlog !== undefined),
    repl_backlog_size: engine.config.values["repl-backlog-size"],
    repl_backlog_first_byte_offset: backlog === undefined ? 0 : backlog.start + 1,
    repl_backlog_histlen: backlog?.length ?? 0,
    repl_spool_bytes: replicas.syncs.reduce((sum, { bytes }) => sum + bytes.diskBytes, backlog?.diskBytes ?? 0),
    ...inSyncFields(engine, subject.inSync),
  };
}

function memory({ engine, history }: Subject): Fields {
  const totalBytes = history.pool.lentBytes;
  const backlogBytes = Math.min(history.backlog?.memoryBytes ?? 0, engine.config.values["repl-backlog-size"]);
  return {
    mem_replication_backlog: backlogBytes,
    mem_total_replication_buffers: totalBytes,
    mem_clients_slaves: totalBytes - backlogBytes,
  };
}

/** A full sync is loaded beside the data that clients see. */
function persistence({ link }: Subject): Fields {
  return { async_loading: Number(link?.download?.staging !== undefined && link.state === "sync") };
}

function stats({ engine: { stats, rates }, localWrites }: Subject): Fields {
  return {
    sync_full: stats.fullSyncs,
    sync_partial_ok: stats.partialSyncs,
    sync_partial_err: stats.refusedPartialSyncs,
    total_net_repl_input_bytes: stats.replicationInputBytes,
    total_net_repl_output_bytes: stats.replicationOutputBytes,
    instantaneous_input_repl_kbps: (rates.perSecond("replicationInputBytes") / 1024).toFixed(2),
    instantaneous_output_repl_kbps: (rates.perSecond("replicationOutputBytes") / 1024).toFixed(2),
    slave_expires_tracked_keys: localWrites.timedKeyCount,
    unexpected_error_replies: stats.applyFailures,
  };
}

export const INFO_PARTS = { replication, memory, persistence, stats };
