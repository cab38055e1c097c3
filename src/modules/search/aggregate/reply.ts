import type { Reply } from "../../../module-api/index.ts";
import { type Datum, formatNumber, isList } from "../expression/datum.ts";
import { writeItems } from "../request/reply.ts";

export interface Page {
  readonly total: number;
  readonly rows: readonly Datum[];
  /** Undefined without WITHCURSOR, and 0 at the end. */
  readonly cursorId?: number;
}

function writeDatum(reply: Reply, datum: Datum): void {
  if (typeof datum === "string") return reply.bulkText(datum);
  if (typeof datum === "number") {
    return Number.isSafeInteger(datum) ? reply.bulkInteger(datum + 0) : reply.bulkText(formatNumber(datum));
  }
  if (!isList(datum)) return reply.null();
  reply.array(datum.length);
  for (const element of datum) writeDatum(reply, element);
}

function writeRow(reply: Reply, row: Datum): void {
  const pairs = row as readonly Datum[];
  reply.map(pairs.length / 2);
  for (const datum of pairs) writeDatum(reply, datum);
}

/** `morePairs` is as for `writeResults`. */
export function writePage(reply: Reply, { total, rows, cursorId }: Page, morePairs = 0): void {
  if (cursorId !== undefined) reply.array(2);
  writeItems(reply, total, rows, [["extra_attributes", writeRow]], morePairs);
  if (cursorId !== undefined) reply.integer(cursorId);
}
