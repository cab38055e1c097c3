export const FIELD_BITS = 7;
export const MAX_TEXT_FIELDS = 1 << FIELD_BITS;
/** Later words all count as standing here. */
export const MAX_POSITION = 2 ** 23 - 1;

export const NEXT_POSITION = 1 << FIELD_BITS;
const NO_VALUES = new Int32Array(0);

/** Where words stand in one document. Each value is a position, which runs on through all fields, above a field. */
export class Occurrences {
  values = NO_VALUES;
  length = 0;
  /** For whoever walks them. */
  cursor = 0;

  clear(): this {
    this.length = 0;
    this.cursor = 0;
    return this;
  }

  push(value: number): void {
    if (this.length === this.values.length) {
      const values = new Int32Array(Math.max(16, 2 * this.length));
      values.set(this.values);
      this.values = values;
    }
    this.values[this.length++] = value;
  }

  sortFrom(start: number): void {
    const { values, length } = this;
    if (length - start > 24) return void values.subarray(start, length).sort();
    for (let i = start + 1; i < length; i++) {
      const value = values[i];
      let at = i;
      for (; at > start && values[at - 1] > value; at--) values[at] = values[at - 1];
      values[at] = value;
    }
  }

  get position(): number {
    return this.values[this.cursor] >> FIELD_BITS;
  }
}

/** Whether the first `count` lists have words that follow each other in one field. */
export function areAdjacent(lists: readonly Occurrences[], count: number): boolean {
  const first = lists[0];
  for (let start = 0; start < first.length; start++) {
    let i = 1;
    for (let wanted = first.values[start] + NEXT_POSITION; i < count; i++, wanted += NEXT_POSITION) {
      const list = lists[i];
      while (list.values[list.cursor] < wanted) if (++list.cursor === list.length) return false;
      if (list.values[list.cursor] !== wanted) break;
    }
    if (i === count) return true;
  }
  return false;
}

/** Whether they have words in this order, with at most `slop` others among them. */
export function areNearInOrder(lists: readonly Occurrences[], count: number, slop: number): boolean {
  for (const first = lists[0]; first.cursor < first.length; first.cursor++) {
    let last = first.position;
    for (let i = 1; i < count; i++) {
      const list = lists[i];
      while (list.position <= last) if (++list.cursor === list.length) return false;
      last = list.position;
    }
    if (last - first.position - (count - 1) <= slop) return true;
  }
  return false;
}

/** The same in any order. */
export function areNear(lists: readonly Occurrences[], count: number, slop: number): boolean {
  for (;;) {
    let earliest = lists[0];
    let last = 0;
    for (let i = 0; i < count; i++) {
      if (lists[i].position < earliest.position) earliest = lists[i];
      last = Math.max(last, lists[i].position);
    }
    if (last > earliest.position && last - earliest.position - (count - 1) <= slop) return true;
    if (++earliest.cursor === earliest.length) return false;
  }
}

/** The least distance between a word of each, or one of at most 1. */
export function distanceBetween(a: Occurrences, b: Occurrences): number {
  let least = Infinity;
  while (least > 1 && a.cursor < a.length && b.cursor < b.length) {
    least = Math.min(least, Math.abs(a.position - b.position));
    if (a.position < b.position) a.cursor++;
    else b.cursor++;
  }
  return least;
}
