/** Turns the text of a Lua chunk into JavaScript. This folder imports only types from the rest of the server. */
import type { Site } from "../runtime/site.ts";
import type { Value } from "../runtime/values.ts";
import { parse, SyntaxFault } from "./parse.ts";
import { Scopes, TOO_DEEP } from "./scopes.ts";
import { compileFunctions } from "./statements.ts";
import { type Chunk, Unit } from "./unit.ts";

/**
 * Each text is the body of a function, which must be able to see `constants`, `sites` and the names that
 * `linker.ts` gives it.
 */
export interface Translation {
  readonly constants: Value[];
  readonly sites: Site[];
  readonly openSlots: Unit["openSlots"];
  /** Returns the chunk's functions, the main one first. */
  printFunctions(): string;
  /** Returns a resumer for each of those, which it must see as `functions`. */
  printResumers(): string;
}

/** Gives the line and the message of a mistake, if there is one. `onNode` is called for each node of the tree. */
export function translate(chunk: Chunk, onNode: () => void): Translation | { line: number; message: string } {
  try {
    const tree = parse(chunk.text, onNode);
    const unit = new Unit(chunk, new Scopes(tree));
    const functions = compileFunctions(unit, tree);
    const { constants, sites, openSlots } = unit;
    // V8 folds a `var` that is never assigned as it does a `const`, and has no need to check that it is initialized.
    const head = [
      ...constants.map((_, index) => `var k${index} = constants[${index}];`),
      ...sites.map((_, index) => `var s${index + 1} = sites[${index}];`),
    ].join(" ");
    const names = functions.map(({ name }) => name);
    return {
      constants,
      sites,
      openSlots,
      printFunctions: () =>
        `${head}\n${functions.map((each) => each.printDeclaration()).join("\n")}\nreturn [${names}];`,
      printResumers: () =>
        `${head}\nvar [${names}] = functions;\nreturn [${functions.map((each) => each.printResumer())}];`,
    };
  } catch (error) {
    if (error instanceof RangeError) return { line: 1, message: TOO_DEEP };
    if (error instanceof SyntaxFault) return error;
    throw error;
  }
}
