/**
 * A command that changes definitions runs on every shard, once all have answered a survey. If some then fail, the
 * same command can be given again: a shard that already is as it asks counts as done.
 */
import {
  Arguments,
  CommandError,
  type ModuleCall,
  type ModuleCommand,
  type ShardReply,
  Slice,
} from "../../../module-api/index.ts";
import { readList, remainingWords } from "../arguments.ts";
import { Catalog } from "../catalog.ts";
import { ALREADY_DONE, saysAlreadyDone } from "../commands/repeatable.ts";
import { parseDefinition } from "../schema/parse-definition.ts";
import { asFurtherFields } from "../schema/parse-fields.ts";
import { initiateNewShards, isNew, lastingWords, type Survey, survey, type Words } from "./definitions.ts";
import { checkTrusted, counted, encode, PATIENCE_MS, SHARD_COMMAND } from "./wire.ts";

/** Deleting an index's documents can take long. */
const CHANGE_PATIENCE_MS = 6 * PATIENCE_MS;

/** Those that change definitions, as a single server runs them. */
export type LocalCommands = ReadonlyMap<string, ModuleCommand>;

function startsWith(words: Words, start: Words): boolean {
  return start.every((word, i) => words[i] === word);
}

function targetIn([, , aliases]: Survey, alias: string): string | undefined {
  return aliases.find(([name]) => name === alias)?.[1];
}

function definitionsOf(name: string, surveys: readonly Survey[]): Words[] {
  return surveys.flatMap(([, indexes]) => indexes.filter(([each]) => each === name).map(([, words]) => words));
}

/** Refuses a command that some shards would take for done although they have something else under that name. */
function checkForConflict(command: string, args: Arguments, surveys: readonly Survey[]): void {
  const name = args.text();
  if (command === "FT.CREATE") {
    const existing = definitionsOf(name, surveys);
    if (existing.length === surveys.length) throw new CommandError(ALREADY_DONE[command]);
    const definition = parseDefinition(args);
    if (definition.idleLimitMs < Infinity) throw new CommandError("TEMPORARY is not supported in a cluster");
    if (!existing.every((words) => startsWith(words, lastingWords(definition)))) {
      throw new CommandError(ALREADY_DONE[command]);
    }
  } else if (command === "FT.ALIASADD") {
    const target = args.text();
    if (surveys.some((each) => (targetIn(each, name) ?? target) !== target))
      throw new CommandError(ALREADY_DONE[command]);
  } else if (command === "FT.ALTER") {
    const [shortest, ...others] = definitionsOf(targetIn(surveys[0], name) ?? name, surveys).sort(
      (a, b) => a.length - b.length,
    );
    const added = asFurtherFields(remainingWords(args).slice(args.accept("SKIPINITIALSCAN") ? 3 : 2));
    if (others.every((words) => words.length === shortest.length || startsWith(words, [...shortest, ...added]))) return;
    throw new CommandError(`${name}: the shards differ in this index. Repeat the FT.ALTER that failed, or drop it`);
  }
}

/** The shards check the caller's rights, and need to know them only for words that could be an index's prefix. */
function grantedPrefixes(call: ModuleCall, access: "read" | "write", candidates: () => Words): Words {
  if (call.mayAccessPrefix("", access)) return [""];
  return [...new Set(candidates())].filter((prefix) => call.mayAccessPrefix(prefix, access));
}

function replyWithOutcome({ reply }: ModuleCall, command: string, replies: readonly ShardReply[]): void {
  const errors = replies.filter((each) => each instanceof CommandError);
  const isAllSame = errors.length === replies.length && errors.every(({ message }) => message === errors[0].message);
  if (isAllSame) throw errors[0];
  const failures = errors.filter((error) => !saysAlreadyDone(command, error));
  if (failures.length > 0) {
    const share = `${failures.length} of ${replies.length} shards`;
    throw new CommandError(`ERR ${command} failed on ${share}, and can be repeated: ${failures[0].message}`);
  }
  if (errors.length === replies.length) throw errors[0];
  const counts = replies.filter((each) => typeof each === "number");
  if (counts.length > 0) reply.integer(Math.max(...counts));
  else reply.ok();
}

export function changeEverywhere(call: ModuleCall, declared: ModuleCommand, args: Arguments): void {
  const { name: command, flags } = declared;
  const words = [command, ...remainingWords(args)];
  survey(call, (surveyed, surveys) => {
    if (surveys.some(([isNew]) => isNew)) {
      return initiateNewShards(surveyed, (resumed) => changeEverywhere(resumed, declared, toArguments(words)));
    }
    checkForConflict(command, toArguments(words), surveys);
    const candidates = () => [...words, ...surveys.flatMap(([, indexes]) => indexes.flatMap(([, each]) => each))];
    const rights = (["read", "write"] as const).flatMap((access) =>
      counted(grantedPrefixes(surveyed, access, candidates)),
    );
    const subcommand = flags?.includes("denyoom") ? "ADD" : "REMOVE";
    surveyed.askShards([SHARD_COMMAND, subcommand, ...rights, ...words], CHANGE_PATIENCE_MS, (last, replies) =>
      replyWithOutcome(last, command, replies),
    );
  });
}

function toArguments(words: Words): Arguments {
  return new Arguments(words.map((word) => Slice.from(word)));
}

/** Logs the plain command, so that files and replicas need nothing of a cluster. */
function runHere(call: ModuleCall, commands: LocalCommands, words: Words, rights?: Record<string, Words>): void {
  const { run, arity = 0 } = commands.get(words[0]) ?? {};
  if (run === undefined || (arity < 0 ? words.length < -arity : words.length !== arity)) {
    throw new CommandError("ERR that is no command that changes definitions");
  }
  checkTrusted(call, [words[0]]);
  let isLogged = false;
  const overrides: Partial<ModuleCall> = {
    mayAccessPrefix: (prefix, access) => rights?.[access].some((granted) => prefix.startsWith(granted)) ?? true,
    propagate(logged) {
      isLogged = true;
      call.propagate(logged);
    },
  };
  const onBehalf = new Proxy(call, {
    get(target, name: keyof ModuleCall) {
      const member = overrides[name] ?? target[name];
      return typeof member === "function" ? member.bind(target) : member;
    },
  });
  run(onBehalf, toArguments(words));
  if (!isLogged) call.propagate(words);
}

/** A shard's side of `changeEverywhere`. */
export function change(call: ModuleCall, args: Arguments, commands: LocalCommands): void {
  const rights = { read: readList(args, "<read>"), write: readList(args, "<write>") };
  if (isNew(call.host)) throw new CommandError("a shard has just joined");
  runHere(call, commands, remainingWords(args), rights);
}

/** A shard's side of `initiateNewShards`. */
export function adopt(call: ModuleCall, args: Arguments, commands: LocalCommands): void {
  const { host, reply } = call;
  const mark = reply.mark();
  if (isNew(host)) while (args.hasNext) runHere(call, commands, readList(args, "ADOPT"));
  host.state(Catalog).hasBeenUsed = true;
  reply.truncate(mark);
  reply.bulkText(encode(null));
}
