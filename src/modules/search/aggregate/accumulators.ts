import type { Reader } from "../expression/compile.ts";
import { compareData, type Datum, isList, sizeOf, toNumber } from "../expression/datum.ts";
import { Best } from "../request/best.ts";
import { ENTRY_BYTES, identityOf } from "./numbering.ts";
import type { Row, Run } from "./stage.ts";

/** One reducer's work on one group. See `Reduction`. */
export interface Accumulator {
  add(row: Row): void;
  result(): Datum;
  state(): Datum;
  merge(state: Datum): void;
}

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

/** Takes each element of a list. */
export class DistinctList extends Reducing implements Accumulator {
  private readonly values = new Map<Datum, Datum>();

  constructor(input: Input) {
    super(input);
    input.run.charge(3 * ENTRY_BYTES);
  }

  add(row: Row): void {
    const datum = this.input.read(row);
    if (isList(datum)) this.merge(datum);
    else if (datum !== undefined) this.include(datum);
  }

  result(): Datum {
    return [...this.values.values()];
  }

  state(): Datum {
    return this.result();
  }

  merge(values: readonly Datum[]): void {
    this.input.run.meter.spend(sizeOf(values) >> 4);
    for (const value of values) this.include(value);
  }

  private include(value: Datum): void {
    const identity = identityOf(value);
    if (this.values.has(identity)) return;
    this.input.run.charge(ENTRY_BYTES + sizeOf(value));
    this.values.set(identity, value);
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
