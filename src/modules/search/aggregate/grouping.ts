import { CommandError } from "../../../module-api/index.ts";
import type { Datum } from "../expression/datum.ts";
import { A_LIST, Numbering, PairNumbering } from "./numbering.ts";
import type { Reduction } from "./reductions.ts";
import type { GroupStep } from "./request.ts";
import { type Property, Scope } from "./scope.ts";
import { BATCH_SIZE, type Gatherer, type Row, type Run, type Stage } from "./stage.ts";

/** For each key and reducer of a group. */
const CELL_BYTES = 24;

interface Key {
  readonly values: Numbering;
  /** Numbers the choices for all keys up to this one. The first needs none. */
  readonly choices: PairNumbering | undefined;
  /** The number of each group's value. */
  readonly byGroup: number[];
  /** That of the row at hand. */
  chosen: number;
}

/** GROUPBY. A row whose key is a list is in the group of each element. Groups leave in the order of their first rows. */
export class Grouping implements Gatherer {
  /** That of its groups. */
  readonly scope = new Scope();
  next!: Stage;
  private readonly run: Run;
  private readonly keys: readonly Key[];
  private readonly reductions: readonly Reduction[];
  private readonly width: number;
  /** For each document of a batch. */
  private readonly groups = new Int32Array(BATCH_SIZE);
  private groupCount = 0;

  constructor({ keys, reducers }: GroupStep, source: Scope, run: Run) {
    const find = (name: string): Property => source.find(name);
    this.run = run;
    this.keys = keys.map((name, i) => {
      const choices = i === 0 ? undefined : new PairNumbering(run);
      return { values: new Numbering(find(name), run), choices, byGroup: [], chosen: 0 };
    });
    this.reductions = reducers.map(({ reducer }) => reducer(find, run));
    this.width = keys.length + reducers.length;
    for (const name of [...keys, ...reducers.map(({ name }) => name)]) {
      if (this.scope.properties.has(name)) throw new CommandError(`Property \`${name}\` specified more than once`);
      this.scope.define(name);
    }
    this.scope.identifiers.push(...keys.map((name) => this.scope.find(name)));
  }

  push(row: Row): boolean {
    this.addFrom(0, 0, row);
    return true;
  }

  /** One reducer at a time, each in a loop of its own. No stored value is a list. */
  pushDocuments(ids: Int32Array, count: number): void {
    const { keys, groups } = this;
    const row: Row = { id: 0, values: [] };
    this.run.meter.spend(count * this.width);
    for (let at = 0; at < count; at++) {
      let group = 0;
      row.id = ids[at];
      for (let i = 0; i < keys.length; i++) group = choose(keys[i], group, keys[i].values.ofRow(row));
      if (group === this.groupCount) this.enter(group);
      groups[at] = group;
    }
    for (const reduction of this.reductions) reduction.addAll(groups, ids, count);
  }

  finish(): void {
    const { keys, reductions } = this;
    const row = this.scope.newRow();
    this.run.total = undefined;
    for (let group = 0; group < this.groupCount; group++) {
      for (let i = 0; i < keys.length; i++) row.values[i] = keys[i].values.values[keys[i].byGroup[group]];
      for (let i = 0; i < reductions.length; i++) row.values[keys.length + i] = reductions[i].result(group);
      this.run.meter.spend(this.width);
      if (!this.next.push(row)) break;
    }
    this.next.finish();
  }

  /** The number of groups, and a column for each key and each reducer. */
  exportPart(): Datum {
    const keys = this.keys.map(({ values, byGroup }) => byGroup.map((number) => values.values[number]));
    return [this.groupCount, keys, this.reductions.map((reduction) => reduction.states())];
  }

  absorbPart([count, keys, states]: readonly [number, Datum[][], Datum[][]]): void {
    for (let at = 0; at < count; at++) {
      const group = this.keys.reduce((choice, key, i) => choose(key, choice, key.values.of(keys[i][at])), 0);
      this.enter(group);
      for (const [i, reduction] of this.reductions.entries()) reduction.merge(group, states[i][at]);
    }
  }

  /** `choice` stands for the values of the keys before `first`. After the last, it is the group. */
  private addFrom(first: number, choice: number, row: Row): void {
    const { keys, reductions } = this;
    let group = choice;
    for (let i = first; i < keys.length; i++) {
      const number = keys[i].values.ofRow(row);
      if (number === A_LIST) return this.addForEach(i, group, row);
      group = choose(keys[i], group, number);
    }
    this.enter(group);
    for (let i = 0; i < reductions.length; i++) reductions[i].add(group, row);
  }

  private addForEach(index: number, choice: number, row: Row): void {
    const key = this.keys[index];
    const list = key.values.read(row) as readonly Datum[];
    for (const element of list.length === 0 ? [null] : list) {
      this.addFrom(index + 1, choose(key, choice, key.values.of(element)), row);
    }
  }

  private enter(group: number): void {
    this.run.meter.spend(1 + this.width);
    if (group < this.groupCount) return;
    this.run.charge(CELL_BYTES * this.width);
    this.groupCount++;
    for (const { byGroup, chosen } of this.keys) byGroup.push(chosen);
    for (const reduction of this.reductions) reduction.startGroup();
  }
}

function choose(key: Key, earlier: number, number: number): number {
  key.chosen = number;
  return key.choices === undefined ? number : key.choices.of(earlier, number);
}
