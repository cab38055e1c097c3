import { copyBytes, moveBytes } from "../memory/bytes.ts";
import { EMPTY_REGION, type Region } from "../memory/region.ts";
import type { RegionPool } from "../memory/region-pool.ts";

/** Offsets must stay small integers. */
export const MAX_INPUT_BYTES = 2 ** 31 - 1 - 2 ** 20;
const LONG_BYTES = 16 * 1024;
const MAX_EXPECTED_BYTES = 4 * 1024 * 1024;

/** Bytes that have arrived and wait to be parsed: `[start, end)` of `region`. It holds no memory while empty. */
export class InputBuffer {
  region: Region = EMPTY_REGION;
  start = 0;
  end = 0;
  /** The last long input is a guess at the next, which then need not be copied as it grows. */
  private expectedBytes = 0;
  private readonly pool: RegionPool;

  constructor(pool: RegionPool) {
    this.pool = pool;
  }

  get length(): number {
    return this.end - this.start;
  }

  /** How much memory `append` would take for this many more bytes. */
  growthFor(bytes: number): number {
    // Sliding down is worth it only while it frees more than it moves.
    const fits = this.end + bytes <= this.region.length || (this.length + bytes) * 2 <= this.region.length;
    if (fits) return 0;
    // The pool rounds its sizes up to a power of two, and beyond them it has nothing to lend.
    const wanted = this.length + bytes + (this.length <= MAX_EXPECTED_BYTES / 2 ? this.length >> 1 : this.length);
    return Math.min(Math.max(wanted, bytes >= LONG_BYTES ? this.expectedBytes : 0), MAX_INPUT_BYTES);
  }

  append(source: Region, start: number, end: number): void {
    if (end - start > this.region.length - this.end) this.makeRoom(end - start);
    copyBytes(source, start, end, this.region, this.end);
    this.end += end - start;
  }

  /** Drops what lies before offset `at`. */
  consumeTo(at: number): void {
    if (at - this.start >= LONG_BYTES) this.expectedBytes = Math.min(this.end, MAX_EXPECTED_BYTES);
    this.start = at;
    if (at === this.end) this.adopt(EMPTY_REGION, 0);
  }

  private makeRoom(bytes: number): void {
    const growth = this.growthFor(bytes);
    const region = growth === 0 ? this.region : this.pool.take(growth);
    if (growth === 0) moveBytes(region, this.start, this.end, 0);
    else copyBytes(this.region, this.start, this.end, region, 0);
    this.adopt(region, this.length);
  }

  private adopt(region: Region, length: number): void {
    if (this.region !== region && this.region !== EMPTY_REGION) this.pool.give(this.region);
    this.region = region;
    this.start = 0;
    this.end = length;
  }
}
