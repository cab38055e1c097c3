import { defineCommand } from "../../../module-api/index.ts";
import { findIndex } from "../access.ts";
import { Cursors } from "../aggregate/cursors.ts";
import type { Contents, Failures } from "../contents.ts";
import { FIELD_FLAGS, type FieldSpec } from "../fields/field.ts";
import { MAX_DIALECT } from "../options.ts";
import { type Report, writeReport } from "../report.ts";
import { type Definition, INDEX_FLAGS } from "../schema/definition.ts";
import type { SearchIndex } from "../search-index.ts";
import type { Dictionary } from "../store/dictionary.ts";
import { DEFAULT_STOP_WORDS, ENGLISH } from "../text/languages.ts";
import { VectorField } from "../vector/vector-field.ts";

const MEGABYTE = 2 ** 20;

type Section = Record<string, Report>;

function definitionOf(definition: Definition): Section {
  const { language, filter, languageField, scoreField, payloadField } = definition;
  return {
    key_type: definition.source.name,
    prefixes: definition.prefixes,
    ...(filter && { filter: filter.text }),
    ...(language !== ENGLISH && { default_language: language.name }),
    ...(languageField && { language_field: languageField.text }),
    default_score: definition.score,
    ...(scoreField && { score_field: scoreField.text }),
    ...(payloadField && { payload_field: payloadField.text }),
  };
}

function attributeOf({ path, name, type, flags }: FieldSpec, protocol: number): Report {
  const pairs = { identifier: path.text, attribute: name, type: type.name, ...Object.fromEntries(type.attributes) };
  const shown = FIELD_FLAGS.filter((flag) => flags.has(flag));
  return protocol === 3 ? { ...pairs, flags: shown } : [...Object.entries(pairs).flat(), ...shown];
}

function failuresOf({ count, lastError, lastKey }: Failures): Section {
  return { "indexing failures": BigInt(count), "last indexing error": lastError, "last indexing error key": lastKey };
}

function sum<Item>(items: readonly Item[], sizeOf: (item: Item) => number): number {
  return items.reduce((total, item) => total + sizeOf(item), 0);
}

function sizesOf({ documents, dictionaries, text, fields, memory }: Contents): Section {
  const ofAll = (sizeOf: (dictionary: Dictionary) => number): number => sum(dictionaries, sizeOf);
  const recordCount = ofAll(({ recordCount }) => recordCount);
  const listBytes = ofAll(({ listBytes }) => listBytes);
  const termBytes = ofAll(({ termBytes }) => termBytes);
  const vectors = fields.flatMap(({ index }) => (index instanceof VectorField ? [index.vectors] : []));
  const vectorBytes = sum(vectors, ({ nodes }) => nodes.bytes);
  return {
    num_docs: BigInt(documents.size),
    max_doc_id: BigInt(documents.lastId),
    num_terms: BigInt(text.dictionary.termCount),
    num_records: BigInt(recordCount),
    inverted_sz_mb: listBytes / MEGABYTE,
    vector_index_sz_mb: vectorBytes / MEGABYTE,
    vector_backlog: BigInt(sum(vectors, ({ backlogSize }) => backlogSize)),
    doc_table_size_mb: (documents.rows.length + documents.norms.length) / MEGABYTE,
    sortable_values_size_mb: sum(fields, ({ ranks }) => ranks?.bytes ?? 0) / MEGABYTE,
    key_table_size_mb: documents.keyBytes / MEGABYTE,
    tag_overhead_sz_mb: (termBytes - text.dictionary.termBytes) / MEGABYTE,
    text_overhead_sz_mb: text.dictionary.termBytes / MEGABYTE,
    total_index_memory_sz_mb: (memory.bytes + documents.keyBytes + listBytes + termBytes + vectorBytes) / MEGABYTE,
    records_per_doc_avg: recordCount / (documents.size || 1),
    bytes_per_record_avg: listBytes / (recordCount || 1),
  };
}

export function infoOf(index: SearchIndex, protocol: number): Section {
  const { definition, contents } = index;
  const dialects = Array.from({ length: MAX_DIALECT }, (_, i) => [
    `dialect_${i + 1}`,
    BigInt(index.usedDialects.has(i + 1)),
  ]);
  return {
    index_name: index.name,
    index_options: INDEX_FLAGS.filter((flag) => definition.flags.has(flag)),
    index_definition: definitionOf(definition),
    attributes: definition.fields.map((field) => attributeOf(field, protocol)),
    ...sizesOf(contents),
    hash_indexing_failures: BigInt(contents.failures.count),
    indexing: BigInt(index.isBuilding),
    percent_indexed: index.fractionBuilt,
    number_of_uses: BigInt(index.useCount),
    cleaning: BigInt(contents.needsReclaiming),
    gc_stats: { total_cycles: contents.reclaimCount },
    cursor_stats: index.host.state(Cursors).reportOn(index),
    ...(definition.stopWords !== DEFAULT_STOP_WORDS && { stopwords_list: [...definition.stopWords].sort() }),
    dialect_stats: Object.fromEntries(dialects),
    "Index Errors": failuresOf(contents.failures),
    "field statistics": contents.fields.map(({ spec, failures }) => ({
      identifier: spec.path.text,
      attribute: spec.name,
      "Index Errors": failuresOf(failures),
    })),
  };
}

export const info = defineCommand({
  name: "FT.INFO",
  summary: "Describes an index, its size and its progress.",
  syntax: "index",
  since: "1.0.0",
  arity: 2,
  flags: ["readonly"],
  run(call, args) {
    const index = findIndex(call, args.text());
    index.settle();
    writeReport(call.reply, infoOf(index, call.reply.protocol));
  },
});
