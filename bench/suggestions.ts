/** FT.SUGADD and FT.SUGGET on the headwords of Debian's dict-gcide, beside Debian's redis-redisearch. */
import { readFileSync } from "node:fs";
import { Random } from "../src/platform/random.ts";
import type { Word } from "../test/support/raw-client.ts";
import { Contestant } from "./support/contestants.ts";
import { median, table } from "./support/report.ts";

const QUERY_COUNT = 300;
const ROUNDS = 7;

const random = new Random(1);
const lines = readFileSync("/usr/share/dictd/gcide.index", "latin1").trimEnd().split("\n");
const words = [...new Set(lines.map((line) => line.split("\t")[0]))]
  .map((text) => ({ text, order: random.fraction(), popularity: Math.ceil(1 / (1 - random.fraction())) }))
  .sort((a, b) => a.order - b.order);
const samples = words.filter(({ text }) => text.length > 6).slice(0, QUERY_COUNT);

const contestants = [
  await Contestant.start("redshank", ["--save", ""]),
  await Contestant.start("peer", ["--save", "", "--loadmodule", "/usr/lib/redis/modules/redisearch.so"]),
];

async function cpuNsOf(contestant: Contestant, work: () => Promise<unknown>): Promise<number> {
  const startNs = contestant.cpuNs();
  await work();
  return contestant.cpuNs() - startNs;
}

try {
  console.log(`${words.length} entries; the server's CPU time for one command\n`);
  const row = table("Command", "Redshank ns", "RediSearch ns", "Ratio");
  const compare = async (name: string, measure: (contestant: Contestant) => Promise<number>): Promise<void> => {
    const [ours, theirs] = [await measure(contestants[0]), await measure(contestants[1])];
    row(name, ours, theirs, `${(theirs / ours).toFixed(1)}x`);
  };
  for (const key of ["popularity", "equal"]) {
    const add = (i: number): Word[] => ["FT.SUGADD", key, words[i].text, key === "equal" ? 1 : words[i].popularity];
    await compare(
      `SUGADD, ${key}`,
      async (one) => (await cpuNsOf(one, () => one.load(words.length, add))) / words.length,
    );
    const prefixes: [name: string, argumentsFor: (text: string) => string[]][] = [
      ["1 letter", (text) => [text.slice(0, 1)]],
      ["4 letters", (text) => [text.slice(0, 4)]],
      ["4 letters, FUZZY", (text) => [text.slice(0, 4), "FUZZY"]],
      ["7 letters with an error, FUZZY", (text) => [`${text.slice(0, 3)}q${text.slice(4, 7)}`, "FUZZY"]],
    ];
    for (const [name, argumentsFor] of prefixes) {
      const commands = samples.map(({ text }) => ["FT.SUGGET", key, ...argumentsFor(text)]);
      await compare(`SUGGET, ${key}, ${name}`, async (one) => {
        const times = [];
        for (let i = 0; i < ROUNDS; i++) times.push(await cpuNsOf(one, () => one.client.pipeline(commands)));
        return median(times) / QUERY_COUNT;
      });
    }
  }
} finally {
  for (const one of contestants) await one.stop();
}
