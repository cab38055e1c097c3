/** Numbers as bytes in a string. */
import { Region } from "../../memory/region.ts";
import { textOf } from "../byte-strings.ts";

const scratch = Region.allocate(8);
const { view } = scratch;

/** The lowest `size` bytes, at most 8, of a whole number. */
export function packInteger(value: number, size: number, isBigEndian = true): string {
  view.setInt32(isBigEndian ? 0 : 4, Math.floor(value / 2 ** 32), !isBigEndian);
  view.setInt32(isBigEndian ? 4 : 0, value, !isBigEndian);
  return isBigEndian ? textOf(scratch, 8 - size, 8) : textOf(scratch, 0, size);
}

/** `size` is 4 or 8. */
export function packFloat(value: number, size: number, isBigEndian = true): string {
  if (size === 4) view.setFloat32(0, value, !isBigEndian);
  else view.setFloat64(0, value, !isBigEndian);
  return textOf(scratch, 0, size);
}

/** Copies bytes to the start of the scratch memory, in big-endian order. */
function load(bytes: string, at: number, size: number, isBigEndian: boolean): void {
  for (let i = 0; i < size; i++) view.setUint8(isBigEndian ? i : size - 1 - i, bytes.charCodeAt(at + i));
}

export function unpackFloat(bytes: string, at: number, size: number, isBigEndian = true): number {
  load(bytes, at, size, isBigEndian);
  return size === 4 ? view.getFloat32(0) : view.getFloat64(0);
}

/** `size` is at most 8. */
export function unpackInteger(bytes: string, at: number, size: number, isSigned: boolean, isBigEndian = true): number {
  if (size === 0) return 0;
  load(bytes, at, size, isBigEndian);
  const highSize = size > 4 ? size - 4 : size;
  const spareBits = 32 - 8 * highSize;
  const high = isSigned ? view.getInt32(0) >> spareBits : view.getUint32(0) >>> spareBits;
  // Both halves are exact, so there is only one rounding.
  return size > 4 ? high * 2 ** 32 + view.getUint32(highSize) : high;
}
