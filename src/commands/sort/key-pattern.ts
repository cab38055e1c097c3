import type { Database } from "../../keyspace/database.ts";
import { Hash } from "../../keyspace/hash/hash.ts";
import { ValueType } from "../../keyspace/values.ts";
import { NONE } from "../../memory/heap.ts";
import { Slice } from "../../memory/slice.ts";

const ARROW = "->";
const SPARE_KEY_BYTES = 16;

/**
 * The argument of BY or GET. An element takes the place of the first `*` to name a string, or with `->field`
 * after that, a field of a hash. `#` is the element itself.
 */
export class KeyPattern {
  /** False if there is no `*`. */
  readonly namesKeys: boolean;
  private readonly isElement: boolean;
  private readonly prefix: Slice;
  private readonly suffix: Slice;
  private readonly field: Slice | undefined;
  private keyRoom = new Slice();

  constructor(pattern: Slice) {
    const text = pattern.toString();
    const star = text.indexOf("*");
    const arrow = text.indexOf(ARROW, star + 1);
    const hasField = arrow >= 0 && arrow + ARROW.length < pattern.length;
    this.namesKeys = star >= 0;
    this.isElement = pattern.equalsText("#");
    this.prefix = pattern.part(0, Math.max(star, 0));
    this.suffix = pattern.part(star + 1, hasField ? arrow : pattern.length);
    this.field = hasField ? pattern.part(arrow + ARROW.length) : undefined;
  }

  /** The value in place. A key of another type counts as missing. */
  lookUp(db: Database, element: Slice): Slice | undefined {
    if (!this.namesKeys) return this.isElement ? element : undefined;
    const key = this.keyFor(element);
    const record = db.read(key);
    if (record === NONE) return undefined;
    const type = db.records.type(record);
    if (this.field === undefined) return type === ValueType.String ? db.records.value(record) : undefined;
    return type === ValueType.Hash ? new Hash(db, key, record).get(this.field) : undefined;
  }

  private keyFor(element: Slice): Slice {
    const { prefix, suffix } = this;
    const length = prefix.length + element.length + suffix.length;
    if (length > this.keyRoom.length) this.keyRoom = Slice.allocate(length + (length >> 2) + SPARE_KEY_BYTES);
    const { region, start } = this.keyRoom;
    return new Slice(region, start, suffix.copyTo(region, element.copyTo(region, prefix.copyTo(region, start))));
  }
}
