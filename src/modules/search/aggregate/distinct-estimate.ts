import type { Datum } from "../expression/datum.ts";
import { type Accumulator, Reducing } from "./accumulators.ts";
import { ENTRY_BYTES, identityOf } from "./numbering.ts";
import type { Row } from "./stage.ts";

const INDEX_BITS = 10;
const REGISTERS = 2 ** INDEX_BITS;
const BIAS = 0.7213 / (1 + 1.079 / REGISTERS);
/** Up to here the hashes themselves are kept, which is smaller and all but exact. */
const MAX_HASHES = 64;

/** FNV-1a with Murmur's last step. It has no key, since all shards must agree. */
function hashOf(text: string): number {
  let hash = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return hash ^ (hash >>> 16);
}

/** A HyperLogLog, with a standard error of about 3%. The order of its values and merges makes no difference. */
export class DistinctEstimate extends Reducing implements Accumulator {
  private hashes: number[] = [];
  private registers: Uint8Array | undefined = undefined;

  add(row: Row): void {
    const datum = this.input.read(row);
    if (datum === undefined || datum === null) return;
    const text = String(identityOf(datum));
    this.input.run.meter.spend(text.length >> 2);
    this.include(hashOf(text));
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
