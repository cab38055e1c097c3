/** Random queries under random writes, checked against a scan of what the keys hold. */
import { createRequire } from "node:module";
import { expect, test } from "vitest";
import { Random } from "../src/platform/random.ts";
import { relocateEverything } from "./support/audit.ts";
import { plain, type Word } from "./support/raw-client.ts";
import { startServer } from "./support/test-server.ts";

const stemmer = createRequire(import.meta.url)("snowball-stemmers").newStemmer("english");
const STOP_WORDS = ["the", "of"];
const COMMON = "run runs running walk walked apple apples apply cat car cart dog the of Fox happy happiness".split(" ");
const TAGS = ["red", "Green", "blue", "dark red", "b1", "b2"];
const TEXT_FIELDS = ["title", "body", "third", "fourth"];
const SCHEMA =
  "ON HASH PREFIX 1 d: SCHEMA title TEXT WEIGHT 2 SORTABLE body TEXT third TEXT fourth TEXT " +
  "tags TAG INDEXMISSING n NUMERIC place GEO";

type Doc = Record<string, string>;
type Clause = { text: string; holds(doc: Doc, fields: string[]): boolean };

function remembered<Result>(compute: (text: string) => Result): (text?: string) => Result {
  const results = new Map<string, Result>();
  return (text = "") => results.get(text) ?? (results.set(text, compute(text)).get(text) as Result);
}

const stemOf = remembered<string>((word) => stemmer.stem(word));
const wordsIn = remembered((text) =>
  text
    .toLowerCase()
    .split(/\W+/)
    .filter((word) => word && !STOP_WORDS.includes(word)),
);

function editDistance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, i) => i);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < b.length; j++) next.push(Math.min(row[j] + Number(a[i] !== b[j]), row[j + 1] + 1, next[j] + 1));
    row = next;
  }
  return row[b.length];
}

function kilometersBetween([lon1, lat1]: number[], [lon2, lat2]: number[]): number {
  const sine = (degrees: number) => Math.sin((degrees * Math.PI) / 180);
  const half = sine((lat2 - lat1) / 2) ** 2 + sine(90 - lat1) * sine(90 - lat2) * sine((lon2 - lon1) / 2) ** 2;
  return 2 * 6372.7975 * Math.asin(Math.sqrt(half));
}

class Generator {
  readonly random: Random;

  constructor(seed: number) {
    this.random = new Random(Buffer.from(`${seed}`.padEnd(12, "seed")));
  }

  below = (limit: number) => this.random.below(limit);
  pick = <T>(items: readonly T[]): T => items[this.below(items.length)];
  some = <T>(min: number, max: number, make: () => T) => Array.from({ length: min + this.below(max - min + 1) }, make);
  word = () => (this.below(4) > 0 ? this.pick(COMMON) : `w${this.below(900)}`);
  key = () => `${this.below(12) > 0 ? "d" : "x"}:${this.below(1500)}`;
  queryWord = (): string => wordsIn(this.word())[0] ?? this.queryWord();
  number = () => (this.below(3) === 0 ? 7 : this.below(400) / 4 - 50);
  place = () => [this.below(20) / 10, 50 + this.below(20) / 10];

  fields(): string[] {
    const text = () => this.some(0, 7, this.word).join(this.pick([" ", ", ", "\n"]));
    const values = [
      ...TEXT_FIELDS.map((field) => [field, text()]),
      ["tags", this.some(1, 3, () => this.pick(TAGS)).join(" , ")],
      ["n", this.below(40) === 0 ? "no number" : String(this.number())],
      ["place", this.place().join(",")],
    ];
    return [...values.filter(() => this.below(4) > 0).flat(), "other", "x"];
  }

  write(): Word[] {
    const key = this.key();
    const field = this.pick([...TEXT_FIELDS, "tags", "n"]);
    if (this.below(3) > 0) return ["HSET", key, ...this.fields()];
    return this.pick([
      ["DEL", key],
      ["HDEL", key, field],
      ["RENAME", key, this.key()],
      ["COPY", key, this.key(), "REPLACE"],
      ["PEXPIRE", key, 1 + this.below(30)],
      ["PERSIST", key],
      ["HPEXPIRE", key, 1 + this.below(30), "FIELDS", 1, field],
      ["HPERSIST", key, "FIELDS", 1, field],
      ["HINCRBYFLOAT", key, "n", 1],
      ["MOVE", key, 1],
      ["SET", key, "a string", "PX", 5],
    ]);
  }

  term(): Clause {
    const word = this.queryWord();
    const any = (text: string, fits: (each: string) => boolean): Clause => ({
      text,
      holds: (doc, fields) => fields.some((field) => wordsIn(doc[field]).some(fits)),
    });
    const stem = stemOf(word);
    const [other, slop] = [this.queryWord(), this.below(3)];
    const pairIn = (words: string[], isNear: (gap: number) => boolean) =>
      words.some((a, i) => a === word && words.some((b, j) => b === other && isNear(j - i)));
    return this.pick([
      any(word, (each) => each === word || each === stem || (each.length >= 4 && stemOf(each) === stem)),
      any(`"${word}"`, (each) => each === word),
      any(`${word.slice(0, 2)}*`, (each) => each.startsWith(word.slice(0, 2))),
      any(`*${word.slice(-2)}`, (each) => each.endsWith(word.slice(-2))),
      any(`*${word.slice(-3, -1).padEnd(2, "1")}*`, (each) => each.includes(word.slice(-3, -1).padEnd(2, "1"))),
      any(`w'?${word[1]}*'`, (each) => each[1] === word[1]),
      any(`%${word}%`, (each) => editDistance(each, word) <= 1),
      {
        text: `"${word} the ${other}"`,
        holds: (doc, fields) => fields.some((field) => pairIn(wordsIn(doc[field]), (gap) => gap === 1)),
      },
      {
        text: `(@body:("${word}" "${other}")=>{$slop:${slop}; $inorder:${slop === 1}})`,
        holds: (doc, fields) =>
          fields.includes("body") &&
          pairIn(wordsIn(doc.body), (gap) => (slop === 1 ? gap > 0 : gap !== 0) && Math.abs(gap) - 1 <= slop),
      },
    ]);
  }

  filter(): Clause {
    const [min, max] = [this.number(), this.number()].sort((a, b) => a - b);
    const tags = this.some(1, 2, () => this.pick(TAGS).toLowerCase());
    const tagsOf = (doc: Doc) => doc.tags?.toLowerCase().split(" , ") ?? [];
    const [center, radius] = [this.place(), 20.37 + 30 * this.below(4)];
    return this.pick<Clause>([
      { text: `@n:[${min} ${max}]`, holds: ({ n }) => +n >= min && +n <= max },
      { text: `@n:[(${min} (${max}]`, holds: ({ n }) => +n > min && +n < max },
      { text: `@n==${min}`, holds: ({ n }) => +n === min },
      { text: `@n>${max}`, holds: ({ n }) => +n > max },
      { text: `@tags:{${tags.join("|")}}`, holds: (doc) => tagsOf(doc).some((tag) => tags.includes(tag)) },
      { text: "@tags:{bl*}", holds: (doc) => tagsOf(doc).includes("blue") },
      { text: "ismissing(@tags)", holds: (doc) => doc.tags === undefined },
      {
        text: `@place:[${center.join(" ")} ${radius} km]`,
        holds: ({ place }) => place !== undefined && kilometersBetween(center, place.split(",").map(Number)) <= radius,
      },
    ]);
  }

  clause(depth: number): Clause {
    if (depth === 0) return this.below(3) === 0 ? this.filter() : this.term();
    const parts = this.some(2, 3, () => this.clause(this.below(depth)));
    const [first] = parts;
    const texts = parts.map(({ text }) => text);
    const scope = this.some(1, 2, () => this.pick(TEXT_FIELDS));
    return this.pick<Clause>([
      { text: `(${texts.join(" ")})`, holds: (...where) => parts.every((part) => part.holds(...where)) },
      { text: `(${texts.join(" | ")})`, holds: (...where) => parts.some((part) => part.holds(...where)) },
      { text: `(-${first.text})`, holds: (...where) => !first.holds(...where) },
      { text: `(${first.text} ~${texts[1]})`, holds: first.holds },
      {
        text: `(@${scope.join("|")}:(${first.text}))`,
        holds: (doc, fields) =>
          first.holds(
            doc,
            fields.filter((field) => scope.includes(field)),
          ),
      },
    ]);
  }
}

test.each([1, 2])(
  "random queries agree with a scan under random writes, seed %i",
  { timeout: 60_000 },
  async (seed) => {
    const server = await startServer();
    const client = await server.connect();
    const make = new Generator(seed);
    const search = (...words: Word[]) => client.call("FT.SEARCH", "idx", ...words, "DIALECT", 2, "TIMEOUT", 0);
    const keys = Array.from({ length: 1500 }, (_, i) => `d:${i}`);
    let matchCount = 0;
    await client.pipeline(make.some(2500, 2500, () => make.write()));
    await client.call("FT.CREATE", "idx", ...SCHEMA.split(" "));
    for (let round = 0; round < 12; round++) {
      await client.pipeline(make.some(1, 900, () => make.write()));
      if (round === 5) await client.pipeline([["SWAPDB", 0, 1], make.write(), ["SWAPDB", 0, 1]]);
      if (round % 4 === 3) relocateEverything(server.engine);
      server.clock.advance(make.below(20));
      // The queries go first, since reading a key deletes it if it has expired.
      const queries = make.some(16, 16, () => make.clause(make.below(4)));
      const [field, direction] = [make.pick(["n", "title"]), make.pick(["ASC", "DESC"])];
      const answers = await Promise.all(queries.map(({ text }) => search(text, "NOCONTENT", "LIMIT", 0, 2000)));
      const sorted = await search(queries[0].text, "SORTBY", field, direction, "RETURN", 1, field, "LIMIT", 2, 8);
      const docs = (await client.pipeline(keys.map((key) => ["HGETALL", key])))
        .map(plain)
        .map((words, i): Doc => {
          const pairs = Array.isArray(words) ? words.flatMap((word, j) => (j % 2 ? [] : [[word, words[j + 1]]])) : [];
          return { key: pairs.length > 0 ? keys[i] : "", ...Object.fromEntries(pairs) };
        })
        .filter((doc) => doc.key !== "" && doc.n !== "no number");
      for (const [i, query] of queries.entries()) {
        const expected = docs.filter((doc) => query.holds(doc, TEXT_FIELDS)).map(({ key }) => key);
        expect(answers[i], query.text).toBeInstanceOf(Array);
        expect([answers[i][0], ...answers[i].slice(1).sort()], query.text).toEqual([
          expected.length,
          ...expected.sort(),
        ]);
        matchCount += expected.length;
      }
      const keyOf = (value?: string) =>
        value === undefined ? undefined : field === "n" ? +value : value.toLowerCase();
      const order = docs.filter((doc) => queries[0].holds(doc, TEXT_FIELDS)).map((doc) => keyOf(doc[field]));
      order.sort((a: any, b: any) => (a < b ? -1 : Number(a > b)) * (direction === "ASC" ? 1 : -1));
      expect(sorted.filter(Array.isArray).map((fields) => keyOf(fields[1]))).toEqual(order.slice(2, 10));
    }
    expect(matchCount).toBeGreaterThan(20_000);
  },
);
