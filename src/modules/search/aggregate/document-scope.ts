import { CommandError } from "../../../module-api/index.ts";
import type { Field } from "../contents.ts";
import type { Document, Path } from "../documents/document.ts";
import type { Reader } from "../expression/compile.ts";
import { type Datum, datumAt } from "../expression/datum.ts";
import { NumericField } from "../fields/numeric.ts";
import { sortKeyOf } from "../fields/sort-key.ts";
import type { Matches } from "../matches/matches.ts";
import type { Meter } from "../matches/meter.ts";
import { Execution } from "../query/execution.ts";
import { pathOf } from "../request/collect.ts";
import { LOAD_STEPS } from "../request/rank.ts";
import { hiddenNames } from "../schema/definition.ts";
import type { SearchIndex } from "../search-index.ts";
import { FieldCodes } from "./field-codes.ts";
import type { AggregateRequest } from "./request.ts";
import { FirstNumbers, type Property, Scope } from "./scope.ts";
import type { Row } from "./stage.ts";

/** An `Execution` or, on a node that merges its shards' rows, a stand-in for one. */
export type Origin = Pick<Execution, "index" | "contents" | "meter" | "yields">;

function addTerms(matches: Matches, id: number, terms: Set<string>, meter: Meter): Set<string> {
  const { type, label, children } = matches;
  meter.spend(4 + children.length);
  if (label !== undefined && (type === "TEXT" || type === "TAG")) terms.add(label);
  const parts = type === "UNION" ? children.filter((child) => child.accepts(id)) : matches.partsAt(id);
  for (const part of parts) addTerms(part, id, terms, meter);
  return terms;
}

/** The scope before the first GROUPBY. A property of a document is read only for the rows that get as far as its use. */
export class DocumentScope extends Scope {
  private readonly origin: Origin;
  private readonly index: SearchIndex;
  private readonly dialect: number;
  private readonly hasDocuments: boolean;
  private readonly loaders: { readonly place: number; readonly load: Reader<Row> }[] = [];
  /** Those that come from the query or an APPLY, which LOAD leaves as they are. */
  private readonly computed = new Map<string, Property>();
  private readonly scorePlace: number | undefined;
  private termsPlace: number | undefined = undefined;
  /** The names and values of LOAD *. */
  private readAll: Reader<Row> | undefined = undefined;
  private document: Document | undefined = undefined;
  private documentId = 0;

  constructor(origin: Origin, { options, addsScores }: AggregateRequest) {
    super();
    this.origin = origin;
    this.index = origin.index;
    this.dialect = options.dialect;
    this.hasDocuments = origin instanceof Execution;
    for (const [name, numbers] of origin.yields) {
      this.computed.set(name, this.add(name, { read: this.reader(({ id }) => numbers.get(id)) }));
    }
    this.scorePlace = addsScores ? this.define("__score") : undefined;
  }

  /** Whether a row needs the query to stand at its document: for the score, or the terms. */
  get looksAtMatches(): boolean {
    return this.scorePlace !== undefined || this.termsPlace !== undefined;
  }

  private get isJson(): boolean {
    return this.index.definition.source.name === "JSON";
  }

  override define(name: string): number {
    const place = super.define(name);
    this.computed.set(name, this.find(name));
    return place;
  }

  /** A field of the schema needs no LOAD. */
  override find(name: string): Property {
    const property = this.properties.get(name);
    if (property !== undefined) return property;
    const field = this.origin.contents.field(name);
    const isLoaded = this.readAll !== undefined || name === "__key";
    if (field === undefined && !isLoaded) throw new CommandError(`Property \`${name}\` not loaded nor in schema`);
    return this.add(name, this.stored(name, isLoaded));
  }

  load(source: string, name: string): void {
    if (!this.computed.has(name)) this.add(name, this.computed.get(source) ?? this.stored(source, true));
  }

  loadAll(): void {
    this.readAll ??= this.reader(({ id }) => {
      const pairs: string[] = [];
      this.open(id)?.each(this.dialect, (name, value) => pairs.push(name.toString(), value.toString()));
      return pairs;
    });
  }

  override matchedTerms(): Reader<Row> {
    this.termsPlace ??= this.newPlace();
    const place = this.termsPlace;
    return (row) => row.values[place];
  }

  /** Makes it the row of the match that the execution has just found. */
  enter(row: Row, id: number, execution: Execution): Row {
    const { scorePlace, termsPlace } = this;
    row.id = id;
    if (scorePlace !== undefined) row.values[scorePlace] = execution.scoreOf(id);
    if (termsPlace !== undefined)
      row.values[termsPlace] = [...addTerms(execution.root, id, new Set(), execution.meter)];
    return row;
  }

  override detach(row: Row): Datum[] {
    const values = super.detach(row);
    for (const { place, load } of this.loaders) values[place] = load(row);
    return values;
  }

  override outputs(): (row: Row) => Datum[] {
    const { readAll } = this;
    const named = super.outputs();
    if (readAll === undefined) return named;
    const hidden = new Set([...this.properties.keys(), ...hiddenNames(this.index.definition)]);
    return (row) => {
      const pairs = named(row);
      const all = readAll(row) as readonly string[];
      for (let i = 0; i < all.length; i += 2) if (!hidden.has(all[i])) pairs.push(all[i], all[i + 1]);
      return pairs;
    };
  }

  private add(name: string, property: Property): Property {
    this.properties.set(name, property);
    return property;
  }

  /** Where the documents are not at hand, it reads what `detach` made of them. */
  private reader(load: Reader<Row>): Reader<Row> {
    const place = this.newPlace();
    this.loaders.push({ place, load });
    return this.hasDocuments ? load : (row) => row.values[place];
  }

  /** Unless it is loaded, a sortable text is as it is sorted: in lower case, except with UNF. */
  private stored(source: string, isLoaded: boolean): Property {
    const { contents } = this.origin;
    if (source === "__key") return { read: this.reader(({ id }) => contents.documents.keyOf(id).toString()) };
    const path = pathOf(this.origin, source);
    if (path === undefined) return { read: () => undefined };
    const field = contents.field(source);
    const show = this.isJson ? this.shownJson(path, isLoaded && field?.index instanceof NumericField) : undefined;
    const property = this.hasDocuments ? this.atHand(field, path, isLoaded) : { read: () => undefined };
    return { ...property, read: this.reader(property.read), show };
  }

  /** A reply has the whole of an array of numbers, of which the steps see the first. */
  private shownJson(path: Path, isLoadedNumber: boolean): Reader<Row> | undefined {
    if (this.dialect >= 3) return this.reader(({ id }) => this.open(id)?.textAt(path, this.dialect)?.toString());
    return isLoadedNumber ? this.reader(({ id }) => this.datumOf(id, path)) : undefined;
  }

  private datumOf(id: number, path: Path): Datum {
    const document = this.open(id);
    const datum = document && datumAt(document, path);
    if (typeof datum === "string") this.origin.meter.spend(datum.length >> 6);
    return datum;
  }

  private atHand(field: Field | undefined, path: Path, isLoaded: boolean): Property {
    const { contents, meter } = this.origin;
    if (field?.index instanceof NumericField) {
      const numbers = new FirstNumbers(field.index.numbers);
      return { read: ({ id }) => (numbers.has(id) ? numbers.get(id) : undefined), numbers };
    }
    if (field?.ranks !== undefined && (!isLoaded || (field.spec.flags.has("UNF") && !this.isJson))) {
      const coded = FieldCodes.of(contents, field, "sorted").open(({ id }) => {
        const key = sortKeyOf(field.spec, this.open(id)?.valuesAt(path) ?? []);
        if (typeof key === "string") meter.spend(key.length >> 4);
        return key;
      });
      return { read: coded.read, coded: () => coded, ranks: field.ranks };
    }
    const read = ({ id }: Row): Datum => this.datumOf(id, path);
    // Its codes are worth their memory only where it is grouped by.
    return { read, coded: field && (() => FieldCodes.of(contents, field, "loaded").open(read)) };
  }

  private open(id: number): Document | undefined {
    this.origin.meter.spend(LOAD_STEPS);
    if (id !== this.documentId) this.document = this.index.open(id);
    this.documentId = id;
    return this.document;
  }
}
