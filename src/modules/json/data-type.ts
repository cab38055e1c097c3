/**
 * A small document is stored packed, beside its key, and a large one as a tree. In files it is what RedisJSON writes:
 * one string of JSON text.
 */
import { defineType, type Loader, type Memory, type ModuleCall, Slice } from "../../module-api/index.ts";
import { readFirstFormat } from "./first-format.ts";
import { MAX_DEPTH, MAX_DOCUMENT_BYTES } from "./limits.ts";
import { Document } from "./storage/document.ts";
import { Packer } from "./storage/scratch.ts";
import { Tree } from "./storage/tree.ts";
import { parse } from "./text/parser.ts";
import { Printer } from "./text/printer.ts";

export type Stored = Slice | Tree;

/** Up to here, to copy a document for each change costs about a microsecond. */
export const MAX_INLINE_BYTES = 16 * 1024;

const printer = new Printer();
const packer = new Packer();

export function documentOf(stored: Stored): Document {
  return stored instanceof Slice ? Document.over(stored) : stored.read();
}

/** Makes this packed value the key's document. */
export function store(call: ModuleCall, key: Slice, packed: Slice): void {
  if (packed.length <= MAX_INLINE_BYTES) call.set(key, JSON_TYPE, packed);
  else call.create(key, JSON_TYPE, (memory) => new Tree(memory, packed, call.isReplay ? Infinity : MAX_DOCUMENT_BYTES));
}

function readText(input: Loader): Slice {
  if (input.version === 0) return readFirstFormat(input);
  if (input.version === 1) throw new Error("RedisJSON has no format 1");
  const text = input.bytes();
  // Format 2 may go on with the names of a search index, which RedisJSON ignores too.
  if (input.version === 2 && input.unsigned() > 0) {
    input.bytes();
    input.bytes();
  }
  return text;
}

export const JSON_TYPE = defineType<Stored>({
  name: "ReJSON-RL",
  version: 3,

  save(stored, out) {
    const document = documentOf(stored);
    const text = printer.begin().value(document, document.root).slice();
    // A large text's memory is not used again once the printer is cleared.
    out.bytes(printer.clear().region === text.region ? text.copy() : text);
  },

  load(input: Loader, memory: Memory) {
    try {
      parse(readText(input), packer, MAX_DEPTH);
      return packer.length <= MAX_INLINE_BYTES ? packer.slice().copy() : new Tree(memory, packer.slice());
    } finally {
      packer.clear();
    }
  },

  /** The objects that stand for a tree. */
  sizeOf: () => 96,
});
