/**
 * Values are written element by element, in the encodings that every Redis since 5.0 reads and then packs as its own
 * settings say. Only streams and fields that expire need later ones.
 */

import type { Database } from "../../keyspace/database.ts";
import { type Fields, NO_PAIR, type Pair } from "../../keyspace/hash/fields.ts";
import { Hash } from "../../keyspace/hash/hash.ts";
import type { ListCursor } from "../../keyspace/list/cursor.ts";
import { listCursorFrom, listLength } from "../../keyspace/list/list.ts";
import { NO_EXPIRY } from "../../keyspace/records.ts";
import { BoxedSet } from "../../keyspace/set/boxed-set.ts";
import type { SetContents } from "../../keyspace/set/set-writer.ts";
import { membersOf } from "../../keyspace/set/stored-set.ts";
import { sortedSetOf } from "../../keyspace/sorted-set/access.ts";
import type { SortedSet } from "../../keyspace/sorted-set/sorted-set.ts";
import type { Stream } from "../../keyspace/stream/stream.ts";
import { ValueType } from "../../keyspace/values.ts";
import type { Handle } from "../../memory/heap.ts";
import { Slice } from "../../memory/slice.ts";
import { RdbType, type Sliced, Version } from "./format.ts";
import { writeModuleValue } from "./modules.ts";
import type { RdbOutput } from "./output.ts";
import { writeStream } from "./stream-writer.ts";

/** Writes one value, which must stay as it is until then. It does not need the key or a boxed value's record. */
export interface ValueWriter {
  readonly type: RdbType;
  write(out: RdbOutput): Sliced;
}

const ENTRIES_PER_SCAN = 1024;

export function versionFor(type: RdbType): Version {
  if (type === RdbType.ExpiringHash) return Version.FieldExpiry;
  return type === RdbType.Stream2 ? Version.Functions : Version.Plain;
}

export function stringWriter(bytes: Slice): ValueWriter {
  return { type: RdbType.String, write: (out) => writeString(out, bytes) };
}

export function writerOf(db: Database, record: Handle): ValueWriter {
  const { records } = db;
  switch (records.type(record)) {
    case ValueType.String:
      return stringWriter(records.value(record));
    case ValueType.List: {
      const cursor = listCursorFrom(records, record, "LEFT");
      const length = listLength(records, record);
      return { type: RdbType.List, write: (out) => writeList(out, cursor, length) };
    }
    case ValueType.Set: {
      const set = membersOf(records, record);
      return { type: RdbType.Set, write: (out) => writeSet(out, set) };
    }
    case ValueType.SortedSet: {
      const set = sortedSetOf(records, record);
      return { type: RdbType.SortedSet, write: (out) => writeSortedSet(out, set) };
    }
    case ValueType.Hash: {
      const { fields, isExpiring } = new Hash(db, new Slice(), record);
      return { type: isExpiring ? RdbType.ExpiringHash : RdbType.Hash, write: (out) => writeHash(out, fields) };
    }
    case ValueType.Stream: {
      const stream = records.boxed(record) as Stream;
      return { type: RdbType.Stream2, write: (out) => writeStream(out, db.storage.heap, stream) };
    }
    case ValueType.Module: {
      const type = db.keyspace.modules.typeOf(records, record);
      const save = type.saverOf(record);
      return { type: RdbType.Module, write: (out) => writeModuleValue(out, type, save()) };
    }
  }
}

export function* writeString(out: RdbOutput, bytes: Slice): Sliced {
  if (!out.string(bytes)) yield* out.longString(bytes);
}

function* writeList(out: RdbOutput, cursor: ListCursor, length: number): Sliced {
  out.count(length);
  for (let i = 0; i < length; i++) {
    const element = cursor.next();
    if (!out.string(element)) yield* out.longString(element);
    if (out.budget.isSpent) yield;
  }
}

function* writeSet(out: RdbOutput, set: SetContents): Sliced {
  out.count(set.size);
  // A visit cannot pause, so long members wait until it is over. No pack is large enough to hold one.
  const long: Slice[] = [];
  const visit = (member: Slice): void => {
    if (!out.string(member)) long.push(member.part(0));
  };
  if (!(set instanceof BoxedSet)) return set.each(visit);
  let cursor = 0;
  do {
    const end = set.table.scanEnd(cursor, 1);
    set.table.scan(cursor, end, visit);
    cursor = end;
    for (const member of long.splice(0)) yield* out.longString(member);
    if (out.isDue(1)) yield;
  } while (cursor !== 0);
}

function* writeSortedSet(out: RdbOutput, set: SortedSet): Sliced {
  const member = new Slice();
  out.count(set.size);
  for (let rank = 0; rank < set.size; rank++) {
    if (!out.string(set.memberAt(rank, member))) yield* out.longString(member);
    out.double(set.scoreAt(rank));
    if (out.isDue(2)) yield;
  }
}

/** Fields whose time has passed are written too: whoever reads the effect log will be told when they go. */
function* writeHash(out: RdbOutput, fields: Fields): Sliced {
  const first = fields.firstToExpire();
  const earliestMs = first === NO_PAIR ? NO_EXPIRY : fields.expiry(first);
  if (first !== NO_PAIR) out.int64(earliestMs);
  out.count(fields.size);
  const bytes = new Slice();
  let cursor = 0;
  do {
    const pairs: Pair[] = [];
    cursor = fields.scan(cursor, ENTRIES_PER_SCAN, pairs);
    for (let i = 0; i < pairs.length; i++) {
      if (first !== NO_PAIR) {
        const atMs = fields.expiry(pairs[i]);
        out.count(atMs === NO_EXPIRY ? 0 : atMs - earliestMs + 1);
      }
      if (!out.string(fields.field(pairs[i], bytes))) yield* out.longString(bytes);
      if (!out.string(fields.value(pairs[i], bytes))) yield* out.longString(bytes);
      if (out.isDue(1)) yield;
    }
  } while (cursor !== 0);
}
