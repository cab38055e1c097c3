import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { Draw } from "../differential/rule.ts";
import { relocateEverything } from "../support/audit.ts";
import { RawClient, type Word } from "../support/raw-client.ts";
import { le, payload } from "../support/rdb-bytes.ts";
import { follow, startMember, untilCaughtUp } from "../support/replication.ts";
import { scratchFolder } from "../support/scratch.ts";
import { REDSHANK, ServerProcess } from "../support/server-process.ts";
import { error, startSession, words } from "../support/session.ts";
import { compareWithRedisBloom } from "./oracle.ts";
import { ALL_RULES } from "./rules.ts";

/** A value as its maker dumped it, and what its maker then replied to some commands. */
interface Fixture {
  name: string;
  payload: string;
  family?: string;
  chunks?: [cursor: number, data: string][];
  replies: [line: string, reply: unknown][];
}

const FIXTURES: Fixture[] = ["redisbloom-2.8.20.json", "counting-0.json"].flatMap((file) =>
  JSON.parse(readFileSync(new URL(file, import.meta.url), "utf8")),
);
const CHUNKED = FIXTURES.filter(({ chunks }) => chunks !== undefined);
const TYPES = ["CMSk-TYPE", "MBbloom--", "MBbloomCF", "RSbloomCB", "TDIS-TYPE", "TopK-TYPE"];

async function expectReplies(client: RawClient, { replies }: Fixture): Promise<void> {
  for (const [line, reply] of replies) expect(await client.call(...words(line)), line).toEqual(reply);
}

function runRandom(client: RawClient, draw: Draw, count: number) {
  return client.pipeline(Array.from({ length: count }, () => draw.pick(...ALL_RULES)(draw)));
}

async function contentsOf(client: RawClient): Promise<Record<string, string>> {
  const keys: string[] = await client.call("KEYS", "*");
  const types = await Promise.all(keys.map((key) => client.call("TYPE", key)));
  expect(types).toEqual(expect.arrayContaining(TYPES));
  return Object.fromEntries(await Promise.all(keys.map(async (key) => [key, await client.call("DUMP", key)])));
}

function damage(draw: Draw, bytes: string): string {
  const at = draw.int(0, draw.chance(0.7) ? Math.min(60, bytes.length - 1) : bytes.length - 1);
  const edge = String.fromCharCode(draw.pick(0, 1, 0x3f, 0x7f, 0xff, draw.int(0, 255)));
  return bytes.slice(0, at) + (draw.chance(0.95) ? edge + bytes.slice(at + 1) : "");
}

describe("values made elsewhere", () => {
  test.each(FIXTURES)("$name answers as it did there, also after our own DUMP and RESTORE", async (fixture) => {
    const { client, run } = await startSession();
    expect(await client.call("RESTORE", "k", 0, atob(fixture.payload))).toBe("OK");
    const dumped = await run("DUMP k");
    await expectReplies(client, fixture);
    expect(await client.call("RESTORE", "k", 0, dumped, "REPLACE")).toBe("OK");
    await expectReplies(client, fixture);
  });

  test.each(CHUNKED)("$name moves in chunks, both ways", async (fixture) => {
    const { client } = await startSession();
    let position = 0;
    for (const [cursor, data] of fixture.chunks) {
      expect(await client.call(`${fixture.family}.LOADCHUNK`, "k", cursor, atob(data))).toBe("OK");
      expect(await client.call(`${fixture.family}.SCANDUMP`, "k", position)).toEqual([cursor, atob(data)]);
      position = cursor;
    }
    expect((await client.call(`${fixture.family}.SCANDUMP`, "k", position))[0]).toBe(0);
    await expectReplies(client, fixture);
  });

  test.each(FIXTURES)("damage to $name is refused, or leaves a value that works and loads again", async (fixture) => {
    const { client, run } = await startSession({ maxmemory: "8mb" });
    const draw = new Draw(1);
    const body = atob(fixture.payload).slice(0, -10);
    const loads = Array.from({ length: 200 }, (): Word[] =>
      fixture.chunks && draw.chance(0.5)
        ? [`${fixture.family}.LOADCHUNK`, "k", 1, damage(draw, atob(fixture.chunks[0][1]))]
        : ["RESTORE", "k", 0, payload(damage(draw, body))],
    );
    let refusals = 0;
    for (const load of loads) {
      await run("DEL k");
      if ((await client.call(...load)) !== "OK") {
        refusals++;
        expect(await run("EXISTS k")).toBe(0);
        continue;
      }
      await client.pipeline(fixture.replies.map(([line]) => words(line)));
      expect(await client.call("RESTORE", "k", 0, await run("DUMP k"), "REPLACE")).toBe("OK");
    }
    expect(refusals).toBeGreaterThan(30);
  });

  test("a header cannot claim more memory than there is, nor a chunk reach past its filter", async () => {
    const { client, run } = await startSession({ maxmemory: "8mb" });
    const header = (buckets: number, tables: number) =>
      [1, buckets, 0, tables].map((field) => le(8, field)).join("") + le(2, 2) + le(2, 20) + le(2, 1);
    for (const huge of [header(2 ** 40, 1), header(2 ** 19, 60_000), header(4, 2 ** 16 + 1)])
      expect(await client.call("CF.LOADCHUNK", "c", 1, huge)).toEqual(error("Couldn't create filter"));
    expect(await client.call("CF.LOADCHUNK", "c", 1, header(4, 1))).toBe("OK");
    expect(await run("CF.LOADCHUNK c 10 ab")).toEqual(error("Couldn't load chunk"));
    await run("BF.RESERVE b 0.5 1");
    expect(await run("BF.LOADCHUNK b 10 ab")).toEqual(error("Too big"));
    expect(await run("BF.LOADCHUNK b 2 ab")).toEqual(error("invalid offset"));
  });
});

test("a filter of over 16 MiB moves in several chunks", async () => {
  const { client, run } = await startSession();
  await run("CF.RESERVE from 20000000");
  const items = Array.from({ length: 50 }, (_, i) => `item${i}`);
  await client.call("CF.INSERT", "from", "ITEMS", ...items);
  const cursors = [0];
  do {
    const [cursor, data] = await client.call("CF.SCANDUMP", "from", cursors[0]);
    if (cursor > 0) await client.call("CF.LOADCHUNK", "to", cursor, data);
    cursors.unshift(cursor);
  } while (cursors[0] > 0);
  expect(cursors).toEqual([0, 2 ** 25 + 1, 2 ** 24 + 1, 1, 0]);
  expect(await client.call("CF.MEXISTS", "to", ...items)).toEqual(items.map(() => 1));
});

test("a replica stays equal to its primary, whatever its settings and whichever of them is read", async () => {
  const draw = new Draw(2);
  const primary = await startMember({ "repl-diskless-sync-delay": 0 });
  const replica = await startMember({
    "bf.error-rate": "0.3",
    "bf.initial-size": 3,
    "bf.cbf-initial-size": 3,
    "bf.cf-max-expansions": 1,
  });
  await runRandom(primary.client, draw, 1500);
  await follow(replica, primary);
  for (let round = 0; round < 8; round++) {
    await Promise.all([runRandom(primary.client, draw, 500), runRandom(replica.client, draw, 100)]);
    relocateEverything(primary.server.engine);
    await untilCaughtUp(primary, replica);
    expect(await contentsOf(replica.client)).toEqual(await contentsOf(primary.client));
  }
  expect((await primary.info()).sync_full).toBe("1");
});

test("every type survives kill -9, from a snapshot and the log after it", async () => {
  const draw = new Draw(3);
  const options = ["--dir", scratchFolder().dir, "--appendonly", "yes", "--appendfsync", "always"];
  const first = await ServerProcess.start(REDSHANK, options);
  const client = await RawClient.connect(first.port);
  await runRandom(client, draw, 1000);
  await client.call("BGREWRITEAOF");
  await expect.poll(() => client.info()).toMatchObject({ aof_rewrite_in_progress: "0", aof_rewrite_scheduled: "0" });
  await runRandom(client, draw, 1000);
  const before = await contentsOf(client);
  await first.stop();
  const second = await ServerProcess.start(REDSHANK, [...options, "--bf.initial-size", "5"]);
  const after = await RawClient.connect(second.port)
    .then(contentsOf)
    .finally(() => second.stop());
  expect(after).toEqual(before);
});

test.runIf(process.env.REDISBLOOM)("random commands get RedisBloom's replies, and leave its values", async () => {
  const { payloads } = await compareWithRedisBloom(process.env.REDISBLOOM, 1, 4000);
  expect(payloads).toBeGreaterThan(100);
});
