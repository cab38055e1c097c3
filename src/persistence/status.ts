/** What the server says about its files: in INFO, and when it starts. */
import type { Settings } from "../engine/config/options.ts";
import type { Engine } from "../engine/engine.ts";
import type { AppendOnlyLog } from "./aof/append-only-log.ts";
import type { Loading } from "./loading.ts";
import type { Saver } from "./saver.ts";

type Fields = Record<string, string | number>;

const LOG_PROMISES = {
  always: "every write is on disk before it is acknowledged",
  everysec: "a power cut can lose about the last second of acknowledged writes",
  no: "a power cut can lose about the last 30 seconds of acknowledged writes",
};

export function promiseOf(settings: Readonly<Settings>): string {
  const { appendonly, appendfsync, save, dir } = settings;
  const exception = settings["no-appendfsync-on-rewrite"]
    ? ", or 30 seconds' worth at risk during a rewrite or save"
    : "";
  if (appendonly) return `${LOG_PROMISES[appendfsync]}${exception} (appendfsync ${appendfsync}, in ${dir})`;
  if (save.length > 0) return `a crash loses all writes since the last snapshot (appendonly no, in ${dir})`;
  return 'none, writes are lost when the server stops (appendonly no, save "")';
}

function seconds(ms: number | undefined): number {
  return ms === undefined ? -1 : Math.floor(ms / 1000);
}

function status(hasFailed: boolean): string {
  return hasFailed ? "err" : "ok";
}

function loadingFields({ keyspace }: Engine, { startedMs, totalBytes, loadedBytes }: Loading): Fields {
  const remainingMs = ((keyspace.nowMs - startedMs) * (totalBytes - loadedBytes)) / loadedBytes;
  return {
    loading_start_time: seconds(startedMs),
    loading_total_bytes: totalBytes,
    loading_loaded_bytes: loadedBytes,
    loading_loaded_perc: ((loadedBytes * 100) / Math.max(totalBytes, 1)).toFixed(2),
    loading_eta_seconds: loadedBytes === 0 ? 1 : seconds(remainingMs),
  };
}

function logFields({ bytes, baseBytes, writer }: AppendOnlyLog, isScheduled: boolean): Fields {
  return {
    aof_current_size: bytes,
    aof_base_size: baseBytes,
    aof_pending_rewrite: Number(isScheduled),
    aof_buffer_length: writer?.bufferedBytes ?? 0,
    aof_pending_bio_fsync: Number(writer?.isSyncing ?? false),
    aof_delayed_fsync: writer?.delayedSyncCount ?? 0,
  };
}

/** `loading` is the last one, which may have ended. */
export function infoFields(
  engine: Engine,
  { saver, log, loading }: { saver: Saver; log: AppendOnlyLog; loading: Loading | undefined },
  isRewriteScheduled: boolean,
): Fields {
  const { stats, config, platform } = engine;
  const since = (startedMs: number | undefined): number =>
    startedMs === undefined ? -1 : seconds(platform.clock.nowMs() - startedMs);
  const ticket = [saver.running?.ticket, log.ticket].find((each) => each?.state === "running");
  const { savedKeys = 0, totalKeys = 0 } = ticket?.progress ?? {};
  return {
    loading: Number(loading?.isRunning ?? false),
    current_fork_perc: ((savedKeys * 100) / Math.max(totalKeys, 1)).toFixed(2),
    current_save_keys_processed: savedKeys,
    current_save_keys_total: totalKeys,
    rdb_changes_since_last_save: saver.unsavedChanges,
    rdb_bgsave_in_progress: Number(saver.running !== undefined),
    rdb_last_save_time: seconds(saver.lastSaveMs),
    rdb_last_bgsave_status: status(saver.hasFailed),
    rdb_last_bgsave_time_sec: seconds(saver.lastDurationMs),
    rdb_current_bgsave_time_sec: since(saver.running?.startedMs),
    rdb_saves: stats.saves,
    rdb_last_load_keys_expired: loading?.expiredKeys ?? 0,
    rdb_last_load_keys_loaded: loading?.loadedKeys ?? 0,
    aof_enabled: Number(config.values.appendonly),
    aof_rewrite_in_progress: Number(log.rewrite !== undefined),
    aof_rewrite_scheduled: Number(isRewriteScheduled),
    aof_last_rewrite_time_sec: seconds(log.lastRewriteMs),
    aof_current_rewrite_time_sec: since(log.rewrite?.startedMs),
    aof_last_bgrewrite_status: status(log.failedRewrites > 0),
    aof_rewrites: stats.logRewrites,
    aof_rewrites_consecutive_failures: log.failedRewrites,
    aof_last_write_status: status(log.failure !== undefined),
    ...(config.values.appendonly ? logFields(log, isRewriteScheduled) : {}),
    ...(loading?.isRunning ? loadingFields(engine, loading) : {}),
  };
}
