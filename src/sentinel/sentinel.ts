import { ConfigError } from "../engine/config/option.ts";
import type { Engine } from "../engine/engine.ts";
import { OutgoingTls } from "../engine/tls.ts";
import { decodeUtf8 } from "../memory/bytes.ts";
import { Slice } from "../memory/slice.ts";
import { randomId } from "../platform/platform.ts";
import { absorb } from "./gossip.ts";
import { Group } from "./group.ts";
import { parseHello } from "./hello.ts";
import { Names } from "./names.ts";
import { type GlobalSettings, TIMINGS, type Timings } from "./options.ts";
import type { Peer } from "./peer.ts";
import { isRunnable, Scripts } from "./scripts.ts";
import { readState } from "./state/reading.ts";
import { StateFile } from "./state/state-file.ts";
import type { StoredGroup } from "./state/stored.ts";
import { VoterFile } from "./state/voter-file.ts";
import { Tilt } from "./tilt.ts";

export const CRASH_POINTS = ["crash-after-election", "crash-after-promotion"] as const;
const CRASH_STATUS = 99;

/** Any other event is a warning, and goes to the notification script too. */
const NOTICE =
  /^.(slave|sentinel|reboot|convert-to-slave|fix-slave-config|failover-state-(send-slaveof-noone|wait-promotion))/;

/** What an instance in Sentinel mode knows and does. It is the engine's feature of this class. */
export class Sentinel {
  readonly engine: Engine;
  readonly id: string;
  /** The highest that it has heard of, in any group. */
  epoch: number;
  readonly settings: GlobalSettings;
  readonly timings: Timings = { ...TIMINGS };
  readonly groups = new Map<string, Group>();
  readonly names: Names;
  readonly stateFile: StateFile;
  readonly voterFile: VoterFile;
  readonly scripts: Scripts;
  readonly tilt: Tilt;
  readonly crashPoints = new Set<(typeof CRASH_POINTS)[number]>();

  /** Begins to monitor. Throws a `ConfigError`. */
  constructor(engine: Engine) {
    const { config, log, platform } = engine;
    const { file } = config;
    if (file === undefined) throw new ConfigError("a Sentinel needs a config file, in which it keeps its state");
    const stored = readState(config.sentinelLines, file, (path) => isRunnable(engine, path));
    // Keys that cannot be loaded are to stop the start, not each connection.
    if (config.values["tls-replication"]) engine.feature(OutgoingTls).context;
    this.engine = engine;
    this.id = stored.id ?? randomId(platform);
    this.epoch = stored.epoch;
    this.settings = stored.settings;
    this.names = new Names(engine, this.settings);
    this.scripts = new Scripts(this);
    this.tilt = new Tilt(this);
    this.voterFile = new VoterFile(
      this,
      file,
      stored.groups.map(({ name }) => name),
    );
    this.stateFile = new StateFile(this, file);
    engine.onStop(() => this.stop());
    engine.scheduler.onTick(() => this.tilt.check());
    log.notice(`Sentinel ID is ${this.id}`);
    for (const group of stored.groups) this.monitor(group);
    if (!this.stateFile.save()) throw new ConfigError(`a Sentinel must be able to replace ${file}, and cannot`);
    if (!config.values["protected-mode"] && engine.access.users.default.takesAnyPassword)
      log.warning("This Sentinel has no password: whoever can reach its port can redirect it, with its auth-pass");
  }

  get nowMs(): number {
    return this.engine.platform.clock.nowMs();
  }

  get announcedPort(): number {
    const { port, "tls-port": tlsPort, "tls-replication": usesTls } = this.engine.config.values;
    return this.settings["announce-port"] || (usesTls && tlsPort) || port;
  }

  /** A random fraction. */
  chance(): number {
    return this.engine.keyspace.storage.random.fraction();
  }

  peersOfAllGroups(): Peer[] {
    return [...this.groups.values()].flatMap(({ peers }) => peers);
  }

  monitor(stored: StoredGroup): void {
    const group = new Group(this, stored);
    this.groups.set(group.name, group);
    group.primary.announce("+monitor", `quorum ${group.settings.quorum}`);
  }

  /** To subscribers of the channel of that name, to the log, and to the group's notification script. */
  announce(event: string, message: string, group?: Group): void {
    const { log, pubsub } = this.engine;
    const level = event.endsWith("role-change") ? "verbose" : NOTICE.test(event) ? "notice" : "warning";
    log[level](`${event} ${decodeUtf8(message)}`);
    if (pubsub.hasListeners) pubsub.publish(Slice.from(event), Slice.from(message));
    if (level === "warning" && group) this.scripts.add(group.settings["notification-script"], [event, message]);
  }

  /** No hello leaves until the new epoch is on disk. */
  raiseEpoch(epoch: number, group: Group): void {
    if (epoch <= this.epoch) return;
    this.epoch = epoch;
    this.stateFile.saveSoon();
    group.announce("+new-epoch", `${epoch}`);
  }

  /** Takes in a hello. A malformed one is dropped. */
  hear(text: string): void {
    const { names, groups } = this;
    const hello = parseHello(text);
    if (hello === undefined || hello.id === this.id || !groups.has(hello.groupName)) return;
    names.learn(hello.sender, () =>
      names.learn(hello.primary, () => {
        const group = groups.get(hello.groupName);
        if (group !== undefined && names.allows(hello.sender) && names.allows(hello.primary)) absorb(group, hello);
      }),
    );
  }

  crashIfAsked(point: (typeof CRASH_POINTS)[number]): void {
    if (!this.crashPoints.has(point)) return;
    this.engine.log.warning(`Crashing, as SENTINEL SIMULATE-FAILURE ${point} has asked`);
    this.engine.platform.processes.exit(CRASH_STATUS);
  }

  private stop(): void {
    this.stateFile.close();
    this.scripts.alarm.stop();
    for (const group of this.groups.values()) group.stop();
  }
}
