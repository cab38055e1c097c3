import {
  type Arguments,
  CommandError,
  type ModuleCall,
  Slice,
  SYNTAX_ERROR,
  wrongArity,
} from "../../../module-api/index.ts";
import { JSON_TYPE, MAX_INLINE_BYTES, store } from "../data-type.ts";
import { Editor } from "../editor.ts";
import { TOO_LARGE } from "../errors.ts";
import { MAX_DOCUMENT_BYTES } from "../limits.ts";
import { compilePath } from "../path/compile.ts";
import { follow } from "../path/evaluate.ts";
import type { Path } from "../path/path.ts";
import { Document, type Node } from "../storage/document.ts";
import { skip } from "../storage/packed.ts";
import { deepestFirst, outermost, type Place } from "../storage/place.ts";
import { EMPTY_OBJECT } from "../storage/scratch.ts";
import { treeBytesOf } from "../storage/tree.ts";
import { edit, jsonCommand, operand, parseValue, type Values } from "./support.ts";

const NOT_AT_ROOT = new CommandError("ERR new objects must be created at the root");
const CONDITIONS = ["NX", "XX"] as const;
type Condition = (typeof CONDITIONS)[number];

function readOptions(args: Arguments, conditions: readonly Condition[]): Condition | undefined {
  let condition: Condition | undefined;
  while (args.hasNext) {
    if (args.accept("FORMAT")) {
      const format = operand(args);
      if (!format.equalsText("JSON") && !format.equalsText("STRING")) throw new CommandError("ERR wrong format");
      continue;
    }
    if (condition !== undefined) throw SYNTAX_ERROR;
    condition = args.oneOf(conditions);
  }
  return condition;
}

/** Adds the member that the path's last step names, if its object exists and lacks it. */
function add(editor: Editor, path: Path, { packed, depth }: Values): void {
  const { first, last } = path;
  if (last === undefined) return;
  if (!path.isDefinite) throw new CommandError("Err wrong static path");
  if (last.kind === "indexes") {
    if (editor.find(path).length === 0) throw new CommandError("ERR array index out of range");
    return;
  }
  const root = editor.root();
  const object = follow(editor.document, root, first, last);
  if (object === undefined || editor.document.kind(object.node) !== "object") return;
  if (editor.member(object, last.names[0]) !== undefined) return;
  editor.checkRoom(object.depth + 1 + depth, packed.length);
  editor.addMember(object, last.names[0], packed);
}

function checkRoomAt(editor: Editor, places: readonly Place[], { packed, depth }: Values): void {
  for (const place of places) editor.checkRoom(place.depth + depth, places.length * packed.length);
}

function isRoot(path: Slice): boolean {
  return path.equalsText("$") || path.equalsText(".");
}

function setAt(editor: Editor, text: Slice, value: Values, condition?: Condition): void {
  if (!editor.exists) {
    if (condition === "XX") return;
    if (!isRoot(text)) throw NOT_AT_ROOT;
    return editor.replace(editor.root(), value.packed);
  }
  const path = compilePath(text);
  const places = condition === "NX" ? [] : outermost(editor.find(path));
  if (places.length === 0 && condition !== "XX") return add(editor, path, value);
  checkRoomAt(editor, places, value);
  for (const place of places) editor.replace(place, value.packed);
}

/** Replies OK, or null if the command found nothing to change. */
function editAndReply(call: ModuleCall, key: Slice, change: (editor: Editor) => void): void {
  const isChanged = edit(call, key, (editor) => {
    change(editor);
    return editor.isChanged;
  });
  if (isChanged) call.reply.ok();
  else call.reply.null();
}

export const set = jsonCommand("grows", {
  name: "JSON.SET",
  summary: "Stores a document, or replaces or adds the values at a path.",
  syntax: "key path value [NX | XX]",
  arity: -4,
  run(call, args) {
    const key = args.next();
    const path = args.next();
    const text = args.next();
    const condition = readOptions(args, CONDITIONS);
    if (condition !== undefined || !isRoot(path)) {
      return editAndReply(call, key, (editor) => setAt(editor, path, parseValue(text), condition));
    }
    store(call, key, parseValue(text).packed);
    call.reply.ok();
  },
});

/** Throws unless all the documents can be stored, so that the last does not fail after the first has been. */
function checkMemory(call: ModuleCall, documents: (Slice | undefined)[]): void {
  const sizes = documents.flatMap((packed) =>
    packed && packed.length > MAX_INLINE_BYTES ? [treeBytesOf(packed)] : [],
  );
  if (sizes.length === 0 || documents.length === 1 || call.isReplay) return;
  if (sizes.some((bytes) => bytes > MAX_DOCUMENT_BYTES)) throw TOO_LARGE;
  const memory = call.host.newMemory();
  try {
    for (const bytes of sizes) memory.allocate(bytes);
  } finally {
    memory.release();
  }
}

/** Kept for their buffers. */
const idleEditors: Editor[] = [];
const MAX_IDLE_EDITORS = 16;

export const mset = jsonCommand("grows", {
  name: "JSON.MSET",
  summary: "Sets values in several documents: all of them, or none if one fails.",
  syntax: "key path value [key path value ...]",
  since: "2.6.0",
  arity: -4,
  keys: [{ index: 1, last: -1, step: 3, flags: ["rw", "access", "update"] }],
  run(call, args) {
    if (args.remaining % 3 !== 0) throw wrongArity("json.mset");
    const byKey = new Map<string, Editor>();
    try {
      const parts = Array.from({ length: args.remaining / 3 }, () => {
        const [key, path, text] = args.take(3);
        const name = key.toString();
        const earlier = byKey.get(name);
        const editor = earlier ?? (idleEditors.pop() ?? new Editor()).open(call, key, call.edit(key, JSON_TYPE));
        byKey.set(name, editor);
        // As in RedisJSON, a value that an earlier part removes is not brought back.
        const isUpdate = earlier?.exists && editor.find(compilePath(path)).length > 0;
        return { editor, path, text, isUpdate };
      });
      for (const { editor, path, text, isUpdate } of parts)
        setAt(editor, path, parseValue(text), isUpdate ? "XX" : undefined);
      const editors = [...byKey.values()];
      const documents = editors.map((editor) => editor.prepare());
      checkMemory(call, documents);
      for (const [index, editor] of editors.entries()) editor.commit(documents[index]);
    } finally {
      for (const editor of byKey.values()) {
        editor.close();
        if (idleEditors.length < MAX_IDLE_EDITORS) idleEditors.push(editor);
      }
    }
    call.reply.ok();
  },
});

function bytesAt({ region }: Document, node: Node): Slice {
  return new Slice(region, node, skip(region.view, node));
}

/** Applies a merge patch (RFC 7396). */
function mergeInto(editor: Editor, target: Place, patch: Document, node: Node): void {
  if (patch.kind(node) !== "object") return editor.replace(target, bytesAt(patch, node));
  const current = editor.nodeOf(target);
  if (editor.document.kind(current) !== "object") editor.replace(target, EMPTY_OBJECT);
  for (const entries = patch.entries(node); entries.next(); ) {
    const name = patch.string(entries.start);
    const kind = patch.kind(entries.value);
    const member = editor.member(target, name);
    if (kind === "null") {
      if (member !== undefined) editor.remove(target, [member.position, member.position + 1]);
    } else if (member !== undefined) {
      mergeInto(editor, member, patch, entries.value);
    } else if (kind === "object") {
      editor.addMember(target, name, EMPTY_OBJECT);
      mergeInto(editor, editor.member(target, name) as Place, patch, entries.value);
    } else {
      editor.addMember(target, name, bytesAt(patch, entries.value));
    }
  }
}

export const merge = jsonCommand("grows", {
  name: "JSON.MERGE",
  summary: "Applies a merge patch to the values at a path.",
  syntax: "key path value",
  since: "2.6.0",
  arity: -4,
  run(call, args) {
    const [key, path, text] = args.take(3);
    readOptions(args, []);
    editAndReply(call, key, (editor) => {
      const value = parseValue(text);
      const places = editor.exists ? editor.find(compilePath(path)) : [];
      if (places.length === 0) return setAt(editor, path, value);
      const patch = Document.over(value.packed);
      checkRoomAt(editor, places, value);
      for (const index of deepestFirst(places)) mergeInto(editor, places[index], patch, patch.root);
      editor.isChanged = true;
    });
  },
});
