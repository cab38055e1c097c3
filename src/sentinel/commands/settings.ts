import { replyTree } from "../../commands/replies.ts";
import type { Arguments } from "../../engine/arguments.ts";
import type { Call } from "../../engine/call.ts";
import { ConfigError, type Option } from "../../engine/config/option.ts";
import { OPTIONS } from "../../engine/config/options.ts";
import { Slice } from "../../memory/slice.ts";
import { CommandError } from "../../protocol/errors.ts";
import { globMatches } from "../../structures/glob.ts";
import type { Group } from "../group.ts";
import { GLOBAL_OPTIONS, GROUP_OPTIONS, type Options, optionIn, SCRIPT_TITLES, type Timings } from "../options.ts";
import { isRunnable } from "../scripts.ts";
import type { Sentinel } from "../sentinel.ts";
import { defineSubcommand, readGroup, replySaved } from "./subcommand.ts";

const HIDDEN = "******";
const SCRIPTS_DENIED = new CommandError(
  "ERR Reconfiguration of scripts path is denied for security reasons. " +
    "Check the deny-scripts-reconfig configuration directive in your Sentinel configuration",
);

const CONFIG_OPTIONS: Options = {
  ...Object.fromEntries(Object.entries(GLOBAL_OPTIONS).filter(([, { scope }]) => scope !== "start")),
  loglevel: OPTIONS.loglevel,
};

function parseOr(option: Option<unknown>, text: string, refusal: string): unknown {
  try {
    return option.parse(text, undefined);
  } catch (error) {
    throw error instanceof ConfigError ? new CommandError(refusal) : error;
  }
}

/** Checks the next option of SENTINEL SET, and returns what makes the change. */
function readChange(group: Group, args: Arguments): () => void {
  const { sentinel } = group;
  const written = args.text();
  const name = written.toLowerCase();
  const invalid = (text: string): string => `ERR Invalid argument '${text}' for SENTINEL SET '${written}'`;
  if (name === "rename-command" && args.remaining >= 2) {
    const [from, to] = [args.text(), args.text()];
    if (from === "" || to === "") throw new CommandError(invalid(""));
    return () => {
      group.renames.set(from.toUpperCase(), to);
      group.primary.announce("+set", `${written} ${from} ${HIDDEN}`);
    };
  }
  const option = optionIn(GROUP_OPTIONS, name);
  if (option === undefined || !args.hasNext)
    throw new CommandError(`ERR Unknown option or number of arguments for SENTINEL SET '${written}'`);
  const text = args.text();
  const script = SCRIPT_TITLES[name];
  if (script && sentinel.settings["deny-scripts-reconfig"]) throw SCRIPTS_DENIED;
  if (script && !isRunnable(sentinel.engine, text))
    throw new CommandError(`ERR ${script} seems non existing or non executable`);
  const value = parseOr(option, text, invalid(text));
  return () => {
    Object.assign(group.settings, { [name]: value });
    if (name.startsWith("auth-")) for (const { watch } of [group.primary, ...group.replicas]) watch.hangUp();
    group.primary.announce("+set", `${written} ${option.isSecret ? HIDDEN : text}`);
  };
}

const set = defineSubcommand({
  name: "SET",
  summary: "Changes a group's settings: all of them, or none if one is refused.",
  syntax: "master-name (option value)...",
  arity: -5,
  run(sentinel, call, args) {
    const group = readGroup(sentinel, args);
    const changes: (() => void)[] = [];
    while (args.hasNext) changes.push(readChange(group, args));
    for (const change of changes) change();
    group.retime();
    replySaved(call, sentinel.stateFile.save());
  },
});

function getConfig({ settings }: Sentinel, { config, reply }: Call, args: Arguments): void {
  const values: Record<string, unknown> = { ...settings, loglevel: config.loglevel };
  const names = args
    .take()
    .flatMap((pattern) => Object.keys(CONFIG_OPTIONS).filter((name) => globMatches(pattern, Slice.from(name), true)));
  replyTree(reply, Object.fromEntries(names.map((name) => [name, CONFIG_OPTIONS[name].format(values[name])])));
}

/** Without `resolve-hostnames`, the config file can hold only IP addresses. */
function requireResolved({ groups, names }: Sentinel): void {
  for (const { members } of groups.values())
    for (const { address } of members)
      if (names.ipOf(address) === undefined)
        throw new CommandError(`ERR resolve-hostnames is needed for as long as '${address.host}' has no IP address`);
}

function setConfig(sentinel: Sentinel, call: Call, args: Arguments): void {
  const values: Record<string, unknown> = {};
  while (args.hasNext) {
    const written = args.text();
    const name = written.toLowerCase();
    const option = optionIn(CONFIG_OPTIONS, name);
    if (option === undefined) throw new CommandError(`ERR Invalid argument '${written}' to SENTINEL CONFIG SET`);
    if (name in values) throw new CommandError(`ERR Duplicate argument '${written}' to SENTINEL CONFIG SET`);
    if (!args.hasNext) throw new CommandError(`ERR Missing argument '${written}' value`);
    const text = args.text();
    values[name] = parseOr(option, text, `ERR Invalid value '${text}' to SENTINEL CONFIG SET '${written}'`);
  }
  if (values["resolve-hostnames"] === false) requireResolved(sentinel);
  const { loglevel, ...own } = values as { loglevel?: typeof OPTIONS.loglevel.initial };
  Object.assign(sentinel.settings, own);
  if ("sentinel-user" in own || "sentinel-pass" in own)
    for (const { watch } of sentinel.peersOfAllGroups()) watch.hangUp();
  if (loglevel === undefined) return replySaved(call, sentinel.stateFile.save());
  call.engine.config.update({ loglevel });
  replySaved(call, sentinel.stateFile.saveAll());
}

const config = defineSubcommand({
  name: "CONFIG",
  summary: "Reads or changes the settings that belong to no group.",
  syntax: "(SET (parameter value)... | GET parameter...)",
  since: "6.2.0",
  arity: -4,
  run(sentinel, call, args) {
    if (args.accept("GET")) return getConfig(sentinel, call, args);
    if (args.remaining >= 3 && args.accept("SET")) return setConfig(sentinel, call, args);
    throw new CommandError(
      "ERR Only SENTINEL CONFIG GET <param> [<param> <param> ...] / SET <param> <value> [<param> <value> ...] are supported.",
    );
  },
});

const debug = defineSubcommand({
  name: "DEBUG",
  summary: "Lists or changes the protocol's periods and timeouts, until the next start.",
  syntax: "[(parameter value)...]",
  since: "7.0.0",
  arity: -2,
  run({ timings, groups, scripts }, { reply }, args) {
    if (!args.hasNext)
      return replyTree(
        reply,
        Object.fromEntries(Object.entries(timings).map(([name, ms]) => [name.toUpperCase(), `${ms}`])),
      );
    const changes: Partial<Timings> = {};
    while (args.hasNext) {
      const written = args.text();
      const name = written.toLowerCase() as keyof Timings;
      if (!Object.hasOwn(timings, name) || !args.hasNext)
        throw new CommandError(`ERR Unknown option or number of arguments for SENTINEL DEBUG '${written}'`);
      const invalid = new CommandError(
        `ERR Invalid argument '${args.at(args.position)}' for SENTINEL DEBUG '${written}'`,
      );
      changes[name] = args.integerIn(1, Infinity, invalid);
    }
    Object.assign(timings, changes);
    scripts.alarm.soon();
    for (const group of groups.values()) group.retime();
    reply.ok();
  },
});

export const settingCommands = [set, config, debug];
