import { readFileSync } from "node:fs";
import { openConsole } from "../console/index.ts";
import type { Engine } from "../engine/engine.ts";
import type { DataFiles } from "../persistence/data-files.ts";
import { nodePlatform, type Platform } from "../platform/platform.ts";
import { type BasicOptions, type BasicServer, embed, startEmbedded } from "../server/create-server.ts";
import type { Instance } from "../server/instance.ts";
import { type ClockOptions, DataTime, type ServerClock } from "./clocks.ts";
import { type Faults, ServerFaults } from "./faults.ts";
import { SlowNetwork } from "./latency.ts";
import { restoreData, saveData } from "./saved-data.ts";

/** What `snapshot` gave, or the path of an RDB file. */
export type Saved = Uint8Array | string | URL;

export interface ServerOptions extends BasicOptions, ClockOptions {
  /** The data to start with. A file is only read. */
  fixture?: Saved;
}

export interface RedshankServer extends BasicServer, AsyncDisposable {
  readonly host: string;
  readonly clock: ServerClock;
  readonly faults: Faults;
  /** All keys, functions and indexes, as the bytes of an RDB file. */
  snapshot(): Promise<Buffer>;
  /** Replaces all data, and takes a manual clock back to the snapshot's time. Clients stay connected. */
  restore(saved: Saved): Promise<void>;
  /** Disconnects all clients, and comes back on the same port with the same data and its first settings. */
  restart(): Promise<void>;
}

/** Starts an instance. `port` is that of the last one, if there was one, and `fill` is to run before any command does. */
export type Launch = (platform: Platform, port?: number, fill?: (engine: Engine) => void) => Promise<Instance>;

function bytesOf(saved: Saved): Uint8Array {
  return ArrayBuffer.isView(saved) ? saved : readFileSync(saved);
}

/** A server as its host sees it. It outlasts its instances, so that it can be restarted. */
export async function launchServer(launch: Launch, time: DataTime, fixture?: Saved): Promise<RedshankServer> {
  const network = new SlowNetwork();
  const platform = nodePlatform(undefined, network, time.source);
  const start = (port: number | undefined, data: Uint8Array | undefined, clock?: DataTime): Promise<Instance> =>
    launch(platform, port, (engine) => {
      time.attach(engine);
      if (data !== undefined) restoreData(engine, data, clock);
    });
  let instance = await start(undefined, fixture === undefined ? undefined : bytesOf(fixture), time);
  let basic = embed(instance);
  const { port, url } = basic;

  /** Restarts and closing take turns, and whatever is asked meanwhile waits for them. */
  let changing: Promise<unknown> | undefined;
  let isClosed = false;
  function change(action: () => Promise<void>): Promise<void> {
    const result = (changing ?? Promise.resolve()).then(action);
    const done = result
      .catch(() => {})
      .then(() => {
        if (changing === done) changing = undefined;
      });
    changing = done;
    return result;
  }
  const whenSteady = <T>(action: () => Promise<T>): Promise<T> => (changing ? changing.then(action) : action());
  function running(): Engine {
    if (instance.engine.isStopped) throw new Error("The server is closed");
    return instance.engine;
  }
  const close = (): Promise<void> =>
    change(() => {
      isClosed = true;
      return instance.stop();
    });

  return {
    host: "127.0.0.1",
    port,
    url,
    clock: { now: () => time.now(), advance: (ms) => time.advance(ms) },
    faults: new ServerFaults(network, () => instance.engine),
    call: (...words) => whenSteady(() => basic.call(...words)),
    callBuffer: (...words) => whenSteady(() => basic.callBuffer(...words)),
    snapshot: () => whenSteady(async () => saveData(running())),
    restore: (saved) => whenSteady(async () => restoreData(running(), bytesOf(saved), time)),
    restart: () =>
      change(async () => {
        if (isClosed) throw new Error("The server is closed");
        const { engine } = instance;
        const data =
          (engine.persistence as DataFiles).hasFolder || engine.config.mode === "sentinel"
            ? undefined
            : saveData(engine);
        await instance.stop();
        instance = await start(port, data);
        basic = embed(instance);
      }),
    close,
    [Symbol.asyncDispose]: close,
  };
}

/**
 * Starts a server inside this process, and resolves once its data is loaded. A process can have any number.
 *
 * @example
 * await using server = await createServer({ clock: "manual" });
 * const client = new Redis(server.url);
 * await client.set("bird", "redshank", "EX", 60);
 * await server.clock.advance(60_000);
 */
export async function createServer(options: ServerOptions = {}): Promise<RedshankServer> {
  checkNames(options, ["port", "dir", "config", "modules", "clock", "now", "fixture"]);
  if (options.fixture !== undefined && (options.dir ?? options.config?.dir) !== undefined)
    throw new TypeError("A fixture would replace the data in dir at each start. Call restore() instead");
  const launch: Launch = (platform, port = options.port, fill) =>
    startEmbedded({ ...options, port }, platform, undefined, { openConsole, beforeLoad: fill });
  return launchServer(launch, new DataTime(options), options.fixture);
}

/** A misspelt option would otherwise be a test that checks nothing. */
export function checkNames(options: object, known: readonly string[]): void {
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown !== undefined) throw new TypeError(`There is no option ${unknown}. They are: ${known.join(", ")}`);
}
