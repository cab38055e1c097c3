import { type Handle, Region, Slice } from "../../../module-api/index.ts";
import { FIELD_BITS, MAX_TEXT_FIELDS } from "../matches/occurrences.ts";
import { BATCH_SIZE, type Dictionary, SLOT } from "../store/dictionary.ts";
import { GENERAL, MAX_VARINT_BYTES, writeVarint } from "../store/postings.ts";

export const MAX_FREQUENCY = 2 ** 30;
const ROOM_BYTES = 4096;
const MAX_KEPT_OCCURRENCES = 16_384;

/** Scratch space of one call. */
const room = Region.allocate(ROOM_BYTES);
const body = new Slice();

/** Gathers the terms of the document that is being added. Each has a slot, and a chain of occurrences. */
export class DocumentTerms {
  private readonly dictionary: Dictionary;
  private readonly hasPositions: boolean;
  private readonly maxFrequency: number;
  private slotCount = 0;
  private occurrenceCount = 0;
  private readonly entries: Handle[] = [];
  private readonly frequencies: number[] = [];
  private readonly firsts: number[] = [];
  private readonly lasts: number[] = [];
  private readonly occurrences: number[] = [];
  private readonly nexts: number[] = [];

  constructor(dictionary: Dictionary, hasPositions: boolean, hasFrequencies: boolean) {
    this.dictionary = dictionary;
    this.hasPositions = hasPositions;
    this.maxFrequency = hasFrequencies ? MAX_FREQUENCY : 1;
  }

  clear(): void {
    this.slotCount = 0;
    this.occurrenceCount = 0;
    if (this.occurrences.length <= MAX_KEPT_OCCURRENCES) return;
    for (const list of [this.entries, this.frequencies, this.firsts, this.lasts, this.occurrences, this.nexts])
      list.length = 0;
  }

  /** A term's occurrences come in order. */
  add(entry: Handle, occurrence: number, frequency: number): void {
    const index = this.occurrenceCount++;
    this.occurrences[index] = occurrence;
    this.nexts[index] = -1;
    // A slot that an earlier document left in the entry fails this test.
    let slot = this.dictionary.read(entry, SLOT);
    if (slot < this.slotCount && this.entries[slot] === entry) {
      this.nexts[this.lasts[slot]] = index;
      this.frequencies[slot] = Math.min(this.frequencies[slot] + frequency, this.maxFrequency);
    } else {
      slot = this.slotCount++;
      this.dictionary.write(entry, SLOT, slot);
      this.entries[slot] = entry;
      this.frequencies[slot] = frequency;
      this.firsts[slot] = index;
    }
    this.lasts[slot] = index;
  }

  /** Appends a record to each term's list, and returns the highest frequency. */
  write(id: number): number {
    const { dictionary, entries, slotCount } = this;
    let highest = 0;
    for (let slot = 0; slot < slotCount; slot++) {
      if (slot % BATCH_SIZE === 0) dictionary.prefetchLists(entries, slot, Math.min(slot + BATCH_SIZE, slotCount));
      const occurrence = this.occurrences[this.firsts[slot]];
      const field = occurrence & (MAX_TEXT_FIELDS - 1);
      const form = this.firsts[slot] === this.lasts[slot] ? Math.min(field, GENERAL) : GENERAL;
      if (form === GENERAL) this.composeGeneral(slot);
      else body.set(room, 0, this.hasPositions ? writeVarint(occurrence >> FIELD_BITS, room.bytes, 0) : 0);
      dictionary.append(entries[slot], id, form, body);
      highest = Math.max(highest, this.frequencies[slot]);
    }
    this.clear();
    return highest;
  }

  private composeGeneral(slot: number): void {
    const { occurrences, nexts } = this;
    let maxBytes = MAX_VARINT_BYTES;
    for (let i = this.firsts[slot]; i >= 0; i = nexts[i]) maxBytes += MAX_VARINT_BYTES;
    const region = maxBytes <= ROOM_BYTES ? room : Region.allocate(maxBytes);
    const { bytes } = region;
    let end = writeVarint(this.frequencies[slot], bytes, 0);
    for (let i = this.firsts[slot], lastPosition = 0, lastField = -1; i >= 0; i = nexts[i]) {
      const position = this.hasPositions ? occurrences[i] >> FIELD_BITS : 0;
      const field = occurrences[i] & (MAX_TEXT_FIELDS - 1);
      if (field === lastField && position === lastPosition) continue;
      end = writeVarint((position - lastPosition) * 2 + (field === lastField ? 0 : 1), bytes, end);
      if (field !== lastField) bytes[end++] = field;
      lastPosition = position;
      lastField = field;
    }
    body.set(region, 0, end);
  }
}
