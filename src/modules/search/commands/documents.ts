import { defineCommand, type Reply, type Slice } from "../../../module-api/index.ts";
import { readingIndex } from "../access.ts";
import type { Text } from "../request/collect.ts";
import { writeText } from "../request/reply.ts";
import { hiddenNames } from "../schema/definition.ts";
import type { SearchIndex } from "../search-index.ts";

const UNKNOWN_INDEX = "Unknown Index name";

function writeDocument(reply: Reply, { contents, definition, db }: SearchIndex, key: Slice): void {
  const document = contents.documents.idOf(key) === 0 ? undefined : definition.source.open(db, key);
  if (document === undefined) return reply.null();
  const hidden = hiddenNames(definition);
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
