/**
 * What other modules need to read JSON documents. Nothing here copies a value or makes a string.
 *
 *   const path = compilePath(Slice.from("$.tags"));
 *   const stored = db.value(key, JSON_TYPE);
 *   const document = documentOf(stored);
 *   for (const node of findNodes(document, path)) {
 *     if (document.kind(node) === "string") index(document.string(node));
 *     if (document.kind(node) === "array") for (const items = document.entries(node); items.next(); ) visit(items.value);
 *   }
 *   reply.bulk(printer.begin().value(document, document.root).slice());
 *
 * A document and its nodes are good until the next write. `compilePath` throws a `CommandError` for bad syntax, and
 * `findNodes` if a path that is not `isDefinite` takes too many steps. `printer.list` prints nodes as an array.
 */
export { documentOf, JSON_TYPE, type Stored } from "./data-type.ts";
export { compilePath } from "./path/compile.ts";
export { findNodes } from "./path/evaluate.ts";
export type { Path } from "./path/path.ts";
export type { Document, Entries, Node } from "./storage/document.ts";
export type { Kind } from "./storage/packed.ts";
export { Printer } from "./text/printer.ts";
