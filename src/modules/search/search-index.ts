import { Budget, type DatabaseView, type Job, type ModuleHost, Slice } from "../../module-api/index.ts";
import { Contents } from "./contents.ts";
import type { Document } from "./documents/document.ts";
import { compileDocumentFilter } from "./expression/document-filter.ts";
import type { FieldSpec } from "./fields/field.ts";
import { mapped } from "./mapped.ts";
import type { Definition } from "./schema/definition.ts";
import { asFurtherFields } from "./schema/parse-fields.ts";
import { Synonyms } from "./text/synonyms.ts";

const SCAN_BATCH = 8;
/** In units of a `Budget`. */
const DOCUMENT_COST = 32;
const RECORD_COST = 4;
/** Each removal helps to reclaim, so that no rate of writes outruns it. */
const RECLAIMING_PER_REMOVAL = 64;

/** One index, which it keeps in step with the keys of database 0. */
export class SearchIndex implements Job {
  readonly name: string;
  readonly host: ModuleHost;
  readonly db: DatabaseView;
  readonly synonyms = new Synonyms();
  definition: Definition;
  contents: Contents;
  /** While keys that were there before are still to be indexed. */
  isBuilding = false;
  isDropped = false;
  useCount = 0;
  lastUsedMs: number;
  readonly usedDialects = new Set<number>();
  private scanCursor = 0;
  private scannedCount = 0;
  private readonly prefixes: readonly Slice[];
  /** Called when it is no longer building. */
  private waiters: (() => void)[] = [];

  constructor(host: ModuleHost, name: string, definition: Definition) {
    this.host = host;
    this.name = name;
    this.db = host.databases[0];
    this.definition = definition;
    this.contents = new Contents(host, definition);
    this.prefixes = definition.prefixes.map(Slice.from);
    this.lastUsedMs = host.nowMs;
  }

  get hasWork(): boolean {
    return !this.isDropped && (this.isBuilding || this.contents.needsReclaiming);
  }

  get fractionBuilt(): number {
    return this.isBuilding ? Math.min(0.99, this.scannedCount / (this.db.size || 1)) : 1;
  }

  /** Good until the next write. */
  open(id: number): Document | undefined {
    return this.definition.source.open(this.db, this.contents.documents.keyOf(id));
  }

  covers(key: Slice): boolean {
    for (const prefix of this.prefixes)
      if (key.length >= prefix.length && prefix.equals(key.part(0, prefix.length))) return true;
    return false;
  }

  keyChanged(key: Slice, event: string | undefined): void {
    if (!this.covers(key)) return;
    const { contents, definition } = this;
    if (definition.idleLimitMs < Infinity && event !== "expired") this.lastUsedMs = this.host.nowMs;
    const id = contents.documents.idOf(key);
    const document = definition.source.open(this.db, key);
    const deadlineMs = document === undefined ? 0 : Math.min(this.db.expiryOf(key), document.nextExpiryMs);
    const isOnlyTimed = event === "expire" || event === "persist";
    if (id !== 0 && document !== undefined && isOnlyTimed && !contents.deadlines.isDue(id, this.host.nowMs)) {
      return contents.deadlines.set(id, deadlineMs);
    }
    const recordsBefore = contents.text.dictionary.recordCount;
    if (id !== 0) contents.remove(id);
    const retryMs = document === undefined || this.admit(key, document, deadlineMs) ? Infinity : document.nextExpiryMs;
    if (retryMs < Infinity || !contents.rejections.isEmpty) contents.rejections.set(key.toString(), retryMs);
    if (contents.documents.deletedCount === 0 || !contents.needsReclaiming) return;
    const addedRecords = contents.text.dictionary.recordCount - recordsBefore;
    contents.reclaim(new Budget(RECLAIMING_PER_REMOVAL + RECORD_COST * Math.max(0, addedRecords)));
    this.host.schedule(this);
  }

  /** Catches up with the keys and fields that have expired, though they may not have been deleted yet. */
  settle(): void {
    const { documents, deadlines, rejections } = this.contents;
    const keys = mapped(deadlines.takeDue(this.host.nowMs), (id) => documents.keyOf(id).copy());
    for (const key of keys) this.keyChanged(key, undefined);
    for (const key of rejections.takeDue(this.host.nowMs)) this.keyChanged(Slice.from(key), undefined);
  }

  /** Starts to index every key anew. */
  build(): void {
    this.isBuilding = true;
    this.scanCursor = 0;
    this.scannedCount = 0;
    this.host.schedule(this);
  }

  whenBuilt(waiter: () => void): void {
    this.waiters.push(waiter);
  }

  /** Builds until the budget is spent. */
  advance(budget: Budget): void {
    const { dictionary } = this.contents.text;
    while (this.isBuilding && !budget.isSpent) {
      const { recordCount } = dictionary;
      this.scanCursor = this.db.scan(this.scanCursor, SCAN_BATCH, (key) => {
        this.scannedCount++;
        budget.spend(this.covers(key) ? DOCUMENT_COST : 2);
        this.keyChanged(key, undefined);
      });
      budget.spend(1 + RECORD_COST * Math.max(0, dictionary.recordCount - recordCount));
      if (this.scanCursor === 0) this.stopBuilding();
    }
  }

  step(budget: Budget): void {
    if (this.isBuilding) this.advance(budget);
    else this.contents.reclaim(budget);
  }

  addFields(fields: readonly FieldSpec[], words: readonly string[]): void {
    const { definition } = this;
    for (const spec of fields.slice(definition.fields.length)) this.contents.addField(spec);
    const filter = definition.filter && compileDocumentFilter(definition.filter.text, definition.source, fields);
    this.definition = { ...definition, fields, filter, words: [...definition.words, ...asFurtherFields(words)] };
  }

  /** Starts again from nothing. */
  rebuild(): void {
    this.retireContents();
    this.contents = new Contents(this.host, this.definition);
    this.build();
  }

  drop(): void {
    this.isDropped = true;
    this.retireContents();
    this.stopBuilding();
  }

  /** Returns false if the filter or a field refuses it. */
  private admit(key: Slice, document: Document, deadlineMs: number): boolean {
    const { filter } = this.definition;
    if (filter !== undefined && !filter.accepts(key.toString(), document)) return false;
    return this.contents.add(key, document, deadlineMs);
  }

  private stopBuilding(): void {
    this.isBuilding = false;
    for (const waiter of this.waiters.splice(0)) waiter();
  }

  private retireContents(): void {
    const { contents } = this;
    const job = {
      hasWork: true,
      step(budget: Budget): void {
        job.hasWork = !contents.dismantle(budget);
      },
    };
    this.host.schedule(job);
  }
}
