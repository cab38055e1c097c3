import type { Slice } from "../memory/slice.ts";
import type { Reply } from "../protocol/reply.ts";

export function replyBulkOrNull(reply: Reply, bytes: Slice | undefined): void {
  if (bytes === undefined) reply.null();
  else reply.bulk(bytes);
}

/** A reply for `replyTree`: strings are bulks, numbers are integers, and plain objects are maps. */
export type Tree =
  string | number | bigint | null | StatusText | Tree[] | Set<Tree> | { [field: string]: Tree | undefined };

/** A status reply within a `Tree`. */
export class StatusText {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

/** Writes nested data, for commands that describe the server. Fields that are undefined are left out. */
export function replyTree(reply: Reply, tree: Tree): void {
  if (tree === null) {
    reply.null();
  } else if (typeof tree === "string") {
    reply.bulkText(tree);
  } else if (typeof tree !== "object") {
    reply.integer(tree);
  } else if (tree instanceof StatusText) {
    reply.status(tree.text);
  } else if (tree instanceof Set || Array.isArray(tree)) {
    if (tree instanceof Set) reply.set(tree.size);
    else reply.array(tree.length);
    for (const element of tree) replyTree(reply, element);
  } else {
    const names = Object.keys(tree).filter((name) => tree[name] !== undefined);
    reply.map(names.length);
    for (const name of names) {
      reply.bulkText(name);
      replyTree(reply, tree[name] as Tree);
    }
  }
}
