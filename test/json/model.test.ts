import { expect, test } from "vitest";
import { decodeUtf8, encodeUtf8 } from "../../src/memory/bytes.ts";
import { Random } from "../../src/platform/random.ts";
import { relocateEverything } from "../support/audit.ts";
import { startSession } from "../support/session.ts";
import { ancestors, current, type Json, Maker, merged, outermost, print, put, type Spot } from "./model.ts";

class Refusal {}
const refuse = (): never => {
  throw new Refusal();
};

/** The words after the path, and a function that does the command to the model and gives the reply. */
type Trial = [name: string, words: (string | number)[], run: () => unknown];

function trialOf(maker: Maker, root: Json[]): [path: string, Trial] {
  const path = maker.path();
  const spots = path.find(root);
  const value = maker.value();
  const copy = () => structuredClone(value);
  const [i, j, text] = [maker.index(), maker.index(), maker.string()];
  const each = (change: (value: any, spot: Spot) => unknown) => {
    const results = new Map<number, unknown>();
    const order = [...spots.entries()].sort(([, a], [, b]) => ancestors(b).length - ancestors(a).length);
    for (const [index, spot] of order) results.set(index, change(current(spot), spot));
    return spots.map((_, index) => results.get(index) ?? null);
  };
  const arrays = (change: (array: Json[]) => unknown) => () => each((old) => (Array.isArray(old) ? change(old) : null));
  const scalars = (test: (old: Json) => boolean, change: (old: any) => Json) =>
    each((old, spot) => {
      if (!test(old)) return null;
      put(spot, change(old));
      return current(spot);
    }) as Json[];
  const nearest = (index: number, { length }: Json[]) =>
    Math.max(0, index < 0 ? length + index : Math.min(index, length - 1));
  const add = () => {
    if (!path.isDefinite || typeof path.lastKey !== "string") refuse();
    const holder = path.find(root, true)[0]?.value;
    return holder instanceof Map ? holder.set(path.lastKey as string, copy()) && "OK" : null;
  };
  const write = (targets: Spot[], change: (old: Json) => Json) => {
    for (const spot of targets) put(spot, change(current(spot)));
    return targets.length > 0 ? "OK" : add();
  };
  const isNumber = (old: Json) => typeof old === "bigint" || typeof old === "number";
  const isFull = (old: any) =>
    isNumber(old) ? Number(old) !== 0 : old?.size > 0 || (Array.isArray(old) && old.length > 0);

  const trials: Trial[] = [
    ["GET", [], () => print(spots.map((spot) => spot.value))],
    ["ARRLEN", [], arrays((array) => array.length)],
    ["OBJKEYS", [], () => each((old) => (old instanceof Map ? [...old.keys()] : null))],
    ["ARRAPPEND", [print(value), "7"], arrays((array) => array.push(copy(), 7n))],
    [
      "ARRINSERT",
      [i, print(value)],
      arrays((array) => (Math.abs(i) > array.length ? refuse() : array.splice(i, 0, copy()) && array.length)),
    ],
    ["ARRPOP", [i], arrays((array) => (array.length > 0 ? print(array.splice(nearest(i, array), 1)[0]) : null))],
    [
      "TOGGLE",
      [],
      () =>
        scalars(
          (old) => typeof old === "boolean",
          (old) => !old,
        ).map((now) => (now === null ? null : Number(now))),
    ],
    ["NUMINCRBY", [i], () => print(scalars(isNumber, (old) => old + (typeof old === "bigint" ? BigInt(i) : i)))],
    [
      "STRAPPEND",
      [print(text)],
      () =>
        scalars(
          (old) => typeof old === "string",
          (old) => old + text,
        ).map((now) => (now === null ? null : Buffer.byteLength(now as string))),
    ],
  ];
  // These would soon leave nothing of a large document.
  const removals: Trial[] = [
    ["SET", [print(value)], () => write(outermost(spots), copy)],
    [
      "MERGE",
      [print(value)],
      () =>
        write(
          spots.toSorted((a, b) => ancestors(b).length - ancestors(a).length),
          (old) => merged(old, value),
        ),
    ],
    [
      "ARRTRIM",
      [i, j],
      arrays((array) => {
        const kept = i >= array.length ? [] : array.slice(nearest(i, array), nearest(j, array) + 1);
        array.splice(0, Infinity, ...kept);
        return kept.length;
      }),
    ],
    [
      "CLEAR",
      [],
      () => {
        const full = outermost(spots).filter((spot) => isFull(spot.value));
        for (const spot of full) put(spot, isNumber(spot.value) ? 0n : Array.isArray(spot.value) ? [] : new Map());
        return full.length;
      },
    ],
    [
      "DEL",
      [],
      () => {
        const gone = outermost(spots).sort(
          (a, b) => (Number.isInteger(b.key) ? b.key : -1) - (Number.isInteger(a.key) ? a.key : -1),
        );
        for (const { holder, key } of gone) holder instanceof Map ? holder.delete(key) : holder.splice(key, 1);
        return gone.length;
      },
    ],
  ];
  const isTooMuch = spots.length * print(value).length > 200_000;
  return [
    path.text,
    isTooMuch ? trials[0] : maker.pick(path.text === "$" ? [...trials, removals[1]] : [...trials, ...removals]),
  ];
}

function decoded(reply: any): unknown {
  if (Array.isArray(reply)) return reply.map(decoded);
  return typeof reply === "string" ? decodeUtf8(reply) : reply?.error ? "refused" : reply;
}

const FIRST_SEED = Number(process.env.JSON_SEED ?? 1);

test.each([
  { form: "small", width: 6, rounds: 40 },
  { form: "near the size at which the form changes", width: 130, rounds: 16 },
  { form: "large", width: 500, rounds: 6 },
])(
  "random commands agree with a plain model on documents that are $form",
  { timeout: 120_000 },
  async ({ width, rounds }) => {
    const { client, server } = await startSession();
    const call = async (...words: (string | number)[]) =>
      decoded(await client.call(...words.map((word) => encodeUtf8(`${word}`))));
    for (let seed = FIRST_SEED * 100; seed < FIRST_SEED * 100 + rounds; seed++) {
      const maker = new Maker(new Random(seed), width);
      let root: Json[] = [
        new Map([
          ["a", maker.value(width)],
          ["b", maker.value(width)],
        ]),
      ];
      await call("JSON.SET", "doc", "$", print(root[0]));
      for (let step = 0; step < 50 && print(root).length < 400_000; step++) {
        const before = structuredClone(root);
        const [path, [name, words, run]] = trialOf(maker, root);
        let wanted: unknown = "refused";
        try {
          wanted = run();
        } catch (error) {
          if (!(error instanceof Refusal)) throw error;
          root = before;
        }
        const label = `seed ${seed}, step ${step}: ${name} ${path}`;
        expect(await call(`JSON.${name}`, "doc", path, ...words), label).toEqual(wanted);
        expect((await call("JSON.GET", "doc", "$")) === print(root), label).toBe(true);
        if (step === 25) relocateEverything(server.engine);
      }
    }
  },
);
