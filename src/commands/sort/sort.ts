import type { Arguments } from "../../engine/arguments.ts";
import type { Call } from "../../engine/call.ts";
import { defineCommand } from "../../engine/command.ts";
import { ListEditor } from "../../keyspace/list/editor.ts";
import { INLINE_HEADER_BYTES } from "../../keyspace/list/list.ts";
import { ValueType } from "../../keyspace/values.ts";
import { Slice } from "../../memory/slice.ts";
import { OUT_OF_MEMORY } from "../../protocol/errors.ts";
import { BatchedEffect } from "../batched-effect.ts";
import { firstKey } from "../keys.ts";
import { replyBulkOrNull } from "../replies.ts";
import { Column } from "./column.ts";
import { findSortKeys, SOURCE_KEY, SortOptions } from "./options.ts";
import { byteOrder, firstInOrder, numericOrder } from "./ordering.ts";
import { readSource, type Source } from "./source.ts";

const EMPTY_LIST = Slice.from(new Uint8Array(INLINE_HEADER_BYTES));

/** The elements that LIMIT leaves. */
interface Selection {
  readonly count: number;
  at(position: number): Slice;
}

function select(call: Call, source: Source, options: SortOptions): Selection {
  const { keepsOrder, isDescending } = options;
  const { start, end } = options.rangeOf(source.size);
  // A set's order differs from server to server, so it must reach neither the data nor a script.
  const needsAnOrder = !source.hasOrder && (options.destination !== undefined || call.origin === "lua");
  if (keepsOrder && !needsAnOrder) {
    const elements = copyRange(call, source, start, end, isDescending);
    return { count: end - start, at: (position) => elements.at(position) };
  }
  const elements = copyRange(call, source, 0, source.size, false);
  const orderOf = keepsOrder || options.isAlpha ? byteOrder : numericOrder;
  const compare = orderOf(call, elements, keepsOrder ? undefined : options.by, isDescending ? -1 : 1);
  const order = firstInOrder(source.size, end, compare);
  return { count: end - start, at: (position) => elements.at(order[start + position]) };
}

function copyRange({ engine }: Call, source: Source, start: number, end: number, isBackwards: boolean): Column {
  const elements = new Column(engine.memory, end - start);
  if (start < end) source.copy(start, end, isBackwards, elements);
  return elements;
}

function eachOutput(
  { db }: Call,
  selection: Selection,
  { gets }: SortOptions,
  visit: (output: Slice | undefined) => void,
): void {
  for (let i = 0; i < selection.count; i++) {
    const element = selection.at(i);
    if (gets.length === 0) visit(element);
    for (let get = 0; get < gets.length; get++) visit(gets[get].lookUp(db, element));
  }
}

function store(call: Call, key: Slice, outputs: Column): void {
  const { db } = call;
  if (outputs.length === 0) return void db.delete(key);
  call.engine.memory.require(outputs.byteLength + outputs.length);
  const record = db.createInline(key, db.edit(key), ValueType.List, EMPTY_LIST);
  const list = new ListEditor(db, key, record, call.config["list-max-listpack-size"]);
  list.expect(outputs.length, outputs.byteLength);
  for (let i = 0; i < outputs.length; i++) list.push("RIGHT", outputs.at(i));
  list.commit("sortstore");
}

/** A replay might break ties otherwise, or find other fields expired, so it is given the result itself. */
function propagateResult(call: Call, key: Slice, outputs: Column): void {
  call.propagate("DEL", key);
  const pushes = new BatchedEffect(call, ["RPUSH", key]);
  for (let i = 0; i < outputs.length; i++) pushes.add(outputs.at(i));
  pushes.flush();
}

function runSort(call: Call, args: Arguments, mayStore: boolean): void {
  const { db, reply, engine } = call;
  const key = args.next();
  const options = new SortOptions(call, args, mayStore);
  const { destination, by, gets } = options;
  const selection = select(call, readSource(db, key), options);
  const count = selection.count * Math.max(gets.length, 1);
  if (destination === undefined) {
    reply.array(count);
    return eachOutput(call, selection, options, (output) => {
      // GET can repeat a large value any number of times.
      if (gets.length > 0 && (output?.length ?? 0) > engine.memory.headroomBytes) throw OUT_OF_MEMORY;
      replyBulkOrNull(reply, output);
    });
  }
  const outputs = new Column(engine.memory, count);
  const empty = new Slice();
  eachOutput(call, selection, options, (output) => outputs.push(output ?? empty));
  store(call, destination, outputs);
  const readsOtherKeys = by?.namesKeys || gets.some((pattern) => pattern.namesKeys);
  if (call.isLogged && readsOtherKeys && count > 0) propagateResult(call, destination, outputs);
  reply.integer(count);
}

const SYNTAX = "key [BY pattern] [LIMIT offset:int count:int] [GET pattern]... [ASC | DESC] [ALPHA]";
const ACL = ["set", "sortedset", "list", "dangerous"] as const;
const READ_KEYS = [...firstKey("ro", "access"), { flags: SOURCE_KEY.flags }];

export const sort = defineCommand({
  name: "SORT",
  summary: "Sorts the elements of a list, set or sorted set, and lists or stores them.",
  syntax: `${SYNTAX} [STORE destination:key]`,
  since: "1.0.0",
  arity: -2,
  flags: ["write", "denyoom"],
  acl: ACL,
  keys: [...READ_KEYS, { flags: ["ow", "update"] }],
  findKeys: findSortKeys,
  run: (call, args) => runSort(call, args, true),
});

export const sortReadOnly = defineCommand({
  name: "SORT_RO",
  summary: "Sorts the elements of a list, set or sorted set, and lists them.",
  syntax: SYNTAX,
  since: "7.0.0",
  arity: -2,
  flags: ["readonly"],
  acl: ACL,
  keys: READ_KEYS,
  findKeys: () => [SOURCE_KEY],
  run: (call, args) => runSort(call, args, false),
});
