import { Arguments } from "../../engine/arguments.ts";
import { type AclCategory, type Command, type CommandSpec, defineCommand } from "../../engine/command.ts";
import type { KeyFlag } from "../../engine/key-specs.ts";
import { Slice } from "../../memory/slice.ts";
import { CommandError } from "../../protocol/errors.ts";
import { globMatches } from "../../structures/glob.ts";
import { helpCommand } from "../help.ts";
import { replyTree, type Tree } from "../replies.ts";
import { describeCommand, describeKeyFlags, documentCommands } from "./command-descriptions.ts";

const TRAITS = { flags: ["loading", "stale"], acl: ["connection"] } satisfies Partial<CommandSpec>;
const tips = ["nondeterministic_output_order"];

const info = defineCommand({
  name: "COMMAND INFO",
  summary: "Describes the arity, flags and keys of the named commands, or of all.",
  syntax: "[command-name...]",
  since: "2.8.13",
  arity: -2,
  ...TRAITS,
  tips,
  run({ engine: { commands }, reply }, args) {
    const chosen = args.hasNext ? args.take().map((name) => commands.find(name.toString())) : commands.topLevel;
    reply.array(chosen.length);
    for (const command of chosen) replyTree(reply, command === undefined ? null : describeCommand(command));
  },
});

const container: CommandSpec = {
  ...info,
  name: "COMMAND",
  summary: "Describes all commands.",
  syntax: undefined,
  arity: -1,
};

const count = defineCommand({
  name: "COMMAND COUNT",
  summary: "Counts the commands.",
  since: "2.8.13",
  arity: 2,
  ...TRAITS,
  run({ engine, reply }) {
    reply.integer(engine.commands.topLevel.length);
  },
});

const docs = defineCommand({
  name: "COMMAND DOCS",
  summary: "Replies with the documentation of the named commands, or of all.",
  syntax: "[command-name...]",
  since: "7.0.0",
  arity: -2,
  ...TRAITS,
  tips,
  run({ engine: { commands }, reply }, args) {
    const chosen = args.hasNext
      ? args.take().flatMap((name) => commands.find(name.toString()) ?? [])
      : commands.topLevel;
    replyTree(reply, documentCommands([...new Set(chosen)]));
  },
});

function readFilter(args: Arguments): (command: Command) => boolean {
  args.oneOf(["FILTERBY"]);
  const kind = args.oneOf(["MODULE", "ACLCAT", "PATTERN"]);
  const operand = args.next();
  if (kind === "PATTERN") return (command) => globMatches(operand, Slice.from(command.name), true);
  if (kind === "ACLCAT")
    return (command) => command.categories().includes(operand.toString().toLowerCase() as AclCategory);
  return ({ spec }) => spec.module !== undefined && operand.equalsText(spec.module);
}

const list = defineCommand({
  name: "COMMAND LIST",
  summary: "Lists the names of commands.",
  syntax: "[FILTERBY (MODULE module-name | ACLCAT category | PATTERN pattern)]",
  since: "7.0.0",
  arity: -2,
  ...TRAITS,
  tips,
  run({ engine, reply }, args) {
    let commands = engine.commands.all();
    while (args.hasNext) commands = commands.filter(readFilter(args));
    replyTree(
      reply,
      commands.map((command) => command.name),
    );
  },
});

function getKeys(
  name: string,
  since: string,
  summary: string,
  describe: (key: string, flags: readonly KeyFlag[]) => Tree,
): CommandSpec {
  return defineCommand({
    name,
    summary,
    syntax: "command [arg...]",
    since,
    arity: -3,
    ...TRAITS,
    run({ engine, reply }, args) {
      const words = new Arguments(args.take());
      const command = engine.commands.resolveAll(words);
      if (command === undefined) throw new CommandError("ERR Invalid command specified");
      if (!command.spec.keys?.some((spec) => !spec.flags.includes("not_key"))) {
        throw new CommandError("ERR The command has no key arguments");
      }
      if (!command.accepts(words.count))
        throw new CommandError("ERR Invalid number of arguments specified for command");
      const keys = command.keysOf(words) ?? [];
      if (keys.length === 0 && !command.has("no_mandatory_keys")) {
        throw new CommandError("ERR Invalid arguments specified for command");
      }
      replyTree(
        reply,
        keys.map(({ index, flags }) => describe(words.at(index).toString(), flags)),
      );
    },
  });
}

export const commandCommands = [
  container,
  count,
  docs,
  info,
  list,
  getKeys("COMMAND GETKEYS", "2.8.13", "Picks the keys out of a command.", (key) => key),
  getKeys(
    "COMMAND GETKEYSANDFLAGS",
    "7.0.0",
    "Picks the keys out of a command, with how it uses each.",
    (key, flags) => [key, describeKeyFlags(flags)],
  ),
  helpCommand("COMMAND", "5.0.0", ["connection"]),
];
