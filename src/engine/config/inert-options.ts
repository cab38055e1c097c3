/**
 * Options that tune parts of Redis or Valkey that Redshank does not have. They are checked and reported, so that
 * existing files and tools work, and have no effect. Each summary says what the option does there.
 */
import {
  booleanOption,
  bytesOption,
  choiceOption,
  INT_MAX,
  integerOption,
  type Option,
  textOption,
  wordsOption,
} from "./option.ts";

type Extra = Pick<Option<unknown>, "scope" | "aliases" | "isHidden"> & { min?: number; max?: number };

const START = { scope: "start" } as const;
const PERCENT = { min: 1, max: 99 };

function formerly(name: string): Extra {
  return { aliases: [name] };
}

function inert<T>(option: Option<T>): Option<T> {
  return { ...option, isInert: true };
}

function flag(initial: boolean, summary: string, extra?: Extra) {
  return inert(booleanOption({ initial, summary, ...extra }));
}

function count(initial: number, summary: string, extra?: Extra) {
  return inert(integerOption({ initial, summary, max: INT_MAX, ...extra }));
}

function size(initial: number, summary: string, extra?: Extra) {
  return inert(bytesOption({ initial, summary, ...extra }));
}

function text(initial: string, summary: string, extra?: Extra) {
  return inert(textOption({ initial, summary, ...extra }));
}

function choice(initial: string, choices: string, summary: string, extra?: Extra) {
  return inert(choiceOption({ initial, choices: choices.split(" "), summary, ...extra }));
}

function processors(name: string, threads: string) {
  return text("", `The processors for ${threads}.`, { ...START, ...formerly(name.replaceAll("-", "_")) });
}

const INTERNALS = {
  hz: count(10, "How many times a second background tasks run."),
  "dynamic-hz": flag(true, "Whether that rate rises with the number of clients."),
  activerehashing: flag(true, "Whether tables are rehashed in idle time."),
  "active-expire-effort": count(1, "How much time goes to finding expired keys.", { min: 1, max: 10 }),
  "maxmemory-eviction-tenacity": count(10, "How long eviction may hold up a command.", { max: 100 }),
  activedefrag: flag(false, "Whether memory is defragmented. Redshank always compacts its own."),
  "active-defrag-ignore-bytes": size(100 * 2 ** 20, "The least waste that starts defragmentation.", { min: 1 }),
  "active-defrag-threshold-lower": count(10, "The percentage of waste that starts it.", { max: 1000 }),
  "active-defrag-threshold-upper": count(100, "The percentage of waste at which it works hardest.", { max: 1000 }),
  "active-defrag-cycle-min": count(1, "The least percentage of CPU time for defragmentation.", PERCENT),
  "active-defrag-cycle-max": count(25, "The greatest percentage of CPU time for defragmentation.", PERCENT),
  "active-defrag-max-scan-fields": count(1000, "The largest value that is defragmented in one step.", { min: 1 }),
  "jemalloc-bg-thread": flag(true, "Whether jemalloc returns memory from a thread of its own."),
  "disable-thp": flag(true, "Whether transparent huge pages are turned off.", START),
  "lazyfree-lazy-user-del": flag(false, "Whether DEL frees in the background."),
  "loading-process-events-interval-bytes": size(2 * 2 ** 20, "How much is loaded between two turns for clients.", {
    min: 1024,
    isHidden: true,
  }),
  "list-compress-depth": count(0, "How many nodes at each end of a list stay uncompressed."),
  "list-max-ziplist-entries": count(512, "The most elements in a compact list, before Redis 3.2."),
  "list-max-ziplist-value": size(64, "The longest element in a compact list, before Redis 3.2."),
  "lua-replicate-commands": flag(true, "Whether scripts replicate as their effects, before Redis 7."),
  "sanitize-dump-payload": choice("no", "no yes clients", "Whether RESTORE checks compact encodings in depth."),
  "aof-use-rdb-preamble": flag(true, "Whether a rewritten log starts as a snapshot. In Redshank it always does."),
  "io-threads": count(1, "How many threads do socket I/O.", { ...START, min: 1, max: 256 }),
  "io-threads-do-reads": flag(false, "Whether those threads also read.", START),
  "events-per-io-thread": count(2, "How many pending events wake one more I/O thread."),
  "prefetch-batch-max-size": count(16, "How many commands have their keys prefetched together.", { max: 128 }),
  lookahead: count(16, "How many commands of a pipeline are parsed ahead.", { min: 1 }),
  "max-new-connections-per-cycle": count(10, "How many clients are accepted in one turn.", { min: 1, max: 1000 }),
  "max-new-tls-connections-per-cycle": count(1, "How many TLS clients are accepted in one turn.", {
    min: 1,
    max: 1000,
  }),
  "tls-session-cache-size": count(20480, "How many TLS sessions are cached. Redshank resumes by tickets."),
  "server-cpulist": processors("server-cpulist", "the main and I/O threads"),
  "bio-cpulist": processors("bio-cpulist", "the background threads"),
  "aof-rewrite-cpulist": processors("aof-rewrite-cpulist", "the process that rewrites the log"),
  "bgsave-cpulist": processors("bgsave-cpulist", "the process that writes a snapshot"),
  "oom-score-adj": choice("no", "no yes relative absolute", "Whether the kernel's OOM score is adjusted by role."),
  "oom-score-adj-values": inert(
    wordsOption({ summary: "Those scores, for a primary, a replica and a child.", initial: ["0", "200", "800"] }),
  ),
  "always-show-logo": flag(false, "Whether the logo is printed even to a file.", START),
  "ignore-warnings": text("", "The checks of the kernel to skip at start."),
  "crash-log-enabled": flag(true, "Whether a crash writes a report."),
  "crash-memcheck-enabled": flag(true, "Whether a crash tests the memory."),
  "hide-user-data-from-log": flag(false, "Whether keys and values stay out of the log. In Redshank they always do."),
  "log-timestamp-format": choice("legacy", "legacy iso8601 milliseconds", "How the log writes times."),
  "syslog-ident": text("redis", "The name under which lines go to syslog.", START),
  "syslog-facility": text("local0", "The syslog facility.", START),
  "extended-redis-compatibility": flag(false, "Whether Valkey calls itself Redis."),
  "commandlog-request-larger-than": count(2 ** 20, "The bytes from which Valkey logs a request.", { min: -1 }),
  "commandlog-large-request-max-len": count(128, "How many such requests it keeps."),
  "commandlog-reply-larger-than": count(2 ** 20, "The bytes from which Valkey logs a reply.", { min: -1 }),
  "commandlog-large-reply-max-len": count(128, "How many such replies it keeps."),
  "rdb-version-check": choice("strict", "strict relaxed", "Whether Valkey tries to load files of newer versions."),
  "availability-zone": text("", "The zone that Valkey reports to clients."),
};

const REPLICATION = {
  "rdb-del-sync-files": flag(false, "Whether snapshots made for replicas are removed. Redshank leaves none."),
  "replica-lazy-flush": flag(false, "Whether a full sync frees in the background.", formerly("slave-lazy-flush")),
  "replica-full-sync-buffer-limit": size(0, "How much of the stream a replica buffers during a full sync."),
  "repl-diskless-load": choice(
    "disabled",
    "disabled on-empty-db swapdb flushdb flush-before-load",
    "When a replica loads straight from the socket. Redshank does whenever memory allows.",
  ),
  "repl-rdb-channel": flag(true, "Whether Redis sends a full sync on a second connection."),
  "dual-channel-replication-enabled": flag(false, "Whether Valkey sends a full sync on a second connection."),
};

const CLUSTER = {
  "cluster-slot-stats-enabled": text("no", "Whether usage is counted for each slot."),
  "cluster-compatibility-sample-ratio": count(0, "The percentage of commands checked for crossing slots.", {
    max: 100,
  }),
  "cluster-announce-client-ipv4": text("", "The IPv4 address that a node announces to clients."),
  "cluster-announce-client-ipv6": text("", "The IPv6 address that a node announces to clients."),
};

export const INERT_OPTIONS = { ...INTERNALS, ...REPLICATION, ...CLUSTER };
