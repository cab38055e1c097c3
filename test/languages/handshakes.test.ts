/**
 * What StackExchange.Redis 2 and Lettuce send unasked, and what their parsers need of the replies. The clients themselves
 * do not run here.
 */
import { expect, onTestFinished, test } from "vitest";
import { createCluster, createSentinelGroup, type RedshankServer } from "../../src/index.ts";
import { plain, RawClient, type Resp } from "../support/raw-client.ts";

const PROTOCOLS = [2, 3];
const UNIQUE_ID = "\x00\xff\r\n 16 raw bytes";
const TIE_BREAKER = "__Booksleeve_TieBreak";
const CHANGES = "__Booksleeve_MasterChanged";
const AN_ERROR = { error: expect.any(String) };
/** It goes by the version, and would send `SET IFEQ` and `DELEX` to one from 8.3.224 on. */
const VERSION = expect.stringMatching(/^7\.4\.\d+$/);

const fieldsOf = (pairs: any[]) =>
  Object.fromEntries(pairs.flatMap((name, i) => (i % 2 ? [] : [[name, pairs[i + 1]]])));
const linesOf = (info: string) =>
  Object.fromEntries(Array.from(info.matchAll(/^(\w+):(.*)$/gm), (line) => line.slice(1)));
/** RESP3 puts a text's format before it. */
const textOf = ({ type, value }: Resp) => (value as string).slice(type === "=" ? "txt:".length : 0);

async function connect({ port }: RedshankServer, protocol: number): Promise<RawClient> {
  const client = await RawClient.connect(port);
  onTestFinished(() => client.close());
  await client.call("HELLO", protocol);
  return client;
}

/** StackExchange.Redis sends all of this at once, before it knows what kind of server it has reached. */
async function autoConfigure(server: RedshankServer, protocol: number) {
  const client = await connect(server, 2);
  const commands = {
    hello: ["HELLO", protocol],
    name: ["CLIENT", "SETNAME", "HOST(SE.Redis-v2.9.32.54708)"],
    library: ["CLIENT", "SETINFO", "lib-name", "SE.Redis"],
    version: ["CLIENT", "SETINFO", "lib-ver", "2.9.32.54708"],
    id: ["CLIENT", "ID"],
    timeout: ["CONFIG", "GET", "timeout"],
    readOnly: ["CONFIG", "GET", "replica-read-only"],
    olderReadOnly: ["CONFIG", "GET", "slave-read-only"],
    databases: ["CONFIG", "GET", "databases"],
    masters: ["SENTINEL", "MASTERS"],
    replication: ["INFO", "replication"],
    server: ["INFO", "server"],
    nodes: ["CLUSTER", "NODES"],
    tieBreaker: ["GET", TIE_BREAKER],
    tracer: ["ECHO", UNIQUE_ID],
  };
  const replies = await client.pipeline(Object.values(commands));
  const raw = Object.fromEntries(Object.keys(commands).map((name, i) => [name, replies[i]]));
  const found = Object.fromEntries(Object.entries(raw).map(([name, reply]) => [name, plain(reply)]));
  expect(found).toMatchObject({ name: "OK", library: "OK", version: "OK", id: expect.any(Number) });
  expect(fieldsOf(found.hello)).toMatchObject({ version: VERSION, proto: protocol, id: found.id });
  const info = linesOf(textOf(raw.server) + textOf(raw.replication));
  expect(info).toMatchObject({
    redis_version: VERSION,
    redis_mode: fieldsOf(found.hello).mode,
    run_id: expect.any(String),
  });
  return { client, raw, found, info };
}

test("StackExchange.Redis learns the roles in a group, and hears of a failover", async () => {
  const group = await createSentinelGroup();
  onTestFinished(() => group.close());
  const [primary, replica] = group.nodes;
  const addressOf = ({ host, port }: RedshankServer) => ({ ip: host, port: `${port}` });
  const listeners: RawClient[] = [];
  for (const protocol of PROTOCOLS) {
    const { client, raw, found, info } = await autoConfigure(primary, protocol);
    expect(raw.tracer).toEqual({ type: "$", value: UNIQUE_ID });
    expect(info).toMatchObject({ redis_mode: "standalone", role: "master" });
    expect(found).toMatchObject({
      timeout: ["timeout", "0"],
      readOnly: ["replica-read-only", "yes"],
      olderReadOnly: ["slave-read-only", "yes"],
      databases: ["databases", "16"],
      masters: AN_ERROR,
      nodes: AN_ERROR,
      tieBreaker: null,
    });
    const replicas = [[replica.host, `${replica.port}`, expect.stringMatching(/^\d+$/)]];
    await expect.poll(() => client.call("ROLE")).toEqual(["master", expect.any(Number), replicas]);

    // The heartbeat of a connection that has subscribed.
    expect(await client.call("SUBSCRIBE", CHANGES)).toEqual(["subscribe", CHANGES, 1]);
    expect(await client.call("PING")).toEqual(protocol === 2 ? ["pong", ""] : "PONG");
    expect(await client.call("UNSUBSCRIBE", UNIQUE_ID)).toEqual(["unsubscribe", UNIQUE_ID, 1]);

    const follower = await autoConfigure(replica, protocol);
    expect(follower.info).toMatchObject({ role: "slave", master_host: primary.host, master_port: `${primary.port}` });
    expect(await follower.client.call("ROLE")).toEqual([
      "slave",
      primary.host,
      primary.port,
      "connected",
      expect.any(Number),
    ]);
    // This is how it finds a replica out where INFO is disabled.
    expect((await follower.client.call("SET", UNIQUE_ID, "x", "PX", 1, "NX")).error).toMatch(/^READONLY /);

    const { client: sentinel, info: sentinelInfo } = await autoConfigure(group.sentinels[0], protocol);
    expect([sentinelInfo.redis_mode, await sentinel.call("PING")]).toEqual(["sentinel", "PONG"]);
    const ask = (subcommand: string, name = group.name) => sentinel.call("SENTINEL", subcommand, name);
    expect(await ask("GET-MASTER-ADDR-BY-NAME")).toEqual([primary.host, `${primary.port}`]);
    expect(await ask("GET-MASTER-ADDR-BY-NAME", "unknown")).toBe(null);
    for (const subcommand of ["REPLICAS", "SLAVES"])
      expect((await ask(subcommand)).map(fieldsOf)).toMatchObject([addressOf(replica)]);
    expect((await ask("SENTINELS")).map(fieldsOf)).toEqual(
      expect.arrayContaining(group.sentinels.slice(1).map((each) => expect.objectContaining(addressOf(each)))),
    );
    await sentinel.call("SUBSCRIBE", "+switch-master");
    listeners.push(sentinel);
  }
  await group.failover();
  const news = [group.name, primary.host, primary.port, replica.host, replica.port].join(" ");
  for (const listener of listeners) expect(await listener.next()).toEqual(["message", "+switch-master", news]);
});

test("StackExchange.Redis and Lettuce can read a cluster's layout, before and after a failover", async () => {
  const cluster = await createCluster({ shards: 3, replicas: 1 });
  onTestFinished(() => cluster.close());
  // Both split a line at single spaces, and go by position.
  const NODE =
    /^\w{40} 127\.0\.0\.1:(\d+)@\d+ (?:myself,)?(master|slave) (?:-|\w{40}) \d+ \d+ \d+ connected(?: (\d+)-\d+)?$/;
  for (const protocol of PROTOCOLS) {
    const primary = await (protocol === PROTOCOLS[0] ? cluster.primary(0) : cluster.failover(0));
    const { raw, found, info } = await autoConfigure(primary, protocol);
    expect(info).toMatchObject({ redis_mode: "cluster", role: "master" });
    expect([found.databases, found.tracer]).toEqual([["databases", "1"], UNIQUE_ID]);
    expect(found.tieBreaker?.error ?? "MOVED 0 127.0.0.1:1").toMatch(/^MOVED \d+ 127\.0\.0\.1:\d+$/);
    const lines = textOf(raw.nodes).split("\n");
    expect(lines).toEqual([...cluster.nodes.map(() => expect.stringMatching(NODE)), ""]);
    const own = lines.filter((line) => line.includes("myself")).map((line) => NODE.exec(line)?.slice(1));
    expect(own).toEqual([[`${primary.port}`, "master", "0"]]);
  }
});

test("Lettuce shakes hands, and finds a primary's replicas in INFO", async () => {
  const group = await createSentinelGroup({ sentinels: 1, config: { requirepass: "sesame" } });
  onTestFinished(() => group.close());
  const [primary, replica] = group.nodes;
  const client = await connect(primary, 2);
  const hello = await client.call("HELLO", 3, "AUTH", "default", "sesame", "SETNAME", "lettuce#ClusterTopologyRefresh");
  expect(fieldsOf(hello)).toMatchObject({
    id: expect.any(Number),
    mode: "standalone",
    version: VERSION,
    role: "master",
  });
  expect(await client.call("CLIENT", "SETINFO", "lib-ver", "7.7.0.RELEASE/b0bcdd8")).toBe("OK");
  // It takes a refusal to mean that the server has no such notices.
  expect(await client.call("CLIENT", "MAINT_NOTIFICATIONS", "on", "moving-endpoint-type", "internal-ip")).toEqual(
    AN_ERROR,
  );
  const info = await client.info("default");
  expect([info.connected_clients, info.master_repl_offset]).toEqual(Array(2).fill(expect.stringMatching(/^\d+$/)));
  // It overlooks a replica whose line has any other character, such as an underscore.
  expect(info.slave0).toMatch(new RegExp(`^ip=127\\.0\\.0\\.1,port=${replica.port},[a-zA-Z\\d,=.:-]+$`));
});
