import { READ, WRITE } from "../engine/acl/patterns.ts";
import type { Arguments } from "../engine/arguments.ts";
import type { Call } from "../engine/call.ts";
import type { Command } from "../engine/command.ts";
import type { Engine } from "../engine/engine.ts";
import type { MemoryGuard } from "../engine/memory-guard.ts";
import type { KeyEvent } from "../keyspace/events.ts";
import type { Word } from "../keyspace/keyspace.ts";
import { NO_EXPIRY } from "../keyspace/records.ts";
import { ValueType } from "../keyspace/values.ts";
import { encodeUtf8 } from "../memory/bytes.ts";
import { type Handle, type Heap, NONE } from "../memory/heap.ts";
import { OutOfMemoryError } from "../memory/pages.ts";
import { Slice } from "../memory/slice.ts";
import type { Deferred, ModuleCall, ShardReply } from "../module-api/call.ts";
import type { DataType } from "../module-api/data-type.ts";
import type { DatabaseView } from "../module-api/host.ts";
import type { Memory } from "../module-api/memory.ts";
import type { Module } from "../module-api/module.ts";
import { CommandError, WRONG_TYPE } from "../protocol/errors.ts";
import type { Reply } from "../protocol/reply.ts";
import type { Allowance } from "./blocks.ts";
import { Changes } from "./changes.ts";
import type { View } from "./database-view.ts";
import { Deferral, Deferrals } from "./deferrals.ts";
import type { Host } from "./host.ts";
import { ShardLinks } from "./shard-links.ts";
import { Box, type HostedType, typedValue } from "./values.ts";

/** A command of a module, as the runner needs it. */
export interface Handling {
  readonly module: Module;
  /** As `CommandTable.find` takes it. */
  readonly name: string;
  readonly isWrite: boolean;
  run(call: ModuleCall, args: Arguments): void;
}

export interface Registry {
  readonly hosts: ReadonlyMap<Module, Host>;
  readonly types: ReadonlyMap<DataType<unknown>, HostedType>;
  readonly views: readonly View[];
}

/** Runs modules' handlers, one at a time, and is what they see of the call. */
export class Runner implements ModuleCall, Allowance {
  readonly heap: Heap;
  readonly guard: MemoryGuard;
  /** These are set for each command. */
  reply!: Reply;
  private call!: Call;
  private args!: Arguments;
  private handling: Handling | undefined = undefined;
  private event = "";
  private deferral: Deferral | undefined = undefined;
  private readonly changes = new Changes();
  private readonly deferrals: Deferrals;
  private readonly registry: Registry;
  private readonly engine: Engine;

  constructor(engine: Engine, registry: Registry) {
    this.engine = engine;
    this.registry = registry;
    this.heap = engine.keyspace.storage.heap;
    this.guard = engine.memory;
    this.deferrals = new Deferrals(engine);
  }

  get obeysMaxmemory(): boolean {
    return this.handling !== undefined;
  }

  get host(): Host {
    const host = this.registry.hosts.get(this.current.module);
    if (host === undefined) throw new CommandError("ERR the command's module has been unloaded");
    return host;
  }

  get db(): DatabaseView {
    return this.registry.views[this.call.db.index];
  }

  get isReplay(): boolean {
    return this.engine.keyspace.isReplaying;
  }

  get mayDefer(): boolean {
    return this.call.mayBlock;
  }

  get user(): string {
    return this.call.client.identity.userName;
  }

  private get current(): Handling {
    if (this.handling === undefined) throw new Error("a call is good only until its handler returns: use call.defer()");
    return this.handling;
  }

  execute(handling: Handling, call: Call, args: Arguments): void {
    const { changes } = this;
    const { reply } = call;
    const finish = this.deferrals.running;
    const mark = reply.mark();
    this.handling = handling;
    this.call = call;
    this.args = args;
    this.reply = reply;
    this.event = handling.name;
    try {
      const result: unknown = finish === undefined ? handling.run(this, args) : finish(this);
      if (result !== undefined) this.refusePromise(result);
      if (this.deferral !== undefined) this.deferrals.park(this.deferral, call, args);
      else if (reply.mark() === mark) throw new Error("the handler wrote no reply");
      if (changes.isEmpty) return;
      changes.commit(call.db, this.event as KeyEvent);
      // A replay cannot defer, so it would do something else.
      if ((finish !== undefined || this.deferral !== undefined) && !call.hasPropagated) changes.logOutcome(call);
    } catch (thrown) {
      throw this.failure(thrown);
    } finally {
      changes.clear();
      this.handling = undefined;
      this.deferral = undefined;
    }
  }

  read<Value>(key: Slice, type: DataType<Value>): Value | undefined {
    const record = this.call.db.read(key);
    return record === NONE ? undefined : this.valueIn(record, type);
  }

  edit<Value>(key: Slice, type: DataType<Value>): Value | undefined {
    this.checkWrite();
    const record = this.call.db.edit(key, ValueType.Module);
    if (record === NONE) return undefined;
    const value = this.valueIn(record, type);
    this.changes.add(key, record);
    return value;
  }

  create<Value>(key: Slice, type: DataType<Value>, build: (memory: Memory) => Value): Value {
    const hosted = this.hosted(type);
    const old = this.replaced(key, type);
    return this.valueIn(this.store(key, old, hosted, hosted.build(build)), type);
  }

  set<Value>(key: Slice, type: DataType<Value>, value: Value): void {
    const hosted = this.hosted(type);
    const old = this.replaced(key, type);
    if (value instanceof Slice) this.store(key, old, hosted, value);
    // A new box would free the blocks of the old one.
    else if (old !== NONE && value === this.valueIn(old, type)) this.edit(key, type);
    else this.store(key, old, hosted, new Box(hosted, value, undefined));
  }

  persist(key: Slice): void {
    this.checkWrite();
    const { db } = this.call;
    const record = db.edit(key);
    if (record === NONE || db.records.expiry(record) === NO_EXPIRY) return;
    this.changes.add(key, db.setExpiry(key, record, NO_EXPIRY));
    this.changes.areCertain = true;
  }

  delete(key: Slice, view?: DatabaseView, event = "del"): boolean {
    this.checkWrite();
    const db = view === undefined ? this.call.db : (view as View).db;
    if (!db.delete(key, event as KeyEvent)) return false;
    this.changes.addDeleted(this.call, db, key);
    return true;
  }

  unchanged(key: Slice): void {
    this.changes.remove(key);
  }

  changedSavedData(): void {
    this.checkWrite();
    this.engine.keyspace.commitKeyless();
  }

  setEvent(event: string): void {
    this.event = event;
  }

  propagate(words: readonly Word[]): void {
    this.checkWrite();
    this.call.propagateAll(words);
  }

  mayAccessPrefix(prefix: string, access: "read" | "write", commandName?: string): boolean {
    const { identity } = this.call.client;
    if (!identity.isRestricted) return true;
    const command = this.engine.commands.find(commandName?.toLowerCase() ?? this.current.name) as Command;
    return identity.mayUseAllKeys(prefix, access === "read" ? READ : WRITE, command, this.args);
  }

  defer(): Deferred {
    if (!this.mayDefer) throw new CommandError(`ERR '${this.current.name}' cannot wait in a transaction or a script`);
    this.deferral ??= new Deferral(this.deferrals);
    return this.deferral;
  }

  askShards(
    words: readonly Word[],
    timeoutMs: number,
    finish: (call: ModuleCall, replies: ShardReply[]) => void,
  ): void {
    const deferred = this.defer();
    this.engine.feature(ShardLinks).askAll(words, timeoutMs, (replies) => {
      deferred.answer((call) => finish(call, replies));
    });
  }

  private checkWrite(): void {
    if (!this.current.isWrite) throw new Error('a command without the flag "write" cannot change anything');
  }

  private hosted(type: DataType<unknown>): HostedType {
    const hosted = this.registry.types.get(type);
    if (hosted === undefined) throw new Error(`the type ${type.name} is not among any module's types`);
    return hosted;
  }

  private valueIn<Value>(record: Handle, type: DataType<Value>): Value {
    const value = typedValue(this.engine.keyspace, record, type);
    if (value === undefined) throw WRONG_TYPE;
    return value;
  }

  /** The record that a new value is to take the place of, or NONE. */
  private replaced(key: Slice, type: DataType<unknown>): Handle {
    this.checkWrite();
    const old = this.call.db.edit(key);
    if (old !== NONE) this.valueIn(old, type);
    return old;
  }

  private store(key: Slice, old: Handle, type: HostedType, value: Box | Slice): Handle {
    const record = type.store(this.call.db, key, old, value);
    this.changes.add(key, record);
    this.changes.areCertain = true;
    return record;
  }

  private refusePromise(result: unknown): void {
    if (!(result instanceof Promise)) return;
    const { host } = this;
    result.catch((error) => host.report(error));
    throw new Error("a handler cannot be async: use call.defer()");
  }

  /** Keeps the log and the replicas in line with whatever a handler has left behind, and returns what to throw. */
  private failure(thrown: unknown): unknown {
    const { changes, call, host } = this;
    const isRefusal = thrown instanceof CommandError;
    if (this.deferral !== undefined) this.deferral.isAbandoned = true;
    if (changes.areCertain || (!isRefusal && !changes.isEmpty)) {
      host.guard(() => changes.commit(call.db, this.event as KeyEvent));
      host.guard(() => changes.logOutcome(call));
    }
    // The replay of a command that fails would stop a start or a replica.
    call.hasPropagated = true;
    if (isRefusal || thrown instanceof OutOfMemoryError || host.origin.isBuiltIn) return thrown;
    host.report(thrown);
    return new CommandError(`ERR ${encodeUtf8(String(Object(thrown).message ?? thrown))}`);
  }
}
