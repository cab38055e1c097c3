import { type Contestant, numbered } from "../support/contestants.ts";
import type { CommandLoad, SpeedScenario } from "../support/scenario.ts";

const ITEMS = 1_000_000;
const ITEM = "member:__rand_int__";
const PIPELINED = { pipeline: 64, requests: 1_000_000 };

/** Redis has no filters of its own, so it does the same job with a set. */
function besideSet(ours: string, theirs: string, note: string, before?: CommandLoad["before"]): CommandLoad {
  const name = `${ours} ${note}, beside ${theirs}`;
  return { name, command: [ours, "filter", ITEM], peerCommand: [theirs, "set", ITEM], ...PIPELINED, before };
}

function scenario(family: string, note: string, reserve?: (string | number)[]): SpeedScenario {
  const empty = async (server: Contestant): Promise<void> => {
    await server.client.call("FLUSHALL", "SYNC");
    if (reserve && !server.isPeer) await server.client.call(`${family}.RESERVE`, "filter", ...reserve);
  };
  const fill = async (server: Contestant): Promise<void> => {
    await empty(server);
    const words = server.isPeer ? ["SADD", "set"] : [`${family}.ADD`, "filter"];
    await server.load(ITEMS, (i) => [...words, numbered("member", i)]);
  };
  return {
    prepare: fill,
    loads: [besideSet(`${family}.EXISTS`, "SISMEMBER", note), besideSet(`${family}.ADD`, "SADD", note, empty)],
  };
}

export const speed: SpeedScenario[] = [
  scenario("BF", "reserved for 1M", [0.01, ITEMS]),
  scenario("BF", "scaled from 100 to 1M"),
  scenario("CBF", "reserved for 1M", [0.01, ITEMS]),
  scenario("CF", "reserved for 4M", [4 * ITEMS]),
];
