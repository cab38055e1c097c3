import type { Reply, Slice } from "../../../module-api/index.ts";
import { NO_PATH, TOO_LARGE } from "../errors.ts";
import { MAX_REPLY_BYTES } from "../limits.ts";
import { compilePath, isLegacy } from "../path/compile.ts";
import { findNodes } from "../path/evaluate.ts";
import type { Path } from "../path/path.ts";
import type { Document } from "../storage/document.ts";
import { CLOSE_BRACE, OPEN_BRACE } from "../text/characters.ts";
import type { Layout } from "../text/printer.ts";
import { type Format, NO_FORMAT_IN_RESP2, readFormat, replyAs, replyEach } from "./replies.ts";
import { jsonCommand, LEGACY_ROOT, operand, printer, readDocument, unlessRefused } from "./support.ts";

const LAYOUT_KEYWORDS = { INDENT: "indent", NEWLINE: "newline", SPACE: "space" } as const;
const KEYWORDS = ["INDENT", "NEWLINE", "SPACE", "NOESCAPE", "FORMAT"] as const;

/** Prints the first value that the path finds, or an array of all. Returns false if there is no first. */
function printFound(document: Document, path: Path, isFirstOnly: boolean): boolean {
  const nodes = findNodes(document, path);
  if (!isFirstOnly) printer.list(document, nodes);
  else if (nodes.length > 0) printer.value(document, nodes[0]);
  else return false;
  return true;
}

/** An object with a member for each path. RedisJSON leaves out one that is not valid. */
function printByPath(document: Document, texts: Slice[]): void {
  const isFirstOnly = texts.every(isLegacy);
  let isFirst = true;
  printer.open(OPEN_BRACE);
  for (const text of new Map(texts.map((text) => [text.toString(), text])).values()) {
    const path = unlessRefused(() => compilePath(text));
    if (path === undefined) continue;
    printer.entry(isFirst);
    printer.name(text);
    if (!printFound(document, path, isFirstOnly)) throw NO_PATH;
    isFirst = false;
  }
  printer.close(CLOSE_BRACE, isFirst);
}

function replyExpanded(reply: Reply, document: Document, texts: Slice[], format: Format, layout?: Layout): void {
  const start = reply.mark();
  reply.array(texts.length);
  for (const text of texts) {
    const path = unlessRefused(() => compilePath(text));
    replyEach(reply, path ? findNodes(document, path) : [], (node) => replyAs(reply, format, document, node, layout));
    if (reply.mark() - start > MAX_REPLY_BYTES) throw TOO_LARGE;
  }
}

export const get = jsonCommand("reads", {
  name: "JSON.GET",
  summary: "Replies with the values at some paths of a document, as JSON text.",
  syntax: "key [INDENT indent] [NEWLINE newline] [SPACE space] [FORMAT format] [path ...]",
  arity: -2,
  run(call, args) {
    const { reply } = call;
    const key = args.next();
    const paths: Slice[] = [];
    let layout: Layout | undefined;
    let format: Format = "STRING";
    while (args.hasNext) {
      const keyword = args.acceptOneOf(KEYWORDS);
      if (keyword === undefined) {
        paths.push(args.next());
      } else if (keyword === "FORMAT") {
        if (reply.protocol === 2 && paths.length === 0) throw NO_FORMAT_IN_RESP2;
        format = readFormat(args, "STRINGS");
      } else if (keyword !== "NOESCAPE") {
        layout = { ...layout, [LAYOUT_KEYWORDS[keyword]]: operand(args) };
      }
    }
    if (paths.length === 0) paths.push(LEGACY_ROOT);
    const document = readDocument(call, key);
    if (document === undefined) return reply.null();
    if (format !== "STRING" && reply.protocol === 3) return replyExpanded(reply, document, paths, format, layout);
    printer.begin(layout);
    if (paths.length > 1) printByPath(document, paths);
    else if (!printFound(document, compilePath(paths[0]), isLegacy(paths[0]))) throw NO_PATH;
    reply.bulk(printer.slice());
  },
});

export const mget = jsonCommand("reads", {
  name: "JSON.MGET",
  summary: "Replies with the values at one path of several documents, as JSON text.",
  syntax: "key [key ...] path",
  arity: -3,
  keys: [{ index: 1, last: -2, flags: ["ro", "access"] }],
  run(call, args) {
    const { reply } = call;
    const keys = args.take(args.remaining - 1);
    const path = unlessRefused(() => compilePath(args.next()));
    reply.array(keys.length);
    for (const key of keys) {
      const document = unlessRefused(() => readDocument(call, key));
      printer.begin();
      if (document && path && printFound(document, path, path.isLegacy)) reply.bulk(printer.slice());
      else reply.null();
    }
  },
});
