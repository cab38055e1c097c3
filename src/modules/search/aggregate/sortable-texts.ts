import type { Block } from "../../../module-api/index.ts";
import type { Contents, Field } from "../contents.ts";
import { sizeOf } from "../expression/datum.ts";
import type { SortKey } from "../fields/sort-key.ts";
import { FIRST_BLOCK_BYTES, reserve } from "../store/blocks.ts";
import type { Row } from "./stage.ts";

export const UNKNOWN = 0;
/** With what `sizeOf` adds to each text, this also keeps their codes within 16 bits. */
const MAX_TEXT_BYTES = 1024 * 1024;

/** Good until the command returns. */
export interface CodedTexts {
  /** By ID. Equal texts have the same code, or UNKNOWN. */
  readonly codes: Uint16Array;
  read(row: Row): SortKey;
}

class ByField {
  readonly texts = new WeakMap<Field, SortableTexts>();
}

/**
 * Remembers the values of a sortable text or tag as aggregations read them, in two bytes for each document, so that
 * the next one need not open the documents. No write concerns it, since a document that changes gets a new ID.
 */
export class SortableTexts {
  private readonly contents: Contents;
  /** For each ID, a place in `texts` or UNKNOWN. */
  private readonly codes: Block;
  private readonly codesByText = new Map<SortKey, number>();
  private texts: SortKey[] = [undefined];
  private textBytes = 0;
  private reclaimCount: number;

  private constructor(contents: Contents) {
    this.contents = contents;
    this.codes = contents.memory.allocate(FIRST_BLOCK_BYTES);
    this.reclaimCount = contents.reclaimCount;
  }

  static of(contents: Contents, field: Field): SortableTexts {
    const { texts } = contents.host.state(ByField);
    const found = texts.get(field) ?? new SortableTexts(contents);
    texts.set(field, found);
    return found;
  }

  /** `load` gives those that it does not know. */
  open(load: (id: number) => SortKey): CodedTexts {
    const { memory, documents, reclaimCount } = this.contents;
    if (reclaimCount !== this.reclaimCount) this.forget();
    reserve(memory, this.codes, 2 * (documents.lastId + 1));
    const { buffer, byteOffset } = this.codes.uint8;
    const codes = new Uint16Array(buffer, byteOffset, documents.lastId + 1);
    const { texts } = this;
    const read = ({ id }: Row): SortKey => {
      if (codes[id] !== UNKNOWN) return texts[codes[id]];
      const text = load(id);
      codes[id] = this.codesByText.get(text) ?? this.add(text);
      return text;
    };
    return { codes, read };
  }

  private add(text: SortKey): number {
    if (this.textBytes + sizeOf(text) > MAX_TEXT_BYTES) return UNKNOWN;
    this.textBytes += sizeOf(text);
    this.codesByText.set(text, this.texts.length);
    return this.texts.push(text) - 1;
  }

  /** The documents have been renumbered. */
  private forget(): void {
    this.reclaimCount = this.contents.reclaimCount;
    this.contents.memory.resize(this.codes, FIRST_BLOCK_BYTES);
    this.codes.uint8.fill(UNKNOWN);
    this.codesByText.clear();
    this.texts = [undefined];
    this.textBytes = 0;
  }
}
