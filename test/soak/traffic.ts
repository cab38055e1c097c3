import type { Draw } from "../differential/rule.ts";
import type { Word } from "../support/raw-client.ts";

const KEYS_OF_A_TYPE = 100_000;
const WORDS = "redshank curlew dunlin plover godwit avocet snipe knot ruff stint".split(" ");

export const INDEX = "FT.CREATE birds PREFIX 1 hash: SCHEMA text TEXT count NUMERIC SORTABLE".split(" ");

export const CHORES: Word[][] = [
  ["BGSAVE"],
  ["CLIENT", "KILL", "TYPE", "replica"],
  ["BGREWRITEAOF"],
  ["SCRIPT", "FLUSH"],
  ["MEMORY", "PURGE"],
];

const text = (draw: Draw) =>
  `${draw.pick(...WORDS)} ${draw.int(0, 99_999)} `.repeat(draw.int(0, 99) === 0 ? 300 : draw.int(1, 8));
const member = (draw: Draw) => `member:${draw.int(0, 300)}`;

/** For each prefix of keys: a write, and the command that shows all that the key holds. */
const TYPES: Record<string, [write: (draw: Draw, key: string) => Word[][], read: string]> = {
  string: [
    (draw, key) => [
      ["SET", key, text(draw)],
      ["GET", key],
    ],
    "GET K",
  ],
  counter: [(_, key) => [["EVAL", "return redis.call('incrby', KEYS[1], #redis.call('time'))", 1, key]], "GET K"],
  list: [
    (draw, key) => [
      ["LPUSH", key, text(draw)],
      ["LTRIM", key, 0, draw.int(5, 300)],
    ],
    "LRANGE K 0 -1",
  ],
  set: [
    (draw, key) => [
      ["SADD", key, member(draw), member(draw)],
      ["SPOP", key],
    ],
    "SMEMBERS K",
  ],
  zset: [
    (draw, key) => [
      ["ZINCRBY", key, draw.int(1, 9) / 4, member(draw)],
      ["ZRANGE", key, 0, 9],
    ],
    "ZRANGE K 0 -1 WITHSCORES",
  ],
  hash: [
    (draw, key) => [
      ["HSET", key, "text", text(draw), "count", draw.int(0, 999), member(draw), 1],
      ["HPEXPIRE", key, draw.int(100, 20_000), "FIELDS", 1, member(draw)],
      ...(draw.int(0, 20) === 0 ? [["FT.SEARCH", INDEX[1], `${draw.pick(...WORDS)} @count:[5 9]`]] : []),
    ],
    "HGETALL K",
  ],
  stream: [(draw, key) => [["XADD", key, "MAXLEN", "~", 200, "*", "text", text(draw)]], "XRANGE K - +"],
  visitors: [(draw, key) => [["MULTI"], ["PFADD", key, member(draw)], ["PUBLISH", "news", key], ["EXEC"]], "PFCOUNT K"],
  bloom: [(draw, key) => [["BF.ADD", key, member(draw)]], "DUMP K"],
  json: [(draw, key) => [["JSON.MERGE", key, "$", JSON.stringify({ [member(draw)]: [text(draw)] })]], "JSON.GET K"],
};

export function someCommands(draw: Draw): Word[][] {
  return Array.from({ length: draw.int(1, 12) }, () => {
    const prefix = draw.pick(...Object.keys(TYPES));
    // A few keys grow large, and most stay small.
    const key = `${prefix}:${draw.int(0, draw.pick(20, 2000, KEYS_OF_A_TYPE, KEYS_OF_A_TYPE))}`;
    const ending = draw.int(0, 199);
    const after = ending === 0 ? [["UNLINK", key]] : ending < 20 ? [["PEXPIRE", key, draw.int(1, 30_000)]] : [];
    return [...TYPES[prefix][0](draw, key), ...after];
  }).flat();
}

export function readersOf(key: string): Word[][] {
  const read = TYPES[key.split(":")[0]]?.[1] ?? "GET K";
  return [read.split(" ").map((word) => (word === "K" ? key : word)), ["PEXPIRETIME", key]];
}
