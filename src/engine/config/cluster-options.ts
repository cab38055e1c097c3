import { isIP } from "node:net";
import {
  booleanOption,
  bytesOption,
  ConfigError,
  choiceOption,
  INT_MAX,
  integerOption,
  type Option,
  PORT_MAX,
  textOption,
} from "./option.ts";

/** None of these can break out of a field of CLUSTER NODES, nodes.conf or a redirection. */
export const isAnnouncedHost = (text: string): boolean => /^[\w.:%-]{0,45}$/.test(text) || isIP(text) !== 0;
export const isAnnouncedHostname = (text: string): boolean => /^[a-z0-9.-]{0,255}$/i.test(text);
export const isHumanName = (text: string): boolean => /^[^\0- ,="'\\\x7f]{0,255}$/.test(text);

function nameOption(summary: string, isValid: (text: string) => boolean, complaint: string): Option<string> {
  const parse = (text: string): string => {
    if (!isValid(text)) throw new ConfigError(complaint);
    return text;
  };
  return { summary, initial: "", parse, format: String };
}

function announcedPort(what: string): Option<number> {
  return integerOption({ summary: `The ${what} to announce, or 0 for the real one.`, initial: 0, max: PORT_MAX });
}

export const CLUSTER_OPTIONS = {
  "cluster-enabled": booleanOption({
    summary: "Whether the server is a cluster node.",
    initial: false,
    scope: "start",
  }),
  "cluster-config-file": textOption({
    summary: "The file in which a node keeps the cluster's state.",
    initial: "nodes.conf",
    scope: "start",
  }),
  "cluster-port": integerOption({
    summary: "The port of the cluster bus, or 0 for the clients' port plus 10000.",
    initial: 0,
    max: PORT_MAX,
    scope: "start",
  }),
  "cluster-node-timeout": integerOption({
    summary: "Milliseconds without an answer after which a node counts as failing.",
    initial: 15000,
  }),
  "cluster-ping-interval": integerOption({
    summary:
      "For tests: the milliseconds after an answer at which a node is pinged again, or 0 for about half a timeout.",
    initial: 0,
    isHidden: true,
  }),
  "cluster-require-full-coverage": booleanOption({
    summary: "Whether the cluster stops when a slot has no working node.",
    initial: true,
  }),
  "cluster-allow-reads-when-down": booleanOption({
    summary: "Whether a stopped cluster serves reads.",
    initial: false,
  }),
  "cluster-allow-pubsubshard-when-down": booleanOption({
    summary: "Whether a stopped cluster serves shard channels.",
    initial: true,
  }),
  "cluster-allow-replica-migration": booleanOption({
    summary: "Whether a spare replica, or a node whose shard has given away its last slot, moves to another primary.",
    initial: true,
  }),
  "cluster-migration-barrier": integerOption({
    summary: "How many working replicas must stay when one moves.",
    initial: 1,
    max: INT_MAX,
  }),
  "cluster-replica-no-failover": booleanOption({
    summary: "Whether a replica takes over only when it is told to.",
    initial: false,
    aliases: ["cluster-slave-no-failover"],
  }),
  "cluster-replica-validity-factor": integerOption({
    summary: "How many node timeouts a replica may be behind and still take over, or 0 for any number.",
    initial: 10,
    max: INT_MAX,
    aliases: ["cluster-slave-validity-factor"],
  }),
  "cluster-link-sendbuf-limit": bytesOption({
    summary: "How much unsent data a link of the bus may hold before it is dropped, or 0 for no limit.",
    initial: 0,
  }),
  "cluster-blacklist-ttl": integerOption({
    summary: "Seconds for which gossip does not bring a forgotten node back.",
    initial: 60,
    max: INT_MAX,
  }),
  "cluster-preferred-endpoint-type": choiceOption({
    summary: "How redirections and CLUSTER SLOTS name a node.",
    choices: ["ip", "hostname", "unknown-endpoint"],
    initial: "ip",
  }),
  "cluster-announce-ip": nameOption(
    "The address to announce. By default, the one that other nodes reach this one at.",
    isAnnouncedHost,
    "argument must be an IP address, or a host name of at most 45 characters",
  ),
  "cluster-announce-hostname": nameOption(
    "The host name to announce.",
    isAnnouncedHostname,
    "Hostnames must be less than 256 characters. Hostnames may only contain alphanumeric characters, hyphens or dots",
  ),
  "cluster-announce-human-nodename": nameOption(
    "This node's name in the logs of others.",
    isHumanName,
    "Announced human node name contained invalid character",
  ),
  "cluster-announce-port": announcedPort("port"),
  "cluster-announce-tls-port": announcedPort("TLS port"),
  "cluster-announce-bus-port": announcedPort("bus port"),
};
