import { basename, dirname } from "node:path";
import type { Clock } from "../../src/platform/clock.ts";
import type { Done, Files, OpenFile } from "../../src/platform/files.ts";
import { Random } from "../../src/platform/random.ts";

const SECTOR_BYTES = 512;
const MAX_DELAY_MS = 4;
const FOLDER = "folder";

export type Operation = "write" | "sync" | "create" | "rename" | "remove" | "truncate" | "syncFolder";

/** What a power cut does to the unsynced end of a file. */
const FATES = ["dropped", "torn", "zero-filled", "holed", "kept"] as const;

/** Its buffers are never changed, only replaced, so that copies of a disk can share them. */
interface Inode {
  contents: Buffer;
  synced: Buffer;
  /** What a failed sync gave up on. Reads still see it, as in Linux, but no later sync stores it. */
  lost: [start: number, end: number][];
  modifiedMs: number;
}

type Entry = Inode | typeof FOLDER;
/** A change of names that a crash keeps or undoes as a whole. An undefined entry is a removal. */
type Change = [path: string, entry: Entry | undefined][];

export function systemError(code: string, what: string): Error {
  return Object.assign(new Error(`${code}: simulated, ${what}`), { code, syscall: what });
}

function apply(names: Map<string, Entry>, change: Change): void {
  for (const [path, entry] of change) {
    if (entry === undefined) names.delete(path);
    else names.set(path, entry);
  }
}

function resized(contents: Buffer, size: number): Buffer {
  return Buffer.concat([contents], size);
}

/** A disk in memory that promises no more than POSIX does. The same seed and calls give the same results. */
export class SimulatedDisk implements Files {
  /** Called before each change. It may return an error code, such as "ENOSPC" or "EIO", for the change to fail with. */
  beforeChange: (operation: Operation, path: string) => unknown = () => {};
  /** With this off, the disk lies: a file's sync succeeds and stores nothing. */
  honoursSync = true;
  private readonly names = new Map<string, Entry>([["/", FOLDER]]);
  private readonly syncedNames = new Map(this.names);
  private unsyncedChanges: Change[] = [];
  private readonly locks = new Set<string>();
  private readonly random: Random;

  constructor(
    seed: number,
    private readonly clock: Clock,
  ) {
    this.random = new Random(seed);
  }

  /** A new disk, with what a power cut at this instant might leave. This one goes on as if there had been none. */
  afterPowerCut(seed: number, clock = this.clock): SimulatedDisk {
    const disk = new SimulatedDisk(seed, clock);
    const names = new Map(this.syncedNames);
    for (const change of this.unsyncedChanges) if (disk.random.below(2) === 0) apply(names, change);
    for (const [path, entry] of [...names].sort(([a], [b]) => a.length - b.length)) {
      if (!disk.isFolder(dirname(path))) continue;
      const contents = entry === FOLDER ? undefined : disk.remainsOf(entry);
      const left = entry === FOLDER ? FOLDER : { ...entry, contents, synced: contents, lost: [] };
      for (const each of [disk.names, disk.syncedNames]) each.set(path, left as Entry);
    }
    return disk;
  }

  /** Like `afterPowerCut`, if only the process dies: all is still there, and what was unsynced still is. */
  afterKill(seed: number, clock = this.clock): SimulatedDisk {
    const disk = new SimulatedDisk(seed, clock);
    const copies = new Map<Entry | undefined, Entry>();
    const copied = (change: Change): Change =>
      change.map(([path, entry]) => {
        if (typeof entry === "object" && !copies.has(entry)) copies.set(entry, { ...entry });
        return [path, copies.get(entry) ?? entry];
      });
    apply(disk.names, copied([...this.names]));
    apply(disk.syncedNames, copied([...this.syncedNames]));
    disk.unsyncedChanges = this.unsyncedChanges.map(copied);
    return disk;
  }

  read(path: string): Buffer {
    return Buffer.from(this.inode(path).contents);
  }

  replace(path: string, contents: Buffer): void {
    this.change("create", path, [[path, { contents, synced: contents, lost: [], modifiedMs: this.clock.nowMs() }]]);
    this.syncFolder(dirname(path));
  }

  exists(path: string): boolean {
    return this.names.has(path);
  }

  isFolder(path: string): boolean {
    return this.names.get(path) === FOLDER;
  }

  stat(path: string) {
    const { contents, modifiedMs } = this.inode(path);
    return { size: contents.length, modifiedMs };
  }

  list(folder: string): string[] {
    if (!this.isFolder(folder)) throw systemError("ENOENT", `list ${folder}`);
    return [...this.names.keys()]
      .filter((path) => path !== "/" && dirname(path) === folder)
      .map((path) => basename(path));
  }

  open(path: string, mode: "read" | "write" | "create"): OpenFile {
    if (mode === "create") {
      if (this.exists(path)) throw systemError("EEXIST", `open ${path}`);
      const empty = Buffer.alloc(0);
      this.change("create", path, [
        [path, { contents: empty, synced: empty, lost: [], modifiedMs: this.clock.nowMs() }],
      ]);
    }
    const inode = this.inode(path);
    let isOpen = true;
    let [begunSyncs, storedTurn] = [0, 0];
    const use = (isChange: boolean): void => {
      if (!isOpen || (isChange && mode === "read")) throw new Error(`${path} is not open for this`);
    };
    return {
      read(into, position) {
        use(false);
        return inode.contents.subarray(position).copy(into);
      },
      write: (chunks, position, done) => {
        use(true);
        this.perform(() => this.write(path, inode, Buffer.concat(chunks), position), done);
      },
      truncate: (size) => {
        use(true);
        this.attempt("truncate", path);
        inode.contents = resized(inode.contents, size);
        inode.lost = inode.lost.map(([start, end]) => [Math.min(start, size), Math.min(end, size)]);
      },
      sync: (done) => {
        use(true);
        const { contents } = inode;
        const turn = ++begunSyncs;
        this.perform(() => {
          // One that a later sync has overtaken must not put older bytes back.
          this.sync(path, inode, turn > storedTurn ? contents : inode.synced);
          storedTurn = Math.max(storedTurn, turn);
        }, done);
      },
      close() {
        use(false);
        isOpen = false;
      },
    };
  }

  makeFolder(path: string): void {
    if (this.isFolder(path)) return;
    this.makeFolder(dirname(path));
    this.attempt("create", path);
    for (const names of [this.names, this.syncedNames]) names.set(path, FOLDER);
  }

  rename(from: string, to: string): void {
    this.change("rename", to, [
      [to, this.inode(from)],
      [from, undefined],
    ]);
  }

  remove(path: string): void {
    if (this.exists(path)) this.change("remove", path, [[path, undefined]]);
  }

  syncFolder(folder: string, done?: Done): void {
    const changes = this.unsyncedChanges.filter((change) => change.some(([path]) => dirname(path) === folder));
    this.perform(() => {
      this.attempt("syncFolder", folder);
      for (const change of this.unsyncedChanges) if (changes.includes(change)) apply(this.syncedNames, change);
      this.unsyncedChanges = this.unsyncedChanges.filter((change) => !changes.includes(change));
    }, done);
  }

  lock(path: string): (() => void) | undefined {
    if (this.locks.has(path)) return undefined;
    this.locks.add(path);
    return () => void this.locks.delete(path);
  }

  private inode(path: string): Inode {
    const entry = this.names.get(path);
    if (typeof entry !== "object") throw systemError(entry === FOLDER ? "EISDIR" : "ENOENT", `open ${path}`);
    return entry;
  }

  private attempt(operation: Operation, path: string, onFailure?: () => void): void {
    const code = this.beforeChange(operation, path);
    if (typeof code !== "string") return;
    onFailure?.();
    throw systemError(code, `${operation} ${path}`);
  }

  private change(operation: Operation, path: string, change: Change): void {
    if (!this.isFolder(dirname(path))) throw systemError("ENOENT", `${operation} ${path}`);
    this.attempt(operation, path);
    apply(this.names, change);
    this.unsyncedChanges.push(change);
  }

  private perform(action: () => void, done: Done | undefined): void {
    if (done === undefined) return action();
    this.clock.after(this.random.fraction() * MAX_DELAY_MS, () => {
      try {
        action();
      } catch (error) {
        if (!("code" in (error as Error))) throw error;
        return done(error as Error);
      }
      done();
    });
  }

  private write(path: string, inode: Inode, bytes: Buffer, position: number): void {
    const store = (length: number): void => {
      inode.contents = resized(inode.contents, Math.max(inode.contents.length, position + length));
      inode.contents.set(bytes.subarray(0, length), position);
      inode.modifiedMs = this.clock.nowMs();
    };
    this.attempt("write", path, () => store(this.random.below(bytes.length)));
    store(bytes.length);
  }

  /** Stores only `contents`, which is what the file held when the sync began. */
  private sync(path: string, inode: Inode, contents: Buffer): void {
    this.attempt("sync", path, () => {
      inode.lost = [...inode.lost, [Math.min(inode.synced.length, contents.length), contents.length]];
    });
    if (this.honoursSync) inode.synced = this.withoutLost(inode, contents);
  }

  private withoutLost({ lost }: Inode, contents: Buffer): Buffer {
    const stored = Buffer.from(contents);
    for (const [start, end] of lost) stored.subarray(start, end).fill(0);
    return stored;
  }

  private remainsOf(inode: Inode): Buffer {
    const { synced } = inode;
    const left = this.withoutLost(inode, inode.contents);
    let start = Math.min(synced.length, left.length);
    if (left.compare(synced, 0, start, 0, start) !== 0) start = left.findIndex((byte, at) => byte !== synced[at]);
    const cut = start + this.random.below(left.length - start + 1);
    switch (FATES[this.random.below(FATES.length)]) {
      case "dropped":
        return synced;
      case "torn":
        return left.subarray(0, cut);
      case "zero-filled":
        return left.fill(0, cut);
      case "holed":
        for (let at = start - (start % SECTOR_BYTES); at < left.length; at += SECTOR_BYTES) {
          if (this.random.below(2) === 0) left.subarray(Math.max(at, start), at + SECTOR_BYTES).fill(0);
        }
        return left;
      case "kept":
        return left;
    }
  }
}
