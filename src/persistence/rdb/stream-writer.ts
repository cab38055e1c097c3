/** Writes a stream as Redis 7.0 does (see stream-reader.ts): a node for each block, without the deleted entries. */
import { BlockField, blockField } from "../../keyspace/stream/block.ts";
import type { EntryCursor } from "../../keyspace/stream/cursor.ts";
import type { Consumer, Group } from "../../keyspace/stream/group.ts";
import { ID_BYTES, MIN_ID, type StreamId } from "../../keyspace/stream/id.ts";
import { handleIn, type IdTree } from "../../keyspace/stream/id-tree.ts";
import type { Stream } from "../../keyspace/stream/stream.ts";
import type { Row } from "../../keyspace/stream/tree-node.ts";
import { type Heap, NONE } from "../../memory/heap.ts";
import { type Int64, narrow } from "../../memory/int64.ts";
import { Slice } from "../../memory/slice.ts";
import { ACTIVE_TIMES, EntryFlag, type Sliced } from "./format.ts";
import { ListpackWriter } from "./listpack.ts";
import type { RdbOutput } from "./output.ts";

const UNITS_PER_ENTRY = 3;
const TIMES_PER_FIELD = 1024;

/** The first entry of a node, which the others are written against. */
interface NodeHead {
  readonly id: StreamId;
  readonly names: readonly Slice[];
  readonly hasBlockNames: boolean;
}

export function* writeStream(out: RdbOutput, heap: Heap, stream: Stream): Sliced {
  const { entries } = stream;
  const { blocks } = entries;
  const cursor = entries.seek(MIN_ID);
  // Only the first block can be without live entries.
  const nodeCount = cursor === undefined ? 0 : blocks.size - Number(cursor.block !== handleIn(heap, blocks.first()));
  out.count(nodeCount);
  const listpack = new ListpackWriter();
  for (let node = 0; cursor !== undefined && node < nodeCount; node++) {
    yield* writeNode(out, listpack, cursor, blockField(heap, cursor.block, BlockField.LiveCount));
  }
  out.count(entries.length);
  for (const id of [stream.lastId, entries.firstId, stream.maxDeletedId]) writeId(out, id);
  out.count(stream.entriesAdded);

  const consumers: Consumer[] = [];
  out.count(stream.groupCount);
  for (const group of stream.allGroups()) yield* writeGroup(out, group, consumers);
  if (consumers.every(({ activeMs, seenMs }) => activeMs === seenMs)) return;
  for (let first = 0; first < consumers.length; first += TIMES_PER_FIELD) {
    const times = consumers.slice(first, first + TIMES_PER_FIELD).map(({ activeMs }) => activeMs);
    out.aux(ACTIVE_TIMES, times.join(" "));
    if (out.isDue(times.length)) yield;
  }
}

/** Writes `count` entries from the cursor on, and moves it past them. */
function* writeNode(out: RdbOutput, listpack: ListpackWriter, cursor: EntryCursor, count: number): Sliced {
  const head = beginNode(listpack, cursor, count);
  out.count(ID_BYTES);
  writeRawId(out, cursor.id);
  for (let i = 0; i < count; i++, cursor.next()) {
    if (out.isDue(UNITS_PER_ENTRY + writeEntry(listpack, cursor, head))) yield;
  }
  const node = listpack.finish();
  if (!out.string(node)) yield* out.longString(node);
}

function beginNode(listpack: ListpackWriter, cursor: EntryCursor, count: number): NodeHead {
  const names: Slice[] = [];
  for (let left = cursor.openFields(); left > 0; left--) names.push(cursor.nextName(new Slice()));
  for (const integer of [count, 0, names.length]) listpack.integer(integer);
  for (const name of names) listpack.text(name);
  listpack.integer(0);
  return { id: cursor.id.copy(), names, hasBlockNames: !cursor.hasOwnNames };
}

/** Returns how many fields the entry has. */
function writeEntry(listpack: ListpackWriter, cursor: EntryCursor, head: NodeHead): number {
  const { id } = cursor;
  const sharesNames = (head.hasBlockNames && !cursor.hasOwnNames) || hasNames(cursor, head.names);
  const fieldCount = cursor.openFields();
  listpack.integer(sharesNames ? EntryFlag.SameNames : 0);
  listpack.integer(wrappingDifference(id.ms, head.id.ms));
  listpack.integer(wrappingDifference(id.sequence, head.id.sequence));
  if (!sharesNames) listpack.integer(fieldCount);
  for (let field = 0; field < fieldCount; field++) {
    if (!sharesNames) listpack.text(cursor.nextName(new Slice()));
    listpack.text(cursor.nextValue(new Slice()));
  }
  listpack.integer(sharesNames ? fieldCount + 3 : fieldCount * 2 + 4);
  return fieldCount;
}

function hasNames(cursor: EntryCursor, names: readonly Slice[]): boolean {
  return cursor.openFields() === names.length && names.every((name) => name.equals(cursor.nextName(new Slice())));
}

/** Adds the group's consumers to `written`. */
function* writeGroup(out: RdbOutput, group: Group, written: Consumer[]): Sliced {
  out.text(group.name);
  writeId(out, group.lastDeliveredId);
  out.count(group.entriesRead);
  yield* writePending(out, group.pending, (row) => {
    out.int64(group.deliveryMsOf(row));
    out.count(group.deliveryCountOf(row));
  });
  out.count(group.consumers.size);
  for (const consumer of group.consumers.slots) {
    if (consumer === undefined) continue;
    written.push(consumer);
    out.text(consumer.name);
    out.int64(consumer.seenMs);
    yield* writePending(out, consumer.pending);
  }
}

function* writePending(out: RdbOutput, pending: IdTree, writeDetails?: (row: Row) => void): Sliced {
  out.count(pending.size);
  for (let row = pending.first(); row !== NONE; row = pending.next(row)) {
    writeRawId(out, pending.idOf(row));
    writeDetails?.(row);
    if (out.isDue(UNITS_PER_ENTRY)) yield;
  }
  if (out.isDue(UNITS_PER_ENTRY)) yield;
}

function writeId(out: RdbOutput, id: StreamId): void {
  out.count(id.ms);
  out.count(id.sequence);
}

function writeRawId(out: RdbOutput, id: StreamId): void {
  out.bigEndian32(id.msHigh);
  out.bigEndian32(id.msLow);
  out.bigEndian32(id.sequenceHigh);
  out.bigEndian32(id.sequenceLow);
}

function wrappingDifference(a: Int64, b: Int64): Int64 {
  return typeof a === "number" && typeof b === "number" ? a - b : narrow(BigInt.asIntN(64, BigInt(a) - BigInt(b)));
}
