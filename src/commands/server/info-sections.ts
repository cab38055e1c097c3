import type { Client } from "../../engine/client.ts";
import type { Engine } from "../../engine/engine.ts";
import { TICK_MS } from "../../engine/scheduler.ts";
import { REDIS_VERSION, REDSHANK_VERSION } from "../../engine/version.ts";
import { encodeUtf8 } from "../../memory/bytes.ts";
import { FunctionRegistry } from "../../scripting/function-registry.ts";
import { ScriptCache } from "../../scripting/script-cache.ts";
import { humanBytes, type InfoFields, ratio } from "./info-fields.ts";

export interface InfoSection {
  readonly title: string;
  /** Shown only when it is named, or with ALL. */
  readonly isExtra?: true;
  fields(engine: Engine): InfoFields;
  /** Further fields, from other owners. Spreading them into one object would take longer than all the rest. */
  more?(engine: Engine): (InfoFields | undefined)[];
}

function server({ platform, config, runId, startedMs, keyspace }: Engine): InfoFields {
  const uptimeSeconds = Math.floor((platform.clock.nowMs() - startedMs) / 1000);
  return {
    redis_version: REDIS_VERSION,
    // As in a release of Redis that was not built from a checkout. Parsers of INFO expect the fields.
    redis_git_sha1: "00000000",
    redis_git_dirty: 0,
    redshank_version: REDSHANK_VERSION,
    node_version: platform.processes.nodeVersion,
    redis_mode: config.shownMode,
    os: platform.processes.operatingSystem,
    arch_bits: 64,
    multiplexing_api: "libuv",
    process_id: platform.processes.id,
    run_id: runId,
    tcp_port: config.values.port,
    server_time_usec: keyspace.nowMs * 1000,
    uptime_in_seconds: uptimeSeconds,
    uptime_in_days: Math.floor(uptimeSeconds / 86_400),
    hz: 1000 / TICK_MS,
    configured_hz: config.values.hz,
    executable: encodeUtf8(platform.processes.executable),
    config_file: encodeUtf8(config.file ?? ""),
    io_threads_active: 0,
  };
}

function clients({ clients, blocking, pause, tracking, transactions, config, cluster }: Engine): InfoFields {
  const all = [...clients.byId.values()];
  const count = (isCounted: (client: Client) => unknown): number => all.filter(isCounted).length;
  const largest = (bytesOf: (client: Client) => number): number =>
    all.reduce((max, client) => Math.max(max, bytesOf(client)), 0);
  const queues = blocking.allQueues();
  return {
    connected_clients: count((client) => client.type !== "slave"),
    cluster_connections: cluster?.linkCount ?? 0,
    maxclients: config.values.maxclients,
    client_recent_max_input_buffer: largest((client) => client.io.input.region.length),
    client_recent_max_output_buffer: largest((client) => client.io.unsentBytes),
    blocked_clients: blocking.waiterCount + pause.postponed.size,
    tracking_clients: tracking.clients.size,
    pubsub_clients: count((client) => client.subscriptions),
    watching_clients: count((client) => client.watchedKeys.length),
    clients_in_timeout_table: count((client) => client.waiter?.timer),
    total_watched_keys: transactions.watchedKeyCount,
    total_blocking_keys: queues.length,
    total_blocking_keys_on_nokey: queues.filter((queue) => queue.wakingOnLoss > 0).length,
  };
}

function memory(engine: Engine): InfoFields {
  const { memory, keyspace, platform, config, compactor, pool, clients, cluster } = engine;
  const { heap } = keyspace.storage;
  const { usedBytes } = memory;
  const residentBytes = platform.memory.residentBytes();
  const peakBytes = Math.max(memory.peakBytes, usedBytes);
  return {
    used_memory: usedBytes,
    used_memory_human: humanBytes(usedBytes),
    used_memory_rss: residentBytes,
    used_memory_rss_human: humanBytes(residentBytes),
    used_memory_peak: peakBytes,
    used_memory_peak_human: humanBytes(peakBytes),
    used_memory_peak_perc: `${ratio(usedBytes * 100, peakBytes)}%`,
    used_memory_overhead: usedBytes - heap.usedBytes,
    used_memory_dataset: heap.usedBytes,
    used_memory_dataset_perc: `${ratio(heap.usedBytes * 100, usedBytes)}%`,
    allocator_allocated: heap.allocatedBytes,
    allocator_resident: heap.touchedBytes,
    total_system_memory: platform.memory.ceilingBytes,
    total_system_memory_human: humanBytes(platform.memory.ceilingBytes),
    maxmemory: config.values.maxmemory,
    maxmemory_human: humanBytes(config.values.maxmemory),
    maxmemory_policy: config.values["maxmemory-policy"],
    allocator_frag_ratio: ratio(heap.touchedBytes, heap.allocatedBytes),
    allocator_frag_bytes: heap.touchedBytes - heap.allocatedBytes,
    rss_overhead_bytes: residentBytes - heap.touchedBytes,
    mem_fragmentation_ratio: ratio(residentBytes, usedBytes),
    mem_fragmentation_bytes: residentBytes - usedBytes,
    // What does not count towards `maxmemory`, such as the replicas' backlog, is not in `used_memory` either.
    mem_not_counted_for_evict: 0,
    mem_clients_normal: pool.lentBytes + clients.stateBytes,
    mem_cluster_links: cluster?.linkBytes ?? 0,
    mem_allocator: "redshank",
    active_defrag_running: Number(compactor.hasWork),
    lazyfree_pending_objects: keyspace.reclaimer.pendingCount,
    lazyfreed_objects: keyspace.reclaimer.freedCount,
  };
}

/** The sizes are those of the texts: compiled code and Lua's values cannot be told from V8's heap. */
function scripts(engine: Engine): InfoFields {
  const cache = engine.feature(ScriptCache);
  const { libraries, functionCount } = engine.feature(FunctionRegistry);
  const libraryBytes = libraries.reduce((sum, { source }) => sum + source.length, 0);
  return {
    used_memory_scripts_eval: cache.sourceBytes,
    number_of_cached_scripts: cache.size,
    number_of_functions: functionCount,
    number_of_libraries: libraries.length,
    used_memory_functions: libraryBytes,
    used_memory_scripts: cache.sourceBytes + libraryBytes,
    used_memory_scripts_human: humanBytes(cache.sourceBytes + libraryBytes),
  };
}

function stats({ stats, keyspace, rates, pubsub, tracking, clients }: Engine): InfoFields {
  return {
    total_connections_received: stats.connectionsReceived,
    total_commands_processed: stats.commandsProcessed,
    instantaneous_ops_per_sec: Math.round(rates.perSecond("commandsProcessed")),
    total_net_input_bytes: stats.inputBytes,
    total_net_output_bytes: stats.outputBytes,
    instantaneous_input_kbps: ratio(rates.perSecond("inputBytes"), 1024),
    instantaneous_output_kbps: ratio(rates.perSecond("outputBytes"), 1024),
    rejected_connections: stats.rejectedConnections,
    expired_subkeys: keyspace.stats.expiredFields,
    expired_keys: keyspace.stats.expired,
    evicted_keys: keyspace.stats.evicted,
    migrate_cached_sockets: clients.cachedLinkCount,
    evicted_clients: stats.evictedClients,
    evicted_scripts: stats.evictedScripts,
    keyspace_hits: keyspace.stats.hits,
    keyspace_misses: keyspace.stats.misses,
    pubsub_channels: pubsub.topics.channels.size,
    pubsub_patterns: pubsub.topics.patterns.size,
    pubsubshard_channels: pubsub.topics.shardChannels.size,
    tracking_total_keys: tracking.readers.size,
    tracking_total_items: tracking.readerCount,
    tracking_total_prefixes: tracking.prefixes.size,
    total_error_replies: stats.errorReplies,
    total_internal_errors: stats.internalErrors,
    total_reads_processed: stats.reads,
    total_writes_processed: stats.writes,
    client_query_buffer_limit_disconnections: stats.queryBufferDisconnections,
    client_output_buffer_limit_disconnections: stats.outputBufferDisconnections,
  };
}

function cpu({ platform }: Engine): InfoFields {
  const { system, user } = platform.processes.cpuUsage();
  return { used_cpu_sys: (system / 1e6).toFixed(6), used_cpu_user: (user / 1e6).toFixed(6) };
}

function commandStats({ commands }: Engine): InfoFields {
  const fields: InfoFields = {};
  for (const { name, stats } of commands.all()) {
    const { calls, rejected, failed } = stats;
    const durationUs = Math.round(stats.durationMs * 1000);
    if (calls + rejected === 0) continue;
    fields[`cmdstat_${name}`] =
      `calls=${calls},usec=${durationUs},usec_per_call=${ratio(durationUs, stats.timed)},rejected_calls=${rejected},failed_calls=${failed}`;
  }
  return fields;
}

function errorStats({ stats }: Engine): InfoFields {
  const fields: InfoFields = {};
  for (const [code, count] of stats.errorsByCode) fields[`errorstat_${code.replace(/[#:]/g, "_")}`] = `count=${count}`;
  return fields;
}

function latencyStats({ commands, config }: Engine): InfoFields {
  const fields: InfoFields = {};
  const percents = config.values["latency-tracking"] ? config.values["latency-tracking-info-percentiles"] : [];
  for (const { name, stats } of percents.length > 0 ? commands.all() : []) {
    const { histogram } = stats;
    if (histogram === undefined) continue;
    const values = percents.map((percent) => `p${percent}=${(histogram.percentileNs(percent) / 1000).toFixed(3)}`);
    fields[`latency_percentiles_usec_${name}`] = values.join(",");
  }
  return fields;
}

function keyspace({ keyspace }: Engine): InfoFields {
  const fields: InfoFields = {};
  for (const { index, size, table } of keyspace.databases) {
    const averageTtl = table.volatileCount === 0 ? 0 : Math.max(0, Math.round(table.averageExpiryMs - keyspace.nowMs));
    if (size === 0) continue;
    fields[`db${index}`] =
      `keys=${size},expires=${table.volatileCount},avg_ttl=${averageTtl},subexpiry=${table.expiringHashCount}`;
  }
  return fields;
}

/** Every line has the same name. */
function modules({ modules }: Engine): InfoFields {
  const lines = modules?.loaded.map(
    ({ name, version }) => `name=${name},ver=${version},api=1,filters=0,usedby=[],using=[],options=[]`,
  );
  return lines?.length ? { module: lines.join("\r\nmodule:") } : {};
}

export const INFO_SECTIONS: readonly InfoSection[] = [
  { title: "Server", fields: server },
  { title: "Clients", fields: clients },
  { title: "Memory", fields: memory, more: (engine) => [engine.replication?.info("memory"), scripts(engine)] },
  {
    title: "Persistence",
    fields: ({ persistence }) => persistence.info(),
    more: ({ replication }) => [replication?.info("persistence")],
  },
  { title: "Stats", fields: stats, more: ({ access, replication }) => [access.counters(), replication?.info("stats")] },
  { title: "Replication", fields: ({ replication }) => replication?.info("replication") ?? {} },
  { title: "CPU", fields: cpu },
  { title: "Modules", fields: modules },
  { title: "Commandstats", isExtra: true, fields: commandStats },
  { title: "Errorstats", fields: errorStats },
  { title: "Latencystats", isExtra: true, fields: latencyStats },
  { title: "Cluster", fields: ({ cluster }) => ({ cluster_enabled: Number(cluster !== undefined) }) },
  { title: "Keyspace", fields: keyspace },
];
