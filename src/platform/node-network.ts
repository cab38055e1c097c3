import { once } from "node:events";
import { chmodSync, lstatSync, unlinkSync } from "node:fs";
import { type AddressInfo, connect, createServer, Socket } from "node:net";
import { Region } from "../memory/region.ts";
import { DirectConnection } from "./direct-connection.ts";
import type {
  Connection,
  ConnectOptions,
  Dialing,
  Endpoint,
  Listener,
  ListenOptions,
  Network,
  TlsContext,
  TlsOptions,
} from "./network.ts";
import { NodeTlsContext } from "./node-tls.ts";
import { formatAddress, StreamConnection } from "./stream-connection.ts";

const READ_BUFFER_BYTES = 256 * 1024;
/** The most that Linux takes. */
const MAX_KEEP_ALIVE_SECONDS = 32767;

export class NodeNetwork implements Network {
  private readonly readRegion: Region | undefined;

  /** Windows sockets have no descriptor to write to, so they cannot be "direct". */
  constructor(io: "direct" | "streams" = process.platform === "win32" ? "streams" : "direct") {
    this.readRegion = io === "direct" ? Region.allocate(READ_BUFFER_BYTES) : undefined;
  }

  async listen(endpoint: Endpoint, options: ListenOptions): Promise<Listener> {
    const path = "path" in endpoint ? endpoint.path : undefined;
    const shakingHands = new Set<Socket>();
    const server = createServer({ pauseOnConnect: true, allowHalfOpen: true, noDelay: true }, (socket) => {
      const keepAliveSeconds = Math.min(options.keepAliveSeconds(), MAX_KEEP_ALIVE_SECONDS);
      if (keepAliveSeconds > 0) socket.setKeepAlive(true, keepAliveSeconds * 1000);
      const { tls } = options;
      if (tls === undefined) return options.onConnection(this.wrap(socket, path));
      const address = formatAddress(socket.remoteAddress, socket.remotePort);
      shakingHands.add(socket);
      tls.context().secure(
        socket,
        (secured) => {
          shakingHands.delete(socket);
          options.onConnection(new StreamConnection(secured));
        },
        (reason) => {
          shakingHands.delete(socket);
          tls.onFailure(address, reason);
        },
      );
    });
    if (path !== undefined) await removeDeadSocket(path);
    const ipv6Only = "host" in endpoint && endpoint.host.includes(":");
    server.listen({ ...endpoint, backlog: options.backlog, ipv6Only });
    await once(server, "listening");
    server.on("error", options.onError);
    if (path !== undefined && options.mode !== 0) chmodSync(path, options.mode);
    return {
      port: path === undefined ? (server.address() as AddressInfo).port : 0,
      close() {
        for (const socket of shakingHands) socket.destroy();
        return new Promise((resolve) => server.close(() => resolve()));
      },
    };
  }

  connect(endpoint: Endpoint, { tls, localAddress, onConnection, onError }: ConnectOptions): Dialing {
    const path = "path" in endpoint ? endpoint.path : undefined;
    let socket = new Socket({ allowHalfOpen: true }).setNoDelay(true).pause();
    let isPending = true;
    const conclude = (report: () => void): void => {
      if (!isPending) return;
      isPending = false;
      report();
    };
    const fail = (error: Error): void => conclude(() => onError(error));
    socket.on("error", fail).once("connect", () => {
      if (tls === undefined) return conclude(() => onConnection(this.wrap(socket, path)));
      socket = tls.initiate(socket).on("error", fail);
      socket.once("secureConnect", () => conclude(() => onConnection(new StreamConnection(socket, path))));
    });
    try {
      // Node would take no host to mean this machine.
      if ("host" in endpoint && endpoint.host === "") throw new Error("the host is empty");
      socket.connect({ ...endpoint, localAddress });
    } catch (error) {
      socket.destroy(error as Error);
    }
    return { cancel: () => conclude(() => socket.destroy()) };
  }

  resolve(name: string, done: (ip: string | undefined) => void): void {
    const find = async () => {
      const found = await process.getBuiltinModule("node:dns/promises").lookup(name, { all: true });
      return (found.find(({ family }) => family === 4) ?? found[0]).address;
    };
    find().then(done, () => done(undefined));
  }

  createTlsContext(options: TlsOptions): TlsContext {
    return new NodeTlsContext(options);
  }

  private wrap(socket: Socket, unixPath: string | undefined): Connection {
    const { readRegion } = this;
    return readRegion ? new DirectConnection(socket, readRegion, unixPath) : new StreamConnection(socket, unixPath);
  }
}

/** Clears what a killed server left behind. Any other file, and a live server's socket, stay. */
async function removeDeadSocket(path: string): Promise<void> {
  const file = lstatSync(path, { throwIfNoEntry: false });
  if (!file?.isSocket()) return;
  const probe = connect(path);
  try {
    await once(probe, "connect");
    probe.destroy();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ECONNREFUSED") unlinkSync(path);
  }
}
