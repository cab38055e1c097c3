/** Random commands of the Bloom family, on which RedisBloom's outcome is certain. */
import type { Draw } from "../differential/rule.ts";
import type { Word } from "../support/raw-client.ts";

export type Maker = (draw: Draw) => Word[];

const item = (draw: Draw) => (draw.chance(0.3) ? draw.element() : "x".repeat(draw.int(0, 20)) + draw.int(0, 40));
const items = (draw: Draw) => draw.several(1, draw.pick(3, 3, 30), () => item(draw));
const rate = (draw: Draw) => draw.pick<Word>(0.5, 0.1, 0.01, 0.001, 1e-9, 0.99, 0, 1, draw.int(1, 9999) / 10_000);
const capacity = (draw: Draw) => draw.pick(0, 1, 4, 10, 10, 64, 100, draw.int(1, 3000));
const cursor = (draw: Draw) => draw.pick(0, 1, 1, 9, 17, 145, 1025, -1);

const bloom: Maker[] = [
  (draw) => [
    "BF.RESERVE",
    draw.key("bloom"),
    rate(draw),
    capacity(draw),
    ...draw.options(0.3, ["EXPANSION", draw.int(0, 4)], "NONSCALING"),
  ],
  (draw) => [draw.pick("BF.ADD", "BF.EXISTS"), draw.key("bloom"), item(draw)],
  (draw) => [draw.pick("BF.MADD", "BF.MEXISTS"), draw.key("bloom"), ...items(draw)],
  (draw) => [
    "BF.INSERT",
    draw.key("bloom"),
    ...draw.options(0.3, ["CAPACITY", capacity(draw)], ["error", rate(draw)], "NOCREATE"),
    ...draw.maybe(draw.pick<Word[]>(["EXPANSION", draw.int(0, 4)], ["NONSCALING"])),
    "ITEMS",
    ...items(draw),
  ],
  (draw) => ["BF.CARD", draw.key("bloom")],
  (draw) => [
    "BF.INFO",
    draw.key("bloom"),
    ...draw.maybe(draw.pick("CAPACITY", "size", "FILTERS", "ITEMS", "EXPANSION")),
  ],
  (draw) => ["BF.SCANDUMP", draw.key("bloom"), cursor(draw)],
  (draw) => ["BF.LOADCHUNK", draw.key("bloom"), cursor(draw), "\x11".repeat(draw.pick(0, 1, 8, 16))],
];

const cuckoo: Maker[] = [
  (draw) => [
    "CF.RESERVE",
    draw.key("cuckoo"),
    capacity(draw),
    ...draw.options(
      0.5,
      ["BUCKETSIZE", draw.pick(0, 1, 2, 3, 4, 256)],
      ["MAXITERATIONS", draw.pick(0, 1, 5, 500)],
      ["EXPANSION", draw.pick(-1, 0, 0, 1)],
    ),
  ],
  // Repeats of one item make a filter grow, so those that grow fast take only new ones.
  (draw) => ["CF.RESERVE", `growing:${draw.int(1, 2)}`, 8, "EXPANSION", draw.pick(2, 3)],
  (draw) => ["CF.INSERTNX", `growing:${draw.int(1, 2)}`, "NOCREATE", "ITEMS", ...items(draw)],
  (draw) => ["CF.DEL", draw.pick(`growing:${draw.int(1, 2)}`, draw.key("cuckoo")), item(draw)],
  (draw) => [draw.pick("CF.ADD", "CF.ADDNX", "CF.EXISTS", "CF.COUNT", "CF.DEL"), draw.key("cuckoo"), item(draw)],
  (draw) => ["CF.MEXISTS", draw.key("cuckoo"), ...items(draw)],
  (draw) => [
    draw.pick("CF.INSERT", "CF.INSERTNX"),
    draw.key("cuckoo"),
    ...draw.options(0.4, ["CAPACITY", capacity(draw)], "NOCREATE"),
    "ITEMS",
    ...items(draw),
  ],
  (draw) => [draw.pick("CF.INFO", "CF.INFO", "CF.COMPACT"), draw.key("cuckoo")],
  (draw) => ["CF.SCANDUMP", draw.key("cuckoo"), draw.pick(0, 1, -1, 1e6)],
  (draw) => ["CF.LOADCHUNK", draw.key("cuckoo"), draw.pick(0, 1, 2, -1, 1e6), draw.pick("", "\x11", "\x11\x12")],
];

const countMin: Maker[] = [
  (draw) => ["CMS.INITBYDIM", draw.key("sketch"), draw.pick(0, 20, 20, 20, 7), draw.pick(0, 3, 3, 3)],
  (draw) => ["CMS.INITBYPROB", draw.key("sketch"), draw.pick(0, 0.1, 0.1, 0.003), draw.pick(0.125, 0.25, rate(draw))],
  (draw) => [
    "CMS.INCRBY",
    draw.key("sketch"),
    ...draw.several(1, 4, () => [item(draw), draw.chance(0.01) ? draw.pick(2 ** 32, 2 ** 31, -1) : draw.int(0, 50)]),
  ],
  (draw) => ["CMS.QUERY", draw.key("sketch"), ...items(draw)],
  (draw) => ["CMS.INFO", draw.key("sketch")],
  (draw) => {
    const sources = draw.several(1, 3, () => draw.key("sketch"));
    const weights = draw.maybe(["WEIGHTS", ...sources.map(() => draw.integer(-1, 3))]);
    return ["CMS.MERGE", draw.key("sketch"), sources.length, ...sources, ...weights];
  },
];

/** RedisBloom loses what follows a zero byte, and an empty item when it saves. */
const leader = (draw: Draw) => `item${draw.int(0, draw.pick(3, 30))}`;
const leaders = (draw: Draw) => draw.several(1, 10, () => leader(draw));

const topK = (decays: number[]): Maker[] => [
  (draw) => [
    "TOPK.RESERVE",
    draw.key("topk"),
    draw.int(0, 9),
    draw.int(0, 30),
    draw.int(0, 4),
    draw.pick(0, ...decays),
  ],
  (draw) => [draw.pick("TOPK.ADD", "TOPK.ADD", "TOPK.QUERY", "TOPK.COUNT"), draw.key("topk"), ...leaders(draw)],
  (draw) => ["TOPK.INCRBY", draw.key("topk"), ...draw.several(1, 4, () => [leader(draw), draw.int(0, 20)])],
  (draw) => ["TOPK.LIST", draw.key("topk"), ...draw.maybe("WITHCOUNT", 0.7)],
  (draw) => ["TOPK.INFO", draw.key("topk")],
];

// RedisBloom's sort leaves equal means in any order. So values repeat only in digests too fine to merge them.
const roughKey = (draw: Draw) => `rough:${draw.int(1, 2)}`;
const fineKey = (draw: Draw) => `fine:${draw.int(1, 2)}`;
const digestKey = (draw: Draw) => draw.pick(roughKey(draw), fineKey(draw), "sum:1", draw.key("tdigest"));
const distinct = (draw: Draw) => draw.int(-1e9, 1e9) / 1e8 + draw.int(0, 1e9) / 1e17;
const value = (draw: Draw) =>
  draw.chance(0.03) ? draw.pick("inf", "-inf") : draw.pick(distinct(draw), draw.int(-6, 6));
const share = (draw: Draw) => draw.pick(0, 1, 0.5, draw.int(0, 1010) / 1000, draw.int(0, 1e6) / 1e6);

const digest: Maker[] = [
  (draw) => ["TDIGEST.CREATE", roughKey(draw), ...draw.maybe(["COMPRESSION", draw.pick(0, 1, 10, 50)], 0.7)],
  (draw) => ["TDIGEST.CREATE", fineKey(draw), "COMPRESSION", 10_000],
  (draw) => ["TDIGEST.ADD", roughKey(draw), ...draw.several(1, draw.pick(1, 5, 700), () => distinct(draw))],
  (draw) => ["TDIGEST.ADD", fineKey(draw), ...draw.several(1, 3, () => (draw.chance(0.02) ? "inf" : draw.int(-5, 5)))],
  (draw) => ["TDIGEST.MERGE", "sum:1", 2, "rough:1", "rough:2", ...draw.maybe(["COMPRESSION", 20]), "OVERRIDE"],
  (draw) => (draw.chance(0.2) ? ["TDIGEST.MERGE", "fine:3", 2, fineKey(draw), fineKey(draw)] : ["DEL", "fine:3"]),
  (draw) => [
    draw.chance(0.1) ? "TDIGEST.RESET" : draw.pick("TDIGEST.MIN", "TDIGEST.MAX", "TDIGEST.INFO"),
    digestKey(draw),
  ],
  (draw) => ["TDIGEST.QUANTILE", digestKey(draw), ...draw.several(1, 4, () => share(draw))],
  (draw) => [
    draw.pick("TDIGEST.CDF", "TDIGEST.RANK", "TDIGEST.REVRANK"),
    digestKey(draw),
    ...draw.several(1, 4, () => value(draw)),
  ],
  (draw) => [draw.pick("TDIGEST.BYRANK", "TDIGEST.BYREVRANK"), digestKey(draw), draw.int(-1, draw.pick(20, 3000))],
  (draw) => ["TDIGEST.TRIMMED_MEAN", digestKey(draw), share(draw), share(draw)],
];

const counting: Maker[] = [
  (draw) => ["CBF.RESERVE", draw.key("counting"), rate(draw), capacity(draw)],
  (draw) => [draw.pick("CBF.ADD", "CBF.DEL", "CBF.DEL", "CBF.COUNT", "CBF.EXISTS"), draw.key("counting"), item(draw)],
  (draw) => [draw.pick("CBF.MADD", "CBF.MEXISTS"), draw.key("counting"), ...items(draw)],
  (draw) => ["CBF.INFO", draw.key("counting")],
];

const removal: Maker = (draw) => (draw.chance(0.9) ? ["DEL", draw.anyKey()] : ["SET", draw.anyKey(), "text"]);

/** These decays always happen, or never. */
export const REDISBLOOM_RULES = [...bloom, ...cuckoo, ...countMin, ...topK([1, 1e-300]), ...digest, removal];
export const ALL_RULES = [...bloom, ...cuckoo, ...countMin, ...topK([0.9, 0.99]), ...digest, ...counting, removal];
