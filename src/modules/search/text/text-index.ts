/**
 * TextIndex holds the words of all text fields in one dictionary. A word whose stem differs from it is also filed
 * under that stem, and in a phonetic field under its sound, each behind a mark that no word starts with.
 */
import { type Handle, type Memory, type ModuleHost, Region, Slice } from "../../../module-api/index.ts";
import { FIELD_BITS, MAX_POSITION } from "../matches/occurrences.ts";
import { OPTIONS } from "../options.ts";
import type { Definition } from "../schema/definition.ts";
import { BATCH_SIZE, Dictionary, NOTE } from "../store/dictionary.ts";
import type { DocumentTable } from "../store/document-table.ts";
import { DocumentTerms, MAX_FREQUENCY } from "./document-terms.ts";
import { type Language, MAX_STEMMED_BYTES } from "./languages.ts";
import { soundOf } from "./phonetic.ts";
import { IRREGULAR, NOT_STEMMED_YET, noteFor, OWN_STEM, STOP_WORD, writeStem } from "./stem-notes.ts";
import { Tokenizer } from "./tokenizer.ts";

export const STEM_MARK = "\x01";
export const SOUND_MARK = "\x02";
const STEM_WEIGHT = 0.2;
const STEM_ROOM_BYTES = MAX_STEMMED_BYTES + 4;

export interface TextOptions {
  readonly weight: number;
  readonly isStemmed: boolean;
  readonly isPhonetic: boolean;
}

/** Scratch space of one call. Words, and then their stems, are looked up in batches, so that cache misses overlap. */
const tokenizer = new Tokenizer(BATCH_SIZE);
const words = Array.from({ length: BATCH_SIZE }, () => new Slice());
const areInner = words.map(() => false);
const stems = words.map(() => new Slice());
const stemOccurrences = new Int32Array(BATCH_SIZE);
const entries = new Int32Array(BATCH_SIZE);
const stemRoom = Region.allocate(BATCH_SIZE * STEM_ROOM_BYTES);

export class TextIndex {
  readonly dictionary: Dictionary;
  readonly fields: TextOptions[] = [];
  /** What one occurrence of a word, and of a stem, counts for in each field. */
  readonly wordFrequencies: number[] = [];
  readonly stemFrequencies: number[] = [];
  private readonly host: ModuleHost;
  private readonly definition: Definition;
  // Of the document that is being added.
  private readonly terms: DocumentTerms;
  private language: Language;
  private minStemBytes = 0;
  private position = 0;
  private length = 0;

  constructor(host: ModuleHost, memory: Memory, definition: Definition) {
    const { flags, stopWords } = definition;
    const hasPositions = !flags.has("NOOFFSETS");
    const isListed = (term: Slice): boolean =>
      term.length > 0 && term.byteAt(0) > SOUND_MARK.charCodeAt(0) && !stopWords.has(term.toString());
    this.host = host;
    this.definition = definition;
    this.language = definition.language;
    this.dictionary = new Dictionary(host.storage, memory, { hasPositions, isListed });
    this.terms = new DocumentTerms(this.dictionary, hasPositions, !flags.has("NOFREQS"));
  }

  /** Returns its number. */
  addField(options: TextOptions): number {
    const weight = this.definition.flags.has("NOFREQS") ? 1 : Math.min(options.weight, MAX_FREQUENCY);
    this.wordFrequencies.push(Math.max(1, weight | 0));
    this.stemFrequencies.push(Math.max(1, (weight * STEM_WEIGHT) | 0));
    return this.fields.push(options) - 1;
  }

  begin(language: Language): void {
    this.language = language;
    this.minStemBytes = language.hasStems ? this.host.setting(OPTIONS.minstemlen) : MAX_STEMMED_BYTES + 1;
    this.position = 0;
    this.length = 0;
    this.terms.clear();
  }

  addText(field: number, text: Slice): void {
    const { word } = tokenizer.reset(text, this.language, true);
    for (let count = BATCH_SIZE; count === BATCH_SIZE; ) {
      for (count = 0; count < BATCH_SIZE && tokenizer.next(); count++) {
        words[count].set(word.region, word.start, word.end);
        areInner[count] = tokenizer.isInner;
      }
      this.addStems(field, this.addWords(field, count));
    }
  }

  addEmpty(field: number): void {
    const occurrence = (Math.min(this.position, MAX_POSITION) << FIELD_BITS) | field;
    this.terms.add(this.dictionary.obtain(new Slice()), occurrence, this.wordFrequencies[field]);
  }

  /** Between two texts of one field. */
  addGap(): void {
    this.position += Math.max(0, this.host.setting(OPTIONS.multi_text_slop) - 1);
  }

  finish(id: number, documents: DocumentTable): void {
    documents.setTextSize(id, this.terms.write(id), Math.min(this.length, MAX_FREQUENCY));
  }

  /** Returns how many `stems` they have. */
  private addWords(field: number, count: number): number {
    const { dictionary, terms } = this;
    const { isStemmed, isPhonetic } = this.fields[field];
    const frequency = this.wordFrequencies[field];
    let stemCount = 0;
    dictionary.obtainAll(words, count, entries);
    for (let i = 0; i < count; i++) {
      const word = words[i];
      const entry = entries[i];
      const note = dictionary.read(entry, NOTE) || this.noteNew(entry, word);
      if (note === STOP_WORD) continue;
      const occurrence = (Math.min(this.position + 1, MAX_POSITION) << FIELD_BITS) | field;
      terms.add(entry, occurrence, frequency);
      if (areInner[i]) continue;
      this.position++;
      this.length += frequency;
      if (isStemmed && this.putStem(word, entry, note, stemCount)) stemOccurrences[stemCount++] = occurrence;
      const sound = isPhonetic ? soundOf(word.toString()) : "";
      if (sound !== "") terms.add(dictionary.obtain(Slice.from(SOUND_MARK + sound)), occurrence, frequency);
    }
    return stemCount;
  }

  private addStems(field: number, count: number): void {
    this.dictionary.obtainAll(stems, count, entries);
    for (let i = 0; i < count; i++) this.terms.add(entries[i], stemOccurrences[i], this.stemFrequencies[field]);
  }

  private noteNew(entry: Handle, word: Slice): number {
    const note = this.definition.stopWords.has(word.toString()) ? STOP_WORD : NOT_STEMMED_YET;
    this.dictionary.write(entry, NOTE, note);
    return note;
  }

  /** Puts the marked stem at this place of `stems`. Returns false if the word is its own. */
  private putStem(word: Slice, entry: Handle, knownNote: number, place: number): boolean {
    if (word.length < this.minStemBytes) return false;
    let note = this.language === this.definition.language ? knownNote : IRREGULAR;
    if (note === NOT_STEMMED_YET) {
      const text = word.toString();
      note = noteFor(text, this.language.stemOf(text));
      this.dictionary.write(entry, NOTE, note);
    }
    if (note === OWN_STEM) return false;
    if (note === IRREGULAR) {
      const stem = this.language.cachedStemOf(word.toString());
      const { region, start, end } = Slice.from(STEM_MARK + stem);
      stems[place].set(region, start, end);
      return !word.equalsText(stem);
    }
    const start = place * STEM_ROOM_BYTES;
    stemRoom.bytes[start] = STEM_MARK.charCodeAt(0);
    stems[place].set(stemRoom, start, writeStem(word, note, stemRoom, start + 1));
    return true;
  }
}
