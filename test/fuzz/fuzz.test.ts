import { expect, test } from "vitest";
import { fuzzCommands } from "./commands.ts";
import { fuzzFiles } from "./files.ts";
import { fuzzModules } from "./modules.ts";
import { fuzzProtocol } from "./protocol.ts";

const SEEDS = [1, 2, 3, 4, 5, 6];

test.each([
  { subject: "commands", fuzz: fuzzCommands },
  { subject: "modules", fuzz: fuzzModules, seeds: [1, 2] },
  { subject: "protocol", fuzz: fuzzProtocol },
  { subject: "files", fuzz: fuzzFiles },
])("fuzzing $subject finds no crash, hang or leak", async ({ subject, fuzz, seeds = SEEDS }) => {
  for (const seed of seeds) {
    await expect(fuzz(seed), `npm run fuzz -- --seed ${seed} --commands 1 ${subject}`).resolves.toBeUndefined();
  }
});
