import { expect, test, vi } from "vitest";
import { nodePlatform } from "../platform/platform.ts";
import { sealedGlobals } from "./globals.ts";
import { standardGlobals } from "./library/standard.ts";
import { Linker } from "./linker.ts";
import { LuaError } from "./runtime/errors.ts";
import { HeapWatch } from "./runtime/heap-watch.ts";
import { Machine } from "./runtime/machine.ts";
import { type LuaFunction, listOf, NO_VALUES } from "./runtime/values.ts";
import { ScriptShapes } from "./script-shapes.ts";

const SCRIPTS = 40;

test.each<[kind: string, isShared: boolean, textOf: (i: number) => string]>([
  ["numbers and strings", true, (i) => `return ${i}, -${i}.5, 'a${i}', "${"é".repeat(i)}" .. 7`],
  ["a literal that starts to vary late", true, (i) => `return ${i}, '${i < 20 ? "a" : "b"}', 'a', 0`],
  ["captured literals", true, (i) => `local n = ${i} local function f() return n end return f()`],
  ["a loop's bounds", true, (i) => `local n = 0 for j = ${i}, 1, -${(i % 3) + 1} do n = n + j end return n`],
  ["a suspended frame", true, (i) => `return coroutine.wrap(function() coroutine.yield(${i}) end)(), '${i}'`],
  ["a key in a variable", true, (i) => `local t, k = {}, 'k${i}' return t[k].x`],
  ["a key that an error quotes", false, (i) => `local t = {} return t['k${i}'].x`],
  ["a number that becomes a string", false, (i) => `return type(${i % 2 ? i : `'${i}'`})`],
  ["a comment", false, (i) => `return 1 --[[ '${i % 2 ? "]], 2 --" : i}' ]]`],
  ["a long string", false, (i) => `return [[${i}]]`],
  ["an escaped quote", false, (i) => `return 'a\\'', ${i}, 'b'`],
  ["an exponent", false, (i) => `return 1e-${i}`],
  [
    "environments",
    false,
    (i) => `local function f() end return pcall(_G['${i % 2 ? "setfenv" : "type"}'], f, {}), ${i}`,
  ],
  ["a mistake", false, (i) => `return ${i} '${i}'`],
])("scripts that differ in %s give what each would alone", (_kind, isShared, textOf) => {
  const machine = new Machine(new HeapWatch(nodePlatform(), () => Infinity), () => false);
  const linker = new Linker(machine);
  const globals = sealedGlobals(standardGlobals(machine, linker, 1));
  const loadAll = (loader: Pick<ScriptShapes, "load">) =>
    Array.from({ length: SCRIPTS }, (_, i) =>
      loader.load({ text: textOf(i), source: "=test", standsAlone: true, fixedGlobals: globals }, globals),
    );
  const outcomeOf = (main: LuaFunction | string) => {
    try {
      return typeof main === "string" ? main : listOf(machine.start(main, globals, NO_VALUES)).map(String);
    } catch (error) {
      if (error instanceof LuaError) return error.value;
      throw error;
    }
  };
  const expected = loadAll(linker).map(outcomeOf);
  const compiles = vi.spyOn(linker, "load");
  expect(loadAll(new ScriptShapes(linker)).map(outcomeOf)).toEqual(expected);
  if (isShared) expect(compiles.mock.calls.length).toBeLessThan(SCRIPTS / 3);
});
