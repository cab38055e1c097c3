import type { Arguments } from "../../engine/arguments.ts";
import type { Call } from "../../engine/call.ts";
import { type CommandSpec, defineCommand } from "../../engine/command.ts";
import { CommandError } from "../../protocol/errors.ts";
import type { Cluster } from "../cluster.ts";
import type { ClusterNode } from "../node.ts";
import { SLOT_COUNT } from "../slot-bitmap.ts";

const DISABLED = new CommandError("ERR This instance has cluster support disabled");
const INVALID_SLOT = new CommandError("ERR Invalid or out of range slot");

/** The flags of a subcommand that changes the topology. */
export const CHANGING: CommandSpec["flags"] = ["admin", "stale", "no_async_loading"];
export const UNSTABLE_OUTPUT = ["nondeterministic_output"];

export interface Subcommand extends Omit<CommandSpec, "run" | "since"> {
  readonly since?: string;
  run(cluster: Cluster, call: Call, args: Arguments): void;
}

export function clusterOf({ engine }: Call): Cluster {
  if (engine.cluster === undefined) throw DISABLED;
  return engine.cluster as Cluster;
}

/** `name` is without "CLUSTER". */
export function defineSubcommand({ name, since = "3.0.0", flags = ["stale"], run, ...rest }: Subcommand): CommandSpec {
  return defineCommand({
    ...rest,
    name: `CLUSTER ${name}`,
    since,
    flags,
    run: (call, args) => run(clusterOf(call), call, args),
  });
}

export function readSlot(args: Arguments): number {
  return args.integerIn(0, SLOT_COUNT - 1, INVALID_SLOT);
}

export function readNode({ topology }: Cluster, args: Arguments, complaint = "Unknown node"): ClusterNode {
  const id = args.text();
  const node = topology.nodes.get(id);
  if (node === undefined) throw new CommandError(`ERR ${complaint} ${id}`);
  return node;
}

/** Replies once a change is on disk and in effect. One that could not be saved still holds, but no node hears of it. */
export function replySaved(cluster: Cluster, { reply }: Call, status = "OK", isSaved = cluster.file.save()): void {
  cluster.updateState();
  if (!isSaved) throw new CommandError(`ERR error saving the cluster node config: ${cluster.file.failure}`);
  reply.status(status);
}
