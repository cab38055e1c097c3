import type { Files } from "../platform/files.ts";
import { DataError } from "./data-error.ts";

/** This server's lock on its snapshot or its log, which follows when the settings name another. */
export class FileLock {
  private path: string | undefined = undefined;
  private unlock: (() => void) | undefined = undefined;
  private readonly files: Files;

  constructor(files: Files) {
    this.files = files;
  }

  take(path: string): void {
    if (path === this.path) return;
    const unlock = this.files.lock(`${path}.lock`);
    if (unlock === undefined) {
      throw new DataError(
        `another server is using ${path}. Give each its own dir or, to keep nothing on disk, set save "" and appendonly no`,
      );
    }
    this.release();
    this.path = path;
    this.unlock = unlock;
  }

  release(): void {
    this.unlock?.();
    this.path = this.unlock = undefined;
  }
}
