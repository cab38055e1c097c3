import { Region } from "./region.ts";

const MIN_SHIFT = 10;
const MAX_SHIFT = 22;
const MAX_POOLED_BYTES = 64 * 1024 * 1024;

/** Lends I/O buffers, so that a connection holds one only while it has bytes under way. */
export class RegionPool {
  pooledBytes = 0;
  lentBytes = 0;
  /** Bytes left to the garbage collector, ever. */
  droppedBytes = 0;
  /** Indexed by the binary logarithm of the length. */
  private readonly shelves: Region[][] = Array.from({ length: MAX_SHIFT + 1 }, () => []);
  /** The least that the pool has held since the last `trim`. So much was not needed. */
  private idleBytes = 0;

  take(minimumBytes: number): Region {
    const shift = Math.max(MIN_SHIFT, 32 - Math.clz32(minimumBytes - 1));
    const pooled = shift <= MAX_SHIFT ? this.shelves[shift].pop() : undefined;
    const region = pooled ?? Region.allocate(shift <= MAX_SHIFT ? 1 << shift : minimumBytes);
    if (pooled !== undefined) this.pooledBytes -= pooled.length;
    if (this.pooledBytes < this.idleBytes) this.idleBytes = this.pooledBytes;
    this.lentBytes += region.length;
    return region;
  }

  give(region: Region): void {
    const { length } = region;
    if (length > 1 << MAX_SHIFT || this.pooledBytes + length > MAX_POOLED_BYTES) return this.abandon(region);
    this.lentBytes -= length;
    this.pooledBytes += length;
    this.shelves[31 - Math.clz32(length)].push(region);
  }

  /** Ends the loan of a region that the kernel may still be reading. */
  abandon(region: Region): void {
    this.lentBytes -= region.length;
    this.droppedBytes += region.length;
    region.discard();
  }

  /** Lets go of a quarter of what has not been needed since the last call, or of all if none was. */
  trim(): void {
    const { idleBytes } = this;
    let dueBytes = idleBytes === this.pooledBytes ? idleBytes : idleBytes / 4;
    for (let shift = MAX_SHIFT; shift >= MIN_SHIFT; shift--) {
      const shelf = this.shelves[shift];
      const bytes = shelf.splice(0, Math.floor(dueBytes / 2 ** shift)).length << shift;
      dueBytes -= bytes;
      this.pooledBytes -= bytes;
      this.droppedBytes += bytes;
    }
    this.idleBytes = this.pooledBytes;
  }
}
