import { setImmediate } from "node:timers/promises";
import { loadDigest } from "../../src/commands/string/digest.ts";
import type { Platform } from "../../src/platform/platform.ts";
import { type BasicOptions, startEmbedded } from "../../src/server/create-server.ts";
import type { Instance } from "../../src/server/instance.ts";
import { LocalConnection, ReplyError } from "../../src/server/local-connection.ts";
import { ManualClock } from "../../src/testing/manual-clock.ts";
import { SimulatedDisk } from "./disk.ts";
import type { Send } from "./ledger.ts";
import { simulatedPlatform } from "./platform.ts";

export const DIR = "/data";
const START_MS = Date.UTC(2025, 0, 1);
const PATIENCE_MS = 600_000;

/** A simulated computer with one disk, on which servers run one after another. */
export class Machine {
  readonly clock: ManualClock;
  readonly disk: SimulatedDisk;
  log = "";
  private instance: Instance | undefined = undefined;

  constructor(
    private readonly seed: number,
    startMs = START_MS,
    diskOf = (clock: ManualClock) => new SimulatedDisk(seed, clock),
  ) {
    this.clock = new ManualClock(startMs);
    this.disk = diskOf(this.clock);
  }

  get server(): Instance {
    return this.instance as Instance;
  }

  /** The machine as it would be after such a crash now. This one goes on. */
  after(crash: "power cut" | "kill", seed = this.seed): Machine {
    const copy = crash === "kill" ? "afterKill" : "afterPowerCut";
    return new Machine(seed, this.clock.nowMs(), (clock) => this.disk[copy](seed, clock));
  }

  /** Lets time pass until the work has ended. */
  async run<T>(work: Promise<T>): Promise<T> {
    const deadlineMs = this.clock.nowMs() + PATIENCE_MS;
    let hasEnded = false;
    const ended = () => {
      hasEnded = true;
    };
    work.then(ended, ended);
    for (await setImmediate(); !hasEnded; await setImmediate()) {
      if (this.clock.nowMs() > deadlineMs) throw new Error(`The simulation is stuck:\n${this.log}`);
      this.clock.advanceToNextAlarm();
    }
    return work;
  }

  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => this.clock.after(ms, resolve));
  }

  /** Returns a connection whose calls let time pass by themselves. */
  async start(
    config: BasicOptions["config"] = {},
    parts: Partial<Platform> = {},
    launch = startEmbedded,
  ): Promise<Send> {
    const platform = { ...simulatedPlatform(this.seed, this.clock, this.disk), ...parts };
    const options = { dir: DIR, config: { "enable-debug-command": "yes", ...config } };
    this.log = "";
    // The first time, this takes real time, during which simulated time must not pass.
    await loadDigest();
    this.instance = await this.run(
      launch(options, platform, (line) => {
        this.log += line;
      }),
    );
    const send = this.connect();
    return (...words) => this.run(send(...words));
  }

  stop(): Promise<void> {
    return this.run(this.server.stop());
  }

  connect({ engine } = this.server): Send {
    const connection = new LocalConnection();
    engine.clients.accept(connection);
    return (...words) => {
      if (connection.isClosed) return Promise.reject(new Error("The connection was closed"));
      return connection.call(words, false).catch((error) => {
        if (error instanceof ReplyError) return { error: error.message };
        throw error;
      });
    };
  }
}
