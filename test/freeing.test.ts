/** When memory comes back, and what clients and replicas are told of it. */
import { expect, test } from "vitest";
import { startSession } from "./support/session.ts";

const KEYS = 50_000;

async function filled(config = {}) {
  const session = await startSession({ "enable-debug-command": "yes", ...config });
  await session.run(`DEBUG POPULATE ${KEYS}`);
  return { ...session, call: session.server.call, heap: session.server.engine.keyspace.storage.heap };
}

test.each([
  { words: ["FLUSHALL"], isLazy: "no" },
  { words: ["FLUSHDB", "SYNC"], isLazy: "yes" },
])("$words keeps only its own client waiting until the memory is free", async ({ words, isLazy }) => {
  const { server, call, heap } = await filled({ "lazyfree-lazy-user-flush": isLazy });
  const seen: number[] = [];
  server.engine.scheduler.afterEffects(() => seen.push(server.engine.keyspace.reclaimer.pendingCount));
  const [reply, info] = await Promise.all([call(words[0], ...words.slice(1)), call("INFO", "memory")]);
  expect([reply, heap.usedBytes]).toEqual(["OK", 0]);
  expect(info).toContain(`lazyfree_pending_objects:0\r\nlazyfreed_objects:${KEYS}\r\n`);
  expect(seen.some((count) => count > 0 && count < KEYS)).toBe(true);
});

test.each([
  { words: ["ASYNC"], isLazy: "no" },
  { words: [], isLazy: "yes" },
])("FLUSHALL $words replies at once with lazyfree-lazy-user-flush $isLazy", async ({ words, isLazy }) => {
  const { call, heap } = await filled({ "lazyfree-lazy-user-flush": isLazy });
  const [, size, info] = await Promise.all([call("FLUSHALL", ...words), call("DBSIZE"), call("INFO", "memory")]);
  expect(size).toBe(0);
  expect(info).toContain(`lazyfree_pending_objects:${KEYS}\r\n`);
  await expect.poll(() => heap.usedBytes).toBe(0);
});

test("in a transaction, SYNC frees on the spot", async () => {
  const { run, heap } = await filled();
  for (const line of ["MULTI", "FLUSHALL SYNC", "INFO memory"]) await run(line);
  expect(await run("EXEC")).toEqual(["OK", expect.stringContaining("used_memory_dataset:0\r\n")]);
  expect(heap.usedBytes).toBe(0);
});

test("a flushed key counts once, however large its value", async () => {
  const { client, run } = await startSession();
  await client.call("SADD", "large", ...Array.from({ length: 5000 }, (_, i) => `member:${i}`));
  await run("SET small 1");
  await run("FLUSHDB");
  expect(await client.info("memory")).toMatchObject({ lazyfreed_objects: "2", used_memory_dataset: "0" });
});

test.each([
  { option: "lazyfree-lazy-expire", lines: ["SET k v", "EXPIRE k -1"] },
  { option: "lazyfree-lazy-expire", lines: ["SET k v PXAT 1", "GET k"] },
  { option: "lazyfree-lazy-server-del", lines: ["SADD k a", "SPOP k 5"] },
  {
    option: "lazyfree-lazy-eviction",
    lines: ["SET k v", "CONFIG SET maxmemory-policy allkeys-random maxmemory 1", "SET other v"],
  },
])("$option has replicas unlink after $lines", async ({ option, lines }) => {
  for (const [value, verb] of Object.entries({ no: "DEL", yes: "UNLINK" })) {
    const { server, run } = await startSession();
    await run(`CONFIG SET ${option} ${value}`);
    const effects = server.recordEffects();
    for (const line of lines) await run(line);
    expect(effects()).toContainEqual([verb, "k"]);
  }
});
