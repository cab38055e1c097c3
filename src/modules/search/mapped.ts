/**
 * `items.map(convert)` for the path of every query. V8's `map` makes another kind of array once its caller is optimized,
 * and each function that has read the first kind is then compiled anew.
 */
export function mapped<Item, Result>(items: readonly Item[], convert: (item: Item, index: number) => Result): Result[] {
  const results: Result[] = [];
  for (let i = 0; i < items.length; i++) results.push(convert(items[i], i));
  return results;
}
