/** The built package inside other programs. */
import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";

const cwd = fileURLToPath(new URL("hosts", import.meta.url));
const node = (...args: string[]) =>
  promisify(execFile)(process.execPath, args, { cwd, env: { NO_COLOR: "1", PATH: process.env.PATH } });

test("works under Jest's fake timers, and leaves no handle open", async () => {
  const config = JSON.stringify({ rootDir: "../..", roots: [cwd], testRegex: "jest.case", transform: {} });
  const { stderr } = await node("../../node_modules/jest/bin/jest.js", "--config", config, "--detectOpenHandles");
  expect(stderr).toMatch(/Tests: +1 passed/);
  expect(stderr).not.toContain("open handle");
});

test("works under Vitest's fake timers", async () => {
  expect((await node("../../node_modules/vitest/vitest.mjs", "run")).stdout).toMatch(/Tests +1 passed/);
});

test("prints nothing, installs no handler, cannot end its host, and is collected once closed", async () => {
  const program = `
    import { createCluster, createServer } from "redshank";
    const listeners = () => process.eventNames().map(String).join();
    const before = listeners();
    const cluster = await createCluster({ shards: 2, replicas: 1 });
    await cluster.nodes[0].call("SHUTDOWN", "NOW").catch(() => {});
    const isUnchanged = listeners() === before;
    await cluster.close();

    const probes = [];
    for (let i = 0; i < 5; i++) {
      const probe = { name: "probe", version: 1, commands: [], start: (host) => probes.push(new WeakRef(host)) };
      const server = await createServer({ modules: [probe] });
      await server.call("EVAL", "redis.call('set', 'k', 'v', 'ex', 100)", 0);
      server.call("BLPOP", "queue", 100).catch(() => {});
      await server.close();
    }
    await new Promise((resolve) => setTimeout(resolve, 10));
    gc();
    console.log(isUnchanged, probes.slice(0, -1).filter((probe) => probe.deref()).length);`;
  expect(await node("--expose-gc", "--input-type=module", "-e", program)).toEqual({ stdout: "true 0\n", stderr: "" });
});
