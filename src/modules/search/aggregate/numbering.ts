import type { Reader } from "../expression/compile.ts";
import { type Datum, isList, sizeOf } from "../expression/datum.ts";
import { UNKNOWN } from "./field-codes.ts";
import type { Property } from "./scope.ts";
import type { Row, Run } from "./stage.ts";

/** About what a `Map` takes for an entry, with its spare room. */
export const ENTRY_BYTES = 64;
export const A_LIST = -1;

const SLOT_WORDS = 3;
const FIRST_SLOT_BITS = 4;

/** Equal for equal data. That of a list has a character which no byte string has. */
export function identityOf(datum: Datum): Datum {
  return isList(datum) ? `\u0100${JSON.stringify(datum)}` : datum;
}

/** Numbers the values of a property from 0, in the order in which they first come. A missing one is null. */
export class Numbering {
  readonly values: Datum[] = [];
  readonly read: Reader<Row>;
  private readonly run: Run;
  private readonly codes: Uint16Array | undefined;
  private readonly byIdentity = new Map<Datum, number>();
  /** One more than the number, for each code. */
  private byCode = new Int32Array(0);

  constructor(property: Property, run: Run) {
    const coded = property.coded?.();
    this.read = (coded ?? property).read;
    this.codes = coded?.codes;
    this.run = run;
  }

  /** Of the row's value, or A_LIST. */
  ofRow(row: Row): number {
    const code = this.codes === undefined ? UNKNOWN : this.codes[row.id];
    if (code < this.byCode.length && this.byCode[code] !== 0) return this.byCode[code] - 1;
    const value = this.read(row) ?? null;
    if (typeof value === "object" && value !== null) return A_LIST;
    const number = this.of(value);
    if (code !== UNKNOWN) this.remember(code, number);
    return number;
  }

  of(value: Datum): number {
    if (isList(value)) this.run.meter.spend(sizeOf(value) >> 3);
    const identity = identityOf(value);
    const known = this.byIdentity.get(identity);
    if (known !== undefined) return known;
    this.run.charge(ENTRY_BYTES + sizeOf(value));
    this.byIdentity.set(identity, this.values.length);
    return this.values.push(value) - 1;
  }

  private remember(code: number, number: number): void {
    if (code >= this.byCode.length) this.byCode = this.run.grown(this.byCode, code);
    this.byCode[code] = number + 1;
  }
}

/**
 * Numbers pairs of numbers in the same way, in a hash table with linear probing that is at most half full.
 *
 *   slot  | first: i32 | second: i32 | number + 1: i32 |      0 for an empty one
 */
export class PairNumbering {
  size = 0;
  private readonly run: Run;
  /** Random and odd, so that no data can be made to collide. */
  private readonly firstFactor: number;
  private readonly secondFactor: number;
  private bits = FIRST_SLOT_BITS;
  private slots = new Int32Array(SLOT_WORDS << FIRST_SLOT_BITS);

  constructor(run: Run) {
    this.run = run;
    this.firstFactor = run.host.storage.random.int32() | 1;
    this.secondFactor = run.host.storage.random.int32() | 1;
  }

  of(first: number, second: number): number {
    const { slots } = this;
    const at = this.placeOf(first, second);
    if (slots[at + 2] !== 0) return slots[at + 2] - 1;
    slots[at] = first;
    slots[at + 1] = second;
    slots[at + 2] = ++this.size;
    if (2 * this.size > 1 << this.bits) this.grow();
    return this.size - 1;
  }

  /** In no order. */
  each(visit: (first: number, second: number) => void): void {
    const { slots } = this;
    for (let at = 0; at < slots.length; at += SLOT_WORDS) if (slots[at + 2] !== 0) visit(slots[at], slots[at + 1]);
  }

  /** Where the pair is, or would go. */
  private placeOf(first: number, second: number): number {
    const { slots } = this;
    const sum = (Math.imul(first, this.firstFactor) + Math.imul(second, this.secondFactor)) | 0;
    let at = SLOT_WORDS * (Math.imul(sum ^ (sum >>> 15), this.firstFactor) >>> (32 - this.bits));
    while (slots[at + 2] !== 0 && (slots[at] !== first || slots[at + 1] !== second)) {
      at = at + SLOT_WORDS === slots.length ? 0 : at + SLOT_WORDS;
    }
    return at;
  }

  private grow(): void {
    const old = this.slots;
    this.run.charge(old.byteLength);
    const slots = new Int32Array(SLOT_WORDS << ++this.bits);
    this.slots = slots;
    for (let from = 0; from < old.length; from += SLOT_WORDS) {
      if (old[from + 2] === 0) continue;
      const to = this.placeOf(old[from], old[from + 1]);
      for (let i = 0; i < SLOT_WORDS; i++) slots[to + i] = old[from + i];
    }
  }
}
