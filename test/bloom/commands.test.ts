import { createClient } from "redis";
import { describe, expect, onTestFinished, test } from "vitest";
import { Draw } from "../differential/rule.ts";
import { RawClient } from "../support/raw-client.ts";
import { REDSHANK, ServerProcess } from "../support/server-process.ts";
import { error, startSession } from "../support/session.ts";

const named = (prefix: string, count: number) => Array.from({ length: count }, (_, i) => `${prefix}${i}`);
const sum = (numbers: number[]) => numbers.reduce((a, b) => a + b);

test.each([
  ["BF.RESERVE new 0.01 9000000000000000000", "Insufficient memory"],
  ["BF.RESERVE new 0.01 100000000", "Insufficient memory"],
  ["BF.RESERVE new nan 10", "bad error rate"],
  ["BF.RESERVE new 0.1 10 EXPANSION 4294967296", "bad expansion"],
  ["BF.INSERT new CAPACITY 100000000 ITEMS a", "Insufficient memory"],
  ["BF.INSERT new NOCREATE ITEMS a", "not found"],
  ["BF.ADD digest a", "WRONGTYPE"],
  ["CF.RESERVE new 9000000000000000000", "Insufficient memory"],
  ["CF.RESERVE new 3", "Capacity must be at least"],
  ["CF.RESERVE new 100 junk BUCKETSIZE", "Couldn't parse BUCKETSIZE"],
  ["CBF.RESERVE new 1e-300 100000", "Insufficient memory"],
  ["CBF.RESERVE new 1 10", "error rate range"],
  ["CBF.EXISTS digest a", "WRONGTYPE"],
  ["CMS.INITBYDIM new 100000 100000", "Insufficient memory"],
  ["CMS.INITBYPROB new 0.1 1e-300", "invalid init arguments"],
  ["CMS.INITBYPROB new nan 0.1", "invalid overestimation"],
  ["CMS.INCRBY sketch a 1 b -1", "cannot be negative"],
  ["CMS.MERGE sketch 2 sketch wider", "width/depth is not equal"],
  ["CMS.MERGE sketch 1 sketch WEIGHTS 4294967296", "overflow"],
  ["CMS.MERGE sketch 1 sketch WEIGHTS -1", "overflow"],
  ["TOPK.RESERVE new 4000000000", "Insufficient memory"],
  ["TOPK.RESERVE new 5 4000000000 4000000000 0.9", "Insufficient memory"],
  ["TOPK.RESERVE new 5 8 7 nan", "invalid decay"],
  ["TOPK.INCRBY top a 1 b 100001", "increment must be"],
  ["TDIGEST.CREATE new COMPRESSION 9000000000000000000", "allocation failed"],
  ["TDIGEST.ADD digest 1 nan", "error parsing val"],
  ["TDIGEST.ADD digest 1 inf", "finite number"],
  ["TDIGEST.MERGE digest 1 digest COMPRESSION 1000000", "allocation of destination"],
  ["TDIGEST.MERGE digest 2 digest sketch", "WRONGTYPE"],
  ["TDIGEST.QUANTILE digest 0.5 2", "should be in [0,1]"],
])("%s is refused, and changes nothing", async (line, text) => {
  const { server, run } = await startSession({ maxmemory: "20mb" });
  const setup = ["CMS.INITBYDIM sketch 9 2", "CMS.INCRBY sketch a 3", "CMS.INITBYDIM wider 10 2", "TOPK.RESERVE top 2"];
  for (const each of [...setup, "TDIGEST.CREATE digest", "TDIGEST.ADD digest 5"]) await run(each);
  const contents = () => Promise.all(["new", "sketch", "top", "digest"].map((key) => run(`DUMP ${key}`)));
  const before = await contents();
  const effects = server.recordEffects();
  expect(await run(line)).toEqual(error(text));
  expect([await contents(), effects()]).toEqual([before, []]);
});

describe("Bloom filters", () => {
  test("one that scales from the default size keeps its items and its error rate", async () => {
    const { client, run } = await startSession();
    await client.call("BF.MADD", "b", ...named("in", 30_000));
    expect(await run("BF.INFO b FILTERS")).toEqual([9]);
    expect(sum(await client.call("BF.MEXISTS", "b", ...named("in", 30_000)))).toBe(30_000);
    expect(sum(await client.call("BF.MEXISTS", "b", ...named("out", 50_000)))).toBeLessThanOrEqual(500);
  });

  test("one that does not scale takes its capacity, and the reply ends where it is full", async () => {
    const { run } = await startSession();
    expect(await run("BF.INSERT b CAPACITY 2 NONSCALING ITEMS a a b c d")).toEqual([1, 0, 1, error("is full")]);
    expect([await run("BF.ADD b c"), await run("BF.ADD b a"), await run("BF.CARD b")]).toEqual([error("full"), 0, 2]);
  });

  test("the log says how a filter was made, and has only the items that went in", async () => {
    const { server, run } = await startSession({ maxmemory: "20mb", "bf.strict-error-rate": "no" });
    const effects = server.recordEffects();
    const refused = error("problem inserting");
    expect(await run("BF.INSERT b CAPACITY 1 EXPANSION 90000000 ITEMS a a b")).toEqual([1, 0, refused]);
    expect([await run("BF.ADD b a"), await run("BF.ADD b c")]).toEqual([0, refused]);
    expect(effects().map((command) => command.join(" "))).toEqual([
      "MULTI",
      "BF.RESERVE b 0.01 1 EXPANSION 90000000",
      "BF.MADD b a",
      "EXEC",
    ]);
  });

  test("a config file's line for RedisBloom sets the defaults", async () => {
    const line = "loadmodule /opt/redisbloom.so ERROR_RATE 0.004 initial_size 400 CF_MAX_EXPANSIONS 1\n";
    const server = await ServerProcess.start(REDSHANK, [], line);
    onTestFinished(() => server.stop());
    const client = await RawClient.connect(server.port);
    await client.call("BF.ADD", "b", "a");
    expect(await client.call("BF.INFO", "b", "CAPACITY")).toEqual([400]);
    expect(await client.call("CONFIG", "GET", "bf.error-rate")).toEqual(["bf.error-rate", "0.004"]);
    expect(await client.call("CF.ADD", "c", "a")).toEqual(error("Maximum expansions"));
    await expect(ServerProcess.start(REDSHANK, [], "loadmodule redisbloom.so ERROR_RATE 2")).rejects.toThrow("between");
  });
});

describe("cuckoo filters", () => {
  test("deletions and the compactions that they start lose no other item", async () => {
    const { client, run } = await startSession();
    const items = named("item", 5000);
    await run("CF.RESERVE c 64 EXPANSION 2");
    await client.call("CF.INSERT", "c", "ITEMS", ...items);
    const grown = (await run("CF.INFO c"))[5];
    await client.pipeline(items.slice(200).map((item) => ["CF.DEL", "c", item]));
    expect((await run("CF.INFO c"))[5]).toBeLessThan(grown);
    expect(sum(await client.call("CF.MEXISTS", "c", ...items.slice(0, 200)))).toBe(200);
  });

  test("one command cannot add sub-filters without end", async () => {
    const { client, run } = await startSession();
    const replies = await client.call("CF.INSERT", "c", "CAPACITY", 4, "ITEMS", ...Array(4100).fill("same"));
    expect([replies[0], replies.at(-1), (await run("CF.INFO c"))[5]]).toEqual([1, -1, 1024]);
  });
});

describe("counting Bloom filters", () => {
  test("they count each addition and deletion", async () => {
    const { run } = await startSession();
    expect([await run("CBF.DEL c a"), await run("CBF.COUNT c a"), await run("EXISTS c")]).toEqual([0, 0, 0]);
    expect([await run("CBF.MADD c a b a"), await run("CBF.COUNT c a")]).toEqual([[1, 1, 0], 2]);
    expect([await run("CBF.DEL c a"), await run("CBF.DEL c b"), await run("CBF.DEL c b")]).toEqual([1, 1, 0]);
    expect(await run("CBF.MEXISTS c a b")).toEqual([1, 0]);
  });

  test("a counter stops at 255, and then never falls", async () => {
    const { client, run } = await startSession();
    const repeat = (name: string, count: number) => client.pipeline(Array(count).fill([name, "c", "a"]));
    await repeat("CBF.ADD", 254);
    await repeat("CBF.DEL", 254);
    expect(await run("CBF.COUNT c a")).toBe(0);
    await repeat("CBF.ADD", 300);
    expect(await run("CBF.COUNT c a")).toBe(255);
    await repeat("CBF.DEL", 400);
    await run("COPY c copy");
    expect(await run("CBF.COUNT copy a")).toBe(255);
    expect((await run("CBF.INFO copy")).slice(6)).toEqual((await run("CBF.INFO c")).slice(6));
    expect((await run("CBF.INFO c")).at(-1)).toBe(7);
  });

  test("a full one keeps its error rate, and deletions make room", async () => {
    const { client, run } = await startSession();
    const items = named("in", 1200);
    await run("CBF.RESERVE c 0.05 1000");
    const replies = await client.call("CBF.MADD", "c", ...items);
    expect(replies.findIndex((reply) => reply.error?.includes("full"))).toBeGreaterThanOrEqual(1000);
    expect(sum(await client.call("CBF.MEXISTS", "c", ...named("out", 40_000)))).toBeLessThanOrEqual(2000);
    await client.pipeline(items.slice(0, 500).map((item) => ["CBF.DEL", "c", item]));
    expect(sum(await client.call("CBF.MEXISTS", "c", ...items.slice(500, 1000)))).toBe(500);
    expect(sum(await client.call("CBF.MADD", "c", ...named("more", 300)))).toBeGreaterThan(280);
  });
});

describe("sketches", () => {
  test("a count stops at 2^32 - 1, and the total goes on exactly", async () => {
    const { run } = await startSession();
    await run("CMS.INITBYDIM s 100 2");
    expect(await run("CMS.INCRBY s a 9007199254740993 b 2")).toEqual([error("overflow"), 2]);
    await run("COPY s copy");
    expect(await run("CMS.QUERY copy a")).toEqual([2 ** 32 - 1]);
    expect((await run("CMS.INFO copy")).at(-1)).toBe(9007199254740995n);
  });

  test("wearing down a rival's count takes as long as the decay says, in one increment or in single steps", async () => {
    const { client, run } = await startSession();
    const rows = 400;
    // The step from each count takes 1 / decay^count tries on average, and the last try counts for the new owner.
    const expected = sum(Array.from({ length: 20 }, (_, i) => 0.9 ** -(i + 1))) - 1;
    const cost = async (...command: string[]) => {
      for (const line of ["DEL t", `TOPK.RESERVE t 1 1 ${rows} 0.9`, "TOPK.INCRBY t owner 20"]) await run(line);
      await client.call(...command);
      const payload: string = await run("DUMP t");
      // The cells are the payload's string of 3,200 bytes.
      const cells = Buffer.from(payload, "latin1").subarray(payload.indexOf("\x05\x4c\x80") + 3);
      return 250 - sum(Array.from({ length: rows }, (_, row) => cells.readUInt32LE(8 * row + 4))) / rows;
    };
    await run("CONFIG SET rdbcompression no");
    expect(await cost("TOPK.INCRBY", "t", "rival", "250")).toBeCloseTo(expected, -0.6);
    expect(await cost("TOPK.ADD", "t", ...Array(250).fill("rival"))).toBeCloseTo(expected, -0.6);
  });

  test("a Top-K keeps any bytes of an item", async () => {
    const { client, run } = await startSession();
    await run("TOPK.RESERVE t 2 50 3 0.9");
    await client.call("TOPK.INCRBY", "t", "a\0b", 3, "", 2);
    await client.call("RESTORE", "copy", 0, await run("DUMP t"));
    expect(await run("TOPK.LIST copy WITHCOUNT")).toEqual(["a\0b", 3, "", 2]);
    expect(await run("TOPK.INCRBY copy c 9 d 9")).toEqual(["", "a\0b"]);
  });

  test("a small t-digest is exact", async () => {
    const { client, run } = await startSession();
    const ranks = Array.from({ length: 22 }, (_, i) => i);
    await run("TDIGEST.CREATE d");
    expect([await run("TDIGEST.MIN d"), await run("TDIGEST.CDF d 1"), await run("TDIGEST.RANK d 1")]).toEqual([
      "nan",
      ["nan"],
      [-2],
    ]);
    await client.call("TDIGEST.ADD", "d", ...ranks.toReversed());
    expect(await client.call("TDIGEST.BYRANK", "d", ...ranks)).toEqual(ranks.map(String));
    expect(await client.call("TDIGEST.RANK", "d", ...ranks)).toEqual(ranks);
    expect(await client.call("TDIGEST.REVRANK", "d", ...ranks)).toEqual(ranks.toReversed());
  });

  test("a t-digest of the largest doubles stays finite and in order", async () => {
    const { client, run } = await startSession();
    const draw = new Draw(1);
    await run("TDIGEST.CREATE d COMPRESSION 5");
    await client.call(
      "TDIGEST.ADD",
      "d",
      ...draw.several(500, 500, () => draw.pick(-1, 1) * draw.pick(1.7e308, 1e308)),
    );
    const quantiles = (await run("TDIGEST.QUANTILE d 0 0.2 0.4 0.5 0.6 0.8 1")).map(Number);
    const others = [await run("TDIGEST.TRIMMED_MEAN d 0 0.3"), ...(await run("TDIGEST.CDF d 0 1e308"))].map(Number);
    expect([...quantiles, ...others].filter((each) => !Number.isFinite(each))).toEqual([]);
    expect(quantiles).toEqual(quantiles.toSorted((a, b) => a - b));
    expect(await run("COPY d copy")).toBe(1);
  });

  test("a merge into a t-digest ends its expiry, and refuses a weight beyond 2^53", async () => {
    const { run } = await startSession();
    for (const line of ["TDIGEST.CREATE d", "TDIGEST.ADD d 1 2", "EXPIRE d 100"]) await run(line);
    for (let i = 0; i < 51; i++) expect(await run("TDIGEST.MERGE d 1 d")).toBe("OK");
    expect([await run("TDIGEST.MERGE d 1 d"), await run("TTL d")]).toEqual([error("overflow"), -1]);
    expect(await run("TDIGEST.QUANTILE d 0 1")).toEqual(["1", "2"]);
  });

  test("a user needs access to the sources of a merge", async () => {
    const { run } = await startSession();
    for (const line of ["TDIGEST.CREATE secret", "ACL SETUSER ann on nopass +@all ~mine", "AUTH ann any"])
      await run(line);
    expect(await run("TDIGEST.MERGE mine 1 secret")).toEqual(error("NOPERM"));
    expect(await run("CMS.MERGE mine 1 secret")).toEqual(error("NOPERM"));
  });
});

test.each([2, 3] as const)("node-redis's commands work in RESP%i", async (RESP) => {
  const { server } = await startSession();
  const client = await createClient({ url: server.url, RESP }).connect();
  onTestFinished(() => client.destroy());
  const { bf, cf, cms, topK, tDigest } = client;
  const [yes, no] = [true, false];

  await bf.reserve("b", 0.01, 50, { EXPANSION: 4 });
  expect([await bf.add("b", "a"), await bf.mAdd("b", ["a", "b"]), await bf.card("b")]).toEqual([yes, [no, yes], 2]);
  expect(await bf.insert("b", ["c"], { CAPACITY: 9, ERROR: 0.1, NOCREATE: true })).toEqual([yes]);
  expect([await bf.exists("b", "a"), await bf.mExists("b", ["c", "d"])]).toEqual([yes, [yes, no]]);
  expect(await bf.info("b")).toMatchObject({ Capacity: 50, "Number of items inserted": 3, "Expansion rate": 4 });

  await cf.reserve("c", 100, { BUCKETSIZE: 4, MAXITERATIONS: 30, EXPANSION: 2 });
  expect([await cf.add("c", "a"), await cf.addNX("c", "a"), await cf.insert("c", ["a"])]).toEqual([yes, no, [yes]]);
  expect([await cf.insertNX("c", ["a", "b"]), await cf.count("c", "a")]).toEqual([[0, 1], 2]);
  expect([await cf.del("c", "b"), await cf.exists("c", "b")]).toEqual([yes, no]);
  expect(await cf.info("c")).toMatchObject({ "Bucket size": 4, "Number of items deleted": 1 });

  const binary = client.withTypeMapping({ 36: Buffer });
  for (const [family, key] of [
    [binary.bf, "b"],
    [binary.cf, "c"],
  ] as const) {
    for (let part = await family.scanDump(key, 0); part.iterator > 0; part = await family.scanDump(key, part.iterator))
      await family.loadChunk(`${key}2`, part.iterator, part.chunk);
    expect(await family.exists(`${key}2`, "a")).toBe(yes);
  }

  await Promise.all([cms.initByDim("s", 200, 7), cms.initByProb("s2", 0.01, 0.01)]);
  expect(await cms.incrBy("s", [{ item: "a", incrementBy: 2 }])).toEqual([2]);
  await cms.merge("s2", [{ name: "s", weight: 3 }]);
  expect([await cms.query("s2", "a"), await cms.info("s2")]).toEqual([[6], { width: 200, depth: 7, count: 6 }]);

  await topK.reserve("t", 1, { width: 50, depth: 3, decay: 0.9 });
  expect([await topK.add("t", "a"), await topK.incrBy("t", { item: "b", incrementBy: 4 })]).toEqual([[null], ["a"]]);
  expect([await topK.list("t"), await topK.listWithCount("t")]).toEqual([["b"], [{ item: "b", count: 4 }]]);
  expect([await topK.query("t", ["a", "b"]), await topK.count("t", "b")]).toEqual([[no, yes], [4]]);
  expect(await topK.info("t")).toEqual({ k: 1, width: 50, depth: 3, decay: 0.9 });

  await tDigest.create("d", { COMPRESSION: 200 });
  await tDigest.add("d", [1, 2, 3, 4]);
  await tDigest.merge("d2", ["d"], { OVERRIDE: true });
  await tDigest.reset("d");
  expect([await tDigest.min("d"), await tDigest.max("d2"), await tDigest.trimmedMean("d2", 0, 1)]).toEqual([
    NaN,
    4,
    2.5,
  ]);
  expect([await tDigest.quantile("d2", [0.5]), await tDigest.cdf("d2", [2.5])]).toEqual([[3], [0.5]]);
  expect([await tDigest.rank("d2", [2]), await tDigest.revRank("d2", [2])]).toEqual([[1], [2]]);
  expect([await tDigest.byRank("d2", [0, 4]), await tDigest.byRevRank("d2", [0])]).toEqual([[1, Infinity], [4]]);
  expect(await tDigest.info("d2")).toMatchObject({ Compression: 200, Observations: 4 });
});
