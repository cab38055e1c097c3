import type { Alarm } from "../platform/alarm.ts";
import { randomId } from "../platform/platform.ts";
import { FLAG, type Heartbeat, type Rumour } from "./bus/packet.ts";
import type { Cluster } from "./cluster.ts";
import { ClusterNode, isSameAddress, type NodeAddress } from "./node.ts";

const MIN_RUMOURS = 3;
/** A packet counts both its rumours and its extensions in 16 bits. */
const MAX_ENTRIES = 60_000;
/** Newcomers are introduced together, and only when they have had time to finish their side of the handshake. */
const INTRODUCTION_DELAY_MS = 50;
/** How far ahead of ours another node's clock may be for its times to be believed. */
const MAX_SKEW_MS = 500;
const PING_SAMPLE = 5;

function isWorthKnowing({ isInHandshake, address, isConnected, isVoter }: ClusterNode): boolean {
  return !isInHandshake && address.ip !== "" && (isConnected || isVoter);
}

function isInDoubt({ health, isVoter }: ClusterNode): boolean {
  return health === "suspected" || (health === "failed" && isVoter);
}

/** How nodes come to know of each other, and to forget. */
export class Gossip {
  /** From the ID of a forgotten node to when gossip may bring it back. */
  private readonly blacklist = new Map<string, number>();
  private newcomers: ClusterNode[] = [];
  private introduceMs = 0;
  private readonly alarm: Alarm;
  private readonly cluster: Cluster;

  constructor(cluster: Cluster) {
    this.cluster = cluster;
    this.alarm = cluster.newAlarm(() => this.introduce());
  }

  /**
   * Begins a handshake, unless one with that address is under way. The other node is asked to add us too, even if it
   * was the first to ask: its own handshake may run out before ours ends.
   */
  meet(address: NodeAddress): void {
    const { cluster } = this;
    for (const { node } of cluster.peers.values())
      if (node.isInHandshake && isSameAddress(node.address, address)) return;
    const node = new ClusterNode(randomId(cluster.engine.platform));
    node.address = address;
    node.isInHandshake = true;
    cluster.addNode(node).needsMeet = true;
  }

  /** Ends a handshake, and has the node and all others told of each other. */
  welcome(node: ClusterNode, id: string): void {
    node.isInHandshake = false;
    node.shardId = id;
    this.cluster.topology.rename(node, id);
    this.blacklist.delete(id);
    this.cluster.engine.log.notice(`Met node ${node.label}`);
    if (this.newcomers.push(node) === 1) this.introduceMs = this.alarm.nowMs + INTRODUCTION_DELAY_MS;
    this.alarm.soon();
  }

  forget(node: ClusterNode, ttlSeconds: number): void {
    this.blacklist.set(node.id, this.alarm.nowMs + ttlSeconds * 1000);
    this.cluster.removeNode(node);
  }

  isForgotten(id: string): boolean {
    return (this.blacklist.get(id) ?? -Infinity) > this.alarm.nowMs;
  }

  forgotten(): Heartbeat["forgotten"] {
    const entries = [];
    for (const [id, untilMs] of this.blacklist) {
      const ttlSeconds = Math.floor((untilMs - this.alarm.nowMs) / 1000);
      if (ttlSeconds < 0) this.blacklist.delete(id);
      else if (entries.length < MAX_ENTRIES) entries.push({ id, ttlSeconds });
    }
    return entries;
  }

  clearBlacklist(): void {
    this.blacklist.clear();
  }

  /** Whom a heartbeat tells of: a tenth of the nodes, and all whose failure others may yet have to agree on. */
  choose(receiver: ClusterNode): ClusterNode[] {
    const { topology, others, random } = this.cluster;
    const chosen = [...topology.ailing].filter((node) => node !== receiver && isInDoubt(node));
    const count = chosen.length + Math.max(MIN_RUMOURS, Math.floor(others.length / 10));
    for (let i = 0, first = random.below(others.length); i < others.length && chosen.length < count; i++) {
      const node = others[(first + i) % others.length];
      if (node !== receiver && !isInDoubt(node) && isWorthKnowing(node)) chosen.push(node);
    }
    return chosen.slice(0, MAX_ENTRIES);
  }

  /** Keeps gossip flowing however long the node timeout is. */
  pingSomeone(): void {
    const { peers, others, random } = this.cluster;
    if (others.length === 0) return;
    const sample = Array.from({ length: PING_SAMPLE }, () => others[random.below(others.length)]);
    const [oldest] = sample.filter(({ pingedMs }) => pingedMs === undefined).sort((a, b) => a.pongMs - b.pongMs);
    peers.get(oldest)?.probe();
  }

  hear(sender: ClusterNode, { rumours, forgotten }: Heartbeat): void {
    const { topology, engine } = this.cluster;
    const { myself, nodes } = topology;
    const { nowMs } = this.alarm;
    const aheadMs = engine.platform.dataClock.nowMs() - nowMs;
    for (const rumour of rumours) {
      const node = nodes.get(rumour.id);
      if (node === undefined) this.discover(rumour);
      else if (node !== myself && node !== sender) this.update(node, rumour, sender, nowMs, aheadMs);
    }
    for (const { id, ttlSeconds } of forgotten) {
      const node = nodes.get(id);
      if (node !== undefined && node !== myself && node !== myself.primary) this.forget(node, ttlSeconds);
    }
  }

  private discover({ id, address, flags }: Rumour): void {
    const { cluster } = this;
    if (flags & FLAG.noAddress || address.ip === "" || this.isForgotten(id)) return;
    const node = new ClusterNode(id);
    node.address = cluster.messenger.fromWire(address);
    node.isReplica = (flags & FLAG.replica) !== 0;
    cluster.addNode(node);
  }

  private update(node: ClusterNode, rumour: Rumour, sender: ClusterNode, nowMs: number, aheadMs: number): void {
    const { detector, peers, messenger } = this.cluster;
    const isFailing = (rumour.flags & (FLAG.suspected | FLAG.failed)) !== 0;
    detector.report(node, sender, isFailing);
    // Its replica is waiting for it. If it is dead, our timeout should run from now, not from our next ping.
    if (sender.primary === node && rumour.pingedSeconds !== 0) peers.get(node)?.probe();
    if (isFailing) return;
    if (node.health !== "ok") {
      // The sender reaches it, so we may be trying the wrong address.
      if (rumour.address.ip !== "") peers.get(node)?.moveTo(messenger.fromWire(rumour.address));
    } else if (node.pingedMs === undefined && detector.reportCount(node) === 0) {
      // A pong to another node spares us a ping.
      const pongMs = rumour.pongSeconds * 1000 - aheadMs;
      if (pongMs > node.pongMs && pongMs <= nowMs + MAX_SKEW_MS) node.pongMs = Math.min(pongMs, nowMs);
    }
  }

  private introduce(): void {
    const { messenger, peers } = this.cluster;
    if (!this.alarm.hasPassed(this.introduceMs)) return;
    const newcomers = this.newcomers.filter((node) => peers.has(node));
    this.newcomers = [];
    if (newcomers.length === 0) return;
    messenger.tell([...peers.keys()].filter(isWorthKnowing).slice(0, MAX_ENTRIES), newcomers);
    messenger.tell(newcomers.slice(0, MAX_ENTRIES));
  }
}
