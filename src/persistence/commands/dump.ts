import { invalidExpiry } from "../../commands/expiry-time.ts";
import { firstKey } from "../../commands/keys.ts";
import { type Arguments, toInt64 } from "../../engine/arguments.ts";
import type { Call } from "../../engine/call.ts";
import { type CommandSpec, defineCommand } from "../../engine/command.ts";
import { MAX_FREQUENCY, UNKNOWN_USE } from "../../keyspace/access.ts";
import type { Word } from "../../keyspace/keyspace.ts";
import { NO_EXPIRY } from "../../keyspace/records.ts";
import { NONE } from "../../memory/heap.ts";
import { addInt64 } from "../../memory/int64.ts";
import { CommandError, SYNTAX_ERROR } from "../../protocol/errors.ts";
import { writePayload } from "../rdb/payload.ts";
import { writerOf } from "../rdb/value-writer.ts";
import { withPayload } from "./payloads.ts";
import { Unpackings } from "./unpacking.ts";

export const dump = defineCommand({
  name: "DUMP",
  summary: "Replies with a key's value in the form that RESTORE takes, here or in Redis.",
  syntax: "key",
  since: "2.6.0",
  arity: 2,
  flags: ["readonly"],
  acl: ["keyspace"],
  keys: firstKey("ro", "access"),
  tips: ["nondeterministic_output"],
  run(call, args) {
    const record = call.db.read(args.next());
    if (record === NONE) call.reply.null();
    else
      withPayload(
        call.engine,
        (out) => writePayload(out, writerOf(call.db, record)),
        (payload) => call.reply.bulk(payload),
      );
  },
});

class RestoreOptions {
  replaces = false;
  isAbsolute = false;
  idleSeconds = UNKNOWN_USE;
  frequency = UNKNOWN_USE;
  /** A managed shard's MIGRATE puts one last. */
  stamp: string | undefined = undefined;

  constructor(args: Arguments, isInCluster: boolean) {
    while (args.hasNext) {
      if (args.accept("REPLACE")) {
        this.replaces = true;
      } else if (args.accept("ABSTTL")) {
        this.isAbsolute = true;
      } else if (this.frequency === UNKNOWN_USE && args.accept("IDLETIME")) {
        this.idleSeconds = args.integer();
        if (this.idleSeconds < 0) throw new CommandError("ERR Invalid IDLETIME value, must be >= 0");
      } else if (this.idleSeconds === UNKNOWN_USE && args.accept("FREQ")) {
        this.frequency = args.integer();
        if (this.frequency < 0 || this.frequency > MAX_FREQUENCY)
          throw new CommandError("ERR Invalid FREQ value, must be >= 0 and <= 255");
      } else if (isInCluster && args.remaining === 2 && args.accept("STAMP")) {
        this.stamp = args.text();
      } else {
        throw SYNTAX_ERROR;
      }
    }
  }
}

function restoreKey(call: Call, args: Arguments): void {
  const { db, reply } = call;
  const { keyspace, records } = db;
  const [key, ttlText] = args.take(3);
  const { cluster } = call.engine;
  const options = new RestoreOptions(args, cluster !== undefined);
  if (options.stamp !== undefined) cluster?.transit.admit(key, options.stamp);
  const old = db.find(key);
  if (old !== NONE && !options.replaces) throw new CommandError("BUSYKEY Target key name already exists.");
  const ttl = toInt64(ttlText);
  if (ttl < 0) throw new CommandError("ERR Invalid TTL value, must be >= 0");
  const asked = ttl === NO_EXPIRY || options.isAbsolute ? ttl : addInt64(ttl, call.nowMs);
  if (asked === undefined) throw invalidExpiry("restore");
  const unpacked = call.engine.feature(Unpackings).unpack(call, args, asked);
  if (unpacked === undefined) return;
  const { record, expiry, logged } = unpacked;

  if (expiry !== NO_EXPIRY && expiry <= keyspace.expiryHorizonMs) {
    db.discard(record);
    if (db.delete(key)) call.propagate(keyspace.deletions.sideEffect, key);
    return reply.ok();
  }
  if (old !== NONE) db.remove(key, old);
  records.setAccess(record, keyspace.access.restored(options.idleSeconds, options.frequency));
  db.insert(key, record);
  keyspace.noteKey(db, key, "new");
  db.commit(key, "restore");
  reply.ok();
  if (!call.isLogged) return;
  const optionCount = args.count - (options.stamp === undefined ? 4 : 6);
  const tail: Word[] = Array.from({ length: optionCount }, (_, index) => args.at(4 + index));
  if (expiry !== NO_EXPIRY && !options.isAbsolute) tail.push("ABSTTL");
  call.propagateAll(["RESTORE", key, expiry, logged, ...tail]);
}

export const restore = defineCommand({
  name: "RESTORE",
  summary: "Creates a key from what DUMP gave. The payload is checked in full.",
  syntax: "key ttl:int serialized-value [REPLACE] [ABSTTL] [IDLETIME seconds:int] [FREQ frequency:int]",
  since: "2.6.0",
  arity: -4,
  flags: ["write", "denyoom"],
  acl: ["keyspace", "dangerous"],
  keys: firstKey("ow", "update"),
  run: restoreKey,
});

export const restoreAsking: CommandSpec = {
  ...restore,
  name: "RESTORE-ASKING",
  summary: "RESTORE for a key whose slot is still being imported. MIGRATE sends it within a cluster.",
  since: "3.0.0",
  flags: ["write", "denyoom", "asking"],
};
