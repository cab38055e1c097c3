import { type Block, Slice } from "../../../module-api/index.ts";
import { Entry } from "./entries.ts";

/** The best that lies under a node of a `WordTree`. */
abstract class Summary {
  maxScore = -Infinity;
  minCharacters = Infinity;
  /** The highest score over the square root of its text's length. */
  maxDensity = -Infinity;

  abstract get isEmpty(): boolean;

  protected forget(): void {
    this.maxScore = -Infinity;
    this.minCharacters = Infinity;
    this.maxDensity = -Infinity;
  }

  /** Returns whether that has made it better. */
  includeEntry({ score, characters }: Entry): boolean {
    return this.include(score, characters, score / Math.sqrt(characters));
  }

  protected include(score: number, characters: number, density: number): boolean {
    if (score <= this.maxScore && characters >= this.minCharacters && density <= this.maxDensity) return false;
    if (score > this.maxScore) this.maxScore = score;
    if (characters < this.minCharacters) this.minCharacters = characters;
    if (density > this.maxDensity) this.maxDensity = density;
    return true;
  }
}

export class Leaf extends Summary {
  readonly block: Block;
  used = 0;

  constructor(block: Block) {
    super();
    this.block = block;
  }

  get isEmpty(): boolean {
    return this.used === 0;
  }

  /** A walk advances it while it starts before `end`. */
  get first(): Entry {
    return new Entry(this.block.region, this.block.start);
  }

  get end(): number {
    return this.block.start + this.used;
  }

  /** The first entry whose key is not below this one. It starts at `end` if there is none. */
  seek(key: Slice): Entry {
    const { first: entry, end } = this;
    while (entry.start < end && entry.compare(key) < 0) entry.advance();
    return entry;
  }

  /** Whether what `seek` found is this very key. */
  holds(entry: Entry, key: Slice): boolean {
    return entry.start < this.end && entry.compare(key) === 0;
  }

  summarize(): void {
    this.forget();
    for (const entry = this.first; entry.start < this.end; entry.advance()) this.includeEntry(entry);
  }
}

const HEAD_BYTES = 6;

/** A key's first bytes as a number. Keys with different heads are in their order, and cost no look at a string. */
export function headOf(key: Slice): number {
  let head = 0;
  for (let i = 0; i < HEAD_BYTES; i++) head = head * 256 + (i < key.length ? key.byteAt(i) : 0);
  return head;
}

/** The upper half of a node that was split. */
export interface Half {
  readonly node: TreeNode;
  readonly start: string;
}

export class Branch extends Summary {
  readonly children: TreeNode[];
  private readonly starts: string[];
  /** Of each start. */
  private readonly heads: number[];

  constructor(children: TreeNode[], starts: string[]) {
    super();
    this.children = children;
    this.starts = starts;
    this.heads = starts.map((start) => headOf(Slice.from(start)));
    this.summarize();
  }

  get isEmpty(): boolean {
    return this.children.length === 0;
  }

  /** The place of the child whose range has this key. */
  placeOf(key: string, head: number): number {
    const { heads, starts } = this;
    let next = 1;
    while (next < heads.length && (heads[next] < head || (heads[next] === head && starts[next] <= key))) next++;
    return next - 1;
  }

  insert(place: number, { node, start }: Half): void {
    this.children.splice(place, 0, node);
    this.starts.splice(place, 0, start);
    this.heads.splice(place, 0, headOf(Slice.from(start)));
  }

  remove(place: number): void {
    this.children.splice(place, 1);
    // The next child takes over the range of a first one.
    this.starts.splice(place || 1, 1);
    this.heads.splice(place || 1, 1);
  }

  split(): Half {
    const middle = this.children.length >> 1;
    const start = this.starts[middle];
    this.heads.length = middle;
    return { node: new Branch(this.children.splice(middle), this.starts.splice(middle)), start };
  }

  /** One child's part of its own range. */
  partOf({ low, high }: KeyRange, place: number): KeyRange {
    const { children, starts } = this;
    return {
      node: children[place],
      low: place === 0 ? low : starts[place],
      high: place + 1 < starts.length ? starts[place + 1] : high,
    };
  }

  summarize(): void {
    this.forget();
    for (const child of this.children) this.include(child.maxScore, child.minCharacters, child.maxDensity);
  }
}

export type TreeNode = Leaf | Branch;

/** The keys under the node are from `low` up to, but not including, `high`. An empty one is above all. */
export interface KeyRange {
  readonly node: TreeNode;
  readonly low: string;
  readonly high: string;
}
