import fc from "fast-check";
import { expect, test } from "vitest";
import { startServer } from "../../../test/support/test-server.ts";
import { decodeUtf8, encodeUtf8 } from "../../memory/bytes.ts";
import { Catalog } from "./catalog.ts";
import { mayHoldSecret } from "./history.ts";
import { wordsOf } from "./lines.ts";
import { defuse, quoteAsJson, quoteReadably } from "./text.ts";

const texts = fc.string({
  unit: fc.oneof(fc.string({ unit: "binary", maxLength: 1 }), fc.constantFrom(...'"\\\r\n\x1b\x7f\x9bé')),
});
const bytes = fc.oneof(
  texts.map(encodeUtf8),
  fc.uint8Array().map((array) => Buffer.from(array).toString("latin1")),
);

test("a quoted value reads back as it was, and nothing shown holds a control character", () => {
  const holds = (value: string) => {
    expect(wordsOf(quoteReadably(value))).toEqual([value]);
    expect(decodeUtf8(quoteReadably(value))).not.toMatch(/\p{Cc}/u);
    expect(decodeUtf8(defuse(value))).not.toMatch(/(?![\t\n])\p{Cc}/u);
  };
  fc.assert(fc.property(bytes, holds), { seed: 1, numRuns: 500 });
  fc.assert(
    fc.property(texts, (text) => JSON.parse(decodeUtf8(defuse(quoteAsJson(encodeUtf8(text))))) === text),
    { seed: 1 },
  );
  expect(decodeUtf8(quoteReadably(encodeUtf8("日本語 👩‍💻")))).toBe('"日本語 👩‍💻"');
});

test.each([
  "auth x",
  '3 "\\x41UTH" x',
  'auth "unclosed',
  "hello 3 auth u x",
  "ACL SETUSER u >x",
  "config set maxmemory 1 masterauth x",
  "CONFIG SET tls-key-file-pass x",
  "MIGRATE h 1 k 0 5 AUTH2 u x",
  "SENTINEL SET main auth-pass x",
])("%s is kept out of the history", (line) => expect(mayHoldSecret(line)).toBe(true));

test("hints and completions follow what has been typed", async () => {
  const client = await (await startServer()).connect();
  const [docs] = await client.pipeline([["COMMAND", "DOCS"]]);
  const catalog = new Catalog(docs);
  const hint = (line: string) => catalog.hintAfter(line.split(" "));
  expect(hint("set k v nx ex")).toBe("seconds [GET]");
  expect(hint("set k v px 5 xx")).toBe("[GET]");
  expect(hint("set nx")).toMatch(/^value /);
  expect(hint("mset a 1 b")).toBe("value [key value ...]");
  expect(hint("xread count 1 streams")).toMatch(/^key \[key \.\.\.\] id \[id \.\.\.\]$/i);
  expect(hint("config get")).toBe("parameter [parameter ...]");
  expect([hint("get a b"), hint("nope")]).toEqual(["", ""]);
  expect(catalog.wordsAfter(["config"])).toContain("REWRITE");
  expect(catalog.wordsAfter(["scan", "0", "count", "5"])).toEqual(["MATCH", "TYPE"]);
});
