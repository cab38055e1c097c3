import { type Arguments, CommandError, type ModuleCall } from "../../../module-api/index.ts";
import { type Aggregator, nextPage, type Then } from "../aggregate/answering.ts";
import { DOES_NOT_EXIST, NOT_FOUND, readCursorArguments, replyWithPage } from "../aggregate/commands.ts";
import { Cursors } from "../aggregate/cursors.ts";
import { Pipeline } from "../aggregate/pipeline.ts";
import type { Page } from "../aggregate/reply.ts";
import { AggregateRequest } from "../aggregate/request.ts";
import { readList } from "../arguments.ts";
import type { Datum } from "../expression/datum.ts";
import { Meter } from "../matches/meter.ts";
import { OPTIONS } from "../options.ts";
import type { SearchIndex } from "../search-index.ts";
import { inquire, naming, patienceFor, type Question, readNamedIndex } from "./asking.ts";
import { nearestOf } from "./searching.ts";
import { executionOf, gatherStatistics, readStatistics, settledWords, statisticsQuestion } from "./statistics.ts";
import { counted, decodeAll, encode, SHARD_COMMAND } from "./wire.ts";

type Neighbour = readonly [distance: number | undefined, values: Datum[]];

/** For a KNN query there is a `k`, and the data are neighbours. */
type Part = readonly [yieldNames: readonly string[], k: number | undefined, data: Datum];

export const AGGREGATE_STATISTICS = statisticsQuestion("AGGREGATESTATS", AggregateRequest);

export const AGGREGATE: Question<Part> = {
  name: "AGGREGATE",
  answer(index, args) {
    const statistics = readStatistics(args);
    const keys = readList(args, "QUERY");
    const request = new AggregateRequest(index.host, args);
    const execution = executionOf(index, request, statistics);
    const pipeline = new Pipeline(execution, request);
    const { nearest, yields } = execution;
    const names = [...yields.keys()];
    if (nearest === undefined)
      return [names, undefined, pipeline.runPart(execution, keys.length > 0 ? keys : undefined)];
    const distances = yields.get(nearest.distanceName);
    return [names, nearest.k, pipeline.detachMatches(execution, (id, values) => [distances?.get(id), values])];
  },
};

export const aggregateEverywhere: Aggregator = (call, { index, request, keys }, then) => {
  const words = settledWords(request.words, request);
  const { timeoutMs } = request.options;
  const scoring = { index, request, words, question: request.addsScores ? AGGREGATE_STATISTICS : undefined };
  gatherStatistics(call, scoring, (resumed, statistics) => {
    const inquiry = { index, question: AGGREGATE, words: [...statistics, ...counted(keys ?? []), ...words], timeoutMs };
    inquire(resumed, inquiry, (last, parts) => {
      const [[yieldNames, k]] = parts;
      const yields = new Map(yieldNames.map((name) => [name, new Map()]));
      const meter = new Meter(last.host, timeoutMs);
      const pipeline = new Pipeline({ index, contents: index.contents, meter, yields }, request);
      const data = parts.map((part) => part[2]);
      if (k === undefined) return then(last, pipeline.mergeParts(data, keys !== undefined));
      then(last, pipeline.runDetached(nearestOf((data as Neighbour[][]).flat(), k).map(([, values]) => values)));
    });
  });
};

export type CursorAction = "READ" | "DEL";

interface CursorUse {
  readonly action: CursorAction;
  readonly index: SearchIndex;
  readonly user: string;
  readonly id: number;
  readonly count: number;
}

/** Returns whether this node has the cursor. A deletion gives no page. */
function useCursorHere(
  call: ModuleCall,
  { action, index, user, id, count }: CursorUse,
  then: Then<Page | undefined>,
): boolean {
  const cursor = call.host.state(Cursors).take(id, index, user, count);
  if (cursor === undefined) return false;
  if (action === "DEL") then(call, undefined);
  else nextPage(call, cursor, aggregateEverywhere, then);
  return true;
}

const replyToCursorUse: Then<Page | undefined> = (call, page) => (page ? replyWithPage(call, page) : call.reply.ok());

type Forwarded = readonly [] | readonly [total: number, rows: readonly Datum[], cursorId: number | undefined];

/** A cursor stays on the node that opened it. Clients send a command without keys to any node, which passes it on. */
export function useCursor(call: ModuleCall, args: Arguments, index: SearchIndex, action: CursorAction): void {
  const { id, count } = readCursorArguments(args);
  const { user, host } = call;
  if (useCursorHere(call, { action, index, user, id, count }, replyToCursorUse)) return;
  const words = [SHARD_COMMAND, "CURSOR", ...naming(index), action, user, id, "COUNT", count];
  call.askShards(words, 2 * patienceFor(host.setting(OPTIONS.timeout)), (resumed, replies) => {
    const found = replies.find((reply) => typeof reply === "string");
    if (found === undefined) {
      throw replies.find((reply) => reply instanceof CommandError) ?? (action === "DEL" ? DOES_NOT_EXIST : NOT_FOUND);
    }
    const [[total, rows, cursorId]] = decodeAll<Forwarded>([found]);
    replyToCursorUse(resumed, rows && { total: total as number, rows, cursorId });
  });
}

/** A shard's side of `useCursor`. */
export function useForwardedCursor(call: ModuleCall, args: Arguments): void {
  const index = readNamedIndex(call, args);
  const use = { index, action: args.oneOf(["READ", "DEL"]), user: args.text(), ...readCursorArguments(args) };
  const isHere = useCursorHere(call, use, ({ reply }, page) => {
    reply.bulkText(encode(page === undefined ? [] : [page.total, page.rows, page.cursorId]));
  });
  if (!isHere) call.reply.null();
}
