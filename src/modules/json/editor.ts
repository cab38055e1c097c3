/**
 * Changes one key's document, whatever its form, so that either all the changes count or none does.
 *
 * A packed document is rewritten in a buffer, and stored at the end. A tree is changed in place, under a journal.
 */
import { CommandError, type Memory, type ModuleCall, Slice } from "../../module-api/index.ts";
import { documentOf, MAX_INLINE_BYTES, type Stored, store } from "./data-type.ts";
import { TOO_DEEP, TOO_LARGE } from "./errors.ts";
import { MAX_DEPTH, MAX_DOCUMENT_BYTES } from "./limits.ts";
import { findPlaces } from "./path/evaluate.ts";
import type { Path } from "./path/path.ts";
import { ROOT_SLOT } from "./storage/arena.ts";
import { Document, NO_NODE, type Node } from "./storage/document.ts";
import { HEADER_BYTES, hasNames, isTable, LONG_STRING, NULL, skip } from "./storage/packed.ts";
import { Place } from "./storage/place.ts";
import { Packer, Scratch } from "./storage/scratch.ts";
import { Tree } from "./storage/tree.ts";

/** Once a command has gone over this many bytes of a packed document, it goes on in a tree. */
const MAX_PACKED_WORK = 2 ** 20;
const NOTHING = new Slice();
const ABSENT = Document.over(Slice.from(Uint8Array.of(NULL)));

/** The values that its methods take are packed, and lie outside the document. */
export class Editor {
  /** Replaced by each change. */
  document = ABSENT;
  /** Whether the key is to count as written. */
  isChanged = false;
  private openCall: ModuleCall | undefined = undefined;
  private key = NOTHING;
  /** The tree that the key holds. */
  private stored: Tree | undefined = undefined;
  /** The tree that is being changed: that one, or one in `borrowed`. */
  private tree: Tree | undefined = undefined;
  private borrowed: Memory | undefined = undefined;
  private version = 0;
  private packedWork = 0;
  /** A packed document is in `current` once it has been changed. */
  private current = new Packer();
  private spare = new Packer();
  private readonly entry = new Packer();
  private readonly journal = new Scratch();

  /** To be followed by `close` in any case. */
  open(call: ModuleCall, key: Slice, stored: Stored | undefined): this {
    this.openCall = call;
    this.key = key;
    this.document = stored === undefined ? ABSENT : documentOf(stored);
    this.stored = this.tree = stored instanceof Tree ? stored : undefined;
    this.stored?.begin(this.journal);
    this.isChanged = false;
    this.version = this.packedWork = 0;
    return this;
  }

  private get call(): ModuleCall {
    return this.openCall as ModuleCall;
  }

  get exists(): boolean {
    return this.document !== ABSENT;
  }

  root(): Place {
    this.countWork();
    return new Place(undefined, 0, this.document.root, this.version);
  }

  find(path: Path): Place[] {
    const root = this.root();
    return findPlaces(this.document, root, path, !this.call.isReplay);
  }

  /** Where the value is now. Read `document` only afterwards. */
  nodeOf(place: Place): Node {
    this.countWork();
    return this.locate(place);
  }

  member(object: Place, name: Slice): Place | undefined {
    const container = this.nodeOf(object);
    const node = this.document.member(container, name);
    return node === NO_NODE ? undefined : new Place(object, this.document.position, node, this.version);
  }

  /** Refuses, before the work is done, to write this many bytes or to nest this deeply. */
  checkRoom(depth: number, bytes: number): void {
    if (depth > MAX_DEPTH) throw TOO_DEEP;
    if (bytes > MAX_DOCUMENT_BYTES && !this.call.isReplay) throw TOO_LARGE;
  }

  replace(place: Place, value: Slice): void {
    if (place.parent === undefined) {
      this.spare.clear().bytes(value);
      this.tree = undefined;
      return this.adoptSpare();
    }
    const node = this.nodeOf(place);
    this.splice(place, place.parent, node, skip(this.document.region.view, node), value);
  }

  /** `text` is bare UTF-8. Returns the new length. */
  appendToString(place: Place, text: Slice): number {
    const node = this.nodeOf(place);
    const { document, tree, entry } = this;
    const old = document.string(node);
    const length = old.length + text.length;
    const isCell = tree !== undefined && document.tag(node) === LONG_STRING && this.cellOf(place) === place;
    if (isCell && tree.extendString(this.startOf(place) - document.base, node - document.base, text)) {
      this.changed(tree.read());
    } else {
      entry.clear().stringHeader(length);
      entry.bytes(old);
      entry.bytes(text);
      this.replace(place, entry.slice());
    }
    return length;
  }

  /** `values` are `count` of them in a row. */
  insert(array: Place, index: number, values: Slice, count: number): void {
    const node = this.nodeOf(array);
    const { document } = this;
    const tree = this.treeOf(node);
    if (tree === undefined) {
      const at = document.entryAt(node, index);
      return this.splice(array, array, at, at, values);
    }
    tree.insert(node - document.base, index, values, count);
    this.changed(tree.read());
  }

  /** The object has no such member yet. */
  addMember(object: Place, name: Slice, value: Slice): void {
    const node = this.nodeOf(object);
    const { document, entry } = this;
    const tree = this.treeOf(node);
    entry.clear().string(name).bytes(value);
    if (tree === undefined) {
      const end = skip(document.region.view, node);
      return this.splice(object, object, end, end, entry.slice());
    }
    tree.addMember(node - document.base, entry.slice());
    this.changed(tree.read());
  }

  /** `runs` holds the first position of each run of entries and the one after its last, in ascending order. */
  remove(container: Place, runs: readonly number[]): void {
    const node = this.nodeOf(container);
    const { document } = this;
    const { region } = document;
    const tree = this.treeOf(node);
    if (tree !== undefined) {
      tree.remove(node - document.base, hasNames(document.tag(node)), runs);
      return this.changed(tree.read());
    }
    const kept = this.entry.clear();
    const end = skip(region.view, node);
    let keptStart = node + HEADER_BYTES;
    for (let run = 0, entries = document.entries(node); run < runs.length && entries.next(); ) {
      if (entries.position === runs[run]) kept.range(region, keptStart, entries.start);
      if (entries.position + 1 < runs[run + 1]) continue;
      keptStart = skip(region.view, entries.value);
      run += 2;
    }
    kept.range(region, keptStart, end);
    this.splice(container, container, node + HEADER_BYTES, end, kept.slice());
  }

  /** The packed document that `commit` is to store, if the key's tree is not to stay. */
  prepare(): Slice | undefined {
    if (this.version === 0) return undefined;
    if (this.tree === undefined) return this.current.slice();
    return this.tree === this.stored ? undefined : this.pack();
  }

  commit(packed = this.prepare()): void {
    const { call, key, stored } = this;
    if (!this.isChanged) return call.unchanged(key);
    if (packed !== undefined) store(call, key, packed);
    stored?.end();
    this.stored = undefined;
    if (packed === undefined && stored !== undefined) this.shrink(stored);
  }

  /** Takes back what was not committed. */
  close(): void {
    this.stored?.rollBack();
    this.stored?.end();
    this.borrowed?.release();
    // An editor outlives servers, and must not keep one from the garbage collector.
    this.openCall = this.stored = this.tree = this.borrowed = undefined;
    this.key = NOTHING;
    this.document = ABSENT;
    this.current.clear();
    this.spare.clear();
    this.entry.clear();
  }

  /** Builds a tree anew once most of it is free, which the removals that led there have paid for. */
  private shrink({ liveBytes, block }: Tree): void {
    if (3 * liveBytes > block.length && 2 * liveBytes > MAX_INLINE_BYTES) return;
    try {
      store(this.call, this.key, this.pack());
    } catch (error) {
      // Without the memory for a copy, the document stays as it is.
      if (!(error instanceof CommandError)) throw error;
    }
  }

  private pack(): Slice {
    return this.spare.clear().value(this.document, this.document.root).slice();
  }

  private countWork(): void {
    const { document } = this;
    if (this.tree !== undefined) return;
    if (this.packedWork > MAX_PACKED_WORK) {
      this.borrowed ??= this.call.host.newMemory();
      this.tree = new Tree(this.borrowed, new Slice(document.region, document.root, document.root + document.size));
      this.document = this.tree.read();
      this.version++;
    }
    // The few looks that one change takes are not worth a tree, however large the document.
    this.packedWork += Math.min(document.size, MAX_PACKED_WORK / 8);
  }

  private treeOf(container: Node): Tree | undefined {
    return isTable(this.document.tag(container)) ? this.tree : undefined;
  }

  private locate(place: Place): Node {
    const { document, version } = this;
    if (place.version === version) return place.node;
    place.version = version;
    if (place.parent === undefined) {
      place.node = document.root;
    } else {
      const container = this.locate(place.parent);
      const start = document.entryAt(container, place.position);
      place.node = hasNames(document.tag(container)) ? skip(document.region.view, start) : start;
    }
    return place.node;
  }

  /** The outermost place that is packed together with this one. */
  private cellOf(place: Place): Place {
    let cell = place;
    while (cell.parent !== undefined && !isTable(this.document.tag(cell.parent.node))) cell = cell.parent;
    return cell;
  }

  private startOf({ parent, position, node }: Place): number {
    return parent === undefined ? node : this.document.entryAt(parent.node, position);
  }

  /** Puts `bytes` in the place of `[from, to)`, which is all or part of `place` and part of `container`. */
  private splice(place: Place, container: Place, from: number, to: number, bytes: Slice): void {
    const { document, tree } = this;
    const { region } = document;
    const cell = this.cellOf(place);
    const start = this.startOf(cell);
    const out = this.spare.clear();
    out.range(region, start, from);
    out.bytes(bytes);
    out.range(region, to, skip(region.view, cell.node));
    const { view } = out.region;
    for (let outer = container; outer !== cell.parent; outer = outer.parent as Place) {
      const at = outer.node - start + 1;
      view.setInt32(at, view.getInt32(at, true) + bytes.length - (to - from), true);
    }
    if (tree === undefined) return this.adoptSpare();
    const table = cell.parent?.node;
    if (table === undefined) tree.replace(ROOT_SLOT, false, out.slice());
    else
      tree.replace(document.slotAt(table, cell.position) - document.base, hasNames(document.tag(table)), out.slice());
    this.changed(tree.read());
  }

  private adoptSpare(): void {
    const { spare } = this;
    this.spare = this.current;
    this.current = spare;
    this.changed(new Document(spare.region, 0, spare.length));
  }

  private changed(document: Document): void {
    const isGrowing = document.size > this.document.size;
    if (isGrowing && document.size > MAX_DOCUMENT_BYTES && !this.call.isReplay) throw TOO_LARGE;
    this.document = document;
    this.version++;
    this.isChanged = true;
  }
}
