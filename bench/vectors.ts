/**
 * Vector search over clustered vectors: HNSW against FLAT, and against hnswlib at the same recall.
 * `npm run bench:vectors -- 20000` takes fewer vectors. It needs Debian's python3-hnswlib.
 */
import { execFileSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { Random } from "../src/platform/random.ts";
import { plain } from "../test/support/raw-client.ts";
import { clusteredVectors } from "../test/support/vectors.ts";
import { Contestant, SERVER_CORE } from "./support/contestants.ts";
import { median, table } from "./support/report.ts";

const COUNT = Number(process.argv[2] ?? 100_000);
const DIMENSIONS = 128;
const CLUSTERS = 100;
const QUERY_COUNT = 200;
const K = 10;
const EFS = [10, 20, 30, 40, 50, 60, 80, 120, 200];
const WANTED_RECALL = 0.95;

interface Result {
  readonly recall: number;
  readonly microseconds: number;
}

const nextVector = clusteredVectors(new Random(1), DIMENSIONS, CLUSTERS);
const blobs = Array.from({ length: COUNT + QUERY_COUNT }, () => Buffer.from(Float32Array.from(nextVector()).buffer));
const queries = blobs.slice(COUNT).map((blob) => blob.toString("latin1"));

const script = [`${import.meta.dirname}/vectors-hnswlib.py`, DIMENSIONS, COUNT, K, ...EFS].map(String);
const peer: { truth: number[][]; buildSeconds: number; results: Result[] } = JSON.parse(
  execFileSync("taskset", ["-c", SERVER_CORE, "/usr/bin/python3", ...script], {
    input: Buffer.concat(blobs),
  }).toString(),
);

const redshank = await Contestant.start("redshank", ["--save", ""]);
const { client } = redshank;

/** Returns the CPU seconds that it took. */
async function build(algorithm: string): Promise<number> {
  const startNs = redshank.cpuNs();
  const attributes = ["TYPE", "FLOAT32", "DIM", DIMENSIONS, "DISTANCE_METRIC", "L2"];
  await client.call("FT.CREATE", algorithm, "SCHEMA", "v", "VECTOR", algorithm, attributes.length, ...attributes);
  for (;;) {
    const info: unknown[] = await client.call("FT.INFO", algorithm);
    if (["indexing", "vector_backlog"].every((name) => Number(info[info.indexOf(name) + 1]) === 0)) break;
    await sleep(100);
  }
  return (redshank.cpuNs() - startNs) / 1e9;
}

/** The server's CPU time for whole commands, from parsing to the reply. */
async function measure(algorithm: string, attributes: string, rounds: number): Promise<Result> {
  const query = `*=>[KNN ${K} @v $q ${attributes}]`;
  const commands = queries.map((q) => ["FT.SEARCH", algorithm, query, "NOCONTENT", "PARAMS", 2, "q", q, "DIALECT", 2]);
  const times: number[] = [];
  let hits = 0;
  for (let round = 0; round < rounds; round++) {
    const startNs = redshank.cpuNs();
    const replies = await client.pipeline(commands);
    times.push((redshank.cpuNs() - startNs) / 1000 / QUERY_COUNT);
    for (const [i, reply] of replies.entries()) {
      const keys: string[] = plain(reply).slice(1);
      hits += keys.filter((key) => peer.truth[i].includes(Number(key))).length;
    }
  }
  return { recall: hits / (rounds * QUERY_COUNT * K), microseconds: median(times) };
}

/** Between the two measured settings on either side of the wanted recall. */
function timeAtWantedRecall(results: readonly Result[]): number {
  const index = results.findIndex(({ recall }) => recall >= WANTED_RECALL);
  if (index <= 0) return results[index]?.microseconds ?? NaN;
  const [below, above] = results.slice(index - 1);
  const share = (WANTED_RECALL - below.recall) / (above.recall - below.recall);
  return below.microseconds + share * (above.microseconds - below.microseconds);
}

try {
  await redshank.load(COUNT, (index) => ["HSET", index, "v", blobs[index].toString("latin1")]);
  await build("FLAT");
  const flat = await measure("FLAT", "", 3);
  const buildSeconds = await build("HNSW");
  await measure("HNSW", "", 30);
  console.log(`${COUNT} vectors of ${DIMENSIONS} dimensions in ${CLUSTERS} clusters; L2, M 16, EF_CONSTRUCTION 200\n`);
  const row = table("EF_RUNTIME", `Recall@${K}`, "CPU µs a query", "hnswlib's recall", "hnswlib's µs");
  const results: Result[] = [];
  for (const [i, ef] of EFS.entries()) {
    const [ours, theirs] = [await measure("HNSW", `EF_RUNTIME ${ef}`, 5), peer.results[i]];
    results.push(ours);
    row(ef, ours.recall.toFixed(3), ours.microseconds, theirs.recall.toFixed(3), theirs.microseconds);
  }
  row("FLAT", flat.recall.toFixed(3), flat.microseconds, "", "");
  const [ours, theirs] = [results, peer.results].map(timeAtWantedRecall);
  console.log(
    `\nAt recall ${WANTED_RECALL}: ${ours.toFixed(0)} µs, ${(flat.microseconds / ours).toFixed(1)}x as fast as FLAT.`,
  );
  console.log(`hnswlib, as a library with no server around it: ${theirs.toFixed(0)} µs.`);
  console.log(`Building the graph: ${buildSeconds.toFixed(1)} s of CPU; hnswlib ${peer.buildSeconds.toFixed(1)} s.`);
} finally {
  await redshank.stop();
}
