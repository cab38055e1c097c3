/** The commands that describe the values at a path. They differ in what a missing key or value means. */
import {
  type Arguments,
  CommandError,
  defineCommand,
  type ModuleCall,
  type Reply,
  type Slice,
  wrongArity,
} from "../../../module-api/index.ts";
import { areEqual } from "../compare.ts";
import { expectedKind, NO_DOCUMENT, NO_PATH, NOT_AN_INTEGER, noPathOr } from "../errors.ts";
import { compilePath, isLegacy } from "../path/compile.ts";
import { findNodes } from "../path/evaluate.ts";
import { Meter } from "../path/meter.ts";
import type { Document, Node } from "../storage/document.ts";
import { hasNames, isTable, type Kind, skip } from "../storage/packed.ts";
import { CAPACITY, tableBytesOf } from "../storage/table.ts";
import { replyBracketed, replyEach } from "./replies.ts";
import { jsonCommand, optionalPath, parseOperand, readDocument, unlessRefused } from "./support.ts";

/** An error to throw, or a reply to write. */
type Outcome = CommandError | ((reply: Reply) => void);
const NULL_REPLY: Outcome = (reply) => reply.null();

interface Inspection {
  /** The kind that it describes, if not all, and the error if a legacy path finds another first. */
  readonly only?: { readonly kind: Kind; readonly otherwise: CommandError };
  readonly noKey: Outcome;
  readonly noKeyIfLegacy: Outcome;
  /** For a legacy path that finds nothing. If this is no error, nor is a legacy path that is not valid. */
  readonly noValue: Outcome;
  describe(reply: Reply, document: Document, node: Node): void;
}

function conclude(reply: Reply, outcome: Outcome): void {
  if (outcome instanceof CommandError) throw outcome;
  outcome(reply);
}

function inspect(call: ModuleCall, key: Slice, text: Slice, inspection: Inspection): void {
  const { reply } = call;
  const { only, noValue, describe } = inspection;
  const document = readDocument(call, key);
  if (document === undefined) return conclude(reply, isLegacy(text) ? inspection.noKeyIfLegacy : inspection.noKey);
  const isWanted = (node: Node) => only === undefined || document.kind(node) === only.kind;
  if (!isLegacy(text)) {
    const nodes = findNodes(document, compilePath(text));
    return replyEach(reply, nodes, (node) => (isWanted(node) ? describe(reply, document, node) : reply.null()));
  }
  const path = noValue instanceof CommandError ? compilePath(text) : unlessRefused(() => compilePath(text));
  const node = path && findNodes(document, path).at(0);
  if (node === undefined) return conclude(reply, noValue);
  if (!isWanted(node)) throw only?.otherwise;
  describe(reply, document, node);
}

function inspector(name: string, summary: string, inspection: Inspection) {
  const run = (call: ModuleCall, args: Arguments) => inspect(call, args.next(), optionalPath(args), inspection);
  return { name, summary, syntax: "key [path]", arity: -2, run };
}

const replyCount: Inspection["describe"] = (reply, document, node) => reply.integer(document.count(node));

const typeInspector = inspector("JSON.TYPE", "Replies with the kinds of the values at a path.", {
  noKey: NULL_REPLY,
  noKeyIfLegacy: NULL_REPLY,
  noValue: NULL_REPLY,
  describe: (reply, document, node) => reply.bulkText(document.kind(node)),
});

const type = jsonCommand("reads", {
  ...typeInspector,
  run(call, args) {
    if (call.reply.protocol === 3) call.reply.array(1);
    typeInspector.run(call, args);
  },
});

const strlen = inspector("JSON.STRLEN", "Replies with the lengths in bytes of the strings at a path.", {
  only: { kind: "string", otherwise: expectedKind("string") },
  noKey: NO_DOCUMENT,
  noKeyIfLegacy: NULL_REPLY,
  noValue: NO_PATH,
  describe: (reply, document, node) => reply.integer(document.string(node).length),
});

const arrlen = inspector("JSON.ARRLEN", "Replies with the lengths of the arrays at a path.", {
  only: { kind: "array", otherwise: noPathOr("not an array") },
  noKey: NO_DOCUMENT,
  noKeyIfLegacy: NULL_REPLY,
  noValue: NO_PATH,
  describe: replyCount,
});

const objlen = inspector("JSON.OBJLEN", "Replies with the numbers of members of the objects at a path.", {
  only: { kind: "object", otherwise: expectedKind("object") },
  noKey: noPathOr("not an object"),
  noKeyIfLegacy: NULL_REPLY,
  noValue: NULL_REPLY,
  describe: replyCount,
});

const objkeys = inspector("JSON.OBJKEYS", "Replies with the names of the members of the objects at a path.", {
  only: { kind: "object", otherwise: noPathOr("not an object") },
  noKey: NO_DOCUMENT,
  noKeyIfLegacy: NULL_REPLY,
  noValue: NULL_REPLY,
  describe(reply, document, node) {
    reply.array(document.count(node));
    for (const entries = document.entries(node); entries.next(); ) reply.bulk(document.string(entries.start));
  },
});

const resp = inspector("JSON.RESP", "Replies with the values at a path as nested arrays.", {
  noKey: NULL_REPLY,
  noKeyIfLegacy: NULL_REPLY,
  noValue: NO_PATH,
  describe: replyBracketed,
});

function bytesOf(document: Document, node: Node): number {
  const { view } = document.region;
  const tag = document.tag(node);
  let bytes = skip(view, node) - node;
  if (!isTable(tag)) return bytes;
  for (const entries = document.entries(node); entries.next(); ) {
    bytes += entries.value - entries.start + bytesOf(document, entries.value);
  }
  return bytes + tableBytesOf(view.getInt32(document.table(node) + CAPACITY, true), hasNames(tag));
}

const debug = defineCommand({
  name: "JSON.DEBUG",
  summary: "Looks at how documents are stored.",
  group: "json",
  since: "1.0.0",
  arity: -2,
});

const debugMemory = jsonCommand("reads", {
  ...inspector("JSON.DEBUG MEMORY", "Replies with the bytes that the values at a path take.", {
    noKey: (reply) => reply.array(0),
    noKeyIfLegacy: (reply) => reply.integer(0),
    noValue: NO_PATH,
    describe: (reply, document, node) => reply.integer(bytesOf(document, node)),
  }),
  arity: -3,
  keys: [{ index: 2, flags: ["ro"] }],
});

const debugHelp = defineCommand({
  ...debug,
  name: "JSON.DEBUG HELP",
  summary: "Lists the subcommands.",
  run({ reply }) {
    reply.array(2);
    reply.bulkText("MEMORY <key> [path] - reports memory usage");
    reply.bulkText("HELP                - this message");
  },
});

/** An `end` of 0 means the array's. A `start` past the last element means that one. */
function indexOf(document: Document, array: Node, wanted: Document, start: number, end: number, meter: Meter): number {
  const count = document.count(array);
  const last = (end > 0 ? end : count + end) - 1;
  const entries = document.entries(array);
  entries.pass(Math.max(0, start < 0 ? count + start : Math.min(start, count - 1)));
  while (entries.position < last && entries.next()) {
    if (areEqual(document, entries.value, wanted, wanted.root, true, meter)) return entries.position;
  }
  return -1;
}

const arrindex = jsonCommand("reads", {
  name: "JSON.ARRINDEX",
  summary: "Replies with the first index of a value in the arrays at a path, or -1.",
  syntax: "key path value [start [stop]]",
  arity: -4,
  run(call, args) {
    const [key, path, value] = args.take(3);
    const start = args.hasNext ? args.integer(NOT_AN_INTEGER) : 0;
    const end = args.hasNext ? args.integer(NOT_AN_INTEGER) : 0;
    if (args.hasNext) throw wrongArity("json.arrindex");
    const wanted = parseOperand(value);
    let meter: Meter | undefined;
    inspect(call, key, path, {
      only: { kind: "array", otherwise: expectedKind("array") },
      noKey: NO_PATH,
      noKeyIfLegacy: NO_PATH,
      noValue: NO_PATH,
      describe(reply, document, node) {
        meter ??= new Meter(document.size);
        reply.integer(indexOf(document, node, wanted, start, end, meter));
      },
    });
  },
});

export const INSPECTION_COMMANDS = [
  type,
  ...[strlen, arrlen, objlen, objkeys, resp].map((spec) => jsonCommand("reads", spec)),
  arrindex,
  debug,
  debugMemory,
  debugHelp,
];
