/**
 * The saved form of RediSearch's tries. Each string has the zero that ends it in C.
 *
 *   | count: unsigned | text | score: double | payload, if the format has them | text | ...
 */
import type { Loader, Saver, Slice } from "../../../module-api/index.ts";
import { Spelling } from "./entries.ts";
import { NO_PAYLOAD, type WordTree } from "./word-tree.ts";

export function saveEntries(tree: WordTree, out: Saver, hasPayloads: boolean): void {
  out.unsigned(tree.size);
  tree.each((entry) => {
    out.bytes(`${entry.text}\0`);
    out.double(entry.score);
    if (hasPayloads) out.bytes(`${tree.payloadOf(entry)}\0`);
  });
}

/** Like RediSearch, it leaves out the texts that are empty or too long. */
export function loadEntries(
  input: Loader,
  hasPayloads: boolean,
  take: (spelling: Spelling, score: number, payload: Slice) => void,
): void {
  for (let left = input.unsigned(); left > 0; left--) {
    const spelling = Spelling.ofEntry(loadTerminated(input));
    const score = input.double();
    const payload = hasPayloads ? loadTerminated(input) : NO_PAYLOAD;
    // RediSearch lets increments add up to NaN.
    if (spelling !== undefined) take(spelling, Number.isNaN(score) ? 0 : score, payload);
  }
}

export function loadTerminated(input: Loader): Slice {
  const bytes = input.bytes();
  return bytes.part(0, Math.max(0, bytes.length - 1));
}
