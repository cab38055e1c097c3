import { type Arguments, CommandError, type ModuleCall, type ModuleCommand } from "../../../module-api/index.ts";
import { findIndex } from "../access.ts";
import { firstPage } from "../aggregate/answering.ts";
import { replyWithPage } from "../aggregate/commands.ts";
import { readProfiledRequest } from "../aggregate/profile.ts";
import { writePage } from "../aggregate/reply.ts";
import { AggregateRequest } from "../aggregate/request.ts";
import { Catalog } from "../catalog.ts";
import { readProfileForm } from "../commands/profile.ts";
import { writeReport } from "../report.ts";
import { writeResults } from "../request/reply.ts";
import type { SearchIndex } from "../search-index.ts";
import { aggregateEverywhere, useCursor } from "./aggregating.ts";
import { changeEverywhere } from "./changes.ts";
import { isNew, shareDefinitions } from "./definitions.ts";
import { checkSpellingEverywhere, describeEverywhere, listTagsEverywhere } from "./describing.ts";
import { searchEverywhere } from "./searching.ts";
import { shardCommands } from "./shard-commands.ts";

type Handler = (call: ModuleCall, args: Arguments) => void;
type IndexReader = (call: ModuleCall, args: Arguments, index: SearchIndex) => void;

/** Tells only the time that all of it took. */
const profileEverywhere: IndexReader = (call, args, index) => {
  const startMs = call.host.clockMs();
  const finish = ({ host, reply }: ModuleCall, writeAnswer: () => void): void => {
    const profile = { "Total profile time": host.clockMs() - startMs, Warning: "None" };
    if (reply.protocol === 2) reply.array(2);
    writeAnswer();
    if (reply.protocol === 3) reply.status("profile");
    writeReport(reply, reply.protocol === 2 ? Object.entries(profile) : profile);
  };
  if (readProfileForm(args).form === "SEARCH") {
    searchEverywhere(call, args, index, (last, found) => finish(last, () => writeResults(last.reply, ...found, 1)));
  } else {
    const job = { index, request: readProfiledRequest(call.host, args) };
    aggregateEverywhere(call, job, (last, table) => finish(last, () => writePage(last.reply, table, 1)));
  }
};

/** The commands that read documents. The others that read need only the definitions, which every node has. */
const READERS: Readonly<Record<string, IndexReader>> = {
  "FT.SEARCH": (call, args, index) =>
    searchEverywhere(call, args, index, ({ reply }, found) => writeResults(reply, ...found)),
  "FT.AGGREGATE": (call, args, index) =>
    firstPage(call, { index, request: new AggregateRequest(call.host, args) }, aggregateEverywhere, replyWithPage),
  "FT.CURSOR READ": (call, args, index) => useCursor(call, args, index, "READ"),
  "FT.CURSOR DEL": (call, args, index) => useCursor(call, args, index, "DEL"),
  "FT.PROFILE": profileEverywhere,
  "FT.INFO": describeEverywhere,
  "FT.TAGVALS": listTagsEverywhere,
  "FT.SPELLCHECK": checkSpellingEverywhere,
};

function needingShards(name: string, run: Handler): Handler {
  return (call, args) => {
    if (call.mayDefer) return run(call, args);
    throw new CommandError(
      `ERR ${name} asks all shards of the cluster, which a transaction or a script cannot wait for`,
    );
  };
}

function needingDefinitions(run: Handler): Handler {
  return (call, args) => {
    if (!call.mayDefer || !isNew(call.host)) return run(call, args);
    const kept = args.copy();
    kept.position = args.position;
    shareDefinitions(call, (resumed) => run(resumed, kept));
  };
}

function clusterHandlerOf(command: ModuleCommand, run: Handler): Handler {
  const { name, flags = [] } = command;
  if (flags.includes("write")) return needingShards(name, (call, args) => changeEverywhere(call, command, args));
  const read = READERS[name];
  if (read === undefined) return flags.includes("readonly") ? needingDefinitions(run) : run;
  return needingShards(
    name,
    needingDefinitions((call, args) => {
      // Where there is no such index, the command says so in its own words.
      if (call.host.state(Catalog).find(args.at(args.position).toString()) === undefined) return run(call, args);
      read(call, args, findIndex(call, args.text()));
    }),
  );
}

/** Makes the commands without keys stand for the whole cluster, where there is one, and adds those that shards use. */
export function forClustersToo(commands: readonly ModuleCommand[]): ModuleCommand[] {
  const changing = commands.filter(({ keys, flags }) => keys === undefined && flags?.includes("write"));
  const extended = commands.map((command): ModuleCommand => {
    const { run, keys } = command;
    if (run === undefined || keys !== undefined) return command;
    const inCluster = clusterHandlerOf(command, run);
    return { ...command, run: (call, args) => (call.host.isCluster && !call.isReplay ? inCluster : run)(call, args) };
  });
  return [...extended, ...shardCommands(new Map(changing.map((command) => [command.name, command])))];
}
