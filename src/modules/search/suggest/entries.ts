/**
 * The entries of a `WordTree`'s leaf lie packed in its block, in the order of their keys.
 *
 *   entry  | score: f32 | payloadBytes: u16 | keyBytes: u16 | foldedBytes: u16 | characters: u8 | key | payload |
 *   key    | folded text |   or, if the text differs from that,   | folded text | 00 | text |
 *
 * Each is padded to a multiple of 8 bytes, since shared memory moves byte by byte over any other distance.
 */
import { compareBytes, decodeUtf8, encodeUtf8, type Region, Slice, writeText } from "../../../module-api/index.ts";

const SCORE = 0;
const PAYLOAD_BYTES = 4;
const KEY_BYTES = 6;
const FOLDED_BYTES = 8;
const CHARACTERS = 10;
const KEY = 11;
const ALIGNMENT = 8;

/** RediSearch's limits on an entry's text. */
const MAX_CHARACTERS = 255;
const MAX_TEXT_BYTES = 512;

/** A longer payload has a block of its own, so that its neighbours' writes do not move it. */
export const MAX_INLINE_PAYLOAD_BYTES = 1024;
const PAYLOAD_ELSEWHERE = 0xffff;

const NOT_ASCII = /[\x80-\xff]/;

/** A text as a tree looks it up. All strings are byte strings. */
export class Spelling {
  readonly text: string;
  /** In one letter case. */
  readonly folded: string;
  readonly characters: number;
  readonly key: string;

  constructor(text: string) {
    this.text = text;
    if (NOT_ASCII.test(text)) {
      const characters = Array.from(decodeUtf8(text), foldCharacter);
      this.folded = encodeUtf8(characters.join(""));
      this.characters = characters.length;
    } else {
      this.folded = text.toLowerCase();
      this.characters = text.length;
    }
    this.key = text === this.folded ? text : `${this.folded}\0${text}`;
  }

  /** Undefined for a text that no tree can hold. */
  static ofEntry(text: Slice): Spelling | undefined {
    if (text.length === 0 || text.length > MAX_TEXT_BYTES) return undefined;
    const spelling = new Spelling(text.toString());
    return spelling.characters <= MAX_CHARACTERS ? spelling : undefined;
  }
}

/** Going through upper case unites the letters with two small forms, such as sigma. */
function foldCharacter(character: string): string {
  const folded = character.toUpperCase().toLowerCase();
  return folded.length === character.length ? folded : character;
}

function padded(bytes: number): number {
  return (bytes + ALIGNMENT - 1) & -ALIGNMENT;
}

/** Points at one entry. Good until the tree is next written. */
export class Entry {
  readonly region: Region;
  start: number;
  private readonly view: DataView;

  constructor(region: Region, start: number) {
    this.region = region;
    this.start = start;
    this.view = region.view;
  }

  /** `payload` is undefined if it is kept elsewhere. */
  static pack({ key, folded, characters }: Spelling, score: number, payload: Slice | undefined): Entry {
    const { region, start } = Slice.allocate(padded(KEY + key.length + (payload?.length ?? 0)));
    region.view.setFloat32(start + SCORE, score, true);
    region.view.setUint16(start + PAYLOAD_BYTES, payload?.length ?? PAYLOAD_ELSEWHERE, true);
    region.view.setUint16(start + KEY_BYTES, key.length, true);
    region.view.setUint16(start + FOLDED_BYTES, folded.length, true);
    region.view.setUint8(start + CHARACTERS, characters);
    const keyEnd = writeText(key, region, start + KEY);
    payload?.copyTo(region, keyEnd);
    return new Entry(region, start);
  }

  get score(): number {
    return this.view.getFloat32(this.start + SCORE, true);
  }

  set score(score: number) {
    this.view.setFloat32(this.start + SCORE, score, true);
  }

  get characters(): number {
    return this.view.getUint8(this.start + CHARACTERS);
  }

  get end(): number {
    const payloadBytes = this.field(PAYLOAD_BYTES);
    return this.start + padded(KEY + this.field(KEY_BYTES) + (payloadBytes === PAYLOAD_ELSEWHERE ? 0 : payloadBytes));
  }

  get text(): string {
    const foldedEnd = this.start + KEY + this.field(FOLDED_BYTES);
    return this.region.bytes.toString(
      "latin1",
      foldedEnd < this.keyEnd ? foldedEnd + 1 : this.start + KEY,
      this.keyEnd,
    );
  }

  /** Undefined if it is kept elsewhere. */
  get payload(): Slice | undefined {
    const bytes = this.field(PAYLOAD_BYTES);
    return bytes === PAYLOAD_ELSEWHERE ? undefined : new Slice(this.region, this.keyEnd, this.keyEnd + bytes);
  }

  /** Orders it against a key. */
  compare({ region, start, end }: Slice): number {
    return compareBytes(this.region, this.start + KEY, this.keyEnd, region, start, end);
  }

  advance(): void {
    this.start = this.end;
  }

  key(into = new Slice()): Slice {
    return into.set(this.region, this.start + KEY, this.keyEnd);
  }

  folded(into = new Slice()): Slice {
    return into.set(this.region, this.start + KEY, this.start + KEY + this.field(FOLDED_BYTES));
  }

  private get keyEnd(): number {
    return this.start + KEY + this.field(KEY_BYTES);
  }

  private field(offset: number): number {
    return this.view.getUint16(this.start + offset, true);
  }
}
