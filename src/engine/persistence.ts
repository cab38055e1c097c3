import type { Done } from "../platform/files.ts";
import type { Settings } from "./config/options.ts";

export interface ShutdownOptions {
  /** Whether to save a snapshot first. Left out, the settings decide. */
  readonly save?: boolean;
  /** Stop even if that fails. */
  readonly force?: boolean;
  /** Do not wait for replicas that are behind. */
  readonly now?: boolean;
}

/** From the words of SHUTDOWN or of `shutdown-on-sigterm`. */
export function shutdownOptionsOf(words: readonly string[]): ShutdownOptions {
  const has = (wanted: string): boolean => words.some((word) => word.toLowerCase() === wanted);
  return { save: has("save") || has("nosave") ? has("save") : undefined, force: has("force"), now: has("now") };
}

/**
 * What commands ask of the files on disk. A method that cannot do as asked throws a `CommandError`. `standsAlone` is
 * false inside a transaction, whose half-done state must not be saved.
 */
export interface Persistence {
  /** By the data's clock. */
  readonly lastSaveMs: number;
  readonly isLoading: boolean;
  info(): Record<string, string | number>;
  save(): void;
  saveInBackground(standsAlone: boolean): "started" | "scheduled";
  rewriteLog(standsAlone: boolean): "started" | "scheduled";
  afterFlushAll(standsAlone: boolean): void;
  /** Throws a `ConfigError` if the settings cannot change so. */
  checkChanges(changes: Partial<Settings>): void;
  /** Once `appendonly` has been turned on, calls back when the log holds all the data. If it fails, it is off again. */
  whenLogging(done: Done): void;
  /** Whether the append-only log is on disk up to this offset of the effect log. */
  hasSynced(offset: number): boolean;
  /** Syncs now, whatever `appendfsync` says, and calls back once `hasSynced`, the log is off or the caller has left. */
  whenSynced(offset: number, hasLeft: () => boolean, done: () => void): void;
  /** Both replace the data by what the files hold, and call back on a later turn. */
  reloadSnapshot(savesFirst: boolean, done: Done): void;
  reloadLog(done: Done): void;
}
