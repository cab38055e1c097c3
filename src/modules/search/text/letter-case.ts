import { isUtf8 } from "node:buffer";
import { encodeUtf8 } from "../../../module-api/index.ts";

const BEYOND_ASCII = /[\x80-\xff]/;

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
