import type { CommandFamily, CommandSpec } from "../engine/command.ts";
import type { Module, ModuleCommand } from "../module-api/module.ts";
import type { Modules } from "./modules.ts";
import type { Handling } from "./runner.ts";

function specOf(module: Module, { run, group: _, ...declared }: ModuleCommand): CommandSpec {
  const { flags = [], since = "1.0.0" } = declared;
  const name = declared.name.toUpperCase();
  const spec: CommandSpec = { ...declared, name, since, flags: [...flags, "module"], module: module.name };
  if (run === undefined) return spec;
  const isWrite = flags.includes("write");
  const handling: Handling = { module, name: name.toLowerCase().replace(" ", "|"), isWrite, run };
  return { ...spec, run: (call, args) => (call.engine.modules as Modules).runner.execute(handling, call, args) };
}

/** A module's commands, as the engine takes them. */
export function familiesOf(module: Module): CommandFamily[] {
  const groupOf = ({ group }: ModuleCommand): string => group ?? module.name;
  return [...new Set(module.commands.map(groupOf))].map((group) => ({
    group,
    commands: module.commands.filter((each) => groupOf(each) === group).map((each) => specOf(module, each)),
  }));
}
