import { helpCommand } from "../commands/help.ts";
import { replyTree } from "../commands/replies.ts";
import type { Call } from "../engine/call.ts";
import { type CommandFamily, type CommandSpec, defineCommand } from "../engine/command.ts";
import type { Directive } from "../engine/config/directives.ts";
import { ConfigError } from "../engine/config/option.ts";
import { describeModules } from "../engine/modules.ts";
import { encodeUtf8 } from "../memory/bytes.ts";
import { CommandError, SYNTAX_ERROR } from "../protocol/errors.ts";
import type { Modules } from "./modules.ts";

const flags: CommandSpec["flags"] = ["admin", "noscript", "no_async_loading", "protected"];

function load({ engine, reply }: Call, path: string, args: readonly string[], settings: readonly Directive[]): void {
  try {
    (engine.modules as Modules).loadFile(path, args, settings);
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    throw new CommandError(`ERR Error loading the extension: ${encodeUtf8(error.message)}`);
  }
  reply.ok();
}

const loadCommand = defineCommand({
  name: "MODULE LOAD",
  summary: "Loads a module from a JavaScript file.",
  syntax: "path [arg...]",
  since: "4.0.0",
  arity: -3,
  flags,
  run: (call, args) => load(call, args.text(), args.take().map(String), []),
});

const loadex = defineCommand({
  name: "MODULE LOADEX",
  summary: "Loads a module from a JavaScript file, with values for its options.",
  syntax: "path [(CONFIG name value)...] [ARGS arg...]",
  since: "7.0.0",
  arity: -3,
  flags,
  run(call, args) {
    const path = args.text();
    const settings: Directive[] = [];
    while (args.accept("CONFIG")) settings.push({ words: [args.text(), args.text()], origin: "CONFIG" });
    if (args.hasNext && !args.accept("ARGS")) throw SYNTAX_ERROR;
    load(call, path, args.take().map(String), settings);
  },
});

const unload = defineCommand({
  name: "MODULE UNLOAD",
  summary: "Unloads a module that is not built in and stores no data.",
  syntax: "name",
  since: "4.0.0",
  arity: 3,
  flags,
  run({ engine, reply }, args) {
    const modules = engine.modules as Modules;
    const name = args.text();
    const refusal = (reason: string): CommandError => new CommandError(`ERR Error unloading module: ${reason}`);
    const host = [...modules.hosts.values()].find(({ module }) => module.name === name);
    if (host === undefined) throw refusal("no such module with that name");
    if (host.origin.isBuiltIn) throw refusal("the module is built in");
    if (host.module.types?.length || host.module.savedData?.length)
      throw refusal("the module exports one or more module-side data types, can't unload");
    modules.remove(host.module);
    reply.ok();
  },
});

const list = defineCommand({
  name: "MODULE LIST",
  summary: "Lists the modules, the built-in ones too.",
  since: "4.0.0",
  arity: 2,
  flags: ["admin", "noscript"],
  tips: ["nondeterministic_output_order"],
  run: ({ engine, reply }) => replyTree(reply, describeModules(engine.modules)),
});

export const moduleFamily: CommandFamily = {
  group: "server",
  commands: [
    defineCommand({ name: "MODULE", summary: "Loads and lists modules.", since: "4.0.0", arity: -2 }),
    loadCommand,
    loadex,
    unload,
    list,
    helpCommand("MODULE", "5.0.0"),
  ],
};
