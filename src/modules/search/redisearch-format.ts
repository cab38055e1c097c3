/** Reads the definitions of indexes that RediSearch 2 keeps in a snapshot, as the words of FT.CREATE. */
import type { Loader, SavedData } from "../../module-api/index.ts";
import { definitionFrom, loadList, restoreIndexes, type SavedIndex } from "./saved-indexes.ts";
import { asFurtherFields } from "./schema/parse-fields.ts";

/** The first version of the format that has each. */
const SINCE = { readable: 17, paths: 18, blobSizes: 20, multiValues: 21, coordinateSystems: 23 };

/** In the order of their bits, or of their numbers. */
const FIELD_TYPES = ["TEXT", "NUMERIC", "GEO", "TAG", "VECTOR", "GEOSHAPE"];
const ELEMENT_TYPES = ["FLOAT32", "FLOAT64", "BFLOAT16", "FLOAT16"];
const METRICS = ["L2", "IP", "COSINE"];
const ALGORITHMS = ["FLAT", "HNSW", "TIERED"];
const LANGUAGES = (
  "english arabic basque catalan chinese danish dutch finnish french german greek hindi hungarian italian " +
  "indonesian irish lithuanian nepali norwegian portuguese romanian russian spanish swedish tamil turkish " +
  "armenian serbian yiddish"
).split(" ");

/** The words that each bit stands for. */
type Meanings = Readonly<Record<string, number>>;
const TEXT_OPTIONS: Meanings = { NOSTEM: 0x02, "PHONETIC dm:en": 0x08 };
const TERM_OPTIONS: Meanings = { WITHSUFFIXTRIE: 0x40, INDEXEMPTY: 0x100 };
const COMMON_OPTIONS: Meanings = { INDEXMISSING: 0x200, NOINDEX: 0x04, SORTABLE: 0x01, UNF: 0x20 };
/** Each of these holds where its bit is clear. */
const OMISSIONS: Meanings = { NOOFFSETS: 0x01, NOFIELDS: 0x02, NOFREQS: 0x10, NOHL: 0x40 };
const INDEX_OPTIONS: Meanings = { MAXTEXTFIELDS: 0x80, SKIPINITIALSCAN: 0x1000 };
const HAS_STOP_WORDS = 0x08;
const HAS_SYNONYMS = 0x100;
const IS_TEMPORARY = 0x200;

type Word = string | number;

interface Loaded {
  readonly indexes: SavedIndex[];
  readonly warnings: string[];
}

function wordsFor(bits: number, meanings: Meanings): string[] {
  return Object.entries(meanings).flatMap(([words, bit]) => (bits & bit ? words.split(" ") : []));
}

function among(names: readonly string[], number: number): string {
  if (!(number in names)) throw new Error(`${number} is none of ${names.join(", ")}`);
  return names[number];
}

function readText(input: Loader): string {
  return input.bytes().toString().replace(/\0$/, "");
}

function readOptionalText(input: Loader): string | undefined {
  return input.unsigned() === 1 ? readText(input) : undefined;
}

function readVector(input: Loader): Word[] {
  if (input.version >= SINCE.blobSizes) input.unsigned();
  let algorithm = among(ALGORITHMS, input.unsigned());
  if (algorithm === "TIERED") {
    algorithm = among(ALGORITHMS, input.unsigned());
    input.unsigned();
  }
  const words: Word[] = ["TYPE", among(ELEMENT_TYPES, input.unsigned()), "DIM", input.unsigned()];
  words.push("DISTANCE_METRIC", among(METRICS, input.unsigned()));
  if (input.version >= SINCE.multiValues) input.unsigned();
  // The initial capacity, and a FLAT index's block size, mean nothing here.
  input.bigUnsigned();
  if (algorithm === "FLAT") input.unsigned();
  else words.push("M", input.unsigned(), "EF_CONSTRUCTION", input.unsigned(), "EF_RUNTIME", input.unsigned());
  if (input.isAtDouble) words.push("EPSILON", input.double());
  return [algorithm, words.length, ...words];
}

function readField(input: Loader): { name: string; type: string; words: Word[] } {
  const name = readText(input);
  const path = (input.version >= SINCE.paths ? readOptionalText(input) : undefined) ?? name;
  const type = among(FIELD_TYPES, Math.log2(input.unsigned()));
  const options = input.unsigned();
  input.signed();
  const words: Word[] = [path, "AS", name, type];
  if (type === "TEXT") {
    input.unsigned();
    words.push("WEIGHT", input.double(), ...wordsFor(options, { ...TEXT_OPTIONS, ...TERM_OPTIONS }));
  } else if (type === "TAG") {
    words.push(...wordsFor(input.unsigned(), { CASESENSITIVE: 0x01 }), ...wordsFor(options, TERM_OPTIONS));
    const separator = readText(input);
    if (separator !== "") words.push("SEPARATOR", separator);
  } else if (type === "VECTOR") {
    words.push(...readVector(input));
  } else if (type === "GEOSHAPE" && input.version >= SINCE.coordinateSystems) {
    input.unsigned();
  }
  return { name, type, words: [...words, ...wordsFor(options, COMMON_OPTIONS)] };
}

function readRule(input: Loader): Word[] {
  const source = readText(input);
  const prefixes = loadList(input, () => readText(input));
  const texts = ["FILTER", "LANGUAGE_FIELD", "SCORE_FIELD", "PAYLOAD_FIELD"].flatMap((option) => {
    const text = readOptionalText(input);
    return text === undefined ? [] : [option, text];
  });
  const defaults = ["SCORE", input.double(), "LANGUAGE", among(LANGUAGES, input.unsigned())];
  return ["ON", source, "PREFIX", prefixes.length, ...prefixes, ...texts, ...defaults];
}

function readIndex(input: Loader, { indexes, warnings }: Loaded): void {
  const text = (): string => readText(input);
  const name = text();
  const flags = input.unsigned();
  const fields = loadList(input, () => readField(input));
  const words = [...readRule(input), ...wordsFor(~flags, OMISSIONS), ...wordsFor(flags, INDEX_OPTIONS)];
  const stopWords = flags & HAS_STOP_WORDS ? loadList(input, text) : undefined;
  const synonyms = flags & HAS_SYNONYMS ? loadList(input, () => [text(), loadList(input, text)] as const) : [];
  const idleLimitMs = input.signed();
  const aliases = loadList(input, text);
  if (flags & IS_TEMPORARY) words.push("TEMPORARY", Math.max(1, Math.ceil(idleLimitMs / 1000)));
  const schema = fields.flatMap((field) => (field.type === "GEOSHAPE" ? [] : asFurtherFields(field.words.map(String))));
  for (const field of fields.filter(({ type }) => type === "GEOSHAPE")) {
    warnings.push(`The field ${field.name} of the index ${name} is left out: GEOSHAPE is not supported`);
  }
  if (schema.length === 0) return;
  const all = [...words, ...(stopWords ? ["STOPWORDS", stopWords.length, ...stopWords] : []), "SCHEMA", ...schema];
  indexes.push({
    name,
    definition: definitionFrom(name, all.map(String)),
    aliases,
    synonyms: synonyms.flatMap(([word, groups]) => groups.map((group) => [group, [word]] as const)),
  });
}

/** It is only read, and applied after the format of our own, which drops the earlier indexes. */
export const REDISEARCH_INDEXES: SavedData<Loaded> = {
  name: "ft_index0",
  version: SINCE.coordinateSystems,

  load(input) {
    if (input.version < SINCE.readable) throw new Error("the indexes of RediSearch 1 cannot be read");
    const loaded: Loaded = { indexes: [], warnings: [] };
    loadList(input, () => readIndex(input, loaded));
    return loaded;
  },

  apply(host, loaded) {
    for (const warning of loaded?.warnings ?? []) host.log("warning", warning);
    restoreIndexes(host, loaded?.indexes ?? []);
  },
};
