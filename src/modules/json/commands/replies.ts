/** The forms other than text in which a value can be a reply. */
import { type Arguments, CommandError, INT64_MAX, type Reply } from "../../../module-api/index.ts";
import { TOO_LARGE } from "../errors.ts";
import { MAX_REPLY_BYTES } from "../limits.ts";
import type { Document, Node } from "../storage/document.ts";
import { isNumeric } from "../storage/packed.ts";
import type { Layout } from "../text/printer.ts";
import { operand, printer } from "./support.ts";

const FORMATS = ["STRING", "STRINGS", "EXPAND1", "EXPAND"] as const;
export type Format = (typeof FORMATS)[number];
export const NO_FORMAT_IN_RESP2 = new CommandError("ERR FORMAT argument is not supported on RESP2");

/** Reads the word after FORMAT. Each command lacks one of the formats. */
export function readFormat(args: Arguments, lacking: Format): Format {
  const word = operand(args);
  const format = FORMATS.find((name) => name !== lacking && word.equalsText(name));
  if (format === undefined) throw new CommandError("ERR wrong reply format");
  return format;
}

/** An array with an element for each node. A path can find one large value many times, so its size is bounded. */
export function replyEach(reply: Reply, nodes: readonly Node[], write: (node: Node) => void): void {
  const start = reply.mark();
  reply.array(nodes.length);
  for (const node of nodes) {
    write(node);
    if (reply.mark() - start > MAX_REPLY_BYTES) throw TOO_LARGE;
  }
}

function replyNumber(reply: Reply, document: Document, node: Node): void {
  const integer = document.kind(node) === "integer" ? document.integer(node) : undefined;
  if (integer !== undefined && integer <= INT64_MAX) reply.integer(integer);
  else reply.double(document.number(node));
}

function replyText(reply: Reply, document: Document, node: Node, layout?: Layout): void {
  reply.bulk(printer.begin(layout).value(document, node).slice());
}

/** EXPAND gives RESP3's own types throughout. EXPAND1 gives strings and containers as JSON text. */
export function replyAs(reply: Reply, format: Format, document: Document, node: Node, layout?: Layout): void {
  const kind = document.kind(node);
  if (format === "STRING" || format === "STRINGS") return replyText(reply, document, node, layout);
  if (kind === "null") return reply.null();
  if (kind === "boolean") return reply.boolean(document.boolean(node));
  if (isNumeric(kind)) return replyNumber(reply, document, node);
  if (format === "EXPAND1") return replyText(reply, document, node, layout);
  if (kind === "string") return reply.bulk(document.string(node));
  if (kind === "array") reply.array(document.count(node));
  else reply.map(document.count(node));
  for (const entries = document.entries(node); entries.next(); ) {
    if (kind === "object") reply.bulk(document.string(entries.start));
    replyAs(reply, format, document, entries.value);
  }
}

/** As JSON.RESP does: a container is an array that starts with its bracket. */
export function replyBracketed(reply: Reply, document: Document, node: Node): void {
  const kind = document.kind(node);
  if (kind === "boolean") return reply.status(`${document.boolean(node)}`);
  if (kind !== "array" && kind !== "object") return replyAs(reply, "EXPAND", document, node);
  reply.array(1 + document.count(node) * (kind === "array" ? 1 : 2));
  reply.status(kind === "array" ? "[" : "{");
  for (const entries = document.entries(node); entries.next(); ) {
    if (kind === "object") reply.bulk(document.string(entries.start));
    replyBracketed(reply, document, entries.value);
  }
}
