import { loadDigest } from "../../../src/commands/string/digest.ts";
import { Random } from "../../../src/platform/random.ts";
import { ManualClock } from "../../../src/testing/manual-clock.ts";
import { Client } from "./client.ts";
import { SimulatedNetwork } from "./network.ts";
import { Node } from "./node.ts";
import { Trace, type TraceOptions } from "./trace.ts";

/** Builds a deployment, troubles it, and throws if a promise was broken. It may wait only for what the world gives. */
export type Scenario = (world: World) => Promise<void>;

const MAX_DURATION_MS = 3_600_000;

/** Hosts, a network and one queue of events. The seed decides all that happens. */
export class World {
  readonly clock = new ManualClock(0);
  readonly random: Random;
  readonly trace: Trace;
  readonly network = new SimulatedNetwork(this);
  readonly nodes: Node[] = [];
  /** How often things of interest happened, which shows what a range of seeds has covered. */
  readonly counts = new Map<string, number>();
  private outcome: { error?: unknown } | undefined = undefined;

  constructor(seed: number, options: TraceOptions = {}) {
    this.random = new Random(seed);
    this.trace = new Trace(this.clock, options);
  }

  get nowMs(): number {
    return this.clock.nowMs();
  }

  /** `config` has the lines of its config file, and `args` what follows that on the command line. It is not started. */
  addNode(name: string, config: readonly string[] = [], args: readonly string[] = []): Node {
    const node = this.network.attach(new Node(this, name, config, args));
    this.nodes.push(node);
    return node;
  }

  addClient(name: string): Client {
    return this.network.attach(new Client(this, name, this.network.nextIp));
  }

  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => this.clock.after(ms, resolve));
  }

  /** Asks until the condition holds, and throws if it has not within the time. A text is why it does not hold yet. */
  async until(what: string, withinMs: number, holds: () => Verdict | Promise<Verdict>): Promise<void> {
    const startMs = this.nowMs;
    for (let verdict = await holds(); verdict !== true; verdict = await holds()) {
      const waitedMs = this.nowMs - startMs;
      if (waitedMs > withinMs) throw new Error(`Not within ${withinMs} ms: ${what}${verdict ? ` (${verdict})` : ""}`);
      await this.sleep(Math.min(5 + waitedMs / 2, 1000));
    }
  }

  /** Runs a task beside the scenario. If it throws, the seed fails. */
  spawn(task: () => Promise<unknown>): void {
    task().catch((error) => this.fail(error));
  }

  fail(error: unknown): void {
    this.outcome ??= { error };
  }

  count(what: string, amount = 1): void {
    this.counts.set(what, (this.counts.get(what) ?? 0) + amount);
  }

  chance(probability: number): boolean {
    return this.random.fraction() < probability;
  }

  between(min: number, max: number): number {
    return min + this.random.fraction() * (max - min);
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.random.below(choices.length)];
  }

  /** Lets time pass until the scenario has ended or something has failed. */
  async run(scenario: Scenario): Promise<void> {
    // The first time, this takes real time, during which simulated time must not pass.
    await loadDigest();
    this.spawn(async () => {
      await scenario(this);
      this.outcome ??= {};
    });
    await new Promise<void>((resolve) => {
      // A tick that a microtask asks for comes when no microtask is left, so promises settle between any two events.
      const settled = Promise.resolve();
      const afterPromises = () => process.nextTick(step);
      const step = () => {
        if (this.outcome !== undefined) return resolve();
        this.step();
        settled.then(afterPromises);
      };
      afterPromises();
    });
    if (this.outcome?.error !== undefined) throw this.outcome.error;
  }

  private step(): void {
    try {
      if (!this.clock.advanceToNextAlarm() || this.nowMs > MAX_DURATION_MS) throw new Error("The scenario is stuck");
    } catch (error) {
      this.fail(error);
    }
  }
}

type Verdict = boolean | string;
