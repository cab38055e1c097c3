/**
 * Lexicon lists terms for the queries that match a pattern. Each leaf holds, packed and in no order, the terms from its
 * bound up to the next leaf's. So a prefix reads only the leaves of its range, and any other pattern reads memory in
 * a row.
 */
import {
  type Block,
  type Memory,
  moveBytes,
  prefixedSize,
  readPrefixed,
  Slice,
  writePrefixed,
} from "../../../module-api/index.ts";
import { FIRST_BLOCK_BYTES, rangeHolding, reserve, trim } from "./blocks.ts";

const MAX_LEAF_TERMS = 256;

interface Leaf {
  readonly block: Block;
  used: number;
  count: number;
}

export class Lexicon {
  private readonly memory: Memory;
  private readonly bounds = [""];
  private readonly leaves: Leaf[];

  constructor(memory: Memory) {
    this.memory = memory;
    this.leaves = [this.newLeaf()];
  }

  add(term: Slice): void {
    const index = rangeHolding(this.bounds, term.toString());
    this.put(this.leaves[index], term);
    if (this.leaves[index].count > MAX_LEAF_TERMS) this.split(index);
  }

  remove(term: Slice): void {
    const index = rangeHolding(this.bounds, term.toString());
    const leaf = this.leaves[index];
    const { region, start } = leaf.block;
    const found = readPrefixed(region, start, new Slice());
    while (!found.equals(term)) readPrefixed(region, found.end, found);
    const size = prefixedSize(term.length);
    moveBytes(region, found.end, start + leaf.used, found.end - size);
    leaf.used -= size;
    if (--leaf.count > 0 || index === 0) return trim(this.memory, leaf.block, leaf.used);
    this.memory.free(leaf.block);
    this.leaves.splice(index, 1);
    this.bounds.splice(index, 1);
  }

  /**
   * Visits the terms that start with `prefix`, and some that do not. `mayMatch` can spare a leaf, given what all its
   * terms start with.
   */
  scan(prefix: string, visit: (term: Slice) => void, mayMatch?: (start: string) => boolean): void {
    const { bounds } = this;
    const first = rangeHolding(bounds, prefix);
    for (let i = first; i < bounds.length && (i === first || bounds[i].startsWith(prefix)); i++) {
      if (mayMatch?.(bounds[i].slice(0, sharedLength(bounds[i], bounds[i + 1] ?? ""))) === false) continue;
      eachTerm(this.leaves[i], visit);
    }
  }

  private newLeaf(): Leaf {
    return { block: this.memory.allocate(FIRST_BLOCK_BYTES), used: 0, count: 0 };
  }

  private put(leaf: Leaf, term: Slice): void {
    const { block } = leaf;
    reserve(this.memory, block, leaf.used + prefixedSize(term.length));
    leaf.used = writePrefixed(term, block.region, block.start + leaf.used) - block.start;
    leaf.count++;
  }

  private split(index: number): void {
    const old = this.leaves[index];
    const terms: Slice[] = [];
    eachTerm(old, (term) => terms.push(term.part(0)));
    // The middle of a sample divides them well enough, and spares a sort.
    const sample = terms.filter((_, i) => i % 16 === 0).sort((a, b) => a.compare(b));
    const bound = sample[sample.length >> 1];
    const halves = [this.newLeaf(), this.newLeaf()];
    for (const half of halves) reserve(this.memory, half.block, old.used >> 1);
    for (const term of terms) this.put(halves[term.compare(bound) < 0 ? 0 : 1], term);
    this.leaves.splice(index, 1, ...halves);
    this.bounds.splice(index + 1, 0, bound.toString());
    this.memory.free(old.block);
  }
}

function eachTerm({ block, used }: Leaf, visit: (term: Slice) => void): void {
  const { region, start } = block;
  const term = new Slice();
  for (let at = start; at < start + used; at = term.end) visit(readPrefixed(region, at, term));
}

function sharedLength(a: string, b: string): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}
