/** The rules by which what a node says of its role and its slots changes the topology. */
import type { Header } from "./bus/packet.ts";
import type { ClusterNode } from "./node.ts";
import { BITMAP_BYTES, hasSlot, NO_SLOTS, slotsIn } from "./slot-bitmap.ts";
import type { Topology } from "./topology.ts";

export interface Claim {
  readonly configEpoch: number;
  readonly slots: Buffer;
}

export interface ClaimRules {
  readonly topology: Topology;
  /** `cluster-allow-replica-migration` */
  readonly mayChangeShard: boolean;
  /** Whether this node's shard is managed, and its data may be needed there. */
  isAnchored(): boolean;
  /** Whether this node is a primary whose shard has ended while it was away. */
  isAbandoned(): boolean;
  hasKeysIn(slot: number): boolean;
  follow(primary: ClusterNode): void;
  /** The claimant says that it has a slot which this node's log says is ours. */
  dispute(claimant: ClusterNode): void;
}

function isHeldAbove(topology: Topology, slot: number, epoch: number): boolean {
  return (topology.owners[slot]?.configEpoch ?? -1) > epoch && !hasSlot(topology.disowned, slot);
}

/** A node whose newer claim to one of these slots the claimant, or its replica, does not know of. */
export function overrulerOf(
  topology: Topology,
  claimant: ClusterNode,
  { configEpoch, slots }: Claim,
): ClusterNode | undefined {
  const known = claimant.configEpoch <= configEpoch ? claimant.slots : NO_SLOTS;
  if (slots.equals(known)) return undefined;
  const slot = slotsIn(slots, known).find((each) => isHeldAbove(topology, each, configEpoch));
  return slot === undefined ? undefined : topology.owners[slot];
}

/** In a managed shard, the primary that has replaced this one, if any has. */
export function seniorOf(topology: Topology, node: ClusterNode): ClusterNode | undefined {
  if (node.isReplica || !(node.isManaged || topology.myself.isManaged)) return undefined;
  const [senior] = topology.primariesOf(node.shardId);
  return senior?.configEpoch > node.configEpoch ? senior : undefined;
}

/**
 * A managed shard's new primary takes its slots from its log, so it may claim others than the old one did, or none.
 * It replaces the old one all the same. Returns false if it has been replaced itself.
 */
export function applySuccession({ topology, follow }: ClaimRules, heir: ClusterNode): boolean {
  const { myself } = topology;
  if (heir.isReplica || !(heir.isManaged || myself.isManaged)) return true;
  const rivals = topology.primariesOf(heir.shardId).filter((node) => node !== heir);
  if (rivals.some(({ configEpoch }) => configEpoch >= heir.configEpoch)) return false;
  for (const rival of rivals) topology.succeed(rival, heir);
  if (heir.shardId === myself.shardId) follow(heir);
  return true;
}

/**
 * Returns the slots that were given to their target before their move had ended, as `redis-cli --cluster fix` does. The
 * keys that are left here are the only copies, so they are kept for a tool to move.
 */
export function reassign({ topology, hasKeysIn }: ClaimRules, slots: readonly number[], owner: ClusterNode): number[] {
  const halfMoved = slots.filter((slot) => topology.migrating.get(slot)?.shardId === owner.shardId && hasKeysIn(slot));
  topology.assign(slots, owner);
  for (const slot of halfMoved) topology.setTransit(slot, "importing", owner);
  return halfMoved;
}

/** Gives a primary the slots that it claims, unless they are held under the same epoch or a later one. */
export function applyClaim(rules: ClaimRules, claimant: ClusterNode, claim: Claim): void {
  const { topology, mayChangeShard, follow } = rules;
  const { myself, owners, disowned } = topology;
  const { configEpoch, slots } = claim;
  const wasOfOurShard =
    claimant.shardId === myself.shardId || (!claimant.speaksInSync && claimant.shardPrimary === myself.shardPrimary);
  const isNews = claimant.isReplica || configEpoch !== claimant.configEpoch || !slots.equals(claimant.slots);
  topology.makePrimary(claimant);
  if (configEpoch !== claimant.configEpoch) topology.setConfigEpoch(claimant, configEpoch);
  if ((isNews || wasOfOurShard) && !applySuccession(rules, claimant)) return;
  if (slots.equals(claimant.slots) && disowned.equals(NO_SLOTS)) return;

  for (let at = 0, owned = claimant.slots; at < BITMAP_BYTES; at++)
    disowned[at] = (disowned[at] & ~owned[at]) | (owned[at] & ~slots[at]);
  const { shardPrimary } = myself;
  const claimed = slotsIn(slots, claimant.slots);
  // A managed shard's log has the last word on its slots, however high another shard's epoch is.
  const isYielding = rules.isAbandoned();
  const isKept = !wasOfOurShard && !isYielding && (myself.isManaged || shardPrimary.isManaged);
  if (isKept && claimed.some((slot) => owners[slot] === myself)) rules.dispute(claimant);
  const won = claimed.filter((slot) =>
    owners[slot] === myself && (isKept || isYielding) ? isYielding : !isHeldAbove(topology, slot, configEpoch - 1),
  );
  const lost = won.filter((slot) => owners[slot] === shardPrimary);
  const halfMoved = reassign(rules, won, claimant);
  if (lost.length === 0 || isKept) return;

  const isFailover = wasOfOurShard || lost.length === claimant.slotCount;
  if (!shardPrimary.isVoter && (isFailover || mayChangeShard) && halfMoved.length === 0) follow(claimant);
  else if (shardPrimary === myself) topology.reportLoss(lost.filter((slot) => !halfMoved.includes(slot)));
}

/** A node's two links can overtake each other, so a packet may be older than what we have already heard. */
function isOutdated(sender: ClusterNode, primary: ClusterNode | undefined, header: Header): boolean {
  if (sender.isReplica || header.configEpoch >= sender.configEpoch) return false;
  if (header.primaryId === undefined || header.currentEpoch < sender.configEpoch) return true;
  // It still follows the node that it has replaced.
  return sender.isVoter && primary?.shardId === sender.shardId && !primary.isVoter;
}

/** Takes in the role and the slots of a heartbeat. Returns false if it is out of date. */
export function applyRole(rules: ClaimRules, sender: ClusterNode, header: Header, shardId?: string): boolean {
  const { topology } = rules;
  const { myself } = topology;
  const primary = header.primaryId === undefined ? undefined : topology.nodes.get(header.primaryId);
  if (isOutdated(sender, primary, header)) return false;
  if (header.primaryId === undefined) {
    // It may have been promoted, but the packet may also be from before it joined the shard where we have it.
    if (sender.isReplica && sender.speaksInSync) {
      if (shardId === undefined) return false;
      topology.setShardId(sender, shardId);
    }
    applyClaim(rules, sender, header);
  } else {
    // If it has been replaced and we hear that from it first, its slots are not to be without an owner meanwhile.
    const isReplaced = sender.isVoter && primary?.primary === sender && header.configEpoch > sender.configEpoch;
    if (isReplaced && primary !== myself) applyClaim(rules, primary, header);
    topology.makeReplica(sender, primary);
  }
  // Replicas do not form chains.
  const above = myself.primary?.primary;
  if (above === undefined || above === myself || above.isReplica) return true;
  if (above.shardId === myself.shardId || !rules.isAnchored()) rules.follow(above);
  return true;
}

/** Of two primaries with one epoch, the one with the lower ID takes a new one. Returns whether we did. */
export function resolveCollision(topology: Topology, sender: ClusterNode): boolean {
  const { myself } = topology;
  if (sender.isReplica || myself.isReplica || sender.configEpoch !== myself.configEpoch || sender.id < myself.id)
    return false;
  topology.setConfigEpoch(myself, topology.takeEpoch());
  return true;
}
