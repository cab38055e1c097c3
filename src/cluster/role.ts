import { randomId } from "../platform/platform.ts";
import type { Cluster } from "./cluster.ts";
import type { ClusterNode } from "./node.ts";
import { SLOT_COUNT, slotsIn } from "./slot-bitmap.ts";

/** The only ways in which this node's role changes. The topology has the last word, and replication follows it. */
export class Role {
  /** When our primary was last heard at an address that it has left. */
  private inTouchMs = -Infinity;
  private readonly cluster: Cluster;

  constructor(cluster: Cluster) {
    this.cluster = cluster;
  }

  /** How long ago this replica last had its primary's stream. */
  get dataAgeMs(): number {
    const { replication, engine } = this.cluster;
    return Math.min(replication.dataAgeMs, engine.platform.clock.nowMs() - this.inTouchMs);
  }

  /** Whether this node's shard is managed and has slots, of which it may have the last copy. */
  get isAnchored(): boolean {
    const { replication, shardLog } = this.cluster;
    return replication.inSync.isManaged && replication.inSync.state !== "refused" && shardLog.hasSlots;
  }

  follow(primary: ClusterNode): void {
    const { topology, engine, replication } = this.cluster;
    if (topology.myself.primary === primary) return;
    engine.log.notice(`Becoming a replica of node ${primary.label}`);
    if (primary.shardId !== topology.myself.shardId) replication.inSync.leave();
    topology.makeReplica(topology.myself, primary);
    this.settle();
  }

  /** For a primary that has given slots to this node. If they were its last, it becomes a replica. */
  joinIfIdle(owner: ClusterNode): void {
    const { topology, shardLog, claimRules } = this.cluster;
    const { myself } = topology;
    if (myself.isVoter || !claimRules.mayChangeShard) return;
    if (shardLog.term === undefined) return this.follow(owner);
    shardLog.record();
    this.joinOnceCommitted(owner);
  }

  /** For an abandoned primary. It yields its slots to whoever claims them, and once it has none, begins a new shard. */
  disband(): void {
    const { topology, replication, engine } = this.cluster;
    const { myself, migrating, importing } = topology;
    const imported = [...importing.keys()];
    for (const slot of [...migrating.keys(), ...imported]) topology.setTransit(slot, "stable");
    if (imported.length > 0) topology.reportLoss(imported);
    if (myself.isVoter) return;
    engine.log.notice("The other nodes of this shard have left it. This node begins a new one");
    replication.inSync.leave();
    topology.setShardId(myself, randomId(engine.platform));
  }

  /** A record does not apply to another shard, as after the loss of nodes.conf, nor to one that Redis has taken over. */
  leaveStrayGroup(): void {
    const { topology, replication, peers } = this.cluster;
    const { primary, shardId } = topology.myself;
    const { record, isManaged } = replication.inSync;
    if (record === undefined) return;
    const isShardKnown = primary === undefined || peers.get(primary)?.knowsExtensions;
    const isUnderRedis = isManaged && primary !== undefined && primary.heardMs > -Infinity && !primary.speaksInSync;
    if (isUnderRedis || (isShardKnown && record.group !== shardId && !replication.isLinkUp)) replication.inSync.leave();
  }

  /** Takes the place of our primary, in an epoch that we have won or have been told to take. */
  promote(epoch: number): void {
    const { topology } = this.cluster;
    const { myself } = topology;
    // What it had stopped claiming is on its way to another node, which our epoch would rob.
    const slots = slotsIn(myself.shardPrimary.slots, topology.disowned);
    topology.makePrimary(myself);
    topology.setConfigEpoch(myself, epoch);
    topology.assign(slots, myself);
    this.settle();
  }

  /** CLUSTER RESET, but for the data. */
  reset(isHard: boolean): void {
    const { cluster } = this;
    const { topology, engine } = cluster;
    const { myself } = topology;
    cluster.replication.inSync.leave();
    topology.makePrimary(myself);
    for (const node of cluster.peers.keys()) cluster.removeNode(node);
    topology.remove(myself);
    cluster.gossip.clearBlacklist();
    myself.hadReplicas = false;
    myself.shardId = randomId(engine.platform);
    if (isHard) myself.configEpoch = topology.currentEpoch = topology.lastVoteEpoch = 0;
    topology.rename(myself, isHard ? randomId(engine.platform) : myself.id);
    engine.log.notice(`This is now cluster node ${myself.id}, on its own`);
    this.settle();
  }

  /** The data and nodes.conf are saved apart. Keys that no slot of ours accounts for are kept, for a tool to move. */
  accountForKeys(): void {
    const { topology, engine, countKeysInSlot } = this.cluster;
    const { myself, owners, importing } = topology;
    if (myself.isReplica || engine.keyspace.keyCount === 0) return;
    let count = 0;
    for (let slot = 0; slot < SLOT_COUNT; slot++) {
      if (owners[slot] === myself || importing.has(slot) || countKeysInSlot(slot) === 0) continue;
      if (owners[slot] === undefined) topology.assign([slot], myself);
      else topology.setTransit(slot, "importing", owners[slot]);
      count++;
    }
    if (count > 0)
      engine.log.warning(
        `There are keys in ${count} slots that were not ours. Free slots are now ours, and others importing`,
      );
  }

  applyToReplication(): void {
    const { topology, replication, engine } = this.cluster;
    const { primary } = topology.myself;
    const wanted = primary && { host: primary.address.ip, port: primary.port(engine.config.values["tls-replication"]) };
    const present = replication.primary;
    if (wanted?.host === present?.host && wanted?.port === present?.port) return;
    this.inTouchMs = engine.platform.clock.nowMs() - this.dataAgeMs;
    if (!replication.isStarted) engine.config.update({ replicaof: wanted });
    else if (wanted === undefined) replication.promote();
    else replication.follow(wanted);
  }

  /** Its replicas go along only once their own logs have no slot, and a reply that still waits would be lost. */
  private joinOnceCommitted(owner: ClusterNode): void {
    const { shardLog, engine, peers } = this.cluster;
    const join = (): void => {
      if (engine.isStopped || shardLog.term === undefined || shardLog.hasSlots) return;
      if (!engine.gate.isClear) this.joinOnceCommitted(owner);
      else if (peers.has(owner) && !owner.shardPrimary.isReplica) this.follow(owner.shardPrimary);
    };
    engine.gate.afterCommit(() => engine.platform.afterPendingIo(join));
  }

  /** The role is saved first: after a crash in between, the data must not be served in a role that it has left. */
  private settle(): void {
    const { cluster } = this;
    cluster.file.secure();
    this.applyToReplication();
    this.inTouchMs = -Infinity;
    cluster.updateState();
    cluster.failover.reset();
    cluster.manager.refresh();
  }
}
