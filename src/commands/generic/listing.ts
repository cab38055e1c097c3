import { defineCommand } from "../../engine/command.ts";
import { typeNameOf } from "../../keyspace/encoding.ts";
import { type Handle, NONE } from "../../memory/heap.ts";
import { Slice } from "../../memory/slice.ts";
import { globMatches } from "../../structures/glob.ts";
import { readCursor, replyCursor, ScanOptions } from "../scan-options.ts";

const RECORDS_PER_STEP = 1024;
const MAX_HIDDEN_DRAWS = 100;

const keys = defineCommand({
  name: "KEYS",
  summary: "Lists all keys that match a pattern. Other clients wait meanwhile; SCAN does not make them.",
  syntax: "pattern",
  since: "1.0.0",
  arity: 2,
  flags: ["readonly"],
  acl: ["keyspace", "dangerous"],
  tips: ["request_policy:all_shards", "nondeterministic_output_order"],
  run({ db, reply }, args) {
    const pattern = args.next();
    const key = new Slice();
    const mark = reply.mark();
    let count = 0;
    let cursor = 0;
    do {
      const found: Handle[] = [];
      cursor = db.table.scan(cursor, RECORDS_PER_STEP, pattern, found);
      for (const record of found) {
        if (db.isExpired(record) || !globMatches(pattern, db.records.key(record, key))) continue;
        reply.bulk(key);
        count++;
      }
    } while (cursor !== 0);
    reply.headerAt(mark, "array", count);
  },
});

const scan = defineCommand({
  name: "SCAN",
  summary: "Lists keys a few at a time. A key that exists throughout is listed exactly once.",
  syntax: "cursor:int [MATCH pattern] [COUNT count:int] [TYPE type]",
  since: "2.8.0",
  arity: -2,
  flags: ["readonly"],
  acl: ["keyspace"],
  tips: ["nondeterministic_output", "request_policy:special", "response_policy:special"],
  run({ db, reply }, args) {
    const cursor = readCursor(args);
    const options = new ScanOptions(args, "SCAN");
    const found: Handle[] = [];
    replyCursor(reply, db.table.scan(cursor, options.count, options.pattern, found));
    const key = new Slice();
    const listed = found.filter((record) => {
      if (!options.matches(db.records.key(record, key))) return false;
      if (db.isExpired(record)) return db.find(key.copy()) !== NONE;
      return options.typeName === undefined || options.typeName === typeNameOf(db.keyspace, record).toLowerCase();
    });
    reply.array(listed.length);
    for (const record of listed) reply.bulk(db.records.key(record, key));
  },
});

const randomkey = defineCommand({
  name: "RANDOMKEY",
  summary: "Replies with a key chosen at random.",
  since: "1.0.0",
  arity: 1,
  flags: ["readonly"],
  acl: ["keyspace"],
  tips: ["request_policy:all_shards", "response_policy:special", "nondeterministic_output"],
  run({ db, reply }) {
    let hidden = 0;
    while (db.size > 0) {
      const record = db.table.entries.randomEntry();
      const key = db.records.key(record);
      // While expiry is paused, every key might be an expired one.
      if (!db.isExpired(record) || (db.keyspace.isExpiryPaused && ++hidden > MAX_HIDDEN_DRAWS)) return reply.bulk(key);
      db.find(key.copy());
    }
    reply.null();
  },
});

export const listingCommands = [keys, scan, randomkey];
