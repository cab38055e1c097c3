import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { encodeCommand, RawClient, type Word } from "../../test/support/raw-client.ts";
import { freePort, REDIS_SERVER, REDSHANK, ServerProcess, versionOf } from "../../test/support/server-process.ts";

export const SERVER_CORE = "0";
export const CLIENT_CORE = "1";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    peer: { type: "string", default: REDIS_SERVER },
    rounds: { type: "string", default: "5" },
    cluster: { type: "boolean" },
  },
});
export const ROUNDS = Number(values.rounds);
/** With `--cluster`, Redshank is a cluster of one node, and its peer is Redshank as a single server. */
export const PEER_NAME = values.cluster ? "Redshank without a cluster" : `Redis ${versionOf(values.peer)}`;

/** Arguments are regular expressions that choose what runs. With none, everything does. */
export function isChosen(name: string): boolean {
  return positionals.length === 0 || positionals.some((pattern) => new RegExp(pattern, "i").test(name));
}

export function commandOf(who: "redshank" | "peer"): readonly string[] {
  return who === "redshank" || values.cluster ? REDSHANK : [values.peer];
}

/** User and system time of all its threads, so V8's compiler and collector count too. */
export function cpuNsOf(pid: number, skipsMainThread = false): number {
  const tasks = `/proc/${pid}/task`;
  const times = readdirSync(tasks)
    .filter((task) => !skipsMainThread || task !== `${pid}`)
    .map((task) => Number.parseInt(readFileSync(`${tasks}/${task}/schedstat`, "utf8"), 10));
  return times.reduce((sum, time) => sum + time, 0);
}

/** A server under measurement, pinned to one core unless told otherwise. */
export class Contestant {
  readonly server: ServerProcess;
  readonly client: RawClient;
  readonly isPeer: boolean;

  private constructor(server: ServerProcess, client: RawClient, isPeer: boolean) {
    this.isPeer = isPeer;
    this.server = server;
    this.client = client;
  }

  static async start(who: "redshank" | "peer", args: readonly string[] = [], cores = SERVER_CORE): Promise<Contestant> {
    const isNode = values.cluster && who === "redshank";
    const nodeArgs = isNode ? ["--cluster-enabled", "yes", "--cluster-port", `${await freePort()}`] : [];
    const server = await ServerProcess.start(["taskset", "-c", cores, ...commandOf(who)], [...args, ...nodeArgs]);
    const client = await RawClient.connect(server.port);
    if (isNode) await client.call("CLUSTER", "ADDSLOTSRANGE", 0, 16383);
    return new Contestant(server, client, who === "peer");
  }

  cpuNs(): number {
    return cpuNsOf(this.server.pid);
  }

  backgroundCpuNs(): number {
    return cpuNsOf(this.server.pid, true);
  }

  residentBytes(): number {
    return Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${this.server.pid}/status`, "utf8"))?.[1]) * 1024;
  }

  /** Sends `count` commands down one pipeline, and fails if any does. `commandAt` may skip an index. */
  load(count: number, commandAt: (index: number) => Word[] | undefined): Promise<void> {
    function* commands(): Generator<Word[]> {
      for (let index = 0; index < count; index++) {
        const command = commandAt(index);
        if (command) yield command;
      }
    }
    return this.loadAll(commands());
  }

  async loadAll(commands: Iterable<Word[]>): Promise<void> {
    const errorsBefore = (await this.client.info("stats")).total_error_replies;
    const socket = connect(this.server.port, "127.0.0.1").resume();
    let batch = "";
    for (const command of commands) {
      batch += encodeCommand(command);
      if (batch.length < 65536) continue;
      if (!socket.write(batch, "latin1")) await once(socket, "drain");
      batch = "";
    }
    socket.write(batch, "latin1");
    socket.write(encodeCommand(["QUIT"]));
    await once(socket, "close");
    if ((await this.client.info("stats")).total_error_replies === errorsBefore) return;
    throw new Error(`Loading met errors: ${JSON.stringify(await this.client.info("errorstats"))}`);
  }

  /** Waits until a field of INFO persistence is 0. */
  async whileBusy(field: string): Promise<void> {
    while ((await this.client.info("persistence"))[field] !== "0") await sleep(10);
  }

  async stop(): Promise<void> {
    await this.client.close();
    await this.server.stop();
  }
}

/** The name that redis-benchmark makes of `prefix:__rand_int__`. */
export function numbered(prefix: string, index: number): string {
  return `${prefix}:${String(index).padStart(12, "0")}`;
}
