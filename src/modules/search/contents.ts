import { type Budget, CommandError, type Memory, type ModuleHost, parseDouble, Slice } from "../../module-api/index.ts";
import type { Document, Path, Value } from "./documents/document.ts";
import type { FieldContext, FieldIndex, FieldSpec } from "./fields/field.ts";
import { rankOf, sortKeyOf } from "./fields/sort-key.ts";
import type { Definition } from "./schema/definition.ts";
import { Column } from "./store/column.ts";
import { Deadlines } from "./store/deadlines.ts";
import { Dictionary, type DictionaryOptions } from "./store/dictionary.ts";
import { DocumentTable } from "./store/document-table.ts";
import { END } from "./store/ids.ts";
import { NO_BYTES, type PostingList, PostingReader } from "./store/postings.ts";
import { Rejections } from "./store/rejections.ts";
import { type Language, languageNamed } from "./text/languages.ts";
import { TextIndex } from "./text/text-index.ts";

/** Deleted documents are reclaimed once there are this many, and half as many as there are others. */
const MIN_RECLAIMED = 64;
const MAX_ERROR_BYTES = 256;

/** The documents that could not be indexed. */
export class Failures {
  count = 0;
  lastError = "N/A";
  lastKey = "N/A";

  note(key: Slice, error: CommandError): void {
    this.count++;
    this.lastError = error.message.slice(0, MAX_ERROR_BYTES);
    this.lastKey = key.toString();
  }
}

export interface Field {
  readonly spec: FieldSpec;
  /** Undefined with NOINDEX, except for a number, which is sorted by what its index keeps. */
  readonly index: FieldIndex | undefined;
  /** For a sortable text or tag: see `rankOf`. */
  readonly ranks: Column | undefined;
  readonly failures: Failures;
}

/** All that an index knows of its documents. */
export class Contents implements FieldContext {
  readonly host: ModuleHost;
  readonly memory: Memory;
  readonly documents: DocumentTable;
  readonly deadlines: Deadlines;
  readonly rejections = new Rejections();
  readonly text: TextIndex;
  readonly fields: Field[] = [];
  readonly dictionaries: Dictionary[] = [];
  /** Its terms are the names of fields with INDEXMISSING. */
  readonly missing: Dictionary;
  readonly failures = new Failures();
  reclaimCount = 0;
  private readonly definition: Definition;
  private readonly fieldsByName = new Map<string, Field>();
  private readonly compactionEnds: (() => void)[] = [];

  constructor(host: ModuleHost, definition: Definition) {
    this.host = host;
    this.definition = definition;
    this.memory = host.newMemory();
    this.documents = new DocumentTable(host.storage, this.memory);
    this.compactionEnds.push(host.onCompaction((cursor, budget) => this.documents.relocate(cursor, budget)));
    this.deadlines = new Deadlines(this.memory);
    this.text = new TextIndex(host, this.memory, definition);
    this.adopt(this.text.dictionary);
    this.missing = this.newDictionary({ hasPositions: false, isListed: () => false });
    for (const spec of definition.fields) this.addField(spec);
  }

  get needsReclaiming(): boolean {
    const { deletedCount, size } = this.documents;
    if (deletedCount >= MIN_RECLAIMED && deletedCount * 2 >= size) return true;
    return this.dictionaries.some(({ isSweeping }) => isSweeping);
  }

  field(name: string): Field | undefined {
    return this.fieldsByName.get(name);
  }

  newDictionary(options: DictionaryOptions): Dictionary {
    return this.adopt(new Dictionary(this.host.storage, this.memory, options));
  }

  addField(spec: FieldSpec): void {
    const isNumeric = spec.type.name === "NUMERIC";
    const field = {
      spec,
      index: spec.flags.has("NOINDEX") && !isNumeric ? undefined : spec.type.create(spec, this),
      ranks: spec.flags.has("SORTABLE") && !isNumeric ? new Column(this.memory) : undefined,
      failures: new Failures(),
    };
    this.fields.push(field);
    this.fieldsByName.set(spec.name, field);
  }

  /** A document with a value that its field cannot take is left out and counted, and gives false. */
  add(key: Slice, document: Document, deadlineMs: number): boolean {
    let id = 0;
    let field: Field | undefined;
    try {
      id = this.documents.add(key, this.scoreOf(document));
      this.text.begin(this.languageOf(document));
      for (field of this.fields) this.addValues(id, field, document.valuesAt(field.spec.path));
      this.text.finish(id, this.documents);
      this.deadlines.set(id, deadlineMs);
      return true;
    } catch (error) {
      if (id !== 0) this.remove(id);
      if (!(error instanceof CommandError)) throw error;
      this.failures.note(key, error);
      field?.failures.note(key, error);
      return false;
    }
  }

  remove(id: number): void {
    for (const { index } of this.fields) index?.remove?.(id);
    this.deadlines.set(id, Infinity);
    this.documents.remove(id);
  }

  languageOf(document: Document): Language {
    const name = firstAt(document, this.definition.languageField);
    return (name instanceof Slice ? languageNamed(name.toString()) : undefined) ?? this.definition.language;
  }

  /** Whether any document on the list is not deleted. */
  isInUse(list: PostingList | undefined): list is PostingList {
    if (list === undefined || this.documents.deletedCount === 0) return list !== undefined;
    const reader = new PostingReader(list);
    let id = reader.seek(1);
    while (id !== END && !this.documents.has(id)) id = reader.seek(id + 1);
    return id !== END;
  }

  /** Only while it `needsReclaiming`. */
  reclaim(budget: Budget): void {
    if (!this.dictionaries.some(({ isSweeping }) => isSweeping)) this.renumber();
    for (const dictionary of this.dictionaries) dictionary.sweep(budget);
  }

  /** Frees it until the budget is spent. Returns true when nothing is left. */
  dismantle(budget: Budget): boolean {
    for (const end of this.compactionEnds.splice(0)) end();
    while (this.fields.length > 0) {
      if (this.fields[this.fields.length - 1].index?.dismantle?.(budget) === false) return false;
      this.fields.pop();
    }
    if (![this.documents, ...this.dictionaries].every((part) => part.dismantle(budget))) return false;
    this.memory.release();
    return true;
  }

  private adopt(dictionary: Dictionary): Dictionary {
    this.dictionaries.push(dictionary);
    this.compactionEnds.push(
      this.host.onCompaction((cursor, budget) => dictionary.relocateEntries(cursor, budget)),
      this.host.onCompaction((cursor, budget) => dictionary.relocateLists(cursor, budget)),
    );
    return dictionary;
  }

  private addValues(id: number, { spec, index, ranks }: Field, values: readonly Value[]): void {
    if (values.length > 0) {
      index?.add(id, values);
      ranks?.set(id, rankOf(sortKeyOf(spec, values)));
    } else if (spec.flags.has("INDEXMISSING")) {
      this.missing.append(this.missing.obtain(Slice.from(spec.name)), id, 0, NO_BYTES);
    }
  }

  private scoreOf(document: Document): number {
    const value = firstAt(document, this.definition.scoreField);
    const score = value instanceof Slice ? parseDouble(value) : value;
    return typeof score === "number" && Number.isFinite(Math.fround(score)) ? score : this.definition.score;
  }

  private renumber(): void {
    const newIds = this.documents.renumber();
    this.deadlines.renumber(newIds);
    for (const dictionary of this.dictionaries) dictionary.renumber(newIds);
    for (const { index, ranks } of this.fields) {
      index?.renumber?.(newIds);
      ranks?.renumber(newIds);
    }
    this.reclaimCount++;
  }
}

function firstAt(document: Document, path: Path | undefined): Value | undefined {
  return path === undefined ? undefined : document.valuesAt(path)[0];
}
