import type { Client } from "../engine/client.ts";
import type { ClusterFaults, ClusterHooks } from "../engine/cluster.ts";
import { ConfigError } from "../engine/config/option.ts";
import type { OptionName } from "../engine/config/options.ts";
import type { Engine } from "../engine/engine.ts";
import type { Slice } from "../memory/slice.ts";
import { Alarm } from "../platform/alarm.ts";
import type { Connection } from "../platform/network.ts";
import { Random } from "../platform/random.ts";
import type { Replication } from "../replication/replication.ts";
import { Bus } from "./bus/bus.ts";
import type { ClaimRules } from "./claims.ts";
import { Failover } from "./failover/failover.ts";
import { ReplicaMigration } from "./failover/replica-migration.ts";
import { FailureDetector } from "./failure-detector.ts";
import { faultsOf } from "./faults.ts";
import { Gossip } from "./gossip.ts";
import { Health } from "./health.ts";
import { Disputes } from "./in-sync/disputes.ts";
import { ShardLog } from "./in-sync/shard-log.ts";
import { ShardManager } from "./in-sync/shard-manager.ts";
import { Transit } from "./in-sync/transit.ts";
import { Messenger } from "./messenger.ts";
import { type ClusterNode, isSameAddress } from "./node.ts";
import { NodesFile } from "./nodes-file.ts";
import { Peer } from "./peer.ts";
import { Receiver } from "./receiver.ts";
import { Role } from "./role.ts";
import { Router } from "./routing/router.ts";
import type { Topology } from "./topology.ts";

const TICK_MS = 1000;
/** Shorter timeouts would only keep the processor busy. */
const MIN_TIMEOUT_MS = 20;

const SELF_OPTIONS: readonly OptionName[] = [
  "port",
  "tls-port",
  "tls-cluster",
  "tls-replication",
  "cluster-announce-ip",
  "cluster-announce-port",
  "cluster-announce-tls-port",
  "cluster-announce-bus-port",
  "cluster-announce-hostname",
  "cluster-announce-human-nodename",
  "cluster-replica-no-failover",
  "cluster-require-full-coverage",
];

/** An instance's part in a cluster. It holds the parts of the protocol together, and decides when each acts. */
export class Cluster implements ClusterHooks {
  readonly engine: Engine;
  readonly replication: Replication;
  readonly topology: Topology;
  readonly file: NodesFile;
  readonly random: Random;
  readonly bus: Bus;
  /** Every node but this one, from `start` on. */
  readonly peers = new Map<ClusterNode, Peer>();
  /** The keys of `peers`, to be drawn from. */
  readonly others: ClusterNode[] = [];
  readonly messenger = new Messenger(this);
  readonly receiver = new Receiver(this);
  readonly role = new Role(this);
  readonly shardLog = new ShardLog(this);
  readonly disputes = new Disputes(this);
  readonly transit = new Transit(this);
  readonly manager: ShardManager;
  readonly gossip: Gossip;
  readonly detector: FailureDetector;
  readonly failover: Failover;
  readonly router: Router;
  /** A marked key counts even if it has been deleted. */
  readonly countKeysInSlot = (slot: number): number =>
    this.router.lost.countKeysIn(slot) + this.transit.ghostsIn(slot).length;
  /** Undefined until `start`. */
  private health: Health | undefined = undefined;
  private busPort = 0;
  /** What the others were last told of this node. */
  private announced = "";
  private tickedMs = -Infinity;
  private readonly migration = new ReplicaMigration();
  private readonly alarms: Alarm[] = [];
  private readonly alarm: Alarm;
  private readonly ticker: Alarm;

  /** Throws a `ConfigError` if the settings or nodes.conf will not do. */
  constructor(engine: Engine, replication: Replication, keepsFiles: boolean) {
    if (replication.primary !== undefined)
      throw new ConfigError("replicaof is not allowed in cluster mode. Use CLUSTER REPLICATE");
    this.engine = engine;
    this.replication = replication;
    this.random = new Random(engine.platform.randomBytes(12));
    this.file = new NodesFile(engine, keepsFiles);
    this.topology = this.file.topology;
    this.bus = new Bus(engine, {
      receive: (packet, link) => this.receiver.receive(packet, link),
      onLinkClosed: (link) => link.node && this.peers.get(link.node)?.onLinkClosed(link),
      maySend: () => this.file.secure(),
    });
    this.alarm = this.newAlarm(() => this.review());
    this.ticker = this.newAlarm(() => this.tick());
    this.manager = new ShardManager(this);
    this.gossip = new Gossip(this);
    this.detector = new FailureDetector(this);
    this.failover = new Failover(this);
    this.router = new Router(this);
    engine.routing = this.router;
    engine.onStop(() => this.stop());
  }

  get timeoutMs(): number {
    return Math.max(this.engine.config.values["cluster-node-timeout"], MIN_TIMEOUT_MS);
  }

  get faults(): ClusterFaults {
    return faultsOf(this);
  }

  get linkBytes(): number {
    const { links, pool } = this.bus;
    return [...links].reduce((sum, link) => sum + link.unsentBytes, pool.lentBytes);
  }

  get linkCount(): number {
    return this.bus.links.size;
  }

  get claimRules(): ClaimRules {
    const mayChangeShard = this.engine.config.values["cluster-allow-replica-migration"];
    return {
      topology: this.topology,
      mayChangeShard,
      isAnchored: () => this.role.isAnchored,
      isAbandoned: () => this.manager.isAbandoned,
      hasKeysIn: (slot) => this.router.lost.countKeysIn(slot) > 0,
      follow: (primary) => this.role.follow(primary),
      dispute: (claimant) => this.disputes.open(claimant),
    };
  }

  /** To be called once the bus has its port, before the data is loaded. Throws a `ConfigError` if it cannot save. */
  prepare(busPort: number): void {
    const { engine, file, topology } = this;
    this.busPort = busPort;
    for (const name of SELF_OPTIONS) engine.config.watch(name, () => this.describeMyself());
    this.role.applyToReplication();
    if (!file.save()) throw new ConfigError(`the cluster's state cannot be saved: ${file.failure}`);
    engine.log.notice(`This is cluster node ${topology.myself.id}, which knows ${topology.nodes.size - 1} others`);
  }

  /** To be called once the data is loaded. Until then the node is silent, so a replica can take its place. */
  start(): void {
    const { topology, engine } = this;
    this.health = new Health(topology, this.alarm);
    for (const node of topology.nodes.values()) if (node !== topology.myself) this.watch(node);
    this.role.leaveStrayGroup();
    this.manager.start();
    this.router.lost.resume();
    if (!topology.myself.isManaged) this.role.accountForKeys();
    topology.onChange(() => this.alarm.soon());
    engine.config.watch("cluster-node-timeout", () => {
      for (const { alarm } of this.peers.values()) alarm.soon();
    });
    this.updateState();
    this.alarm.soon();
    this.ticker.soon();
  }

  accept(connection: Connection): void {
    if (this.health === undefined || this.engine.isStopped) connection.close();
    else this.bus.accept(connection);
  }

  /** One that stops with the instance. */
  newAlarm(review: () => void): Alarm {
    const alarm = new Alarm(this.engine.platform, () => this.engine.isStopped || review());
    this.alarms.push(alarm);
    return alarm;
  }

  addNode(node: ClusterNode): Peer {
    const peer = this.watch(node);
    this.topology.add(node);
    return peer;
  }

  removeNode(node: ClusterNode): void {
    this.peers.get(node)?.close();
    if (this.peers.delete(node)) this.others.splice(this.others.indexOf(node), 1);
    this.detector.forget(node);
    this.topology.remove(node);
  }

  /** Takes this node's address and names from the settings. `seenIp` is where another node has reached it. */
  describeMyself(seenIp = this.topology.myself.address.ip): void {
    const { values } = this.engine.config;
    const { myself } = this.topology;
    const address = {
      ip: values["cluster-announce-ip"] || seenIp,
      tcpPort: values["cluster-announce-port"] || values.port,
      tlsPort: values["cluster-announce-tls-port"] || values["tls-port"],
      busPort: values["cluster-announce-bus-port"] || this.busPort,
    };
    const hasMoved = !isSameAddress(address, myself.address);
    myself.address = address;
    myself.hostname = values["cluster-announce-hostname"];
    myself.humanName = values["cluster-announce-human-nodename"];
    myself.refusesFailover = values["cluster-replica-no-failover"];
    this.topology.changed("detail");
    // Others take a new address only from a ping.
    if (hasMoved) for (const peer of this.peers.values()) peer.probe();
  }

  offsetOf(node: ClusterNode): number {
    if (node !== this.topology.myself) return node.offset;
    // Until it has been in touch with its primary, its data may be another shard's.
    return node.isReplica && this.role.dataAgeMs === Infinity ? 0 : this.replication.history.offset;
  }

  /** Whether a client is to be given the nodes' TLS ports. */
  usesTls({ connection }: Client): boolean {
    const { "tls-port": tlsPort, port } = this.engine.config.values;
    return tlsPort !== 0 && (port === 0 || connection.localAddress.endsWith(`:${tlsPort}`));
  }

  /** How clients are to name a node. It is empty if they are to use the host that they already talk to. */
  hostOf(node: ClusterNode): string {
    const type = this.engine.config.values["cluster-preferred-endpoint-type"];
    return type === "ip" ? node.address.ip : type === "hostname" ? node.hostname || "?" : "";
  }

  /** As MOVED and ASK have it. */
  endpointOf(node: ClusterNode, client: Client): string {
    return `${this.hostOf(node)}:${node.port(this.usesTls(client))}`;
  }

  publish(type: "publish" | "publishshard", channel: Slice, message: Slice): void {
    const { gate } = this.engine;
    const { shardPrimary } = this.topology.myself;
    const nodes = type === "publish" ? undefined : [shardPrimary, ...shardPrimary.replicas];
    if (!gate.isOn) return this.messenger.send({ type, channel, message }, nodes);
    // It may tell of a write, which a crash must not undo once a listener on another node has heard of it.
    const body = { type, channel: channel.copy(), message: message.copy() };
    gate.holdSend(() => this.messenger.send(body, nodes));
  }

  updateState(): void {
    const { topology, engine, health, timeoutMs } = this;
    const isSound = health?.isUp(timeoutMs, engine.config.values["cluster-require-full-coverage"]) ?? false;
    const isUp = isSound && !this.replication.inSync.isWaiting && this.file.secure();
    if (isUp === topology.isUp) return;
    topology.isUp = isUp;
    engine.log[isUp ? "notice" : "warning"](`Cluster state changed: ${isUp ? "ok" : "fail"}`);
    topology.changed("status");
  }

  private watch(node: ClusterNode): Peer {
    const peer = new Peer(this, node);
    this.peers.set(node, peer);
    this.others.push(node);
    return peer;
  }

  /** Follows every change of the topology. */
  private review(): void {
    const { myself } = this.topology;
    const { primary, replicas, isVoter, configEpoch, slotCount, hostname, humanName, refusesFailover } = myself;
    const { isWilling, isManaged, isRefused } = myself;
    this.role.leaveStrayGroup();
    this.role.applyToReplication();
    this.shardLog.review();
    this.updateState();
    if (primary !== undefined && (primary.health !== "ok" || primary.isRefused || primary.isReplica))
      this.failover.alarm.soon();
    const standing = primary?.id ?? [(isVoter || isManaged) && configEpoch, isManaged, isRefused];
    const description = [standing, slotCount, hostname, humanName, refusesFailover, isWilling].join(" ");
    if (description !== this.announced) this.messenger.tell([]);
    // These are watched more closely than the rest.
    if (description !== this.announced || replicas.length > 0)
      for (const node of primary ? [primary] : replicas) this.peers.get(node)?.alarm.soon();
    this.announced = description;
  }

  private tick(): void {
    const { ticker, topology, engine } = this;
    if (!ticker.isDue(this.tickedMs, TICK_MS)) return;
    this.tickedMs = ticker.nowMs;
    this.gossip.pingSomeone();
    this.bus.dropStrangers(ticker.nowMs - 2 * Math.max(this.timeoutMs, TICK_MS));
    // Neither a setting nor a disk that works again changes the topology.
    this.updateState();
    this.shardLog.review();
    if (topology.myself.primary?.health === "failed") this.failover.alarm.soon();
    if (!engine.config.values["cluster-allow-replica-migration"]) return;
    const orphan = this.migration.review(topology, engine.config.values["cluster-migration-barrier"], ticker.nowMs);
    // One that is out of touch with its primary may be the last member of its group.
    if (orphan !== undefined && (this.replication.isLinkUp || !topology.myself.isManaged)) this.role.follow(orphan);
  }

  private stop(): void {
    this.bus.flush();
    for (const peer of this.peers.values()) peer.close();
    for (const link of this.bus.links) link.close();
    for (const alarm of this.alarms) alarm.stop();
    this.file.close();
  }
}
