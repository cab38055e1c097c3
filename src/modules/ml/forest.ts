/**
 * Forest keeps all its trees in one block of 8-byte cells, so that a prediction reads few cache lines.
 *
 *   node  | value: f64 | test: i32 | link: i32 |
 *   list  | length: f64 | f64 | ... |
 *
 *   test              value                           link
 *   attribute         the threshold                   the two children, which lie side by side
 *   -2 - attribute    the list of its category IDs    likewise
 *   LEAF              the prediction                  the list of its classes and their shares, or NO_LIST
 *
 * A change overwrites a node and appends its descendants. What it cuts off stays until the block is full and its live
 * nodes move to a larger one.
 */
import { type Block, CommandError, type Loader, type Memory, type Saver } from "../../module-api/index.ts";
import { INCOMPLETE_TREE, type NewNode, type Patch } from "./tree-patch.ts";

const CELL_BYTES = 8;
const NODE_CELLS = 2;
const LEAF = -1;
const NO_LIST = -1;
const GROWTH = 1.5;
const NAME_OVERHEAD_BYTES = 80;

/** Numbers names in the order in which they come. */
export class Names {
  readonly ids = new Map<string, number>();
  bytes = 0;

  intern(name: string): number {
    if (!this.ids.has(name)) {
      this.ids.set(name, this.ids.size);
      this.bytes += NAME_OVERHEAD_BYTES + name.length;
    }
    return this.ids.get(name) as number;
  }
}

/** By attribute: its number, or NaN if it is none, and its category's ID, or -1 if no tree has that. */
export interface Sample {
  readonly numbers: readonly number[];
  readonly categories: readonly number[];
}

const testOf = (ints: Int32Array, node: number): number => ints[node * 2 + 2];
const linkOf = (ints: Int32Array, node: number): number => ints[node * 2 + 3];

function listOf(node: NewNode): readonly unknown[] {
  return node.kind === "LEAF" ? node.votes : node.kind === "CATEGORIC" ? node.categories : [];
}

export class Forest {
  readonly attributes = new Names();
  readonly categories = new Names();
  private roots: number[] = [];
  private usedCells = 0;
  private block: Block;
  private readonly memory: Memory;

  constructor(memory: Memory) {
    this.memory = memory;
    this.block = memory.allocate(0);
  }

  static load(input: Loader, memory: Memory): Forest {
    const forest = new Forest(memory);
    for (const names of [forest.attributes, forest.categories])
      for (let left = input.unsigned(); left > 0; left--) names.intern(input.bytes().toString());
    const cells = input.bytes();
    while (input.remaining > 0) forest.roots.push(input.unsigned());
    if (cells.length % CELL_BYTES !== 0 || forest.treeCount === 0) throw new Error("its size is wrong");
    memory.resize(forest.block, cells.length);
    cells.copyTo(forest.block.region, forest.block.start);
    forest.usedCells = cells.length / CELL_BYTES;
    forest.countLiveCells();
    return forest;
  }

  get treeCount(): number {
    return this.roots.length;
  }

  /** What it takes outside its block. */
  get objectBytes(): number {
    return this.attributes.bytes + this.categories.bytes + this.treeCount * CELL_BYTES;
  }

  save(out: Saver): void {
    for (const { ids } of [this.attributes, this.categories]) {
      out.unsigned(ids.size);
      for (const name of ids.keys()) out.bytes(name);
    }
    out.bytes(this.block.slice(0, this.usedCells * CELL_BYTES));
    for (const root of this.roots) out.unsigned(root);
  }

  /** `tree` is at most `treeCount`. Changes nothing if the tree would not be whole, or there is no room. */
  apply(tree: number, patch: Patch): void {
    this.makeRoom(this.cellsFor(patch, this.roots[tree]));
    this.roots[tree] ??= this.take(NODE_CELLS);
    const pending: [Patch, number][] = [[patch, this.roots[tree]]];
    for (const [{ node, children }, at] of pending) {
      if (node !== undefined) this.write(node, at);
      for (const [side, child] of children.entries())
        if (child !== undefined) pending.push([child, linkOf(this.block.int32, at) + side * NODE_CELLS]);
    }
  }

  /** The mean of the trees' values. */
  regress(sample: Sample): number {
    const { float64: cells } = this.block;
    let sum = 0;
    for (const root of this.roots) sum += cells[this.leafFor(root, sample)];
    return sum / this.treeCount;
  }

  /** The class with the most votes. Of several, the lowest. */
  classify(sample: Sample): number {
    const { float64: cells, int32: ints } = this.block;
    const votes = new Map<number, number>();
    const vote = (label: number, share: number) => votes.set(label, (votes.get(label) ?? 0) + share);
    for (const root of this.roots) {
      const leaf = this.leafFor(root, sample);
      const list = linkOf(ints, leaf);
      if (list === NO_LIST) vote(cells[leaf], 1);
      else for (let at = list + 1; at < list + cells[list]; at += 2) vote(cells[at], cells[at + 1]);
    }
    let winner = 0;
    let most = -Infinity;
    for (const [label, sum] of votes) {
      // Dividing first makes the same ties as scikit-learn has.
      const share = sum / this.treeCount;
      if (share > most || (share === most && label < winner)) [winner, most] = [label, share];
    }
    return winner;
  }

  private leafFor(root: number, { numbers, categories }: Sample): number {
    const { float64: cells, int32: ints } = this.block;
    let node = root;
    for (let test = testOf(ints, node); test !== LEAF; test = testOf(ints, node)) {
      let goesLeft: boolean;
      if (test < 0) goesLeft = this.listAt(cells[node]).includes(categories[-2 - test]);
      else if (Number.isNaN(numbers[test])) throw this.notANumber(test);
      else goesLeft = numbers[test] <= cells[node];
      node = linkOf(ints, node) + (goesLeft ? 0 : NODE_CELLS);
    }
    return node;
  }

  private notANumber(attribute: number): CommandError {
    return new CommandError(
      `ERR the attribute '${[...this.attributes.ids.keys()][attribute]}' must be a finite number`,
    );
  }

  private listAt(list: number): Float64Array {
    const { float64: cells } = this.block;
    return cells.subarray(list + 1, list + 1 + cells[list]);
  }

  /** Where a node's list is, or NO_LIST. */
  private listOfNode(node: number): number {
    const { float64: cells, int32: ints } = this.block;
    const test = testOf(ints, node);
    return test === LEAF ? linkOf(ints, node) : test < 0 ? cells[node] : NO_LIST;
  }

  /** How many cells a patch needs. Throws unless it leaves its tree whole. */
  private cellsFor(patch: Patch, root: number | undefined): number {
    const { int32: ints } = this.block;
    let cells = NODE_CELLS;
    const pending: [Patch, number | undefined][] = [[patch, root]];
    for (const [{ node, children }, old] of pending) {
      const hasChildren = children[0] !== undefined || children[1] !== undefined;
      if (node === undefined) {
        if (old === undefined || testOf(ints, old) === LEAF) throw INCOMPLETE_TREE;
      } else {
        if (node.kind === "LEAF" ? hasChildren : !(children[0] && children[1])) throw INCOMPLETE_TREE;
        cells += 1 + listOf(node).length + (hasChildren ? 2 * NODE_CELLS : 0);
      }
      for (const [side, child] of children.entries())
        if (child) pending.push([child, node ? undefined : linkOf(ints, old as number) + side * NODE_CELLS]);
    }
    return cells;
  }

  private write(node: NewNode, at: number): void {
    if (node.kind === "LEAF")
      return this.put(at, node.value, LEAF, node.votes.length === 0 ? NO_LIST : this.addList(node.votes));
    const attribute = this.attributes.intern(node.attribute);
    if (node.kind === "NUMERIC") return this.put(at, node.threshold, attribute, this.take(2 * NODE_CELLS));
    const list = this.addList(node.categories.map((name) => this.categories.intern(name)));
    this.put(at, list, -2 - attribute, this.take(2 * NODE_CELLS));
  }

  private put(node: number, value: number, test: number, link: number): void {
    const { float64: cells, int32: ints } = this.block;
    cells[node] = value;
    ints[node * 2 + 2] = test;
    ints[node * 2 + 3] = link;
  }

  private addList(values: ArrayLike<number>): number {
    const list = this.take(1 + values.length);
    this.block.float64[list] = values.length;
    this.block.float64.set(values, list + 1);
    return list;
  }

  private take(cells: number): number {
    this.usedCells += cells;
    return this.usedCells - cells;
  }

  /** Also checks a forest that was loaded: nothing leads outside the block, and no walk can go round. */
  private countLiveCells(): number {
    const { float64: cells, int32: ints } = this.block;
    const isInside = (at: number, length: number) =>
      Number.isInteger(at) && Number.isInteger(length) && at >= 0 && length >= 0 && at + length <= this.usedCells;
    let live = 0;
    const pending = [...this.roots];
    for (let node = pending.pop(); node !== undefined; node = pending.pop()) {
      const test = testOf(ints, node);
      const list = this.listOfNode(node);
      const hasList = list !== NO_LIST || test < LEAF;
      live += NODE_CELLS + (hasList ? 1 + cells[list] : 0);
      const isSound = isInside(node, NODE_CELLS) && (!hasList || isInside(list + 1, cells[list]));
      if (!isSound || live > this.usedCells || Math.max(test, -2 - test) >= this.attributes.ids.size)
        throw new Error("a node is malformed");
      if (test !== LEAF) pending.push(linkOf(ints, node), linkOf(ints, node) + NODE_CELLS);
    }
    return live;
  }

  private makeRoom(cellCount: number): void {
    if ((this.usedCells + cellCount) * CELL_BYTES <= this.block.length) return;
    const old = this.block;
    const { float64: cells, int32: ints } = old;
    this.block = this.memory.allocate(Math.ceil(this.countLiveCells() * GROWTH + cellCount) * CELL_BYTES);
    this.usedCells = 0;
    const moveList = (list: number) => this.addList(cells.subarray(list + 1, list + 1 + cells[list]));
    this.roots = this.roots.map((root) => {
      const movedRoot = this.take(NODE_CELLS);
      const pending = [movedRoot, root];
      while (pending.length > 0) {
        const [from, to] = [pending.pop() as number, pending.pop() as number];
        const [test, link] = [testOf(ints, from), linkOf(ints, from)];
        const movedLink = test !== LEAF ? this.take(2 * NODE_CELLS) : link === NO_LIST ? NO_LIST : moveList(link);
        this.put(to, test < LEAF ? moveList(cells[from]) : cells[from], test, movedLink);
        if (test !== LEAF) pending.push(movedLink + NODE_CELLS, link + NODE_CELLS, movedLink, link);
      }
      return movedRoot;
    });
    this.memory.free(old);
  }
}
