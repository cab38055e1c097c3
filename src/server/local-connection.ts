import { types } from "node:util";
import { Region } from "../memory/region.ts";
import type { Connection, ConnectionEvents } from "../platform/network.ts";
import { type ReplyBuilder, ReplyParser } from "../protocol/reply-parser.ts";

export type Argument = string | number | bigint | Uint8Array;

/** A reply as a client would give it. An integer beyond 2^53 is a bigint; a map in RESP3 is a flat array. */
export type ReplyValue<Text = string> = Text | number | bigint | boolean | null | ReplyError | ReplyValue<Text>[];

/** An error reply. Its message starts with the error's code, such as "WRONGTYPE". */
export class ReplyError extends Error {
  override name = "ReplyError";
}

type PendingCall = { wantsBuffers: boolean; resolve(reply: unknown): void; reject(error: Error): void };

const VERBATIM_PREFIX_BYTES = "txt:".length;

function encodeRequest(words: readonly Argument[]): Buffer {
  let text = `*${words.length}\r\n`;
  const parts: Uint8Array[] = [];
  for (const word of words) {
    if (types.isUint8Array(word)) {
      parts.push(Buffer.from(`${text}$${word.length}\r\n`), word);
      text = "\r\n";
    } else if (typeof word === "string" || typeof word === "number" || typeof word === "bigint") {
      text += `$${Buffer.byteLength(String(word))}\r\n${word}\r\n`;
    } else {
      throw new TypeError(
        `An argument must be a string, number, bigint or Uint8Array, not ${word === null ? "null" : typeof word}`,
      );
    }
  }
  return parts.length === 0 ? Buffer.from(text) : Buffer.concat([...parts, Buffer.from(text)]);
}

/** A connection with no socket, for calls from the program that hosts the server. */
export class LocalConnection implements Connection, ReplyBuilder<unknown> {
  readonly remoteAddress: string;
  readonly localAddress = "in-process:0";
  readonly kind: Connection["kind"];
  readonly descriptor = -1;
  isClosed = false;
  private events: ConnectionEvents | undefined = undefined;
  private pending: PendingCall[] = [];
  /** The index in `pending` of the call that is answered next. */
  private answered = 0;
  private readonly parser = new ReplyParser(this, (reply) => this.answer(reply));

  /** Of any other kind, it stands for a client from outside, and has only the rights that it logs in for. */
  constructor(kind: Connection["kind"] = "in-process", remoteAddress = "in-process:0") {
    this.kind = kind;
    this.remoteAddress = remoteAddress;
  }

  call(words: readonly Argument[], wantsBuffers: boolean): Promise<unknown> {
    return new Promise((resolve, reject) => {
      if (words.length === 0) throw new TypeError("A call needs a command");
      const request = encodeRequest(words);
      this.pending.push({ wantsBuffers, resolve, reject });
      this.events?.onData(Region.over(request), request.length);
    });
  }

  start(events: ConnectionEvents): void {
    this.events = events;
  }

  send(region: Region, start: number, end: number): boolean {
    this.parser.feed(region, start, end);
    return true;
  }

  /** The host cannot be made to wait, so its calls queue in the input buffer. */
  pauseReading(): void {}

  resumeReading(): void {}

  close(): void {
    this.isClosed = true;
    for (const call of this.pending.splice(this.answered)) call.reject(new Error("The connection was closed"));
    // Fake timers can hold back `queueMicrotask`, but not a promise.
    Promise.resolve().then(() => this.events?.onClose());
  }

  scalar(type: string, bytes: Buffer, start: number, end: number): unknown {
    if (type === "$" && this.pending[this.answered]?.wantsBuffers) return Buffer.from(bytes.subarray(start, end));
    const text = bytes.toString("utf8", type === "=" ? start + VERBATIM_PREFIX_BYTES : start, end);
    if (type === ":" || type === "(") return Number.isSafeInteger(Number(text)) ? Number(text) : BigInt(text);
    if (type === ",") return Number(text.replace("inf", "Infinity"));
    if (type === "#") return text === "t";
    return type === "-" || type === "!" ? new ReplyError(text) : text;
  }

  null(): null {
    return null;
  }

  aggregate(_type: string, elements: unknown[]): unknown[] {
    return elements;
  }

  private answer(reply: unknown): void {
    const call = this.pending[this.answered++];
    if (this.answered * 2 >= this.pending.length) {
      this.pending = this.pending.slice(this.answered);
      this.answered = 0;
    }
    if (reply instanceof ReplyError) call?.reject(reply);
    else call?.resolve(reply);
  }
}
