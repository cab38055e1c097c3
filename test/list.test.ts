import { describe, expect, test } from "vitest";
import { Random } from "../src/platform/random.ts";
import { relocateEverything } from "./support/audit.ts";
import type { Word } from "./support/raw-client.ts";
import { startServer } from "./support/test-server.ts";

const WRONG_TYPE = { error: expect.stringMatching(/^WRONGTYPE/) };
const SYNTAX_ERROR = { error: "ERR syntax error" };

async function setUp(listpackSize = -2) {
  const server = await startServer({ "list-max-listpack-size": listpackSize });
  const client = await server.connect();
  const call = (...words: Word[]) => client.call(...words);
  return { server, client, call, all: (key = "l") => call("LRANGE", key, 0, -1) };
}

describe.each([
  { form: "inline", width: 1, listpackSize: -2, encoding: "listpack" },
  { form: "inline, past Redis's limit", width: 1, listpackSize: 1, encoding: "quicklist" },
  { form: "about to outgrow its record", width: 390, listpackSize: -2, encoding: "listpack" },
  { form: "a deque within Redis's limit", width: 1200, listpackSize: -2, encoding: "listpack" },
  { form: "a deque of huge elements", width: 9000, listpackSize: -2, encoding: "quicklist" },
])("a list that is $form", ({ width, listpackSize, encoding }) => {
  /** One element for each letter. */
  const spell = (letters: string) => [...letters].map((letter) => letter.repeat(width));
  const [a, b, c, x] = spell("abcx");

  async function withList() {
    const context = await setUp(listpackSize);
    await context.call("RPUSH", "l", ...spell("abcab"));
    return context;
  }

  test("is read by index and by range", async () => {
    const { call } = await withList();
    expect(await call("OBJECT", "ENCODING", "l")).toBe(encoding);
    expect(await call("LLEN", "l")).toBe(5);
    const found = await Promise.all([0, 2, -1, -5, 5, -6, 2n ** 62n].map((index) => call("LINDEX", "l", index)));
    expect(found).toEqual([a, c, b, a, null, null, null]);
    expect(await call("LRANGE", "l", 1, -2)).toEqual(spell("bca"));
    expect(await call("LRANGE", "l", -100, 100)).toEqual(spell("abcab"));
    expect(await call("LRANGE", "l", 3, 2)).toEqual([]);
  });

  test("is pushed to and popped from at both ends", async () => {
    const { call, all } = await withList();
    expect(await call("LPUSH", "l", ...spell("xy"))).toBe(7);
    expect(await call("RPUSHX", "l", ...spell("zw"))).toBe(9);
    expect(await all()).toEqual(spell("yxabcabzw"));
    expect([await call("LPOP", "l"), await call("RPOP", "l")]).toEqual(spell("yw"));
    expect(await call("RPOP", "l", 3)).toEqual(spell("zba"));
    expect(await call("LPOP", "l", 0)).toEqual([]);
    expect(await call("LMPOP", 2, "missing", "l", "LEFT", "COUNT", 9)).toEqual(["l", spell("xabc")]);
    expect(await call("EXISTS", "l")).toBe(0);
  });

  test("is edited in the middle", async () => {
    const { call, all } = await withList();
    expect(await call("LINSERT", "l", "BEFORE", b, x)).toBe(6);
    expect(await call("LINSERT", "l", "AFTER", c, x)).toBe(7);
    expect(await call("LINSERT", "l", "AFTER", "absent", x)).toBe(-1);
    expect(await call("LSET", "l", -2, "")).toBe("OK");
    expect(await call("LSET", "l", 0, `${a}${a}`)).toBe("OK");
    expect(await all()).toEqual([`${a}${a}`, x, b, c, x, "", b]);
  });

  test.each([
    { count: 1, removed: 1, rest: "bcab" },
    { count: -1, removed: 1, rest: "abcb" },
    { count: 0, removed: 2, rest: "bcb" },
    { count: -9, removed: 2, rest: "bcb" },
  ])("loses $removed to LREM $count", async ({ count, removed, rest }) => {
    const { call, all } = await withList();
    expect(await call("LREM", "l", count, a)).toBe(removed);
    expect(await all()).toEqual(spell(rest));
  });

  test("is searched from either end", async () => {
    const { call } = await withList();
    expect(await call("LPOS", "l", b)).toBe(1);
    expect(await call("LPOS", "l", b, "RANK", 2)).toBe(4);
    expect(await call("LPOS", "l", b, "RANK", 3)).toBe(null);
    expect(await call("LPOS", "l", a, "RANK", -1, "COUNT", 0)).toEqual([3, 0]);
    expect(await call("LPOS", "l", a, "COUNT", 0, "MAXLEN", 3)).toEqual([0]);
  });

  test("rotates, and hands elements to another list", async () => {
    const { call, all } = await withList();
    expect(await call("RPOPLPUSH", "l", "l")).toBe(b);
    expect(await call("LMOVE", "l", "l", "RIGHT", "RIGHT")).toBe(a);
    expect(await call("LMOVE", "l", "other", "LEFT", "RIGHT")).toBe(b);
    expect(await call("LMOVE", "other", "other", "LEFT", "RIGHT")).toBe(b);
    expect([await all(), await all("other")]).toEqual([spell("abca"), [b]]);
  });

  test("keeps its expiry as it grows and shrinks", async () => {
    const { call, all } = await withList();
    await call("PEXPIRE", "l", 5000);
    await call("RPUSH", "l", "y".repeat(3000));
    await call("LSET", "l", 2, "small");
    expect(await call("LTRIM", "l", 2, 2)).toBe("OK");
    expect([await all(), await call("PTTL", "l")]).toEqual([["small"], 5000]);
  });

  test("survives being copied and relocated", async () => {
    const { server, call, all } = await withList();
    await call("COPY", "l", "copy");
    await call("LSET", "l", 0, x);
    relocateEverything(server.engine);
    expect([await all(), await all("copy")]).toEqual([spell("xbcab"), spell("abcab")]);
    expect(await call("OBJECT", "ENCODING", "copy")).toBe(encoding);
  });

  test("is left as it was by a refused command", async () => {
    const { server, call, all } = await withList();
    await call("SET", "text", "v");
    const [events, effects] = [server.recordEvents(), server.recordEffects()];
    expect(await call("LMOVE", "l", "text", "LEFT", "LEFT")).toEqual(WRONG_TYPE);
    expect(await call("LMPOP", 2, "text", "l", "LEFT")).toEqual(WRONG_TYPE);
    expect(await call("LMPOP", 1, "l", "LEFT", "COUNT", 1, "COUNT", 1)).toEqual(SYNTAX_ERROR);
    expect(await call("LINSERT", "l", "NEAR", a, x)).toEqual(SYNTAX_ERROR);
    expect(await call("LSET", "l", 2 ** 32, x)).toEqual({ error: "ERR index out of range" });
    expect(await call("LPOP", "l", -1)).toEqual({ error: "ERR value is out of range, must be positive" });
    expect([await all(), events(), effects()]).toEqual([spell("abcab"), [], []]);
  });
});

test.each([
  { command: "LPUSH new a b", events: ["new new", "lpush new"] },
  { command: "RPUSHX new a", events: [], effects: [] },
  { command: "RPOP l", events: ["rpop l"] },
  { command: "LPOP l 0", events: [], effects: [] },
  { command: "LPOP l 5", events: ["lpop l", "del l"] },
  { command: "LSET l 0 b", events: ["lset l"] },
  { command: "LINSERT l AFTER a b", events: ["linsert l"] },
  { command: "LREM l 0 b", events: [], effects: [] },
  { command: "LREM l 0 a", events: ["lrem l", "del l"] },
  { command: "LTRIM l 1 0", events: ["ltrim l", "del l"] },
  { command: "RPOPLPUSH l l", events: ["lpush l", "rpop l"] },
  { command: "LMOVE l new LEFT RIGHT", events: ["new new", "rpush new", "lpop l"] },
  { command: "LMPOP 2 new l RIGHT COUNT 7", events: ["rpop l", "del l"], effects: ["RPOP l 2"] },
  { command: "BLPOP new l 0", events: ["lpop l"], effects: ["LPOP l"] },
  { command: "BLMPOP 0 1 l LEFT", events: ["lpop l"], effects: ["LPOP l 1"] },
  { command: "BLMOVE l l left RIGHT 0", events: ["rpush l", "lpop l"], effects: ["LMOVE l l left RIGHT"] },
  { command: "BRPOPLPUSH l l 0", events: ["lpush l", "rpop l"], effects: ["RPOPLPUSH l l"] },
])("$command has its events and effects", async ({ command, events, effects = [command] }) => {
  const { server, call } = await setUp();
  await call("RPUSH", "l", "a", "a");
  const [recordedEvents, recordedEffects] = [server.recordEvents(), server.recordEffects()];
  await call(...command.split(" "));
  expect(recordedEvents()).toEqual(events);
  expect(recordedEffects().map((words) => words.join(" "))).toEqual(effects);
});

test.each([
  { listpackSize: 8, element: "x", mostPacked: 8, packedAgain: 4 },
  { listpackSize: -1, element: "x".repeat(30), mostPacked: 127, packedAgain: 63 },
  { listpackSize: -1, element: "1000000", mostPacked: 817, packedAgain: 408 },
])("with a limit of $listpackSize, $mostPacked elements are the most in a listpack", async (limits) => {
  const { client, call } = await setUp(limits.listpackSize);
  const encodingAfter = async (...words: Word[]) => {
    await call(...words);
    return call("OBJECT", "ENCODING", "l");
  };
  await client.pipeline(Array(limits.mostPacked - 1).fill(["RPUSH", "l", limits.element]));
  expect(await encodingAfter("RPUSH", "l", limits.element)).toBe("listpack");
  expect(await encodingAfter("RPUSH", "l", limits.element)).toBe("quicklist");
  expect(await encodingAfter("LTRIM", "l", 0, limits.packedAgain)).toBe("quicklist");
  expect(await encodingAfter("RPOP", "l")).toBe("listpack");
});

test("a list holds no JavaScript object once it is small again", async () => {
  const { server, call } = await setUp();
  const { heap } = server.engine.keyspace.storage;
  await call("RPUSH", "l", "x".repeat(100));
  const smallBytes = heap.externalBytes;
  await call("RPUSH", "l", "x".repeat(5000));
  expect(heap.externalBytes).toBeGreaterThan(smallBytes);
  await call("RPOP", "l");
  expect(heap.externalBytes).toBe(smallBytes);
});

test.each(["DEL l", "LTRIM l 1 0"])("%s frees a huge list in the background", async (command) => {
  const { server, call } = await setUp();
  const { reclaimer, storage } = server.engine.keyspace;
  await call("RPUSH", "l", ...Array(2000).fill("x".repeat(2000)));
  await call(...command.split(" "));
  await expect.poll(() => reclaimer.freedCount).toBe(1);
  expect(storage.heap.allocatedBytes).toBeLessThan(10_000);
});

test("a range has elements of every length intact, even bytes that spell a NaN, for clients and for scripts", async () => {
  const { call, all } = await setUp();
  const signallingNaN = "\x01\0\0\0\0\0\xf0\x7f";
  const elements = Array.from({ length: 900 }, (_, i) => signallingNaN.repeat(40).slice(0, (i * 7) % 300));
  await call("RPUSH", "l", ...elements);
  expect(await all()).toEqual(elements);
  expect(await call("EVAL", "return redis.call('LRANGE', 'l', 3, -3)", 0)).toEqual(elements.slice(3, -2));
});

test("a small list that is worked at both ends keeps its elements and expiry, in the memory that they need", async () => {
  const { call, client, all } = await setUp();
  const random = new Random(1);
  const model = Array.from({ length: 40 }, (_, i) => `element ${i}`);
  await call("RPUSH", "l", ...model);
  await call("EXPIREAT", "l", 4_000_000_000);
  for (let round = 0; round < 60; round++) {
    const commands: Word[][] = [];
    for (let step = 0; step < 25; step++) {
      const element = `${step}`.repeat(random.below(15));
      const isLeft = random.below(2) === 0;
      const pushes = model.length < 2 || random.below(100) < (round % 20 < 10 ? 65 : 35);
      commands.push(pushes ? [isLeft ? "LPUSH" : "RPUSH", "l", element] : [isLeft ? "LPOP" : "RPOP", "l"]);
      if (pushes) model.splice(isLeft ? 0 : model.length, 0, element);
      else model.splice(isLeft ? 0 : -1, 1);
    }
    await client.pipeline([...commands, ["COPY", "l", "copy", "REPLACE"]]);
    expect([await all(), await all("copy")]).toEqual([model, model]);
    expect(await call("MEMORY", "USAGE", "l")).toBeLessThan(1.5 * (model.join("..").length + 32) + 32);
  }
  expect(await call("EXPIRETIME", "l")).toBe(4_000_000_000);
});
