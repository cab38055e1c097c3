/** Usage: REDISBLOOM=PATH/redisbloom.so [REDIS_SERVER=PATH] npm run differential:bloom -- [--commands N] [--seed N] */
import assert from "node:assert";
import { parseArgs } from "node:util";
import { compareWithRedisBloom } from "./oracle.ts";

const { values } = parseArgs({
  options: { commands: { type: "string", default: "100000" }, seed: { type: "string", default: "1" } },
});
const library = process.env.REDISBLOOM;
assert(library, "REDISBLOOM must be the path of RedisBloom 2.8's redisbloom.so");
const { excused, payloads } = await compareWithRedisBloom(library, Number(values.seed), Number(values.commands));
console.log(`${values.commands} commands and ${payloads} payloads agree with RedisBloom. Known differences:`);
for (const [reason, count] of excused) console.log(`${String(count).padStart(8)}  ${reason}`);
