import { execFile, execFileSync } from "node:child_process";
import { promisify } from "node:util";
import { CLIENT_CORE, type Contestant } from "./contestants.ts";
import type { CommandLoad, DrivenLoad, Load } from "./scenario.ts";

export type Round = { perSecond: number; cpuNs: number; p99Ms: number };

type Pace = Omit<Round, "cpuNs">;

async function runCommand(port: number, load: CommandLoad, isPeer: boolean): Promise<Pace> {
  const command = (isPeer && load.peerCommand) || load.command;
  const { pipeline, requests, keyspace = 1_000_000, clients = 50 } = load;
  const options = ["-p", port, "-c", clients, "-P", pipeline, "-n", requests, "-r", keyspace, "--csv"];
  const { stdout } = await promisify(execFile)(
    "taskset",
    ["-c", CLIENT_CORE, "redis-benchmark", ...options, ...command].map(String),
  );
  const [perSecond, , , , , p99Ms] = stdout.trim().split('","').slice(-7).map(Number.parseFloat);
  return { perSecond, p99Ms };
}

async function runDriver(port: number, { drive, requests }: DrivenLoad): Promise<Pace> {
  execFileSync("taskset", ["--all-tasks", "--cpu-list", "--pid", CLIENT_CORE, `${process.pid}`]);
  const startMs = performance.now();
  const latenciesMs = await drive(port, requests);
  const perSecond = (1000 * requests) / (performance.now() - startMs);
  return { perSecond, p99Ms: latenciesMs.sort((a, b) => a - b)[Math.floor(requests * 0.99)] };
}

export async function runRound(contestant: Contestant, load: Load): Promise<Round> {
  const { port } = contestant.server;
  await load.before?.(contestant);
  const cpuBefore = contestant.cpuNs();
  const pace = await ("drive" in load ? runDriver(port, load) : runCommand(port, load, contestant.isPeer));
  return { ...pace, cpuNs: (contestant.cpuNs() - cpuBefore) / load.requests };
}
