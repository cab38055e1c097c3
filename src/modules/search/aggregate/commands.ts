import { type Arguments, CommandError, defineCommand } from "../../../module-api/index.ts";
import { findIndex, readingIndex } from "../access.ts";
import { unknownArgument } from "../arguments.ts";
import { aggregateHere, firstPage, nextPage, type Then } from "./answering.ts";
import { Cursors } from "./cursors.ts";
import { type Page, writePage } from "./reply.ts";
import { AggregateRequest } from "./request.ts";

export const NOT_FOUND = new CommandError("Cursor not found");
export const DOES_NOT_EXIST = new CommandError("Cursor does not exist");
const BAD_ID = new CommandError("Bad cursor ID");
const BAD_COUNT = new CommandError("Bad value for COUNT");

export const replyWithPage: Then<Page> = (call, page) => writePage(call.reply, page);

/** The arguments of FT.CURSOR after the index. Without COUNT, the count is 0. */
export function readCursorArguments(args: Arguments): { id: number; count: number } {
  const id = args.integer(BAD_ID);
  const count = args.accept("COUNT") ? args.nonNegative(BAD_COUNT) : 0;
  if (args.hasNext) throw unknownArgument(args);
  return { id, count };
}

const aggregate = defineCommand({
  name: "FT.AGGREGATE",
  summary: "Groups, transforms, filters and sorts the documents that match a query.",
  syntax:
    "index query [LOAD count field ...] [GROUPBY count property ...] [REDUCE function count argument ...] " +
    "[APPLY expression AS name] [FILTER expression] [SORTBY count property ...] [LIMIT offset count] [WITHCURSOR] " +
    "[option ...]",
  since: "1.1.0",
  arity: -3,
  flags: ["readonly"],
  run: readingIndex((call, args, index) => {
    firstPage(call, { index, request: new AggregateRequest(call.host, args) }, aggregateHere, replyWithPage);
  }),
});

const traits = { since: "1.1.0", flags: ["readonly"] } as const;

const read = defineCommand({
  ...traits,
  name: "FT.CURSOR READ",
  summary: "Replies with the next rows of an aggregation.",
  syntax: "index cursor [COUNT count]",
  arity: -4,
  run: readingIndex((call, args, index) => {
    const { id, count } = readCursorArguments(args);
    const cursor = call.host.state(Cursors).take(id, index, call.user, count);
    if (cursor === undefined) throw NOT_FOUND;
    nextPage(call, cursor, aggregateHere, replyWithPage);
  }),
});

const del = defineCommand({
  ...traits,
  name: "FT.CURSOR DEL",
  summary: "Deletes a cursor.",
  syntax: "index cursor",
  arity: 4,
  run(call, args) {
    const index = findIndex(call, args.text());
    if (call.host.state(Cursors).take(args.integer(BAD_ID), index, call.user) === undefined) throw DOES_NOT_EXIST;
    call.reply.ok();
  },
});

const collect = defineCommand({
  ...traits,
  name: "FT.CURSOR GC",
  summary: "Deletes the cursors that have been idle for too long, and counts them.",
  syntax: "index ignored",
  arity: 4,
  run: (call) => call.reply.integer(call.host.state(Cursors).sweep()),
});

export const AGGREGATE_COMMANDS = [
  aggregate,
  defineCommand({ name: "FT.CURSOR", summary: "Reads an aggregation in parts.", since: "1.1.0", arity: -2 }),
  read,
  del,
  collect,
];
