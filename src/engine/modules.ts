import { basename } from "node:path";
import type { KeylessData } from "../keyspace/module-formats.ts";

export interface LoadedModule {
  readonly name: string;
  readonly version: number;
  /** The file that it came from. Empty if it is built in or the host program gave it. */
  readonly path: string;
  /** Byte strings. */
  readonly args: readonly string[];
}

/** What the layers below ask of an instance's modules. */
export interface ModuleHooks {
  readonly loaded: readonly LoadedModule[];
  /** All keys have been replaced by a snapshot's, which has this data besides. */
  adopt(data: KeylessData): void;
}

/** For the path of a native module, its bare name, such as "redisbloom". */
export function nativeLibraryOf(path: string): string | undefined {
  return /^(?:lib)?(.*?)\.(?:so|dylib|dll)(?:\.[\d.]+)?$/i.exec(basename(path))?.[1].toLowerCase();
}

/** As HELLO and MODULE LIST have them. */
export function describeModules(hooks: ModuleHooks | undefined): Record<string, string | number | string[]>[] {
  return (hooks?.loaded ?? []).map(({ name, version, path, args }) => ({ name, ver: version, path, args: [...args] }));
}
