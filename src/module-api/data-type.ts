import type { Int64 } from "../memory/int64.ts";
import type { Slice } from "../memory/slice.ts";
import type { ModuleHost } from "./host.ts";
import type { Memory } from "./memory.ts";

/** Takes the fields of a value, which go to snapshots, replicas and DUMP in the format of Redis's modules. */
export interface Saver {
  unsigned(value: Int64): void;
  signed(value: Int64): void;
  float(value: number): void;
  double(value: number): void;
  /** A string is a byte string. A slice is read later, so it must be part of the value, or made for this. */
  bytes(value: Slice | string): void;
}

/** Gives the fields back in order. Each method throws if the next field is of another kind, or there is none. */
export interface Loader {
  /** That of the type which saved them. */
  readonly version: number;
  readonly remaining: number;
  readonly isAtDouble: boolean;
  /** Throws beyond 2^53. */
  unsigned(): number;
  signed(): number;
  /** An unsigned field of any size. */
  bigUnsigned(): bigint;
  float(): number;
  double(): number;
  /** Good until `load` returns. */
  bytes(): Slice;
}

interface Format {
  /** Nine letters, digits, `-` or `_`. It names the format in files, and TYPE prints it. */
  readonly name: string;
  /** From 0 to 1023. Data of a later version is refused; `load` must read all earlier ones. */
  readonly version: number;
}

/**
 * A kind of value. From `save` and `load` follow its snapshots, full syncs, DUMP, RESTORE, MIGRATE and COPY.
 *
 * A value is any object. One that is a `Slice` is stored as plain bytes beside its key, at no cost to the garbage
 * collector: a type can keep its small values so, and its large ones as objects.
 */
export interface DataType<Value> extends Format {
  save(value: Value, out: Saver): void;
  /** The fields may be damaged or hostile: check them, and throw if they make no sense. */
  load(input: Loader, memory: Memory): Value;
  /** The bytes that the value holds outside its `Memory`, in constant time. Without it, they are estimated from `save`. */
  sizeOf?(value: Value): number;
}

/** Data that belongs to no key, such as the definition of an index. */
export interface SavedData<Loaded> extends Format {
  /** If it writes nothing, the file does not name the format, and so needs no module. Absent for a format only read. */
  save?(host: ModuleHost, out: Saver): void;
  /** Only reads, since the file may yet turn out damaged. */
  load(input: Loader): Loaded;
  /** A snapshot's keys have taken the place of all earlier ones. `loaded` is undefined if it had no such data. */
  apply(host: ModuleHost, loaded: Loaded | undefined): void;
}

export function defineType<Value>(type: DataType<Value>): DataType<Value> {
  return type;
}
