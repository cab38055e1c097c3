import { accessSync, constants, statSync } from "node:fs";
import { constants as osConstants, release, type } from "node:os";

/** A program that could not be started ends with this status, as in Redis. */
const NOT_STARTED_STATUS = 2;

export interface Child {
  /** 0 if it could not be started. */
  readonly id: number;
  kill(): void;
}

/** This process, and those that it starts. */
export interface Processes {
  readonly id: number;
  readonly executable: string;
  readonly nodeVersion: string;
  readonly operatingSystem: string;
  /** In microseconds. */
  cpuUsage(): { user: number; system: number };
  isExecutable(path: string): boolean;
  /** No shell reads the arguments. `onExit` follows once, later. `signal` is 0 unless one ended it. */
  start(path: string, args: readonly string[], folder: string, onExit: (status: number, signal: number) => void): Child;
  /** Ends this process on the spot. */
  exit(status: number): void;
}

const start: Processes["start"] = (path, args, cwd, onExit) => {
  const { spawn } = process.getBuiltinModule("node:child_process");
  const child = spawn(path, args, { cwd, stdio: ["ignore", "inherit", "inherit"] });
  child.on("error", () => child.pid === undefined && onExit(NOT_STARTED_STATUS, 0));
  child.on("exit", (status, signal) => onExit(status ?? 0, signal === null ? 0 : osConstants.signals[signal]));
  child.unref();
  return { id: child.pid ?? 0, kill: () => void child.kill("SIGKILL") };
};

export const nodeProcesses: Processes = {
  id: process.pid,
  executable: process.argv[1] ?? process.execPath,
  nodeVersion: process.versions.node,
  operatingSystem: `${type()} ${release()} ${process.arch}`,
  cpuUsage: () => process.cpuUsage(),
  isExecutable(path) {
    try {
      accessSync(path, constants.X_OK);
      return statSync(path).isFile();
    } catch {
      return false;
    }
  },
  start(path, args, folder, onExit) {
    try {
      return start(path, args, folder, onExit);
    } catch {
      // Node throws some failures to start, and emits others.
      process.nextTick(onExit, NOT_STARTED_STATUS, 0);
      return { id: 0, kill() {} };
    }
  },
  exit: (status) => process.exit(status),
};
