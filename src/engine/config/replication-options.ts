import type { Address } from "../../platform/network.ts";
import {
  booleanOption,
  bytesOption,
  ConfigError,
  choiceOption,
  INT_MAX,
  integerOption,
  type Option,
  PORT_MAX,
  secretOption,
  textOption,
} from "./option.ts";

const MIB = 2 ** 20;

/** Whether INFO can show this as a host, in a line that Sentinels and clients split at commas and equal signs. */
export function isHostName(text: string): boolean {
  return /^[!-~]{1,255}$/.test(text) && !/[,=]/.test(text);
}

const replicaof: Option<Address | undefined> = {
  summary: "The host and port of the primary to follow, or `no one`. REPLICAOF changes it.",
  initial: undefined,
  aliases: ["slaveof"],
  scope: "start",
  isList: true,
  blank: ["no", "one"],
  parse(text) {
    if (/^(no one)?$/i.test(text)) return undefined;
    const [host, port, ...rest] = text.split(" ");
    if (port === undefined || rest.length > 0) throw new ConfigError("expected a host and a port, or: no one");
    if (!isHostName(host)) throw new ConfigError("Invalid master host");
    if (!/^\d{1,5}$/.test(port) || Number(port) > PORT_MAX) throw new ConfigError("Invalid master port");
    return { host, port: Number(port) };
  },
  format: (address) => (address === undefined ? "" : `${address.host} ${address.port}`),
};

function hostOption(summary: string, aliases?: readonly string[]): Option<string> {
  const parse = (text: string): string => {
    if (text !== "" && !isHostName(text)) throw new ConfigError("argument must be an address or a host name");
    return text;
  };
  return { ...textOption({ summary, initial: "", aliases }), parse };
}

const AS_REPLICA = {
  replicaof,
  masteruser: secretOption("The user as which a replica logs in. Empty for the default one.", ["primaryuser"]),
  masterauth: secretOption("The password with which a replica logs in.", ["primaryauth"]),
  "tls-replication": booleanOption({ summary: "Whether a replica connects to its primary with TLS.", initial: false }),
  "bind-source-addr": hostOption("The local address from which a replica or a Sentinel connects."),
  "replica-read-only": booleanOption({
    summary: "Whether a replica refuses its clients' writes.",
    initial: true,
    aliases: ["slave-read-only"],
  }),
  "replica-serve-stale-data": booleanOption({
    summary: "Whether a replica answers from its data while its link is down or it is in a full sync.",
    initial: true,
    aliases: ["slave-serve-stale-data"],
  }),
  "replica-priority": integerOption({
    summary: "A replica's rank for promotion by Sentinel, lowest first. 0 for never.",
    initial: 100,
    max: INT_MAX,
    aliases: ["slave-priority"],
  }),
  "replica-announced": booleanOption({ summary: "Whether Sentinel tells clients of this replica.", initial: true }),
  "replica-announce-ip": hostOption("The address that a replica gives its primary.", ["slave-announce-ip"]),
  "replica-announce-port": integerOption({
    summary: "The port that a replica gives its primary. With 0, the one that it listens on.",
    initial: 0,
    max: PORT_MAX,
    aliases: ["slave-announce-port"],
  }),
  "replica-ignore-maxmemory": booleanOption({
    summary: "Whether a replica leaves eviction to its primary, and may pass its own `maxmemory`.",
    initial: true,
    aliases: ["slave-ignore-maxmemory"],
  }),
  "replica-ignore-disk-write-errors": booleanOption({
    summary: "Whether a replica goes on applying its primary's writes while its append-only log has failed.",
    initial: false,
  }),
  "propagation-error-behavior": choiceOption({
    summary: "What a replica does when a command of its primary fails: a full sync with `ignore`, or else it stops.",
    choices: ["ignore", "panic", "panic-on-replicas"],
    initial: "ignore",
  }),
};

const AS_PRIMARY = {
  "min-replicas-to-write": integerOption({
    summary: "How many replicas must be in touch for a primary to accept writes.",
    initial: 0,
    max: INT_MAX,
    aliases: ["min-slaves-to-write"],
  }),
  "min-replicas-max-lag": integerOption({
    summary: "The seconds since its last acknowledgement up to which a replica is in touch. 0 turns the check off.",
    initial: 10,
    max: INT_MAX,
    aliases: ["min-slaves-max-lag"],
  }),
  "repl-backlog-size": bytesOption({
    summary: "How much of the stream is kept for replicas that reconnect. Memory is taken only as it fills.",
    initial: 10 * MIB,
    min: 1,
  }),
  "repl-backlog-ttl": integerOption({
    summary: "The seconds without replicas after which a primary frees the backlog. 0 for never.",
    initial: 3600,
  }),
  "repl-spool-max-size": bytesOption({
    summary: "How much of the stream may wait on disk for replicas that are behind. 0 keeps it all in memory.",
    initial: 8192 * MIB,
  }),
  "repl-ping-replica-period": integerOption({
    summary: "The seconds between pings to replicas.",
    initial: 10,
    min: 1,
    max: INT_MAX,
    aliases: ["repl-ping-slave-period"],
  }),
  "repl-disable-tcp-nodelay": booleanOption({
    summary: "Whether TCP may delay the stream to replicas, to send fewer packets.",
    initial: false,
  }),
  "repl-diskless-sync": booleanOption({
    summary: "Whether a snapshot is sent to a replica while it is made, rather than once it is whole.",
    initial: true,
  }),
  "repl-diskless-sync-delay": integerOption({
    summary: "The seconds that such a snapshot waits for more replicas to share it.",
    initial: 0,
    max: INT_MAX,
  }),
  "repl-diskless-sync-max-replicas": integerOption({
    summary: "How many replicas end that wait. With 0, no number does.",
    initial: 0,
    max: INT_MAX,
  }),
  "shutdown-timeout": integerOption({
    summary: "The seconds that a shutdown waits for replicas to catch up.",
    initial: 10,
    max: INT_MAX,
  }),
};

export const REPLICATION_OPTIONS = {
  ...AS_REPLICA,
  ...AS_PRIMARY,
  "in-sync-failover": choiceOption({
    summary:
      "Whether a primary under Sentinel or in a cluster holds replies until its in-sync replicas have the writes. `required` never falls back to Redis's behaviour.",
    choices: ["yes", "no", "required"],
    initial: "yes",
  }),
  "in-sync-timeout": integerOption({
    summary: "The milliseconds for which a replica may hold up writes before it is dropped from the in-sync set.",
    initial: 1000,
    min: 1,
    max: INT_MAX,
  }),
  "repl-timeout": integerOption({
    summary: "The seconds of silence after which either side drops a replication link.",
    initial: 60,
    min: 1,
    max: INT_MAX,
  }),
};
