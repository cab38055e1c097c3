import { CommandError, type ModuleHost } from "../../../module-api/index.ts";

const STEPS_BETWEEN_LOOKS = 16_384;

/** Ends a query that takes too long, with an error. */
export class Meter {
  private readonly host: ModuleHost;
  private readonly timeoutMs: number;
  /** Set at the first look at the clock, which a short query never takes. */
  private deadlineMs = Infinity;
  private stepsLeft = STEPS_BETWEEN_LOOKS;

  /** A timeout of 0 is none. */
  constructor(host: ModuleHost, timeoutMs: number) {
    this.host = host;
    this.timeoutMs = timeoutMs || Infinity;
  }

  /** A step is about the work of reading one posting. */
  spend(steps: number): void {
    this.stepsLeft -= steps;
    if (this.stepsLeft < 0) this.look();
  }

  private look(): void {
    this.stepsLeft = STEPS_BETWEEN_LOOKS;
    const nowMs = this.host.clockMs();
    this.deadlineMs = Math.min(this.deadlineMs, nowMs + this.timeoutMs);
    if (nowMs > this.deadlineMs) throw new CommandError("Timeout limit was reached");
  }
}
