import { type Arguments, CommandError, parseDouble, Slice } from "../../../module-api/index.ts";
import { readInteger, readList, readText, remainingWords, unknownArgument } from "../arguments.ts";
import type { Source } from "../documents/document.ts";
import { HASHES } from "../documents/hashes.ts";
import { JSON_DOCUMENTS } from "../documents/json.ts";
import { compileDocumentFilter } from "../expression/document-filter.ts";
import { DEFAULT_STOP_WORDS, ENGLISH, languageNamed } from "../text/languages.ts";
import { foldCase } from "../text/letter-case.ts";
import { type Definition, INDEX_FLAGS } from "./definition.ts";
import { parseFields } from "./parse-fields.ts";

const SOURCES: readonly Source[] = [HASHES, JSON_DOCUMENTS];
const TEXT_OPTIONS = ["ON", "FILTER", "LANGUAGE", "LANGUAGE_FIELD", "SCORE", "SCORE_FIELD", "PAYLOAD_FIELD"] as const;

/** Reads the arguments of FT.CREATE after the name. */
export function parseDefinition(args: Arguments): Definition {
  const words = remainingWords(args);
  const texts: Partial<Record<(typeof TEXT_OPTIONS)[number], string>> = {};
  const flags = new Set<(typeof INDEX_FLAGS)[number]>();
  let prefixes: string[] = [];
  let stopWords = DEFAULT_STOP_WORDS;
  let skipsInitialScan = false;
  let idleLimitMs = Infinity;
  while (!args.accept("SCHEMA")) {
    if (!args.hasNext) throw new CommandError("No schema found");
    const option = args.acceptOneOf([...TEXT_OPTIONS, ...INDEX_FLAGS]);
    if (isAmong(TEXT_OPTIONS, option)) texts[option] = readText(args, option);
    else if (option !== undefined) flags.add(option);
    else if (args.accept("PREFIX")) prefixes = readList(args, "PREFIX");
    else if (args.accept("STOPWORDS")) stopWords = new Set(readList(args, "STOPWORDS").map(foldCase));
    else if (args.accept("TEMPORARY")) idleLimitMs = readInteger(args, "TEMPORARY", 1) * 1000;
    else if (args.accept("SKIPINITIALSCAN")) skipsInitialScan = true;
    else throw unknownArgument(args);
  }
  if (flags.has("NOOFFSETS")) flags.add("NOHL");
  const source = SOURCES.find(({ name }) => name === (texts.ON ?? "HASH").toUpperCase());
  if (source === undefined) throw new CommandError(`Invalid rule type: ${texts.ON}`);
  const language = languageNamed(texts.LANGUAGE ?? ENGLISH.name);
  if (language === undefined) throw new CommandError("Invalid language");
  const score = parseDouble(Slice.from(texts.SCORE ?? "1"));
  if (!(score >= 0 && score <= 1)) throw new CommandError("Invalid score");
  const pathOf = (text: string | undefined) => (text === undefined ? undefined : source.compile(text));
  const fields = parseFields(args, source);
  return {
    words,
    source,
    prefixes: prefixes.length === 0 ? [""] : prefixes,
    filter: texts.FILTER === undefined ? undefined : compileDocumentFilter(texts.FILTER, source, fields),
    language,
    languageField: pathOf(texts.LANGUAGE_FIELD),
    score,
    scoreField: pathOf(texts.SCORE_FIELD),
    payloadField: pathOf(texts.PAYLOAD_FIELD),
    flags,
    skipsInitialScan,
    idleLimitMs,
    stopWords,
    fields,
  };
}

function isAmong<Word extends string>(words: readonly Word[], word: string | undefined): word is Word {
  return words.includes(word as Word);
}
