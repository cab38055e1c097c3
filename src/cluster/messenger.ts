import type { Link } from "./bus/link.ts";
import { type Body, FLAG, type Header, type Heartbeat, type Rumour, type WireAddress } from "./bus/packet.ts";
import type { Cluster } from "./cluster.ts";
import type { ClusterNode, NodeAddress } from "./node.ts";
import type { Peer } from "./peer.ts";

function flagsOf({ isReplica, health, refusesFailover, address }: ClusterNode): number {
  return (
    (isReplica ? FLAG.replica : FLAG.primary) |
    (health === "ok" ? 0 : FLAG[health]) |
    (refusesFailover ? FLAG.noFailover : 0) |
    (address.ip === "" ? FLAG.noAddress : 0)
  );
}

/** Puts what this node knows into packets. */
export class Messenger {
  private readonly cluster: Cluster;

  constructor(cluster: Cluster) {
    this.cluster = cluster;
  }

  private get isTls(): boolean {
    return this.cluster.engine.config.values["tls-cluster"];
  }

  fromWire({ ip, port, otherPort, busPort }: WireAddress, defaultIp = ""): NodeAddress {
    const { isTls } = this;
    return { ip: ip || defaultIp, tcpPort: isTls ? otherPort : port, tlsPort: isTls ? port : otherPort, busPort };
  }

  /** To all others, unless it is told to which. */
  send(body: Body, nodes?: Iterable<ClusterNode>): void {
    const links = this.peersOf(nodes).map(({ link }) => link);
    this.sendOn(body, links);
  }

  sendOn(body: Body, links: readonly (Link | undefined)[]): void {
    if (links.length > 0) this.cluster.bus.send({ header: this.header(), body }, links);
  }

  /** Only a full one has gossip, and asks for some. The first on a link shows that we know all the extensions. */
  ping(peer: Peer, kind: "first" | "full" | "bare"): void {
    const about = kind === "full" ? this.cluster.gossip.choose(peer.node) : [];
    const isExtended = peer.knowsExtensions || kind === "first";
    this.sendOn(this.heartbeat(peer.needsMeet ? "meet" : "ping", about, isExtended), [peer.link]);
  }

  answer(ping: Heartbeat, link: Link, sender: ClusterNode | undefined): void {
    // A stranger is told nothing of the others until it has been met.
    const about = ping.rumours.length === 0 || sender === undefined ? [] : this.cluster.gossip.choose(sender);
    this.sendOn(this.heartbeat("pong", about, ping.shardId !== undefined), [link]);
  }

  /** Sends a pong that nobody asked for, so that news need not wait for a ping. */
  tell(about: readonly ClusterNode[], nodes?: Iterable<ClusterNode>): void {
    const peers = this.peersOf(nodes);
    for (const isExtended of [true, false]) {
      const links = peers.filter((peer) => peer.knowsExtensions === isExtended).map(({ link }) => link);
      if (links.length > 0) this.sendOn(this.heartbeat("pong", about, isExtended), links);
    }
  }

  private peersOf(nodes: Iterable<ClusterNode> = this.cluster.peers.keys()): Peer[] {
    const peers: Peer[] = [];
    for (const node of nodes) {
      const peer = this.cluster.peers.get(node);
      if (peer !== undefined && !node.isInHandshake) peers.push(peer);
    }
    return peers;
  }

  private toWire(node: ClusterNode, ip: string): WireAddress {
    const { isTls } = this;
    return { ip, port: node.port(isTls), otherPort: node.port(!isTls), busPort: node.address.busPort };
  }

  private header(): Header {
    const { topology, engine, failover } = this.cluster;
    const { myself } = topology;
    return {
      senderId: myself.id,
      address: this.toWire(myself, engine.config.values["cluster-announce-ip"]),
      flags: (flagsOf(myself) & ~FLAG.noAddress) | FLAG.myself,
      primaryId: myself.primary?.id,
      currentEpoch: topology.currentEpoch,
      configEpoch: myself.shardPrimary.configEpoch,
      slots: myself.shardPrimary.slots,
      offset: this.cluster.offsetOf(myself),
      isDown: !topology.isUp,
      isPaused: failover.handover.isSettled,
      stance: myself,
    };
  }

  private heartbeat(type: Heartbeat["type"], about: readonly ClusterNode[], isExtended: boolean): Heartbeat {
    const { topology, file, gossip } = this.cluster;
    const { hostname, humanName, shardId } = topology.myself;
    const { toWallMs } = file.lineStyle(this.isTls);
    const rumourOf = (node: ClusterNode): Rumour => ({
      id: node.id,
      address: this.toWire(node, node.address.ip),
      flags: flagsOf(node),
      pingedSeconds: Math.floor(toWallMs(node.pingedMs) / 1000),
      pongSeconds: Math.floor(toWallMs(node.pongMs) / 1000),
    });
    const rumours = about.map(rumourOf);
    return isExtended
      ? { type, rumours, hostname, humanName, shardId, forgotten: gossip.forgotten() }
      : { type, rumours, hostname, humanName: "", shardId: undefined, forgotten: [] };
  }
}
