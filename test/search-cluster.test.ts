import { createCluster } from "redis";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { slotOf } from "../src/keyspace/slots.ts";
import { Slice } from "../src/memory/slice.ts";
import { Random } from "../src/platform/random.ts";
import { fieldsOf, type Item, randomAggregation, randomItem, readAll, SHOP_SCHEMA } from "./support/aggregation.ts";
import { Member, ProcessCluster } from "./support/cluster.ts";
import { eventually } from "./support/deployment.ts";
import { RawClient, type Word } from "./support/raw-client.ts";
import { REDSHANK, ServerProcess } from "./support/server-process.ts";
import { error, words } from "./support/session.ts";

const SCHEMA = words(`${SHOP_SCHEMA} v VECTOR FLAT 6 TYPE FLOAT32 DIM 1 DISTANCE_METRIC L2`);
const ARGS = ["--search.timeout", "0"];
/** Each owns a range of slots, and so about a third of the items. A sixth have the tag, and share one slot. */
const RANGES = [0, 5000, 11_000, 16_384];
const TAG = "{hot}";

const random = new Random(5);
const items = new Map<string, Item>();
const cluster = new ProcessCluster();
const { members } = cluster;
let single: ServerProcess;
let reference: RawClient;

const blob = (x: number) => Buffer.from(Float32Array.of(x).buffer).toString("latin1");
const slotFor = (key: string) => slotOf(Slice.from(key));
const firstOwnerOf = (key: string) => members[RANGES.findIndex((start) => start > slotFor(key)) - 1];
const anyMember = () => members[random.below(members.length)];
const run = (member: Pick<RawClient, "call">, line: string) => member.call(...words(line));

async function join(range?: [first: number, last: number]): Promise<Member> {
  const member = await Member.start(REDSHANK, ARGS);
  if (range) await member.call("CLUSTER", "ADDSLOTSRANGE", ...range);
  for (const other of members) await member.call("CLUSTER", "MEET", "127.0.0.1", other.process.port, other.busPort);
  members.push(member);
  return member;
}

async function settle(): Promise<void> {
  const known = async (member: Member) => (await member.nodes()).filter(({ flags }) => !flags.includes("handshake"));
  for (const member of members)
    await eventually("all have met", async () => (await known(member)).length === members.length);
  await cluster.settle();
}

async function expectSame(...command: Word[]): Promise<void> {
  const expected = await reference.call(...command);
  expect(expected, command.join(" ")).not.toHaveProperty("error");
  expect(await anyMember().call(...command), command.join(" ")).toEqual(expected);
}

const KNN = ["PARAMS", 2, "q", blob(77.3), "DIALECT", 2];

/** None of these depends on the order of equal results. */
async function expectSameAnswers(): Promise<void> {
  await expectSame(...words("FT.SEARCH shop * LIMIT 0 0"));
  await expectSame(...words("FT.SEARCH shop * NOCONTENT SORTBY serial LIMIT 0 1000"));
  await expectSame(...words("FT.SEARCH shop lamp|fan SORTBY serial DESC WITHSORTKEYS LIMIT 7 9 HIGHLIGHT"));
  await expectSame(...words("FT.AGGREGATE shop * GROUPBY 1 @brand REDUCE SUM 1 @price SORTBY 1 @brand"));
  await expectSame("FT.SEARCH", "shop", "*=>[KNN 30 @v $q AS d]", ...words("SORTBY d RETURN 1 d LIMIT 2 40"), ...KNN);
  await expectSame("FT.SEARCH", "shop", "lamp=>[KNN 9 @v $q]", ...words("SORTBY serial NOCONTENT LIMIT 0 4"), ...KNN);
  await expectSame("FT.AGGREGATE", "shop", "*=>[KNN 25 @v $q]", ...words("GROUPBY 0 REDUCE SUM 1 @serial"), ...KNN);
  await expectSame(...words("FT.TAGVALS shop brand"));
  await expectSame(...words("FT.SPELLCHECK shop lamb|kettle|zebra|zebre"));
  const info = await run(anyMember(), "FT.INFO shop");
  expect(info[info.indexOf("num_docs") + 1]).toBe(items.size);
  const rows = await readAll(anyMember, words("shop * LOAD 1 __key"), 70);
  expect(rows.map(([, key]) => key).sort()).toEqual([...items.keys()].sort());
}

beforeAll(async () => {
  single = await ServerProcess.start(REDSHANK, ARGS);
  reference = await RawClient.connect(single.port);
  for (let i = 0; i < 3; i++) await join([RANGES[i], RANGES[i + 1] - 1]);
  await settle();
  for (const server of [reference, members[1]]) expect(await server.call("FT.CREATE", "shop", ...SCHEMA)).toBe("OK");
  for (let serial = 0; serial < 240; serial++) {
    const key = `item:${serial % 6 === 0 ? TAG : ""}${serial}`;
    const item = { ...randomItem(random, serial), ...(serial === 1 && { title: "zebra lamp radio" }) };
    items.set(key, item);
    for (const server of [reference, firstOwnerOf(key)])
      await server.call("HSET", key, ...fieldsOf(item), "v", blob(serial));
  }
});

afterAll(() => Promise.all([cluster.stop(), single.stop()]));

describe("a cluster answers as one server with the same data does", () => {
  test("in searches, vectors, tags, spelling and cursors", expectSameAnswers);

  test.each(["TFIDF", "TFIDF.DOCNORM", "BM25", "BM25STD"])("in the scores of %s", async (scorer) => {
    for (const query of ["zebra | lamp", "zebra | (lamp radio)", "ra* @colors:{red} ~zebra", "*"]) {
      const search = ["FT.SEARCH", "shop", query, "SCORER", scorer, "DIALECT", 2, "WITHSCORES", "NOCONTENT"];
      await expectSame(...search, ...words("SORTBY serial LIMIT 0 300"));
      const [ours, theirs] = await Promise.all(
        [anyMember(), reference].map((each) => each.call(...search, "LIMIT", 3, 20)),
      );
      expect(ours.filter((_, i) => i % 2 === 0)).toEqual(theirs.filter((_, i) => i % 2 === 0));
      await expectSame(
        "FT.AGGREGATE",
        "shop",
        query,
        "SCORER",
        scorer,
        ...words("ADDSCORES SORTBY 2 @__score @serial"),
      );
    }
  });

  test("in random aggregations", async () => {
    for (let round = 0; round < 50; round++) {
      const { words, expected, actual } = randomAggregation(random);
      const rows = await readAll(anyMember, ["shop", ...words], round % 3 === 0 ? 40 : undefined);
      expect(actual(rows), words.join(" ")).toEqual(expected(items.values()));
    }
    await expectSame(...words("FT.AGGREGATE shop * GROUPBY 0 REDUCE COUNT_DISTINCTISH 1 @serial"));
    await expectSame(...words("FT.AGGREGATE shop * APPLY 1/0 AS x APPLY -inf AS y SORTBY 1 @price LIMIT 230 1"));
  });

  test("in RESP3, and in errors", async () => {
    const clients = await Promise.all([members[2].process, single].map(({ port }) => RawClient.connect(port)));
    const commands = [
      "FT.SEARCH shop zebra WITHSCORES",
      "FT.AGGREGATE shop zebra LOAD *",
      "FT.SPELLCHECK shop lamb",
      "FT.SEARCH shop (",
      "FT.SEARCH none *",
      "FT.AGGREGATE shop * GROUPBY 1 @none",
      "FT.CURSOR READ shop 7",
      "FT.CREATE shop SCHEMA a TEXT",
      "FT.CREATE other SCHEMA a NONSENSE",
      "FT.DROPINDEX none",
    ];
    const [ours, theirs] = await Promise.all(clients.map((each) => each.pipeline(["HELLO 3", ...commands].map(words))));
    expect(ours.slice(1)).toEqual(theirs.slice(1));
    expect(await run(clients[0], "FT.PROFILE shop SEARCH QUERY zebra")).toContain("profile");
  });
});

test("node-redis's cluster client searches and reads a cursor", async () => {
  const redis = await createCluster({ rootNodes: [{ url: `redis://${members[0].address}` }] }).connect();
  onTestFinished(() => redis.destroy());
  expect(await redis.ft.search("shop", "zebra")).toMatchObject({ total: 1, documents: [{ id: "item:1" }] });
  const { results, cursor } = await redis.ft.aggregateWithCursor("shop", "*", { LOAD: "@serial", COUNT: 200 });
  expect([...results, ...(await redis.ft.cursorRead("shop", cursor)).results]).toHaveLength(items.size);
});

test("the pages of equal results do not overlap", async () => {
  const keys = [];
  for (let offset = 0; offset < items.size; offset += 50) {
    keys.push(...(await run(anyMember(), `FT.SEARCH shop * NOCONTENT SORTBY brand DESC LIMIT ${offset} 50`)).slice(1));
  }
  expect(keys.sort()).toEqual([...items.keys()].sort());
});

test("a transaction or a script gets an error, not one shard's answer", async () => {
  const client = await RawClient.connect(members[0].process.port);
  for (const line of ["MULTI", "FT.SEARCH shop *", "FT.DROPINDEX shop", "FT._LIST"]) await run(client, line);
  expect(await client.call("EXEC")).toEqual([error("asks all shards"), error("asks all shards"), ["shop"]]);
  expect(await client.call("EVAL", "return redis.call('FT.AGGREGATE', 'shop', '*')", 0)).toEqual(
    error("asks all shards"),
  );
});

test("a restricted user gets no further than on one server", async () => {
  await run(members[0], "ACL SETUSER clerk on nopass +@all %R~other:*");
  const clerk = await RawClient.connect(members[0].process.port);
  await clerk.call("AUTH", "clerk", "");
  expect(await run(clerk, "FT.CREATE mine PREFIX 1 other:x SCHEMA a TEXT")).toBe("OK");
  expect(await run(clerk, "FT.SEARCH mine *")).toEqual([0]);
  for (const line of [
    "FT.SEARCH shop *",
    "FT.INFO shop",
    "FT.CREATE all SCHEMA title TEXT",
    "FT.ALIASADD alias shop",
    "FT.DROPINDEX shop",
    "FT.DROPINDEX mine DD",
    ...["QUERY shop", "CURSOR shop", "SURVEY", "EXPORT", "ADOPT", "ADD", "REMOVE"].map((rest) => `_FT.SHARD ${rest}`),
  ]) {
    expect(await run(clerk, line), line).toEqual(error("NOPERM"));
  }
  const [, cursor] = await run(members[1], "FT.AGGREGATE shop * WITHCURSOR COUNT 1");
  await run(members[0], "ACL SETUSER clerk ~item:*");
  expect(await run(clerk, `FT.CURSOR READ shop ${cursor}`)).toEqual(error("Cursor not found"));
  expect(await run(members[0], `FT.CURSOR DEL shop ${cursor}`)).toBe("OK");
  expect(await run(clerk, "FT.DROPINDEX mine")).toBe("OK");
  await run(members[0], "ACL SETUSER clerk resetkeys ~* -ft.dropindex");
  expect(await run(clerk, "_FT.SHARD SURVEY")).toContain("shop");
  expect(await run(clerk, "_FT.SHARD REMOVE 1 item: 1 item: FT.DROPINDEX shop")).toEqual(error("NOPERM"));
  await run(members[0], "ACL SETUSER clerk -ft.search");
  expect(await run(clerk, "_FT.SHARD QUERY shop")).toEqual(error("NOPERM"));
});

test("a change that fails on one shard says so, and a repeat completes it", async () => {
  const failing = members[2];
  const failOnce = async (line: string, meanwhile: unknown) => {
    await run(failing, "CONFIG SET maxmemory 1");
    expect(await run(members[0], line)).toEqual(error("failed on 1 of 3 shards, and can be repeated: OOM"));
    expect(await run(members[0], "FT.SEARCH second *")).toEqual(meanwhile);
    await run(failing, "CONFIG SET maxmemory 0");
  };
  const create = "FT.CREATE second PREFIX 1 none: SCHEMA a TEXT";
  await failOnce(create, error("a shard lacks this index"));
  expect(await run(failing, "FT.CREATE second SCHEMA b TAG")).toEqual(error("Index already exists"));
  expect(await run(failing, create)).toBe("OK");
  await failOnce("FT.ALTER second SCHEMA ADD b TAG", error("the shards differ"));
  expect(await run(failing, "FT.ALTER second SCHEMA ADD c TAG")).toEqual(error("the shards differ"));
  expect(await run(failing, "FT.ALTER second SCHEMA ADD b TAG")).toBe("OK");
  await failOnce("FT.ALIASADD alias second", [0]);
  expect(await run(failing, "FT.ALIASADD alias shop")).toEqual(error("Alias already exists"));
  expect(await run(failing, "FT.ALIASADD alias second")).toBe("OK");
  expect(await run(failing, "FT.DROPINDEX alias")).toBe("OK");
  for (const member of members) expect(await run(member, "FT._LIST")).toEqual(["shop"]);
  expect(await run(failing, "FT.CREATE brief TEMPORARY 9 SCHEMA a TEXT")).toEqual(error("not supported in a cluster"));
});

describe("with a shard that is added", () => {
  const slot = slotFor(TAG);
  const migrate = (from: Member, to: Member, keys: string[], ...options: string[]) =>
    from.call("MIGRATE", "127.0.0.1", to.process.port, "", 0, 60_000, ...options, "KEYS", ...keys);
  async function open(from: Member, to: Member): Promise<string[]> {
    expect(await to.call("CLUSTER", "SETSLOT", slot, "IMPORTING", from.id)).toBe("OK");
    expect(await from.call("CLUSTER", "SETSLOT", slot, "MIGRATING", to.id)).toBe("OK");
    return from.call("CLUSTER", "GETKEYSINSLOT", slot, 1000);
  }

  test("it takes the definitions, and each document counts once at each stage of a move", async () => {
    for (const line of ["FT.ALIASADD store shop", "FT.SYNUPDATE shop g torch lamp", "FT.DICTADD words lamp lump"]) {
      await expectSame(...words(line));
    }
    const [source, target] = [firstOwnerOf(TAG), await join()];
    await settle();
    const keys = await open(source, target);
    await migrate(source, target, keys.slice(0, 15));
    await migrate(source, target, keys.slice(15, 25), "COPY");
    expect(await run(members[0], "FT.SEARCH store * LIMIT 0 0")).toEqual([items.size]);
    for (const line of ["FT.SEARCH store torch LIMIT 0 0", "FT.SYNDUMP shop", "FT.DICTDUMP words"]) {
      expect(await run(target, line)).toEqual(await run(reference, line));
    }
    await expectSameAnswers();
    await migrate(source, target, keys.slice(15), "REPLACE");
    for (const member of [target, source]) {
      await member.call("CLUSTER", "SETSLOT", slot, "NODE", target.id);
      await expectSameAnswers();
    }
    await settle();
  });

  test("queries that race a move stay exact", async () => {
    const expected = await run(reference, "FT.AGGREGATE shop * GROUPBY 0 REDUCE SUM 1 @serial REDUCE COUNT 0");
    let isMoving = true;
    // The source becomes a replica once it has no slot, which disconnects the clients that wait there.
    const asking = members.slice(0, 3).map(async ({ process }) => {
      const client = await RawClient.connect(process.port);
      const answers = [];
      while (isMoving)
        answers.push(await run(client, "FT.AGGREGATE shop * GROUPBY 0 REDUCE SUM 1 @serial REDUCE COUNT 0"));
      return answers;
    });
    const [source, target] = [members[3], members[0]];
    for (const key of await open(source, target)) await migrate(source, target, [key]);
    for (const member of [target, source]) await member.call("CLUSTER", "SETSLOT", slot, "NODE", target.id);
    isMoving = false;
    for (const answer of (await Promise.all(asking)).flat()) expect(answer).toEqual(expected);
  });

  test("a replica asks the primaries, and has had its definitions from its own", async () => {
    const replica = members[3];
    await replica.call("CLUSTER", "REPLICATE", members[0].id);
    await settle();
    expect(await run(members[1], "FT.ALIASUPDATE market shop")).toBe("OK");
    await expect.poll(() => run(replica, "FT.SEARCH market * LIMIT 0 0")).toEqual([items.size]);
  });

  test("DD deletes an index's documents on every shard and replica", async () => {
    for (const line of ["FT.CREATE ones PREFIX 1 item:1 SCHEMA title TEXT", "FT.DROPINDEX ones DD"]) {
      for (const server of [reference, members[2]]) expect(await run(server, line)).toBe("OK");
    }
    await expectSame(...words("FT.SEARCH shop * NOCONTENT SORTBY serial LIMIT 0 1000"));
    await expect.poll(() => members[3].call("DBSIZE")).toBe(await members[0].call("DBSIZE"));
  });
});

test("a shard that is down is an error, and no definition changes", async () => {
  await members[2].process.stop();
  for (const line of ["FT.SEARCH shop *", "FT.AGGREGATE shop *", "FT.INFO shop", "FT.DROPINDEX shop"]) {
    expect(await run(members[0], line), line).toEqual({ error: expect.stringMatching(/did not answer|CLUSTERDOWN/) });
  }
  expect(await run(members[0], "FT._LIST")).toEqual(["shop"]);
});
