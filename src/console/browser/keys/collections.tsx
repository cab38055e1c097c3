/** How each type of collection is read in pages, and changed. Editing a row never reads or writes the others. */
import type { ComponentChildren } from "preact";
import { type Bytes, quote } from "../bytes.ts";
import { formatCount, formatDate, formatDuration } from "../format.ts";
import { type Command, pairsOf, type Reply } from "../resp.ts";
import type { Field } from "../ui/dialog.tsx";
import { type Column, Stored, startOf } from "../ui/parts.tsx";
import { expectReply, type Plan, type StoredKey } from "./stored-key.ts";

export const PAGE_ROWS = 100;
const STRING_ROW_BYTES = 64;
const MAX_SCAN_COUNT = 3200;

export interface Row {
  cells: ComponentChildren[];
  fields: Field[];
  edit?(values: Bytes[]): Plan;
  remove?: Plan;
}

/** `position` is an index, a cursor or an ID, and "0" at the start. */
export type PageRequest = { stored: StoredKey; position: string; glob: Bytes; signal: AbortSignal };
export type Page = { rows: Row[]; next?: string };

export interface Collection {
  noun: string;
  columns: Column[];
  /** How rows are found: by number, by a filter, or from an ID. */
  seek: "index" | "filter" | "id";
  /** For "index": how many positions a row takes. */
  rowSize?: number;
  load(request: PageRequest): Promise<Page>;
  adding?: { fields: Field[]; plan(key: Bytes, values: Bytes[]): Plan };
}

const show = (bytes: Bytes) => <Stored bytes={bytes} />;
const always =
  (command: Command): Plan =>
  async () => [command];

/** Adding must not overwrite. `lookup` replies with null or 0 if the name is free. */
function unlessTaken(lookup: Command, ...commands: Command[]): Plan {
  return async (connection) => {
    if (await connection.call(...lookup)) throw new Error("That one exists already.");
    return commands;
  };
}

function ifStill(lookup: Command, expected: Reply, then: Plan | Command[]): Plan {
  return async (connection) => {
    await expectReply(connection, lookup, expected);
    return Array.isArray(then) ? then : then(connection);
  };
}

/** Scans until it has a page, in steps that grow while little matches. */
async function scanPage(command: string, width: number, { stored, position, glob, signal }: PageRequest) {
  const items: Bytes[] = [];
  let cursor = position;
  for (let count = PAGE_ROWS; ; count = Math.min(count * 2, MAX_SCAN_COUNT)) {
    const [next, found] = await stored.call<[string, Bytes[]]>(command, cursor, "MATCH", glob, "COUNT", count);
    for (const item of found) items.push(item);
    cursor = next;
    if (cursor === "0") return { items };
    if (items.length >= (PAGE_ROWS / 2) * width || signal.aborted) return { items, next };
  }
}

const list: Collection = {
  noun: "element",
  columns: [{ title: "Index", kind: "number" }, { title: "Element" }],
  seek: "index",
  async load({ stored, position }) {
    const key = stored.name;
    const start = Number(position);
    const elements = await stored.call<Bytes[]>("LRANGE", start, start + PAGE_ROWS - 1);
    const rows = elements.map((element, offset): Row => {
      const index = start + offset;
      const lookup = ["LINDEX", key, index];
      // No command removes by index, so the element is first replaced by one that no other equals.
      const tombstone = `removed-${crypto.randomUUID()}`;
      return {
        cells: [formatCount(index), show(element)],
        fields: [{ label: "Element", value: element, kind: "multiline" }],
        edit: ([value]) => ifStill(lookup, element, [["LSET", key, index, value]]),
        remove: ifStill(lookup, element, [
          ["LSET", key, index, tombstone],
          ["LREM", key, 1, tombstone],
        ]),
      };
    });
    return { rows };
  },
  adding: { fields: [{ label: "Element", kind: "multiline" }], plan: (key, [value]) => always(["RPUSH", key, value]) },
};

const set: Collection = {
  noun: "member",
  columns: [{ title: "Member" }],
  seek: "filter",
  async load(request) {
    const key = request.stored.name;
    const { items, next } = await scanPage("SSCAN", 1, request);
    const rows = items.sort().map((member): Row => {
      const removal = ["SREM", key, member];
      // Adding comes first, so that the key is never empty, which would lose its TTL.
      const replace = (value: Bytes) => unlessTaken(["SISMEMBER", key, value], ["SADD", key, value], removal);
      return {
        cells: [show(member)],
        fields: [{ label: "Member", value: member, kind: "multiline" }],
        edit: ([value]) => ifStill(["SISMEMBER", key, member], 1, value === member ? [] : replace(value)),
        remove: always(removal),
      };
    });
    return { rows, next };
  },
  adding: {
    fields: [{ label: "Member", kind: "multiline" }],
    plan: (key, [member]) => unlessTaken(["SISMEMBER", key, member], ["SADD", key, member]),
  },
};

/** Checked here, because a transaction would go on to remove the old member after a bad score. */
function scoreOf(text: string): string {
  const score = Number(text.trim().replace(/inf$/i, "Infinity") || "none");
  if (Number.isNaN(score)) throw new Error("A score is a number, inf or -inf.");
  return String(score).replace("Infinity", "inf");
}

const sortedSet: Collection = {
  noun: "member",
  columns: [{ title: "Rank", kind: "number" }, { title: "Member" }, { title: "Score", kind: "medium" }],
  seek: "index",
  async load({ stored, position }) {
    const key = stored.name;
    const start = Number(position);
    const flat = await stored.call<Bytes[]>("ZRANGE", start, start + PAGE_ROWS - 1, "WITHSCORES");
    const rows = pairsOf(flat).map(
      ([member, score], offset): Row => ({
        cells: [formatCount(start + offset), show(member), show(score)],
        fields: [
          { label: "Member", value: member },
          { label: "Score", value: score, kind: "plain" },
        ],
        edit([newMember, newScore]) {
          const addition = ["ZADD", key, scoreOf(newScore), newMember];
          const rename = unlessTaken(["ZSCORE", key, newMember], addition, ["ZREM", key, member]);
          return ifStill(["ZSCORE", key, member], score, newMember === member ? [addition] : rename);
        },
        remove: always(["ZREM", key, member]),
      }),
    );
    return { rows };
  },
  adding: {
    fields: [{ label: "Member" }, { label: "Score", value: "0", kind: "plain" }],
    plan: (key, [member, score]) => unlessTaken(["ZSCORE", key, member], ["ZADD", key, scoreOf(score), member]),
  },
};

/** HSET clears a field's expiry, so it is set again: as it was, or as the user changed it. */
function storeField(key: Bytes, field: Bytes, value: Bytes, seconds: string | undefined): Plan {
  return async (connection) => {
    const store = ["HSET", key, field, value];
    const fields = ["FIELDS", 1, field];
    if (seconds === "") return [store];
    if (seconds !== undefined && !/^[1-9]\d{0,9}$/.test(seconds))
      throw new Error("Give a whole number of seconds, at least 1.");
    if (seconds !== undefined) return [store, ["HEXPIRE", key, seconds, ...fields]];
    const [expiresMs] = await connection.call<number[]>("HPEXPIRETIME", key, ...fields);
    return expiresMs > 0 ? [store, ["HPEXPIREAT", key, expiresMs, ...fields]] : [store];
  };
}

const FIELD_TTL: Field = { label: "Seconds to live, if the field is to expire", kind: "plain" };

const hash: Collection = {
  noun: "field",
  columns: [{ title: "Field", kind: "wide" }, { title: "Value" }, { title: "TTL", kind: "short" }],
  seek: "filter",
  async load(request) {
    const { stored } = request;
    const key = stored.name;
    const { items, next } = await scanPage("HSCAN", 2, request);
    const pairs = pairsOf(items).sort(([a], [b]) => (a < b ? -1 : 1));
    const names = pairs.map(([field]) => field);
    const [ttls] = names.length === 0 ? [] : await stored.pipeline([["HTTL", key, "FIELDS", names.length, ...names]]);
    const rows = pairs.map(([field, value], index): Row => {
      const ttl = Array.isArray(ttls) && Number(ttls[index]) >= 0 ? String(ttls[index]) : "";
      return {
        cells: [show(field), show(value), ttl && formatDuration(Number(ttl))],
        fields: [
          { label: "Field", value: field, isReadOnly: true },
          { label: "Value", value, kind: "multiline" },
          { ...FIELD_TTL, value: ttl },
        ],
        edit: ([, newValue, newTtl]) =>
          ifStill(["HGET", key, field], value, storeField(key, field, newValue, newTtl === ttl ? undefined : newTtl)),
        remove: always(["HDEL", key, field]),
      };
    });
    return { rows, next };
  },
  adding: {
    fields: [{ label: "Field" }, { label: "Value", kind: "multiline" }, FIELD_TTL],
    plan:
      (key, [field, value, ttl]) =>
      async (connection) =>
        unlessTaken(["HEXISTS", key, field], ...(await storeField(key, field, value, ttl)(connection)))(connection),
  },
};

function describeEntry(pairs: [Bytes, Bytes][]): ComponentChildren {
  return pairs.slice(0, 20).map(([field, value], index) => (
    <span key={index} class="pair">
      {show(field)}
      {show(value)}
    </span>
  ));
}

const stream: Collection = {
  noun: "entry",
  columns: [
    { title: "ID", kind: "medium" },
    { title: "Time", kind: "medium" },
    { title: "Fields, newest entry first" },
  ],
  seek: "id",
  async load({ stored, position }) {
    const from = position === "0" ? "+" : position;
    const entries = await stored.call<[string, Bytes[]][]>("XREVRANGE", from, "-", "COUNT", PAGE_ROWS + 1);
    const rows = entries.slice(0, PAGE_ROWS).map(
      ([id, flat]): Row => ({
        cells: [show(id), formatDate(Number.parseInt(id, 10)), describeEntry(pairsOf(flat))],
        fields: pairsOf(flat).map(([field, value]) => ({ label: quote(startOf(field, 100)), value, isReadOnly: true })),
        remove: always(["XDEL", stored.name, id]),
      }),
    );
    return { rows, next: entries[PAGE_ROWS]?.[0] };
  },
  adding: {
    fields: [{ label: "ID", value: "*", kind: "plain" }, { label: "Field" }, { label: "Value", kind: "multiline" }],
    plan: (key, values) => always(["XADD", key, ...values]),
  },
};

/** A string that is too long to load is shown as rows of bytes, which can be overwritten in place. */
export const LONG_STRING: Collection = {
  noun: "range",
  columns: [{ title: "Offset", kind: "number" }, { title: "Bytes" }],
  seek: "index",
  rowSize: STRING_ROW_BYTES,
  async load({ stored, position }) {
    const start = Number(position);
    const bytes = await stored.call<Bytes>("GETRANGE", start, start + PAGE_ROWS * STRING_ROW_BYTES - 1);
    const rows = Array.from({ length: Math.ceil(bytes.length / STRING_ROW_BYTES) }, (_, index): Row => {
      const offset = start + index * STRING_ROW_BYTES;
      const part = bytes.slice(offset - start, offset - start + STRING_ROW_BYTES);
      return {
        cells: [formatCount(offset), show(part)],
        fields: [{ label: "Bytes", value: part, kind: "multiline" }],
        edit([value]) {
          if (value.length !== part.length)
            throw new Error(`It must stay ${part.length} bytes long, not ${value.length}.`);
          const lookup = ["GETRANGE", stored.name, offset, offset + part.length - 1];
          return ifStill(lookup, part, [["SETRANGE", stored.name, offset, value]]);
        },
      };
    });
    return { rows };
  },
};

export const COLLECTIONS: Readonly<Record<string, Collection | undefined>> = {
  list,
  set,
  zset: sortedSet,
  hash,
  stream,
};
