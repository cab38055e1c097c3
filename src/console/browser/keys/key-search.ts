import { type Bytes, fromText, globOf, isGlob } from "../bytes.ts";
import { ReplyError } from "../resp.ts";
import type { Session } from "../session.ts";
import { Scan } from "./scan.ts";
import type { KeyTree } from "./tree.ts";

const PAGE_KEYS = 1000;
/** While few keys match, steps grow to this, which is still too little to hold other clients up. */
const MAX_STEP_KEYS = 4000;
export const MAX_TREE_KEYS = 100_000;

export type Query = { db: number; filter: string; type: string };

/** Fills a tree with the keys that a query matches, a page at a time. */
export class KeySearch extends Scan {
  readonly tree: KeyTree;
  private stepKeys = PAGE_KEYS;
  private readonly query: Query;

  constructor(session: Session, query: Query, tree: KeyTree, onChange: () => void) {
    super(session, query.db, onChange);
    this.query = query;
    this.tree = tree;
  }

  start(): void {
    const { filter } = this.query;
    // A whole name is found at once, however long the scan takes. If that fails, so does the scan, and says why.
    if (filter !== "" && !isGlob(filter)) this.addKeys([fromText(filter)], false).catch(() => {});
    this.loadPage();
  }

  loadPage(): void {
    const enough = this.tree.size + PAGE_KEYS / 2;
    void this.run(() => this.tree.size >= enough);
  }

  protected nextStep() {
    const { filter, type } = this.query;
    return {
      count: this.stepKeys,
      options: [...(filter ? ["MATCH", globOf(filter)] : []), ...(type ? ["TYPE", type] : [])],
    };
  }

  protected take(keys: Bytes[]): Promise<void> {
    if (keys.length < PAGE_KEYS / 4) this.stepKeys = Math.min(this.stepKeys * 2, MAX_STEP_KEYS);
    return this.addKeys(keys, true);
  }

  private async addKeys(keys: Bytes[], areKnownToExist: boolean): Promise<void> {
    if (keys.length === 0) return;
    const { query, tree } = this;
    const wasEmpty = tree.size === 0;
    const isTyped = areKnownToExist && query.type !== "";
    const replies = isTyped
      ? []
      : await this.session.pipeline(
          this.db,
          keys.map((key) => ["TYPE", key]),
        );
    for (const [index, key] of keys.entries()) {
      const type = replies[index] instanceof ReplyError ? undefined : String(replies[index] ?? query.type);
      const matches = type === undefined ? areKnownToExist : type !== "none" && [type, ""].includes(query.type);
      if (matches) tree.add(key, type);
    }
    if (wasEmpty && query.filter !== "") tree.openSingleFolders();
  }
}
