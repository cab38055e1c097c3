import { appendFileSync } from "node:fs";
import { resolve } from "node:path";
import { openConsole } from "../console/index.ts";
import type { Config } from "../engine/config/config.ts";
import { keywordOf } from "../engine/config/directives.ts";
import { Log } from "../engine/log.ts";
import { shutdownOptionsOf } from "../engine/persistence.ts";
import { REDIS_VERSION, REDSHANK_VERSION } from "../engine/version.ts";
import { wallClock } from "../platform/clock.ts";
import { nodePlatform } from "../platform/platform.ts";
import { Instance } from "../server/instance.ts";
import { DAEMON_FLAG, NODE_FLAG, runAsDaemon, startDaemon } from "./daemon.ts";
import { configFrom, readSetup } from "./server-arguments.ts";
import { announceReady, keepPidFile, keepProcessTitle, supervisorOf } from "./supervision.ts";
import { collectGarbage, redirectWarnings, tuneCompiler } from "./v8.ts";

/** Opens the file for each line, so that it can be rotated. A log that fails later must not stop the server. */
function logWriter(file: string): (line: string) => void {
  if (file === "") {
    process.stdout.on("error", () => {});
    return (line) => process.stdout.write(line);
  }
  appendFileSync(file, "");
  return (line) => {
    try {
      appendFileSync(file, line);
    } catch {
      process.stderr.write(line);
    }
  };
}

/** Runs a server until it is told to stop: as this process or, if the settings say so, in the background. */
export async function serve(args: readonly string[]): Promise<void> {
  if (args[0] === DAEMON_FLAG && process.connected)
    return runAsDaemon((setup, onReady) => run(configFrom(setup), onReady));
  if (args[0] === NODE_FLAG && process.send !== undefined) {
    await runAsDaemon((setup, onReady) => run(configFrom(setup), onReady, true));
    return process.channel?.unref();
  }
  const setup = readSetup(args);
  if (setup.directives.some((each) => keywordOf(each) === "shards"))
    return (await import("./cluster/supervisor.ts")).supervise(setup, logOf);
  const config = configFrom(setup);
  return config.values.daemonize && supervisorOf(config.values) === undefined ? startDaemon(setup) : run(config);
}

function logOf(config: Config): Log {
  const { dir, logfile } = config.values;
  return new Log(config, wallClock, logWriter(logfile && resolve(dir, logfile)));
}

async function run(config: Config, onReady?: () => void, endsWithParent = false): Promise<void> {
  const { logfile } = config.values;
  keepProcessTitle(config);
  const log = logOf(config);
  process.on("uncaughtExceptionMonitor", (error) => {
    // Node reports it on standard error, which a daemon does not have.
    if (logfile !== "") for (const line of `Crashed: ${error?.stack}`.split("\n")) log.warning(line);
  });
  log.notice(`Redshank ${REDSHANK_VERSION} (Redis ${REDIS_VERSION}) starting on Node ${process.versions.node}`);

  tuneCompiler();
  redirectWarnings((text) => log.warning(text));
  const instance = await Instance.start({
    platform: nodePlatform(collectGarbage),
    config,
    log,
    keepsFiles: true,
    openConsole,
  });
  let isInsisting = false;
  for (const signal of ["sigterm", "sigint"] as const) {
    process.on(signal.toUpperCase(), () => {
      log.notice(`${signal.toUpperCase()} received`);
      const options = shutdownOptionsOf(config.values[`shutdown-on-${signal}`]);
      // A second Ctrl-C does not wait for replicas.
      const now = options.now || (isInsisting && signal === "sigint");
      isInsisting = true;
      instance.engine.requestShutdown({ ...options, now }, () => {
        isInsisting = false;
      });
    });
  }
  if (endsWithParent) {
    const leave = (): void => instance.engine.requestShutdown({ now: true, force: true });
    if (process.connected) process.on("disconnect", leave);
    else leave();
  }
  keepPidFile(config.values, log);
  await instance.load().catch((error: Error) => {
    if (logfile !== "") log.warning(error.message);
    throw error;
  });
  if (!instance.engine.isStopped) {
    log.notice("Ready to accept connections");
    announceReady(config.values, log);
    onReady?.();
  }
  await instance.stopped;
  log.notice("Redshank has stopped");
}
