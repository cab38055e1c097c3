import type { Origin, Site } from "../runtime/site.ts";
import type { Table } from "../runtime/table.ts";
import type { Value } from "../runtime/values.ts";
import type { Scopes, Variable } from "./scopes.ts";

/** A value that is ready: `code` has no effects, and may be repeated. */
export interface Operand {
  readonly code: string;
  /** Its type, where that is certain. */
  readonly type?: "number" | "string" | "boolean" | "nil" | "function";
  /** If it is the same in every run: code that gives it anywhere in the chunk. */
  readonly constant?: string;
  /** What it is, if it is a constant string or a part of the libraries. */
  readonly value?: Value;
  readonly origin?: Origin;
}

/** A chunk's text, and what is known of the place where it will run. */
export interface Chunk {
  readonly text: string;
  /** Its name, such as "@user_script". */
  readonly source: string;
  /** False for a chunk that a script loads, and can hand any value to. */
  readonly standsAlone: boolean;
  /** Its globals, if they will always hold the same libraries. */
  readonly fixedGlobals: Table | undefined;
  /** By where they start in the text: literals whose values the code should not depend on. */
  readonly openLiterals?: ReadonlyMap<number, string>;
}

/** The globals by which a script can come by a metatable or an environment of its own. */
const REFLECTIVE_NAMES = ["setmetatable", "newproxy", "getfenv", "setfenv", "load", "loadstring", "_G"];

/**
 * What the functions of a chunk share while it is compiled. No text of the script reaches the generated code: its
 * constants are named k0, k1, ... and its sites s1, s2, ...
 */
export class Unit {
  readonly chunk: Chunk;
  readonly scopes: Scopes;
  readonly constants: Value[] = [];
  readonly sites: Site[] = [];
  /** The index in `constants` of each literal that was left open, by where it starts. */
  readonly openSlots = new Map<number, number>();
  /** What the declaration of a variable that is never assigned says about its value. */
  readonly declared = new Map<Variable, Operand>();
  /** In a plain chunk, no operator can call Lua code, and the globals are always those that it began with. */
  readonly isPlain: boolean;
  /** Closures get environments of their own only where a script could tell. */
  readonly usesEnvironments: boolean;
  private readonly constantNames = new Map<Value, string>();

  constructor(chunk: Chunk, scopes: Scopes) {
    this.chunk = chunk;
    this.scopes = scopes;
    this.isPlain = chunk.standsAlone && !REFLECTIVE_NAMES.some((name) => scopes.globalNames.has(name));
    this.usesEnvironments = !this.isPlain && /[gs]etfenv/.test(chunk.text);
  }

  constant(value: Value): Operand {
    let code = this.constantNames.get(value);
    if (code === undefined) {
      code = `k${this.constants.push(value) - 1}`;
      this.constantNames.set(value, code);
    }
    return { code, constant: code, value, type: typeof value === "object" ? undefined : (typeof value as "string") };
  }

  /** A constant of its own, of which only the type is known, if the literal `raw` at `start` is to be left open. */
  openLiteral(start: number, raw: string, value: string | number): Operand | undefined {
    // Whether any other chunk uses environments depends on its strings.
    if (!this.isPlain || this.chunk.openLiterals?.get(start) !== raw) return undefined;
    if (!this.openSlots.has(start)) this.openSlots.set(start, this.constants.push(value) - 1);
    const code = `k${this.openSlots.get(start)}`;
    return { code, constant: code, type: typeof value as "string" };
  }

  /** A string that has been a property name is unique in V8, and is compared by its address. */
  text(text: string): Operand {
    return this.constant(Object.keys({ __proto__: null, [text]: 0 })[0]);
  }

  /** A library or one of its functions, which can be looked up now because it cannot change. */
  member(table: Value, key: Value): Operand | undefined {
    const value = this.isPlain && isSealed(table) ? table.get(key) : undefined;
    return typeof value === "function" || isSealed(value) ? this.constant(value) : undefined;
  }

  /** Returns the code that names the new site. Only a call has `literals`. */
  addSite(line: number, operands: (Origin | undefined)[] = [], key = "", literals?: Site["literals"]): string {
    const id = this.sites.length + 1;
    const { source } = this.chunk;
    const isCall = literals !== undefined;
    this.sites.push({ id, source, line, operands, isCall, key, slot: 0, literals: literals ?? [], memo: undefined });
    return `s${id}`;
  }
}

function isSealed(value: Value): value is Table {
  return typeof value === "object" && "isReadOnly" in value && value.isReadOnly;
}
