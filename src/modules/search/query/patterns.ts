import { CommandError, decodeUtf8, type Slice } from "../../../module-api/index.ts";
import type { Meter } from "../matches/meter.ts";
import type { Lexicon } from "../store/lexicon.ts";
import type { PatternForm } from "./nodes.ts";

const MAX_PATTERN_BYTES = 1024;
const ANY_RUN = -1;
const ANY_CHARACTER = -2;

function isContinuation(byte: number): boolean {
  return (byte & 0xc0) === 0x80;
}

function checkLength(text: string): void {
  if (text.length > MAX_PATTERN_BYTES) throw new CommandError(`A pattern is limited to ${MAX_PATTERN_BYTES} bytes`);
}

/** Bytes, ANY_RUN and ANY_CHARACTER. */
function compile(form: PatternForm, text: string): number[] {
  const steps: number[] = form === "SUFFIX" || form === "INFIX" ? [ANY_RUN] : [];
  for (let i = 0; i < text.length; i++) {
    if (form !== "WILDCARD") steps.push(text.charCodeAt(i));
    else if (text[i] === "*") steps.push(ANY_RUN);
    else if (text[i] === "?") steps.push(ANY_CHARACTER);
    else steps.push(text.charCodeAt(text[i] === "\\" && i + 1 < text.length ? ++i : i));
  }
  return form === "PREFIX" || form === "INFIX" ? [...steps, ANY_RUN] : steps;
}

/** Only the latest run is ever retried, so the time is at worst the product of the two lengths. */
function fits(steps: readonly number[], { region, start, end }: Slice): boolean {
  const { bytes } = region;
  let step = 0;
  let retryStep = -1;
  let retryAt = 0;
  for (let at = start; at < end; ) {
    const wanted = step < steps.length ? steps[step] : 256;
    step++;
    if (wanted === bytes[at]) at++;
    else if (wanted === ANY_RUN) {
      if (step === steps.length) return true;
      retryStep = step;
      retryAt = at;
    } else if (wanted === ANY_CHARACTER && !isContinuation(bytes[at])) {
      do at++;
      while (at < end && isContinuation(bytes[at]));
    } else if (retryStep < 0) return false;
    else {
      step = retryStep;
      at = ++retryAt;
    }
  }
  while (step < steps.length && steps[step] === ANY_RUN) step++;
  return step === steps.length;
}

export function findByPattern(
  lexicon: Lexicon,
  form: PatternForm,
  text: string,
  meter: Meter,
  visit: (term: Slice) => void,
): void {
  checkLength(text);
  const steps = compile(form, text);
  const firstOpen = steps.findIndex((step) => step < 0);
  lexicon.scan(String.fromCharCode(...(firstOpen < 0 ? steps : steps.slice(0, firstOpen))), (term) => {
    meter.spend(1 + ((term.length * steps.length) >> 5));
    if (fits(steps, term)) visit(term);
  });
}

/** Levenshtein's distance in characters from one word, up to a limit. */
export class EditDistance {
  private readonly limit: number;
  /** Each character's bytes as one number. */
  private readonly characters: Int32Array;
  private readonly row: Int32Array;
  /** The least distance to any start of the text that was last fed. */
  private nearestStart = 0;

  constructor(word: string, limit: number) {
    this.limit = limit;
    this.characters = Int32Array.from(decodeUtf8(word), (character) =>
      Buffer.from(character).reduce((code, byte) => (code << 8) | byte, 0),
    );
    this.row = new Int32Array(this.characters.length + 1);
  }

  /** Some number above the limit if it is further. */
  to({ region, start, end }: Slice): number {
    const { length } = this.characters;
    if (end - start < length - this.limit) return this.limit + 1;
    return this.feed(region.bytes, start, end) ? this.row[length] : this.limit + 1;
  }

  /** The same for the nearest of the text's starts. */
  toStartOf({ region, start, end }: Slice): number {
    this.feed(region.bytes, start, end);
    return this.nearestStart;
  }

  /** Whether a word that starts with these bytes could be within the limit or, with `orGoOn`, have a start that is. */
  mayStartWith(bytes: string, orGoOn = false): boolean {
    // The last character may be incomplete.
    const whole = Buffer.from(bytes.replace(/[\xc0-\xff][\x80-\xbf]*$/, ""), "latin1");
    return this.feed(whole, 0, whole.length) || (orGoOn && this.nearestStart <= this.limit);
  }

  private feed(bytes: Uint8Array, start: number, end: number): boolean {
    const { characters, row } = this;
    for (let i = 0; i < row.length; i++) row[i] = i;
    this.nearestStart = characters.length;
    for (let at = start; at < end; ) {
      let code = bytes[at++];
      while (at < end && isContinuation(bytes[at])) code = (code << 8) | bytes[at++];
      let diagonal = row[0]++;
      let least = row[0];
      for (let i = 1; i < row.length; i++) {
        const cost = Math.min(diagonal + (characters[i - 1] === code ? 0 : 1), row[i] + 1, row[i - 1] + 1);
        diagonal = row[i];
        row[i] = cost;
        if (cost < least) least = cost;
      }
      if (least > this.limit) return false;
      this.nearestStart = Math.min(this.nearestStart, row[characters.length]);
    }
    return true;
  }
}

export function findNear(
  lexicon: Lexicon,
  word: string,
  limit: number,
  meter: Meter,
  visit: (term: Slice) => void,
): void {
  checkLength(word);
  const distance = new EditDistance(word, limit);
  const check = (term: Slice): void => {
    meter.spend(word.length);
    if (distance.to(term) <= limit) visit(term);
  };
  lexicon.scan("", check, (start) => distance.mayStartWith(start));
}
