import type { MemoryGuard } from "../../engine/memory-guard.ts";
import { temporaryArray } from "../../memory/arrays.ts";
import { compareBytes } from "../../memory/bytes.ts";
import { Slice } from "../../memory/slice.ts";
import { OUT_OF_MEMORY } from "../../protocol/errors.ts";

/** A column starts with this much room for each string, up to a limit. */
const TYPICAL_BYTES = 12;
const MAX_FIRST_BYTES = 2048;
/** Offsets are 32-bit integers. */
const MAX_BYTES = 2 ** 31 - 1;

/** Copies of byte strings, end to end, for the length of one command. It makes no object for each. */
export class Column {
  length = 0;
  private room: Slice;
  /** Offsets in `room`. */
  private readonly starts: Int32Array;
  private readonly memory: MemoryGuard;

  /** `capacity` is the most strings that it will get. */
  constructor(memory: MemoryGuard, capacity: number) {
    this.memory = memory;
    this.claim(capacity * Int32Array.BYTES_PER_ELEMENT);
    this.room = Slice.allocate(Math.min(capacity * TYPICAL_BYTES, MAX_FIRST_BYTES));
    this.starts = temporaryArray(Int32Array, capacity + 1);
    this.starts[0] = 0;
  }

  get byteLength(): number {
    return this.starts[this.length];
  }

  push(bytes: Slice): void {
    const end = this.byteLength + bytes.length;
    if (end > this.room.length) this.grow(end);
    bytes.copyTo(this.room.region, this.room.start + this.byteLength);
    this.starts[++this.length] = end;
  }

  at(index: number): Slice {
    return this.room.part(this.starts[index], this.starts[index + 1]);
  }

  compare(a: number, b: number): number {
    const { starts } = this;
    const { region, start } = this.room;
    return compareBytes(
      region,
      start + starts[a],
      start + starts[a + 1],
      region,
      start + starts[b],
      start + starts[b + 1],
    );
  }

  private grow(neededBytes: number): void {
    const bytes = Math.max(neededBytes, Math.min(this.room.length * 2, MAX_BYTES));
    this.claim(bytes);
    const larger = Slice.allocate(bytes);
    this.room.part(0, this.byteLength).copyTo(larger.region, larger.start);
    this.room = larger;
  }

  /** A sort has up to three columns at once, none of which the guard counts. */
  private claim(bytes: number): void {
    if (bytes > Math.min(MAX_BYTES, this.memory.headroomBytes / 3)) throw OUT_OF_MEMORY;
  }
}
