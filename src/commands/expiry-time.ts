import { toInt64 } from "../engine/arguments.ts";
import type { Call } from "../engine/call.ts";
import { NO_EXPIRY } from "../keyspace/records.ts";
import type { Handle } from "../memory/heap.ts";
import { addInt64, type Int64, multiplyInt64 } from "../memory/int64.ts";
import type { Slice } from "../memory/slice.ts";
import { CommandError } from "../protocol/errors.ts";

/** The four ways to state an expiry: in seconds or milliseconds, from now or since 1970. */
export const EXPIRY_UNITS = ["EX", "PX", "EXAT", "PXAT"] as const;
export type ExpiryUnit = (typeof EXPIRY_UNITS)[number];

export const EXPIRY_SYNTAX =
  "EX seconds:int | PX milliseconds:int | EXAT unix-seconds:time | PXAT unix-milliseconds:time";

export function invalidExpiry(commandName: string): CommandError {
  return new CommandError(`ERR invalid expire time in '${commandName}' command`);
}

/** In milliseconds since 1970. */
export function absoluteExpiry(call: Call, amount: Int64, unit: ExpiryUnit, commandName: string): Int64 {
  const ms = unit === "EX" || unit === "EXAT" ? multiplyInt64(amount, 1000) : amount;
  const atMs = ms !== undefined && (unit === "EX" || unit === "PX") ? addInt64(ms, call.nowMs) : ms;
  if (atMs === undefined) throw invalidExpiry(commandName);
  return atMs;
}

/** For the commands that store a value, which take only a positive amount. */
export function positiveExpiry(call: Call, text: Slice, unit: ExpiryUnit, commandName: string): Int64 {
  const amount = toInt64(text);
  if (amount <= 0) throw invalidExpiry(commandName);
  return absoluteExpiry(call, amount, unit, commandName);
}

/** The whole of setting a key's expiry. A time that has passed deletes the key. */
export function expireAt(call: Call, key: Slice, record: Handle, atMs: Int64): void {
  if (atMs <= call.db.keyspace.expiryHorizonMs) {
    call.db.delete(key);
    call.propagate(call.db.keyspace.deletions.expiry, key);
  } else {
    call.db.setExpiry(key, record, atMs);
    call.db.commit(key, "expire");
    call.propagate("PEXPIREAT", key, atMs);
  }
}

/** The whole of removing a key's expiry. Returns whether it had one. */
export function persist(call: Call, key: Slice, record: Handle): boolean {
  if (!call.db.records.expires(record)) return false;
  call.db.setExpiry(key, record, NO_EXPIRY);
  call.db.commit(key, "persist");
  call.propagate("PERSIST", key);
  return true;
}
