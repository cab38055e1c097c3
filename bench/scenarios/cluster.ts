/** Loads whose commands stay within a slot. With `--cluster`, they show what cluster mode costs. */
import { type Contestant, numbered } from "../support/contestants.ts";
import type { MemoryScenario, SpeedScenario } from "../support/scenario.ts";

const KEYS = 1_000_000;
const VALUE = "v".repeat(32);
const SPREADS = [
  { title: "all slots", prefix: "key" },
  { title: "one slot", prefix: "{t}" },
];

const filling =
  (prefix: string, ...options: string[]) =>
  (server: Contestant) =>
    server.load(KEYS, (i) => ["SET", numbered(prefix, i), VALUE, ...options]);

export const speed: SpeedScenario[] = SPREADS.map(({ title, prefix }) => {
  const key = `${prefix}:__rand_int__`;
  return {
    prepare: filling(prefix),
    loads: [
      { name: `GET in ${title}`, command: ["GET", key], pipeline: 1, requests: 50_000 },
      { name: `GET in ${title}`, command: ["GET", key], pipeline: 16, requests: 600_000 },
      { name: `GET in ${title}`, command: ["GET", key], pipeline: 64, requests: 1_000_000 },
      { name: `SET in ${title}`, command: ["SET", key, VALUE], pipeline: 16, requests: 600_000 },
      { name: `SET EX in ${title}`, command: ["SET", key, VALUE, "EX", 1000], pipeline: 16, requests: 600_000 },
      { name: `SET in ${title}`, command: ["SET", key, VALUE], pipeline: 64, requests: 1_000_000 },
      { name: `SET EX in ${title}`, command: ["SET", key, VALUE, "EX", 1000], pipeline: 64, requests: 1_000_000 },
      {
        name: `SET of new keys in ${title}`,
        command: ["SET", `${key}:__rand_int__`, VALUE],
        pipeline: 16,
        requests: 300_000,
      },
    ],
  };
});

export const memory: MemoryScenario[] = SPREADS.flatMap(({ title, prefix }) => [
  { name: `1M strings in ${title}`, items: KEYS, fill: filling(prefix) },
  { name: `1M expiring strings in ${title}`, items: KEYS, fill: filling(prefix, "EX", "1000") },
]);
