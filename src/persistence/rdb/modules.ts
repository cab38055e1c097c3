/**
 * A module's value, and data that it keeps outside any key, as Redis stores them:
 *
 *   value    | id: length | field | ... | 0 |
 *   keyless  | ModuleAux | id | 2 | 1 if before the keys, 2 if after | field | ... | 0 |
 *   id       | name: 9 characters of 6 bits | version of its encoding: 10 bits |
 *   field    | 2 | length |  or  | 3 | f32 |  or  | 4 | f64 |  or  | 5 | string |
 */
import type { Keyspace } from "../../keyspace/keyspace.ts";
import type { Format } from "../../keyspace/module-formats.ts";
import type { Handle } from "../../memory/heap.ts";
import type { Int64 } from "../../memory/int64.ts";
import { OutOfMemoryError } from "../../memory/pages.ts";
import type { Slice } from "../../memory/slice.ts";
import { OUT_OF_MEMORY } from "../../protocol/errors.ts";
import { FieldKind, FieldList, MAX_COPIED_BYTES } from "../../structures/field-list.ts";
import { Damage, Opcode, runToEnd, type Sliced } from "./format.ts";
import type { RdbInput } from "./input.ts";
import type { RdbOutput } from "./output.ts";

const NAME_CHARACTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
const NAME_LENGTH = 9;
const BEFORE_KEYS = 1;

/** Reading and writing an ID takes big integers, which would cost more than a small value does. */
const ids = new WeakMap<Format, bigint>();

function idOf(format: Format): bigint {
  let id = ids.get(format);
  if (id === undefined) {
    const name = [...format.name].reduce((bits, letter) => (bits << 6n) | BigInt(NAME_CHARACTERS.indexOf(letter)), 0n);
    id = (name << 10n) | BigInt(format.version);
    ids.set(format, id);
  }
  return id;
}

function formatOf(id: bigint): Format {
  const letterAt = (_: unknown, i: number): string => NAME_CHARACTERS[Number((id >> BigInt(58 - 6 * i)) & 63n)];
  return { name: Array.from({ length: NAME_LENGTH }, letterAt).join(""), version: Number(id & 1023n) };
}

/** Which of `formats` reads the ID, and the version that the ID says. `what` starts the sentence of an error. */
function resolve<F extends Format>(formats: readonly F[], id: bigint, what: string): [F, number] {
  const present = formats.find((each) => idOf(each) === id);
  if (present !== undefined) return [present, present.version];
  const { name, version } = formatOf(id);
  const format = formats.find((each) => each.name === name);
  if (format === undefined) throw new Damage(`${what} the module type ${name}, which no loaded module has`);
  if (version < format.version) return [format, version];
  throw new Damage(
    `${what} version ${version} of the module type ${name}, and its module reads up to ${format.version}`,
  );
}

function* readFields(input: RdbInput): Sliced<FieldList> {
  const fields = new FieldList();
  for (;;) {
    if (input.budget.isSpent) yield;
    input.budget.spend(1);
    if (!input.has(1)) yield* input.wait(1);
    const kind = input.byte();
    if (kind === FieldKind.End) return fields;
    if (kind === FieldKind.Bytes) {
      const short = input.string(input.first);
      // The list borrows what is long. Only `awaitString` gives that memory of its own.
      if (short === undefined) fields.addBytes(yield* input.awaitString(input.first));
      else fields.addBytes(short.length > MAX_COPIED_BYTES ? short.copy() : short);
    } else if (kind === FieldKind.Integer) {
      fields.addNumber(kind, yield* input.awaitUint64());
    } else if (kind === FieldKind.Double) {
      yield* input.wait(8);
      fields.addNumber(kind, input.region.view.getFloat64(input.skip(8), true));
    } else if (kind === FieldKind.Float) {
      yield* input.wait(4);
      fields.addNumber(kind, input.region.view.getFloat32(input.skip(4), true));
    } else {
      throw new Damage(`a module's field is of the unknown kind ${kind}`);
    }
  }
}

/** Whatever a module throws at its fields is damage. */
function loading<T>({ name }: Format, load: () => T): T {
  try {
    return load();
  } catch (error) {
    if (error === OUT_OF_MEMORY || error instanceof OutOfMemoryError) throw new OutOfMemoryError();
    throw new Damage(`data of the module type ${name} does not load (${(error as Error)?.message ?? error})`);
  }
}

export function* readModuleValue(input: RdbInput, { modules }: Keyspace, key: Slice, expiry: Int64): Sliced<Handle> {
  const [type, version] = resolve(modules.types, BigInt(yield* input.awaitUint64()), "a value has");
  const fields = yield* readFields(input);
  return loading(type, () => type.toRecord(fields, version, key, expiry));
}

export function* readKeylessData(input: RdbInput, { modules }: Keyspace, into: Map<string, unknown>): Sliced {
  const id = BigInt(yield* input.awaitUint64());
  const fields = yield* readFields(input);
  if (fields.nextKind !== FieldKind.Integer) throw new Damage("a module's data does not say where it belongs");
  fields.takeNumber();
  // Some of Redis's modules write their name into every file, and nothing with it.
  if (fields.remaining === 0) return;
  const [format, version] = resolve(modules.keyless, id, "there is data of");
  into.set(
    format.name,
    loading(format, () => format.parse(fields, version)),
  );
}

function* writeFields(out: RdbOutput, fields: FieldList): Sliced {
  for (let kind = fields.nextKind; kind !== FieldKind.End; kind = fields.nextKind) {
    out.byte(kind);
    if (kind === FieldKind.Bytes) {
      const bytes = fields.takeBytes();
      if (!out.string(bytes)) yield* out.longString(bytes);
    } else if (kind === FieldKind.Integer) {
      out.count(fields.takeNumber());
    } else if (kind === FieldKind.Double) {
      out.double(fields.takeNumber() as number);
    } else {
      out.float(fields.takeNumber() as number);
    }
    if (out.isDue(1)) yield;
  }
  out.byte(FieldKind.End);
}

export function writeModuleValue(out: RdbOutput, type: Format, fields: FieldList): Sliced {
  out.count(idOf(type));
  return writeFields(out, fields);
}

export function writeKeylessData(out: RdbOutput, { modules }: Keyspace): void {
  for (const format of modules.keyless) {
    const fields = format.save();
    if (fields.remaining === 0) continue;
    out.byte(Opcode.ModuleAux);
    out.count(idOf(format));
    out.byte(FieldKind.Integer);
    out.count(BEFORE_KEYS);
    runToEnd(writeFields(out, fields));
  }
}
