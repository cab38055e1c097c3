import { CommandError, Slice } from "../../../module-api/index.ts";
import { compile, costOf } from "../expression/compile.ts";
import { type Datum, isTrue } from "../expression/datum.ts";
import type { Expression } from "../expression/parser.ts";
import type { Execution } from "../query/execution.ts";
import { Arranging } from "./arranging.ts";
import { DocumentScope, type Origin } from "./document-scope.ts";
import { feed } from "./feed.ts";
import { Grouping } from "./grouping.ts";
import { AGGREGATE_OPTIONS } from "./options.ts";
import { Paging } from "./paging.ts";
import type { AggregateRequest, Step } from "./request.ts";
import type { Scope } from "./scope.ts";
import { type Gatherer, type Row, Run, type Stage } from "./stage.ts";

export interface Table {
  readonly total: number;
  /** Each row is its names and values in turn. With `hasKeys` it is only its document's key, to be read later. */
  readonly rows: readonly Datum[];
  readonly hasKeys: boolean;
}

/** A stage that is still to be told what follows it. */
type Link = Stage & { next: Stage };

/** APPLY if it has a place to write to, and otherwise FILTER. */
class Evaluating implements Link {
  next!: Stage;
  private readonly evaluate: (row: Row) => Datum;
  private readonly place: number;
  private readonly cost: number;
  private readonly run: Run;

  constructor(expression: Expression, name: string | undefined, scope: Scope, run: Run) {
    this.evaluate = compile(expression, {
      work: run.meter,
      property: (property) => scope.find(property).read,
      matchedTerms: () => scope.matchedTerms(),
    });
    this.place = name === undefined ? -1 : scope.define(name);
    this.cost = costOf(expression);
    this.run = run;
  }

  get isFilter(): boolean {
    return this.place < 0;
  }

  push(row: Row): boolean {
    this.run.meter.spend(this.cost);
    const value = this.evaluate(row);
    if (this.place >= 0) row.values[this.place] = value;
    else if (!isTrue(value)) return true;
    return this.next.push(row);
  }

  finish(): void {
    this.next.finish();
  }
}

/** The end of a pipeline. */
class Listing implements Stage {
  readonly rows: Datum[] = [];
  private readonly toDatum: (row: Row) => Datum;
  private readonly run: Run;

  constructor(toDatum: (row: Row) => Datum, run: Run) {
    this.toDatum = toDatum;
    this.run = run;
  }

  push(row: Row): boolean {
    this.rows.push(this.run.kept(this.toDatum(row)));
    return true;
  }

  finish(): void {}
}

function isGatherer(stage: Stage): stage is Gatherer {
  return "exportPart" in stage;
}

const PROFILED_NAMES = new Map<unknown, string>([
  [Grouping, "Grouper"],
  [Arranging, "Sorter"],
  [Paging, "Pager/Limiter"],
  [Listing, "Loader"],
]);

/** May put something in the place of each stage. */
export type StageObserver = (stage: Stage, type: string) => Stage;

/** One run of an aggregation's steps. In a cluster, each shard runs the first of them and one node the rest. */
export class Pipeline {
  private readonly origin: Origin;
  private readonly request: AggregateRequest;
  private readonly run: Run;
  private readonly documents: DocumentScope;
  private readonly links: Link[] = [];
  private scope: Scope;
  private readonly observe: StageObserver | undefined;

  constructor(origin: Origin, request: AggregateRequest, observe?: StageObserver) {
    this.origin = origin;
    this.request = request;
    this.observe = observe;
    this.run = new Run(origin.index.host, origin.meter);
    this.documents = new DocumentScope(origin, request);
    this.scope = this.documents;
    for (const step of request.steps) this.add(step);
  }

  /** Whether a cursor can keep keys in place of rows, because each row depends on its own document alone. */
  get isRowByRow(): boolean {
    const { cursor, addsScores } = this.request;
    return cursor !== undefined && !addsScores && this.origin.yields.size === 0 && !this.links.some(isGatherer);
  }

  /** With `keys`, for those of these documents that match. */
  runAll(execution: Execution, keys?: readonly string[]): Table {
    if (keys === undefined && this.isRowByRow) return this.tableOf(this.listKeys(execution), true);
    const listing = new Listing(this.scope.outputs(), this.run);
    const first = this.chain(this.links, listing);
    feed(this.documents, first, execution, keys);
    first.finish();
    return this.tableOf(listing.rows, false);
  }

  /** A shard's share: all up to the first GROUPBY, SORTBY or LIMIT, and its part of that. */
  runPart(execution: Execution, keys?: readonly string[]): Datum {
    const at = this.links.findIndex(isGatherer);
    if (at < 0) return this.runAll(execution, keys).rows;
    const gatherer = this.links[at] as Stage as Gatherer;
    feed(this.documents, this.chain(this.links.slice(0, at), gatherer), execution);
    return gatherer.exportPart();
  }

  mergeParts(parts: readonly Datum[], areAmongKeys: boolean): Table {
    const at = this.links.findIndex(isGatherer);
    if (at < 0) return this.tableOf(this.run.kept((parts as Datum[][]).flat()), !areAmongKeys && this.isRowByRow);
    return this.finishFrom(at, (gatherer) => {
      for (const part of parts) (gatherer as Gatherer).absorbPart(part);
    });
  }

  /** A shard's share where it must be settled first which documents count at all. Gives the values of each match. */
  detachMatches(execution: Execution, toDatum: (id: number, values: Datum[]) => Datum): Datum {
    const listing = new Listing((row) => toDatum(row.id, this.documents.detach(row)), this.run);
    feed(this.documents, listing, execution);
    return listing.rows;
  }

  runDetached(rows: readonly Datum[][]): Table {
    return this.finishFrom(0, (first) => rows.every((values) => first.push({ id: 0, values })));
  }

  private finishFrom(at: number, fill: (first: Stage) => void): Table {
    const listing = new Listing(this.scope.outputs(), this.run);
    const first = this.chain(this.links.slice(at), listing);
    fill(first);
    first.finish();
    return this.tableOf(listing.rows, false);
  }

  private listKeys(execution: Execution): Datum[] {
    const { documents } = execution.contents;
    const key = new Slice();
    const listing = new Listing(({ id }) => documents.keyOf(id, key).toString(), this.run);
    const lastFilter = this.links.findLastIndex((link) => link instanceof Evaluating && link.isFilter);
    feed(this.documents, this.chain(this.links.slice(0, lastFilter + 1), listing), execution);
    return listing.rows;
  }

  private tableOf(rows: readonly Datum[], hasKeys: boolean): Table {
    const max = this.run.host.setting(AGGREGATE_OPTIONS.maxaggregateresults);
    if (max >= 0 && rows.length > max) throw new CommandError(`There are more rows than MAXAGGREGATERESULTS of ${max}`);
    return { total: this.run.total ?? rows.length, rows, hasKeys };
  }

  private add(step: Step): void {
    const { scope, run, links } = this;
    if (step.kind === "load") {
      if (step.fields === "*") this.documents.loadAll();
      else for (const { source, name } of step.fields) this.documents.load(source, name);
    } else if (step.kind === "group") {
      const grouping = new Grouping(step, scope, run);
      links.push(grouping);
      this.scope = grouping.scope;
    } else if (step.kind === "arrange") {
      links.push(
        step.keys.length > 0 ? new Arranging(step, scope, run) : new Paging(step, scope, run, this.request.countsAll),
      );
    } else {
      links.push(
        new Evaluating(step.expression as Expression, step.kind === "apply" ? step.name : undefined, scope, run),
      );
    }
  }

  /** Returns the first stage. */
  private chain(links: readonly Link[], last: Stage): Stage {
    return links.reduceRight<Stage>((next, link) => {
      link.next = next;
      return this.observed(link);
    }, this.observed(last));
  }

  private observed(stage: Stage): Stage {
    const evaluation = stage instanceof Evaluating && stage.isFilter ? "Filter" : "Projector";
    return this.observe?.(stage, PROFILED_NAMES.get(stage.constructor) ?? evaluation) ?? stage;
  }
}
