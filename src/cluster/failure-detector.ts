import type { Alarm } from "../platform/alarm.ts";
import type { Cluster } from "./cluster.ts";
import type { ClusterNode } from "./node.ts";

/** How many node timeouts a report counts for, and a failed primary stays failed so that its replicas can take over. */
export const VERDICT_TIMEOUTS = 2;
/** A suspicion goes at once to this many voters, the same ones for everybody. The rest hear of it by gossip. */
const COLLECTOR_COUNT = 5;

/** Turns suspicion of a node into the verdict of a majority of the voters, and lifts either when it answers again. */
export class FailureDetector {
  /** For each node, the voters that say it is failing, and when they last did. */
  private readonly reports = new Map<ClusterNode, Map<ClusterNode, number>>();
  private untold: ClusterNode[] = [];
  private readonly alarm: Alarm;
  private readonly cluster: Cluster;

  constructor(cluster: Cluster) {
    this.cluster = cluster;
    this.alarm = cluster.newAlarm(() => this.tellSuspicions());
  }

  suspect(node: ClusterNode): void {
    const { topology, engine } = this.cluster;
    engine.log.verbose(`Node ${node.label} does not answer`);
    topology.setHealth(node, "suspected", this.alarm.nowMs);
    this.judge(node);
    if (!topology.myself.isVoter) return;
    this.untold.push(node);
    this.alarm.soon();
  }

  /**
   * Our primary or replica is late with a pong. Voters ping only twice in a node timeout, so this sets their timeouts
   * running: those that may replace our primary or, if it is we who are cut off, those after which we stop serving.
   */
  onShardSilence(node: ClusterNode): void {
    const { topology, messenger, peers } = this.cluster;
    if (node === topology.myself.primary) messenger.tell([node], topology.voters);
    else for (const voter of topology.voters) peers.get(voter)?.probe();
  }

  report(node: ClusterNode, reporter: ClusterNode, isFailing: boolean): void {
    const reports = this.reports.get(node);
    if (!isFailing) reports?.delete(reporter);
    if (!isFailing || !reporter.isVoter) return;
    if (!reports?.has(reporter))
      this.cluster.engine.log.verbose(`Node ${reporter.label} reported node ${node.label} as not reachable`);
    this.reports.set(node, (reports ?? new Map()).set(reporter, this.alarm.nowMs));
    this.judge(node);
  }

  reportCount(node: ClusterNode): number {
    const reports = this.reports.get(node);
    if (reports === undefined) return 0;
    const oldestMs = this.alarm.nowMs - VERDICT_TIMEOUTS * this.cluster.timeoutMs;
    for (const [reporter, atMs] of reports) if (atMs < oldestMs || !reporter.isVoter) reports.delete(reporter);
    if (reports.size === 0) this.reports.delete(node);
    return reports.size;
  }

  markFailed(node: ClusterNode, witness: string): void {
    const { topology, engine } = this.cluster;
    if (node.health === "failed" || node === topology.myself || node.isInHandshake) return;
    engine.log.notice(`Marking node ${node.label} as failing, on the word of ${witness}`);
    topology.setHealth(node, "failed", this.alarm.nowMs);
  }

  onPong(node: ClusterNode): void {
    const { topology, engine, timeoutMs } = this.cluster;
    const { nowMs } = this.alarm;
    if (node.health === "ok") return;
    if (node.health === "failed") {
      if (node.isVoter && nowMs <= node.failedMs + VERDICT_TIMEOUTS * timeoutMs) return;
      engine.log.notice(`Node ${node.label} is reachable again`);
    }
    topology.setHealth(node, "ok", nowMs);
  }

  forget(node: ClusterNode): void {
    this.reports.delete(node);
  }

  private judge(node: ClusterNode): void {
    const { topology, messenger } = this.cluster;
    if (node.health !== "suspected") return;
    if (this.reportCount(node) + Number(topology.myself.isVoter) < topology.majority) return;
    this.markFailed(node, "a majority");
    messenger.send({ type: "fail", id: node.id });
  }

  private tellSuspicions(): void {
    const { topology, messenger } = this.cluster;
    const suspects = this.untold.filter(({ health }) => health === "suspected");
    this.untold = [];
    if (suspects.length === 0) return;
    const collectors = [...topology.voters].filter(({ health }) => health === "ok");
    collectors.sort((a, b) => (a.id < b.id ? -1 : 1));
    messenger.tell(
      suspects,
      new Set([...collectors.slice(0, COLLECTOR_COUNT), ...suspects.flatMap((node) => node.replicas)]),
    );
  }
}
