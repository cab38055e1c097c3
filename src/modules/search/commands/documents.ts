import { defineCommand, type Reply, type Slice } from "../../../module-api/index.ts";
import { readingIndex, UNKNOWN_INDEX } from "../access.ts";
import type { Text } from "../request/collect.ts";
import { writeText } from "../request/reply.ts";
import { hiddenNames } from "../schema/definition.ts";
import type { SearchIndex } from "../search-index.ts";

function writeDocument(reply: Reply, index: SearchIndex, key: Slice): void {
  const id = index.contents.documents.idOf(key);
  const document = id === 0 ? undefined : index.open(id);
  if (document === undefined) return reply.null();
  const hidden = hiddenNames(index.definition);
  const fields: Text[] = [];
  document.each(1, (name, value) => hidden.includes(name.toString()) || fields.push(name, value));
  reply.array(fields.length);
  for (const text of fields) writeText(reply, text);
}

const getDocument = defineCommand({
  name: "FT.GET",
  summary: "Returns the fields of a document, if the index has it.",
  syntax: "index key",
  since: "1.0.0",
  arity: 3,
  flags: ["readonly"],
  keys: [{ index: 2, flags: ["ro", "access"] }],
  run: readingIndex(({ reply }, args, index) => writeDocument(reply, index, args.next()), UNKNOWN_INDEX),
});

const getDocuments = defineCommand({
  name: "FT.MGET",
  summary: "Returns the fields of each document that the index has.",
  syntax: "index key [key ...]",
  since: "1.0.0",
  arity: -3,
  flags: ["readonly"],
  keys: [{ index: 2, last: -1, flags: ["ro", "access"] }],
  run: readingIndex(({ reply }, args, index) => {
    reply.array(args.remaining);
    while (args.hasNext) writeDocument(reply, index, args.next());
  }, UNKNOWN_INDEX),
});

export const DOCUMENT_COMMANDS = [getDocument, getDocuments];
