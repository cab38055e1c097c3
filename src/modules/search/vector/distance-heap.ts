export interface Neighbour {
  readonly id: number;
  readonly distance: number;
}

/** A binary heap of IDs with the farthest on top, and among equals the highest ID. It makes no object for an entry. */
export class DistanceHeap {
  size = 0;
  private readonly ids: number[] = [0];
  private readonly distances: number[] = [Infinity];

  get topId(): number {
    return this.ids[0];
  }

  get topDistance(): number {
    return this.distances[0];
  }

  push(id: number, distance: number): void {
    let at = this.size++;
    for (let parent = (at - 1) >> 1; at > 0 && !this.isAbove(parent, id, distance); parent = (at - 1) >> 1) {
      this.put(at, this.ids[parent], this.distances[parent]);
      at = parent;
    }
    this.put(at, id, distance);
  }

  pop(): void {
    const last = --this.size;
    this.replaceTop(this.ids[last], this.distances[last]);
  }

  /** Adds the entry if it is among the `limit` nearest. Returns how near the next must be to stand a chance. */
  keepNearest(id: number, distance: number, limit: number): number {
    if (this.size < limit) this.push(id, distance);
    else if (this.isAbove(0, id, distance)) this.replaceTop(id, distance);
    return this.size < limit ? Infinity : this.topDistance;
  }

  /** Empties the heap. The nearest comes first. */
  drain(): Neighbour[] {
    const all: Neighbour[] = [];
    for (; this.size > 0; this.pop()) all.push({ id: this.topId, distance: this.topDistance });
    return all.reverse();
  }

  private replaceTop(id: number, distance: number): void {
    const { ids, distances, size } = this;
    let at = 0;
    for (let child = 1; child < size; child = 2 * at + 1) {
      if (child + 1 < size && this.isAbove(child + 1, ids[child], distances[child])) child++;
      if (!this.isAbove(child, id, distance)) break;
      this.put(at, ids[child], distances[child]);
      at = child;
    }
    this.put(at, id, distance);
  }

  private isAbove(at: number, id: number, distance: number): boolean {
    return this.distances[at] > distance || (this.distances[at] === distance && this.ids[at] > id);
  }

  private put(at: number, id: number, distance: number): void {
    this.ids[at] = id;
    this.distances[at] = distance;
  }
}
