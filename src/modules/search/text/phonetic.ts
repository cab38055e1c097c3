import { createRequire } from "node:module";
import type { doubleMetaphone } from "double-metaphone";
import { decodeUtf8 } from "../../../module-api/index.ts";

const MIN_BYTES = 3;
const MAX_BYTES = 96;
const CODE_LENGTH = 4;

let encode: typeof doubleMetaphone | undefined;

/** The Double Metaphone code of a word, or "" if it has none. */
export function soundOf(word: string): string {
  if (word.length < MIN_BYTES || word.length > MAX_BYTES) return "";
  encode ??= createRequire(import.meta.url)("double-metaphone").doubleMetaphone as typeof doubleMetaphone;
  return encode(decodeUtf8(word))[0].slice(0, CODE_LENGTH);
}
