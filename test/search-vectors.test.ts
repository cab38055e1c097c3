import { createClient, SCHEMA_FIELD_TYPE, SCHEMA_VECTOR_FIELD_ALGORITHM } from "redis";
import { expect, onTestFinished, test, vi } from "vitest";
import { Random } from "../src/platform/random.ts";
import { relocateEverything } from "./support/audit.ts";
import { scratchFolder } from "./support/scratch.ts";
import { startServer } from "./support/test-server.ts";
import { clusteredVectors, distanceBetween } from "./support/vectors.ts";

const blob = (...values: number[]) => Buffer.from(Float32Array.from(values).buffer).toString("latin1");
const words = (text: string) => text.split(" ").filter(Boolean);

function vectorField(algorithm: string, attributes: string): (string | number)[] {
  return ["v", "VECTOR", algorithm, words(attributes).length, ...words(attributes)];
}

async function start(algorithm = "HNSW", attributes = "TYPE FLOAT32 DIM 2 DISTANCE_METRIC L2") {
  const server = await startServer({
    "enable-debug-command": "yes",
    dir: scratchFolder().dir,
    save: "",
    appendonly: false,
  });
  const client = await server.connect();
  const schema = [...words("t TEXT tag TAG n NUMERIC"), ...vectorField(algorithm, attributes)];
  expect(await client.call("FT.CREATE", "i", "SCHEMA", ...schema)).toBe("OK");
  return {
    server,
    client,
    search: (query: string, vector: string, options = "NOCONTENT") =>
      client.call("FT.SEARCH", "i", query, ...words(options), "PARAMS", 2, "q", vector, "DIALECT", 2),
    async addLine() {
      for (let n = 1; n <= 6; n++) {
        await client.call("HSET", `d${n}`, "v", blob(n, 0), "n", n, "t", n % 2 ? "odd" : "even ".repeat(n));
      }
    },
  };
}

test("an aggregation gets the nearest vectors first", async () => {
  const { client, addLine } = await start();
  await addLine();
  const rest = ["LOAD", 1, "@n", "LIMIT", 0, 3, "PARAMS", 2, "q", blob(4.25, 0), "DIALECT", 2];
  const reply = await client.call("FT.AGGREGATE", "i", "*=>[KNN 5 @v $q]", ...rest);
  expect(reply.slice(1).map((row) => row.at(-1))).toEqual(["4", "5", "3"]);
});

test.each(["FLAT", "HNSW"])("%s: KNN and ranges, with filters and named distances", async (algorithm) => {
  const { client, search, addLine } = await start(algorithm);
  await addLine();
  const q = blob(4.25, 0);
  expect(await search("*=>[KNN 2 @v $q]", q, "SORTBY __v_score DESC RETURN 1 __v_score")).toEqual([
    2,
    ...["d5", ["__v_score", "0.5625"]],
    ...["d4", ["__v_score", "0.0625"]],
  ]);
  expect(await search("odd=>[KNN 2 @v $q AS d]", q, "SORTBY d NOCONTENT")).toEqual([2, "d5", "d3"]);
  expect(await search("(@n:[1 3])=>[KNN 9 @v $q]=>{$YIELD_DISTANCE_AS: d}", q, "SORTBY d NOCONTENT")).toEqual([
    3,
    "d3",
    "d2",
    "d1",
  ]);
  expect(await search("*=>[KNN 1 @v $q]", q, "NOCONTENT FILTER n 1 2")).toEqual([1, "d2"]);
  expect(await search("*=>[KNN 0 @v $q]", q)).toEqual([0]);
  expect(await search("@v:[VECTOR_RANGE 1.5625 $q]", q, "NOCONTENT SORTBY n")).toEqual([3, "d3", "d4", "d5"]);
  expect(await search("even @v:[VECTOR_RANGE 4 $q]=>{$YIELD_DISTANCE_AS: d}", q, "SORTBY d RETURN 1 d")).toEqual([
    2,
    ...["d4", ["d", "0.0625"]],
    ...["d6", ["d", "3.0625"]],
  ]);
  expect(await search("(-@v:[VECTOR_RANGE 1 $q]=>{$yield_distance_as: r})=>[KNN 1 @v $q]", q)).toEqual([1, "d3"]);

  const scored = await client.call("FT.SEARCH", "i", "even", "NOCONTENT", "WITHSCORES", "INKEYS", 1, "d4");
  expect(await search("even=>[KNN 1 @v $q]", q, "NOCONTENT WITHSCORES")).toEqual(scored);
  expect(await search("odd=>[KNN 1 @v $q]", q, "RETURN 1 t HIGHLIGHT")).toEqual([1, "d5", ["t", "<b>odd</b>"]]);
});

test.each([
  ["FLOAT32", "COSINE", blob(3, 4), blob(8, 0), "0.399999976158"],
  ["FLOAT32", "COSINE", blob(0.1, 0.7), blob(0.1, 0.7), "0"],
  ["FLOAT32", "COSINE", blob(0, 0), blob(1, 2), "1"],
  ["FLOAT32", "IP", blob(3, 4), blob(1, 2), "-10"],
  ["FLOAT64", "L2", "\0\0\0\0\0\0\xf0\x3f".repeat(2), "\0".repeat(16), "2"],
  ["FLOAT16", "L2", "\x00\x3c\x00\xc1", "\0".repeat(4), "7.25"],
  ["BFLOAT16", "L2", "\x80\x3f\x20\xc0", "\0".repeat(4), "7.25"],
])("%s %s distance %#", async (type, metric, stored, query, distance) => {
  const { client, search } = await start(
    "FLAT",
    `TYPE ${type} DIM 2 DISTANCE_METRIC ${metric} BLOCK_SIZE 9 INITIAL_CAP 0`,
  );
  await client.call("HSET", "d", "v", stored);
  expect(await search("*=>[KNN 1 @v $q AS s]", query, "")).toEqual([1, "d", ["s", distance, "v", stored]]);
});

test("bad vectors, schemas and queries are refused", async () => {
  const { client, search } = await start();
  const vectors = [blob(1), blob(1, 2, 3), blob(NaN, 1), blob(1, Infinity), "", blob(1, 2)];
  for (const [i, vector] of vectors.entries()) await client.call("HSET", i, "v", vector);
  expect(await search("*", "")).toEqual([1, "5"]);

  for (const [algorithm, attributes, message] of [
    ["TREE", "", "vector similarity algorithm: Unknown argument"],
    ["FLAT", "TYPE FLOAT32 DIM 2", "without specifying DISTANCE_METRIC"],
    ["FLAT", "M 4", "Bad arguments for algorithm FLAT: M"],
    ["HNSW", "TYPE", "expected even number"],
    ["HNSW", "TYPE INT4", "HNSW index `TYPE`: Unknown argument"],
    ["HNSW", "DIM 40000", "`DIM`: Value is outside"],
    ["HNSW", "M 1", "`M`: Value is outside"],
    ["HNSW", "EPSILON x", "`EPSILON`: Could not convert"],
  ]) {
    expect((await client.call("FT.CREATE", "j", "SCHEMA", ...vectorField(algorithm, attributes))).error).toContain(
      message,
    );
  }
  for (const [query, message, vector = blob(1, 2)] of [
    ["*=>[KNN 1 @v $q]", "blob size (4) does not match index's expected size (8)", blob(1)],
    ["*=>[KNN 1 @v $q]", "NaN or infinity", blob(1, NaN)],
    ["*=>[KNN -1 @v $q]", "Syntax error at offset 8"],
    ["*=>[NEAR 1 @v $q]", "Syntax error at offset 4"],
    ["*=>[KNN 1 @v $q", "Syntax error"],
    ["*=>[KNN 1 @v $q] more", "Syntax error"],
    ["*=>[KNN 1 @v $other]", "No such parameter"],
    ["*=>[KNN 1 @v $q AS n]", "Property `n` already exists in schema"],
    ["*=>[KNN 1 @v $q AS a]=>{$yield_distance_as: b}", "specified twice for vector query: a and b"],
    ["*=>[KNN 1 @v $q EF_RUNTIME 0]", "Invalid value was given"],
    ["*=>[KNN 1 @v $q EF_RUNTIME 5]=>{$EF_RUNTIME: 6}", "Parameter was specified twice"],
    ["*=>[KNN 1 @v $q EPSILON 1]", "sent for a non-range query"],
    ["*=>[KNN 1 @v $q BATCH_SIZE 5]", "sent for a non-hybrid query"],
    ["x=>[KNN 1 @v $q HYBRID_POLICY ADHOC_BF EF_RUNTIME 5]", "'EF_RUNTIME' is irrelevant"],
    ["@v:[VECTOR_RANGE -1 $q]", "negative radius (-1)"],
    ["@v:[VECTOR_RANGE 1 $q]=>{$EF_RUNTIME: 5}", "Invalid option"],
    ["@v:[VECTOR_RANGE 1 $q]=>{$yield_distance_as: d} ".repeat(2), "`d` specified more than once"],
  ]) {
    expect((await search(query, vector)).error, query).toContain(message);
  }
});

test("JSON documents have arrays, and count once at their nearest", async () => {
  const { client } = await start();
  await client.call(
    ...words("FT.CREATE j ON JSON SCHEMA $..v AS"),
    ...vectorField("HNSW", "TYPE FLOAT16 DIM 2 DISTANCE_METRIC L2"),
  );
  const documents = {
    one: { v: [3, 0] },
    several: { v: [9, 9], parts: [{ v: [1, 0] }, { v: null }, { v: [0, 2] }] },
    nested: {
      v: [
        [5, 0],
        [0.5, 0],
      ],
    },
    none: { v: null },
    short: { v: [1] },
    text: { v: [1, "2"] },
    tooLarge: { v: [1, 70000] },
    halfBad: { v: [0, 0], part: { v: 7 } },
  };
  for (const [key, value] of Object.entries(documents)) await client.call("JSON.SET", key, "$", JSON.stringify(value));
  const nearest = () =>
    client.call(
      "FT.SEARCH",
      "j",
      "*=>[KNN 9 @v $q AS d]",
      ...words("SORTBY d RETURN 1 d DIALECT 2 PARAMS 2 q \0\0\0\0"),
    );
  expect(await nearest()).toEqual([3, "nested", ["d", "0.25"], "several", ["d", "1"], "one", ["d", "9"]]);
  expect(await client.call("FT.SEARCH", "j", "*", "NOCONTENT")).toEqual([4, "one", "several", "nested", "none"]);
  await client.call("JSON.DEL", "several", "$.parts[0]");
  expect((await nearest()).slice(3, 5)).toEqual(["several", ["d", "4"]]);
});

test("FT.AGGREGATE has the distance as a property", async () => {
  const { client, addLine } = await start();
  await addLine();
  const steps = words("GROUPBY 0 REDUCE SUM 1 @d AS sum DIALECT 2 PARAMS 2 q");
  expect(await client.call("FT.AGGREGATE", "i", "odd=>[KNN 2 @v $q AS d]", ...steps, blob(0, 0))).toEqual([
    1,
    ["sum", "10"],
  ]);
});

test("FT.INFO shows the field, its backlog and its memory", async () => {
  const { client, addLine } = await start();
  const entryOf = (info: unknown[], name: string) => info[info.indexOf(name) + 1];
  const current = async (name: string) => Number(entryOf(await client.call("FT.INFO", "i"), name));
  await client.call("MULTI");
  await addLine();
  await client.call("FT.INFO", "i");
  const info = (await client.call("EXEC")).at(-1);
  expect(entryOf(info, "vector_backlog")).toBe(6);
  expect(entryOf(info, "attributes")[3].slice(5).join(" ")).toBe(
    "VECTOR algorithm HNSW data_type FLOAT32 dim 2 distance_metric L2 M 16 ef_construction 200",
  );
  await expect.poll(() => current("vector_backlog")).toBe(0);
  expect(await current("vector_index_sz_mb")).toBeGreaterThan(0);
  await client.call("DEL", ...words("d1 d2 d3 d4 d5 d6"));
  await expect.poll(() => current("vector_index_sz_mb")).toBe(0);
});

test("FT.EXPLAIN shows both kinds of clause", async () => {
  const { client } = await start();
  const explain = (query: string) => client.call("FT.EXPLAIN", "i", query, "PARAMS", 2, "q", "", "DIALECT", 2);
  const rest = "`$q` in vector index associated with field @v";
  expect(await explain("@tag:{a}=>[KNN 3 @v $q EF_RUNTIME 7 AS d]")).toBe(
    `VECTOR {\n  TAG:@tag {\n    a\n  }\n} => {K=3 nearest vectors to ${rest}, EF_RUNTIME = 7, yields distance as \`d\`}\n`,
  );
  expect(await explain("@v:[VECTOR_RANGE 0.5 $q]")).toBe(
    `VECTOR {Vectors that are within 0.5 distance radius from ${rest}}\n`,
  );
});

test("filters of any width find the nearest through updates, expiry, compaction and a reload", async () => {
  const { server, client, search } = await start(
    "HNSW",
    "TYPE FLOAT32 DIM 8 DISTANCE_METRIC COSINE M 8 EF_CONSTRUCTION 30 EF_RUNTIME 25",
  );
  const random = new Random(3);
  const nextVector = clusteredVectors(random, 8, 5);
  const model = new Map<number, number[]>();
  const write = (n: number) => {
    model.set(n, nextVector(Math.floor(n / 1000)));
    return ["HSET", n, "n", n, "tag", `m${n % 2},t${n % 20}`, "v", blob(...model.get(n))];
  };
  const filters: [string, (n: number) => boolean][] = [
    ["*", () => true],
    ["@tag:{m1}", (n) => n % 2 === 1],
    ["-@tag:{t3}", (n) => n % 20 !== 3],
    ["@tag:{t7}", (n) => n % 20 === 7],
    ["@n:[0 2999]", (n) => n < 3000],
    ["@n:[100 108]", (n) => n >= 100 && n <= 108],
  ];
  async function check(): Promise<void> {
    for (const [filter, passes] of filters) {
      let hits = 0;
      const passing = [...model].filter(([n]) => passes(n));
      const count = Math.min(10, passing.length);
      for (let i = 0; i < 10; i++) {
        const query = nextVector(i % 5);
        const ranked = passing
          .map(([n, vector]) => [n, distanceBetween("COSINE", query, vector)])
          .sort((a, b) => a[1] - b[1]);
        const [total, ...keys] = await search(`(${filter})=>[KNN 10 @v $q]`, blob(...query));
        expect([total, keys.filter((key) => model.has(+key) && passes(+key)).length]).toEqual([count, count]);
        hits += ranked.slice(0, 10).filter(([n]) => keys.includes(`${n}`)).length;
      }
      expect(hits / (10 * count), filter).toBeGreaterThan(0.85);
    }
  }
  const settled = () => vi.waitUntil(() => !server.engine.scheduler.hasWork(), { timeout: 30_000 });

  await client.pipeline(Array.from({ length: 5000 }, (_, n) => write(n)));
  await settled();
  await check();
  await client.pipeline(Array.from({ length: 4000 }, (_, n) => (n % 4 ? ["HSET", n, "t", "touched"] : write(n))));
  await client.pipeline([...model.keys()].filter((n) => n % 7 === 0 && model.delete(n)).map((n) => ["PEXPIRE", n, 5]));
  server.clock.advance(10);
  relocateEverything(server.engine);
  await settled();
  await check();
  expect(await client.call("DEBUG", "RELOAD")).toBe("OK");
  await check();
}, 60_000);

test.each([2, 3] as const)("node-redis searches vectors in RESP%i", async (RESP) => {
  const client = await createClient({ url: (await startServer()).url, RESP }).connect();
  onTestFinished(() => client.destroy());
  const bytes = (...values: number[]) => Buffer.from(Float32Array.from(values).buffer);
  await client.ft.create("i", {
    v: {
      type: SCHEMA_FIELD_TYPE.VECTOR,
      ALGORITHM: SCHEMA_VECTOR_FIELD_ALGORITHM.HNSW,
      TYPE: "FLOAT32",
      DIM: 2,
      DISTANCE_METRIC: "COSINE",
      M: 8,
      EF_CONSTRUCTION: 50,
      EF_RUNTIME: 20,
      INITIAL_CAP: 100,
    },
  });
  await Promise.all([
    client.hSet("east", "v", bytes(1, 0)),
    client.hSet("north", "v", bytes(0, 1)),
    client.hSet("west", "v", bytes(-1, 0)),
  ]);
  const found = await client.ft.search("i", "*=>[KNN $k @v $BLOB AS dist]", {
    PARAMS: { k: 2, BLOB: bytes(-2, 0) },
    SORTBY: "dist",
    DIALECT: 2,
    RETURN: ["dist"],
  });
  expect(found).toMatchObject({
    total: 2,
    documents: [
      { id: "west", value: { dist: "0" } },
      { id: "north", value: { dist: "1" } },
    ],
  });
});
