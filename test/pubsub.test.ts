import { describe, expect, test } from "vitest";
import { ManualClock } from "../src/testing/manual-clock.ts";
import { plain } from "./support/raw-client.ts";
import { startServer } from "./support/test-server.ts";

/** Sends the lines, and returns all that arrives, pushes too, up to the answer to a closing PING. */
async function exchange(client, ...lines) {
  for (const line of [...lines, "PING end"]) client.send(...line.split(" "));
  const received = [];
  for (let next = await client.next(); ![next].flat().includes("end"); next = await client.next()) received.push(next);
  return received;
}

async function resp3(server, ...lines) {
  const client = await server.connect();
  await exchange(client, "HELLO 3", ...lines);
  return client;
}

describe("channels", () => {
  test("a message reaches the channel's and the matching patterns' listeners, and shards stay apart", async () => {
    const server = await startServer();
    const client = await server.connect();
    expect(await exchange(client, "SUBSCRIBE tide tide", "PSUBSCRIBE t* x*", "SSUBSCRIBE tide")).toEqual([
      ["subscribe", "tide", 1],
      ["subscribe", "tide", 1],
      ["psubscribe", "t*", 2],
      ["psubscribe", "x*", 3],
      ["ssubscribe", "tide", 1],
    ]);
    expect([await server.call("PUBLISH", "tide", "low"), await server.call("SPUBLISH", "tide", "high")]).toEqual([
      2, 1,
    ]);
    expect(await exchange(client)).toEqual([
      ["message", "tide", "low"],
      ["pmessage", "t*", "tide", "low"],
      ["smessage", "tide", "high"],
    ]);
    expect(await server.call("PUBSUB", "NUMSUB", "tide", "none")).toEqual(["tide", 1, "none", 0]);
    expect([await server.call("PUBSUB", "CHANNELS", "t*"), await server.call("PUBSUB", "NUMPAT")]).toEqual([
      ["tide"],
      2,
    ]);
    await client.close();
    await expect.poll(() => server.call("PUBLISH", "tide", "gone")).toBe(0);
    expect([await server.call("PUBSUB", "SHARDCHANNELS"), server.engine.clients.stateBytes]).toEqual([[], 0]);
  });

  test("a RESP2 subscriber is limited to a few commands until it has left every channel", async () => {
    const client = await (await startServer()).connect();
    expect(await exchange(client, "UNSUBSCRIBE", "SUBSCRIBE a", "GET k", "PING", "UNSUBSCRIBE", "GET k")).toEqual([
      ["unsubscribe", null, 0],
      ["subscribe", "a", 1],
      { error: expect.stringContaining("Can't execute 'get'") },
      ["pong", ""],
      ["unsubscribe", "a", 0],
      null,
    ]);
  });

  test("in RESP3, a client's own message is a push that follows the whole reply", async () => {
    const client = await resp3(await startServer(), "SUBSCRIBE a");
    const replies = await exchange(client, "MULTI", "PUBLISH a one", "PUBLISH a two", "EXEC");
    expect(replies.slice(3)).toEqual([
      [1, 1],
      ["message", "a", "one"],
      ["message", "a", "two"],
    ]);
  });

  test("messages keep their order across channels, and reach only those who listened when they were sent", async () => {
    const server = await startServer();
    const [both, late] = [await resp3(server, "SUBSCRIBE a b"), await server.connect()];
    const counts = await exchange(late, "PUBLISH a 1", "PUBLISH b 2", "PUBLISH a 3", "PUBLISH a 4", "SUBSCRIBE a");
    await server.call("PUBLISH", "a", 5);
    expect(counts).toEqual([1, 1, 1, 1, ["subscribe", "a", 1]]);
    expect((await exchange(both)).map((push) => push[2])).toEqual(["1", "2", "3", "4", "5"]);
    expect(await exchange(late)).toEqual([["message", "a", "5"]]);
  });

  test("messages that closely follow one to many subscribers share their writes", async () => {
    const clock = new ManualClock();
    const server = await startServer({}, { clock });
    const subscribers = await Promise.all(Array.from({ length: 20 }, () => resp3(server, "SUBSCRIBE a")));
    const { stats } = server.engine;
    const writesBefore = stats.writes;
    await server.call("PUBLISH", "a", "first");
    await Promise.all(subscribers.map((each) => each.next()));
    for (const text of ["1", "2", "3"]) await server.call("PUBLISH", "a", text);
    clock.advance(2);
    for (const each of subscribers) {
      expect([await each.next(), await each.next(), await each.next()].map((push) => push[2])).toEqual(["1", "2", "3"]);
    }
    expect(stats.writes - writesBefore).toBe(4 + 2 * subscribers.length);
  });

  test("a message larger than a chunk arrives whole", async () => {
    const server = await startServer();
    const client = await resp3(server, "SUBSCRIBE a");
    const message = "0123456789".repeat(100_000);
    await server.call("PUBLISH", "a", message);
    const push = await client.read();
    expect([push.type, plain(push)[2] === message]).toEqual([">", true]);
  });

  test("a subscriber that does not read is closed at its limit, and the others get everything", async () => {
    const server = await startServer({ "client-output-buffer-limit": "pubsub 4mb 0 0" });
    const [slow, quick] = [await resp3(server, "SUBSCRIBE a"), await resp3(server, "SUBSCRIBE a")];
    slow.socket.pause();
    let listeners = 2;
    for (let i = 0; i < 1000 && listeners === 2; i++) {
      listeners = await server.call("PUBLISH", "a", "x".repeat(100_000));
      expect((await quick.next())[2]).toHaveLength(100_000);
    }
    expect([listeners, server.engine.stats.outputBufferDisconnections]).toEqual([1, 1]);
    await expect.poll(() => server.engine.pool.lentBytes).toBe(0);
  });
});

describe("keyspace notifications", () => {
  test("publish the chosen classes of events, by key and by event", async () => {
    const server = await startServer({ "notify-keyspace-events": "KEgx" });
    const client = await resp3(server, "PSUBSCRIBE __key*");
    await server.call("SELECT", 2);
    await server.call("SET", "k", "v", "PX", 5);
    server.clock.advance(6);
    await expect.poll(() => server.call("DBSIZE")).toBe(0);
    expect((await exchange(client)).map((push) => push.slice(2).join(" "))).toEqual([
      "__keyspace@2__:k expire",
      "__keyevent@2__:expire k",
      "__keyspace@2__:k expired",
      "__keyevent@2__:expired k",
    ]);
  });

  test("A leaves out misses and new keys, which have letters of their own", async () => {
    const server = await startServer({ "notify-keyspace-events": "EA" });
    const client = await resp3(server, "PSUBSCRIBE __key*");
    const eventsOf = async (...lines) =>
      (await exchange(client, ...lines)).filter(Array.isArray).map((push) => push[2].split(":")[1]);
    expect(await eventsOf("GET a", "SET a 1")).toEqual(["set"]);
    expect(await eventsOf("CONFIG SET notify-keyspace-events mnEA", "GET b", "SET b 1")).toEqual([
      "keymiss",
      "new",
      "set",
    ]);
    expect(await server.call("CONFIG", "GET", "notify-keyspace-events")).toEqual(["notify-keyspace-events", "AnEm"]);
  });
});

describe("client-side caching", () => {
  const invalidated = async (client) => (await exchange(client)).map(([, keys]) => keys);

  test("a client hears once of each key that it has read", async () => {
    const server = await startServer();
    const client = await resp3(server, "CLIENT TRACKING ON", "MGET a b", "SET c 1 PX 5", "GET c");
    for (const key of ["a", "a", "unread"]) await server.call("SET", key, 1);
    server.clock.advance(6);
    await server.call("GET", "c");
    await server.call("FLUSHALL");
    await server.call("SET", "b", 1);
    expect(await invalidated(client)).toEqual([["a"], ["c"], null]);
  });

  test.each([
    { mode: "OPTIN", answer: "YES", heard: [["marked"], ["inside"]] },
    { mode: "OPTOUT", answer: "NO", heard: [["plain"]] },
  ])("$mode makes an exception of the next command or transaction", async ({ mode, answer, heard }) => {
    const server = await startServer();
    const caching = `CLIENT CACHING ${answer}`;
    const client = await resp3(
      server,
      `CLIENT TRACKING ON ${mode}`,
      caching,
      "GET marked",
      caching,
      "MULTI",
      "PING",
      "GET inside",
      "EXEC",
      "GET plain",
    );
    await server.call("MSET", "marked", 1, "inside", 1, "plain", 1);
    expect(await invalidated(client)).toEqual(heard);
  });

  test("BCAST reports all keys under a prefix, and NOLOOP spares the writer", async () => {
    const server = await startServer();
    const client = await resp3(server, "CLIENT TRACKING ON BCAST PREFIX user: NOLOOP", "SET user:own 1");
    await server.call("MSET", "user:1", 1, "other", 1, "user:2", 1);
    expect(await invalidated(client)).toEqual([["user:1", "user:2"]]);
    expect((await client.call("CLIENT", "TRACKING", "ON", "BCAST", "PREFIX", "us")).error).toContain("overlaps");
  });

  test("REDIRECT serves a RESP2 client through a second connection, and reports when that is gone", async () => {
    const server = await startServer();
    const listener = await server.connect();
    const [id] = await exchange(listener, "CLIENT ID", "SUBSCRIBE __redis__:invalidate");
    const client = await resp3(server, `CLIENT TRACKING ON REDIRECT ${id}`, "MGET a b");
    await server.call("SET", "a", 1);
    expect(await exchange(listener)).toEqual([["message", "__redis__:invalidate", ["a"]]]);
    await server.call("CLIENT", "KILL", "ID", id);
    await server.call("SET", "b", 1);
    expect(await exchange(client, "CLIENT TRACKINGINFO")).toEqual([
      ["tracking-redir-broken", id],
      ["flags", ["on", "broken_redirect"], "redirect", id, "prefixes", []],
    ]);
  });

  test("reading long keys that do not exist cannot fill maxmemory", async () => {
    const server = await startServer({ maxmemory: "64mb" });
    const client = await server.connect();
    await client.call("CLIENT", "TRACKING", "ON");
    await client.pipeline(Array.from({ length: 40 }, (_, i) => ["GET", `${i}`.padEnd(1_000_000)]));
    expect(server.engine.tracking.readers.size).toBe(16);
  });

  test("past tracking-table-max-keys, clients are told to drop the excess", async () => {
    const server = await startServer({ "tracking-table-max-keys": 2 });
    const client = await server.connect();
    await client.pipeline([
      ["HELLO", 3],
      ["CLIENT", "TRACKING", "ON"],
      ["MGET", "a", "b", "c"],
    ]);
    expect(await client.next()).toEqual(["invalidate", ["a"]]);
    await client.close();
    await expect.poll(() => server.engine.memory.overheadBytes).toBe(0);
  });
});
