import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createServer } from "../../src/index.ts";
import { double, length, payload, string } from "../support/rdb-bytes.ts";
import { follow, startMember, untilCaughtUp } from "../support/replication.ts";
import { scratchFolder } from "../support/scratch.ts";
import { error, startSession } from "../support/session.ts";

type Call = (...words: string[]) => Promise<unknown>;

const SMALL = '{"z":1.0,"a":[9007199254740993,"\\n"]}';
const LARGE = `{${Array.from({ length: 3000 }, (_, i) => `"k${3000 - i}":${SMALL}`)}}`;
const CONTENTS = [SMALL, LARGE.replace("1.0", "3.0")];
const contents = (call: Call) => call("JSON.MGET", "small", "large", ".");

async function fill(call: Call): Promise<void> {
  await call("JSON.MSET", "small", "$", SMALL, "large", "$", LARGE);
  await call("JSON.NUMINCRBY", "large", "$.k3000.z", "2");
}

test("documents survive a restart from the log, and from its rewrite", async () => {
  const { dir } = scratchFolder();
  let server = await createServer({ dir });
  onTestFinished(() => server.close());
  await fill(server.call);
  for (const command of ["PING", "BGREWRITEAOF"]) {
    await server.call(command);
    await expect.poll(() => server.call("INFO", "persistence")).toContain("aof_rewrite_in_progress:0");
    await server.close();
    server = await createServer({ dir });
    expect(await contents(server.call)).toEqual(CONTENTS);
  }
});

test("documents reach a replica by a full sync, and changes by the stream", async () => {
  const [primary, replica] = [await startMember(), await startMember()];
  await fill(primary.server.call);
  await follow(replica, primary);
  expect(await contents(replica.server.call)).toEqual(CONTENTS);
  await primary.run("JSON.ARRPOP large $..a");
  await untilCaughtUp(primary, replica);
  expect(await replica.run("JSON.GET large k1.a")).toBe("[9007199254740993]");
});

test("a snapshot from the first release with JSON opens", async () => {
  const { dir } = scratchFolder();
  copyFileSync(join(import.meta.dirname, "documents.rdb"), join(dir, "dump.rdb"));
  const server = await createServer({ dir, config: { appendonly: "no" } });
  onTestFinished(() => server.close());
  expect(await server.call("JSON.GET", "small")).toBe(SMALL);
});

const ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
const TYPE_ID = [..."ReJSON-RL"].reduce((id, letter) => (id << 6n) | BigInt(ALPHABET.indexOf(letter)), 0n) << 10n;
const unsigned = (value: number | bigint) => `\x02${length(value)}`;
const text = (value: string) => `\x05${string(value)}`;
const fields = (version: number, ...items: string[]) => `\x07${length(TYPE_ID + BigInt(version))}${items.join("")}\x00`;

test("DUMP writes RedisJSON's layout, and RESTORE reads it", async () => {
  const { client, run, server } = await startSession({ rdbcompression: "no" });
  await fill(server.call);
  expect((await run("DUMP small")).slice(0, -10)).toBe(fields(3, text(SMALL)));
  await client.call("RESTORE", "copy", 0, await run("DUMP large"));
  expect([await run("TYPE copy"), await run("JSON.GET copy")]).toEqual(["ReJSON-RL", CONTENTS[1]]);
});

test("RESTORE reads the older formats, and refuses damaged documents", async () => {
  const { client, run } = await startSession();
  const restore = (value: string) => client.call("RESTORE", "k", 0, payload(value), "REPLACE");
  await restore(fields(2, text("[1]"), unsigned(1), text("index"), text("field")));
  expect(await run("JSON.GET k")).toBe("[1]");
  const elements = [
    unsigned(1),
    unsigned(8),
    unsigned(2n ** 63n),
    unsigned(4),
    `\x04${double(2)}`,
    unsigned(16),
    text("1"),
  ];
  await restore(fields(0, unsigned(32), unsigned(1), unsigned(128), text("a"), unsigned(64), unsigned(4), ...elements));
  expect(await run("JSON.GET k")).toBe('{"a":[null,-9223372036854775808,2.0,true]}');
  for (const value of [
    fields(3, text("[1")),
    fields(3, text("[".repeat(50_000))),
    fields(0, unsigned(64), unsigned(9)),
  ]) {
    expect(await restore(value)).toEqual(error("Bad data format"));
  }
});
