import type { Arguments } from "../engine/arguments.ts";
import type { CommandSpec } from "../engine/command.ts";
import type { Option } from "../engine/config/option.ts";
import type { ModuleCall } from "./call.ts";
import type { DataType, SavedData } from "./data-type.ts";
import type { ModuleHost } from "./host.ts";

/** One declaration gives a command its dispatch, ACLs, routing, COMMAND entry and place in MULTI and Lua. */
export interface ModuleCommand
  extends Pick<CommandSpec, "name" | "summary" | "syntax" | "arity" | "flags" | "keys" | "findKeys" | "deprecated"> {
  /** The version of the module that introduced it. */
  readonly since?: string;
  /** The heading that it is documented under. By default, the module's name. */
  readonly group?: string;
  /**
   * Writes exactly one reply, or defers it. To refuse, throw a `CommandError` before changing anything. Whatever else
   * is thrown becomes an error reply too. Absent for a command that only holds subcommands.
   */
  readonly run?: (call: ModuleCall, args: Arguments) => void;
}

/** Holds no state: one module serves any number of servers, and keeps what it needs in `host.state`. */
export interface Module {
  readonly name: string;
  /** As MODULE LIST shows it. */
  readonly version: number;
  readonly commands: readonly ModuleCommand[];
  readonly types?: readonly DataType<unknown>[];
  readonly savedData?: readonly SavedData<unknown>[];
  /** CONFIG and config files know each as `module.option`. */
  readonly options?: Readonly<Record<string, Option<unknown>>>;
  /** Called once for each server, with the words after the path in `loadmodule`. If it throws, the module is not loaded. */
  start?(host: ModuleHost, args: readonly string[]): void;
}

/** Two copies of the package have different classes, so a module works only with the copy that it imports. */
const COPY = Symbol.for("redshank.copy");

export function defineModule(module: Module): Module {
  return Object.assign(module, { [COPY]: defineModule });
}

export function isOfAnotherCopy(module: Module): boolean {
  return COPY in module && module[COPY] !== defineModule;
}

export function defineCommand(command: ModuleCommand): ModuleCommand {
  return command;
}
