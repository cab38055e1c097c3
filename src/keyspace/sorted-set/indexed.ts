/**
 * A large sorted set keeps each member once, in an entry that a hash table finds by name and a `ScoreTree` by
 * score or rank. A `Place` is the handle of an entry.
 *
 * Invariant, which `check()` asserts: the table and the tree hold the same entries.
 */
import assert from "node:assert";
import type { Handle } from "../../memory/heap.ts";
import { Slice } from "../../memory/slice.ts";
import { HASH_SPACE } from "../../structures/directory.ts";
import { HashTable } from "../../structures/hash-table.ts";
import { MEMBER_OFFSET, ScoreNodes } from "../../structures/score-nodes.ts";
import { ScoreTree } from "../../structures/score-tree.ts";
import type { Budget, Storage } from "../../structures/storage.ts";
import type { BoxedValue } from "../values.ts";
import type { RangeMemo } from "./range-memo.ts";
import { ABSENT, type Place, type SortedSet } from "./sorted-set.ts";

/** About what a member costs beyond its own bytes. */
export const MEMBER_OVERHEAD_BYTES = 32;

export class IndexedSortedSet implements SortedSet, BoxedValue {
  isListpack = false;
  /** Set by whoever reads ranges. The set tells it of every change. */
  memo: RangeMemo | undefined = undefined;
  private readonly storage: Storage;
  private readonly nodes: ScoreNodes;
  private readonly table: HashTable;
  private readonly tree: ScoreTree;

  constructor(storage: Storage) {
    this.storage = storage;
    this.nodes = new ScoreNodes(storage.heap);
    this.table = new HashTable(storage, MEMBER_OFFSET);
    this.tree = new ScoreTree(storage.heap, this.nodes);
  }

  /** By default, of all ranks. */
  static copyOf(source: SortedSet, storage: Storage, first = 0, count = source.size): IndexedSortedSet {
    const copy = new IndexedSortedSet(storage);
    const member = new Slice();
    copy.expect(count);
    for (let rank = first; rank < first + count; rank++)
      copy.insert(source.memberAt(rank, member), source.scoreAt(rank));
    copy.expect(0);
    copy.isListpack = source.isListpack;
    return copy;
  }

  get size(): number {
    return this.tree.size;
  }

  get encoding(): string {
    return this.isListpack ? "listpack" : "skiplist";
  }

  get bytes(): number {
    return this.nodes.bytes + this.table.bytes + (this.memo?.bytes ?? 0);
  }

  find(member: Slice): Place {
    return this.table.find(member);
  }

  memberOf(place: Place, into: Slice): Slice {
    return this.nodes.member(place, into);
  }

  scoreOf(place: Place): number {
    return this.tree.scoreOf(place);
  }

  rankOf(place: Place): number {
    return this.tree.rankOf(place);
  }

  memberAt(rank: number, into: Slice): Slice {
    return this.memberOf(this.tree.entryAt(rank), into);
  }

  scoreAt(rank: number): number {
    return this.tree.scoreAt(rank);
  }

  countBelowScore(score: number, orEqual: boolean): number {
    return this.tree.countBefore(score, undefined, orEqual);
  }

  countBelowMember(member: Slice, orEqual: boolean): number {
    return this.tree.countBefore(Number.NaN, member, orEqual);
  }

  /** As `HashTable.scan`. */
  scan(cursor: number, count: number, out: Place[]): number {
    return this.table.scan(cursor, count, out);
  }

  /** As `HashTable.expect`. */
  expect(size: number): void {
    this.table.expect(size);
  }

  /** Adds a member that is absent. */
  insert(member: Slice, score: number): void {
    this.memo?.noteChange(score, score);
    this.tree.insert(this.createEntry(member), score, member);
  }

  /**
   * Fills an empty set with what `feed` passes to `add`, combining the scores of a member that comes again. They
   * enter the tree only at the end; until then, an entry has its index in `scores` in place of a parent.
   */
  gather(
    combine: (total: number, score: number) => number,
    feed: (add: (member: Slice, score: number) => void) => void,
  ): void {
    const { nodes } = this;
    const entries: Handle[] = [];
    const scores: number[] = [];
    feed((member, score) => {
      const found = this.find(member);
      if (found === ABSENT) {
        const entry = this.createEntry(member);
        nodes.setParent(entry, entries.length);
        entries.push(entry);
        scores.push(score);
      } else {
        scores[nodes.parent(found)] = combine(scores[nodes.parent(found)], score);
      }
    });
    const member = new Slice();
    for (let i = 0; i < entries.length; i++) this.tree.insert(entries[i], scores[i], this.memberOf(entries[i], member));
  }

  rescore(place: Place, member: Slice, score: number): void {
    this.noteLeaving(place);
    this.memo?.noteChange(score, score);
    this.tree.rescore(place, score, member);
  }

  remove(place: Place, member: Slice): void {
    this.noteLeaving(place);
    this.tree.remove(place);
    this.discard(this.storage.hasher.of(member), place);
  }

  /** `count` is positive. */
  removeRange(rank: number, count: number): void {
    this.memo?.noteChange(this.scoreAt(rank), this.scoreAt(rank + count - 1));
    this.tree.removeRange(rank, count, (entry) => this.discard(this.table.hashOf(entry), entry));
  }

  prefetch(hashes: Int32Array, count: number): void {
    this.table.prefetch(hashes, count);
  }

  copy(): IndexedSortedSet {
    return IndexedSortedSet.copyOf(this, this.storage);
  }

  /** Cursors below HASH_SPACE are the table's, which moves the entries too. The tree's follow. */
  relocate(cursor: number, budget: Budget): number {
    this.memo?.drop();
    if (cursor < HASH_SPACE) {
      return this.table.relocate(cursor, budget, (entry, moved) => this.tree.replace(entry, moved)) || HASH_SPACE;
    }
    const next = this.tree.relocate(cursor - HASH_SPACE, budget);
    return next === 0 ? 0 : HASH_SPACE + next;
  }

  release(budget: Budget): boolean {
    this.memo?.drop();
    return this.table.dismantle(budget, (entry) => this.nodes.free(entry)) && this.tree.dismantle(budget);
  }

  check(): void {
    this.table.check();
    this.tree.check();
    assert.equal(this.table.size, this.size);
    for (let rank = 0; rank < this.size; rank++) {
      assert.equal(this.find(this.memberAt(rank, new Slice())), this.tree.entryAt(rank));
    }
  }

  private noteLeaving(place: Place): void {
    if (this.memo === undefined) return;
    const score = this.scoreOf(place);
    this.memo.noteChange(score, score);
  }

  private createEntry(member: Slice): Handle {
    const entry = this.nodes.createEntry(member);
    this.table.insert(this.storage.hasher.of(member), entry);
    return entry;
  }

  private discard(hash: number, entry: Handle): void {
    this.table.remove(hash, entry);
    this.nodes.free(entry);
  }
}
