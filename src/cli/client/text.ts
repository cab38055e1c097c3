/** Shows bytes to a person. Everything here takes and gives byte strings. */
import { isUtf8 } from "node:buffer";
import { decodeUtf8, encodeUtf8 } from "../../memory/bytes.ts";
import { quoteWord } from "../../protocol/words.ts";

/** What a terminal would obey, or would not show. The two joiners are part of emoji and of several scripts. */
const UNPRINTABLE = /(?!\u200c|\u200d)[\p{C}\p{Zl}\p{Zp}]/gu;
const BEYOND_ASCII = /[\x80-\xff]/;
const BEYOND_PRINTABLE_ASCII = /[^ -~]/;

function isUnicodeText(bytes: string): boolean {
  return BEYOND_ASCII.test(bytes) && isUtf8(Buffer.from(bytes, "latin1"));
}

/** How each byte is shown. */
const SHOWN = Array.from({ length: 256 }, (_, byte) => String.fromCharCode(byte)).map((character) =>
  BEYOND_PRINTABLE_ASCII.test(character) ? quoteWord(character).slice(1, -1) : character,
);
const LONGEST_ESCAPE = "\\xff".length;

/** A replacement with a callback would take seconds over a few megabytes of binary data. */
function escapeBytes(bytes: string): string {
  const escaped = Buffer.allocUnsafe(bytes.length * LONGEST_ESCAPE);
  let end = 0;
  for (let at = 0; at < bytes.length; at++) {
    const written = SHOWN[bytes.charCodeAt(at)];
    for (let index = 0; index < written.length; index++) escaped[end++] = written.charCodeAt(index);
  }
  return escaped.toString("latin1", 0, end);
}

/** Text stays readable. In anything else, all bytes beyond ASCII are escaped, even those that happen to spell a letter. */
function escapeUnprintable(bytes: string): string {
  if (!BEYOND_PRINTABLE_ASCII.test(bytes)) return bytes;
  if (!isUnicodeText(bytes)) return escapeBytes(bytes);
  return encodeUtf8(decodeUtf8(bytes).replace(UNPRINTABLE, (character) => escapeBytes(encodeUtf8(character))));
}

/** In double quotes, so that it can be typed back as an argument. */
export function quoteReadably(bytes: string): string {
  return `"${escapeUnprintable(bytes.replace(/["\\]/g, "\\$&"))}"`;
}

/** Bytes that are not UTF-8 stay as they are, since JSON has no way to write them. */
export function quoteAsJson(bytes: string): string {
  const toEscape = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  if (!isUnicodeText(bytes)) return JSON.stringify(bytes).replaceAll("\x7f", toEscape);
  const json = JSON.stringify(decodeUtf8(bytes));
  return encodeUtf8(json.replace(UNPRINTABLE, (character) => character.split("").map(toEscape).join("")));
}

/** Leaves a terminal nothing to obey but tabs and line ends. */
export function defuse(bytes: string): string {
  return bytes.replaceAll("\r\n", "\n").replace(/[^\t\n]+/g, escapeUnprintable);
}
