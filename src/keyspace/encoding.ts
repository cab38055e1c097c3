import type { Handle } from "../memory/heap.ts";
import { hashEncoding } from "./hash/encoding.ts";
import type { Keyspace } from "./keyspace.ts";
import type { Records } from "./records.ts";
import { setEncoding } from "./set/encoding.ts";
import { stringEncoding } from "./string.ts";
import { ValueType } from "./values.ts";

/** Indexed by `ValueType`. */
const TYPE_NAMES = ["string", "list", "set", "zset", "hash", "stream"];

/** As TYPE prints it. */
export function typeNameOf({ records, modules }: Keyspace, record: Handle): string {
  const type = records.type(record);
  return type === ValueType.Module ? modules.typeOf(records, record).name : TYPE_NAMES[type];
}

/** Redis's name for the form that a value has. */
export function encodingOf(records: Records, record: Handle): string {
  if (records.isBoxed(record)) return records.boxed(record).encoding;
  switch (records.type(record)) {
    case ValueType.String:
      return stringEncoding(records, record);
    case ValueType.Hash:
      return hashEncoding(records, record);
    case ValueType.Set:
      return setEncoding(records, record);
    // The variant bit marks an inline list or sorted set that Redis would have converted.
    case ValueType.List:
      return records.isVariant(record) ? "quicklist" : "listpack";
    case ValueType.SortedSet:
      return records.isVariant(record) ? "skiplist" : "listpack";
    case ValueType.Stream:
      return "stream";
    case ValueType.Module:
      return "raw";
  }
}
