import { isUtf8 } from "node:buffer";
import { decodeUtf8, encodeUtf8, Region, Slice } from "../../../module-api/index.ts";
import { segment } from "./chinese.ts";
import { CHINESE, type Language } from "./languages.ts";
import { foldCase, lowerInPlace } from "./letter-case.ts";

const SEPARATOR = 0;
const BACKSLASH = 0x5c;
const SPACE = 0x20;
const DELETE = 0x7f;
const WORD_BYTES = 256;

/** Each byte as it goes into a word. */
const NORMAL = Uint8Array.from({ length: 256 }, (_, byte) => {
  if (byte > DELETE) return byte;
  const character = String.fromCharCode(byte);
  return /[\w\\]/.test(character) ? character.toLowerCase().charCodeAt(0) : SEPARATOR;
});

interface Piece {
  readonly text: string;
  readonly start: number;
  readonly end: number;
  readonly isInner: boolean;
}

/** Cuts a text into words at ASCII's punctuation, spaces and control characters, unless a backslash goes before. */
export class Tokenizer {
  /** In lower case. Its bytes stay while `keptWords` more are read. */
  readonly word = new Slice();
  /** Where the word stands in the text, in bytes. */
  start = 0;
  end = 0;
  /** It is a part of a longer Chinese word, which is still to come, and has the same position. */
  isInner = false;
  private readonly room: Region;
  private roomAt = 0;
  private readonly text = new Slice();
  private at = 0;
  private isChinese = false;
  private withInner = false;
  /** Last first. */
  private pieces: Piece[] = [];

  constructor(keptWords = 0) {
    this.room = Region.allocate((keptWords + 2) * WORD_BYTES);
  }

  reset(text: Slice, language: Language, withInner = false): this {
    this.text.set(text.region, text.start, text.end);
    this.at = text.start;
    this.isChinese = language === CHINESE;
    this.withInner = withInner;
    if (this.pieces.length > 0) this.pieces = [];
    return this;
  }

  next(): boolean {
    if (this.pieces.length > 0) return this.nextPiece();
    const { end: textEnd, region } = this.text;
    const { bytes } = region;
    const out = this.room.bytes;
    let { at } = this;
    while (at < textEnd && NORMAL[bytes[at]] === SEPARATOR) at++;
    if (at >= textEnd) return false;
    const start = at;
    const wordAt = this.roomAt + WORD_BYTES <= this.room.length ? this.roomAt : 0;
    let seen = 0;
    for (const limit = Math.min(textEnd, start + WORD_BYTES); at < limit; at++) {
      const byte = NORMAL[bytes[at]];
      if (byte === SEPARATOR) break;
      seen |= byte === BACKSLASH ? 0x80 : byte;
      out[wordAt + at - start] = byte;
    }
    if (
      at - start === WORD_BYTES ||
      (seen > DELETE && (this.isChinese || !lowerInPlace(out, wordAt, wordAt + at - start)))
    )
      return this.nextUnusual(start);
    this.at = at;
    this.start = start - this.text.start;
    this.end = at - this.text.start;
    this.isInner = false;
    this.roomAt = wordAt + at - start;
    this.word.set(this.room, wordAt, this.roomAt);
    return true;
  }

  /** For words that are long or Chinese, or have escapes or rare letters. */
  private nextUnusual(start: number): boolean {
    const { text } = this;
    const { bytes } = text.region;
    for (let first = start; first < text.end; first = this.at + 1) {
      let at = first;
      while (at < text.end && NORMAL[bytes[at]] !== SEPARATOR) {
        at += bytes[at] === BACKSLASH && at + 1 < text.end && bytes[at + 1] >= SPACE ? 2 : 1;
      }
      this.at = at;
      this.cut(bytes.toString("latin1", first, at), first - text.start);
      if (this.pieces.length > 0) return this.nextPiece();
    }
    return false;
  }

  private cut(written: string, start: number): void {
    const add = (raw: string, at: number, length: number, isInner: boolean): void => {
      const text = foldCase(withoutEscapes(raw));
      if (text !== "") this.pieces.push({ text, start: at, end: at + length, isInner });
    };
    if (!this.isChinese || !isUtf8(Buffer.from(written, "latin1"))) return add(written, start, written.length, false);
    const text = decodeUtf8(written);
    let unit = 0;
    let byte = start;
    for (const found of segment(text, this.withInner)) {
      const at = byte + Buffer.byteLength(text.slice(unit, found.start));
      add(encodeUtf8(found.word), at, Buffer.byteLength(text.slice(found.start, found.end)), found.isInner);
      if (found.isInner) continue;
      unit = found.start;
      byte = at;
    }
    this.pieces.reverse();
  }

  private nextPiece(): boolean {
    const piece = this.pieces.pop() as Piece;
    const { region, start, end } = Slice.from(piece.text);
    this.word.set(region, start, end);
    this.start = piece.start;
    this.end = piece.end;
    this.isInner = piece.isInner;
    return true;
  }
}

export function withoutEscapes(text: string): string {
  return text.includes("\\") ? text.replace(/\\(.?)/gs, "$1") : text;
}

/** Scratch space of one call. */
const shared = new Tokenizer();

/** The words of a byte string, with its stop words. */
export function wordsOf(text: string, language: Language): string[] {
  const words: string[] = [];
  for (shared.reset(Slice.from(text), language); shared.next(); ) words.push(shared.word.toString());
  return words;
}
