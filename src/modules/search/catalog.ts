import type { DatabaseView, KeyListener, ModuleHost, Slice } from "../../module-api/index.ts";
import { PrefixTree } from "./prefix-tree.ts";
import type { Definition } from "./schema/definition.ts";
import { SearchIndex } from "./search-index.ts";

/** One server's indexes. It listens to writes only while there are any. */
export class Catalog implements KeyListener {
  readonly indexes = new Map<string, SearchIndex>();
  readonly aliases = new Map<string, SearchIndex>();
  /** Whether it has had an index, or a part in a cluster's definitions, since the server started. */
  hasBeenUsed = false;
  private readonly host: ModuleHost;
  private readonly byPrefix = new PrefixTree<SearchIndex>();
  private stopListening: (() => void) | undefined = undefined;

  constructor(host: ModuleHost) {
    this.host = host;
    host.onTick(() => this.dropIdle());
  }

  /** By its name or an alias. */
  find(name: string): SearchIndex | undefined {
    return this.indexes.get(name) ?? this.aliases.get(name);
  }

  aliasesOf(index: SearchIndex): string[] {
    return [...this.aliases].filter(([, target]) => target === index).map(([alias]) => alias);
  }

  /** It is empty until it is told to `build`. */
  create(name: string, definition: Definition): SearchIndex {
    const index = new SearchIndex(this.host, name, definition);
    this.indexes.set(name, index);
    this.hasBeenUsed = true;
    this.byPrefix.add(definition.prefixes, index);
    this.stopListening ??= this.host.listen(this);
    return index;
  }

  drop(index: SearchIndex): void {
    for (const alias of this.aliasesOf(index)) this.aliases.delete(alias);
    this.indexes.delete(index.name);
    this.byPrefix.remove(index.definition.prefixes, index);
    index.drop();
    if (this.indexes.size > 0) return;
    this.stopListening?.();
    this.stopListening = undefined;
  }

  clear(): void {
    this.aliases.clear();
    for (const index of this.indexes.values()) this.drop(index);
  }

  keyChanged(db: DatabaseView, key: Slice, event: string | undefined): void {
    if (db.index === 0) this.byPrefix.visit(key, (index) => index.keyChanged(key, event));
  }

  databaseReplaced(db: DatabaseView, cause: "flush" | "replacement"): void {
    if (db.index !== 0) return;
    if (cause === "flush") this.clear();
    else for (const index of this.indexes.values()) index.rebuild();
  }

  /** A replica waits for its primary's word, and starts to count only once it is a primary. */
  private dropIdle(): void {
    const { host } = this;
    for (const index of this.indexes.values()) {
      if (host.isReplica || host.isLoading) index.lastUsedMs = host.nowMs;
      if (host.nowMs - index.lastUsedMs <= index.definition.idleLimitMs) continue;
      index.lastUsedMs = host.nowMs;
      host.send(["FT.DROPINDEX", index.name, "DD"]);
    }
  }
}
