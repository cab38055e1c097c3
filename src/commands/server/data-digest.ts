/**
 * The fingerprint that DEBUG DIGEST gives. It is Redis's, so a Redis server and a Redshank one can be compared. It covers
 * keys, types, contents and whether something expires, but not when, nor a stream's groups or a module's value.
 */
import { hash } from "node:crypto";
import type { Database } from "../../keyspace/database.ts";
import type { Fields, Pair } from "../../keyspace/hash/fields.ts";
import { Hash } from "../../keyspace/hash/hash.ts";
import type { Keyspace } from "../../keyspace/keyspace.ts";
import { listCursorFrom, listLength } from "../../keyspace/list/list.ts";
import { NO_EXPIRY } from "../../keyspace/records.ts";
import { membersOf } from "../../keyspace/set/stored-set.ts";
import { sortedSetOf } from "../../keyspace/sorted-set/access.ts";
import type { SortedSet } from "../../keyspace/sorted-set/sorted-set.ts";
import { MIN_ID } from "../../keyspace/stream/id.ts";
import type { Stream } from "../../keyspace/stream/stream.ts";
import { ValueType } from "../../keyspace/values.ts";
import { formatDouble } from "../../memory/double.ts";
import { type Handle, NONE } from "../../memory/heap.ts";
import { Slice } from "../../memory/slice.ts";

const ENTRIES_PER_SCAN = 1024;

type Part = Slice | Buffer | string;

function sha1(part: Part): Buffer {
  return hash("sha1", part instanceof Slice ? part.region.bytes.subarray(part.start, part.end) : part, "buffer");
}

class Digest {
  bytes: Buffer = Buffer.alloc(20);

  /** For parts whose order does not matter. */
  add(part: Part): this {
    for (const [index, byte] of sha1(part).entries()) this.bytes[index] ^= byte;
    return this;
  }

  append(part: Part): this {
    this.bytes = sha1(this.add(part).bytes);
    return this;
  }

  appendNumber(value: number): this {
    const bytes = Buffer.alloc(4);
    bytes.writeUInt32BE(value);
    return this.append(bytes);
  }
}

function eachScanned<T>(table: { scan(cursor: number, count: number, out: T[]): number }, visit: (entry: T) => void) {
  let cursor = 0;
  do {
    const entries: T[] = [];
    cursor = table.scan(cursor, ENTRIES_PER_SCAN, entries);
    for (const entry of entries) visit(entry);
  } while (cursor !== 0);
}

function addSortedSet(digest: Digest, set: SortedSet): void {
  for (let rank = 0; rank < set.size; rank++)
    digest.add(new Digest().append(set.memberAt(rank, new Slice())).append(formatDouble(set.scoreAt(rank))).bytes);
}

function addFields(digest: Digest, fields: Fields): void {
  eachScanned<Pair>(fields, (pair) => {
    const element = new Digest().append(fields.field(pair, new Slice())).append(fields.value(pair, new Slice()));
    if (fields.expiry(pair) !== NO_EXPIRY) element.add("!!hexpire!!");
    digest.add(element.bytes);
  });
}

function addStream(digest: Digest, { entries }: Stream): void {
  const cursor = entries.seek(MIN_ID);
  if (cursor === undefined) return;
  do {
    digest.append(cursor.id.toString().replace("-", "."));
    for (let left = cursor.openFields(); left > 0; left--)
      digest.append(cursor.nextName(new Slice())).append(cursor.nextValue(new Slice()));
  } while (cursor.next());
}

function addValue(digest: Digest, db: Database, record: Handle): Digest {
  const { records } = db;
  const type = records.type(record);
  // Redis numbers streams and modules the other way round.
  digest.appendNumber(type === ValueType.Stream ? 6 : type === ValueType.Module ? 5 : type);
  switch (type) {
    case ValueType.String:
      digest.append(records.value(record));
      break;
    case ValueType.List: {
      const cursor = listCursorFrom(records, record, "LEFT");
      for (let left = listLength(records, record); left > 0; left--) digest.append(cursor.next());
      break;
    }
    case ValueType.Set:
      membersOf(records, record).each((member) => void digest.add(member));
      break;
    case ValueType.SortedSet:
      addSortedSet(digest, sortedSetOf(records, record));
      break;
    case ValueType.Hash:
      addFields(digest, new Hash(db, new Slice(), record).fields);
      break;
    case ValueType.Stream:
      addStream(digest, records.boxed(record) as Stream);
  }
  return records.expires(record) ? digest.add("!!expire!!") : digest;
}

/** All zeros for a missing key. One that has expired counts until it is removed. */
export function digestOfValue(db: Database, key: Slice): string {
  const record = db.table.entries.find(key);
  return (record === NONE ? new Digest() : addValue(new Digest(), db, record)).bytes.toString("hex");
}

export function digestOfData({ databases, records }: Keyspace): string {
  const digest = new Digest();
  for (const db of databases.filter(({ size }) => size > 0)) {
    digest.appendNumber(db.index);
    eachScanned<Handle>(db.table.entries, (record) => {
      digest.add(addValue(new Digest().append(records.key(record)), db, record).bytes);
    });
  }
  return digest.bytes.toString("hex");
}
