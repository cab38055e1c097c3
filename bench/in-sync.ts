/**
 * What failover without lost writes gives, and what it costs.
 *
 * Usage: npm run bench:in-sync -- [--peer redis-server] [--rounds 5] [pattern ...]
 */
import { cutOffPrimary } from "../test/support/cut-off-primary.ts";
import { eventually } from "../test/support/deployment.ts";
import { REDSHANK, ServerProcess } from "../test/support/server-process.ts";
import { CLIENT_CORE, Contestant, commandOf, isChosen, PEER_NAME, ROUNDS } from "./support/contestants.ts";
import { median, table } from "./support/report.ts";
import { type Round, runRound } from "./support/round.ts";

const DOWN_AFTER_MS = 1000;
const LOGGED = ["--appendonly", "yes", "--auto-aof-rewrite-percentage", "0"];

async function measureLosses(): Promise<void> {
  console.log(`A client still reaches a primary that is cut off. Acknowledged writes in ${ROUNDS} failovers:\n`);
  const row = table("Server", "Before the cut", "By the cut-off primary", "By its successor", "Lost");
  for (const [who, name] of [
    ["redshank", "Redshank"],
    ["peer", PEER_NAME],
  ] as const) {
    const sums = [0, 0, 0, 0];
    for (let round = 0; round < ROUNDS; round++) {
      const { before, cutOff, after, lost } = await cutOffPrimary(commandOf(who), who === "redshank", DOWN_AFTER_MS);
      for (const [index, count] of [before, cutOff, after, lost].entries()) sums[index] += count;
    }
    row(name, ...sums);
  }
  console.log();
}

/** A primary with one replica, which shares a core with the load, and one Sentinel. */
async function startGroup(option: "yes" | "no", args: readonly string[]) {
  const common = [...args, "--in-sync-failover", option];
  const primary = await Contestant.start("redshank", common);
  const { port } = primary.server;
  const replica = await Contestant.start("redshank", [...common, "--replicaof", "127.0.0.1", `${port}`], CLIENT_CORE);
  const sentinel = await ServerProcess.start(REDSHANK, ["--sentinel"], `sentinel monitor birds 127.0.0.1 ${port} 1\n`);
  const settle = () =>
    eventually("the replica has it all", async () => {
      const { in_sync_members: members = "" } = await primary.client.info("replication");
      await primary.client.call("SET", "last", performance.now());
      return (await primary.client.call("WAIT", 1, 1000)) === 1 && (option === "no" || members.includes(" "));
    });
  const recordCount = () => primary.server.log.split("The in-sync set is").length;
  return {
    /** A round in which the replica was dropped would measure something else, and is run again. */
    async run(pipeline: number): Promise<Round> {
      await settle();
      const before = recordCount();
      const command = ["SET", "key:__rand_int__", "val:__rand_int__"];
      const round = await runRound(primary, {
        name: "SET",
        command,
        pipeline,
        requests: pipeline === 1 ? 100_000 : 1_000_000,
      });
      await settle();
      return recordCount() === before ? round : this.run(pipeline);
    },
    stop: () => Promise.all([sentinel.stop(), replica.stop(), primary.stop()]),
  };
}

async function measureWrites(): Promise<void> {
  const loads = [1, 16, 64]
    .flatMap((pipeline) => [false, true].map((isLogged) => ({ pipeline, isLogged })))
    .map((load) => ({ ...load, name: `SET, -P ${load.pipeline}, ${load.isLogged ? "both logged" : "no log"}` }))
    .filter(({ name }) => isChosen(name));
  if (loads.length === 0) return;
  const row = table("With one replica", "In sync, a second", "Asynchronous", "Share", "Primary CPU, ns", "p99, ms");
  for (const { name, pipeline, isLogged } of loads) {
    const groups = [await startGroup("yes", isLogged ? LOGGED : []), await startGroup("no", isLogged ? LOGGED : [])];
    const rounds: Round[][] = [[], []];
    for (let round = 0; round <= ROUNDS; round++)
      for (const [index, group] of groups.entries()) rounds[index].push(await group.run(pipeline));
    // The first round only warms up.
    const medians = (field: keyof Round) => rounds.map((all) => median(all.slice(1).map((round) => round[field])));
    const [inSync, asynchronous] = medians("perSecond");
    const pair = (field: keyof Round, digits: number) =>
      medians(field)
        .map((value) => value.toFixed(digits))
        .join(" / ");
    row(name, inSync, asynchronous, (inSync / asynchronous).toFixed(2), pair("cpuNs", 0), pair("p99Ms", 1));
    for (const group of groups) await group.stop();
  }
}

if (isChosen("losses")) await measureLosses();
await measureWrites();
