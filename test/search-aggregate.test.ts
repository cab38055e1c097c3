import { createClient } from "redis";
import { describe, expect, onTestFinished, test } from "vitest";
import { Random } from "../src/platform/random.ts";
import { fieldsOf, type Item, randomAggregation, randomItem, readAll, SHOP_SCHEMA } from "./support/aggregation.ts";
import { error, startSession, words } from "./support/session.ts";

/** Item `i` has the serial `i`, one of three brands, and a price unless it is the first. */
async function startShop(count = 6) {
  const session = await startSession();
  await session.run("FT.CONFIG SET TIMEOUT 0");
  await session.run(`FT.CREATE shop ${SHOP_SCHEMA}`);
  const items = Array.from({ length: count }, (_, i) => {
    const title = i % 2 === 0 ? "Red lamp" : "Blue kettle";
    return fieldsOf({ serial: i, brand: ["Acme", "Bolt", "Corvid"][i % 3], title, ...(i > 0 && { price: i / 2 }) });
  });
  await session.client.pipeline(items.map((fields, i) => ["HSET", `item:${i}`, ...fields]));
  const aggregate = (line: string) => session.client.call("FT.AGGREGATE", "shop", ...line.split(/ (?!\S*\])/));
  return { ...session, aggregate };
}

test("random pipelines under random writes agree with a brute-force model", async () => {
  const { client, run } = await startSession();
  const random = new Random(11);
  const items = new Map<string, Item>();
  await run("FT.CONFIG SET TIMEOUT 0");
  await run(`FT.CREATE shop ${SHOP_SCHEMA}`);
  for (let round = 0, serial = 0; round < 200; round++) {
    const writes = Array.from({ length: round % 10 === 0 ? 120 : 2 }, () => {
      const key = `item:${random.below(400)}`;
      items.delete(key);
      if (random.below(5) === 0) return [["DEL", key]];
      items.set(key, randomItem(random, serial++));
      return [
        ["DEL", key],
        ["HSET", key, ...fieldsOf(items.get(key) as Item)],
      ];
    });
    await client.pipeline(writes.flat());
    const { words, expected, actual } = randomAggregation(random);
    const rows = await readAll(() => client, ["shop", ...words], round % 3 === 0 ? 1 + random.below(50) : undefined);
    expect(actual(rows), words.join(" ")).toEqual(expected(items.values()));
  }
});

describe("steps", () => {
  test.each<[string, unknown]>([
    ["@serial:[0 1]", [2, [], []]],
    ["* LIMIT 0 0", [6]],
    ["* LOAD 1 @serial LIMIT 1 1", [2, ["serial", "1"]]],
    ["* LOAD 1 @serial LIMIT 1 1 WITHCOUNT", [6, ["serial", "1"]]],
    ["@serial:[0 0] LOAD 5 @__key @title AS t nothing", [1, ["__key", "item:0", "t", "Red lamp"]]],
    ["@serial:[0 0] LOAD * APPLY upper(@brand) AS brand", [1, words("brand ACME serial 0 title").concat("Red lamp")]],
    ["* SORTBY 2 @brand DESC MAX 1", [6, ["brand", "corvid"]]],
    ["* LIMIT 0 1 SORTBY 2 @price DESC", [6, ["price", "2.5"]]],
    ["* SORTBY 2 @price DESC LIMIT 5 5", [6, []]],
    ["* SORTBY 1 @serial FILTER @serial>3 LIMIT 0 1", [1, ["serial", "4"]]],
    ["* GROUPBY 0 REDUCE avg 1 @price", [1, ["__generated_aliasavgprice", "1.5"]]],
    ["* GROUPBY 1 @price REDUCE COUNT 0 AS n SORTBY 1 @price MAX 1", [6, ["price", null, "n", "1"]]],
    ["nothing GROUPBY 0 REDUCE COUNT 0", [0]],
    ["* GROUPBY 0 REDUCE FIRST_VALUE 3 @serial BY @price AS s", [1, ["s", "1"]]],
    ["@serial:[$n $n] APPLY @serial*$n PARAMS 2 n 3 DIALECT 2", [1, ["serial", "3", "@serial*$n", "9"]]],
    ["red|lam*|kettle VERBATIM APPLY matched_terms() AS m LIMIT 0 1", [1, ["m", ["red", "lamp"]]]],
  ])("%s", async (line, expected) => expect(await (await startShop()).aggregate(line)).toEqual(expected));

  test("ADDSCORES gives the scores of FT.SEARCH", async () => {
    const { run, aggregate } = await startShop();
    const [, key, score] = await run("FT.SEARCH shop lamp SCORER BM25STD WITHSCORES NOCONTENT");
    const [, row] = await aggregate("lamp SCORER BM25STD ADDSCORES LOAD 1 __key SORTBY 2 @__score DESC");
    expect(row).toEqual(["__score", `${Number(Number(score).toPrecision(12))}`, "__key", key]);
  });

  test("a vector query gives its distances", async () => {
    const { client, run } = await startSession();
    const blob = (x: number) => Buffer.from(Float32Array.of(x).buffer).toString("latin1");
    await run("FT.CREATE near SCHEMA v VECTOR FLAT 6 TYPE FLOAT32 DIM 1 DISTANCE_METRIC L2");
    for (const x of [1, 5, 3, 10]) await client.call("HSET", `p${x}`, "v", blob(x));
    const steps = words("LOAD 2 __key d SORTBY 1 @d DIALECT 2 PARAMS 2 q");
    expect(await client.call("FT.AGGREGATE", "near", "*=>[KNN 2 @v $q AS d]", ...steps, blob(6))).toEqual([
      2,
      words("d 1 __key p5"),
      words("d 9 __key p3"),
    ]);
  });

  test("samples are even, and estimates are near", async () => {
    const { aggregate } = await startShop(4000);
    const line = "* GROUPBY 0 REDUCE RANDOM_SAMPLE 2 @serial 1000 AS s REDUCE COUNT_DISTINCTISH 1 @serial AS n";
    const [, [, sample, , estimate]] = await aggregate(line);
    expect(new Set(sample).size).toBe(1000);
    expect(Math.abs(sample.filter((serial) => serial < 2000).length - 500)).toBeLessThan(100);
    expect(Math.abs(estimate / 4000 - 1)).toBeLessThan(0.1);
  });

  test("distinct values are counted beyond the first groups and the first values", async () => {
    const { aggregate } = await startShop(600);
    const count = "REDUCE COUNT_DISTINCT 1 @v AS n GROUPBY 1 @n REDUCE COUNT 0 AS groups";
    expect(await aggregate(`* APPLY @serial%2 AS v APPLY floor(@serial/2)%290 AS k GROUPBY 1 @k ${count}`)).toEqual([
      1,
      words("n 2 groups 290"),
    ]);
    const many = `APPLY split('${Array.from({ length: 60 }, (_, i) => i)}') AS i GROUPBY 2 @serial @i APPLY (@serial*60+@i)%35000 AS v`;
    expect(await aggregate(`* ${many} GROUPBY 0 ${count}`)).toEqual([1, words("n 35000 groups 1")]);
  });

  test("bad arguments name their cause", async () => {
    const { aggregate } = await startShop();
    for (const [line, message] of [
      ["GROUPBY 1 brand", "Did you mean `@brand`?"],
      ["GROUPBY 2 @brand", "Bad arguments for GROUPBY"],
      ["GROUPBY 1 @nothing", "Property `nothing` not loaded nor in schema"],
      ["GROUPBY 1 @brand SORTBY 1 @price", "Property `price` not loaded nor in pipeline"],
      ["GROUPBY 1 @brand REDUCE COUNT 0 AS brand", "specified more than once"],
      ["GROUPBY 0 REDUCE MEDIAN 1 @price", "No such reducer: MEDIAN"],
      ["GROUPBY 0 REDUCE SUM 0", "Missing arguments for SUM"],
      ["GROUPBY 0 REDUCE SUM 2 @price x", "Unknown argument `x`"],
      ["GROUPBY 0 REDUCE QUANTILE 2 @price 2", "between 0.0 and 1.0"],
      ["GROUPBY 0 LOAD 1 @price", "LOAD cannot be applied"],
      ["SORTBY 1 price", "MISSING ASC or DESC"],
      ["APPLY 1+) AS x", "Syntax error at offset 2"],
      ["APPLY @price*2 AS x", "consider using EXISTS if applicable for price"],
      ["WITHCURSOR COUNT 0", "Bad arguments for COUNT"],
      ["NONSENSE", "Unknown argument `NONSENSE` at position 1"],
      ["FILTER 1 ".repeat(257).trim(), "limited to 256 steps"],
    ]) {
      expect.soft(await aggregate(`* ${line}`), line).toEqual(error(message));
    }
  });

  test("a bound on memory, rows or time is an error", async () => {
    const { run, aggregate } = await startShop(500);
    const doubling = "APPLY format('%s%s',@t,@t) AS t ".repeat(30).trim();
    expect(await aggregate(`* LOAD 3 title AS t ${doubling}`)).toEqual(error("format is limited"));
    const lists = [..."abcdef"].map((name) => `APPLY split('${"x,".repeat(100)}') AS ${name}`).join(" ");
    expect(await aggregate(`* ${lists} GROUPBY 6 @a @b @c @d @e @f TIMEOUT 5`)).toEqual(error("Timeout limit"));
    await run("CONFIG SET search.aggregate_max_memory 10000");
    for (const line of ["LOAD *", "GROUPBY 1 @serial", "SORTBY 1 @serial", "GROUPBY 0 REDUCE TOLIST 1 @serial"]) {
      expect(await aggregate(`* ${line}`)).toEqual(error("AGGREGATE_MAX_MEMORY"));
    }
    expect(await aggregate("* SORTBY 2 @serial DESC MAX 3")).toHaveLength(4);
    await run("FT.CONFIG SET MAXAGGREGATERESULTS 2");
    expect(await aggregate("* GROUPBY 1 @brand")).toEqual(error("MAXAGGREGATERESULTS"));
  });
});

describe("cursors", () => {
  test("each document comes once, as it is by then, through rewrites and renumbering", async () => {
    const { client, run, aggregate } = await startShop(300);
    const [first, cursor] = await aggregate("* LOAD 2 @serial @brand FILTER @brand!='Gone' WITHCURSOR COUNT 100");
    for (const brand of ["Old", "New"]) {
      await client.pipeline(Array.from({ length: 300 }, (_, i) => ["HSET", `item:${i}`, "brand", brand]));
    }
    await client.pipeline(
      ["DEL item:100", "HSET item:101 brand Gone", "HSET item:300 serial 300 brand New"].map(words),
    );
    const [rest, end] = await run(`FT.CURSOR READ shop ${cursor} COUNT 500`);
    expect([first.length, end]).toEqual([101, 0]);
    expect(rest.slice(1)).toEqual(Array.from({ length: 198 }, (_, i) => words(`serial ${102 + i} brand New`)));
    expect(await run(`FT.CURSOR READ shop ${cursor}`)).toEqual(error("Cursor not found"));
  });

  test("sorted rows are as they were at the start", async () => {
    const { run, aggregate } = await startShop(3);
    const [, cursor] = await aggregate("* SORTBY 2 @serial DESC WITHCURSOR COUNT 2");
    await run("DEL item:0");
    expect(await run(`FT.CURSOR READ shop ${cursor}`)).toEqual([[3, ["serial", "0"]], 0]);
  });

  test("one ends when it is idle, deleted, or its index is dropped", async () => {
    const { server, run, aggregate } = await startShop();
    const open = async () => (await aggregate("* WITHCURSOR COUNT 1 MAXIDLE 1000"))[1];
    const [idle, used, deleted] = [await open(), await open(), await open()];
    expect(await run(`FT.CURSOR DEL shop ${deleted}`)).toBe("OK");
    expect(await run(`FT.CURSOR DEL shop ${deleted}`)).toEqual(error("Cursor does not exist"));
    for (let i = 0; i < 2; i++) {
      server.clock.advance(600);
      expect(await run(`FT.CURSOR READ shop ${used}`)).toEqual([[6, []], used]);
    }
    expect(await run(`FT.CURSOR READ shop ${idle}`)).toEqual(error("Cursor not found"));
    await run("FT.DROPINDEX shop");
    await run(`FT.CREATE shop ${SHOP_SCHEMA}`);
    expect(await run(`FT.CURSOR READ shop ${used}`)).toEqual(error("Cursor not found"));
  });

  test("their number and memory are bounded", async () => {
    const { server, run, aggregate } = await startShop(100);
    const open = () => aggregate("* WITHCURSOR COUNT 1");
    await run("FT.CONFIG SET INDEX_CURSOR_LIMIT 1");
    expect(await open()).toHaveLength(2);
    expect(await open()).toEqual(error("INDEX_CURSOR_LIMIT of 1"));
    expect(await run("FT.INFO shop")).toContainEqual(expect.arrayContaining(["index_total", 1]));
    await run("CONFIG SET search.index_cursor_limit 9 search.cursor_max_memory 8000");
    expect(await open()).toEqual(error("CURSOR_MAX_MEMORY"));
    server.clock.advance(300_001);
    expect(await open()).toHaveLength(2);
  });

  test("only their user reads them, and only while it may read the index", async () => {
    const { server, run } = await startShop();
    await run("ACL SETUSER clerk on nopass +@all ~item:*");
    const clerk = await server.connect();
    await clerk.call("AUTH", "clerk", "");
    const [, cursor] = await clerk.call(...words("FT.AGGREGATE shop * WITHCURSOR COUNT 1"));
    expect(await run(`FT.CURSOR READ shop ${cursor}`)).toEqual(error("Cursor not found"));
    expect(await run(`FT.CURSOR DEL shop ${cursor}`)).toEqual(error("Cursor does not exist"));
    expect(await clerk.call("FT.CURSOR", "READ", "shop", cursor)).toHaveLength(2);
    await run("ACL SETUSER clerk resetkeys ~other:*");
    expect(await clerk.call("FT.CURSOR", "READ", "shop", cursor)).toEqual(error("NOPERM"));
  });
});

test("the FILTER of FT.CREATE follows writes", async () => {
  const { run } = await startSession();
  expect(await run("FT.CREATE i FILTER @n> SCHEMA n NUMERIC")).toEqual(error("Syntax error at offset 3"));
  await run("HSET a years 30 kind x");
  await run("FT.CREATE i FILTER @age>17&&@kind=='x'&&@__key!='c' SCHEMA years AS age NUMERIC");
  for (const line of ["b years 9 kind x", "c years 40 kind x", "d kind x", "e years 18 kind x"])
    await run(`HSET ${line}`);
  expect(await run("FT.SEARCH i * NOCONTENT SORTBY age")).toEqual([2, "e", "a"]);
  await run("HSET a kind y");
  expect(await run("FT.SEARCH i * NOCONTENT")).toEqual([1, "e"]);
  await run("FT.ALTER i SCHEMA ADD type AS kind TAG");
  await run("HSET a type x");
  expect(await run("FT.SEARCH i * NOCONTENT")).toEqual([1, "a"]);
});

test("JSON documents give their first values, and show all of them from dialect 3 on", async () => {
  const { run } = await startSession();
  await run("FT.CREATE j ON JSON FILTER @n>0 SCHEMA $.n AS n NUMERIC $.tags[*] AS tag TAG SORTABLE");
  await run('JSON.SET a $ {"n":1.5,"tags":["X","y"],"on":true,"in":{"k":1}}');
  await run('JSON.SET b $ {"n":2,"tags":["X"]}');
  await run('JSON.SET c $ {"n":0}');
  expect(await run("FT.AGGREGATE j * GROUPBY 1 @tag REDUCE SUM 1 @n AS n")).toEqual([1, words("tag X n 3.5")]);
  const line = "FT.AGGREGATE j * LOAD 7 $.on AS on $.in AS in tag APPLY @n+@on AS x LIMIT 0 1";
  expect(await run(line)).toEqual([1, words('on 1 in {"k":1} tag X n 1.5 x 2.5')]);
  expect(await run(`${line} DIALECT 3`)).toEqual([1, words('on [true] in [{"k":1}] tag ["X","y"] n [1.5] x 2.5')]);
  expect(await run("FT.AGGREGATE j * LOAD * LIMIT 1 1")).toEqual([2, ["$", '{"n":2,"tags":["X"]}']]);
});

test.each([2, 3] as const)("node-redis aggregates, profiles and reads cursors in RESP%i", async (RESP) => {
  const { server } = await startShop();
  const redis = await createClient({ RESP, socket: { host: "127.0.0.1", port: server.port } }).connect();
  onTestFinished(() => redis.destroy());
  const STEPS: any = [
    { type: "GROUPBY", properties: "@brand", REDUCE: [{ type: "SUM", property: "@price", AS: "sum" }] },
    { type: "APPLY", expression: "@sum * 2", AS: "twice" },
    { type: "FILTER", expression: "@twice > 3" },
    { type: "SORTBY", BY: { BY: "@sum", DIRECTION: "DESC" }, MAX: 5 },
  ];
  const results = [
    { brand: "corvid", sum: "3.5", twice: "7" },
    { brand: "bolt", sum: "2.5", twice: "5" },
  ];
  expect(await redis.ft.aggregate("shop", "*", { STEPS })).toMatchObject({ total: 2, results });
  const profiled = await redis.ft.profileAggregate("shop", "*", { STEPS });
  expect(profiled.results).toMatchObject({ results });
  expect(JSON.stringify(profiled.profile)).toMatch(/Index.*Grouper.*Projector.*Filter.*Sorter/);
  const first = await redis.ft.aggregateWithCursor("shop", "*", { STEPS, COUNT: 1 });
  expect(first.results).toEqual([results[0]]);
  expect(await redis.ft.cursorRead("shop", first.cursor)).toMatchObject({ results: [results[1]], cursor: 0 });
  const { cursor } = await redis.ft.aggregateWithCursor("shop", "*", { COUNT: 1 });
  expect(await redis.ft.cursorDel("shop", cursor)).toBe("OK");
});
