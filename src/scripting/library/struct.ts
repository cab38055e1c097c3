/** `struct`, which packs values as a C compiler for a 64-bit little-endian machine would. */
import { type Args, longAt, numberAt, stringAt } from "../runtime/arguments.ts";
import { ArgumentFault, Fault } from "../runtime/errors.ts";
import type { Machine } from "../runtime/machine.ts";
import { toNumber, toUnsignedLong } from "../runtime/numbers.ts";
import type { Table } from "../runtime/table.ts";
import { beforeZeroByte, MAX_RESULTS, type Value } from "../runtime/values.ts";
import { packFloat, packInteger, unpackFloat, unpackInteger } from "./binary.ts";
import { library } from "./library.ts";
import { cachingParser } from "./parsed-cache.ts";

const OPTION = /([ciI!])(\d*)|./gs;
const SIZES = new Map(
  Object.entries({ b: 1, B: 1, h: 2, H: 2, i: 4, I: 4, l: 8, L: 8, T: 8, f: 4, d: 8, x: 1, c: 1, s: 0 }),
);
const MAX_INTEGER_BYTES = 32;
const MAX_ALIGNMENT = 8;
const FIELD_BYTES = 80;
const TOO_SHORT = new ArgumentFault(2, "data string too short");

interface Field {
  readonly letter: string;
  /** 0 for a string whose size the data decides. */
  readonly size: number;
  readonly alignment: number;
  readonly isBigEndian: boolean;
}

/** The fields of a format, up to its first mistake. Lua complains of that only when it gets there. */
interface Layout {
  readonly fields: Field[];
  readonly mistake: Fault | undefined;
}

/** `ignoresUnknownLetters` is a quirk of `struct.size`. */
function parseLayout(machine: Machine, format: string, ignoresUnknownLetters: boolean): Layout {
  machine.allocate(format.length * FIELD_BYTES);
  const fields: Field[] = [];
  const endingIn = (mistake?: Fault) => ({ fields, mistake });
  let isBigEndian = false;
  let maxAlignment = 1;
  for (const [[letter], , digits] of beforeZeroByte(format).matchAll(OPTION)) {
    const count = digits ? Number(digits) : undefined;
    if (count !== undefined && count >= 2 ** 31) return endingIn(new Fault("integral size overflow"));
    const size = count ?? SIZES.get(letter);
    if (letter === "<" || letter === ">") isBigEndian = letter === ">";
    else if (letter === "!") {
      maxAlignment = count ?? MAX_ALIGNMENT;
      if (!Number.isInteger(Math.log2(maxAlignment)))
        return endingIn(new Fault(`alignment ${maxAlignment} is not a power of 2`));
    } else if (size !== undefined) {
      if (letter !== "c" && size > MAX_INTEGER_BYTES) {
        return endingIn(new Fault(`integral size ${size} is larger than limit of ${MAX_INTEGER_BYTES}`));
      }
      fields.push({
        letter,
        size,
        isBigEndian,
        alignment: letter === "c" ? 1 : Math.max(1, Math.min(size, maxAlignment)),
      });
    } else if (letter !== " " && !(ignoresUnknownLetters && /[\da-z]/i.test(letter))) {
      return endingIn(new ArgumentFault(1, `invalid format option '${letter}'`));
    }
  }
  return endingIn();
}

function paddingBefore({ alignment }: Field, offset: number): number {
  const mask = alignment - 1;
  return (alignment - (offset & mask)) & mask;
}

function packField(field: Field, args: Args, position: number): string {
  const { letter, size, isBigEndian } = field;
  if (letter === "c" || letter === "s") {
    const text = stringAt(args, position);
    if (text.length < size) throw new ArgumentFault(position + 1, "string too short");
    return letter === "s" ? `${text}\0` : text.slice(0, size || text.length);
  }
  const value = numberAt(args, position);
  if (letter === "f" || letter === "d") return packFloat(value, size, isBigEndian);
  const bytes = packInteger(toUnsignedLong(value), Math.min(size, 8), isBigEndian);
  if (size <= 8) return bytes;
  return isBigEndian ? bytes.padStart(size, "\0") : bytes.padEnd(size, "\0");
}

function pack(machine: Machine, { fields, mistake }: Layout, args: Value[]): string {
  // The C library leaves a nil after the arguments, which shows in its complaint about a missing one.
  if (args.length <= fields.length) args.push(undefined);
  let bytes = "";
  let position = 2;
  for (const field of fields) {
    for (let padding = paddingBefore(field, bytes.length); padding > 0; padding--) bytes += "\0";
    bytes += field.letter === "x" ? "\0" : packField(field, args, position++);
  }
  if (mistake !== undefined) throw mistake;
  return machine.joined(bytes);
}

function endOf(data: string, start: number, size: number): number {
  if (start < 0 || size < 0 || start + size > data.length) throw TOO_SHORT;
  return start + size;
}

function unpack({ fields, mistake }: Layout, args: Args): Value[] {
  const data = stringAt(args, 2);
  let at = longAt(args, 3, 1) - 1;
  if (at === -1) throw new ArgumentFault(3, "offset must be 1 or greater");
  const values: Value[] = [];
  for (const field of fields) {
    const { letter, size, isBigEndian } = field;
    const start = at + paddingBefore(field, at);
    at = endOf(data, start, size);
    if (values.length + args.length >= MAX_RESULTS) throw new Fault("stack overflow (too many results)");
    if (letter === "s") {
      at = data.indexOf("\0", start) + 1;
      if (at === 0) throw new Fault("unfinished string in data");
      values.push(data.slice(start, at - 1));
    } else if (letter === "c") {
      const givenSize = size || toNumber(values.pop());
      if (givenSize === undefined) throw new Fault("format 'c0' needs a previous size");
      at = endOf(data, start, Math.trunc(givenSize) || 0);
      values.push(data.slice(start, at));
    } else if (letter === "f" || letter === "d") values.push(unpackFloat(data, start, size, isBigEndian));
    else if (letter !== "x") {
      const kept = Math.min(size, 8);
      values.push(unpackInteger(data, isBigEndian ? at - kept : start, kept, letter >= "a", isBigEndian));
    }
  }
  if (mistake !== undefined) throw mistake;
  values.push(at + 1);
  return values;
}

function size({ fields, mistake }: Layout): number {
  let total = 0;
  for (const field of fields) {
    if (field.letter === "s") throw new ArgumentFault(1, "option 's' has no fixed size");
    if (field.letter === "c" && field.size === 0) throw new ArgumentFault(1, "option 'c0' has no fixed size");
    total += paddingBefore(field, total) + field.size;
  }
  if (mistake !== undefined) throw mistake;
  return total;
}

export function structLibrary(machine: Machine): Table {
  const layoutOf = cachingParser((format) => parseLayout(machine, format, false));
  return library({
    pack: (...args) => pack(machine, layoutOf(stringAt(args, 1)), args),
    unpack: (...args) => unpack(layoutOf(stringAt(args, 1)), args),
    size: (...args) => size(parseLayout(machine, stringAt(args, 1), true)),
  });
}
