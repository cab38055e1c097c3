/**
 * Typed arrays for the length of one command. One with a buffer of its own takes about a microsecond to make, so
 * small ones share memory, as slices do. Their contents are arbitrary until written.
 */
import { Slice } from "./slice.ts";

interface ArrayKind<T> {
  readonly BYTES_PER_ELEMENT: number;
  new (buffer: ArrayBufferLike, byteOffset: number, length: number): T;
}

const MAX_SHARED_BYTES = 1024;

export function temporaryArray<T>(Kind: ArrayKind<T>, length: number): T {
  const width = Kind.BYTES_PER_ELEMENT;
  if (length * width > MAX_SHARED_BYTES) return new Kind(new ArrayBuffer(length * width), 0, length);
  const { region, start } = Slice.allocate((length + 1) * width);
  return new Kind(region.buffer, (region.byteOffset + start + width - 1) & -width, length);
}
