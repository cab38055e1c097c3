import { Counter, Gauge, Registry } from "prom-client";
import { type Info, recordsOf } from "./shared/info.ts";

type Sample = [labels: Record<string, string>, value: number];
type Source = { labelNames: string[]; read(info: Info): Sample[] };

const STATES: Readonly<Record<string, number>> = { ok: 1, up: 1, err: 0, down: 0 };

function field(name: string): Source {
  return { labelNames: [], read: ({ [name]: text = "?" }) => [[{}, STATES[text] ?? Number(text)]] };
}

/** For the fields that INFO has for each command, error or database. */
function each(label: string, pattern: RegExp): (part: string, divisor?: number) => Source {
  return (part, divisor = 1) => ({
    labelNames: [label],
    read: (info) => recordsOf(info, pattern).map(([name, parts]) => [{ [label]: name }, Number(parts[part]) / divisor]),
  });
}

const eachCommand = each("cmd", /^cmdstat_(.+)/);
const eachError = each("err", /^errorstat_(.+)/);
const eachDatabase = each("db", /^(db\d+)$/);

const IDENTITY_FIELDS = ["redis_version", "redshank_version", "redis_mode", "role", "run_id", "tcp_port"];
const identity: Source = {
  labelNames: IDENTITY_FIELDS,
  read: (info) => [[Object.fromEntries(IDENTITY_FIELDS.map((name) => [name, info[name] ?? ""])), 1]],
};

const percentiles: Source = {
  labelNames: ["cmd", "quantile"],
  read: (info) =>
    recordsOf(info, /^latency_percentiles_usec_(.+)/).flatMap(([cmd, parts]) =>
      Object.entries(parts).map(([name, usec]): Sample => [{ cmd, quantile: name.slice(1) }, Number(usec)]),
    ),
};

const replicaOffsets: Source = {
  labelNames: ["slave_ip", "slave_port", "slave_state"],
  read: (info) =>
    recordsOf(info, /^slave(\d+)$/).map(([, { ip = "", port = "", state = "", offset }]) => [
      { slave_ip: ip, slave_port: port, slave_state: state },
      Number(offset),
    ]),
};

/** The names are redis_exporter's, so that dashboards and alerts made for it carry over. A `_total` is a counter. */
const METRICS: [name: string, help: string, source: Source][] = [
  ["up", "1 whenever the server answers.", { labelNames: [], read: () => [[{}, 1]] }],
  ["instance_info", "Versions, mode and role, as labels.", identity],
  ["uptime_in_seconds", "Time since the start.", field("uptime_in_seconds")],
  ["cpu_user_seconds_total", "The process's CPU time in user mode.", field("used_cpu_user")],
  ["cpu_sys_seconds_total", "The process's CPU time in the kernel.", field("used_cpu_sys")],
  ["connected_clients", "Clients that are connected.", field("connected_clients")],
  ["blocked_clients", "Clients that wait in a blocking command.", field("blocked_clients")],
  ["config_maxclients", "The limit on clients.", field("maxclients")],
  ["connections_received_total", "Connections accepted.", field("total_connections_received")],
  ["rejected_connections_total", "Connections turned away.", field("rejected_connections")],
  ["net_input_bytes_total", "Bytes received.", field("total_net_input_bytes")],
  ["net_output_bytes_total", "Bytes sent.", field("total_net_output_bytes")],
  ["commands_processed_total", "Commands run.", field("total_commands_processed")],
  ["commands_total", "Calls of a command.", eachCommand("calls")],
  ["commands_duration_seconds_total", "Time spent in a command.", eachCommand("usec", 1e6)],
  ["commands_rejected_calls_total", "Calls refused before they ran.", eachCommand("rejected_calls")],
  ["commands_failed_calls_total", "Calls that ran and failed.", eachCommand("failed_calls")],
  ["latency_percentiles_usec", "Percentiles of a command's duration.", percentiles],
  ["errors_total", "Error replies, by their code.", eachError("count")],
  ["memory_used_bytes", "Memory that counts towards maxmemory.", field("used_memory")],
  ["memory_used_rss_bytes", "The process's resident memory.", field("used_memory_rss")],
  ["memory_used_peak_bytes", "The most memory that has been in use.", field("used_memory_peak")],
  ["memory_used_dataset_bytes", "Memory that keys and values take.", field("used_memory_dataset")],
  ["memory_max_bytes", "The maxmemory setting, or 0 for no limit.", field("maxmemory")],
  ["mem_fragmentation_ratio", "Resident memory over used memory.", field("mem_fragmentation_ratio")],
  ["db_keys", "Keys in a database.", eachDatabase("keys")],
  ["db_keys_expiring", "Keys with a time to live.", eachDatabase("expires")],
  ["keyspace_hits_total", "Reads that found their key.", field("keyspace_hits")],
  ["keyspace_misses_total", "Reads that did not.", field("keyspace_misses")],
  ["expired_keys_total", "Keys that expired.", field("expired_keys")],
  ["evicted_keys_total", "Keys evicted for memory.", field("evicted_keys")],
  ["pubsub_channels", "Channels with a subscriber.", field("pubsub_channels")],
  ["pubsub_patterns", "Patterns with a subscriber.", field("pubsub_patterns")],
  ["loading_dump_file", "1 while data is being loaded.", field("loading")],
  ["rdb_changes_since_last_save", "Writes since the last snapshot.", field("rdb_changes_since_last_save")],
  ["rdb_bgsave_in_progress", "1 while a snapshot is being written.", field("rdb_bgsave_in_progress")],
  ["rdb_last_save_timestamp_seconds", "When the last snapshot was saved.", field("rdb_last_save_time")],
  ["rdb_last_bgsave_status", "0 if the last snapshot failed.", field("rdb_last_bgsave_status")],
  ["aof_enabled", "1 if writes are logged.", field("aof_enabled")],
  ["aof_current_size_bytes", "The size of the log.", field("aof_current_size")],
  ["aof_rewrite_in_progress", "1 while the log is being rewritten.", field("aof_rewrite_in_progress")],
  ["aof_last_write_status", "0 if the last write to the log failed.", field("aof_last_write_status")],
  ["aof_last_bgrewrite_status", "0 if the last rewrite failed.", field("aof_last_bgrewrite_status")],
  ["connected_slaves", "Replicas that are connected.", field("connected_slaves")],
  ["connected_slave_offset_bytes", "How far a replica has got in the stream of writes.", replicaOffsets],
  ["master_repl_offset", "How far this server has got in the stream of writes.", field("master_repl_offset")],
  ["master_link_up", "On a replica, 1 while it is linked to its primary.", field("master_link_status")],
  ["master_last_io_seconds_ago", "On a replica, its primary's silence.", field("master_last_io_seconds_ago")],
  ["cluster_enabled", "1 on a node of a cluster.", field("cluster_enabled")],
];

/** One instance's metrics. Each scrape fills them anew from INFO, so they cost nothing in between. */
export class Metrics {
  private readonly registry = new Registry();
  readonly contentType = this.registry.contentType;
  private readonly metrics = METRICS.map(([name, help, { labelNames, read }]) => {
    const settings = { name: `redis_${name}`, help, labelNames, registers: [] };
    return { metric: name.endsWith("_total") ? new Counter(settings) : new Gauge(settings), read };
  });

  render(info: Info): Promise<string> {
    // A figure that this server lacks is left out, rather than given as 0.
    this.registry.clear();
    for (const { metric, read } of this.metrics) {
      const samples = read(info).filter(([, value]) => Number.isFinite(value));
      metric.reset();
      for (const [labels, value] of samples) metric.inc(labels, value);
      if (samples.length > 0) this.registry.registerMetric(metric);
    }
    return this.registry.metrics();
  }
}
