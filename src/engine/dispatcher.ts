import { OutOfMemoryError } from "../memory/pages.ts";
import { CommandError, OUT_OF_MEMORY } from "../protocol/errors.ts";
import { Admission, POSTPONED } from "./admission.ts";
import type { Arguments } from "./arguments.ts";
import type { Call } from "./call.ts";
import type { Client } from "./client.ts";
import type { Command } from "./command.ts";
import type { Engine } from "./engine.ts";
import { Redirection } from "./routing.ts";
import type { LongTask } from "./suspension.ts";

const INTERNAL_ERROR = new CommandError("ERR internal error: see the server's log");

/** Runs the commands that `Admission` lets through, and sees to what follows from them. */
export class Dispatcher {
  /** The id of the client whose command is running, or 0. */
  currentClientId = 0;
  private readonly engine: Engine;
  private readonly admission: Admission;

  constructor(engine: Engine) {
    this.engine = engine;
    this.admission = new Admission(engine);
  }

  /**
   * Handles a command that a client sent; `command` is undefined for an unknown one. Returns false if the
   * client was put on hold instead, and the command must be offered again.
   */
  dispatch(client: Client, command: Command | undefined, args: Arguments): boolean {
    const refusal = this.admission.refusalOf(client, command, args);
    if (refusal === POSTPONED) return false;
    client.lastCommand = command;
    if (refusal !== undefined || client.transaction !== undefined || client.replyMode !== "on") {
      this.dispatchUnusual(client, command, args, refusal);
    } else {
      this.runUnit(client, command as Command, args);
    }
    const { blocking, suspension } = this.engine;
    if (blocking.hasReadyKeys && suspension.task === undefined) blocking.serve();
    return true;
  }

  /** Runs a command that was blocked. It was counted when it first ran. */
  runAgain(client: Client, command: Command, args: Arguments): void {
    const refusal =
      this.admission.accessRefusalOf(client, command, args, "toplevel") ??
      this.engine.routing?.refusalOf(client, command, args);
    if (refusal !== undefined) return this.refuse(client, command, refusal);
    command.stats.calls--;
    this.engine.stats.commandsProcessed--;
    this.runUnit(client, command, args);
  }

  /** Runs a command of a transaction, whose client may have lost the right to it since it was queued. */
  runQueued(call: Call, command: Command, args: Arguments): void {
    const refusal = this.admission.accessRefusalOf(call.client, command, args, "exec");
    if (refusal === undefined) this.run(call, command, args);
    else this.fail(call, refusal);
  }

  /**
   * Runs a command that has been admitted. Transactions and scripts call this for each of theirs. Afterwards
   * the reply is written, unless the command blocked or left a `call.task`.
   */
  run(call: Call, command: Command, args: Arguments): void {
    const { keyspace, effects, stats, timing, monitors } = this.engine;
    const { db, reply } = call;
    const { changeCount } = keyspace;
    const mark = reply.mark();
    if (monitors.size > 0) monitors.before(call, command, args);
    const startMs = timing.start(command, args);
    args.position = command.firstArgument;
    call.hasPropagated = false;
    keyspace.isWriting = command.isWrite;
    try {
      command.run(call, args);
    } catch (thrown) {
      this.abort(call, command, mark, thrown);
    }
    keyspace.isWriting = false;
    if (effects.isOn && keyspace.changeCount !== changeCount && !call.hasPropagated && !call.isUnlogged)
      effects.addVerbatim(db.index, args);
    else if (effects.logsIdleWrites && command.isWrite) effects.addIdleWrite();
    // A transaction or script that ran this command is logged through it, not as itself.
    call.hasPropagated = true;
    command.stats.calls++;
    stats.commandsProcessed++;
    if (call.task === undefined) this.conclude(call, command, args, startMs, reply.mark() - mark);
    else call.task = this.concluding(call.task, call, command, args.copy(), startMs, mark);
  }

  fail(call: Call, error: CommandError): void {
    this.engine.stats.countError(error.message);
    call.reply.error(error.message);
  }

  onBehalfOf<T>(client: Client, work: () => T): T {
    this.currentClientId = client.id;
    const result = work();
    this.currentClientId = 0;
    return result;
  }

  private dispatchUnusual(client: Client, command: Command | undefined, args: Arguments, refusal?: CommandError): void {
    const { replyMode, transaction } = client;
    // Confirmations of subscriptions are pushes, which are never silenced.
    const confirms = refusal === undefined && transaction === undefined && command?.isSubscription;
    if (replyMode !== "on" && !confirms) client.mute();
    if (replyMode === "skip") client.replyMode = "on";
    if (refusal !== undefined || command === undefined) this.refuse(client, command, refusal as CommandError);
    else if (transaction === undefined || command.isNeverQueued) this.runUnit(client, command, args);
    else transaction.enqueue(client, command, args);
    if (client.hasAftermath && client !== this.engine.suspension.client) client.finishCommand();
  }

  private refuse(client: Client, command: Command | undefined, refusal: CommandError): void {
    if (command !== undefined) command.stats.rejected++;
    if (client.transaction !== undefined) client.transaction.isDoomed = true;
    if (command?.name !== "exec") return this.fail(client.call, refusal);
    this.engine.transactions.discard(client);
    if (refusal instanceof Redirection) return this.fail(client.call, refusal);
    const reason = refusal.message.replace(/^ERR /, "");
    this.fail(client.call, new CommandError(`EXECABORT Transaction discarded because of: ${reason}`));
  }

  /** Runs a command together with all that it calls, as one step for everybody else. */
  private runUnit(client: Client, command: Command, args: Arguments): void {
    const { effects, suspension, keyspace, gate } = this.engine;
    const { call, io } = client;
    const mark = io.output.mark();
    // A command that is allowed beside a suspended one writes nothing, and must leave that one's unit open.
    const isOutermost = suspension.task === undefined;
    if (isOutermost) effects.beginUnit();
    this.currentClientId = client.id;
    keyspace.access.isSuspended = client.isNoTouch && command.name !== "touch";
    this.run(call, command, args);
    this.currentClientId = 0;
    if (call.task !== undefined) this.suspend(client, call.task, mark);
    else if (isOutermost) this.endUnit(client);
    if (gate.isOn) gate.holdReply(io, mark, command, args);
    if (client.hasAftermath && client !== suspension.client) client.finishCommand();
  }

  private endUnit(client: Client): void {
    const { effects } = this.engine;
    if (effects.endUnit()) client.writtenOffset = effects.offset;
  }

  private suspend(client: Client, task: LongTask, replyMark: number): void {
    const { suspension, blocking, gate } = this.engine;
    client.call.task = undefined;
    suspension.begin(client, task, () => {
      this.endUnit(client);
      if (gate.isOn) gate.holdFrom(client.io, replyMark);
      client.finishCommand();
      if (blocking.hasReadyKeys) blocking.serve();
    });
  }

  /** Extends a task with what `run` would have done at its end. */
  private concluding(
    task: LongTask,
    call: Call,
    command: Command,
    args: Arguments,
    startMs: number,
    mark: number,
  ): LongTask {
    return {
      get busyError() {
        return task.busyError;
      },
      resume: () => {
        try {
          if (!task.resume()) return false;
        } catch (thrown) {
          this.abort(call, command, mark, thrown);
        }
        this.conclude(call, command, args, startMs, 0);
        return true;
      },
    };
  }

  private conclude(call: Call, command: Command, args: Arguments, startMs: number, replyBytes: number): void {
    const { timing, monitors } = this.engine;
    timing.stop(call, command, args, startMs, replyBytes);
    if (monitors.size > 0) monitors.after(call, command, args);
    call.client.tracking?.noteRead(command, args);
  }

  private abort(call: Call, command: Command, mark: number, thrown: unknown): void {
    command.stats.failed++;
    call.reply.truncate(mark);
    this.fail(call, this.asCommandError(thrown, command.name));
  }

  /** What a client is told of something that its command threw. */
  asCommandError(thrown: unknown, commandName: string): CommandError {
    if (thrown instanceof CommandError) return thrown;
    if (thrown instanceof OutOfMemoryError) return OUT_OF_MEMORY;
    this.engine.stats.internalErrors++;
    this.engine.log.warning(`Internal error in '${commandName}', please report it:`);
    for (const line of String((thrown as Error)?.stack ?? thrown).split("\n")) this.engine.log.warning(line);
    return INTERNAL_ERROR;
  }
}
