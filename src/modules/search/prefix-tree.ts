import type { Slice } from "../../module-api/index.ts";

/** Longer prefixes are filed under their start. */
const MAX_DEPTH = 48;

/** Finds the items whose prefix a key may have, in a time that does not grow with the number of others. */
export class PrefixTree<Item> {
  private readonly items: Item[] = [];
  private readonly children = new Map<number, PrefixTree<Item>>();

  add(prefixes: readonly string[], item: Item): void {
    for (const prefix of shortest(prefixes)) this.addAt(prefix, 0, item);
  }

  remove(prefixes: readonly string[], item: Item): void {
    for (const prefix of shortest(prefixes)) this.removeAt(prefix, 0, item);
  }

  /** Each item once. */
  visit(key: Slice, visitor: (item: Item) => void): void {
    let node: PrefixTree<Item> | undefined = this;
    for (let depth = 0; node !== undefined; depth++) {
      for (let i = 0; i < node.items.length; i++) visitor(node.items[i]);
      node = depth < key.length ? node.children.get(key.byteAt(depth)) : undefined;
    }
  }

  private addAt(prefix: string, depth: number, item: Item): void {
    if (depth === prefix.length) return void this.items.push(item);
    const child = this.children.get(prefix.charCodeAt(depth)) ?? new PrefixTree<Item>();
    this.children.set(prefix.charCodeAt(depth), child);
    child.addAt(prefix, depth + 1, item);
  }

  private removeAt(prefix: string, depth: number, item: Item): void {
    if (depth === prefix.length) return void this.items.splice(this.items.indexOf(item), 1);
    const child = this.children.get(prefix.charCodeAt(depth)) as PrefixTree<Item>;
    child.removeAt(prefix, depth + 1, item);
    if (child.items.length === 0 && child.children.size === 0) this.children.delete(prefix.charCodeAt(depth));
  }
}

/** Without those that start with another. */
function shortest(prefixes: readonly string[]): string[] {
  const kept: string[] = [];
  for (const prefix of prefixes.map((each) => each.slice(0, MAX_DEPTH)).sort()) {
    if (kept.length === 0 || !prefix.startsWith(kept[kept.length - 1])) kept.push(prefix);
  }
  return kept;
}
