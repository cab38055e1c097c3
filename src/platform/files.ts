import { types } from "node:util";

/** Told that an operation in the background has ended. It is never called before the operation's method returns. */
export type Done = (error?: Error) => void;

export interface OpenFile {
  /** Returns how many bytes it read, which is fewer than `into` holds only at the end of the file. */
  read(into: Uint8Array, position: number): number;
  /** If it fails, any part may have been written. The chunks must stay as they are until it ends. */
  write(chunks: readonly Uint8Array[], position: number, done?: Done): void;
  truncate(size: number): void;
  /** Makes what has been written survive a power cut. If it fails, that may be lost even though a later call succeeds. */
  sync(done?: Done): void;
  /** Operations under way still end. It never fails. */
  close(): void;
}

/**
 * The file system. A call blocks, and throws Node's system errors. One that takes `done` works off the main thread if
 * it is given one. A new, renamed or removed name is sure to survive a power cut only after `syncFolder`.
 */
export interface Files {
  /** The whole of a small file. */
  read(path: string): Buffer;
  /** After a crash, the small file has its old contents or the new. It keeps its mode and owner; a new one is private. */
  replace(path: string, contents: Buffer): void;
  exists(path: string): boolean;
  isFolder(path: string): boolean;
  stat(path: string): { readonly size: number; readonly modifiedMs: number };
  /** The names in a folder. */
  list(folder: string): string[];
  /** With "create", the file must not exist. It can be read in any mode. */
  open(path: string, mode: "read" | "write" | "create"): OpenFile;
  /** Makes it, with its parents, so that they survive a power cut. It may exist. */
  makeFolder(path: string): void;
  /** Replaces `to` in one step. */
  rename(from: string, to: string): void;
  /** The file need not exist. */
  remove(path: string): void;
  syncFolder(path: string, done?: Done): void;
  /**
   * Claims a name in a folder until the result is called or the process ends, however it ends. Undefined if it is
   * taken. If there is a file of that name, the claim also holds against other containers that share the folder.
   */
  lock(path: string): (() => void) | undefined;
}

export function isSystemError(error: unknown): error is NodeJS.ErrnoException {
  return types.isNativeError(error) && "code" in error;
}
