import type { Arguments } from "../../engine/arguments.ts";
import { readTimeoutMs } from "../../engine/blocking.ts";
import type { Call } from "../../engine/call.ts";
import { defineCommand } from "../../engine/command.ts";
import type { KeySpec } from "../../engine/key-specs.ts";
import type { ListEditor } from "../../keyspace/list/editor.ts";
import type { Side } from "../../keyspace/list/entries.ts";
import { ValueType } from "../../keyspace/values.ts";
import { NONE } from "../../memory/heap.ts";
import { Slice } from "../../memory/slice.ts";
import { editList, popEvent, pushEvent, SIDES } from "./shared.ts";

const KEYS: KeySpec[] = [
  { index: 1, flags: ["rw", "access", "delete"] },
  { index: 2, flags: ["rw", "insert"] },
];
const KEYS_SYNTAX = "source:key destination:key";
const SIDES_SYNTAX = "(LEFT | RIGHT) (LEFT | RIGHT)";

interface Move {
  readonly source: Slice;
  readonly destination: Slice;
  readonly from: Side;
  readonly to: Side;
}

function readMove(args: Arguments): Move {
  return { source: args.next(), destination: args.next(), from: args.oneOf(SIDES), to: args.oneOf(SIDES) };
}

function readTailToHead(args: Arguments): Move {
  return { source: args.next(), destination: args.next(), from: "RIGHT", to: "LEFT" };
}

/** Moves an element and replies with it. Returns false, with no reply, if the source is missing. */
function moveElement(call: Call, { source, destination, from, to }: Move): boolean {
  const { db } = call;
  const record = db.edit(source, ValueType.List);
  if (record === NONE) return false;
  const list = editList(call, source, record);
  const element = list.peek(from);
  call.reply.bulk(element);
  if (source.equals(destination)) {
    if (from !== to && list.length > 1) rotate(call, list, from, to);
    list.commit(pushEvent(to));
  } else {
    const target = editList(call, destination, db.edit(destination, ValueType.List));
    target.expect(1, element.length);
    target.push(to, element);
    target.commit(pushEvent(to));
    list.drop(from, 1);
  }
  list.commit(popEvent(from));
  return true;
}

/** The element waits in a borrowed buffer, since either step may move the list's memory. */
function rotate({ engine }: Call, list: ListEditor, from: Side, to: Side): void {
  const element = list.peek(from);
  const buffer = engine.pool.take(Math.max(1, element.length));
  try {
    const copy = new Slice(buffer, 0, element.copyTo(buffer, 0));
    list.push(to, copy);
    list.drop(from, 1);
  } finally {
    engine.pool.give(buffer);
  }
}

/** Returns whether an element was moved. The timeout is the next argument. */
function moveOrWait(call: Call, args: Arguments, move: Move): boolean {
  const timeoutMs = readTimeoutMs(call, args, "seconds");
  if (moveElement(call, move)) return true;
  if (call.mayBlock) call.engine.blocking.wait(call, args, { keys: [move.source], type: ValueType.List, timeoutMs });
  else call.reply.null();
  return false;
}

const lmove = defineCommand({
  name: "LMOVE",
  summary: "Moves an element from one end of a list to one end of another, or of the same, and replies with it.",
  syntax: `${KEYS_SYNTAX} ${SIDES_SYNTAX}`,
  since: "6.2.0",
  arity: 5,
  flags: ["write", "denyoom"],
  acl: ["list"],
  isQuick: true,
  keys: KEYS,
  run(call, args) {
    if (!moveElement(call, readMove(args))) call.reply.null();
  },
});

const rpoplpush = defineCommand({
  name: "RPOPLPUSH",
  summary: "Moves the tail of a list to the head of another, or of the same, and replies with it.",
  syntax: KEYS_SYNTAX,
  since: "1.2.0",
  deprecated: { since: "6.2.0", use: "LMOVE with RIGHT LEFT" },
  arity: 3,
  flags: ["write", "denyoom"],
  acl: ["list"],
  isQuick: true,
  keys: KEYS,
  run(call, args) {
    if (!moveElement(call, readTailToHead(args))) call.reply.null();
  },
});

const blmove = defineCommand({
  name: "BLMOVE",
  summary: "Like LMOVE, but waits for the source to exist.",
  syntax: `${KEYS_SYNTAX} ${SIDES_SYNTAX} timeout:float`,
  since: "6.2.0",
  arity: 6,
  flags: ["write", "denyoom", "blocking"],
  acl: ["list"],
  isQuick: true,
  keys: KEYS,
  run(call, args) {
    const move = readMove(args);
    if (moveOrWait(call, args, move)) call.propagate("LMOVE", move.source, move.destination, args.at(3), args.at(4));
  },
});

const brpoplpush = defineCommand({
  name: "BRPOPLPUSH",
  summary: "Like RPOPLPUSH, but waits for the source to exist.",
  syntax: `${KEYS_SYNTAX} timeout:float`,
  since: "2.2.0",
  deprecated: { since: "6.2.0", use: "BLMOVE with RIGHT LEFT" },
  arity: 4,
  flags: ["write", "denyoom", "blocking"],
  acl: ["list"],
  isQuick: true,
  keys: KEYS,
  run(call, args) {
    const move = readTailToHead(args);
    if (moveOrWait(call, args, move)) call.propagate("RPOPLPUSH", move.source, move.destination);
  },
});

export const moveCommands = [lmove, rpoplpush, blmove, brpoplpush];
