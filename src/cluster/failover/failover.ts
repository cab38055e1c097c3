import type { Alarm } from "../../platform/alarm.ts";
import type { Done } from "../../platform/files.ts";
import type { Link } from "../bus/link.ts";
import type { Header } from "../bus/packet.ts";
import type { Cluster } from "../cluster.ts";
import { VERDICT_TIMEOUTS } from "../failure-detector.ts";
import type { ClusterNode } from "../node.ts";
import { Ballot } from "./ballot.ts";
import { Candidacy, type Standing } from "./candidacy.ts";
import { Handover, MANUAL_MS } from "./handover.ts";

/** How often a manual failover looks whether the replica has caught up. */
const CATCH_UP_MS = 2;
/** A replica that has lost a claim tries again after one to two times this, or the first if an operator waits. */
const RECLAIM_MS = { manual: 100, automatic: 500 };
/** How long a primary may follow another before its replicas conclude that they have been left behind. */
const STRANDED_MS = 1000;

interface Manual {
  readonly endMs: number;
  /** Where the primary's stream ends, once it has said. */
  offset?: number;
  isReady: boolean;
}

/**
 * This node's part in elections, as a candidate and as a voter. In a managed shard, a claim takes the place of the
 * election: it needs a majority too, and only a replica with every acknowledged write can win it.
 */
export class Failover {
  readonly alarm: Alarm;
  readonly handover: Handover;
  isClaiming = false;
  private reclaimMs = -Infinity;
  private strandedMs: number | undefined = undefined;
  private candidacy: Candidacy | undefined = undefined;
  private manual: Manual | undefined = undefined;
  private hasSaidStale = false;
  private readonly ballot: Ballot;
  private readonly cluster: Cluster;

  constructor(cluster: Cluster) {
    this.cluster = cluster;
    this.alarm = cluster.newAlarm(() => this.review());
    this.handover = new Handover(cluster);
    this.ballot = new Ballot(cluster.topology);
  }

  /** A replica that has never been in touch with its primary must not be elected behind the members' backs. */
  get needsClaim(): boolean {
    const { replication, topology } = this.cluster;
    return replication.inSync.isManaged || (topology.myself.primary?.isManaged ?? false);
  }

  /** Tries once to become the primary of a managed shard. */
  claim(isForced: boolean, done: Done): void {
    const { replication, manager, role, topology, engine } = this.cluster;
    if (!this.isClaiming) manager.refresh();
    this.isClaiming = true;
    replication.inSync.claim(isForced, (error) => {
      this.isClaiming = false;
      if (error === undefined && topology.myself.isReplica) {
        role.promote(topology.takeEpoch());
        engine.log.notice(`Failover claim won, with config epoch ${topology.myself.configEpoch}`);
      }
      this.alarm.soon();
      done(error);
    });
  }

  /** CLUSTER FAILOVER. If it is forced, the primary is not asked. */
  beginManual(primary: ClusterNode, isForced: boolean): void {
    this.reset();
    this.manual = { endMs: this.alarm.nowMs + MANUAL_MS, isReady: isForced };
    if (!isForced) this.cluster.messenger.send({ type: "mfstart" }, [primary]);
    this.alarm.soon();
  }

  /** For when this node's role has changed. */
  reset(): void {
    this.candidacy = this.manual = this.strandedMs = undefined;
    this.reclaimMs = -Infinity;
    this.hasSaidStale = false;
    this.handover.end();
  }

  onPacket(sender: ClusterNode, { isPaused, offset }: Header): void {
    const { primary } = this.cluster.topology.myself;
    if (isPaused && sender === primary && this.manual !== undefined) {
      this.manual.offset ??= offset;
      this.alarm.soon();
    }
    if (this.candidacy !== undefined && sender.primary === primary) this.alarm.soon();
  }

  /** Returns whether it has voted. */
  considerRequest(candidate: ClusterNode, request: Header, isForced: boolean, link: Link): boolean {
    const { topology, messenger, engine, timeoutMs } = this.cluster;
    if (!topology.myself.isVoter) return false;
    const refusal = this.ballot.cast(candidate, request, isForced, this.alarm.nowMs, timeoutMs);
    const verdict = refusal === undefined ? "granted" : `denied, as ${refusal}`;
    engine.log.notice(`Failover auth for ${candidate.label} in epoch ${request.currentEpoch} ${verdict}`);
    // A refusal has no packet of its own, but a heartbeat tells the candidate our epoch for its next try.
    if (refusal === undefined) messenger.sendOn({ type: "auth-ack" }, [link]);
    else messenger.tell([], [candidate]);
    return refusal === undefined;
  }

  countVote(voter: ClusterNode, epoch: number): void {
    if (!voter.isVoter) return;
    this.candidacy?.onVote(voter.id, epoch);
    this.alarm.soon();
  }

  private review(): void {
    const { cluster, alarm } = this;
    const { primary } = cluster.topology.myself;
    if (this.manual !== undefined && alarm.hasPassed(this.manual.endMs)) {
      cluster.engine.log.warning("Manual failover timed out");
      this.reset();
    }
    const isManual = this.isManualReady();
    if (primary === undefined || !this.stands(primary, isManual)) {
      this.candidacy = undefined;
      return;
    }
    this.candidacy ??= new Candidacy(alarm, cluster.random.fraction());
    const move = this.candidacy.next(this.standing(primary, isManual));
    if (move === undefined) return;
    if (move.type === "win") {
      cluster.engine.log.notice(`Failover election won for epoch ${move.epoch}`);
      return cluster.role.promote(move.epoch);
    }
    if (move.type === "bid" && this.needsClaim) {
      const gapMs = RECLAIM_MS[isManual ? "manual" : "automatic"] * (1 + cluster.random.fraction());
      return this.claim(false, () => {
        this.reclaimMs = alarm.nowMs + gapMs;
      });
    }
    if (move.type === "bid") this.candidacy.onBid(this.bid(primary, isManual));
    else for (const replica of primary.replicas) cluster.peers.get(replica)?.probe();
    alarm.soon();
  }

  private isManualReady(): boolean {
    const { manual, cluster, alarm } = this;
    if (manual?.offset === undefined) return manual?.isReady ?? false;
    // Before its first sync, a replica's offset says nothing of its data.
    manual.isReady ||= cluster.replication.isLinkUp && cluster.offsetOf(cluster.topology.myself) >= manual.offset;
    return manual.isReady || alarm.hasPassed(alarm.nowMs + CATCH_UP_MS);
  }

  private stands(primary: ClusterNode, isManual: boolean): boolean {
    const { alarm } = this;
    if (!this.needsClaim) return primary.isVoter && (isManual || this.mayReplace(primary));
    if (this.isClaiming || !alarm.hasPassed(this.reclaimMs)) return false;
    this.strandedMs = primary.isReplica ? (this.strandedMs ?? alarm.nowMs) : undefined;
    const isStranded = alarm.hasPassed((this.strandedMs ?? Infinity) + STRANDED_MS);
    const isVacant = primary.health === "failed" || primary.isRefused || isStranded;
    return isManual || (isVacant && !this.cluster.topology.myself.refusesFailover);
  }

  private mayReplace(primary: ClusterNode): boolean {
    const { engine, role, timeoutMs } = this.cluster;
    const { values } = engine.config;
    if (primary.health !== "failed" || values["cluster-replica-no-failover"]) return false;
    const factor = values["cluster-replica-validity-factor"];
    // One timeout has passed in any case before the failure is known.
    const maxAgeMs = values["repl-ping-replica-period"] * 1000 + timeoutMs * (factor + 1);
    if (factor === 0 || role.dataAgeMs <= maxAgeMs) return true;
    if (!this.hasSaidStale)
      engine.log.warning(
        "Not taking over: this replica has been out of touch for too long. See cluster-replica-validity-factor",
      );
    this.hasSaidStale = true;
    return false;
  }

  private standing(primary: ClusterNode, isManual: boolean): Standing {
    const { topology, timeoutMs } = this.cluster;
    const { myself, voters, majority } = topology;
    const offset = this.cluster.offsetOf(myself);
    const rivals = primary.replicas.filter((node) => node !== myself && node.health === "ok" && !node.refusesFailover);
    const isAhead = (node: ClusterNode): boolean =>
      node.offset > offset || (node.offset === offset && node.id < myself.id);
    const goesFirst = (node: ClusterNode): boolean =>
      node.health !== "ok" && node.id < primary.id && node.replicas.some(({ health }) => health === "ok");
    return {
      isManual,
      rank: rivals.filter(isAhead).length,
      shardRank: this.needsClaim ? 0 : [...voters].filter(goesFirst).length,
      offsetsMs: Math.min(...rivals.map(({ heardMs }) => heardMs)),
      majority,
      timeoutMs,
    };
  }

  /** Asks for votes, and returns in which epoch. */
  private bid(primary: ClusterNode, isForced: boolean): number {
    const { topology, messenger, engine, timeoutMs } = this.cluster;
    const epoch = topology.takeEpoch();
    engine.log.notice(`Starting a failover election for epoch ${epoch}`);
    // Redis waits half a second for the verdict to reach the voters. Sent on the same links, it is sure to come first.
    // An old verdict is not repeated, since the others may have lifted it.
    if (primary.health === "failed" && this.alarm.nowMs < primary.failedMs + VERDICT_TIMEOUTS * timeoutMs)
      messenger.send({ type: "fail", id: primary.id }, topology.voters);
    messenger.send({ type: "auth-req", isForced }, topology.voters);
    return epoch;
  }
}
