import type { Call } from "../../engine/call.ts";
import { defineCommand } from "../../engine/command.ts";
import { Slice } from "../../memory/slice.ts";
import { CommandError } from "../../protocol/errors.ts";
import type { Reply } from "../../protocol/reply.ts";
import { type FunctionLibrary, FunctionRegistry } from "../../scripting/function-registry.ts";
import { type BusyScript, busyErrorOf, Interpreter } from "../../scripting/interpreter.ts";
import { globMatches } from "../../structures/glob.ts";
import { helpCommand, misusedSubcommand } from "../help.ts";
import { killCommand } from "./kill.ts";

const ENGINE_NAME = "LUA";
export const LOAD_TIMEOUT_MS = 500;
const SHARED = { since: "7.0.0", acl: ["scripting"] } as const;
export const ON_ALL_SHARDS = ["request_policy:all_shards", "response_policy:all_succeeded"];

/** Libraries are data too, though outside the keyspace. A counted change gets its command logged. */
export function commitLibraries({ engine }: Call): void {
  engine.keyspace.commitKeyless();
}

function writeField(reply: Reply, name: string, text: string | undefined): void {
  reply.bulkText(name);
  if (text === undefined) reply.null();
  else reply.bulkText(text);
}

function writeLibrary(reply: Reply, { name, functions, source }: FunctionLibrary, withCode: boolean): void {
  reply.map(withCode ? 4 : 3);
  writeField(reply, "library_name", name);
  writeField(reply, "engine", ENGINE_NAME);
  reply.bulkText("functions");
  reply.array(functions.length);
  for (const { name, description, flags } of functions) {
    reply.map(3);
    writeField(reply, "name", name);
    writeField(reply, "description", description);
    reply.bulkText("flags");
    reply.set(flags.length);
    for (const flag of flags) reply.status(flag);
  }
  if (withCode) writeField(reply, "library_code", source);
}

function writeBusyFunction({ engine, reply }: Call, { run, command, startMs }: BusyScript): void {
  reply.map(3);
  writeField(reply, "name", run.script.name);
  reply.bulkText("command");
  reply.array(command.count);
  for (let i = 0; i < command.count; i++) reply.bulk(command.at(i));
  reply.bulkText("duration_ms");
  reply.integer(Math.floor(engine.platform.clock.nowMs() - startMs));
}

export const functionCommands = [
  defineCommand({ name: "FUNCTION", summary: "Manages libraries of Lua functions.", since: "7.0.0", arity: -2 }),
  defineCommand({
    ...SHARED,
    name: "FUNCTION LOAD",
    summary: "Adds a library, and replies with its name.",
    syntax: "[REPLACE] function-code",
    arity: -3,
    flags: ["write", "denyoom", "noscript"],
    tips: ON_ALL_SHARDS,
    run(call, args) {
      const replaces = args.remaining > 1;
      while (args.remaining > 1) {
        if (!args.accept("REPLACE")) throw new CommandError(`ERR Unknown option given: ${args.next()}`);
      }
      const library = call.engine.feature(FunctionRegistry).load(args.text(), replaces, LOAD_TIMEOUT_MS);
      commitLibraries(call);
      call.reply.bulkText(library.name);
    },
  }),
  defineCommand({
    ...SHARED,
    name: "FUNCTION DELETE",
    summary: "Removes a library.",
    syntax: "library-name",
    arity: 3,
    flags: ["write", "noscript"],
    tips: ON_ALL_SHARDS,
    run(call, args) {
      if (!call.engine.feature(FunctionRegistry).delete(args.text())) throw new CommandError("ERR Library not found");
      commitLibraries(call);
      call.reply.ok();
    },
  }),
  defineCommand({
    ...SHARED,
    name: "FUNCTION FLUSH",
    summary: "Removes all libraries.",
    syntax: "[ASYNC | SYNC]",
    arity: -2,
    flags: ["write", "noscript"],
    tips: ON_ALL_SHARDS,
    run(call, args) {
      if (args.remaining > 1) throw misusedSubcommand(args);
      args.acceptOneOf(["ASYNC", "SYNC"]);
      if (args.hasNext) throw new CommandError("ERR FUNCTION FLUSH only supports SYNC|ASYNC option");
      call.engine.feature(FunctionRegistry).clear();
      commitLibraries(call);
      call.reply.ok();
    },
  }),
  defineCommand({
    ...SHARED,
    name: "FUNCTION LIST",
    summary: "Describes the libraries and their functions.",
    syntax: "[LIBRARYNAME library-name-pattern] [WITHCODE]",
    arity: -2,
    flags: ["noscript"],
    tips: ["nondeterministic_output_order"],
    run({ engine, reply }, args) {
      let withCode = false;
      let pattern: Slice | undefined;
      while (args.hasNext) {
        if (!withCode && args.accept("WITHCODE")) withCode = true;
        else if (pattern !== undefined || !args.accept("LIBRARYNAME")) {
          throw new CommandError(`ERR Unknown argument ${args.next()}`);
        } else if (args.hasNext) pattern = args.next();
        else throw new CommandError("ERR library name argument was not given");
      }
      const { libraries } = engine.feature(FunctionRegistry);
      const chosen = libraries.filter(
        ({ name }) => pattern === undefined || globMatches(pattern, Slice.from(name), true),
      );
      reply.array(chosen.length);
      for (const library of chosen) writeLibrary(reply, library, withCode);
    },
  }),
  defineCommand({
    ...SHARED,
    name: "FUNCTION STATS",
    summary: "Shows the function that keeps the server busy, and counts libraries and functions.",
    arity: 2,
    flags: ["noscript", "allow_busy"],
    tips: ["nondeterministic_output", "request_policy:all_shards", "response_policy:special"],
    run(call) {
      const { engine, reply } = call;
      const { busy } = engine.feature(Interpreter);
      const { libraryCount, functionCount } = engine.feature(FunctionRegistry);
      if (busy?.run.script.kind === "script") throw busyErrorOf("script");
      reply.map(2);
      reply.bulkText("running_script");
      if (busy === undefined) reply.null();
      else writeBusyFunction(call, busy);
      reply.bulkText("engines");
      reply.map(1);
      reply.bulkText(ENGINE_NAME);
      reply.map(2);
      reply.bulkText("libraries_count");
      reply.integer(libraryCount);
      reply.bulkText("functions_count");
      reply.integer(functionCount);
    },
  }),
  killCommand("function", "7.0.0"),
  helpCommand("FUNCTION", "7.0.0", ["scripting"]),
];
