import type { Int64 } from "../memory/int64.ts";
import { Slice } from "../memory/slice.ts";
import type { Loader, Saver } from "../module-api/data-type.ts";
import { FieldKind, FieldList } from "../structures/field-list.ts";

/** Checks what a module saves, since a wrong field would make a whole snapshot unreadable. */
export class FieldSaver implements Saver {
  readonly fields = new FieldList();

  unsigned(value: Int64): void {
    this.integer(value, 0, 2 ** 64);
  }

  /** In a file it is the unsigned number with the same bits. */
  signed(value: Int64): void {
    this.integer(value, -(2 ** 63), 2 ** 63);
  }

  float(value: number): void {
    this.fields.addNumber(FieldKind.Float, Math.fround(value));
  }

  double(value: number): void {
    this.fields.addNumber(FieldKind.Double, Number(value));
  }

  bytes(value: Slice | string): void {
    if (typeof value !== "string") return this.fields.addBytes(value);
    if (/[\u0100-\uffff]/.test(value)) throw new RangeError("a saved string must be a byte string: use encodeUtf8");
    this.fields.addBytes(Slice.from(value));
  }

  private integer(value: Int64, min: number, end: number): void {
    if (!(value >= min && value < end) || (typeof value === "number" && !Number.isInteger(value)))
      throw new RangeError(`${value} does not fit the integer field that it is saved in`);
    this.fields.addNumber(FieldKind.Integer, value);
  }
}

export class FieldLoader implements Loader {
  readonly version: number;
  private readonly fields: FieldList;

  constructor(fields: FieldList, version: number) {
    this.fields = fields;
    this.version = version;
  }

  get remaining(): number {
    return this.fields.remaining;
  }

  get isAtDouble(): boolean {
    return this.fields.nextKind === FieldKind.Double;
  }

  unsigned(): number {
    const value = this.expect(FieldKind.Integer).takeNumber();
    if (value < 0 || value > Number.MAX_SAFE_INTEGER) throw new RangeError("an integer is out of range");
    return Number(value);
  }

  signed(): number {
    const value = Number(BigInt.asIntN(64, this.bigUnsigned()));
    if (!Number.isSafeInteger(value)) throw new RangeError("an integer is out of range");
    return value;
  }

  bigUnsigned(): bigint {
    return BigInt.asUintN(64, BigInt(this.expect(FieldKind.Integer).takeNumber()));
  }

  float(): number {
    return this.expect(FieldKind.Float).takeNumber() as number;
  }

  double(): number {
    return this.expect(FieldKind.Double).takeNumber() as number;
  }

  bytes(): Slice {
    return this.expect(FieldKind.Bytes).takeBytes();
  }

  end(): void {
    if (this.remaining > 0) throw new RangeError("there are too many fields");
  }

  private expect(kind: FieldKind): FieldList {
    const { nextKind } = this.fields;
    if (nextKind === kind) return this.fields;
    throw new RangeError(nextKind === FieldKind.End ? "there are too few fields" : "a field is of the wrong kind");
  }
}
