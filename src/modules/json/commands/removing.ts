import type { Arguments, ModuleCall, Slice } from "../../../module-api/index.ts";
import { JSON_TYPE } from "../data-type.ts";
import type { Editor } from "../editor.ts";
import { NO_DOCUMENT } from "../errors.ts";
import { compilePath } from "../path/compile.ts";
import type { Document, Node } from "../storage/document.ts";
import { isNumeric } from "../storage/packed.ts";
import { deepestFirst, outermost, type Place } from "../storage/place.ts";
import { EMPTY_ARRAY, EMPTY_OBJECT, Packer } from "../storage/scratch.ts";
import { edit, jsonCommand, optionalPath } from "./support.ts";

const ZERO = new Packer().integer(0).slice();

function runsOf(positions: number[]): number[] {
  const runs: number[] = [];
  for (const position of positions.sort((a, b) => a - b)) {
    if (runs.at(-1) === position) runs[runs.length - 1]++;
    else runs.push(position, position + 1);
  }
  return runs;
}

/** Each container is changed once, however many of its entries go. */
function removeAll(editor: Editor, places: Place[]): number {
  const byParent = new Map<Node, { parent: Place; positions: number[] }>();
  for (const place of places) {
    const parent = place.parent as Place;
    const group = byParent.get(parent.node) ?? { parent, positions: [] };
    byParent.set(parent.node, group);
    group.positions.push(place.position);
  }
  const groups = [...byParent.values()];
  for (const index of deepestFirst(groups.map(({ parent }) => parent))) {
    editor.remove(groups[index].parent, runsOf(groups[index].positions));
  }
  return places.length;
}

function deletePath(call: ModuleCall, args: Arguments): void {
  const key = args.next();
  const text = optionalPath(args);
  if (call.read(key, JSON_TYPE) === undefined) return call.reply.integer(0);
  const path = compilePath(text);
  call.setEvent("json.del");
  if (path.first === undefined) call.reply.integer(Number(call.delete(key, call.db, "json.del")));
  else call.reply.integer(edit(call, key, (editor) => removeAll(editor, outermost(editor.find(path)))));
}

const DELETION = { syntax: "key [path]", arity: -2, run: deletePath };

export const del = jsonCommand("changes", {
  name: "JSON.DEL",
  summary: "Removes the values at a path, or the whole key for the root.",
  ...DELETION,
});

export const forget = jsonCommand("changes", { name: "JSON.FORGET", summary: "The same as JSON.DEL.", ...DELETION });

/** What clearing the value makes of it, unless that changes nothing. */
function cleared(document: Document, node: Node): Slice | undefined {
  const kind = document.kind(node);
  if (isNumeric(kind)) return document.number(node) === 0 ? undefined : ZERO;
  if ((kind !== "array" && kind !== "object") || !document.entries(node).next()) return undefined;
  return kind === "array" ? EMPTY_ARRAY : EMPTY_OBJECT;
}

export const clear = jsonCommand("changes", {
  name: "JSON.CLEAR",
  summary: "Empties the arrays and objects at a path, and sets the numbers to 0.",
  syntax: "key [path]",
  since: "2.0.0",
  arity: -2,
  run(call, args) {
    const count = edit(call, args.next(), (editor) => {
      if (!editor.exists) throw NO_DOCUMENT;
      let changed = 0;
      for (const place of outermost(editor.find(compilePath(optionalPath(args))))) {
        const node = editor.nodeOf(place);
        const value = cleared(editor.document, node);
        if (value === undefined) continue;
        editor.replace(place, value);
        changed++;
      }
      return changed;
    });
    call.reply.integer(count);
  },
});
