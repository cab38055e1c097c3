import type { Arguments } from "../../engine/arguments.ts";
import { defineCommand } from "../../engine/command.ts";
import { listCursor, listCursorFrom, listElement, listLength } from "../../keyspace/list/list.ts";
import type { Records } from "../../keyspace/records.ts";
import { ValueType } from "../../keyspace/values.ts";
import { type Handle, NONE } from "../../memory/heap.ts";
import { INT64_MAX } from "../../memory/int64.ts";
import type { Slice } from "../../memory/slice.ts";
import { CommandError, SYNTAX_ERROR } from "../../protocol/errors.ts";
import { clampRange } from "../index-range.ts";
import { firstKey } from "../keys.ts";
import { replyElements, resolveIndex } from "./shared.ts";

const ZERO_RANK = new CommandError(
  "ERR RANK can't be zero: use 1 to start from the first match, 2 from the second ... or use negative to start from the end of the list",
);
const NEGATIVE_COUNT = new CommandError("ERR COUNT can't be negative");
const NEGATIVE_MAXLEN = new CommandError("ERR MAXLEN can't be negative");

const llen = defineCommand({
  name: "LLEN",
  summary: "Counts the elements of a list.",
  syntax: "key",
  since: "1.0.0",
  arity: 2,
  flags: ["readonly", "fast"],
  acl: ["list"],
  keys: firstKey("ro"),
  run({ db, reply }, args) {
    const record = db.read(args.next(), ValueType.List);
    reply.integer(record === NONE ? 0 : listLength(db.records, record));
  },
});

const lindex = defineCommand({
  name: "LINDEX",
  summary: "Replies with the element at an index. A negative index counts from the tail.",
  syntax: "key index:int",
  since: "1.0.0",
  arity: 3,
  flags: ["readonly"],
  acl: ["list"],
  keys: firstKey("ro", "access"),
  run({ db, reply }, args) {
    const record = db.read(args.next(), ValueType.List);
    const index = record === NONE ? undefined : resolveIndex(args.integer(), listLength(db.records, record));
    if (index === undefined) reply.null();
    else reply.bulk(listElement(db.records, record, index));
  },
});

const lrange = defineCommand({
  name: "LRANGE",
  summary: "Replies with the elements from one index to another, both included.",
  syntax: "key start:int stop:int",
  since: "1.0.0",
  arity: 4,
  flags: ["readonly"],
  acl: ["list"],
  keys: firstKey("ro", "access"),
  run({ db, reply }, args) {
    const key = args.next();
    const start = args.integer();
    const stop = args.integer();
    const record = db.read(key, ValueType.List);
    if (record === NONE) return reply.array(0);
    const { first, count } = clampRange(start, stop, listLength(db.records, record));
    replyElements(reply, listCursor(db.records, record, first, "LEFT"), count);
  },
});

interface Search {
  /** Which match is the first to report. A negative rank searches from the tail. */
  rank: number;
  /** Undefined asks for one match, and not in an array. */
  count: number | undefined;
  maxCompared: number;
}

function readSearch(args: Arguments): Search {
  const search: Search = { rank: 1, count: undefined, maxCompared: Infinity };
  while (args.hasNext) {
    if (args.accept("RANK")) search.rank = args.integerIn(-INT64_MAX, INT64_MAX);
    else if (args.accept("COUNT")) search.count = args.nonNegative(NEGATIVE_COUNT) || Infinity;
    else if (args.accept("MAXLEN")) search.maxCompared = args.nonNegative(NEGATIVE_MAXLEN) || Infinity;
    else throw SYNTAX_ERROR;
    if (search.rank === 0) throw ZERO_RANK;
  }
  return search;
}

/** Calls `report` with the index of each match that the search asks for, and counts them. */
function findMatches(
  records: Records,
  record: Handle,
  element: Slice,
  { rank, count = 1, maxCompared }: Search,
  report: (index: number) => void,
): number {
  const length = listLength(records, record);
  const cursor = listCursorFrom(records, record, rank > 0 ? "LEFT" : "RIGHT");
  const steps = Math.min(length, maxCompared);
  const skipped = Math.abs(rank) - 1;
  let matches = 0;
  for (let step = 0; step < steps && matches - skipped < count; step++) {
    if (cursor.next().equals(element) && ++matches > skipped) report(rank > 0 ? step : length - 1 - step);
  }
  return Math.max(0, matches - skipped);
}

const lpos = defineCommand({
  name: "LPOS",
  summary: "Replies with the index of an element in a list, or with those of several of its occurrences.",
  syntax: "key element [RANK rank:int] [COUNT num-matches:int] [MAXLEN len:int]",
  since: "6.0.6",
  arity: -3,
  flags: ["readonly"],
  acl: ["list"],
  keys: firstKey("ro", "access"),
  run({ db, reply }, args) {
    const key = args.next();
    const element = args.next();
    const search = readSearch(args);
    const record = db.read(key, ValueType.List);
    const mark = reply.mark();
    const found = record === NONE ? 0 : findMatches(db.records, record, element, search, (at) => reply.integer(at));
    if (search.count !== undefined) reply.headerAt(mark, "array", found);
    else if (found === 0) reply.null();
  },
});

export const readCommands = [llen, lindex, lrange, lpos];
