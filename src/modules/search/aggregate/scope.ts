import { CommandError } from "../../../module-api/index.ts";
import type { Reader } from "../expression/compile.ts";
import type { Datum } from "../expression/datum.ts";
import type { Column } from "../store/column.ts";
import type { Row } from "./stage.ts";

export interface Property {
  readonly read: Reader<Row>;
  /** For the reply, where that differs. */
  readonly show?: Reader<Row>;
  /** By document: see `rankOf`. */
  readonly ranks?: Column;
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
