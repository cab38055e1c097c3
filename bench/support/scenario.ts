import type { Word } from "../../test/support/raw-client.ts";
import type { Contestant } from "./contestants.ts";

interface LoadBase {
  /** Unique together with the depth. */
  name: string;
  pipeline: number;
  requests: number;
  /** Runs before each round, untimed. */
  before?(server: Contestant): Promise<void>;
}

export interface CommandLoad extends LoadBase {
  /** For redis-benchmark, which puts a random number below `keyspace` for each `__rand_int__`. */
  command: Word[];
  /** What the peer runs instead, if it lacks the command. */
  peerCommand?: Word[];
  keyspace?: number;
  clients?: number;
}

export interface DrivenLoad extends LoadBase {
  /** Makes the requests with a client of its own, and gives the milliseconds that each took. */
  drive(port: number, requests: number): Promise<number[]>;
}

export type Load = CommandLoad | DrivenLoad;

/** Loads that run against one pair of fresh servers. */
export interface SpeedScenario {
  prepare?(server: Contestant): Promise<void>;
  loads: Load[];
}

export interface MemoryScenario {
  name: string;
  /** How many keys or members `fill` stores. */
  items: number;
  fill(server: Contestant): Promise<void>;
}

export interface Scenarios {
  speed?: SpeedScenario[];
  memory?: MemoryScenario[];
}
