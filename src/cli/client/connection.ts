import { once } from "node:events";
import type { Socket } from "node:net";
import { ProtocolError } from "../../protocol/errors.ts";
import { ReplyParser } from "../../protocol/reply-parser.ts";
import { dial, encodeCommand, labelOf } from "../dial.ts";
import { ClientError, ConnectionLost } from "./client-error.ts";
import type { Target } from "./options.ts";
import { REPLIES, type Reply } from "./reply.ts";

/** Beyond this many unread replies, the server has to wait. */
const MAX_UNREAD_REPLIES = 1024;

const REASONS: Readonly<Record<string, string>> = {
  ECONNREFUSED: "Connection refused",
  ECONNRESET: "Connection reset by peer",
  ENOENT: "No such file or directory",
  ENOTFOUND: "Name or service not known",
};

export function reasonOf(error: Error & { code?: string; reason?: string }): string {
  if (error instanceof ProtocolError) return `Protocol error: ${error.message}`;
  return REASONS[error.code ?? ""] ?? error.reason ?? (error.message || `${error.code}`);
}

/** One connection, whose replies and pushes are read in the order they came. */
export class Connection {
  /** Why it has closed. */
  failure: ClientError | undefined = undefined;
  /** Rejects if it cannot be opened. */
  readonly opened: Promise<void>;
  private readonly socket: Socket;
  /** The next to be read is the last of `due`. */
  private due: Reply[] = [];
  private arrived: Reply[] = [];
  private wake: (() => void) | undefined = undefined;

  constructor({ endpoint, tls, connectTimeoutMs }: Target) {
    const socket = dial(endpoint, tls);
    const parser = new ReplyParser(REPLIES, (reply) => this.arrived.push(reply));
    this.socket = socket;
    socket.on("data", (chunk) => {
      try {
        parser.feed(chunk);
      } catch (error) {
        socket.destroy(error as Error);
      }
      if (this.arrived.length > MAX_UNREAD_REPLIES) socket.pause();
      this.wake?.();
    });
    socket.on("error", (error) => this.fail(reasonOf(error)));
    socket.on("end", () => this.fail("Server closed the connection"));
    socket.setTimeout(connectTimeoutMs, () => socket.destroy(new Error("Connection timed out")));
    this.opened = once(socket, tls ? "secureConnect" : "connect").then(
      () => void socket.setTimeout(0).setKeepAlive(true, 15_000),
      (error) => Promise.reject(new ClientError(`Could not connect to ${labelOf(endpoint)}: ${reasonOf(error)}`)),
    );
  }

  get hasUnread(): boolean {
    return this.due.length + this.arrived.length > 0;
  }

  send(words: readonly string[]): void {
    this.socket.write(encodeCommand(words), "latin1");
  }

  async read(): Promise<Reply> {
    while (!this.hasUnread) {
      if (this.failure !== undefined) throw this.failure;
      this.socket.resume();
      await new Promise<void>((resolve) => {
        this.wake = resolve;
      });
    }
    if (this.due.length === 0) [this.due, this.arrived] = [this.arrived.reverse(), this.due];
    return this.due.pop() as Reply;
  }

  /** Gives away the reading of the socket. Every command must have been answered. */
  handOver(): Socket {
    return this.socket.removeAllListeners("data");
  }

  /** Whoever waits for it to open, or for a reply, gets an error. */
  close(): void {
    this.due = [];
    this.arrived = [];
    this.failure ??= new ClientError("Interrupted");
    this.socket.destroy(this.failure);
    this.wake?.();
  }

  private fail(reason: string): void {
    this.failure ??= new ConnectionLost(`Error: ${reason}`);
    this.socket.destroy();
    this.wake?.();
  }
}
