import type { Alarm } from "../../platform/alarm.ts";
import type { Cluster } from "../cluster.ts";
import type { ClusterNode } from "../node.ts";

/** How long a replica gives a manual failover. */
export const MANUAL_MS = 5000;
/** The primary waits longer, so that a replica that wins at the last moment misses no write. */
const HOLD_MS = MANUAL_MS + 1000;
const REPEAT_MS = 100;

/** A primary's side of CLUSTER FAILOVER: it holds back writes, and tells its replica at which offset they end. */
export class Handover {
  /** Whether writes are held, and all earlier ones are in the replication stream. */
  isSettled = false;
  private successor: ClusterNode | undefined = undefined;
  private endMs = 0;
  private toldMs = -Infinity;
  private readonly alarm: Alarm;
  private readonly cluster: Cluster;

  constructor(cluster: Cluster) {
    this.cluster = cluster;
    this.alarm = cluster.newAlarm(() => this.review());
  }

  begin(successor: ClusterNode): void {
    const { engine } = this.cluster;
    engine.log.notice(`Manual failover requested by replica ${successor.label}`);
    engine.pause.holdWrites(this, true);
    this.successor = successor;
    this.endMs = this.alarm.nowMs + HOLD_MS;
    this.toldMs = -Infinity;
    this.alarm.soon();
  }

  end(): void {
    if (this.successor === undefined) return;
    this.successor = undefined;
    this.isSettled = false;
    this.cluster.engine.pause.holdWrites(this, false);
  }

  private review(): void {
    const { successor, alarm } = this;
    const { engine, messenger } = this.cluster;
    if (successor === undefined) return;
    if (alarm.hasPassed(this.endMs)) {
      engine.log.warning("Manual failover timed out");
      return this.end();
    }
    if (!alarm.isDue(this.toldMs, REPEAT_MS)) return;
    this.toldMs = alarm.nowMs;
    // A script that is under way may still write.
    if (engine.suspension.task !== undefined) return;
    engine.scheduler.flushEffects();
    // A reply that still waits for the successor would be lost when that closes its link.
    if (!this.isSettled && !engine.gate.isClear) {
      this.toldMs = -Infinity;
      return engine.gate.afterCommit(() => alarm.soon());
    }
    this.isSettled = true;
    messenger.tell([], [successor]);
  }
}
