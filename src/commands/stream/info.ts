import type { Arguments } from "../../engine/arguments.ts";
import type { Call } from "../../engine/call.ts";
import { defineCommand } from "../../engine/command.ts";
import type { EntryCursor } from "../../keyspace/stream/cursor.ts";
import { type Consumer, type Group, UNKNOWN } from "../../keyspace/stream/group.ts";
import { MAX_ID, MIN_ID } from "../../keyspace/stream/id.ts";
import type { Stream } from "../../keyspace/stream/stream.ts";
import type { Int64 } from "../../memory/int64.ts";
import type { Slice } from "../../memory/slice.ts";
import { NO_SUCH_KEY } from "../../protocol/errors.ts";
import type { Reply } from "../../protocol/reply.ts";
import { helpCommand, misusedSubcommand } from "../help.ts";
import { readStream, requireGroup } from "./access.ts";
import { replyEntry, replyId, replyRange } from "./replies.ts";

const DEFAULT_FULL_COUNT = 10;

const INFO_TRAITS = {
  since: "5.0.0",
  flags: ["readonly"],
  acl: ["stream"],
  keys: [{ index: 2, flags: ["ro", "access"] }],
} as const;

/** How many pairs of a map `replyOutline` and `replyProgress` write. */
const OUTLINE_PAIRS = 7;
const PROGRESS_PAIRS = 3;

/** Begins a pair of a map, whose value the caller writes. */
function field(reply: Reply, name: string): Reply {
  reply.bulkText(name);
  return reply;
}

function replyIfKnown(reply: Reply, count: Int64 | undefined): void {
  if (count === undefined) reply.null();
  else reply.integer(count);
}

function replyEntryOrNull(reply: Reply, cursor: EntryCursor | undefined): void {
  if (cursor === undefined) reply.null();
  else replyEntry(reply, cursor);
}

function replyEach<T>(reply: Reply, items: readonly T[], write: (item: T) => void): void {
  reply.array(items.length);
  for (const item of items) write(item);
}

function requireStream({ db }: Call, key: Slice): Stream {
  const stream = readStream(db, key);
  if (stream === undefined) throw NO_SUCH_KEY;
  return stream;
}

function replyOutline(reply: Reply, stream: Stream): void {
  const { length, blocks, firstId } = stream.entries;
  field(reply, "length").integer(length);
  field(reply, "radix-tree-keys").integer(blocks.size);
  field(reply, "radix-tree-nodes").integer(blocks.nodeCount);
  replyId(field(reply, "last-generated-id"), stream.lastId);
  replyId(field(reply, "max-deleted-entry-id"), stream.maxDeletedId);
  field(reply, "entries-added").integer(stream.entriesAdded);
  replyId(field(reply, "recorded-first-entry-id"), firstId);
}

function replyProgress(reply: Reply, stream: Stream, group: Group): void {
  replyId(field(reply, "last-delivered-id"), group.lastDeliveredId);
  replyIfKnown(field(reply, "entries-read"), group.entriesRead === UNKNOWN ? undefined : group.entriesRead);
  replyIfKnown(field(reply, "lag"), stream.lagOf(group));
}

/** Two pairs: how many entries a consumer or the whole group has pending, and the first of them. */
function replyPending(reply: Reply, group: Group, holder: Group | Consumer, limit: number): void {
  const { pending } = holder;
  const count = Math.min(pending.size, limit);
  field(reply, "pel-count").integer(pending.size);
  field(reply, "pending").array(count);
  for (let i = 0, row = pending.first(); i < count; i++, row = pending.next(row)) {
    const id = pending.idOf(row);
    const detail = holder === group ? row : group.pending.find(id);
    reply.array(holder === group ? 4 : 3);
    replyId(reply, id);
    if (holder === group) reply.bulkText(group.ownerOf(detail).name);
    reply.integer(group.deliveryMsOf(detail));
    reply.integer(group.deliveryCountOf(detail));
  }
}

function replyFullConsumer(reply: Reply, group: Group, consumer: Consumer, limit: number): void {
  reply.map(5);
  field(reply, "name").bulkText(consumer.name);
  field(reply, "seen-time").integer(consumer.seenMs);
  field(reply, "active-time").integer(consumer.activeMs);
  replyPending(reply, group, consumer, limit);
}

function replyFullGroup(reply: Reply, stream: Stream, group: Group, limit: number): void {
  reply.map(PROGRESS_PAIRS + 4);
  field(reply, "name").bulkText(group.name);
  replyProgress(reply, stream, group);
  replyPending(reply, group, group, limit);
  replyEach(field(reply, "consumers"), group.consumers.sorted(), (each) =>
    replyFullConsumer(reply, group, each, limit),
  );
}

function replyFull(reply: Reply, stream: Stream, limit: number): void {
  reply.map(OUTLINE_PAIRS + 2);
  replyOutline(reply, stream);
  replyRange(field(reply, "entries"), stream, MIN_ID, MAX_ID, limit);
  replyEach(field(reply, "groups"), stream.allGroups(), (group) => replyFullGroup(reply, stream, group, limit));
}

/** How many elements of each list FULL shows. */
function readFullLimit(args: Arguments): number {
  if (!args.accept("FULL")) throw misusedSubcommand(args);
  if (!args.hasNext) return DEFAULT_FULL_COUNT;
  if (args.remaining !== 2 || !args.accept("COUNT")) throw misusedSubcommand(args);
  const count = args.integer();
  return count < 0 ? DEFAULT_FULL_COUNT : count || Infinity;
}

const streamInfo = defineCommand({
  name: "XINFO STREAM",
  summary: "Describes a stream, in outline or with its entries, groups and consumers.",
  syntax: "key [FULL [COUNT count:int]]",
  arity: -3,
  ...INFO_TRAITS,
  run(call, args) {
    const { reply } = call;
    const stream = requireStream(call, args.next());
    if (args.hasNext) return replyFull(reply, stream, readFullLimit(args));
    reply.map(OUTLINE_PAIRS + 3);
    replyOutline(reply, stream);
    field(reply, "groups").integer(stream.groupCount);
    replyEntryOrNull(field(reply, "first-entry"), stream.entries.seek(MIN_ID));
    replyEntryOrNull(field(reply, "last-entry"), stream.entries.seekBack(MAX_ID));
  },
});

const groupsInfo = defineCommand({
  name: "XINFO GROUPS",
  summary: "Lists the groups of a stream, and how far each has read.",
  syntax: "key",
  arity: 3,
  ...INFO_TRAITS,
  run(call, args) {
    const { reply } = call;
    const stream = requireStream(call, args.next());
    replyEach(reply, stream.allGroups(), (group) => {
      reply.map(PROGRESS_PAIRS + 3);
      field(reply, "name").bulkText(group.name);
      field(reply, "consumers").integer(group.consumers.size);
      field(reply, "pending").integer(group.pending.size);
      replyProgress(reply, stream, group);
    });
  },
});

const consumersInfo = defineCommand({
  name: "XINFO CONSUMERS",
  summary: "Lists the consumers of a group, and how long each has been idle.",
  syntax: "key group",
  arity: 4,
  ...INFO_TRAITS,
  tips: ["nondeterministic_output"],
  run(call, args) {
    const { reply, nowMs } = call;
    const key = args.next();
    const group = requireGroup(requireStream(call, key), key, args.next());
    replyEach(reply, group.consumers.sorted(), ({ name, pending, seenMs, activeMs }) => {
      reply.map(4);
      field(reply, "name").bulkText(name);
      field(reply, "pending").integer(pending.size);
      field(reply, "idle").integer(Math.max(0, nowMs - seenMs));
      field(reply, "inactive").integer(activeMs === UNKNOWN ? UNKNOWN : Math.max(0, nowMs - activeMs));
    });
  },
});

export const infoCommands = [
  defineCommand({ name: "XINFO", summary: "Describes streams and their groups.", since: "5.0.0", arity: -2 }),
  consumersInfo,
  groupsInfo,
  streamInfo,
  helpCommand("XINFO", "5.0.0", ["stream"]),
];
