/** Modules as users have them: in files outside the package, loaded by the executable. */
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { Member } from "./support/cluster.ts";
import { RawClient } from "./support/raw-client.ts";
import { scratchFolder } from "./support/scratch.ts";
import { REDSHANK, ServerProcess } from "./support/server-process.ts";
import { error } from "./support/session.ts";

const EXAMPLE = readFileSync(new URL("../examples/module/running-mean.mjs", import.meta.url), "latin1");

const CENSUS = `\xef\xbb\xbfconst { integerOption } = require("redshank/module");\r
const patience = integerOption({ summary: "", initial: 5000 });\r
module.exports = { name: "census", version: 1, options: { patience }, commands: [\r
  { name: "CENSUS", summary: "", arity: 1, flags: ["readonly"], run: (call) =>\r
    call.askShards(["DBSIZE"], call.host.setting(patience), ({ reply }, sizes) => {\r
      for (const size of sizes) if (typeof size !== "number") throw size;\r
      reply.integer(sizes.reduce((a, b) => a + b));\r
    }) },\r
] };`;

function project() {
  const folder = scratchFolder({
    "mean.mjs": EXAMPLE,
    "census.cjs": CENSUS,
    "broken.js": "export default {",
    "typed.ts": "enum A { B }",
  });
  mkdirSync(folder.path("node_modules"));
  symlinkSync(fileURLToPath(new URL("..", import.meta.url)), folder.path("node_modules/redshank"));
  return folder;
}

async function start(args: string[], config?: string) {
  const server = await ServerProcess.start(REDSHANK, args, config);
  onTestFinished(() => server.stop());
  return { server, client: await RawClient.connect(server.port) };
}

test("the example is short, and its values survive kill -9", async () => {
  expect(EXAMPLE.trimEnd().split("\n").length).toBeLessThan(50);
  const folder = project();
  const args = ["--loadmodule", folder.path("mean.mjs"), "--dir", folder.dir, "--appendonly", "yes"];
  const first = await start(args);
  for (const number of [1, 2, 6]) await first.client.call("MEAN.ADD", "m", number);
  expect(await first.client.call("MEAN.ADD", "m", "inf")).toEqual({ error: "ERR the number must be finite" });
  await first.server.stop();
  expect(await (await start(args)).client.call("MEAN.GET", "m")).toBe("3");
});

test("MODULE LOAD is off by default", async () => {
  expect(await (await start([])).client.call("MODULE", "LOAD", "x.js")).toEqual(error("enable-module-command"));
});

test("MODULE loads and unloads, says what is wrong with a file, and CONFIG REWRITE keeps up", async () => {
  const folder = project();
  const { server, client } = await start([], "enable-module-command local\n");
  const load = (name, ...rest) => client.call("MODULE", "LOADEX", folder.path(name), ...rest);
  expect(await load("none.js")).toEqual(error("there is no file"));
  expect(await load("broken.js")).toEqual(error("does not load"));
  expect(await load("typed.ts")).toEqual(error("does not load"));
  expect(await load("other.so")).toEqual(error("native modules cannot be loaded"));
  expect(await load("census.cjs", "CONFIG", "requirepass", "x")).toEqual(error("unknown option"));
  expect(await load("census.cjs", "CONFIG", "census.patience", "9", "ARGS", "a b")).toBe("OK");
  expect([await load("mean.mjs"), await load("mean.mjs")]).toEqual(["OK", error("loaded already")]);
  expect(await client.call("CENSUS")).toEqual(error("cluster support disabled"));
  await client.call("CONFIG", "REWRITE");
  const written = () => readFileSync(server.configFile, "latin1");
  expect(written()).toContain(
    `loadmodule ${folder.path("census.cjs")} "a b"\nloadmodule ${folder.path("mean.mjs")}\ncensus.patience 9\n`,
  );
  expect(await client.call("MODULE", "UNLOAD", "mean")).toEqual(error("data types"));
  expect(await client.call("MODULE", "UNLOAD", "census")).toBe("OK");
  expect(await client.call("CENSUS")).toEqual(error("unknown command"));
  await client.call("CONFIG", "REWRITE");
  expect([written().includes("census"), written().split("loadmodule").length]).toEqual([false, 2]);
});

test("a native module that is not built in stops the start", async () => {
  await expect(start([], "loadmodule /usr/lib/redis/redistimeseries.so")).rejects.toThrow(
    /line 1: "loadmodule": native/,
  );
});

test("in a cluster, commands are routed and can ask every shard", async () => {
  const folder = project();
  const args = ["--loadmodule", folder.path("mean.mjs"), "--loadmodule", folder.path("census.cjs")];
  const [a, b] = await Promise.all([Member.start(REDSHANK, args), Member.start(REDSHANK, args)]);
  onTestFinished(async () => void (await Promise.all([a.process.stop(), b.process.stop()])));
  await a.call("CLUSTER", "ADDSLOTSRANGE", 0, 8000);
  await b.call("CLUSTER", "ADDSLOTSRANGE", 8001, 16383);
  await a.call("CLUSTER", "MEET", "127.0.0.1", b.process.port, b.busPort);
  await expect.poll(async () => (await a.isUp()) && b.isUp()).toBe(true);
  expect([await a.call("MEAN.ADD", "b", 1), await a.call("MEAN.ADD", "a", 1)]).toEqual([1, error("MOVED")]);
  await b.call("MEAN.ADD", "a", 1);
  expect(await a.call("CENSUS")).toBe(2);
  for (const member of [a, b]) await member.call("CONFIG", "SET", "requirepass", "sesame");
  await a.call("AUTH", "sesame");
  expect(await a.call("CENSUS")).toBe(2);
  await b.process.stop();
  expect(await a.call("CENSUS")).toEqual(error(`127.0.0.1:${b.process.port} did not answer`));
});
