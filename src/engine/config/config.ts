import type { Directive } from "./directives.ts";
import type { Option } from "./option.ts";
import { type AnyOptionName, OPTION_NAMES, OPTIONS, type OptionName, optionOf, type Settings } from "./options.ts";

const INITIAL = Object.fromEntries(Object.entries(OPTIONS).map(([name, option]) => [name, option.initial])) as Settings;

export type Mode = "standalone" | "sentinel";

/** As in Redis, a Sentinel is open to other machines: the others could not get its vote otherwise. */
const SENTINEL_INITIAL: Partial<Settings> = { port: 26379, "protected-mode": false, appendonly: false, save: [] };

/** Brings the world outside in line with settings, which can fail, before they take effect. */
export interface Preparer {
  /**
   * Throws a `ConfigError` and changes nothing if it cannot. Returns a promise, to the same terms, if it needs time;
   * without `mayWait`, it throws instead.
   */
  prepare(changes: Partial<Settings>, mayWait: boolean): Promise<void> | undefined;
}

/** The settings of one instance. */
export class Config {
  /** Reading a setting here is as cheap as reading a field. */
  readonly values: Readonly<Settings> = { ...INITIAL };
  /** The absolute path of the file that the settings came from, if any. */
  file: string | undefined = undefined;
  /** The `user` directives, which only the command table can make sense of. */
  readonly users: Directive[] = [];
  /** Likewise, the `rename-command` directives. */
  readonly renames: Directive[] = [];
  /** Likewise, the `sentinel` directives. */
  readonly sentinelLines: Directive[] = [];
  /** Likewise, the `loadmodule` directives, and those that set modules' options. */
  readonly moduleLines: Directive[] = [];
  readonly moduleSettings: Directive[] = [];
  /** The options of the modules that are loaded. They are kept out of `values`, whose shape must not change. */
  readonly ofModules = new Map<string, { readonly option: Option<unknown>; value: unknown }>();
  readonly mode: Mode;
  preparer: Preparer | undefined = undefined;
  private readonly listeners: { name: OptionName; listener: () => void }[] = [];

  constructor(mode: Mode = "standalone") {
    this.mode = mode;
    if (mode === "sentinel") Object.assign(this.values, SENTINEL_INITIAL);
  }

  /** As INFO and HELLO name it. */
  get shownMode(): Mode | "cluster" {
    return this.mode === "standalone" && this.values["cluster-enabled"] ? "cluster" : this.mode;
  }

  /** Every name that an option answers to, in lower case, unless the option is hidden. */
  get names(): string[] {
    const shown = [...OPTION_NAMES].filter(([, name]) => !optionOf(name).isHidden);
    return [...shown.map(([written]) => written), ...this.ofModules.keys()];
  }

  /** The option that answers to a name in lower case. */
  nameOf(written: string): AnyOptionName | undefined {
    return this.ofModules.has(written) ? (written as AnyOptionName) : OPTION_NAMES.get(written);
  }

  optionOf(name: AnyOptionName): Option<unknown> {
    return this.ofModules.get(name)?.option ?? optionOf(name as OptionName);
  }

  get(name: AnyOptionName): unknown {
    const setting = this.ofModules.get(name);
    return setting === undefined ? this.values[name as OptionName] : setting.value;
  }

  format(name: AnyOptionName): string {
    return this.optionOf(name).format(this.get(name));
  }

  /** Changes all the settings, and only then tells the listeners. */
  update(changes: Partial<Settings>): void {
    for (const [name, value] of Object.entries(changes)) {
      const setting = this.ofModules.get(name);
      if (setting === undefined) Reflect.set(this.values, name, value);
      else setting.value = value;
    }
    for (const { name, listener } of this.listeners) if (name in changes) listener();
  }

  /** Calls the listener now and after each change. */
  watch<Name extends OptionName>(name: Name, listener: (value: Settings[Name]) => void): void {
    this.listeners.push({ name, listener: () => listener(this.values[name]) });
    listener(this.values[name]);
  }
}
