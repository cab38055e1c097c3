/** What connections do to one another: messages, invalidations, watches, waits and rights. */
import assert from "node:assert";
import type { Client } from "../../src/engine/client.ts";
import { nodePlatform } from "../../src/platform/platform.ts";
import { startEmbedded } from "../../src/server/create-server.ts";
import { auditAndEmpty } from "../support/audit.ts";
import { RawClient, type Resp, type Word } from "../support/raw-client.ts";
import { redisIsAtLeast, startRedis } from "../support/server-process.ts";
import { Draw } from "./rule.ts";

const CONNECTIONS = 3;
const EPISODE_COMMANDS = 60;

/** Only one pattern matches any channel, and subscriptions end by name, since Redis's order is that of a hash table. */
function drawCommand(draw: Draw, ids: number[]): Word[] {
  const key = () => draw.pick("a", "b");
  const channel = () => draw.pick("news", "other", "__redis__:invalidate");
  const data: Word[][] = [
    [draw.pick("GET", "GET", "INCR", "DEL", "LLEN", "LPOP"), key()],
    ["SET", key(), 1, ...draw.maybe(["EX", 1000])],
    ["RPUSH", key(), 1],
    ["BLPOP", key(), 0],
    draw.pick<Word[]>(["RENAME", key(), key()], ["SELECT", draw.int(0, 1)], ["MOVE", key(), 1]),
  ];
  const transactions: Word[][] = [["MULTI"], ["EXEC"], ["EXEC"], ["WATCH", key()], [draw.pick("DISCARD", "UNWATCH")]];
  const messages: Word[][] = [
    [draw.pick("SUBSCRIBE", "UNSUBSCRIBE", "SSUBSCRIBE", "SUNSUBSCRIBE"), channel()],
    [draw.pick("PSUBSCRIBE", "PUNSUBSCRIBE"), draw.pick("n*", "__key*")],
    [draw.pick("PUBLISH", "SPUBLISH"), draw.pick("news", "other"), "text"],
    ["PING"],
  ];
  const modes = draw.options(0.2, "BCAST", "OPTIN", "OPTOUT", "NOLOOP", ["REDIRECT", draw.pick(...ids)]);
  const connection: Word[][] = [
    ["CLIENT", "TRACKING", draw.pick("ON", "ON", "ON", "OFF"), ...modes],
    ["CLIENT", ...draw.pick(["CACHING", "YES"], ["CACHING", "NO"], ["TRACKINGINFO"])],
    ["CLIENT", "UNBLOCK", draw.pick(...ids), ...draw.maybe("ERROR")],
    draw.pick<Word[]>(
      ["RESET"],
      ["HELLO", 3],
      ["AUTH", "ann", "sesame"],
      ["CLIENT", "REPLY", draw.pick("ON", "OFF", "SKIP")],
    ),
  ];
  return draw.pick(...draw.pick(data, data, transactions, messages, connection));
}

/** One server's side of an episode. */
class Side {
  clients: RawClient[] = [];
  ids: number[] = [];

  constructor(
    private readonly port: number,
    readonly control: RawClient,
  ) {}

  /** Connects until the clients' ids are at least `firstId`, so that both servers give the same ones. */
  async connect(firstId: number): Promise<void> {
    this.clients = [];
    this.ids = [];
    while (this.clients.length < CONNECTIONS) {
      const client = await RawClient.connect(this.port);
      const id = await client.call("CLIENT", "ID");
      if (id < firstId) {
        await client.close();
      } else {
        this.clients.push(client);
        this.ids.push(id);
      }
    }
  }

  /** Loopback delivers at once, so a later PING is answered only after the command has been handled. */
  async send(index: number, words: Word[]): Promise<void> {
    this.clients[index].send(...words);
    await this.control.call("PING");
  }

  /** All that each client has been sent. */
  async finish(): Promise<string[][]> {
    for (const [index, id] of this.ids.entries()) {
      await this.control.call("CLIENT", "UNBLOCK", id);
      await this.send(index, ["RESET"]);
    }
    return Promise.all(
      this.clients.map(async (client) => {
        client.send("QUIT");
        const replies: string[] = [];
        await assert.rejects(async () => {
          for (;;) replies.push(show(await client.read()));
        }, /connection closed/);
        return comparable(replies);
      }),
    );
  }
}

function show({ type, value }: Resp): string {
  return Array.isArray(value) ? `${type}[${value.map(show).join(" ")}]` : `${type}${value}`;
}

/** Without what may differ: the version, the modules, the order of one invalidation's keys, and which null stands for all keys. */
function comparable(replies: string[]): string[] {
  const texts = replies.map((text) =>
    text
      .replace(/\$version \S+/, "")
      .replace(/\$modules \*\[(?:[%*]\[\$name [^[]*\[\]\] ?)*\]/g, "")
      .replace("*[$b $a]", "*[$a $b]")
      .replace(/invalidate .null/, "invalidate all"),
  );
  if (redisIsAtLeast("7.2")) return texts;
  // An older Redis words its refusals otherwise, and sends a client's own messages before its reply.
  const codes = texts.map((text) => text.replace(/-NOPERM [\w '|]+/g, "-NOPERM"));
  return [...codes.filter((text) => text[0] !== ">"), ...codes.filter((text) => text[0] === ">").sort()];
}

/** Throws at the first episode in which a client is sent anything that Redis does not send it. */
export async function compareSessions(seed: number, commands: number): Promise<void> {
  const draw = new Draw(seed);
  const [subject, redis] = await Promise.all([startEmbedded({}, nodePlatform()), startRedis()]);
  const { engine } = subject;
  try {
    const ports = [engine.config.values.port, redis.port];
    const sides = await Promise.all(ports.map(async (port) => new Side(port, await RawClient.connect(port))));
    const [ours, theirs] = sides;
    for (let sent = 0; sent < commands; sent += EPISODE_COMMANDS) {
      // Whether a key's invalidation or its event comes first is not defined, so an episode has one or the other.
      const events = redisIsAtLeast("7.2") ? draw.pick("", "", "KEA", "Eg$n") : "";
      const setup = [
        ["FLUSHALL"],
        ["CONFIG", "SET", "notify-keyspace-events", events],
        ["ACL", "SETUSER", "ann", "reset", "on", ">sesame", "+@all", "-incr", "~a", "%R~b", "&news", "&n*"],
      ];
      await Promise.all(sides.map((side) => side.control.pipeline(setup)));
      await theirs.connect(0);
      await ours.connect(theirs.ids[0]);
      const history: string[] = [];
      for (let step = 0; step < EPISODE_COMMANDS; step++) {
        const index = step < CONNECTIONS ? step : draw.int(0, CONNECTIONS - 1);
        const words = step < CONNECTIONS ? ["HELLO", draw.pick(2, 3, 3)] : drawCommand(draw, ours.ids);
        if (draw.chance(0.02)) {
          history.push("FLUSHDB");
          await Promise.all(sides.map((side) => side.control.call("FLUSHDB")));
        }
        const client = engine.clients.byId.get(ours.ids[index]);
        if (
          client?.waiter ||
          (events !== "" && words[1] === "TRACKING") ||
          (client?.transaction && changesFraming(client, words))
        )
          continue;
        history.push(`${ours.ids[index]}: ${words.join(" ")}`);
        await Promise.all(sides.map((side) => side.send(index, words)));
      }
      const [received, expected] = await Promise.all(sides.map((side) => side.finish()));
      for (const [index, replies] of received.entries()) {
        const at = [...replies, ""].findIndex((reply, i) => reply !== (expected[index][i] ?? ""));
        const around = (all: string[]) => all.slice(Math.max(0, at - 2), at + 3).join("\n          ");
        assert(
          at < 0,
          `Seed ${seed}: client ${ours.ids[index]} differs\n  ours:   ${around(replies)}\n  theirs: ${around(expected[index])}\nafter\n  ${history.join("\n  ")}`,
        );
      }
    }
    auditAndEmpty(engine);
  } finally {
    await Promise.all([subject.stop(), redis.stop()]);
  }
}

/** Inside a transaction, these make Redis send an array that has not the length it declares. */
function changesFraming({ replyMode }: Client, [name, option]: Word[]): boolean {
  const isMutedSubscription = replyMode !== "on" && String(name).endsWith("SUBSCRIBE");
  const mayReachItself = String(name).endsWith("PUBLISH") && !redisIsAtLeast("7.2");
  return option === "REPLY" || name === "HELLO" || isMutedSubscription || mayReachItself;
}
