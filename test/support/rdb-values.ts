/** A value in each of Redis's encodings, and ways in which values can be damaged. Each starts with its type. */
import {
  bytes,
  compressed,
  counted,
  double,
  id,
  intset,
  le,
  length,
  listpack,
  rawId,
  string,
  ziplist,
  zipmap,
} from "./rdb-bytes.ts";
import { FAR_MS } from "./specimens.ts";

const INTEGERS = [0, 12, 13, -128, 300, -70_000, 2 ** 24, -(2n ** 63n)];
const TEXTS = ["", "x".repeat(300), "y".repeat(20_000), "after a long one"];
const NODE = [2, 1, 1, "a", 0, ...[2, 0, 0, "x", 4], ...[3, 0, 1, "gone", 4], ...[0, 2, -1, 2, "b", 7, "c", "z", 8]];

/** A stream with the entries 5-1 and 7-0, and a group that has given the first to a consumer. */
function stream(version: 1 | 2 | 3, faults: Record<string, string> = {}): string {
  const consumer = (name: string, ...ids: string[]) =>
    string(name) + le(8, 2000) + (version === 3 ? le(8, 1500) : "") + counted(...ids);
  const parts = {
    nodes: counted(string(rawId(5, 1)) + string(listpack(...NODE))),
    length: length(2),
    lastId: id(7, 0),
    counters: version > 1 ? id(5, 1) + id(5, 2) + length(3) : "",
    group: counted(string("g") + id(5, 1) + (version > 1 ? length(1) : "")),
    pending: counted(rawId(5, 1) + le(8, 1000) + length(4)),
    consumers: counted(consumer("ann", rawId(5, 1)), consumer("bob")),
  };
  return bytes([15, 19, 21][version - 1]) + Object.values({ ...parts, ...faults }).join("");
}

const node = (...items: (string | number)[]) => ({ nodes: counted(string(rawId(5, 1)) + string(listpack(...items))) });
const consumers = (...names: [string, ...string[]][]) => ({
  consumers: counted(...names.map(([name, ...ids]) => string(name) + le(8, 0) + counted(...ids))),
});

const list = (...elements: unknown[]) => ({ read: ["LRANGE", 0, -1], reply: elements.map(String) });
const set = (...members: unknown[]) => ({ read: ["SMEMBERS"], reply: members.map(String) });
const zset = (...flat: unknown[]) => ({ read: ["ZRANGE", 0, -1, "WITHSCORES"], reply: flat.map(String) });
const hash = (...flat: unknown[]) => ({ read: ["HGETALL"], reply: flat.map(String) });
const EXPIRIES = { read: ["HPEXPIRETIME", "FIELDS", 3, "a", "b", "c"], reply: [FAR_MS + 5, -1, FAR_MS], since: "7.4" };
const ENTRIES = {
  read: ["XRANGE", "-", "+"],
  reply: [
    ["5-1", ["a", "x"]],
    ["7-0", ["b", "7", "c", "z"]],
  ],
};
const timedFields = (a: number, c: number) =>
  counted(...[a, 0, c].map((time, i) => length(time) + string("abc"[i]) + string("v")));
const TIMED_LISTPACK = string(listpack("c", "v", FAR_MS, "a", "v", FAR_MS + 5, "b", "v", 0));

/** `read` is a command without its key, and `reply` what it gives. `since` is the first Redis that loads it. */
export const ENCODINGS: { name: string; value: string; read: any[]; reply: unknown; since?: string }[] = [
  { name: "string", value: `\x00${string("hello")}`, read: ["GET"], reply: "hello" },
  { name: "64-bit length", value: "\x00\x81\0\0\0\0\0\0\0\x02hi", read: ["GET"], reply: "hi" },
  {
    name: "integer strings",
    value: `\x01\x03\xc0\xff\xc1${le(2, -300)}\xc2${le(4, 70_000)}`,
    ...list(-1, -300, 70_000),
  },
  {
    name: "LZF",
    value: `\x00${compressed(35, "\x02abc\x60\x02\x00!\xe0\x11\x00")}`,
    read: ["GET"],
    reply: `abcabcab${"!".repeat(27)}`,
  },
  { name: "list ziplist", value: `\x0a${string(ziplist(...INTEGERS, ...TEXTS))}`, ...list(...INTEGERS, ...TEXTS) },
  {
    name: "list of ziplists",
    value: `\x0e${counted(string(ziplist("a", 1)), string(ziplist()), string(ziplist("b")))}`,
    ...list("a", 1, "b"),
  },
  {
    name: "list of listpacks",
    value: `\x12${counted(`\x02${string(listpack(...INTEGERS))}`, `\x01${string("bare")}`)}`,
    ...list(...INTEGERS, "bare"),
  },
  { name: "set", value: `\x02${counted(string("2"), string("1"))}`, ...set(1, 2) },
  ...[2, 4, 8].map((width) => ({
    name: `intset of ${width} bytes`,
    value: `\x0b${string(intset(width, -(2n ** BigInt(width * 8 - 1)), 5))}`,
    ...set(-(2n ** BigInt(width * 8 - 1)), 5),
  })),
  { name: "set listpack", value: `\x14${string(listpack("b", 3, "a"))}`, ...set("b", 3, "a"), since: "7.2" },
  {
    name: "sorted set with scores as text",
    value: `\x03\x03${string("c")}\xfe${string("a")}\xff${string("b")}${string("1.5")}`,
    ...zset("a", "-inf", "b", 1.5, "c", "inf"),
  },
  {
    name: "sorted set",
    value: `\x05${counted(string("b") + double(2), string("c") + double(-0.5), string("a") + double(2))}`,
    ...zset("c", -0.5, "a", 2, "b", 2),
  },
  { name: "sorted set ziplist", value: `\x0c${string(ziplist("a", -3, 7, "2.5"))}`, ...zset("a", -3, 7, 2.5) },
  { name: "sorted set listpack", value: `\x11${string(listpack("a", 1, "b", "inf"))}`, ...zset("a", 1, "b", "inf") },
  {
    name: "hash",
    value: `\x04${counted(string("b") + string("1"), string("a") + string(""))}`,
    ...hash("b", 1, "a", ""),
  },
  { name: "zipmap", value: `\x09${string(zipmap(["b", "1"], ["a", ""]))}`, ...hash("b", 1, "a", "") },
  { name: "wide zipmap", value: `\x09${string(zipmap([TEXTS[1], TEXTS[1]]))}`, ...hash(TEXTS[1], TEXTS[1]) },
  { name: "hash ziplist", value: `\x0d${string(ziplist("b", 1, 2, "x"))}`, ...hash("b", 1, 2, "x") },
  { name: "hash listpack", value: `\x10${string(listpack("b", 1, 2, "x"))}`, ...hash("b", 1, 2, "x") },
  { name: "draft of an expiring hash", value: `\x16${timedFields(FAR_MS + 5, FAR_MS)}`, ...EXPIRIES },
  { name: "draft of an expiring listpack", value: `\x17${TIMED_LISTPACK}`, ...EXPIRIES },
  { name: "expiring hash", value: `\x18${le(8, FAR_MS)}${timedFields(6, 1)}`, ...EXPIRIES },
  { name: "expiring listpack", value: `\x19${le(8, FAR_MS)}${TIMED_LISTPACK}`, ...EXPIRIES },
  { name: "stream 1", value: stream(1), ...ENTRIES },
  { name: "stream 2", value: stream(2), ...ENTRIES },
  { name: "stream 3", value: stream(3), ...ENTRIES, since: "7.2" },
];

const many = (count: number, tail = "") =>
  Array.from({ length: count }, (_, i) => string(`m${i % (count - 1)}`) + tail);
/** The ID of the type "NBbloom--", version 4. */
export const MODULE_ID = length(0x3416e5a289bef804n);

/** What is wrong, the value, and words from the error. */
export const DAMAGED: [string, string, string][] = [
  ["an unknown type", "\x1a\x00", "unknown type 26"],
  ["a module's value", `\x07${MODULE_ID}\x00`, "module type NBbloom--"],
  ["a length of no known form", "\x00\x82", "length is malformed"],
  ["a string of no known form", "\x00\xc4", "unknown encoding"],
  ["a string longer than any", `\x00${length(2 ** 40)}`, "claims 1099511627776 bytes"],
  ["a string longer than its bytes", `\x00${length(2 ** 29)}abc`, "ends too soon"],
  ["a count beyond its elements", `\x01${length(2 ** 50)}${string("a")}`, "ends too soon|unknown encoding"],
  ["an LZF bomb", `\x00${compressed(2 ** 29, "\x00a\xe0\xff\x00")}`, "shorter than it claims"],
  ["LZF that runs over", `\x00${compressed(10, "\x00a\xe0\xff\x00")}`, "not as long as it claims"],
  ["LZF that looks back too far", `\x00${compressed(4, "\x00a\x20\x01")}`, "before its start"],
  ["LZF that ends in a token", `\x00${compressed(4, "\x03ab")}`, "not as long as it claims"],
  ...[2, 700].flatMap((count): [string, string, string][] => [
    [`a member twice among ${count}`, `\x02${counted(...many(count))}`, "same member twice"],
    [`a field twice among ${count}`, `\x04${counted(...many(count, string("v")))}`, "same member twice"],
    [`a scored member twice among ${count}`, `\x05${counted(...many(count, double(1)))}`, "same member twice"],
  ]),
  ["a field as an integer and as text", `\x10${string(listpack(5, "a", "5", "b"))}`, "same member twice"],
  ["a field with no value", `\x10${string(listpack("a", "b", "c"))}`, "too few items"],
  ["a binary NaN", `\x05${counted(string("a") + double(Number.NaN))}`, "not a number"],
  ["NaN by its code", `\x03\x01${string("a")}\xfd`, "not a number"],
  ["NaN in a listpack", `\x11${string(listpack("a", "nan"))}`, "not a number"],
  ["an intset out of order", `\x0b${string(intset(2, 2, 1))}`, "set of integers is malformed"],
  ["an intset of an odd width", `\x0b${string(intset(3, 1))}`, "set of integers is malformed"],
  ["a listpack with a wrong size", `\x14${string(`\x09${listpack("a").slice(1)}`)}`, "listpack is malformed"],
  [
    "a listpack with a wrong count",
    `\x14${string(listpack("a").replace("\x01\0", "\x02\0"))}`,
    "listpack is malformed",
  ],
  ["an item past its listpack", `\x14${string(listpack("a").replace("\x81", "\x85"))}`, "listpack is malformed"],
  ["a ziplist with a wrong link", `\x0a${string(ziplist("a", "b").replace("a\x03", "a\x02"))}`, "ziplist is malformed"],
  ["a zipmap with a wrong count", `\x09${string(`\x02${zipmap(["a", "b"]).slice(1)}`)}`, "zipmap is malformed"],
  ["a list node of no known kind", `\x12\x01\x03${string("a")}`, "unknown kind"],
  ["a field that expires before 1970", `\x17${string(listpack("a", "v", -5))}`, "out of range"],
  ["a field that expires too late", `\x18${le(8, 2 ** 48)}${timedFields(1, 1)}`, "out of range"],
  ["stream IDs out of order", stream(2, node(2, 0, 1, "a", 0, 2, 1, 0, "x", 4, 2, 0, 0, "y", 4)), "out of order"],
  ["the stream ID 0-0", stream(2, node(1, 0, 1, "a", 0, 2, -5, -1, "x", 4)), "out of order"],
  ["a node that miscounts", stream(2, node(3, ...NODE.slice(1))), "other entries than it counts"],
  ["an entry that miscounts", stream(2, node(...NODE.slice(0, -1), 9)), "other items than it counts"],
  ["an entry with no fields", stream(2, node(1, 0, 0, 0, 2, 0, 0, 3)), "no fields"],
  ["a node with a short key", stream(2, { nodes: counted(string("short")) }), "no ID"],
  ["a stream that miscounts", stream(2, { length: length(3) }), "not as long"],
  ["a last ID too low", stream(2, { lastId: id(6, 0) }), "past its last ID"],
  [
    "an entry pending twice",
    stream(2, { pending: counted(...[1, 2].map(() => `${rawId(5, 1)}${le(8, 0)}\x01`)) }),
    "twice",
  ],
  ["an entry with no consumer", stream(2, consumers(["ann"])), "no consumer"],
  ["an entry with two", stream(2, consumers(["ann", rawId(5, 1)], ["bob", rawId(5, 1)])), "not there to have"],
  ["a consumer's unknown entry", stream(2, consumers(["ann", rawId(9, 9)])), "not there to have"],
  ["a consumer twice", stream(2, consumers(["ann", rawId(5, 1)], ["ann"])), "two consumers"],
];

export const EMPTY = [
  ...[..."\x01\x02\x03\x04\x05\x0e\x12"].map((type) => `${type}\x00`),
  ...[..."\x0a\x0c\x0d"].map((type) => type + string(ziplist())),
  ...[..."\x10\x11\x14"].map((type) => type + string(listpack())),
  `\x0b${string(intset(2))}`,
];
