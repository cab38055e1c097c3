import { Slice } from "../../memory/slice.ts";
import { ByteMap } from "../../structures/byte-map.ts";
import type { Hasher } from "../../structures/hasher.ts";

export interface Member {
  /** A byte string. */
  readonly name: string;
  /** A small number that stands for the member on the heap. */
  readonly slot: number;
}

/** The groups of a stream or the consumers of a group, by name and by slot. */
export class Roster<T extends Member> {
  /** By slot, with gaps. */
  readonly slots: (T | undefined)[] = [];
  private readonly vacantSlots: number[] = [];
  private readonly byName: ByteMap<T>;

  constructor(hasher: Hasher) {
    this.byName = new ByteMap(hasher);
  }

  get size(): number {
    return this.byName.size;
  }

  get(name: Slice): T | undefined {
    return this.byName.get(name);
  }

  /** `name` must be new. */
  add(name: Slice, create: (name: string, slot: number) => T): T {
    const member = create(name.toString(), this.vacantSlots.pop() ?? this.slots.length);
    this.slots[member.slot] = member;
    this.byName.set(name, member);
    return member;
  }

  remove(member: T): void {
    this.byName.delete(Slice.from(member.name));
    this.slots[member.slot] = undefined;
    this.vacantSlots.push(member.slot);
  }

  /** In the order of their names' bytes, which is how Redis lists them. */
  sorted(isWanted: (member: T) => boolean = () => true): T[] {
    const members = this.slots.filter((member): member is T => member !== undefined && isWanted(member));
    return members.length < 2 ? members : members.sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  /** Takes members out, the last first, for as long as `release` finishes with them. The roster is void afterwards. */
  drain(release: (member: T) => boolean): boolean {
    const { slots } = this;
    for (; slots.length > 0; slots.pop()) {
      const member = slots[slots.length - 1];
      if (member !== undefined && !release(member)) return false;
    }
    return true;
  }
}
