import type { Socket } from "node:net";
import type { WebSocket } from "ws";
import { Region } from "../memory/region.ts";
import type { Connection, ConnectionEvents } from "../platform/network.ts";
import { formatAddress } from "../platform/stream-connection.ts";

/** To the engine this is a TCP client like any other, so its ACLs and all its limits on clients apply. */
export class WebSocketConnection implements Connection {
  readonly kind = "tcp";
  readonly descriptor = -1;
  readonly remoteAddress: string;
  readonly localAddress: string;
  private readonly webSocket: WebSocket;
  private events: ConnectionEvents | undefined = undefined;

  constructor(webSocket: WebSocket, socket: Socket) {
    this.webSocket = webSocket;
    this.remoteAddress = formatAddress(socket.remoteAddress, socket.remotePort);
    this.localAddress = formatAddress(socket.localAddress, socket.localPort);
  }

  start(events: ConnectionEvents): void {
    this.events = events;
    this.webSocket.on("message", (bytes: Buffer) => events.onData(Region.over(bytes), bytes.length));
    this.webSocket.on("error", () => this.close());
    this.webSocket.on("close", () => events.onClose());
  }

  send(region: Region, start: number, end: number): boolean {
    this.webSocket.send(region.bytes.subarray(start, end), (error) => (error ? this.close() : this.events?.onDrain()));
    return false;
  }

  pauseReading(): void {
    this.webSocket.pause();
  }

  resumeReading(): void {
    this.webSocket.resume();
  }

  close(): void {
    this.webSocket.terminate();
  }
}
