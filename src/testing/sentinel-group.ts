import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Config } from "../engine/config/config.ts";
import { parseConfigFile } from "../engine/config/config-file.ts";
import { applyDirectives } from "../engine/config/directives.ts";
import { Log } from "../engine/log.ts";
import { encodeUtf8 } from "../memory/bytes.ts";
import { quoteWord } from "../protocol/words.ts";
import { Sentinel } from "../sentinel/sentinel.ts";
import { Instance } from "../server/instance.ts";
import {
  areInSync,
  checkCount,
  type Deployment,
  type DeploymentOptions,
  fieldsOf,
  holdsForAll,
  runningOf,
  Site,
  until,
} from "./deployment.ts";
import { checkNames, type Launch, type RedshankServer } from "./embedded-server.ts";

export interface SentinelGroupOptions extends DeploymentOptions {
  /** The name that clients ask the Sentinels for. "mymaster" by default. */
  name?: string;
  /** 1 by default. */
  replicas?: number;
  /** 3 by default. Their quorum is a majority. */
  sentinels?: number;
}

export interface SentinelGroup extends Deployment {
  readonly name: string;
  readonly sentinels: readonly RedshankServer[];
  /** The node that the Sentinels name now. */
  primary(): Promise<RedshankServer>;
  /** Has a replica take over, and resolves with it once the Sentinels agree and the other nodes follow it. */
  failover(): Promise<RedshankServer>;
}

const MAX_SERVERS = 20;
/** Short, so that a test in which a node is closed need not wait long. */
const DOWN_AFTER_MS = 2000;
const FAILOVER_TIMEOUT_MS = 5000;
/**
 * With the usual periods, Sentinels would take seconds to find each other and the replicas, and half a minute to
 * get over a test that blocks the process.
 */
const BRISK_TIMINGS = {
  "info-period": 100,
  "publish-period": 250,
  "ping-period": 200,
  "ask-period": 100,
  "tilt-period": 1000,
};

function launchSentinel(dir: string, lines: readonly string[]): Launch {
  const file = join(dir, "sentinel.conf");
  writeFileSync(file, lines.map((line) => `sentinel ${line}\n`).join(""), "latin1");
  return async (platform, port = 0) => {
    const config = new Config("sentinel");
    config.file = file;
    applyDirectives(config, parseConfigFile(platform.files.read(file), file));
    config.update({ bind: ["127.0.0.1"], port, dir });
    const log = new Log(config, platform.dataClock, () => {});
    const instance = await Instance.start({ platform, config, log, keepsFiles: false, usesFreePort: port === 0 });
    Object.assign(instance.engine.feature(Sentinel).timings, BRISK_TIMINGS);
    await instance.load();
    return instance;
  };
}

/** Starts a primary, its replicas and their Sentinels inside this process, and resolves once a failover could succeed. */
export async function createSentinelGroup(options: SentinelGroupOptions = {}): Promise<SentinelGroup> {
  checkNames(options, ["name", "replicas", "sentinels", "config", "modules", "clock", "now"]);
  const { name = "mymaster", replicas = 1, sentinels: sentinelCount = 3 } = options;
  checkCount("replicas", replicas, 1, MAX_SERVERS);
  checkCount("sentinels", sentinelCount, 1, MAX_SERVERS);
  if (!/^[\w.-]+$/.test(name)) throw new TypeError("name may have only letters, digits and . - _");
  return Site.build(options, async (site) => {
    // A restarted node is told its role by the Sentinels, but should not start as a second primary.
    let primaryPort: number | undefined;
    const addNode = async (): Promise<RedshankServer> => {
      let port: number | undefined;
      const node = await site.addNode(() => ({
        ...(primaryPort !== port && { replicaof: `127.0.0.1 ${primaryPort}` }),
      }));
      port = node.port;
      return node;
    };
    const first = await addNode();
    primaryPort = first.port;
    const nodes = [first, ...(await Promise.all(Array.from({ length: replicas }, addNode)))];
    const password = options.config?.requirepass;
    const lines = [
      `monitor ${name} 127.0.0.1 ${first.port} ${(sentinelCount >> 1) + 1}`,
      `down-after-milliseconds ${name} ${DOWN_AFTER_MS}`,
      `failover-timeout ${name} ${FAILOVER_TIMEOUT_MS}`,
      ...(password ? [`auth-pass ${name} ${quoteWord(encodeUtf8(String(password)))}`] : []),
    ];
    const sentinels = await Promise.all(
      Array.from({ length: sentinelCount }, () => site.add((dir) => launchSentinel(dir, lines))),
    );

    async function primaryBy(sentinel: RedshankServer | undefined): Promise<RedshankServer> {
      if (sentinel === undefined) throw new Error("The Sentinels are closed");
      const [, port] = (await sentinel.call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", name)) as string[];
      primaryPort = Number(port);
      return nodes.find((node) => node.port === primaryPort) as RedshankServer;
    }
    const primary = async (): Promise<RedshankServer> => primaryBy((await runningOf(sentinels))[0]);

    async function isSettled(): Promise<boolean> {
      const [running, named] = [await runningOf(nodes), await primary()];
      const knowsAll = async (sentinel: RedshankServer): Promise<boolean> => {
        const { master0 } = await fieldsOf(sentinel, "INFO", "sentinel");
        const seen = JSON.stringify(await sentinel.call("SENTINEL", "REPLICAS", name)).split(
          '"master-link-status","ok"',
        );
        return (
          master0.endsWith(`:${named.port},slaves=${replicas},sentinels=${sentinelCount}`) &&
          seen.length >= running.length
        );
      };
      const hasItsRole = async (node: RedshankServer): Promise<boolean> =>
        ((await fieldsOf(node, "INFO", "replication")).role === "master") === (node === named);
      return (
        (await holdsForAll(await runningOf(sentinels), knowsAll)) &&
        (await holdsForAll(running, hasItsRole)) &&
        areInSync(running)
      );
    }

    async function failover(): Promise<RedshankServer> {
      const previous = await primary();
      const [sentinel] = await runningOf(sentinels);
      await until("a Sentinel begins the failover", async () => {
        const reply = await sentinel.call("SENTINEL", "FAILOVER", name).catch((error: Error) => error.message);
        if (reply !== "OK" && !String(reply).startsWith("INPROG")) throw new Error(String(reply));
        return reply === "OK" || (await primary()) !== previous;
      });
      await until("the failover has ended", async () => (await primary()) !== previous && isSettled());
      return primary();
    }

    await until("the Sentinels know the group", isSettled);
    return { name, nodes, sentinels, primary, failover };
  });
}
