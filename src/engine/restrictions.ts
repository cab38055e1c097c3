import type { CommandError } from "../protocol/errors.ts";
import type { Arguments } from "./arguments.ts";
import type { Client } from "./client.ts";
import type { Command } from "./command.ts";

/** Where several apply, the client hears of the first, as in Redis. */
const ERROR_CODES = ["MISCONF", "NOREPLICAS", "READONLY", "MASTERDOWN", "LOADING"];

/** A state of the server in which some commands are refused. */
export interface Restriction {
  readonly error: CommandError;
  /** It refuses every write, so a script that declares that it writes does not start. */
  readonly refusesWrites: boolean;
  /** The other commands that it refuses. */
  alsoRefuses?(command: Command, args: Arguments, client?: Client): boolean;
}

function rankOf({ error }: Restriction): number {
  return ERROR_CODES.findIndex((code) => error.message.startsWith(code));
}

/** The restrictions in force. Clients, their transactions and their scripts obey them; a replayed log does not. */
export class Restrictions {
  isAny = false;
  private readonly byOwner = new Map<object, Restriction>();
  private ranked: Restriction[] = [];

  /** Imposes the owner's one restriction or, given none, lifts it. */
  set(owner: object, restriction: Restriction | undefined): void {
    if (restriction === undefined) this.byOwner.delete(owner);
    else this.byOwner.set(owner, restriction);
    this.ranked = [...this.byOwner.values()].sort((a, b) => rankOf(a) - rankOf(b));
    this.isAny = this.ranked.length > 0;
  }

  refusalOfWrites(): CommandError | undefined {
    return this.ranked.find((each) => each.refusesWrites)?.error;
  }

  refusalOf(command: Command, args: Arguments, client?: Client): CommandError | undefined {
    for (const each of this.ranked) {
      if ((each.refusesWrites && command.isWrite) || each.alsoRefuses?.(command, args, client)) return each.error;
    }
    return undefined;
  }

  /** Like `refusalOf`, but EXEC answers for all that is queued, so that no transaction runs in part. */
  refusalFor(client: Client, command: Command, args: Arguments): CommandError | undefined {
    for (const queued of command.name === "exec" ? (client.transaction?.queue ?? []) : []) {
      const refusal = this.refusalOf(queued.command, queued.args);
      if (refusal !== undefined) return refusal;
    }
    return this.refusalOf(command, args, client);
  }
}
