/**
 * The loops that take nearly all of a search's time. Each compares `query` with the vector at `start` in `view`.
 *
 * The length is a multiple of `STRIDE`. Two sums let the processor overlap its additions, and the masks, which change
 * nothing, prove to V8 that no offset overflows.
 */
import type { ElementType } from "./elements.ts";

export const STRIDE = 8;

const OFFSET_MASK = 2 ** 30 - 1;
const LENGTH_MASK = 2 ** 20 - 1;
const WIDTH_MASK = 15;

/** May stop early, with any sum above `bound`. */
export function squaredDistance(
  query: Float64Array,
  type: ElementType,
  view: DataView,
  start: number,
  bound: number,
): number {
  const length = query.length & LENGTH_MASK;
  const width = type.bytes & WIDTH_MASK;
  let low = 0;
  let high = 0;
  for (let i = 0; i < length; i += STRIDE) {
    const at = (start & OFFSET_MASK) + i * width;
    const a = query[i] - type.read(view, at);
    const b = query[i + 1] - type.read(view, at + width);
    const c = query[i + 2] - type.read(view, at + 2 * width);
    const d = query[i + 3] - type.read(view, at + 3 * width);
    const e = query[i + 4] - type.read(view, at + 4 * width);
    const f = query[i + 5] - type.read(view, at + 5 * width);
    const g = query[i + 6] - type.read(view, at + 6 * width);
    const h = query[i + 7] - type.read(view, at + 7 * width);
    low += a * a + b * b + (c * c + d * d);
    high += e * e + f * f + (g * g + h * h);
    if (low + high > bound) break;
  }
  return low + high;
}

export function dotProduct(query: Float64Array, type: ElementType, view: DataView, start: number): number {
  const length = query.length & LENGTH_MASK;
  const width = type.bytes & WIDTH_MASK;
  let low = 0;
  let high = 0;
  for (let i = 0; i < length; i += STRIDE) {
    const at = (start & OFFSET_MASK) + i * width;
    const a = query[i] * type.read(view, at);
    const b = query[i + 1] * type.read(view, at + width);
    const c = query[i + 2] * type.read(view, at + 2 * width);
    const d = query[i + 3] * type.read(view, at + 3 * width);
    const e = query[i + 4] * type.read(view, at + 4 * width);
    const f = query[i + 5] * type.read(view, at + 5 * width);
    const g = query[i + 6] * type.read(view, at + 6 * width);
    const h = query[i + 7] * type.read(view, at + 7 * width);
    low += a + b + (c + d);
    high += e + f + (g + h);
  }
  return low + high;
}
