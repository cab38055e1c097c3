import { createClient } from "redis";
import { expect, onTestFinished, test } from "vitest";
import { Random } from "../../src/platform/random.ts";
import { error, startSession } from "../support/session.ts";

const DOCUMENT = '{"a":[1,2.0,"x"],"b":{"a":true},"n":5,"s":"hi"}';
const numbers = (count: number) => `[${Array.from({ length: count }, (_, i) => i)}]`;

async function start(...options: Parameters<typeof startSession>) {
  const session = await startSession(...options);
  await session.run(`JSON.SET doc $ ${DOCUMENT}`);
  await session.run("SET plain text");
  return session;
}

test.each<[string, unknown]>([
  ["JSON.GET doc", DOCUMENT],
  ["JSON.GET doc a[-1]", '"x"'],
  ["JSON.GET doc .n s", '{".n":5,"s":"hi"}'],
  ["JSON.GET doc $..a n", '{"$..a":[[1,2.0,"x"],true],"n":[5]}'],
  ["JSON.GET doc INDENT _ NEWLINE | SPACE ~ $.b", '[|_{|__"a":~true|_}|]'],
  ["JSON.GET doc $.a[?(@==2)]", "[2.0]"],
  ["JSON.GET doc $[?(@.a!=true&&@<=$.n)]", "[5]"],
  ['JSON.GET doc $[?(@=~"(?i)^H")]', '["hi"]'],
  ['JSON.GET doc $[?(@=~"(")]', "[]"],
  ["JSON.GET doc .none", { error: "ERR Path does not exist" }],
  ["JSON.GET doc $.a[", error("Error occurred at position 4")],
  ["JSON.GET plain", { error: "Existing key has wrong Redis type" }],
  ["JSON.MGET doc plain none $.n", ["[5]", null, null]],
  ["JSON.SET doc $.n 1 NX", null],
  ["JSON.SET doc $.new 1 XX", null],
  ["JSON.SET doc $.x.y 1", null],
  ["JSON.SET none $.a 1", { error: "ERR new objects must be created at the root" }],
  ["JSON.SET plain $ 1", error("wrong Redis type")],
  ["JSON.SET doc $ [1,]", { error: "trailing comma at line 1 column 4" }],
  ["JSON.SET doc $ {\n1:2}", { error: "key must be a string at line 2 column 1" }],
  ['JSON.SET doc $ "\\ud800"', error("hex escape")],
  ['JSON.SET doc $ "\xff"', { error: "Couldn't parse as UTF-8 string" }],
  ["JSON.SET doc $ 1e999", error("number out of range")],
  ["JSON.TYPE doc $.a[*]", ["integer", "number", "string"]],
  ["JSON.STRLEN doc n", error("expected string")],
  ["JSON.OBJLEN doc none", null],
  ["JSON.ARRLEN none $", error("doesn't exist")],
  ["JSON.ARRINDEX doc $..a 2.0", [1, null]],
  ["JSON.ARRINDEX doc a 2", -1],
  ["JSON.ARRINDEX doc a 1 1", -1],
  ["JSON.NUMMULTBY doc n 0.5", "2.5"],
  ["JSON.NUMINCRBY doc n 9223372036854775802", "9223372036854775807"],
  ["JSON.NUMINCRBY doc n 9223372036854775803", { error: "ERR numeric overflow" }],
  ["JSON.NUMPOWBY doc $.n 27", "[7450580596923828125]"],
  ["JSON.MSET doc $.a [] doc $.a[1] 0", "OK"],
  ["JSON.TOGGLE doc b.a", "false"],
  ["JSON.RESP doc", ["{", "a", ["[", 1, "2", "x"], "b", ["{", "a", "true"], "n", 5, "s", "hi"]],
  ["JSON.FORGET doc $..a", 2],
  ["JSON.DEBUG MEMORY doc $.s", [3]],
  ["JSON.DEBUG HELP", expect.arrayContaining([expect.stringContaining("MEMORY")])],
])("%j", async (line, reply) => {
  const { run } = await start();
  expect(await run(line)).toEqual(reply);
});

test("RESP3 has its own forms", async () => {
  const { run, client } = await start();
  await run("HELLO 3");
  expect(await run("JSON.TYPE doc $.n")).toEqual([["integer"]]);
  expect(await run("JSON.NUMINCRBY doc .n 1")).toEqual([6]);
  expect(await run("JSON.ARRPOP doc FORMAT EXPAND1 $.a")).toEqual(['"x"']);
  const [reply] = await client.pipeline([["JSON.GET", "doc", "FORMAT", "EXPAND", "$.b"]]);
  const map = {
    type: "%",
    value: [
      { type: "$", value: "a" },
      { type: "#", value: "t" },
    ],
  };
  expect(reply).toEqual({ type: "*", value: [{ type: "*", value: [map] }] });
});

test("numbers keep their value and kind, and a repeated name its first place", async () => {
  const { run } = await start();
  const echo = async (text: string) => (await run(`JSON.SET k $ ${text}`)) && run("JSON.GET k");
  expect(await echo("[-9223372036854775808,18446744073709551615,18446744073709551616,-0,1e15,1E+16,1e-5,15e-7]")).toBe(
    "[-9223372036854775808,18446744073709551615,1.8446744073709552e19,-0.0,1000000000000000.0,1e16,0.00001,1.5e-6]",
  );
  const random = new Random(1);
  const doubles = Array.from({ length: 5000 }, () => random.fraction() * 10 ** (random.below(60) - 30));
  const printed: string[] = (await echo(`[${doubles.map((value) => value.toExponential())}]`)).slice(1, -1).split(",");
  const digitsOf = (text: string) => text.replace(/e.*|\./g, "").replace(/^0+|0+$/g, "");
  expect(printed.map(Number)).toEqual(doubles);
  expect(printed.map(digitsOf)).toEqual(doubles.map((value) => digitsOf(`${value}`)));
  for (const count of [2, 500]) {
    const text = `{${Array.from({ length: count }, (_, i) => `"k${i}":${i}`)},"k\\u0030":"\\ud83d\\ude00"}`;
    expect(Buffer.from(await echo(text), "latin1").toString()).toBe(JSON.stringify(JSON.parse(text)));
  }
});

test("a write has its event and is logged, and one that fails or finds nothing leaves no trace", async () => {
  const { run, server } = await start();
  await run(`JSON.SET large $ ${numbers(9000)}`);
  const [events, effects] = [server.recordEvents(), server.recordEffects()];
  await run("JSON.MSET large $[0] 7 new $ 1 doc $.n 7 doc $.a[9] 1");
  await run("JSON.NUMMULTBY large $[*] 2000000000000000");
  await run("JSON.DEL doc $.none");
  expect([events(), effects()]).toEqual([[], []]);
  expect(await run("JSON.MGET doc new large .")).toEqual([DOCUMENT, null, numbers(9000)]);
  await run("JSON.MSET new $ {} large $[0] 7 new $.a 1");
  expect(await run("JSON.GET new")).toBe('{"a":1}');
  await run("JSON.FORGET new");
  const written = events().filter((event) => !/^(keymiss|new) /.test(event));
  expect(written.sort()).toEqual(["json.del new", "json.mset large", "json.mset new"]);
  expect(effects().map(([name]) => name)).toEqual(["JSON.MSET", "JSON.FORGET"]);
});

test("JSON.MSET changes nothing if its last document does not fit in memory", async () => {
  const { run } = await start({ maxmemory: "1mb" });
  expect(await run(`JSON.MSET doc $.n 6 large $ ${numbers(300_000)}`)).toEqual(error("OOM"));
  expect(await run("JSON.MGET doc large n")).toEqual(["5", null]);
});

test("a large document gives its memory back as it shrinks, and keeps its expiry", async () => {
  const { run } = await start();
  await run(`JSON.SET doc $.a ${numbers(100_000)}`);
  await run("EXPIRE doc 100");
  expect(await run("MEMORY USAGE doc")).toBeGreaterThan(500_000);
  expect(await run("JSON.DEL doc $.a[?(@>2)]")).toBe(99_997);
  expect(await run("MEMORY USAGE doc")).toBeLessThan(200);
  expect([await run("JSON.GET doc a"), await run("TTL doc")]).toEqual(["[0,1,2]", 100]);
});

test("nesting and the work of a path are bounded", { timeout: 60_000 }, async () => {
  const { run } = await start();
  const nested = (depth: number) => `${"[".repeat(depth)}0${"]".repeat(depth)}`;
  expect(await run(`JSON.SET doc $ ${nested(128)}`)).toEqual(error("recursion limit exceeded"));
  for (let depth = 0; depth < 1000; depth += 125) {
    expect(await run(`JSON.SET doc $${"[0]".repeat(depth)} ${nested(125)}`)).toBe("OK");
  }
  expect(await run("JSON.SET doc $..[?(@==0)] []")).toEqual(error("nested too deeply"));
  expect([await run("COPY doc copy"), await run("JSON.GET copy")]).toEqual([1, nested(1000)]);
  expect(await run("JSON.GET doc $..*..*..*..*")).toEqual(error("too many steps"));
  expect(await run(`JSON.GET doc $[?${"(".repeat(40)}@${")".repeat(40)}]`)).toEqual(error("nested at most"));
  await run(`JSON.SET doc $ ["${"a".repeat(5000)}!"]`);
  expect(await run('JSON.GET doc $[?(@=~"^(a+)+$")]')).toBe("[]");
});

test.each([2, 3] as const)("node-redis works unchanged in RESP%i", async (RESP) => {
  const { server } = await start();
  const client = await createClient({ RESP, socket: { host: "127.0.0.1", port: server.port } }).connect();
  onTestFinished(() => client.close());
  const { json } = client;
  expect(await json.set("k", "$", { list: [1], name: "é", n: 2, on: true })).toBe("OK");
  expect(await json.mSet([{ key: "other", path: "$", value: { n: 1 } }])).toBe("OK");
  expect(await json.merge("other", "$", { n: null, m: [2] })).toBe("OK");
  expect(await json.arrAppend("k", "$.list", { x: 1 }, 3)).toEqual([3]);
  expect(await json.arrInsert("k", "$.list", 0, 0)).toEqual([4]);
  expect(await json.arrIndex("k", "$.list", { x: 1 })).toEqual([2]);
  expect(await json.arrPop("k", { path: "$.list" })).toEqual([3]);
  expect(await json.arrTrim("k", "$.list", 1, 2)).toEqual([2]);
  expect(await json.arrLen("k", { path: "$.list" })).toEqual([2]);
  expect(await json.numIncrBy("k", "$.n", 1)).toEqual([3]);
  expect(await json.numMultBy("k", "$.n", 0.5)).toEqual([1.5]);
  expect(await json.strAppend("k", "!", { path: "$.name" })).toEqual([3]);
  expect(await json.strLen("k", { path: "$.name" })).toEqual([3]);
  expect(await json.toggle("k", "$.on")).toEqual([0]);
  expect(await json.type("k", { path: "$.on" })).toEqual(["boolean"]);
  expect([await json.objKeys("other"), await json.objLen("other")]).toEqual([["m"], 1]);
  expect(await json.get("k")).toEqual({ list: [1, { x: 1 }], name: "é!", n: 1.5, on: false });
  expect(await json.clear("other", { path: "$.m" })).toBe(1);
  expect(await json.mGet(["other", "none"], "$")).toEqual([[{ m: [] }], null]);
  expect(await json.debugMemory("k")).toBeGreaterThan(0);
  expect([await json.del("k", { path: "$.n" }), await json.forget("k")]).toEqual([1, 1]);
});
