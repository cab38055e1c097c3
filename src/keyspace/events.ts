import type { Slice } from "../memory/slice.ts";
import type { Database } from "./database.ts";
import type { KeyTable } from "./key-table.ts";

/** What can happen to a key, by the letter of its class in `notify-keyspace-events`. */
export const EVENTS_BY_CLASS = {
  g: ["del", "expire", "persist", "rename_from", "rename_to", "move_from", "move_to", "copy_to", "restore"],
  $: ["set", "setrange", "append", "incrby", "incrbyfloat", "setbit", "pfadd"],
  l: ["lpush", "rpush", "lpop", "rpop", "linsert", "lset", "lrem", "ltrim", "sortstore"],
  s: ["sadd", "srem", "spop", "sinterstore", "sunionstore", "sdiffstore"],
  h: ["hset", "hdel", "hincrby", "hincrbyfloat", "hexpire", "hpersist", "hexpired"],
  z: [
    "zadd",
    "zincr",
    "zrem",
    "zpopmin",
    "zpopmax",
    "zremrangebyrank",
    "zremrangebyscore",
    "zremrangebylex",
    "zinterstore",
    "zunionstore",
    "zdiffstore",
    "zrangestore",
    "georadiusstore",
    "geosearchstore",
  ],
  t: [
    "xadd",
    "xdel",
    "xtrim",
    "xsetid",
    "xgroup-create",
    "xgroup-destroy",
    "xgroup-setid",
    "xgroup-createconsumer",
    "xgroup-delconsumer",
  ],
  x: ["expired"],
  e: ["evicted"],
  m: ["keymiss"],
  n: ["new"],
} as const;

/** A module names its own events, which are of the class `d`. */
export type KeyEvent = (typeof EVENTS_BY_CLASS)[keyof typeof EVENTS_BY_CLASS][number];

/** Hears of every write. It must not write itself, and subscribes only while it has something to do. */
export interface KeyObserver {
  /** The key's value or expiry changed, or the key is gone. `event` is undefined where Redis names none. */
  keyChanged(db: Database, key: Slice, event: KeyEvent | undefined): void;
  /** The event happened, but is no change that WATCH or a client's cache would care about. */
  keyNoted?(db: Database, key: Slice, event: KeyEvent): void;
  /** The key changed, but in no way that WATCH or a client's cache would care about. */
  keyChangedQuietly?(key: Slice): void;
  /** A flush or a swap gave the database another table. `previous` is still whole. One command may replace several. */
  tableReplaced(db: Database, previous: KeyTable, isLast: boolean, isEmptied: boolean): void;
}
