import type { Arguments } from "../engine/arguments.ts";
import type { Waiter } from "../engine/blocking.ts";
import type { Call } from "../engine/call.ts";
import type { Engine } from "../engine/engine.ts";
import type { Deferred, ModuleCall } from "../module-api/call.ts";
import type { Job } from "../structures/storage.ts";

export type Finish = (call: ModuleCall) => void;

export class Deferral implements Deferred {
  /** Undefined until the handler has returned. */
  waiter: Waiter | undefined = undefined;
  finish: Finish | undefined = undefined;
  /** The handler threw instead. */
  isAbandoned = false;
  private readonly deferrals: Deferrals;

  constructor(deferrals: Deferrals) {
    this.deferrals = deferrals;
  }

  get isAwaited(): boolean {
    return !this.isAbandoned && (this.waiter === undefined || this.waiter.client.waiter === this.waiter);
  }

  get isOpen(): boolean {
    return this.finish === undefined && this.isAwaited;
  }

  answer(finish: Finish): void {
    if (!this.isOpen) return;
    this.finish = finish;
    this.deferrals.enqueue(this);
  }
}

/** A deferred command is a blocked one. It is run again with its answer, and so passes the ACLs and the commit gate. */
export class Deferrals implements Job {
  /** What the command that is being run again is to do. */
  running: Finish | undefined = undefined;
  private answered: Deferral[] = [];
  private readonly engine: Engine;

  constructor(engine: Engine) {
    this.engine = engine;
    engine.scheduler.addJob(this);
  }

  get hasWork(): boolean {
    return this.answered.length > 0;
  }

  park(deferral: Deferral, call: Call, args: Arguments): void {
    this.engine.blocking.wait(call, args, { keys: [], timeoutMs: 0 });
    deferral.waiter = call.client.waiter;
  }

  enqueue(deferral: Deferral): void {
    this.answered.push(deferral);
    this.engine.scheduler.requestTurn();
  }

  step(): void {
    const { answered } = this;
    this.answered = [];
    for (const { isAwaited, waiter, finish } of answered) {
      if (!isAwaited) continue;
      this.running = finish;
      this.engine.blocking.retry(waiter as Waiter);
      this.running = undefined;
    }
  }
}
