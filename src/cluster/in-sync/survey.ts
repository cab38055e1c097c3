import type { ClusterNode } from "../node.ts";
import type { Topology } from "../topology.ts";

/** With a limit, a failover costs the same in any larger cluster. */
const MAX_OTHER_VOTERS = 8;

/** What the topology means for this node's group. */
export interface Survey {
  /** The shard's primary, and the next primaries with slots in the cyclic order of shard IDs. */
  readonly voters: readonly ClusterNode[];
  /** The shard's other nodes. */
  readonly mates: readonly ClusterNode[];
  /** Why the cluster has to be asynchronous, if it has. */
  readonly mixed: string | undefined;
  /** Whether every node has failed or been heard, so that none of them may turn out to be Redis. */
  readonly isComplete: boolean;
}

export function surveyOf({ myself, nodes, voters }: Topology): Survey {
  const others = [...nodes.values()].filter((node) => node !== myself && !node.isInHandshake);
  const objector = others.find(({ heardMs, isWilling }) => heardMs > -Infinity && !isWilling);
  const isWanted = [myself, ...others].some(({ isReplica, isManaged }) => isReplica || isManaged);
  let mixed = isWanted ? undefined : "the cluster has no replica";
  if (objector !== undefined)
    mixed = `node ${objector.label} ${objector.speaksInSync ? "does not take part" : "is Redis, or an older Redshank"}`;

  const placeOf = ({ shardId, id }: ClusterNode): string => `${Number(shardId < myself.shardId)}${shardId}${id}`;
  const foreign = [...voters].filter(({ shardId }) => shardId !== myself.shardId);
  const next = foreign.map((node) => ({ node, place: placeOf(node) })).sort((a, b) => (a.place < b.place ? -1 : 1));
  return {
    voters: [myself.shardPrimary, ...next.slice(0, MAX_OTHER_VOTERS).map(({ node }) => node)],
    mates: others.filter(({ shardId }) => shardId === myself.shardId),
    mixed,
    isComplete: others.every(({ heardMs, health }) => heardMs > -Infinity || health === "failed"),
  };
}
