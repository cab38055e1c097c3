import { CommandError, type Slice } from "../../../module-api/index.ts";
import type { Meter } from "../matches/meter.ts";
import type { Lexicon } from "../store/lexicon.ts";
import { EditDistance, isContinuation } from "./edit-distance.ts";
import type { PatternForm } from "./nodes.ts";

const MAX_PATTERN_BYTES = 1024;
const ANY_RUN = -1;
const ANY_CHARACTER = -2;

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
  const last = steps[steps.length - 1];
  if (last >= 0 && (start === end || bytes[end - 1] !== last)) return false;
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
