import type { ClusterNode, Stance } from "./node.ts";
import { BITMAP_BYTES, SLOT_COUNT, setSlot, slotsIn } from "./slot-bitmap.ts";

/** A commitment must be on disk before any packet leaves. A detail may follow later, and a status is not kept. */
export type Change = "commitment" | "detail" | "status";

/**
 * This node's view of the cluster, which routing reads. It knows no sockets, files or clocks.
 *
 * Invariants:
 * - `owners[slot] === node` exactly if `node.slots` has the slot. A replica owns none.
 * - `node.primary.replicas` has `node`.
 * - Only a slot of `myself` is migrating, and only a primary imports.
 */
export class Topology {
  readonly myself: ClusterNode;
  /** By ID, with `myself`. */
  readonly nodes = new Map<string, ClusterNode>();
  readonly owners: (ClusterNode | undefined)[] = new Array(SLOT_COUNT).fill(undefined);
  /** The slots whose owners have stopped claiming them. They are still routed there, but any claim takes them. */
  readonly disowned = Buffer.alloc(BITMAP_BYTES);
  /** From a slot to the node that its keys are going to. */
  readonly migrating = new Map<number, ClusterNode>();
  /** From a slot to the node that its keys are coming from. */
  readonly importing = new Map<number, ClusterNode>();
  /** Slots that were taken from this node while it had keys in them. Any that a restart finds there are stale. */
  readonly forfeited = new Set<number>();
  /** The nodes that have slots. */
  readonly voters = new Set<ClusterNode>();
  /** The nodes that are suspected or have failed. */
  readonly ailing = new Set<ClusterNode>();
  /** Whether keys may be served: `cluster_state:ok`. */
  isUp = false;
  currentEpoch = 0;
  lastVoteEpoch = 0;
  private readonly changeListeners: ((change: Change) => void)[] = [];
  private readonly lossListeners: ((slots: readonly number[]) => void)[] = [];

  constructor(myself: ClusterNode) {
    this.myself = myself;
    this.nodes.set(myself.id, myself);
  }

  get majority(): number {
    return (this.voters.size >> 1) + 1;
  }

  /** The one with the highest epoch first. There are several until those that have been replaced know it. */
  primariesOf(shardId: string): ClusterNode[] {
    const primaries: ClusterNode[] = [];
    for (const node of this.nodes.values()) if (!node.isReplica && node.shardId === shardId) primaries.push(node);
    return primaries.sort((a, b) => b.configEpoch - a.configEpoch);
  }

  /** The listener is called at once, perhaps inside a command or between two steps of one change, so it should only take note. */
  onChange(listener: (change: Change) => void): void {
    this.changeListeners.push(listener);
  }

  /** Another node's claim has taken these slots from this one, which stays a primary: their keys must go. */
  onSlotsLost(listener: (slots: readonly number[]) => void): void {
    this.lossListeners.push(listener);
  }

  changed(change: Change): void {
    for (const listener of this.changeListeners) listener(change);
  }

  reportLoss(slots: readonly number[]): void {
    for (const listener of this.lossListeners) listener(slots);
  }

  add(node: ClusterNode): void {
    this.nodes.set(node.id, node);
    this.changed("detail");
  }

  rename(node: ClusterNode, id: string): void {
    this.nodes.delete(node.id);
    node.id = id;
    this.nodes.set(id, node);
    this.changed("commitment");
  }

  remove(node: ClusterNode): void {
    this.assign(slotsIn(node.slots), undefined);
    for (const transit of [this.migrating, this.importing])
      for (const [slot, other] of transit) if (other === node) this.setTransit(slot, "stable");
    for (const replica of node.replicas.splice(0)) replica.primary = undefined;
    this.detach(node);
    this.nodes.delete(node.id);
    this.ailing.delete(node);
    this.changed(node.isInHandshake ? "status" : "commitment");
  }

  /** The only way in which a slot's owner changes. */
  assign(slots: readonly number[], owner: ClusterNode | undefined): void {
    if (slots.length === 0) return;
    const { shardPrimary } = this.myself;
    const countBefore = shardPrimary.slotCount;
    for (const slot of slots) {
      const former = this.owners[slot];
      setSlot(this.disowned, slot, false);
      if (former === owner) continue;
      former?.markSlot(slot, false);
      if (former?.slotCount === 0) this.voters.delete(former);
      if (former === this.myself) this.migrating.delete(slot);
      owner?.markSlot(slot, true);
      this.owners[slot] = owner;
    }
    if (owner !== undefined) this.voters.add(owner);
    this.changed(shardPrimary.slotCount === countBefore ? "detail" : "commitment");
  }

  /** The only way in which a slot is opened for a move, or closed without changing hands. */
  setTransit(slot: number, state: "migrating" | "importing" | "stable", other?: ClusterNode): void {
    this.migrating.delete(slot);
    this.importing.delete(slot);
    if (state !== "stable" && other !== undefined) this[state].set(slot, other);
    this.changed("commitment");
  }

  /** The heir takes over its slots, and the moves to and from it. */
  succeed(node: ClusterNode, heir: ClusterNode): void {
    if (node.isVoter) this.assign(slotsIn(node.slots), heir);
    for (const state of ["migrating", "importing"] as const)
      for (const [slot, other] of [...this[state]]) if (other === node) this.setTransit(slot, state, heir);
  }

  makePrimary(node: ClusterNode): void {
    if (!node.isReplica) return;
    node.hadReplicas = node.primary !== undefined;
    this.detach(node);
    node.isReplica = false;
    this.changedAbout(node);
  }

  /** Any slots that it still has are left without an owner. */
  makeReplica(node: ClusterNode, primary: ClusterNode | undefined): void {
    if (node.isReplica && node.primary === primary) return;
    if (node.isVoter) this.assign(slotsIn(node.slots), undefined);
    if (node === this.myself) {
      for (const slot of this.importing.keys()) this.setTransit(slot, "stable");
      this.forfeited.clear();
    }
    this.detach(node);
    node.isReplica = true;
    node.primary = primary;
    if (primary !== undefined) {
      primary.replicas.push(node);
      primary.hadReplicas = true;
      node.shardId = primary.shardId;
    }
    this.changedAbout(node);
  }

  /** Its replicas go along. */
  setShardId(node: ClusterNode, shardId: string): void {
    if (node.shardId === shardId) return;
    for (const member of [node, ...node.replicas]) member.shardId = shardId;
    this.changedAbout(node);
  }

  setStance(node: ClusterNode, { speaksInSync, isWilling, isManaged, isRefused }: Stance): void {
    const hasSameWill = node.speaksInSync === speaksInSync && node.isWilling === isWilling;
    if (hasSameWill && node.isManaged === isManaged && node.isRefused === isRefused) return;
    Object.assign(node, { speaksInSync, isWilling, isManaged, isRefused });
    this.changed("status");
  }

  setHealth(node: ClusterNode, health: ClusterNode["health"], nowMs: number): void {
    if (health === "failed") node.failedMs = nowMs;
    node.health = health;
    if (health === "ok") this.ailing.delete(node);
    else this.ailing.add(node);
    this.changed("status");
  }

  /** Epochs only rise. */
  noteEpoch(epoch: number): void {
    if (epoch <= this.currentEpoch) return;
    this.currentEpoch = epoch;
    this.changed("commitment");
  }

  setConfigEpoch(node: ClusterNode, epoch: number): void {
    node.configEpoch = epoch;
    this.noteEpoch(epoch);
    this.changedAbout(node);
  }

  /**
   * Moves on to an epoch that is ours alone. Epochs are dealt round the nodes in the order of their IDs, so two that
   * cannot hear each other still never take the same one, as long as they know the same nodes.
   */
  takeEpoch(): number {
    let count = 0;
    let place = 0;
    for (const node of this.nodes.values()) {
      if (node.isInHandshake) continue;
      count++;
      if (node.id < this.myself.id) place++;
    }
    const next = this.currentEpoch + 1;
    this.noteEpoch(next + ((place - (next % count) + count) % count));
    return this.currentEpoch;
  }

  /** Makes our claims the strongest that we know of, without a vote. Returns false if they already were. */
  bumpEpoch(): boolean {
    const { myself, currentEpoch } = this;
    const isShared = [...this.voters].some((node) => node !== myself && node.configEpoch === currentEpoch);
    if (myself.configEpoch === currentEpoch && currentEpoch > 0 && !isShared) return false;
    this.setConfigEpoch(myself, this.takeEpoch());
    return true;
  }

  /** Our packets speak for our shard. */
  private changedAbout(node: ClusterNode): void {
    this.changed(node.shardPrimary === this.myself.shardPrimary ? "commitment" : "detail");
  }

  private detach(node: ClusterNode): void {
    const siblings = node.primary?.replicas;
    siblings?.splice(siblings.indexOf(node), 1);
    if (siblings?.length === 0 && node.primary?.slotCount === 0) node.primary.hadReplicas = false;
    node.primary = undefined;
  }
}
