import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

/** Forwards a loopback port of its own to another, and can fall silent as a partition does. */
export class LoopbackProxy {
  port = 0;
  private isCut = false;
  private readonly sockets = new Set<Socket>();
  private readonly server = createServer((socket) => this.accept(socket));

  private constructor(private readonly targetPort: number) {}

  static async start(targetPort: number): Promise<LoopbackProxy> {
    const proxy = new LoopbackProxy(targetPort);
    await once(proxy.server.listen(0, "127.0.0.1"), "listening");
    proxy.port = (proxy.server.address() as AddressInfo).port;
    return proxy;
  }

  /** Connections stay open, and nothing passes. */
  cut(): void {
    this.isCut = true;
  }

  /** What was sent meanwhile is gone, so the connections are closed. */
  mend(): void {
    this.isCut = false;
    for (const socket of this.sockets) socket.destroy();
  }

  close(): void {
    this.server.close();
    this.mend();
  }

  private accept(near: Socket): void {
    const far = connect(this.targetPort, "127.0.0.1");
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      this.sockets.add(from.setNoDelay());
      from.on("data", (bytes) => this.isCut || to.write(bytes));
      from.on("error", () => {});
      from.on("close", () => {
        this.sockets.delete(from);
        if (!this.isCut) to.end();
      });
    }
  }
}
