/** Commands as people write them. Lines and words are byte strings. */
import type { Readable } from "node:stream";
import { Slice } from "../../memory/slice.ts";
import { splitWords } from "../../protocol/words.ts";
import { ClientError } from "./client-error.ts";

export const BAD_QUOTES = "Invalid argument(s)";

/** Undefined if the quotes are wrong. */
export function wordsOf(line: string): string[] | undefined {
  return splitWords(Slice.from(line))?.map(String);
}

/** A number before a command repeats it. */
export function splitRepeats(words: string[]): { repeats: number; command: string[] } {
  const isCounted = words.length > 1 && /^\d+$/.test(words[0]);
  return isCounted ? { repeats: Number(words[0]), command: words.slice(1) } : { repeats: 1, command: words };
}

export function isExit([name]: readonly string[]): boolean {
  return /^(quit|exit)$/i.test(name);
}

/** How many bytes a byte order mark takes at the start of a file. */
export function markLength(start: Buffer): number {
  const text = start.toString("latin1", 0, 3);
  if (/^(\xff\xfe|\xfe\xff)/.test(text)) throw new ClientError("The input is UTF-16. Save it as UTF-8");
  return text === "\xef\xbb\xbf" ? text.length : 0;
}

/** Unlike `readline`, this leaves alone bytes that are not UTF-8. */
export async function* linesOf(input: Readable): AsyncGenerator<string> {
  let unfinished: string | undefined;
  for await (const chunk of input as AsyncIterable<Buffer>) {
    const lines = chunk.toString("latin1", unfinished === undefined ? markLength(chunk) : 0).split("\n");
    lines[0] = (unfinished ?? "") + lines[0];
    unfinished = lines.pop();
    yield* lines;
  }
  if (unfinished) yield unfinished;
}
