/**
 * Some programs write their values into a script's text, so that each EVAL brings a new one. Such scripts have the same
 * shape: the text between their numbers and strings. Once a shape has come often, it is compiled with the literals
 * that have varied left open, and later scripts only fill those in.
 *
 * `LITERAL` knows nothing of comments or long strings. It need not, since the compiler confirms that each open literal
 * is one, and all else must be the same to the letter.
 */
import type { Chunk } from "./compiler/unit.ts";
import type { Linker, Program } from "./linker.ts";
import type { Table } from "./runtime/table.ts";
import type { LuaFunction, Value } from "./runtime/values.ts";

const LITERAL = /('[^'\\\r\n]*'|"[^"\\\r\n]*"|\b\d+(?:\.\d+)?(?![\w.]))/;
/** Code with open literals is a little slower, so a few scripts that happen to look alike each get their own. */
const MIN_SIGHTINGS = 8;
const MAX_SHAPES = 100;
const MAX_CHARS = 4096;

function literalValue(literal: string): string | number {
  return literal[0] === "'" || literal[0] === '"' ? literal.slice(1, -1) : Number(literal);
}

class Shape {
  sightings = 0;
  /** The literals are at the odd places. */
  private readonly parts: readonly string[];
  private readonly isOpen: boolean[];
  /** The program, and the index in its constants of each open literal. */
  private shared: { program: Program; slots: readonly number[] } | undefined = undefined;

  constructor(parts: readonly string[]) {
    this.parts = parts;
    this.isOpen = parts.map(() => false);
  }

  /** Opens the literals in which these parts differ from the first script's. False if they have another shape. */
  admit(parts: readonly string[]): boolean {
    if (parts.length !== this.parts.length) return false;
    for (let i = 0; i < parts.length; i++) {
      if (parts[i] === this.parts[i]) continue;
      if (i % 2 === 0 || typeof literalValue(parts[i]) !== typeof literalValue(this.parts[i])) return false;
      if (!this.isOpen[i]) this.shared = undefined;
      this.isOpen[i] = true;
    }
    this.sightings++;
    return true;
  }

  /** The function for admitted parts, if there is a program that they can share. */
  fill(parts: readonly string[]): LuaFunction | undefined {
    if (this.shared === undefined) return undefined;
    const { program, slots } = this.shared;
    const constants: Value[] = program.constants.slice();
    for (let i = 1, slot = 0; i < parts.length; i += 2)
      if (this.isOpen[i]) constants[slots[slot++]] = literalValue(parts[i]);
    return program.link(constants);
  }

  compile(linker: Linker, chunk: Chunk, parts: readonly string[], globals: Table): LuaFunction | string {
    const openLiterals = new Map<number, string>();
    for (let i = 0, start = 0; i < parts.length; start += parts[i++].length)
      if (this.isOpen[i]) openLiterals.set(start, parts[i]);
    return linker.load({ ...chunk, openLiterals }, globals, (program) => {
      const slots = Array.from(openLiterals.keys(), (start) => program.openSlots.get(start));
      if (slots.every((slot) => slot !== undefined)) this.shared = { program, slots };
    });
  }
}

export class ScriptShapes {
  private readonly linker: Linker;
  private readonly shapes = new Map<string, Shape>();

  constructor(linker: Linker) {
    this.linker = linker;
  }

  /** Like the linker's. From call to call, only the chunk's text may differ. */
  load(chunk: Chunk, globals: Table): LuaFunction | string {
    if (chunk.text.length > MAX_CHARS) return this.linker.load(chunk, globals);
    const parts = chunk.text.split(LITERAL);
    const shape = this.shapeOf(parts);
    if (shape.sightings < MIN_SIGHTINGS) return this.linker.load(chunk, globals);
    return shape.fill(parts) ?? shape.compile(this.linker, chunk, parts, globals);
  }

  private shapeOf(parts: readonly string[]): Shape {
    let key = "";
    for (let i = 0; i < parts.length; i += 2) key += parts[i];
    let shape = this.shapes.get(key);
    if (shape?.admit(parts)) return shape;
    if (this.shapes.size >= MAX_SHAPES) this.shapes.clear();
    shape = new Shape(parts);
    this.shapes.set(key, shape);
    return shape;
  }
}
