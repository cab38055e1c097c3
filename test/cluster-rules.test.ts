/** The rules that are functions of a topology and a time. Those that need a network are in cluster-gossip.test.ts. */
import { describe, expect, test } from "vitest";
import type { Header } from "../src/cluster/bus/packet.ts";
import { applyRole, overrulerOf, resolveCollision } from "../src/cluster/claims.ts";
import { Ballot } from "../src/cluster/failover/ballot.ts";
import { Candidacy } from "../src/cluster/failover/candidacy.ts";
import { ReplicaMigration } from "../src/cluster/failover/replica-migration.ts";
import { Health } from "../src/cluster/health.ts";
import { ClusterNode } from "../src/cluster/node.ts";
import { nodeLines, parseNodeLines } from "../src/cluster/node-lines.ts";
import { BITMAP_BYTES, rangesIn, setSlot, slotsBetween, slotsIn } from "../src/cluster/slot-bitmap.ts";
import { Topology } from "../src/cluster/topology.ts";
import { Random } from "../src/platform/random.ts";

const idOf = (name: string) => name.repeat(40);
const nameOf = (node?: ClusterNode) => node?.id[0];

function bitmapOf(slots: number[]): Buffer {
  const bitmap = Buffer.alloc(BITMAP_BYTES);
  for (const slot of slots) setSlot(bitmap, slot, true);
  return bitmap;
}

function clock() {
  const time = { nowMs: 0, hasPassed: (atMs: number) => time.nowMs >= atMs };
  return time;
}

/** The primaries a, b and c have epochs 1, 2 and 3 and the slots 0-1, 2-3 and the rest. d and e follow a, and f follows b. */
function viewOf(self: string, mayChangeShard = true) {
  const nodes = Object.fromEntries([..."abcdef"].map((name) => [name, new ClusterNode(idOf(name))]));
  const topology = new Topology(nodes[self]);
  for (const node of Object.values(nodes)) {
    topology.add(node);
    node.heardMs = 0;
  }
  for (const [i, slots] of [[0, 1], [2, 3], slotsBetween(4, 16383)].entries()) {
    topology.assign(slots, nodes["abc"[i]]);
    topology.setConfigEpoch(nodes["abc"[i]], i + 1);
  }
  for (const [replica, primary] of ["da", "ea", "fb"]) topology.makeReplica(nodes[replica], nodes[primary]);
  const lost: number[] = [];
  topology.onSlotsLost((slots) => lost.push(...slots));
  const follow = (primary: ClusterNode) => topology.makeReplica(topology.myself, primary);
  const hear = (from: string, configEpoch: number, slots: number[], primary?: string, shard?: string) => {
    const header = { currentEpoch: 20, configEpoch, slots: bitmapOf(slots), primaryId: primary && idOf(primary) };
    const rules = {
      topology,
      mayChangeShard,
      follow,
      isAnchored: () => false,
      isAbandoned: () => false,
      hasKeysIn: () => false,
      dispute() {},
    };
    return applyRole(rules, nodes[from], header as Header, shard && idOf(shard));
  };
  const owners = () =>
    topology.owners
      .slice(0, 4)
      .map((node) => nameOf(node) ?? "-")
      .join("");
  return { topology, nodes, lost, hear, owners };
}

test("a bitmap's ranges hold its slots", () => {
  const random = new Random(1);
  for (let round = 0; round < 30; round++) {
    let isSet = round % 2 === 0;
    const slots = slotsBetween(0, 16383).filter(() => (isSet = isSet !== (random.below(1 + round * 9) === 0)));
    const bitmap = bitmapOf(slots);
    expect(`${slotsIn(bitmap)}`).toBe(`${slots}`);
    expect(`${rangesIn(bitmap).flatMap(([first, last]) => slotsBetween(first, last))}`).toBe(`${slots}`);
  }
});

describe("claims", () => {
  test.each([
    { shard: "a", primary: "d" },
    { shard: "d", primary: undefined },
    { shard: undefined, primary: undefined },
  ])(
    "a managed replica that says it is the primary of shard $shard is followed only if that is ours",
    ({ shard, primary }) => {
      const { nodes, hear } = viewOf("a");
      Object.assign(nodes.d, { speaksInSync: true, isManaged: true });
      hear("d", 9, [], undefined, shard);
      expect(nameOf(nodes.a.primary)).toBe(primary);
    },
  );

  type Heard = Parameters<ReturnType<typeof viewOf>["hear"]>;
  test.each<{
    rule: string;
    self: string;
    heard: Heard[];
    owners: string;
    follows?: string;
    lost?: number[];
    stays?: true;
  }>([
    { rule: "a later epoch takes a slot", self: "c", heard: [["b", 2, [1, 2, 3]]], owners: "abbb" },
    { rule: "an earlier epoch does not", self: "c", heard: [["a", 1, [0, 1, 2]]], owners: "aabb" },
    { rule: "nor does the same one", self: "c", heard: [["a", 2, [0, 1, 2]]], owners: "aabb" },
    { rule: "a slot that is not claimed is still routed", self: "c", heard: [["b", 2, [3]]], owners: "aabb" },
    {
      rule: "but any claim takes it",
      self: "c",
      heard: [
        ["b", 2, [3]],
        ["a", 1, [0, 1, 2]],
      ],
      owners: "aaab",
    },
    {
      rule: "unless it is claimed again",
      self: "c",
      heard: [
        ["b", 2, [3]],
        ["b", 2, [2, 3]],
        ["a", 1, [0, 1, 2]],
      ],
      owners: "aabb",
    },
    { rule: "the keys of a lost slot must go", self: "a", heard: [["b", 2, [1, 2, 3]]], owners: "abbb", lost: [1] },
    { rule: "a replica deletes none itself", self: "d", heard: [["b", 2, [1, 2, 3]]], owners: "abbb", follows: "a" },
    {
      rule: "a replaced primary follows its successor",
      self: "a",
      heard: [["d", 4, [0, 1]]],
      owners: "ddbb",
      follows: "d",
      stays: true,
    },
    {
      rule: "so does its other replica",
      self: "e",
      heard: [["d", 4, [0, 1]]],
      owners: "ddbb",
      follows: "d",
      stays: true,
    },
    {
      rule: "an emptied shard joins the taker",
      self: "a",
      heard: [["b", 2, [0, 1, 2, 3]]],
      owners: "bbbb",
      follows: "b",
    },
    {
      rule: "unless replicas may not migrate",
      self: "a",
      heard: [["b", 2, [0, 1, 2, 3]]],
      owners: "bbbb",
      lost: [0, 1],
      stays: true,
    },
    {
      rule: "news of a failover from the loser leaves no gap",
      self: "c",
      heard: [["a", 4, [0, 1], "d"]],
      owners: "ddbb",
    },
    {
      rule: "a primary that joins another shard leaves its slots",
      self: "c",
      heard: [["a", 2, [2, 3], "b"]],
      owners: "--bb",
    },
    { rule: "replicas form no chain", self: "d", heard: [["a", 2, [2, 3], "b"]], owners: "--bb", follows: "b" },
    {
      rule: "a winner's overtaken packet is ignored",
      self: "c",
      heard: [
        ["d", 4, [0, 1]],
        ["d", 1, [0, 1], "a"],
      ],
      owners: "ddbb",
    },
  ])("$rule", ({ self, heard, owners, follows, lost = [], stays }) => {
    const view = viewOf(self, !stays);
    for (const packet of heard) view.hear(...packet);
    expect([view.owners(), nameOf(view.topology.myself.primary), view.lost]).toEqual([owners, follows, lost]);
  });

  test("a stale claim is answered with the newer owner", () => {
    const { topology, nodes } = viewOf("c");
    expect(overrulerOf(topology, nodes.a, { configEpoch: 1, slots: bitmapOf([0, 1, 3]) })).toBe(nodes.b);
    expect(overrulerOf(topology, nodes.a, { configEpoch: 1, slots: bitmapOf([0, 1]) })).toBeUndefined();
  });

  test("of two primaries in one epoch, the lower ID moves on", () => {
    const { topology, nodes } = viewOf("b");
    nodes.a.configEpoch = nodes.c.configEpoch = 2;
    expect([nodes.a, nodes.c].map((node) => resolveCollision(topology, node))).toEqual([false, true]);
    expect(nodes.b.configEpoch).toBeGreaterThan(3);
  });

  test("nodes that cannot hear each other take different epochs", () => {
    const epochs = [..."abcdef"].flatMap((name) => {
      const { topology } = viewOf(name);
      return [topology.takeEpoch(), topology.takeEpoch()];
    });
    expect(new Set(epochs).size).toBe(12);
    expect(Math.min(...epochs)).toBe(4);
  });
});

describe("a voter", () => {
  const ask = (view, ballot, { from = "d", epoch = 5, slots = [0, 1], isForced = false, nowMs = 0 }) => {
    view.topology.noteEpoch(epoch);
    return ballot.cast(
      view.nodes[from],
      { currentEpoch: epoch, configEpoch: 1, slots: bitmapOf(slots) },
      isForced,
      nowMs,
      1000,
    );
  };
  test.each([
    { rule: "votes for the replica of a failed primary", requests: [{}] },
    { rule: "must have slots", self: "f", requests: [{}], refusal: "no vote" },
    { rule: "votes once in an epoch", requests: [{}, {}], refusal: "have voted" },
    { rule: "refuses a past epoch", requests: [{ epoch: 2 }], refusal: "has passed" },
    { rule: "refuses a primary", requests: [{ from: "b" }], refusal: "not a replica" },
    { rule: "refuses while the primary is up", isUp: true, requests: [{}], refusal: "is up" },
    { rule: "unless it is forced", isUp: true, requests: [{ isForced: true }] },
    {
      rule: "gives a winner two timeouts",
      requests: [{}, { from: "e", epoch: 6, nowMs: 1999 }],
      refusal: "another replica",
    },
    { rule: "and no more", requests: [{}, { from: "e", epoch: 6, nowMs: 2000 }] },
    { rule: "lets the same replica try again", requests: [{}, { epoch: 6 }] },
    { rule: "refuses a stale claim", requests: [{ slots: [0, 1, 2] }], refusal: "newer owner" },
  ])("$rule", ({ self = "c", isUp, requests, refusal }) => {
    const view = viewOf(self);
    const ballot = new Ballot(view.topology);
    if (!isUp) view.nodes.a.health = "failed";
    const answer = requests.map((request) => ask(view, ballot, request)).at(-1);
    expect(answer).toEqual(refusal && expect.stringContaining(refusal));
  });
});

describe("a candidate", () => {
  const usual = { isManual: false, rank: 0, shardRank: 0, offsetsMs: Infinity, majority: 2, timeoutMs: 1000 };
  function stand(standing = {}) {
    const time = clock();
    const candidacy = new Candidacy(time, 0);
    const bidsMs: number[] = [];
    const runTo = (endMs: number) => {
      for (;;) {
        const move = candidacy.next({ ...usual, ...standing });
        if (move?.type === "win") return move.epoch;
        if (move?.type === "bid") candidacy.onBid(bidsMs.push(time.nowMs));
        if (move === undefined && time.nowMs >= endMs) return undefined;
        if (move === undefined) time.nowMs += 50;
      }
    };
    return { candidacy, bidsMs, runTo };
  }

  test.each([
    ["that is ahead asks at once", {}, 0],
    ["waits a while for the offsets of the others", { offsetsMs: -1 }, 500],
    ["gives way to one that is ahead, even if that is Redis", { rank: 1 }, 1250],
    ["gives way to other shards", { shardRank: 2 }, 200],
    ["gives way to nobody if an operator asks", { isManual: true, rank: 1, offsetsMs: -1 }, 0],
  ])("%s", (_, standing, atMs) => {
    const { runTo, bidsMs } = stand(standing);
    runTo(2000);
    expect(bidsMs[0]).toBe(atMs);
  });

  test("tries three times, and then waits until all voters are free", () => {
    const { runTo, bidsMs } = stand();
    runTo(4800);
    expect(bidsMs).toEqual([0, 250, 750, 4750]);
  });

  test.each([
    ["wins with a majority", 0, ["x1", "y1"], 1],
    ["counts a voter once", 0, ["x1", "x1"], undefined],
    ["does not add up the votes of two epochs", 300, ["x1", "y2"], undefined],
    ["can still win its earlier epoch", 300, ["x1", "y1"], 1],
    ["takes no votes that come too late", 2050, ["x1", "y1"], undefined],
  ])("%s", (_, atMs, votes, epoch) => {
    const { runTo, candidacy } = stand();
    runTo(atMs);
    for (const [voter, votedEpoch] of votes) candidacy.onVote(voter, Number(votedEpoch));
    expect(runTo(atMs)).toBe(epoch);
  });
});

describe("a node serves", () => {
  function running(self: string) {
    const [view, time] = [viewOf(self), clock()];
    const health = new Health(view.topology, time);
    const isUpAt = (nowMs: number, needsAllSlots = true) => {
      time.nowMs = nowMs;
      return health.isUp(1000, needsAllSlots);
    };
    return { ...view, isUpAt };
  }

  test("after a start, only once it can have heard of a successor", () => {
    const { isUpAt } = running("a");
    expect([isUpAt(1999), isUpAt(2000), running("c").isUpAt(0)]).toEqual([false, true, true]);
  });

  test("only once it has heard from a majority", () => {
    const { isUpAt, nodes } = running("c");
    nodes.a.heardMs = nodes.b.heardMs = -Infinity;
    expect(isUpAt(60_000)).toBe(false);
  });

  test("not while a slot has no working node, if it needs them all", () => {
    const { isUpAt, nodes } = running("c");
    nodes.a.health = "suspected";
    expect(isUpAt(2000)).toBe(true);
    nodes.a.health = "failed";
    expect([isUpAt(2000), isUpAt(2000, false)]).toEqual([false, true]);
  });

  test("not in a minority, nor for a timeout afterwards", () => {
    const { isUpAt, nodes } = running("c");
    nodes.a.health = nodes.b.health = "suspected";
    expect(isUpAt(0, false)).toBe(false);
    nodes.a.health = "ok";
    expect([isUpAt(5000), isUpAt(5999), isUpAt(6000)]).toEqual([false, false, true]);
  });
});

test.each([
  ["the spare with the lowest ID goes to a primary that lost its replica", "d", 1, 5000, "b"],
  ["the other stays", "e", 1, 5000, undefined],
  ["it waits first", "d", 1, 4999, undefined],
  ["the barrier holds it", "d", 2, 5000, undefined],
])("replica migration: %s", (_, self, barrier, nowMs, target) => {
  const { topology, nodes } = viewOf(self);
  const migration = new ReplicaMigration();
  topology.isUp = true;
  nodes.f.health = "failed";
  migration.review(topology, barrier, 0);
  expect(nameOf(migration.review(topology, barrier, nowMs))).toBe(target);
});

describe("nodes.conf", () => {
  const [a, b, c] = [..."abc"].map(idOf);
  const text = [
    `${a} 10.0.0.1:7000@17000,one.example,tls-port=7443,nodename=one,shard-id=${c} myself,master - 0 0 3 connected 0-5 9 [9->-${b}] [20-<-${b}]`,
    `${b} ::1:7001@17001,,tls-port=0,shard-id=${b} master - 0 0 4 disconnected 10-16383`,
    `${c} :0@0,,tls-port=0,shard-id=${c} slave,noaddr,nofailover ${a} 0 0 3 disconnected`,
    "vars currentEpoch 7 lastVoteEpoch 6\n",
  ].join("\n");
  const rewritten = (input: string) =>
    nodeLines(parseNodeLines(input, false) as Topology, { isTls: false, isForFile: true, toWallMs: () => 0 });

  test("is written as it was read, whatever an editor did to its lines", () => {
    expect(rewritten(text)).toBe(text);
    expect(rewritten(`\n${text.replaceAll("\n", " \r\n\r\n")}`)).toBe(text);
  });

  test("of an old Redis has no bus port", () => {
    expect(rewritten(`${a} 10.0.0.1:7000 myself,master - 0 0 3 connected`)).toContain("10.0.0.1:7000@17000");
  });

  test.each([
    ["0-5", "0-16384", 'line 1: "16384" is not a slot'],
    ["0-5", "0-x", 'line 1: "0-x" is not a slot'],
    ["myself,", "", 'the flag "myself"'],
    ["::1:7001@17001", "nowhere", 'line 2: "nowhere" is not an address'],
    ["::1:7001", "[::1]:7001", 'line 2: "[::1]:7001@17001" is not an address'],
    ["7001@17001", "60000", 'line 2: "70000" is not a port'],
    ["noaddr", "odd", 'line 3: "odd" is not a flag'],
    [" 0 0 3 disconnected", "", "line 3: it has too few fields"],
    ["lastVoteEpoch 6", "lastVoteEpoch", "line 4"],
  ])("with %j changed to %j is refused", (from, to, message) => {
    expect(() => rewritten(text.replace(from, to))).toThrow(message);
  });
});
