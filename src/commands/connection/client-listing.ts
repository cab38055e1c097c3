import { type Arguments, toInteger } from "../../engine/arguments.ts";
import type { Call } from "../../engine/call.ts";
import type { Client } from "../../engine/client.ts";
import { defineCommand } from "../../engine/command.ts";
import { CommandError, SYNTAX_ERROR } from "../../protocol/errors.ts";
import { ADMIN_TRAITS, CLIENT_TRAITS } from "./client.ts";

const TYPES = ["normal", "pubsub", "replica", "slave", "master"];
const INVALID_ID = new CommandError("ERR Invalid client ID");

function flagsOf(client: Client, isPaused: boolean): string {
  const { tracking } = client;
  const flags = {
    O: client.isMonitor,
    S: client.type === "slave",
    M: client.type === "master",
    P: client.subscriptions,
    x: client.transaction,
    b: client.waiter || isPaused,
    t: tracking,
    R: tracking?.isRedirectBroken,
    B: tracking?.options.mode === "bcast",
    d: client.isWatchBroken,
    c: client.io.state === "closing",
    r: client.readsFromReplica,
    U: client.connection.kind === "unix",
    e: client.isNoEvict,
    T: client.isNoTouch,
  };
  return (
    Object.entries(flags)
      .flatMap(([letter, isSet]) => (isSet ? [letter] : []))
      .join("") || "N"
  );
}

function describe({ engine }: Call, client: Client): string {
  const { connection, io, subscriptions, transaction } = client;
  const nowMs = engine.platform.clock.nowMs();
  const fields = {
    id: client.id,
    addr: connection.remoteAddress,
    laddr: connection.localAddress,
    fd: connection.descriptor,
    name: client.name,
    age: Math.floor((nowMs - client.createdMs) / 1000),
    idle: Math.floor((nowMs - client.lastActiveMs) / 1000),
    flags: flagsOf(client, engine.pause.postponed.has(client)),
    db: client.call.db.index,
    sub: subscriptions?.channels.size ?? 0,
    psub: subscriptions?.patterns.size ?? 0,
    ssub: subscriptions?.shardChannels.size ?? 0,
    multi: transaction?.queue.length ?? -1,
    watch: client.watchedKeys.length,
    qbuf: io.inputBytes,
    "qbuf-free": io.input.region.length - io.input.end,
    "argv-mem": client.waiter?.args.byteLength ?? 0,
    "multi-mem": transaction?.bytes ?? 0,
    // Redis's fixed reply buffer, which we do not have. Clients' parsers expect the fields.
    rbs: 0,
    rbp: 0,
    obl: 0,
    oll: io.output.chunkCount,
    omem: client.outputBytes + (client.peer?.owedBytes ?? 0),
    "tot-mem": client.bytes,
    events: io.unsentBytes > 0 ? "rw" : "r",
    cmd: client.lastCommand?.name ?? "NULL",
    user: client.type === "master" ? "(superuser)" : client.identity.userName,
    redir: client.tracking?.options.redirect ?? -1,
    resp: io.output.protocol,
    "lib-name": client.libraryName,
    "lib-ver": client.libraryVersion,
  };
  return `${Object.entries(fields)
    .map(([name, value]) => `${name}=${value}`)
    .join(" ")}\n`;
}

type Filter = (client: Client) => boolean;

function readTypeFilter(args: Arguments): Filter {
  const written = args.text();
  const type = written.toLowerCase();
  if (!TYPES.includes(type)) throw new CommandError(`ERR Unknown client type '${written}'`);
  return (client) => client.type === (type === "replica" ? "slave" : type);
}

const info = defineCommand({
  name: "CLIENT INFO",
  summary: "Describes this connection.",
  since: "6.2.0",
  arity: 2,
  ...CLIENT_TRAITS,
  tips: ["nondeterministic_output"],
  run(call) {
    call.reply.verbatim(describe(call, call.client));
  },
});

const list = defineCommand({
  name: "CLIENT LIST",
  summary: "Describes the connections, one a line.",
  syntax: "[TYPE (NORMAL | MASTER | REPLICA | PUBSUB) | ID client-id:int...]",
  since: "2.4.0",
  arity: -2,
  ...ADMIN_TRAITS,
  tips: ["nondeterministic_output"],
  run(call, args) {
    const { byId } = call.engine.clients;
    let clients = [...byId.values()];
    if (args.remaining === 2 && args.accept("TYPE")) {
      clients = clients.filter(readTypeFilter(args));
    } else if (args.remaining >= 2 && args.accept("ID")) {
      const ids = new Set(args.take().map((id) => toInteger(id, INVALID_ID)));
      clients = [...ids].flatMap((id) => byId.get(id) ?? []);
    }
    args.end();
    call.reply.verbatim(clients.map((client) => describe(call, client)).join(""));
  },
});

function readKillFilter({ engine }: Call, args: Arguments): Filter {
  if (args.accept("TYPE")) return readTypeFilter(args);
  if (args.accept("ID")) {
    const id = args.integerIn(1, Infinity, new CommandError("ERR client-id should be greater than 0"));
    return (client) => client.id === id;
  }
  if (args.accept("MAXAGE")) {
    const seconds = args.integer(new CommandError("ERR maxage is not an integer or out of range"));
    if (seconds <= 0) throw new CommandError("ERR maxage should be greater than 0");
    return (client) => engine.platform.clock.nowMs() - client.createdMs >= seconds * 1000;
  }
  const kind = args.oneOf(["ADDR", "LADDR", "USER"]);
  const operand = args.text();
  if (kind === "ADDR") return (client) => client.connection.remoteAddress === operand;
  if (kind === "LADDR") return (client) => client.connection.localAddress === operand;
  if (engine.access.users.get(operand) === undefined) throw new CommandError(`ERR No such user '${operand}'`);
  return (client) => client.identity.userName === operand;
}

/** Returns how many there were. The caller's own connection first gets its reply. */
function killMatching(call: Call, filters: Filter[]): number {
  const victims = [...call.engine.clients.byId.values()].filter((client) => filters.every((filter) => filter(client)));
  for (const victim of victims) {
    if (victim === call.client) victim.io.closeAfterReply();
    else victim.io.close();
  }
  return victims.length;
}

const kill = defineCommand({
  name: "CLIENT KILL",
  summary: "Closes the connections that match all the filters.",
  syntax:
    "(address | (ID client-id:int | TYPE (NORMAL | MASTER | REPLICA | PUBSUB) | USER username | ADDR address | LADDR address | SKIPME (YES | NO) | MAXAGE seconds:int)...)",
  since: "2.4.0",
  arity: -3,
  ...ADMIN_TRAITS,
  run(call, args) {
    if (args.remaining === 1) {
      const address = args.text();
      if (killMatching(call, [(client) => client.connection.remoteAddress === address]) === 0)
        throw new CommandError("ERR No such client");
      return call.reply.ok();
    }
    const filters: Filter[] = [];
    let skipsCaller = true;
    while (args.hasNext) {
      if (args.remaining < 2) throw SYNTAX_ERROR;
      if (args.accept("SKIPME")) skipsCaller = args.oneOf(["YES", "NO"]) === "YES";
      else filters.push(readKillFilter(call, args));
    }
    call.reply.integer(killMatching(call, [...filters, (client) => !skipsCaller || client !== call.client]));
  },
});

export const clientListingCommands = [info, list, kill];
