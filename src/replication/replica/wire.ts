import type { Client } from "../../engine/client.ts";
import type { Engine } from "../../engine/engine.ts";
import type { Region } from "../../memory/region.ts";
import { Slice } from "../../memory/slice.ts";
import { Conditions, type Steps } from "../../persistence/steps.ts";
import type { ConnectionEvents } from "../../platform/network.ts";
import { InputBuffer, MAX_INPUT_BYTES } from "../../protocol/input-buffer.ts";
import type { Link } from "../../protocol/link.ts";

/** With more than this that nobody is taking, the rest waits at the primary. */
const MAX_IDLE_BYTES = 1024 * 1024;
const MAX_LINE_BYTES = 1024;
const LF = 0x0a;

/** The primary could not be reached, or would not go on. Trying again costs it little. */
export class LinkError extends Error {}

/**
 * A replica's connection to its primary, from the end of the handshake on. It is listed as a client, through which it
 * writes, but what arrives stays in `input` for its owner to take.
 */
export class Wire implements ConnectionEvents {
  readonly client: Client;
  readonly input: InputBuffer;
  /** Whether the primary's replies may wait for what is acknowledged here. */
  readonly isInSync: boolean;
  failure: Error | undefined = undefined;
  /** Takes input as it arrives. */
  consumer: (() => void) | undefined = undefined;
  /** Since when it has waited for bytes in vain, by `platform.clock`. Undefined while none are wanted. */
  hungryMs: number | undefined = undefined;
  /** Whoever may have made true what `until` waits for reviews these. */
  readonly conditions = new Conditions();
  private isPaused = false;
  private readonly engine: Engine;

  constructor(engine: Engine, link: Link, isInSync: boolean) {
    this.isInSync = isInSync;
    this.engine = engine;
    this.input = new InputBuffer(engine.pool);
    this.client = engine.clients.enlist(link.handOver(this));
    this.client.peer = { type: "master", owedBytes: 0 };
    this.client.identity.mustAuthenticate = false;
  }

  get bytes(): Slice {
    const { region, start, end } = this.input;
    return new Slice(region, start, end);
  }

  consume(count: number): void {
    this.input.consumeTo(this.input.start + count);
  }

  send(words: readonly (string | number)[]): void {
    const { output } = this.client.io;
    output.array(words.length);
    for (const word of words) output.word(word);
  }

  /** A blank line tells the primary that its replica is busy rather than gone. */
  keepAlive(): void {
    if (this.client.io.unsentBytes === 0) this.client.io.output.rawText("\n");
  }

  /** Waits, but throws once the connection has failed. */
  *until(isMet: () => boolean): Steps {
    yield this.conditions.until(() => this.failure !== undefined || isMet());
    if (this.failure !== undefined) throw this.failure;
  }

  /** Waits until `input` has this many bytes. */
  *need(count: number): Steps {
    this.wantMore();
    yield* this.until(() => this.input.length >= count);
    this.hungryMs = undefined;
  }

  /** Takes the next line that is not blank, and returns it without its end. */
  *line(): Steps<string> {
    for (;;) {
      const head = this.bytes.toBuffer().subarray(0, MAX_LINE_BYTES);
      const length = head.indexOf(LF) + 1;
      if (length === 0 && head.length === MAX_LINE_BYTES) throw new LinkError("it does not speak as a primary does");
      const text = head.toString("latin1", 0, length).trimEnd();
      if (length === 0) yield* this.need(head.length + 1);
      else this.consume(length);
      if (text !== "") return text;
    }
  }

  wantMore(): void {
    this.hungryMs ??= this.engine.platform.clock.nowMs();
    this.readAhead();
  }

  /** Reads again, after input has been taken. */
  readAhead(): void {
    if (this.isPaused) this.client.connection.resumeReading();
    this.isPaused = false;
  }

  fail(error: Error): void {
    this.failure ??= error;
    this.conditions.review();
  }

  close(): void {
    this.failure ??= new LinkError("the link was closed");
    this.client.io.close();
  }

  onData(region: Region, length: number): void {
    const { input, engine, client } = this;
    if (this.failure !== undefined) return;
    if (input.length + length > MAX_INPUT_BYTES) return this.fail(new Error("a transaction is longer than 2 GB"));
    engine.stats.reads++;
    engine.stats.inputBytes += length;
    engine.stats.replicationInputBytes += length;
    client.lastActiveMs = engine.platform.clock.nowMs();
    if (this.hungryMs !== undefined) this.hungryMs = client.lastActiveMs;
    input.append(region, 0, length);
    if (this.consumer === undefined) this.conditions.review();
    else this.consumer();
    if (this.isPaused || this.hungryMs !== undefined || input.length <= MAX_IDLE_BYTES) return;
    this.isPaused = true;
    client.connection.pauseReading();
  }

  onEnd(): void {
    this.fail(new LinkError("the connection was closed"));
  }

  onDrain(): void {
    this.client.io.onDrain();
  }

  onClose(): void {
    this.onEnd();
    this.client.io.onClose();
    this.consume(this.input.length);
  }
}
