/**
 * TextIndex holds the words of all text fields in one dictionary. A word whose stem differs from it is also filed
 * under that stem, and in a phonetic field under its sound, each behind a mark that no word starts with.
 *
 * A word's entry notes its stem, so each word of the index's language is stemmed once:
 *
 *   note  | up to 3 bytes to append | bytes to cut off: 5 bits | 100 |
 */
import { type Handle, type Memory, type ModuleHost, Region, Slice } from "../../../module-api/index.ts";
import { FIELD_BITS, MAX_POSITION, MAX_TEXT_FIELDS } from "../matches/occurrences.ts";
import { OPTIONS } from "../options.ts";
import type { Definition } from "../schema/definition.ts";
import { Dictionary, NOTE, SLOT } from "../store/dictionary.ts";
import type { DocumentTable } from "../store/document-table.ts";
import { GENERAL, MAX_VARINT_BYTES, writeVarint } from "../store/postings.ts";
import type { Language } from "./languages.ts";
import { soundOf } from "./phonetic.ts";
import { Tokenizer } from "./tokenizer.ts";

export const STEM_MARK = "\x01";
export const SOUND_MARK = "\x02";

const STOP_WORD = 1;
const OWN_STEM = 2;
const UNKNOWN_STEM = 3;
const HAS_STEM = 4;
const MAX_CUT_BYTES = 31;
const STEM_WEIGHT = 0.2;
const MAX_FREQUENCY = 2 ** 30;
const ROOM_BYTES = 4096;
const MAX_KEPT_OCCURRENCES = 16_384;
const EMPTY_WORD = Slice.from("");

export interface TextOptions {
  readonly weight: number;
  readonly isStemmed: boolean;
  readonly isPhonetic: boolean;
}

/** Scratch space of one call. */
const room = Region.allocate(ROOM_BYTES);
const composed = new Slice();

export class TextIndex {
  readonly dictionary: Dictionary;
  readonly fields: TextOptions[] = [];
  /** What one occurrence of a word, and of a stem, counts for in each field. */
  readonly wordFrequencies: number[] = [];
  readonly stemFrequencies: number[] = [];
  private readonly host: ModuleHost;
  private readonly definition: Definition;
  private readonly hasPositions: boolean;
  private readonly tokenizer = new Tokenizer();
  // The document that is being added. Each of its terms has a slot, and a chain of occurrences.
  private language: Language;
  private minStemBytes = 0;
  private position = 0;
  private length = 0;
  private slotCount = 0;
  private occurrenceCount = 0;
  private readonly entries: Handle[] = [];
  private readonly frequencies: number[] = [];
  private readonly firsts: number[] = [];
  private readonly lasts: number[] = [];
  private readonly occurrences: number[] = [];
  private readonly nexts: number[] = [];

  constructor(host: ModuleHost, memory: Memory, definition: Definition) {
    this.host = host;
    this.definition = definition;
    this.language = definition.language;
    this.hasPositions = !definition.flags.has("NOOFFSETS");
    this.dictionary = new Dictionary(host.storage, memory, {
      hasPositions: this.hasPositions,
      isListed: (term) =>
        term.length > 0 && term.byteAt(0) > SOUND_MARK.charCodeAt(0) && !definition.stopWords.has(term.toString()),
    });
  }

  /** Returns its number. */
  addField(options: TextOptions): number {
    const weight = this.definition.flags.has("NOFREQS") ? 1 : Math.min(options.weight, MAX_FREQUENCY);
    this.wordFrequencies.push(Math.max(1, Math.floor(weight)));
    this.stemFrequencies.push(Math.max(1, Math.floor(weight * STEM_WEIGHT)));
    return this.fields.push(options) - 1;
  }

  begin(language: Language): void {
    this.language = language;
    this.minStemBytes = language.hasStems ? this.host.setting(OPTIONS.minstemlen) : MAX_FREQUENCY;
    this.position = 0;
    this.length = 0;
    this.slotCount = 0;
    this.occurrenceCount = 0;
  }

  addText(field: number, text: Slice): void {
    const { dictionary } = this;
    const { isStemmed, isPhonetic } = this.fields[field];
    const frequency = this.wordFrequencies[field];
    const tokenizer = this.tokenizer.reset(text, this.language, true);
    const { word } = tokenizer;
    while (tokenizer.next()) {
      const entry = dictionary.obtain(word);
      const note = dictionary.read(entry, NOTE) || this.noteNew(entry, word);
      if (note === STOP_WORD) continue;
      const occurrence = (Math.min(this.position + 1, MAX_POSITION) << FIELD_BITS) | field;
      this.note(entry, occurrence, frequency);
      if (tokenizer.isInner) continue;
      this.position++;
      this.length += frequency;
      const stem = isStemmed && word.length >= this.minStemBytes ? this.stemOf(word, entry, note) : undefined;
      if (stem !== undefined) this.note(dictionary.obtain(stem), occurrence, this.stemFrequencies[field]);
      const sound = isPhonetic ? soundOf(word.toString()) : "";
      if (sound !== "") this.note(dictionary.obtain(Slice.from(SOUND_MARK + sound)), occurrence, frequency);
    }
  }

  addEmpty(field: number): void {
    this.note(this.dictionary.obtain(EMPTY_WORD.part(0)), field, this.wordFrequencies[field]);
  }

  /** Between two texts of one field. */
  addGap(): void {
    this.position += this.host.setting(OPTIONS.multi_text_slop) - 1;
  }

  finish(id: number, documents: DocumentTable): void {
    const { dictionary, occurrences } = this;
    const countsOnce = this.definition.flags.has("NOFREQS");
    let maxFrequency = 0;
    for (let slot = 0; slot < this.slotCount; slot++) {
      const first = this.firsts[slot];
      const field = occurrences[first] & (MAX_TEXT_FIELDS - 1);
      const frequency = countsOnce ? 1 : Math.min(this.frequencies[slot], MAX_FREQUENCY);
      if (frequency > maxFrequency) maxFrequency = frequency;
      if (first === this.lasts[slot] && field < GENERAL) {
        const end = this.hasPositions ? writeVarint(occurrences[first] >> FIELD_BITS, room.bytes, 0) : 0;
        dictionary.append(this.entries[slot], id, field, composed.set(room, 0, end));
      } else {
        dictionary.append(this.entries[slot], id, GENERAL, this.generalBody(slot, frequency));
      }
    }
    documents.setTextSize(id, maxFrequency, Math.min(this.length, MAX_FREQUENCY));
    if (occurrences.length <= MAX_KEPT_OCCURRENCES) return;
    for (const list of [this.entries, this.frequencies, this.firsts, this.lasts, occurrences, this.nexts])
      list.length = 0;
  }

  private note(entry: Handle, occurrence: number, frequency: number): void {
    const index = this.occurrenceCount++;
    this.occurrences[index] = occurrence;
    this.nexts[index] = -1;
    // A slot that an earlier document left in the entry fails this test.
    let slot = this.dictionary.read(entry, SLOT);
    if (slot < this.slotCount && this.entries[slot] === entry) {
      this.nexts[this.lasts[slot]] = index;
      this.frequencies[slot] += frequency;
    } else {
      slot = this.slotCount++;
      this.dictionary.write(entry, SLOT, slot);
      this.entries[slot] = entry;
      this.frequencies[slot] = frequency;
      this.firsts[slot] = index;
    }
    this.lasts[slot] = index;
  }

  private generalBody(slot: number, frequency: number): Slice {
    const { occurrences, nexts } = this;
    const stepsAt = 2 * MAX_VARINT_BYTES;
    let maxBytes = stepsAt;
    for (let i = this.firsts[slot]; i >= 0; i = nexts[i]) maxBytes += MAX_VARINT_BYTES;
    const region = maxBytes <= ROOM_BYTES ? room : Region.allocate(maxBytes);
    const { bytes } = region;
    let end = stepsAt;
    for (let i = this.firsts[slot], lastPosition = 0, lastField = -1; i >= 0; i = nexts[i]) {
      const position = this.hasPositions ? occurrences[i] >> FIELD_BITS : 0;
      const field = occurrences[i] & (MAX_TEXT_FIELDS - 1);
      if (field === lastField && position === lastPosition) continue;
      end = writeVarint((position - lastPosition) * 2 + (field === lastField ? 0 : 1), bytes, end);
      if (field !== lastField) bytes[end++] = field;
      lastPosition = position;
      lastField = field;
    }
    const headBytes = writeVarint(end - stepsAt, bytes, writeVarint(frequency, bytes, 0));
    for (let i = 1; i <= headBytes; i++) bytes[stepsAt - i] = bytes[headBytes - i];
    return composed.set(region, stepsAt - headBytes, end);
  }

  private noteNew(entry: Handle, word: Slice): number {
    const note = this.definition.stopWords.has(word.toString()) ? STOP_WORD : UNKNOWN_STEM;
    this.dictionary.write(entry, NOTE, note);
    return note;
  }

  /** With its mark. Undefined if the word is its own stem. */
  private stemOf(word: Slice, entry: Handle, note: number): Slice | undefined {
    const isOwnLanguage = this.language === this.definition.language;
    if (!isOwnLanguage || note === UNKNOWN_STEM) {
      const text = word.toString();
      const stem = this.language.cachedStemOf(text);
      if (isOwnLanguage) this.dictionary.write(entry, NOTE, noteFor(text, stem));
      return stem === text ? undefined : Slice.from(STEM_MARK + stem);
    }
    if (note === OWN_STEM) return undefined;
    const { bytes } = room;
    const source = word.region.bytes;
    let end = 0;
    bytes[end++] = STEM_MARK.charCodeAt(0);
    for (let at = word.start, last = word.end - ((note >> 3) & MAX_CUT_BYTES); at < last; at++)
      bytes[end++] = source[at];
    for (let tail = note >>> 8; tail !== 0; tail >>>= 8) bytes[end++] = tail;
    return composed.set(room, 0, end);
  }
}

function noteFor(word: string, stem: string): number {
  if (stem === word) return OWN_STEM;
  let kept = 0;
  while (kept < stem.length && stem[kept] === word[kept]) kept++;
  if (word.length - kept > MAX_CUT_BYTES || stem.length - kept > 3) return UNKNOWN_STEM;
  let note = HAS_STEM | ((word.length - kept) << 3);
  for (let i = kept; i < stem.length; i++) note |= stem.charCodeAt(i) << (8 * (i - kept + 1));
  return note;
}
