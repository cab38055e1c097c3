/** A load generator that only counts batches, so that it costs the same whatever the replies are. */
import { once } from "node:events";
import type { Socket } from "node:net";

export interface Script {
  /** Each ends in a request whose reply ends in `marker`. */
  readonly batches: readonly Buffer[];
  readonly marker: string;
}

/** Each socket sends a batch and waits for its end, until the time is up. Returns how many batches that was. */
export async function drive(
  sockets: readonly Socket[],
  { batches, marker }: Script,
  durationMs: number,
): Promise<number> {
  const endMs = performance.now() + durationMs;
  let sent = 0;
  const run = (socket: Socket) =>
    new Promise<void>((resolve, reject) => {
      let tail = "";
      const send = () => socket.write(batches[sent++ % batches.length]);
      const onData = (chunk: Buffer): void => {
        tail = (tail + chunk.toString("latin1", Math.max(0, chunk.length - marker.length))).slice(-marker.length);
        if (tail !== marker) return;
        tail = "";
        if (performance.now() < endMs) return void send();
        socket.off("data", onData).off("close", reject);
        resolve();
      };
      socket.on("data", onData).on("close", reject);
      send();
    });
  await Promise.all(sockets.map(run));
  return sent;
}

export async function openAll(count: number, open: () => Socket, event = "connect"): Promise<Socket[]> {
  const sockets: Socket[] = [];
  while (sockets.length < count) {
    const wave = Array.from({ length: Math.min(100, count - sockets.length) }, () => open().setNoDelay(true));
    await Promise.all(wave.map((socket) => once(socket, event)));
    sockets.push(...wave);
  }
  return sockets;
}

export interface Runner {
  readonly sockets: readonly Socket[];
  readonly script: Script;
  cpuNs(): number;
  /** The part of it that the main thread did not spend. */
  backgroundCpuNs?(): number;
}

const ROUND_MS = 120;
const MAX_WARM_UP_ROUNDS = 30;
const QUIET_ROUNDS = 2;
const MAX_QUIET_SHARE = 0.1;

async function runRound({ sockets, script, cpuNs }: Runner): Promise<number> {
  const beforeNs = cpuNs();
  const batches = await drive(sockets, script, ROUND_MS);
  return (cpuNs() - beforeNs) / batches;
}

/** Goes on until V8's compiler threads have fallen quiet, which for some cases takes them over a second. */
async function warmUp({ sockets, script, cpuNs, backgroundCpuNs = () => 0 }: Runner): Promise<void> {
  for (let round = 0, quietRounds = 0; round < MAX_WARM_UP_ROUNDS && quietRounds < QUIET_ROUNDS; round++) {
    const [allNs, backgroundNs] = [cpuNs(), backgroundCpuNs()];
    await drive(sockets, script, ROUND_MS);
    const isQuiet = backgroundCpuNs() - backgroundNs <= (cpuNs() - allNs) * MAX_QUIET_SHARE;
    quietRounds = isQuiet ? quietRounds + 1 : 0;
  }
}

/** For each runner, the least server CPU that a batch took in any round. Noise only ever adds to it. */
export async function cpuPerBatch(runners: readonly Runner[], rounds: number): Promise<number[]> {
  for (const runner of runners) await warmUp(runner);
  const least = runners.map(() => Infinity);
  for (let round = 0; round < rounds; round++) {
    for (const [index, runner] of runners.entries()) least[index] = Math.min(least[index], await runRound(runner));
  }
  return least;
}
