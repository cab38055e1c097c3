import { CommandError, OUT_OF_MEMORY, wrongArity } from "../protocol/errors.ts";
import type { AccessContext } from "./acl/access-control.ts";
import type { Arguments } from "./arguments.ts";
import type { Client } from "./client.ts";
import type { Command } from "./command.ts";
import type { Engine } from "./engine.ts";
import { waitsForLoan } from "./lent-keys.ts";

/** Not an error: the client is on hold, and its command is to be offered again later. */
export const POSTPONED = new CommandError("postponed");

const ALLOWED_WHILE_SUBSCRIBED = ["ping", "quit", "reset"];

/** Decides whether a client's command may run now. The checks come in Redis's order. */
export class Admission {
  private readonly engine: Engine;

  constructor(engine: Engine) {
    this.engine = engine;
  }

  refusalOf(client: Client, command: Command | undefined, args: Arguments): CommandError | undefined {
    if (command === undefined) return this.refusalOfUnknown(client, args);
    if (!command.accepts(args.count)) return wrongArity(command.name);
    const { engine } = this;
    const isQueued = client.transaction !== undefined;
    const denial = this.accessRefusalOf(client, command, args, isQueued ? "multi" : "toplevel");
    if (denial !== undefined) return denial;
    const redirection = engine.routing?.refusalOf(client, command, args);
    if (redirection !== undefined) return redirection;
    if (isQueued || client.subscriptions !== undefined || client.isMonitor || client.peer !== undefined) {
      const refusal = this.refusalInMode(client, command);
      if (refusal !== undefined) return refusal;
    }
    if (engine.restrictions.isAny) {
      const refusal = engine.restrictions.refusalFor(client, command, args);
      if (refusal !== undefined) return refusal;
    }
    const { task } = engine.suspension;
    if (task !== undefined && !command.has("allow_busy")) {
      return task.busyError === POSTPONED ? this.postpone(client) : task.busyError;
    }
    if (engine.pause.mode !== undefined && engine.pause.postpones(client, command, args)) return POSTPONED;
    const { snapshot, loans } = engine.keyspace;
    if ((snapshot !== undefined || loans.size > 0) && waitsForLoan(client, command, args)) return this.postpone(client);
    const needsMemory = isQueued ? transactionNeedsMemory(client, command) : command.needsMemory;
    return needsMemory && !engine.memory.makeRoom(args) ? OUT_OF_MEMORY : undefined;
  }

  accessRefusalOf(client: Client, command: Command, args: Arguments, context: AccessContext): CommandError | undefined {
    if (!client.identity.isRestricted && !command.isProtected) return undefined;
    return this.engine.access.refusalOf(client, command, args, context);
  }

  private postpone(client: Client): CommandError {
    this.engine.pause.postpone(client);
    return POSTPONED;
  }

  private refusalOfUnknown(client: Client, args: Arguments): CommandError {
    // A web page can make a browser send a request here, with commands in its body.
    if (args.at(0).is("POST") || args.at(0).is("HOST:")) {
      this.engine.log.warning(
        `Closing client ${client.connection.remoteAddress}: it speaks HTTP, which may be an attack`,
      );
      client.io.close();
    }
    return this.engine.commands.unknown(args);
  }

  private refusalInMode(client: Client, command: Command): CommandError | undefined {
    if (client.transaction !== undefined && command.has("no_multi")) {
      return new CommandError("ERR Command not allowed inside a transaction");
    }
    const isSubscribed = client.subscriptions !== undefined && client.call.reply.protocol === 2;
    if (isSubscribed && !command.isSubscription && !ALLOWED_WHILE_SUBSCRIBED.includes(command.name)) {
      return new CommandError(
        `ERR Can't execute '${command.name}': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context`,
      );
    }
    if ((client.isMonitor || client.peer !== undefined) && (command.mayWrite || command.has("readonly"))) {
      return new CommandError("ERR Replica can't interact with the keyspace");
    }
    return undefined;
  }
}

/** Queueing takes memory itself, whatever the command. */
function transactionNeedsMemory(client: Client, command: Command): boolean {
  if (command.name === "exec") return client.transaction?.needsMemory ?? false;
  return !(command.isNeverQueued && ["discard", "quit", "reset"].includes(command.name));
}
