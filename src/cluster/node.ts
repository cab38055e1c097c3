import { BITMAP_BYTES, NO_SLOTS, rangesIn, type SlotRange, setSlot } from "./slot-bitmap.ts";

/** Unless it is told otherwise, a node's bus is this far above its clients' port. */
export const BUS_PORT_OFFSET = 10_000;

/** A port that the node does not have is 0. */
export interface NodeAddress {
  /** Empty while it is not known. */
  readonly ip: string;
  readonly tcpPort: number;
  readonly tlsPort: number;
  readonly busPort: number;
}

export const NO_ADDRESS: NodeAddress = { ip: "", tcpPort: 0, tlsPort: 0, busPort: 0 };

export function isSameAddress(a: NodeAddress, b: NodeAddress): boolean {
  return a.ip === b.ip && a.tcpPort === b.tcpPort && a.tlsPort === b.tlsPort && a.busPort === b.busPort;
}

export function isNodeId(text: string): boolean {
  return /^[0-9a-z]{40}$/.test(text);
}

/** What a node's packets say of its part in failover without lost writes. Redis says no to all. */
export interface Stance {
  /** It understands packets of the type "in-sync". */
  readonly speaksInSync: boolean;
  readonly isWilling: boolean;
  /** Its shard has an in-sync set, and its slots in its log. */
  readonly isManaged: boolean;
  /** It may lack acknowledged writes, so that it cannot be its shard's primary. */
  readonly isRefused: boolean;
}

/** What this node knows of one node of the cluster. Roles and slots change only through `Topology`. Times are by `platform.clock`. */
export class ClusterNode implements Stance {
  /** Made up while it is in handshake. */
  id: string;
  /** A primary and its replicas share one. */
  shardId: string;
  address = NO_ADDRESS;
  hostname = "";
  humanName = "";
  /** We know its address, but it has not yet told us who it is. */
  isInHandshake = false;

  isReplica = false;
  /** Undefined for a primary, and for a replica of a node that we do not know. */
  primary: ClusterNode | undefined = undefined;
  readonly replicas: ClusterNode[] = [];
  /** Only such a primary is given another's spare replica. */
  hadReplicas = false;
  refusesFailover = false;
  /** Of two claims to a slot, the one with the higher epoch holds. */
  configEpoch = 0;
  slots = NO_SLOTS;
  slotCount = 0;
  /** In the replication stream, as it last told us. */
  offset = 0;
  speaksInSync = false;
  isWilling = false;
  isManaged = false;
  isRefused = false;

  /** "suspected" is our own view, and "failed" that of a majority. */
  health: "ok" | "suspected" | "failed" = "ok";
  failedMs = -Infinity;
  /** Since when we have been waiting for a pong, if we are. */
  pingedMs: number | undefined = undefined;
  /** When it last answered us or, by gossip, another node. */
  pongMs = -Infinity;
  /** When its last packet came. */
  heardMs = -Infinity;
  isConnected = false;
  private knownRanges: readonly SlotRange[] | undefined = undefined;

  constructor(id: string, shardId: string = id) {
    this.id = id;
    this.shardId = shardId;
  }

  /** Only primaries that have slots count towards a majority. */
  get isVoter(): boolean {
    return this.slotCount > 0;
  }

  /** Itself, unless it is a replica. */
  get shardPrimary(): ClusterNode {
    return this.primary ?? this;
  }

  get ranges(): readonly SlotRange[] {
    this.knownRanges ??= this.slotCount === 0 ? [] : rangesIn(this.slots);
    return this.knownRanges;
  }

  /** For the log. */
  get label(): string {
    return `${this.id} (${this.humanName || `${this.address.ip}:${this.address.tcpPort || this.address.tlsPort}`})`;
  }

  port(isTls: boolean): number {
    return isTls ? this.address.tlsPort : this.address.tcpPort;
  }

  /** For `Topology`. The slot must not be in that state already. */
  markSlot(slot: number, isOwned: boolean): void {
    if (this.slots === NO_SLOTS) this.slots = Buffer.alloc(BITMAP_BYTES);
    setSlot(this.slots, slot, isOwned);
    this.slotCount += isOwned ? 1 : -1;
    this.knownRanges = undefined;
  }
}
