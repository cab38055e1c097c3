import { CommandError, type Memory, parseDouble, Slice } from "../../../module-api/index.ts";
import type { Value } from "../documents/document.ts";
import type { Renumbering } from "../store/ids.ts";
import { NumberIndex } from "../store/number-index.ts";
import { eachScalar, type FieldIndex, type FieldSpec, type FieldType, wrongType } from "./field.ts";

/** A field whose values each become one number. */
export abstract class NumbersField implements FieldIndex {
  readonly numbers: NumberIndex;
  protected readonly spec: FieldSpec;

  constructor(spec: FieldSpec, memory: Memory) {
    this.spec = spec;
    this.numbers = new NumberIndex(memory);
  }

  add(id: number, values: readonly Value[]): void {
    eachScalar(values, (value) => this.numbers.add(id, this.toNumber(value)));
  }

  renumber(newIds: Renumbering): void {
    this.numbers.renumber(newIds);
  }

  protected abstract toNumber(value: Value): number;
}

export class NumericField extends NumbersField {
  private readonly readsText: boolean;

  constructor(spec: FieldSpec, memory: Memory, readsText: boolean) {
    super(spec, memory);
    this.readsText = readsText;
  }

  protected toNumber(value: Value): number {
    if (typeof value === "number") return value;
    if (!(value instanceof Slice && this.readsText)) throw wrongType(this.spec, "numbers");
    const number = parseDouble(value);
    if (Number.isNaN(number)) throw new CommandError(`Invalid numeric value: '${value}'`);
    return number;
  }
}

export function numericType(readsText: boolean): FieldType {
  return { name: "NUMERIC", attributes: [], create: (spec, { memory }) => new NumericField(spec, memory, readsText) };
}
