/** Run by Jest and by Vitest, with fake timers that are on before the package is imported. */
module.exports = ({ test, expect, timers, load }) => {
  test("expiry follows the faked time", async () => {
    const { createServer, createSentinelGroup } = await load();
    const server = await createServer();
    await server.call("SET", "k", Buffer.from("v"), "EX", 60);
    const blocked = server.call("BLPOP", "queue", 60);
    timers.advanceTimersByTime(60_000);
    expect([await blocked, await server.call("EVAL", "return redis.call('exists', 'k')", 0)]).toEqual([null, 0]);
    await server.restore(await server.snapshot());
    await server.restart();
    await server[Symbol.asyncDispose]();

    const group = await createSentinelGroup();
    expect(await group.failover()).toBe(group.nodes[1]);
    await group.close();
  }, 60_000);
};
