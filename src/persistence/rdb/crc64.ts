import type { Region } from "../../memory/region.ts";
import { Slice } from "../../memory/slice.ts";

export const CHECKSUM_BYTES = 8;

/** The Jones polynomial, reflected. */
const POLYNOMIAL_HIGH = 0x95ac9329 | 0;
const POLYNOMIAL_LOW = 0xac4bc9b5 | 0;
/** V8 optimizes a longer loop before it has seen the code after it, and then bails out of every call. */
const RUN_BYTES = 512;

/** At `256 * n + byte`, the two words of the CRC of that byte and `n` zeros. */
const LOW = new Int32Array(8 * 256);
const HIGH = new Int32Array(8 * 256);

for (let byte = 0; byte < 256; byte++) tabulate(byte);

function tabulate(byte: number): void {
  let low = byte;
  let high = 0;
  for (let bit = 0; bit < 64; bit++) {
    const mask = -(low & 1);
    low = ((low >>> 1) | (high << 31)) ^ (mask & POLYNOMIAL_LOW);
    high = (high >>> 1) ^ (mask & POLYNOMIAL_HIGH);
    LOW[(bit >> 3) * 256 + byte] = low;
    HIGH[(bit >> 3) * 256 + byte] = high;
  }
}

/** Redis's 64-bit checksum, in two 32-bit halves and eight bytes a step. */
export class Crc64 {
  private readonly words = new Int32Array(2);

  add({ view }: Region, start: number, end: number): void {
    for (let at = start; at < end; at += RUN_BYTES) this.addRun(view, at, Math.min(at + RUN_BYTES, end));
  }

  toSlice(): Slice {
    const bytes = Slice.allocate(CHECKSUM_BYTES);
    bytes.region.view.setInt32(bytes.start, this.words[0], true);
    bytes.region.view.setInt32(bytes.start + 4, this.words[1], true);
    return bytes;
  }

  isAt({ view }: Region, at: number): boolean {
    return view.getInt32(at, true) === this.words[0] && view.getInt32(at + 4, true) === this.words[1];
  }

  private addRun(view: DataView, start: number, end: number): void {
    let low = this.words[0];
    let high = this.words[1];
    let at = start;
    for (; at + 8 <= end; at += 8) {
      const x = low ^ view.getInt32(at, true);
      const y = high ^ view.getInt32(at + 4, true);
      const a = 0x700 + (x & 0xff);
      const b = 0x600 + ((x >>> 8) & 0xff);
      const c = 0x500 + ((x >>> 16) & 0xff);
      const d = 0x400 + (x >>> 24);
      const e = 0x300 + (y & 0xff);
      const f = 0x200 + ((y >>> 8) & 0xff);
      const g = 0x100 + ((y >>> 16) & 0xff);
      const h = y >>> 24;
      low = LOW[a] ^ LOW[b] ^ (LOW[c] ^ LOW[d]) ^ (LOW[e] ^ LOW[f] ^ (LOW[g] ^ LOW[h]));
      high = HIGH[a] ^ HIGH[b] ^ (HIGH[c] ^ HIGH[d]) ^ (HIGH[e] ^ HIGH[f] ^ (HIGH[g] ^ HIGH[h]));
    }
    for (; at < end; at++) {
      const index = (low ^ view.getUint8(at)) & 0xff;
      low = ((low >>> 8) | (high << 24)) ^ LOW[index];
      high = (high >>> 8) ^ HIGH[index];
    }
    this.words[0] = low;
    this.words[1] = high;
  }
}
