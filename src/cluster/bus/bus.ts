import { ConfigError } from "../../engine/config/option.ts";
import type { Engine } from "../../engine/engine.ts";
import { OutgoingTls } from "../../engine/tls.ts";
import { RegionPool } from "../../memory/region-pool.ts";
import type { Connection } from "../../platform/network.ts";
import type { ClusterNode } from "../node.ts";
import { encodePacket } from "./encode.ts";
import { Link } from "./link.ts";
import { PACKET_TYPES, type Packet } from "./packet.ts";

export interface BusOwner {
  receive(packet: Packet, link: Link): void;
  onLinkClosed(link: Link): void;
  /** Asked before anything leaves. If not, the links that have something to send are dropped. */
  maySend(): boolean;
}

/** The links to other nodes. It knows packets, but not what they mean. */
export class Bus {
  readonly engine: Engine;
  /** Not the instance's, whose loans count towards `maxmemory`. */
  readonly pool = new RegionPool();
  readonly links = new Set<Link>();
  overflowCount = 0;
  /** A test has asked that these be ignored when they arrive. */
  droppedType: Packet["body"]["type"] | undefined = undefined;
  private readonly counts = { sent: PACKET_TYPES.map(() => 0), received: PACKET_TYPES.map(() => 0) };
  private unflushed = new Set<Link>();
  private readonly owner: BusOwner;

  constructor(engine: Engine, owner: BusOwner) {
    this.engine = engine;
    this.owner = owner;
  }

  accept(connection: Connection): void {
    const link = new Link(this);
    this.links.add(link);
    link.open(connection);
  }

  dial(node: ClusterNode): Link {
    const { platform, config, log } = this.engine;
    const link = new Link(this, node);
    const onError = ({ message }: Error): void => {
      log.verbose(`Could not connect to node ${node.label}: ${message}`);
      link.close();
    };
    this.links.add(link);
    try {
      link.dialing = platform.network.connect(
        { host: node.address.ip, port: node.address.busPort },
        {
          tls: config.values["tls-cluster"] ? this.engine.feature(OutgoingTls).context : undefined,
          localAddress: config.values["bind-source-addr"] || undefined,
          onConnection(connection) {
            node.isConnected = true;
            link.open(connection);
          },
          onError,
        },
      );
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
      platform.afterPendingIo(() => onError(error));
    }
    return link;
  }

  /** It is encoded once. A node that has no link misses it. */
  send(packet: Packet, links: readonly (Link | undefined)[]): void {
    let bytes: Buffer | undefined;
    for (const link of links) {
      if (link === undefined) continue;
      bytes ??= encodePacket(packet);
      link.send(bytes);
      this.counts.sent[PACKET_TYPES.indexOf(packet.body.type)]++;
    }
  }

  /** Drops the links that no known node has used, if they have been silent since this time. */
  dropStrangers(sinceMs: number): void {
    for (const link of this.links) if (link.node === undefined && link.heardMs < sinceMs) link.close();
  }

  /** For CLUSTER INFO. */
  statistics(): Record<string, number> {
    const fields: Record<string, number> = {};
    for (const [direction, counts] of Object.entries(this.counts)) {
      for (const [index, count] of counts.entries())
        if (count > 0) fields[`cluster_stats_messages_${PACKET_TYPES[index]}_${direction}`] = count;
      fields[`cluster_stats_messages_${direction}`] = counts.reduce((sum, count) => sum + count);
    }
    return { ...fields, total_cluster_links_buffer_limit_exceeded: this.overflowCount };
  }

  deliver(packet: Packet, link: Link): void {
    this.counts.received[PACKET_TYPES.indexOf(packet.body.type)]++;
    if (!this.engine.isStopped && packet.body.type !== this.droppedType) this.owner.receive(packet, link);
  }

  flushSoon(link: Link): void {
    if (this.unflushed.size === 0) this.engine.platform.afterPendingIo(this.flush);
    this.unflushed.add(link);
  }

  forget(link: Link): void {
    this.links.delete(link);
    this.owner.onLinkClosed(link);
  }

  readonly flush = (): void => {
    const { unflushed, engine } = this;
    if (unflushed.size === 0) return;
    this.unflushed = new Set();
    const maySend = this.owner.maySend();
    const limit = engine.config.values["cluster-link-sendbuf-limit"] || Infinity;
    for (const link of unflushed) {
      if (maySend) link.flush();
      else link.close();
      if (link.isClosed || link.unsentBytes <= limit) continue;
      engine.log.warning(
        `Dropping a cluster link with ${link.remoteIp}: ${link.unsentBytes} bytes are waiting to be sent`,
      );
      this.overflowCount++;
      link.close();
    }
  };
}
