import { type Arguments, defineCommand, type ModuleCall } from "../../../module-api/index.ts";
import { findIndex, readingIndex } from "../access.ts";
import { Execution } from "../query/execution.ts";
import { explain } from "../query/explain.ts";
import { prepareQuery } from "../query/query.ts";
import { collect } from "../request/collect.ts";
import { rank } from "../request/rank.ts";
import { writeResults } from "../request/reply.ts";
import { SearchRequest } from "../request/request.ts";

const search = defineCommand({
  name: "FT.SEARCH",
  summary: "Finds the documents that match a query.",
  syntax:
    "index query [NOCONTENT] [VERBATIM] [WITHSCORES] [RETURN count field ...] [SORTBY field [ASC | DESC]] " +
    "[LIMIT offset count] [PARAMS count name value ...] [DIALECT dialect] [option ...]",
  since: "1.0.0",
  arity: -3,
  flags: ["readonly"],
  run: readingIndex((call, args, index) => {
    const request = new SearchRequest(call.host, args);
    const execution = new Execution(index, prepareQuery(index, request.text, request.options));
    writeResults(call.reply, request, collect(execution, request, rank(execution, request)));
  }),
});

function explanationOf(call: ModuleCall, args: Arguments): string {
  const name = args.text();
  const index = findIndex(call, name, `${name}: no such index`);
  const { text, options } = new SearchRequest(call.host, args);
  return explain(prepareQuery(index, text, options).root, "", options.fields);
}

const explaining = { syntax: "index query [option ...]", since: "1.0.0", arity: -3, flags: ["readonly"] } as const;

const explainText = defineCommand({
  ...explaining,
  name: "FT.EXPLAIN",
  summary: "Shows how a query is understood.",
  run: (call, args) => call.reply.bulkText(explanationOf(call, args)),
});

const explainLines = defineCommand({
  ...explaining,
  name: "FT.EXPLAINCLI",
  summary: "Shows how a query is understood, as a list of lines.",
  run(call, args) {
    const lines = explanationOf(call, args).split("\n");
    call.reply.array(lines.length);
    for (const line of lines) call.reply.status(line);
  },
});

export const SEARCHING_COMMANDS = [search, explainText, explainLines];
