import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { encodeCommand, type RawClient } from "./support/raw-client.ts";
import { bytes, double, file, length, string } from "./support/rdb-bytes.ts";
import { follow, startMember, untilCaughtUp } from "./support/replication.ts";
import { scratchFolder } from "./support/scratch.ts";
import { words } from "./support/session.ts";

/** What test/fixtures/search/indexes-1.rdb was saved after. */
const SETUP = [
  "FT.CREATE idx PREFIX 1 d: STOPWORDS 1 fox SCHEMA t AS title TEXT WEIGHT 2",
  "FT.ALTER idx SCHEMA ADD c TAG SEPARATOR ;",
  "FT.ALIASADD alias idx",
  "FT.SYNUPDATE idx young boy child",
  "HSET d:1 t boy c red;blue",
  "HSET d:2 t fox c blue",
  "HSET other t boy c blue",
];

async function expectRestored(client: RawClient): Promise<void> {
  const find = (query: string) => client.call("FT.SEARCH", "alias", query, "NOCONTENT");
  expect([await find("@title:child @c:{blue}"), await find("fox"), await find("-@c:{red}")]).toEqual([
    [1, "d:1"],
    [0],
    [1, "d:2"],
  ]);
}

const startFrom = (snapshot: Buffer) =>
  startMember({ dir: scratchFolder({ "dump.rdb": snapshot.toString("latin1") }).dir });

test("indexes come back from the log, before and after its rewrite, and from a reload", async () => {
  const config = { dir: scratchFolder().dir, appendonly: "yes" };
  let member = await startMember(config);
  for (const line of SETUP) await member.run(line);
  for (const rewrites of [false, true]) {
    if (rewrites) await member.run("BGREWRITEAOF");
    await expect.poll(member.info).toMatchObject({ aof_rewrite_in_progress: "0", aof_rewrite_scheduled: "0" });
    await member.server.close();
    member = await startMember(config);
    await expectRestored(member.client);
  }
  await member.run("DEBUG RELOAD");
  await expectRestored(member.client);
});

test("a log opens that has the commands as RediSearch writes them", async () => {
  const lines = [
    "FT._CREATEIFNX gone SCHEMA t TEXT",
    "FT._CREATEIFNX idx PREFIX 1 d: STOPWORDS 1 fox SCHEMA t AS title TEXT",
    "FT._ALTERIFNX idx SCHEMA ADD c TAG SEPARATOR ;",
    "FT._ALIASADDIFNX alias gone",
    "FT._ALIASDELIFX alias",
    "FT._ALIASADDIFNX alias idx",
    ...SETUP.slice(3),
    "FT._DROPINDEXIFX gone _FORCEKEEPDOCS",
  ];
  const log = lines.map((line) => encodeCommand(words(line)).toString("latin1").repeat(2)).join("");
  const { client, run } = await startMember({ dir: scratchFolder({ "appendonly.aof": log }).dir, appendonly: "yes" });
  await expectRestored(client);
  expect([await run("FT._DROPIFX gone"), await run("FT._LIST"), await run("DBSIZE")]).toEqual(["OK", ["idx"], 3]);
  expect(await run("FT._CREATEIFNX other SCHEMA t NOTHING")).toMatchObject({ error: expect.stringContaining("type") });
});

test("a field that FT.ALTER adds may be named like an option of the one before", async () => {
  const { run } = await startMember({ dir: scratchFolder().dir });
  const options = {
    TEXT: "weight nostem phonetic withsuffixtrie indexempty sortable noindex indexmissing",
    TAG: "separator casesensitive",
    "TAG SORTABLE": "unf",
  };
  const cases = Object.entries(options).flatMap(([type, names]) => words(names).map((name) => ({ type, name })));
  for (const { type, name } of cases) {
    await run(`FT.CREATE ${name} SCHEMA first ${type}`);
    await run(`FT.ALTER ${name} SCHEMA ADD ${name} NUMERIC`);
    await run(`HSET item ${name} 5`);
  }
  expect(await run("DEBUG RELOAD")).toBe("OK");
  for (const { name } of cases) expect(await run(`FT.SEARCH ${name} @${name}:[5,5] NOCONTENT`)).toEqual([1, "item"]);
});

test("a snapshot of the format's first version opens", async () => {
  await expectRestored(
    (await startFrom(readFileSync(new URL("fixtures/search/indexes-1.rdb", import.meta.url)))).client,
  );
});

test("a replica gets the indexes, follows them, and hides what has expired", async () => {
  const [primary, replica] = [await startMember(), await startMember()];
  await replica.run("FT.CREATE own SCHEMA t TEXT");
  for (const line of SETUP) await primary.run(line);
  await follow(replica, primary);
  await expectRestored(replica.client);
  for (const line of ["FT.CREATE later SCHEMA t TEXT", "PEXPIRE other 60000"]) await primary.run(line);
  await untilCaughtUp(primary, replica);
  expect(await replica.run("FT._LIST")).toEqual(["idx", "later"]);
  replica.server.clock.advance(100_000);
  expect(await replica.run("FT.SEARCH later boy NOCONTENT")).toEqual([1, "d:1"]);
  for (const line of ["PERSIST other", "FT.DROPINDEX idx DD"]) await primary.run(line);
  await untilCaughtUp(primary, replica);
  expect([await replica.run("FT._LIST"), await replica.run("FT.SEARCH later boy NOCONTENT")]).toEqual([
    ["later"],
    [1, "other"],
  ]);
});

test("the definitions in a snapshot of RediSearch 2 are read", async () => {
  const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
  const id =
    [..."ft_index0"].reduce((bits, letter) => (bits << 6n) | BigInt(letters.indexOf(letter)), 0n) * 1024n + 23n;
  const encode = (field: string | number | bigint | number[]): string => {
    if (Array.isArray(field)) return bytes(4) + double(field[0]);
    return typeof field === "string" ? bytes(5) + string(field) : bytes(2) + length(field);
  };
  const minusOne = 2n ** 64n - 1n;
  const fields = [
    ...[1, 1, "idx\0", 0x15b, 4],
    ...["title\0", 1, "t\0", 0x01, 0x01, 0, 0, [2]],
    ...["c\0", 0, 0x08, 0, minusOne, 0x02, ";"],
    ...["v\0", 0, 0x10, 0, minusOne, 8, 2, 1, 0, 0, 2, 2, 0, minusOne, 16, 200, 10],
    ...["shape\0", 0, 0x20, 0, minusOne, 1],
    ...["HASH\0", 1, "d:\0", 0, 0, 0, 0, [1], 0],
    ...[1, "fox"],
    ...[2, "boy\0", 1, "young\0", "child\0", 1, "young\0"],
    ...[2n ** 64n - 1000n, 1, "alias\0"],
  ];
  const { client, run } = await startFrom(file(12, bytes(0xf7), length(id), ...fields.map(encode), bytes(0)));
  for (const line of SETUP.slice(4)) await run(line);
  await run("DEBUG RELOAD");
  await expectRestored(client);
  const info = await run("FT.INFO idx");
  expect(info[info.indexOf("attributes") + 1].map((attribute) => attribute.slice(5))).toEqual([
    words("TEXT WEIGHT 2 SORTABLE"),
    words("TAG SEPARATOR ;"),
    expect.arrayContaining(["VECTOR", "HNSW", "FLOAT32", 2, "COSINE", 16, 200]),
  ]);
});
