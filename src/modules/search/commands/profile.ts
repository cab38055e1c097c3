import { type Arguments, CommandError, defineCommand, type ModuleCall } from "../../../module-api/index.ts";
import { readingIndex } from "../access.ts";
import { profileAggregate } from "../aggregate/profile.ts";
import { Execution } from "../query/execution.ts";
import { prepareQuery } from "../query/query.ts";
import { collect } from "../request/collect.ts";
import { Profile } from "../request/profile.ts";
import { rank } from "../request/rank.ts";
import { writeResults } from "../request/reply.ts";
import { SearchRequest } from "../request/request.ts";
import type { SearchIndex } from "../search-index.ts";

function profileSearch({ host, reply }: ModuleCall, args: Arguments, index: SearchIndex, profile: Profile): void {
  const request = new SearchRequest(host, args);
  const query = prepareQuery(index, request.text, request.options);
  profile.endPhase("Parsing time");
  const execution = new Execution(index, query, profile.observe);
  profile.endPhase("Pipeline creation time");
  const ranking = rank(execution, request);
  profile.endProcessor("Index", ranking.total);
  const results = collect(execution, request, ranking);
  profile.endProcessor("Loader", results.results.length);
  if (reply.protocol === 2) reply.array(2);
  writeResults(reply, request, results, 1);
  profile.write(reply, execution.root);
}

/** Each reads what follows QUERY, and writes the whole reply. */
const FORMS: Readonly<Record<string, typeof profileSearch>> = {
  SEARCH: profileSearch,
  AGGREGATE: profileAggregate,
};

export function readProfileForm(args: Arguments): { form: string; isLimited: boolean } {
  const form = args.acceptOneOf(Object.keys(FORMS));
  if (form === undefined) throw new CommandError("No `SEARCH` or `AGGREGATE` provided");
  const isLimited = args.accept("LIMITED");
  if (!args.accept("QUERY")) throw new CommandError("The QUERY keyword is expected");
  return { form, isLimited };
}

export const profile = defineCommand({
  name: "FT.PROFILE",
  summary: "Runs a query, and tells where its time went.",
  syntax: "index (SEARCH | AGGREGATE) [LIMITED] QUERY query [option ...]",
  since: "2.2.0",
  arity: -5,
  flags: ["readonly"],
  run: readingIndex((call, args, index) => {
    const { form, isLimited } = readProfileForm(args);
    FORMS[form](call, args, index, new Profile(call.host, isLimited));
  }),
});
