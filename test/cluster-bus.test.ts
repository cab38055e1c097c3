/** The bus on real sockets: its packets, TLS, and the commands and the file of one node. */
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { type AddressInfo, connect, createServer } from "node:net";
import { connect as connectTls } from "node:tls";
import { describe, expect, onTestFinished, test } from "vitest";
import { decodePacket, MalformedPacket, PREFIX_BYTES, packetLength } from "../src/cluster/bus/decode.ts";
import { encodePacket } from "../src/cluster/bus/encode.ts";
import { type Body, HEADER_BYTES, type Header, type Packet } from "../src/cluster/bus/packet.ts";
import type { Cluster } from "../src/cluster/cluster.ts";
import { nodeLines, parseNodeLines } from "../src/cluster/node-lines.ts";
import { BITMAP_BYTES, rangesIn } from "../src/cluster/slot-bitmap.ts";
import { createServer as createRedshank } from "../src/index.ts";
import { Slice } from "../src/memory/slice.ts";
import { Random } from "../src/platform/random.ts";
import { makeCertificates } from "./support/certificates.ts";
import { Member } from "./support/cluster.ts";
import { RawClient } from "./support/raw-client.ts";
import { scratchFolder } from "./support/scratch.ts";
import { REDIS_SERVER, REDIS_VERSION } from "./support/server-process.ts";
import { startServer } from "./support/test-server.ts";

const [ID, OTHER_ID] = ["1".repeat(40), "2".repeat(40)];
const address = { ip: "", port: 1, otherPort: 2, busPort: 3 };
const HEADER: Header = {
  senderId: ID,
  address,
  flags: 1,
  primaryId: undefined,
  currentEpoch: 2 ** 33,
  configEpoch: 7,
  slots: Buffer.alloc(BITMAP_BYTES),
  offset: 2 ** 40 + 1,
  isDown: false,
  isPaused: false,
  stance: { speaksInSync: true, isWilling: false, isManaged: true, isRefused: false },
};
const QUIET = { rumours: [], hostname: "", humanName: "", shardId: undefined, forgotten: [] };
const BODIES: Body[] = [
  { type: "ping", ...QUIET },
  {
    type: "pong",
    rumours: [{ id: OTHER_ID, address: { ...address, ip: "::1" }, flags: 5, pingedSeconds: 1, pongSeconds: 2 }],
    hostname: "one.example",
    humanName: "eightlong",
    shardId: OTHER_ID,
    forgotten: [{ id: OTHER_ID, ttlSeconds: 60 }],
  },
  { type: "fail", id: OTHER_ID },
  { type: "update", id: OTHER_ID, configEpoch: 9, slots: Buffer.alloc(BITMAP_BYTES, 3) },
  { type: "publishshard", channel: Slice.from("news"), message: Slice.from("") },
  { type: "auth-req", isForced: true },
  { type: "auth-ack" },
  { type: "mfstart" },
  { type: "in-sync", message: { type: "ownership", nonce: "n", ranges: [[0, 9]], gainedEpoch: 3 } },
];
const SAMPLES = BODIES.map((body) => encodePacket({ header: HEADER, body }));

function mutant(random: Random): Buffer {
  const sample = SAMPLES[random.below(SAMPLES.length)];
  const bytes = Buffer.alloc(random.below(4) === 0 ? HEADER_BYTES + random.below(400) : sample.length);
  sample.copy(bytes);
  bytes.writeUInt32BE(bytes.length, 4);
  // The bitmap, which can hold anything, is left alone.
  for (let count = 1 + random.below(3); count > 0; count--)
    bytes[random.below(3) === 0 ? 8 + random.below(72) : 2128 + random.below(Math.min(bytes.length - 2128, 400))] =
      random.below(2) ? random.below(256) : random.below(11);
  return bytes;
}

/** Calls back with each whole packet. */
function splitter(onPacket: (bytes: Buffer) => void) {
  let rest = Buffer.alloc(0);
  return (chunk: Buffer) => {
    rest = Buffer.concat([rest, chunk]);
    while (rest.length >= PREFIX_BYTES && rest.length >= rest.readUInt32BE(4)) {
      onPacket(rest.subarray(0, rest.readUInt32BE(4)));
      rest = rest.subarray(rest.readUInt32BE(4));
    }
  };
}

async function startNode(config = {}) {
  const server = await startServer({ "cluster-enabled": true, ...config });
  const { topology, bus } = server.engine.cluster as Cluster;
  return { ...server, topology, bus, busPort: topology.myself.address.busPort };
}

describe("the codec", () => {
  test.each(BODIES.filter(({ type }) => type !== "publishshard"))("reads back a $type", (body) => {
    expect(decodePacket(encodePacket({ header: HEADER, body }))).toEqual({ header: HEADER, body });
  });

  test("refuses a damaged packet, or reads what it can write again", () => {
    const random = new Random(1);
    let refused = 0;
    for (let round = 0; round < 5000; round++) {
      const bytes = mutant(random);
      let packet: Packet | undefined;
      try {
        packet = decodePacket(bytes.subarray(0, packetLength(bytes, 0, 1e6)));
      } catch (error) {
        if (!(error instanceof MalformedPacket)) throw error;
        refused++;
      }
      if (packet === undefined || packet.body.type === "module") continue;
      const written = encodePacket(packet);
      expect(encodePacket(decodePacket(written) as Packet).equals(written)).toBe(true);
    }
    expect(refused).toBeGreaterThan(1000);
    expect(refused).toBeLessThan(4900);
  });

  test.skipIf(REDIS_VERSION === undefined)("reads what Redis sends, and writes the same bytes", async () => {
    const args = ["--cluster-announce-hostname", "one.example", "--cluster-node-timeout", "1000"];
    const [redis, second] = await Promise.all([Member.start([REDIS_SERVER], args), Member.start([REDIS_SERVER])]);
    const captured = new Map<string, Buffer>();
    // It poses as a primary whose claim to slot 0 is out of date, and that suspects the second node.
    const slots = Buffer.alloc(BITMAP_BYTES).fill(1, 0, 1);
    const rumours = [{ id: second.id, address, flags: 1 | 4 | 64, pingedSeconds: 0, pongSeconds: 0 }];
    const peer = createServer((socket) => {
      const header = { ...HEADER, currentEpoch: 1, configEpoch: 1, slots, address: { ...address, busPort } };
      const onPacket = (bytes: Buffer) => {
        const { type } = (decodePacket(bytes) as Packet).body;
        if (bytes.length >= (captured.get(type)?.length ?? 0) && bytes.indexOf(redis.id) === 40)
          captured.set(type, bytes);
        if (type === "ping" || type === "meet")
          socket.write(encodePacket({ header, body: { type: "pong", ...QUIET, rumours } }));
      };
      socket.on("data", splitter(onPacket)).on("error", () => {});
    }).listen(0, "127.0.0.1");
    onTestFinished(async () => void (await Promise.all([redis.process.stop(), second.process.stop(), peer.close()])));
    await once(peer, "listening");
    const busPort = (peer.address() as AddressInfo).port;

    await redis.call("CLUSTER", "SET-CONFIG-EPOCH", 5);
    await redis.call("CLUSTER", "ADDSLOTSRANGE", 0, 100, 16383, 16383);
    await redis.call("CLUSTER", "MEET", "127.0.0.1", second.process.port, second.busPort);
    await redis.call("CLUSTER", "MEET", "127.0.0.1", 1, busPort);
    const read = (type: string) => captured.has(type) && (decodePacket(captured.get(type) as Buffer) as any);
    await expect.poll(() => read("ping")?.body?.rumours[0]?.id).toBe(second.id);
    await redis.call("PUBLISH", "news", "hello");
    await second.process.stop();
    await expect
      .poll(() => [...captured.keys()])
      .toEqual(expect.arrayContaining(["fail", "meet", "publish", "update"]));

    const { header, body } = read("ping");
    expect(header).toMatchObject({
      senderId: redis.id,
      configEpoch: 5,
      address: { port: redis.process.port, busPort: redis.busPort },
    });
    expect(rangesIn(header.slots)).toEqual([
      [0, 100],
      [16383, 16383],
    ]);
    expect(body.hostname).toBe("one.example");
    expect(`${read("publish").body.channel} ${read("publish").body.message}`).toBe("news hello");
    expect([read("fail").body.id, read("update").body.id]).toEqual([second.id, redis.id]);
    for (const [type, bytes] of captured) expect(encodePacket(read(type)).equals(bytes), type).toBe(true);
  });
});

describe("a link", () => {
  const prefix = (type: number, length: number) => {
    const bytes = Buffer.from(SAMPLES[0].subarray(0, 100));
    bytes.writeUInt32BE(length, 4);
    bytes.writeUInt16BE(type, 12);
    return bytes;
  };

  test.each([
    ["another protocol", Buffer.from("GET / HTTP/1.1\r\n\r\n")],
    ["too short a packet", prefix(0, 20)],
    ["too long a ping", prefix(0, 2 ** 30)],
    ["a sender without an ID", Buffer.from(SAMPLES[0]).fill(0, 40, 50)],
  ])("that brings %s is dropped, and no other", async (_, bytes) => {
    const node = await startNode();
    const [good, bad] = [connect(node.busPort, "127.0.0.1"), connect(node.busPort, "127.0.0.1")];
    good.write(SAMPLES[0].subarray(0, 1000));
    bad
      .resume()
      .on("error", () => {})
      .write(bytes);
    await new Promise((resolve) => bad.on("close", resolve));
    good.write(SAMPLES[0].subarray(1000));
    const answer = await new Promise<Buffer>((resolve) => good.on("data", splitter(resolve)));
    expect(decodePacket(answer)).toMatchObject({
      header: { senderId: node.topology.myself.id },
      body: { type: "pong" },
    });
    good.destroy();
  });

  test("takes memory for the bytes that came, not for those that are promised", async () => {
    const { busPort, bus } = await startNode();
    const socket = connect(busPort, "127.0.0.1").on("error", () => {});
    socket.write(prefix(4, 2 ** 29));
    const input = () => ([...bus.links][0] as any)?.input;
    await expect.poll(() => input()?.length).toBe(100);
    expect(input().region.length).toBeLessThan(100_000);
    socket.destroy();
  });

  test("from a stranger changes nothing", async () => {
    const { busPort, topology, bus } = await startNode();
    const socket = connect(busPort, "127.0.0.1").on("error", () => {});
    socket.write(Buffer.concat(SAMPLES));
    await expect.poll(() => bus.statistics().cluster_stats_messages_received).toBe(SAMPLES.length);
    expect([topology.currentEpoch, topology.nodes.size]).toEqual([0, 1]);
    socket.destroy();
  });

  test("uses TLS under tls-cluster, and needs a certificate even where clients do not", async () => {
    const { dir, path } = scratchFolder();
    makeCertificates(dir);
    const keys = {
      "tls-cert-file": path("server.crt"),
      "tls-key-file": path("server.key"),
      "tls-ca-cert-file": path("ca.crt"),
    };
    const config = { ...keys, "tls-cluster": true, "tls-auth-clients": "no" };
    const [a, b] = await Promise.all([startNode({ ...config, "cluster-announce-tls-port": 7443 }), startNode(config)]);
    await b.call("CLUSTER", "MEET", "127.0.0.1", 7443, a.busPort);
    await expect.poll(() => a.topology.nodes.has(b.topology.myself.id)).toBe(true);
    expect(b.topology.nodes.get(a.topology.myself.id)?.address).toMatchObject({ tlsPort: 7443, tcpPort: a.port });

    const bare = connectTls({ port: a.busPort, host: "127.0.0.1", rejectUnauthorized: false }).on("error", () => {});
    bare.resume().write(SAMPLES[0]);
    await new Promise((resolve) => bare.on("close", resolve));
    expect(bare.bytesRead).toBe(0);
  });
});

describe("one node", () => {
  test("keeps its identity and slots in a file that is its alone", async () => {
    const { dir, read, write } = scratchFolder();
    const start = (config = {}) =>
      createRedshank({ dir, config: { "cluster-enabled": true, appendonly: false, save: "", ...config } });
    const first = await start();
    await first.call("CLUSTER", "ADDSLOTSRANGE", 0, 16383);
    const id = await first.call("CLUSTER", "MYID");
    await expect(start()).rejects.toThrow("another node is using");
    await first.close();
    write("nodes.conf", `\xef\xbb\xbf${read("nodes.conf")}`);
    const second = await start();
    expect([await second.call("CLUSTER", "MYID"), await second.call("SET", "a", 1)]).toEqual([id, "OK"]);
    expect(await second.call("INFO")).toMatch(/redis_mode:cluster.*cluster_enabled:1/s);
    await second.close();
    await expect(start({ replicaof: "127.0.0.1 1" })).rejects.toThrow("replicaof is not allowed in cluster mode");
    write("nodes.conf", "nonsense");
    await expect(start()).rejects.toThrow("nodes.conf is damaged: line 1");
    expect(read("nodes.conf")).toBe("nonsense");
  });

  test.skipIf(REDIS_VERSION === undefined)("answers as Redis does, and each reads the other's file", async () => {
    const [ours, redis] = await Promise.all([startNode(), Member.start([REDIS_SERVER])]);
    onTestFinished(() => redis.process.stop());
    const client = await RawClient.connect(ours.port);
    const script = `SLOTS; ADDSLOTS 1 2 3; ADDSLOTS 3; ADDSLOTS 5 5; ADDSLOTS 16384; ADDSLOTSRANGE 9 8; ADDSLOTSRANGE 8 9 10;
      ADDSLOTSRANGE 8 20; DELSLOTS 4; DELSLOTSRANGE 10 12; SLOTS; SHARDS; SETSLOT 4 MIGRATING x; SETSLOT 1 MIGRATING x;
      SETSLOT 1 IMPORTING x; SETSLOT 1 NODE x; SETSLOT 1 STABLE x; SETSLOT 1 STABLE; SETSLOT 4 NODE ME; SLOTS; FORGET ME;
      FORGET x; REPLICATE ME; REPLICAS ME; REPLICAS x; FAILOVER; FAILOVER NOW; FAILOVER FORCE x; MEET x 1; MEET ::1 60000;
      SET-CONFIG-EPOCH -1; SET-CONFIG-EPOCH 4; SET-CONFIG-EPOCH 5; BUMPEPOCH; COUNT-FAILURE-REPORTS ME; LINKS; SAVECONFIG;
      RESET NOW; MYID`;
    const sides = [
      { call: (...words) => client.call(...words), id: ours.topology.myself.id, port: ours.port },
      { call: (...words) => redis.call(...words), id: redis.id, port: redis.process.port },
    ];
    for (const line of script.split(/;\s+/)) {
      const answers = sides.map(async ({ call, id, port }) =>
        JSON.stringify(await call("CLUSTER", ...line.replace(/ME$/, id).split(" ")))
          .replaceAll(id, "ME")
          .replaceAll(`${port}`, "PORT")
          .replace('"hostname","",', ""),
      );
      expect.soft(await answers[0], line).toBe(await answers[1]);
    }

    const theirs = parseNodeLines(readFileSync(`${redis.process.dir}/nodes.conf`, "latin1"), false);
    expect(theirs?.myself).toMatchObject({ id: redis.id, configEpoch: 4, ranges: ours.topology.myself.ranges });
    const folder = scratchFolder({
      "ours.conf": nodeLines(ours.topology, { isTls: false, isForFile: true, toWallMs: () => 0 }),
    });
    const heir = await Member.start([REDIS_SERVER], ["--cluster-config-file", folder.path("ours.conf")]);
    onTestFinished(() => heir.process.stop());
    expect(await heir.myself()).toMatchObject({
      id: ours.topology.myself.id,
      epoch: 4,
      slots: ["1-4", "8-9", "13-20"],
    });
  });
});
