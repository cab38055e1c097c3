import { murmurHash2, Slice } from "../../../module-api/index.ts";
import type { Datum } from "../expression/datum.ts";
import { type Accumulator, Reducing } from "./accumulators.ts";
import { ENTRY_BYTES, identityOf } from "./numbering.ts";
import type { Row } from "./stage.ts";

const INDEX_BITS = 10;
const REGISTERS = 2 ** INDEX_BITS;
const BIAS = 0.7213 / (1 + 1.079 / REGISTERS);
/** Up to here the hashes themselves are kept, which is smaller and all but exact. */
const MAX_HASHES = 64;
/** All shards must hash alike. */
const SEED = 0;

/**
 * A HyperLogLog of 1 KB, with a standard error of about 3%: PFADD's would take 12 KB for each group. The order of its
 * values and merges makes no difference.
 */
export class DistinctEstimate extends Reducing implements Accumulator {
  private hashes: number[] = [];
  private registers: Uint8Array | undefined = undefined;

  add(row: Row): void {
    const datum = this.input.read(row);
    if (datum === undefined || datum === null) return;
    const text = String(identityOf(datum));
    this.input.run.meter.spend(text.length >> 2);
    this.include(murmurHash2(Slice.from(text), SEED));
  }

  result(): number {
    const { registers } = this;
    if (registers === undefined) return this.hashes.length;
    const estimate = (BIAS * REGISTERS ** 2) / registers.reduce((sum, rank) => sum + 2 ** -rank, 0);
    const empty = registers.filter((rank) => rank === 0).length;
    return Math.round(estimate <= 2.5 * REGISTERS && empty > 0 ? REGISTERS * Math.log(REGISTERS / empty) : estimate);
  }

  state(): Datum {
    return [this.hashes, [...(this.registers ?? [])]];
  }

  merge([hashes, ranks]: readonly number[][]): void {
    for (const hash of hashes) this.include(hash);
    for (const [index, rank] of ranks.entries()) this.raise(index, rank);
  }

  private include(hash: number): void {
    if (this.registers !== undefined) return this.mark(hash);
    if (this.hashes.includes(hash)) return;
    this.input.run.charge(16);
    if (this.hashes.push(hash) > MAX_HASHES) this.toRegisters();
  }

  private mark(hash: number): void {
    this.raise(hash & (REGISTERS - 1), Math.clz32(hash | (REGISTERS - 1)) + 1);
  }

  private raise(index: number, rank: number): void {
    const registers = this.registers ?? this.toRegisters();
    if (registers[index] < rank) registers[index] = rank;
  }

  private toRegisters(): Uint8Array {
    this.input.run.charge(REGISTERS + 2 * ENTRY_BYTES);
    this.registers = new Uint8Array(REGISTERS);
    for (const hash of this.hashes) this.mark(hash);
    this.hashes = [];
    return this.registers;
  }
}
