import type { Reader } from "../expression/compile.ts";
import { compareData, type Datum, isList, sizeOf, toNumber } from "../expression/datum.ts";
import { Best } from "../request/best.ts";
import type { Row, Run } from "./stage.ts";

/** About what a `Map` takes for an entry, with its spare room. */
export const ENTRY_BYTES = 64;

/** One reducer's work on one group. */
export interface Accumulator {
  add(row: Row): void;
  result(): Datum;
  /** All that `merge` needs to take over its rows on another node. */
  state(): Datum;
  merge(state: Datum): void;
}

/** Looks up the properties that it needs, and returns what starts a group. */
export type Reducer = (readerOf: (name: string) => Reader<Row>, run: Run) => () => Accumulator;

/** What a reducer of one property works with. */
export interface Input {
  readonly read: Reader<Row>;
  readonly run: Run;
}

export abstract class Reducing {
  protected readonly input: Input;

  constructor(input: Input) {
    this.input = input;
  }
}

export class Count implements Accumulator {
  private count = 0;

  add(): void {
    this.count++;
  }

  result(): number {
    return this.count;
  }

  state(): number {
    return this.count;
  }

  merge(count: number): void {
    this.count += count;
  }
}

export type Statistic = "SUM" | "AVG" | "MIN" | "MAX";

/** Each is 0 for a group without numbers. */
export class Summary extends Reducing implements Accumulator {
  private readonly statistic: Statistic;
  private count = 0;
  private value = 0;

  constructor(input: Input, statistic: Statistic) {
    super(input);
    this.statistic = statistic;
  }

  add(row: Row): void {
    const number = toNumber(this.input.read(row));
    if (number !== undefined) this.include(1, number);
  }

  result(): number {
    return this.statistic === "AVG" ? this.value / (this.count || 1) : this.value;
  }

  state(): Datum {
    return [this.count, this.value];
  }

  merge([count, value]: readonly number[]): void {
    if (count > 0) this.include(count, value);
  }

  private include(count: number, value: number): void {
    if (this.count === 0) this.value = value;
    else if (this.statistic === "MIN") this.value = Math.min(this.value, value);
    else if (this.statistic === "MAX") this.value = Math.max(this.value, value);
    else this.value += value;
    this.count += count;
  }
}

/** Takes each number of a list too. */
abstract class ReducingNumbers extends Reducing {
  add(row: Row): void {
    const datum = this.input.read(row);
    if (!isList(datum)) return this.offer(datum);
    this.input.run.meter.spend(datum.length);
    for (const element of datum) this.offer(element);
  }

  protected abstract addNumber(number: number): void;

  private offer(datum: Datum): void {
    const number = toNumber(datum);
    if (number !== undefined) this.addNumber(number);
  }
}

/** Of a sample, by Chan's form of Welford's method. */
export class Deviation extends ReducingNumbers implements Accumulator {
  private count = 0;
  private mean = 0;
  private squares = 0;

  result(): number {
    return this.count > 1 ? Math.sqrt(this.squares / (this.count - 1)) : 0;
  }

  state(): Datum {
    return [this.count, this.mean, this.squares];
  }

  merge([count, mean, squares]: readonly number[]): void {
    if (count > 0) this.include(count, mean, squares);
  }

  protected addNumber(number: number): void {
    this.include(1, number, 0);
  }

  private include(count: number, mean: number, squares: number): void {
    const difference = mean - this.mean;
    const share = count / (this.count + count);
    this.squares += squares + this.count * share * difference * difference;
    this.mean += difference * share;
    this.count += count;
  }
}

/** The least number that is not below that share of all. */
export class Quantile extends ReducingNumbers implements Accumulator {
  private readonly share: number;
  private readonly numbers: number[] = [];

  constructor(input: Input, share: number) {
    super(input);
    this.share = share;
  }

  result(): number {
    const { length } = this.numbers;
    this.input.run.meter.spend(8 * length);
    return new Float64Array(this.numbers).sort()[Math.max(0, Math.ceil(this.share * length) - 1)] ?? 0;
  }

  state(): Datum {
    return this.numbers;
  }

  merge(numbers: readonly number[]): void {
    for (const number of numbers) this.addNumber(number);
  }

  protected addNumber(number: number): void {
    this.input.run.charge(16);
    this.numbers.push(number);
  }
}

/** Equal for equal data. That of a list has a character which no byte string has. */
export function identityOf(datum: Datum): Datum {
  return isList(datum) ? `\u0100${JSON.stringify(datum)}` : datum;
}

abstract class Distinct extends Reducing {
  protected readonly values = new Map<Datum, Datum>();

  constructor(input: Input) {
    super(input);
    input.run.charge(3 * ENTRY_BYTES);
  }

  state(): Datum {
    return [...this.values.values()];
  }

  merge(values: readonly Datum[]): void {
    this.input.run.meter.spend(values.length);
    for (const value of values) this.include(value);
  }

  protected include(value: Datum): void {
    if (isList(value)) this.input.run.meter.spend(sizeOf(value) >> 3);
    const identity = identityOf(value);
    if (value === undefined || this.values.has(identity)) return;
    this.input.run.charge(ENTRY_BYTES + sizeOf(value));
    this.values.set(identity, value);
  }
}

export class DistinctCount extends Distinct implements Accumulator {
  add(row: Row): void {
    this.include(this.input.read(row) ?? undefined);
  }

  result(): number {
    return this.values.size;
  }
}

export class DistinctList extends Distinct implements Accumulator {
  add(row: Row): void {
    const datum = this.input.read(row);
    if (isList(datum)) this.merge(datum);
    else this.include(datum);
  }

  result(): Datum {
    return this.state();
  }
}

export interface Ordering {
  readonly read: Reader<Row>;
  readonly direction: 1 | -1;
}

/** With an ordering, rows that lack the value do not count, and those with nothing to be ordered by go last. */
export class First extends Reducing implements Accumulator {
  private readonly ordering: Ordering | undefined;
  private value: Datum = undefined;
  private key: Datum = null;

  constructor(input: Input, ordering: Ordering | undefined) {
    super(input);
    this.ordering = ordering;
  }

  add(row: Row): void {
    const key = this.ordering?.read(row) ?? null;
    if (!this.isBeatenBy(key)) return;
    const value = this.input.read(row);
    this.take(this.ordering === undefined ? (value ?? null) : value, key);
  }

  result(): Datum {
    return this.value ?? null;
  }

  state(): Datum {
    return [this.value, this.key];
  }

  merge([value, key]: readonly Datum[]): void {
    if (this.isBeatenBy(key)) this.take(value, key);
  }

  private isBeatenBy(key: Datum): boolean {
    if (this.value === undefined) return true;
    if (key === null || this.ordering === undefined) return false;
    return this.key === null || this.ordering.direction * compareData(key, this.key) < 0;
  }

  private take(value: Datum, key: Datum): void {
    if (value === undefined) return;
    this.input.run.charge(sizeOf(value) + sizeOf(key) - sizeOf(this.value) - sizeOf(this.key));
    this.value = value;
    this.key = key;
  }
}

type Ticket = readonly [lot: number, value: Datum];

/** Each row draws a lot, and the lowest stay. So the samples of several shards make an even one of all. */
export class Sample extends Reducing implements Accumulator {
  private readonly best: Best<Ticket> | undefined;

  constructor(input: Input, size: number) {
    super(input);
    this.best = size === 0 ? undefined : new Best(size, (a, b) => a[0] - b[0]);
  }

  add(row: Row): void {
    const lot = this.input.run.host.storage.random.fraction();
    if (this.wins(lot)) this.keep([lot, this.input.read(row)]);
  }

  result(): Datum {
    return this.state().map(([, value]) => value);
  }

  state(): Ticket[] {
    return this.best?.finish() ?? [];
  }

  merge(tickets: readonly Ticket[]): void {
    for (const ticket of tickets) if (this.wins(ticket[0])) this.keep(ticket);
  }

  private wins(lot: number): boolean {
    return lot < (this.best?.worst?.[0] ?? 1);
  }

  private keep(ticket: Ticket): void {
    if (this.best === undefined || ticket[1] === undefined) return;
    this.input.run.charge(sizeOf(ticket) - sizeOf(this.best.worst));
    this.best.offer(ticket);
  }
}
