import { formatDouble, type Reply } from "../../../module-api/index.ts";
import type { Explanation } from "../matches/scorer.ts";
import type { Result, Results, Text } from "./collect.ts";
import type { SearchRequest } from "./request.ts";

export function writeText(reply: Reply, text: Text | undefined): void {
  if (text === undefined) reply.null();
  else if (typeof text === "string") reply.bulkText(text);
  else reply.bulk(text);
}

function writeExplanation(reply: Reply, explanation: Explanation): void {
  if (typeof explanation === "string") return reply.status(explanation);
  const [line, parts] = explanation;
  reply.array(2);
  reply.status(line);
  reply.array(parts.length);
  for (const part of parts) writeExplanation(reply, part);
}

function writeScore(reply: Reply, { score, explanation }: Result): void {
  if (explanation !== undefined) reply.array(2);
  reply.double(score);
  if (explanation !== undefined) writeExplanation(reply, explanation);
}

function writeSortKey(reply: Reply, { sortKey }: Result): void {
  if (sortKey === undefined) reply.null();
  else reply.bulkText(typeof sortKey === "number" ? `#${formatDouble(sortKey)}` : `$${sortKey}`);
}

function writeFields(reply: Reply, { fields }: Result): void {
  reply.map(fields.length / 2);
  for (const text of fields) writeText(reply, text);
}

type Part<Item = Result> = readonly [name: string, write: (reply: Reply, item: Item) => void];

function partsOf({ flags }: SearchRequest): Part[] {
  const parts: Part[] = [["id", (reply, { key }) => writeText(reply, key)]];
  if (flags.has("WITHSCORES")) parts.push(["score", writeScore]);
  if (flags.has("WITHPAYLOADS")) parts.push(["payload", (reply, { payload }) => writeText(reply, payload)]);
  if (flags.has("WITHSORTKEYS")) parts.push(["sortkey", writeSortKey]);
  if (!flags.has("NOCONTENT")) parts.push(["extra_attributes", writeFields]);
  return parts;
}

/** In RESP3 it is a map, and the caller writes `morePairs` of it. */
export function writeResults(reply: Reply, request: SearchRequest, { total, results }: Results, morePairs = 0): void {
  const parts = partsOf(request);
  writeItems(reply, total, results, parts, morePairs);
}

/** The form that FT.SEARCH and FT.AGGREGATE share. */
export function writeItems<Item>(
  reply: Reply,
  total: number,
  results: readonly Item[],
  parts: readonly Part<Item>[],
  morePairs: number,
): void {
  if (reply.protocol === 2) {
    reply.array(1 + results.length * parts.length);
    reply.integer(total);
    for (const result of results) for (const part of parts) part[1](reply, result);
    return;
  }
  reply.map(5 + morePairs);
  reply.status("attributes");
  reply.array(0);
  reply.status("format");
  reply.status("STRING");
  reply.status("results");
  reply.array(results.length);
  for (const result of results) {
    reply.map(parts.length + 1);
    for (const [name, write] of parts) {
      reply.status(name);
      write(reply, result);
    }
    reply.status("values");
    reply.array(0);
  }
  reply.status("total_results");
  reply.integer(total);
  reply.status("warning");
  reply.array(0);
}
