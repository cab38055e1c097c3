/** Sends every command, with every kind of argument, from several clients that come and go. */
import assert from "node:assert";
import type { Command } from "../../src/engine/command.ts";
import type { Engine } from "../../src/engine/engine.ts";
import { EVICTION_POLICIES } from "../../src/keyspace/evictor.ts";
import { FAMILIES } from "../../src/server/families.ts";
import { Draw, type Generator, type Rule } from "../differential/rule.ts";
import { loadGenerators } from "../differential/tester.ts";
import { DIR, Machine } from "../simulation/machine.ts";
import { encodeCommand, type Word } from "../support/raw-client.ts";
import { CommandMaker } from "./command-maker.ts";
import { pieces, startOn, stopAndAudit, withoutHanging } from "./harness.ts";
import { GUEST_RIGHTS, KeyWatch } from "./key-watch.ts";
import { MockClient } from "./mock-client.ts";
import { LIBRARY } from "./words.ts";

export const EPISODE_COMMANDS = 2000;
const ROUND_COMMANDS = 100;
/** By the seed, since some commands exist or work only in a role. */
const ROLES = ["standalone", "standalone", "standalone", "standalone", "standalone", "cluster", "sentinel"];
const ALL_RIGHTS = ["reset", "on", "nopass", "~*", "&*", "+@all"];
/** States that chance alone would seldom bring a client into. */
const OPENINGS: Word[][] = [
  ...[[], ["OPTIN"], ["OPTOUT"], ["BCAST"]].map((mode) => ["CLIENT", "TRACKING", "ON", ...mode]),
  ["PSUBSCRIBE", "*"],
  ["FUNCTION", "LOAD", LIBRARY],
  ["CLUSTER", "ADDSLOTSRANGE", 0, 16383],
];
/** By group: values that most of its commands need before they do more than refuse. */
const FIXTURES: Record<string, (key: string) => Word[][]> = {
  stream: (key) => [
    ...[1, 2, 3, 4, 5].map((id) => ["XADD", key, `${id}-${id}`, "e1", id]),
    ["XGROUP", "CREATE", key, "g1", 0],
    ["XREADGROUP", "GROUP", "g1", "g1", "COUNT", 3, "STREAMS", key, ">"],
  ],
  hash: (key) => [
    ["HSET", key, "e1", 1, "e2", 2, "e3", "x"],
    ["HPEXPIRE", key, 500, "FIELDS", 1, "e1"],
  ],
  list: (key) => [["RPUSH", key, ...Array.from({ length: 200 }, (_, i) => `e${i % 30}`)]],
};
/** These empty the data, hold up the others or are slow, so most draws of them are dropped. */
const RARE = /^(flush|replicaof|slaveof|client\|(pause|kill)|acl\|load|command($|\|docs|\|info))/;
/** After one of these, replies no longer pair with requests. */
const UNPAIRED = /subscribe$|^(monitor|client\|reply|p?sync|replconf)$/;

/** A connection, and how many replies it is owed, if that can be known. */
type Peer = { mock: MockClient; user: string; names: string[]; isPaired: boolean; learned: number };

/** Runs one episode. Adds to `succeeded` the names of the commands that ran without an error. */
export async function fuzzCommands(seed: number, succeeded = new Set<string>()): Promise<void> {
  const draw = new Draw(seed);
  const generators = [...(await loadGenerators()).values()];
  const machine = new Machine(seed);
  const role = ROLES[seed % ROLES.length];
  const settings = {
    ...Object.fromEntries(
      generators.flatMap(({ settings = {} }) =>
        Object.entries(settings).map(([name, values]) => [name, `${draw.pick(...values)}`]),
      ),
    ),
    maxmemory: draw.pick("100kb", "1mb", "4mb", "4mb"),
    "maxmemory-policy": draw.pick(...EVICTION_POLICIES),
    "notify-keyspace-events": draw.pick("", "KEA"),
    "slowlog-log-slower-than": draw.pick(0, 10_000),
    "busy-reply-threshold": 1,
    appendonly: draw.chance(0.3),
    "cluster-enabled": role === "cluster",
    aclfile: draw.pick("", "users.acl"),
  };
  machine.disk.makeFolder(DIR);
  machine.disk.replace(`${DIR}/users.acl`, Buffer.from("user ann on >sesame +@read\n"));
  const engine = await startOn(machine, settings, role === "sentinel");
  engine.config.file ??= `${DIR}/redis.conf`;
  const episode = new Episode(draw, machine, engine, generators, succeeded);
  try {
    for (let sent = 0; sent < EPISODE_COMMANDS && !engine.isStopped; sent += ROUND_COMMANDS) {
      withoutHanging(() => episode.runRound(sent + ROUND_COMMANDS >= EPISODE_COMMANDS));
      await machine.run(machine.sleep(draw.pick(1, 1, 150, 1200)));
    }
    await episode.checkReplyCounts();
    await stopAndAudit(machine);
    // Whatever was logged or saved must load.
    await startOn(
      machine,
      { appendonly: settings.appendonly, "cluster-enabled": role === "cluster" },
      role === "sentinel",
    );
    await stopAndAudit(machine);
  } catch (error) {
    const latest = episode.history.slice(-12).map((line) => JSON.stringify(line).slice(0, 300));
    throw new Error(`${(error as Error).stack}\nThe latest commands:\n${latest.join("\n")}`);
  }
}

class Episode {
  readonly history: string[] = [];
  private readonly maker: CommandMaker;
  private readonly commands: Command[];
  private readonly group: string;
  private readonly focus: Command[];
  private readonly rules: Rule[];
  private readonly settings: Engine["config"]["values"];
  private readonly peers: Peer[] = [];
  private readonly keyWatch: KeyWatch;

  constructor(
    private readonly draw: Draw,
    private readonly machine: Machine,
    private readonly engine: Engine,
    generators: Generator[],
    private readonly succeeded: Set<string>,
  ) {
    const role = engine.config.values["cluster-enabled"] ? "cluster" : engine.config.mode;
    this.group = role === "standalone" ? draw.pick(...FAMILIES).group : role;
    this.maker = new CommandMaker(draw, () => engine.keyspace.nowMs);
    // PFSELFTEST has no arguments, and takes as long as a whole episode. SIMULATE-FAILURE asks for a crash.
    this.commands = engine.commands.all().filter(({ name }) => !/^pfselftest|simulate-failure$/.test(name));
    this.focus = this.commands.filter((command) => command.group === this.group);
    // These make the large and well-formed values that no syntax describes.
    this.rules = generators.flatMap((generator) => generator.rules);
    this.settings = { ...engine.config.values };
    this.keyWatch = new KeyWatch(engine);
  }

  runRound(mayShutDown: boolean): void {
    const { draw, engine, machine } = this;
    this.undoLockouts();
    const fixture = FIXTURES[this.group]?.(draw.key(this.group));
    if (fixture !== undefined) this.send(this.peerAt(1), fixture);
    for (let sent = 0; sent < ROUND_COMMANDS && !engine.isStopped; ) {
      const peer = this.peerAt(draw.int(0, 4));
      const batch = this.drawBatch(peer, mayShutDown);
      this.send(peer, batch);
      sent += batch.length;
      if (draw.chance(0.02)) peer.mock.isReading = false;
      else if (draw.chance(0.3)) peer.mock.drain();
      if (draw.chance(0.7)) machine.clock.advance(draw.pick(0.05, 0.2, 3));
      const isStuck =
        peer.mock.client.waiter ||
        peer.mock.client.subscriptions ||
        peer.mock.client.transaction ||
        peer.mock.client.isMonitor;
      if (draw.chance(isStuck ? 0.25 : 0.01)) draw.chance(0.5) ? peer.mock.end() : peer.mock.close();
      assert(engine.stats.internalErrors === 0, machine.log.slice(machine.log.indexOf("Internal error")));
      assert(this.keyWatch.trespass === undefined, this.keyWatch.trespass);
    }
    for (const { name, stats } of this.commands) if (stats.calls > stats.failed) this.succeeded.add(name);
  }

  /** Every client that is not waiting must have had one reply to each request. */
  async checkReplyCounts(): Promise<void> {
    const { engine, machine } = this;
    const isBehind = ({ mock, names, isPaired }: Peer) => {
      const count = mock.replies.filter(({ type }) => type !== ">").length;
      assert(!isPaired || mock.isClosed || count <= names.length, "more replies than requests");
      return isPaired && !mock.isClosed && !mock.client.io.isHeld() && (count < names.length || !mock.isBetweenReplies);
    };
    for (let waits = 0; !engine.isStopped && this.peers.some(isBehind); waits++) {
      assert(waits < 50, `no reply to ${this.peers.filter(isBehind).map(({ names }) => names.slice(-20))}`);
      for (const { mock } of this.peers) mock.drain();
      await machine.run(machine.sleep(20));
    }
  }

  /** Otherwise one lucky command could have all the rest of the episode refused. */
  private undoLockouts(): void {
    const { access, config, pause } = this.engine;
    const {
      maxmemory,
      maxclients,
      "maxmemory-clients": clientMemory,
      "client-output-buffer-limit": output,
    } = this.settings;
    config.update({ maxmemory, maxclients, "maxmemory-clients": clientMemory, "client-output-buffer-limit": output });
    pause.end();
    access.users.set("admin", ALL_RIGHTS);
    access.users.set("guest", GUEST_RIGHTS);
    this.keyWatch.guest = access.users.get("guest");
  }

  private peerAt(index: number): Peer {
    const old = this.peers[index];
    if (old?.mock.client.io.state === "open" && !old.mock.isClosed && old.mock.client.identity.userName === old.user)
      return old;
    old?.mock.close();
    const user = index === 0 ? "guest" : "admin";
    const peer = { mock: new MockClient(this.engine), user, names: [], isPaired: true, learned: 0 };
    this.send(peer, [this.draw.chance(0.5) ? ["AUTH", user, ""] : ["HELLO", 3, "AUTH", user, ""]]);
    // A replica would refuse every write for the rest of the episode.
    if (this.engine.config.values.replicaof) this.send(peer, [["REPLICAOF", "NO", "ONE"]]);
    if (this.draw.chance(0.3)) this.send(peer, [this.draw.pick(...OPENINGS)]);
    this.peers[index] = peer;
    return peer;
  }

  private drawBatch(peer: Peer, mayShutDown: boolean): Word[][] {
    const { draw, maker } = this;
    const batch = Array.from({ length: draw.pick(1, 1, 2, 4, 8) }, () => {
      const command = draw.pick(...(draw.chance(0.4) && this.focus.length > 0 ? this.focus : this.commands));
      const isRare = RARE.test(command.name) ? draw.chance(0.8) : command.name === "shutdown" && !mayShutDown;
      let words = isRare || draw.chance(0.25) ? draw.pick(...this.rules).make(draw) : maker.make(command);
      if (draw.chance(0.15)) words = maker.mutate(words);
      if (draw.chance(0.04)) words = ["EVAL", "return redis.pcall(unpack(ARGV))", 0, ...words];
      return words;
    });
    return draw.chance(0.06) && !peer.mock.client.transaction ? [["MULTI"], ...batch, ["EXEC"]] : batch;
  }

  private send(peer: Peer, batch: Word[][]): void {
    const { commands } = this.engine;
    const { mock, names } = peer;
    for (const words of batch) {
      const { name = "" } = commands.find(`${words[0]}|${words[1]}`) ?? commands.find(`${words[0]}`) ?? {};
      names.push(name);
      if (UNPAIRED.test(name)) peer.isPaired = false;
      if (/^p?sync$/.test(name)) mock.expectsResp = false;
      this.history.push(`${mock.client.id}: ${words.join(" ")}`);
    }
    for (const piece of pieces(this.draw, batch.map(encodeCommand).join(""), this.draw.pick(1, 1, 1, 3)))
      mock.write(piece);
    for (; peer.learned < mock.replies.length; peer.learned++)
      this.maker.learn(names[peer.learned] ?? "", mock.replies[peer.learned]);
  }
}
