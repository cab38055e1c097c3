import { allowsProtected } from "../../engine/acl/protection.ts";
import type { Arguments } from "../../engine/arguments.ts";
import type { Call } from "../../engine/call.ts";
import { type CommandSpec, defineCommand } from "../../engine/command.ts";
import { accessing } from "../../engine/config/config-file.ts";
import { ConfigError } from "../../engine/config/option.ts";
import { type AnyOptionName, OPTION_NAMES, optionOf, type Settings } from "../../engine/config/options.ts";
import { rewriteConfigFile } from "../../engine/config/rewrite.ts";
import { encodeUtf8 } from "../../memory/bytes.ts";
import { Slice } from "../../memory/slice.ts";
import type { Done } from "../../platform/files.ts";
import { CommandError, SYNTAX_ERROR } from "../../protocol/errors.ts";
import { globMatches } from "../../structures/glob.ts";
import { helpCommand } from "../help.ts";
import { replyWhenDone } from "../late-reply.ts";

const flags: CommandSpec["flags"] = ["admin", "noscript", "loading", "stale"];
const tips = ["request_policy:all_nodes", "response_policy:all_succeeded"];

const LONGEST_NAME_BYTES = 64;

/** A word as the name of an option. */
function spelling(word: Slice): string {
  return word.length > LONGEST_NAME_BYTES ? "" : word.toString().toLowerCase();
}

const get = defineCommand({
  name: "CONFIG GET",
  summary: "Replies with the settings whose names match the patterns.",
  syntax: "parameter...",
  since: "2.0.0",
  arity: -3,
  flags,
  run({ engine, reply }, args) {
    // A name without wildcards comes back as it was written, so that a client finds it in the reply.
    const { config } = engine;
    const matches = new Map<string, string>();
    for (const pattern of args.take()) {
      const names = config.nameOf(spelling(pattern))
        ? [pattern.toString()]
        : config.names.filter((name) => globMatches(pattern, Slice.from(name), true));
      for (const name of names) if (!matches.has(name.toLowerCase())) matches.set(name.toLowerCase(), name);
    }
    reply.map(matches.size);
    for (const [name, written] of matches) {
      reply.bulkText(written);
      reply.bulkText(config.format(config.nameOf(name) as AnyOptionName));
    }
  },
});

function refusal(name: string, reason: string): CommandError {
  return new CommandError(`ERR CONFIG SET failed (possibly related to argument '${name}') - ${reason}`);
}

function asRefusal(error: unknown, name: string): unknown {
  return error instanceof ConfigError ? refusal(error.option ?? name, encodeUtf8(error.message)) : error;
}

/** Every name is checked before any value, as in Redis. */
function readTexts({ engine, client, config }: Call, args: Arguments): Map<AnyOptionName, string> {
  if (args.remaining % 2 !== 0) throw SYNTAX_ERROR;
  const texts = new Map<AnyOptionName, string>();
  while (args.hasNext) {
    const name = engine.config.nameOf(spelling(args.at(args.position)));
    const written = args.text();
    if (name === undefined)
      throw new CommandError(`ERR Unknown option or number of arguments for CONFIG SET - '${written}'`);
    const { scope } = engine.config.optionOf(name);
    const text = args.text();
    // Tools that write back all that CONFIG GET gave them know Redis's immutable options, but not ours.
    if (scope === "start" && text === engine.config.format(name)) continue;
    if (scope === "start") throw refusal(written, "can't set immutable config");
    if (scope === "protected" && !allowsProtected(config["enable-protected-configs"], client.connection))
      throw refusal(written, "can't set protected config");
    if (texts.has(name)) throw refusal(written, "duplicate parameter");
    texts.set(name, text);
  }
  return texts;
}

function parseValue({ engine }: Call, name: AnyOptionName, text: string): unknown {
  try {
    const option = engine.config.optionOf(name);
    const value = option.parse(text, engine.config.get(name));
    const objection = option.objection?.(value);
    if (objection !== undefined) throw new ConfigError(objection);
    if (name === "dir" && !engine.platform.files.isFolder(value as string))
      throw new ConfigError("No such file or directory");
    return value;
  } catch (error) {
    throw asRefusal(error, name);
  }
}

/** Turning the log on is done once the log has all the data, since only from then on are writes safe. */
function applyChanges({ engine, config, mayBlock }: Call, changes: Partial<Settings>, done: Done): void {
  const startsLog = changes.appendonly && !config.appendonly;
  engine.config.update(changes);
  if (!startsLog || !mayBlock) return done();
  engine.persistence.whenLogging((error) => done(error && new ConfigError(error.message, "appendonly")));
}

const set = defineCommand({
  name: "CONFIG SET",
  summary: "Changes settings: all of them, or none if one is refused.",
  syntax: "(parameter value)...",
  since: "2.0.0",
  arity: -4,
  flags,
  tips,
  secrets(args) {
    const indexes: number[] = [];
    for (let index = 2; index < args.count; index += 2) {
      const name = OPTION_NAMES.get(spelling(args.at(index)));
      // An unknown name may be a misspelt `requirepass`, or a password that a missing word has moved there.
      if (name === undefined) indexes.push(index);
      if (name === undefined || optionOf(name).isSecret) indexes.push(index + 1);
    }
    return indexes;
  },
  run(call, args) {
    const { config, persistence } = call.engine;
    const texts = [...readTexts(call, args)];
    const changes = Object.fromEntries(texts.map(([name, text]) => [name, parseValue(call, name, text)]));
    let prepared: Promise<void> | undefined;
    try {
      persistence.checkChanges(changes);
      prepared = config.preparer?.prepare(changes, call.mayBlock);
    } catch (error) {
      throw asRefusal(error, texts[0][0]);
    }
    // Node opens a port only between turns.
    const apply = (done: Done) => applyChanges(call, changes, done);
    replyWhenDone(
      call,
      (done) => (prepared === undefined ? apply(done) : prepared.then(() => apply(done), done)),
      (error) => asRefusal(error, "port") as CommandError,
    );
  },
});

const rewrite = defineCommand({
  name: "CONFIG REWRITE",
  summary: "Edits the config file to match the present settings, and keeps its comments.",
  since: "2.8.0",
  arity: 2,
  flags,
  tips,
  run({ engine, reply }) {
    const { config, log, platform } = engine;
    const { file } = config;
    if (file === undefined) throw new CommandError("ERR The server is running without a config file");
    try {
      accessing(() =>
        rewriteConfigFile(config, file, platform.files, engine.access.users.asDirectives(), engine.modules?.loaded),
      );
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
      log.warning(`CONFIG REWRITE failed: ${error.message}`);
      throw new CommandError(`ERR Rewriting config file: ${encodeUtf8(error.message)}`);
    }
    log.notice(`CONFIG REWRITE has written ${file}`);
    reply.ok();
  },
});

const resetstat = defineCommand({
  name: "CONFIG RESETSTAT",
  summary: "Resets the counters that INFO shows.",
  since: "2.0.0",
  arity: 2,
  flags,
  tips,
  run({ engine, reply }) {
    engine.resetStats();
    reply.ok();
  },
});

export const configCommands = [
  defineCommand({ name: "CONFIG", summary: "Reads and changes settings.", since: "2.0.0", arity: -2 }),
  get,
  set,
  rewrite,
  resetstat,
  helpCommand("CONFIG", "5.0.0"),
];
