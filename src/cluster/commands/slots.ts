import type { Arguments } from "../../engine/arguments.ts";
import type { CommandSpec } from "../../engine/command.ts";
import { CommandError } from "../../protocol/errors.ts";
import type { Cluster } from "../cluster.ts";
import type { ClusterNode } from "../node.ts";
import { type SlotRange, slotsIn } from "../slot-bitmap.ts";
import { CHANGING, defineSubcommand, readNode, readSlot, replySaved, type Subcommand } from "./subcommand.ts";

/** In a managed shard it is a write, which only the serving primary takes and whose reply waits for the members. */
function defineSlotChange({ run, ...rest }: Subcommand): CommandSpec {
  return defineSubcommand({
    ...rest,
    flags: CHANGING,
    run(cluster, call, args) {
      cluster.shardLog.admit(call);
      run(cluster, call, args);
      cluster.shardLog.commit(call);
      // Tools tell every primary of every move. Who owns other shards' slots is a detail, which gossip would restore.
      const { file } = cluster;
      replySaved(cluster, call, "OK", file.failure === undefined ? file.secure() : file.save());
    },
  });
}

function readRanges(args: Arguments, arePairs: boolean): SlotRange[] {
  const ranges: SlotRange[] = [];
  while (args.hasNext) {
    const first = readSlot(args);
    const last = arePairs ? readSlot(args) : first;
    if (first > last) throw new CommandError(`ERR start slot number ${first} is greater than end slot number ${last}`);
    ranges.push([first, last]);
  }
  return ranges;
}

function assigning(verb: "ADD" | "DEL", arePairs: boolean): CommandSpec {
  const name = `${verb}SLOTS${arePairs ? "RANGE" : ""}`;
  const what = arePairs ? "ranges of slots" : "slots";
  const isAdding = verb === "ADD";
  return defineSlotChange({
    name,
    summary: isAdding ? `Gives this node ${what} that have no owner.` : `Makes this node forget who owns ${what}.`,
    syntax: arePairs ? "(start-slot:int end-slot:int)..." : "slot:int...",
    since: arePairs ? "7.0.0" : "3.0.0",
    arity: arePairs ? -4 : -3,
    run(cluster, _call, args) {
      const { topology } = cluster;
      if (arePairs && args.remaining % 2 !== 0)
        throw new CommandError(`ERR wrong number of arguments for 'cluster|${name.toLowerCase()}' command`);
      const slots = new Set<number>();
      for (const [first, last] of readRanges(args, arePairs)) {
        for (let slot = first; slot <= last; slot++) {
          if ((topology.owners[slot] !== undefined) === isAdding)
            throw new CommandError(`ERR Slot ${slot} is already ${isAdding ? "busy" : "unassigned"}`);
          if (slots.has(slot)) throw new CommandError(`ERR Slot ${slot} specified multiple times`);
          slots.add(slot);
        }
      }
      if (isAdding && topology.myself.isReplica) throw new CommandError("ERR A replica cannot be given slots");
      for (const slot of topology.importing.keys()) if (slots.has(slot)) topology.setTransit(slot, "stable");
      topology.assign([...slots], isAdding ? topology.myself : undefined);
    },
  });
}

const flushslots = defineSlotChange({
  name: "FLUSHSLOTS",
  summary: "Gives up all the slots of this node, which must be empty.",
  arity: 2,
  run(cluster, call) {
    const { topology } = cluster;
    if (call.engine.keyspace.keyCount > 0)
      throw new CommandError("ERR DB must be empty to perform CLUSTER FLUSHSLOTS.");
    topology.assign(slotsIn(topology.myself.slots), undefined);
  },
});

function readPrimary(cluster: Cluster, args: Arguments, complaint?: string): ClusterNode {
  const node = readNode(cluster, args, complaint);
  if (node.isReplica || node.isInHandshake) throw new CommandError("ERR Target node is not a master");
  return node;
}

function handOver(cluster: Cluster, slot: number, owner: ClusterNode): void {
  const { topology } = cluster;
  const { myself } = topology;
  const isGivenAway = topology.owners[slot] === myself && owner !== myself;
  const hasKeys = cluster.countKeysInSlot(slot) > 0;
  if (isGivenAway && hasKeys) {
    throw new CommandError(
      `ERR Can't assign hashslot ${slot} to a different node while I still hold keys for this hash slot.`,
    );
  }
  const endsImport = owner === myself && topology.importing.has(slot);
  if (endsImport || (!hasKeys && topology.migrating.has(slot))) topology.setTransit(slot, "stable");
  topology.assign([slot], owner);
  if (endsImport) topology.bumpEpoch();
  if (isGivenAway) cluster.role.joinIfIdle(owner);
}

const setslot = defineSlotChange({
  name: "SETSLOT",
  summary: "Begins, ends or calls off the move of a slot.",
  syntax: "slot:int (IMPORTING node-id | MIGRATING node-id | NODE node-id | STABLE)",
  arity: -4,
  run(cluster, _call, args) {
    const { topology } = cluster;
    if (topology.myself.isReplica) throw new CommandError("ERR Please use SETSLOT only with masters.");
    const slot = readSlot(args);
    const isMine = topology.owners[slot] === topology.myself;
    const action = args.acceptOneOf(["MIGRATING", "IMPORTING", "NODE", "STABLE"]);
    if (action === undefined || args.remaining !== (action === "STABLE" ? 0 : 1))
      throw new CommandError("ERR Invalid CLUSTER SETSLOT action or number of arguments. Try CLUSTER HELP");
    if (action === "MIGRATING" && !isMine) throw new CommandError(`ERR I'm not the owner of hash slot ${slot}`);
    if (action === "IMPORTING" && isMine) throw new CommandError(`ERR I'm already the owner of hash slot ${slot}`);
    if (action === "NODE") handOver(cluster, slot, readPrimary(cluster, args));
    else if (action === "STABLE") topology.setTransit(slot, "stable");
    else {
      const other = readPrimary(cluster, args, "I don't know about node");
      topology.setTransit(slot, isMine ? "migrating" : "importing", other);
    }
  },
});

export const slotCommands = [
  assigning("ADD", false),
  assigning("ADD", true),
  assigning("DEL", false),
  assigning("DEL", true),
  flushslots,
  setslot,
];
