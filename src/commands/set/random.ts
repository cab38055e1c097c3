import type { Call } from "../../engine/call.ts";
import { defineCommand } from "../../engine/command.ts";
import { BoxedSet } from "../../keyspace/set/boxed-set.ts";
import type { Members } from "../../keyspace/set/members.ts";
import { readSet, StoredSet } from "../../keyspace/set/stored-set.ts";
import { ValueType } from "../../keyspace/values.ts";
import { NONE } from "../../memory/heap.ts";
import type { Slice } from "../../memory/slice.ts";
import type { Random } from "../../platform/random.ts";
import { SYNTAX_ERROR } from "../../protocol/errors.ts";
import { BatchedEffect } from "../batched-effect.ts";
import { firstKey } from "../keys.ts";
import { distinctEntries, distinctIndexes, Sampling } from "../sampling.ts";
import { replyMembers } from "./read.ts";
import { commitRemoval } from "./write.ts";

function pickOne(random: Random, set: Members): number {
  return set instanceof BoxedSet ? set.table.randomEntry() : random.below(set.size);
}

function pickDistinct(random: Random, set: Members, count: number): number[] {
  return set instanceof BoxedSet ? distinctEntries(random, set.table, count) : distinctIndexes(random, set.size, count);
}

function replySample(call: Call, set: Members, sampling: Sampling): void {
  const write = (pick: number): number => {
    const member = set.memberAt(pick);
    call.reply.bulk(member);
    return member.length;
  };
  if (set.size === 0) call.reply.array(0);
  else if (set instanceof BoxedSet) sampling.replyFromTable(call, set.table, write);
  else sampling.replyByIndex(call, set.size, write);
}

const srandmember = defineCommand({
  name: "SRANDMEMBER",
  summary: "Picks members of a set at random. A negative count allows repeats.",
  syntax: "key [count:int]",
  since: "1.0.0",
  arity: -2,
  flags: ["readonly"],
  acl: ["set"],
  keys: firstKey("ro", "access"),
  tips: ["nondeterministic_output"],
  run(call, args) {
    const { db, reply } = call;
    const key = args.next();
    if (args.remaining > 1) throw SYNTAX_ERROR;
    const sampling = args.hasNext ? new Sampling(args) : undefined;
    const set = readSet(db, key);
    if (sampling !== undefined) replySample(call, set, sampling);
    else if (set.size === 0) reply.null();
    else reply.bulk(set.memberAt(pickOne(db.storage.random, set)));
  },
});

/** Replies with the picked members, without a header, and removes them. */
function pop(call: Call, key: Slice, set: StoredSet, picks: number[]): void {
  const { contents } = set;
  for (const pick of picks) call.reply.bulk(contents.memberAt(pick));
  if (call.isLogged) {
    const removal = new BatchedEffect(call, ["SREM", key]);
    for (const pick of picks) removal.add(contents.wordAt(pick));
    removal.flush();
  }
  set.removePicks(picks);
  commitRemoval(call.db, key, set, "spop");
}

function popMany(call: Call, key: Slice, count: number): void {
  const { db, reply } = call;
  const record = db.edit(key, ValueType.Set);
  if (record === NONE || count === 0) return reply.set(0);
  const set = new StoredSet(db, key, record, call.config);
  if (count < set.contents.size) {
    reply.set(count);
    return pop(call, key, set, pickDistinct(db.storage.random, set.contents, count));
  }
  replyMembers(reply, set.contents);
  db.commit(key, "spop");
  db.delete(key);
  call.propagate(db.keyspace.deletions.sideEffect, key);
}

const spop = defineCommand({
  name: "SPOP",
  summary: "Removes members of a set at random, and replies with them.",
  syntax: "key [count:int]",
  since: "1.0.0",
  arity: -2,
  flags: ["write", "fast"],
  acl: ["set"],
  keys: firstKey("rw", "access", "delete"),
  tips: ["nondeterministic_output"],
  run(call, args) {
    const { db } = call;
    const key = args.next();
    if (args.remaining > 1) throw SYNTAX_ERROR;
    if (args.hasNext) return popMany(call, key, args.nonNegative());
    const record = db.edit(key, ValueType.Set);
    if (record === NONE) return call.reply.null();
    const set = new StoredSet(db, key, record, call.config);
    pop(call, key, set, [pickOne(db.storage.random, set.contents)]);
  },
});

export const randomCommands = [srandmember, spop];
