import { type Arguments, CommandError, type ModuleCall, type Slice } from "../../../module-api/index.ts";
import { NOT_AN_INTEGER } from "../errors.ts";
import { isLegacy } from "../path/compile.ts";
import { Document, NO_NODE } from "../storage/document.ts";
import { type Format, NO_FORMAT_IN_RESP2, readFormat, replyAs } from "./replies.ts";
import {
  input,
  jsonCommand,
  optionalPath,
  parseValue,
  replyInteger,
  replyResults,
  unlessRefused,
  updateEach,
} from "./support.ts";

const kinds = ["array"] as const;
const complaint = "not an array";

/** Inserts the rest of the arguments before `index`, or without one at the end. */
function insert(call: ModuleCall, args: Arguments, key: Slice, path: Slice, index?: number): void {
  const added = args.remaining;
  let depth = 0;
  while (args.hasNext) depth = Math.max(depth, parseValue(args.next()).depth);
  const packed = input.slice();
  const lengths = updateEach(call, key, path, {
    kinds,
    complaint,
    values: { packed, depth },
    apply(editor, place, node) {
      const count = editor.document.count(node);
      const position = index === undefined ? count : index < 0 ? count + index : index;
      if (position < 0 || position > count) throw new CommandError("ERR index out of bounds");
      editor.insert(place, position, packed, added);
      return count + added;
    },
  });
  replyResults(call.reply, path, lengths, replyInteger);
}

export const arrappend = jsonCommand("grows", {
  name: "JSON.ARRAPPEND",
  summary: "Adds values to the ends of the arrays at a path.",
  syntax: "key path value [value ...]",
  arity: -4,
  run: (call, args) => insert(call, args, args.next(), args.next()),
});

export const arrinsert = jsonCommand("grows", {
  name: "JSON.ARRINSERT",
  summary: "Inserts values before an index of the arrays at a path.",
  syntax: "key path index value [value ...]",
  arity: -5,
  run: (call, args) => insert(call, args, args.next(), args.next(), args.integer(NOT_AN_INTEGER)),
});

/** The index of the nearest element. A negative one counts from the end. */
function nearest(index: number, count: number): number {
  return Math.max(0, index < 0 ? count + index : Math.min(index, count - 1));
}

export const arrpop = jsonCommand("changes", {
  name: "JSON.ARRPOP",
  summary: "Removes an element, by default the last, from the arrays at a path, and replies with it.",
  syntax: "key [FORMAT format] [path [index]]",
  arity: -2,
  run(call, args) {
    const key = args.next();
    let format: Format = "STRINGS";
    if (args.remaining > 1 && args.accept("FORMAT")) {
      format = readFormat(args, "STRING");
      if (call.reply.protocol === 2) throw NO_FORMAT_IN_RESP2;
    }
    const path = optionalPath(args);
    const readIndex = () => (args.hasNext ? args.integer(NOT_AN_INTEGER) : -1);
    // RedisJSON pops the last element for an index that is no integer, and what it has done must be repeated.
    const index = call.isReplay ? (unlessRefused(readIndex) ?? -1) : readIndex();
    if (format !== "STRINGS" && isLegacy(path)) {
      throw new CommandError("Legacy paths are supported only with FORMAT STRINGS");
    }
    const popped = updateEach(call, key, path, {
      kinds,
      complaint,
      apply(editor, place, node) {
        const { document } = editor;
        const count = document.count(node);
        if (count === 0) return NO_NODE;
        const position = nearest(index, count);
        const copy = input.length;
        input.value(document, document.element(node, position));
        editor.remove(place, [position, position + 1]);
        return copy;
      },
    });
    const copies = Document.over(input.slice());
    replyResults(call.reply, path, popped, (reply, node) =>
      node === NO_NODE ? reply.null() : replyAs(reply, format, copies, node),
    );
  },
});

export const arrtrim = jsonCommand("changes", {
  name: "JSON.ARRTRIM",
  summary: "Keeps only a range of the arrays at a path.",
  syntax: "key path start stop",
  arity: -5,
  run(call, args) {
    const [key, path] = args.take(2);
    const start = args.integer(NOT_AN_INTEGER);
    const stop = args.integer(NOT_AN_INTEGER);
    const lengths = updateEach(call, key, path, {
      kinds,
      complaint,
      apply(editor, place, node) {
        const count = editor.document.count(node);
        const first = start >= count ? count : nearest(start, count);
        const end = Math.max(first, Math.min(nearest(stop, count) + 1, count));
        const runs = [...(first > 0 ? [0, first] : []), ...(end < count ? [end, count] : [])];
        if (runs.length > 0) editor.remove(place, runs);
        editor.isChanged = true;
        return end - first;
      },
    });
    replyResults(call.reply, path, lengths, replyInteger);
  },
});
