import type { ModuleCall } from "../../../module-api/index.ts";
import { sizeOf } from "../expression/datum.ts";
import { Execution } from "../query/execution.ts";
import { prepareQuery } from "../query/query.ts";
import type { SearchIndex } from "../search-index.ts";
import { type Cursor, Cursors } from "./cursors.ts";
import { Pipeline, type Table } from "./pipeline.ts";
import type { Page } from "./reply.ts";
import type { AggregateRequest } from "./request.ts";

/** Roughly, for each byte of a request's words once they are parsed. */
const REQUEST_OVERHEAD = 8;

/** The rest of a command, which may run in a later turn and then has a new call. */
export type Then<Value> = (call: ModuleCall, value: Value) => void;

export interface Job {
  readonly index: SearchIndex;
  readonly request: AggregateRequest;
  /** The only documents to look at. */
  readonly keys?: readonly string[];
}

/** Runs an aggregation on this server, or on all of a cluster. */
export type Aggregator = (call: ModuleCall, job: Job, then: Then<Table>) => void;

export const aggregateHere: Aggregator = (call, { index, request, keys }, then) => {
  const execution = new Execution(index, prepareQuery(index, request.text, request.options));
  then(call, new Pipeline(execution, request).runAll(execution, keys));
};

/** Gives all rows or, WITHCURSOR, the first. */
export function firstPage(call: ModuleCall, job: Job, aggregator: Aggregator, then: Then<Page>): void {
  const { index, request } = job;
  const { cursor: settings } = request;
  aggregator(call, job, (resumed, table) => {
    if (settings === undefined) return then(resumed, table);
    const { host, user } = resumed;
    const cursors = host.state(Cursors);
    const bytes = sizeOf(table.rows) + REQUEST_OVERHEAD * sizeOf(request.words);
    if (table.rows.length > settings.batchSize) cursors.checkRoom(index, bytes);
    const cursor = { id: cursors.newId(), index, user, request, table, bytes, ...settings, position: 0, lastUsedMs: 0 };
    nextPage(resumed, cursor, aggregator, then);
  });
}

/** The cursor has been taken from `Cursors`. It is put back only with a page, so no failure can leave a gap in its rows. */
export function nextPage(call: ModuleCall, cursor: Cursor, aggregator: Aggregator, then: Then<Page>): void {
  const { index, request, table } = cursor;
  const batch = table.rows.slice(cursor.position, cursor.position + cursor.batchSize);
  cursor.position += batch.length;
  const finish: Then<Pick<Table, "rows">> = (resumed, { rows }) => {
    const hasMore = cursor.position < table.rows.length;
    if (hasMore) resumed.host.state(Cursors).put(cursor);
    then(resumed, { total: table.total, rows, cursorId: hasMore ? cursor.id : 0 });
  };
  if (table.hasKeys) aggregator(call, { index, request, keys: batch as string[] }, finish);
  else finish(call, { rows: batch });
}
