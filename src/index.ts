export { type Argument, ReplyError, type ReplyValue } from "./server/local-connection.ts";
export type { ServerClock } from "./testing/clocks.ts";
export { type ClusterOptions, createCluster, type RedshankCluster } from "./testing/cluster.ts";
export { createServer, type RedshankServer, type Saved, type ServerOptions } from "./testing/embedded-server.ts";
export type { FailureOptions, Faults } from "./testing/faults.ts";
export { createSentinelGroup, type SentinelGroup, type SentinelGroupOptions } from "./testing/sentinel-group.ts";
