import { byteOfText, Slice } from "../../../module-api/index.ts";

export function isContinuation(byte: number): boolean {
  return (byte & 0xc0) === 0x80;
}

const BEYOND_CHARACTERS = 2 ** 30 - 1;

/** Adds a further byte to a character's number, which keeps the order of characters. */
function extend(character: number, byte: number): number {
  return (character << 6) | (byte & 63);
}

function characterAt(text: string, start: number): number {
  let character = byteOfText(text, start);
  for (let at = start + 1; at < text.length && isContinuation(byteOfText(text, at)); at++) {
    character = extend(character, byteOfText(text, at));
  }
  return character;
}

/**
 * Levenshtein's distance in characters from one word, up to a limit. It keeps the table of the text before, a row for
 * each character, so texts that come in order cost little more than the characters in which they differ. A row has
 * only the cells within `limit` of the diagonal, since the others are too far.
 */
export class EditDistance {
  private readonly limit: number;
  private readonly width: number;
  private readonly word: number[] = [];
  /** Row `depth` is for that many characters of the text. Its cell `i` is for `depth - limit + i` of the word's. */
  private readonly cells: number[] = [];
  /** For each row: the character that led to it, its least cell, and the least distance of it or one before. */
  private readonly characters = [0];
  private readonly leastCells = [0];
  private readonly nearestStarts: number[];
  private lastRow = 0;

  constructor(word: string, limit: number) {
    this.limit = limit;
    this.width = 2 * limit + 1;
    for (let at = 0; at < word.length; at++) {
      if (at === 0 || !isContinuation(word.charCodeAt(at))) this.word.push(characterAt(word, at));
    }
    for (let i = 0; i < this.width; i++) this.cells.push(i < limit ? limit + 1 : i - limit);
    this.nearestStarts = [this.word.length];
  }

  /** Some number above the limit if it is further. */
  to(text: Slice): number {
    if (text.length < this.word.length - this.limit) return this.limit + 1;
    return this.distanceAt(this.feed(text));
  }

  /** The same for the nearest of the text's starts. */
  toStartOf(text: Slice): number {
    return this.nearestStarts[this.feed(text)];
  }

  /** Whether a word that starts with these bytes could be within the limit. */
  mayStartWith(bytes: string): boolean {
    // The last character may be incomplete.
    return this.isAlive(this.feed(Slice.from(bytes.replace(/[\xc0-\xff][\x80-\xbf]*$/, ""))));
  }

  /**
   * Whether a text from `low` to `high` could be within the limit or, with `byStart`, have a start that is. A zero byte
   * may end either. An empty `high` is above all.
   */
  mayLieBetween(low: string, high: string, byStart: boolean): boolean {
    let depth = 0;
    for (let at = 0, isShared = true; isShared && this.isAlive(depth); ) {
      const min = at < low.length ? characterAt(low, at) : 0;
      const max = at < high.length ? characterAt(high, at) : BEYOND_CHARACTERS;
      do at++;
      while (at < low.length && isContinuation(byteOfText(low, at)));
      if (min === 0) return true;
      isShared = min === max;
      this.step(++depth, min, max);
    }
    return this.isAlive(depth) || (byStart && this.nearestStarts[depth] <= this.limit);
  }

  private isAlive(depth: number): boolean {
    return this.leastCells[depth] <= this.limit;
  }

  private distanceAt(depth: number): number {
    const cell = this.word.length - depth + this.limit;
    return cell >= 0 && cell < this.width ? this.cells[depth * this.width + cell] : this.limit + 1;
  }

  /** Returns the row of the whole text, or the first that is beyond the limit. */
  private feed({ region: { bytes }, start, end }: Slice): number {
    let depth = 0;
    for (let at = start; at < end && this.isAlive(depth); ) {
      let character = bytes[at++];
      while (at < end && isContinuation(bytes[at])) character = extend(character, bytes[at++]);
      this.step(++depth, character, character);
    }
    return depth;
  }

  /** Makes the row for a character that may be any from `min` to `max`. */
  private step(depth: number, min: number, max: number): void {
    if (depth <= this.lastRow && min === max && this.characters[depth] === min) return;
    const { cells, word, limit, width } = this;
    const tooFar = limit + 1;
    let least = tooFar;
    for (let i = 0, left = tooFar; i < width; i++) {
      const at = depth * width + i;
      const column = depth - limit + i;
      const above = i + 1 < width ? cells[at - width + 1] : tooFar;
      const isSame = column > 0 && column <= word.length && word[column - 1] >= min && word[column - 1] <= max;
      left = column > word.length ? tooFar : Math.min(cells[at - width] + (isSame ? 0 : 1), above + 1, left + 1);
      cells[at] = left;
      if (left < least) least = left;
    }
    this.characters[depth] = min === max ? min : -1;
    this.leastCells[depth] = least;
    this.nearestStarts[depth] = Math.min(this.nearestStarts[depth - 1], this.distanceAt(depth));
    this.lastRow = depth;
  }
}
