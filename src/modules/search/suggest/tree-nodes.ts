import type { Block } from "../../../module-api/index.ts";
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

  includeEntry({ score, characters }: Entry): void {
    this.include(score, characters, score / Math.sqrt(characters));
  }

  protected include(score: number, characters: number, density: number): void {
    if (score > this.maxScore) this.maxScore = score;
    if (characters < this.minCharacters) this.minCharacters = characters;
    if (density > this.maxDensity) this.maxDensity = density;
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

  summarize(): void {
    this.forget();
    for (const entry = this.first; entry.start < this.end; entry.advance()) this.includeEntry(entry);
  }
}

export class Branch extends Summary {
  readonly children: TreeNode[];
  readonly starts: string[];

  constructor(children: TreeNode[], starts: string[]) {
    super();
    this.children = children;
    this.starts = starts;
    this.summarize();
  }

  get isEmpty(): boolean {
    return this.children.length === 0;
  }

  /** Its own range, among its children. */
  divide({ low, high }: KeyRange): KeyRange[] {
    const { children, starts } = this;
    return children.map((node, i) => ({
      node,
      low: i === 0 ? low : starts[i],
      high: i + 1 < starts.length ? starts[i + 1] : high,
    }));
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
