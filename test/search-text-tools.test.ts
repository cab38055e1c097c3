/** Suggestions, spelling and highlighting. */
import { createClient } from "redis";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { encodeUtf8, formatDouble } from "../src/module-api/index.ts";
import { Random } from "../src/platform/random.ts";
import { relocateEverything } from "./support/audit.ts";
import { bytes, double, file, length, string } from "./support/rdb-bytes.ts";
import { scratchFolder } from "./support/scratch.ts";
import { startServer } from "./support/test-server.ts";

async function start() {
  const server = await startServer({
    "enable-debug-command": "yes",
    dir: scratchFolder().dir,
    save: "",
    appendonly: false,
  });
  /** Splits the first argument at its spaces. */
  const run = (words: string, ...rest: (string | number)[]): Promise<any> =>
    server.call(...(words.split(" ") as [string]), ...rest);
  return { server, run };
}

describe("suggestions", () => {
  /** DUMP of a dictionary that RediSearch 1.2.2 made. */
  const DUMPED =
    "0781b6b89eb72a5ed0010203050568656c700004000000000000f03f050100050768c3a96c6c6f000400000000000008400501" +
    "00050c48656c6c6f20576f726c640004000000000000044005096772656574696e6700000a006525d97c710195af";

  test("a dictionary from RediSearch gives RediSearch's answers", async () => {
    const { server, run } = await start();
    await server.call("RESTORE", "s", 0, Buffer.from(DUMPED, "hex"));
    expect(await run("TYPE s")).toBe("trietype0");
    const found = await run("FT.SUGGET s hel WITHSCORES WITHPAYLOADS FUZZY");
    expect(found.map((value, i) => (i % 3 === 1 ? Number(value) : value))).toEqual([
      ...["Hello World", 0.8333333134651184, "greeting"],
      ...["help", 0.7071067690849304, null],
      ...["héllo", 0.23440758883953094, null],
    ]);
  });

  test("adding, replacing, trimming and deleting", async () => {
    const { server, run } = await start();
    const effects = server.recordEffects();
    expect(await run("FT.SUGGET s a")).toBeNull();
    expect(await run("FT.SUGADD s ÄRGER 1 PAYLOAD p")).toBe(1);
    expect(await run("FT.SUGADD s ärmel 30")).toBe(2);
    expect(await run("FT.SUGGET s är TRIM")).toEqual(["ärmel"]);
    await run("FT.SUGADD s ÄRGER 39 INCR");
    expect(await run("FT.SUGGET s ÄR WITHSCORES WITHPAYLOADS MAX 1")).toEqual(["ÄRGER", "20", "p"]);
    expect(await run("FT.SUGGET s ärmel WITHSCORES")).toEqual(["ärmel", "2147483648"]);
    expect(effects()).toHaveLength(3);

    expect([await run("FT.SUGADD s zero 0"), await run("FT.SUGADD s", "x".repeat(256), 1)]).toEqual([2, 2]);
    expect([await run("FT.SUGDEL s ärger"), await run("FT.SUGDEL missing a")]).toEqual([0, 0]);
    await expect(run("FT.SUGADD s a nan")).rejects.toThrow("ERR invalid score");
    await expect(run("FT.SUGADD s a 1 PAYLOAD")).rejects.toThrow("Invalid payload");
    await expect(run("FT.SUGGET s a MAX 0")).rejects.toThrow("MAX: Value is outside");
    await expect(run("FT.SUGGET s", "a".repeat(200))).rejects.toThrow("Invalid query length");
    expect(effects()).toEqual([]);
    expect([await run("FT.SUGDEL s ÄRGER"), await run("FT.SUGLEN s")]).toEqual([1, 1]);
    await run("SET plain 1");
    await expect(run("FT.SUGLEN plain")).rejects.toThrow("WRONGTYPE");
  });

  test("entries can be deleted while the process has no room left", async () => {
    const { server, run } = await start();
    const client = await server.connect();
    const texts = Array.from({ length: 200 }, (_, i) => `text${i}`);
    await client.pipeline(texts.map((text) => ["FT.SUGADD", "s", text, 1]));
    vi.spyOn(server.engine.memory, "isSafe").mockReturnValue(false);
    for (const text of texts.slice(1)) expect(await run("FT.SUGDEL s", text)).toBe(1);
    expect([await run("FT.SUGLEN s"), await run("FT.SUGGET s t")]).toEqual([1, ["text0"]]);
  });

  test("the best completions are those of a full scan, under random writes", async () => {
    const { server, run } = await start();
    const client = await server.connect();
    const random = new Random(5);
    const word = (length: number) => Array.from({ length }, () => "abcdéAÉ 中"[random.below(9)]).join("");
    const model = new Map<string, { score: number; payload: string | null }>();
    const startsWithOneEdit = (text: string, prefix: string) => {
      const at = [...prefix].findIndex((character, i) => character !== text[i]);
      return [
        [1, 1],
        [0, 1],
        [1, 0],
      ].some(([a, b]) => text.slice(at + a).startsWith(prefix.slice(at + b)));
    };
    const best = (prefix: string, isFuzzy: boolean) =>
      [...model]
        .flatMap(([text, { score, payload }]) => {
          const folded = text.toLowerCase();
          const isExact = folded.startsWith(prefix);
          if (!isExact && !(isFuzzy && startsWithOneEdit(folded, prefix))) return [];
          const base = text === prefix ? 2 ** 31 : Math.fround(score * (isExact ? 1 : Math.exp(-2)));
          const key = encodeUtf8(text === folded ? text : `${folded}\0${text}`);
          return [
            { text, payload, key, score: Math.fround(base / Math.sqrt(1 + Math.abs(text.length - prefix.length))) },
          ];
        })
        .sort((a, b) => b.score - a.score || (a.key < b.key ? -1 : 1))
        .slice(0, 7)
        .flatMap(({ text, score, payload }) => [text, formatDouble(score), payload]);

    for (const [adds, keptShare] of [
      [6000, 1],
      [1000, 0.5],
      [0, 0.02],
      [500, 1],
    ]) {
      const commands = Array.from({ length: adds }, () => {
        const [text, score] = [word(1 + random.below(8)), random.below(2) ? 1 : random.below(100) - 10.5];
        const payload = "p".repeat([0, 0, 5, 900, 1100][random.below(random.below(9) ? 3 : 5)]);
        model.set(text, { score, payload: payload || (model.get(text)?.payload ?? null) });
        return ["FT.SUGADD", "s", encodeUtf8(text), score, "PAYLOAD", payload];
      });
      for (const text of model.keys()) {
        if (random.fraction() >= keptShare && model.delete(text)) commands.push(["FT.SUGDEL", "s", encodeUtf8(text)]);
      }
      await client.pipeline(commands);
      relocateEverything(server.engine);
      if (adds === 1000) await run("DEBUG RELOAD");
      expect(await run("FT.SUGLEN s")).toBe(model.size);
      for (let i = 0; i < 60; i++) {
        const [prefix, isFuzzy] = [word(i % 5).toLowerCase(), i % 2 === 0];
        const options = ["MAX", 7, "WITHSCORES", "WITHPAYLOADS", ...(isFuzzy ? ["FUZZY"] : [])];
        expect(await run("FT.SUGGET s", prefix, ...options), prefix).toEqual(best(prefix, isFuzzy));
      }
    }
  }, 60_000);
});

describe("spelling", () => {
  async function startWithNames() {
    const started = await start();
    await started.run("FT.CREATE i SCHEMA name TEXT body TEXT");
    await started.run("HSET a name hello body", "the wörld");
    await started.run("HSET b name hello body help");
    await started.run("HSET c name held");
    await started.run("HSET d name running");
    return started;
  }

  test("suggestions come from the live documents in scope, and from dictionaries", async () => {
    const { run } = await startWithNames();
    const check = (query: string, options = "DIALECT 1") => run("FT.SPELLCHECK i", query, ...options.split(" "));
    expect(await check("HELO the running world")).toEqual([
      [
        "TERM",
        "helo",
        [
          ["0.5", "hello"],
          ["0.25", "held"],
          ["0.25", "help"],
        ],
      ],
      ["TERM", "world", [["0.25", "wörld"]]],
    ]);
    expect(await check("@body:helo runnx")).toEqual([
      ["TERM", "helo", [["0.25", "help"]]],
      ["TERM", "runnx", []],
    ]);
    expect(await check("runnx", "DISTANCE 3")).toEqual([["TERM", "runnx", [["0.25", "running"]]]]);
    await run("DEL b c");
    expect(await run("FT.DICTADD words Helm hello helo Helm")).toBe(3);
    expect(await check("held", "TERMS INCLUDE words")).toEqual([
      [
        "TERM",
        "held",
        [
          ["0", "Helm"],
          ["0", "helo"],
        ],
      ],
    ]);
    expect(await check("helm hell", "TERMS EXCLUDE words")).toEqual([["TERM", "hell", [["0.5", "hello"]]]]);
    await expect(check("a", "TERMS INCLUDE other")).rejects.toThrow("Dict does not exist: other");
    await expect(check("a", "DISTANCE 5")).rejects.toThrow("bad distance given");
  });

  test("dictionaries are logged and saved, and go with a flush", async () => {
    const { server, run } = await start();
    const effects = server.recordEffects();
    const many = Array.from({ length: 2000 }, (_, i) => `w${1000 + i}`);
    await run("FT.DICTADD d", ...many.toReversed(), "x");
    expect([await run("FT.DICTDEL d x y"), await run("FT.DICTDEL d x"), await run("FT.DICTADD d w1000")]).toEqual([
      1, 0, 0,
    ]);
    expect(effects().map(([name]) => name)).toEqual(["FT.DICTADD", "FT.DICTDEL"]);
    await run("DEBUG RELOAD");
    expect(await run("FT.DICTDUMP d")).toEqual(many);
    await run("FT.CREATE i SCHEMA t TEXT");
    expect(await run("FT.SPELLCHECK i x2345 TERMS INCLUDE d")).toEqual([["TERM", "x2345", [["0", "w2345"]]]]);
    await run("FLUSHALL");
    expect(await run("FT.DICTDUMP d")).toEqual([]);
  });

  test("dictionaries open from a file in RediSearch's layout", async () => {
    const SCDTYPE00_VERSION_1 = 0xb1c76dca97b4d001n;
    const unsigned = (value: number) => bytes(2) + length(value);
    const text = (value: string) => bytes(5) + string(`${value}\0`);
    const part = (when: number, ...fields: string[]) =>
      [bytes(0xf7), length(SCDTYPE00_VERSION_1), unsigned(when), ...fields, bytes(0)].join("");
    const words = ["beta", "alpha"].map((word) => text(word) + bytes(4) + double(1));
    const saved = file(9, part(1), part(2, unsigned(1), text("greek"), unsigned(2), ...words));
    const { dir } = scratchFolder({ "dump.rdb": saved.toString("latin1") });
    const server = await startServer({ dir, save: "", appendonly: false });
    expect(await server.call("FT.DICTDUMP", "greek")).toEqual(["alpha", "beta"]);
  });

  test.each([2, 3] as const)("node-redis reads the replies in RESP%i", async (RESP) => {
    const client = await createClient({ url: (await startWithNames()).server.url, RESP }).connect();
    onTestFinished(() => client.destroy());
    expect(await client.ft.spellCheck("i", "runing")).toEqual([
      { term: "runing", suggestions: [{ score: 0.25, suggestion: "running" }] },
    ]);
    await client.ft.dictAdd("d", ["a", "b"]);
    expect(await client.ft.dictDump("d")).toEqual(["a", "b"]);
    await client.ft.sugAdd("s", "cats", 4, { PAYLOAD: "p" });
    expect(await client.ft.sugGetWithScoresWithPayloads("s", "c")).toEqual([
      { suggestion: "cats", score: 2, payload: "p" },
    ]);
  });
});

describe("highlighting", () => {
  test.each([
    ["run", "He RUNS, running; a runner", "He [RUNS], [running]; a runner"],
    ["run*", "Runner runs", "[Runner] [runs]"],
    ["%colour%", "color collar", "[color] collar"],
    ["car", "an automobile", "an [automobile]"],
    ["über", "Über café über", "[Über] café [über]"],
    ["a\\-b", "a\\-b a-b", "[a\\-b] a-b"],
    ["(red fox) | dog", "red dog", "red [dog]"],
    ["dog -(red fox) ~big", "big red dog", "[big] red [dog]"],
    ['"dogs bark"', "dogs bark at a dog", "[dogs] [bark] at a dog"],
    ["*", "anything", "anything"],
  ])("%s in %s", async (query, text, expected) => {
    const { run } = await start();
    await run("FT.CREATE i SCHEMA t TEXT");
    await run("FT.SYNUPDATE i g car automobile");
    await run("HSET d t", text);
    expect(await run("FT.SEARCH i", query, "HIGHLIGHT", "TAGS", "[", "]", "DIALECT", 2)).toEqual([
      1,
      "d",
      ["t", expected],
    ]);
  });

  test("sounds, and Chinese words within longer ones", async () => {
    const { run } = await start();
    await run("FT.CREATE i PREFIX 1 a SCHEMA t TEXT PHONETIC dm:en");
    await run("FT.CREATE zh PREFIX 1 z LANGUAGE chinese SCHEMA t TEXT");
    await run("HSET a t", "Jon Smith");
    await run("HSET z t 我在中华人民共和国学习数据库。");
    expect((await run("FT.SEARCH i john HIGHLIGHT"))[2][1]).toBe("<b>Jon</b> Smith");
    expect((await run("FT.SEARCH zh 人民|数据|数据库 HIGHLIGHT"))[2][1]).toBe(
      "我在中华<b>人民</b>共和国学习<b>数据库</b>。",
    );
    expect((await run("FT.SEARCH zh 学习 SUMMARIZE LEN 4"))[2][1]).toBe("学习数据库。... ");
  }, 30_000);

  test("each field has its own settings, and only text changes", async () => {
    const { run } = await start();
    await run("FT.CREATE i SCHEMA a AS first TEXT b TEXT c TAG");
    await run("HSET d a fox b fox c fox");
    const fields = async (options: string) => (await run(`FT.SEARCH i fox ${options}`))[2].join(" ");
    expect(await fields("HIGHLIGHT")).toBe("a <b>fox</b> b <b>fox</b> c fox");
    expect(await fields("HIGHLIGHT FIELDS 1 first TAGS ( ) SUMMARIZE FIELDS 1 b SEPARATOR ;")).toBe(
      "a (fox) b fox; c fox",
    );
    expect(await fields("RETURN 3 first AS x HIGHLIGHT FIELDS 2 x b")).toBe("x <b>fox</b>");
    await expect(fields("SUMMARIZE LEN x")).rejects.toThrow("Bad arguments for SUMMARIZE");
    await expect(fields("HIGHLIGHT TAGS <")).rejects.toThrow("Bad arguments for HIGHLIGHT");
    await run("HSET d b", " \n(a) fox");
    expect(await fields("RETURN 1 b SUMMARIZE")).toBe("b (a) fox... ");
    await run("HSET d a", "fox ".repeat(1000));
    await expect(fields(`HIGHLIGHT TAGS ${"<".repeat(100_000)} >`)).rejects.toThrow("limited to adding");
    await run("FT.CREATE bare NOHL SCHEMA a TEXT");
    await expect(run("FT.SEARCH bare fox HIGHLIGHT")).rejects.toThrow("Cannot use highlight/summarize");
  });

  test("a JSON document's texts stay JSON in dialect 3", async () => {
    const { run } = await start();
    await run("FT.CREATE i ON JSON SCHEMA $.t[*] AS t TEXT");
    await run("JSON.SET d $", JSON.stringify({ t: ["a\nfox", "é fox"] }));
    const shown = async (dialect: number) =>
      (await run(`FT.SEARCH i fox RETURN 1 t HIGHLIGHT TAGS " " DIALECT ${dialect}`))[2][1];
    expect(await shown(2)).toBe('a\n"fox"');
    expect(JSON.parse(await shown(3))).toEqual(['a\n"fox"', 'é "fox"']);
  });

  test("a summary has the fragments with the rarest terms, in the order of the text", async () => {
    const { run } = await start();
    const filler = (from: number) => Array.from({ length: 12 }, (_, i) => `w${from + i}`).join(" ");
    await run("FT.CREATE i SCHEMA t TEXT title TEXT");
    await run("HSET d title story t", `common ${filler(10)} rare\n\n  and common ${filler(30)} rare ${filler(50)}`);
    for (const key of "xyz") await run(`HSET ${key} t common`);
    const summary = async (query: string, options: string) =>
      (await run(`FT.SEARCH i ${query} INKEYS 1 d RETURN 1 t SUMMARIZE ${options}`))[2][1];
    expect(await summary("common|rare", "LEN 3")).toBe("common w10... w21 rare and common w30... w41 rare w50... ");
    expect(await summary("common|rare", "LEN 0 FRAGS 2 HIGHLIGHT")).toBe(
      "<b>rare</b> and <b>common</b>... <b>rare</b>... ",
    );
    expect(await summary("story", "LEN 2 FRAGS 1")).toBe("common w10 w11 w12");
  });
});
