import { type Translation, translate } from "./compiler/index.ts";
import type { Chunk } from "./compiler/unit.ts";
import { BY_CALLS, BY_CURSOR, BY_INDEX, loopMethod } from "./runtime/iteration.ts";
import { MAX_DEPTH_WORDS, type Machine } from "./runtime/machine.ts";
import * as operators from "./runtime/operators.ts";
import { power } from "./runtime/power.ts";
import { type Site, shortName } from "./runtime/site.ts";
import { Table } from "./runtime/table.ts";
import type { Environment, Frame } from "./runtime/thread.ts";
import {
  firstOf,
  isList,
  type LuaFunction,
  listOf,
  NO_VALUES,
  prepend,
  type Results,
  SUSPENDED,
  type Value,
} from "./runtime/values.ts";

/** What the compiler takes at worst for each node of a syntax tree. */
const BYTES_PER_NODE = 1500;
/** Code up to this length is kept, for chunks that differ from an earlier one only in their constants. */
const MAX_REUSED_CODE_CHARS = 16_384;
const MAX_REUSED_COUNT = 100;

const RUNTIME = {
  ...operators,
  power,
  ...{ BY_CALLS, BY_CURSOR, BY_INDEX, loopMethod },
  ...{ Table, NO_VALUES, SUSPENDED, MAX_DEPTH_WORDS, firstOf, isList, listOf, prepend },
};
const PARAMETERS = [
  ...Object.keys(RUNTIME),
  "machine",
  "enclose",
  "save",
  "environment",
  "constants",
  "sites",
  "functions",
];

type Module = (...bindings: unknown[]) => unknown[];
type Factory = (environment: Environment, ...upvalues: unknown[]) => LuaFunction;
type Resumer = (saved: unknown[], point: number, results: Results) => Results;

/** A compiled chunk. */
export interface Program extends Pick<Translation, "constants" | "openSlots"> {
  /** `constants` are its own, or differ from those only in the open slots. */
  link(constants: readonly Value[]): LuaFunction;
}

class SavedFrame implements Frame {
  readonly site: Site;
  private readonly resumerOf: (id: number) => Resumer;
  private readonly functionId: number;
  /** The environment, and then the upvalues and registers. */
  private readonly saved: unknown[];

  constructor(site: Site, resumerOf: (id: number) => Resumer, functionId: number, saved: unknown[]) {
    this.site = site;
    this.resumerOf = resumerOf;
    this.functionId = functionId;
    this.saved = saved;
  }

  get environment(): Environment {
    return this.saved[0] as Environment;
  }

  resume(results: Results): Results {
    return this.resumerOf(this.functionId)(this.saved, this.site.id, results);
  }
}

/** Makes functions of the compiler's code, by giving it the runtime. */
export class Linker {
  /** Of each chunk, and of every closure in a chunk that mentions `getfenv` or `setfenv`. */
  readonly environments = new WeakMap<LuaFunction, Environment>();
  private readonly machine: Machine;
  private readonly sharedBindings: unknown[];
  private readonly modules = new Map<string, Module>();

  constructor(machine: Machine) {
    this.machine = machine;
    this.sharedBindings = [...Object.values(RUNTIME), machine, this.enclose];
  }

  /** Gives the chunk as a function, or the message that says why it cannot be one. `keep` is shown the program. */
  load(chunk: Chunk, globals: Table, keep?: (program: Program) => void): LuaFunction | string {
    try {
      const translation = translate(chunk, () => this.machine.allocate(BYTES_PER_NODE));
      if ("message" in translation) return `${shortName(chunk.source)}:${translation.line}: ${translation.message}`;
      const { constants, sites, openSlots } = translation;
      const module = this.moduleOf(translation.printFunctions());
      const link = (values: readonly Value[]) => this.link(chunk, module, values, sites, { globals });
      const main = link(constants);
      keep?.({ constants, openSlots, link });
      return main;
    } catch (thrown) {
      return String(this.machine.explain(thrown).value);
    }
  }

  private readonly enclose = (make: Factory, globals: Table, ...upvalues: unknown[]): LuaFunction => {
    const environment = { globals };
    const closure = make(environment, ...upvalues);
    this.environments.set(closure, environment);
    return closure;
  };

  private link(
    chunk: Chunk,
    module: Module,
    constants: readonly Value[],
    sites: Site[],
    environment: Environment,
  ): LuaFunction {
    const run = (code: Module, functions?: unknown[]) =>
      code(...this.sharedBindings, save, environment, constants, sites, functions);
    let resumers: unknown[] | undefined;
    const resumerOf = (id: number) => {
      // Few scripts ever suspend, so the steps are made again rather than kept.
      resumers ??= run(this.moduleOf((translate(chunk, () => {}) as Translation).printResumers()), functions);
      return resumers[id] as Resumer;
    };
    const save = (id: number, point: number, saved: unknown[]) =>
      this.machine.save(new SavedFrame(sites[point - 1], resumerOf, id, saved));
    const functions = run(module);
    const main = functions[0] as LuaFunction;
    if (!chunk.standsAlone) this.environments.set(main, environment);
    return main;
  }

  private moduleOf(code: string): Module {
    let module = this.modules.get(code);
    if (module === undefined) {
      module = new Function(`${PARAMETERS}`, `"use strict"; ${code}`) as Module;
      if (this.modules.size >= MAX_REUSED_COUNT) this.modules.clear();
      if (code.length <= MAX_REUSED_CODE_CHARS) this.modules.set(code, module);
    }
    return module;
  }
}
