import { describe, expect, onTestFinished, test } from "vitest";
import { RegionPool } from "../src/memory/region-pool.ts";
import { Slice } from "../src/memory/slice.ts";
import { NodeNetwork } from "../src/platform/node-network.ts";
import { nodePlatform } from "../src/platform/platform.ts";
import { CommandError } from "../src/protocol/errors.ts";
import { Link, type LinkFailure } from "../src/protocol/link.ts";
import { ManualClock } from "../src/testing/manual-clock.ts";
import { startPeer } from "./support/fake-peer.ts";
import { scratchFolder } from "./support/scratch.ts";
import { noise } from "./support/specimens.ts";
import { startServer } from "./support/test-server.ts";

describe.each(["direct", "streams"] as const)("a link over %s sockets", (io) => {
  function open(to: number | string, onMessage?) {
    const clock = new ManualClock();
    const pool = new RegionPool();
    const failures: LinkFailure[] = [];
    const link = new Link({ ...nodePlatform(), network: new NodeNetwork(io), clock }, pool, {
      endpoint: typeof to === "number" ? { host: "127.0.0.1", port: to } : { path: to },
      tls: undefined,
      timeoutMs: 1000,
      owner: { onFailure: (failure) => failures.push(failure), onMessage },
    });
    onTestFinished(() => {
      link.close();
      expect(pool.lentBytes).toBe(0);
    });
    const call = (...words) => new Promise((resolve) => link.send(words, resolve));
    return { link, clock, failures, call };
  }

  test("answers pipelined commands in order, and never times out while idle", async () => {
    const path = scratchFolder().path("socket");
    await startServer({ unixsocket: path });
    const { call, clock, failures } = open(path);
    const long = noise(2_000_000);
    const replies = [
      call("SET", "a", Slice.from(long)),
      call("INCRBY", "n", 2n ** 60n),
      call("INCR", "a"),
      call("MGET", "a", "none"),
    ];
    expect(await Promise.all(replies)).toEqual(["OK", 2n ** 60n, expect.any(CommandError), [long, null]]);
    clock.advance(5000);
    expect([await call("PING"), failures]).toEqual(["PONG", []]);
  });

  test("passes on messages, and can give its connection away", async () => {
    const server = await startServer();
    const [messages, raw] = [[], []];
    const { link, call } = open(server.port, (message) => messages.push(message));
    await call("SUBSCRIBE", "news");
    await server.call("PUBLISH", "news", "first");
    await expect.poll(() => messages).toEqual([["message", "news", "first"]]);
    const ignore = () => {};
    const onData = (region, length) => raw.push(region.bytes.toString("latin1", 0, length));
    const connection = link.handOver({ onData, onEnd: ignore, onDrain: ignore, onClose: ignore });
    await server.call("PUBLISH", "news", "second");
    await expect.poll(() => raw.join("")).toContain("$6\r\nsecond\r\n");
    connection.close();
  });

  test("times out by the platform's clock, counted from the last byte", async () => {
    const peers = [];
    const port = await startPeer((socket) => socket.once("data", () => peers.push(socket)));
    const { call, clock, failures } = open(port);
    const [first] = [call("PING"), call("PING")];
    await expect.poll(() => peers.length).toBe(1);
    clock.advance(900);
    peers[0].write("+PONG\r\n");
    await first;
    clock.advance(900);
    await new Promise(setImmediate);
    expect(failures).toEqual([]);
    clock.advance(100);
    await expect.poll(() => failures).toMatchObject([{ during: "reading", isTimeout: true }]);
  });

  test.each([
    ["an endless reply", `$999999999\r\n${"x".repeat(5_000_000)}`, "too long"],
    ["a reply too many", "+OK\r\n+OK\r\n", "nothing asked for"],
  ])("fails at %s", async (_, bytes, reason) => {
    const { call, failures } = open(await startPeer((socket) => socket.once("data", () => socket.write(bytes))));
    call("PING");
    await expect.poll(() => failures).toMatchObject([{ isTimeout: false, reason: expect.stringContaining(reason) }]);
  });

  test("fails if nobody listens", async () => {
    const { failures } = open(scratchFolder().path("nobody"));
    await expect.poll(() => failures).toMatchObject([{ during: "connecting", isTimeout: false }]);
  });
});
