import type { Budget } from "../structures/storage.ts";

export enum ValueType {
  String = 0,
  List = 1,
  Set = 2,
  SortedSet = 3,
  Hash = 4,
  Stream = 5,
  /** See module-formats.ts. */
  Module = 6,
}

export interface Releasable {
  /** How many values it still holds, if not one. */
  readonly valueCount?: number;
  /** Frees memory until the budget is spent. Returns true when none is left. */
  release(budget: Budget): boolean;
}

/**
 * A value that is too large or too rich to lie in its record. It is a JavaScript object of bounded size
 * whose contents are on the heap.
 */
export interface BoxedValue extends Releasable {
  /** Redis's name for the form, as OBJECT ENCODING prints it. */
  readonly encoding: string;
  /** The memory that it holds on the heap. */
  readonly bytes: number;
  copy(): BoxedValue;
  /** For a value that finds its members by hash. As `HashTable.prefetch`. */
  prefetch?(hashes: Int32Array, count: number): void;
  /**
   * Passes its handles through `heap.relocate`, from `cursor` until the budget is spent. Returns the
   * cursor to go on from; a walk starts and ends at 0. The value may change between two calls.
   */
  relocate(cursor: number, budget: Budget): number;
}
