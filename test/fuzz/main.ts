/** Long runs. Usage: npm run fuzz -- [--seed N] [--commands N] [commands] [modules] [protocol] [files] */
import { parseArgs } from "node:util";
import { FAMILIES, SENTINEL_FAMILIES } from "../../src/server/families.ts";
import { EPISODE_COMMANDS, fuzzCommands } from "./commands.ts";
import { EPISODE_FILES, fuzzFiles } from "./files.ts";
import { fuzzModules } from "./modules.ts";
import { EPISODE_STREAMS, fuzzProtocol } from "./protocol.ts";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { commands: { type: "string", default: "1000000" }, seed: { type: "string", default: "1" } },
});
const episodes = Math.ceil(Number(values.commands) / EPISODE_COMMANDS);
const succeeded = new Set<string>();
const fuzzers = [
  {
    name: "commands",
    size: `${episodes * EPISODE_COMMANDS} commands`,
    run: (seed: number) => fuzzCommands(seed, succeeded),
  },
  {
    name: "modules",
    size: `${episodes * EPISODE_COMMANDS} commands of JSON and Search`,
    run: fuzzModules,
  },
  { name: "protocol", size: `${episodes * EPISODE_STREAMS} streams of requests`, run: fuzzProtocol },
  { name: "files", size: `${episodes * EPISODE_FILES} config and ACL files`, run: fuzzFiles },
].filter(({ name }) => positionals.length === 0 || positionals.includes(name));

// Each episode has a seed and a server of its own, so that it can be run again alone.
for (const { name, size, run } of fuzzers) {
  let failures = 0;
  for (let seed = Number(values.seed); seed < Number(values.seed) + episodes; seed++) {
    await run(seed).catch((error) => {
      console.error(`${error.message}\nTo repeat it: npm run fuzz -- --seed ${seed} --commands 1 ${name}\n`);
      failures++;
      process.exitCode = 1;
    });
  }
  console.log(`${size}: ${failures} of ${episodes} episodes failed`);
}
const specs = [...FAMILIES, ...SENTINEL_FAMILIES].flatMap(({ commands }) => commands);
const names = [...new Set(specs.filter(({ run }) => run).map(({ name }) => name))];
const untried = names.filter((name) => !succeeded.has(name.toLowerCase().replace(" ", "|")));
if (succeeded.size > 0 && untried.length > 0) console.log(`Never ran without an error: ${untried.join(", ")}`);
