/** The peer has no JSON, so it does the nearest thing with a string, a hash or a list of like size. */
import type { Word } from "../../test/support/raw-client.ts";
import { type Contestant, numbered } from "../support/contestants.ts";
import type { CommandLoad, MemoryScenario, SpeedScenario } from "../support/scenario.ts";

const COUNT = 1_000_000;
const KEY_COUNT = 100_000;
const KEY = "doc:__rand_int__";
const FIELD = "field:__rand_int__";
const VALUE = "v".repeat(16);

function user(i: number) {
  return { name: `name${i}`, email: `user${i}@example.com`, visits: i % 1000, score: 4.25, tags: ["new", "paid"] };
}

const USER = JSON.stringify(user(12345));
const ORDER = JSON.stringify({ id: 1, people: Array.from({ length: 20 }, (_, i) => user(i)) });

function load(
  name: string,
  command: Word[],
  peerCommand: Word[],
  keyspace = KEY_COUNT,
  requests = 300_000,
): CommandLoad {
  return { name: `${name}, beside ${peerCommand[0]}`, command, peerCommand, keyspace, requests, pipeline: 64 };
}

function storeTexts(count: number, textOf: (i: number) => string) {
  const command = (isPeer: boolean, key: string) => (isPeer ? ["SET", key] : ["JSON.SET", key, "$"]);
  return (server: Contestant) => server.load(count, (i) => [...command(server.isPeer, numbered("doc", i)), textOf(i)]);
}

function storeUsers(server: Contestant): Promise<void> {
  if (!server.isPeer) return storeTexts(KEY_COUNT, (i) => JSON.stringify(user(i)))(server);
  return server.load(KEY_COUNT, (i) => ["HSET", numbered("doc", i), ...Object.entries(user(i)).flat().map(String)]);
}

async function storeLargeObject(server: Contestant): Promise<void> {
  if (server.isPeer) return server.load(COUNT, (i) => ["HSET", "large", numbered("field", i), VALUE]);
  await server.client.call("JSON.SET", "large", "$", "{}");
  await server.load(COUNT, (i) => ["JSON.SET", "large", `$.${numbered("field", i)}`, `"${VALUE}"`]);
}

async function storeLargeArray(server: Contestant): Promise<void> {
  if (!server.isPeer) await server.client.call("JSON.SET", "list", "$", "[]");
  const command = server.isPeer ? ["RPUSH", "list"] : ["JSON.ARRAPPEND", "list", "$"];
  await server.load(COUNT / 100, (i) => [...command, ...Array.from({ length: 100 }, (_, j) => 100 * i + j)]);
}

export const speed: SpeedScenario[] = [
  {
    prepare: storeTexts(KEY_COUNT, () => USER),
    loads: [
      load("JSON.GET, 100 B", ["JSON.GET", KEY], ["GET", KEY]),
      load("JSON.SET, 100 B", ["JSON.SET", KEY, "$", USER], ["SET", KEY, USER]),
    ],
  },
  {
    prepare: storeTexts(10_000, () => ORDER),
    loads: [
      load("JSON.GET, 2 KB", ["JSON.GET", KEY], ["GET", KEY], 10_000, 50_000),
      load("JSON.SET, 2 KB", ["JSON.SET", KEY, "$", ORDER], ["SET", KEY, ORDER], 10_000, 50_000),
      load(
        "JSON.GET of a filter, 2 KB",
        ["JSON.GET", KEY, "$.people[?(@.visits>17)].name"],
        ["GET", KEY],
        10_000,
        50_000,
      ),
    ],
  },
  {
    prepare: storeUsers,
    loads: [
      load("JSON.GET of a member", ["JSON.GET", KEY, "$.email"], ["HGET", KEY, "email"]),
      load("JSON.SET of a member", ["JSON.SET", KEY, "$.email", `"${VALUE}"`], ["HSET", KEY, "email", VALUE]),
      load("JSON.NUMINCRBY", ["JSON.NUMINCRBY", KEY, "$.visits", 1], ["HINCRBY", KEY, "visits", 1]),
    ],
  },
  {
    prepare: storeLargeObject,
    loads: [
      load("JSON.GET, 1M members", ["JSON.GET", "large", `$.${FIELD}`], ["HGET", "large", FIELD], COUNT),
      load(
        "JSON.SET, 1M members",
        ["JSON.SET", "large", `$.${FIELD}`, `"${VALUE}"`],
        ["HSET", "large", FIELD, VALUE],
        COUNT,
      ),
    ],
  },
  {
    prepare: storeLargeArray,
    loads: [
      load("JSON.ARRAPPEND, 1M elements", ["JSON.ARRAPPEND", "list", "$", 12345], ["RPUSH", "list", 12345]),
      { ...load("JSON.ARRPOP, 1M elements", ["JSON.ARRPOP", "list", "$"], ["RPOP", "list"]), before: storeLargeArray },
    ],
  },
];

export const memory: MemoryScenario[] = [
  {
    name: "1M JSON documents of 100 B, beside strings",
    items: COUNT,
    fill: storeTexts(COUNT, (i) => JSON.stringify(user(i))),
  },
  { name: "A JSON object of 1M members, beside a hash", items: COUNT, fill: storeLargeObject },
];
