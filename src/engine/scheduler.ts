import type { Timer } from "../platform/clock.ts";
import { Budget, type Job } from "../structures/storage.ts";
import type { ClientIo } from "./client-io.ts";
import type { Engine } from "./engine.ts";

export const TICK_MS = 100;
/** About half a millisecond of work. */
const SLICE_UNITS = 8192;
/** Under load a slice grows, so that expiry and freeing keep up with the writes that cause them. */
const UNITS_PER_COMMAND = 4;

/** Orders what happens outside commands: the end of each turn of the event loop, and a regular tick. */
export class Scheduler {
  private readonly engine: Engine;
  private readonly jobs: Job[] = [];
  private readonly tickListeners: (() => void)[] = [];
  private readonly effectListeners: (() => void)[] = [];
  private toResume: ClientIo[] = [];
  private toFlush: ClientIo[] = [];
  private isTurnRequested = false;
  private isAboutToFlush = false;
  private commandsAtLastTurn = 0;
  private tickTimer: Timer | undefined = undefined;

  constructor(engine: Engine) {
    this.engine = engine;
  }

  /** The job gets a slice at the end of each turn while it has work. */
  addJob(job: Job): void {
    this.jobs.push(job);
  }

  removeJob(job: Job): void {
    this.jobs.splice(this.jobs.indexOf(job), 1);
  }

  onTick(listener: () => void): void {
    this.tickListeners.push(listener);
  }

  /** The listener is called in each turn, once its effects have gone to their readers and before its output leaves. */
  afterEffects(listener: () => void): void {
    this.effectListeners.push(listener);
  }

  flushEffects(): void {
    this.engine.effects.flush();
    for (const listener of this.effectListeners) listener();
    this.engine.gate.endTurn();
  }

  start(): void {
    this.tickTimer = this.engine.platform.clock.after(TICK_MS, () => this.tick());
  }

  stop(): void {
    this.tickTimer?.cancel();
    this.jobs.length = 0;
  }

  resumeSoon(io: ClientIo): void {
    this.toResume.push(io);
    this.requestTurn();
  }

  flushSoon(io: ClientIo): void {
    this.toFlush.push(io);
    if (!this.isAboutToFlush) this.requestTurn();
  }

  requestTurn(): void {
    if (this.isTurnRequested) return;
    this.isTurnRequested = true;
    this.engine.platform.afterPendingIo(this.endTurn);
  }

  private tick(): void {
    this.start();
    if (this.engine.suspension.task !== undefined) return;
    this.engine.updateTime();
    for (const listener of this.tickListeners) listener();
    if (this.hasWork()) this.requestTurn();
  }

  private readonly endTurn = (): void => {
    if (this.toResume.length > 0) this.resumeClients();
    // From here on, new work needs a new turn.
    this.isTurnRequested = false;
    this.isAboutToFlush = true;
    this.flushEffects();
    this.isAboutToFlush = false;
    const { toFlush } = this;
    this.toFlush = [];
    for (const io of toFlush) io.flush();
    if (this.hasWork()) this.runJobs();
    this.commandsAtLastTurn = this.engine.stats.commandsProcessed;
    if (this.toResume.length > 0 || this.hasWork()) this.requestTurn();
  };

  private resumeClients(): void {
    const { toResume } = this;
    this.toResume = [];
    for (const io of toResume) io.resume();
  }

  private runJobs(): void {
    const commands = Math.max(0, this.engine.stats.commandsProcessed - this.commandsAtLastTurn);
    this.engine.updateTime();
    for (const job of this.jobs) if (job.hasWork) job.step(new Budget(SLICE_UNITS + commands * UNITS_PER_COMMAND));
    if (this.engine.blocking.hasReadyKeys) this.engine.blocking.serve();
  }

  private hasWork(): boolean {
    return this.engine.suspension.task === undefined && this.jobs.some((job) => job.hasWork);
  }
}
