import { randomBytes } from "node:crypto";
import { totalmem } from "node:os";
import { getHeapStatistics } from "node:v8";
import { afterPendingIo, type Clock, monotonicClock, wallClock } from "./clock.ts";
import type { Files } from "./files.ts";
import type { Network } from "./network.ts";
import { nodeFiles } from "./node-files.ts";
import { NodeNetwork } from "./node-network.ts";
import { nodeProcesses, type Processes } from "./processes.ts";

/** How large the JavaScript heap may grow. V8 ends the process when it is full. */
export const JS_HEAP_BYTES = getHeapStatistics().heap_size_limit;

export interface ProcessMemory {
  /** What the process may hold before the kernel kills it: the cgroup's limit, or the machine's memory. */
  readonly ceilingBytes: number;
  residentBytes(): number;
  /** Asks V8 for a full collection. Absent where the process belongs to a host program. */
  collect?(): void;
}

/** Everything that an instance takes from the world outside. Tests and simulations pass their own. */
export interface Platform {
  /** The time that data sees: expiry, stream IDs and blocking timeouts. */
  readonly dataClock: Clock;
  /** The time that the server runs by: housekeeping, durations and failure detection. */
  readonly clock: Clock;
  readonly network: Network;
  readonly files: Files;
  readonly memory: ProcessMemory;
  readonly processes: Processes;
  /** Calls back once the I/O that is ready now has been handled. */
  afterPendingIo(callback: () => void): void;
  /** Good enough for secrets. */
  randomBytes(length: number): Buffer;
}

/** Forty hex digits, the form of Redis's IDs for runs, histories, nodes and shards. */
export function randomId(platform: Platform): string {
  return platform.randomBytes(20).toString("hex");
}

export function nodePlatform(
  collect?: () => void,
  network: Network = new NodeNetwork(),
  dataClock: Clock = wallClock,
): Platform {
  return {
    dataClock,
    clock: monotonicClock,
    network,
    files: nodeFiles,
    memory: {
      ceilingBytes: Math.min(totalmem(), process.constrainedMemory() || Infinity),
      residentBytes: process.memoryUsage.rss,
      collect,
    },
    processes: nodeProcesses,
    afterPendingIo,
    randomBytes,
  };
}
