import type { Client } from "../../engine/client.ts";
import { type CommandSpec, defineCommand } from "../../engine/command.ts";
import { SLOT_COUNT, slotOf } from "../../keyspace/slots.ts";
import { CommandError } from "../../protocol/errors.ts";
import { clusterOf, defineSubcommand, UNSTABLE_OUTPUT } from "./subcommand.ts";

function clientSwitch(
  name: string,
  summary: string,
  flags: CommandSpec["flags"],
  apply: (client: Client) => void,
): CommandSpec {
  return defineCommand({
    name,
    summary,
    since: "3.0.0",
    arity: 1,
    flags,
    acl: ["connection"],
    run(call) {
      clusterOf(call);
      if (call.origin === "client") apply(call.client);
      call.reply.ok();
    },
  });
}

const asking = clientSwitch(
  "ASKING",
  "Lets the next command, or transaction, use a slot that is being imported.",
  ["fast"],
  (client) => {
    client.isAsking = true;
    client.hasAftermath = true;
  },
);

const readonly = clientSwitch(
  "READONLY",
  "Lets this connection read from a replica in a cluster.",
  ["loading", "stale", "fast"],
  (client) => {
    client.readsFromReplica = true;
  },
);

const readwrite = clientSwitch("READWRITE", "Undoes READONLY.", ["loading", "stale", "fast"], (client) => {
  client.readsFromReplica = false;
});

const keyslot = defineSubcommand({
  name: "KEYSLOT",
  summary: "Replies with the slot of a key.",
  syntax: "name",
  arity: 3,
  run(_cluster, { reply }, args) {
    reply.integer(slotOf(args.next()));
  },
});

const countkeysinslot = defineSubcommand({
  name: "COUNTKEYSINSLOT",
  summary: "Counts the keys that this node has in a slot.",
  syntax: "slot:int",
  arity: 3,
  run(cluster, call, args) {
    const slot = args.integer();
    if (slot < 0 || slot >= SLOT_COUNT) throw new CommandError("ERR Invalid slot");
    cluster.shardLog.holdCensus(call);
    call.reply.integer(cluster.countKeysInSlot(slot));
  },
});

const getkeysinslot = defineSubcommand({
  name: "GETKEYSINSLOT",
  summary: "Lists some of the keys that this node has in a slot.",
  syntax: "slot:int count:int",
  arity: 4,
  tips: UNSTABLE_OUTPUT,
  run(cluster, call, args) {
    const { db, reply } = call;
    const slot = args.integer();
    const limit = args.integer();
    if (slot < 0 || slot >= SLOT_COUNT || limit < 0) throw new CommandError("ERR Invalid slot or number of keys");
    cluster.shardLog.holdCensus(call);
    const records = cluster.router.lost.keysIn(slot, limit);
    const ghosts = records.length < limit ? cluster.transit.ghostsIn(slot).slice(0, limit - records.length) : [];
    reply.array(records.length + ghosts.length);
    for (const key of ghosts) reply.bulk(key);
    for (const record of records) reply.bulk(db.records.key(record));
  },
});

export const routingCommands = [asking, readonly, readwrite, keyslot, countkeysinslot, getkeysinslot];
