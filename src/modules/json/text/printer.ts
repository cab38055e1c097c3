import { type Region, type Slice, writeInt64, writeText } from "../../../module-api/index.ts";
import { TOO_LARGE } from "../errors.ts";
import { MAX_REPLY_BYTES } from "../limits.ts";
import type { Document, Node } from "../storage/document.ts";
import {
  ARRAY,
  DOUBLE,
  HEADER_BYTES,
  hasNames,
  isContainer,
  isTable,
  LONG_STRING,
  NULL,
  OBJECT,
  SMALL_INTEGER,
  skip,
  TRUE,
  textStart,
} from "../storage/packed.ts";
import { Scratch } from "../storage/scratch.ts";
import {
  areAllPlain,
  BACKSLASH,
  CLOSE_BRACE,
  CLOSE_BRACKET,
  COLON,
  COMMA,
  ESCAPE_LETTERS,
  ESCAPED,
  isPlain,
  OPEN_BRACE,
  OPEN_BRACKET,
  QUOTE,
} from "./characters.ts";
import { DOUBLE_ROOM_BYTES, writeDouble } from "./doubles.ts";

/** No packed byte makes more text: a control character makes `\u0001`, and a boolean `false,`. */
const MAX_GROWTH = 6;

const ESCAPES = Array.from({ length: BACKSLASH + 1 }, (_, byte) => {
  const letter = ESCAPE_LETTERS[ESCAPED.indexOf(String.fromCharCode(byte))];
  return `\\${letter ?? `u${byte.toString(16).padStart(4, "0")}`}`;
});

/** What JSON.GET puts between the parts of a container. */
export interface Layout {
  indent?: Slice;
  newline?: Slice;
  space?: Slice;
}

/** Writes values as JSON text. */
export class Printer extends Scratch {
  private layout: Layout | undefined = undefined;
  private depth = 0;

  /** Starts a new text. */
  begin(layout?: Layout): this {
    this.layout = layout;
    this.depth = 0;
    return this.clear();
  }

  value(document: Document, node: Node): this {
    const tag = document.tag(node);
    if (isTable(tag) || (this.layout !== undefined && isContainer(tag))) return this.container(document, node);
    this.reserve(MAX_GROWTH * (skip(document.region.view, node) - node) + DOUBLE_ROOM_BYTES);
    this.length = writeValue(document, node, this.region, this.length);
    return this;
  }

  /** An array of these values. */
  list(document: Document, nodes: readonly Node[]): this {
    this.open(OPEN_BRACKET);
    for (let i = 0; i < nodes.length; i++) {
      this.entry(i === 0);
      if (this.value(document, nodes[i]).length > MAX_REPLY_BYTES) throw TOO_LARGE;
    }
    return this.close(CLOSE_BRACKET, nodes.length === 0);
  }

  /** Then `entry` before each element or member, and `close`. */
  open(bracket: number): void {
    this.byte(bracket);
    this.depth++;
  }

  entry(isFirst: boolean): void {
    if (!isFirst) this.byte(COMMA);
    if (this.layout !== undefined) this.breakLine(this.layout);
  }

  name({ region, start, end }: Slice): void {
    this.reserve(MAX_GROWTH * (end - start) + 2);
    this.length = writeString(region.view, start, end, this.region, this.length);
    this.byte(COLON);
    if (this.layout?.space !== undefined) this.bytes(this.layout.space);
  }

  close(bracket: number, isEmpty: boolean): this {
    this.depth--;
    if (this.layout !== undefined && !isEmpty) this.breakLine(this.layout);
    this.byte(bracket);
    return this;
  }

  private container(document: Document, node: Node): this {
    const isObject = hasNames(document.tag(node));
    let isFirst = true;
    this.open(isObject ? OPEN_BRACE : OPEN_BRACKET);
    for (const entries = document.entries(node); entries.next(); isFirst = false) {
      this.entry(isFirst);
      if (isObject) this.name(document.string(entries.start));
      this.value(document, entries.value);
    }
    return this.close(isObject ? CLOSE_BRACE : CLOSE_BRACKET, isFirst);
  }

  private breakLine({ newline, indent }: Layout): void {
    if (newline !== undefined) this.bytes(newline);
    if (indent !== undefined && indent.length > 0) for (let i = 0; i < this.depth; i++) this.bytes(indent);
  }
}

/** Writes a packed value into room that is reserved, and returns the offset after it. */
function writeValue(document: Document, node: Node, target: Region, at: number): number {
  const { view } = document.region;
  const tag = view.getUint8(node);
  if (tag < SMALL_INTEGER || tag === LONG_STRING) {
    return writeString(view, textStart(view, node), skip(view, node), target, at);
  }
  if (tag >= ARRAY) return writeContainer(document, node, target, at);
  if (tag === DOUBLE) return writeDouble(view.getFloat64(node + 1, true), target, at);
  if (tag < NULL || tag > TRUE) return writeInt64(document.integer(node), target, at);
  return writeText(tag === NULL ? "null" : tag === TRUE ? "true" : "false", target, at);
}

function writeContainer(document: Document, container: Node, target: Region, start: number): number {
  const { view } = document.region;
  const isObject = view.getUint8(container) === OBJECT;
  let at = start;
  target.view.setUint8(at++, isObject ? OPEN_BRACE : OPEN_BRACKET);
  for (let node = container + HEADER_BYTES, end = skip(view, container); node < end; ) {
    if (isObject) {
      const value = skip(view, node);
      at = writeString(view, textStart(view, node), value, target, at);
      target.view.setUint8(at++, COLON);
      node = value;
    }
    at = writeValue(document, node, target, at);
    node = skip(view, node);
    if (node < end) target.view.setUint8(at++, COMMA);
  }
  target.view.setUint8(at, isObject ? CLOSE_BRACE : CLOSE_BRACKET);
  return at + 1;
}

function writeString(source: DataView, start: number, end: number, target: Region, to: number): number {
  const { view } = target;
  let at = to;
  view.setUint8(at++, QUOTE);
  for (let from = start; from < end; from++) {
    for (; from + 4 <= end; from += 4, at += 4) {
      const word = source.getInt32(from, true);
      if (!areAllPlain(word)) break;
      view.setInt32(at, word, true);
    }
    if (from === end) break;
    const byte = source.getUint8(from);
    if (isPlain(byte)) view.setUint8(at++, byte);
    else at = writeText(ESCAPES[byte], target, at);
  }
  view.setUint8(at, QUOTE);
  return at + 1;
}
