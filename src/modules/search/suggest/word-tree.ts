/**
 * WordTree keeps texts with a score and a payload, ordered without regard to letter case. It is a B-tree whose leaves
 * are blocks of packed entries (entries.ts). Each node knows the best that lies under it, so a search for the best
 * completions opens few leaves.
 *
 * Invariants:
 * - From 1 on, a branch's `starts[i]` is above the keys under the children before `i`, and not above any other.
 * - Only the root may be empty.
 */
import { type Block, copyBytes, type Memory, moveBytes, Slice } from "../../../module-api/index.ts";
import { FIRST_BLOCK_BYTES, reserve, trim, withSpare } from "../store/blocks.ts";
import { Entry, MAX_INLINE_PAYLOAD_BYTES, type Spelling } from "./entries.ts";
import { Branch, type Half, headOf, type KeyRange, Leaf, type TreeNode } from "./tree-nodes.ts";

const MAX_LEAF_BYTES = 1024;
const MAX_CHILDREN = 12;
/** A node with its block and its start, on the JavaScript heap. */
const NODE_BYTES = 240;

export const NO_PAYLOAD = new Slice();

export class WordTree {
  size = 0;
  private root: TreeNode;
  private readonly memory: Memory;
  private readonly largePayloads = new Map<string, Block>();
  private leafCount = 0;
  /** The way to the leaf that was last found: the first `depth` of these, and the place of the child in each. */
  private readonly branches: Branch[] = [];
  private readonly places: number[] = [];
  private depth = 0;

  constructor(memory: Memory) {
    this.memory = memory;
    this.root = this.newLeaf();
  }

  get all(): KeyRange {
    return { node: this.root, low: "", high: "" };
  }

  /** What it holds outside its `Memory`. */
  get objectBytes(): number {
    return (this.leafCount + this.largePayloads.size) * NODE_BYTES;
  }

  find({ key }: Spelling): Entry | undefined {
    const keyBytes = Slice.from(key);
    const leaf = this.descend(key, keyBytes);
    const entry = leaf.seek(keyBytes);
    return leaf.holds(entry, keyBytes) ? entry : undefined;
  }

  /** Empty if it has none. */
  payloadOf(entry: Entry): Slice {
    return entry.payload ?? (this.largePayloads.get(entry.text) as Block).slice();
  }

  /** An empty payload leaves in place the one that the entry has. */
  put(spelling: Spelling, score: number, payload: Slice): this {
    const { text } = spelling;
    if (payload.length <= MAX_INLINE_PAYLOAD_BYTES) {
      this.store(spelling, Entry.pack(spelling, score, payload), payload.length === 0);
      if (payload.length > 0) this.freeLargePayload(text);
      return this;
    }
    const block = this.memory.allocate(payload.length);
    payload.copyTo(block.region, block.start);
    try {
      this.store(spelling, Entry.pack(spelling, score, undefined), false);
    } catch (error) {
      this.memory.free(block);
      throw error;
    }
    this.freeLargePayload(text);
    this.largePayloads.set(text, block);
    return this;
  }

  /** Returns whether it was there. */
  delete(spelling: Spelling): boolean {
    const entry = this.find(spelling);
    if (entry === undefined) return false;
    const leaf = this.descend(spelling.key, entry.key());
    this.mend(leaf, this.replace(leaf, entry.start, entry.end));
    this.size--;
    this.freeLargePayload(spelling.text);
    return true;
  }

  /** In order. `mayHold` can spare the keys of a range. */
  each(visit: (entry: Entry) => void, mayHold: (range: KeyRange) => boolean = () => true, range = this.all): void {
    const { node } = range;
    if (node instanceof Leaf) {
      for (const entry = node.first; entry.start < node.end; entry.advance()) visit(entry);
      return;
    }
    for (let place = 0; place < node.children.length; place++) {
      const part = node.partOf(range, place);
      if (mayHold(part)) this.each(visit, mayHold, part);
    }
  }

  /** Notes the way in `branches` and `places`. */
  private descend(key: string, keyBytes: Slice): Leaf {
    const head = headOf(keyBytes);
    let node = this.root;
    for (this.depth = 0; node instanceof Branch; this.depth++) {
      const place = node.placeOf(key, head);
      this.branches[this.depth] = node;
      this.places[this.depth] = place;
      node = node.children[place];
    }
    return node;
  }

  private store({ key }: Spelling, packed: Entry, keepsPayload: boolean): void {
    const keyBytes = packed.key();
    const leaf = this.descend(key, keyBytes);
    const old = leaf.seek(keyBytes);
    const isNew = !leaf.holds(old, keyBytes);
    const isNoWorse = isNew || packed.score >= old.score;
    let half: Half | undefined;
    if (!isNew && keepsPayload) old.score = packed.score;
    else half = this.replace(leaf, old.start, isNew ? old.start : old.end, packed);
    if (isNew) this.size++;
    if (!isNoWorse || half !== undefined) return this.mend(leaf, half);
    let isBetter = leaf.includeEntry(packed);
    for (let i = this.depth - 1; i >= 0 && isBetter; i--) isBetter = this.branches[i].includeEntry(packed);
  }

  /** Goes back up from the leaf that `descend` found, once that has lost something or has been split. */
  private mend(leaf: Leaf, leafHalf: Half | undefined): void {
    let node: TreeNode = leaf;
    let half = leafHalf;
    leaf.summarize();
    for (let i = this.depth - 1; i >= 0; i--) {
      const branch = this.branches[i];
      if (node.isEmpty) branch.remove(this.places[i]);
      if (half !== undefined) branch.insert(this.places[i] + 1, half);
      half = branch.children.length > MAX_CHILDREN ? branch.split() : undefined;
      branch.summarize();
      node = branch;
    }
    if (leaf.isEmpty && leaf !== this.root) this.freeLeaf(leaf);
    if (half !== undefined) this.root = new Branch([this.root, half.node], ["", half.start]);
    while (this.root instanceof Branch && this.root.children.length === 1) this.root = this.root.children[0];
  }

  /** Puts an entry, or nothing, in the place of a leaf's bytes from `start` to `end`. */
  private replace(leaf: Leaf, start: number, end: number, packed?: Entry): Half | undefined {
    const { block } = leaf;
    const offset = start - block.start;
    const newBytes = packed === undefined ? 0 : packed.end - packed.start;
    const used = leaf.used + newBytes - (end - start);
    // All memory is taken first, so that a refusal changes nothing.
    reserve(this.memory, block, used);
    const upper = used > MAX_LEAF_BYTES && newBytes > 0 ? this.newLeaf(used) : undefined;
    const at = block.start + offset;
    moveBytes(block.region, at + end - start, leaf.end, at + newBytes);
    if (packed !== undefined) copyBytes(packed.region, packed.start, packed.end, block.region, at);
    leaf.used = used;
    if (upper !== undefined) return this.split(leaf, upper);
    trim(this.memory, block, used);
    return undefined;
  }

  private split(leaf: Leaf, upper: Leaf): Half | undefined {
    const { start } = leaf.block;
    const middle = leaf.first;
    do middle.advance();
    while (middle.start < leaf.end && middle.end <= start + leaf.used / 2);
    if (middle.start === leaf.end) return void this.freeLeaf(upper);
    const half = { node: upper, start: middle.key().toString() };
    upper.used = leaf.end - middle.start;
    copyBytes(middle.region, middle.start, leaf.end, upper.block.region, upper.block.start);
    leaf.used -= upper.used;
    for (const { block, used } of [leaf, upper]) this.memory.resize(block, Math.min(block.length, withSpare(used)));
    upper.summarize();
    return half;
  }

  private newLeaf(bytes = FIRST_BLOCK_BYTES): Leaf {
    const leaf = new Leaf(this.memory.allocate(bytes));
    this.leafCount++;
    return leaf;
  }

  private freeLeaf(leaf: Leaf): void {
    this.memory.free(leaf.block);
    this.leafCount--;
  }

  private freeLargePayload(text: string): void {
    const block = this.largePayloads.get(text);
    if (block === undefined) return;
    this.memory.free(block);
    this.largePayloads.delete(text);
  }
}
