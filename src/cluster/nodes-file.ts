import { resolve } from "node:path";
import { accessing } from "../engine/config/config-file.ts";
import { ConfigError } from "../engine/config/option.ts";
import type { Engine } from "../engine/engine.ts";
import { Alarm } from "../platform/alarm.ts";
import { randomId } from "../platform/platform.ts";
import { ClusterNode } from "./node.ts";
import { type LineStyle, NodeLinesError, nodeLines, parseNodeLines } from "./node-lines.ts";
import { type Change, Topology } from "./topology.ts";

const RETRY_MS = 1000;
/** Details share a write, since each write stalls the node for two syncs. The longer the file, the more do. */
const GAP_MS = { least: 250, perNode: 1 };
/** The two clocks are read one after the other, and one in whole milliseconds. A larger shift is a real one. */
const CLOCK_NOISE_MS = 20;
const BYTE_ORDER_MARK = /^\xef\xbb\xbf/;

/** nodes.conf, where the topology outlives the process. An instance that keeps no files is a new node at each start. */
export class NodesFile {
  readonly topology: Topology;
  /** Why the last write failed, if it did. */
  failure: string | undefined = undefined;
  private unsaved: Change | undefined = undefined;
  private triedMs = -Infinity;
  /** How far the wall clock is ahead of `platform.clock`. */
  private aheadMs = -Infinity;
  private readonly path: string | undefined;
  private readonly unlock: (() => void) | undefined;
  private readonly alarm: Alarm;
  private readonly engine: Engine;

  /** Throws a `ConfigError` if the file is in use, unreadable or damaged. */
  constructor(engine: Engine, keepsFiles: boolean) {
    const { platform, config } = engine;
    const path = keepsFiles ? resolve(config.values.dir, config.values["cluster-config-file"]) : undefined;
    this.engine = engine;
    this.path = path;
    this.alarm = new Alarm(platform, () => this.review());
    if (path !== undefined) {
      // Two processes with one ID could each vote in the same epoch.
      this.unlock = accessing(() => platform.files.lock(path));
      if (this.unlock === undefined)
        throw new ConfigError(`another node is using ${path}. Give each its own dir or cluster-config-file`);
    }
    this.topology = this.read() ?? new Topology(new ClusterNode(randomId(engine.platform), randomId(engine.platform)));
    this.topology.onChange((change) => {
      if (change === "status") return;
      if (this.unsaved !== "commitment") this.unsaved = change;
      this.alarm.soon();
    });
  }

  /** A time reads the same in every line that shows it, until the wall clock is set. */
  lineStyle(isTls: boolean, isForFile = false): LineStyle {
    const { dataClock, clock } = this.engine.platform;
    const aheadMs = dataClock.nowMs() - clock.nowMs();
    if (Math.abs(aheadMs - this.aheadMs) > CLOCK_NOISE_MS) this.aheadMs = aheadMs;
    return { isTls, isForFile, toWallMs: (atMs = -Infinity) => Math.max(0, Math.round(atMs + this.aheadMs)) };
  }

  /** Returns whether all that this node has committed itself to is on disk. */
  secure(): boolean {
    return this.unsaved !== "commitment" || (this.failure === undefined && this.save());
  }

  /** If it fails, it logs why, and will try again. */
  save(): boolean {
    const { engine, path, topology } = this;
    this.triedMs = this.alarm.nowMs;
    try {
      if (path !== undefined) {
        const text = nodeLines(topology, this.lineStyle(engine.config.values["tls-cluster"], true));
        accessing(() => engine.platform.files.replace(path, Buffer.from(text, "latin1")));
      }
      this.unsaved = this.failure = undefined;
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
      if (this.failure === undefined) engine.log.warning(`Could not save the cluster's state: ${error.message}`);
      this.failure = error.message;
      this.unsaved ??= "detail";
      this.alarm.soon();
    }
    return this.failure === undefined;
  }

  close(): void {
    if (this.unsaved !== undefined) this.save();
    this.alarm.stop();
    this.unlock?.();
  }

  private read(): Topology | undefined {
    const { path, engine } = this;
    const { files } = engine.platform;
    try {
      if (path === undefined || !files.exists(path)) return undefined;
      const text = accessing(() => files.read(path)).toString("latin1");
      return parseNodeLines(text.replace(BYTE_ORDER_MARK, ""), engine.config.values["tls-cluster"]);
    } catch (error) {
      this.unlock?.();
      throw error instanceof NodeLinesError ? new ConfigError(`${path} is damaged: ${error.message}`) : error;
    }
  }

  private review(): void {
    this.secure();
    const usualMs = Math.max(GAP_MS.least, this.topology.nodes.size * GAP_MS.perNode);
    const gapMs = this.failure === undefined ? usualMs : RETRY_MS;
    if (this.unsaved !== undefined && this.alarm.hasPassed(this.triedMs + gapMs)) this.save();
  }
}
