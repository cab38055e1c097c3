/** The options with which a test can act during a save or a load. */
import { expect, test } from "vitest";
import { eventually, HOST, startMember, untilLink } from "./support/replication.ts";
import { scratchFolder } from "./support/scratch.ts";
import { error } from "./support/session.ts";

const MINUTE_US = 60_000_000;

async function withKeys(appendonly = "no") {
  const member = await startMember({ dir: scratchFolder().dir, appendonly, save: "" });
  await member.run("DEBUG POPULATE 100");
  return member;
}

test("rdb-key-save-delay slows BGSAVE down until it is taken back, and holds up no writer", async () => {
  const { run, info } = await withKeys();
  await run(`CONFIG SET rdb-key-save-delay ${MINUTE_US}`);
  await run("BGSAVE");
  await eventually(async () => (await info()).current_save_keys_processed).toBe("1");
  expect(await run("SET key:5 new")).toBe("OK");
  expect((await info()).rdb_bgsave_in_progress).toBe("1");
  await run("CONFIG SET rdb-key-save-delay 0");
  await eventually(info).toMatchObject({ rdb_bgsave_in_progress: "0", rdb_last_bgsave_status: "ok" });
});

test.each(["RELOAD", "LOADAOF"])("key-load-delay slows DEBUG %s down until it is taken back", async (action) => {
  const { server, run } = await withKeys("yes");
  await run(`CONFIG SET key-load-delay ${MINUTE_US}`);
  const reloaded = server.call("DEBUG", action);
  await eventually(() => run("DBSIZE")).toEqual(error("LOADING"));
  await run("CONFIG SET key-load-delay 0");
  expect([await reloaded, await run("DBSIZE")]).toEqual(["OK", 100]);
});

test("key-load-delay slows a full sync down", async () => {
  const [primary, replica] = [await withKeys(), await startMember({ "key-load-delay": MINUTE_US })];
  await replica.run(`REPLICAOF ${HOST} ${primary.port}`);
  await eventually(primary.info).toMatchObject({ slave0: expect.stringContaining("state=online") });
  await eventually(replica.info).toMatchObject({ master_sync_in_progress: "1", async_loading: "1" });
  await replica.run("CONFIG SET key-load-delay 0");
  await untilLink(replica, "up");
  expect([await replica.run("DBSIZE"), (await replica.info()).async_loading]).toEqual([100, "0"]);
});

test("they are given by name, but for no pattern", async () => {
  const { run } = await startMember();
  expect(await run("CONFIG GET key-load-delay")).toEqual(["key-load-delay", "0"]);
  expect(await run("CONFIG GET *key*-delay")).toEqual([]);
});
