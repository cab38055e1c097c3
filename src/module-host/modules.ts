import { createRequire } from "node:module";
import { resolve } from "node:path";
import { blaming, type Directive, keywordOf, wrongArgumentCount } from "../engine/config/directives.ts";
import { ConfigError } from "../engine/config/option.ts";
import type { Engine } from "../engine/engine.ts";
import { type LoadedModule, type ModuleHooks, nativeLibraryOf } from "../engine/modules.ts";
import type { KeylessData, KeylessFormat } from "../keyspace/module-formats.ts";
import { decodeUtf8, encodeUtf8 } from "../memory/bytes.ts";
import type { DataType, SavedData } from "../module-api/data-type.ts";
import type { Module } from "../module-api/module.ts";
import { View } from "./database-view.ts";
import { familiesOf } from "./families.ts";
import { FieldLoader, FieldSaver } from "./fields.ts";
import { Host, type Origin } from "./host.ts";
import { type Registry, Runner } from "./runner.ts";
import { validate } from "./validation.ts";
import { HostedType } from "./values.ts";

export interface BuiltInModule {
  readonly module: Module;
  /** A `loadmodule` line for this native library gives the module its arguments. */
  readonly library: string;
}

function keylessFormat(host: Host, declared: SavedData<unknown>): KeylessFormat {
  return {
    name: declared.name,
    version: declared.version,
    save() {
      const saver = new FieldSaver();
      declared.save?.(host, saver);
      return saver.fields;
    },
    parse(fields, version) {
      const loader = new FieldLoader(fields, version);
      const loaded = declared.load(loader);
      loader.end();
      return loaded;
    },
  };
}

function reasonOf(error: unknown): string {
  return String(Object(error).message ?? error).split("\n")[0];
}

function refuseUnknown(setting: Directive | undefined): void {
  if (setting === undefined) return;
  blaming(setting, () => {
    throw new ConfigError("unknown option");
  });
}

/** The modules of one instance. Whatever stops one from loading is thrown as a `ConfigError`. */
export class Modules implements ModuleHooks, Registry {
  readonly hosts = new Map<Module, Host>();
  readonly types = new Map<DataType<unknown>, HostedType>();
  readonly views: readonly View[];
  readonly runner: Runner;
  private readonly engine: Engine;

  constructor(engine: Engine) {
    this.engine = engine;
    this.views = engine.keyspace.databases.map((db) => new View(db));
    this.runner = new Runner(engine, this);
    engine.modules = this;
    engine.scheduler.onTick(() => {
      for (const host of this.hosts.values()) host.tick();
    });
  }

  get loaded(): LoadedModule[] {
    return Array.from(this.hosts.values(), ({ module: { name, version }, origin }) => ({
      name,
      version,
      path: origin.path,
      args: origin.args,
    }));
  }

  /** The commands of the built-in modules are in the table already. */
  loadAtStart(builtIn: readonly BuiltInModule[], given: readonly Module[]): void {
    const { moduleLines, moduleSettings } = this.engine.config;
    const libraryOf = ({ words }: Directive) => nativeLibraryOf(words[1]);
    for (const { module, library } of builtIn) {
      const line = moduleLines.findLast((each) => libraryOf(each) === library);
      const install = () =>
        this.install(module, { isBuiltIn: true, path: "", args: line?.words.slice(2) ?? [] }, moduleSettings);
      if (line === undefined) install();
      else blaming(line, install);
    }
    for (const module of given) this.install(module, { isBuiltIn: false, path: "", args: [] }, moduleSettings);
    for (const line of moduleLines) {
      if (builtIn.some(({ library }) => library === libraryOf(line))) continue;
      blaming(line, () => {
        const { module, origin } = this.read(line.words[1], line.words.slice(2));
        this.install(module, origin, moduleSettings);
      });
    }
    refuseUnknown(moduleSettings.find((each) => this.engine.config.nameOf(keywordOf(each)) === undefined));
  }

  /** `written` and `args` are byte strings. Each of the settings must be the module's. */
  loadFile(written: string, args: readonly string[], settings: readonly Directive[]): void {
    const { module, origin } = this.read(written, args);
    const options = Object.keys(module?.options ?? {}).map((name) => `${module.name}.${name}`.toLowerCase());
    refuseUnknown(settings.find((each) => !options.includes(keywordOf(each))));
    this.install(module, origin, settings);
  }

  private read(written: string, args: readonly string[]): { module: Module; origin: Origin } {
    const path = resolve(decodeUtf8(written));
    if (nativeLibraryOf(path) !== undefined)
      throw new ConfigError("native modules cannot be loaded. To run without this one, remove the line");
    if (!this.engine.platform.files.exists(path)) throw new ConfigError(`there is no file ${path}`);
    let module: Module;
    try {
      const exported = createRequire(path)(path);
      module = exported.default ?? exported;
    } catch (error) {
      const hint = /\.[cm]?ts$/.test(path) ? ". Compile it to JavaScript first" : "";
      throw new ConfigError(`${path} does not load: ${reasonOf(error)}${hint}`);
    }
    return { module, origin: { isBuiltIn: false, path: encodeUtf8(path), args } };
  }

  remove(module: Module): void {
    const host = this.hosts.get(module) as Host;
    host.close();
    this.hosts.delete(module);
    this.engine.scheduler.removeJob(host);
    this.engine.commands.removeModule(module.name);
  }

  adopt(data: KeylessData): void {
    for (const host of this.hosts.values()) host.adopt(data);
  }

  private install(module: Module, origin: Origin, settings: readonly Directive[]): void {
    const { engine } = this;
    if (!origin.isBuiltIn) validate(module, engine);
    const host = new Host(engine, module, origin, this.views);
    try {
      this.applySettings(module, settings);
      module.start?.(host, origin.args);
    } catch (error) {
      host.close();
      throw error instanceof ConfigError ? error : new ConfigError(`${module.name} does not start: ${reasonOf(error)}`);
    }
    this.hosts.set(module, host);
    engine.scheduler.addJob(host);
    for (const type of module.types ?? []) this.types.set(type, new HostedType(type, engine.keyspace, this.runner));
    for (const format of module.savedData ?? []) engine.keyspace.modules.keyless.push(keylessFormat(host, format));
    if (origin.isBuiltIn) return;
    engine.commands.add(familiesOf(module));
    engine.log.notice(`Module '${module.name}' loaded${origin.path && ` from ${decodeUtf8(origin.path)}`}`);
  }

  private applySettings(module: Module, settings: readonly Directive[]): void {
    const { config } = this.engine;
    for (const directive of settings) {
      const name = config.nameOf(keywordOf(directive));
      if (!name?.startsWith(`${module.name.toLowerCase()}.`)) continue;
      blaming(directive, () => {
        if (directive.words.length !== 2) throw wrongArgumentCount(directive);
        config.update({ [name]: config.optionOf(name).parse(directive.words[1], config.get(name)) });
      });
    }
  }
}
