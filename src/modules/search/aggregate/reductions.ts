import { type Datum, toNumber } from "../expression/datum.ts";
import type { Accumulator } from "./accumulators.ts";
import { A_LIST, Numbering, PairNumbering } from "./numbering.ts";
import type { FirstNumbers, Property } from "./scope.ts";
import type { Row, Run } from "./stage.ts";

const ACCUMULATOR_BYTES = 96;
const MARKED_GROUPS = 256;
const MARKED_VALUES = 32_768;

/** One reducer's work on all groups, which are numbered from 0. The common ones keep no object for a group. */
export interface Reduction {
  startGroup(): void;
  add(group: number, row: Row): void;
  /** Like `add` for each of some documents. */
  addAll(groups: Int32Array, ids: Int32Array, count: number): void;
  result(group: number): Datum;
  /** For each group, all that `merge` needs to take over its rows on another node. */
  states(): readonly Datum[];
  merge(group: number, state: Datum): void;
}

/** Looks up the properties that it needs. */
export type Reducer = (find: (name: string) => Property, run: Run) => Reduction;

function addEach(reduction: Reduction, groups: Int32Array, ids: Int32Array, count: number): void {
  const row: Row = { id: 0, values: [] };
  for (let i = 0; i < count; i++) {
    row.id = ids[i];
    reduction.add(groups[i], row);
  }
}

export class Count implements Reduction {
  private readonly counts: number[] = [];

  startGroup(): void {
    this.counts.push(0);
  }

  add(group: number): void {
    this.counts[group]++;
  }

  addAll(groups: Int32Array, _ids: Int32Array, count: number): void {
    const { counts } = this;
    for (let i = 0; i < count; i++) counts[groups[i]]++;
  }

  result(group: number): number {
    return this.counts[group];
  }

  states(): number[] {
    return this.counts;
  }

  merge(group: number, count: number): void {
    this.counts[group] += count;
  }
}

export type Statistic = "SUM" | "AVG" | "MIN" | "MAX";

/** Each is 0 for a group without numbers. */
export class Summary implements Reduction {
  private readonly property: Property;
  private readonly statistic: Statistic;
  private readonly counts: number[] = [];
  private readonly values: number[] = [];

  constructor(property: Property, statistic: Statistic) {
    this.property = property;
    this.statistic = statistic;
  }

  startGroup(): void {
    this.counts.push(0);
    this.values.push(Number.NaN);
  }

  add(group: number, row: Row): void {
    const { numbers, read } = this.property;
    if (numbers !== undefined) return this.addStored(group, row.id, numbers);
    const number = toNumber(read(row));
    if (number !== undefined) this.include(group, 1, number);
  }

  addAll(groups: Int32Array, ids: Int32Array, count: number): void {
    const { numbers } = this.property;
    if (numbers === undefined) return addEach(this, groups, ids, count);
    for (let i = 0; i < count; i++) this.addStored(groups[i], ids[i], numbers);
  }

  result(group: number): number {
    const count = this.counts[group];
    return count === 0 ? 0 : this.values[group] / (this.statistic === "AVG" ? count : 1);
  }

  states(): Datum[] {
    return this.counts.map((count, group) => [count, this.values[group]]);
  }

  merge(group: number, [count, value]: readonly number[]): void {
    if (count > 0) this.include(group, count, value);
  }

  private addStored(group: number, id: number, numbers: FirstNumbers): void {
    if (numbers.has(id)) this.include(group, 1, numbers.get(id));
  }

  private include(group: number, count: number, value: number): void {
    const { counts, values, statistic } = this;
    if (counts[group] === 0) values[group] = value;
    else if (statistic === "MIN") values[group] = Math.min(values[group], value);
    else if (statistic === "MAX") values[group] = Math.max(values[group], value);
    else values[group] += value;
    counts[group] += count;
  }
}

/** Null does not count, and a list counts as one value. */
export class DistinctCount implements Reduction {
  private readonly values: Numbering;
  private readonly nullNumber: number;
  /** The first groups have a bit for each of the first values, which is far quicker than a pair. */
  private marks = new Int32Array(0);
  private readonly pairs: PairNumbering;
  private readonly counts: number[] = [];
  private readonly run: Run;

  constructor(property: Property, run: Run) {
    this.run = run;
    this.values = new Numbering(property, run);
    this.nullNumber = this.values.of(null);
    this.pairs = new PairNumbering(run);
  }

  startGroup(): void {
    this.counts.push(0);
  }

  add(group: number, row: Row): void {
    const { values } = this;
    const number = values.ofRow(row);
    this.include(group, number === A_LIST ? values.of(values.read(row)) : number);
  }

  addAll(groups: Int32Array, ids: Int32Array, count: number): void {
    addEach(this, groups, ids, count);
  }

  result(group: number): number {
    return this.counts[group];
  }

  states(): Datum[] {
    const { values } = this.values;
    const lists = this.counts.map((): Datum[] => []);
    for (const [word, marks] of this.marks.entries()) {
      for (let rest = marks; rest !== 0; rest &= rest - 1) {
        const number = 32 * Math.floor(word / MARKED_GROUPS) + 31 - Math.clz32(rest & -rest);
        lists[word % MARKED_GROUPS].push(values[number]);
      }
    }
    this.pairs.each((group, number) => lists[group].push(values[number]));
    return lists;
  }

  merge(group: number, values: readonly Datum[]): void {
    for (const value of values) this.include(group, this.values.of(value));
  }

  private include(group: number, number: number): void {
    if (number !== this.nullNumber && this.isNew(group, number)) this.counts[group]++;
  }

  private isNew(group: number, number: number): boolean {
    if (group >= MARKED_GROUPS || number >= MARKED_VALUES) return this.pairs.size === this.pairs.of(group, number);
    const word = (number >> 5) * MARKED_GROUPS + group;
    if (word >= this.marks.length) this.marks = this.run.grown(this.marks, word);
    const before = this.marks[word];
    this.marks[word] = before | (1 << (number & 31));
    return this.marks[word] !== before;
  }
}

/** Gives each group an accumulator. */
export class Accumulating implements Reduction {
  private readonly run: Run;
  private readonly start: () => Accumulator;
  private readonly accumulators: Accumulator[] = [];

  constructor(run: Run, start: () => Accumulator) {
    this.run = run;
    this.start = start;
  }

  startGroup(): void {
    this.run.charge(ACCUMULATOR_BYTES);
    this.accumulators.push(this.start());
  }

  add(group: number, row: Row): void {
    this.accumulators[group].add(row);
  }

  addAll(groups: Int32Array, ids: Int32Array, count: number): void {
    addEach(this, groups, ids, count);
  }

  result(group: number): Datum {
    return this.accumulators[group].result();
  }

  states(): Datum[] {
    return this.accumulators.map((accumulator) => accumulator.state());
  }

  merge(group: number, state: Datum): void {
    this.accumulators[group].merge(state);
  }
}
