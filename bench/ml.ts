/** Usage: npm run bench:ml. Needs a Python with scikit-learn, which PYTHON names. */
import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { importModel, questionsOf } from "../test/support/ml.ts";
import { Contestant } from "./support/contestants.ts";
import { table } from "./support/report.ts";

const TREES = 100;
const CALLS = 10_000;

const contestant = await Contestant.start("redshank");
const { client, server } = contestant;
const script = new URL("../test/fixtures/ml/train.py", import.meta.url).pathname;
execFileSync(process.env.PYTHON ?? "/usr/bin/python3", [script, server.dir, `${TREES}`, "10000"], { stdio: "inherit" });

const row = table(
  "Model",
  "Rows",
  "Rows that differ",
  "scikit-learn, µs a row",
  "Round trip, µs",
  "Server CPU at depth 100, µs",
);
for (const name of readdirSync(server.dir).flatMap((file) => /^(.*)\.expected\.json$/.exec(file)?.[1] ?? [])) {
  await importModel(`${server.dir}/${name}.json`, name, server.port);
  const { commands, agrees, secondsPerRow } = questionsOf(server.dir, name);
  const replies = await Promise.all(commands.map((command) => client.call(...command)));
  const startMs = performance.now();
  for (let i = 0; i < CALLS; i++) await client.call(...commands[i % commands.length]);
  const roundTripUs = ((performance.now() - startMs) * 1000) / CALLS;
  const startNs = contestant.cpuNs();
  for (let done = 0; done < CALLS; done += 100) await client.pipeline(commands.slice(0, 100));
  const cpuUs = (contestant.cpuNs() - startNs) / 1000 / CALLS;
  const wrong = replies.filter((reply, index) => !agrees(reply, index));
  row(name, commands.length, wrong.length, secondsPerRow * 1e6, roundTripUs, cpuUs.toFixed(1));
}
await contestant.stop();
