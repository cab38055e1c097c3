/**
 * FT.AGGREGATE on generated orders, beside RediSearch, whose rows it must equal. It needs Debian's redis-redisearch.
 * Usage: npm run bench:aggregate -- [--rounds N] [PATTERN ...]
 */
import { Random } from "../src/platform/random.ts";
import type { RawClient, Word } from "../test/support/raw-client.ts";
import { Contestant, isChosen, ROUNDS } from "./support/contestants.ts";
import { median, table } from "./support/report.ts";

const REDISEARCH = "/usr/lib/redis/modules/redisearch.so";
const ORDER_COUNT = 100_000;
const SCHEMA =
  "SCHEMA country TAG SORTABLE product TEXT SORTABLE customer TAG SORTABLE price NUMERIC SORTABLE time NUMERIC SORTABLE note TEXT";
/** Each round repeats a query until it has matched about this many orders. */
const MATCHES_PER_ROUND = 200_000;
/** Not counted: V8 is still compiling. */
const WARM_ROUNDS = 15;

const BY_COUNTRY = "GROUPBY 1 @country REDUCE COUNT 0 AS n REDUCE SUM 1 @price AS sum SORTBY 2 @sum DESC MAX 10";
const WORKLOADS: Record<string, [query: string, steps: string]> = {
  "Count and sum, 50 groups": ["*", BY_COUNTRY],
  "The same for one product": ["product7", BY_COUNTRY],
  "Two keys, 25,000 groups": [
    "*",
    "GROUPBY 2 @country @product REDUCE SUM 1 @price AS sum SORTBY 6 @sum DESC @country ASC @product ASC MAX 10",
  ],
  "Distinct customers": ["*", "GROUPBY 1 @country REDUCE COUNT_DISTINCT 1 @customer AS n SORTBY 2 @country ASC MAX 10"],
  "APPLY and FILTER, by day": [
    "*",
    "FILTER @price*2>500 APPLY day(@time) AS d GROUPBY 1 @d REDUCE AVG 1 @price AS mean SORTBY 2 @d ASC MAX 10",
  ],
  "Dates as text": ["*", "APPLY timefmt(@time,'%Y-%m') AS m GROUPBY 1 @m REDUCE COUNT 0 AS n SORTBY 2 @m ASC MAX 10"],
  // RediSearch 1.2 crashes if SORTBY is the first step.
  "Top ten of all": ["*", "APPLY @price AS price SORTBY 2 @price DESC MAX 10"],
  "A field that is not sortable": ["*", "LOAD 1 @note GROUPBY 1 @note REDUCE COUNT 0 AS n SORTBY 2 @note ASC MAX 10"],
  "A filter on loaded text": [
    "*",
    "LOAD 1 @note FILTER substr(@note,4,1)=='1' GROUPBY 1 @country REDUCE COUNT 0 AS n SORTBY 2 @country ASC MAX 10",
  ],
  "Return 20,000 rows": ["*", "LOAD 2 @note @customer LIMIT 0 20000"],
};

function orderAt(index: number): Word[] {
  const random = new Random(index);
  const named = (name: string, count: number) => [name, `${name}${random.below(count)}`];
  const numbers = ["price", random.below(100_000) / 100, "time", 1_700_000_000 + random.below(30_000_000)];
  return [
    ...named("country", 50),
    ...named("product", 500),
    ...named("customer", 20_000),
    ...named("note", 200),
    ...numbers,
  ];
}

async function aggregate(client: RawClient, words: Word[]): Promise<unknown[][]> {
  const reply = await client.call("FT.AGGREGATE", "orders", ...words);
  if (reply.error) throw new Error(reply.error);
  return reply.slice(1);
}

const ours = await Contestant.start("redshank", ["--search.timeout", "0"]);
const theirs = await Contestant.start("peer", ["--loadmodule", REDISEARCH, "SAFEMODE", "TIMEOUT", "0"]);
for (const { client } of [ours, theirs]) await client.call("FT.CREATE", "orders", ...SCHEMA.split(" "));
await ours.load(ORDER_COUNT, (i) => ["HSET", `order:${i}`, ...orderAt(i)]);
await theirs.load(ORDER_COUNT, (i) => ["FT.ADD", "orders", `order:${i}`, 1, "FIELDS", ...orderAt(i)]);

console.log(`${ORDER_COUNT.toLocaleString("en")} orders.\n`);
const row = table("CPU time, ms each", "Redshank", "RediSearch", "Times as fast", "Our first run", "Same rows");
for (const [name, [query, steps]] of Object.entries(WORKLOADS)) {
  if (!isChosen(name)) continue;
  const words = [query, ...steps.split(" ")];
  const [matches] = await ours.client.call("FT.SEARCH", "orders", query, "LIMIT", 0, 0);
  const repeats = Math.ceil(MATCHES_PER_ROUND / matches);
  const results = [];
  for (const server of [ours, theirs]) {
    const startNs = server.cpuNs();
    const rows = (await aggregate(server.client, words)).map((each) => each.toSorted());
    const firstMs = (server.cpuNs() - startNs) / 1e6;
    const times: number[] = [];
    for (let round = server === ours ? -WARM_ROUNDS : 0; round < ROUNDS; round++) {
      const beforeNs = server.cpuNs();
      await Promise.all(Array.from({ length: repeats }, () => aggregate(server.client, words)));
      times.push((server.cpuNs() - beforeNs) / 1e6 / repeats);
    }
    results.push({ firstMs, ms: median(times.slice(-ROUNDS)), rows: JSON.stringify(rows) });
  }
  const [own, peer] = results;
  const figures = [own.ms, peer.ms, peer.ms / own.ms, own.firstMs].map((figure) => figure.toPrecision(3));
  row(name, ...figures, own.rows === peer.rows ? "yes" : "no");
}
await Promise.all([ours.stop(), theirs.stop()]);
