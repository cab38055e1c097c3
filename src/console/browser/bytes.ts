/** Keys and values are kept as byte strings, with one character for each byte, and become text only to be shown. */
export type Bytes = string;

const CHUNK_BYTES = 8192;
const NON_ASCII = /[^\0-\x7f]/;
/** What a text area would alter or hide: controls other than tab and newline, and marks that reorder text. */
const UNSEEN = /[^\P{Cc}\t\n]|[\p{Bidi_Control}\p{Zl}\p{Zp}\u200b\ufeff]/gu;
const ESCAPED: Readonly<Record<string, string>> = { n: "\n", r: "\r", t: "\t", b: "\b", a: "\x07" };
const ESCAPE_OF = new Map(Object.entries(ESCAPED).map(([letter, byte]) => [byte, `\\${letter}`]));
const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

export function fromArray(array: Uint8Array): Bytes {
  let bytes = "";
  for (let at = 0; at < array.length; at += CHUNK_BYTES)
    bytes += Reflect.apply(String.fromCharCode, undefined, array.subarray(at, at + CHUNK_BYTES));
  return bytes;
}

export function toArray(bytes: Bytes): Uint8Array<ArrayBuffer> {
  const array = new Uint8Array(bytes.length);
  for (let at = 0; at < bytes.length; at++) array[at] = bytes.charCodeAt(at);
  return array;
}

export function fromText(text: string): Bytes {
  return NON_ASCII.test(text) ? fromArray(new TextEncoder().encode(text)) : text;
}

function decode(bytes: Bytes): string | undefined {
  try {
    return NON_ASCII.test(bytes) ? utf8.decode(toArray(bytes)) : bytes;
  } catch {
    return undefined;
  }
}

/** Undefined unless the bytes are UTF-8 that passes through a text area unchanged. */
export function toPlainText(bytes: Bytes): string | undefined {
  const text = decode(bytes);
  return text?.search(UNSEEN) === -1 ? text : undefined;
}

function hexEscape(byte: Bytes): string {
  return `\\x${byte.charCodeAt(0).toString(16).padStart(2, "0")}`;
}

function escapeAll(bytes: Bytes): string {
  return Array.from(bytes, (byte) => ESCAPE_OF.get(byte) ?? hexEscape(byte)).join("");
}

/** One line that `fromEscaped` reads back exactly. UTF-8 stays readable; in anything else, only ASCII does. */
export function toEscaped(bytes: Bytes): string {
  const doubled = bytes.replaceAll("\\", "\\\\").replace(/[\t\n]/g, escapeAll);
  return (
    decode(doubled)?.replace(UNSEEN, (unseen) => escapeAll(fromText(unseen))) ?? doubled.replace(/[^ -~]+/g, escapeAll)
  );
}

/** With `isLenient`, an unknown escape stands for its letter, as in redis-cli. */
export function fromEscaped(text: string, isLenient = false): Bytes {
  return fromText(text).replace(/\\(?:x([\da-fA-F]{2})|(.?))/gs, (_, hex: string | undefined, other: string) => {
    if (hex !== undefined) return String.fromCharCode(Number.parseInt(hex, 16));
    if (other in ESCAPED) return ESCAPED[other];
    if (other === "\\" || other === '"' || isLenient) return other;
    throw new Error('A backslash must begin \\xHH, \\n, \\r, \\t, \\b, \\a, \\" or \\\\.');
  });
}

/** For reading only. */
export function toDisplay(bytes: Bytes): string {
  return toPlainText(bytes) ?? toEscaped(bytes);
}

export function quote(bytes: Bytes): string {
  return `"${toEscaped(bytes).replaceAll('"', '\\"')}"`;
}

/** A glob that matches just these bytes. */
function literalGlob(bytes: Bytes): Bytes {
  return bytes.replace(/[*?[\]\\]/g, "\\$&");
}

export function isGlob(filter: string): boolean {
  return /[*?[]/.test(filter);
}

/** What someone types into a filter is a glob, which may have \xHH in it, or else text to find anywhere. */
export function globOf(filter: string): Bytes {
  if (!isGlob(filter)) return filter === "" ? "*" : `*${literalGlob(fromText(filter))}*`;
  return fromText(filter).replace(/\\(?:x[\da-fA-F]{2}|.)/gs, (sequence) =>
    sequence.length === 2 ? sequence : literalGlob(fromEscaped(sequence)),
  );
}

/** The filter for all that starts with `prefix`. */
export function filterFor(prefix: Bytes): string {
  const glob = literalGlob(prefix);
  const text = /[\t\n]/.test(glob) ? undefined : toPlainText(glob);
  return `${text ?? glob.replace(/[^ -~]/g, hexEscape)}*`;
}
