/** What all the fuzzers share: a simulated server, a watchdog, and the audit at the end. */
import assert from "node:assert";
import { createContext, Script } from "node:vm";
import { Config } from "../../src/engine/config/config.ts";
import { parseConfigFile } from "../../src/engine/config/config-file.ts";
import { applyDirectives } from "../../src/engine/config/directives.ts";
import type { Engine } from "../../src/engine/engine.ts";
import { Log } from "../../src/engine/log.ts";
import { TOPIC_KINDS } from "../../src/engine/pubsub.ts";
import type { Platform } from "../../src/platform/platform.ts";
import type { BasicOptions } from "../../src/server/create-server.ts";
import { Instance } from "../../src/server/instance.ts";
import type { Draw } from "../differential/rule.ts";
import { DIR, type Machine } from "../simulation/machine.ts";
import { auditAndEmpty, relocateEverything } from "../support/audit.ts";

/** Far more than anything here takes, even on a loaded machine. */
const HANG_MS = 30_000;
const CEILING_BYTES = 64 * 1024 * 1024;
/** Each look at the clock takes time, or a long script would never notice that it is long. */
const CLOCK_READ_MS = 0.0005;

const watchdog = { script: new Script("work()"), context: createContext({}) };

/** Only `vm` can stop a loop that never gives way. */
export function withoutHanging(work: () => void): void {
  watchdog.context.work = work;
  watchdog.script.runInContext(watchdog.context, { timeout: HANG_MS, displayErrors: false });
}

async function startSentinel(
  _options: BasicOptions,
  platform: Platform,
  writeLog: (line: string) => void,
): Promise<Instance> {
  const config = new Config("sentinel");
  config.file = `${DIR}/sentinel.conf`;
  config.update({ dir: DIR });
  if (!platform.files.exists(config.file))
    platform.files.replace(config.file, Buffer.from("sentinel monitor g1 192.0.2.1 6379 2\n"));
  applyDirectives(config, parseConfigFile(platform.files.read(config.file), config.file));
  const instance = await Instance.start({
    platform,
    config,
    log: new Log(config, platform.dataClock, writeLog),
    keepsFiles: false,
  });
  await instance.load();
  return instance;
}

/** Starts a server that believes it has little memory. It has no real network, file or clock. */
export async function startOn(machine: Machine, config: BasicOptions["config"], isSentinel = false): Promise<Engine> {
  let engine: Engine | undefined;
  let reads = 0;
  const clock = {
    nowMs: () => machine.clock.nowMs() + reads++ * CLOCK_READ_MS,
    after: (delayMs: number, callback: () => void) => machine.clock.after(delayMs, callback),
  };
  const residentBytes = () => (engine ? engine.keyspace.storage.heap.touchedBytes + engine.pool.lentBytes : 0);
  await machine.start(
    config,
    { clock, memory: { ceilingBytes: CEILING_BYTES, residentBytes } },
    isSentinel ? startSentinel : undefined,
  );
  engine = machine.server.engine;
  return engine;
}

/** Cuts bytes at random places. */
export function pieces(draw: Draw, bytes: string, count: number): string[] {
  const cuts = Array.from({ length: count - 1 }, () => draw.int(0, bytes.length)).sort((a, b) => a - b);
  return [0, ...cuts].map((start, i) => bytes.slice(start, cuts[i])).filter((piece) => piece !== "");
}

/** Drops, doubles, replaces or inserts a few bytes. */
export function damage(draw: Draw, bytes: string, insertions: readonly string[]): string {
  const at = draw.int(0, bytes.length);
  const end = at + draw.pick(0, 1, 1, 2, draw.int(0, 20));
  const part = bytes.slice(at, end);
  const replacement = draw.pick("", part + part, String.fromCharCode(draw.int(0, 255)), draw.pick(...insertions));
  return bytes.slice(0, at) + replacement + bytes.slice(end);
}

/** Stops the server, and fails if its clients have left anything behind or it has met an internal error. */
export async function stopAndAudit(machine: Machine): Promise<void> {
  const { engine } = machine.server;
  const { clients, blocking, transactions, pubsub, tracking, monitors, pause, pool, suspension } = engine;
  for (const { io } of clients.byId.values()) io.close();
  while (suspension.task !== undefined && !engine.isStopped) withoutHanging(() => machine.clock.advance(1));
  await machine.run(machine.sleep(1));
  const left = {
    clients: clients.byId.size,
    stateBytes: clients.stateBytes,
    waiters: blocking.waiterCount + blocking.allQueues().length,
    watchedKeys: transactions.watchedKeyCount,
    topics: TOPIC_KINDS.reduce((sum, kind) => sum + pubsub.topics[kind].size, 0),
    tracked: tracking.clients.size + tracking.readers.size + tracking.readerCount + tracking.prefixes.size,
    monitors: monitors.size,
    postponed: pause.postponed.size,
  };
  assert.deepEqual(
    Object.entries(left).filter(([, count]) => count !== 0),
    [],
  );
  // A setting may have made the last save impossible, which is reported and no fault.
  await machine.stop().catch(() => {});
  withoutHanging(() => {
    machine.clock.advance(100);
    assert.equal(pool.lentBytes, 0, "buffers that were never given back");
    // CONFIG RESETSTAT forgets the count, but the log does not.
    assert(!machine.log.includes("Internal error"), machine.log.slice(machine.log.indexOf("Internal error")));
    relocateEverything(engine);
    auditAndEmpty(engine);
  });
}
