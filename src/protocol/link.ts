import { type Int64, narrow } from "../memory/int64.ts";
import type { Region } from "../memory/region.ts";
import type { RegionPool } from "../memory/region-pool.ts";
import type { Slice } from "../memory/slice.ts";
import type { Timer } from "../platform/clock.ts";
import type { Connection, ConnectionEvents, Dialing, Endpoint, TlsContext } from "../platform/network.ts";
import type { Platform } from "../platform/platform.ts";
import { CommandError, ProtocolError } from "./errors.ts";
import { OutputBuffer } from "./output-buffer.ts";
import { type ReplyBuilder, ReplyParser } from "./reply-parser.ts";
import { RespWriter } from "./resp-writer.ts";

/** Text is a byte string. A buffer, which must be of the link's pool, is emptied into one word. */
export type LinkWord = Slice | string | Int64 | OutputBuffer;

/** A status and a bulk are both byte strings. */
export type LinkReply = string | Int64 | null | CommandError | LinkReply[];

export interface LinkFailure {
  readonly during: "connecting" | "writing" | "reading";
  readonly isTimeout: boolean;
  readonly reason: string;
}

export interface LinkOwner {
  /** The link is closed, and the commands that had no reply yet get none. Never called inside a method of the link. */
  onFailure(failure: LinkFailure): void;
  /** The connection has opened. */
  onConnect?(connection: Connection): void;
  /** Some of the unsent bytes have left. */
  onSent?(): void;
  /** A reply that no command waits for, as after SUBSCRIBE. Without this, it is a failure. */
  onMessage?(message: LinkReply): void;
}

export interface LinkOptions {
  readonly endpoint: Endpoint;
  readonly tls: TlsContext | undefined;
  readonly localAddress?: string;
  readonly timeoutMs: number;
  readonly owner: LinkOwner;
  readonly maxReplyBytes?: number;
}

/** Most links carry orders and states, not data, back to us. */
const MAX_REPLY_BYTES = 4 * 1024 * 1024;

export const LINK_REPLIES: ReplyBuilder<LinkReply> = {
  scalar(type, bytes, start, end) {
    const text = bytes.toString("latin1", start, end);
    if (type === ":" && /^-?\d{1,20}$/.test(text)) return narrow(BigInt(text));
    return type === "-" || type === "!" ? new CommandError(text) : text;
  },
  null: () => null,
  aggregate: (_type, elements) => elements,
};

/** A connection to another server, on which commands are pipelined and answered in order. It does not reconnect. */
export class Link {
  /** It fails if it is connecting or has a command unanswered, and no byte has come or gone for so long. */
  timeoutMs: number;
  owner: LinkOwner;
  private isClosed = false;
  private connection: Connection | undefined = undefined;
  /** Who hears from the connection. */
  private events: ConnectionEvents;
  private inFlight: Slice | undefined = undefined;
  private isFlushScheduled = false;
  private waiting: ((reply: LinkReply) => void)[] = [];
  /** The index in `waiting` of the next to be answered. */
  private answered = 0;
  private replyBytes = 0;
  private activeMs = 0;
  private timer: Timer | undefined = undefined;
  private timerDueMs = Infinity;
  private readonly maxReplyBytes: number;
  private readonly dialing: Dialing;
  private readonly output: RespWriter;
  private readonly parser = new ReplyParser(LINK_REPLIES, (reply) => this.answer(reply));
  private readonly platform: Platform;
  private readonly pool: RegionPool;

  /** Begins to connect. Commands can be sent at once. */
  constructor(platform: Platform, pool: RegionPool, options: LinkOptions) {
    const { endpoint, tls, localAddress, timeoutMs, owner, maxReplyBytes = MAX_REPLY_BYTES } = options;
    this.maxReplyBytes = maxReplyBytes;
    this.platform = platform;
    this.pool = pool;
    this.timeoutMs = timeoutMs;
    this.owner = owner;
    this.output = new RespWriter(pool, () => {});
    const onClose = (): void => this.fail("the connection was closed");
    this.events = {
      onData: (region, length) => this.read(region, length),
      onDrain: () => this.drained(),
      onEnd: onClose,
      onClose,
    };
    this.dialing = platform.network.connect(endpoint, {
      tls,
      localAddress,
      onConnection: (connection) => this.start(connection),
      onError: (error) => this.fail(error.message),
    });
    this.restartTimer();
  }

  get unsentBytes(): number {
    return this.output.length + (this.inFlight?.length ?? 0);
  }

  /** The words are copied, and leave together with the others of this turn. */
  send(words: readonly LinkWord[], onReply: (reply: LinkReply) => void): void {
    if (this.isClosed) return;
    const { output } = this;
    output.array(words.length);
    for (const word of words) {
      if (word instanceof OutputBuffer) output.bulkFrom(word);
      else output.word(word);
    }
    if (this.waiting.push(onReply) - this.answered === 1 && this.connection !== undefined) this.restartTimer();
    if (!this.isFlushScheduled) this.platform.afterPendingIo(() => this.flush());
    this.isFlushScheduled = true;
  }

  /** Ends the link and gives away its connection, for a protocol that goes on otherwise. Every command must have been answered. */
  handOver(events: ConnectionEvents): Connection {
    const { connection } = this;
    this.connection = undefined;
    this.close();
    this.events = events;
    return connection as Connection;
  }

  /** Nothing is called back afterwards. */
  close(): void {
    this.isClosed = true;
    this.timer?.cancel();
    this.dialing.cancel();
    this.connection?.close();
    this.output.truncate(0);
    if (this.inFlight !== undefined) this.pool.abandon(this.inFlight.region);
    this.inFlight = undefined;
  }

  private start(connection: Connection): void {
    this.connection = connection;
    this.activeMs = this.platform.clock.nowMs();
    connection.start({
      onData: (region, length) => this.events.onData(region, length),
      onDrain: () => this.events.onDrain(),
      onEnd: () => this.events.onEnd(),
      onClose: () => this.events.onClose(),
    });
    this.owner.onConnect?.(connection);
    this.flush();
  }

  private flush(): void {
    const { connection, output } = this;
    this.isFlushScheduled = false;
    if (connection === undefined) return;
    while (this.inFlight === undefined && output.length > 0) {
      const chunk = output.shift() as Slice;
      this.activeMs = this.platform.clock.nowMs();
      if (connection.send(chunk.region, chunk.start, chunk.end)) this.pool.give(chunk.region);
      else this.inFlight = chunk;
    }
    if (!this.isClosed) this.owner.onSent?.();
  }

  private drained(): void {
    if (this.inFlight === undefined) return;
    this.pool.give(this.inFlight.region);
    this.inFlight = undefined;
    this.activeMs = this.platform.clock.nowMs();
    this.flush();
  }

  private read(region: Region, length: number): void {
    this.activeMs = this.platform.clock.nowMs();
    this.replyBytes += length;
    try {
      this.parser.feed(region, 0, length);
    } catch (error) {
      if (!(error instanceof ProtocolError)) throw error;
      this.fail(error.message);
    }
    if (this.replyBytes > this.maxReplyBytes) this.fail("a reply is too long");
  }

  private answer(reply: LinkReply): void {
    if (this.isClosed) return;
    this.replyBytes = 0;
    if (this.answered === this.waiting.length) {
      return this.owner.onMessage ? this.owner.onMessage(reply) : this.fail("a reply came that nothing asked for");
    }
    const onReply = this.waiting[this.answered++];
    if (this.answered * 2 >= this.waiting.length) {
      this.waiting = this.waiting.slice(this.answered);
      this.answered = 0;
    }
    onReply(reply);
  }

  private restartTimer(): void {
    this.activeMs = this.platform.clock.nowMs();
    // One that is due sooner will find the time that is left, and spares each command a timer of its own.
    if (this.timerDueMs > this.activeMs + this.timeoutMs) this.armTimer(this.timeoutMs);
  }

  private armTimer(delayMs: number): void {
    const { platform } = this;
    this.timer?.cancel();
    this.timerDueMs = platform.clock.nowMs() + delayMs;
    // After a long command, the timer is due before what has arrived meanwhile is read.
    this.timer = platform.clock.after(delayMs, () => platform.afterPendingIo(() => this.checkTimeout()));
  }

  private checkTimeout(): void {
    this.timerDueMs = Infinity;
    if (this.isClosed || (this.connection !== undefined && this.answered === this.waiting.length)) return;
    const leftMs = this.activeMs + this.timeoutMs - this.platform.clock.nowMs();
    if (leftMs > 0) this.armTimer(leftMs);
    else this.fail("it timed out", true);
  }

  private fail(reason: string, isTimeout = false): void {
    if (this.isClosed) return;
    const during = this.connection === undefined ? "connecting" : this.unsentBytes > 0 ? "writing" : "reading";
    this.close();
    this.owner.onFailure({ during, isTimeout, reason });
  }
}
