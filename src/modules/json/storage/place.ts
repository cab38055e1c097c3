import type { Node } from "./document.ts";

/**
 * A value as something to change: the way to it from the root. Unlike a node, it outlasts changes, as long as no
 * container on that way gains or loses an entry before it. So of several places, the deepest are changed first.
 */
export class Place {
  readonly parent: Place | undefined;
  /** In the parent, as `Entries` counts. */
  readonly position: number;
  /** How many containers it is within. */
  readonly depth: number;
  /** Where the value was after the editor's first `version` changes. */
  node: Node;
  version: number;

  constructor(parent: Place | undefined, position: number, node: Node, version: number) {
    this.parent = parent;
    this.position = position;
    this.depth = parent === undefined ? 0 : parent.depth + 1;
    this.node = node;
    this.version = version;
  }
}

/** Without repeats, and without those within another. The places were found together, and nothing has changed since. */
export function outermost(places: Place[]): Place[] {
  if (places.length < 2) return places;
  const isSimple = places.every(
    (place, i) => place.depth === places[0].depth && (i === 0 || place.node > places[i - 1].node),
  );
  if (isSimple) return places;
  const byNode = new Map(places.map((place) => [place.node, place]));
  return [...byNode.values()].filter((place) => {
    let ancestor = place.parent;
    while (ancestor !== undefined && !byNode.has(ancestor.node)) ancestor = ancestor.parent;
    return ancestor === undefined;
  });
}

/** The indexes of the places, in an order in which they can be changed. */
export function deepestFirst(places: readonly Place[]): number[] {
  if (places.length === 1) return [0];
  const indexes = places.map((_, index) => index);
  if (places.every(({ depth }) => depth === places[0].depth)) return indexes;
  return indexes.sort((a, b) => places[b].depth - places[a].depth);
}
