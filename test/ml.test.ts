import { readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { exactThreshold, readModel } from "../src/cli/ml/model-file.ts";
import { Slice } from "../src/module-api/index.ts";
import { FieldLoader, FieldSaver } from "../src/module-host/fields.ts";
import { forestType } from "../src/modules/ml/forest-commands.ts";
import { relocateEverything } from "./support/audit.ts";
import { importModel, questionsOf } from "./support/ml.ts";
import { RawClient } from "./support/raw-client.ts";
import { follow, startMember } from "./support/replication.ts";
import { scratchFolder } from "./support/scratch.ts";
import { REDSHANK, ServerProcess } from "./support/server-process.ts";
import { error, startSession, words } from "./support/session.ts";

const FIXTURES = fileURLToPath(new URL("fixtures/ml", import.meta.url));
const NAMES = readdirSync(FIXTURES).flatMap((file) => /^(.*)\.expected\.json$/.exec(file)?.[1] ?? []);

const MODELS = [
  "ML.FOREST.ADD f 0 . NUMERIC age 30 .l CATEGORIC town Ely:Rye:7 .ll LEAF 1 .lr LEAF 2 .r LEAF 0 STATS 1:0:3",
  "ML.LINREG.SET r 2 3 4 5",
  "ML.KMEANS.SET k 2 3 1 1 2 2 5 4",
  "ML.MATRIX.SET m 1 2 0.5 -1",
];
const QUESTIONS = [
  "ML.FOREST.RUN f age:30,town:Rye",
  "ML.FOREST.RUN f age:31",
  "ML.LINREG.PREDICT r 1 1 1",
  "ML.KMEANS.PREDICT k 1 3 5",
  "ML.MATRIX.GET m",
];
const ANSWERS = ["1", "2", "14", 1, [1, 2, "0.5", "-1"]];
const ask = (client, lines) => Promise.all(lines.map((line) => client.call(...words(line))));

async function startFilled() {
  const member = await startMember();
  expect(await ask(member.client, MODELS)).toEqual(["OK", "OK", "OK", "OK"]);
  return member;
}

test.each([
  ["ML.FOREST.RUN f town:7.0 classification", "1"],
  ["ML.FOREST.RUN f town:Hull,unused:x", "2"],
  ["ML.FOREST.RUN f age:31 REGRESSION", "0"],
  ["ML.LOGREG.PREDICT r 0 -0.5 0", "0.5"],
  ["ML.KMEANS.PREDICT k 1.5 3 3", 0],
])("%s gives %s", async (line, expected) => {
  expect(await (await startFilled()).run(line)).toBe(expected);
});

test("matrices add, scale and multiply, also onto themselves", async () => {
  const { client, run } = await startSession();
  await ask(client, ["ML.MATRIX.SET a 2 3 1 2 5 3 4 6", "ML.MATRIX.SET b 3 2 1 2 3 4 7 1", "ML.MATRIX.MULTIPLY a b a"]);
  expect(await run("ML.MATRIX.GET a")).toEqual([2, 2, "42", "15", "57", "28"]);
  await ask(client, ["ML.MATRIX.ADD a a c", "ML.MATRIX.SCALE c -0.25"]);
  expect(await run("ML.MATRIX.GET c")).toEqual([2, 2, "-21", "-7.5", "-28.5", "-14"]);
});

test("bad input gets an error, and changes nothing", async () => {
  const { server, client, run } = await startFilled();
  await client.call("ML.MATRIX.SET", "tall", 20_000, 1, ...Array(20_000).fill(1e200));
  await client.call("ML.MATRIX.SET", "wide", 1, 20_000, ...Array(20_000).fill(1e200));
  const effects = server.recordEffects();
  for (const [line, reason] of [
    ["ML.FOREST.ADD f 2 . LEAF 1", "without gaps"],
    ["ML.FOREST.ADD new 0 . NUMERIC a 1 .l LEAF 1", "null nodes"],
    ["ML.FOREST.ADD f 0 .r LEAF 9 .lll LEAF 1", "null nodes"],
    ["ML.FOREST.ADD f 1 .l LEAF 1", "null nodes"],
    ["ML.FOREST.ADD f 0 .x LEAF 1", "path"],
    ["ML.FOREST.ADD f 0 . TWIG 1", "node type"],
    ["ML.FOREST.ADD f 0 . LEAF nan", "finite"],
    ["ML.FOREST.ADD f 0 . LEAF 1 STATS 0:0", "STATS takes"],
    ["ML.FOREST.RUN f age", "parsing failed"],
    ["ML.FOREST.RUN f age:nan", "'age' must be a finite number"],
    ["ML.FOREST.RUN f age:1 GUESS", "syntax"],
    ["ML.FOREST.RUN none age:1", "WRONGTYPE"],
    ["ML.LINREG.SET r 1 2 inf", "finite"],
    ["ML.LINREG.SET m 1 2", "WRONGTYPE"],
    ["ML.LINREG.PREDICT r 1 1", "takes 3 features, not 2"],
    ["ML.LINREG.PREDICT r 1e308 1e308 1", "would not be a finite"],
    ["ML.KMEANS.SET k 2 3 1", "2 times 3 numbers"],
    ["ML.KMEANS.SET k 0 3 1", "positive"],
    ["ML.MATRIX.SET m 9999999999 9999999999 1", "are needed"],
    ["ML.MATRIX.ADD m tall m", "should be equal"],
    ["ML.MATRIX.MULTIPLY m m m", "b:rows"],
    ["ML.MATRIX.MULTIPLY tall wide m", "more than"],
    ["ML.MATRIX.MULTIPLY wide tall m", "would not be a finite"],
    ["ML.MATRIX.SCALE wide 1e200", "would not be a finite"],
  ])
    expect.soft(await run(line), line).toEqual(error(reason));
  expect([effects(), await ask(client, QUESTIONS), await run("DBSIZE")]).toEqual([[], ANSWERS, 6]);
});

test("a tree that is changed part by part answers as a plain one does, and gives its old nodes back", async () => {
  const { server, client, run } = await startSession();
  const leaves = new Map([[".", 0]]);
  await run("ML.FOREST.ADD f 0 . LEAF 0");
  // The attribute that a node tests is its depth, so a sample spells the path that it takes.
  const paths = fc.sample(fc.stringMatching(/^[lr]{12}$/), { seed: 5, numRuns: 3000 });
  const leafOf = (path) => [...leaves.keys()].find((leaf) => `.${path}`.startsWith(leaf)) as string;
  for (const [step, path] of paths.entries()) {
    const at = leafOf(path).slice(0, step % 50 === 0 ? 4 : 12);
    const test = step % 2 ? `NUMERIC d${at.length} 0.5` : `CATEGORIC d${at.length} 0:x`;
    client.send(...words(`ML.FOREST.ADD f 0 ${at} ${test} ${at}l LEAF ${step} ${at}r LEAF 0 STATS ${-step}=2:7=1`));
    for (const leaf of leaves.keys()) if (leaf.startsWith(at)) leaves.delete(leaf);
    leaves.set(`${at}l`, step).set(`${at}r`, -step);
  }
  for (const _ of paths) expect(await client.next()).toBe("OK");
  await run("COPY f g");
  relocateEverything(server.engine);
  const samples = paths.map((path) => [...path].map((side, i) => `d${i + 1}:${Number(side === "r")}`).join());
  expect(
    await ask(
      client,
      samples.map((sample) => `ML.FOREST.RUN g ${sample}`),
    ),
  ).toEqual(paths.map((path) => `${leaves.get(leafOf(path))}`));
  expect(await run("MEMORY USAGE f")).toBeLessThan(60_000);
});

test("a stored forest whose bytes are damaged is refused, or can be walked", async () => {
  const { server } = await startFilled();
  const [host] = (server.engine.modules as any).hosts.values();
  const forest = host.databases[0].value(Slice.from("f"), forestType);
  let refused = 0;
  for (const [at, byte] of fc.sample(fc.tuple(fc.nat(), fc.constantFrom(0, 1, 2, 4, 127, 254, 255)), {
    seed: 2,
    numRuns: 2000,
  })) {
    const saver = new FieldSaver();
    const damaging = (value) => {
      const bytes = typeof value === "string" ? value : value.copy();
      if (bytes !== value) bytes.toBuffer()[at % bytes.length] = byte;
      saver.bytes(bytes);
    };
    forestType.save(forest, { unsigned: (value) => saver.unsigned(value), bytes: damaging } as any);
    const memory = host.newMemory();
    try {
      forestType.load(new FieldLoader(saver.fields, 0), memory).classify({ numbers: [0, 0], categories: [0, 0] });
    } catch (thrown) {
      expect(thrown.message).toBe("a node is malformed");
      refused++;
    }
    memory.release();
  }
  expect(refused).toBeGreaterThan(200);
});

describe("every type survives", () => {
  test("DUMP and RESTORE, and a full sync", async () => {
    const [primary, replica, other] = await Promise.all([startFilled(), startMember(), startMember()]);
    for (const key of "frkm") await other.client.call("RESTORE", key, 0, await primary.run(`DUMP ${key}`));
    await follow(replica, primary);
    expect([await ask(other.client, QUESTIONS), await ask(replica.client, QUESTIONS)]).toEqual([ANSWERS, ANSWERS]);
  });

  test("kill -9", async () => {
    const args = ["--dir", scratchFolder().dir, "--appendonly", "yes"];
    let replies;
    for (const lines of [MODELS, QUESTIONS]) {
      const server = await ServerProcess.start(REDSHANK, args);
      onTestFinished(() => server.stop());
      replies = await ask(await RawClient.connect(server.port), lines);
      await server.stop();
    }
    expect(replies).toEqual(ANSWERS);
  });

  test("from the first release that stored it", async () => {
    const { client } = await startSession();
    for (const [key, hex] of Object.entries(JSON.parse(readFileSync(`${FIXTURES}/payloads.json`, "utf8"))))
      await client.call("RESTORE", key, 0, Buffer.from(hex as string, "hex").toString("latin1"));
    expect(await ask(client, QUESTIONS)).toEqual(ANSWERS);
  });
});

describe("redshank ml import", () => {
  test("gives scikit-learn's predictions", async () => {
    const { server, client, run } = await startSession();
    await Promise.all(NAMES.map((name) => importModel(`${FIXTURES}/${name}.json`, name, server.port)));
    for (const name of NAMES) {
      const { commands, agrees } = questionsOf(FIXTURES, name);
      const replies = await Promise.all(commands.map((command) => client.call(...command)));
      expect(
        replies.filter((reply, row) => !agrees(reply, row)),
        name,
      ).toEqual([]);
    }
    expect([await run("DBSIZE"), await run(`TTL ${NAMES[0]}`)]).toEqual([6, -1]);
  });

  test("replaces a model, from a file with a BOM too, but no other value", async () => {
    const { server, run } = await startFilled();
    const file = scratchFolder({
      "a.json": '\xef\xbb\xbf{"model": "linear",\r\n"intercept": 1, "coefficients": [2]}\r\n',
    }).path("a.json");
    expect((await importModel(file, "r", server.port)).stdout).toContain("ML.LINREG.PREDICT");
    expect(await run("ML.LINREG.PREDICT r 5")).toBe("11");
    await expect(importModel(file, "m", server.port)).rejects.toThrow("holds a value of the type RLML_MTRX");
  });

  const tree = { children_left: [0], children_right: [0], feature: [0], threshold: [1], value: [[1]] };
  test.each([
    ["\x80\x04", "pickle"],
    ["{", "not JSON"],
    ["null", '"model" must be'],
    ['{"model":"kmeans","centers":[[1,2],[3]]}', "1 entries, not 2"],
    ['{"model":"linear","intercept":"1","coefficients":[1]}', '"intercept" must'],
    [JSON.stringify({ model: "forest", features: ["a"], trees: [tree] }), "do not form a tree"],
    [JSON.stringify({ model: "forest", features: ["a:b"], trees: [tree] }), "needs a name without"],
  ])("says what is wrong with %j", (text, reason) => {
    expect(() => readModel(Buffer.from(text, "latin1"))).toThrow(reason);
  });

  test("a threshold parts doubles as it parts their 32-bit roundings", () => {
    const thresholds = fc.oneof(
      fc.double({ min: -1e30, max: 1e30, noNaN: true }),
      fc.float({ min: -100, max: 100, noNaN: true }),
    );
    const isTheLast = (threshold) => {
      const last = exactThreshold(threshold);
      return Math.fround(last) <= threshold && Math.fround(last + Math.abs(last) * 2 ** -52) > threshold;
    };
    fc.assert(fc.property(thresholds, isTheLast), { seed: 1, numRuns: 2000 });
  });
});
