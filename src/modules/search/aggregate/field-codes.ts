import type { Block } from "../../../module-api/index.ts";
import type { Contents, Field } from "../contents.ts";
import { type Datum, sizeOf } from "../expression/datum.ts";
import { FIRST_BLOCK_BYTES, reserve } from "../store/blocks.ts";
import type { Row } from "./stage.ts";

export const UNKNOWN = 0;
/** No value takes less than 16 bytes, so this also keeps the codes within 16 bits. */
const MAX_BYTES = 1_000_000;
const MAX_VALUE_BYTES = 1024;

/** Good until the command returns. */
export interface Coded {
  /** By ID. Equal values have the same code, or UNKNOWN. */
  readonly codes: Uint16Array;
  read(row: Row): Datum;
}

/** A field's values as documents have them, and as they are sorted. */
class AllCodes {
  readonly loaded = new WeakMap<Field, FieldCodes>();
  readonly sorted = new WeakMap<Field, FieldCodes>();
}

/**
 * Remembers the values of a field as aggregations read them, in two bytes for each document, so that the next one need
 * not open the documents. No write concerns it, since a document that changes gets a new ID.
 */
export class FieldCodes {
  private readonly contents: Contents;
  /** For each ID, a place in `values` or UNKNOWN. */
  private readonly codes: Block;
  private readonly codesByValue = new Map<Datum, number>();
  private values: Datum[] = [undefined];
  private bytes = 0;
  private reclaimCount: number;

  private constructor(contents: Contents) {
    this.contents = contents;
    this.codes = contents.memory.allocate(FIRST_BLOCK_BYTES);
    this.reclaimCount = contents.reclaimCount;
  }

  static of(contents: Contents, field: Field, form: keyof AllCodes): FieldCodes {
    const byField = contents.host.state(AllCodes)[form];
    const found = byField.get(field) ?? new FieldCodes(contents);
    byField.set(field, found);
    return found;
  }

  /** `load` gives the values that it does not know. */
  open(load: (row: Row) => Datum): Coded {
    const { memory, documents, reclaimCount } = this.contents;
    if (reclaimCount !== this.reclaimCount) this.forget();
    reserve(memory, this.codes, 2 * (documents.lastId + 1));
    const { buffer, byteOffset } = this.codes.uint8;
    const codes = new Uint16Array(buffer, byteOffset, documents.lastId + 1);
    const { values } = this;
    const read = (row: Row): Datum => {
      if (codes[row.id] !== UNKNOWN) return values[codes[row.id]];
      const value = load(row);
      if (sizeOf(value) <= MAX_VALUE_BYTES) codes[row.id] = this.codesByValue.get(value) ?? this.add(value);
      return value;
    };
    return { codes, read };
  }

  private add(value: Datum): number {
    if (this.bytes + sizeOf(value) > MAX_BYTES) return UNKNOWN;
    this.bytes += sizeOf(value);
    this.codesByValue.set(value, this.values.length);
    return this.values.push(value) - 1;
  }

  /** The documents have been renumbered. */
  private forget(): void {
    this.reclaimCount = this.contents.reclaimCount;
    this.contents.memory.resize(this.codes, FIRST_BLOCK_BYTES);
    this.codes.uint8.fill(UNKNOWN);
    this.codesByValue.clear();
    this.values = [undefined];
    this.bytes = 0;
  }
}
