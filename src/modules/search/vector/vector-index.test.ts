import { describe, expect, test } from "vitest";
import { clusteredVectors, distanceBetween } from "../../../../test/support/vectors.ts";
import { Budget } from "../../../module-api/index.ts";
import { type Allowance, Blocks } from "../../../module-host/blocks.ts";
import { Random } from "../../../platform/random.ts";
import { createStorage } from "../../../structures/storage.ts";
import { ELEMENT_TYPES } from "./elements.ts";
import { toBlob, type VectorSpec } from "./spec.ts";
import { VectorIndex } from "./vector-index.ts";
import { type NearestOptions, VectorSearch } from "./vector-search.ts";

const HNSW = { algorithm: "HNSW", type: "FLOAT32", metric: "L2", m: 8, efConstruction: 40, efRuntime: 40 } as const;

/** An index beside a plain map of what it should hold. */
function setUp(overrides: Partial<VectorSpec> = {}) {
  const spec: VectorSpec = { ...HNSW, dimensions: 12, epsilon: 0.01, ...overrides };
  const storage = createStorage((length) => Buffer.alloc(length, 1));
  const memory = new Blocks({ heap: storage.heap, guard: { isSafe: () => true } } as unknown as Allowance);
  const index = new VectorIndex(spec, storage, memory);
  const random = new Random(7);
  const nextVector = clusteredVectors(random, spec.dimensions, 10);
  const model = new Map<number, number[][]>();
  let lastId = 0;
  const search = (query: number[]) =>
    new VectorSearch(index, toBlob(spec, query), { spend() {} }, (id) => model.has(id));
  const ranking = (query: number[], ids = [...model.keys()]) =>
    ids
      .map((id) => ({ id, distance: Math.min(...model.get(id).map((v) => distanceBetween(spec.metric, query, v))) }))
      .sort((a, b) => a.distance - b.distance);
  return {
    index,
    random,
    model,
    nextVector,
    search,
    ranking,
    add(vectors = [nextVector()]): number {
      model.set(++lastId, vectors);
      for (const vector of vectors) index.add(lastId, toBlob(spec, vector));
      return lastId;
    },
    remove(id: number): void {
      model.delete(id);
      index.remove(id);
    },
    settle(): void {
      while (index.hasWork) index.step(new Budget(1000));
    },
    recall(options: NearestOptions = {}): number {
      let hits = 0;
      for (let i = 0; i < 40; i++) {
        const [vector] = [...model.values()][random.below(model.size)];
        const query = vector.map((value) => value + random.fraction() - 0.5);
        const limit = ranking(query, options.among?.slice())[9].distance + 1e-4;
        const found = search(query).nearest(10, { policy: "BATCHES", ...options });
        hits += found.filter(({ distance }) => distance <= limit).length;
      }
      return hits / 400;
    },
  };
}

describe("16-bit floats", () => {
  const scratch = new DataView(new ArrayBuffer(4));

  test.each([
    ["FLOAT16", 1, 0x3c00],
    ["FLOAT16", -2.5, 0xc100],
    ["FLOAT16", 65504, 0x7bff],
    ["FLOAT16", 65520, 0x7c00],
    ["FLOAT16", 2 ** -24, 0x0001],
    ["FLOAT16", 2 ** -25, 0x0000],
    ["FLOAT16", 1 + 2 ** -11, 0x3c00],
    ["FLOAT16", 1 + 3 * 2 ** -11, 0x3c02],
    ["BFLOAT16", Math.PI, 0x4049],
    ["BFLOAT16", 1e39, 0x7f80],
  ] as const)("%s rounds %d to its nearest", (name, value, bits) => {
    ELEMENT_TYPES[name]().write(scratch, 0, value);
    expect(scratch.getUint16(0, true)).toBe(bits);
  });

  test("a BFLOAT16 is the upper half of a FLOAT32", () => {
    for (let bits = 0; bits < 65536; bits += 7) {
      scratch.setUint32(0, bits * 65536, true);
      expect(ELEMENT_TYPES.BFLOAT16().read(scratch, 2)).toBe(scratch.getFloat32(0, true));
    }
  });
});

test.each([
  { algorithm: "FLAT", metric: "L2", type: "FLOAT64" },
  { algorithm: "FLAT", metric: "IP", type: "FLOAT32" },
  { algorithm: "HNSW", metric: "L2", type: "FLOAT32" },
  { algorithm: "HNSW", metric: "COSINE", type: "FLOAT64" },
  { algorithm: "HNSW", metric: "IP", type: "FLOAT32" },
] as const)("$algorithm $metric answers rightly at any point of any mix of writes and slices", (spec) => {
  const { index, random, model, nextVector, add, remove, settle, search, ranking } = setUp(spec);
  const shared = [nextVector(), nextVector()];
  const anyId = () => [...model.keys()][random.below(model.size)];
  const anyVector = () => (random.below(5) === 0 ? shared[random.below(2)] : nextVector());
  for (let step = 0; step < 4000; step++) {
    const isShrinking = step % 1000 > 600;
    if (model.size === 0 || random.below(10) < (isShrinking ? 1 : 7)) {
      add(Array.from({ length: random.below(4) || 1 }, anyVector));
    } else {
      const id = anyId();
      const vectors = model.get(id);
      remove(id);
      if (random.below(5) === 0) add(vectors);
    }
    if (random.below(3) === 0) index.step(new Budget(1 + random.below(600)));
    if (step % 20 !== 0) continue;
    const query = anyVector();
    const among = random.below(2) ? undefined : [...model.keys()].filter(() => random.below(3) === 0);
    const expected = ranking(query, among);
    const isExact = spec.algorithm === "FLAT" || step % 40 === 0;
    const found = search(query).nearest(8, { among, policy: isExact ? "ADHOC_BF" : "BATCHES" });
    expect(new Set(found.map(({ id }) => id)).size).toBe(Math.min(8, expected.length));
    for (const [rank, { id, distance }] of found.entries()) {
      expect(distance).toBeCloseTo(expected[isExact ? rank : expected.findIndex((one) => one.id === id)].distance, 4);
    }
  }
  for (const id of model.keys()) remove(id);
  settle();
  expect([index.size, index.nodes.count, index.nodes.bytes]).toEqual([0, 0, 0]);
});

test("recall and memory hold while every vector is replaced, and when most are deleted", () => {
  const { index, random, model, add, remove, settle, recall } = setUp();
  for (let i = 0; i < 2000; i++) add();
  settle();
  const { bytes } = index.nodes;
  expect(recall()).toBeGreaterThan(0.97);
  for (let round = 0; round < 12; round++) {
    for (const id of [...model.keys()].filter(() => random.below(6) === 0)) {
      remove(id);
      add();
    }
    settle();
  }
  expect(recall()).toBeGreaterThan(0.97);
  expect(index.nodes.bytes).toBeLessThan(bytes * 1.15);
  for (const id of model.keys()) if (random.below(10) > 0) remove(id);
  expect(recall()).toBeGreaterThan(0.97);
  settle();
  expect(recall()).toBeGreaterThan(0.97);
  expect(index.nodes.bytes).toBeLessThan(bytes * 0.15);
});

test("many equal vectors neither trap a walk nor get lost", () => {
  const { nextVector, add, remove, settle, search, recall } = setUp();
  const common = nextVector();
  const ids = Array.from({ length: 1000 }, () => add() && add([common]));
  settle();
  expect(recall()).toBeGreaterThan(0.97);
  const idsAtZero = () => Array.from(search(common).within(0), ({ id }) => id).sort((a, b) => a - b);
  expect(idsAtZero()).toEqual(ids);
  for (const id of ids.splice(1)) remove(id);
  settle();
  expect(idsAtZero()).toEqual(ids);
});

test("documents that the index hides make room for others", () => {
  const { model, nextVector, add, settle, search, ranking } = setUp();
  for (let i = 0; i < 300; i++) add();
  settle();
  const query = nextVector();
  for (const { id } of ranking(query).slice(0, 20)) model.delete(id);
  const found = search(query).nearest(3, { policy: "BATCHES" });
  expect(found.map(({ id }) => id)).toEqual(Array.from(ranking(query).slice(0, 3), ({ id }) => id));
});

test("a document that comes back with the same vector is not linked again", () => {
  const { index, model, add, remove, settle, search } = setUp();
  for (let i = 0; i < 50; i++) add();
  settle();
  for (const [id, vectors] of [...model]) {
    remove(id);
    const newId = add(vectors);
    expect(index.hasWork).toBe(false);
    expect(search(vectors[0]).nearest(1, { policy: "BATCHES" })).toEqual([{ id: newId, distance: 0 }]);
  }
});

test("a walk measures few vectors, and a filter that defeats it costs little more than a scan", () => {
  const { index, nextVector, add, settle, search, ranking, recall } = setUp({ efRuntime: 10 });
  const ids = Array.from({ length: 3000 }, (_, i) => add([nextVector(i % 10)]));
  settle();
  const query = nextVector(0);
  search(query).nearest(5);
  expect(index.probe.work).toBeLessThan(300);
  expect(recall({ among: ids.filter((id) => id % 3 === 0), efRuntime: 30 })).toBeGreaterThan(0.97);

  const farthest = Array.from(ranking(query).slice(-900), ({ id }) => id);
  const found = search(query).nearest(5, { among: farthest.toSorted((a, b) => a - b) });
  expect(found.map(({ id }) => id)).toEqual(farthest.slice(0, 5));
  expect(index.probe.work).toBeLessThan(2.2 * 900);
});

test("a range finds nearly all within it and nothing beyond, linked or not", () => {
  const { nextVector, add, settle, search, ranking } = setUp();
  for (let i = 0; i < 1500; i++) add();
  settle();
  for (let i = 0; i < 100; i++) add();
  const query = nextVector();
  const expected = ranking(query);
  const found = search(query).within((expected[99].distance + expected[100].distance) / 2);
  expect(found.length).toBeGreaterThan(96);
  expect(expected.slice(0, 100).map(({ id }) => id)).toEqual(expect.arrayContaining(found.map(({ id }) => id)));
});
