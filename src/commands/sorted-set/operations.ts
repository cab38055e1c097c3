/** Union, intersection and difference, over sorted sets and plain sets alike. */

import type { Database } from "../../keyspace/database.ts";
import type { Members } from "../../keyspace/set/members.ts";
import { membersOf } from "../../keyspace/set/stored-set.ts";
import { sortedSetOf } from "../../keyspace/sorted-set/access.ts";
import type { IndexedSortedSet } from "../../keyspace/sorted-set/indexed.ts";
import { ABSENT, type SortedSet } from "../../keyspace/sorted-set/sorted-set.ts";
import { ValueType } from "../../keyspace/values.ts";
import { NONE } from "../../memory/heap.ts";
import { Slice } from "../../memory/slice.ts";
import { WRONG_TYPE } from "../../protocol/errors.ts";
import type { ResultMeter } from "../result-meter.ts";

/** Returns true to stop the walk. */
type Visitor = (member: Slice, score: number) => unknown;

export interface Source {
  readonly size: number;
  weight: number;
  has(member: Slice): boolean;
  /** NaN for a member that is absent. */
  scoreOf(member: Slice): number;
  each(visit: Visitor): void;
}

class SortedSource implements Source {
  readonly size: number;
  weight = 1;
  private readonly set: SortedSet;

  constructor(set: SortedSet) {
    this.size = set.size;
    this.set = set;
  }

  has(member: Slice): boolean {
    return this.set.find(member) !== ABSENT;
  }

  scoreOf(member: Slice): number {
    const place = this.set.find(member);
    return place === ABSENT ? Number.NaN : this.set.scoreOf(place);
  }

  each(visit: Visitor): void {
    const { set, size } = this;
    const member = new Slice();
    for (let rank = 0; rank < size; rank++) if (visit(set.memberAt(rank, member), set.scoreAt(rank)) === true) return;
  }
}

/** A plain set's members all have the score 1. */
class PlainSource implements Source {
  readonly size: number;
  weight = 1;
  private readonly members: Members;

  constructor(members: Members) {
    this.size = members.size;
    this.members = members;
  }

  has(member: Slice): boolean {
    return this.members.has(member);
  }

  scoreOf(member: Slice): number {
    return this.has(member) ? 1 : Number.NaN;
  }

  each(visit: Visitor): void {
    this.members.each((member) => visit(member, 1));
  }
}

export function readSource(db: Database, key: Slice): Source {
  const { records } = db;
  const record = db.read(key);
  const type = record === NONE ? ValueType.SortedSet : records.type(record);
  if (type === ValueType.Set) return new PlainSource(membersOf(records, record));
  if (type !== ValueType.SortedSet) throw WRONG_TYPE;
  return new SortedSource(sortedSetOf(records, record));
}

/** Infinities that cancel out, or are weighted by 0, count as 0. */
function zeroIfNaN(score: number): number {
  return Number.isNaN(score) ? 0 : score;
}

export type Aggregate = (total: number, score: number) => number;

export const AGGREGATES: Readonly<Record<"SUM" | "MIN" | "MAX", Aggregate>> = {
  SUM: (total, score) => zeroIfNaN(total + score),
  // A score of NaN is passed over, and 0 and -0 are equal.
  MIN: (total, score) => (Number.isNaN(score) || total <= score ? total : score),
  MAX: (total, score) => (Number.isNaN(score) || total >= score ? total : score),
};

export interface Calculation {
  readonly sources: readonly Source[];
  readonly aggregate: Aggregate;
  /** Starts out empty. */
  readonly result: IndexedSortedSet;
  readonly meter: ResultMeter;
}

/** Redis adds scores up in this order too, which decides how they are rounded. */
function smallestFirst(sources: readonly Source[]): Source[] {
  return sources.toSorted((a, b) => a.size - b.size);
}

export function unite({ sources, aggregate, result, meter }: Calculation): void {
  const ordered = smallestFirst(sources);
  result.expect(ordered[ordered.length - 1].size);
  result.gather(aggregate, (add) => {
    for (const source of ordered) {
      source.each((member, score) => {
        meter.admit(member.length);
        add(member, zeroIfNaN(score * source.weight));
      });
    }
  });
  result.expect(0);
}

/** Visits the members that all the sources have, with their aggregated scores. */
export function eachCommon(sources: readonly Source[], aggregate: Aggregate, visit: Visitor): void {
  const [smallest, ...others] = smallestFirst(sources);
  smallest.each((member, score) => {
    let total = zeroIfNaN(score * smallest.weight);
    for (let i = 0; i < others.length; i++) {
      const other = others[i].scoreOf(member);
      if (Number.isNaN(other)) return false;
      total = aggregate(total, other * others[i].weight);
    }
    return visit(member, total);
  });
}

export function intersect({ sources, aggregate, result, meter }: Calculation): void {
  eachCommon(sources, aggregate, (member, score) => {
    meter.admit(member.length);
    result.insert(member, score);
  });
}

/** Each of the other sources is either asked about every member or walked, whichever is less work. */
export function subtract({ sources: [first, ...others], result, meter }: Calculation): void {
  const isWalked = (source: Source): boolean => others.length > 1 && source.size < first.size >> 1;
  const asked = others.filter((source) => !isWalked(source));
  first.each((member, score) => {
    for (let i = 0; i < asked.length; i++) if (asked[i].has(member)) return;
    meter.admit(member.length);
    result.insert(member, score);
  });
  for (const source of others.filter(isWalked)) {
    source.each((member) => {
      const place = result.find(member);
      if (place !== ABSENT) result.remove(place, member);
      return result.size === 0;
    });
  }
}
