/** The commands by which a replica and its primary talk. */
import { requireSocket } from "../../commands/sockets-only.ts";
import type { Arguments } from "../../engine/arguments.ts";
import type { Call } from "../../engine/call.ts";
import { type CommandSpec, defineCommand } from "../../engine/command.ts";
import { PORT_MAX } from "../../engine/config/option.ts";
import { isHostName } from "../../engine/config/replication-options.ts";
import { parseInt64 } from "../../memory/int64.ts";
import type { Slice } from "../../memory/slice.ts";
import { CommandError, SYNTAX_ERROR } from "../../protocol/errors.ts";
import { splitWords } from "../../protocol/words.ts";
import { isId } from "../in-sync/records.ts";
import { nameOfReplica, type Offer } from "../primary/replica.ts";
import type { Position } from "../primary/replicas.ts";
import type { Replication } from "../replication.ts";
import { replicationOf, replyWhenClaimed } from "./access.ts";

const flags: CommandSpec["flags"] = ["admin", "noscript", "no_async_loading", "no_multi"];

function checkHandover(replication: Replication, id: string): void {
  if (replication.primary === undefined) throw new CommandError("ERR PSYNC FAILOVER can't be sent to a master.");
  if (id !== replication.history.id) throw new CommandError("ERR PSYNC FAILOVER replid must match my replid.");
  if (replication.history.deviation === "broken")
    throw new CommandError("ERR PSYNC FAILOVER can't be sent to a replica that has failed to apply a command.");
}

function takeOver(call: Call, id: string): void {
  const replication = replicationOf(call);
  checkHandover(replication, id);
  if (replication.inSync.isManaged) throw new CommandError("ERR PSYNC FAILOVER can't be sent to a managed replica.");
  replication.promote();
  call.engine.log.notice(`MASTER MODE enabled, by a failover from ${call.client.connection.remoteAddress}`);
}

/** FAILOVER in a managed group. */
function claimHandover(call: Call, id: string): void {
  const replication = replicationOf(call);
  if (!call.mayBlock) throw new CommandError("ERR Command not allowed inside a transaction");
  checkHandover(replication, id.toLowerCase());
  replyWhenClaimed(call, false);
}

function attach(call: Call, position: Position | undefined): void {
  const { client } = call;
  const { failover, primary, isLinkUp, replicas, inSync } = replicationOf(call);
  if (failover.state !== "no-failover") throw new CommandError("NOMASTERLINK Can't SYNC while failing over");
  if (primary !== undefined && !isLinkUp)
    throw new CommandError("NOMASTERLINK Can't SYNC while not connected with my master");
  if (client.io.output.length > 0) throw new CommandError("ERR SYNC and PSYNC are invalid with pending output");
  inSync.handshake.check(replicas.offerOf(client));
  inSync.handshake.welcome(replicas.attach(client, position));
}

const sync = defineCommand({
  name: "SYNC",
  summary: "Sends this connection a snapshot, and then every write.",
  since: "1.0.0",
  arity: 1,
  flags,
  run(call) {
    requireSocket(call, "SYNC");
    if (call.client.peer === undefined) attach(call, undefined);
  },
});

const psync = defineCommand({
  name: "PSYNC",
  summary: "Sends this connection every write from an offset on or, if that is too long ago, a snapshot first.",
  syntax: "replicationid offset:int",
  since: "2.8.0",
  arity: -3,
  flags,
  run(call, args) {
    requireSocket(call, "PSYNC");
    if (call.client.peer !== undefined) return;
    const id = args.text().toLowerCase();
    const offset = args.integer() - 1;
    if (args.accept("FAILOVER")) takeOver(call, id);
    attach(call, { id, offset });
  },
});

function readContents(filters: Slice): Offer["contents"] {
  const words = splitWords(filters);
  if (words === undefined) throw new CommandError("ERR Missing rdb-filter-only values");
  const unknown = words.find((word) => !word.is("FUNCTIONS"));
  if (unknown !== undefined) throw new CommandError(`ERR Unsupported rdb-filter-only option: ${unknown}`);
  return words.length > 0 ? "functions" : "nothing";
}

/** Returns the reply, if the option has one of its own. */
function readOption(call: Call, args: Arguments): string | undefined {
  const { replicas, inSync } = replicationOf(call);
  const offer = replicas.offerOf(call.client);
  if (args.accept("LISTENING-PORT")) {
    offer.port = args.integerIn(0, PORT_MAX);
  } else if (args.accept("IP-ADDRESS")) {
    const host = args.text();
    if (!isHostName(host)) throw new CommandError("ERR REPLCONF ip-address is no address or host name");
    offer.host = host;
  } else if (args.accept("CAPA")) {
    const capability = args.next();
    offer.takesEndMark ||= capability.is("EOF");
    offer.takesNewId ||= capability.is("PSYNC2");
    if (capability.is("IN-SYNC")) return inSync.handshake.show(offer);
  } else if (args.accept("IN-SYNC")) {
    const id = args.text();
    if (!isId(id)) throw new CommandError("ERR REPLCONF in-sync is no node ID");
    inSync.handshake.identify(offer, id, nameOfReplica(call.client, offer));
  } else if (args.accept("RDB-ONLY")) {
    offer.wantsStream = args.integerIn(0, 1) === 0;
  } else if (args.accept("RDB-FILTER-ONLY")) {
    offer.contents = readContents(args.next());
  } else {
    throw new CommandError(`ERR Unrecognized REPLCONF option: ${args.text()}`);
  }
  return undefined;
}

/** ACK and GETACK get no reply, which only a connection that expects none can do without. */
function runSilent(call: Call, args: Arguments, option: "ACK" | "GETACK"): void {
  const { client, engine } = call;
  const readOffset = (): number => Number(parseInt64(args.next()) ?? -1);
  if (engine.keyspace.isReplaying) {
    if (args.remaining === 3 && args.at(3).is("IN-SYNC")) return engine.cluster?.shardLog.replay(args.at(4).toString());
    if (client.type === "master") replicationOf(call).link?.follower?.acknowledger.request();
    return;
  }
  requireSocket(call, `REPLCONF ${option}`);
  if (!call.mayBlock) throw new CommandError("ERR Command not allowed inside a transaction");
  if (option === "ACK")
    replicationOf(call).replicas.acknowledge(client, readOffset(), args.accept("FACK") ? readOffset() : -1);
}

const replconf = defineCommand({
  name: "REPLCONF",
  summary: "Lets a replica describe itself to its primary, and acknowledge what it has applied.",
  since: "3.0.0",
  arity: -1,
  flags: ["admin", "noscript", "loading", "stale", "allow_busy"],
  run(call, args) {
    if (args.remaining % 2 !== 0) throw SYNTAX_ERROR;
    let status = "OK";
    while (args.hasNext) {
      const silent = args.acceptOneOf(["ACK", "GETACK"]);
      if (silent !== undefined) return runSilent(call, args, silent);
      if (call.engine.keyspace.isReplaying) throw SYNTAX_ERROR;
      if (args.accept("TAKE-OVER")) return claimHandover(call, args.text());
      status = readOption(call, args) ?? status;
    }
    call.reply.status(status);
  },
});

export const syncCommands = [sync, psync, replconf];
