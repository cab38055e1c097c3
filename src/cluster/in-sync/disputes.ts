import { randomId } from "../../replication/in-sync/state-file.ts";
import type { Link } from "../bus/link.ts";
import { reassign } from "../claims.ts";
import type { Cluster } from "../cluster.ts";
import type { ClusterNode } from "../node.ts";
import { hasSlot, rangesIn, setSlot, slotsBetween } from "../slot-bitmap.ts";
import type { Ownership } from "./messages.ts";

interface Question {
  readonly nonce: string;
  /** The answer is void if this shard has gained a slot since, which may be one that it names. */
  readonly gainCount: number;
}

/**
 * What a managed primary does when another shard claims one of its slots (rule 22). A claim can be stale whatever its
 * epoch, so the claimant is asked to vouch for it. That works for the target of a finished move, and otherwise only if
 * an operator has given the slot to two shards.
 */
export class Disputes {
  private readonly questions = new WeakMap<ClusterNode, Question>();
  private readonly cluster: Cluster;

  constructor(cluster: Cluster) {
    this.cluster = cluster;
  }

  /** Each of the claimant's heartbeats leads here again, so nothing needs repeating. */
  open(claimant: ClusterNode): void {
    const { shardLog, messenger, engine } = this.cluster;
    if (shardLog.term === undefined || !claimant.speaksInSync) return;
    const nonce = randomId(engine);
    this.questions.set(claimant, { nonce, gainCount: shardLog.gainCount });
    messenger.send({ type: "in-sync", message: { type: "dispute", nonce } }, [claimant]);
  }

  answer(nonce: string, link: Link): void {
    const { shardLog, topology, messenger } = this.cluster;
    const { myself, migrating } = topology;
    if (myself.isReplica || (myself.isManaged && shardLog.term === undefined)) return;
    const firm = Buffer.from(myself.slots);
    for (const slot of migrating.keys()) setSlot(firm, slot, false);
    const gainedEpoch = myself.isManaged ? shardLog.state.gainedEpoch : undefined;
    const message: Ownership = { type: "ownership", nonce, ranges: rangesIn(firm), gainedEpoch };
    shardLog.afterVouching(() => messenger.sendOn({ type: "in-sync", message }, [link]));
  }

  settle(owner: ClusterNode, { nonce, ranges, gainedEpoch }: Ownership): void {
    const { shardLog, topology, role, router, claimRules, engine } = this.cluster;
    const { myself, migrating } = topology;
    const question = this.questions.get(owner);
    if (question?.nonce !== nonce || question.gainCount !== shardLog.gainCount || shardLog.term === undefined) return;
    if (owner.isReplica || owner.shardId === myself.shardId || engine.suspension.task !== undefined) return;
    // A failover raises a shard's config epoch, but gives it no better right to a slot that it lost while it was away.
    const lead = gainedEpoch === undefined ? 0 : gainedEpoch - shardLog.state.gainedEpoch;
    const isOutranked = (lead || owner.configEpoch - myself.configEpoch) > 0;
    const lost = ranges
      .flatMap((range) => slotsBetween(...range))
      .filter((slot) => hasSlot(myself.slots, slot) && (isOutranked || migrating.has(slot)));
    if (lost.length === 0) return;
    const halfMoved = reassign(claimRules, lost, owner);
    const stale = lost.filter((slot) => !halfMoved.includes(slot));
    const keyCount = stale.reduce((sum, slot) => sum + router.lost.countKeysIn(slot), 0);
    if (keyCount > 0)
      engine.log.warning(`Node ${owner.label} has been given slots in which this node has ${keyCount} keys. They go`);
    topology.reportLoss(stale);
    shardLog.record();
    role.joinIfIdle(owner);
  }
}
