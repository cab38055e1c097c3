import type { Client } from "../../engine/client.ts";
import type { Engine } from "../../engine/engine.ts";
import type { Peer } from "../../engine/replication.ts";
import { writeText } from "../../memory/bytes.ts";
import { Slice } from "../../memory/slice.ts";
import { hostOf } from "../../platform/network.ts";
import type { History } from "../history.ts";
import type { GroupRecord } from "../in-sync/records.ts";
import type { SpillBuffer } from "../spill-buffer.ts";
import type { FullSync, Recipient } from "./full-sync.ts";

/** A TLS connection takes one piece in a turn, so that must hold all that a busy turn writes. */
const MAX_PIECE_BYTES = 2 * 1024 * 1024;
/** One that is far behind and reads quickly must not keep the others waiting. */
const MAX_TURN_BYTES = 8 * 1024 * 1024;

/** What a client has said of itself by REPLCONF, before it asks for the data. */
export class Offer {
  host: string | undefined = undefined;
  port = 0;
  /** It can take a snapshot that ends in a mark, rather than one that starts with its length. */
  takesEndMark = false;
  takesNewId = false;
  wantsStream = true;
  contents: "everything" | "functions" | "nothing" = "everything";
  /** If it has asked: the in-sync record that it was shown, and the ID that it then gave. */
  shown: { readonly record: GroupRecord | undefined } | undefined = undefined;
  nodeId: string | undefined = undefined;
}

function announcedHost({ connection }: Client, offer: Offer): string {
  return offer.host ?? hostOf(connection.remoteAddress);
}

export function nameOfReplica(client: Client, offer: Offer): string {
  return `${announcedHost(client, offer)}:${offer.port || "<unknown-replica-port>"}`;
}

/** A client that has sent SYNC or PSYNC. It is sent a snapshot if it needs one, and then the stream from the backlog. */
export class Replica implements Peer, Recipient {
  readonly type = "slave";
  readonly client: Client;
  readonly offer: Offer;
  /** False after SYNC, whose senders acknowledge nothing. */
  readonly speaksPsync: boolean;
  /** As INFO names it. */
  state: "wait_bgsave" | "send_bulk" | "online" = "wait_bgsave";
  /** Offsets in the stream: what it has been sent, what it has applied, and what it has on disk. -1 until known. */
  sentOffset = -1;
  acknowledgedOffset = -1;
  durableOffset = -1;
  /** Like `acknowledgedOffset`, but never taken from PSYNC, which may name more than the replica has synced. */
  keptOffset = -1;
  /** When it last acknowledged, and when its snapshot last moved. Both by `platform.clock`. */
  acknowledgedMs: number;
  movedMs: number;
  snapshotOffset = 0;
  endMark: string | undefined = undefined;
  sync: FullSync | undefined = undefined;
  /** An end mark is found only if nothing follows it, so the stream waits for word that it has been. */
  private awaitsAcknowledgement = false;
  /** To be sent before anything else. */
  private text = "";
  private turnBytes = 0;
  private readonly engine: Engine;
  private readonly history: History;

  constructor(engine: Engine, history: History, client: Client, offer: Offer, speaksPsync: boolean) {
    this.engine = engine;
    this.history = history;
    this.client = client;
    this.offer = offer;
    this.speaksPsync = speaksPsync;
    this.acknowledgedMs = this.movedMs = engine.platform.clock.nowMs();
  }

  get host(): string {
    return announcedHost(this.client, this.offer);
  }

  get name(): string {
    return nameOfReplica(this.client, this.offer);
  }

  get owedBytes(): number {
    return this.sentOffset < 0 ? 0 : this.history.offset - this.sentOffset;
  }

  /** Whether it has all that there is. */
  get isCaughtUp(): boolean {
    return this.acknowledgedOffset === this.history.offset;
  }

  get lagSeconds(): number {
    return this.state === "online" ? Math.floor((this.engine.platform.clock.nowMs() - this.acknowledgedMs) / 1000) : 0;
  }

  continueFrom(offset: number): void {
    this.state = "online";
    this.sentOffset = this.acknowledgedOffset = offset;
    this.say(this.offer.takesNewId ? `+CONTINUE ${this.history.id}\r\n` : "+CONTINUE\r\n");
  }

  onInstant(): void {
    const { id, offset } = this.history;
    if (this.offer.wantsStream) this.sentOffset = offset;
    if (this.speaksPsync) this.say(`+FULLRESYNC ${id} ${offset}\r\n`);
  }

  wake(): void {
    this.client.io.scheduleFlush();
  }

  /** Nobody can have more than it was sent, whatever it says. */
  acknowledge(offset: number, durableOffset: number): void {
    if (this.state !== "online") return;
    if (this.awaitsAcknowledgement) this.wake();
    this.awaitsAcknowledgement = false;
    this.acknowledgedMs = this.engine.platform.clock.nowMs();
    if (!this.speaksPsync) return;
    this.keptOffset = Math.max(this.keptOffset, Math.min(offset, this.sentOffset));
    this.acknowledgedOffset = Math.max(this.acknowledgedOffset, this.keptOffset);
    this.durableOffset = Math.max(this.durableOffset, Math.min(durableOffset, this.sentOffset));
  }

  /** Until its snapshot begins to leave, it is sent blank lines, so that it does not time out. */
  keepAlive(): void {
    if (this.state === "wait_bgsave") this.say("\n");
  }

  drop(reason: string): void {
    this.engine.log.warning(`Disconnecting replica ${this.name}: ${reason}`);
    this.client.io.close();
  }

  nextOutput(): Slice | undefined {
    if (this.turnBytes >= MAX_TURN_BYTES) this.wake();
    const piece = this.turnBytes < MAX_TURN_BYTES && this.client.io.state === "open" ? this.nextPiece() : undefined;
    this.turnBytes = piece === undefined ? 0 : this.turnBytes + piece.length;
    this.engine.stats.replicationOutputBytes += piece?.length ?? 0;
    return piece;
  }

  private nextPiece(): Slice | undefined {
    if (this.text !== "") return this.takeText();
    if (this.sync !== undefined) return this.nextOfSnapshot(this.sync);
    if (!this.offer.wantsStream) return void this.client.io.closeAfterReply();
    if (this.awaitsAcknowledgement) return undefined;
    const piece = this.read(this.history.backlog as SpillBuffer, this.sentOffset);
    this.sentOffset += piece?.length ?? 0;
    return piece;
  }

  private nextOfSnapshot(sync: FullSync): Slice | undefined {
    const { endMark } = this;
    if (this.state === "wait_bgsave") {
      if (!(endMark === undefined ? sync.isWhole : sync.hasBegun)) return undefined;
      this.state = "send_bulk";
      this.text = endMark === undefined ? `$${sync.bytes.end}\r\n` : `$EOF:${endMark}\r\n`;
      return this.takeText();
    }
    this.movedMs = this.engine.platform.clock.nowMs();
    if (this.snapshotOffset === sync.bytes.end) return sync.isWhole ? this.endSnapshot(sync) : undefined;
    const piece = this.read(sync.bytes, this.snapshotOffset);
    this.snapshotOffset += piece?.length ?? 0;
    sync.review();
    return piece;
  }

  private endSnapshot(sync: FullSync): Slice | undefined {
    this.engine.log.notice(`Replica ${this.name} has been sent a snapshot of ${this.snapshotOffset} bytes`);
    this.sync = undefined;
    sync.remove(this);
    this.state = "online";
    this.acknowledgedMs = this.movedMs;
    this.awaitsAcknowledgement = this.endMark !== undefined;
    this.text = this.endMark ?? "";
    return this.nextPiece();
  }

  private say(text: string): void {
    this.text += text;
    this.wake();
  }

  private takeText(): Slice {
    const { text } = this;
    const region = this.engine.pool.take(text.length);
    this.text = "";
    this.movedMs = this.engine.platform.clock.nowMs();
    return new Slice(region, 0, writeText(text, region, 0));
  }

  private read(source: SpillBuffer, offset: number): Slice | undefined {
    const length = Math.min(source.end - offset, MAX_PIECE_BYTES) | 0;
    if (length === 0) return undefined;
    const region = this.engine.pool.take(length);
    try {
      source.read(offset, length, region);
      return new Slice(region, 0, length);
    } catch (error) {
      this.engine.pool.give(region);
      return void this.drop((error as Error).message);
    }
  }
}
