import { type CommandSpec, defineCommand } from "../../engine/command.ts";
import type { Database } from "../../keyspace/database.ts";
import { typeNameOf } from "../../keyspace/encoding.ts";
import { NONE } from "../../memory/heap.ts";
import type { Slice } from "../../memory/slice.ts";
import { everyKey, firstKey } from "../keys.ts";

type Declaration = Pick<CommandSpec, "name" | "summary" | "since" | "flags" | "keys">;

/** A command that does one thing to each of its keys, and replies with how often that succeeded. */
function forEachKey(declaration: Declaration, apply: (db: Database, key: Slice) => boolean): CommandSpec {
  return defineCommand({
    ...declaration,
    syntax: "key...",
    arity: -2,
    acl: ["keyspace"],
    tips: ["request_policy:multi_shard", "response_policy:agg_sum"],
    run({ db, reply }, args) {
      let count = 0;
      while (args.hasNext) if (apply(db, args.next())) count++;
      reply.integer(count);
    },
  });
}

const del = forEachKey(
  {
    name: "DEL",
    summary: "Removes keys. Large values are freed in the background.",
    since: "1.0.0",
    flags: ["write"],
    keys: everyKey("rm", "delete"),
  },
  (db, key) => db.delete(key),
);

const unlink: CommandSpec = { ...del, name: "UNLINK", since: "4.0.0", flags: ["write", "fast"] };

const exists = forEachKey(
  {
    name: "EXISTS",
    summary: "Counts how many of the keys exist.",
    since: "1.0.0",
    flags: ["readonly", "fast"],
    keys: everyKey("ro"),
  },
  (db, key) => db.inspect(key) !== NONE,
);

const touch = forEachKey(
  {
    name: "TOUCH",
    summary: "Marks keys as just used, and counts those that exist.",
    since: "3.2.1",
    flags: ["readonly", "fast"],
    keys: everyKey("ro"),
  },
  (db, key) => db.read(key) !== NONE,
);

const type = defineCommand({
  name: "TYPE",
  summary: "Names the type of a key's value.",
  syntax: "key",
  since: "1.0.0",
  arity: 2,
  flags: ["readonly", "fast"],
  acl: ["keyspace"],
  keys: firstKey("ro"),
  run({ db, reply }, args) {
    const record = db.inspect(args.next());
    reply.status(record === NONE ? "none" : typeNameOf(db.keyspace, record));
  },
});

export const keyCommands = [del, unlink, exists, touch, type];
