/** `redshank check FILE [--fix]`. */

import { resolve } from "node:path";
import { loadDigest } from "../commands/string/digest.ts";
import { ConfigError } from "../engine/config/option.ts";
import { Engine } from "../engine/engine.ts";
import { Log } from "../engine/log.ts";
import { Modules } from "../module-host/modules.ts";
import { BUILT_IN_MODULES } from "../modules/index.ts";
import { checkFile } from "../persistence/check.ts";
import { DataFiles } from "../persistence/data-files.ts";
import { nodePlatform } from "../platform/platform.ts";
import { FAMILIES } from "../server/families.ts";
import { configFrom, readSetup } from "./server-arguments.ts";

export async function check(args: readonly string[]): Promise<void> {
  const [file, ...options] = args.filter((arg) => arg !== "--fix");
  if (file === undefined || file.startsWith("--"))
    throw new ConfigError("usage: redshank check FILE [--fix] [file.conf] [--option value ...]");
  await loadDigest();
  const platform = nodePlatform();
  const config = configFrom(readSetup(options));
  config.update({ appendonly: false, save: [], rdbchecksum: true });
  const engine = new Engine({
    platform,
    config,
    log: new Log(config, platform.dataClock, () => {}),
    families: FAMILIES,
    createPersistence: (engine) => new DataFiles(engine, false),
    requestShutdown: () => undefined,
  });
  new Modules(engine).loadAtStart(BUILT_IN_MODULES, []);
  engine.commands.rename(config.renames);
  if (!checkFile(engine, resolve(file), args.includes("--fix"), console.log)) process.exitCode = 1;
}
