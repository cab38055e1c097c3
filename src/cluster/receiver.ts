import { randomId } from "../platform/platform.ts";
import type { Link } from "./bus/link.ts";
import { type Body, FLAG, type Header, type Heartbeat, isHeartbeat, type Packet } from "./bus/packet.ts";
import {
  applyClaim,
  applyRole,
  applySuccession,
  type Claim,
  overrulerOf,
  resolveCollision,
  seniorOf,
} from "./claims.ts";
import type { Cluster } from "./cluster.ts";
import { type ClusterNode, NO_ADDRESS } from "./node.ts";
import type { Peer } from "./peer.ts";

/** Finds out whom a packet is from, and hands it to the rules that it concerns. A stranger can only ping and meet. */
export class Receiver {
  /** The address in nodes.conf may be that of an earlier run. */
  private knowsOwnIp = false;
  private readonly cluster: Cluster;

  constructor(cluster: Cluster) {
    this.cluster = cluster;
  }

  receive({ header, body }: Packet, link: Link): void {
    const { topology, peers, messenger, gossip, failover, engine } = this.cluster;
    if (!link.isInbound && !this.confirmIdentity(link, header)) return;
    const known = topology.nodes.get(header.senderId);
    const peer = known === undefined || known.isInHandshake ? undefined : peers.get(known);
    if (peer !== undefined) {
      const { node } = peer;
      if (node.heardMs === -Infinity) topology.changed("status");
      node.heardMs = link.heardMs;
      node.offset = header.offset;
      topology.setStance(node, header.stance);
      if (link.isInbound) peer.onCall(link);
      if (link.isInbound && body.type !== "meet") peer.needsMeet = false;
      topology.noteEpoch(header.currentEpoch);
      if (isHeartbeat(body)) this.hearHeartbeat(peer, header, body, link);
      else this.hearMessage(node, header, body, link);
      failover.onPacket(node, header);
    } else if (body.type === "meet" && known === undefined) {
      gossip.meet(messenger.fromWire(header.address, link.remoteIp));
    }

    if (body.type !== "ping" && body.type !== "meet") return;
    const tellsOwnIp = body.type === "meet" || (peer !== undefined && !this.knowsOwnIp);
    if (tellsOwnIp && link.isInbound && engine.config.values["cluster-announce-ip"] === "") {
      this.knowsOwnIp = true;
      this.cluster.describeMyself(link.localIp);
    }
    messenger.answer(body, link, peer?.node);
  }

  /** For a link that we opened. Returns whether it leads to the node that it is meant to, which ends a handshake. */
  private confirmIdentity(link: Link, { senderId, address }: Header): boolean {
    const { cluster } = this;
    const { topology, peers, messenger } = cluster;
    const node = link.node as ClusterNode;
    if (!node.isInHandshake) {
      if (node.id === senderId) return true;
      cluster.engine.log.notice(`Node ${senderId} answers at the address of ${node.label}`);
      peers.get(node)?.moveTo(NO_ADDRESS);
      return false;
    }
    const realAddress = messenger.fromWire(address, link.remoteIp);
    const known = topology.nodes.get(senderId);
    if (known === undefined) {
      node.address = realAddress;
      cluster.gossip.welcome(node, senderId);
    } else {
      cluster.removeNode(node);
      peers.get(known)?.moveTo(realAddress);
    }
    return known === undefined;
  }

  private hearHeartbeat(peer: Peer, header: Header, heartbeat: Heartbeat, link: Link): void {
    const { cluster } = this;
    const { topology, detector, engine } = cluster;
    const { node } = peer;
    if (link.isInbound && heartbeat.type !== "pong")
      peer.moveTo(cluster.messenger.fromWire(header.address, link.remoteIp));
    if (applyRole(cluster.claimRules, node, header, heartbeat.shardId)) {
      this.hearNames(peer, header, heartbeat);
      this.correct(node, header, link);
      if (resolveCollision(topology, node))
        engine.log.verbose(`Node ${node.label} had our config epoch. Ours is now ${topology.myself.configEpoch}`);
    }
    if (!link.isInbound && heartbeat.type === "pong") {
      peer.onPong();
      detector.onPong(node);
    } else if (node.health === "failed" && !node.isVoter) {
      peer.probe();
    }
    cluster.gossip.hear(node, heartbeat);
  }

  private hearNames(peer: Peer, { flags }: Header, { hostname, humanName, shardId }: Heartbeat): void {
    const { topology } = this.cluster;
    const { node } = peer;
    node.refusesFailover = (flags & FLAG.noFailover) !== 0;
    if (shardId !== undefined) {
      peer.knowsExtensions = true;
      if (!node.isReplica) this.hearShard(node, shardId);
    }
    const name = shardId === undefined ? node.humanName : humanName;
    if (node.hostname === hostname && node.humanName === name) return;
    node.hostname = hostname;
    node.humanName = name;
    topology.changed("detail");
  }

  private hearShard(primary: ClusterNode, shardId: string): void {
    const { topology, engine } = this.cluster;
    const { myself } = topology;
    if (primary.shardId !== shardId) {
      topology.setShardId(primary, shardId);
      applySuccession(this.cluster.claimRules, primary);
    }
    // We have been replaced, but are still a primary: of slots that it never knew of, or of none.
    if (!myself.isReplica && shardId === myself.shardId && primary.configEpoch > myself.configEpoch)
      if (!myself.isManaged && !primary.isManaged) topology.setShardId(myself, randomId(engine.platform));
  }

  /** Tells a node that is behind who has its slots now. */
  private correct(sender: ClusterNode, claim: Claim, link: Link): void {
    const { topology } = this.cluster;
    const senior = claim.slots.equals(sender.slots) ? undefined : seniorOf(topology, sender);
    const owner = senior ?? overrulerOf(topology, sender.shardPrimary, claim);
    if (owner === undefined) return;
    const { id, configEpoch, slots } = owner;
    this.cluster.messenger.sendOn({ type: "update", id, configEpoch, slots }, [link]);
  }

  private hearMessage(sender: ClusterNode, header: Header, body: Exclude<Body, Heartbeat>, link: Link): void {
    const { cluster } = this;
    const { topology, failover, engine } = cluster;
    const subject = "id" in body ? topology.nodes.get(body.id) : undefined;
    switch (body.type) {
      case "fail":
        if (subject !== undefined) cluster.detector.markFailed(subject, sender.label);
        break;
      case "update":
        if (subject !== undefined && subject !== topology.myself && body.configEpoch > subject.configEpoch)
          applyClaim(cluster.claimRules, subject, body);
        break;
      case "publish":
        engine.pubsub.publish(body.channel, body.message);
        break;
      case "publishshard":
        engine.pubsub.publishToShard(body.channel, body.message);
        break;
      case "auth-req":
        if (!failover.considerRequest(sender, header, body.isForced, link)) this.correct(sender, header, link);
        break;
      case "auth-ack":
        failover.countVote(sender, header.currentEpoch);
        break;
      case "in-sync":
        cluster.manager.hear(sender, body.message, link);
        break;
      case "mfstart":
        if (sender.primary === topology.myself) failover.handover.begin(sender);
        break;
    }
  }
}
