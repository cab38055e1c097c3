import type { Arguments } from "../../engine/arguments.ts";
import type { Call } from "../../engine/call.ts";
import type { ClusterFaults } from "../../engine/cluster.ts";
import { defineCommand } from "../../engine/command.ts";
import { encodingOf } from "../../keyspace/encoding.ts";
import { ValueType } from "../../keyspace/values.ts";
import { NONE } from "../../memory/heap.ts";
import { Slice } from "../../memory/slice.ts";
import type { Done } from "../../platform/files.ts";
import { CommandError, NO_SUCH_KEY } from "../../protocol/errors.ts";
import { misusedSubcommand } from "../help.ts";
import { replyWhenDone } from "../late-reply.ts";
import { replyTree, StatusText } from "../replies.ts";
import { checkStringGrowth } from "../string/limits.ts";
import { digestOfData, digestOfValue } from "./data-digest.ts";

interface Action {
  readonly usage: string;
  readonly summary: string;
  run(call: Call, args: Arguments): void;
}

function populate(call: Call, args: Arguments): void {
  const { db } = call;
  const count = args.nonNegative();
  const prefix = args.hasNext ? args.text() : "key";
  const size = args.hasNext ? args.nonNegative() : undefined;
  checkStringGrowth(call, 0, size ?? 0);
  call.engine.memory.require(count * (prefix.length + (size ?? 0) + 48));
  db.keyspace.isWriting = true;
  for (let index = 0; index < count; index++) {
    const key = Slice.from(`${prefix}:${index}`);
    if (db.find(key) !== NONE) continue;
    const value = Slice.from(`value:${index}`.padEnd(size ?? 0, "\0").slice(0, size));
    db.createInline(key, NONE, ValueType.String, value);
    db.commit(key);
    call.propagate("SET", key, value);
  }
  call.reply.ok();
}

function reload(call: Call, what: string, start: (done: Done) => void): void {
  if (!call.mayBlock) throw new CommandError("ERR The data cannot be loaded again inside a transaction");
  replyWhenDone(call, start, () => new CommandError(`ERR Error trying to load the ${what}, check server logs.`));
}

function clusterFaults({ engine }: Call): ClusterFaults {
  if (engine.cluster === undefined) throw new CommandError("ERR This instance has cluster support disabled");
  return engine.cluster.faults;
}

const ACTIONS: Action[] = [
  {
    usage: "CHANGE-REPL-ID",
    summary: "Takes a new replication ID, so that the next resync of each replica is a full one.",
    run({ engine, reply }) {
      engine.replication?.changeId();
      reply.ok();
    },
  },
  {
    usage: "CLUSTERLINK KILL TO|FROM|ALL node-id|ALL",
    summary: "Closes links of the cluster bus, which are then opened again.",
    run(call, args) {
      args.oneOf(["KILL"]);
      const direction = args.oneOf(["TO", "FROM", "ALL"] as const);
      clusterFaults(call).closeLinks(direction, args.accept("ALL") ? undefined : args.text());
      call.reply.ok();
    },
  },
  {
    usage: "DIGEST",
    summary: "Gives a fingerprint of all data, the same as Redis's. Everybody waits meanwhile.",
    run: ({ engine, reply }) => reply.status(digestOfData(engine.keyspace)),
  },
  {
    usage: "DIGEST-VALUE [key...]",
    summary: "Gives a fingerprint of each key's value.",
    run({ db, reply }, args) {
      reply.array(args.remaining);
      while (args.hasNext) reply.status(digestOfValue(db, args.next()));
    },
  },
  {
    usage: "DROP-CLUSTER-PACKET-FILTER type",
    summary: "Ignores the packets of this type that arrive on the cluster bus, or none with -1.",
    run(call, args) {
      clusterFaults(call).dropPackets(args.integer());
      call.reply.ok();
    },
  },
  {
    usage: "HELP",
    summary: "Lists the subcommands.",
    run({ reply }) {
      const lines = ACTIONS.flatMap(({ usage, summary }) => [usage, `    ${summary}`]);
      const all = ["DEBUG <subcommand> [<arg> [value] [opt] ...]. Subcommands are:", ...lines];
      replyTree(
        reply,
        all.map((line) => new StatusText(line)),
      );
    },
  },
  {
    usage: "LOADAOF",
    summary: "Replaces the data by what the append-only log holds.",
    run: (call) => reload(call, "AOF files", (done) => call.engine.persistence.reloadLog(done)),
  },
  {
    usage: "LOG message",
    summary: "Writes to the server's log.",
    run({ engine, reply }, args) {
      engine.log.warning(`DEBUG LOG: ${args.text()}`);
      reply.ok();
    },
  },
  {
    usage: "OBJECT key",
    summary: "Shows how a key is stored.",
    run({ db, reply }, args) {
      const record = db.table.entries.find(args.next());
      if (record === NONE) throw NO_SUCH_KEY;
      const { records } = db;
      const place = `Value at:0x${(record >>> 0).toString(16)} refcount:1 encoding:${encodingOf(records, record)}`;
      reply.status(
        `${place} bytes:${records.bytes(record)} lru_seconds_idle:${db.keyspace.access.idleSeconds(record)}`,
      );
    },
  },
  {
    usage: "POPULATE count [prefix] [size]",
    summary: "Creates strings named prefix:0, prefix:1 and so on.",
    run: populate,
  },
  {
    usage: "RELOAD [NOSAVE]",
    summary: "Saves the snapshot file, unless NOSAVE is given, and replaces the data by what it holds.",
    run(call, args) {
      const savesFirst = !args.accept("NOSAVE");
      if (args.hasNext) throw new CommandError("ERR DEBUG RELOAD only supports the NOSAVE option.");
      reload(call, "RDB dump", (done) => call.engine.persistence.reloadSnapshot(savesFirst, done));
    },
  },
  {
    usage: "SET-ACTIVE-EXPIRE 0|1",
    summary: "With 0, expired keys are removed only when they are asked for.",
    run({ engine, reply }, args) {
      engine.expirySweep.isEnabled = args.integer() !== 0;
      reply.ok();
    },
  },
  {
    usage: "SLEEP seconds",
    summary: "Stops the whole process for a while.",
    run({ reply }, args) {
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, args.double() * 1000);
      reply.ok();
    },
  },
];

export const debug = defineCommand({
  name: "DEBUG",
  summary: "Helps to test the server and its clients. Needs `enable-debug-command`.",
  syntax: "subcommand [arg...]",
  since: "1.0.0",
  arity: -2,
  flags: ["admin", "noscript", "loading", "stale", "protected"],
  run(call, args) {
    const action = ACTIONS.find(({ usage }) => args.accept(usage.split(" ")[0]));
    const parameters = action?.usage.split(" ").slice(1) ?? [];
    const required = parameters.filter((parameter) => !parameter.startsWith("["));
    const most = action?.usage.includes("...") ? Infinity : parameters.length;
    if (action === undefined || args.remaining < required.length || args.remaining > most)
      throw misusedSubcommand(args);
    action.run(call, args);
  },
});
