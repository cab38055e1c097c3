import type { Random } from "../../src/platform/random.ts";
import type { RawClient, Word } from "./raw-client.ts";

export const SHOP_SCHEMA =
  "PREFIX 1 item: SCHEMA serial NUMERIC SORTABLE price NUMERIC brand TAG SORTABLE colors TAG title TEXT SORTABLE";

const BRANDS = ["Acme", "acme", "Bolt", "Corvid", "Dynamo Electric", "Dynamo Engines"];
const COLORS = ["red", "green", "blue", "black"];
const WORDS = ["kettle", "lamp", "radio", "heater", "clock", "toaster", "fan"];

export type Item = Record<string, string | number | undefined>;
type Value = string | number | null | undefined | Value[];
type Row = Record<string, Value>;

function pick<T>(random: Random, list: readonly T[]): T {
  return list[random.below(list.length)];
}

/** Serials are unique, so that a sort by them leaves nothing open. */
export function randomItem(random: Random, serial: number): Item {
  const some = (list: string[], max: number) => Array.from({ length: 1 + random.below(max) }, () => pick(random, list));
  return {
    serial,
    title: some(WORDS, 4).join(" "),
    colors: some(COLORS, 3).join(","),
    ...(random.below(8) > 0 && { price: (random.below(400) - 20) / 4 }),
    ...(random.below(8) > 0 && { brand: pick(random, BRANDS) }),
  };
}

export function fieldsOf(item: Item): Word[] {
  return Object.entries(item).flat() as Word[];
}

/** Some arguments, and what they do, written for plainness. */
interface Step {
  readonly words: Word[];
  run(rows: Row[]): Row[];
}

const numbersOf = (rows: Row[], name: string) => rows.map((row) => row[name]).filter((n) => typeof n === "number");
const sum = (numbers: number[]) => numbers.reduce((a, b) => a + b, 0);
const distinct = (rows: Row[], name: string) => [...new Set(rows.map((row) => row[name]))].filter((v) => v != null);

const REDUCERS: Record<string, (rows: Row[], prices: number[]) => Value> = {
  "COUNT 0": (rows) => rows.length,
  "SUM 1 @price": (_, prices) => sum(prices),
  "AVG 1 @price": (_, prices) => sum(prices) / (prices.length || 1),
  "MIN 1 @price": (_, prices) => prices[0] ?? 0,
  "MAX 1 price": (_, prices) => prices.at(-1) ?? 0,
  "QUANTILE 2 @price 0.75": (_, prices) => prices.find((_, i) => i + 1 >= 0.75 * prices.length) ?? 0,
  "STDDEV 1 @price": (_, prices) => {
    const squares = sum(prices.map((price) => (price - sum(prices) / prices.length) ** 2));
    return prices.length < 2 ? 0 : Math.sqrt(squares / (prices.length - 1));
  },
  "COUNT_DISTINCT 1 @title": (rows) => distinct(rows, "title").length,
  "COUNT_DISTINCTISH 1 @brand": (rows) => distinct(rows, "brand").length,
  "TOLIST 1 @brand": (rows) => distinct(rows, "brand"),
  "FIRST_VALUE 4 @title BY @serial DESC": (rows) => sorted(rows, [["serial", -1]])[0].title,
};

function sorted(rows: Row[], keys: [name: string, direction: number][]): Row[] {
  const compare = (a: Value, b: Value, direction: number) => {
    if (a === b) return 0;
    if (a === undefined || b === undefined) return a === undefined ? 1 : -1;
    return a === null || (b !== null && a < b) ? -direction : direction;
  };
  return rows.toSorted((a, b) => keys.reduce((order, [name, way]) => order || compare(a[name], b[name], way), 0));
}

/** `unique` are the names that tell rows apart. */
function sortStep(random: Random, name: string, unique: string[]): Step {
  const keys = [name, ...unique].map((key): [string, number] => [key, pick(random, [1, -1])]);
  const words = ["SORTBY", 2 * keys.length, ...keys.flatMap(([key, way]) => [`@${key}`, way > 0 ? "ASC" : "DESC"])];
  const [offset, count] = [random.below(5), 1 + random.below(40)];
  return pick<Step>(random, [
    { words, run: (rows) => sorted(rows, keys) },
    { words: [...words, "MAX", count], run: (rows) => sorted(rows, keys).slice(0, count) },
    { words: [...words, "LIMIT", offset, count], run: (rows) => sorted(rows, keys).slice(offset, offset + count) },
  ]);
}

function groupStep(keys: string[], reducers: string[]): Step {
  const reduce = reducers.flatMap((reducer, i) => ["REDUCE", ...reducer.split(" "), "AS", `r${i}`]);
  return {
    words: ["GROUPBY", keys.length, ...keys.map((key) => `@${key}`), ...reduce],
    run(rows) {
      const groups = new Map<string, Row[]>();
      for (const row of rows) {
        const choices = keys.map((key) => [row[key] ?? null].flat());
        const tuples = choices.reduce<Value[][]>((all, some) => all.flatMap((t) => some.map((v) => [...t, v])), [[]]);
        for (const id of tuples.map((tuple) => JSON.stringify(tuple))) groups.set(id, [...(groups.get(id) ?? []), row]);
      }
      return [...groups].map(([id, members]) => {
        const prices = numbersOf(members, "price").sort((a, b) => a - b);
        const results = reducers.map((reducer, i) => [`r${i}`, REDUCERS[reducer](members, prices)]);
        return Object.fromEntries([...keys.map((key, i) => [key, JSON.parse(id)[i]]), ...results]);
      });
    },
  };
}

function apply(text: string, name: string, of: (row: any) => Value): Step {
  return { words: ["APPLY", text, "AS", name], run: (rows) => rows.map((row) => ({ ...row, [name]: of(row) })) };
}

function filter(text: string, passes: (row: any) => boolean): Step {
  return { words: ["FILTER", text], run: (rows) => rows.filter(passes) };
}

/** Numbers to nine digits and lists in order, since both may depend on the order of the rows. */
function comparable(value: Value): unknown {
  if (Array.isArray(value)) return value.map(comparable).sort();
  if (value === null || Number.isNaN(Number(value))) return value;
  // A reply has been rounded once already.
  return [12, 9].reduce((number, digits) => Number(number.toPrecision(digits)), Number(value));
}

/** A random FT.AGGREGATE, as its words after the index, and the rows that it should give for some items. */
export function randomAggregation(random: Random) {
  const maybe = () => random.below(2) === 0;
  const [word, bound] = [pick(random, WORDS), random.below(80)];
  const [query, matches] = pick<[string, (item: any) => boolean]>(random, [
    ["*", () => true],
    [word, ({ title }) => title.includes(word)],
    [`@price:[${bound} inf] -@colors:{red}`, ({ price, colors }) => price >= bound && !colors.includes("red")],
  ]);
  const loadsBrand = maybe();
  const steps: Step[] = [
    { words: ["LOAD", 3, "@serial", "price", loadsBrand ? "@brand" : "@serial"], run: (rows) => rows },
    apply("split(@colors)", "color", ({ colors }) => colors.split(",")),
    apply("strlen(@title) % 3 + exists(@brand)", "bucket", ({ title, brand }) => (title.length % 3) + (brand ? 1 : 0)),
  ];
  if (maybe()) steps.push(filter(`!exists(@price) || @price * 2 > ${bound}`, ({ price }) => !(price * 2 <= bound)));
  let isOrdered = maybe();
  if (isOrdered) steps.push(sortStep(random, pick(random, ["price", "brand", "title", "bucket"]), ["serial"]));
  if (maybe()) {
    const keys = ["brand", "color", "bucket"].filter(maybe);
    steps.push(groupStep(keys, ["COUNT 0", ...Object.keys(REDUCERS).filter(maybe)]));
    if (maybe()) steps.push(filter("@r0 > 2", ({ r0 }) => r0 > 2));
    isOrdered = maybe();
    if (isOrdered) steps.push(sortStep(random, "r0", keys));
    if (random.below(4) === 0)
      steps.push(
        apply("@r0", "size", ({ r0 }) => r0),
        groupStep(["size"], ["COUNT 0"]),
      );
    isOrdered &&= steps.at(-1)?.words[0] === "SORTBY";
  }
  // A GROUPBY that comes first takes its documents in batches.
  if (random.below(5) === 0) {
    steps.splice(1, Infinity, groupStep(["brand", "colors"].filter(maybe), Object.keys(REDUCERS).filter(maybe)));
    isOrdered = false;
  }
  const tidy = (rows: [string, Value][][]) => {
    const shown = rows.map((pairs) => pairs.filter(([, value]) => value !== undefined));
    const lines = shown.map((pairs) => JSON.stringify(pairs.map(([name, value]) => [name, comparable(value)]).sort()));
    return isOrdered ? lines : lines.sort();
  };
  return {
    words: [query, ...steps.flatMap(({ words }) => words)],
    expected(items: Iterable<Item>): string[] {
      const rows = [...items].filter(matches).map((item): Row => {
        return { ...item, brand: loadsBrand ? item.brand : (item.brand as string)?.toLowerCase() };
      });
      return tidy(steps.reduce((all, step) => step.run(all), rows).map((row) => Object.entries(row)));
    },
    /** The same of the rows of a reply in RESP2. */
    actual: (rows: any[][]) =>
      tidy(rows.map((row) => row.flatMap((name, i) => (i % 2 ? [] : [[name, row[i + 1]]])) as any)),
  };
}

/** The rows of an aggregation, through a cursor if there is a `count`. `clientFor` chooses who is asked each time. */
export async function readAll(clientFor: () => Pick<RawClient, "call">, words: Word[], count?: number) {
  const call = async (...command: Word[]) => {
    const reply = await clientFor().call(...command);
    if (reply.error) throw new Error(`${command.join(" ")}: ${reply.error}`);
    return reply;
  };
  if (count === undefined) return (await call("FT.AGGREGATE", ...words)).slice(1);
  let [page, cursor] = await call("FT.AGGREGATE", ...words, "WITHCURSOR", "COUNT", count);
  const rows = page.slice(1);
  while (cursor !== 0) {
    [page, cursor] = await call("FT.CURSOR", "READ", words[0], cursor);
    rows.push(...page.slice(1));
  }
  return rows;
}
