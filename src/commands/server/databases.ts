import type { Call } from "../../engine/call.ts";
import { type CommandSpec, defineCommand } from "../../engine/command.ts";
import type { Database } from "../../keyspace/database.ts";
import type { KeyTable } from "../../keyspace/key-table.ts";
import { CommandError } from "../../protocol/errors.ts";
import { databaseAt, INT32_MAX, INT32_MIN, refuseInCluster } from "../database-index.ts";
import { replyWhenDone } from "../late-reply.ts";

const dbsize = defineCommand({
  name: "DBSIZE",
  summary: "Counts the keys in the selected database.",
  since: "1.0.0",
  arity: 1,
  flags: ["readonly", "fast"],
  acl: ["keyspace"],
  tips: ["request_policy:all_shards", "response_policy:agg_sum"],
  run({ db, reply }) {
    reply.integer(db.size);
  },
});

/** Unless it says otherwise, the client waits, so that its next commands find the memory free. */
function freeInBackground(call: Call, tables: KeyTable[], mode: "ASYNC" | "SYNC" | undefined): void {
  const { reclaimer } = call.engine.keyspace;
  const waits = mode === undefined ? !call.config["lazyfree-lazy-user-flush"] : mode === "SYNC";
  if (waits && tables.some((table) => table.valueCount > 0)) replyWhenDone(call, (done) => reclaimer.afterNext(done));
  else call.reply.ok();
  for (const table of tables) {
    if (table.valueCount > 0) reclaimer.add(table);
    else reclaimer.dispose(table);
  }
}

function flush(name: string, scope: string, databasesOf: (call: Call) => Database[]): CommandSpec {
  return defineCommand({
    name,
    summary: `Removes all keys of ${scope}. Replies once their memory is freed, or at once with ASYNC. Other clients do not wait.`,
    syntax: "[ASYNC | SYNC]",
    since: "1.0.0",
    arity: -1,
    flags: ["write"],
    acl: ["keyspace", "dangerous"],
    tips: ["request_policy:all_shards", "response_policy:all_succeeded"],
    run(call, args) {
      const { keyspace } = call.engine;
      const mode = args.acceptOneOf(["ASYNC", "SYNC"]);
      args.end();
      const tables = keyspace.replaceTables(databasesOf(call));
      if (name === "FLUSHALL") call.engine.persistence.afterFlushAll(call.mayBlock);
      if (call.mayBlock) return freeInBackground(call, tables, mode);
      for (const table of tables) keyspace.reclaimer.dispose(table);
      if (mode === "SYNC") keyspace.reclaimer.finish();
      call.reply.ok();
    },
  });
}

const swapdb = defineCommand({
  name: "SWAPDB",
  summary: "Exchanges the contents of two databases.",
  syntax: "index1:int index2:int",
  since: "4.0.0",
  arity: 3,
  flags: ["write", "fast"],
  acl: ["keyspace", "dangerous"],
  run(call, args) {
    refuseInCluster(call, "SWAPDB");
    const first = args.integerIn(INT32_MIN, INT32_MAX, new CommandError("ERR invalid first DB index"));
    const second = args.integerIn(INT32_MIN, INT32_MAX, new CommandError("ERR invalid second DB index"));
    call.engine.keyspace.swap(databaseAt(call, first), databaseAt(call, second));
    call.reply.ok();
  },
});

export const databaseCommands = [
  dbsize,
  flush("FLUSHDB", "the selected database", (call) => [call.db]),
  flush("FLUSHALL", "every database", (call) => call.engine.keyspace.databases),
  swapdb,
];
