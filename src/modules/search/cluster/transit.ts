/**
 * Makes each document count once while slots move. In the first round a shard answers for the slots that it owns, and
 * names its documents in those that are leaving. In a second, all shards answer for the other documents of those
 * slots, and of any that changed hands between two answers. A key reaches its target before it leaves its source, so
 * one that the first round missed is there in the second.
 */
import { CommandError, type ModuleHost, SLOT_COUNT, type SlotRange } from "../../../module-api/index.ts";
import type { SearchIndex } from "../search-index.ts";

/** What a shard says of its slots with each answer. */
export type Claim = readonly [
  owned: readonly SlotRange[],
  leaving: readonly (readonly [slot: number, keys: readonly string[]])[],
  arriving: readonly number[],
];

/** What is left for the second round. With no slots, it stands for the first. */
export interface Remainder {
  readonly slots: readonly number[];
  readonly countedKeys: readonly string[];
}

export const FIRST_ROUND: Remainder = { slots: [], countedKeys: [] };

function serves([owned, , arriving]: Claim, slot: number): boolean {
  return arriving.includes(slot) || owned.some(([first, last]) => slot >= first && slot <= last);
}

function idsIn({ db, contents }: SearchIndex, slots: readonly number[]): number[] {
  const ids = slots.flatMap((slot) => db.keysInSlot(slot).map((key) => contents.documents.idOf(key)));
  return ids.filter((id) => id !== 0);
}

/** This shard's claim, and the documents that it must leave out. */
export function shareOf(host: ModuleHost, index: SearchIndex, remainder: Remainder): [Claim, hidden: number[]] {
  const { documents } = index.contents;
  const { owned, leaving, arriving, foreign } = host.slots();
  const keyOf = (id: number): string => documents.keyOf(id).toString();
  if (remainder.slots.length === 0) {
    return [[owned, leaving.map((slot) => [slot, idsIn(index, [slot]).map(keyOf)]), arriving], idsIn(index, foreign)];
  }
  const claim: Claim = [owned, [], arriving];
  const counted = new Set(remainder.countedKeys);
  const served = remainder.slots.filter((slot) => serves(claim, slot));
  const shown = new Set(idsIn(index, served).filter((id) => !counted.has(keyOf(id))));
  const hidden: number[] = [];
  for (let id = 1; id <= documents.lastId; id++) if (documents.has(id) && !shown.has(id)) hidden.push(id);
  return [claim, hidden];
}

function isSettled(claims: readonly Claim[]): boolean {
  const ranges = claims.flatMap(([owned]) => owned).sort((a, b) => a[0] - b[0]);
  const isWhole = ranges.every(([first], i) => first === (i === 0 ? 0 : ranges[i - 1][1] + 1));
  return isWhole && ranges.at(-1)?.[1] === SLOT_COUNT - 1 && claims.every(([, leaving]) => leaving.length === 0);
}

/** After the first round. Undefined if two shards have answered for one slot, so that it has to be asked again. */
export function remainderOf(claims: readonly Claim[]): Remainder | undefined {
  if (isSettled(claims)) return FIRST_ROUND;
  const answers = new Uint16Array(SLOT_COUNT);
  for (const [first, last] of claims.flatMap(([owned]) => owned))
    for (let slot = first; slot <= last; slot++) answers[slot]++;
  const leaving = claims.flatMap(([, each]) => each);
  // A source hears only after a while that its target has taken over.
  for (const [slot, keys] of leaving) if (keys.length === 0) answers[slot]--;
  if (answers.some((count) => count > 1)) return undefined;
  for (const [slot, keys] of leaving) if (keys.length > 0) answers[slot] = 0;
  return {
    slots: [...answers.keys()].filter((slot) => answers[slot] === 0),
    countedKeys: leaving.flatMap(([, keys]) => keys),
  };
}

/** After the second round. */
export function unservedSlot({ slots }: Remainder, claims: readonly Claim[]): CommandError | undefined {
  const slot = slots.find((each) => !claims.some((claim) => serves(claim, each)));
  return slot === undefined ? undefined : new CommandError(`CLUSTERDOWN No shard answers for slot ${slot}`);
}
