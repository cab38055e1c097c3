import type { Socket } from "node:net";
import type { Region } from "../memory/region.ts";

export type Address = { host: string; port: number };
export type Endpoint = Address | { path: string };

/** Of a connection's `host:port`. An IPv4 address that came through an IPv6 socket is given plainly. */
export function hostOf(address = ""): string {
  return address.replace(/^\[(::ffff:(?=\d+\.))?|\]?:\d+$/g, "");
}

/** What a connection tells its owner. */
export interface ConnectionEvents {
  /** The first `length` bytes of `region` arrived. They are overwritten after the call. */
  onData(region: Region, length: number): void;
  /** The peer will send no more, but may still be reading. */
  onEnd(): void;
  /** The bytes of a `send` that returned false have left. */
  onDrain(): void;
  /** Comes once, last, whichever side closed. */
  onClose(): void;
}

export interface Connection {
  /** As `host:port`, or `path:0`. */
  readonly remoteAddress: string;
  readonly localAddress: string;
  readonly kind: "tcp" | "unix" | "in-process";
  /** -1 if there is none. */
  readonly descriptor: number;
  /** Begins reading. */
  start(events: ConnectionEvents): void;
  /** True if all bytes left at once. Otherwise they must stay as they are, and no more be sent, until `onDrain`. */
  send(region: Region, start: number, end: number): boolean;
  pauseReading(): void;
  resumeReading(): void;
  /** Lets TCP gather small writes, where there is such a thing. */
  allowDelay?(): void;
  /** Closes at once. What a `send` has not yet drained is lost. */
  close(): void;
}

/** Files are given by their contents, in PEM. Empty lists and texts stand for Node's defaults. */
export interface TlsOptions {
  certificate: Buffer;
  key: Buffer;
  passphrase: string;
  clientCertificate: "no" | "yes" | "optional";
  /** The only ones that are trusted to sign for peers. */
  authorities: readonly Buffer[];
  /** Such as "TLSv1.2", in any letter case. */
  protocols: readonly string[];
  ciphers: string;
  cipherSuites: string;
  prefersServerCiphers: boolean;
  dhParameters: Buffer | undefined;
  /** 0 if sessions cannot be resumed. */
  sessionSeconds: number;
}

/** Keys and settings, ready for use. */
export interface TlsContext {
  /** Does the handshake on a connection that was accepted. Exactly one of the callbacks follows. */
  secure(socket: Socket, onSecure: (socket: Socket) => void, onFailure: (reason: string) => void): void;
  /**
   * Begins the handshake on a connection that we made. As in Redis, the peer's certificate must be signed by one of
   * the authorities, whatever name it is for.
   */
  initiate(socket: Socket): Socket;
}

/** Exactly one of the callbacks follows, and never within `connect`. */
export interface ConnectOptions {
  tls: TlsContext | undefined;
  /** Left out, the system chooses. */
  localAddress?: string;
  onConnection(connection: Connection): void;
  onError(error: Error): void;
}

/** An attempt to connect. It has no timeout of its own. */
export interface Dialing {
  /** Neither callback follows. It does nothing once one has been called. */
  cancel(): void;
}

export interface ListenOptions {
  backlog: number;
  /** Asked for each connection. 0 for no TCP keep-alive. */
  keepAliveSeconds(): number;
  /** For a TLS port. The context is asked for each connection, so certificates can change under the listener. */
  tls?: { context(): TlsContext; onFailure(remoteAddress: string, reason: string): void };
  /** File mode of a Unix socket; 0 leaves it to the umask. */
  mode: number;
  onConnection(connection: Connection): void;
  /** Accepting failed, for example for lack of descriptors. The listener goes on. */
  onError(error: Error): void;
}

export interface Listener {
  /** The port that was bound, or 0 for a Unix socket. */
  readonly port: number;
  /** Frees the port at once, and resolves once the connections it accepted have closed too. */
  close(): Promise<void>;
}

export interface Network {
  listen(endpoint: Endpoint, options: ListenOptions): Promise<Listener>;
  connect(endpoint: Endpoint, options: ConnectOptions): Dialing;
  /** Calls back later with one of the name's IP addresses, by preference IPv4, or with none. */
  resolve(name: string, done: (ip: string | undefined) => void): void;
  /** Throws if the keys or settings are unusable. */
  createTlsContext(options: TlsOptions): TlsContext;
}
