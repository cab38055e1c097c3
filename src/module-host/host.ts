import type { Cluster } from "../cluster/cluster.ts";
import { rangesIn } from "../cluster/slot-bitmap.ts";
import { ConfigError, type Option } from "../engine/config/option.ts";
import type { ModuleOptionName } from "../engine/config/options.ts";
import type { Engine } from "../engine/engine.ts";
import type { LoadedModule } from "../engine/modules.ts";
import type { Relocate } from "../keyspace/compactor.ts";
import type { KeyObserver } from "../keyspace/events.ts";
import { encodeUtf8 } from "../memory/bytes.ts";
import type { DatabaseView, KeyListener, ModuleHost, Slots } from "../module-api/host.ts";
import type { Memory } from "../module-api/memory.ts";
import type { Module } from "../module-api/module.ts";
import { CommandError } from "../protocol/errors.ts";
import type { Budget, Job, Storage } from "../structures/storage.ts";
import { Blocks } from "./blocks.ts";
import { runErrand } from "./errand.ts";

export interface Origin extends Pick<LoadedModule, "path" | "args"> {
  readonly isBuiltIn: boolean;
}

/** All that one module has in one instance. Nothing that the module throws outside a command gets past it. */
export class Host implements ModuleHost, Job {
  readonly module: Module;
  readonly origin: Origin;
  readonly databases: readonly DatabaseView[];
  readonly storage: Storage;
  private readonly engine: Engine;
  private readonly optionNames = new Map<Option<unknown>, ModuleOptionName>();
  private readonly states = new Map<unknown, unknown>();
  private readonly observers = new Map<KeyObserver, KeyListener>();
  private readonly relocators = new Set<Relocate>();
  private readonly memories = new Set<Blocks>();
  private readonly jobs = new Set<Job>();
  private readonly tickListeners: (() => void)[] = [];

  constructor(engine: Engine, module: Module, origin: Origin, databases: readonly DatabaseView[]) {
    this.engine = engine;
    this.module = module;
    this.origin = origin;
    this.databases = databases;
    this.storage = engine.keyspace.storage;
    for (const [name, option] of Object.entries(module.options ?? {})) {
      const fullName = `${module.name}.${name}`.toLowerCase() as ModuleOptionName;
      this.optionNames.set(option, fullName);
      engine.config.ofModules.set(fullName, { option, value: option.initial });
    }
  }

  get nowMs(): number {
    return this.engine.keyspace.nowMs;
  }

  get isCluster(): boolean {
    return this.engine.config.shownMode === "cluster";
  }

  get isReplica(): boolean {
    return this.engine.keyspace.isReplica;
  }

  get isLoading(): boolean {
    return this.engine.persistence.isLoading;
  }

  get hasWork(): boolean {
    return this.jobs.size > 0;
  }

  state<State>(type: new (host: ModuleHost) => State): State {
    let state = this.states.get(type) as State | undefined;
    if (state === undefined) {
      state = new type(this);
      this.states.set(type, state);
    }
    return state;
  }

  setting<Value>(option: Option<Value>): Value {
    return this.engine.config.get(this.nameOf(option)) as Value;
  }

  configure(option: Option<unknown>, text: string): void {
    const name = this.nameOf(option);
    try {
      this.engine.config.update({ [name]: option.parse(text, this.setting(option)) });
    } catch (error) {
      throw error instanceof ConfigError ? new CommandError(`ERR ${name}: ${encodeUtf8(error.message)}`) : error;
    }
  }

  log(level: "verbose" | "notice" | "warning", message: string): void {
    this.engine.log[level](`<${this.module.name}> ${message}`);
  }

  clockMs(): number {
    return this.engine.platform.clock.nowMs();
  }

  slots(): Slots {
    const { myself, migrating, importing } = (this.engine.cluster as Cluster).topology;
    return {
      owned: rangesIn(myself.slots),
      leaving: [...migrating.keys()],
      arriving: [...importing.keys()],
      foreign: this.engine.keyspace.databases[0].table.slots?.filledBesides(myself.slots) ?? [],
    };
  }

  listen(listener: KeyListener): () => void {
    const { databases } = this;
    const { keyspace } = this.engine;
    const observer: KeyObserver = {
      keyChanged: (db, key, event) => {
        try {
          listener.keyChanged(databases[db.index], key, event);
        } catch (error) {
          this.report(error);
        }
      },
      tableReplaced: (db, _previous, _isLast, isEmptied) =>
        this.guard(() => listener.databaseReplaced(databases[db.index], isEmptied ? "flush" : "replacement")),
    };
    this.observers.set(observer, listener);
    keyspace.observe(observer);
    return () => {
      this.observers.delete(observer);
      keyspace.unobserve(observer);
    };
  }

  schedule(job: Job): void {
    this.jobs.add(job);
    this.engine.scheduler.requestTurn();
  }

  onTick(listener: () => void): void {
    this.tickListeners.push(listener);
  }

  send(words: readonly string[]): void {
    runErrand(this.engine, words);
  }

  newMemory(): Memory {
    const blocks = new Blocks({ heap: this.storage.heap, guard: this.engine.memory, obeysMaxmemory: false });
    let endCompaction: (() => void) | undefined;
    const tracked = <T>(result: T): T => {
      this.memories.add(blocks);
      endCompaction ??= this.onCompaction((cursor, budget) => blocks.relocate(cursor, budget));
      return result;
    };
    return {
      get bytes() {
        return blocks.bytes;
      },
      allocate: (length) => tracked(blocks.allocate(length)),
      resize: (block, length) => blocks.resize(block, length),
      free: (block) => blocks.free(block),
      release: () => {
        blocks.release();
        this.memories.delete(blocks);
        endCompaction?.();
        endCompaction = undefined;
      },
    };
  }

  onCompaction(relocate: Relocate): () => void {
    const { others } = this.engine.compactor;
    const guarded: Relocate = (cursor, budget) => this.guard(() => relocate(cursor, budget)) ?? 0;
    others.add(guarded);
    this.relocators.add(guarded);
    return () => {
      others.delete(guarded);
      this.relocators.delete(guarded);
    };
  }

  /** The jobs take turns. One that throws is dropped. */
  step(budget: Budget): void {
    for (const job of [...this.jobs]) {
      if (budget.isSpent) return;
      this.jobs.delete(job);
      this.guard(() => {
        if (job.hasWork) job.step(budget);
        if (job.hasWork) this.jobs.add(job);
      });
    }
  }

  tick(): void {
    for (const listener of this.tickListeners) this.guard(listener);
  }

  /** A snapshot has been loaded, perhaps straight into the databases. */
  adopt(data: ReadonlyMap<string, unknown>): void {
    for (const listener of [...this.observers.values()])
      for (const db of this.databases) this.guard(() => listener.databaseReplaced(db, "replacement"));
    for (const format of this.module.savedData ?? []) this.guard(() => format.apply(this, data.get(format.name)));
  }

  close(): void {
    const { keyspace, compactor, config } = this.engine;
    for (const observer of this.observers.keys()) keyspace.unobserve(observer);
    for (const relocate of this.relocators) compactor.others.delete(relocate);
    for (const blocks of this.memories) blocks.release();
    for (const name of this.optionNames.values()) config.ofModules.delete(name);
  }

  guard<T>(action: () => T): T | undefined {
    try {
      return action();
    } catch (error) {
      this.report(error);
      return undefined;
    }
  }

  report(error: unknown): void {
    if (this.origin.isBuiltIn) this.engine.stats.internalErrors++;
    const { stack, message } = Object(error);
    for (const line of String(stack ?? message ?? error).split("\n")) this.log("warning", line);
  }

  private nameOf(option: Option<unknown>): ModuleOptionName {
    const name = this.optionNames.get(option);
    if (name === undefined) throw new Error("the option is not among the module's options");
    return name;
  }
}
