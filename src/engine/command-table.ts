import assert from "node:assert";
import type { Slice } from "../memory/slice.ts";
import { CommandError } from "../protocol/errors.ts";
import { KeywordMap } from "../structures/keyword-map.ts";
import type { Arguments } from "./arguments.ts";
import { Command, type CommandFamily } from "./command.ts";
import { blaming, type Directive } from "./config/directives.ts";
import { ConfigError } from "./config/option.ts";

const MAX_QUOTED_BYTES = 128;

const CHAIN_COUNT = 2048;

const ABSENT_COMMANDS = new Set("lolwut pfdebug pfselftest sentinel".split(" "));

/** Whether Redis has this command and we may not. Existing ACL rules and renames name them, and are not mistakes. */
export function isAbsentCommand(name: string): boolean {
  return ABSENT_COMMANDS.has(name.toLowerCase());
}

export function upperAscii(text: string): string {
  return text.replace(/[a-z]+/g, (letters) => letters.toUpperCase());
}

/** The new name is often a secret, so no error repeats it. An empty one removes the command. */
function rename(commands: Map<string, Command>, { words }: Directive): void {
  const [, from, to] = words.map(upperAscii);
  const command = commands.get(from);
  if (command === undefined && isAbsentCommand(from)) return;
  if (command === undefined) throw new ConfigError("No such command in rename-command");
  commands.delete(from);
  if (commands.has(to)) throw new ConfigError("Target command name already exists");
  if (to !== "") commands.set(to, command);
}

export class CommandTable {
  /** By the names in the declarations, which ACL rules and statistics use whatever has been renamed. */
  private readonly declared = new KeywordMap<Command>(CHAIN_COUNT);
  /** By the names that clients send. */
  private byName = this.declared;

  constructor(families: readonly CommandFamily[]) {
    this.add(families);
  }

  /** The names must be new. */
  add(families: readonly CommandFamily[]): void {
    const declared = families.flatMap(({ group, commands }) => commands.map((spec) => ({ spec, group })));
    const containers = new Map<string, Command>();
    for (const { spec, group } of declared) {
      if (spec.name.includes(" ")) continue;
      const command = new Command(spec, group);
      for (const map of new Set([this.declared, this.byName])) map.add(spec.name, command);
      containers.set(spec.name, command);
    }
    for (const { spec, group } of declared) {
      if (!spec.name.includes(" ")) continue;
      const [container, name] = spec.name.split(" ");
      const parent = containers.get(container);
      assert(parent !== undefined, `${spec.name} has no container`);
      parent.subcommands ??= new KeywordMap(32);
      parent.subcommands.add(name, new Command(spec, group, parent));
    }
  }

  removeModule(name: string): void {
    for (const map of [this.declared, this.byName]) map.removeWhere((command) => command.spec.module === name);
  }

  /** Whether a command is declared with this name, or has been given it. */
  has(name: string): boolean {
    return [this.declared, this.byName].some((map) => map.getByText(name) !== undefined);
  }

  /** Follows `rename-command` directives. A wrong one throws a `ConfigError`. */
  rename(directives: readonly Directive[]): void {
    if (directives.length === 0) return;
    const commands = new Map(this.declared.values.map((command) => [command.spec.name, command]));
    for (const directive of directives) blaming(directive, () => rename(commands, directive));
    this.byName = new KeywordMap(CHAIN_COUNT);
    for (const [name, command] of commands) this.byName.add(name, command);
  }

  get topLevel(): readonly Command[] {
    return this.byName.values;
  }

  /** Subcommands too. */
  all(): Command[] {
    return this.declared.values.flatMap((command) => [command, ...(command.subcommands?.values ?? [])]);
  }

  /** The command or subcommand that starts with these words. */
  resolve(first: Slice, second: Slice | undefined): Command | undefined {
    const command = this.byName.get(first);
    return command?.subcommands === undefined || second === undefined ? command : command.subcommands.get(second);
  }

  resolveAll(args: Arguments): Command | undefined {
    return this.resolve(args.at(0), args.count > 1 ? args.at(1) : undefined);
  }

  /** Like `resolveAll`, as if nothing had been renamed. */
  resolveDeclared(args: Arguments): Command | undefined {
    const command = this.declared.get(args.at(0));
    return command?.subcommands === undefined || args.count < 2 ? command : command.subcommands.get(args.at(1));
  }

  /** By a name such as "get" or "config|get", in any letter case. */
  find(name: string): Command | undefined {
    const [first, second, ...rest] = name.split("|");
    const command = this.declared.getByText(first);
    if (second === undefined) return command;
    return rest.length === 0 ? command?.subcommands?.getByText(second) : undefined;
  }

  /** The error for words that `resolve` did not know. */
  unknown(args: Arguments): CommandError {
    const quote = (index: number, limit = MAX_QUOTED_BYTES): string => {
      const word = args.at(index);
      let length = 0;
      while (length < Math.min(word.length, limit) && word.byteAt(length) !== 0) length++;
      return `'${word.part(0, length).toString()}'`;
    };
    const container = this.byName.get(args.at(0));
    if (container) return new CommandError(`ERR unknown subcommand ${quote(1)}. Try ${container.spec.name} HELP.`);
    let shown = "";
    for (let i = 1; i < args.count && shown.length < MAX_QUOTED_BYTES; i++) {
      shown += `${quote(i, MAX_QUOTED_BYTES - shown.length)} `;
    }
    return new CommandError(`ERR unknown command ${quote(0)}, with args beginning with: ${shown}`);
  }
}
