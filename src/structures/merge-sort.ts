import { temporaryArray } from "../memory/arrays.ts";

/** Orders two items. Only the sign of the result has a meaning. */
export type Comparison = (a: number, b: number) => number;

const RUN_LENGTH = 8;

/** A stable sort in place. A typed array's own `sort` takes several times as long for each call of `compare`. */
export function mergeSort(items: Int32Array, count: number, compare: Comparison): void {
  for (let start = 0; start < count; start += RUN_LENGTH) {
    insertionSort(items, start, Math.min(start + RUN_LENGTH, count), compare);
  }
  if (count <= RUN_LENGTH) return;
  let source = items;
  let target = temporaryArray<Int32Array>(Int32Array, count);
  for (let width = RUN_LENGTH; width < count; width *= 2) {
    for (let start = 0; start < count; start += 2 * width) {
      merge(source, target, start, Math.min(start + width, count), Math.min(start + 2 * width, count), compare);
    }
    [source, target] = [target, source];
  }
  if (source !== items) items.set(source);
}

function insertionSort(items: Int32Array, start: number, end: number, compare: Comparison): void {
  for (let next = start + 1; next < end; next++) {
    const item = items[next];
    let at = next;
    for (; at > start && compare(items[at - 1], item) > 0; at--) items[at] = items[at - 1];
    items[at] = item;
  }
}

function merge(
  source: Int32Array,
  target: Int32Array,
  start: number,
  middle: number,
  end: number,
  compare: Comparison,
): void {
  for (let at = start, left = start, right = middle; at < end; at++) {
    const takesLeft = right === end || (left < middle && compare(source[left], source[right]) <= 0);
    target[at] = source[takesLeft ? left++ : right++];
  }
}
