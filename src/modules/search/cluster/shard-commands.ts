import {
  type Arguments,
  CommandError,
  defineCommand,
  type ModuleCall,
  type ModuleCommand,
} from "../../../module-api/index.ts";
import { readingIndex } from "../access.ts";
import type { Datum } from "../expression/datum.ts";
import { AGGREGATE, AGGREGATE_STATISTICS, useForwardedCursor } from "./aggregating.ts";
import { answerQuestion, type Question, readNamedIndex } from "./asking.ts";
import { adopt, change, type LocalCommands } from "./changes.ts";
import { exportDefinitions, surveyOf } from "./definitions.ts";
import { INFO, SPELLING, TAGS } from "./describing.ts";
import { SEARCH, SEARCH_STATISTICS } from "./searching.ts";
import { checkTrusted, encode, SHARD_COMMAND } from "./wire.ts";

const QUESTIONS: readonly Question<Datum>[] = [
  SEARCH_STATISTICS,
  SEARCH,
  AGGREGATE_STATISTICS,
  AGGREGATE,
  INFO,
  TAGS,
  SPELLING,
];
const READING_COMMANDS = ["FT.SEARCH", "FT.AGGREGATE", "FT.INFO"];
const GROUP = "Search in a cluster";

type Handler = (call: ModuleCall, args: Arguments) => void;

function readQuery(call: ModuleCall, args: Arguments) {
  const index = readNamedIndex(call, args);
  const name = args.oneOf(QUESTIONS.map((question) => question.name));
  return { index, question: QUESTIONS.find((question) => question.name === name) as Question<Datum> };
}

/** The index may have been replaced while it was being built, so its name is read anew. */
const answerOnceBuilt = readingIndex((call, args) => {
  args.position--;
  const { index, question } = readQuery(call, args);
  answerQuestion(call, args, index, question);
});

function query(call: ModuleCall, args: Arguments): void {
  const { position } = args;
  const { index, question } = readQuery(call, args);
  if (question.isImmediate) {
    index.settle();
    return answerQuestion(call, args, index, question);
  }
  args.position = position;
  answerOnceBuilt(call, args);
}

function internal(
  name: string,
  summary: string,
  syntax: string,
  flags: NonNullable<ModuleCommand["flags"]>,
  run: Handler,
): ModuleCommand {
  return defineCommand({
    name: `${SHARD_COMMAND} ${name}`,
    summary: `Between the nodes of a cluster: ${summary}`,
    syntax,
    group: GROUP,
    since: "2.10.0",
    arity: -2,
    flags: [...flags, "admin", "noscript", "no_multi"],
    run(call, args) {
      if (!call.host.isCluster) throw new CommandError("ERR This instance has cluster support disabled");
      checkTrusted(call, READING_COMMANDS);
      run(call, args);
    },
  });
}

export function shardCommands(commands: LocalCommands): ModuleCommand[] {
  const any = "[argument ...]";
  const changeHere: Handler = (call, args) => change(call, args, commands);
  return [
    defineCommand({
      name: SHARD_COMMAND,
      summary: "Does one shard's part of Search.",
      group: GROUP,
      since: "2.10.0",
      arity: -2,
    }),
    internal("QUERY", "answers for this shard's documents.", any, ["readonly"], query),
    internal("CURSOR", "reads or deletes a cursor that is here.", any, ["readonly"], useForwardedCursor),
    internal("SURVEY", "lists the indexes and aliases.", "", ["readonly"], ({ host, reply }) =>
      reply.bulkText(encode(surveyOf(host))),
    ),
    internal("EXPORT", "lists all definitions as commands.", "", ["readonly"], ({ host, reply }) =>
      reply.bulkText(encode(exportDefinitions(host))),
    ),
    internal("ADOPT", "takes definitions, if it has never had any.", any, ["write"], (call, args) =>
      adopt(call, args, commands),
    ),
    internal("ADD", "adds to this shard's definitions.", any, ["write", "denyoom"], changeHere),
    internal("REMOVE", "removes some of them.", any, ["write"], changeHere),
  ];
}
