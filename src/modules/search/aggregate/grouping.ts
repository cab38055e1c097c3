import { CommandError } from "../../../module-api/index.ts";
import type { Reader } from "../expression/compile.ts";
import { type Datum, isList, sizeOf } from "../expression/datum.ts";
import { type Accumulator, ENTRY_BYTES, identityOf } from "./accumulators.ts";
import type { GroupStep } from "./request.ts";
import { Scope } from "./scope.ts";
import type { Gatherer, Row, Run, Stage } from "./stage.ts";

const ACCUMULATOR_BYTES = 96;

interface Group {
  readonly keys: readonly Datum[];
  readonly accumulators: readonly Accumulator[];
}

/** A level for each key. */
type Tree = Map<Datum, Tree | Group>;

/** GROUPBY. A row whose key is a list is in the group of each element. Groups leave in the order of their first rows. */
export class Grouping implements Gatherer {
  /** That of its groups. */
  readonly scope = new Scope();
  next!: Stage;
  private readonly run: Run;
  private readonly readers: readonly Reader<Row>[];
  private readonly starters: readonly (() => Accumulator)[];
  private readonly tree: Tree = new Map();
  private readonly groups: Group[] = [];
  /** Of the row at hand. */
  private readonly keys: Datum[];

  constructor({ keys, reducers }: GroupStep, source: Scope, run: Run) {
    const readerOf = (name: string): Reader<Row> => source.find(name).read;
    this.run = run;
    this.readers = keys.map(readerOf);
    this.starters = reducers.map(({ reducer }) => reducer(readerOf, run));
    this.keys = keys.map(() => null);
    for (const name of [...keys, ...reducers.map(({ name }) => name)]) {
      if (this.scope.properties.has(name)) throw new CommandError(`Property \`${name}\` specified more than once`);
      this.scope.define(name);
    }
    this.scope.identifiers.push(...keys.map((name) => this.scope.find(name)));
  }

  push(row: Row): boolean {
    this.addFrom(0, row);
    return true;
  }

  finish(): void {
    const row = this.scope.newRow();
    this.run.total = undefined;
    for (const { keys, accumulators } of this.groups) {
      for (let i = 0; i < keys.length; i++) row.values[i] = keys[i];
      for (let i = 0; i < accumulators.length; i++) row.values[keys.length + i] = accumulators[i].result();
      this.run.meter.spend(row.values.length);
      if (!this.next.push(row)) break;
    }
    this.next.finish();
  }

  exportPart(): Datum {
    return this.groups.map(({ keys, accumulators }) => [keys, accumulators.map((each) => each.state())]);
  }

  absorbPart(groups: readonly (readonly Datum[])[][]): void {
    for (const [keys, states] of groups) {
      for (const [i, accumulator] of this.groupOf(keys).accumulators.entries()) accumulator.merge(states[i]);
    }
  }

  /** The keys before `first` are chosen. */
  private addFrom(first: number, row: Row): void {
    const { keys, readers } = this;
    for (let i = first; i < keys.length; i++) {
      const key = readers[i](row) ?? null;
      if (typeof key === "object" && key !== null) return this.addForEach(key, i, row);
      keys[i] = key;
    }
    const { accumulators } = this.groupOf(keys);
    for (let i = 0; i < accumulators.length; i++) accumulators[i].add(row);
  }

  private addForEach(list: readonly Datum[], index: number, row: Row): void {
    for (const element of list.length === 0 ? [null] : list) {
      if (isList(element)) this.run.meter.spend(sizeOf(element));
      this.keys[index] = element;
      this.addFrom(index + 1, row);
    }
  }

  private groupOf(keys: readonly Datum[]): Group {
    this.run.meter.spend(1 + keys.length + this.starters.length);
    let found: Tree | Group | undefined = keys.length === 0 ? this.groups[0] : this.tree;
    for (let i = 0; i < keys.length && found !== undefined; i++) found = (found as Tree).get(identityOf(keys[i]));
    return (found as Group | undefined) ?? this.start(keys);
  }

  private start(keys: readonly Datum[]): Group {
    this.run.charge(2 * ENTRY_BYTES + sizeOf(keys) + ACCUMULATOR_BYTES * this.starters.length);
    const group = { keys: keys.slice(), accumulators: this.starters.map((start) => start()) };
    let { tree } = this;
    for (let i = 0; i < keys.length - 1; i++) {
      const identity = identityOf(keys[i]);
      if (!tree.has(identity)) {
        this.run.charge(4 * ENTRY_BYTES);
        tree.set(identity, new Map());
      }
      tree = tree.get(identity) as Tree;
    }
    tree.set(identityOf(keys.at(-1)), group);
    this.groups.push(group);
    return group;
  }
}
