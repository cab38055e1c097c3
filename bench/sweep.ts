/**
 * Every family of commands on every size of input, beside Redis, in one pair of processes that has first run them all.
 * Usage: npm run bench:sweep -- [--peer PATH] [--rounds N] [PATTERN ...]. Each row's name is "dataset size: commands".
 */
import { connect } from "node:net";
import type { Word } from "../test/support/raw-client.ts";
import { Contestant, isChosen, PEER_NAME, ROUNDS } from "./support/contestants.ts";
import { median, table } from "./support/report.ts";
import { DATASETS, type Dataset, STRINGS } from "./sweep/cases.ts";
import { cpuPerBatch, drive, openAll } from "./sweep/driver.ts";
import { type Subject, scriptOf } from "./sweep/scripts.ts";

const CLIENTS = 8;
const DEPTH = 32;
const MAX_LINEAR_SIZE = 10_000;
/** The members of all the keys of one dataset, unless one key has more. */
const MEMBERS = 300_000;
const MEMBERS_PER_COMMAND = 1000;
const STRING_BYTES = 32_000_000;

const contestants = [await Contestant.start("redshank"), await Contestant.start("peer")];
const sockets = await Promise.all(
  contestants.map(({ server }) => openAll(CLIENTS, () => connect(server.port, "127.0.0.1"))),
);

async function fill(dataset: Dataset, size: number, maxKeys: number, filled: readonly Contestant[]): Promise<Subject> {
  const keyCount = Math.max(1, Math.min(maxKeys, Math.floor((dataset === STRINGS ? STRING_BYTES : MEMBERS) / size)));
  const step = dataset === STRINGS ? size : MEMBERS_PER_COMMAND;
  function* commands(): Generator<Word[]> {
    yield ["FLUSHALL", "SYNC"];
    for (let key = 0; key < keyCount; key++)
      for (let from = 0; from < size; from += step)
        yield* dataset.fill(`key:${key}`, from, Math.min(from + step, size));
  }
  for (const contestant of filled) await contestant.loadAll(commands());
  return { prefix: "key", keyCount, size };
}

function linesOf(dataset: Dataset, size: number): string[] {
  return [...dataset.quick, ...(size <= MAX_LINEAR_SIZE ? dataset.linear : [])];
}

/** A batch has about `DEPTH` commands, or one line if that is heavy. */
function repeatsOf(dataset: Dataset, size: number, line: string): number {
  const isHeavy =
    dataset === STRINGS ? size > 10_000 || dataset.linear.includes(line) : size > 1000 && dataset.linear.includes(line);
  return isHeavy ? 1 : Math.ceil(DEPTH / line.split("; ").length);
}

// V8 slows down at call sites that have seen many shapes, as those of a server in use have.
for (const dataset of DATASETS) {
  for (const size of dataset.sizes.slice(0, 3)) {
    const subject = await fill(dataset, size, 4, contestants.slice(0, 1));
    for (const line of linesOf(dataset, size)) await drive(sockets[0].slice(0, 1), scriptOf(line, subject, 1), 5);
  }
}

console.log(`The best of ${ROUNDS} rounds. Each pair is Redshank / ${PEER_NAME}; a ratio above 1 favours Redshank.\n`);
const row = table("Case", "Server CPU, ns", "Ratio");
const ratios: number[] = [];
for (const dataset of DATASETS) {
  for (const size of dataset.sizes) {
    const nameOf = (line: string): string => `${dataset.name} ${size}: ${line.replaceAll("\t", " ")}`;
    const lines = linesOf(dataset, size).filter((line) => isChosen(nameOf(line)));
    if (lines.length === 0) continue;
    const subject = await fill(dataset, size, 100_000, contestants);
    for (const line of lines) {
      const repeats = repeatsOf(dataset, size, line);
      const script = scriptOf(line, subject, repeats);
      const runners = contestants.map((each, index) => ({
        sockets: sockets[index],
        script,
        cpuNs: () => each.cpuNs(),
        backgroundCpuNs: () => each.backgroundCpuNs(),
      }));
      const [ours, theirs] = (await cpuPerBatch(runners, ROUNDS)).map((ns) => ns / repeats);
      ratios.push(theirs / ours);
      row(nameOf(line), `${ours.toFixed(0)} / ${theirs.toFixed(0)}`, (theirs / ours).toFixed(2));
    }
  }
}
const countBelow = (bound: number): number => ratios.filter((ratio) => ratio < bound).length;
console.log(
  `\n${ratios.length} cases: the median is ${median(ratios).toFixed(2)}, ${countBelow(1)} are below 1, and ${countBelow(0.5)} below 0.5.`,
);
for (const socket of sockets.flat()) socket.destroy();
for (const contestant of contestants) await contestant.stop();
