/**
 * Usage: npm run soak -- [MINUTES]
 *
 * A durable primary under `maxmemory`, and its replica, get every type of data from clients that come and go, with
 * expiry, eviction, rewrites, snapshots and broken links. Memory must stay flat, and the two must end equal.
 */
import assert from "node:assert";
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { median, table } from "../../bench/support/report.ts";
import { Draw } from "../differential/rule.ts";
import { eventually } from "../support/deployment.ts";
import { plain, RawClient, type Word } from "../support/raw-client.ts";
import { REDSHANK, ServerProcess } from "../support/server-process.ts";
import { CHORES, INDEX, readersOf, someCommands } from "./traffic.ts";

const MINUTES = Number(process.argv[2] ?? 20);
const CLIENTS = 12;
const SAMPLES = 20;
/** How much higher the last quarter's memory may be than the second's. */
const TOLERATED_GROWTH = 1.1;

const durable = ["--appendonly", "yes", "--auto-aof-rewrite-min-size", "16mb"];
const primary = await ServerProcess.start(REDSHANK, [
  ...durable,
  "--maxmemory",
  "48mb",
  "--maxmemory-policy",
  "allkeys-lru",
]);
const replica = await ServerProcess.start(REDSHANK, [...durable, "--replicaof", "127.0.0.1", `${primary.port}`]);
const [ofPrimary, ofReplica] = await Promise.all([primary, replica].map(({ port }) => RawClient.connect(port)));
await ofPrimary.call(...INDEX);
const endMs = Date.now() + MINUTES * 60_000;

async function visit(draw: Draw): Promise<void> {
  const client = await RawClient.connect(primary.port);
  const habit = draw.pick<Word[]>(["PING"], ["HELLO", 3], ["WATCH", "string:1"], ["CLIENT", "SETNAME", "soak"]);
  await client.call(...habit);
  for (let left = draw.int(1, 200); left > 0 && Date.now() < endMs; left--) {
    for (const reply of (await client.pipeline(someCommands(draw))).map(plain))
      assert(reply?.error === undefined, reply?.error);
    await sleep(10);
  }
  // It leaves while it waits, or in the middle of something.
  client.send(...draw.pick<Word[]>(["BLPOP", "nothing", 0], ["SUBSCRIBE", "news"], ["MULTI"], ["KEYS", "list:1*"]));
  await sleep(5);
  await client.close();
}

async function keepVisiting(seed: number): Promise<void> {
  const draw = new Draw(seed);
  while (Date.now() < endMs) await visit(draw);
}

const residentMb = ({ pid }: ServerProcess) =>
  Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) / 1000;

async function watch(): Promise<number[][]> {
  const row = table(
    "Minute",
    "Primary, MB",
    "Replica, MB",
    "Descriptors",
    "Keys",
    "Commands",
    "Expired",
    "Evicted",
    "Rewrites",
  );
  const samples: number[][] = [];
  for (let sample = 1; sample <= SAMPLES; sample++) {
    await ofPrimary.call(...CHORES[sample % CHORES.length]);
    await sleep(endMs - ((SAMPLES - sample) * MINUTES * 60_000) / SAMPLES - Date.now());
    const info = await ofPrimary.info();
    samples.push([residentMb(primary), residentMb(replica)]);
    const counts = ["total_commands_processed", "expired_keys", "evicted_keys", "aof_rewrites"].map((name) =>
      Number(info[name]),
    );
    const descriptors = readdirSync(`/proc/${primary.pid}/fd`).length;
    row(
      ((sample * MINUTES) / SAMPLES).toFixed(1),
      ...samples[sample - 1],
      descriptors,
      await ofPrimary.call("DBSIZE"),
      ...counts,
    );
  }
  return samples;
}

const [samples] = await Promise.all([watch(), ...Array.from({ length: CLIENTS }, (_, seed) => keepVisiting(seed + 1))]);

// What expires does so within half a minute, and the comparison must not race with it.
await ofPrimary.call("CONFIG", "SET", "maxmemory", 0);
await sleep(31_000);
await ofPrimary.call("SET", "end", 1);
await eventually("the replica has caught up", () => ofReplica.call("EXISTS", "end"));
const keys: string[] = (await ofPrimary.call("KEYS", "*")).sort();
assert.deepEqual((await ofReplica.call("KEYS", "*")).sort(), keys);
for (let from = 0; from < keys.length; from += 500) {
  const reads = keys.slice(from, from + 500).flatMap(readersOf);
  const [ours, theirs] = await Promise.all([ofPrimary, ofReplica].map((client) => client.pipeline(reads)));
  for (const [index, read] of reads.entries()) {
    const [a, b] = [ours, theirs].map((replies) => plain(replies[index]));
    if (read[0] === "SMEMBERS" || read[0] === "HGETALL") for (const each of [a, b]) each.sort();
    assert.deepEqual(b, a, read.join(" "));
  }
}
const found = await Promise.all(
  [ofPrimary, ofReplica].map((client) => client.call("FT.SEARCH", INDEX[1], "*", "LIMIT", 0, 0)),
);
assert.deepEqual(found, Array(2).fill([keys.filter((key) => key.startsWith("hash:")).length]));
console.log(`\nThe replica has the same ${keys.length} keys, and the same index.`);

for (const [index, server] of [primary, replica].entries()) {
  const [early, late] = [1, 3].map((quarter) =>
    median(samples.slice((quarter * SAMPLES) / 4, ((quarter + 1) * SAMPLES) / 4).map((each) => each[index])),
  );
  console.log(
    `${index === 0 ? "Primary" : "Replica"}: ${early.toFixed(0)} MB in the second quarter, ${late.toFixed(0)} in the last.`,
  );
  assert(!/Internal error|# +</.test(server.log), server.log);
  if (late > early * TOLERATED_GROWTH) process.exitCode = 1;
  await server.stop();
}
