import { isUtf8 } from "node:buffer";
import { encodeUtf8 } from "../../../module-api/index.ts";

const BEYOND_ASCII = /[\x80-\xff]/;
const [CAPITAL_SIGMA, SIGMA, FINAL_SIGMA] = ["Σ", "σ", "ς"].map(encodeUtf8);

/** Of a byte string. In one that is not UTF-8, only ASCII's letters change. */
export function lowerCase(text: string): string {
  if (!BEYOND_ASCII.test(text)) return text.toLowerCase();
  const bytes = Buffer.from(text, "latin1");
  if (!isUtf8(bytes)) return text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
  return encodeUtf8(bytes.toString().toLowerCase());
}

/** Likewise. */
export function upperCase(text: string): string {
  const bytes = BEYOND_ASCII.test(text) ? Buffer.from(text, "latin1") : undefined;
  if (bytes !== undefined && isUtf8(bytes)) return encodeUtf8(bytes.toString().toUpperCase());
  return text.replace(/[a-z]+/g, (letters) => letters.toUpperCase());
}

/** As terms and tags are indexed. Sigma has one small form there, since a prefix may end in the middle of a word. */
export function foldCase(text: string): string {
  return lowerCase(text).replaceAll(FINAL_SIGMA, SIGMA);
}

/** Spells folded text for a reader. */
export function withFinalSigmas(folded: string): string {
  if (!folded.includes(SIGMA) || !isUtf8(Buffer.from(folded, "latin1"))) return folded;
  return lowerCase(folded.replaceAll(SIGMA, CAPITAL_SIGMA));
}

/** The characters of two bytes, folded. 0 for the few whose lower case is longer. */
const TWO_BYTE_LOWER = Uint16Array.from({ length: 0x800 }, (_, code) => {
  const lower = String.fromCharCode(code).toLowerCase().replace("ς", "σ");
  return code >= 0x80 && lower.length === 1 && lower.charCodeAt(0) < 0x800 ? lower.charCodeAt(0) : 0;
});

/**
 * Does what `foldCase` does to a word whose ASCII is in lower case already, if it has only common letters and no
 * backslash. Otherwise it leaves the bytes spoilt, and returns false.
 */
export function lowerInPlace(bytes: Uint8Array, start: number, end: number): boolean {
  for (let at = start; at < end; at++) {
    const first = bytes[at];
    if (first === 0x5c) return false;
    if (first < 0x80) continue;
    if (first >> 5 !== 6 || ++at === end || bytes[at] >> 6 !== 2) return false;
    const lower = TWO_BYTE_LOWER[((first & 0x1f) << 6) | (bytes[at] & 0x3f)];
    if (lower === 0) return false;
    bytes[at - 1] = 0xc0 | (lower >> 6);
    bytes[at] = 0x80 | (lower & 0x3f);
  }
  return true;
}
