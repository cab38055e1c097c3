import { copyBytes, moveBytes, writeText } from "../memory/bytes.ts";
import { EMPTY_REGION, type Region } from "../memory/region.ts";
import type { RegionPool } from "../memory/region-pool.ts";
import { Slice } from "../memory/slice.ts";

/** Output stays in one piece up to this size, so that it leaves in one system call. */
export const CHUNK_BYTES = 256 * 1024;

/** A queue of bytes in chunks from a pool. It holds no memory while it is empty. */
export class OutputBuffer {
  /** The open chunk, written up to `at`. */
  protected region: Region = EMPTY_REGION;
  protected at = 0;
  private readonly sealed: Slice[] = [];
  private sealedBytes = 0;
  /** The size of the last chunk, which the next is likely to reach too. */
  private expectedBytes = 0;
  private isDiscarding = false;
  private readonly pool: RegionPool;
  private readonly onGrowth: () => void;

  /** `onGrowth` is called before any memory is taken, and so for the first byte after a `shift`. */
  constructor(pool: RegionPool, onGrowth: () => void) {
    this.pool = pool;
    this.onGrowth = onGrowth;
  }

  get length(): number {
    return this.sealedBytes + this.at;
  }

  get chunkCount(): number {
    return this.sealed.length + (this.at > 0 ? 1 : 0);
  }

  /** Good until the next `shift`. */
  mark(): number {
    return this.length;
  }

  /** Appends bytes as they are. */
  raw(bytes: Slice): void {
    if (bytes.length > CHUNK_BYTES) return this.rawLong(bytes);
    this.reserve(bytes.length);
    this.at = bytes.copyTo(this.region, this.at);
  }

  rawText(text: string): void {
    this.reserve(text.length);
    this.at = writeText(text, this.region, this.at);
  }

  /** Moves here all that another buffer of the same pool holds. Only its last chunk is copied. */
  rawFrom(source: OutputBuffer): void {
    while (source.chunkCount > 1) {
      const chunk = source.shift() as Slice;
      this.seal();
      this.sealed.push(chunk);
      this.sealedBytes += chunk.length;
    }
    for (const chunk of source.chunks()) this.raw(chunk);
    source.truncate(0);
  }

  insertAt(mark: number, text: string): void {
    this.reserve(text.length);
    if (this.isDiscarding) return;
    if (mark >= this.sealedBytes) {
      insert(this.region, mark - this.sealedBytes, this.at, text);
      this.at += text.length;
      return;
    }
    let index = this.sealed.length;
    let chunkMark = this.sealedBytes;
    while (chunkMark > mark) chunkMark -= this.sealed[--index].length;
    const chunk = this.sealed[index];
    const end = chunk.end + text.length;
    const region = end > chunk.region.length ? this.enlarge(chunk.region, chunk.end, end) : chunk.region;
    insert(region, mark - chunkMark, chunk.end, text);
    chunk.set(region, 0, end);
    this.sealedBytes += text.length;
  }

  truncate(mark: number): void {
    if (mark > this.length) return;
    while (mark < this.sealedBytes) {
      this.releaseOpenChunk();
      const chunk = this.sealed.pop() as Slice;
      this.sealedBytes -= chunk.length;
      this.region = chunk.region;
    }
    this.at = mark - this.sealedBytes;
    if (this.at === 0) this.releaseOpenChunk();
  }

  /** Drops the contents, and from now on all that fills a chunk: for output that nobody will read. */
  discard(): void {
    this.truncate(0);
    this.isDiscarding = true;
  }

  /** The contents, which stay in place until the next write. */
  chunks(): Slice[] {
    return [...this.sealed, new Slice(this.region, 0, this.at)];
  }

  /** Takes out the oldest chunk. The caller gives its region back to the pool. */
  shift(): Slice | undefined {
    if (this.sealed.length === 0) this.seal();
    const chunk = this.sealed.shift();
    if (chunk !== undefined) this.sealedBytes -= chunk.length;
    return chunk;
  }

  /** Like `shift`, but leaves what lies beyond the first `limit` bytes. */
  shiftAtMost(limit: number): Slice | undefined {
    if (limit === 0) return undefined;
    if (this.sealed.length === 0) this.seal();
    const first = this.sealed.at(0);
    if (first === undefined || first.length <= limit) return this.shift();
    const { region, end } = first;
    first.set(this.pool.take(end - limit), 0, end - limit);
    copyBytes(region, limit, end, first.region, 0);
    this.sealedBytes -= limit;
    return new Slice(region, 0, limit);
  }

  /** Makes room for `bytes` more in the open chunk. */
  protected reserve(bytes: number): void {
    if (bytes > this.region.length - this.at) this.grow(bytes);
  }

  /** In pieces, so that a huge value needs no huge buffer and the owner can stop it halfway. */
  private rawLong(bytes: Slice): void {
    for (let from = 0; from < bytes.length && !this.isDiscarding; ) {
      // The first piece fills the open chunk, which would otherwise take a system call for a few bytes.
      const to = Math.min(from + (this.at < CHUNK_BYTES ? CHUNK_BYTES - this.at : CHUNK_BYTES), bytes.length);
      this.raw(bytes.part(from, to));
      from = to;
    }
  }

  private grow(bytes: number): void {
    this.onGrowth();
    if (this.isDiscarding) this.truncate(0);
    if (this.at > 0 && this.at + bytes <= CHUNK_BYTES) {
      this.region = this.enlarge(this.region, this.at, this.at + bytes);
    } else {
      this.seal();
      this.region = this.pool.take(Math.max(bytes, this.expectedBytes));
    }
  }

  private seal(): void {
    if (this.at === 0) return this.releaseOpenChunk();
    this.sealed.push(new Slice(this.region, 0, this.at));
    this.sealedBytes += this.at;
    this.expectedBytes = Math.min(this.at, CHUNK_BYTES);
    this.region = EMPTY_REGION;
    this.at = 0;
  }

  private releaseOpenChunk(): void {
    if (this.region !== EMPTY_REGION) this.pool.give(this.region);
    this.region = EMPTY_REGION;
  }

  private enlarge(region: Region, usedBytes: number, wantedBytes: number): Region {
    const larger = this.pool.take(wantedBytes);
    copyBytes(region, 0, usedBytes, larger, 0);
    this.pool.give(region);
    return larger;
  }
}

function insert(region: Region, at: number, end: number, text: string): void {
  moveBytes(region, at, end, at + text.length);
  writeText(text, region, at);
}
