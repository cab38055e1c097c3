/** `redshank/module`: all that a module may use. docs/modules.md is its manual. */

export { SLOT_COUNT, type SlotRange } from "../cluster/slot-bitmap.ts";
export { Arguments, toDouble, toInt64, toInteger, toIntegerIn } from "../engine/arguments.ts";
export {
  booleanOption,
  bytesOption,
  choiceOption,
  integerOption,
  numberOption,
  type Option,
  textOption,
} from "../engine/config/option.ts";
export type { KeySpec } from "../engine/key-specs.ts";
export type { Word } from "../keyspace/keyspace.ts";
export {
  byteOfText,
  compareBytes,
  copyBytes,
  decodeUtf8,
  encodeUtf8,
  equalBytes,
  moveBytes,
  writeText,
} from "../memory/bytes.ts";
export { formatDouble, parseDouble } from "../memory/double.ts";
export { Digits } from "../memory/double-digits.ts";
export { writeDigits } from "../memory/double-text.ts";
export { type Handle, type Heap, NONE, offsetOf } from "../memory/heap.ts";
export {
  addInt64,
  INT64_MAX,
  type Int64,
  multiplyInt64,
  parseInt64,
  readInt64,
  storeInt64,
  writeInt64,
} from "../memory/int64.ts";
export { prefixedSize, readPrefixed, writePrefixed } from "../memory/prefixed.ts";
export { Region } from "../memory/region.ts";
export { Slice } from "../memory/slice.ts";
export { touch } from "../memory/touch.ts";
export { CommandError, SYNTAX_ERROR, WRONG_TYPE, wrongArity } from "../protocol/errors.ts";
export type { Reply } from "../protocol/reply.ts";
export { Area, OUTSIDE } from "../structures/geo/area.ts";
export { coverOf } from "../structures/geo/cover.ts";
export { decodePosition, encodePosition, isOnMap, Position } from "../structures/geo/geohash.ts";
export { metersBetween } from "../structures/geo/sphere.ts";
export { HashTable } from "../structures/hash-table.ts";
export { Hasher } from "../structures/hasher.ts";
export { murmurHash2, murmurHash64A, Word64 } from "../structures/murmur-hash.ts";
export { Budget, type Job, type Storage } from "../structures/storage.ts";
export type { Deferred, ModuleCall, ShardReply } from "./call.ts";
export { type DataType, defineType, type Loader, type SavedData, type Saver } from "./data-type.ts";
export type { DatabaseView, HashView, KeyListener, ModuleHost, Slots } from "./host.ts";
export { type Block, MAX_BLOCK_BYTES, type Memory } from "./memory.ts";
export { defineCommand, defineModule, type Module, type ModuleCommand } from "./module.ts";
