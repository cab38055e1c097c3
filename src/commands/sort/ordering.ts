import type { Call } from "../../engine/call.ts";
import { temporaryArray } from "../../memory/arrays.ts";
import { MAX_FLOAT_CHARS, parseDouble, tidyNumber } from "../../memory/double.ts";
import { Slice } from "../../memory/slice.ts";
import { CommandError } from "../../protocol/errors.ts";
import { type Comparison, mergeSort } from "../../structures/merge-sort.ts";
import { Column } from "./column.ts";
import type { KeyPattern } from "./key-pattern.ts";

const NOT_A_SCORE = new CommandError("ERR One or more scores can't be converted into double");
const MIN_NORMAL_DOUBLE = 2 ** -1022;
/** Picking out the first elements beats sorting all when no more than one in this many is wanted. */
const SELECTION_RATIO = 8;

/** 1 to ascend, or -1. */
type Direction = 1 | -1;

/** By the number in each element or in its BY value, which is 0 if missing. Ties go by the elements' bytes. */
export function numericOrder({ db }: Call, elements: Column, by: KeyPattern | undefined, sign: Direction): Comparison {
  const scores = temporaryArray(Float64Array, elements.length);
  for (let i = 0; i < scores.length; i++) {
    const text = by === undefined ? elements.at(i) : by.lookUp(db, elements.at(i));
    scores[i] = text === undefined ? 0 : toScore(text);
  }
  return (a, b) => Math.imul(sign, scores[a] < scores[b] ? -1 : scores[a] > scores[b] ? 1 : elements.compare(a, b));
}

/** By the bytes of each element or of its BY value. A missing value comes before even an empty one. */
export function byteOrder(
  { db, engine }: Call,
  elements: Column,
  by: KeyPattern | undefined,
  sign: Direction,
): Comparison {
  if (by === undefined) return (a, b) => Math.imul(sign, elements.compare(a, b));
  const values = new Column(engine.memory, elements.length);
  const isPresent = temporaryArray(Uint8Array, elements.length);
  const empty = new Slice();
  for (let i = 0; i < elements.length; i++) {
    const value = by.lookUp(db, elements.at(i));
    values.push(value ?? empty);
    isPresent[i] = value === undefined ? 0 : 1;
  }
  return (a, b) => Math.imul(sign, isPresent[a] - isPresent[b] || values.compare(a, b));
}

/** An array that starts with the first `count` of the indexes below `size`, in order. Ties keep theirs. */
export function firstInOrder(size: number, count: number, compare: Comparison): Int32Array {
  const kept = temporaryArray(Int32Array, count * SELECTION_RATIO <= size ? count * 2 : size);
  let length = 0;
  let hasCutoff = false;
  for (let index = 0; index < size && count > 0; index++) {
    if (length === kept.length) {
      mergeSort(kept, length, compare);
      length = count;
      hasCutoff = true;
    }
    if (!hasCutoff || compare(index, kept[count - 1]) < 0) kept[length++] = index;
  }
  mergeSort(kept, length, compare);
  return kept;
}

function toScore(text: Slice): number {
  let score = parseDouble(text);
  if (Number.isNaN(score) && text.length <= MAX_FLOAT_CHARS) score = parseDouble(Slice.from(tidyNumber(text)));
  if (Number.isNaN(score) || (score !== 0 && Math.abs(score) < MIN_NORMAL_DOUBLE)) throw NOT_A_SCORE;
  return score;
}
