import { basename, join } from "node:path";
import type { Files } from "../../platform/files.ts";
import type { Platform } from "../../platform/platform.ts";
import { DataError } from "../data-error.ts";
import type { FileLock } from "../file-lock.ts";
import { removeGarbage, removeTemporaries, replaceFile } from "../replace-file.ts";
import type { Step, Steps } from "../steps.ts";
import { formatManifest, type Manifest, type Part, type Partner, parseManifest } from "./manifest.ts";

const PART_SUFFIX = /^\.(\d{1,15})\.(base|incr)\.(?:aof|rdb)$/;

/** The files of one log, which are those that start with its name. It keeps no state: the manifest has it all. */
export class LogFolder {
  readonly path: string;
  readonly manifestPath: string;
  /** Where files go that newer data has made needless. */
  readonly asidePath: string;
  private readonly name: string;
  private readonly platform: Platform;
  private readonly files: Files;

  constructor(platform: Platform, path: string, name: string) {
    this.platform = platform;
    this.files = platform.files;
    this.path = path;
    this.name = name;
    this.manifestPath = this.pathOf(`${name}.manifest`);
    this.asidePath = this.pathOf(`${name}.superseded`);
  }

  pathOf(name: string): string {
    return join(this.path, name);
  }

  readManifest(): Manifest | undefined {
    const { files, manifestPath } = this;
    return files.exists(manifestPath) ? parseManifest(files.read(manifestPath), manifestPath) : undefined;
  }

  /** Makes the folder if need be, and locks the log. */
  lock(lock: FileLock): void {
    const { files } = this;
    files.makeFolder(this.path);
    const lockPath = this.pathOf(`${this.name}.lock`);
    if (!files.exists(lockPath)) files.open(lockPath, "create").close();
    lock.take(this.pathOf(this.name));
  }

  /** Throws if there are writes here that no manifest accounts for. We write a manifest before any other file. */
  refuseOrphans(): void {
    const { files, manifestPath } = this;
    const orphan = files.exists(manifestPath) ? undefined : this.present().find(({ name }) => this.sizeOf(name) > 0);
    if (orphan === undefined) return;
    throw new DataError(
      `${manifestPath} is missing, but ${orphan.name} is there. Restore it, or move ${this.path} away`,
    );
  }

  removeTemporaries(): void {
    removeTemporaries(this.files, this.path, (name) => this.partOf(name) !== undefined || this.isManifest(name));
  }

  sizeOf(name: string): number {
    return this.files.stat(this.pathOf(name)).size;
  }

  /** A name that no file here has. */
  nextPart(type: Part["type"], format: "rdb" | "aof"): Part {
    const others = [...this.present(), ...(this.readManifest()?.parts ?? [])].filter((part) => part.type === type);
    const sequence = others.reduce((last, part) => Math.max(last, part.sequence), 0) + 1;
    return { name: `${this.name}.${sequence}.${type}.${format}`, sequence, type };
  }

  /** The files that it names must be synced. Their names need not be. */
  *writeManifest(manifest: Manifest, onRenamed?: () => void): Steps {
    yield this.syncNames;
    yield* replaceFile(
      this.platform,
      this.manifestPath,
      function* (file) {
        yield (done) => file.write([formatManifest(manifest)], 0, done);
      },
      onRenamed,
    );
  }

  readonly syncNames: Step = (done) => this.files.syncFolder(this.path, done);

  /** Removes the files that the manifest does not name: those in `former`, and any named like ours. */
  collect(former: readonly Part[]): void {
    const kept = this.readManifest()?.parts.map(({ name }) => name);
    for (const { name } of [...former, ...this.present()])
      if (!kept?.includes(name)) removeGarbage(this.files, this.pathOf(name));
  }

  /** Ends the log, and keeps its files, with any in `others`, in place of those that were last set aside. */
  *setAside(partner: Partner, others: readonly string[] = []): Steps {
    const { files, asidePath } = this;
    const manifest = this.readManifest();
    const paths = manifest?.parts.map(({ name }) => this.pathOf(name)) ?? [];
    yield* this.writeManifest({ parts: [], partner });
    this.moveAside([...paths, ...others]);
    if (manifest?.parts.length) files.replace(join(asidePath, basename(this.manifestPath)), formatManifest(manifest));
  }

  moveAside(paths: readonly string[]): void {
    const { files, asidePath } = this;
    files.makeFolder(asidePath);
    for (const name of files.list(asidePath)) removeGarbage(files, join(asidePath, name));
    for (const path of paths) if (files.exists(path)) files.rename(path, join(asidePath, basename(path)));
  }

  private present(): Part[] {
    return this.files.list(this.path).flatMap((name) => this.partOf(name) ?? []);
  }

  private isManifest(name: string): boolean {
    return name === basename(this.manifestPath);
  }

  private partOf(name: string): Part | undefined {
    const match = name.startsWith(this.name) ? PART_SUFFIX.exec(name.slice(this.name.length)) : null;
    return match ? { name, sequence: Number(match[1]), type: match[2] as Part["type"] } : undefined;
  }
}
