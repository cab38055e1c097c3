/** Keeps the first `limit` items in an order, out of any number, in a heap with the last of them on top. */
export class Best<Item> {
  private readonly limit: number;
  private readonly compare: (a: Item, b: Item) => number;
  private readonly heap: Item[] = [];

  /** `limit` is at least 1. */
  constructor(limit: number, compare: (a: Item, b: Item) => number) {
    this.limit = limit;
    this.compare = compare;
  }

  /** What an item has to beat, once there are enough. */
  get worst(): Item | undefined {
    return this.heap.length === this.limit ? this.heap[0] : undefined;
  }

  offer(item: Item): void {
    const { heap, compare } = this;
    if (heap.length < this.limit) {
      // In descending order they are a heap.
      if (heap.push(item) === this.limit) heap.sort((a, b) => compare(b, a));
      return;
    }
    if (compare(item, heap[0]) >= 0) return;
    let at = 0;
    for (let child = 1; child < heap.length; child = 2 * at + 1) {
      if (child + 1 < heap.length && compare(heap[child + 1], heap[child]) > 0) child++;
      if (compare(heap[child], item) <= 0) break;
      heap[at] = heap[child];
      at = child;
    }
    heap[at] = item;
  }

  finish(): Item[] {
    return this.heap.sort(this.compare);
  }
}
