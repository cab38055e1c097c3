import { compareBytes } from "../../module-api/index.ts";
import type { Meter } from "./path/meter.ts";
import { type Document, NO_NODE, type Node } from "./storage/document.ts";
import { isNumeric, skip, textStart } from "./storage/packed.ts";

/** Negative, zero or positive for two scalars that have an order, and otherwise NaN. */
export function compare(left: Document, a: Node, right: Document, b: Node): number {
  const kind = left.kind(a);
  const otherKind = right.kind(b);
  if (kind === "integer" && otherKind === "integer") {
    const x = left.integer(a);
    const y = right.integer(b);
    return x < y ? -1 : x > y ? 1 : 0;
  }
  if (isNumeric(kind) && isNumeric(otherKind)) return left.number(a) - right.number(b);
  if (kind !== otherKind || kind === "array" || kind === "object") return Number.NaN;
  if (kind !== "string") return left.tag(a) - right.tag(b);
  const { view } = left.region;
  const other = right.region.view;
  return compareBytes(
    left.region,
    textStart(view, a),
    skip(view, a),
    right.region,
    textStart(other, b),
    skip(other, b),
  );
}

/** The order of members does not count. With `isStrict`, 1 and 1.0 differ. */
export function areEqual(left: Document, a: Node, right: Document, b: Node, isStrict: boolean, meter: Meter): boolean {
  const kind = left.kind(a);
  if (kind !== right.kind(b)) return !isStrict && compare(left, a, right, b) === 0;
  meter.spendOn(left, a);
  if (kind !== "array" && kind !== "object") return compare(left, a, right, b) === 0;
  const entries = left.entries(a);
  const others = right.entries(b);
  while (entries.next()) {
    if (!others.next()) return false;
    let other = others.value;
    if (kind === "object" && compare(left, entries.start, right, others.start) !== 0) {
      meter.spendOn(right, b);
      other = right.member(b, left.string(entries.start));
    }
    if (other === NO_NODE || !areEqual(left, entries.value, right, other, isStrict, meter)) return false;
  }
  return !others.next();
}
