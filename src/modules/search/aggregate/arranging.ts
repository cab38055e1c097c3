import type { Reader } from "../expression/compile.ts";
import { compareData, type Datum, sizeOf } from "../expression/datum.ts";
import { rankOf, type SortKey } from "../fields/sort-key.ts";
import { Best } from "../request/best.ts";
import type { Column } from "../store/column.ts";
import type { ArrangeStep } from "./request.ts";
import type { FirstNumbers, Scope } from "./scope.ts";
import type { FirstRows, Gatherer, Row, Run, Stage } from "./stage.ts";

const KEPT_BYTES = 64;

interface Kept extends Row {
  readonly keys: readonly Datum[];
  readonly arrival: number;
  readonly bytes: number;
}

/** A row that lacks the key goes last in either direction. */
function compareKeys(a: Datum, b: Datum, direction: number): number {
  if (typeof a === "number" && typeof b === "number" && !Number.isNaN(a - b)) return direction * (a - b);
  if (a === undefined || b === undefined) return Number(a === undefined) - Number(b === undefined);
  return direction * compareData(a, b);
}

/** SORTBY, with its LIMIT. It keeps only the rows up to the end of the page. Equal rows stay in their order. */
export class Arranging implements Gatherer {
  next!: Stage;
  private readonly step: ArrangeStep;
  private readonly scope: Scope;
  private readonly run: Run;
  private readonly readers: readonly Reader<Row>[];
  private readonly directions: readonly number[];
  /** Of the first key. */
  private readonly ranks: Column | undefined;
  private readonly numbers: FirstNumbers | undefined;
  /** Undefined for an empty page. */
  private readonly best: Best<Kept> | undefined;
  private worst: Kept | undefined = undefined;
  /** The first key of `worst`, as its number or its rank. NaN if it has neither. */
  private threshold = Number.NaN;
  private count = 0;

  constructor(step: ArrangeStep, scope: Scope, run: Run) {
    const { keys, offset, count } = step;
    const properties = [...keys.map(({ name }) => scope.find(name)), ...scope.identifiers];
    this.step = step;
    this.scope = scope;
    this.run = run;
    this.readers = properties.map(({ read }) => read);
    this.directions = properties.map((_, i) => (keys[i]?.isDescending ? -1 : 1));
    this.ranks = properties[0].ranks;
    this.numbers = properties[0].numbers;
    this.best = count === 0 ? undefined : new Best(offset + count, (a, b) => this.compare(a, b));
  }

  push(row: Row): boolean {
    const { best, worst } = this;
    if (best !== undefined && (worst === undefined || (!this.isBeyondThreshold(row.id) && this.precedes(row, worst))))
      this.keep(row, best);
    this.count++;
    return true;
  }

  finish(): void {
    const rows = this.best?.finish() ?? [];
    this.run.total = this.count;
    for (let i = this.step.offset; i < rows.length; i++) if (!this.next.push(rows[i])) break;
    this.next.finish();
  }

  exportPart(): FirstRows {
    const rows = (this.best?.finish() ?? []).map((row) => this.run.kept(this.scope.detach(row)));
    return [this.count - rows.length, rows];
  }

  absorbPart([leftOut, rows]: FirstRows): void {
    for (const values of rows) this.push({ id: 0, values });
    this.count += leftOut;
  }

  private keep(row: Row, best: Best<Kept>): void {
    const keys = this.readers.map((read) => read(row));
    const bytes = KEPT_BYTES + sizeOf(keys) + sizeOf(row.values);
    this.run.charge(bytes - (this.worst?.bytes ?? 0));
    best.offer({ id: row.id, values: row.values.slice(), keys, arrival: this.count, bytes });
    this.worst = best.worst;
    const key = this.worst?.keys[0];
    this.threshold = typeof key === "number" ? key : rankOf(key as SortKey) || Number.NaN;
  }

  /** Settles most rows without reading a value. */
  private isBeyondThreshold(id: number): boolean {
    const { numbers, ranks, directions, threshold } = this;
    if (numbers !== undefined) return numbers.has(id) && directions[0] * (numbers.get(id) - threshold) > 0;
    return ranks !== undefined && directions[0] * (ranks.get(id) - threshold) > 0;
  }

  /** Reads no more of the row than it takes to tell. */
  private precedes(row: Row, { keys }: Kept): boolean {
    const { readers, directions } = this;
    for (let i = 0; i < readers.length; i++) {
      const order = compareKeys(readers[i](row), keys[i], directions[i]);
      if (order !== 0) return order < 0;
    }
    return false;
  }

  private compare(a: Kept, b: Kept): number {
    const { directions } = this;
    this.run.meter.spend(2 + directions.length);
    for (let i = 0; i < directions.length; i++) {
      const order = compareKeys(a.keys[i], b.keys[i], directions[i]);
      if (order !== 0) return order;
    }
    return a.arrival - b.arrival;
  }
}
