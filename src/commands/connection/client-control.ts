import { readTimeoutMs } from "../../engine/blocking.ts";
import { defineCommand } from "../../engine/command.ts";
import { CommandError } from "../../protocol/errors.ts";
import { misusedSubcommand } from "../help.ts";
import { requireSocket } from "../sockets-only.ts";
import { ADMIN_TRAITS, CLIENT_TRAITS } from "./client.ts";

const reply = defineCommand({
  name: "CLIENT REPLY",
  summary: "Turns this connection's replies on or off, or skips the next one.",
  syntax: "(ON | OFF | SKIP)",
  since: "3.2.0",
  arity: 3,
  ...CLIENT_TRAITS,
  run(call, args) {
    const { client } = call;
    const mode = args.oneOf(["ON", "OFF", "SKIP"]);
    if (mode === "ON") {
      client.replyMode = "on";
      client.unmute();
      return call.reply.ok();
    }
    requireSocket(call, "CLIENT REPLY");
    // EXEC has promised a reply for each of its commands.
    if (!call.mayBlock) throw new CommandError("ERR Command not allowed inside a transaction");
    client.replyMode = mode === "OFF" || client.replyMode === "off" ? "off" : "skip";
  },
});

const noEvict = defineCommand({
  name: "CLIENT NO-EVICT",
  summary: "Exempts this connection from `maxmemory-clients`.",
  syntax: "(ON | OFF)",
  since: "7.0.0",
  arity: 3,
  ...ADMIN_TRAITS,
  run(call, args) {
    call.client.isNoEvict = args.oneOf(["ON", "OFF"]) === "ON";
    call.reply.ok();
  },
});

const noTouch = defineCommand({
  name: "CLIENT NO-TOUCH",
  summary: "Keeps this connection's commands, except TOUCH, from counting as uses of their keys.",
  syntax: "(ON | OFF)",
  since: "7.2.0",
  arity: 3,
  ...CLIENT_TRAITS,
  run(call, args) {
    call.client.isNoTouch = args.oneOf(["ON", "OFF"]) === "ON";
    call.reply.ok();
  },
});

const pause = defineCommand({
  name: "CLIENT PAUSE",
  summary: "Holds back all commands, or all writes, for some milliseconds.",
  syntax: "timeout:int [WRITE | ALL]",
  since: "3.0.0",
  arity: -3,
  ...ADMIN_TRAITS,
  run(call, args) {
    if (args.count > 4) throw misusedSubcommand(args);
    const mode = args.count === 3 || args.at(3).is("ALL") ? "all" : "write";
    if (mode === "write" && !args.at(3).is("WRITE"))
      throw new CommandError("ERR CLIENT PAUSE mode must be WRITE or ALL");
    call.engine.pause.begin(mode, readTimeoutMs(call, args, "milliseconds"));
    call.reply.ok();
  },
});

const unpause = defineCommand({
  name: "CLIENT UNPAUSE",
  summary: "Ends a pause early.",
  since: "6.2.0",
  arity: 2,
  ...ADMIN_TRAITS,
  run(call) {
    call.engine.pause.end();
    call.reply.ok();
  },
});

const unblock = defineCommand({
  name: "CLIENT UNBLOCK",
  summary: "Ends another connection's blocking command, as a timeout or with an error.",
  syntax: "client-id:int [TIMEOUT | ERROR]",
  since: "5.0.0",
  arity: -3,
  ...ADMIN_TRAITS,
  run(call, args) {
    if (args.count > 4) throw misusedSubcommand(args);
    const isError = args.count === 4 && !args.at(3).is("TIMEOUT");
    if (isError && !args.at(3).is("ERROR"))
      throw new CommandError("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR");
    const target = call.engine.clients.byId.get(args.integer());
    if (target?.waiter === undefined) return call.reply.integer(0);
    call.engine.blocking.timeOut(
      target,
      isError ? new CommandError("UNBLOCKED client unblocked via CLIENT UNBLOCK") : undefined,
    );
    call.reply.integer(1);
  },
});

const reset = defineCommand({
  name: "RESET",
  summary: "Returns this connection to the state of a new one.",
  since: "6.2.0",
  arity: 1,
  flags: ["noscript", "loading", "stale", "fast", "no_auth", "allow_busy"],
  acl: ["connection"],
  run(call) {
    const { client, engine } = call;
    if (client.peer !== undefined) throw new CommandError("ERR can only reset normal client connections");
    engine.clients.detach(client);
    engine.access.reset(client);
    client.setName("");
    if (client.replyMode === "off") client.unmute();
    client.replyMode = "on";
    client.isNoEvict = false;
    client.isNoTouch = false;
    client.readsFromReplica = false;
    call.db = engine.keyspace.databases[0];
    call.reply.protocol = 2;
    call.reply.status("RESET");
  },
});

export const clientControlCommands = [reply, noEvict, noTouch, pause, unpause, unblock, reset];
