import { CommandError } from "../../../module-api/index.ts";
import { compareData, type Datum, isList, isTrue, toNumber } from "./datum.ts";
import { type Builtin, FUNCTIONS, type Run, type Work } from "./functions.ts";
import type { Expression, Operator } from "./parser.ts";

export type Reader<Row> = (row: Row) => Datum;

/** What an expression is compiled against. */
export interface Environment<Row> {
  readonly work: Work;
  /** Throws a `CommandError` if no row can have it. */
  property(name: string): Reader<Row>;
  /** The query's terms that the row's document has. */
  matchedTerms(): Reader<Row>;
}

const MAX_MATCHED_TERMS = 100;

function numberFrom(datum: Datum): number {
  if (typeof datum === "number") return datum;
  const number = toNumber(datum);
  if (number === undefined) throw new CommandError("Could not convert value to a number");
  return number;
}

function remainder(dividend: number, divisor: number): number {
  return (Math.trunc(dividend) % Math.trunc(divisor)) + 0;
}

/** Negative, zero or positive; NaN if either is. Beside a number, a string is read as one. */
function order(a: Datum, b: Datum, isEquality: boolean): number {
  if (typeof a === "number" && typeof b === "number") return a < b ? -1 : a > b ? 1 : a === b ? 0 : Number.NaN;
  if (a === null || b === null || (typeof a !== "number" && typeof b !== "number")) return compareData(a, b);
  const x = toNumber(a);
  const y = toNumber(b);
  if (x !== undefined && y !== undefined) return order(x, y, isEquality);
  if (isEquality) return Number.NaN;
  throw new CommandError(`Error converting string '${String(x === undefined ? a : b).slice(0, 64)}' to number`);
}

function compileOperator<Row>(operator: Operator, left: Reader<Row>, right: Reader<Row>): Reader<Row> {
  switch (operator) {
    case "+":
      return (row) => numberFrom(left(row)) + numberFrom(right(row));
    case "-":
      return (row) => numberFrom(left(row)) - numberFrom(right(row));
    case "*":
      return (row) => numberFrom(left(row)) * numberFrom(right(row));
    case "/":
      return (row) => numberFrom(left(row)) / (numberFrom(right(row)) || Number.NaN);
    case "%":
      return (row) => remainder(numberFrom(left(row)), numberFrom(right(row)));
    case "^":
      return (row) => numberFrom(left(row)) ** numberFrom(right(row));
    case "==":
      return (row) => Number(order(left(row), right(row), true) === 0);
    case "!=":
      return (row) => Number(order(left(row), right(row), true) !== 0);
    case "<":
      return (row) => Number(order(left(row), right(row), false) < 0);
    case "<=":
      return (row) => Number(order(left(row), right(row), false) <= 0);
    case ">":
      return (row) => Number(order(left(row), right(row), false) > 0);
    case ">=":
      return (row) => Number(order(left(row), right(row), false) >= 0);
    case "&&":
      return (row) => Number(isTrue(left(row)) && isTrue(right(row)));
    case "||":
      return (row) => Number(isTrue(left(row)) || isTrue(right(row)));
  }
}

function compileProperty<Row>(name: string, environment: Environment<Row>): Reader<Row> {
  const read = environment.property(name);
  return (row) => {
    const datum = read(row);
    if (typeof datum === "string") environment.work.spend(datum.length >> 6);
    if (datum !== undefined) return datum;
    throw new CommandError(
      `Could not find the value for a parameter name, consider using EXISTS if applicable for ${name}`,
    );
  };
}

function compileCall<Row>(name: string, operands: readonly Expression[], environment: Environment<Row>): Reader<Row> {
  if (name === "exists" && operands[0].kind === "property") {
    const read = environment.property(operands[0].name);
    return (row) => Number(read(row) !== undefined);
  }
  const readers = operands.map((operand) => compile(operand, environment));
  const [first, second, third] = readers;
  if (name === "case") return (row) => (isTrue(first(row)) ? second(row) : third(row));
  if (name === "matched_terms") {
    const read = environment.matchedTerms();
    return (row) => {
      const terms = read(row);
      const limit = Math.trunc(toNumber(first?.(row)) ?? 0);
      if (!isList(terms) || terms.length === 0) return null;
      return terms.slice(0, limit > 0 ? Math.min(limit, MAX_MATCHED_TERMS) : MAX_MATCHED_TERMS);
    };
  }
  const builtin = FUNCTIONS.get(name) as Builtin;
  const { ofOne } = builtin;
  if (ofOne !== undefined) return (row) => ofOne(first(row));
  const run = builtin.start?.() ?? (builtin.run as Run);
  const values: Datum[] = readers.map(() => null);
  const { work } = environment;
  return (row) => {
    for (let i = 0; i < readers.length; i++) values[i] = readers[i](row);
    return run(values, work);
  };
}

/** The result never gives undefined: it throws for a property that the row lacks, except in `exists`. */
export function compile<Row>(expression: Expression, environment: Environment<Row>): Reader<Row> {
  const { operands } = expression;
  switch (expression.kind) {
    case "literal": {
      const { value } = expression;
      return () => value;
    }
    case "property":
      return compileProperty(expression.name, environment);
    case "call":
      return compileCall(expression.name, operands, environment);
    case "not": {
      const operand = compile(operands[0], environment);
      return (row) => Number(!isTrue(operand(row)));
    }
    case "operator":
      return compileOperator(expression.operator, compile(operands[0], environment), compile(operands[1], environment));
  }
}

/** About the steps of one evaluation, apart from the work on strings. */
export function costOf({ operands }: Expression): number {
  return operands.reduce((sum, operand) => sum + costOf(operand), 1);
}
