import { createClient } from "redis";
import { expect, onTestFinished, test } from "vitest";
import * as activeUsers from "../examples/active-users.mjs";
import * as cache from "../examples/cache.mjs";
import * as delayedQueue from "../examples/delayed-queue.mjs";
import * as leaderboard from "../examples/leaderboard.mjs";
import { acquire } from "../examples/lock.mjs";
import { addPlace, nearest } from "../examples/nearby.mjs";
import * as news from "../examples/news.mjs";
import { importUsers, loadUsers } from "../examples/pipeline.mjs";
import { announce, listen } from "../examples/pubsub.mjs";
import * as rateLimiter from "../examples/rate-limiter.mjs";
import * as reliableQueue from "../examples/reliable-queue.mjs";
import * as timeline from "../examples/timeline.mjs";
import { countVisitors, visit } from "../examples/unique-visitors.mjs";
import * as workQueue from "../examples/work-queue.mjs";
import { startServer } from "./support/test-server.ts";

async function setUp() {
  const server = await startServer();
  const connect = async () => {
    const client = await createClient({ url: server.url }).connect();
    onTestFinished(() => client.destroy());
    return client;
  };
  const untilBlocked = () => expect.poll(() => server.call("INFO", "clients")).toContain("blocked_clients:1");
  return { client: await connect(), connect, clock: server.clock, untilBlocked };
}

const range = (count: number, first = 0) => Array.from({ length: count }, (_, index) => first + index);

test("a lock has one holder, whose successor it cannot disturb", async () => {
  const { client, clock } = await setUp();
  const first = await acquire(client, "report", 1000);
  clock.advance(900);
  expect(await first.renew()).toBe(true);
  clock.advance(900);
  expect(await acquire(client, "report", 1000)).toBeNull();
  clock.advance(200);
  const second = await acquire(client, "report", 1000);
  expect([await first.renew(), await first.release()]).toEqual([false, false]);
  expect(await second.release()).toBe(true);
  expect([first.fence, second.fence, (await acquire(client, "report", 1000)).fence]).toEqual([1, 2, 3]);
});

test("a cache spreads its expiries, and its guard turns away unknown IDs but never a known one", async () => {
  const { client, clock } = await setUp();
  const ids = range(200).map((id) => `user${id}`);
  const database = new Set(ids);
  let loads = 0;
  const load = async (id: string) => {
    loads++;
    return database.has(id) ? { id } : null;
  };
  const get = (id: string) => cache.get(client, id, load, { ttlMs: 1000, jitter: 0.2 });
  const loadsFor = async (wanted: string[]) => {
    loads = 0;
    await Promise.all(wanted.map(get));
    return loads;
  };
  const create = (id: string) => cache.admit(client, id).then(() => database.add(id));

  await cache.buildGuard(client, ids);
  expect(await loadsFor(range(1000).map((id) => `nobody${id}`))).toBeLessThan(5);
  expect(await loadsFor(ids)).toBe(200);
  clock.advance(799);
  expect(await loadsFor(ids)).toBe(0);
  clock.advance(101);
  expect(await loadsFor(ids)).toSatisfy((count: number) => count > 40 && count < 160);
  await create("new");
  expect(await get("new")).toEqual({ id: "new" });
  await client.flushAll();
  await create("newer");
  expect([await get("user1"), await get("nobody")]).toEqual([{ id: "user1" }, null]);
});

test("a timeline keeps the newest entries up to its cap", async () => {
  const { client } = await setUp();
  for (const id of range(8)) await timeline.post(client, "ann", { id }, 3);
  expect(await timeline.read(client, "ann", 0, 2)).toEqual([{ id: 7 }, { id: 6 }]);
  expect(await timeline.read(client, "ann", 1, 2)).toEqual([{ id: 5 }]);
});

test("a leaderboard ranks each player's best score", async () => {
  const { client } = await setUp();
  for (const scores of [
    { ann: 50, bob: 10, cy: 30, di: 20 },
    { ann: 5, bob: 40 },
  ])
    for (const [player, score] of Object.entries(scores)) await leaderboard.submit(client, "darts", player, score);
  expect(await leaderboard.around(client, "darts", "ann", 1)).toEqual([
    { rank: 1, player: "ann", score: 50 },
    { rank: 2, player: "bob", score: 40 },
  ]);
  expect(await leaderboard.around(client, "darts", "di", 1)).toMatchObject([{ rank: 3, player: "cy" }, { rank: 4 }]);
  expect(await leaderboard.around(client, "darts", "nobody")).toEqual([]);
});

test("enough votes, one for each user, lift a story over a newer one", async () => {
  const { client } = await setUp();
  await news.submit(client, "old", new Date("2030-01-01T12:00Z"));
  await news.submit(client, "new", new Date("2030-01-01T12:15Z"));
  await news.submit(client, "old", new Date("2030-01-01T13:00Z"));
  const votes = [news.vote(client, "old", "ann"), news.vote(client, "old", "ann"), news.vote(client, "none", "ann")];
  expect(await Promise.all(votes)).toEqual([true, false, false]);
  expect(await news.frontPage(client)).toEqual(["new", "old"]);
  await news.vote(client, "old", "bob");
  expect(await news.frontPage(client)).toEqual(["old", "new"]);
});

test("the rate limiter's window slides, and its key goes when idle", async () => {
  const { client, clock } = await setUp();
  const take = (caller = "ann") => rateLimiter.take(client, caller, { limit: 3, windowMs: 1000 });
  const burst = async () => (await Promise.all(range(10).map(() => take()))).filter(({ allowed }) => allowed).length;
  await take();
  clock.advance(600);
  expect(await burst()).toBe(2);
  expect([await take(), (await take("bob")).allowed]).toEqual([{ allowed: false, retryAfterMs: 400 }, true]);
  clock.advance(400);
  expect(await burst()).toBe(1);
  clock.advance(1001);
  expect(await client.keys("*")).toEqual([]);
});

test("a visitor on two days counts once", async () => {
  const { client } = await setUp();
  const visits = (day: string, first: number) => range(1000, first).map((id) => visit(client, "/", day, `v${id}`));
  await Promise.all([...visits("mon", 0), ...visits("tue", 500)]);
  expect(await countVisitors(client, "/", ["mon"])).toBeCloseTo(1000, -2);
  expect(await countVisitors(client, "/", ["mon", "tue"])).toBeCloseTo(1500, -2);
});

test("bitmaps count active users and retention", async () => {
  const { client } = await setUp();
  for (const [day, users] of Object.entries({ mon: [1, 2, 3, 900, 1], tue: [3, 7] }))
    for (const user of users) await activeUsers.markActive(client, day, user);
  expect(await activeUsers.countActive(client, ["mon"])).toBe(4);
  expect(await activeUsers.countActive(client, ["mon", "tue"])).toBe(5);
  expect(await activeUsers.retention(client, "mon", "tue")).toBe(0.25);
  expect(await activeUsers.retention(client, "sun", "tue")).toBe(0);
  expect(await client.dbSize()).toBe(2);
});

test("a work queue wakes a waiting worker, and keeps its order", async () => {
  const { client, connect, clock, untilBlocked } = await setUp();
  const worker = await connect();
  const take = () => workQueue.take(worker, "mail");
  const waiting = take();
  await untilBlocked();
  for (const id of range(3)) await workQueue.enqueue(client, "mail", { id });
  expect([await waiting, await take(), await take()]).toEqual([{ id: 0 }, { id: 1 }, { id: 2 }]);
  const inVain = take();
  await untilBlocked();
  clock.advance(5001);
  expect(await inVain).toBeNull();
});

test("a reliable queue gives a dead worker's job to another, and forgets a finished one", async () => {
  const { client, clock, untilBlocked } = await setUp();
  for (const id of range(2)) {
    await reliableQueue.createQueue(client, "mail");
    await reliableQueue.enqueue(client, "mail", { id });
  }
  expect((await reliableQueue.take(client, "mail", "doomed")).job).toEqual({ id: 0 });
  for (const id of [1, 0]) {
    const { job, finish } = await reliableQueue.take(client, "mail", "survivor");
    expect(job).toEqual({ id });
    await finish();
    clock.advance(60_000);
  }
  const inVain = reliableQueue.take(client, "mail", "survivor");
  await untilBlocked();
  clock.advance(5001);
  expect([await inVain, await client.xLen("jobs:mail")]).toEqual([null, 0]);
});

test("delayed jobs join the work queue when due, once each, even if equal", async () => {
  const { client } = await setUp();
  await delayedQueue.schedule(client, "mail", "the later", new Date(2000));
  for (const _ of range(2)) await delayedQueue.schedule(client, "mail", "a twin", new Date(1000));
  const moved = [999, 1000, 1000, 2000].map((nowMs) => delayedQueue.moveDue(client, "mail", new Date(nowMs)));
  expect(await Promise.all(moved)).toEqual([0, 2, 0, 1]);
  expect(await Promise.all(range(3).map(() => workQueue.take(client, "mail")))).toEqual([
    "a twin",
    "a twin",
    "the later",
  ]);
});

test("a room's messages reach only those who are listening to it", async () => {
  const { client } = await setUp();
  const heard: unknown[] = [];
  await announce(client, "birds", "too early");
  const stop = await listen(client, "birds", (message: unknown) => heard.push(message));
  expect([await announce(client, "fish", "pike"), await announce(client, "birds", { seen: 2 })]).toEqual([0, 1]);
  await expect.poll(() => heard).toEqual([{ seen: 2 }]);
  await stop();
  await expect.poll(() => announce(client, "birds", "too late")).toBe(0);
});

test("places come nearest first, within the radius", async () => {
  const { client } = await setUp();
  for (const [name, latitude] of Object.entries({ middle: 50.02, near: 50.01, far: 51 }))
    await addPlace(client, "cafe", name, { longitude: 4, latitude });
  // A degree of latitude is about 111 km.
  expect(await nearest(client, "cafe", { longitude: 4, latitude: 50 }, { withinKm: 5 })).toEqual([
    { name: "near", km: expect.closeTo(1.11, 1) },
    { name: "middle", km: expect.closeTo(2.22, 1) },
  ]);
});

test("an import sends whole batches, and the last one that is not full", async () => {
  const { client, connect } = await setUp();
  const observer = await connect();
  const stored: number[] = [];
  async function* users() {
    for (const id of range(5)) {
      stored.push(await observer.dbSize());
      yield { id, name: `user ${id}` };
    }
  }
  expect([await importUsers(client, users(), 2), stored]).toEqual([5, [0, 0, 2, 2, 4]]);
  expect(await loadUsers(client, [4, 0])).toEqual([{ name: "user 4" }, { name: "user 0" }]);
  expect(await importUsers(client, [])).toBe(0);
});
