/**
 * What a shard's log says of its slots. The primary and its replicas apply the same entries, so whoever takes over
 * knows which slots are the shard's, which are on the move, and which keys may have a copy elsewhere.
 *
 *   entry   {"format":1,"changes":[["start"],["own",0,5460],["migrating",7,"<node>","<shard>"],["mark","key"]]}
 *
 * Invariants:
 * - Only a migrating slot has marks, and only an importing one a floor.
 */
import { slotOf } from "../../keyspace/slots.ts";
import { Slice } from "../../memory/slice.ts";
import { CommandError } from "../../protocol/errors.ts";
import { isCount, parseFields } from "../../replication/in-sync/records.ts";
import { isNodeId } from "../node.ts";
import { BITMAP_BYTES, isSlot, rangesIn, setSlot } from "../slot-bitmap.ts";

const FORMAT = 1;
const UNREADABLE = new CommandError("ERR The state of the shard's slots is damaged, or from a later version");

/** Of two copies from one shard, the one with the higher epoch, or else count, was sent later. */
export type Stamp = readonly [epoch: number, count: number];

/** A slot that is neither plainly owned nor plainly foreign. A forfeited one may still have stale keys. */
export type Note =
  | readonly [type: "migrating" | "importing", slot: number, nodeId: string, shardId: string]
  | readonly [type: "forfeited", slot: number];

export type Change =
  | readonly [type: "start" | "stop"]
  | readonly [type: "own" | "drop", first: number, last: number]
  | readonly [type: "gained", epoch: number]
  | Note
  | readonly [type: "stable", slot: number]
  | readonly [type: "mark" | "unmark", key: string]
  | readonly [type: "floor", slot: number, ...stamp: Stamp]
  | readonly [type: "highest", shardId: string, ...stamp: Stamp];

const isText = (value: unknown): value is string => typeof value === "string";
const isId = (value: unknown): boolean => isText(value) && isNodeId(value);

const FIELDS: Record<Change[0], readonly ((value: unknown) => boolean)[]> = {
  start: [],
  stop: [],
  own: [isSlot, isSlot],
  drop: [isSlot, isSlot],
  gained: [isCount],
  migrating: [isSlot, isId, isId],
  importing: [isSlot, isId, isId],
  forfeited: [isSlot],
  stable: [isSlot],
  mark: [isText],
  unmark: [isText],
  floor: [isSlot, isCount, isCount],
  highest: [isId, isCount, isCount],
};

function isChange(value: unknown): value is Change {
  if (!Array.isArray(value) || !isText(value[0]) || !Object.hasOwn(FIELDS, value[0])) return false;
  const fields = FIELDS[value[0] as Change[0]];
  return value.length === 1 + fields.length && fields.every((isSound, index) => isSound(value[1 + index]));
}

export function encodeEntry(changes: readonly Change[]): string {
  return JSON.stringify({ format: FORMAT, changes });
}

export function decodeEntry(text: string): Change[] {
  const { format, changes } = parseFields(text);
  if (format !== FORMAT || !Array.isArray(changes) || !changes.every(isChange)) throw UNREADABLE;
  return changes;
}

export class ShardState {
  /** False while the shard's slots go by gossip. */
  isKept = false;
  readonly owned = Buffer.alloc(BITMAP_BYTES);
  /** The cluster's epoch when the shard last gained a slot. */
  gainedEpoch = 0;
  readonly notes = new Map<number, Note>();
  /** By slot: the keys of which the slot's target may have a copy. */
  readonly marks = new Map<number, Set<string>>();
  /** By slot: the lowest stamp that a copy may have. */
  readonly floors = new Map<number, Stamp>();
  /** By shard: the highest stamp that has been taken from it. */
  readonly highest = new Map<string, Stamp>();

  /** The changes that make this state from any other. */
  get whole(): Change[] {
    return [
      ["start"],
      ...rangesIn(this.owned).map((range): Change => ["own", ...range]),
      ["gained", this.gainedEpoch],
      ...this.notes.values(),
      ...[...this.marks.values()].flatMap((keys) => Array.from(keys, (key): Change => ["mark", key])),
      ...Array.from(this.floors, ([slot, stamp]): Change => ["floor", slot, ...stamp]),
      ...Array.from(this.highest, ([shardId, stamp]): Change => ["highest", shardId, ...stamp]),
    ];
  }

  apply(change: Change): void {
    switch (change[0]) {
      case "start":
      case "stop":
        this.isKept = change[0] === "start";
        this.owned.fill(0);
        for (const map of [this.notes, this.marks, this.floors, this.highest]) map.clear();
        break;
      case "own":
      case "drop":
        for (let slot = change[1]; slot <= change[2]; slot++) setSlot(this.owned, slot, change[0] === "own");
        break;
      case "gained":
        this.gainedEpoch = change[1];
        break;
      case "mark":
      case "unmark": {
        const slot = slotOf(Slice.from(change[1]));
        if (change[0] === "unmark") this.marks.get(slot)?.delete(change[1]);
        else this.marks.set(slot, (this.marks.get(slot) ?? new Set<string>()).add(change[1]));
        break;
      }
      case "floor":
        this.floors.set(change[1], [change[2], change[3]]);
        break;
      case "highest":
        this.highest.set(change[1], [change[2], change[3]]);
        break;
      default:
        if (change[0] !== "migrating") this.marks.delete(change[1]);
        if (change[0] !== "importing") this.floors.delete(change[1]);
        if (change[0] === "stable") this.notes.delete(change[1]);
        else this.notes.set(change[1], change);
    }
  }
}
