import {
  CommandError,
  defineCommand,
  type ModuleCall,
  type ModuleHost,
  type Option,
} from "../../../module-api/index.ts";
import { OPTIONS } from "../options.ts";

type Named = readonly [name: string, option: Option<unknown>];

const NAMED: readonly Named[] = [
  ...Object.entries(OPTIONS).map(([name, option]): Named => [name.toUpperCase(), option]),
  ["MAXEXPANSIONS", OPTIONS.maxprefixexpansions],
];

function optionNamed(name: string): Option<unknown> | undefined {
  return NAMED.find(([known]) => known === name.toUpperCase())?.[1];
}

/** Takes the words of a `loadmodule` line. Those that tune only the native module must not keep a server from starting. */
export function applyArguments(host: ModuleHost, words: readonly string[]): void {
  const ignored: string[] = [];
  for (let i = 0; i < words.length; i++) {
    const option = optionNamed(words[i]);
    if (option === undefined || option === OPTIONS.on_timeout) ignored.push(words[i]);
    else host.configure(option, words[++i] ?? "");
  }
  if (ignored.length > 0) host.log("warning", `These arguments have no effect: ${ignored.join(" ")}`);
}

function describe({ reply, host }: ModuleCall, pattern: string, withHelp: boolean): void {
  const start = pattern.toUpperCase().replace(/\*$/, "");
  const found = NAMED.filter(([name]) => (pattern.endsWith("*") ? name.startsWith(start) : name === start));
  const isMap = reply.protocol === 3;
  if (isMap) reply.map(found.length);
  else reply.array(found.length);
  for (const [name, option] of found) {
    if (!isMap) reply.array(withHelp ? 5 : 2);
    reply.status(name);
    if (withHelp) {
      if (isMap) reply.map(2);
      for (const text of ["Description", option.summary, "Value"]) reply.status(text);
    }
    reply.bulkText(option.format(host.setting(option)));
  }
}

const traits = { since: "1.0.0", flags: ["admin", "loading", "stale"] } as const;

export const CONFIG_COMMANDS = [
  defineCommand({
    name: "FT.CONFIG",
    summary: "Reads and changes the options of Search.",
    since: "1.0.0",
    arity: -2,
    flags: [],
  }),
  defineCommand({
    ...traits,
    name: "FT.CONFIG GET",
    summary: "Replies with the options that have this name, or start so if it ends in a star.",
    syntax: "option",
    arity: 3,
    run: (call, args) => describe(call, args.text(), false),
  }),
  defineCommand({
    ...traits,
    name: "FT.CONFIG HELP",
    summary: "Like GET, with a description of each option.",
    syntax: "[option]",
    arity: -2,
    run: (call, args) => describe(call, args.hasNext ? args.text() : "*", true),
  }),
  defineCommand({
    ...traits,
    name: "FT.CONFIG SET",
    summary: "Changes an option.",
    syntax: "option value",
    arity: 4,
    run(call, args) {
      const option = optionNamed(args.text());
      if (option === undefined) throw new CommandError("Invalid option");
      call.host.configure(option, args.text());
      call.reply.ok();
    },
  }),
];
