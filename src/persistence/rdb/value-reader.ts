import type { Settings } from "../../engine/config/options.ts";
import type { Draft, Pack } from "../../keyspace/draft.ts";
import type { HashLimits } from "../../keyspace/hash/hash.ts";
import { HashDraft } from "../../keyspace/hash/hash-draft.ts";
import type { Keyspace } from "../../keyspace/keyspace.ts";
import { ListDraft } from "../../keyspace/list/list-draft.ts";
import { NO_EXPIRY } from "../../keyspace/records.ts";
import type { SetEncoding } from "../../keyspace/set/encoding.ts";
import { SetDraft } from "../../keyspace/set/set-draft.ts";
import type { ListpackLimits } from "../../keyspace/sorted-set/sorted-set.ts";
import { SortedSetDraft } from "../../keyspace/sorted-set/sorted-set-draft.ts";
import { ValueType } from "../../keyspace/values.ts";
import { parseDoubleLoosely } from "../../memory/double.ts";
import { type Handle, NONE } from "../../memory/heap.ts";
import type { Int64 } from "../../memory/int64.ts";
import { Slice } from "../../memory/slice.ts";
import { Damage, RdbType, type Sliced } from "./format.ts";
import type { RdbInput } from "./input.ts";
import type { Items } from "./items.ts";
import { ListpackItems } from "./listpack.ts";
import { readModuleValue } from "./modules.ts";
import { IntsetItems, ZiplistItems, ZipmapItems } from "./older-items.ts";
import { StreamReader } from "./stream-reader.ts";

type Encoding = new (bytes: Slice) => Items;

const MAX_FIELD_EXPIRY_MS = 2 ** 48 - 1;
/** A node of a list is one bare element, or a listpack. */
const PLAIN_NODE = 1;
const PACKED_NODE = 2;
/** In place of the length of a score's text. */
const SPECIAL_SCORES = new Map([
  [253, Number.NaN],
  [254, Infinity],
  [255, -Infinity],
]);
/** What it costs to add to a collection, beyond reading the bytes. */
const UNITS_PER_MEMBER = 4;

/** Reads values in every encoding, one at a time, and gives them the forms that the settings call for. */
export class ValueReader {
  readonly streams: StreamReader;
  /** The value under way. */
  private draft: Draft | undefined = undefined;
  private readonly name = new Slice();
  private readonly value = new Slice();
  private readonly pack: Pack;
  private readonly keyspace: Keyspace;
  private readonly settings: Readonly<Settings>;
  private readonly input: RdbInput;

  constructor(keyspace: Keyspace, settings: Readonly<Settings>, input: RdbInput, pack: Pack) {
    this.keyspace = keyspace;
    this.settings = settings;
    this.input = input;
    this.pack = pack;
    this.streams = new StreamReader(keyspace, input);
  }

  /** Returns a record that is in no table, or NONE for an empty collection. If it fails or is dropped, nothing is left. */
  *read(type: number, key: Slice, expiry: Int64): Sliced<Handle> {
    if (type === RdbType.String) return yield* this.readString(key, expiry);
    if (type === RdbType.Module) return yield* readModuleValue(this.input, this.keyspace, key, expiry);
    if (type === RdbType.Stream1 || type === RdbType.Stream2 || type === RdbType.Stream3) {
      return yield* this.streams.read(type, key, expiry);
    }
    try {
      const draft = yield* this.readCollection(type);
      return draft.size === 0 ? NONE : draft.toRecord(key, expiry);
    } finally {
      this.draft?.discard();
      this.draft = undefined;
    }
  }

  /** A long string goes straight into its record. */
  private *readString(key: Slice, expiry: Int64): Sliced<Handle> {
    const { input } = this;
    const { records, storage } = this.keyspace;
    let record = NONE;
    const allocate = (length: number): Slice => {
      record = records.format(NONE, key, ValueType.String, length, expiry);
      return records.value(record);
    };
    let value: Slice | undefined;
    try {
      value = input.string(input.first) ?? (yield* input.awaitString(input.first, allocate));
    } finally {
      if (value === undefined && record !== NONE) storage.heap.free(record);
    }
    return record === NONE ? records.createInline(key, ValueType.String, value, expiry) : record;
  }

  private readCollection(type: number): Sliced<Draft> {
    switch (type) {
      case RdbType.List:
      case RdbType.ListZiplist:
      case RdbType.ListOfZiplists:
      case RdbType.ListOfListpacks:
        return this.readList(type);
      case RdbType.Set:
        return this.readSet();
      case RdbType.SetIntset:
        return this.readCompactSet(IntsetItems, "intset");
      case RdbType.SetListpack:
        return this.readCompactSet(ListpackItems, "listpack");
      case RdbType.SortedSetOfText:
      case RdbType.SortedSet:
        return this.readSortedSet(type);
      case RdbType.SortedSetZiplist:
        return this.readCompactSortedSet(ZiplistItems);
      case RdbType.SortedSetListpack:
        return this.readCompactSortedSet(ListpackItems);
      case RdbType.Hash:
      case RdbType.DraftExpiringHash:
      case RdbType.ExpiringHash:
        return this.readHash(type);
      case RdbType.HashZipmap:
        return this.readCompactHash(ZipmapItems, type);
      case RdbType.HashZiplist:
        return this.readCompactHash(ZiplistItems, type);
      case RdbType.HashListpack:
      case RdbType.DraftExpiringHashListpack:
      case RdbType.ExpiringHashListpack:
        return this.readCompactHash(ListpackItems, type);
      case RdbType.DraftModule:
        throw new Damage("a module's value is stored as only the release candidates of Redis 4.0 did it");
      default:
        throw new Damage(`a value has the unknown type ${type}`);
    }
  }

  private *readList(type: RdbType): Sliced<Draft> {
    const { input } = this;
    const list = this.begin(new ListDraft(this.keyspace, this.pack, this.settings["list-max-listpack-size"]));
    for (let nodes = type === RdbType.ListZiplist ? 1 : yield* input.awaitLength(); nodes > 0; nodes--) {
      let kind = type === RdbType.List ? PLAIN_NODE : PACKED_NODE;
      if (type === RdbType.ListOfListpacks) kind = yield* input.awaitLength();
      if (kind !== PLAIN_NODE && kind !== PACKED_NODE) throw new Damage("a node of a list is of an unknown kind");
      const node = input.string(input.first) ?? (yield* input.awaitString(input.first));
      if (kind === PLAIN_NODE) {
        list.push(node);
      } else {
        const items = type === RdbType.ListOfListpacks ? new ListpackItems(node) : new ZiplistItems(node);
        while (items.hasNext) {
          list.push(items.text(this.value));
          if (this.isDue(1)) yield;
        }
      }
      if (this.isDue(0)) yield;
    }
    return list;
  }

  private *readSet(): Sliced<Draft> {
    const { input, settings } = this;
    const count = yield* input.awaitLength();
    const encoding = count > settings["set-max-intset-entries"] ? "hashtable" : "intset";
    const set = this.begin(new SetDraft(this.keyspace, settings, encoding));
    for (let i = 0; i < count; i++) {
      if (this.added(set.add(input.string(input.first) ?? (yield* input.awaitString(input.first))))) yield;
    }
    return set;
  }

  private *readCompactSet(Encoding: Encoding, name: SetEncoding): Sliced<Draft> {
    const { input } = this;
    const items = new Encoding(input.string(input.first) ?? (yield* input.awaitString(input.first)));
    const set = this.begin(new SetDraft(this.keyspace, this.settings, name));
    while (items.hasNext) if (this.added(set.add(items.text(this.name)))) yield;
    return set;
  }

  private *readSortedSet(type: RdbType): Sliced<Draft> {
    const { input } = this;
    const count = yield* input.awaitLength();
    const set = this.begin(new SortedSetDraft(this.keyspace, this.pack, this.settings));
    set.expect(count);
    for (let i = 0; i < count; i++) {
      const member = input.string(input.first) ?? (yield* input.awaitString(input.first));
      if (type === RdbType.SortedSet && !input.has(8)) yield* input.wait(8);
      const score =
        type === RdbType.SortedSet ? input.region.view.getFloat64(input.skip(8), true) : yield* this.readScoreText();
      if (this.added(set.add(member, checkScore(score)))) yield;
    }
    return set;
  }

  private *readScoreText(): Sliced<number> {
    const { input } = this;
    yield* input.wait(1);
    const length = input.byte();
    const special = SPECIAL_SCORES.get(length);
    if (special !== undefined) return special;
    yield* input.wait(length);
    return parseScore(this.value.set(input.region, input.skip(length), input.at));
  }

  private *readCompactSortedSet(Encoding: Encoding): Sliced<Draft> {
    const { input } = this;
    const items = new Encoding(input.string(input.first) ?? (yield* input.awaitString(input.first)));
    // Redis keeps a compact value compact however long its members are, and so it is for a hash.
    const limits: ListpackLimits = {
      "zset-max-listpack-entries": this.settings["zset-max-listpack-entries"],
      "zset-max-listpack-value": Infinity,
    };
    const set = this.begin(new SortedSetDraft(this.keyspace, this.pack, limits));
    while (items.hasNext) {
      const member = items.text(this.name);
      const score = Number(items.next() ?? parseScore(items.lastText(this.value)));
      if (this.added(set.add(member, checkScore(score)))) yield;
    }
    return set;
  }

  private *readHash(type: RdbType): Sliced<Draft> {
    const { input } = this;
    const isTimed = type !== RdbType.Hash;
    // A field's time is 0 for none, and otherwise counts from the millisecond before the earliest.
    const originMs = type === RdbType.ExpiringHash ? Number(yield* input.awaitInt64()) - 1 : 0;
    const count = yield* input.awaitLength();
    const hash = this.begin(new HashDraft(this.keyspace, this.pack, this.settings, isTimed));
    hash.expect(count);
    for (let i = 0; i < count; i++) {
      const time = isTimed ? yield* input.awaitLength() : 0;
      const field = input.string(input.first) ?? (yield* input.awaitString(input.first));
      const value = input.string(input.second) ?? (yield* input.awaitString(input.second));
      if (this.added(hash.add(field, value, time === 0 ? NO_EXPIRY : checkFieldExpiry(originMs + time)))) yield;
    }
    return hash;
  }

  private *readCompactHash(Encoding: Encoding, type: RdbType): Sliced<Draft> {
    const { input, settings } = this;
    const isTimed = type >= RdbType.DraftExpiringHashListpack;
    if (type === RdbType.ExpiringHashListpack) yield* input.awaitInt64();
    const items = new Encoding(input.string(input.first) ?? (yield* input.awaitString(input.first)));
    const limits: HashLimits = {
      "hash-max-listpack-entries": settings["hash-max-listpack-entries"],
      "hash-max-listpack-value": type === RdbType.HashZipmap ? settings["hash-max-listpack-value"] : Infinity,
    };
    const hash = this.begin(new HashDraft(this.keyspace, this.pack, limits, isTimed));
    while (items.hasNext) {
      const field = items.text(this.name);
      const value = items.text(this.value);
      if (this.added(hash.add(field, value, isTimed ? checkFieldExpiry(Number(items.integer())) : NO_EXPIRY))) yield;
    }
    return hash;
  }

  private begin<T extends Draft>(draft: T): T {
    this.draft = draft;
    return draft;
  }

  /** Returns whether it is time to pause. */
  private added(isNew: boolean): boolean {
    if (!isNew) throw new Damage("a collection has the same member twice");
    return this.isDue(UNITS_PER_MEMBER);
  }

  private isDue(spentUnits: number): boolean {
    const { budget } = this.input;
    budget.spend(spentUnits);
    return budget.isSpent;
  }
}

function parseScore(text: Slice): number {
  return text.length === 0 ? Number.NaN : parseDoubleLoosely(text);
}

function checkScore(score: number): number {
  if (Number.isNaN(score)) throw new Damage("a score is not a number");
  return score;
}

function checkFieldExpiry(atMs: number): number {
  if (atMs < 0 || atMs > MAX_FIELD_EXPIRY_MS) throw new Damage("a field's expiry is out of range");
  return atMs;
}
