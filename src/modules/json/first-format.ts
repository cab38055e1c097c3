/** Reads the files of ReJSON 1.0, which hold a document node by node, each after a number for its kind. */
import type { Loader, Slice } from "../../module-api/index.ts";
import { MAX_DEPTH } from "./limits.ts";
import { Document } from "./storage/document.ts";
import { ARRAY, FALSE, NULL, OBJECT, TRUE } from "./storage/packed.ts";
import { Packer } from "./storage/scratch.ts";
import { Printer } from "./text/printer.ts";

const KINDS = { null: 1, string: 2, number: 4, integer: 8, boolean: 16, object: 32, array: 64, member: 128 };

/** Returns JSON text, so that the parser checks it as it does any other. */
export function readFirstFormat(input: Loader): Slice {
  const packer = new Packer();
  readNode(input, packer, 1);
  const document = Document.over(packer.slice());
  return new Printer().value(document, document.root).slice();
}

function readNode(input: Loader, out: Packer, depth: number): void {
  const kind = input.unsigned();
  if (kind === KINDS.null) out.byte(NULL);
  else if (kind === KINDS.string) out.string(input.bytes());
  else if (kind === KINDS.integer) out.integer(BigInt.asIntN(64, input.bigUnsigned()));
  else if (kind === KINDS.boolean) out.byte(input.bytes().toString().startsWith("1") ? TRUE : FALSE);
  else if (kind === KINDS.number) out.double(finite(input.double()));
  else if (kind === KINDS.object || kind === KINDS.array) readContainer(input, out, kind === KINDS.object, depth);
  else throw new Error(`a JSON node of unknown kind ${kind}`);
}

function finite(value: number): number {
  if (!Number.isFinite(value)) throw new Error("a JSON number that is not finite");
  return value;
}

function readContainer(input: Loader, out: Packer, isObject: boolean, depth: number): void {
  if (depth > MAX_DEPTH) throw new Error("a JSON document that is nested too deeply");
  const start = out.header(isObject ? OBJECT : ARRAY);
  for (let left = input.unsigned(); left > 0; left--) {
    if (isObject) {
      if (input.unsigned() !== KINDS.member) throw new Error("a JSON object with something other than members");
      out.string(input.bytes());
    }
    readNode(input, out, depth + 1);
  }
  out.close(start);
}
