import type { Bytes } from "../bytes.ts";

/** Deeper than this, the rest of a key is its name. */
const MAX_DEPTH = 12;
const { compare } = new Intl.Collator("en", { numeric: true });

type Leaf = { name: Bytes; key: Bytes; type: string | undefined };

export class Folder {
  readonly name: Bytes;
  readonly prefix: Bytes;
  readonly folders = new Map<Bytes, Folder>();
  readonly leaves = new Map<Bytes, Leaf>();
  keyCount = 0;
  /** Sorted only when shown. New ones go at the end, so that sorting again is little more than a merge. */
  private children: (Folder | Leaf)[] = [];
  private isSorted = true;

  constructor(name: Bytes, prefix: Bytes) {
    this.name = name;
    this.prefix = prefix;
  }

  get sorted(): readonly (Folder | Leaf)[] {
    if (!this.isSorted) this.children.sort(foldersFirst);
    this.isSorted = true;
    return this.children;
  }

  adopt<Child extends Folder | Leaf>(child: Child): Child {
    if (child instanceof Folder) this.folders.set(child.name, child);
    else this.leaves.set(child.name, child);
    this.children.push(child);
    this.isSorted = false;
    return child;
  }

  drop(child: Folder | Leaf): void {
    (child instanceof Folder ? this.folders : this.leaves).delete(child.name);
    this.children = this.children.filter((each) => each !== child);
  }
}

export type TreeRow = { depth: number; item: Folder | Leaf };

function foldersFirst(a: Folder | Leaf, b: Folder | Leaf): number {
  return Number(b instanceof Folder) - Number(a instanceof Folder) || compare(a.name, b.name);
}

/** The keys that have been found so far, in folders by the colons in their names. */
export class KeyTree {
  private readonly root = new Folder("", "");
  private readonly openPrefixes: Set<Bytes>;
  private cachedRows: TreeRow[] | undefined = undefined;

  /** The set outlives the tree, so that folders stay open through a new scan. */
  constructor(openPrefixes: Set<Bytes>) {
    this.openPrefixes = openPrefixes;
  }

  get size(): number {
    return this.root.keyCount;
  }

  get rows(): readonly TreeRow[] {
    this.cachedRows ??= this.rowsOf(this.root, 0, []);
    return this.cachedRows;
  }

  add(key: Bytes, type: string | undefined): void {
    const { path, last, name } = this.touch(key);
    if (!last.leaves.has(name)) for (const folder of path) folder.keyCount++;
    (last.leaves.get(name) ?? last.adopt({ name, key, type })).type = type;
  }

  remove(key: Bytes): void {
    const { path, last, name } = this.touch(key);
    const leaf = last.leaves.get(name);
    if (leaf !== undefined) last.drop(leaf);
    for (const [depth, folder] of path.entries()) {
      if (leaf !== undefined) folder.keyCount--;
      if (folder.keyCount === 0) path[depth - 1]?.drop(folder);
    }
  }

  isOpen({ prefix }: Folder): boolean {
    return this.openPrefixes.has(prefix);
  }

  toggle({ prefix }: Folder): void {
    if (!this.openPrefixes.delete(prefix)) this.openPrefixes.add(prefix);
    this.cachedRows = undefined;
  }

  /** Opens the folders above a key. */
  reveal(key: Bytes): void {
    for (const { prefix } of this.touch(key).path) this.openPrefixes.add(prefix);
  }

  /** Opens folders for as long as there is only one to choose. */
  openSingleFolders(): void {
    for (let folder = this.root; folder.folders.size === 1 && folder.leaves.size === 0; ) {
      [folder] = folder.folders.values();
      this.openPrefixes.add(folder.prefix);
    }
    this.cachedRows = undefined;
  }

  /** Finds or makes the folders from the root to a key, which is about to change. */
  private touch(key: Bytes): { path: Folder[]; last: Folder; name: Bytes } {
    const path = [this.root];
    let last = this.root;
    for (const name of key.split(":", MAX_DEPTH + 1).slice(0, -1)) {
      const folder = last.folders.get(name) ?? last.adopt(new Folder(name, `${last.prefix}${name}:`));
      path.push(folder);
      last = folder;
    }
    this.cachedRows = undefined;
    return { path, last, name: key.slice(last.prefix.length) };
  }

  private rowsOf(folder: Folder, depth: number, rows: TreeRow[]): TreeRow[] {
    for (const item of folder.sorted) {
      rows.push({ depth, item });
      if (item instanceof Folder && this.isOpen(item)) this.rowsOf(item, depth + 1, rows);
    }
    return rows;
  }
}
