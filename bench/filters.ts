/** The errors of filters and sketches on 10M items, against exact answers. Usage: npm run bench:filters -- [PATTERN ...] */
import { Random } from "../src/platform/random.ts";
import { plain, type Word } from "../test/support/raw-client.ts";
import { Contestant, isChosen } from "./support/contestants.ts";
import { table } from "./support/report.ts";

const ITEMS = 10_000_000;
const STRANGERS = 2_000_000;
const VOCABULARY = 1_000_000;
const BATCH = 2000;

const server = await Contestant.start("redshank");
const row = table("Structure", "Measure", "Measured", "Bound", "Within", "KB");
const run = (line: string) => server.client.call(...line.split(" "));
const percent = (share: number): string => `${Number((100 * share).toPrecision(3))}%`;

async function report(name: string, measure: string, share: number, bound: number): Promise<void> {
  const isWithin = share <= bound;
  if (!isWithin) process.exitCode = 1;
  row(name, measure, percent(share), percent(bound), isWithin ? "yes" : "NO", (await run("MEMORY USAGE k")) / 1000);
}

/** Sends the words for each index in batches after `head`, and shows `visit` each element of the replies. */
async function send(
  head: string,
  count: number,
  wordsAt: (index: number) => Word | Word[],
  visit?: (answer: number, index: number) => void,
): Promise<void> {
  for (let first = 0; first < count; first += BATCH) {
    const words = Array.from({ length: Math.min(BATCH, count - first) }, (_, i) => wordsAt(first + i)).flat();
    const [reply] = await server.client.pipeline([[...head.split(" "), ...words]]);
    for (const [i, answer] of [plain(reply)].flat().entries()) {
      if (answer?.error) throw new Error(`${head}: ${answer.error}`);
      visit?.(answer, first + i);
    }
  }
}

async function measureFilter(name: string, reserve: string, adding: string, boundOf: () => Promise<number> | number) {
  const sharePresent = async (prefix: string, count: number): Promise<number> => {
    let present = 0;
    const tally = (answer: number) => {
      present += answer;
    };
    await send(`${adding.split(".")[0]}.MEXISTS k`, count, (i) => `${prefix}:${i}`, tally);
    return present / count;
  };
  await run(reserve);
  await send(adding, ITEMS, (i) => `user:${i}`);
  await report(name, "False negatives", 1 - (await sharePresent("user", ITEMS)), 0);
  await report(name, "False positives", await sharePresent("guest", STRANGERS), await boundOf());
}

/** Counts a stream in which the nth most frequent item comes about 1/n as often as the first. */
async function sendSkewed(head: string, wordsOf: (item: string) => Word[]): Promise<Uint32Array> {
  const random = new Random(1);
  const counts = new Uint32Array(VOCABULARY);
  await send(head, ITEMS, () => {
    const id = Math.floor(VOCABULARY ** random.fraction());
    counts[id]++;
    return wordsOf(`word:${id}`);
  });
  return counts;
}

async function measureCountMin(name: string): Promise<void> {
  const [error, probability] = [0.0001, 0.01];
  await run(`CMS.INITBYPROB k ${error} ${probability}`);
  const counts = await sendSkewed("CMS.INCRBY k", (item) => [item, 1]);
  let low = 0;
  let high = 0;
  const judge = (estimate: number, id: number) => {
    if (estimate < counts[id]) low++;
    if (estimate > counts[id] + error * ITEMS) high++;
  };
  await send("CMS.QUERY k", VOCABULARY, (id) => `word:${id}`, judge);
  await report(name, "Estimates too low", low / VOCABULARY, 0);
  await report(name, "Estimates beyond the error", high / VOCABULARY, probability);
}

/** Neither a Top-K nor a t-digest is given an error, so their bounds here are only what we expect of them. */
async function measureTopK(name: string): Promise<void> {
  const k = 100;
  await run(`TOPK.RESERVE k ${k} 2000 7 0.9`);
  const counts = await sendSkewed("TOPK.ADD k", (item) => [item]);
  const threshold = counts.toSorted()[VOCABULARY - k];
  const list: Word[] = await run("TOPK.LIST k WITHCOUNT");
  const exact = Array.from({ length: k }, (_, i) => counts[Number(String(list[2 * i]).split(":")[1])]);
  await report(name, "Items that do not belong", exact.filter((count) => !(count >= threshold)).length / k, 0.01);
  const errors = exact.map((count, i) => Math.abs(Number(list[2 * i + 1]) / count - 1));
  await report(name, "Worst error of a count", Math.max(...errors), 0.01);
}

async function measureDigest(name: string, valuesPerCommand: number): Promise<void> {
  const random = new Random(1);
  const values = Float64Array.from({ length: ITEMS }, () => Math.round(-1e8 * Math.log(1 - random.fraction())));
  await run("TDIGEST.CREATE k");
  await server.load(ITEMS / valuesPerCommand, (i) => [
    "TDIGEST.ADD",
    "k",
    ...values.subarray(i * valuesPerCommand, (i + 1) * valuesPerCommand),
  ]);
  values.sort();
  for (const [quantiles, bound] of [
    ["0.1 0.25 0.5 0.75 0.9", 0.02],
    ["0.001 0.01 0.99 0.999", 0.002],
  ] as const) {
    const estimates: string[] = await run(`TDIGEST.QUANTILE k ${quantiles}`);
    const shares = estimates.map(Number).map((estimate) => values.findIndex((value) => value >= estimate) / ITEMS);
    const errors = quantiles.split(" ").map((quantile, i) => Math.abs(shares[i] - Number(quantile)));
    await report(name, `Worst error of rank at ${quantiles}`, Math.max(...errors), bound);
  }
}

const cuckooBound = async () => ((await run("CF.INFO k"))[5] * 2 * 2) / 255;

const MEASURES: Record<string, (name: string) => Promise<void>> = {
  "Bloom, reserved": (name) => measureFilter(name, `BF.RESERVE k 0.01 ${ITEMS}`, "BF.MADD k", () => 0.01),
  "Bloom, not scaling": (name) =>
    measureFilter(name, `BF.RESERVE k 0.001 ${ITEMS} NONSCALING`, "BF.MADD k", () => 0.001),
  "Bloom, scaled from 100": (name) => measureFilter(name, "BF.RESERVE k 0.01 100", "BF.MADD k", () => 0.01),
  "Counting Bloom": (name) => measureFilter(name, `CBF.RESERVE k 0.01 ${ITEMS}`, "CBF.MADD k", () => 0.01),
  "Cuckoo, reserved": (name) => measureFilter(name, `CF.RESERVE k ${2 * ITEMS}`, "CF.INSERT k ITEMS", cuckooBound),
  "Cuckoo, grown from 1M": (name) =>
    measureFilter(name, "CF.RESERVE k 1000000 EXPANSION 2", "CF.INSERT k ITEMS", cuckooBound),
  "Count-min": measureCountMin,
  "Top-K": measureTopK,
  "t-digest, in batches": (name) => measureDigest(name, 1000),
  "t-digest, one at a time": (name) => measureDigest(name, 1),
};

for (const [name, measure] of Object.entries(MEASURES)) {
  if (!isChosen(name)) continue;
  await run("FLUSHALL SYNC");
  await measure(name);
}
await server.stop();
