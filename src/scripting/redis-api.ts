/** The table `redis`, as scripts and functions see it. */
import { hash } from "node:crypto";
import type { Engine } from "../engine/engine.ts";
import { REDIS_VERSION } from "../engine/version.ts";
import type { CommandWords } from "./command-words.ts";
import { errorTable } from "./error-tables.ts";
import type { LuaReply } from "./lua-reply.ts";
import type { Args } from "./runtime/arguments.ts";
import { LuaError } from "./runtime/errors.ts";
import type { Machine } from "./runtime/machine.ts";
import { toNumber, toText } from "./runtime/numbers.ts";
import { Table } from "./runtime/table.ts";
import { NO_VALUES, type Value } from "./runtime/values.ts";
import type { ScriptRun } from "./script-run.ts";

/** A command takes as long as this many turns of a loop, or longer. */
const FUEL_PER_COMMAND = 100;
const REPLICATION = { REPL_NONE: 0, REPL_AOF: 1, REPL_SLAVE: 2, REPL_REPLICA: 2, REPL_ALL: 3 };
const LOG_LEVELS = { LOG_DEBUG: 0, LOG_VERBOSE: 1, LOG_NOTICE: 2, LOG_WARNING: 3 };
const LOG_METHODS = ["debug", "verbose", "notice", "warning"] as const;
const MAX_LOG_WORD_CHARS = 16_384;
const NO_ARGUMENTS = "ERR Please specify at least one argument for this redis lib call";
const WRONG_WORD = "ERR Lua redis lib command arguments must be strings or integers";
const WRONG_ARGUMENTS = "ERR wrong number or type of arguments";

/** What the API works with. */
export interface ApiHost {
  readonly engine: Engine;
  readonly machine: Machine;
  readonly reply: LuaReply;
  readonly commandWords: CommandWords;
  /** Undefined only while a library loads, when these functions are out of its reach. */
  readonly run: ScriptRun | undefined;
}

export function sha1Hex(text: string): string {
  return hash("sha1", Buffer.from(text, "latin1"));
}

/** The Lua error with which the API fails. */
export function apiError(machine: Machine, message: string): LuaError {
  return new LuaError(errorTable(message), machine.site);
}

/** The part that a library can also use while it loads. */
export function basicApi({ engine, machine }: ApiHost): Record<string, Value> {
  return {
    ...LOG_LEVELS,
    REDIS_VERSION,
    REDIS_VERSION_NUM: REDIS_VERSION.split(".").reduce((number, part) => number * 256 + Number(part), 0),
    log(...args) {
      if (args.length < 2) throw apiError(machine, "ERR redis.log() requires two arguments or more.");
      const level = toNumber(args[0]);
      if (level === undefined) throw apiError(machine, "ERR First argument must be a number (log level).");
      if (!(level > -1 && level < LOG_LEVELS.LOG_WARNING + 1)) throw apiError(machine, "ERR Invalid log level.");
      engine.log[LOG_METHODS[Math.trunc(level)]](logMessage(args.slice(1)));
      return NO_VALUES;
    },
  };
}

function logMessage(values: Args): string {
  const words = values.map((value) => toText(value)?.slice(0, MAX_LOG_WORD_CHARS)).filter((word) => word !== undefined);
  return words.join(" ");
}

export function fullApi(host: ApiHost): Record<string, Value> {
  const { engine, machine, reply, commandWords } = host;
  const currentRun = () => host.run as ScriptRun;

  const noWords = (args: Args) => errorTable(args.length === 0 ? NO_ARGUMENTS : WRONG_WORD);

  /** Leaves `reply.isError` set if the result is an error. */
  function execute(args: Args): Value {
    const words = commandWords.encode(args);
    reply.isError = words === undefined;
    if (words === undefined) return noWords(args);
    machine.fuel -= FUEL_PER_COMMAND;
    currentRun().execute(commandWords.command, words);
    return reply.take();
  }

  function onlyInteger(args: Args, name: string): number {
    if (args.length !== 1) throw apiError(machine, `ERR redis.${name}() requires one argument.`);
    return Math.trunc(toNumber(args[0]) ?? 0);
  }

  return {
    call(...args) {
      const result = execute(args);
      if (reply.isError) throw new LuaError(result, machine.site);
      return result;
    },
    pcall: (...args) => execute(args),
    ...basicApi(host),
    ...REPLICATION,
    error_reply: (...args) => errorTable(onlyString(args)?.replace(/^-/, "") ?? WRONG_ARGUMENTS),
    status_reply: (...args) =>
      onlyString(args) === undefined ? errorTable(WRONG_ARGUMENTS) : new Table([], ["ok", args[0]]),
    sha1hex(...args) {
      if (args.length !== 1) throw apiError(machine, "ERR wrong number of arguments");
      return sha1Hex(toText(args[0]) ?? "");
    },
    setresp(...args) {
      const protocol = onlyInteger(args, "setresp");
      if (protocol !== 2 && protocol !== 3) throw apiError(machine, "ERR RESP version must be 2 or 3.");
      reply.protocol = protocol;
      return NO_VALUES;
    },
    set_repl(...args) {
      const targets = onlyInteger(args, "set_repl");
      if (!Object.values(REPLICATION).includes(targets)) {
        throw apiError(machine, "ERR Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.");
      }
      if (engine.effects.isOn && targets !== REPLICATION.REPL_ALL && targets !== REPLICATION.REPL_NONE) {
        throw apiError(machine, "ERR The append-only file and replicas share one log. Use REPL_ALL or REPL_NONE.");
      }
      currentRun().call.isUnlogged = targets === REPLICATION.REPL_NONE;
      return NO_VALUES;
    },
    acl_check_cmd(...args) {
      const words = commandWords.encode(args);
      if (words === undefined) throw new LuaError(noWords(args), machine.site);
      const { command } = commandWords;
      if (command === undefined) throw apiError(machine, "ERR Invalid command passed to redis.acl_check_cmd()");
      if (!command.accepts(words.count)) throw apiError(machine, "ERR Wrong number of args for redis.acl_check_cmd()");
      const { isRestricted, user } = currentRun().caller.client.identity;
      return !isRestricted || (user !== undefined && user.denialOf(command, words) === undefined);
    },
  };
}

function onlyString(args: Args): string | undefined {
  return args.length === 1 && typeof args[0] === "string" ? args[0] : undefined;
}

/** What only EVAL has. The first two belong to the debugger, and this is what Redis does when that is off. */
export const EVAL_API: Record<string, Value> = {
  breakpoint: () => false,
  debug: () => NO_VALUES,
  replicate_commands: () => true,
};
