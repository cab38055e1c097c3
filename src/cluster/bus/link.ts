import { Region } from "../../memory/region.ts";
import { type Connection, type ConnectionEvents, type Dialing, hostOf } from "../../platform/network.ts";
import { InputBuffer, MAX_INPUT_BYTES } from "../../protocol/input-buffer.ts";
import type { ClusterNode } from "../node.ts";
import type { Bus } from "./bus.ts";
import { decodePacket, MalformedPacket, PREFIX_BYTES, packetLength } from "./decode.ts";
import { HEADER_BYTES } from "./packet.ts";

/** Small packets are joined up to this size, to share a system call. */
const BATCH_BYTES = 256 * 1024;

/** One connection of the bus. Two nodes have two: each sends its pings on the one that it has opened. */
export class Link implements ConnectionEvents {
  readonly isInbound: boolean;
  readonly createdMs: number;
  /** The same by the data's clock. It names the link in CLUSTER LINKS, so it must not waver as a converted time would. */
  readonly createdWallMs: number;
  /** When bytes last came. */
  heardMs: number;
  /** For an inbound link, undefined until a node that we know has used it. */
  node: ClusterNode | undefined;
  dialing: Dialing | undefined = undefined;
  isClosed = false;
  unsentBytes = 0;
  private connection: Connection | undefined = undefined;
  private readonly queue: Buffer[] = [];
  /** What the connection has taken and not yet drained. */
  private drainingBytes = 0;
  private readonly input: InputBuffer;
  private readonly bus: Bus;

  /** An outbound link is given its node. */
  constructor(bus: Bus, node?: ClusterNode) {
    this.bus = bus;
    this.node = node;
    this.isInbound = node === undefined;
    this.createdMs = this.heardMs = bus.engine.platform.clock.nowMs();
    this.createdWallMs = bus.engine.platform.dataClock.nowMs();
    this.input = new InputBuffer(bus.pool);
  }

  get isOpen(): boolean {
    return this.connection !== undefined;
  }

  get remoteIp(): string {
    return hostOf(this.connection?.remoteAddress);
  }

  get localIp(): string {
    return hostOf(this.connection?.localAddress);
  }

  open(connection: Connection): void {
    this.connection = connection;
    connection.start(this);
    if (this.queue.length > 0) this.bus.flushSoon(this);
  }

  /** The packet leaves at the end of the turn, or once the link is open. Many links may share its bytes. */
  send(packet: Buffer): void {
    if (this.isClosed) return;
    this.queue.push(packet);
    this.unsentBytes += packet.length;
    this.bus.flushSoon(this);
  }

  flush(): void {
    const { connection, queue } = this;
    while (connection !== undefined && this.drainingBytes === 0 && queue.length > 0) {
      let [count, length] = [1, queue[0].length];
      while (count < queue.length && length + queue[count].length <= BATCH_BYTES) length += queue[count++].length;
      const batch = queue.splice(0, count);
      const bytes = count === 1 ? batch[0] : Buffer.concat(batch, length);
      if (connection.send(Region.over(bytes), 0, length)) this.unsentBytes -= length;
      else this.drainingBytes = length;
    }
  }

  close(): void {
    if (this.isClosed) return;
    this.isClosed = true;
    this.queue.length = 0;
    this.dialing?.cancel();
    this.connection?.close();
    this.bus.forget(this);
  }

  onData(region: Region, length: number): void {
    const { input, bus } = this;
    if (this.isClosed) return;
    this.heardMs = bus.engine.platform.clock.nowMs();
    try {
      if (input.length === 0) {
        const rest = this.deliver(region.bytes, 0, length);
        if (rest < length && !this.isClosed) input.append(region, rest, length);
      } else {
        input.append(region, 0, length);
        input.consumeTo(this.deliver(input.region.bytes, input.start, input.end));
      }
    } catch (error) {
      if (!(error instanceof MalformedPacket)) throw error;
      bus.engine.log.warning(`Dropping the cluster link with ${this.remoteIp} for a bad packet: ${error.message}`);
      this.close();
    }
  }

  onDrain(): void {
    this.unsentBytes -= this.drainingBytes;
    this.drainingBytes = 0;
    if (this.queue.length > 0) this.bus.flushSoon(this);
  }

  onEnd(): void {
    this.close();
  }

  onClose(): void {
    this.close();
    this.input.consumeTo(this.input.end);
  }

  /** Hands on the whole packets, and returns where the rest begins. */
  private deliver(bytes: Buffer, start: number, end: number): number {
    const { bus } = this;
    const largestBulk = bus.engine.config.values["proto-max-bulk-len"];
    const maxMessageBytes = Math.min(HEADER_BYTES + 8 + 2 * largestBulk, MAX_INPUT_BYTES - BATCH_BYTES);
    let at = start;
    while (end - at >= PREFIX_BYTES && !this.isClosed) {
      const length = packetLength(bytes, at, maxMessageBytes);
      if (length > end - at) break;
      const packet = decodePacket(bytes.subarray(at, at + length));
      at += length;
      if (packet !== undefined) bus.deliver(packet, this);
    }
    return at;
  }
}
