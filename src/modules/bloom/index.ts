import { defineModule, type ModuleCommand } from "../../module-api/index.ts";
import { BLOOM_COMMANDS } from "./bloom/commands.ts";
import { BLOOM } from "./bloom/format.ts";
import { COUNT_MIN_COMMANDS } from "./count-min/commands.ts";
import { COUNT_MIN } from "./count-min/sketch.ts";
import { COUNTING_COMMANDS } from "./counting/commands.ts";
import { COUNTING } from "./counting/filter.ts";
import { CUCKOO_COMMANDS } from "./cuckoo/commands.ts";
import { CUCKOO } from "./cuckoo/format.ts";
import { applyLoadArguments, OPTIONS } from "./settings.ts";
import { DIGEST_COMMANDS } from "./t-digest/commands.ts";
import { DIGEST } from "./t-digest/format.ts";
import { DIGEST_QUERIES } from "./t-digest/queries.ts";
import { TOP_K_COMMANDS } from "./top-k/commands.ts";
import { TOP_K } from "./top-k/format.ts";

function grouped(group: string, since: string, commands: readonly ModuleCommand[]): ModuleCommand[] {
  return commands.map((command) => ({ group, since, ...command }));
}

/** RedisBloom 2.8's five types, and a counting Bloom filter. docs/probabilistic.md is their manual. */
export const bloom = defineModule({
  name: "bf",
  version: 20820,
  commands: [
    ...grouped("bloom", "1.0.0", BLOOM_COMMANDS),
    ...grouped("counting-bloom", "2.8.0", COUNTING_COMMANDS),
    ...grouped("cuckoo", "1.0.0", CUCKOO_COMMANDS),
    ...grouped("sketch", "2.0.0", COUNT_MIN_COMMANDS),
    ...grouped("topk", "2.0.0", TOP_K_COMMANDS),
    ...grouped("tdigest", "2.4.0", [...DIGEST_COMMANDS, ...DIGEST_QUERIES]),
  ],
  types: [BLOOM, COUNTING, CUCKOO, COUNT_MIN, TOP_K, DIGEST],
  options: OPTIONS,
  start: applyLoadArguments,
});
