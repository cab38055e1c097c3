/** What the commands share. */
import {
  type Arguments,
  CommandError,
  type ModuleCall,
  type ModuleCommand,
  type Reply,
  Slice,
  WRONG_TYPE,
  wrongArity,
} from "../../../module-api/index.ts";
import { documentOf, JSON_TYPE } from "../data-type.ts";
import { Editor } from "../editor.ts";
import { NO_DOCUMENT, NOT_A_DOCUMENT, noPathOr } from "../errors.ts";
import { MAX_ARGUMENT_DEPTH } from "../limits.ts";
import { compilePath, isLegacy } from "../path/compile.ts";
import { Document, type Node } from "../storage/document.ts";
import type { Kind } from "../storage/packed.ts";
import { deepestFirst, type Place } from "../storage/place.ts";
import { Packer } from "../storage/scratch.ts";
import { parse } from "../text/parser.ts";
import { Printer } from "../text/printer.ts";

/** These hold nothing from one command to the next. `input` takes the values among a command's arguments. */
export const input = new Packer();
export const printer = new Printer();
const editor = new Editor();

export const LEGACY_ROOT = Slice.from(".");

const ACCESS = {
  reads: { flags: ["readonly"], keys: [{ index: 1, flags: ["ro", "access"] }] },
  changes: { flags: ["write"], keys: [{ index: 1, flags: ["rw", "access", "update"] }] },
  grows: { flags: ["write", "denyoom"], keys: [{ index: 1, flags: ["rw", "access", "update"] }] },
} as const;

type Spec = Omit<ModuleCommand, "flags"> & Required<Pick<ModuleCommand, "run">>;

/** Unless it says otherwise, the command's key is its first argument. */
export function jsonCommand(access: keyof typeof ACCESS, spec: Spec): ModuleCommand {
  const { run } = spec;
  return {
    group: "json",
    since: "1.0.0",
    ...ACCESS[access],
    ...spec,
    run(call, args) {
      try {
        run(call, args);
      } catch (error) {
        throw error === WRONG_TYPE ? NOT_A_DOCUMENT : error;
      } finally {
        input.clear();
        printer.clear();
      }
    },
  };
}

export function optionalPath(args: Arguments): Slice {
  return args.hasNext ? args.next() : LEGACY_ROOT;
}

/** The word after a keyword. */
export function operand(args: Arguments): Slice {
  if (!args.hasNext) throw wrongArity(args.at(0).toString().toLowerCase());
  return args.next();
}

/** Undefined for a `CommandError`, where RedisJSON takes one to mean that there is nothing. */
export function unlessRefused<Result>(attempt: () => Result): Result | undefined {
  try {
    return attempt();
  } catch (error) {
    if (error instanceof CommandError) return undefined;
    throw error;
  }
}

export function readDocument(call: ModuleCall, key: Slice): Document | undefined {
  const stored = call.read(key, JSON_TYPE);
  return stored && documentOf(stored);
}

/** Packed values in `input`, and how deeply the deepest is nested. */
export interface Values {
  readonly packed: Slice;
  readonly depth: number;
}

export function parseValue(text: Slice): Values {
  const start = input.length;
  const depth = parse(text, input, MAX_ARGUMENT_DEPTH);
  return { packed: input.slice(start), depth };
}

/** For the commands whose syntax errors have a code in RedisJSON. */
export function parseOperand(text: Slice): Document {
  try {
    return Document.over(parseValue(text).packed);
  } catch (error) {
    throw error instanceof CommandError ? new CommandError(`ERR ${error.message}`) : error;
  }
}

/** Runs `change` on the key's document, which may not exist, and keeps the outcome unless it throws. */
export function edit<Result>(call: ModuleCall, key: Slice, change: (editor: Editor) => Result): Result {
  editor.open(call, key, call.edit(key, JSON_TYPE));
  try {
    const result = change(editor);
    editor.commit();
    return result;
  } finally {
    editor.close();
  }
}

/** What a command does to each value of some kinds that its path finds. */
export interface Update<Result> {
  readonly kinds: readonly Kind[];
  /** Ends the error for a legacy path that finds no such value. Without it, that is no error. */
  readonly complaint: string | undefined;
  /** What it adds to each. */
  readonly values?: Values;
  /** `node` is where the place now is in `editor.document`. */
  apply(editor: Editor, place: Place, node: Node): Result;
}

/** A result for each value that the path finds: undefined for one of another kind. */
export function updateEach<Result>(
  call: ModuleCall,
  key: Slice,
  path: Slice,
  { kinds, complaint, values, apply }: Update<Result>,
): (Result | undefined)[] {
  return edit(call, key, (editor) => {
    if (!editor.exists) throw NO_DOCUMENT;
    const places = editor.find(compilePath(path));
    const { document } = editor;
    const results = places.map((): Result | undefined => undefined);
    const order = deepestFirst(places).filter((index) => kinds.includes(document.kind(places[index].node)));
    if (order.length === 0 && complaint !== undefined && isLegacy(path)) throw noPathOr(complaint);
    if (values !== undefined && order.length > 0) {
      editor.checkRoom(places[order[0]].depth + 1 + values.depth, order.length * values.packed.length);
    }
    for (const index of order) results[index] = apply(editor, places[index], editor.nodeOf(places[index]));
    return results;
  });
}

/** An array with a null for each undefined; for a legacy path, only the last of the other results. */
export function replyResults<Result>(
  reply: Reply,
  path: Slice,
  results: readonly (Result | undefined)[],
  write: (reply: Reply, result: Result) => void,
): void {
  if (isLegacy(path)) return write(reply, results.findLast((result) => result !== undefined) as Result);
  reply.array(results.length);
  for (const result of results) {
    if (result === undefined) reply.null();
    else write(reply, result);
  }
}

export function replyInteger(reply: Reply, value: number): void {
  reply.integer(value);
}
