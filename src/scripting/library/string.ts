import { type Args, functionAt, intAt, longAt, stringAt } from "../runtime/arguments.ts";
import { ArgumentFault, Fault } from "../runtime/errors.ts";
import type { Machine } from "../runtime/machine.ts";
import { MAX_RESULTS, NO_VALUES, type Results, type Value } from "../runtime/values.ts";
import { formatFunction } from "./format.ts";
import { searchingFunctions } from "./searching.ts";

const NOT_ASCII = /[\x80-\xff]/;

export function stringFunctions(machine: Machine): Record<string, Value> {
  /** For a function whose result is as long as its argument. */
  function copiedStringAt(args: Args): string {
    const text = stringAt(args, 1);
    machine.allocate(text.length);
    return text;
  }

  return {
    sub(...args) {
      const text = stringAt(args, 1);
      return text.slice(startIndex(longAt(args, 2), text), endIndex(longAt(args, 3, -1), text));
    },
    byte,
    len: (...args) => stringAt(args, 1).length,
    format: formatFunction(machine),
    ...searchingFunctions(machine),
    char(...args) {
      let text = "";
      for (let position = 1; position <= args.length; position++) {
        const code = intAt(args, position);
        if (code < 0 || code > 0xff) throw new ArgumentFault(position, "invalid value");
        text += String.fromCharCode(code);
      }
      return machine.joined(text);
    },
    lower(...args) {
      const text = copiedStringAt(args);
      return NOT_ASCII.test(text) ? flipCase(text, 0x41) : text.toLowerCase();
    },
    upper(...args) {
      const text = copiedStringAt(args);
      return NOT_ASCII.test(text) ? flipCase(text, 0x61) : text.toUpperCase();
    },
    rep(...args) {
      const text = stringAt(args, 1);
      const count = Math.max(0, intAt(args, 2));
      machine.allocate(text.length * count);
      return machine.joined(text.repeat(count));
    },
    reverse: (...args) => Buffer.from(copiedStringAt(args), "latin1").reverse().toString("latin1"),
    // There is no bytecode to give.
    dump(...args) {
      functionAt(args, 1);
      throw new Fault("unable to dump given function");
    },
  };
}

/** Positions count from 1, and negative ones from the end. */
function startIndex(position: number, text: string): number {
  return Math.max(0, position < 0 ? position + text.length : position - 1);
}

function endIndex(position: number, text: string): number {
  return position < 0 ? Math.max(0, position + text.length + 1) : Math.min(position, text.length);
}

function byte(...args: Value[]): Results {
  const text = stringAt(args, 1);
  const first = longAt(args, 2, 1);
  const start = startIndex(first, text);
  const end = endIndex(longAt(args, 3, first), text);
  if (end - start === 1) return text.charCodeAt(start);
  if (end <= start) return NO_VALUES;
  if (end - start + args.length > MAX_RESULTS) throw new Fault("stack overflow (string slice too long)");
  return Array.from(text.slice(start, end), (character) => character.charCodeAt(0));
}

/** Changes only the 26 letters from `firstLetter` on, where JavaScript would change Latin-1's too. */
function flipCase(text: string, firstLetter: number): string {
  const bytes = Buffer.from(text, "latin1");
  for (let i = 0; i < bytes.length; i++) if (bytes[i] >= firstLetter && bytes[i] < firstLetter + 26) bytes[i] ^= 0x20;
  return bytes.toString("latin1");
}
