import type { CommandError } from "../../protocol/errors.ts";
import type { Arguments } from "../arguments.ts";
import type { Client } from "../client.ts";
import type { ClientIo } from "../client-io.ts";
import type { Command } from "../command.ts";
import type { Engine } from "../engine.ts";
import { THIS_TURN } from "./held-output.ts";
import { RecentWrites } from "./recent-writes.ts";

/** With this much of the log uncommitted, clients that add to it are not read from until some has committed. */
const MAX_BACKLOG_BYTES = 32 * 1024 * 1024;

/** Something that makes writes safe, such as a disk or a set of replicas. Its methods are called between commands. */
export interface Committer {
  /** The effect log is safe up to here, as far as this committer goes. That also ends a failure. */
  advance(offset: number): void;
  /** Closes the connections that wait, and from now on refuses with `error` the commands that would have to. */
  fail(error: CommandError): void;
  /** What waited only for this committer goes out. */
  leave(): void;
}

interface Progress {
  offset: number;
  failure: CommandError | undefined;
}

/**
 * Holds back output until every committer has made safe the writes that it reveals, so that nobody acts on what a
 * crash or a failover could undo. Commands run at once all the same, and many share one commit.
 */
export class CommitGate {
  /** Whether there is any committer. */
  isOn = false;
  private committedOffset = 0;
  private hasFailed = false;
  private readonly committers = new Set<Progress>();
  /** The clients with held output. */
  private readonly waiting = new Set<ClientIo>();
  /** Those of them that wait for THIS_TURN. */
  private unsettled: ClientIo[] = [];
  /** Output that goes to no client, in order, by the turn that it comes from. */
  private readonly errands: { offset: number; readonly sends: (() => void)[] }[] = [];
  private recentWrites: RecentWrites | undefined = undefined;
  private readonly engine: Engine;

  constructor(engine: Engine) {
    this.engine = engine;
  }

  /** Between commands: whether all writes so far are safe. */
  get isClear(): boolean {
    const { effects } = this.engine;
    return !this.isOn || (!effects.hasOpenUnit && effects.offset <= this.committedOffset);
  }

  /** The new committer answers for what is logged from now on. */
  join(): Committer {
    const progress: Progress = { offset: this.engine.effects.offset, failure: undefined };
    this.committers.add(progress);
    this.review();
    return {
      advance: (offset) => {
        progress.offset = Math.max(progress.offset, offset);
        progress.failure = undefined;
        this.review();
      },
      fail: (error) => {
        progress.failure = error;
        this.review();
      },
      leave: () => {
        this.committers.delete(progress);
        this.review();
      },
    };
  }

  /** Makes every read wait for what is logged in this turn. It must be on. */
  markAllWritten(): void {
    this.recentWrites?.tableReplaced();
    this.engine.scheduler.requestTurn();
  }

  /** To be called after a command that a client sent, whose reply starts at `mark`. */
  holdReply(io: ClientIo, mark: number, command: Command, args: Arguments): void {
    const offset = command.isWrite ? THIS_TURN : this.revealedOffset(command, args);
    if (offset > this.committedOffset) this.hold(io, mark, offset);
  }

  /** For output that may follow from any write so far, such as a message that the client did not ask for. */
  holdFrom(io: ClientIo, mark = io.output.mark()): void {
    this.hold(io, mark, THIS_TURN);
  }

  /** Like `holdFrom`, for output to other servers. If the writes cannot be made safe, it is dropped. */
  holdSend(send: () => void): void {
    const last = this.errands.at(-1);
    if (last?.offset === THIS_TURN) last.sends.push(send);
    else this.errands.push({ offset: THIS_TURN, sends: [send] });
    this.engine.scheduler.requestTurn();
  }

  /** Like `holdSend`, and at once while there is no committer. */
  afterCommit(act: () => void): void {
    if (this.isOn) this.holdSend(act);
    else act();
  }

  /** Called by the scheduler once the turn's effects have gone to their readers, and before output leaves. */
  endTurn(): void {
    const { effects } = this.engine;
    if (effects.hasOpenUnit) return;
    const { offset } = effects;
    const { unsettled } = this;
    this.recentWrites?.settle(offset);
    if (this.errands.at(-1)?.offset === THIS_TURN) {
      this.errands[this.errands.length - 1].offset = offset;
      this.runErrands();
    }
    if (unsettled.length === 0) return;
    this.unsettled = [];
    for (const io of unsettled) {
      io.held.settle(offset);
      if (offset - this.committedOffset > MAX_BACKLOG_BYTES) io.setThrottled(true);
      this.release(io);
    }
  }

  private revealedOffset(command: Command, args: Arguments): number {
    const { reveals, firstKey } = command;
    if (reveals === "nothing" || this.engine.effects.offset <= this.committedOffset) return 0;
    if (reveals === "anything") return THIS_TURN;
    const recentWrites = this.recentWrites as RecentWrites;
    if (reveals === "first key") return firstKey < args.count ? recentWrites.offsetOf(args.at(firstKey)) : 0;
    let offset = 0;
    for (const { index } of command.keysOf(args) ?? [])
      offset = Math.max(offset, recentWrites.offsetOf(args.at(index)));
    return offset;
  }

  private hold(io: ClientIo, position: number, offset: number): void {
    if (io.skipsGate || !io.held.add(position, offset)) return;
    this.waiting.add(io);
    if (offset !== THIS_TURN) return;
    this.unsettled.push(io);
    this.engine.scheduler.requestTurn();
  }

  private review(): void {
    let failure: CommandError | undefined;
    let offset = Number.MAX_VALUE;
    for (const each of this.committers) {
      offset = Math.min(offset, each.offset);
      failure ??= each.failure;
    }
    this.committedOffset = offset;
    if (this.isOn !== this.committers.size > 0) this.toggle();
    if (failure !== undefined || this.hasFailed) this.restrict(failure);
    for (const io of this.waiting) this.release(io);
    this.runErrands();
  }

  private runErrands(): void {
    const { errands } = this;
    while (errands.length > 0 && errands[0].offset <= this.committedOffset)
      for (const send of errands.shift()?.sends ?? []) send();
    if (this.hasFailed) errands.length = 0;
  }

  private toggle(): void {
    const { keyspace } = this.engine;
    this.isOn = !this.isOn;
    this.recentWrites ??= new RecentWrites(keyspace.storage.hasher);
    if (this.isOn) keyspace.observe(this.recentWrites);
    else keyspace.unobserve(this.recentWrites);
  }

  private restrict(error: CommandError | undefined): void {
    // Sentinels must be heard, since their votes may end the failure.
    const alsoRefuses = (command: Command, args: Arguments, client?: Client): boolean =>
      !client?.io.skipsGate && this.revealedOffset(command, args) > this.committedOffset;
    this.hasFailed = error !== undefined;
    this.engine.restrictions.set(this, error && { error, refusesWrites: true, alsoRefuses });
  }

  private release(io: ClientIo): void {
    if (io.held.release(this.committedOffset)) {
      io.setThrottled(false);
      io.scheduleFlush();
    }
    if (io.held.isEmpty || this.hasFailed) this.waiting.delete(io);
    if (!io.held.isEmpty && this.hasFailed) io.dropHeldOutput();
  }
}
