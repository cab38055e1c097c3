import { replyTree } from "../../commands/replies.ts";
import type { Arguments } from "../../engine/arguments.ts";
import { defineCommand } from "../../engine/command.ts";
import { PORT_MAX } from "../../engine/config/option.ts";
import { isHostName } from "../../engine/config/replication-options.ts";
import type { Address } from "../../platform/network.ts";
import { CommandError, SYNTAX_ERROR, wrongArity } from "../../protocol/errors.ts";
import { type FailoverRequest, isAt } from "../failover.ts";
import { replicationOf, replyWhenClaimed } from "./access.ts";

const replicaof = defineCommand({
  name: "REPLICAOF",
  summary: "Makes the server a replica of another or, with NO ONE, a primary.",
  syntax: "((host port:int) | (NO ONE)) [FORCE]",
  since: "5.0.0",
  arity: -3,
  flags: ["admin", "noscript", "stale", "no_async_loading"],
  run(call, args) {
    const { engine, client, reply } = call;
    if (engine.cluster !== undefined) throw new CommandError("ERR REPLICAOF not allowed in cluster mode.");
    const replication = replicationOf(call);
    const { primary, inSync } = replication;
    const isForced = args.count === 4 && args.at(3).is("FORCE");
    if (args.count > 3 && !isForced)
      throw wrongArity(call.client.lastCommand?.name === "slaveof" ? "slaveof" : "replicaof");
    const requester = `at the request of ${client.connection.remoteAddress}`;
    if (replication.failover.state !== "no-failover")
      throw new CommandError("ERR REPLICAOF not allowed while failing over.");
    if (args.at(1).is("NO") && args.at(2).is("ONE")) {
      if (inSync.isManaged && (isForced || inSync.term === undefined)) return replyWhenClaimed(call, isForced);
      replication.promote();
      if (primary !== undefined) engine.log.notice(`MASTER MODE enabled, ${requester}`);
      return reply.ok();
    }
    if (client.peer !== undefined) throw new CommandError("ERR Command is not valid when client is a replica.");
    const host = args.text();
    const port = args.integerIn(0, PORT_MAX, new CommandError("ERR Invalid master port"));
    if (!isHostName(host)) throw new CommandError("ERR Invalid master host");
    if (isForced) inSync.leave();
    else if (primary?.host.toLowerCase() === host.toLowerCase() && primary.port === port)
      return reply.status("OK Already connected to specified master");
    engine.log.notice(`REPLICAOF ${host}:${port} enabled, ${requester}`);
    replication.follow({ host, port });
    reply.ok();
  },
});

const slaveof = defineCommand({
  ...replicaof,
  name: "SLAVEOF",
  since: "1.0.0",
  deprecated: { since: "5.0.0", use: "REPLICAOF" },
});

const role = defineCommand({
  name: "ROLE",
  summary: "Replies with the server's role, its offset, and its replicas or its primary.",
  since: "2.8.12",
  arity: 1,
  flags: ["noscript", "loading", "stale", "fast"],
  acl: ["admin", "dangerous"],
  run(call) {
    const { primary, link, isLinkUp, history, replicas } = replicationOf(call);
    if (primary !== undefined) {
      const state = link?.state ?? "connect";
      return replyTree(call.reply, ["slave", primary.host, primary.port, state, isLinkUp ? history.offset : -1]);
    }
    const online = replicas.all
      .filter(({ state }) => state === "online")
      .map(({ host, offer, acknowledgedOffset }) => [host, `${offer.port}`, `${Math.max(acknowledgedOffset, 0)}`]);
    replyTree(call.reply, ["master", replicas.recorder.offset, online]);
  },
});

function readRequest(args: Arguments): FailoverRequest {
  let target: Address | undefined;
  let timeoutMs: number | undefined;
  let isForced = false;
  while (args.hasNext) {
    if (timeoutMs === undefined && args.accept("TIMEOUT")) {
      timeoutMs = args.integer();
      if (timeoutMs <= 0) throw new CommandError("ERR FAILOVER timeout must be greater than 0");
    } else if (target === undefined && args.accept("TO")) {
      target = { host: args.text(), port: args.integer() };
    } else if (!isForced && args.accept("FORCE")) {
      isForced = true;
    } else {
      throw SYNTAX_ERROR;
    }
  }
  return { target, timeoutMs, isForced };
}

const failover = defineCommand({
  name: "FAILOVER",
  summary: "Changes places with a replica, and holds back writes meanwhile so that none is lost.",
  syntax: "[TO (host port:int [FORCE])] [ABORT] [TIMEOUT milliseconds:int]",
  since: "6.2.0",
  arity: -1,
  flags: ["admin", "noscript", "stale"],
  run(call, args) {
    if (call.engine.cluster !== undefined) throw new CommandError("ERR FAILOVER not allowed in cluster mode.");
    const { failover, replicas, primary } = replicationOf(call);
    const isUnderWay = failover.state !== "no-failover";
    if (args.count === 2 && args.accept("ABORT")) {
      if (!isUnderWay) throw new CommandError("ERR No failover in progress.");
      failover.abort("a client has asked for that");
      return call.reply.ok();
    }
    const request = readRequest(args);
    const { target, timeoutMs, isForced } = request;
    if (isUnderWay) throw new CommandError("ERR FAILOVER already in progress.");
    if (primary !== undefined) throw new CommandError("ERR FAILOVER is not valid when server is a replica.");
    if (replicas.byClient.size === 0) throw new CommandError("ERR FAILOVER requires connected replicas.");
    if (isForced && (timeoutMs === undefined || target === undefined))
      throw new CommandError("ERR FAILOVER with force option requires both a timeout and target HOST and IP.");
    const named = replicas.all.filter((replica) => target !== undefined && isAt(replica, target));
    if (target !== undefined && named.length === 0)
      throw new CommandError("ERR FAILOVER target HOST and PORT is not a replica.");
    if (target !== undefined && !named.some(({ state }) => state === "online"))
      throw new CommandError("ERR FAILOVER target replica is not online.");
    failover.begin(request);
    call.reply.ok();
  },
});

export const roleCommands = [replicaof, slaveof, role, failover];
