import { Alarm } from "../platform/alarm.ts";
import type { Link } from "./bus/link.ts";
import type { Cluster } from "./cluster.ts";
import { type ClusterNode, isSameAddress, type NodeAddress } from "./node.ts";

const MIN_HANDSHAKE_MS = 1000;
const FIRST_REDIAL_MS = 50;
const MAX_REDIAL_MS = 1000;
/** How often, at the least, a replica pings its primary. */
const WATCH_MS = 400;

/** Keeps in touch with one other node, and notices when it stops answering. A review takes constant time. */
export class Peer {
  readonly node: ClusterNode;
  readonly alarm: Alarm;
  link: Link | undefined = undefined;
  inbound: Link | undefined = undefined;
  /** It is sent MEET instead of PING until it calls with something else, so that a lost MEET leaves no one-sided acquaintance. */
  needsMeet = false;
  /** It has sent a shard ID. Redis 7.0 logs a warning for every extension but the host name. */
  knowsExtensions = false;
  private redialMs = -Infinity;
  private redialGapMs = 0;
  private warnedMs = -Infinity;
  private readonly createdMs: number;
  /**
   * The share of the node timeout after which it is pinged. If all had the same, all would ping it at once, whereas
   * gossip of the first answers now spares the rest.
   */
  private readonly patience: number;
  private readonly cluster: Cluster;

  constructor(cluster: Cluster, node: ClusterNode) {
    this.cluster = cluster;
    this.node = node;
    this.alarm = new Alarm(cluster.engine.platform, () => this.review());
    this.createdMs = this.alarm.nowMs;
    this.patience = 0.5 - cluster.random.fraction() / 8;
    this.alarm.soon();
  }

  /** Pings it, unless an answer is already awaited. */
  probe(): void {
    if (this.node.pingedMs === undefined) this.ping("full");
  }

  moveTo(address: NodeAddress): void {
    const { node, cluster } = this;
    if (isSameAddress(node.address, address)) return;
    node.address = address;
    cluster.engine.log.notice(`Node ${node.label} has a new address`);
    cluster.topology.changed("detail");
    this.link?.close();
    this.redialNow();
  }

  /** A packet has come from it on a link that it opened. */
  onCall(link: Link): void {
    if (link.node !== undefined) return;
    this.inbound?.close();
    this.inbound = link;
    link.node = this.node;
    this.redialNow();
  }

  onPong(): void {
    this.node.pingedMs = undefined;
    this.node.pongMs = this.alarm.nowMs;
    this.redialGapMs = 0;
    this.alarm.soon();
  }

  onLinkClosed(link: Link): void {
    if (link === this.inbound) this.inbound = undefined;
    if (link !== this.link) return;
    this.link = undefined;
    this.node.isConnected = false;
    this.cluster.manager.onLinkChange(this.node);
    this.alarm.soon();
  }

  close(): void {
    this.alarm.stop();
    this.link?.close();
    this.inbound?.close();
  }

  private get handshakeMs(): number {
    return Math.max(this.cluster.timeoutMs, MIN_HANDSHAKE_MS);
  }

  private redialNow(): void {
    this.redialMs = -Infinity;
    if (this.link === undefined) this.alarm.soon();
  }

  private ping(kind: "first" | "full" | "bare"): void {
    this.cluster.messenger.ping(this, kind);
    this.node.pingedMs ??= this.alarm.nowMs;
    this.alarm.soon();
  }

  private review(): void {
    const { node, alarm, cluster } = this;
    const { timeoutMs } = cluster;
    if (node.isInHandshake && alarm.hasPassed(this.createdMs + this.handshakeMs)) return cluster.removeNode(node);
    const { myself } = cluster.topology;
    const gapMs = Math.min(timeoutMs / 4, WATCH_MS);
    // A primary's gap is longer, so that its replicas' pings usually serve both sides.
    const watchMs = myself.primary === node ? gapMs : node.primary === myself ? gapMs * 1.5 : Infinity;
    const restMs = cluster.engine.config.values["cluster-ping-interval"] || timeoutMs * this.patience;

    if (this.link === undefined) this.redial();
    if (node.pingedMs !== undefined) this.awaitPong(node.pingedMs, watchMs);
    else if (alarm.hasPassed(node.pongMs + restMs)) this.ping("full");
    else if (alarm.hasPassed(node.heardMs + watchMs)) this.ping("bare");
  }

  private redial(): void {
    const { node, alarm, cluster } = this;
    node.pingedMs ??= alarm.nowMs;
    if (node.address.ip === "" || !alarm.hasPassed(this.redialMs)) return;
    this.redialGapMs = Math.min(this.redialGapMs * 2 || FIRST_REDIAL_MS, MAX_REDIAL_MS, cluster.timeoutMs / 4);
    this.redialMs = alarm.nowMs + this.redialGapMs;
    this.link = cluster.bus.dial(node);
    this.ping("first");
    cluster.manager.onLinkChange(node);
  }

  private awaitPong(pingedMs: number, watchMs: number): void {
    const { node, alarm, link } = this;
    const { timeoutMs, detector } = this.cluster;
    // A pong may be stuck behind other packets, which prove as much.
    const silentMs = Math.max(pingedMs, node.heardMs);
    // The fault may be the connection's alone.
    const stuckMs = link?.unsentBytes === 0 ? Math.max(pingedMs, link.heardMs) : silentMs;
    const trialMs = node.isInHandshake ? this.handshakeMs : timeoutMs;
    if (link && alarm.hasPassed(Math.max(stuckMs + timeoutMs / 2, link.createdMs + trialMs))) link.close();
    if (node.health !== "ok" || node.isInHandshake) return;
    if (alarm.hasPassed(silentMs + timeoutMs)) detector.suspect(node);
    else if (alarm.hasPassed(Math.max(silentMs + watchMs / 2, this.warnedMs + timeoutMs))) {
      this.warnedMs = alarm.nowMs;
      detector.onShardSilence(node);
    }
  }
}
