import { CommandError, type ModuleHost } from "../../../module-api/index.ts";
import { type Datum, sizeOf } from "../expression/datum.ts";
import type { Meter } from "../matches/meter.ts";
import { AGGREGATE_OPTIONS } from "./options.ts";

/** Its sender uses it again for the next one, so whoever keeps a row copies it. */
export interface Row {
  /** Its document, from which properties are read when they are needed. It is 0 for a group, and for a row from a shard. */
  id: number;
  readonly values: Datum[];
}

export const BATCH_SIZE = 256;

/** One step of a pipeline, which hands rows on to the next. */
export interface Stage {
  /** Returns false once it needs no more. */
  push(row: Row): boolean;
  /** Where it has this, the same for many documents that have no values of their own, and faster. */
  pushDocuments?(ids: Int32Array, count: number): void;
  /** There are no more rows. */
  finish(): void;
}

/** A stage that sees all rows before it hands any on, and so is where the work of a cluster's shards comes together. */
export interface Gatherer extends Stage {
  /** On a shard, in place of `finish`: all that the whole needs of this part. */
  exportPart(): Datum;
  absorbPart(part: Datum): void;
}

/** A shard's part of a SORTBY or LIMIT: its rows up to the end of the page. */
export type FirstRows = readonly [leftOut: number, rows: Datum[][]];

/** What the stages of one run share. */
export class Run {
  readonly host: ModuleHost;
  readonly meter: Meter;
  /** The rows that came to the last SORTBY or LIMIT, unless they have been grouped since. */
  total: number | undefined = undefined;
  private bytes = 0;
  private readonly maxBytes: number;

  constructor(host: ModuleHost, meter: Meter) {
    this.host = host;
    this.meter = meter;
    this.maxBytes = host.setting(AGGREGATE_OPTIONS.aggregate_max_memory);
  }

  /** Accounts for memory that is kept or, if `bytes` is negative, let go. */
  charge(bytes: number): void {
    this.bytes += bytes;
    this.meter.spend(Math.abs(bytes) >> 4);
    if (this.bytes <= this.maxBytes) return;
    throw new CommandError(`The aggregation needs more than AGGREGATE_MAX_MEMORY, which is ${this.maxBytes} bytes`);
  }

  /** A copy with room for `index`, and as much again. */
  grown(numbers: Int32Array, index: number): Int32Array<ArrayBuffer> {
    const copy = new Int32Array(2 * index + 16);
    this.charge(copy.byteLength - numbers.byteLength);
    copy.set(numbers);
    return copy;
  }

  /** Charges for it. */
  kept<Kept extends Datum>(datum: Kept): Kept {
    this.charge(sizeOf(datum));
    return datum;
  }
}
