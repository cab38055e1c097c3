import { Fault } from "../runtime/errors.ts";
import { formatNumber } from "../runtime/numbers.ts";
import { Table } from "../runtime/table.ts";
import { typeName, type Value } from "../runtime/values.ts";
import { JSON_NULL, type JsonSettings, MAX_JSON_DEPTH } from "./json-settings.ts";
import type { TextBuilder } from "./text-builder.ts";

const QUOTE = 0x22;
const COMMA = 0x2c;
const COLON = 0x3a;
const [OPEN_BRACKET, CLOSE_BRACKET, OPEN_BRACE, CLOSE_BRACE] = Buffer.from("[]{}");

/** How each byte is written in a string, unless as itself. */
const ESCAPES = Array.from({ length: 256 }, (_, byte) => {
  if (byte === 0x2f) return "\\/";
  if (byte === 0x7f) return "\\u007f";
  return byte < 0x20 || byte === QUOTE || byte === 0x5c
    ? JSON.stringify(String.fromCharCode(byte)).slice(1, -1)
    : undefined;
});

function refusal(value: Value, reason: string): Fault {
  return new Fault(`Cannot serialise ${typeName(value)}: ${reason}`);
}

export class JsonEncoder {
  private readonly settings: JsonSettings;
  private readonly output: TextBuilder;

  constructor(settings: JsonSettings, output: TextBuilder) {
    this.settings = settings;
    this.output = output;
  }

  value(value: Value, depth: number): void {
    if (typeof value === "string") this.output.addQuoted(value, ESCAPES);
    else if (typeof value === "number") this.output.add(this.numeral(value));
    else if (typeof value === "boolean") this.output.add(value ? "true" : "false");
    else if (value instanceof Table) this.table(value, depth + 1);
    else if (value === undefined || value === JSON_NULL) this.output.add("null");
    else throw refusal(value, "type not supported");
  }

  private numeral(value: number): string {
    const { precision, encodesInvalidNumbers } = this.settings;
    if (Number.isFinite(value)) return formatNumber(value, precision);
    if (encodesInvalidNumbers === "off") throw refusal(value, "must not be NaN or Inf");
    if (encodesInvalidNumbers === "null") return "null";
    return Number.isNaN(value) ? "nan" : formatNumber(value);
  }

  private table(table: Table, depth: number): void {
    if (depth > Math.min(this.settings.maxEncodedDepth, MAX_JSON_DEPTH)) {
      throw new Fault(`Cannot serialise, excessive nesting (${depth})`);
    }
    const length = this.lengthAsArray(table);
    if (length === 0) return this.object(table, depth);
    for (let key = 1; key <= length; key++) {
      this.output.addByte(key === 1 ? OPEN_BRACKET : COMMA);
      this.value(table.get(key), depth);
    }
    this.output.addByte(CLOSE_BRACKET);
  }

  /** 0 if the table is to be an object. */
  private lengthAsArray(table: Table): number {
    let count = 0;
    let length = 0;
    for (let cursor = table.advance(0); cursor !== 0; cursor = table.advance(cursor), count++) {
      const key = table.keyAt(cursor);
      if (typeof key !== "number" || key < 1 || key !== (key | 0)) return 0;
      length = Math.max(length, key);
    }
    const { sparseRatio, sparseSafe, convertsSparse } = this.settings;
    if (sparseRatio === 0 || length <= count * sparseRatio || length <= sparseSafe) return length;
    if (convertsSparse === "off") throw refusal(table, "excessively sparse array");
    return 0;
  }

  private object(table: Table, depth: number): void {
    const { output } = this;
    const first = table.advance(0);
    output.addByte(OPEN_BRACE);
    for (let cursor = first; cursor !== 0; cursor = table.advance(cursor)) {
      const key = table.keyAt(cursor);
      if (typeof key !== "string" && typeof key !== "number")
        throw refusal(key, "table key must be a number or string");
      if (cursor !== first) output.addByte(COMMA);
      output.addQuoted(typeof key === "string" ? key : this.numeral(key), ESCAPES);
      output.addByte(COLON);
      this.value(table.valueAt(cursor), depth);
    }
    output.addByte(CLOSE_BRACE);
  }
}
