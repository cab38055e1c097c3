import { createRequire } from "node:module";
import { createClient } from "redis";
import { Repository, Schema } from "redis-om";
import { expect, onTestFinished, test } from "vitest";
import { error, startSession } from "./support/session.ts";
import { startServer } from "./support/test-server.ts";

async function connected<Client extends { connect(): Promise<unknown>; quit(): Promise<unknown> }>(client: Client) {
  await client.connect();
  onTestFinished(async () => void (await client.quit()));
  return client;
}

test("JSON paths may find many values, and the index follows changes in place", async () => {
  const { run, client } = await startSession();
  const schema =
    "$.lines[*] AS line TEXT $.tags AS tag TAG $..price AS price NUMERIC SORTABLE $.at AS at GEO $.ok AS ok TAG";
  await run(`FT.CREATE idx ON JSON SCHEMA ${schema}`);
  const documents = [
    { lines: ["red apple", "pie dish", null], tags: ["a,b", "C"], items: [{ price: 5 }, { price: 50 }], ok: true },
    { lines: ["apple pie"], tags: "c", price: [7, 8], at: ["2,48", "10,50"], ok: false },
    { lines: ["apple"], price: "7" },
  ];
  for (const [i, document] of documents.entries()) await client.call("JSON.SET", i + 1, "$", JSON.stringify(document));
  const find = async (query: string) =>
    (await client.call("FT.SEARCH", "idx", query, "NOCONTENT")).slice(1).sort().join(" ");
  for (const [query, keys] of [
    ["apple pie", "1 2"],
    ['"apple pie"', "2"],
    ["@tag:{c}", "1 2"],
    ["@tag:{a\\,b} @ok:{true}", "1"],
    ["@price:[8 60]", "1 2"],
    ["@price:[9 49]", ""],
    ["@at:[10 50 1 km]", "2"],
  ]) {
    expect(await find(query), query).toBe(keys);
  }
  await run("JSON.NUMINCRBY 1 $.items[0].price 10");
  await run("JSON.DEL 3 $.price");
  expect([await find("@price:[9 49]"), await find("apple")]).toEqual(["1", "1 2 3"]);
  expect(await run("FT.SEARCH idx -pie")).toEqual([1, "3", ["$", '{"lines":["apple"]}']]);
  const returning = "FT.SEARCH idx dish RETURN 5 price $.items[1] AS item line";
  expect((await run(returning))[2]).toEqual(["price", "15", "item", '{"price":50}', "line", "red apple"]);
  expect((await run(`${returning} DIALECT 3`))[2].slice(0, 4)).toEqual(["price", "[15,50]", "item", '[{"price":50}]']);
  expect(await run("FT.CREATE bad ON JSON SCHEMA $[ TEXT")).toEqual(error(""));
});

test.each([2, 3] as const)("node-redis's search commands work in RESP%i", async (RESP) => {
  const client: any = await connected(createClient({ url: (await startServer()).url, RESP }));
  const { ft } = client;
  await ft.create(
    "idx",
    { "$.name": { type: "TEXT", AS: "name", SORTABLE: true }, "$.age": { type: "NUMERIC", AS: "age" } },
    { ON: "JSON", PREFIX: "user:" },
  );
  await ft.alter("idx", { "$.role": { type: "TAG", AS: "role" } });
  await client.json.set("user:1", "$", { name: "Zoë Walker", age: 31, role: "admin" });
  await client.json.set("user:2", "$", { name: "Al Walker", age: 52, role: "guest" });
  await ft.aliasAdd("users", "idx");
  await ft.synUpdate("idx", "names", ["al", "albert"]);
  const found = await ft.search("users", "walker @age:[$min +inf]", {
    PARAMS: { min: 30 },
    SORTBY: { BY: "age", DIRECTION: "DESC" },
    RETURN: ["name"],
  });
  expect(found).toMatchObject({
    total: 2,
    documents: [
      { id: "user:2", value: { name: "Al Walker" } },
      { id: "user:1", value: { name: "Zoë Walker" } },
    ],
  });
  expect((await ft.search("idx", "albert")).documents[0].value).toMatchObject({ age: 52, role: "guest" });
  expect(await ft.searchNoContent("idx", "ZOË")).toMatchObject({ total: 1, documents: ["user:1"] });
  expect([...(await ft.tagVals("idx", "role"))]).toEqual(["admin", "guest"]);
  expect({ ...(await ft.synDump("idx")) }).toEqual({ al: ["names"], albert: ["names"] });
  expect(await ft.info("idx")).toMatchObject({
    index_name: "idx",
    num_docs: 2,
    attributes: [{ attribute: "name" }, {}, {}],
  });
  expect(await ft.explain("idx", "*")).toBe("<WILDCARD>\n");
  expect(await ft.profileSearch("idx", "walker")).toMatchObject({ results: { total: 2 } });
  await ft.configSet("TIMEOUT", "1000");
  expect({ ...(await ft.configGet("TIMEOUT")) }).toEqual({ TIMEOUT: "1000" });
  await ft.dropIndex("idx", { DD: true });
  expect([[...(await ft._list())], await client.dbSize()]).toEqual([[], 0]);
});

test.each(["HASH", "JSON"] as const)("redis-om works on %s", async (dataStructure) => {
  // The version of node-redis that redis-om depends on.
  const redis = createRequire(createRequire(import.meta.url).resolve("redis-om"))("redis");
  const client = await connected<any>(redis.createClient({ url: (await startServer()).url }));
  const fields = {
    artist: { type: "string" },
    title: { type: "text", sortable: true },
    year: { type: "number", sortable: true },
    isLive: { type: "boolean" },
    genres: { type: "string[]" },
    released: { type: "date" },
    studio: { type: "point" },
  } as const;
  const albums = new Repository(new Schema("album", fields, { dataStructure }), client);
  await albums.createIndex();
  const studio = { longitude: -81.67, latitude: 41.49 };
  await albums.save({
    artist: "AC/DC & Co.",
    title: "Running Wild",
    year: 1984,
    isLive: true,
    genres: ["hard rock", "blues"],
    released: new Date(1e12),
    studio,
  });
  await albums.save({ artist: "Nina", title: "Wild is the Wind", year: 1966, isLive: false, genres: ["jazz"] });
  const years = async (search) => (await search.return.all()).map(({ year }) => year).sort();
  const where = (field: keyof typeof fields): any => albums.search().where(field);
  expect(await years(where("artist").equals("AC/DC & Co."))).toEqual([1984]);
  expect(await years(where("title").matches("run").and("isLive").true())).toEqual([1984]);
  expect(await years(where("title").matchesExactly("running wild").or("year").lt(1970))).toEqual([1966, 1984]);
  expect(await years(where("title").matches("wond", { fuzzyMatching: true }))).toEqual([1966]);
  expect(await years(where("genres").does.not.containOneOf("hard rock", "pop"))).toEqual([1966]);
  expect(await years(where("released").after(new Date(0)))).toEqual([1984]);
  expect(await years(where("studio").inRadius((circle) => circle.origin(-81.7, 41.5).radius(5).miles))).toEqual([1984]);
  expect(await albums.search().return.min("year")).toMatchObject({ artist: "Nina", genres: ["jazz"] });
  expect(await albums.search().sortDescending("title").return.first()).toMatchObject({ year: 1966 });
  expect(await albums.search().return.count()).toBe(2);
  await albums.dropIndex();
});
