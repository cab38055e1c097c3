import type { Region } from "../memory/region.ts";
import type { Slice } from "../memory/slice.ts";
import type { ConnectionEvents } from "../platform/network.ts";
import { CommandError, OUT_OF_MEMORY, ProtocolError } from "../protocol/errors.ts";
import { InputBuffer } from "../protocol/input-buffer.ts";
import { FrameProgress } from "../protocol/request-parser.ts";
import { RespWriter } from "../protocol/resp-writer.ts";
import type { Client } from "./client.ts";
import { HeldOutput } from "./commit/held-output.ts";
import type { Engine } from "./engine.ts";

/** A client with this much unsent output is not executed until some has left. */
const OUTPUT_STALL_BYTES = 1024 * 1024;
/** After so many commands, a client waits for the next turn of the event loop, so that others get theirs. */
const COMMANDS_PER_TURN = 1024;

/**
 * Moves one client's bytes. Input is executed straight from the read buffer, and only what cannot run yet
 * is kept. A client that is held up or does not read its replies is still read from, because many send a
 * whole pipeline before they read anything.
 */
export class ClientIo implements ConnectionEvents {
  readonly input: InputBuffer;
  readonly output: RespWriter;
  /** Where the output waits at the commit gate. */
  readonly held = new HeldOutput();
  /** Set for a Sentinel's connection, since commits may depend on what passes through it. */
  skipsGate = false;
  readonly progress = new FrameProgress();
  /** Commands executed since the client last gave way. */
  workDone = 0;
  state: "open" | "closing" | "closed" = "open";
  /** The length of the read that is being executed straight from the read buffer, or 0. */
  private runningBytes = 0;
  /** How many reasons there are not to execute, such as a blocked command. */
  private holds = 0;
  /** The chunk that the connection is still sending. */
  private inFlight: Slice | undefined = undefined;
  private hasInputEnded = false;
  private isReadingPaused = false;
  private isThrottled = false;
  private isFlushScheduled = false;
  private isResumeScheduled = false;
  private readonly engine: Engine;
  private readonly client: Client;

  constructor(engine: Engine, client: Client) {
    this.engine = engine;
    this.client = client;
    this.input = new InputBuffer(engine.pool);
    this.output = new RespWriter(engine.pool, () => {
      this.scheduleFlush();
      if (this.output.length > 0) engine.clients.limits.noteOutputGrowth(client);
    });
  }

  /** A method, since V8 inlines only the shortest getters. */
  isHeld(): boolean {
    return this.holds > 0 || this.output.length >= OUTPUT_STALL_BYTES;
  }

  /** Whether it waits for us rather than we for it. */
  get isWaiting(): boolean {
    return this.holds > 0 && this.state === "open";
  }

  mayRun(): boolean {
    return !this.isHeld() && this.workDone < COMMANDS_PER_TURN;
  }

  /** What has arrived and is not yet done with, including the command that is running. */
  get inputBytes(): number {
    return this.input.length + this.runningBytes;
  }

  get unsentBytes(): number {
    return this.output.length + (this.inFlight?.length ?? 0);
  }

  /** Stops executing after the present command, until a matching `release`. */
  hold(): void {
    this.holds++;
  }

  release(): void {
    this.holds--;
    this.scheduleResume();
  }

  /** A throttled client is neither executed nor read from. */
  setThrottled(isThrottled: boolean): void {
    if (isThrottled === this.isThrottled) return;
    this.isThrottled = isThrottled;
    if (!isThrottled) return this.release();
    this.hold();
    this.giveWay();
  }

  /** Sends what comes before the output that waits at the commit gate, and closes. */
  dropHeldOutput(): void {
    if (this.engine.suspension.client === this.client) return this.close();
    this.output.truncate(this.held.freeBytes);
    this.closeAfterReply();
    this.scheduleFlush();
  }

  /** Executes nothing more, and closes once the output has left. */
  closeAfterReply(): void {
    if (this.state !== "open") return;
    this.state = "closing";
    this.hold();
    this.engine.clients.detach(this.client);
    this.scheduleFlush();
  }

  /** The input stays until `onClose`, since a command may be running on it now. */
  close(): void {
    if (this.state === "closed") return;
    this.closeAfterReply();
    this.state = "closed";
    this.output.discard();
    this.engine.clients.remove(this.client);
    this.client.connection.close();
  }

  /** Sends an error, and closes. */
  refuse(error: CommandError): void {
    this.engine.log.verbose(`Closing client ${this.client.connection.remoteAddress}: ${error.message}`);
    this.engine.dispatcher.fail(this.client.call, error);
    this.closeAfterReply();
  }

  scheduleFlush(): void {
    if (!this.isFlushScheduled) this.engine.scheduler.flushSoon(this);
    this.isFlushScheduled = true;
  }

  onData(region: Region, length: number): void {
    if (this.state !== "open") return;
    const { stats } = this.engine;
    stats.reads++;
    stats.inputBytes += length;
    if (this.input.length === 0) {
      this.runningBytes = length;
      const stop = this.execute(region, 0, length);
      this.runningBytes = 0;
      if (stop < length) this.keep(region, stop, length);
    } else {
      this.keep(region, 0, length);
      this.executeKept();
    }
    if (this.workDone >= COMMANDS_PER_TURN) this.giveWay();
  }

  onEnd(): void {
    this.hasInputEnded = true;
    // A waiter must go at once, or it would be served an element that nobody receives.
    if (this.client.waiter !== undefined) this.closeAfterReply();
    else this.scheduleResume();
  }

  onDrain(): void {
    if (this.inFlight === undefined) return;
    this.engine.pool.give(this.inFlight.region);
    this.inFlight = undefined;
    this.scheduleFlush();
  }

  onClose(): void {
    this.close();
    // A transaction runs to its end even if it closes its client, and may have set up more since.
    this.engine.clients.detach(this.client);
    if (this.inFlight !== undefined) this.engine.pool.abandon(this.inFlight.region);
    this.inFlight = undefined;
    this.input.consumeTo(this.input.end);
  }

  /** Called by the scheduler: goes on with input that had to wait. */
  resume(): void {
    this.isResumeScheduled = false;
    if (this.state !== "open" || this.isThrottled) return;
    this.workDone = 0;
    this.executeKept();
    if (this.workDone >= COMMANDS_PER_TURN) return this.giveWay();
    if (this.isReadingPaused) this.client.connection.resumeReading();
    this.isReadingPaused = false;
    if (this.hasInputEnded && (this.mayRun() || this.client.waiter !== undefined)) this.closeAfterReply();
  }

  /** Called by the scheduler, once a turn, so that many replies share one system call. */
  flush(): void {
    this.isFlushScheduled = false;
    // A suspended command's reply is not whole yet, and may still be taken back.
    if (this.engine.suspension.client === this.client) return;
    if (this.state === "closed") return this.output.discard();
    const wasStalled = this.output.length >= OUTPUT_STALL_BYTES;
    const { stats, pool } = this.engine;
    while (this.inFlight === undefined) {
      const chunk = this.nextChunk();
      if (chunk === undefined) break;
      this.held.noteSent(chunk.length);
      stats.writes++;
      stats.outputBytes += chunk.length;
      if (this.client.connection.send(chunk.region, chunk.start, chunk.end)) pool.give(chunk.region);
      else this.inFlight = chunk;
    }
    if (!this.isResumeScheduled) this.workDone = 0;
    if (this.state === "closing" && this.unsentBytes === 0) this.close();
    else if (wasStalled && this.output.length < OUTPUT_STALL_BYTES) this.scheduleResume();
  }

  private nextChunk(): Slice | undefined {
    const { output, held } = this;
    const { peer } = this.client;
    if (peer?.nextOutput === undefined) return held.isEmpty ? output.shift() : output.shiftAtMost(held.freeBytes);
    output.truncate(0);
    return peer.nextOutput();
  }

  private executeKept(): void {
    const { input } = this;
    if (input.length > 0 && this.mayRun()) input.consumeTo(this.execute(input.region, input.start, input.end));
  }

  /** Returns where it stopped. */
  private execute(region: Region, start: number, end: number): number {
    if (this.client.subscriptions !== undefined) this.engine.pubsub.outbox.distribute();
    try {
      return this.engine.pipeline.run(this.client, region, start, end);
    } catch (error) {
      if (!(error instanceof ProtocolError)) throw error;
      this.refuse(new CommandError(`ERR Protocol error: ${error.message}`));
      return end;
    }
  }

  private keep(region: Region, start: number, end: number): void {
    const { engine, input } = this;
    if (this.state !== "open") return;
    if (!engine.clients.limits.allowsInput(this.client, end - start)) return;
    if (engine.clients.limits.hasRoomForInput(input.growthFor(end - start))) input.append(region, start, end);
    else this.refuse(OUT_OF_MEMORY);
  }

  private giveWay(): void {
    if (!this.isReadingPaused) this.client.connection.pauseReading();
    this.isReadingPaused = true;
    this.scheduleResume();
  }

  private scheduleResume(): void {
    if (!this.isResumeScheduled) this.engine.scheduler.resumeSoon(this);
    this.isResumeScheduled = true;
  }
}
