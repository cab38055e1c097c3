import type { DataNode } from "./data-node.ts";
import { tally } from "./election.ts";
import type { Group } from "./group.ts";
import { chooseReplica } from "./replica-choice.ts";

/** How long a choice waits for a replica that has not reported, and a forced failover for votes. */
const PATIENCE_MS = 1000;
/** A replica may have lost its primary this many `down-after-milliseconds` before we did. */
const MAX_LAG = 10;
/** How often a node that claims is asked how it fares, and for how long. Its two rounds take two seconds at most. */
const CLAIM_POLL_MS = 5;
const CLAIM_MS = 5000;

/** The best of the replicas that are up and have reported since this time. */
export function bestReplica(
  group: Group,
  reportedSinceMs: number,
  isForced: boolean,
  passedOver: readonly DataNode[] = [],
): DataNode | undefined {
  const { primary, alarm, downAfterMs, voting } = group;
  const { isManaged } = voting;
  const contenders = group.replicas.flatMap((node) => {
    const { report, followsPrimary, isReachable, reportAskedMs } = node;
    // One that would take over without a claim could lack acknowledged writes.
    if (passedOver.includes(node) || (isManaged && !node.isManaged && !report?.inSync?.isWilling)) return [];
    const isMember = isManaged && voting.couldWin(node);
    // One that an operator has made the primary must be announced whatever its priority, or nobody would serve.
    const priority = isMember && node.isServing ? 1 : node.priority;
    return report && isReachable && reportAskedMs >= reportedSinceMs
      ? [{ node, report, priority, followsPrimary, isMember }]
      : [];
  });
  // Not from the verdict, which TILT can put off until every replica seems too far behind.
  const outageMs = alarm.nowMs - (primary.watch.silentSinceMs ?? alarm.nowMs);
  // A primary that has turned into a replica will not come back with better data, and a member is never behind.
  const maxLinkDownMs = primary.role === "slave" || isManaged ? Infinity : outageMs + MAX_LAG * downAfterMs;
  return chooseReplica(contenders, { primary: primary.report, maxLinkDownMs, isForced: isForced || isManaged })?.node;
}

/**
 * One attempt of this Sentinel to replace a primary: win the epoch, choose a replica, and see it promoted. It starts
 * with our own vote on disk, and ends in `group.promote` or `group.abandonFailover`. The stages have Redis's names.
 */
export class Failover {
  readonly epoch: number;
  /** An operator has asked for it. The primary may be up, and votes are sought but not insisted on. */
  readonly isForced: boolean;
  stage: "wait_start" | "select_slave" | "wait_promotion" = "wait_start";
  chosen: DataNode | undefined = undefined;
  /** Those whose claims have come to nothing. */
  private readonly passedOver: DataNode[] = [];
  private readonly startedMs: number;
  private stageSinceMs: number;
  private readonly group: Group;

  constructor(group: Group, epoch: number, isForced: boolean) {
    this.group = group;
    this.epoch = epoch;
    this.isForced = isForced;
    this.startedMs = this.stageSinceMs = group.alarm.nowMs;
    // The reports arrive while the votes do.
    for (const replica of group.replicas) replica.askInfo();
  }

  get isLeading(): boolean {
    return this.stage !== "wait_start";
  }

  review(): void {
    const { group, chosen } = this;
    if (chosen !== undefined) this.awaitPromotion(chosen);
    else if (!this.isForced && !group.primary.isDown) group.abandonFailover("master-is-back");
    else if (this.isLeading) this.select();
    else this.countVotes();
  }

  private countVotes(): void {
    const { group, epoch } = this;
    const { sentinel, settings, peers, primary } = group;
    const ballots = peers.map((peer) => peer.ballotIn(epoch));
    const outcome = tally({ epoch, leader: sentinel.id }, ballots, settings.quorum);
    const hasRival = peers.some(({ vote }) => vote.epoch >= epoch && vote.leader !== sentinel.id);
    const goesAlone = this.isForced && !hasRival && (outcome !== "open" || this.hasTaken(PATIENCE_MS));
    if (outcome === "won" || goesAlone) {
      if (outcome !== "won") sentinel.engine.log.warning(`Failing over ${group.name} without a majority, as forced`);
      primary.announce("+elected-leader");
      sentinel.crashIfAsked("crash-after-election");
      this.enter("select_slave");
      primary.announce("+failover-state-select-slave");
      return this.select();
    }
    const timeoutMs = Math.min(sentinel.timings["election-timeout"], settings["failover-timeout"]);
    if (outcome === "lost") group.giveWay();
    else if (outcome === "split" || this.hasTaken(timeoutMs)) group.abandonFailover("not-elected");
  }

  private select(): void {
    const { group, startedMs } = this;
    const isAwaited = (replica: DataNode): boolean => !replica.isDown && replica.reportAskedMs < startedMs;
    if (this.hasTaken(group.settings["failover-timeout"])) return group.abandonFailover("no-good-slave");
    if (group.replicas.some(isAwaited) && !this.hasTaken(PATIENCE_MS)) return;
    const chosen = bestReplica(group, startedMs, this.isForced, this.passedOver);
    if (chosen === undefined) return group.abandonFailover("no-good-slave");
    this.chosen = chosen;
    chosen.announce("+selected-slave");
    chosen.announce("+failover-state-send-slaveof-noone");
    this.enter("wait_promotion");
    this.order(chosen);
    chosen.announce("+failover-state-wait-promotion");
    this.awaitPromotion(chosen);
  }

  private awaitPromotion(chosen: DataNode): void {
    const { group } = this;
    const { alarm, settings } = group;
    if (this.hasTaken(settings["failover-timeout"]) || chosen.isDown) return group.abandonFailover("slave-timeout");
    const hasReported = chosen.reportAskedMs >= this.stageSinceMs;
    if (hasReported && chosen.isServing) {
      if (chosen.isManaged) chosen.order(undefined);
      return group.promote(chosen, this.epoch);
    }
    if (chosen.isManaged) return this.awaitClaim(chosen, hasReported);
    if (alarm.isDue(chosen.orderedMs, chosen.watch.pingPeriodMs) && chosen.watch.hasRoom) this.order(chosen);
  }

  private awaitClaim(chosen: DataNode, hasReported: boolean): void {
    if ((!hasReported || chosen.report?.inSync?.state === "claiming") && !this.hasTaken(CLAIM_MS)) {
      if (chosen.watch.pendingCount === 0) chosen.askInfoEvery(CLAIM_POLL_MS);
      else this.group.alarm.hasPassed(this.group.alarm.nowMs + CLAIM_POLL_MS);
      return;
    }
    chosen.announce("-slave-not-in-sync");
    this.passedOver.push(chosen);
    this.chosen = undefined;
    this.enter("select_slave");
    this.select();
  }

  private order(chosen: DataNode): void {
    if (chosen.isManaged || this.group.voting.isManaged) chosen.orderClaim();
    else chosen.order(undefined);
  }

  private enter(stage: Failover["stage"]): void {
    this.stage = stage;
    this.stageSinceMs = this.group.alarm.nowMs;
  }

  private hasTaken(ms: number): boolean {
    return this.group.alarm.hasPassed(this.stageSinceMs + ms);
  }
}
