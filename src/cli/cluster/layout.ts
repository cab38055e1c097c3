/** Where the nodes of `redshank --shards` listen and keep their files. */
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { BUS_PORT_OFFSET } from "../../cluster/node.ts";
import { type Directive, keywordOf } from "../../engine/config/directives.ts";
import { PORT_MAX } from "../../engine/config/option.ts";
import type { Settings } from "../../engine/config/options.ts";
import { encodeUtf8 } from "../../memory/bytes.ts";
import type { Setup } from "../server-arguments.ts";
import { ToolError } from "./member.ts";

const LAYOUT_FILE = "shards.json";
const MAX_NODES = 1000;
export const SHAPE_KEYWORDS = ["shards", "replicas"];

/** Each node takes the next number. */
const PORTS = [
  "port",
  "tls-port",
  "cluster-port",
  "cluster-announce-port",
  "cluster-announce-tls-port",
  "cluster-announce-bus-port",
  "console-port",
] as const;
/** All nodes read these, so they stay relative to the folder that the user named. */
const SHARED_FILES = [
  "aclfile",
  "tls-cert-file",
  "tls-key-file",
  "tls-client-cert-file",
  "tls-client-key-file",
  "tls-ca-cert-file",
  "tls-ca-cert-dir",
  "tls-dh-params-file",
] as const;

function countOf(directives: readonly Directive[], keyword: string, min: number): number {
  const [, text, ...rest] = directives.findLast((each) => keywordOf(each) === keyword)?.words ?? [keyword, `${min}`];
  if (rest.length > 0 || !/^\d+$/.test(text ?? "") || Number(text) < min)
    throw new ToolError(`--${keyword} takes one whole number, at least ${min}`);
  return Number(text);
}

export class Layout {
  readonly replicaCount: number;
  readonly nodeCount: number;
  /** Whether an earlier run got as far as a working cluster. */
  readonly isFormed: boolean;
  /** The arguments that must be the same in each run, since nodes remember each other's addresses. */
  private readonly shape: string;
  private readonly path: string;
  private readonly settings: Settings;

  constructor(directives: readonly Directive[], settings: Settings) {
    const shardCount = countOf(directives, "shards", 1);
    this.settings = settings;
    this.replicaCount = countOf(directives, "replicas", 0);
    this.nodeCount = shardCount * (this.replicaCount + 1);
    const ports = PORTS.slice(0, 3).filter((name) => name === "port" || settings[name] !== 0);
    this.shape = [
      `--shards ${shardCount} --replicas ${this.replicaCount}`,
      ...ports.map((name) => `--${name} ${settings[name]}`),
    ].join(" ");
    this.path = resolve(settings.dir, LAYOUT_FILE);
    if (!existsSync(settings.dir)) throw new ToolError(`"dir": there is no folder ${resolve(settings.dir)}`);
    if (this.nodeCount > MAX_NODES) throw new ToolError(`--shards starts at most ${MAX_NODES} nodes`);
    if (this.portOf(0) === 0)
      throw new ToolError(`--shards needs ${settings["tls-cluster"] ? "a tls-port" : "a port, or tls-cluster"}`);
    const busPort = settings["cluster-port"] || this.portOf(0) + BUS_PORT_OFFSET;
    if (Math.max(busPort, ...PORTS.map((name) => settings[name])) + this.nodeCount - 1 > PORT_MAX)
      throw new ToolError(`the ports of ${this.nodeCount} nodes and their bus would pass ${PORT_MAX}`);
    this.isFormed = this.readEarlierRun();
  }

  /** On which the nodes reach each other. */
  portOf(index: number): number {
    return this.settings[this.settings["tls-cluster"] ? "tls-port" : "port"] + index;
  }

  folderOf(index: number): string {
    return resolve(this.settings.dir, `node-${index}`);
  }

  /** A node has no config file, which CONFIG REWRITE would fill with the settings of that one node. */
  setupOf(index: number, common: readonly Directive[]): Setup {
    const { settings } = this;
    const own = [
      ["cluster-enabled", "yes"],
      ["cluster-config-file", "nodes.conf"],
      ["dir", this.folderOf(index)],
      ["pidfile", ""],
      ["supervised", "no"],
      ["unixsocket", settings.unixsocket && `${resolve(settings.dir, settings.unixsocket)}.${index}`],
      ...PORTS.map((name) => [name, `${settings[name] && settings[name] + index}`]),
      ...SHARED_FILES.map((name) => [name, settings[name] && resolve(settings.dir, settings[name])]),
    ].map((words) => words.map(encodeUtf8));
    own.push(["masterauth", settings.masterauth || settings.requirepass]);
    return { file: undefined, directives: [...common, ...own.map((words) => ({ words, origin: "--shards" }))] };
  }

  save(isFormed: boolean): void {
    writeFileSync(`${this.path}.new`, `${JSON.stringify({ shape: this.shape, isFormed })}\n`, { flush: true });
    renameSync(`${this.path}.new`, this.path);
  }

  private readEarlierRun(): boolean {
    const { dir, dbfilename, appenddirname } = this.settings;
    if (!existsSync(this.path)) {
      const single = [dbfilename, appenddirname].find((name) => existsSync(join(dir, name)));
      if (single === undefined) return false;
      throw new ToolError(
        `${resolve(dir, single)} holds a single server's data, which --shards would not load. Choose another --dir`,
      );
    }
    let earlier: { shape?: string; isFormed?: boolean };
    try {
      earlier = JSON.parse(readFileSync(this.path, "utf8")) ?? {};
    } catch (error) {
      throw new ToolError(`${this.path} cannot be read: ${(error as Error).message}`);
    }
    if (earlier.shape !== this.shape)
      throw new ToolError(`the cluster in ${resolve(dir)} was made with ${earlier.shape}, and needs the same again`);
    return earlier.isFormed === true;
  }
}
