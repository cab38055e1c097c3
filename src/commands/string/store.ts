import type { Arguments } from "../../engine/arguments.ts";
import type { Call } from "../../engine/call.ts";
import { type CommandSpec, defineCommand } from "../../engine/command.ts";
import type { KeyFlag } from "../../engine/key-specs.ts";
import { NO_EXPIRY } from "../../keyspace/records.ts";
import { ValueType } from "../../keyspace/values.ts";
import { type Handle, NONE } from "../../memory/heap.ts";
import type { Int64 } from "../../memory/int64.ts";
import type { Slice } from "../../memory/slice.ts";
import { CommandError, wrongArity } from "../../protocol/errors.ts";
import { EXPIRY_SYNTAX, type ExpiryUnit, positiveExpiry } from "../expiry-time.ts";
import { firstKey } from "../keys.ts";
import { replyBulkOrNull } from "../replies.ts";
import { COMPARISON_SYNTAX, comparisonHolds } from "./condition.ts";
import { NO_OPTIONS, readStoreOptions, type StoreOptions } from "./store-options.ts";

/** The whole of storing a string over whatever `edit` found. */
function store(call: Call, key: Slice, old: Handle, value: Slice, expiry: Int64 = NO_EXPIRY): void {
  call.db.createInline(key, old, ValueType.String, value, expiry);
  call.db.commit(key, "set");
}

/** Like `store`, with what `expiryOf` made of the options. Returns the key's expiry. */
function storeWithExpiry(call: Call, key: Slice, old: Handle, value: Slice, expiry: Int64 | "keep"): Int64 {
  const keptExpiry = expiry === "keep" && old !== NONE ? call.db.records.exactExpiry(old) : NO_EXPIRY;
  const atMs = expiry === "keep" ? keptExpiry : expiry;
  store(call, key, old, value, atMs);
  if (expiry !== "keep" && atMs !== NO_EXPIRY) call.db.commitQuietly(key, "expire");
  return atMs;
}

/** Like `storeWithExpiry`, and logs it as a plain SET. */
function storeWithOptions(call: Call, key: Slice, old: Handle, value: Slice, expiry: Int64 | "keep"): void {
  const atMs = storeWithExpiry(call, key, old, value, expiry);
  if (!call.isLogged) return;
  if (atMs === NO_EXPIRY) call.propagate("SET", key, value);
  else call.propagate("SET", key, value, "PXAT", atMs);
}

function expiryOf(call: Call, { expiry, amount }: Readonly<StoreOptions>, commandName: string): Int64 | "keep" {
  if (amount !== undefined) return positiveExpiry(call, amount, expiry as ExpiryUnit, commandName);
  return expiry === "KEEPTTL" ? "keep" : NO_EXPIRY;
}

function conditionHolds(call: Call, { condition, operand }: Readonly<StoreOptions>, old: Handle): boolean {
  if (condition === undefined) return true;
  if (condition === "NX" || condition === "XX") return (old === NONE) === (condition === "NX");
  return comparisonHolds(condition, operand as Slice, old === NONE ? undefined : call.db.records.value(old));
}

/** Whether a SET can be logged as it came, since a replay does the same and no more. */
function replaysExactly({ condition, repliesOld, expiry }: Readonly<StoreOptions>): boolean {
  return condition === undefined && !repliesOld && (expiry === undefined || expiry === "PXAT" || expiry === "KEEPTTL");
}

const set = defineCommand({
  name: "SET",
  summary: "Stores a string under a key, whatever the key held.",
  syntax: `key value [NX | XX | ${COMPARISON_SYNTAX}] [GET] [${EXPIRY_SYNTAX} | KEEPTTL]`,
  since: "1.0.0",
  arity: -3,
  flags: ["write", "denyoom"],
  acl: ["string"],
  isQuick: true,
  keys: firstKey("rw", "access", "update", "variable_flags"),
  findKeys(args) {
    let readsOld = false;
    for (let i = 3; i < args.count; i++) readsOld ||= /^(GET|IFD?(EQ|NE))$/i.test(args.at(i).toString());
    return [{ index: 1, flags: readsOld ? ["rw", "access", "update"] : ["ow", "update"] }];
  },
  run(call, args) {
    const key = args.next();
    const value = args.next();
    const options = args.hasNext ? readStoreOptions(args, "SET") : NO_OPTIONS;
    const expiry = expiryOf(call, options, "set");
    if (options.repliesOld) replyBulkOrNull(call.reply, call.db.getString(key));
    const old = call.db.edit(key, options.operand === undefined ? undefined : ValueType.String);
    const holds = conditionHolds(call, options, old);
    if (replaysExactly(options)) storeWithExpiry(call, key, old, value, expiry);
    else if (holds) storeWithOptions(call, key, old, value, expiry);
    if (options.repliesOld) return;
    if (holds) call.reply.ok();
    else call.reply.null();
  },
});

const setnx = defineCommand({
  name: "SETNX",
  summary: "Stores a string only if the key is missing.",
  syntax: "key value",
  since: "1.0.0",
  deprecated: { since: "2.6.12", use: "`SET` with `NX`" },
  arity: 3,
  flags: ["write", "denyoom", "fast"],
  acl: ["string"],
  keys: firstKey("ow", "insert"),
  run(call, args) {
    const key = args.next();
    const isMissing = call.db.edit(key) === NONE;
    if (isMissing) store(call, key, NONE, args.next());
    call.reply.integer(isMissing ? 1 : 0);
  },
});

function setWithExpiry(name: string, since: string, unit: ExpiryUnit, unitName: string): CommandSpec {
  const commandName = name.toLowerCase();
  return defineCommand({
    name,
    summary: `Stores a string that expires after some ${unitName}.`,
    syntax: `key ${unitName}:int value`,
    since,
    deprecated: { since: "2.6.12", use: `\`SET\` with \`${unit}\`` },
    arity: 4,
    flags: ["write", "denyoom"],
    acl: ["string"],
    isQuick: true,
    keys: firstKey("ow", "update"),
    run(call, args) {
      const key = args.next();
      const expiry = positiveExpiry(call, args.next(), unit, commandName);
      storeWithOptions(call, key, call.db.edit(key), args.next(), expiry);
      call.reply.ok();
    },
  });
}

const getset = defineCommand({
  name: "GETSET",
  summary: "Stores a string and replies with the one it replaced.",
  syntax: "key value",
  since: "1.0.0",
  deprecated: { since: "6.2.0", use: "`SET` with `GET`" },
  arity: 3,
  flags: ["write", "denyoom", "fast"],
  acl: ["string"],
  keys: firstKey("rw", "access", "update"),
  run(call, args) {
    const key = args.next();
    replyBulkOrNull(call.reply, call.db.getString(key));
    storeWithOptions(call, key, call.db.edit(key), args.next(), NO_EXPIRY);
  },
});

/** Whether each key of the pairs from `first` up to `end` is present, or each is missing. */
function allKeysAre(state: "present" | "missing", call: Call, args: Arguments, first: number, end: number): boolean {
  for (let i = first; i < end; i += 2) if ((call.db.find(args.at(i)) === NONE) !== (state === "missing")) return false;
  return true;
}

function storePairs(call: Call, args: Arguments): void {
  while (args.hasNext) {
    const key = args.next();
    store(call, key, call.db.edit(key), args.next());
  }
}

function pairKeys(...flags: KeyFlag[]): CommandSpec["keys"] {
  return [{ index: 1, last: -1, step: 2, flags }];
}

const mset = defineCommand({
  name: "MSET",
  summary: "Stores several strings at once.",
  syntax: "(key value)...",
  since: "1.0.1",
  arity: -3,
  flags: ["write", "denyoom"],
  acl: ["string"],
  keys: pairKeys("ow", "update"),
  tips: ["request_policy:multi_shard", "response_policy:all_succeeded"],
  run(call, args) {
    if (args.remaining % 2 !== 0) throw wrongArity("mset");
    storePairs(call, args);
    call.reply.ok();
  },
});

const msetnx = defineCommand({
  name: "MSETNX",
  summary: "Stores several strings, or none if any of the keys exists.",
  syntax: "(key value)...",
  since: "1.0.1",
  arity: -3,
  flags: ["write", "denyoom"],
  acl: ["string"],
  keys: pairKeys("ow", "insert"),
  run(call, args) {
    if (args.remaining % 2 !== 0) throw wrongArity("msetnx");
    const holds = allKeysAre("missing", call, args, 1, args.count);
    if (holds) storePairs(call, args);
    call.reply.integer(holds ? 1 : 0);
  },
});

const msetex = defineCommand({
  name: "MSETEX",
  summary: "Stores several strings with one expiry and one condition.",
  syntax: `numkeys:int (key value)... [NX | XX] [${EXPIRY_SYNTAX} | KEEPTTL]`,
  since: "8.4.0",
  arity: -4,
  flags: ["write", "denyoom"],
  acl: ["string"],
  keys: [{ index: 1, counted: true, step: 2, flags: ["ow", "update"] }],
  tips: ["request_policy:multi_shard", "response_policy:all_succeeded"],
  run(call, args) {
    const end = 2 + 2 * args.integerIn(1, 2 ** 31 - 1, new CommandError("ERR invalid numkeys value"));
    if (end > args.count) throw new CommandError("ERR wrong number of key-value pairs");
    args.position = end;
    const options = readStoreOptions(args, "MSETEX");
    const expiry = expiryOf(call, options, "msetex");
    const { condition } = options;
    const holds = condition === undefined || allKeysAre(condition === "NX" ? "missing" : "present", call, args, 2, end);
    for (let i = 2; holds && i < end; i += 2) {
      storeWithOptions(call, args.at(i), call.db.edit(args.at(i)), args.at(i + 1), expiry);
    }
    call.reply.integer(holds ? 1 : 0);
  },
});

export const storeCommands = [
  set,
  setnx,
  setWithExpiry("SETEX", "2.0.0", "EX", "seconds"),
  setWithExpiry("PSETEX", "2.6.0", "PX", "milliseconds"),
  getset,
  mset,
  msetnx,
  msetex,
];
