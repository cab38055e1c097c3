import type { KeywordMap } from "../structures/keyword-map.ts";
import type { Arguments } from "./arguments.ts";
import type { Call } from "./call.ts";
import type { Histogram } from "./diagnostics/histogram.ts";
import type { Engine } from "./engine.ts";
import { type KeyPosition, type KeySpec, keysBySpecs } from "./key-specs.ts";

/** In the order that COMMAND prints them. */
export const COMMAND_FLAGS = [
  "write",
  "readonly",
  "denyoom",
  "module",
  "admin",
  "pubsub",
  "noscript",
  "blocking",
  "loading",
  "stale",
  "skip_monitor",
  "skip_slowlog",
  "asking",
  "fast",
  "no_auth",
  "may_replicate",
  "no_mandatory_keys",
  "protected",
  "no_async_loading",
  "no_multi",
  "allow_busy",
] as const;
export type CommandFlag = (typeof COMMAND_FLAGS)[number];

export const ACL_CATEGORIES = [
  "keyspace",
  "read",
  "write",
  "set",
  "sortedset",
  "list",
  "hash",
  "string",
  "bitmap",
  "hyperloglog",
  "geo",
  "stream",
  "pubsub",
  "admin",
  "fast",
  "slow",
  "blocking",
  "dangerous",
  "connection",
  "transaction",
  "scripting",
] as const;
export type AclCategory = (typeof ACL_CATEGORIES)[number];

/** Writes exactly one reply, or blocks, or throws a `CommandError` before it has changed anything. */
export type Handler = (call: Call, args: Arguments) => void;

/** All that is known about a command. Dispatch, COMMAND, ACLs, routing and the reference read this. */
export interface CommandSpec {
  /** In upper case. A subcommand has two words, as in "CONFIG GET". */
  readonly name: string;
  readonly summary: string;
  /** The arguments after the name, in the notation of syntax.ts. */
  readonly syntax?: string;
  /** The Redis version that introduced it. */
  readonly since: string;
  readonly deprecated?: { readonly since: string; readonly use: string };
  /** How many words it has, its name included. A negative number is a minimum. */
  readonly arity: number;
  readonly flags?: readonly CommandFlag[];
  /** Beyond the categories that follow from the flags. */
  readonly acl?: readonly AclCategory[];
  readonly keys?: readonly KeySpec[];
  /** For keys, or flags of keys, that `keys` cannot express. */
  readonly findKeys?: (args: Arguments) => KeyPosition[] | undefined;
  /** Which argument, the third or the last, is a member or field of the first key's value, for the look-ahead. */
  readonly memberIndex?: 2 | -1;
  /** For a command that takes constant time although Redis does not flag it "fast". See diagnostics/timing.ts. */
  readonly isQuick?: boolean;
  /** Which arguments are channels that ACLs govern: the first, all, or all as patterns. */
  readonly channels?: "first" | "all" | "patterns";
  /** The indexes of arguments that MONITOR and SLOWLOG must not show. */
  readonly secrets?: (args: Arguments) => number[];
  /** For a command that runs a script: whether this one has declared that it writes nothing. Never throws. */
  readonly declaresNoWrites?: (engine: Engine, args: Arguments) => boolean;
  /** Hints for clients and proxies, such as "request_policy:all_shards". */
  readonly tips?: readonly string[];
  /** The name of the module that it belongs to. */
  readonly module?: string;
  /** Absent for a command that only holds subcommands. */
  readonly run?: Handler;
}

/** Commands that the documentation lists under one group. */
export interface CommandFamily {
  readonly group: string;
  readonly commands: readonly CommandSpec[];
}

export function defineCommand(spec: CommandSpec): CommandSpec {
  return spec;
}

const IMPLIED_CATEGORIES: Partial<Record<CommandFlag, AclCategory[]>> = {
  write: ["write"],
  readonly: ["read"],
  admin: ["admin", "dangerous"],
  pubsub: ["pubsub"],
  fast: ["fast"],
  blocking: ["blocking"],
};

const TRANSACTION_CONTROL = ["EXEC", "DISCARD", "MULTI", "WATCH", "QUIT", "RESET"];

/** Which writes a command's reply can tell of. */
type Revelation = "nothing" | "first key" | "its keys" | "anything";

function revelationOf(command: Command): Revelation {
  const { name, mayWrite, group, spec } = command;
  if (command.has("allow_busy")) return "nothing";
  if (mayWrite || name === "exec" || name.startsWith("function|")) return "anything";
  if (!command.has("readonly")) return "nothing";
  const { keys = [] } = spec;
  // Scripts and SORT's patterns reach keys that they do not name.
  const areAllNamed = group !== "scripting" && keys.every(({ index, keyword }) => index ?? keyword);
  if (keys.length === 0 || !areAllNamed) return "anything";
  return command.hasOneKey ? "first key" : "its keys";
}

export class CommandStats {
  calls = 0;
  /** Refused before it ran. */
  rejected = 0;
  /** Ran, and replied with an error. */
  failed = 0;
  /** How many calls `durationMs` covers, and how many wait to be booked with the next sample. */
  timed = 0;
  untimed = 0;
  durationMs = 0;
  histogram: Histogram | undefined = undefined;
}

/** A command in one instance: its spec, what dispatch derives from that, and its counters. */
export class Command {
  readonly spec: CommandSpec;
  readonly group: string;
  /** In lower case, as in "get" and "config|get". */
  readonly name: string;
  readonly parent: Command | undefined;
  readonly arity: number;
  readonly run: Handler;
  readonly isWrite: boolean;
  /** It may change the data or reach replicas. */
  readonly mayWrite: boolean;
  readonly isProtected: boolean;
  readonly isScriptable: boolean;
  /** It subscribes or unsubscribes. */
  readonly isSubscription: boolean;
  /** It runs at once in a transaction too. */
  readonly isNeverQueued: boolean;
  /** It takes constant time, or nearly. */
  readonly isQuick: boolean;
  /** The index of the first argument after the name. */
  readonly firstArgument: number;
  readonly needsMemory: boolean;
  /** The argument that is always its first key, or 0. */
  readonly firstKey: number;
  /** The argument that is most likely a key, or 0. */
  readonly prefetchedKey: number;
  /** The distance to each further key if they run to the end, or 0. */
  readonly keyStep: number;
  /** As in the spec, or 0. */
  readonly memberIndex: number;
  /** It has no key but `firstKey`. */
  readonly hasOneKey: boolean;
  /** It has no keys but those at each `keyStep` from `firstKey` on. */
  readonly hasKeysToEnd: boolean;
  /** It can have keys or shard channels. */
  readonly namesKeys: boolean;
  readonly reveals: Revelation;
  subcommands: KeywordMap<Command> | undefined = undefined;
  stats = new CommandStats();

  constructor(spec: CommandSpec, group: string, parent?: Command) {
    this.spec = spec;
    this.group = group;
    this.name = spec.name.toLowerCase().replace(" ", "|");
    this.parent = parent;
    this.arity = spec.arity;
    // A container is only ever dispatched to when its arity has already failed.
    this.run = spec.run as Handler;
    this.isWrite = this.has("write");
    this.mayWrite = this.isWrite || this.has("may_replicate");
    this.isProtected = this.has("protected");
    this.isScriptable = !this.has("noscript");
    this.isSubscription = spec.name.endsWith("SUBSCRIBE");
    this.isNeverQueued = TRANSACTION_CONTROL.includes(spec.name);
    this.isQuick = spec.isQuick ?? this.has("fast");
    this.firstArgument = parent === undefined ? 1 : 2;
    this.needsMemory = this.has("denyoom");
    const keys = spec.keys?.[0];
    this.firstKey = keys === undefined || keys.counted || keys.flags.includes("not_key") ? 0 : (keys.index ?? 0);
    this.keyStep = keys?.last === -1 ? (keys.step ?? 1) : 0;
    this.prefetchedKey = keys?.counted ? (keys.index ?? 0) + 1 : this.firstKey;
    this.hasOneKey = this.firstKey > 0 && spec.keys?.length === 1 && !keys?.last;
    this.hasKeysToEnd = this.firstKey > 0 && spec.keys?.length === 1 && this.keyStep > 0;
    this.namesKeys = keys !== undefined;
    this.memberIndex = spec.memberIndex ?? 0;
    this.reveals = revelationOf(this);
  }

  has(flag: CommandFlag): boolean {
    return this.spec.flags?.includes(flag) ?? false;
  }

  /** Like `mayWrite`, but for one call, whose arity is right. */
  mayWriteWith(engine: Engine, args: Arguments): boolean {
    return this.mayWrite && !this.spec.declaresNoWrites?.(engine, args);
  }

  accepts(wordCount: number): boolean {
    return this.arity >= 0 ? wordCount === this.arity : wordCount >= -this.arity;
  }

  categories(): AclCategory[] {
    const { flags = [], acl = [] } = this.spec;
    const all = new Set([...acl, ...flags.flatMap((flag) => IMPLIED_CATEGORIES[flag] ?? [])]);
    if (!all.has("fast")) all.add("slow");
    if (all.has("scripting")) all.delete("read");
    return ACL_CATEGORIES.filter((category) => all.has(category));
  }

  /** Undefined if the arguments are too malformed to tell. */
  keysOf(args: Arguments): KeyPosition[] | undefined {
    return this.spec.findKeys ? this.spec.findKeys(args) : keysBySpecs(this.spec.keys ?? [], args);
  }
}
