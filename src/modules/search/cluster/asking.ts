import { type Arguments, CommandError, type ModuleCall, type Word } from "../../../module-api/index.ts";
import type { Then } from "../aggregate/answering.ts";
import { readList } from "../arguments.ts";
import { Catalog } from "../catalog.ts";
import type { Datum } from "../expression/datum.ts";
import type { SearchIndex } from "../search-index.ts";
import { Fingerprints, shareDefinitions } from "./definitions.ts";
import { type Claim, FIRST_ROUND, type Remainder, remainderOf, shareOf, unservedSlot } from "./transit.ts";
import { counted, decodeAll, encode, PATIENCE_MS, SHARD_COMMAND } from "./wire.ts";

const MAX_ATTEMPTS = 8;
/** For a query without a timeout. */
const MAX_PATIENCE_MS = 3_600_000;
const KEEP_MOVING = new CommandError("TRYAGAIN The shards do not agree on who has a slot");
const LACKS_INDEX = "a shard lacks this index. Repeat its FT.CREATE, or drop it";

/** Something that each shard answers about its documents in one index. */
export interface Question<Answer extends Datum> {
  readonly name: string;
  /** It is answered even while the index is being built. */
  readonly isImmediate?: boolean;
  /** Sees only the documents that the shard is to answer for. A supplement is its second answer, about a few more. */
  answer(index: SearchIndex, args: Arguments, isSupplement: boolean): Answer;
}

export interface Inquiry<Answer extends Datum> {
  readonly index: SearchIndex;
  readonly question: Question<Answer>;
  readonly words: readonly Word[];
  readonly timeoutMs: number;
}

/** How a shard is told which index is meant. The caller's rights were checked against this very definition. */
export function naming({ host, name, definition }: SearchIndex): string[] {
  return [name, host.state(Fingerprints).of(definition)];
}

/** Reads what `naming` wrote. */
export function readNamedIndex({ host }: ModuleCall, args: Arguments): SearchIndex {
  const name = args.text();
  const index = host.state(Catalog).indexes.get(name);
  if (index === undefined) throw new CommandError(`${name}: ${LACKS_INDEX}`);
  if (args.text() === naming(index)[1]) return index;
  throw new CommandError(`${name}: the shards differ in this index. Repeat the FT.ALTER that failed, or drop it`);
}

export function patienceFor(timeoutMs: number): number {
  return Math.min((timeoutMs || Infinity) + PATIENCE_MS, MAX_PATIENCE_MS);
}

/** Gives answers that together cover each document of the cluster once, or fails. */
export function inquire<Answer extends Datum>(call: ModuleCall, inquiry: Inquiry<Answer>, then: Then<Answer[]>): void {
  const { index, question, words, timeoutMs } = inquiry;
  const { definition, contents } = index;
  const head = [SHARD_COMMAND, "QUERY", ...naming(index), question.name];
  let attempts = 0;
  let hasShared = false;

  const ask = (asker: ModuleCall, remainder: Remainder, next: Then<[Claim, Answer][]>): void => {
    const command = [...head, ...counted(remainder.slots), ...counted(remainder.countedKeys), ...words];
    asker.askShards(command, patienceFor(timeoutMs), (resumed, replies) => {
      if (index.isDropped) throw new CommandError(`${index.name}: no such index`);
      if (index.definition !== definition || index.contents !== contents) {
        throw new CommandError("TRYAGAIN The index has changed during the query");
      }
      const isLacking = replies.some((reply) => reply instanceof CommandError && reply.message.endsWith(LACKS_INDEX));
      if (!isLacking || hasShared) return next(resumed, decodeAll(replies));
      hasShared = true;
      shareDefinitions(resumed, start);
    });
  };
  const retry = (asker: ModuleCall, error: CommandError): void => {
    if (++attempts === MAX_ATTEMPTS) throw error;
    start(asker);
  };
  const start = (asker: ModuleCall): void =>
    ask(asker, FIRST_ROUND, (resumed, first) => {
      const remainder = remainderOf(first.map(([claim]) => claim));
      if (remainder === undefined) return retry(resumed, KEEP_MOVING);
      if (remainder.slots.length === 0)
        return then(
          resumed,
          first.map(([, answer]) => answer),
        );
      ask(resumed, remainder, (last, second) => {
        const error = unservedSlot(
          remainder,
          second.map(([claim]) => claim),
        );
        if (error !== undefined) return retry(last, error);
        then(
          last,
          [...first, ...second].map(([, answer]) => answer),
        );
      });
    });
  start(call);
}

/** A shard's side of one round. */
export function answerQuestion(call: ModuleCall, args: Arguments, index: SearchIndex, question: Question<Datum>): void {
  const remainder = { slots: readList(args, "QUERY").map(Number), countedKeys: readList(args, "QUERY") };
  const [claim, hidden] = shareOf(call.host, index, remainder);
  const isSupplement = remainder.slots.length > 0;
  const answer = index.contents.documents.without(hidden, () => question.answer(index, args, isSupplement));
  call.reply.bulkText(encode([claim, answer]));
}
