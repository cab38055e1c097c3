import type { Arguments } from "../../engine/arguments.ts";
import { defineCommand } from "../../engine/command.ts";
import { readSortedSet } from "../../keyspace/sorted-set/access.ts";
import { AddFlag, SortedSetEditor } from "../../keyspace/sorted-set/editor.ts";
import { ABSENT, type SortedSet } from "../../keyspace/sorted-set/sorted-set.ts";
import type { Slice } from "../../memory/slice.ts";
import { SYNTAX_ERROR } from "../../protocol/errors.ts";
import { decodePosition, encodePosition, geohashText, type Position } from "../../structures/geo/geohash.ts";
import { metersBetween } from "../../structures/geo/sphere.ts";
import { firstKey } from "../keys.ts";
import { readPosition, readUnitMeters, UNIT_SYNTAX } from "./arguments.ts";
import { replyDistance, replyPosition } from "./replies.ts";

export const READ_TRAITS = { flags: ["readonly"], acl: ["geo"], keys: firstKey("ro", "access") } as const;

const ADD_OPTIONS = ["NX", "XX", "CH"] as const;
/** A longitude, a latitude and a name. */
const WORDS_PER_MEMBER = 3;

export function positionOf(set: SortedSet, member: Slice): Position | undefined {
  const place = set.find(member);
  return place === ABSENT ? undefined : decodePosition(set.scoreOf(place));
}

/** The scores of all the members that follow. It leaves the cursor where it was. */
function readScores(args: Arguments): number[] {
  const first = args.position;
  const scores = new Array<number>((args.remaining / WORDS_PER_MEMBER) | 0);
  for (let i = 0; i < scores.length; i++, args.position++) scores[i] = encodePosition(readPosition(args));
  args.position = first;
  return scores;
}

const geoadd = defineCommand({
  name: "GEOADD",
  summary: "Adds members to a sorted set with their positions as scores, or moves them.",
  syntax: "key [NX | XX] [CH] (longitude:float latitude:float member)...",
  since: "3.2.0",
  arity: -5,
  flags: ["write", "denyoom"],
  acl: ["geo"],
  keys: firstKey("rw", "update"),
  memberIndex: -1,
  run({ db, config, reply }, args) {
    const key = args.next();
    let flags = 0;
    let countsMoves = false;
    for (let option = args.acceptOneOf(ADD_OPTIONS); option !== undefined; option = args.acceptOneOf(ADD_OPTIONS)) {
      if (option === "CH") countsMoves = true;
      else flags |= option === "NX" ? AddFlag.OnlyNew : AddFlag.OnlyExisting;
    }
    const isContradictory = flags === (AddFlag.OnlyNew | AddFlag.OnlyExisting);
    if (isContradictory || !args.hasNext || args.remaining % WORDS_PER_MEMBER !== 0) throw SYNTAX_ERROR;
    const scores = readScores(args);
    const editor = new SortedSetEditor(db, key, config);
    editor.expect(scores.length);
    for (let i = 0; i < scores.length; i++) {
      args.position += WORDS_PER_MEMBER - 1;
      editor.add(args.next(), scores[i], flags);
    }
    editor.commit("zadd");
    reply.integer(editor.addedCount + (countsMoves ? editor.rescoredCount : 0));
  },
});

const geopos = defineCommand({
  name: "GEOPOS",
  summary: "Replies with the longitude and latitude of members.",
  syntax: "key [member...]",
  since: "3.2.0",
  arity: -2,
  ...READ_TRAITS,
  run({ db, reply }, args) {
    const set = readSortedSet(db, args.next());
    reply.array(args.remaining);
    while (args.hasNext) {
      const position = positionOf(set, args.next());
      if (position === undefined) reply.nullArray();
      else replyPosition(reply, position);
    }
  },
});

const geohash = defineCommand({
  ...geopos,
  name: "GEOHASH",
  summary: "Replies with the positions of members as standard geohashes.",
  run({ db, reply }, args) {
    const set = readSortedSet(db, args.next());
    reply.array(args.remaining);
    while (args.hasNext) {
      const position = positionOf(set, args.next());
      if (position === undefined) reply.null();
      else reply.bulk(geohashText(position));
    }
  },
});

const geodist = defineCommand({
  name: "GEODIST",
  summary: "Replies with the distance between two members, in metres unless a unit is given.",
  syntax: `key member1 member2 [${UNIT_SYNTAX}]`,
  since: "3.2.0",
  arity: -4,
  ...READ_TRAITS,
  run({ db, reply }, args) {
    const key = args.next();
    const fromMember = args.next();
    const toMember = args.next();
    if (args.remaining > 1) throw SYNTAX_ERROR;
    const unitMeters = args.hasNext ? readUnitMeters(args) : 1;
    const set = readSortedSet(db, key);
    const from = positionOf(set, fromMember);
    const to = positionOf(set, toMember);
    if (from === undefined || to === undefined) reply.null();
    else replyDistance(reply, metersBetween(from, to) / unitMeters);
  },
});

export const memberCommands = [geoadd, geopos, geohash, geodist];
