/** What a cluster and a Sentinel's group have in common: servers on loopback, with a temporary folder and one clock. */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { monotonicClock } from "../platform/clock.ts";
import { type BasicOptions, startEmbedded } from "../server/create-server.ts";
import { type ClockOptions, DataTime, type ServerClock } from "./clocks.ts";
import { type Launch, launchServer, type RedshankServer } from "./embedded-server.ts";

export interface DeploymentOptions extends ClockOptions, Pick<BasicOptions, "config" | "modules"> {}

export interface Deployment extends AsyncDisposable {
  /** The servers that hold data. Those that start as primaries come first. */
  readonly nodes: readonly RedshankServer[];
  /** One clock for the data of all nodes. Failure detection goes by the real time. */
  readonly clock: ServerClock;
  /** Closes every server, and removes their files. */
  close(): Promise<void>;
}

const PATIENCE_MS = 30_000;
const POLL_MS = 5;

export async function until(what: string, isTrue: () => Promise<boolean>): Promise<void> {
  const deadlineMs = monotonicClock.nowMs() + PATIENCE_MS;
  while (!(await isTrue())) {
    if (monotonicClock.nowMs() > deadlineMs) throw new Error(`Timed out waiting until ${what}`);
    await new Promise<void>((resolve) => monotonicClock.after(POLL_MS, resolve));
  }
}

export async function holdsForAll<T>(items: readonly T[], isTrue: (item: T) => Promise<boolean>): Promise<boolean> {
  return (await Promise.all(items.map(isTrue))).every(Boolean);
}

export function checkCount(name: string, count: number, least: number, most: number): void {
  if (!Number.isInteger(count) || count < least || count > most)
    throw new RangeError(`${name} must be from ${least} to ${most}`);
}

/** The fields of a reply such as INFO's. Empty for a server that has been closed. */
export async function fieldsOf(
  server: RedshankServer,
  command: string,
  section: string,
): Promise<Record<string, string>> {
  const text = String(await server.call(command, section).catch(() => ""));
  return Object.fromEntries(Array.from(text.matchAll(/^(\w+):(.*)$/gm), ([, name, value]) => [name, value]));
}

export async function isRunning(server: RedshankServer): Promise<boolean> {
  return "run_id" in (await fieldsOf(server, "INFO", "server"));
}

export async function runningOf(servers: readonly RedshankServer[]): Promise<RedshankServer[]> {
  const states = await Promise.all(servers.map(isRunning));
  return servers.filter((_, index) => states[index]);
}

/** Whether every replica among the nodes has its link, and counts toward the promise that a failover loses nothing. */
export async function areInSync(nodes: readonly RedshankServer[]): Promise<boolean> {
  const all = await Promise.all(nodes.map((node) => fieldsOf(node, "INFO", "replication")));
  return all.every(({ role, master_link_status, master_port, in_sync_id, in_sync_failover }) => {
    if (role === "master") return true;
    const primary = all[nodes.findIndex(({ port }) => `${port}` === master_port)];
    const isCounted = in_sync_failover === "no" || primary?.in_sync_members?.includes(in_sync_id);
    return master_link_status === "up" && primary?.role === "master" && isCounted;
  });
}

export class Site {
  readonly time: DataTime;
  private readonly dir = mkdtempSync(join(tmpdir(), "redshank-"));
  private readonly servers: Promise<RedshankServer>[] = [];
  private readonly options: DeploymentOptions;

  constructor(options: DeploymentOptions, time: DataTime) {
    this.options = options;
    this.time = time;
  }

  /** If `build` fails, nothing is left of what it started. */
  static async build<Own>(
    options: DeploymentOptions,
    build: (site: Site) => Promise<Own>,
  ): Promise<Own & Omit<Deployment, "nodes">> {
    const time = new DataTime(options);
    const site = new Site(options, time);
    const close = (): Promise<void> => site.close();
    try {
      const clock: ServerClock = { now: () => time.now(), advance: (ms) => time.advance(ms) };
      return { ...(await build(site)), clock, close, [Symbol.asyncDispose]: close };
    } catch (error) {
      await close();
      throw error;
    }
  }

  /** `settings` are asked for at each start. A node saves its data when it stops, which is all that `restart` needs. */
  addNode(settings: () => BasicOptions["config"]): Promise<RedshankServer> {
    const { config, modules } = this.options;
    const password = config?.requirepass;
    const usual = {
      appendonly: false,
      save: "86400 1",
      "repl-diskless-sync-delay": 0,
      ...(password && { masterauth: password }),
    };
    return this.add(
      (dir) => (platform, port, beforeLoad) =>
        startEmbedded({ port, dir, modules, config: { ...usual, ...settings(), ...config } }, platform, undefined, {
          beforeLoad,
        }),
    );
  }

  add(launchIn: (dir: string) => Launch): Promise<RedshankServer> {
    const server = launchServer(launchIn(mkdtempSync(join(this.dir, "node-"))), this.time);
    this.servers.push(server);
    return server;
  }

  /** Nothing needs saving, and no primary need wait for its replicas. */
  private async close(): Promise<void> {
    await Promise.allSettled(this.servers.map(async (server) => (await server).close()));
    rmSync(this.dir, { recursive: true, force: true });
  }
}
