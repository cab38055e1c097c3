/**
 * What the keyspace and the RDB codec know of modules' data. A record of the type Module is boxed, or else holds:
 *
 *   | the type's index in `types`: u8 | the module's bytes |
 */
import type { Handle } from "../memory/heap.ts";
import type { Int64 } from "../memory/int64.ts";
import type { Slice } from "../memory/slice.ts";
import type { FieldList } from "../structures/field-list.ts";
import type { Records } from "./records.ts";
import type { BoxedValue } from "./values.ts";

export interface Format {
  readonly name: string;
  readonly version: number;
}

export interface StoredType extends Format {
  /** The result needs the value to stay as it is, but not a boxed value's record. */
  saverOf(record: Handle): () => FieldList;
  /** Returns a record that is in no table. Throws whatever the module does. */
  toRecord(fields: FieldList, version: number, key: Slice, expiry: Int64): Handle;
}

export interface KeylessFormat extends Format {
  save(): FieldList;
  parse(fields: FieldList, version: number): unknown;
}

/** What a snapshot has outside its keys, by the names of the formats. */
export type KeylessData = ReadonlyMap<string, unknown>;

export interface ModuleBox extends BoxedValue {
  readonly type: StoredType;
}

export class ModuleFormats {
  readonly types: StoredType[] = [];
  readonly keyless: KeylessFormat[] = [];

  typeOf(records: Records, record: Handle): StoredType {
    return records.isBoxed(record)
      ? (records.boxed(record) as ModuleBox).type
      : this.types[records.value(record).byteAt(0)];
  }
}
