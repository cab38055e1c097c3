import { expect, test } from "vitest";
import { encodeUtf8, Slice } from "../../../module-api/index.ts";
import { Random } from "../../../platform/random.ts";
import { EditDistance } from "./edit-distance.ts";

function levenshtein(a: string[], b: string[]): number {
  let row = [0, ...a.map((_, i) => i + 1)];
  for (const character of b) {
    const next = [row[0] + 1];
    for (const [i, own] of a.entries()) next.push(Math.min(row[i] + +(own !== character), row[i + 1] + 1, next[i] + 1));
    row = next;
  }
  return row[a.length];
}

test("it agrees with the whole table, and never spares a range that holds a near text", () => {
  const random = new Random(1);
  const anyText = () => Array.from({ length: random.below(7) }, () => [..."abcé中😀"][random.below(6)]);
  const bytesOf = (text: string[]) => encodeUtf8(text.join(""));
  const texts = Array.from({ length: 150 }, anyText).sort((a, b) => (bytesOf(a) < bytesOf(b) ? -1 : 1));
  for (let round = 0; round < 60; round++) {
    const [word, limit] = [anyText(), round % 5];
    const distance = new EditDistance(bytesOf(word), limit);
    const capped = (...distances: number[]) => distances.map((each) => Math.min(each, limit + 1));
    for (const [i, text] of texts.entries()) {
      const whole = levenshtein(word, text);
      const ofStart = Math.min(whole, ...text.map((_, end) => levenshtein(word, text.slice(0, end))));
      const slice = Slice.from(bytesOf(text));
      expect(capped(distance.to(slice), distance.toStartOf(slice))).toEqual(capped(whole, ofStart));
      const [low, high] = [texts[Math.max(0, i - random.below(4))], texts[i + random.below(4)] ?? []];
      if (whole <= limit) expect(distance.mayLieBetween(bytesOf(low), bytesOf(high), false)).toBe(true);
      if (ofStart <= limit) expect(distance.mayLieBetween(bytesOf(low), bytesOf(high), true)).toBe(true);
    }
  }
});
