import { type ChildProcess, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

/** The command that runs our built executable. */
export const REDSHANK = [process.execPath, fileURLToPath(new URL("../../dist/redshank.cjs", import.meta.url))];

export const REDSHANK_CLI = [process.execPath, fileURLToPath(new URL("../../dist/redshank-cli.cjs", import.meta.url))];

/** The real Redis to compare with: the one on the PATH, or the one that REDIS_SERVER names. */
export const REDIS_SERVER = process.env.REDIS_SERVER ?? "redis-server";

export function versionOf(executable: string): string | undefined {
  return /v=(\d+\.\d+\.\d+)/.exec(spawnSync(executable, ["--version"], { encoding: "utf8" }).stdout ?? "")?.[1];
}

/** Undefined if there is no real Redis. */
export const REDIS_VERSION = versionOf(REDIS_SERVER);

export function redisIsAtLeast(version: string): boolean {
  return REDIS_VERSION !== undefined && REDIS_VERSION.localeCompare(version, "en", { numeric: true }) >= 0;
}

/** A port stays unbound while its server starts, and others go on dialing it after its server is killed. */
const givenPorts = new Set<number>();

export async function freePort(): Promise<number> {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await new Promise((resolve) => probe.close(resolve));
  if (givenPorts.has(port)) return freePort();
  givenPorts.add(port);
  return port;
}

/** Redis does not say that it is ready when it runs as a Sentinel. */
const READY = /ready to accept connections|Running mode=sentinel.*Sentinel ID/is;

const running = new Set<ChildProcess>();
process.on("exit", () => {
  for (const child of running) child.kill("SIGKILL");
});

/** A server in a process of its own, on loopback, in a temporary folder, with persistence off. */
export class ServerProcess {
  readonly child: ChildProcess;
  readonly port: number;
  readonly dir: string;
  /** Resolves with the exit code. */
  readonly exited: Promise<number | null>;
  log = "";

  private constructor(
    [program, ...programArgs]: readonly string[],
    args: readonly string[],
    port: number,
    config?: string,
  ) {
    this.port = port;
    this.dir = mkdtempSync(join(tmpdir(), "redshank-"));
    const common = ["--port", `${port}`, "--bind", "127.0.0.1", "--dir", this.dir, "--save", "", "--appendonly", "no"];
    const file = config === undefined ? [] : [this.configFile];
    if (config !== undefined) writeFileSync(this.configFile, config);
    this.child = spawn(program, [...programArgs, ...file, ...common, ...args], { stdio: ["ignore", "pipe", "pipe"] });
    for (const stream of [this.child.stdout, this.child.stderr]) {
      stream?.on("data", (chunk) => {
        this.log += chunk;
      });
    }
    running.add(this.child);
    this.exited = once(this.child, "close").then(([code]) => {
      running.delete(this.child);
      rmSync(this.dir, { recursive: true, force: true });
      return code;
    });
  }

  /** `config` is the text of its config file, if it is to have one. */
  static async start(
    command: readonly string[],
    args: readonly string[] = [],
    config?: string,
  ): Promise<ServerProcess> {
    const server = new ServerProcess(command, args, await freePort(), config);
    await new Promise<void>((resolve, reject) => {
      server.child.stdout?.on("data", () => READY.test(server.log) && resolve());
      server.exited.then(() => reject(new Error(`${command.join(" ")} did not start:\n${server.log}`)), reject);
    });
    return server;
  }

  get configFile(): string {
    return join(this.dir, "server.conf");
  }

  get pid(): number {
    return this.child.pid as number;
  }

  async stop(): Promise<void> {
    this.child.kill("SIGKILL");
    await this.exited;
  }
}

export function startRedis(args: readonly string[] = []): Promise<ServerProcess> {
  return ServerProcess.start([REDIS_SERVER], args);
}
