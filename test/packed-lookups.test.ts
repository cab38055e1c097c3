/** A command that searches one small collection many times does so by an index, which must follow its changes. */
import { expect, test } from "vitest";
import { startSession } from "./support/session.ts";

const names = (from: number, to: number) => Array.from({ length: to - from }, (_, i) => `user:${from + i}:name`);

test("a set finds its members while one command adds to it or removes from it", async () => {
  const { client } = await startSession({});
  const twice = names(0, 120).flatMap((name) => [name, name, "user:0:name"]);
  expect(await client.call("SADD", "a", ...twice)).toBe(120);
  expect(await client.call("SREM", "a", ...names(500, 510), ...names(0, 20), ...names(0, 30))).toBe(30);
  await client.call("SADD", "b", ...names(100, 200));
  expect(await client.call("SINTER", "a", "b")).toEqual(names(100, 120));
  expect(await client.call("SDIFF", "a", "b")).toEqual(names(30, 100));
});

test("a sorted set finds its members while one command reorders them", async () => {
  const { client } = await startSession({});
  const members = names(0, 40);
  const scored = (scoreOf: (i: number) => number) => members.flatMap((name, i) => [scoreOf(i), name]);
  await client.call("ZADD", "z", ...scored((i) => i));
  expect(await client.call("ZADD", "z", "CH", ...scored((i) => i), ...scored((i) => 200 - i))).toBe(40);
  expect(await client.call("ZRANGE", "z", 0, -1)).toEqual(members.toReversed());
  expect(await client.call("ZMSCORE", "z", ...members, "none")).toEqual([...members.map((_, i) => `${200 - i}`), null]);
  expect(await client.call("ZRANGESTORE", "z", "z", 1, 30)).toBe(30);
  expect(await client.call("ZRANGE", "z", 0, -1)).toEqual(members.toReversed().slice(1, 31));
});
