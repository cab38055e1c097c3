/** Times redshank-cli and redis-cli, start to exit, against one Redis. */
import { spawnSync } from "node:child_process";
import { closeSync, openSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { encodeCommand } from "../test/support/raw-client.ts";
import { REDSHANK_CLI } from "../test/support/server-process.ts";
import { CLIENT_CORE, Contestant, isChosen, numbered, ROUNDS } from "./support/contestants.ts";
import { median, table } from "./support/report.ts";

const redis = await Contestant.start("peer");

function inputFile(count: number, lineAt: (index: number) => string): string {
  const path = join(redis.server.dir, "input");
  writeFileSync(path, Array.from({ length: count }, (_, index) => lineAt(index)).join(""), "latin1");
  return path;
}

function sets(count: number, valueBytes: number): string {
  return inputFile(count, (index) => encodeCommand(["SET", numbered("key", index), "v".repeat(valueBytes)]));
}

function elapsedMs(command: readonly string[], input = "/dev/null"): number {
  const descriptor = openSync(input, "r");
  const startMs = performance.now();
  const { status } = spawnSync("taskset", ["-c", CLIENT_CORE, ...command], {
    stdio: [descriptor, "ignore", "inherit"],
  });
  const endMs = performance.now();
  closeSync(descriptor);
  if (status !== 0) throw new Error(`${command.join(" ")} failed`);
  return endMs - startMs;
}

const JOBS: { name: string; args: string[]; prepare?(): string | Promise<undefined> }[] = [
  { name: "PING", args: ["PING"] },
  { name: "--pipe, 2M SETs of 32 bytes", args: ["--pipe"], prepare: () => sets(2_000_000, 32) },
  { name: "--pipe, 20,000 SETs of 16 KB", args: ["--pipe"], prepare: () => sets(20_000, 16_384) },
  { name: "20,000 lines of input", args: [], prepare: () => inputFile(20_000, (index) => `SET key:${index} value\n`) },
  {
    name: "--scan, 500,000 keys",
    args: ["--scan"],
    prepare: async () => void (await redis.load(500_000, (index) => ["SET", numbered("key", index), "v"])),
  },
  {
    name: "LRANGE of 500,000, --no-raw",
    args: ["--no-raw", "LRANGE", "list", "0", "-1"],
    prepare: async () => void (await redis.load(500_000, (index) => ["RPUSH", "list", numbered("item", index)])),
  },
];

const row = table("Job", "redshank-cli, ms", "redis-cli, ms");
for (const { name, args, prepare } of JOBS.filter((job) => isChosen(job.name))) {
  await redis.client.call("FLUSHALL");
  const input = await prepare?.();
  const times: number[][] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, client] of [REDSHANK_CLI, ["redis-cli"]].entries()) {
      if (input !== undefined) await redis.client.call("FLUSHALL");
      times[index].push(elapsedMs([...client, "-p", `${redis.server.port}`, ...args], input));
    }
  }
  row(name, ...times.map(median));
}
row("Node with an empty program", median(Array.from({ length: ROUNDS }, () => elapsedMs([process.execPath]))), "");
await redis.stop();
