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
}

const ROUND_MS = 120;
const MAX_WARM_UP_ROUNDS = 12;
/** Warming up ends with the second round that does not beat the best before it by this factor. */
const GAIN = 0.93;

async function runRound({ sockets, script, cpuNs }: Runner): Promise<number> {
  const beforeNs = cpuNs();
  const batches = await drive(sockets, script, ROUND_MS);
  return (cpuNs() - beforeNs) / batches;
}

/** No fixed time will do: on a busy machine, V8's compiler may wait long for the processor. */
async function warmUp(runner: Runner): Promise<void> {
  let leastNs = Infinity;
  for (let round = 0, steadyRounds = 0; round < MAX_WARM_UP_ROUNDS && steadyRounds < 2; round++) {
    const ns = await runRound(runner);
    steadyRounds = ns < leastNs * GAIN ? 0 : steadyRounds + 1;
    leastNs = Math.min(leastNs, ns);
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
