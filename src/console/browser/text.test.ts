import fc from "fast-check";
import { expect, test } from "vitest";
import { Slice } from "../../memory/slice.ts";
import { splitWords } from "../../protocol/words.ts";
import { globMatches } from "../../structures/glob.ts";
import { filterFor, fromEscaped, fromText, globOf, toEscaped, toPlainText } from "./bytes.ts";
import { KeyTree } from "./keys/tree.ts";
import { encode, type Reply, ReplyReader } from "./resp.ts";
import { dangerOf, echoOf, formatReply, joinWords, splitLine } from "./views/command-text.ts";

const seeded = { seed: 12, numRuns: 500 };
const piece = fc.oneof(
  fc.integer({ min: 0, max: 255 }).map((byte) => String.fromCharCode(byte)),
  fc
    .constantFrom("\\", "\\x41", "\r\n", '"', "'", " ", "*", "[", "é", "🐦", "\ufeff", "\u202e", "\u0085")
    .map(fromText),
);
const bytes = fc.array(piece, { maxLength: 6 }).map((pieces) => pieces.join(""));

test("any bytes come back from their escaped form, and from their plain form if they have one", () => {
  fc.assert(
    fc.property(bytes, (value) => {
      expect(fromEscaped(toEscaped(value))).toBe(value);
      expect(toEscaped(value)).not.toMatch(/\p{Cc}/u);
      const text = toPlainText(value);
      if (text !== undefined) expect([fromText(text), text.includes("\r")]).toEqual([value, false]);
    }),
    seeded,
  );
  expect(() => fromEscaped("\\xf")).toThrow("backslash");
});

test("a folder's filter matches what starts with its prefix", () => {
  fc.assert(
    fc.property(bytes, bytes, (prefix, key) => {
      const glob = Slice.from(globOf(filterFor(`${prefix}:`)));
      expect(globMatches(glob, Slice.from(`${prefix}:${key}`))).toBe(true);
      expect(globMatches(glob, Slice.from(key))).toBe(key.startsWith(`${prefix}:`));
    }),
    seeded,
  );
});

test("a typed line is split as the server splits an inline command", () => {
  fc.assert(
    fc.property(fc.array(bytes), (words) => {
      expect(splitLine(joinWords(words))).toEqual(words);
    }),
    seeded,
  );
  for (const line of [`set  a"b c" 'it\\'s\\n' "" `, `get "a`, `get "a"b`, "   ", `set k "\\d\\x4"`]) {
    const expected = splitWords(Slice.from(line))?.map(String);
    if (expected === undefined) expect(() => splitLine(line)).toThrow("quote");
    else expect(splitLine(line)).toEqual(expected);
  }
});

test("replies are read however they are cut", () => {
  const stream = `${encode(["a\r\n", "\xff"])}:9007199254740993\r\n$-1\r\n%1\r\n+k\r\n*0\r\n-ERR no\r\n`;
  for (let size = 1; size <= stream.length; size++) {
    const replies: Reply[] = [];
    const reader = new ReplyReader((reply) => replies.push(reply));
    for (let at = 0; at < stream.length; at += size) reader.feed(stream.slice(at, at + size));
    expect(replies.map(formatReply)).toEqual([
      '1) "a\\r\\n"\n2) "\\xff"',
      "9007199254740993",
      "(nil)",
      "1) k\n2) (empty array)",
      "(error) ERR no",
    ]);
  }
});

test("destructive commands are told from harmless ones, and passwords are not echoed", () => {
  const destructive = [
    "flushall",
    "Del a",
    "hdel h f",
    "config set a b",
    "json.del k",
    "expire k 0",
    "copy a b replace",
    "shutdown",
    "eval x 0",
  ];
  const harmless = ["get del", "set a b", "config get *", "expire k 10", "copy a b", "eval_ro x 0", "acl whoami"];
  expect([...destructive, ...harmless].filter((line) => dangerOf(splitLine(line)))).toEqual(destructive);
  expect(echoOf(splitLine("hello 3 auth me secret"))).toBe("hello 3 auth (hidden)");
});

test("the tree counts a key once, sorts numbers by value, and drops a folder with its last key", () => {
  const tree = new KeyTree(new Set(["a:"]));
  for (const key of ["a:10", "a:9", "a:9", "a", "b:c:d"]) tree.add(key, "string");
  expect([tree.size, tree.rows.map(({ item }) => item.name)]).toEqual([4, ["a", "9", "10", "b", "a"]]);
  tree.remove("b:c:d");
  tree.remove("never:added");
  expect([tree.size, tree.rows.map(({ item }) => item.name)]).toEqual([3, ["a", "9", "10", "a"]]);
});
