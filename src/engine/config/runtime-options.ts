import { EVICTION_POLICIES } from "../../keyspace/evictor.ts";
import {
  booleanOption,
  bytesOption,
  ConfigError,
  choiceOption,
  INT_MAX,
  integerOption,
  type Option,
  parseBytes,
  parseInteger,
} from "./option.ts";

const MIB = 1024 * 1024;
export const MAX_BULK_BYTES = 512 * MIB;

/** 0 means no limit. */
export type OutputLimit = Readonly<{ hardBytes: number; softBytes: number; softSeconds: number }>;
type OutputLimits = Readonly<Record<"normal" | "slave" | "pubsub", OutputLimit>>;

const INITIAL_OUTPUT_LIMITS: OutputLimits = {
  normal: { hardBytes: 0, softBytes: 0, softSeconds: 0 },
  slave: { hardBytes: 256 * MIB, softBytes: 64 * MIB, softSeconds: 60 },
  pubsub: { hardBytes: 32 * MIB, softBytes: 8 * MIB, softSeconds: 60 },
};

const outputLimits: Option<OutputLimits> = {
  summary:
    "For a class of clients (`normal`, `replica` or `pubsub`): the unsent output at which one is closed, and a lower amount with the seconds that it may last. Monitors count as `pubsub`. Replicas go on from the disk rather than being closed.",
  initial: INITIAL_OUTPUT_LIMITS,
  isList: true,
  parse(text, previous) {
    const words = text.trim().toLowerCase().split(/ +/);
    if (words.length % 4 !== 0) throw new ConfigError("Wrong number of arguments in buffer limit configuration.");
    const limits = { ...previous };
    while (words.length > 0) {
      const [written, hard, soft, seconds] = words.splice(0, 4);
      const name = written === "replica" ? "slave" : written;
      if (!Object.hasOwn(limits, name))
        throw new ConfigError("Invalid client class specified in buffer limit configuration.");
      try {
        const limit = {
          hardBytes: parseBytes(hard, {}),
          softBytes: parseBytes(soft, {}),
          softSeconds: parseInteger(seconds, {}),
        };
        limits[name as keyof OutputLimits] = limit;
      } catch {
        throw new ConfigError("Error in hard, soft or soft_seconds setting in buffer limit configuration.");
      }
    }
    return limits;
  },
  format: (limits) =>
    Object.entries(limits)
      .map(([name, { hardBytes, softBytes, softSeconds }]) => `${name} ${hardBytes} ${softBytes} ${softSeconds}`)
      .join(" "),
};

const clientMemory: Option<{ amount: number; isPercent: boolean }> = {
  summary:
    "The memory that all clients together may hold, in bytes or as a percentage of `maxmemory`. Past it, the largest are closed. With 0, they may hold half of `maxmemory`, or 32 MB if that is more.",
  initial: { amount: 0, isPercent: false },
  parse(text) {
    if (!text.endsWith("%")) return { amount: parseBytes(text, {}), isPercent: false };
    const amount = parseInteger(text.slice(0, -1), {});
    if (amount > 100) throw new ConfigError("percentage argument must be less or equal to 100");
    return { amount, isPercent: true };
  },
  format: ({ amount, isPercent }) => `${amount}${isPercent ? "%" : ""}`,
};

/** What "A" stands for, and then the other letters, in the order that CONFIG GET prints them. */
const COMMON_EVENT_CLASSES = "g$lshzxetd";
const EVENT_LETTERS = `${COMMON_EVENT_CLASSES}nKEm`;

const keyspaceEvents: Option<string> = {
  summary:
    "Which events on keys are published, in Redis's letters: for example `KEA` for nearly all, or `Ex` for expiry.",
  initial: "",
  parse(text) {
    const letters = text.replaceAll("A", COMMON_EVENT_CLASSES);
    if ([...letters].some((letter) => !EVENT_LETTERS.includes(letter))) {
      throw new ConfigError("Invalid event class character. Use 'Ag$lshzxeKEtmdn'.");
    }
    return [...EVENT_LETTERS].filter((letter) => letters.includes(letter)).join("");
  },
  format: (letters) => letters.replace(COMMON_EVENT_CLASSES, "A"),
};

const percentiles: Option<readonly number[]> = {
  summary: "The percentiles that INFO latencystats shows.",
  initial: [50, 99, 99.9],
  isList: true,
  parse: (text) =>
    (text.match(/\S+/g) ?? []).map((word) => {
      if (Number(word) >= 0 && Number(word) <= 100) return Number(word);
      throw new ConfigError("latency-tracking-info-percentiles parameters should sit between [0.0,100.0]");
    }),
  format: (values) => values.join(" "),
};

/** Limits, and what the server reports about its own work. */
export const RUNTIME_OPTIONS = {
  maxmemory: bytesOption({
    summary:
      "The limit on data and client buffers. With 0, writes are refused at 90% of the cgroup's or machine's memory.",
    initial: 0,
  }),
  "maxmemory-policy": choiceOption({
    summary: "Which keys are evicted at `maxmemory`. With `noeviction`, writes are refused instead.",
    choices: EVICTION_POLICIES,
    initial: "noeviction",
  }),
  "maxmemory-samples": integerOption({
    summary: "How carefully a key is chosen for eviction: about three times this many are compared.",
    initial: 5,
    min: 1,
    max: 64,
  }),
  "maxmemory-clients": clientMemory,
  "lfu-log-factor": integerOption({ summary: "How slowly a key's use counter grows.", initial: 10, max: INT_MAX }),
  "lfu-decay-time": integerOption({
    summary: "The minutes of idleness that lower a use counter by one; 0 for never.",
    initial: 1,
    max: INT_MAX,
  }),
  maxclients: integerOption({
    summary: "How many clients may be connected.",
    initial: 10_000,
    min: 1,
    max: 2 ** 32 - 1,
  }),
  timeout: integerOption({
    summary: "The idle seconds after which a client is closed; 0 for never.",
    initial: 0,
    max: INT_MAX,
  }),
  "proto-max-bulk-len": bytesOption({
    summary: "The longest argument and the longest string.",
    initial: MAX_BULK_BYTES,
    min: MIB,
    max: MAX_BULK_BYTES,
  }),
  "client-query-buffer-limit": bytesOption({
    summary: "How much unexecuted input, queued commands included, a client may have. No more than 2 GB is ever held.",
    initial: 1024 * MIB,
    min: MIB,
  }),
  "client-output-buffer-limit": outputLimits,
  "busy-reply-threshold": integerOption({
    summary: "Milliseconds that a script may run before other clients are answered with BUSY; 0 for never.",
    initial: 5000,
    aliases: ["lua-time-limit"],
  }),
  "notify-keyspace-events": keyspaceEvents,
  "tracking-table-max-keys": integerOption({
    summary: "How many keys CLIENT TRACKING remembers; 0 for any number.",
    initial: 1_000_000,
  }),
  "slowlog-log-slower-than": integerOption({
    summary: "The microseconds from which a command enters the slow log; -1 for never.",
    initial: 10_000,
    min: -1,
    aliases: ["commandlog-execution-slower-than"],
  }),
  "slowlog-max-len": integerOption({
    summary: "How many commands the slow log keeps.",
    initial: 128,
    aliases: ["commandlog-slow-execution-max-len"],
  }),
  "latency-monitor-threshold": integerOption({
    summary: "The milliseconds from which LATENCY records a delay; 0 for never.",
    initial: 0,
  }),
  "latency-tracking": booleanOption({
    summary: "Whether a histogram of durations is kept for each command.",
    initial: true,
  }),
  "latency-tracking-info-percentiles": percentiles,
};
