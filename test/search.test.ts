import { describe, expect, test } from "vitest";
import { relocateEverything } from "./support/audit.ts";
import { encodeCommand, plain, type Word } from "./support/raw-client.ts";
import { eventually } from "./support/replication.ts";
import { error, startSession, words } from "./support/session.ts";

const utf8 = (text: string) => Buffer.from(text).toString("latin1");

/** An index `idx` with these documents, whose keys are "1", "2" and so on. */
async function startIndex(definition: string, documents: Record<string, Word>[] = []) {
  const session = await startSession();
  const { client, run } = session;
  expect(await run(`FT.CREATE idx ${definition}`)).toBe("OK");
  const add = (all: Record<string, Word>[]) =>
    client.pipeline(
      all.map((fields, i) => [
        "HSET",
        i + 1,
        ...Object.entries(fields)
          .flat()
          .map((word) => utf8(String(word))),
      ]),
    );
  await add(documents);
  const search = (query: string, options = "") => client.call("FT.SEARCH", "idx", utf8(query), ...words(options));
  const ranked = async (query: string, options = "DIALECT 2") => {
    const reply = await search(query, `NOCONTENT ${options}`.trim());
    return reply.error === undefined ? reply.slice(1).join(" ") : reply;
  };
  const find = async (query: string, options?: string) => {
    const keys = await ranked(query, options);
    return typeof keys === "string" ? words(keys).sort().join(" ") : keys;
  };
  const info = async () => {
    const reply = await run("FT.INFO idx");
    return Object.fromEntries(reply.flatMap((name, i) => (i % 2 ? [] : [[name, reply[i + 1]]])));
  };
  return { ...session, add, search, ranked, find, info };
}

const texts = (...all: string[]) => all.map((t) => ({ t }));

describe("queries", () => {
  test("the dialects differ in what binds tighter", async () => {
    const { find } = await startIndex("SCHEMA t TEXT u TEXT", [
      { t: "hello world" },
      { t: "hello", u: "world moon" },
      { t: "goodbye moon" },
      { t: "world" },
    ]);
    for (const [query, first, second] of [
      ['hello world | "goodbye" moon', "2 3", "1 2 3"],
      ["-hello world", "3 4", "4"],
      ["@t:hello world", "1", "1 2"],
      ["@u:hello|moon", "2", "2 3"],
      ["~hello world", "1 2 3 4", "1 2 4"],
      ["@t|u:(hello moon)", "2", "2"],
      ["world -hello", "4", "4"],
      ['"hello world"', "1", "1"],
      ["the", "", ""],
      ["@nowhere:hello", "", ""],
    ]) {
      expect([await find(query, ""), await find(query)], query).toEqual([first, second]);
    }
  });

  test("a syntax error names its offset, and bounds are errors", async () => {
    const many = Array.from({ length: 3000 }, (_, i) => ({ t: `word${i}` }));
    const { find, run } = await startIndex("SCHEMA t TEXT n NUMERIC g GEO", many);
    for (const [query, message] of [
      ["hello (world", "Syntax error at offset 7 near world"],
      ["hello | | x", "Syntax error at offset 8 near |"],
      ["@n:[1 x]", "Syntax error at offset 6 near x"],
      ["@t:{a-b}", "Syntax error at offset 5 near -"],
      ["@g:[0 91 1 km]", "Invalid GeoFilter lat/lon"],
      ["$nothing", "No such parameter `nothing`"],
      ["x=>{$size: 1}", "Invalid attribute size"],
      ["x=>{$weight: -1}", "Invalid value (-1) for `weight`"],
      ['@t:""', "INDEXEMPTY"],
      ["ismissing(@t)", "INDEXMISSING"],
      ["(".repeat(5000), "limited to 128 levels"],
      ["- ".repeat(5000), "limited to 128 levels"],
      ["x ".repeat(100_001), "limited to 100000 tokens"],
    ]) {
      expect(await find(query), query.slice(0, 20)).toEqual(error(message));
    }
    expect(await find("*ord* ".repeat(100), "TIMEOUT 1")).toEqual(error("Timeout limit was reached"));
    await run("FT.CONFIG SET MAXPREFIXEXPANSIONS 110");
    expect(await find("word29*")).toEqual(error("matches more than 110 terms"));
    await run("DEL 30");
    expect(await run("FT.SEARCH idx word29* LIMIT 0 0")).toEqual([110]);
    expect(await run("FT.CONFIG GET maxp*")).toEqual([["MAXPREFIXEXPANSIONS", "110"]]);
    expect(await run("FT.CONFIG SET ON_TIMEOUT RETURN")).toEqual(error("fail"));
  });

  test("parameters stay values, and options narrow a search", async () => {
    const { find } = await startIndex("SCHEMA t TEXT u TEXT tag TAG n NUMERIC g GEO", [
      { t: "quick brown fox", tag: "a-b@c.d, New York", n: 1, g: "2.35,48.85" },
      { u: "fox quick", tag: "x|y", n: "inf", g: "-0.12 51.5" },
    ]);
    for (const [query, options, keys] of [
      ["@tag:{$p}", "PARAMS 2 p x|y DIALECT 2", "2"],
      ["$p", "PARAMS 2 p fox|brown DIALECT 2", ""],
      ["$p*", "PARAMS 2 p BRO DIALECT 2", "1"],
      ["@n:[($p +inf]", "PARAMS 2 p 1 DIALECT 2", "2"],
      ["@n!=$p", "PARAMS 2 p 1 DIALECT 2", "2"],
      ["@tag:{a\\-b\\@c\\.d}", "", "1"],
      ['@tag:{"a-b@c.d"} @tag:{new york}', "DIALECT 2", "1"],
      ["fox", "INFIELDS 1 u", "2"],
      ["fox", "INKEYS 2 1 9", "1"],
      ["quick fox", "SLOP 0", "2"],
      ["quick fox", "SLOP 1 INORDER", "1"],
      ["foxes", "", "1 2"],
      ["foxes", "VERBATIM", ""],
      ["the fox", "NOSTOPWORDS", ""],
      ["*", "FILTER n -inf (2", "1"],
      ["*", "GEOFILTER g 0 51 100 mi", "2"],
    ]) {
      expect(await find(query, options), `${query} ${options}`).toBe(keys);
    }
  });

  test("languages, sounds, synonyms and empty values", async () => {
    const schema = "LANGUAGE_FIELD l STOPWORDS 1 Nein SCHEMA t TEXT INDEXEMPTY s TEXT NOSTEM p TEXT PHONETIC dm:en";
    const { find, run } = await startIndex(schema, [
      { t: "Die HÄUSER nein the", l: "german" },
      { s: "running", p: "John" },
      { t: "a\\-b boy Книгами", l: "russian" },
      { t: "" },
    ]);
    await run("FT.SYNUPDATE idx young Boy child");
    expect(await run("FT.SYNDUMP idx")).toEqual(["boy", ["young"], "child", ["young"]]);
    for (const [query, options, keys] of [
      ["haus", "LANGUAGE german", "1"],
      ["häuser the", "", "1"],
      ["nein", "", ""],
      ["книга", "LANGUAGE russian", "3"],
      ["w'книг??и' %кногами%", "DIALECT 2", "3"],
      ["run", "", ""],
      ["jon", "", "2"],
      ["@p:jon=>{$phonetic: false}", "DIALECT 2", ""],
      ["child a\\-b", "", "3"],
      ['@t:""', "DIALECT 2", "4"],
    ]) {
      expect(await find(query, options), query).toBe(keys);
    }
  });

  test("Chinese is cut into words, and found in either script", { timeout: 30_000 }, async () => {
    const { find } = await startIndex(
      "LANGUAGE chinese SCHEMA t TEXT",
      texts(
        "我们在台湾的国立大学学习计算机科学，用Redis做缓存。",
        "我們在臺灣的國立大學學習計算機科學。",
        "这是什么东西",
      ),
    );
    for (const [query, keys] of [
      ["台湾 大学 redis", "1"],
      ["学习计算机", "1 2"],
      ['"学习计算机科学"', "1 2"],
      ['"學習計算機科學"', "1 2"],
      ["臺灣 計算機 學習", "1 2"],
      ["國立大學", "1 2"],
      ["臺灣*", "2"],
      ["什麼", "3"],
      ["什么*", "3"],
      ["學學", ""],
    ]) {
      expect(await find(query), query).toBe(keys);
    }
  });

  test("sigma matches in all its forms, and is shown as it is spelled", async () => {
    const { find, run } = await startIndex("SCHEMA t TEXT c TAG", [{ t: "οδόστρωμα" }, { t: "οδός", c: "ΟΔΌΣ" }]);
    expect([await find("ΟΔΌΣ*"), await find("*ΌΣ"), await find("@c:{οδός}")]).toEqual(["1 2", "2", "2"]);
    expect(await run("FT.TAGVALS idx c")).toEqual([utf8("οδός")]);
    expect(await run(utf8("FT.SPELLCHECK idx οδάς"))).toEqual([["TERM", utf8("οδάς"), [["0.5", utf8("οδός")]]]]);
  });

  test("an expander gives one kind of alternative", async () => {
    const { find, run } = await startIndex("SCHEMA t TEXT PHONETIC dm:en", texts("walking", "stroll", "wolk"));
    await run("FT.SYNUPDATE idx gait walk stroll");
    const found = ["DEFAULT", "SBSTEM", "SYNONYM", "PHONETIC"].map((name) => find("walk", `EXPANDER ${name}`));
    expect(await Promise.all(found)).toEqual(["1 2 3", "1", "2", "3"]);
  });

  test("a parameter may be escaped, and a backslash before a letter or digit is itself", async () => {
    const { find } = await startIndex("SCHEMA t TEXT c TAG", [{ t: "mud\\-flat", c: "C:\\2024" }]);
    expect(await find("$w", "PARAMS 2 w mud\\-flat DIALECT 2")).toBe("1");
    expect(await find('@c:{"C:\\2024"}')).toBe("1");
    expect(await find('""')).toBe("");
  });

  test("a word's rarity counts one document more than there are, as in RediSearch", async () => {
    const { search } = await startIndex("SCHEMA t TEXT", texts("cat", "dog"));
    expect(await search("cat", "NOCONTENT WITHSCORES")).toEqual([1, "1", "2"]);
  });

  test("a document's key can be returned, and the document read by it", async () => {
    const { search, run } = await startIndex("SCORE_FIELD s SCHEMA n NUMERIC", [{ n: 1, s: 0.5 }, { n: "many" }]);
    expect(await search("*", "RETURN 3 __key AS name")).toEqual([1, "1", ["name", "1"]]);
    expect(await run("FT.GET idx 1")).toEqual(["n", "1"]);
    expect(await run("FT.MGET idx 3 2 1")).toEqual([null, null, ["n", "1"]]);
  });

  test("a JSON field's path may lack its first dot", async () => {
    const { find, run } = await startIndex("ON JSON SCHEMA $t AS t TEXT");
    await run("FT.CONFIG SET MULTI_TEXT_SLOP 0");
    await run('JSON.SET 1 $ {"t":["mud","flat"]}');
    expect(await find('"mud flat"')).toBe("1");
  });

  test("an aggregation loads the whole of a JSON array of numbers", async () => {
    const { run } = await startIndex("ON JSON SCHEMA $.n AS n NUMERIC");
    await run('JSON.MSET 1 $ {"n":[3,4]} 2 $ {"n":2.5}');
    expect(await run("FT.AGGREGATE idx * LOAD 1 @n SORTBY 1 @n")).toEqual([2, ["n", "2.5"], ["n", "[3,4]"]]);
  });

  test("scores follow the documented formulas", async () => {
    const { search, ranked } = await startIndex("SCORE_FIELD s PAYLOAD_FIELD p SCHEMA t TEXT u TEXT WEIGHT 3", [
      { t: "cat cat dog dog dog dog", p: "ab" },
      { t: "cat x y dog", s: 0.5, p: "ac" },
      { u: "cat", t: "x" },
      { t: "bird" },
    ]);
    const scores = async (query: string, scorer: string) => {
      const reply = await search(query, `NOCONTENT WITHSCORES SCORER ${scorer}`);
      return reply.slice(1).map((word) => Number(Number(word).toFixed(5)));
    };
    expect(await scores("cat", "TFIDF")).toEqual([3, 1, 1, 0.5, 2, 0.5]);
    expect(await scores("cat dog", "TFIDF")).toEqual([1, 1.5, 2, 0.33333]);
    expect(await scores("bird", "TFIDF.DOCNORM")).toEqual([4, 2]);
    const bm25 = (Math.log(1 + 3.5 / 1.5) * 2.2) / (1 + 1.2 * (0.5 + 0.5 / 3.75));
    expect(await scores("bird", "BM25STD")).toEqual([4, Number(bm25.toFixed(5))]);
    expect(await scores("bird", "BM25")).toEqual([4, Number((2 / (1 + 1.2 * (0.5 + 0.5 * 3.75))).toFixed(5))]);
    expect(await scores("cat|dog", "DISMAX")).toEqual([1, 4, 3, 3, 2, 1]);
    expect(await scores("dog", "DOCSCORE")).toEqual([1, 1, 2, 0.5]);
    expect(await scores("dog", "HAMMING PAYLOAD ac")).toEqual([2, 1, 1, 0.5]);
    expect(await ranked("bird | (x=>{$weight: 100})")).toBe("2 3 4");
    expect(JSON.stringify(await search("cat dog", "WITHSCORES EXPLAINSCORE"))).toContain("norm 1 / slop 3");
  });

  test("the best of many matches are the first of all of them", async () => {
    const forms = ["walk", "walks", "walking", "other", "walker", "x"];
    const documents = Array.from({ length: 6000 }, (_, i) => ({
      t: Array.from({ length: 1 + (i % 7) }, (_, j) => forms[(i * (j + 3) + (i >> j)) % 6]).join(" "),
    }));
    const { search, run } = await startIndex("SCHEMA t TEXT", documents);
    await run("DEL 1 2 3 100 5000");
    for (const query of ["walking", "wal*", "walk | (other=>{$weight: 2})"]) {
      for (const scorer of ["TFIDF", "BM25", "BM25STD", "DISMAX"]) {
        const options = `NOCONTENT WITHSCORES DIALECT 2 TIMEOUT 0 SCORER ${scorer}`;
        const all = await search(query, `${options} LIMIT 0 6000`);
        expect(all).toHaveLength(1 + 2 * all[0]);
        expect(await search(query, `${options} LIMIT 0 20`), `${query} ${scorer}`).toEqual(all.slice(0, 41));
      }
    }
  });

  test("replies in RESP2 and RESP3", async () => {
    const { search, run, client } = await startIndex("PAYLOAD_FIELD p SCHEMA t AS title TEXT SORTABLE n NUMERIC", [
      { t: "Beta", n: 2, p: "secret", extra: "e" },
      { t: "alpha", n: 10 },
      { t: "gamma" },
    ]);
    expect(await search("beta")).toEqual([1, "1", ["t", "Beta", "n", "2", "extra", "e"]]);
    const options = "SORTBY title WITHSORTKEYS WITHPAYLOADS RETURN 5 title extra AS x nothing LIMIT 1 1";
    expect(await search("*", options)).toEqual([3, "1", "secret", "$beta", ["title", "Beta", "x", "e"]]);
    expect(await search("*", "SORTBY n DESC WITHSORTKEYS RETURN 0")).toEqual([3, "2", "#10", "1", "#2", "3", null]);
    expect(await search("*", "SORTBY nothing")).toEqual(error("not loaded nor in schema"));
    expect(await search("*", "LIMIT 0 1 WHAT")).toEqual(error("Unknown argument `WHAT`"));
    expect(await client.call("FT.EXPLAIN", "idx", "@title:walking -@n:[(1 inf]", "DIALECT", 2)).toBe(
      "INTERSECT {\n  @title:UNION {\n    @title:walking\n    @title:+walk(expanded)\n    @title:walk(expanded)\n  }\n" +
        "  NOT{\n    NUMERIC {1.000000 < @n <= inf}\n  }\n}\n",
    );
    expect(await run("FT.EXPLAINCLI idx al*")).toEqual(["PREFIX{al*}", ""]);
    const [results, profile] = await run("FT.PROFILE idx SEARCH QUERY alpha|beta NOCONTENT");
    expect(results).toEqual([2, "1", "2"]);
    expect(profile[4][1].slice(0, 7)).toEqual([
      "Type",
      "UNION",
      "Time",
      expect.any(String),
      "Counter",
      2,
      "Child iterators",
    ]);
    await run("HELLO 3");
    const result = ["id", "3", "score", "2", "extra_attributes", ["t", "gamma"], "values", []];
    const reply = ["attributes", [], "format", "STRING", "results", [result], "total_results", 1, "warning", []];
    expect(await search("gamma", "WITHSCORES")).toEqual(reply);
    expect((await run("FT.PROFILE idx SEARCH LIMITED QUERY gamma WITHSCORES")).slice(0, 11)).toEqual([
      ...reply,
      "profile",
    ]);
  });
});

describe("indexes", () => {
  test("a bad definition changes nothing", async () => {
    const { run, info } = await startIndex("SCHEMA t TEXT");
    for (const [line, message] of [
      ["FT.CREATE idx SCHEMA t TEXT", "Index already exists"],
      ["FT.CREATE x ON SET SCHEMA t TEXT", "Invalid rule type"],
      ["FT.CREATE x SCORE 2 SCHEMA t TEXT", "Invalid score"],
      ["FT.CREATE x PREFIX 9 a SCHEMA t TEXT", "Bad arguments for PREFIX"],
      ["FT.CREATE x SCHEMA t TEXT t TAG", "Duplicate field in schema - t"],
      ["FT.CREATE x SCHEMA t TAG SEPARATOR ab", "single character"],
      ["FT.CREATE x SCHEMA t GEOSHAPE", "not supported"],
      ["FT.ALTER idx SCHEMA ADD u TEXT v", "does not have a type"],
      ["FT.DROPINDEX idx NOW", "Unknown argument"],
      ["FT.SEARCH x *", "x: no such index"],
    ]) {
      expect(await run(line), line).toEqual(error(message));
    }
    expect(await run("FT._LIST")).toEqual(["idx"]);
    expect((await info()).attributes).toEqual([["identifier", "t", "attribute", "t", "type", "TEXT", "WEIGHT", "1"]]);
  });

  test("ALTER, aliases, TAGVALS, failures and DROPINDEX", async () => {
    const { run, find, info, server } = await startIndex("SCHEMA t TEXT", [
      { t: "x", c: "Red;blue" },
      { t: "x", c: "green", n: "many" },
    ]);
    await run("FT.ALTER idx SCHEMA ADD c TAG SEPARATOR ; CASESENSITIVE n NUMERIC");
    expect([await find("@c:{Red}"), await find("@c:{red}"), await find("x")]).toEqual(["1", "", "1"]);
    expect(await run("FT.TAGVALS idx c")).toEqual(["Red", "blue"]);
    expect((await info())["Index Errors"]).toEqual(expect.arrayContaining([1, "Invalid numeric value: 'many'", "2"]));
    await run("FT.CREATE other PREFIX 1 none: SCHEMA t TEXT");
    await run("FT.ALIASADD a other");
    expect(await run("FT.ALIASADD a idx")).toEqual(error("Alias already exists"));
    await run("FT.ALIASUPDATE a idx");
    expect(await run("FT.SEARCH a x NOCONTENT")).toEqual([1, "1"]);
    const effects = server.recordEffects();
    await run("FT.DROPINDEX a DD");
    expect(effects()).toEqual([["MULTI"], ["DEL", "1"], ["FT.DROPINDEX", "idx"], ["EXEC"]]);
    expect([await run("KEYS *"), await run("FT.ALIASDEL a")]).toEqual([["2"], error("does not exist")]);
    await run("FT.CREATE old SCHEMA t TEXT");
    expect([await run("FT.DROP old "), await run("DBSIZE")]).toEqual(["OK", 0]);
    await run("FLUSHALL");
    expect(await run("FT._LIST")).toEqual([]);
  });

  test("a query waits for the index to be built, and others do not", async () => {
    const { add, client, run, server, info } = await startIndex("SCHEMA t TEXT");
    await run("FT.DROPINDEX idx");
    await add(Array.from({ length: 5000 }, (_, i) => ({ t: `common word${i}` })));
    const count = words("FT.SEARCH idx common LIMIT 0 0");
    const create = words("FT.CREATE idx SCHEMA t TEXT");
    const other = await server.connect();
    client.write([create, words("HSET started t x"), count].map(encodeCommand).join(""));
    expect([await client.next(), await client.next()]).toEqual(["OK", 1]);
    expect(await other.call("PING")).toBe("PONG");
    expect(await client.next()).toEqual([5000]);
    expect(await info()).toMatchObject({ indexing: 0, percent_indexed: "1", num_docs: 5001 });
    const replies = await client.pipeline([["FT.DROPINDEX", "idx"], ["MULTI"], create, count, ["EXEC"]]);
    expect(plain(replies[4])).toEqual(["OK", [5000]]);
  });

  test("deleted documents and their terms are reclaimed", async () => {
    const { add, info, run, server } = await startIndex("SCHEMA t TEXT SORTABLE c TAG n NUMERIC");
    const round = (r: number) =>
      add(
        Array.from({ length: 1000 }, (_, i) => ({
          t: Array.from({ length: 20 }, (_, j) => `r${r}i${i}j${j} all`).join(" "),
          c: `c${r}-${i}`,
          n: r,
        })),
      );
    await round(0);
    const fresh = await info();
    for (let r = 1; r < 3; r++) await round(r);
    relocateEverything(server.engine);
    await round(0);
    await eventually(async () => (await info()).cleaning).toBe(0);
    const used = await info();
    expect(used.max_doc_id).toBeLessThan(1500);
    expect(Number(used.total_index_memory_sz_mb)).toBeLessThan(2 * Number(fresh.total_index_memory_sz_mb));
    expect([await run("FT.SEARCH idx r0i7j19 NOCONTENT"), await run("FT.SEARCH idx all LIMIT 0 0")]).toEqual([
      [1, "8"],
      [1000],
    ]);
  });

  test("evicted keys leave it", async () => {
    const { run, add } = await startIndex("SCHEMA t TEXT");
    await add(Array.from({ length: 300 }, () => ({ t: "word", filler: "x".repeat(20_000) })));
    await run("CONFIG SET maxmemory-policy allkeys-random maxmemory 4mb");
    await eventually(() => run("DBSIZE")).toBeLessThan(250);
    await run("CONFIG SET maxmemory 0");
    expect(await run("FT.SEARCH idx word LIMIT 0 0")).toEqual([await run("DBSIZE")]);
  });

  test("a temporary one goes with its documents once it is not used", async () => {
    const { run, find, server } = await startIndex("TEMPORARY 10 PREFIX 1 1 SCHEMA t TEXT", texts("x", "x"));
    for (let i = 0; i < 2; i++) {
      server.clock.advance(9000);
      expect(await find("x")).toBe("1");
    }
    server.clock.advance(10_001);
    await eventually(() => run("FT._LIST")).toEqual([]);
    expect(await run("KEYS *")).toEqual(["2"]);
    await eventually(() => run("CLIENT LIST")).not.toContain("module:0");
  });

  test("a user gets through an index only what it may get directly", async () => {
    const { run } = await startIndex("PREFIX 2 a: b: SCHEMA t TAG");
    await run("FT.CREATE own PREFIX 1 a:x SCHEMA t TAG");
    await run("FT.ALIASADD alias idx");
    await run("ACL SETUSER reader on nopass +@all %R~a:*");
    await run("AUTH reader any");
    expect(await run("FT.SEARCH own *")).toEqual([0]);
    for (const line of [
      "FT.SEARCH alias *",
      "FT.PROFILE idx SEARCH QUERY *",
      "FT.TAGVALS idx t",
      "FT.INFO idx",
      "FT.DROPINDEX idx",
      "FT.DROPINDEX own DD",
      "FT.ALIASUPDATE alias own",
      "FT.CREATE all SCHEMA t TAG",
      "FT.CREATE doomed TEMPORARY 1 PREFIX 1 a: SCHEMA t TAG",
    ]) {
      expect(await run(line), line).toEqual(error("NOPERM"));
    }
  });
});
