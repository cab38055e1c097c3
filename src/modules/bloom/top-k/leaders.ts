/**
 * Leaders holds the k items with the highest counts, in a binary heap with the lowest at its root. Each place of the
 * heap is a u32 that indexes `members`, and 0 is a vacancy with a count of 0: so a large k costs no objects until it fills.
 *
 * A count that has decayed stays in its place, and equal counts give way as in RedisBloom, so that both expel alike.
 */
import type { Block, Slice } from "../../../module-api/index.ts";

export const PLACE_BYTES = 4;
const MEMBER_BYTES = 130;

export interface Leader {
  /** A byte string. */
  readonly item: string;
  readonly fingerprint: number;
  count: number;
}

interface Member extends Leader {
  place: number;
  /** The next with the same fingerprint. */
  twin: Member | undefined;
}

export class Leaders {
  readonly size: number;
  /** What its objects and strings take. */
  bytes = 300;
  private readonly heap: Block;
  private readonly members: (Member | undefined)[] = [undefined];
  private readonly byFingerprint = new Map<number, Member | undefined>();

  constructor(heap: Block) {
    this.heap = heap;
    this.size = heap.length / PLACE_BYTES;
  }

  get lowestCount(): number {
    return this.countAt(0);
  }

  at(place: number): Leader | undefined {
    return this.members[this.indexAt(place)];
  }

  find(item: Slice, fingerprint: number): Member | undefined {
    let member = this.byFingerprint.get(fingerprint);
    while (member !== undefined && !item.equalsText(member.item)) member = member.twin;
    return member;
  }

  /** Records an item's count, which is at least `lowestCount`. Returns the item that it expels, if any. */
  update(item: Slice, fingerprint: number, count: number): string | undefined {
    const member = this.find(item, fingerprint);
    if (member !== undefined) member.count = count;
    const expelled = member === undefined ? this.seat(0, { item: item.toString(), fingerprint, count }) : undefined;
    this.sink(member?.place ?? 0);
    return expelled;
  }

  /** Puts a new leader in a place, and returns the item that was there. */
  seat(place: number, { item, fingerprint, count }: Leader): string | undefined {
    const index = this.indexAt(place) || this.members.length;
    const previous = this.members[index];
    if (previous !== undefined) this.forget(previous);
    const member = { item, fingerprint, count, place, twin: this.byFingerprint.get(fingerprint) };
    this.byFingerprint.set(fingerprint, member);
    this.members[index] = member;
    this.bytes += MEMBER_BYTES + item.length;
    this.put(place, index);
    return previous?.item;
  }

  /** Highest first. */
  ranking(): Leader[] {
    const members = this.members.filter((member): member is Member => member !== undefined && member.count > 0);
    return members.sort((a, b) => b.count - a.count || a.place - b.place);
  }

  private forget(member: Member): void {
    const { fingerprint, twin } = member;
    let before = this.byFingerprint.get(fingerprint) as Member;
    this.bytes -= MEMBER_BYTES + member.item.length;
    if (before !== member) {
      while (before.twin !== member) before = before.twin as Member;
      before.twin = twin;
    } else if (twin === undefined) {
      this.byFingerprint.delete(fingerprint);
    } else {
      this.byFingerprint.set(fingerprint, twin);
    }
  }

  private sink(from: number): void {
    const index = this.indexAt(from);
    const count = this.countAt(from);
    let place = from;
    for (let child = 2 * place + 1; child < this.size; child = 2 * place + 1) {
      if (child + 1 < this.size && this.countAt(child + 1) < this.countAt(child)) child++;
      const childCount = this.countAt(child);
      if (childCount > count || (childCount === count && place !== from)) break;
      this.put(place, this.indexAt(child));
      place = child;
    }
    this.put(place, index);
  }

  private countAt(place: number): number {
    return this.at(place)?.count ?? 0;
  }

  private indexAt(place: number): number {
    return this.heap.region.view.getInt32(this.heap.start + place * PLACE_BYTES, true);
  }

  private put(place: number, index: number): void {
    this.heap.region.view.setInt32(this.heap.start + place * PLACE_BYTES, index, true);
    const member = this.members[index];
    if (member !== undefined) member.place = place;
  }
}
