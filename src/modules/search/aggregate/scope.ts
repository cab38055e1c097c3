import { CommandError } from "../../../module-api/index.ts";
import type { Reader } from "../expression/compile.ts";
import type { Datum } from "../expression/datum.ts";
import type { Column } from "../store/column.ts";
import type { NumberIndex } from "../store/number-index.ts";
import type { Coded } from "./field-codes.ts";
import type { Row } from "./stage.ts";

export interface Property {
  readonly read: Reader<Row>;
  /** For the reply, where that differs. */
  readonly show?: Reader<Row>;
  /** These three are shortcuts by a row's document, for the fields that have them. See `rankOf` for the first. */
  readonly ranks?: Column;
  readonly coded?: () => Coded;
  readonly numbers?: FirstNumbers;
}

/** The first number that each document has in a field. It is good until the next write. */
export class FirstNumbers {
  private readonly ends: Int32Array;
  private readonly values: Float64Array;
  private readonly lastId: number;

  constructor({ ends, values, lastId }: NumberIndex) {
    this.ends = ends.int32;
    this.values = values.float64;
    this.lastId = lastId;
  }

  has(id: number): boolean {
    return id <= this.lastId && this.ends[id - 1] !== this.ends[id];
  }

  /** Only for a document that it `has`. */
  get(id: number): number {
    return this.values[this.ends[id - 1]];
  }
}

/** The properties that rows have between one GROUPBY and the next. Each has its place among a row's values. */
export class Scope {
  /** In the order of the reply. */
  readonly properties = new Map<string, Property>();
  /** They settle the order of rows that SORTBY finds equal. */
  readonly identifiers: Property[] = [];
  private width = 0;

  /** Throws if there is none. */
  find(name: string): Property {
    const property = this.properties.get(name);
    if (property === undefined) throw new CommandError(`Property \`${name}\` not loaded nor in pipeline`);
    return property;
  }

  /** Adds a property that a stage writes, and returns its place. It hides any of the same name from later steps. */
  define(name: string): number {
    const place = this.newPlace();
    this.properties.set(name, { read: (row) => row.values[place] });
    return place;
  }

  /** Once all steps are compiled. */
  newRow(): Row {
    return { id: 0, values: new Array(this.width).fill(undefined) };
  }

  matchedTerms(): Reader<Row> {
    return () => null;
  }

  /** The values that stand for the row where its document is not at hand. */
  detach(row: Row): Datum[] {
    return row.values.slice();
  }

  /** Gives the names and values of a row in turn, as the reply has them. */
  outputs(): (row: Row) => Datum[] {
    const names = [...this.properties.keys()];
    const readers = [...this.properties.values()].map(({ read, show }) => show ?? read);
    return (row) => {
      const pairs: Datum[] = [];
      for (let i = 0; i < names.length; i++) {
        const value = readers[i](row);
        if (value !== undefined) pairs.push(names[i], value);
      }
      return pairs;
    };
  }

  protected newPlace(): number {
    return this.width++;
  }
}
