import { Config } from "../engine/config/config.ts";
import { applyDirectives, type Directive } from "../engine/config/directives.ts";
import type { Engine } from "../engine/engine.ts";
import { Log } from "../engine/log.ts";
import { encodeUtf8 } from "../memory/bytes.ts";
import type { Module } from "../module-api/module.ts";
import type { Platform } from "../platform/platform.ts";
import { type ConsoleOpener, Instance } from "./instance.ts";
import { type Argument, LocalConnection, type ReplyValue } from "./local-connection.ts";

export interface BasicOptions {
  /** The TCP port on 127.0.0.1. By default, a free one. */
  port?: number;
  /**
   * The folder for the data, which is made if it is missing. With one, a write is on disk before it is acknowledged,
   * and the next server on that folder has it. Without, the server touches no file.
   */
  dir?: string;
  /** Settings by their names in redis.conf, such as `{ maxmemory: "100mb" }`. */
  config?: Readonly<Record<string, string | number | boolean>>;
  /** Modules to load, from `defineModule` of `redshank/module`. */
  modules?: readonly Module[];
}

export interface BasicServer {
  readonly port: number;
  /** As in `redis://127.0.0.1:41234`. */
  readonly url: string;
  /**
   * Runs a command without a socket, and rejects with a `ReplyError` if it fails. Calls run in order on one
   * connection of their own, so SELECT lasts, and a blocked call holds up the later ones.
   */
  call(command: string, ...args: Argument[]): Promise<ReplyValue>;
  /** Like `call`, with stored strings as buffers rather than decoded from UTF-8. */
  callBuffer(command: string, ...args: Argument[]): Promise<ReplyValue<Buffer | string>>;
  /** Disconnects all clients, and frees the port and the folder. Without a folder, the data is gone. */
  close(): Promise<void>;
}

function toDirectives(settings: NonNullable<BasicOptions["config"]>): Directive[] {
  return Object.entries(settings).map(([name, value]) => {
    const text = typeof value === "boolean" ? (value ? "yes" : "no") : encodeUtf8(String(value));
    return { words: [name, text], origin: "createServer" };
  });
}

/** An instance that listens on loopback and, unless it is given somewhere to, logs nothing. */
export async function startEmbedded(
  options: BasicOptions,
  platform: Platform,
  writeLog: (line: string) => void = () => {},
  { openConsole, beforeLoad }: { openConsole?: ConsoleOpener; beforeLoad?(engine: Engine): void } = {},
): Promise<Instance> {
  const config = new Config();
  const dir = options.dir ?? options.config?.dir;
  const storage: BasicOptions["config"] = dir === undefined ? { appendonly: false, save: "" } : { dir };
  applyDirectives(config, toDirectives({ bind: "127.0.0.1", port: options.port ?? 0, ...storage, ...options.config }));
  if (dir !== undefined) platform.files.makeFolder(config.values.dir);
  const log = new Log(config, platform.dataClock, writeLog);
  const usesFreePort = config.values.port === 0;
  const instance = await Instance.start({
    platform,
    config,
    log,
    keepsFiles: dir !== undefined,
    usesFreePort,
    openConsole,
    modules: options.modules,
  });
  try {
    beforeLoad?.(instance.engine);
  } catch (error) {
    await instance.stop();
    throw error;
  }
  await instance.load();
  return instance;
}

/** The public face of an instance. */
export function embed(instance: Instance): BasicServer {
  const { engine } = instance;
  const { port } = engine.config.values;
  let connection: LocalConnection | undefined;

  function send(words: Argument[], wantsBuffers: boolean): Promise<unknown> {
    if (engine.isStopped) return Promise.reject(new Error("The server is closed"));
    if (connection === undefined || connection.isClosed) {
      connection = new LocalConnection();
      engine.clients.accept(connection);
    }
    return connection.call(words, wantsBuffers);
  }

  return {
    port,
    url: `redis://127.0.0.1:${port}`,
    call: (...words) => send(words, false) as Promise<ReplyValue>,
    callBuffer: (...words) => send(words, true) as Promise<ReplyValue<Buffer | string>>,
    close: () => instance.stop(),
  };
}
