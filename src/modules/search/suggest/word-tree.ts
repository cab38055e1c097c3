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
import { FIRST_BLOCK_BYTES, rangeHolding, reserve, trim } from "../store/blocks.ts";
import { Entry, MAX_INLINE_PAYLOAD_BYTES, type Spelling } from "./entries.ts";
import { Branch, type KeyRange, Leaf, type TreeNode } from "./tree-nodes.ts";

const MAX_LEAF_BYTES = 1024;
const MAX_CHILDREN = 12;
/** A node with its block and its start, on the JavaScript heap. */
const NODE_BYTES = 240;

export const NO_PAYLOAD = new Slice();

/** The upper half of a node that was split. */
interface Half {
  readonly node: TreeNode;
  readonly start: string;
}

export class WordTree {
  size = 0;
  private root: TreeNode;
  private readonly memory: Memory;
  private readonly largePayloads = new Map<string, Block>();
  private leafCount = 0;
  /** The entry of the change that is under way, if it is new: then no summary can have become worse. */
  private added: Entry | undefined = undefined;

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
    let node = this.root;
    while (node instanceof Branch) node = node.children[rangeHolding(node.starts, key)];
    const { entry, isEqual } = seek(node, key);
    return isEqual ? entry : undefined;
  }

  /** Empty if it has none. */
  payloadOf(entry: Entry): Slice {
    return entry.payload ?? (this.largePayloads.get(entry.text) as Block).slice();
  }

  /** An empty payload leaves in place the one that the entry has. */
  put(spelling: Spelling, score: number, payload: Slice): void {
    const { text } = spelling;
    if (payload.length <= MAX_INLINE_PAYLOAD_BYTES) {
      this.change(spelling, (old) => Entry.pack(spelling, score, payload.length > 0 || !old ? payload : old.payload));
      if (payload.length > 0) this.freeLargePayload(text);
      return;
    }
    const block = this.memory.allocate(payload.length);
    payload.copyTo(block.region, block.start);
    try {
      this.change(spelling, () => Entry.pack(spelling, score, undefined));
    } catch (error) {
      this.memory.free(block);
      throw error;
    }
    this.freeLargePayload(text);
    this.largePayloads.set(text, block);
  }

  /** Returns whether it was there. */
  delete(spelling: Spelling): boolean {
    if (this.find(spelling) === undefined) return false;
    this.change(spelling, () => NO_PAYLOAD);
    this.freeLargePayload(spelling.text);
    return true;
  }

  /** In order. `mayHold` can spare the keys of a range. */
  each(visit: (entry: Entry) => void, mayHold: (range: KeyRange) => boolean = () => true, range = this.all): void {
    const { node } = range;
    if (node instanceof Leaf) for (const entry = node.first; entry.start < node.end; entry.advance()) visit(entry);
    else for (const part of node.divide(range)) if (mayHold(part)) this.each(visit, mayHold, part);
  }

  /** Puts the bytes that `pack` returns where the text's entry is, or would be. */
  private change({ key }: Spelling, pack: (old: Entry | undefined) => Slice): void {
    const half = this.changeUnder(this.root, key, pack);
    if (half !== undefined) this.root = new Branch([this.root, half.node], ["", half.start]);
    while (this.root instanceof Branch && this.root.children.length === 1) this.root = this.root.children[0];
  }

  private changeUnder(node: TreeNode, key: string, pack: (old: Entry | undefined) => Slice): Half | undefined {
    const half = node instanceof Leaf ? this.changeLeaf(node, key, pack) : this.changeBranch(node, key, pack);
    if (this.added === undefined || half !== undefined) node.summarize();
    else node.includeEntry(this.added);
    return half;
  }

  private changeBranch(branch: Branch, key: string, pack: (old: Entry | undefined) => Slice): Half | undefined {
    const { children, starts } = branch;
    const index = rangeHolding(starts, key);
    const child = children[index];
    const half = this.changeUnder(child, key, pack);
    if (child.isEmpty) {
      if (child instanceof Leaf) this.freeLeaf(child);
      children.splice(index, 1);
      // The next child takes over the range of a first one.
      starts.splice(index || 1, 1);
    } else if (half !== undefined) {
      children.splice(index + 1, 0, half.node);
      starts.splice(index + 1, 0, half.start);
    }
    if (children.length <= MAX_CHILDREN) return undefined;
    const upper = new Branch(children.splice(MAX_CHILDREN >> 1), starts.splice(MAX_CHILDREN >> 1));
    return { node: upper, start: upper.starts[0] };
  }

  private changeLeaf(leaf: Leaf, key: string, pack: (old: Entry | undefined) => Slice): Half | undefined {
    const { block } = leaf;
    const { entry, isEqual } = seek(leaf, key);
    const offset = entry.start - block.start;
    const oldBytes = isEqual ? entry.end - entry.start : 0;
    const packed = pack(isEqual ? entry : undefined);
    const used = leaf.used + packed.length - oldBytes;
    // All memory is taken first, so that a refusal changes nothing.
    reserve(this.memory, block, used);
    const upper = used > MAX_LEAF_BYTES && packed.length > 0 ? this.newLeaf(used) : undefined;
    const at = block.start + offset;
    moveBytes(block.region, at + oldBytes, leaf.end, at + packed.length);
    packed.copyTo(block.region, at);
    leaf.used = used;
    this.added = isEqual ? undefined : new Entry(packed.region, packed.start);
    this.size += Number(packed.length > 0) - Number(isEqual);
    if (upper !== undefined) return this.split(leaf, upper);
    trim(this.memory, block, leaf.used);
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
    for (const { block, used } of [leaf, upper]) this.memory.resize(block, used);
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

/** Finds the first entry whose key is not below `key`. */
function seek(leaf: Leaf, key: string): { entry: Entry; isEqual: boolean } {
  const wanted = Slice.from(key);
  const found = new Slice();
  const entry = leaf.first;
  while (entry.start < leaf.end && entry.key(found).compare(wanted) < 0) entry.advance();
  return { entry, isEqual: found.equals(wanted) };
}
