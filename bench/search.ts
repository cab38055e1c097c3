/**
 * Search on the entries of the GNU Collaborative International Dictionary of English, beside RediSearch and MiniSearch.
 * It needs Debian's dict-gcide and redis-redisearch. Usage: npm run bench:search -- [--rounds N] [PATTERN ...]
 */
import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import MiniSearch from "minisearch";
import { DEFAULT_STOP_WORDS } from "../src/modules/search/text/languages.ts";
import { Random } from "../src/platform/random.ts";
import type { Word } from "../test/support/raw-client.ts";
import { Contestant, isChosen, ROUNDS } from "./support/contestants.ts";
import { median, table } from "./support/report.ts";

const DICTIONARY = "/usr/share/dictd/gcide";
const REDISEARCH = "/usr/lib/redis/modules/redisearch.so";
const BASE64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
const SCHEMA = "SCHEMA word TEXT WEIGHT 2 body TEXT kind TAG size NUMERIC SORTABLE".split(" ");
const QUERY_COUNT = 5000;
const COMPARED_QUERIES = 100;
const MB = 1e6;

interface Entry {
  readonly id: string;
  readonly word: string;
  readonly body: string;
  readonly kind: string;
  readonly size: number;
}

interface Query {
  readonly words: Word[];
  /** The same in MiniSearch, which has no phrases. */
  readonly inMiniSearch?: (index: MiniSearch) => unknown;
}

function readEntries(): Entry[] {
  const text = gunzipSync(readFileSync(`${DICTIONARY}.dict.dz`)).toString("latin1");
  const decode = (digits: string) => [...digits].reduce((value, digit) => value * 64 + BASE64.indexOf(digit), 0);
  const entries = new Map<string, Entry>();
  for (const line of readFileSync(`${DICTIONARY}.index`, "latin1").trimEnd().split("\n")) {
    const [word, offset, length] = line.split("\t");
    if (entries.has(offset)) continue;
    // RediSearch does not part words at a line break.
    const body = text.slice(decode(offset), decode(offset) + decode(length)).replace(/[\s\\]+/g, " ");
    const kind = /, (n|a|v|adv)\./.exec(body)?.[1] ?? "other";
    entries.set(offset, { id: `entry:${entries.size}`, word, body, kind: `is${kind}`, size: body.length });
  }
  return [...entries.values()];
}

/** RediSearch 1.2 takes the query "return" for its option of that name. */
const isUnsearchable = (word: string): boolean => DEFAULT_STOP_WORDS.has(word) || word.toLowerCase() === "return";

/** Words are drawn as they stand in the definitions, so common ones come up more often. Citations are left out. */
function workloads(entries: readonly Entry[]): Record<string, () => Query> {
  const random = new Random(1);
  const headwords = entries
    .map(({ word }) => word)
    .filter((word) => /^[a-z]{6,}$/i.test(word) && !isUnsearchable(word));
  const pair = (): string[] => {
    const prose = entries[random.below(entries.length)].body.replace(/\[[^\]]*\]/g, ".");
    const pairs = [...prose.matchAll(/ ([a-z]{3,})(?= ([a-z]{3,})[ ,.;])/g)].map((match) => match.slice(1));
    const found = pairs[random.below(pairs.length || 1)];
    return found === undefined || found.some(isUnsearchable) ? pair() : found;
  };
  const plain = (text: string, options = {}): Query => ({
    words: [text],
    inMiniSearch: (index) => index.search(text, options),
  });
  return {
    Term: () => plain(pair()[0]),
    "Rare term": () => plain(headwords[random.below(headwords.length)]),
    "Two terms": () => plain(pair().join(" "), { combineWith: "AND" }),
    Phrase: () => ({ words: [`"${pair().join(" ")}"`] }),
    "Term, tag and range": () => {
      const [word] = pair();
      const min = 100 + random.below(400);
      const filter = ({ kind, size }: Record<string, unknown>) =>
        kind === "isn" && Number(size) >= min && Number(size) <= min + 200;
      return { ...plain(word, { filter }), words: [`${word} @kind:{isn} @size:[${min} ${min + 200}]`] };
    },
    "Term, sorted": () => ({ words: [pair()[0], "SORTBY", "size"] }),
  };
}

/** Seconds of the server's CPU. */
async function cpuOf(server: Contestant, work: () => Promise<unknown>): Promise<number> {
  const before = server.cpuNs();
  await work();
  return (server.cpuNs() - before) / 1e9;
}

function ownCpuOf(work: () => void): number {
  const before = process.cpuUsage();
  work();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1e6;
}

const entries = readEntries();
const fieldsOf = ({ word, body, kind, size }: Entry): Word[] => [
  "word",
  word,
  "body",
  body,
  "kind",
  kind,
  "size",
  size,
];
const ours = await Contestant.start("redshank");
// Without its threads, RediSearch takes less CPU time.
const theirs = await Contestant.start("peer", ["--loadmodule", REDISEARCH, "SAFEMODE"]);
const mini = isChosen("MiniSearch")
  ? new MiniSearch({
      fields: ["word", "body"],
      storeFields: ["kind", "size"],
      processTerm: (term) => (DEFAULT_STOP_WORDS.has(term.toLowerCase()) ? null : term.toLowerCase()),
    })
  : undefined;

console.log(`${entries.length.toLocaleString("en")} documents. Each query returns its ten best, with their fields.\n`);
const row = table(
  "CPU time, µs each",
  "Redshank",
  "RediSearch",
  "Times as fast",
  "MiniSearch",
  "Matches, ours / theirs",
);
function report(name: string, [own, peer, library]: (number | undefined)[], note = ""): void {
  const shown = (seconds?: number) => (seconds === undefined ? "" : (seconds * 1e6).toFixed(1));
  row(name, shown(own), shown(peer), (Number(peer) / Number(own)).toFixed(2), shown(library), note);
}

const idleBytes = [ours, theirs].map((server) => server.residentBytes());
for (const server of [ours, theirs]) await server.client.call("FT.CREATE", "idx", ...SCHEMA);
const indexing = [
  await cpuOf(ours, () => ours.load(entries.length, (i) => ["HSET", entries[i].id, ...fieldsOf(entries[i])])),
  await cpuOf(theirs, () =>
    theirs.load(entries.length, (i) => ["FT.ADD", "idx", entries[i].id, 1, "FIELDS", ...fieldsOf(entries[i])]),
  ),
  mini && ownCpuOf(() => mini.addAll(entries)),
];
report(
  "Storing and indexing",
  indexing.map((seconds) => seconds && seconds / entries.length),
);
const grownBytes = [ours, theirs].map((server, i) => server.residentBytes() - idleBytes[i]);

for (const [name, makeQuery] of Object.entries(workloads(entries))) {
  if (!isChosen(name)) continue;
  const rounds = Array.from({ length: ROUNDS }, () => Array.from({ length: QUERY_COUNT }, makeQuery));
  const compared = rounds[0].slice(0, COMPARED_QUERIES);
  const times: (number | undefined)[] = [];
  const totals: number[] = [];
  for (const server of [ours, theirs]) {
    const seconds: number[] = [];
    for (const queries of rounds) {
      seconds.push(
        await cpuOf(server, () => server.load(QUERY_COUNT, (i) => ["FT.SEARCH", "idx", ...queries[i].words])),
      );
    }
    times.push(median(seconds) / QUERY_COUNT);
    const replies = await Promise.all(compared.map(({ words }) => server.client.call("FT.SEARCH", "idx", ...words)));
    totals.push(Math.round(replies.reduce((sum, [total]) => sum + total, 0) / COMPARED_QUERIES));
  }
  if (mini !== undefined && compared[0].inMiniSearch !== undefined) {
    times.push(
      ownCpuOf(() => {
        for (const query of compared) query.inMiniSearch?.(mini);
      }) / COMPARED_QUERIES,
    );
  }
  report(name, times, totals.join(" / "));
}
console.log(
  `\nResident memory grew by ${grownBytes.map((bytes) => Math.round(bytes / MB)).join(" / ")} MB, documents included.`,
);
await Promise.all([ours.stop(), theirs.stop()]);
