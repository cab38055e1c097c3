import { once } from "node:events";
import { createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import type { Cluster } from "../src/cluster/cluster.ts";
import { ClusterNode } from "../src/cluster/node.ts";
import { slotsBetween } from "../src/cluster/slot-bitmap.ts";
import { slotOf } from "../src/keyspace/slots.ts";
import { Slice } from "../src/memory/slice.ts";
import { Random } from "../src/platform/random.ts";
import { RawClient } from "./support/raw-client.ts";
import { scratchFolder } from "./support/scratch.ts";
import { freePort, REDIS_VERSION, redisIsAtLeast, startRedis } from "./support/server-process.ts";
import { error, startSession, words } from "./support/session.ts";

const MY_ID = "a".repeat(40);
const PEER_ID = "b".repeat(40);
const SETTINGS = { "cluster-node-timeout": 600_000, "cluster-require-full-coverage": "no" };
const slot = (key: string) => slotOf(Slice.from(key));
// The slots of {b} and {c} are in the lower half, {a} and {d} in the next 7808, and nobody has that of {x}.
const [LOW, HIGH] = [slotsBetween(0, 8191), slotsBetween(8192, 15999)];

/** Stands for the other node: it takes connections and never answers. */
async function silentPort(): Promise<number> {
  const listener = createServer((socket) => socket.resume().on("error", () => {})).listen(0, "127.0.0.1");
  await once(listener, "listening");
  onTestFinished(() => void listener.close());
  return (listener.address() as { port: number }).port;
}

/** A primary that has LOW while its peer has HIGH, or a replica of a peer that has both. */
async function startNode(role = "primary") {
  const port = await silentPort();
  const session = await startSession({ "cluster-enabled": "yes", "cluster-port": await freePort(), ...SETTINGS });
  const cluster = session.server.engine.cluster as Cluster;
  const { topology } = cluster;
  const peer = new ClusterNode(PEER_ID);
  peer.address = { ip: "127.0.0.1", tcpPort: port, tlsPort: 0, busPort: port };
  peer.heardMs = session.server.engine.platform.clock.nowMs();
  topology.add(peer);
  topology.assign(HIGH, peer);
  topology.assign(LOW, role === "primary" ? topology.myself : peer);
  if (role !== "primary") cluster.role.follow(peer);
  await expect.poll(() => topology.isUp).toBe(true);
  const lose = (key: string) => {
    topology.assign([slot(key)], peer);
    topology.reportLoss([slot(key)]);
  };
  return { ...session, topology, port, lose };
}

async function startRedisNode(role: string, port: number): Promise<RawClient> {
  const [mine, theirs] =
    role === "primary"
      ? ["master - 0 0 1 connected 0-8191", "8192-15999"]
      : [`slave ${PEER_ID} 0 0 2 connected`, "0-15999"];
  // Redis 7.4 fails an assertion in SPUBLISH if the file gives its node no shard.
  const shard = redisIsAtLeast("7.2") ? `,,shard-id=${PEER_ID}` : "";
  const folder = scratchFolder({
    "nodes.conf": `${MY_ID} :0@0${shard} myself,${mine}\n${PEER_ID} 127.0.0.1:${port}@${port} master - 0 0 2 connected ${theirs}\n`,
  });
  const settings = {
    ...SETTINGS,
    "cluster-enabled": "yes",
    "cluster-port": await freePort(),
    "cluster-config-file": folder.path("nodes.conf"),
  };
  const redis = await startRedis(Object.entries(settings).flatMap(([name, value]) => [`--${name}`, `${value}`]));
  onTestFinished(() => redis.stop());
  const client = await RawClient.connect(redis.port);
  await expect.poll(() => client.call("CLUSTER", "INFO")).toContain("cluster_state:ok");
  return client;
}

/** K is a random key, T another with the same tag, and S their slot. In a script, _ is a space and ~ a line break. */
const REQUESTS = [
  ...[
    "GET K",
    "SET K 1",
    "SET K 2",
    "DEL K",
    "DEL K T",
    "MGET K T",
    "MGET K K",
    "MSET K 1 T 2",
    "EXISTS K T K",
    "RENAME K T",
  ],
  ...["COPY K T", "COPY K T DB 0", "MOVE K 0", "SELECT 0", "SELECT 1", "SWAPDB 0 0", "PING", "DBSIZE"],
  ...["ASKING", "ASKING", "ASKING", "READONLY", "READONLY", "READWRITE", "MULTI", "EXEC", "EXEC", "RESET", "TYPE K"],
  ...["SINTERCARD 2 K T", "XREAD STREAMS K T 0 0", "RESTORE-ASKING K 0 junk", "SORT K STORE T"],
  ...["CLUSTER KEYSLOT K", "CLUSTER COUNTKEYSINSLOT S", "CLUSTER GETKEYSINSLOT S 0", "CLUSTER COUNTKEYSINSLOT 16384"],
  ...[
    "CLUSTER GETKEYSINSLOT S -1",
    "EVAL return_redis.call('GET',KEYS[1]) 1 K",
    "EVAL #!lua_flags=no-cluster,no-writes~return_1 0",
  ],
  ...["EVAL #!lua_flags=no-writes~return_1 1 K", "EVAL return_1 2 K K", "FCALL missing 1 K"],
];
const SINCE_7_4 = [
  "SPUBLISH K m",
  "COPY K T DB 1",
  ...["", "#!lua~", "#!lua_flags=allow-cross-slot-keys~", "#!lua_flags=no-writes~"].flatMap((header) => [
    `EVAL ${header}return_{redis.pcall('GET',ARGV[1]),redis.pcall('GET',ARGV[2])} 0 K K`,
    `EVAL ${header}return_redis.pcall('MGET',KEYS[1],ARGV[1]) 1 K T`,
    `EVAL ${header}return_redis.pcall('MGET',ARGV[1],ARGV[2]) 0 K K`,
    `EVAL ${header}return_redis.pcall('GET',ARGV[1]) 1 K K`,
  ]),
  ...["SORT_RO K BY {b}*", "SORT_RO K BY *{b}", "SORT_RO K BY nosort", "SORT_RO K GET {c}*->f", "SORT_RO K GET T"],
];
const MOVES = ["MIGRATING", "IMPORTING", "STABLE"].map((state) =>
  `CLUSTER SETSLOT S ${state} ${state === "STABLE" ? "" : PEER_ID}`.trim(),
);
const WHILE_DOWN = ["reads", "pubsubshard"].flatMap((what) =>
  ["yes", "no"].map((value) => `CONFIG SET cluster-allow-${what}-when-down ${value}`),
);

test.skipIf(REDIS_VERSION === undefined).each(["primary", "replica"])("a %s routes as Redis does", async (role) => {
  const { client, port } = await startNode(role);
  const redis = await startRedisNode(role, port);
  const random = new Random(1);
  const pick = <T>(list: T[]) => list[random.below(list.length)];
  const steady = [...REQUESTS, ...(redisIsAtLeast("7.4") ? SINCE_7_4 : []), ...WHILE_DOWN].filter(
    // A replica refuses a script that declares writes when it is run, and Redis already when it is queued.
    (line) => role === "primary" || !/^EVAL #!lua(~|_flags=allow).* 0 K K$/.test(line),
  );
  // Redis 7.4 looks for a script's key in the wrong slot if it is in another than the last, and that one is moving.
  const moving = [...steady.filter((line) => !/ARGV.* K K$/.test(line)), ...MOVES, ...MOVES];
  const seen = new Set<string>();
  const compare = async (lines: string[], count: number) => {
    const requests = Array.from({ length: count }, () => {
      let tag = pick([..."abbccdx"]);
      let keys = 0;
      return words(pick(lines)).map((word) => {
        if (word === "K" && keys++ > 0) tag = pick([..."abbccdx"]);
        if (word === "K" || word === "T") return `{${tag}}${random.below(3)}`;
        return word === "S"
          ? `${slot(tag)}`
          : /return|#!/.test(word)
            ? word.replaceAll("_", " ").replace("~", "\n")
            : word;
      });
    });
    const [ours, theirs] = await Promise.all([client, redis].map((each) => each.pipeline(requests)));
    for (const [i, reply] of theirs.entries()) {
      const context = requests.slice(Math.max(i - 5, 0), i + 1).join(" | ");
      if (JSON.stringify(ours[i]) !== JSON.stringify(reply)) expect(ours[i], context).toEqual(reply);
      if (reply.type === "-") seen.add(`${reply.value}`.split(" ")[0]);
    }
  };
  await compare(steady, 4000);
  await compare(moving, 8000);
  for (const each of [client, redis]) {
    await each.pipeline([
      ["RESET"],
      words("CONFIG SET cluster-require-full-coverage yes"),
      words("CLUSTER DELSLOTS 15999"),
    ]);
    await expect.poll(() => each.call("CLUSTER", "INFO")).toContain("cluster_state:fail");
  }
  await compare(moving, 4000);
  const expected = ["MOVED", "CROSSSLOT", "CLUSTERDOWN", ...(role === "primary" ? ["ASK", "TRYAGAIN"] : [])];
  expect([...seen]).toEqual(expect.arrayContaining(expected));
});

test("a script's flags decide whether it runs in a cluster, and whether it may cross slots", async () => {
  const { client } = await startNode();
  const touching = (flags: string, key: string) =>
    client.call("EVAL", `#!lua${flags}\nredis.call('INCR', KEYS[1]) return redis.call('INCR', '${key}')`, 1, "{b}1");
  expect(await touching(" flags=no-cluster", "{b}2")).toEqual(error("no-cluster"));
  expect(await touching("", "{b}2")).toBe(1);
  expect(await touching("", "{c}2")).toEqual(error("do not hash to the same slot"));
  expect(await touching(" flags=allow-cross-slot-keys", "{c}2")).toBe(1);
  expect(await touching(" flags=allow-cross-slot-keys", "{a}2")).toEqual(error("non local key"));
});

test("blocked clients and shard listeners are sent away when their slot leaves, and others stay", async () => {
  const { server, block, run, lose, port } = await startNode();
  const [leaving, staying] = [await block("BLPOP {b}1 {b}2 0"), await block("BLPOP {c}1 0")];
  const listener = await server.connect();
  await listener.pipeline([words("SSUBSCRIBE {b}news"), words("SSUBSCRIBE {c}news")]);
  lose("b");
  expect(await leaving.next()).toEqual({ error: `MOVED ${slot("b")} 127.0.0.1:${port}` });
  expect(await listener.next()).toEqual(["sunsubscribe", "{b}news", 1]);
  await run("RPUSH {c}1 x");
  expect(await staying.next()).toEqual(["{c}1", "x"]);
  const stranded = await block("XREAD BLOCK 0 STREAMS {c}s $");
  await run("CONFIG SET cluster-require-full-coverage yes");
  expect(await stranded.next()).toEqual({ error: "CLUSTERDOWN The cluster is down" });
});

test("a lost slot's keys go in slices and are logged, and none shows if the slot comes back meanwhile", async () => {
  const { server, client, run, lose, topology } = await startNode();
  const count = 5000;
  for (const tag of "bc") await client.pipeline(Array.from({ length: count }, (_, i) => ["SET", `{${tag}}${i}`, i]));
  const effects = server.recordEffects();
  const sizes = new Set<number>();
  server.engine.scheduler.afterEffects(() => sizes.add(server.engine.keyspace.keyCount));
  lose("b");
  await expect.poll(() => server.engine.keyspace.keyCount).toBe(count);
  expect(sizes.size).toBeGreaterThan(3);
  expect(new Set(effects().map(String))).toEqual(new Set(Array.from({ length: count }, (_, i) => `DEL,{b}${i}`)));

  server.engine.keyspace.expiryPauses++;
  lose("c");
  expect(await run(`CLUSTER COUNTKEYSINSLOT ${slot("c")}`)).toBe(0);
  topology.assign([slot("c")], topology.myself);
  expect(await run("SET {c}1 new GET")).toBe(null);
  server.engine.keyspace.expiryPauses--;
  expect([await run("DBSIZE"), await run("GET {c}1")]).toEqual([1, "new"]);
});

test("a key that expires while MIGRATE sends it is not yet the target's to serve", async () => {
  const { server, run, port } = await startNode();
  await run("SET {b}1 old PX 50");
  await run(`CLUSTER SETSLOT ${slot("b")} MIGRATING ${PEER_ID}`);
  (await server.connect()).send("MIGRATE", "127.0.0.1", port, "{b}1", 0, 600_000);
  await expect.poll(() => server.engine.keyspace.loans.size).toBe(1);
  server.clock.advance(100);
  expect([await run("GET {b}1"), await run("GET {b}2")]).toEqual([null, error("ASK")]);
});

test("a large RESTORE lets other clients run, and is routed again when its value is ready", async () => {
  const { server, client, run, lose } = await startNode();
  await client.pipeline([["SADD", "{b}big", ...Array.from({ length: 60_000 }, (_, i) => `member-${i * 7919}`)]]);
  const payload = await run("DUMP {b}big");
  let turnsWaited = 0;
  let meanwhile = () => {};
  server.engine.scheduler.afterEffects(() => server.engine.blocking.waiterCount > 0 && ++turnsWaited && meanwhile());
  await run(`CLUSTER SETSLOT ${slot("a")} IMPORTING ${PEER_ID}`);
  const effects = server.recordEffects();
  const replies = await client.pipeline([
    ["ASKING"],
    ["RESTORE", "{a}big", 0, payload],
    ["ASKING"],
    ["SCARD", "{a}big"],
  ]);
  expect(replies.map(({ value }) => value)).toEqual(["OK", "OK", "OK", "60000"]);
  expect(turnsWaited).toBeGreaterThan(10);
  expect(effects()).toEqual([["RESTORE", "{a}big", "0", payload]]);
  expect(await client.call("RESTORE", "{c}big", 0, `x${payload}`)).toEqual(error("checksum"));

  meanwhile = () => lose("c");
  expect(await client.call("RESTORE", "{c}big", 0, payload)).toEqual(error("MOVED"));
  meanwhile = () => client.socket.destroy();
  await expect(client.call("RESTORE", "{b}big", 0, payload, "REPLACE")).rejects.toThrow("closed");
  await expect.poll(() => server.engine.keyspace.pinCount).toBe(0);
});
